//! One tool, while a call that works is looked for.

use std::rc::Rc;

use serde_json::Value;

use super::{
    code::constants_in,
    explorer::Explorer,
    script::ScriptAction,
    state::{BaseCall, ReachedBy, State},
};
use crate::{
    heuristics::words,
    inputs::{Input, InputMaker, Intent, ToolCall, distinct, options_in},
    model::{CodeTrace, Tool},
    scenario::Example,
};

/// A tool that fails in its five likeliest states is given up on, since an example from the user then helps more than
/// further tries.
const MAX_STATES: usize = 5;
/// One attempt with the likeliest input, one with the others, and one with the values that their refusals named.
const MAX_ATTEMPTS_IN_A_STATE: usize = 3;
/// A tool that succeeds and changes nothing may need another input, or may only calculate. This many attempts tell
/// which.
const MAX_ATTEMPTS_AFTER_EMPTY: usize = 5;
/// The most inputs in one attempt, so that one stubborn tool does not use up `--max-calls`.
const MAX_INPUTS: usize = 20;

/// A tool, and all that has been tried with it.
pub struct DiscoveredTool {
    pub tool: Rc<Tool>,
    /// The first group of pages that offers it.
    pub group: usize,
    /// The best call that succeeded.
    pub base_call: Option<BaseCall>,
    /// The first call that it refused.
    pub refusal: Option<BaseCall>,
    /// Why its last try did not succeed.
    pub failure_reason: Option<String>,
    /// More tries would teach nothing: it works, it hangs, or the harness blocks it.
    pub is_done: bool,
    /// A trial that it shared with others ended before its turn.
    pub needs_own_trial: bool,
    /// An input that worked among others, and is next tried alone to see what it does.
    pub promising: Option<Attempt>,
    pub traces: Vec<CodeTrace>,
    pub attempts: Vec<Attempt>,
}

/// Some inputs for one tool in one state.
#[derive(Clone)]
pub struct Attempt {
    pub state: usize,
    pub calls: Vec<ToolCall>,
}

/// Where the ids in a tool's input may come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Ids {
    /// Only from the site. A state in which it has shown no id for the tool is passed over.
    Known,
    /// They may be made up, as a last resort.
    Guessed,
}

impl DiscoveredTool {
    pub fn new(tool: &Rc<Tool>, group: usize) -> Self {
        Self {
            tool: tool.clone(),
            group,
            refusal: None,
            base_call: None,
            failure_reason: None,
            is_done: false,
            needs_own_trial: false,
            promising: None,
            traces: Vec::new(),
            attempts: Vec::new(),
        }
    }

    pub fn reads(&self) -> bool {
        self.tool.seems_read_only()
    }

    pub fn creates(&self) -> bool {
        !self.reads()
            && (words::CREATING.begin(&self.tool.name) || words::JOINING.begin(&self.tool.name))
    }

    /// The first attempt in a state is one call, since it mostly works. The next has all the other inputs.
    pub fn next_attempt(&self, explorer: &Explorer, states: &[State], ids: Ids) -> Option<Attempt> {
        if self.promising.is_some() {
            return self.promising.clone();
        }
        if self.base_call.is_some() && self.attempts.len() >= MAX_ATTEMPTS_AFTER_EMPTY {
            return None;
        }
        let examples = explorer
            .options
            .examples
            .get(&self.tool.name)
            .map_or(&[][..], Vec::as_slice);
        let ranked = self.ranked_states(states).into_iter().map(|state| {
            (
                state,
                explorer.input_maker(&self.tool, &states[state].known),
            )
        });
        ranked
            .filter(|(_, maker)| {
                !examples.is_empty() || !maker.lacks_known_value() || ids == Ids::Guessed
            })
            .take(MAX_STATES)
            .find_map(|(state, maker)| self.attempt_in(state, &maker, examples))
    }

