//! A tool whose call is being varied, and what its calls have shown so far.

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::{
    script::{CallAction, ScriptAction},
    state::{BaseCall, State},
};
use crate::{
    explore::state::PageData,
    heuristics::CallOutcome,
    inputs::{Intent, ToolCall},
    model::{CallRecord, CodeTrace, Tool},
    trace::{CallFacts, Influence},
};

/// A call to make, and why.
#[derive(Clone)]
pub struct Probe {
    pub intent: Intent,
    pub call: ToolCall,
    /// The page is opened anew for it, so that no earlier call has a say in what it does.
    pub is_on_fresh_page: bool,
    /// The calls that lead to a later page.
    pub later_calls: Vec<ToolCall>,
}

/// A probe that has been made, and what came of it.
#[derive(Clone)]
pub struct ProbeResult {
    pub probe: Probe,
    pub record: CallRecord,
    pub observed: CallFacts,
    /// The rules found an error in it.
    pub error: Option<String>,
    /// The outcome of the reading call that followed it, if one did.
    pub read_back: Option<CallOutcome>,
}

/// A tool that has answered, with every call that was then tried.
pub struct ProbedTool {
    /// A call that was refused, if none has succeeded.
    pub base_call: BaseCall,
    pub state: State,
    pub cases: Vec<ProbeResult>,
    pub traces: Vec<CodeTrace>,
    /// Searches that should show what the ordinary call wrote.
    pub searches: Vec<ToolCall>,
}

impl Probe {
    pub fn new(intent: Intent, call: ToolCall) -> Self {
        Self {
            intent,
            call,
            is_on_fresh_page: false,
            later_calls: Vec::new(),
        }
    }

    pub fn on_fresh_page(self) -> Self {
        Self {
            is_on_fresh_page: true,
            ..self
        }
    }

    /// Its call, which must succeed.
    pub fn action(&self) -> CallAction {
        self.action_with(json!({}))
    }

    /// Its call, which may be refused.
    pub fn attempt(&self) -> CallAction {
        self.action_with(json!({"may_fail": true}))
    }

    fn action_with(&self, mut keys: Value) -> CallAction {
        if self.intent.breaks_schema() {
            keys["validate"] = false.into();
        }
        CallAction {
            reuses_token: self.intent == Intent::Again && !self.is_on_fresh_page,
            ..CallAction::new(&self.call, keys)
        }
    }

    /// Whether it has a fresh page, and which calls follow it. Two probes can be compared only if these are the same.
    pub fn conditions(&self) -> (bool, Vec<&str>) {
        (
            self.is_on_fresh_page,
            self.later_calls
                .iter()
                .map(|call| call.tool.name.as_str())
                .collect(),
        )
    }

    /// Whether making one of the two is as good as making the other.
    pub fn repeats(&self, other: &Self) -> bool {
        self.call == other.call
            && self.conditions() == other.conditions()
            && (self.intent == Intent::Again) == (other.intent == Intent::Again)
    }
}

impl ProbeResult {
    pub fn has_worked(&self) -> bool {
        self.record.outcome() == CallOutcome::Worked
    }

    /// Whether earlier calls may be why the reading call after it found nothing. A filter that is left out of a call often
    /// keeps its last value.
    pub fn may_be_masked(&self) -> bool {
        let CallRecord { tool, args, .. } = &self.record;
        self.read_back == Some(CallOutcome::Empty)
            && !self.probe.is_on_fresh_page
            && self.probe.intent.parameter().is_some()
            && !self.probe.intent.expects_refusal()
            && !self.record.was_refused()
            && tool.parameters().any(|(name, _)| args.get(name).is_none())
    }
}

impl ProbedTool {
    pub fn new(base_call: BaseCall, mut state: State, traces: Vec<CodeTrace>) -> Self {
        if base_call.record.was_a_read() {
            state
                .known
                .learn_from_call(&base_call.call, &base_call.record, &[]);
        }
        Self {
            base_call,
            state,
            cases: Vec::new(),
            traces,
            searches: Vec::new(),
        }
    }

    pub fn tool(&self) -> &Tool {
        &self.base_call.call.tool
    }

    pub fn has_succeeded(&self) -> bool {
        self.base_call.record.outcome() > CallOutcome::Refused
    }

