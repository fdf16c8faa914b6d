//! The scenario of one tool: its calls, each with what the reading tools say afterwards.

use std::slice;

use serde_json::json;

use super::{scenario::GateScenario, selection::select_cases};
use crate::{
    explore::{BaseCall, CallAction, Exploration, Explorer, ProbeResult, ProbedTool, ScriptAction},
    heuristics::words,
    init::scenario::{Actions, REFUSES},
    inputs::{Intent, KnownValues, ToolCall},
    model::{Signal, text},
    scenario::page_words,
};

/// Says why a tool can have no scenario, if it cannot. With `names_page`, the tool has another on another page.
pub fn tool_scenario(
    explorer: &Explorer,
    exploration: &Exploration,
    probed: &ProbedTool,
    names_page: bool,
) -> Result<GateScenario, String> {
    let cases = select_cases(probed, &exploration.source_maps);
    let first = cases.first().ok_or_else(|| why_no_case(probed))?;
    // A tool that is broken must not be held to the refusals that it has left.
    if first.record.was_refused() && probed.base_call.error.is_some() {
        return Err(why_no_case(probed));
    }
    let detail = detail_reader(explorer, exploration, probed, first);
    let actions = Arrangement::new(probed, detail).of(&cases);
    let (tool, page) = (&probed.base_call.call.tool, probed.state.page.path());
    let claims = claims(&cases);
    let place = if names_page {
        page_words(&page)
    } else {
        String::new()
    };
    let words = format!("{place} {} {}", tool.name, claims.join(" "));
    let mut scenario = GateScenario::new(
        explorer,
        &words,
        format!("{page}: {} {}", tool.name, claims.join(", ")),
        actions.0,
    );
    scenario.tool = Some(tool.clone());
    scenario.has_only_refusals = first.record.was_refused();
    let header = &mut scenario.header;
    header.settings.insert(0, ("covers", json!(tool.name), ""));

    if first.record.effects.activity.signals.iter().any(
        |signal| matches!(signal, Signal::NoGesture { api, .. } if api.starts_with("clipboard.")),
    ) {
        header.set(
            "permissions",
            json!(["clipboard-read", "clipboard-write"]),
            "An agent makes no click, so the page needs these permissions to use the clipboard.",
        );
    }
    Ok(scenario)
}

fn why_no_case(probed: &ProbedTool) -> String {
    let error = probed.cases.iter().find_map(|case| case.error.clone());
    let refusal = || {
        probed.cases.first().map(|case| {
            format!(
                "with {} it answered {}",
                case.record.args,
                text::shorten(&case.record.message(), 200)
            )
        })
    };
    error
        .or_else(refusal)
        .unwrap_or("no call of it was left within the limits".into())
}

/// What the scenario proves, for its name.
fn claims(cases: &[&ProbeResult]) -> Vec<&'static str> {
    let acts = cases
        .iter()
        .any(|case| !case.record.was_a_read() && case.has_worked());
    let success = (!cases[0].record.was_refused()).then_some(if acts { "acts" } else { "answers" });
    let refusal = cases
        .iter()
        .any(|case| case.record.was_refused())
        .then_some(REFUSES);
    success.into_iter().chain(refusal).collect()
}

/// Puts a tool's calls in order, with the reading calls and the ways back between them.
struct Arrangement<'a> {
    probed: &'a ProbedTool,
    /// The reading calls whose answers the tool changes, or else the likeliest one.
    readers: &'a [ToolCall],
    detail: Option<ToolCall>,
    actions: Actions,
    /// The last call has left the page, or has taken the tool away.
    has_left: bool,
}

impl<'a> Arrangement<'a> {
    fn new(probed: &'a ProbedTool, detail: Option<ToolCall>) -> Self {
        let BaseCall {
            readers,
            changed_readers,
            ..
        } = &probed.base_call;
        let readers = &readers[..readers.len().min(*changed_readers.max(&1))];
        Self {
            probed,
            readers,
            detail,
            actions: Actions::default(),
            has_left: false,
        }
    }

    fn of(mut self, cases: &[&ProbeResult]) -> Actions {
        let (probed, first) = (self.probed, cases[0]);
        let is_guard = |case: &&ProbeResult| {
            case.record.was_refused()
                && case.probe.intent != Intent::Again
                && !case.probe.is_on_fresh_page
        };
        let (refusals, others): (Vec<&ProbeResult>, Vec<&ProbeResult>) =
            cases[1..].iter().copied().partition(is_guard);
        // Once a call has used up its row or left the page, the tool's guards are out of reach.
        let refuses_first = probed.is_once_only() || !probed.base_call.is_repeatable();
        self.begin();
        if refuses_first {
            self.refusals(&refusals);
        }
        self.ordinary_call(first);
        if !refuses_first {
            self.refusals(&refusals);
        }
        let (on_fresh_page, in_turn): (Vec<&ProbeResult>, Vec<&ProbeResult>) = others
            .into_iter()
            .partition(|case| case.probe.is_on_fresh_page);
        in_turn.iter().for_each(|case| self.call(case));
        if !self.has_left {
            self.end(!in_turn.is_empty());
        }
        on_fresh_page.iter().for_each(|case| self.call(case));
        self.actions
    }

