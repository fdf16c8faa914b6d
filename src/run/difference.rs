//! Words the differences between a run and its snapshot as one failure.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};
use serde_json::json;

use crate::{
    model::{Failure, FailureKind, SnapshotOutcome, StepOutcome, text},
    scenario::{Scenario, flow},
    trace::{Difference, EntryKind, Mismatch},
};

/// The causes that get a sentence after the first one. The snapshot's diff has the rest.
const FURTHER_CAUSES: usize = 8;
/// Enough for a call's arguments, unless one of them is a whole document.
const LONGEST_STEP: usize = 300;

/// It opens with what a tool does differently, and tells each cause once.
pub fn snapshot_failure(
    snapshot: &SnapshotOutcome,
    differences: &[Difference],
    scenario: &Scenario,
) -> Failure {
    let mut ranked: Vec<&Difference> = differences
        .iter()
        .filter(|difference| !is_of_contract(difference, snapshot))
        .collect();
    // A call that fails explains all that it no longer does.
    ranked.sort_by_key(|difference| {
        (
            difference.kind != EntryKind::Error,
            difference.tool.is_none(),
        )
    });
    let mut by_cause: IndexMap<String, (&Difference, usize)> = IndexMap::new();
    ranked.into_iter().for_each(|difference| {
        by_cause
            .entry(difference.cause())
            .or_insert((difference, 0))
            .1 += 1
    });

    let persona = scenario.persona_name();
    let tell = |(difference, count): &(&Difference, usize)| {
        let more = if *count > 1 {
            format!(" (and {} more like it)", count - 1)
        } else {
            String::new()
        };
        difference.sentence(scenario.covers.as_deref()) + &more
    };
    let of_contracts = snapshot.changes.first().map(|change| {
        (
            change.clone(),
            format!("the tools that agents see have changed ({change})"),
        )
    });
    let is_told_first = by_cause
        .values()
        .all(|(difference, _)| difference.tool.is_none());
    let mut told: Vec<(String, String)> = by_cause
        .iter()
        .map(|(cause, entry)| (cause.clone(), tell(entry)))
        .collect();
    if is_told_first {
        told.splice(..0, of_contracts);
    }

    let differs = format!("the transcript differs from {}", snapshot.file);
    let Some(((_, first), further)) = told.split_first() else {
        return Failure::new(FailureKind::Snapshot, differs);
    };
    let message = match (&persona, differences.iter().find_map(changed_right)) {
        (Some(persona), Some((right, tool))) => format!("`{persona}` {right} `{tool}`: {first}"),
        (Some(persona), None) => format!("as `{persona}`, {first}"),
        (None, _) => first.clone(),
    };
    let further = further
        .iter()
        .take(FURTHER_CAUSES)
        .map(|(_, sentence)| format!("also, {sentence}"));
    let mut failure =
        Failure::new(FailureKind::Snapshot, message).with_details(further.chain([differs]));
    // The first sentence names only the tool, which a scenario may call many times.
    if !is_told_first && let Some((difference, _)) = by_cause.values().next() {
        failure.step = Some(text::shorten(&difference.step, LONGEST_STEP));
    }
    // The report folds this run into an earlier one only if all its causes are the same. Otherwise the user would
    // accept a change with `--update` that the report never showed.
    let causes: BTreeSet<&str> = told
        .iter()
        .map(|(cause, _)| cause.as_str())
        .chain(snapshot.changes.iter().map(String::as_str))
        .collect();
    failure.causes.push(text::list(causes));
    failure
}

/// Whether the snapshot's own list of changes for agents tells of it.
fn is_of_contract(difference: &Difference, snapshot: &SnapshotOutcome) -> bool {
    !snapshot.changes.is_empty()
        && (matches!(difference.kind, EntryKind::Tool(_)) || difference.step.is_empty())
}

/// A tool that came or went, or a refusal that did, is a right that a persona has gained or lost.
fn changed_right(difference: &Difference) -> Option<(&'static str, &str)> {
    let Mismatch {
        path,
        expected,
        actual,
    } = &difference.mismatch;
    let (tool, is_gained) = match &difference.kind {
        _ if !path.is_empty() || expected.is_some() == actual.is_some() => return None,
        EntryKind::Tool(name) => (name, actual.is_some()),
        EntryKind::Error => (difference.tool.as_ref()?, expected.is_some()),
        _ => return None,
    };
    Some((
        if is_gained {
            "can now call"
        } else {
            "can no longer call"
        },
        tool,
    ))
}

/// For a difference that does not fail the run.
pub fn harmless_note(difference: &Difference) -> String {
    let what = match &difference.kind {
        EntryKind::Tool(name) => {
            format!("`{name}` has an `outputSchema` that its snapshot does not hold")
        }
        _ => format!(
            "{}; that has none of the call's values in it, so the run passes",
            difference.sentence(None)
        ),
    };
    format!("{what}; `webmcp-kit run --update` records it")
}

/// Marks the steps that a report should point at. A trace has only the steps that are recorded.
pub fn mark_differing_steps(steps: &mut [StepOutcome], differences: &[Difference]) {
    let recorded = steps.iter_mut().filter(|step| step.is_recorded());
    for (position, step) in recorded.enumerate() {
        step.differs = differences
            .iter()
            .any(|difference| difference.position == Some(position));
    }
}

/// For a run that could not safely be made twice, so that nothing has shown what is noise.
pub fn made_up_hint(differences: &[Difference]) -> Option<String> {
    let entries: IndexSet<String> = differences
        .iter()
        .filter_map(Difference::made_up_entry)
        .take(FURTHER_CAUSES)
        .collect();
    if entries.is_empty() {
        return None;
    }
    let entries = flow(&json!(entries));
    Some(format!(
        "if this value is new in every run, reset the server in `before_each`, \
         or add to the scenario: made_up: {entries}"
    ))
}
