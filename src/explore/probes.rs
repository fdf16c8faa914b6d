//! Varies a call that has succeeded, for as long as that brings something new.

use crate::heuristics::words;
use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::{
    code::constants_in,
    explorer::Explorer,
    script::{CallAction, ScriptAction},
    state::{Recipe, State},
    subject::{Subject, input_of},
    trial::{Trial, TrialResult},
};
use crate::{
    inputs::{Input, InputMaker, Intent, ToolCall},
    model::{CallRecord, CodeTrace, Fallible, Tool},
};

/// Later passes try what the code has shown since, and what an earlier call had left no chance.
const MAX_PASSES: usize = 3;
const MAX_CASES: usize = 48;
/// Opening the page for each call is slow.
const MAX_CASES_WITH_REOPENING: usize = 14;

/// One call of a tool, and what came of it.
#[derive(Clone)]
pub struct Case {
    pub intent: Intent,
    pub call: ToolCall,
    pub record: CallRecord,

    /// The rules found an error in it.
    pub error: Option<String>,
}

/// A tool that has worked, with every call that was then tried.
pub struct ProbedTool {
    pub recipe: Recipe,
    pub state: State,
    pub is_repeat: bool,
    pub cases: Vec<Case>,
    pub traces: Vec<CodeTrace>,
    /// The inputs that have had their turn.
    planned: Vec<Input>,
}

/// The action that makes a call for this intent.
pub fn action_for(intent: &Intent, call: &ToolCall, may_fail: bool) -> ScriptAction {
    let mut keys = if may_fail {
        json!({"may_fail": true})
    } else {
        json!({})
    };
    if intent.breaks_schema() {
        keys["validate"] = false.into();
    }
    ScriptAction::Call(CallAction {
        reuses_token: *intent == Intent::Again,
        ..CallAction::new(call, keys)
    })
}

/// A trial, and the tool, the intent and the position of each call in it.
type Plan = (Trial, Vec<(usize, Intent, usize)>);

pub async fn probe(explorer: &Explorer<'_>, tools: &mut [ProbedTool]) -> Fallible {
    for _ in 0..MAX_PASSES {
        let plans = plan_pass(explorer, tools);
        let results = explorer
            .try_all(
                &plans
                    .iter()
                    .map(|(trial, _)| trial.clone())
                    .collect::<Vec<_>>(),
            )
            .await?;
        for ((trial, calls), result) in plans.iter().zip(results) {
            for (tool, intent, action) in calls {
                result
                    .iter()
                    .for_each(|result| tools[*tool].learn(intent, trial, *action, result));
            }
        }
    }
    tools.iter_mut().for_each(ProbedTool::keep_first_success);
    let checks: Vec<Trial> = tools
        .iter()
        .flat_map(|tool| tool.comparisons().into_iter().chain(tool.cancellation()))
        .collect();
    explorer.try_all(&checks).await.map(drop)
}

/// Tools that only read share a trial for each state.
fn plan_pass(explorer: &Explorer, tools: &mut [ProbedTool]) -> Vec<Plan> {
    let share = explorer.budget.share(tools.len());
    let (mut plans, mut shared): (Vec<Plan>, HashMap<usize, usize>) = Default::default();
    for (position, tool) in tools.iter_mut().enumerate() {
        let calls = tool.next_calls(explorer, share);
        if calls.is_empty() {
            continue;
        }
        let is_shared = tool.recipe.record.only_read()
            && tool.recipe.is_repeatable()
            && tool.recipe.record.effects.changes.is_empty()
            && tool.planned.len() == calls.len();
        let index = if is_shared {
            *shared.entry(tool.recipe.state).or_insert(plans.len())
        } else {
            plans.len()
        };
        if index == plans.len() {
            plans.push((Trial::without_tool(tool.state.lead.clone()), Vec::new()));
        }
        let (trial, positions) = &mut plans[index];
        trial.tools.push(tool.recipe.call.tool.name.clone());
        let watcher = tool.watcher().map(ScriptAction::attempt);
        trial.actions.extend(watcher.clone());
        for (turn, (intent, input)) in calls.into_iter().enumerate() {
            if turn > 0 && !tool.recipe.is_repeatable() {
                trial.actions.extend(tool.way_back());
            }
            positions.push((position, intent.clone(), trial.actions.len()));
            trial.actions.push(action_for(
                &intent,
                &tool.recipe.call.with_input(input),
                true,
            ));
            trial.actions.extend(watcher.clone());
        }
    }
    plans
}

