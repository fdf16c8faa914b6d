//! Finds the checks that passed and prove nothing, by looking at them before and after their own
//! turn.

use std::{collections::HashSet, time::Duration};

use tokio::time::{timeout, timeout_at};

use crate::{
    model::{Fallible, FileLine, SiteSource, site_root},
    scenario::{PlannedStep, Scenario, Task},
    steps::{Context, Purpose, Step},
};

/// While a check has waited this long, the notices that later checks expect are looked for too.
const NOTICE_INTERVAL: Duration = Duration::from_millis(100);
/// Each of these checks is evaluated an extra time, so a long list of them is cut short.
const MAX_LOOKED_AHEAD: usize = 20;

/// Why a check that passed proves little, and where it stands.
pub struct Weakness {
    pub place: Option<FileLine>,
    pub message: String,
}

/// The checks at the start of `steps`, up to the next action.
fn leading_checks(steps: &[PlannedStep]) -> impl Iterator<Item = (&PlannedStep, &Step)> {
    let steps = steps
        .iter()
        .take(MAX_LOOKED_AHEAD)
        .map_while(|planned| Some((planned, planned.step()?)));
    steps.take_while(|(_, step)| step.kind().purpose() == Purpose::Looks)
}

/// Looks at a path's final checks before the path acts. If they all hold already, they cannot show
/// that it worked.
pub async fn held_before(
    context: &Context,
    scenario: &Scenario,
    upcoming: &[PlannedStep],
) -> Option<Weakness> {
    let end = upcoming
        .iter()
        .position(|planned| matches!(planned.task, Task::EndPaths { .. }))?;
    let after = &upcoming[end + 1..];
    let after = &after[after
        .iter()
        .take_while(|planned| matches!(planned.step(), Some(Step::Reload(_))))
        .count()..];
    let checks: Vec<_> = leading_checks(after)
        .filter(|(_, step)| !matches!(step, Step::Tree(_) | Step::Dialog(_)))
        .collect();
    let (first, step) = checks.first()?;
    if matches!(
        after
            .get(leading_checks(after).count())
            .and_then(PlannedStep::step),
        Some(Step::Eval(_))
    ) {
        return None;
    }
    context.in_time(context.settle()).await.ok()?;
    for (_, step) in &checks {
        timeout_at(context.deadline(), step.kind().probe(context))
            .await
            .ok()?
            .filter(|probe| probe.holds)?;
    }
    let variables = context.variables();
    let servers = scenario
        .sites
        .iter()
        .filter(|(_, site)| !matches!(site, SiteSource::Folder(_)))
        .filter_map(|(name, site)| match site {
            SiteSource::Command { command, .. } => Some(format!("`{command}`")),
            _ => variables.sites.get(name).map(site_root),
        });
    let shared = servers
        .map(|server| {
            format!(
                "; the runs share the server {server}, so an earlier one may have done the work: \
                 reset it in `before_each`, or use {{{{run.id}}}}"
            )
        })
        .next();
    let message = format!(
        "`{} {}` held before the path acted{}",
        step.key(),
        step.summary(&variables),
        shared.unwrap_or_default()
    );
    Some(Weakness {
        place: first.place.clone(),
        message,
    })
}

/// Looks again at the checks that have passed since the last action, now that its work is over.
pub async fn stopped_holding(context: &Context, passed: &[PlannedStep]) -> Vec<Weakness> {
    let mut weaknesses = Vec::new();
    let mut subjects = HashSet::new();
    // A later check on the same thing expects it to move on.
    for (planned, step) in passed
        .iter()
        .rev()
        .take(MAX_LOOKED_AHEAD)
        .filter_map(|planned| Some((planned, planned.step()?)))
    {
        let Ok(Some(probe)) = timeout_at(context.deadline(), step.kind().probe(context)).await
        else {
            continue;
        };
        if subjects.insert(probe.subject) && !probe.holds && probe.subject_is_there {
            let message = format!(
                "`expect {}` passed, and then stopped holding with no further action",
                step.summary(&context.variables())
            );
            weaknesses.push(Weakness {
                place: planned.place.clone(),
                message,
            });
        }
    }
    weaknesses
}

/// Never ends. A notice that a later check expects may come and go while an earlier check waits for
/// quiet.
pub async fn watch_for_notices(
    context: &Context,
    position: usize,
    upcoming: &[PlannedStep],
) -> Fallible {
    loop {
        let _ = timeout(NOTICE_INTERVAL, std::future::pending::<()>()).await;
        for (offset, (_, step)) in leading_checks(upcoming)
            .enumerate()
            .filter(|(_, (_, step))| matches!(step, Step::Expect(_)))
        {
            if step
                .kind()
                .probe(context)
                .await
                .is_some_and(|probe| probe.holds && probe.on_notice)
            {
                context
                    .journal
                    .borrow_mut()
                    .seen_early
                    .insert(position + 1 + offset);
            }
        }
    }
}