    fn begin(&mut self) {
        let mut setup = self.probed.state.setup.clone();
        if let Some(call) = setup.iter_mut().find(|action| action.tool_call().is_some()) {
            *call = call
                .clone()
                .because("Prepares the data that the tool needs.");
        }
        self.actions.essential(setup);
        let here: Vec<ToolCall> = self
            .readers
            .iter()
            .filter(|reader| self.probed.state.offers(&reader.tool))
            .cloned()
            .collect();
        let comment = "Reads the data first. That shows which texts on the page are data, and which are fixed wording.";
        self.actions.read(&here, &json!({"record": false}), comment);
    }

    fn ordinary_call(&mut self, case: &ProbeResult) {
        let steps = self.steps_of(case, &Intent::Typical);
        self.actions.essential(steps);
        self.actions.read(
            self.readers,
            &json!({}),
            "Reads the data, to see what the call has changed.",
        );
        self.actions.read(
            self.detail.as_slice(),
            &json!({"may_fail": true}),
            "Reads the item that the call worked on.",
        );
        self.actions.read(
            &self.probed.searches,
            &json!({"may_fail": true}),
            "Searches for what the call has written.",
        );
    }

    fn refusals(&mut self, cases: &[&ProbeResult]) {
        cases.iter().for_each(|case| self.call(case));
        if !cases.is_empty()
            && !self.has_left
            && let Some(reader) = self.probed.best_reader()
            && self.probed.state.offers(&reader.tool)
        {
            self.actions.read(
                slice::from_ref(reader),
                &json!({}),
                "Reads the data, to see whether the refused calls have changed it.",
            );
        }
    }

    fn call(&mut self, case: &ProbeResult) {
        let is_repeated = case.probe.intent == Intent::Typical;
        let mut steps = self.steps_of(
            case,
            if is_repeated {
                &Intent::Again
            } else {
                &case.probe.intent
            },
        );
        let best_reader = if case.record.was_refused() {
            None
        } else {
            self.probed.best_reader()
        };
        steps.extend(
            best_reader
                .into_iter()
                .chain(&case.probe.later_calls)
                .map(|call| ScriptAction::call(call, json!({}))),
        );
        self.actions.optional(steps);
    }

    /// The call with its comment, after the way back if it needs one.
    fn steps_of(&mut self, case: &ProbeResult, intent: &Intent) -> Vec<ScriptAction> {
        let mut steps = if self.has_left || case.probe.is_on_fresh_page {
            self.probed.return_to_start()
        } else {
            Vec::new()
        };
        self.has_left = !case.record.can_be_repeated() || !case.probe.later_calls.is_empty();
        let is_refused = case.record.was_refused();
        let action = CallAction {
            must_be_refused: is_refused,
            ..if is_refused {
                case.probe.attempt()
            } else {
                case.probe.action()
            }
        };
        let mut comment = intent.describe() + ".";
        if is_refused {
            comment += " The tool refuses it.";
        }
        steps.push(ScriptAction::Call(action).because(comment));
        steps
    }

    fn end(&mut self, has_called_again: bool) {
        let others = self
            .readers
            .iter()
            .filter(|reader| Some(*reader) != self.probed.best_reader());
        let unwatched: Vec<ToolCall> = others.chain(&self.detail).cloned().collect();
        if has_called_again {
            self.actions.read(
                &unwatched,
                &json!({"may_fail": true}),
                "Reads the data after all these calls.",
            );
        }
        if self.probed.acts() && self.probed.base_call.record.persisted_a_change() {
            self.actions
                .optional([ScriptAction::step("reload", json!({}))
                    .because("Reloads the page, to record what is left of the change.")]);
            self.actions.read(
                self.readers,
                &json!({}),
                "Reads the data again after the reload.",
            );
            self.actions
                .optional(self.detail.iter().map(ScriptAction::attempt));
        }
    }
}

/// A call that reads the one thing which this call acted on or made.
fn detail_reader(
    explorer: &Explorer,
    exploration: &Exploration,
    probed: &ProbedTool,
    case: &ProbeResult,
) -> Option<ToolCall> {
    if case.record.was_a_read() || !probed.base_call.is_repeatable() {
        return None;
    }
    let mut made = KnownValues::default();
    made.learn_from_call(&case.probe.call, &case.record, &[]);
    let mut readers = exploration.base_calls.iter().filter(|base_call| {
        base_call.record.was_a_read() && probed.state.offers(&base_call.call.tool)
    });
    readers.find_map(|BaseCall { call, .. }| {
        let (name, own) = call
            .tool
            .parameters()
            .find_map(|(name, _)| Some((name, call.input.part(name)?.lookups.pop()?)))?;
        let given = case
            .probe
            .call
            .tool
            .parameters()
            .filter_map(|(name, _)| case.probe.call.input.part(name))
            .find(|id| {
                !id.values.is_array()
                    && id
                        .lookups
                        .first()
                        .is_some_and(|lookup| lookup.is_like(&own))
            });
        let is_about_it = words::stems(&call.tool.name).last()
            == words::stems(&case.probe.call.tool.name).last()
            || own.source.tool.name == case.probe.call.tool.name;
        let new = || {
            explorer
                .input_maker(&call.tool, &made)
                .required_input(0)
                .part(name)
                .filter(|id| is_about_it && !id.lookups.is_empty())
        };
        Some(call.with_input(call.input.with(name, &given.or_else(new)?)))
    })
}
