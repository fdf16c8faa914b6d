//! Confirms a finding in a fresh context, with no call that could be removed.

use futures_util::StreamExt;

use super::{
    explorer::{Explorer, Unconfirmed},
    script::{ScriptAction, steps_of},
    trial::Trial,
};
use crate::model::{Event, Fallible, Finding};

/// The most runs that are spent on shortening one finding's scenario. Each takes a fresh page, and a scenario that is a
/// little too long still shows the fault.
const MAX_RUNS: usize = 16;

/// Reports each finding that shows again.
pub async fn confirm_all(explorer: &Explorer<'_>) -> Fallible {
    let waiting = explorer.unconfirmed.take();
    let mut confirming = explorer.harness.jobs.in_order(
        waiting
            .values()
            .map(|sightings| confirm_any(explorer, sightings)),
    );
    let mut done = 0;
    let verdict = loop {
        match confirming.next().await {
            Some(Ok(confirmed)) => confirmed
                .into_iter()
                .for_each(|(finding, actions)| explorer.report(finding, &actions)),
            ended => break ended.transpose().map(drop),
        }
        done += 1;
    };
    drop(confirming);
    explorer
        .unconfirmed
        .borrow_mut()
        .extend(waiting.into_iter().skip(done));
    verdict
}

/// Confirms the first of a finding's sightings that shows again. One may have been a fluke, and must not hide a later
/// one that is real.
async fn confirm_any(
    explorer: &Explorer<'_>,
    sightings: &[Unconfirmed],
) -> Fallible<Option<(Finding, Vec<ScriptAction>)>> {
    for sighting in sightings {
        if let Some(confirmed) = confirm(explorer, sighting).await? {
            return Ok(Some(confirmed));
        }
    }
    let Finding { rule, message, .. } = &sightings[0].finding;
    explorer.events.emit(Event::Note(format!(
        "not reported, since it did not show again in a fresh context: {rule}: {message}"
    )));
    Ok(None)
}

/// Reports the findings that were seen once. It is for a command that was interrupted, which would otherwise lose them.
pub fn report_unconfirmed(explorer: &Explorer) {
    for mut sightings in explorer.unconfirmed.take().into_values() {
        let Unconfirmed {
            finding, actions, ..
        } = sightings.swap_remove(0);
        explorer.report(
            Finding {
                message: format!("{} (seen once, and not confirmed)", finding.message),
                ..finding
            },
            &actions,
        );
    }
}

/// `None` means that it did not show again, and so is not reported.
async fn confirm(
    explorer: &Explorer<'_>,
    unconfirmed: &Unconfirmed,
) -> Fallible<Option<(Finding, Vec<ScriptAction>)>> {
    let Unconfirmed { finding, .. } = unconfirmed;
    let shows = async |actions: &[ScriptAction]| -> Fallible<Option<Finding>> {
        // Watching a tool puts getters on its input, which could themselves cause a fault. So a finding must show
        // without them, unless its rule needs them.
        let watched = match &finding.tool {
            Some(tool) if finding.rule == "argument-ignored" => vec![tool.clone()],
            _ => Vec::new(),
        };
        let trial = Trial {
            actions: actions.to_vec(),
            tools: watched,
        };
        let findings = explorer.run(&trial).await?.run.findings;
        Ok(findings
            .into_iter()
            .find(|again| (&again.rule, &again.tool) == (&finding.rule, &finding.tool)))
    };
    for mut actions in first_guesses(unconfirmed) {
        let Some(mut latest) = shows(&actions).await? else {
            continue;
        };
        let still_shows = async |shorter: &[ScriptAction]| {
            if unconfirmed.is_known_cause || !explorer.budget.has_time_for(&[]) {
                return Ok(false);
            }
            let Some(again) = shows(shorter).await? else {
                return Ok(false);
            };
            latest = again;
            Ok(true)
        };
        shrink(&mut actions, finding.tool.as_deref(), still_shows).await?;
        return Ok(Some((latest, actions)));
    }
    Ok(None)
}