impl ProbedTool {
    pub fn new(subject: &Subject, states: &[State]) -> Option<Self> {
        let recipe = subject.recipe.clone()?;
        let mut state = states[recipe.state].clone();
        if recipe.record.only_read() {
            state
                .known
                .learn_from_call(&recipe.call, &recipe.record, &[]);
        }
        Some(Self {
            recipe,
            state,
            is_repeat: subject.is_repeat,
            cases: Vec::new(),
            traces: subject.traces.clone(),
            planned: Vec::new(),
        })
    }

    pub fn tool(&self) -> &Tool {
        &self.recipe.call.tool
    }

    /// Where the limits left no call to vary it with, the call that first worked is still worth a scenario.
    pub fn keep_first_success(&mut self) {
        if self.cases.is_empty() {
            let Recipe {
                call,
                record,
                error,
                ..
            } = self.recipe.clone();
            self.cases.push(Case {
                intent: Intent::Typical,
                call,
                record,
                error,
            });
        }
    }

    pub fn way_back(&self) -> Vec<ScriptAction> {
        self.state.way_back(self.recipe.record.is_stored())
    }

    /// The reading call that shows best what a call of this tool has changed.
    fn watcher(&self) -> Option<&ToolCall> {
        self.recipe
            .readers
            .first()
            .filter(|reader| self.recipe.is_repeatable() && self.state.offers(&reader.tool))
    }

    /// The calls that have not had their turn, as many as `share` calls allow.
    fn next_calls(&mut self, explorer: &Explorer, share: usize) -> Vec<(Intent, Input)> {
        let mut calls = self.wanted_calls(explorer);
        calls.retain(|(_, input)| !self.planned.contains(input));
        let most = if self.recipe.is_repeatable() {
            MAX_CASES
        } else {
            MAX_CASES_WITH_REOPENING
        };
        calls.truncate(most.saturating_sub(self.planned.len()));
        let cost = if self.recipe.is_repeatable() {
            1 + usize::from(self.watcher().is_some())
        } else {
            self.state.lead.len()
        };
        let affordable = share.saturating_sub(self.state.lead.len() + 1) / cost;
        if affordable < calls.len() {
            explorer
                .budget
                .cut_short(std::slice::from_ref(&self.tool().name));
            calls.truncate(affordable);
        }
        self.planned
            .extend(calls.iter().map(|(_, input)| input.clone()));
        calls
    }

    fn wanted_calls(&self, explorer: &Explorer) -> Vec<(Intent, Input)> {
        let (base, maker) = (
            &self.recipe.call.input,
            explorer.input_maker(self.tool(), &self.state.known),
        );
        let mut calls = vec![(Intent::Typical, base.clone())];
        // The page of a thing that was deleted cannot be opened again.
        let has_no_way_back = !self.recipe.is_repeatable()
            && self.state.page.is_reached_by_link()
            && words::UNDOING.occur_in(&self.tool().name);
        if self.is_repeat || has_no_way_back {
            return calls;
        }
        calls.extend(
            self.recipe
                .is_repeatable()
                .then(|| (Intent::Again, base.clone())),
        );
        let examples = explorer
            .options
            .examples
            .get(&self.tool().name)
            .into_iter()
            .flatten()
            .map(input_of)
            .filter(|input| input != base);
        calls.extend(examples.map(|input| (Intent::Example, input)));
        let (from_code, varied): (Vec<_>, Vec<_>) = maker
            .variations(base, &constants_in(self.tool(), &self.traces))
            .into_iter()
            .partition(|(intent, _)| matches!(intent, Intent::FromCode(_)));
        calls.extend(
            varied
                .into_iter()
                .chain(maker.edges(base))
                .chain(self.held_back(&maker))
                .chain(from_code)
                .chain(maker.malformed(base)),
        );
        calls
    }

