//! Picks the calls that a tool's scenario keeps: one for each distinct behaviour.

use crate::heuristics::CallOutcome;
use std::collections::{BTreeSet, HashSet};

use serde_json::Map;

use crate::{
    explore::{Case, ProbedTool, SourceMaps},
    inputs::Intent,
    model::{CallRecord, Tool, enum_values, result_view, text},
    rules::quotes_engine_error,
};

/// So many calls keep a scenario and its snapshot within about two screens.
const MAX_CALLS: usize = 14;
const MAX_CALLS_WITH_REOPENING: usize = 6;
/// Each value of an enum may do something else, as far as there is room.
const MAX_ENUM_VALUES: usize = 5;

/// What tells one behaviour from another: the path through the code, and the kind of answer.
type Behaviour = (CallOutcome, BTreeSet<(usize, bool)>, String);

/// The first is a call that succeeded. It is empty if the tool has none that a gate could keep.
pub fn select_cases<'a>(probed: &'a ProbedTool, maps: &SourceMaps) -> Vec<&'a Case> {
    let mut sound: Vec<&Case> = probed
        .cases
        .iter()
        .filter(|case| is_worth_keeping(case))
        .collect();
    let best = sound
        .iter()
        .map(|case| case.record.outcome())
        .max()
        .filter(|best| *best > CallOutcome::Refused);
    let Some(first) = sound.iter().position(|case| {
        Some(case.record.outcome()) == best
            && !case.record.was_refused()
            && !case.intent.expects_refusal()
    }) else {
        return Vec::new();
    };
    let mut chosen = vec![(0, first, sound.remove(first))];
    let mut behaviours = HashSet::from([behaviour_of(chosen[0].2, maps)]);
    for (position, case) in sound.into_iter().enumerate() {
        let earlier: Vec<&Case> = chosen.iter().map(|(.., case)| *case).collect();
        let is_new = behaviours.insert(behaviour_of(case, maps));
        chosen.extend(priority(case, &earlier, is_new).map(|priority| (priority, position, case)));
    }
    chosen.sort_by_key(|(priority, ..)| *priority);
    chosen.truncate(if probed.recipe.is_repeatable() {
        MAX_CALLS
    } else {
        MAX_CALLS_WITH_REOPENING
    });
    chosen.sort_by_key(|(priority, position, case)| {
        (
            *priority > 0,
            case.intent != Intent::Again && case.record.was_refused(),
            *position,
        )
    });
    chosen.into_iter().map(|(.., case)| case).collect()
}

/// Input that should have been refused and was not is no behaviour to hold a site to.
fn is_worth_keeping(case: &Case) -> bool {
    let is_doubtful = case.intent.expects_refusal()
        && !matches!(case.intent, Intent::Huge(_))
        && case.record.outcome() == CallOutcome::Worked
        && !was_clamped(case);
    // The engine's own words hold the names of variables, which a refactoring changes.
    let is_crash = !case.record.effects.activity.errors.is_empty()
        || (case.record.was_refused()
            && quotes_engine_error(&case.record.error().unwrap_or_else(|| case.record.message())));
    let is_unguarded =
        case.intent.breaks_schema() && !case.record.was_refused() && !was_clamped(case);
    case.error.is_none()
        && case.record.answer.is_some()
        && !is_doubtful
        && !is_crash
        && !is_unguarded
}

/// Whether a number beyond a limit gave way to another, so that the limit held.
fn was_clamped(case: &Case) -> bool {
    let (Intent::BeyondSchema(name) | Intent::BeyondField(name)) = &case.intent else {
        return false;
    };
    let shown = case.record.effects.new_values().join(" ") + &case.record.message();
    case.record.args[name]
        .as_f64()
        .is_some_and(|given| given > 1.0 && !shown.contains(&given.to_string()))
}

/// Lower numbers are kept first. `None` adds nothing to the calls before it.
fn priority(case: &Case, earlier: &[&Case], is_new: bool) -> Option<u8> {
    let has_worked = case.record.outcome() == CallOutcome::Worked;
    let alike = earlier
        .iter()
        .filter(|other| {
            other.intent == case.intent
                && (other.record.outcome() == CallOutcome::Worked) == has_worked
        })
        .count();
    let answers_otherwise = earlier
        .iter()
        .all(|other| other.record.result() != case.record.result())
        || !case.record.only_read();
    match &case.intent {
        Intent::Again => (!case.record.only_read()).then_some(1),
        Intent::Example => Some(1),
        Intent::PartOfName(_) | Intent::OtherCase(_) | Intent::NextPage(_) => Some(1),
        Intent::OtherValue(_) if has_worked && alike == 0 && answers_otherwise => Some(1),
        _ if is_new && !has_worked => Some(
            if case.intent.expects_refusal() && !matches!(case.intent, Intent::Malformed(_)) {
                1
            } else {
                3
            },
        ),
        _ if is_new => Some(2),
        Intent::Bare | Intent::Full if has_worked && answers_otherwise => Some(2),
        Intent::OtherValue(name)
            if has_worked && alike < MAX_ENUM_VALUES && is_enum(&case.call.tool, name) =>
        {
            Some(4)
        }
        Intent::BeyondSchema(_) | Intent::BeyondField(_) | Intent::Unknown(_) if alike == 0 => {
            Some(3)
        }
        Intent::FromCode(name)
            if case.record.args[name].is_number()
                && alike < 3
                && is_at_threshold(case, earlier) =>
        {
            Some(3)
        }
        _ => None,
    }
}

fn is_enum(tool: &Tool, parameter: &str) -> bool {
    tool.parameters().any(|(name, schema)| {
        name == parameter && (!enum_values(schema).is_empty() || schema["type"] == "boolean")
    })
}

/// Whether the number next to it was kept, for taking another path. Only both sides hold a threshold.
fn is_at_threshold(case: &Case, earlier: &[&Case]) -> bool {
    let Intent::FromCode(name) = &case.intent else {
        return false;
    };
    let number = |case: &Case| case.record.args[name].as_f64().unwrap_or_default();
    earlier
        .iter()
        .any(|other| other.intent == case.intent && (number(other) - number(case)).abs() <= 1.0)
}

fn behaviour_of(case: &Case, maps: &SourceMaps) -> Behaviour {
    (
        case.record.outcome(),
        maps.path_of(&case.record),
        kind_of_answer(&case.record),
    )
}

/// The keys of an answer, or the words of a refusal without the input that it repeats.
fn kind_of_answer(call: &CallRecord) -> String {
    match call
        .result()
        .filter(|_| !call.was_refused())
        .map(result_view::main_view)
    {
        Some(answer) => text::list(answer.as_object().into_iter().flat_map(Map::keys)),
        None => call.message_without_input(),
    }
}
