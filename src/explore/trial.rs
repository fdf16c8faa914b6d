//! A scenario to try, and what came of it.

use serde_json::Value;

use super::script::ScriptAction;
use crate::{
    inputs::ToolCall,
    model::{CallRecord, Finding, Severity, Status, Tool},
    run::RunResult,
};

/// A scenario to try.
#[derive(Clone)]
pub struct Trial {
    pub actions: Vec<ScriptAction>,
    /// The tools that it is about. Other calls only prepare or watch.
    pub tools: Vec<String>,
}

impl Trial {
    pub fn of(tool: &Tool, actions: Vec<ScriptAction>) -> Self {
        Self {
            actions,
            tools: vec![tool.name.clone()],
        }
    }

    /// For a trial about a page.
    pub fn without_tool(actions: Vec<ScriptAction>) -> Self {
        Self {
            actions,
            tools: Vec::new(),
        }
    }
}

/// A run of some actions.
pub struct TrialResult {
    pub run: RunResult,
    /// For each action, the position of its first step in the run.
    pub first_steps: Vec<usize>,
    /// For each step of the run, the action that it belongs to.
    pub action_of_step: Vec<usize>,
}

impl TrialResult {
    /// `None` if the action is no call, or the call was not made.
    pub fn record(&self, action: usize) -> Option<&CallRecord> {
        self.run
            .calls
            .iter()
            .find(|call| Some(&call.step) == self.first_steps.get(action))
    }

    pub fn action_at(&self, step: usize) -> usize {
        self.action_of_step
            .get(step)
            .or(self.action_of_step.last())
            .copied()
            .unwrap_or_default()
    }

    pub fn failed_step(&self) -> Option<usize> {
        self.run
            .outcome
            .steps
            .iter()
            .position(|step| step.status == Status::Failed)
    }

    /// The action at which the run failed, if a step failed.
    pub fn failed_action(&self) -> Option<usize> {
        self.failed_step().map(|step| self.action_at(step))
    }

    /// The first error that the rules found in this call.
    pub fn error_in(&self, call: &CallRecord) -> Option<&Finding> {
        self.run
            .findings
            .iter()
            .find(|finding| finding.step == Some(call.step) && finding.severity == Severity::Error)
    }

    pub fn described_error_in(&self, call: &CallRecord) -> Option<String> {
        self.error_in(call)
            .map(|finding| format!("{}: {}", finding.rule, finding.message))
    }

    pub fn has_passed(&self) -> bool {
        self.run.outcome.status == Status::Passed
    }
}

/// What one reading call answered around an action.
pub struct ReaderAnswers<'a> {
    pub reader: &'a ToolCall,
    /// `None` if the call was not made before the action.
    pub before: Option<&'a Value>,
    pub after: &'a Value,
}

/// The answers of each reading call that follows an action.
pub fn reader_answers<'a>(
    trial: &'a Trial,
    result: &'a TrialResult,
    action: usize,
) -> Vec<ReaderAnswers<'a>> {
    let answered = |position: usize| {
        Some((
            trial.actions[position].tool_call()?,
            result
                .record(position)
                .filter(|record| record.was_a_read())?
                .result()?,
        ))
    };
    let before = |reader: &ToolCall| {
        (0..action)
            .rev()
            .filter_map(answered)
            .find(|(call, _)| *call == reader)
            .map(|(_, answer)| answer)
    };
    (action + 1..trial.actions.len())
        .filter_map(answered)
        .map(|(reader, after)| ReaderAnswers {
            reader,
            before: before(reader),
            after,
        })
        .collect()
}
