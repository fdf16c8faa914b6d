//! Holds a run's trace to its snapshot.

use super::{
    difference::{harmless_note, made_up_hint, mark_differing_steps, snapshot_failure},
    fixed_times::moved_fixed_times,
    harness::Harness,
    options::{RunOptions, RunResult},
};
use crate::{
    model::{Failure, FailureKind, Fallible, PathKind, SnapshotState, Status},
    scenario::PlannedRun,
    snapshot::{Checked, Policy, Snapshot},
};

/// The run's snapshot, and what may be done to it.
fn snapshot_of(
    harness: &Harness,
    run: &PlannedRun,
    options: &RunOptions,
) -> Option<(Snapshot, Policy)> {
    let (bridge, policy) = (harness.bridge_kind(), options.snapshots?);
    // A model may choose otherwise each time, so its run is only ever recorded. A recording is made with no bridge.
    let is_compared_live =
        options.model.is_some() && !matches!(policy, Policy::Update | Policy::Create);
    if run.path == Some(PathKind::Agent) && (bridge.is_some() || is_compared_live) {
        return None;
    }
    Some((
        Snapshot {
            path: run.snapshot_path(bridge)?,
        },
        policy,
    ))
}

/// How a run that passed its steps compares with its snapshot. It writes nothing.
fn peek(result: &RunResult, snapshot: &Snapshot) -> Option<Checked> {
    snapshot
        .check("", result.trace.as_ref()?, &[], Policy::Peek)
        .ok()
}

/// Whether the run has failed, or would fail on its snapshot.
pub fn would_fail(
    result: &RunResult,
    harness: &Harness,
    run: &PlannedRun,
    options: &RunOptions,
) -> bool {
    let is_unmatched = |(snapshot, _)| {
        peek(result, &snapshot)
            .is_none_or(|checked| checked.outcome.state != SnapshotState::Matches)
    };
    result.outcome.failure.is_some() || snapshot_of(harness, run, options).is_some_and(is_unmatched)
}

/// Whether a snapshot with effects is about to be written or proposed, and a second run is safe.
pub fn wants_second_run(
    result: &RunResult,
    harness: &Harness,
    run: &PlannedRun,
    options: &RunOptions,
) -> bool {
    let writes = |(snapshot, policy): (Snapshot, Policy)| match policy {
        Policy::Peek | Policy::Compare => false,
        Policy::Create => !snapshot.path.exists(),
        Policy::Propose => would_fail(result, harness, run, options),
        // A snapshot that is about to be kept may still lack a placeholder, if two runs once agreed by chance.
        Policy::Update => true,
    };
    result.outcome.status == Status::Passed
        && run.scenario.records_effects()
        && result.may_repeat(&harness.consent, &run.scenario)
        && snapshot_of(harness, run, options).is_some_and(writes)
}

pub fn compare_snapshot(
    result: &mut RunResult,
    harness: &Harness,
    run: &PlannedRun,
    options: &RunOptions,
) -> Fallible {
    let Some((snapshot, policy)) = snapshot_of(harness, run, options) else {
        return Ok(());
    };
    let (Status::Passed, Some(trace), Some(name)) =
        (result.outcome.status, &result.trace, &run.scenario.snapshot)
    else {
        snapshot.withdraw(policy);
        return Ok(());
    };
    if let Some(check) = &options.before_replacing
        && let Some(stored) = snapshot.text()?
    {
        check(&stored, &run.scenario, result)?;
    }
    let Checked {
        mut outcome,
        mut differences,
    } = snapshot.check(&name.source, trace, &result.reruns, policy)?;
    let mut command = if policy == Policy::Propose {
        "accept"
    } else {
        "run --update"
    };
    if outcome.state == SnapshotState::Matches && trace.has_effects {
        let moved = moved_fixed_times(&snapshot, &run.scenario, trace, policy)?;
        if !moved.is_empty() {
            (outcome.state, differences, command) = (SnapshotState::Differs, moved, "run --update");
        }
    }
    let (harmless, failing): (Vec<_>, Vec<_>) = differences
        .into_iter()
        .partition(|difference| difference.is_harmless);
    mark_differing_steps(
        &mut result.outcome.steps,
        if outcome.state == SnapshotState::Differs {
            &failing
        } else {
            &[]
        },
    );
    let could_not_repeat = trace.has_effects && !result.may_repeat(&harness.consent, &run.scenario);
    let outcome = result.outcome.snapshot.insert(outcome);
    let failure = match outcome.state {
        SnapshotState::Written => return Ok(()),
        SnapshotState::Matches => {
            result.notes.extend(harmless.iter().map(harmless_note));
            return Ok(());
        }
        SnapshotState::Missing => Failure::new(
            FailureKind::Snapshot,
            format!("the snapshot {} is missing", outcome.file),
        ),
        SnapshotState::Differs => snapshot_failure(outcome, &failing, &run.scenario),
    };
    let hint = if could_not_repeat {
        made_up_hint(&failing)
    } else {
        None
    };
    let failure = failure.with_details(hint);
    Err(failure.with_help(format!(
        "if this is right, run `webmcp-kit {command}`, and commit the snapshot"
    )))
}
