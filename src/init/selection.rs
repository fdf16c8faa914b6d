//! Picks the calls that a tool's scenario keeps: few, and enough to meet every goal.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    ptr,
};

use super::goals::{Goal, goals_of};
use crate::{
    explore::{ProbeResult, ProbedTool, SourceMaps, proof_among},
    heuristics::CallOutcome,
    inputs::Intent,
    rules::quotes_engine_error,
    trace::{Influence, Source},
};

/// The first is the tool's ordinary call, which is a refusal only if none succeeded. The others are in the order in
/// which they were tried.
pub fn select_cases<'a>(probed: &'a ProbedTool, maps: &SourceMaps) -> Vec<&'a ProbeResult> {
    let sound: Vec<&ProbeResult> = probed
        .cases
        .iter()
        .filter(|case| is_worth_keeping(case) && !probed.was_refused_as_a_repeat(case))
        .filter(|case| !probed.is_superseded(case))
        .collect();
    let on_own_page: Vec<&ProbeResult> = sound
        .iter()
        .copied()
        .filter(|case| case.probe.later_calls.is_empty())
        .collect();
    let ordinary = on_own_page
        .iter()
        .copied()
        .filter(|case| !case.probe.intent.expects_refusal());
    let Some(first) =
        ordinary.min_by_key(|case| (case.record.was_refused(), Reverse(case.record.outcome())))
    else {
        return Vec::new();
    };
    let mut chosen = cover(first, &on_own_page, goals_of(probed, &on_own_page, maps));
    chosen.extend(shown_on_later_page(&sound));
    if needs_second_call(probed, &chosen) {
        chosen.extend(sound.iter().find(|case| case.probe.intent == Intent::Again));
    }
    let in_order = |chosen: &[&ProbeResult]| -> Vec<&'a ProbeResult> {
        sound
            .iter()
            .copied()
            .filter(|case| chosen.iter().any(|other| ptr::eq(*case, *other)))
            .collect()
    };
    for (name, _) in probed.tool().parameters() {
        let is_proven = |chosen: &[&ProbeResult]| proof_among(&in_order(chosen), name).is_some();
        if is_proven(&chosen) {
            continue;
        }
        let Some(proof) = proof_among(&sound, name) else {
            continue;
        };
        chosen.extend(&proof);
        if !is_proven(&chosen) {
            // The ordinary call and its repeat are needed too, to tell noise from the parameter's effect.
            let twins = sound
                .iter()
                .filter(|case| matches!(case.probe.intent, Intent::Typical | Intent::Again));
            chosen.extend(
                twins.filter(|case| case.probe.conditions() == proof[0].probe.conditions()),
            );
        }
    }
    let mut chosen = in_order(&chosen);
    chosen.sort_by_key(|case| !ptr::eq(*case, first));
    chosen
}

/// Takes the case that meets the most open goals, until none is open.
fn cover<'a>(
    first: &'a ProbeResult,
    cases: &[&'a ProbeResult],
    goals: Vec<HashSet<Goal>>,
) -> Vec<&'a ProbeResult> {
    // A call that found nothing does not stand in for one that found something.
    let mut best: HashMap<Goal, CallOutcome> = HashMap::new();
    let mut open: Vec<(&ProbeResult, HashSet<Goal>)> = cases.iter().copied().zip(goals).collect();
    for (case, goals) in &open {
        for goal in goals {
            let outcome = best.entry(goal.clone()).or_insert(CallOutcome::Refused);
            *outcome = case.record.outcome().max(*outcome);
        }
    }
    for (case, goals) in &mut open {
        goals.retain(|goal| best[goal] == case.record.outcome());
    }
    let mut chosen = Vec::new();
    let mut next = cases.iter().position(|case| ptr::eq(*case, first));
    while let Some(position) = next {
        let (case, met) = open.remove(position);
        chosen.push(case);
        open.iter_mut()
            .for_each(|(_, goals)| goals.retain(|goal| !met.contains(goal)));
        open.retain(|(_, goals)| !goals.is_empty());
        let rank = |(case, goals): &(&ProbeResult, HashSet<Goal>)| {
            let is_surprising = case.record.was_refused() != case.probe.intent.expects_refusal();
            (
                case.probe.is_on_fresh_page,
                is_surprising,
                Reverse(goals.len()),
            )
        };
        next = (0..open.len()).min_by_key(|position| rank(&open[*position]));
    }
    chosen
}

/// The first call with all arguments and the one with none, where a later page tells the two apart.
fn shown_on_later_page<'a>(cases: &[&'a ProbeResult]) -> Vec<&'a ProbeResult> {
    let leading_on: Vec<&ProbeResult> = cases
        .iter()
        .copied()
        .filter(|case| case.probe.intent == Intent::LaterPage)
        .collect();
    let differ = |pair: &&[&ProbeResult]| {
        let later = pair.iter().map(|case| {
            case.observed
                .keeping(|source| matches!(source, Source::LaterPage(_)))
        });
        Influence::new(&later.collect::<Vec<_>>()).differ([0, 1])
    };
    leading_on
        .windows(2)
        .find(differ)
        .map(Vec::from)
        .unwrap_or_default()
}

/// A second call shows what the first has left, what differs by itself, and that a refusal has done no harm.
fn needs_second_call(probed: &ProbedTool, chosen: &[&ProbeResult]) -> bool {
    let finds_own_effect = probed.acts()
        && (probed.base_call.is_repeatable() || probed.base_call.record.persisted_a_change());
    let refusals = chosen
        .iter()
        .filter(|case| case.record.was_refused())
        .count();
    let ends_on_refusal =
        probed.base_call.is_repeatable() && refusals > 0 && refusals + 1 == chosen.len();
    finds_own_effect || ends_on_refusal || !probed.is_steady()
}

/// Input that should have been refused and was not is no behaviour to hold a site to.
fn is_worth_keeping(case: &ProbeResult) -> bool {
    let is_doubtful = case.probe.intent.expects_refusal()
        && !matches!(case.probe.intent, Intent::Huge(_))
        && case.record.outcome() == CallOutcome::Worked
        && !was_clamped(case);
    // The engine's own words hold the names of variables, which a refactoring changes.
    let is_crash = !case.record.effects.activity.errors.is_empty()
        || (case.record.was_refused()
            && quotes_engine_error(&case.record.error().unwrap_or_else(|| case.record.message())));
    let is_unguarded =
        case.probe.intent.breaks_schema() && !case.record.was_refused() && !was_clamped(case);
    case.error.is_none()
        && case.record.answer.is_some()
        && !is_doubtful
        && !is_crash
        && !is_unguarded
}

/// Whether the tool was given a number beyond a limit and used another one, which shows that it enforces the limit.
fn was_clamped(case: &ProbeResult) -> bool {
    let (Intent::BeyondSchema(name) | Intent::BeyondField(name)) = &case.probe.intent else {
        return false;
    };
    let shown = case.record.effects.new_values().join(" ") + &case.record.message();
    case.record.args[name]
        .as_f64()
        .is_some_and(|given| given > 1.0 && !shown.contains(&given.to_string()))
}
