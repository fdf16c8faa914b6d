//! Trials that each give one rule the calls that it needs.

use serde_json::json;

use super::{probed_tool::ProbedTool, script::ScriptAction, state::BaseCall, trial::Trial};
use crate::inputs::{Input, ToolCall};

impl ProbedTool {
    pub fn checks(&self) -> Vec<Trial> {
        let has_its_page =
            self.has_succeeded() && self.base_call.is_repeatable() && !self.tool().kind.is_form();
        if !has_its_page {
            return Vec::new();
        }
        [self.cancellation(), self.defaults(), self.searches_after()]
            .into_iter()
            .filter(|actions| !actions.is_empty())
            .map(|actions| Trial::of(self.tool(), [self.state.setup.clone(), actions].concat()))
            .collect()
    }

    /// For `ignores-cancel`. Only a handler that waits can be cancelled midway, and only one that goes on drawing can
    /// show it.
    fn cancellation(&self) -> Vec<ScriptAction> {
        let BaseCall { call, record, .. } = &self.base_call;
        if !record.waited() || record.effects.changes.is_empty() {
            return Vec::new();
        }
        vec![
            ScriptAction::call(call, json!({"wait": false})),
            ScriptAction::step("cancel", json!({"may_fail": true})),
        ]
    }

    /// For `default-not-applied`: twice without a parameter, to see what differs anyway, and then with its default.
    fn defaults(&self) -> Vec<ScriptAction> {
        let (call, mut calls) = (&self.base_call.call, Vec::new());
        for (name, schema) in self
            .tool()
            .parameters()
            .filter(|(name, _)| !self.tool().requires(name))
        {
            if let Some(default) = schema.get("default") {
                let without = call.input.keeping(|other| other != name);
                let with = without.with(name, &Input::literal(default.clone()));
                calls.extend([without.clone(), without, with].map(|input| call.with_input(input)));
            }
        }
        let watched = |call: ToolCall| [call].into_iter().chain(self.best_reader().cloned());
        calls
            .into_iter()
            .flat_map(watched)
            .map(|call| ScriptAction::attempt(&call))
            .collect()
    }

    /// For `stale-read`.
    fn searches_after(&self) -> Vec<ScriptAction> {
        if self.searches.is_empty() {
            return Vec::new();
        }
        std::iter::once(&self.base_call.call)
            .chain(&self.searches)
            .map(ScriptAction::attempt)
            .collect()
    }
}