    /// The inputs that have not been tried in this state yet.
    fn attempt_in(
        &self,
        state: usize,
        maker: &InputMaker,
        examples: &[Example],
    ) -> Option<Attempt> {
        let earlier: Vec<&Attempt> = self
            .attempts
            .iter()
            .filter(|attempt| attempt.state == state)
            .collect();
        // A made-up id that failed in one state would fail in the others too.
        let is_guess = maker.lacks_known_value() && examples.is_empty();
        let was_tried_elsewhere = !self.attempts.is_empty() && earlier.is_empty();
        if earlier.len() >= MAX_ATTEMPTS_IN_A_STATE || (is_guess && was_tried_elsewhere) {
            return None;
        }
        let is_new = |input: &Input| {
            earlier
                .iter()
                .flat_map(|attempt| &attempt.calls)
                .all(|call| call.input != *input)
        };
        let calls: Vec<ToolCall> = self
            .inputs(maker, examples)
            .into_iter()
            .filter(is_new)
            .take(if earlier.is_empty() { 1 } else { MAX_INPUTS })
            .map(|input| ToolCall {
                tool: self.tool.clone(),
                input,
            })
            .collect();
        (!calls.is_empty()).then_some(Attempt { state, calls })
    }

    fn inputs(&self, maker: &InputMaker, examples: &[Example]) -> Vec<Input> {
        let candidates = maker.candidates();
        let offered = self
            .refusal
            .iter()
            .flat_map(|refusal| options_in(&refusal.record.message()));
        let constants: Vec<Value> = offered
            .map(Value::from)
            .chain(constants_in(&self.tool, &self.traces))
            .collect();
        let varied = candidates.first().map(|first| {
            let is_likely = |(intent, _): &(Intent, Input)| {
                matches!(
                    intent,
                    Intent::SearchedField(..)
                        | Intent::ByName(_)
                        | Intent::ById(_)
                        | Intent::OtherValue(_)
                )
            };
            let likely = maker.variations(first, &[]).into_iter().filter(is_likely);
            maker
                .variations_from_code(first, &constants)
                .into_iter()
                .chain(likely)
                .map(|(_, input)| input)
        });
        distinct(
            examples
                .iter()
                .map(input_of)
                .chain(candidates)
                .chain(varied.into_iter().flatten()),
        )
    }

    /// The states that offer the tool, the most promising first.
    fn ranked_states(&self, states: &[State]) -> Vec<usize> {
        let is_usable = |state: &State| {
            state.offers(&self.tool)
                && (state.reached_by == ReachedBy::WithSampleRows || !state.has_called(&self.tool))
        };
        let mut ranked: Vec<usize> = (0..states.len())
            .filter(|position| is_usable(&states[*position]))
            .collect();
        let last_filled = states.iter().rposition(|state| {
            state.reached_by == ReachedBy::WithSampleRows && state.page.group == self.group
        });
        ranked.sort_by_cached_key(|position| {
            let state = &states[*position];
            let rank =
                match state.reached_by {
                    ReachedBy::WithSampleRows if Some(*position) == last_filled => {
                        if self.creates() { 2 } else { 0 }
                    }
                    ReachedBy::Fresh => 1,
                    _ => 3,
                };
            (rank, std::cmp::Reverse(relatedness(state, &self.tool)))
        });
        ranked
    }
}

pub fn input_of(example: &Example) -> Input {
    Input {
        values: example.values.clone(),
        with_references: example.written.clone(),
        lookups: Vec::new(),
    }
}

/// How likely the calls that led to a state are to have made what this tool works on.
fn relatedness(state: &State, tool: &Tool) -> usize {
    let Some(last) = state.setup.iter().rev().find_map(ScriptAction::tool_call) else {
        return 0;
    };
    let (own, theirs) = (words::stems(&tool.name), words::stems(&last.tool.name));
    let is_named =
        tool.description.contains(&last.tool.name) || last.tool.description.contains(&tool.name);
    let begins = words::CREATING.occur_in(&last.tool.name)
        || words::Words("start open search login sign prepare select").occur_in(&last.tool.name);
    3 * usize::from(is_named)
        + 2 * usize::from(begins)
        + theirs.iter().filter(|word| own.contains(word)).count()
}
