//! Holds a run's transcript to its snapshot.

use super::options::{RunOptions, RunResult};
use crate::{
    model::{BridgeKind, Failure, FailureKind, Fallible, PathKind, SnapshotState, Status},
    scenario::PlannedRun,
    secrets::{Scrub, Scrubber, Secret, is_too_common},
    snapshot::{Policy, Snapshot, Tolerance, Transcript},
};

pub fn compare_snapshot(
    result: &mut RunResult,

    bridge: Option<BridgeKind>,
    run: &PlannedRun,
    options: &RunOptions,
) -> Fallible {
    let (scenario, variables) = (&run.scenario, result.variables.clone());
    // A model may choose otherwise each time, so its run is only ever recorded. A recording is made
    // with no bridge.
    let is_agent = run.path == Some(PathKind::Agent);
    let is_live = is_agent && options.model.is_some();
    let policy = options.snapshots.filter(|policy| {
        !(is_agent && bridge.is_some())
            && (!is_live || matches!(policy, Policy::Update | Policy::Create))
    });
    let stored = policy.zip(run.snapshot_path(bridge));
    if result.outcome.status != Status::Passed {
        stored
            .into_iter()
            .for_each(|(policy, path)| Snapshot { path }.withdraw(policy));
        return Ok(());
    }
    if stored.is_none() && !options.keeps_calls {
        return Ok(());
    }
    let secrets = [
        result.secrets.clone(),
        vec![Secret::new(&variables.run_id, "{{run.id}}")],
    ]
    .concat();
    let scrubber = Scrubber::new(&secrets, &variables.sites, &scenario.redactions);
    let source = scenario.snapshot.as_ref().map_or("", |name| &name.source);
    let transcript = result.transcript.insert(scrubber.mask(Transcript::new(
        source,
        &result.outcome,
        scenario.effects,
    )));
    let Some((policy, path)) = stored else {
        return Ok(());
    };
    let mut tolerance = Tolerance {
        background: result
            .outcome
            .steps
            .iter()
            .flat_map(|step| step.background_events.clone())
            .collect(),
        unmasked: secrets
            .iter()
            .filter(|secret| is_too_common(secret))
            .cloned()
            .collect(),
    };
    tolerance.background.scrub(&scrubber);
    let compared = result
        .outcome
        .snapshot
        .insert(Snapshot { path }.check(transcript, &tolerance, policy)?);
    let message = match compared.state {
        SnapshotState::Matches | SnapshotState::Written => return Ok(()),
        SnapshotState::Missing => format!("the snapshot {} is missing", compared.file),
        SnapshotState::Differs => format!("the transcript differs from {}", compared.file),
    };
    let command = if policy == Policy::Propose {
        "accept"
    } else {
        "run --update"
    };
    Err(
        Failure::new(FailureKind::Snapshot, message).with_help(format!(
            "if this is right, run `webmcp-kit {command}`, and commit the snapshot"
        )),
    )
}
