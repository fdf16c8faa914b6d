//! Finds `lost-update`: two overlapping calls leave a state that the same calls made in turn do not.

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::{
    explorer::Explorer,
    probed_tool::{ProbeResult, ProbedTool},
    script::{ScriptAction, steps_of},
    state::BaseCall,
    trial::{Trial, TrialResult},
};
use crate::{
    heuristics::is_id_key,
    inputs::{Intent, ToolCall},
    model::{CallRecord, Fact, Fallible, result_view, times_in},
    rules::LOST_UPDATE,
    run::RunResult,
};

/// A step that would pass at the end of a run, and how it reads.
type Checks = IndexMap<String, ScriptAction>;

/// Only a handler that waits gives another call the chance to come in between.
pub async fn find_lost_update(explorer: &Explorer<'_>, probed: &ProbedTool) -> Fallible {
    let BaseCall {
        call: first,
        record,
        readers,
        ..
    } = &probed.base_call;
    let is_other = |case: &&ProbeResult| {
        matches!(case.probe.intent, Intent::OtherValue(_) | Intent::Again)
            && case.has_worked()
            && !case.probe.is_on_fresh_page
    };
    let other = probed
        .cases
        .iter()
        .filter(is_other)
        .min_by_key(|case| case.probe.intent == Intent::Again);
    let can_overlap = !record.was_a_read()
        && record.waited()
        && !first.tool.kind.is_form()
        && probed.base_call.is_repeatable();
    let second = match other {
        Some(case) if can_overlap => &case.probe.call,
        _ => return Ok(()),
    };
    let begin = |call| ScriptAction::call(call, json!({"wait": false}));
    let together = [
        begin(first),
        begin(second),
        ScriptAction::step("await", json!({})),
        ScriptAction::step("await", json!({})),
    ];
    let in_turn = |calls: &[&ToolCall]| {
        calls
            .iter()
            .map(|call| ScriptAction::call(call, json!({})))
            .collect::<Vec<_>>()
    };
    let end_of = async |calls: &[ScriptAction]| -> Fallible<Option<Checks>> {
        let actions = probed
            .state
            .setup
            .iter()
            .chain(calls)
            .cloned()
            .chain(readers.iter().map(ScriptAction::attempt))
            .collect();
        let result = explorer.try_one(&Trial::of(&first.tool, actions)).await?;
        let all_succeeded = |result: &TrialResult| {
            result.has_passed()
                && result
                    .run
                    .calls
                    .iter()
                    .all(|call| !call.was_refused() || call.was_a_read())
        };
        Ok(result
            .filter(all_succeeded)
            .map(|result| passing_checks(&result.run, readers)))
    };
    let Some(mut lost) = end_of(&in_turn(&[first, second])).await? else {
        return Ok(());
    };
    // Keeps the checks that point to a lost update: they pass after both calls in either order, fail after one call
    // alone, and fail after the overlapping calls. Those are made twice, to rule out chance.
    for (calls, must_hold) in [
        (together.to_vec(), false),
        (in_turn(&[second, first]), true),
        (in_turn(&[second]), false),
        (together.to_vec(), false),
    ] {
        let Some(holding) = end_of(&calls).await? else {
            return Ok(());
        };
        lost.retain(|check, _| holding.contains_key(check) == must_hold);
        if lost.is_empty() {
            return Ok(());
        }
    }
    if let Some((text, check)) = lost.first() {
        let message = format!(
            "`{}` loses an update: after two calls in either order `{text}` holds, and after two \
             that overlap it does not",
            first.tool.name
        );
        let finding = LOST_UPDATE
            .finding_on_page(&probed.state.page.url, message)
            .of_tool(&first.tool.name);
        explorer.report(
            finding,
            &[
                &probed.state.setup[..],
                &together,
                std::slice::from_ref(check),
            ]
            .concat(),
        );
    }
    Ok(())
}

/// What does not depend on the order of the calls, or on a value that the site made up.
fn passing_checks(run: &RunResult, readers: &[ToolCall]) -> Checks {
    let on_screen = run.final_page.texts.iter().map(Fact::check);
    // The order of the calls may change how a text reads, and still leave its length the same.
    let lengths = run.final_page.texts.iter().map(|fact| {
        let mut fields = fact.locator.clone();
        fields["text"] = json!({"$length": fact.value.chars().count()});
        fields
    });
    let mut checks: Vec<ScriptAction> = on_screen
        .chain(lengths)
        .map(|fields| ScriptAction::step("expect", fields))
        .collect();
    for reader in readers {
        let Some(result) = run
            .calls
            .iter()
            .rfind(|call| call.tool.name == reader.tool.name)
            .and_then(CallRecord::result)
            .map(result_view::main_view)
        else {
            continue;
        };
        let counts = result
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, _)| !key.starts_with('$'))
            .filter_map(|(key, field)| match field {
                Value::Array(items) => Some(json!({key: {"$length": items.len()}})),
                Value::Number(_) if !is_id_key(key) => Some(json!({key: field})),
                _ => None,
            });
        let whole = result.as_array().map_or_else(
            || json!({"$eq": result}),
            |items| json!({"$length": items.len()}),
        );
        checks.extend(
            counts
                .chain([whole])
                .map(|expected| ScriptAction::call(reader, json!({"result": expected}))),
        );
    }
    checks
        .into_iter()
        .filter_map(|check| {
            Some((
                steps_of(std::slice::from_ref(&check))
                    .pop()?
                    .step
                    .to_string(),
                check,
            ))
        })
        .filter(|(text, _)| times_in(text).is_empty())
        .collect()
}