    /// Where a call cannot be made twice, a variation was refused for being too like it. It gets another
    /// turn with other values for the other parameters.
    fn held_back(&self, maker: &InputMaker) -> Vec<(Intent, Input)> {
        let is_once_only = self
            .cases
            .iter()
            .any(|case| case.intent == Intent::Again && case.record.was_refused());
        let has_worked = |intent: &Intent| {
            self.cases
                .iter()
                .any(|case| case.intent == *intent && !case.record.was_refused())
        };
        let mut seen = HashSet::new();
        let refused = self
            .cases
            .iter()
            .filter(|case| is_once_only && !has_worked(&case.intent) && seen.insert(&case.intent));
        let renew = |(round, case): (usize, &Case)| {
            let (Intent::OtherValue(name)
            | Intent::Huge(name)
            | Intent::Negative(name)
            | Intent::BeyondSchema(name)
            | Intent::BeyondField(name)) = &case.intent
            else {
                return None;
            };
            Some((
                case.intent.clone(),
                maker
                    .nth(round + 1, false)
                    .with(name, &case.call.input.part(name)?),
            ))
        };
        refused.enumerate().filter_map(renew).collect()
    }

    fn learn(&mut self, intent: &Intent, trial: &Trial, action: usize, result: &TrialResult) {
        let Some(call) = trial.actions[action].tool_call() else {
            return;
        };
        let Some(record) = result
            .record(action)
            .filter(|record| !record.effects.was_blocked())
        else {
            // An earlier call ended the trial or left the page, so this one may have another turn.
            if result.failed_action().is_none_or(|failed| failed < action)
                && result.record(action).is_none()
                && !self.cases.is_empty()
            {
                self.planned.retain(|input| *input != call.input);
            }
            return;
        };
        self.traces.extend(record.code.clone());
        let error = result.described_error_in(record);
        self.cases.push(Case {
            intent: intent.clone(),
            call: call.clone(),
            record: record.clone(),
            error,
        });
    }

    /// What an acting call does depends on the state that it finds. So values that seemed to make no
    /// difference are compared again, each on a newly opened page.
    fn comparisons(&self) -> Vec<Trial> {
        let Some(typical) = self.cases.first().filter(|_| {
            self.recipe.is_repeatable()
                && !self.recipe.record.only_read()
                && !self.recipe.record.is_stored()
        }) else {
            return Vec::new();
        };
        let compare = |(name, _): (&String, &Value)| {
            let others: Vec<&Case> = self
                .cases
                .iter()
                .filter(|case| case.intent == Intent::OtherValue(name.clone()))
                .take(2)
                .collect();
            let did_nothing = |case: &&Case| {
                case.record.result() == typical.record.result()
                    && !case.record.effects.changed_something()
            };
            let calls = others.iter().flat_map(|case| {
                self.way_back()
                    .into_iter()
                    .chain([ScriptAction::attempt(&case.call)])
            });
            let actions = self
                .state
                .lead
                .iter()
                .cloned()
                .chain([ScriptAction::attempt(&typical.call)])
                .chain(calls)
                .collect();
            (!others.is_empty() && others.iter().all(did_nothing))
                .then(|| Trial::of(self.tool(), actions))
        };
        self.tool().parameters().filter_map(compare).collect()
    }

    /// Only a handler that waits can be cancelled midway, and only one that goes on drawing can show it.
    fn cancellation(&self) -> Option<Trial> {
        let Recipe { call, record, .. } = &self.recipe;
        let calls = [
            ScriptAction::call(call, json!({"wait": false})),
            ScriptAction::step("cancel", json!({"may_fail": true})),
        ];
        (record.waited()
            && !record.effects.changes.is_empty()
            && self.recipe.is_repeatable()
            && !call.tool.kind.is_form())
        .then(|| Trial::of(&call.tool, [&self.state.lead[..], &calls].concat()))
    }
}