/// The parts of a trial that may be enough to show its finding, the shortest first:
///
/// 1. the call alone;
/// 2. all that came since its page was last opened;
/// 3. the trial's setup, and the calls next to it;
/// 4. every call before it that is not a read;
/// 5. the whole trial.
fn first_guesses(
    Unconfirmed {
        actions, action, ..
    }: &Unconfirmed,
) -> Vec<Vec<ScriptAction>> {
    let Some(action) = action.filter(|action| *action < actions.len()) else {
        return vec![actions[..1].to_vec(), actions.clone()];
    };
    let prepares = |action: &ScriptAction| match action {
        ScriptAction::Call(call) => call.keys["record"] == false,
        _ => true,
    };
    let setup = actions
        .iter()
        .take(action)
        .take_while(|action| prepares(action))
        .count();
    let keeping = |is_kept: &dyn Fn(usize) -> bool| {
        actions
            .iter()
            .enumerate()
            .filter(|(position, _)| is_kept(*position))
            .map(|(_, action)| action.clone())
            .collect::<Vec<_>>()
    };
    let ends_call =
        |position: usize| position > action && matches!(actions[position], ScriptAction::Step(_));
    let last_visit = actions[..action]
        .iter()
        .rposition(|earlier| matches!(earlier, ScriptAction::Visit { .. }))
        .unwrap_or_default();
    let mut guesses = vec![
        keeping(&|position| position == 0 || position == action || ends_call(position)),
        keeping(&|position| (last_visit..=action + 1).contains(&position) || ends_call(position)),
        // The two actions after the setup are the tool's first call and the read that goes with it.
        keeping(&|position| {
            position < setup + 2 || position.abs_diff(action) <= 1 || ends_call(position)
        }),
        keeping(&|position| {
            position.abs_diff(action) <= 1
                || (position < action && !actions[position].is_reading_call())
        }),
        actions.clone(),
    ];
    // On a page that was opened only once, that guess is nearly the whole trial, which comes last.
    if last_visit == 0 {
        guesses.remove(1);
    }
    guesses.dedup_by_key(|guess| guess.len());
    guesses
}

/// Removes runs of actions, long ones first, for as long as `still_shows`. The first action opens the
/// page, and a call of `tool` has to stay.
async fn shrink(
    actions: &mut Vec<ScriptAction>,
    tool: Option<&str>,
    mut still_shows: impl AsyncFnMut(&[ScriptAction]) -> Fallible<bool>,
) -> Fallible {
    let (mut size, mut runs) = (actions.len() / 2, 0);
    while size > 0 {
        let mut end = actions.len();
        while end > 1 && runs < MAX_RUNS {
            let start = end.saturating_sub(size).max(1);
            let shorter = [&actions[..start], &actions[end..]].concat();
            if is_whole(&shorter, tool) && steps_of(&shorter).len() < steps_of(actions).len() {
                runs += 1;
                if still_shows(&shorter).await? {
                    *actions = shorter;
                }
            }
            end = start;
        }
        size /= 2;
    }
    Ok(())
}

/// Whether the actions still call the tool, and end each call that they begin.
fn is_whole(actions: &[ScriptAction], tool: Option<&str>) -> bool {
    let begun = actions
        .iter()
        .filter(|action| matches!(action, ScriptAction::Call(call) if call.keys["wait"] == false))
        .count();
    let ended = actions
        .iter()
        .filter(|action| match action {
            ScriptAction::Step(step) => ["await", "cancel"].contains(&step.key),
            _ => false,
        })
        .count();
    begun == ended
        && actions
            .iter()
            .filter_map(ScriptAction::tool_call)
            .any(|call| Some(call.tool.name.as_str()) == tool)
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use serde_json::json;

    use super::*;
    use crate::inputs::{Input, ToolCall};

    #[tokio::test]
    async fn no_call_is_left_that_could_be_removed() {
        let call = |name: &str| {
            ScriptAction::attempt(&ToolCall {
                tool: Rc::new(crate::testing::tool(name, json!({}))),
                input: Input::empty(),
            })
        };
        let names = |actions: &[ScriptAction]| {
            actions
                .iter()
                .filter_map(ScriptAction::tool_call)
                .map(|call| call.tool.name.as_str())
                .collect::<String>()
        };
        let mut actions: Vec<ScriptAction> = [ScriptAction::visit(&Rc::default())]
            .into_iter()
            .chain("x a x x x x b x x".split(' ').map(call))
            .collect();
        shrink(
            &mut actions,
            Some("b"),
            async |shorter: &[ScriptAction]| Ok(names(shorter).contains('a')),
        )
        .await
        .unwrap();
        assert_eq!(names(&actions), "ab");
    }
}
