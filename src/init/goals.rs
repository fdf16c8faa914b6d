//! What a call can add to a gate. A tool's scenario meets each goal that any of its calls has met.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Map, Value};

use crate::{
    explore::{Branch, ProbeResult, ProbedTool, SourceMaps},
    inputs::{Intent, MAX_ENUM_VALUES},
    model::{CallRecord, enum_values, items_of, result_view, text},
};

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Goal {
    /// A parameter was given.
    Sent(String),
    /// A parameter had this value of its enum, or this one of true and false.
    Value(String, Value),
    /// Some call with this intent was made.
    Kind(Intent),
    /// This very input was sent.
    Input(Value),
    Branch(Branch),
    /// An answer had these keys.
    Shape(String),
    /// A refusal in these words, for the sake of this parameter.
    Refusal(Option<String>, String),
}

/// The goals that each case meets.
pub fn goals_of(
    probed: &ProbedTool,
    cases: &[&ProbeResult],
    maps: &SourceMaps,
) -> Vec<HashSet<Goal>> {
    let records: Vec<&CallRecord> = cases.iter().map(|case| &case.record).collect();
    let traced: Vec<Traced> = cases
        .iter()
        .zip(maps.branches_of(probed.tool(), &records))
        .map(|(case, branches)| Traced { case, branches })
        .collect();
    let goals = |one: &Traced| {
        let (mut goals, intent) = (one.goals(&traced), &one.case.probe.intent);
        // A word that finds nothing is of a field which the search does not read.
        if matches!(intent, Intent::SearchedField(..)) && !probed.has_found_something(one.case) {
            goals.remove(&Goal::Kind(intent.clone()));
        }
        goals
    };
    traced.iter().map(goals).collect()
}

/// A case, and its way through the site's code.
struct Traced<'a> {
    case: &'a ProbeResult,
    branches: BTreeSet<Branch>,
}

impl Traced<'_> {
    fn goals(&self, all: &[Self]) -> HashSet<Goal> {
        let (record, intent) = (&self.case.record, &self.case.probe.intent);
        let mut goals: HashSet<Goal> = self.branches.iter().cloned().map(Goal::Branch).collect();
        if self.stands_for_itself(all) {
            goals.insert(Goal::Input(record.args.clone()));
        }
        if record.was_refused() {
            // A guard on types mostly serves all parameters alike.
            let parameter = match intent {
                Intent::Malformed(_) => None,
                _ => intent.parameter(),
            };
            let refusal = |parameter: Option<&str>| {
                Goal::Refusal(parameter.map(String::from), record.message_without_input())
            };
            goals.extend([refusal(parameter), refusal(None)]);
            return goals;
        }
        goals.insert(Goal::Shape(keys_of_answer(record)));
        goals.extend(value_goals(record));
        let is_a_kind = !matches!(
            intent,
            Intent::Typical | Intent::Again | Intent::FromCode(_)
        );
        goals.extend(is_a_kind.then(|| Goal::Kind(intent.clone())));
        goals
    }

    /// Whether no other input of the same intent could take its place.
    fn stands_for_itself(&self, all: &[Self]) -> bool {
        match &self.case.probe.intent {
            Intent::Example | Intent::SchemaLimit(_) | Intent::BeyondSchema(_) => true,
            Intent::FilterBound(_) | Intent::ListedKey(_) => !self.case.record.was_refused(),
            Intent::FromCode(name) => {
                self.is_at_threshold(name, all) || self.is_accepted_word(name, all)
            }
            _ => false,
        }
    }

    /// Whether a neighbouring number, such as 51 beside 50, takes another branch. The gate then needs both calls, since
    /// either alone would let the threshold move.
    fn is_at_threshold(&self, name: &str, all: &[Self]) -> bool {
        let alike = all
            .iter()
            .filter(|other| other.case.probe.intent == self.case.probe.intent);
        let numbered: Vec<(f64, &Self)> = alike
            .filter_map(|other| Some((other.case.record.args[name].as_f64()?, other)))
            .collect();
        let Some(own) = self.case.record.args[name].as_f64() else {
            return false;
        };
        let mut neighbours = numbered
            .iter()
            .filter(|(number, _)| *number != own && (number - own).abs() <= 1.0);
        neighbours.any(|(next, neighbour)| {
            // What is true of just the numbers on one side is no chance of the page's drawing.
            let is_on_own_side = |number: f64| (number - own).abs() < (number - next).abs();
            let divides = |branch: &Branch| {
                numbered.iter().all(|(number, other)| {
                    let is_own = self.branches.contains(branch) == other.branches.contains(branch);
                    other.case.record.was_refused() || is_own == is_on_own_side(*number)
                })
            };
            self.case.record.was_refused() != neighbour.case.record.was_refused()
                || self
                    .branches
                    .symmetric_difference(&neighbour.branches)
                    .any(divides)
        })
    }

    /// Whether it is one of the few texts that the tool takes, like a value of an enum that the schema does not state.
    fn is_accepted_word(&self, name: &str, all: &[Self]) -> bool {
        let intents = || {
            all.iter()
                .map(|other| (&other.case.probe.intent, other.case))
        };
        let refuses_unknown = intents().any(|(intent, case)| {
            *intent == Intent::Unknown(name.into()) && case.record.was_refused()
        });
        let is_search = intents()
            .any(|(intent, _)| matches!(intent, Intent::SearchedField(own, _) if own == name));
        self.case.has_worked()
            && self.case.record.args[name].is_string()
            && refuses_unknown
            && !is_search
    }
}

fn value_goals(call: &CallRecord) -> Vec<Goal> {
    let mut goals = Vec::new();
    for (name, schema) in call.tool.parameters() {
        let Some(given) = call.args.get(name) else {
            continue;
        };
        goals.push(Goal::Sent(name.clone()));
        let listed = enum_values(schema);
        let is_listed = |value: &&Value| {
            value.is_boolean() || listed.iter().take(MAX_ENUM_VALUES).any(|own| own == *value)
        };
        let values = items_of(given).iter().chain([given]).filter(is_listed);
        goals.extend(values.map(|value| Goal::Value(name.clone(), value.clone())));
    }
    goals
}

fn keys_of_answer(call: &CallRecord) -> String {
    let answer = call
        .result()
        .map(result_view::main_view)
        .unwrap_or_default();
    text::list(answer.as_object().into_iter().flat_map(Map::keys))
}
