//! A tool whose call is being varied, and what its calls have shown so far.

use indexmap::IndexMap;
use serde_json::json;

use super::{
    script::{CallAction, ScriptAction},
    state::{Recipe, State},
};
use crate::{
    heuristics::CallOutcome,
    inputs::{Intent, ToolCall},
    model::{CallRecord, CodeTrace, Tool},
    trace::{Influence, Observed},
};

/// A call to make, and why.
#[derive(Clone)]
pub struct Probe {
    pub intent: Intent,
    pub call: ToolCall,
    /// The page is opened anew for it, so that no earlier call has a say in what it does.
    pub is_afresh: bool,
    /// The calls that lead to a later page.
    pub then: Vec<ToolCall>,
}

/// One call of a tool, and what came of it.
#[derive(Clone)]
pub struct Case {
    pub probe: Probe,
    pub record: CallRecord,
    pub observed: Observed,
    /// The rules found an error in it.
    pub error: Option<String>,
}

/// A tool that has answered, with every call that was then tried.
pub struct ProbedTool {
    /// A call that was refused, if none has succeeded.
    pub recipe: Recipe,
    pub state: State,
    pub cases: Vec<Case>,
    pub traces: Vec<CodeTrace>,
    /// Searches that should show what the ordinary call wrote.
    pub searches: Vec<ToolCall>,
}

impl Probe {
    pub fn new(intent: Intent, call: ToolCall) -> Self {
        Self {
            intent,
            call,
            is_afresh: false,
            then: Vec::new(),
        }
    }

    pub fn afresh(self) -> Self {
        Self {
            is_afresh: true,
            ..self
        }
    }

    pub fn action(&self, may_fail: bool) -> CallAction {
        let mut keys = if may_fail {
            json!({"may_fail": true})
        } else {
            json!({})
        };
        if self.intent.breaks_schema() {
            keys["validate"] = false.into();
        }
        CallAction {
            reuses_token: self.intent == Intent::Again && !self.is_afresh,
            ..CallAction::new(&self.call, keys)
        }
    }

    /// Calls that have the same setting can be compared with each other.
    pub fn setting(&self) -> (bool, Vec<&str>) {
        (
            self.is_afresh,
            self.then
                .iter()
                .map(|call| call.tool.name.as_str())
                .collect(),
        )
    }

    /// Whether making one of the two is as good as making the other.
    pub fn repeats(&self, other: &Self) -> bool {
        self.call == other.call
            && self.setting() == other.setting()
            && (self.intent == Intent::Again) == (other.intent == Intent::Again)
    }
}

impl Case {
    pub fn has_worked(&self) -> bool {
        self.record.outcome() == CallOutcome::Worked
    }
}

impl ProbedTool {
    pub fn new(recipe: Recipe, mut state: State, traces: Vec<CodeTrace>) -> Self {
        if recipe.record.only_read() {
            state
                .known
                .learn_from_call(&recipe.call, &recipe.record, &[]);
        }
        Self {
            recipe,
            state,
            cases: Vec::new(),
            traces,
            searches: Vec::new(),
        }
    }

    pub fn tool(&self) -> &Tool {
        &self.recipe.call.tool
    }

    pub fn has_succeeded(&self) -> bool {
        self.recipe.record.outcome() > CallOutcome::Refused
    }

    pub fn acts(&self) -> bool {
        self.has_succeeded() && !self.recipe.record.only_read()
    }

    /// Where the limits left no call to vary it with, the one that was found first is still worth a scenario.
    pub fn keep_first_call(&mut self) {
        if self.cases.is_empty() {
            let Recipe {
                call,
                record,
                error,
                ..
            } = self.recipe.clone();
            let (probe, observed) = (Probe::new(Intent::Typical, call), Observed::of(&record));
            self.cases.push(Case {
                probe,
                record,
                observed,
                error,
            });
        }
    }

    /// The first case with this intent.
    pub fn case(&self, intent: &Intent) -> Option<&Case> {
        self.cases.iter().find(|case| case.probe.intent == *intent)
    }

    /// Whether the ordinary call gave the same answer twice.
    pub fn is_steady(&self) -> bool {
        let twins = self.case(&Intent::Typical).zip(self.case(&Intent::Again));
        twins.is_some_and(|(first, second)| first.observed.answers_like(&second.observed))
    }

    /// Whether the ordinary call uses up what it works on, as a removal does.
    pub fn is_once_only(&self) -> bool {
        self.acts()
            && self
                .case(&Intent::Again)
                .is_some_and(|again| again.record.was_refused())
    }

    /// Whether the case was only refused because the ordinary call had been made before it.
    pub fn came_too_late(&self, case: &Case) -> bool {
        let has_same_words = |again: &Case| {
            again.record.message_without_input() == case.record.message_without_input()
        };
        self.is_once_only()
            && !matches!(case.probe.intent, Intent::Again | Intent::Unknown(_))
            && case.record.was_refused()
            && self.case(&Intent::Again).is_some_and(has_same_words)
    }

    pub fn way_back(&self) -> Vec<ScriptAction> {
        let Recipe { call, record, .. } = &self.recipe;
        // What a page has from the start keeps its ids, unless the page draws them by chance.
        let reads_own_data =
            record.only_read() && self.state.lead.len() == 1 && !call.input.has_random_value();
        self.state.way_back(record.is_stored() || reads_own_data)
    }

    /// The reading call that shows best what a call of this tool has changed.
    pub fn watcher(&self) -> Option<&ToolCall> {
        let is_there = |reader: &&ToolCall| {
            if self.recipe.is_repeatable() {
                self.state.offers(&reader.tool)
            } else {
                self.recipe.changed_readers > 0
            }
        };
        self.recipe.readers.first().filter(is_there)
    }

    /// The parameters that no call has shown to matter.
    pub fn unproven_parameters(&self) -> Vec<&String> {
        let cases: Vec<&Case> = self.cases.iter().collect();
        let names = self.tool().parameters().map(|(name, _)| name);
        names
            .filter(|name| proof_among(&cases, name).is_none())
            .collect()
    }
}

/// The cases which show that a parameter matters, if any of these do.
pub fn proof_among<'a>(cases: &[&'a Case], parameter: &str) -> Option<Vec<&'a Case>> {
    let mut by_setting: IndexMap<_, Vec<&Case>> = IndexMap::new();
    for case in cases {
        by_setting
            .entry(case.probe.setting())
            .or_default()
            .push(case);
    }
    by_setting.into_values().find_map(|alike| {
        let influence = Influence::new(alike.iter().map(|case| &case.observed));
        let positions = influence.proof_for(parameter, alike[0].record.tool.requires(parameter))?;
        Some(
            positions
                .into_iter()
                .map(|position| alike[position])
                .collect(),
        )
    })
}
