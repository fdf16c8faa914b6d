//! Holds a run's transcript to its snapshot.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    changing_values::transcript_scrubber,
    options::{RunOptions, RunResult},
};
use crate::{
    model::{
        BridgeKind, Failure, FailureKind, Fallible, PathKind, SnapshotOutcome, SnapshotState,
        Status,
    },
    scenario::{EffectsMode, PlannedRun},
    secrets::{Scrub, is_too_common},
    snapshot::{Headline, Policy, RecordedEffects, Snapshot, Tolerance, Transcript},
};

/// Whether the run has failed, or would fail on its snapshot. It writes nothing.
pub fn would_fail(
    result: &RunResult,
    bridge: Option<BridgeKind>,
    run: &PlannedRun,
    options: &RunOptions,
) -> bool {
    let options = RunOptions {
        snapshots: options.snapshots.map(|_| Policy::Peek),
        ..options.clone()
    };
    result.outcome.failure.is_some()
        || compare_snapshot(&mut result.clone(), bridge, run, &options).is_err()
}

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
    let scrubber = transcript_scrubber(scenario, &variables, &result.secrets);
    let effects = match (&result.recording, scenario.effects) {
        (Some(recording), _) => RecordedEffects::Behaviour(recording.steps.clone()),
        (None, EffectsMode::Elements) => RecordedEffects::Elements,
        _ => RecordedEffects::None,
    };
    let source = scenario.snapshot.as_ref().map_or("", |name| &name.source);
    let transcript =
        result
            .transcript
            .insert(scrubber.mask(Transcript::new(source, &result.outcome, effects)));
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
        hidden_times: result
            .recording
            .as_ref()
            .map(|recording| recording.hidden_times.clone()),
        unmasked: result
            .secrets
            .iter()
            .filter(|secret| is_too_common(secret))
            .cloned()
            .collect(),
    };
    tolerance.background.scrub(&scrubber);
    let snapshot = Snapshot { path };
    let compared = result
        .outcome
        .snapshot
        .insert(snapshot.check(transcript, &tolerance, policy)?);
    let failure = match compared.state {
        SnapshotState::Matches | SnapshotState::Written => return Ok(()),
        SnapshotState::Missing => Failure::new(
            FailureKind::Snapshot,
            format!("the snapshot {} is missing", compared.file),
        ),
        SnapshotState::Differs => difference(
            compared,
            snapshot.headline(transcript, scenario.covers.as_deref())?,
            scenario.persona_name(),
        ),
    };
    let command = if policy == Policy::Propose {
        "accept"
    } else {
        "run --update"
    };
    Err(failure.with_help(format!(
        "if this is right, run `webmcp-kit {command}`, and commit the snapshot"
    )))
}

/// The failure opens with what a tool does differently, where that can be told.
fn difference(
    compared: &SnapshotOutcome,
    headline: Option<Headline>,
    persona: Option<String>,
) -> Failure {
    let differs = format!("the transcript differs from {}", compared.file);
    let of_contract = compared.changes.first().map(|change| Headline {
        sentence: format!("what agents are told has changed: {change}"),
        cause: Some(change.clone()),
    });
    let Some(Headline { sentence, cause }) = headline.or(of_contract) else {
        return Failure::new(FailureKind::Snapshot, differs);
    };
    let sentence = persona.map_or(sentence.clone(), |persona| for_persona(&persona, &sentence));
    let mut failure = Failure::new(FailureKind::Snapshot, sentence).with_details([differs]);
    failure.causes.extend(cause);
    failure
}

/// Words a tool that came or went, or a refusal that did, as a right that the persona gained or lost.
fn for_persona(persona: &str, sentence: &str) -> String {
    static GAINED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^`([^`]+)` no longer refuses|tool added: (\S+)$").unwrap());
    static LOST: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^`([^`]+)` now fails|tool removed: (\S+)$").unwrap());
    let tool = |pattern: &Regex| {
        pattern
            .captures(sentence)
            .and_then(|found| Some(found.get(1).or(found.get(2))?.as_str()))
    };
    match (tool(&GAINED), tool(&LOST)) {
        (Some(tool), _) => format!("`{persona}` can now call `{tool}`: {sentence}"),
        (_, Some(tool)) => format!("`{persona}` can no longer call `{tool}`: {sentence}"),
        _ => format!("as `{persona}`, {sentence}"),
    }
}