    pub fn acts(&self) -> bool {
        self.has_succeeded() && !self.base_call.record.was_a_read()
    }

    /// Makes the base call the tool's only case, if the limits left no room for probes. It is still worth a scenario.
    pub fn use_base_call_if_no_cases(&mut self) {
        if self.cases.is_empty() {
            let BaseCall {
                call,
                record,
                error,
                ..
            } = self.base_call.clone();
            let (probe, observed) = (Probe::new(Intent::Typical, call), CallFacts::of(&record));
            self.cases.push(ProbeResult {
                probe,
                record,
                observed,
                error,
                read_back: None,
            });
        }
    }

    /// The first case with this intent.
    pub fn case(&self, intent: &Intent) -> Option<&ProbeResult> {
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
    pub fn was_refused_as_a_repeat(&self, case: &ProbeResult) -> bool {
        let has_same_words = |again: &ProbeResult| {
            again.record.message_without_input() == case.record.message_without_input()
        };
        self.is_once_only()
            && !matches!(case.probe.intent, Intent::Again | Intent::Unknown(_))
            && case.record.was_refused()
            && self.case(&Intent::Again).is_some_and(has_same_words)
    }

    /// Whether the case may be masked, and its call has been made again on a fresh page. That call takes its place.
    pub fn is_superseded(&self, case: &ProbeResult) -> bool {
        let retry = case.probe.clone().on_fresh_page();
        case.may_be_masked() && self.cases.iter().any(|other| other.probe.repeats(&retry))
    }

    /// Whether a search worked, and had another outcome than a search for an unknown word, if one was made.
    pub fn has_found_something(&self, search: &ProbeResult) -> bool {
        let unknown = search
            .probe
            .intent
            .parameter()
            .and_then(|name| self.case(&Intent::Unknown(name.into())));
        let Some(unknown) = unknown else {
            return search.has_worked();
        };
        let twins = [Intent::Typical, Intent::Again].map(|intent| self.case(&intent));
        let compared: Vec<CallFacts> = [search, unknown]
            .into_iter()
            .chain(twins.into_iter().flatten())
            .map(|case| case.observed.as_search())
            .collect();
        search.has_worked() && Influence::new(&compared).differ([0, 1])
    }

    /// The actions that come back to the tool's state after one of its calls has left the page.
    pub fn return_to_start(&self) -> Vec<ScriptAction> {
        let BaseCall { call, record, .. } = &self.base_call;
        // What a page has from the start keeps its ids, unless the page draws them by chance.
        let reads_own_data =
            record.was_a_read() && self.state.setup.len() == 1 && !call.input.has_random_value();
        let data = if reads_own_data {
            PageData::Kept
        } else {
            PageData::after(record)
        };
        self.state.return_to_start(data)
    }

    /// The reading call that shows best what a call of this tool has changed.
    pub fn best_reader(&self) -> Option<&ToolCall> {
        let is_there = |reader: &&ToolCall| {
            if self.base_call.is_repeatable() {
                self.state.offers(&reader.tool)
            } else {
                self.base_call.changed_readers > 0
            }
        };
        self.base_call.readers.first().filter(is_there)
    }

    /// The reading calls whose answers the base call changed.
    pub fn changed_readers(&self) -> impl Iterator<Item = &ToolCall> {
        self.base_call
            .readers
            .iter()
            .take(self.base_call.changed_readers)
    }

    /// The parameters that no call has shown to matter.
    pub fn unproven_parameters(&self) -> Vec<&String> {
        let cases: Vec<&ProbeResult> = self.cases.iter().collect();
        let names = self.tool().parameters().map(|(name, _)| name);
        names
            .filter(|name| proof_among(&cases, name).is_none())
            .collect()
    }
}

/// The cases which show that a parameter matters, if any of these do.
pub fn proof_among<'a>(cases: &[&'a ProbeResult], parameter: &str) -> Option<Vec<&'a ProbeResult>> {
    let mut by_conditions: IndexMap<_, Vec<&ProbeResult>> = IndexMap::new();
    for case in cases {
        by_conditions
            .entry(case.probe.conditions())
            .or_default()
            .push(case);
    }
    by_conditions.into_values().find_map(|alike| {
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
