//! Tells a tool that a run has verified from one that it only called.

use std::collections::HashMap;

use crate::{
    model::{CallRecord, RunOutcome, Status, StepOutcome, Tool, ToolCoverage},
    trace::{CallFacts, Influence, observe},
};

/// The tools whose calls a run would notice a change in.
#[derive(Clone, Default)]
pub struct VerifiedTools {
    /// Those that the scenario's own checks cover.
    by_checks: HashMap<String, Verified>,
    /// Those that its checks or its snapshot cover.
    with_snapshot: HashMap<String, Verified>,
}

/// The covered calls of one tool, and the parameters that they show to matter.
#[derive(Clone, Default)]
struct Verified {
    successes: usize,
    refusals: usize,
    proven_parameters: Vec<String>,
}

impl VerifiedTools {
    pub fn of(calls: &[CallRecord], steps: &[StepOutcome], compares_paths: bool) -> Self {
        let is_checked = |call: &CallRecord| {
            call.checked || compares_paths || is_followed_by_check(call, calls, steps)
        };
        let is_recorded = |call: &CallRecord| call.recorded && call.answer.is_some();
        let observed = observe(calls);
        let tested_if = |is_tested: &dyn Fn(&CallRecord) -> bool| {
            let mut by_tool: HashMap<&String, (&Tool, Vec<&CallFacts>)> = HashMap::new();
            for (call, observed) in calls.iter().zip(&observed) {
                if !steps[call.step].setup && is_tested(call) {
                    by_tool
                        .entry(&call.tool.name)
                        .or_insert((&call.tool, Vec::new()))
                        .1
                        .push(observed);
                }
            }
            by_tool
                .into_values()
                .map(|(tool, calls)| (tool.name.clone(), Verified::of(tool, &calls)))
                .collect()
        };
        Self {
            by_checks: tested_if(&is_checked),
            with_snapshot: tested_if(&|call| is_checked(call) || is_recorded(call)),
        }
    }

    /// `covers` is the tool of a generated scenario. Such a one holds refusals even if its tool never works.
    pub fn mark_verified(
        &self,
        run: &RunOutcome,
        covers: Option<&str>,
        coverage: &mut [ToolCoverage],
    ) {
        if run.status != Status::Passed {
            return;
        }
        let tools = if run.snapshot.is_some() {
            &self.with_snapshot
        } else {
            &self.by_checks
        };
        for entry in coverage {
            if let Some(held) = tools.get(&entry.tool) {
                entry.verified = held.successes > 0 || covers.is_none();
                (entry.held_successes, entry.held_refusals) = (held.successes, held.refusals);
                entry.prove(held.proven_parameters.clone());
            }
        }
    }
}

impl Verified {
    fn of(tool: &Tool, calls: &[&CallFacts]) -> Self {
        let refusals = calls.iter().filter(|call| call.was_refused).count();
        let influence = Influence::new(calls.iter().copied());
        let names = tool.parameters().map(|(name, _)| name);
        Self {
            successes: calls.len() - refusals,
            refusals,
            proven_parameters: names
                .filter(|name| influence.proof_for(name, tool.requires(name)).is_some())
                .cloned()
                .collect(),
        }
    }
}

/// Whether a check comes after a call that may act, and before the next such call.
fn is_followed_by_check(call: &CallRecord, calls: &[CallRecord], steps: &[StepOutcome]) -> bool {
    let later = || calls.iter().filter(|other| other.step > call.step);
    let end = later()
        .find(|other| !other.tool.seems_read_only())
        .map_or(steps.len(), |next| next.step);
    let is_check = |step: &StepOutcome| step.is_check;
    let may_act = !call.tool.seems_read_only() || call.effects.changed_something();
    let is_read_back = later().any(|other| other.step < end && other.checked);
    may_act && (steps[call.step..end].iter().any(is_check) || is_read_back)
}

#[cfg(test)]
mod tests {
    use crate::testing::FakePage;

    fn verified(steps: &str) -> Vec<String> {
        let mut run = FakePage::default()
            .tool("add", |_| Ok("done".into()))
            .tool("get", |_| Ok("one".into()))
            .run(steps);
        run.verified
            .mark_verified(&run.outcome, None, &mut run.coverage);
        run.coverage
            .into_iter()
            .filter(|entry| entry.verified)
            .map(|entry| entry.tool)
            .collect()
    }

    #[test]
    fn a_call_with_no_check_and_no_snapshot_is_only_called() {
        assert!(verified("call: { tool: add }").is_empty());
        assert!(verified("call: { tool: add, result: { $contains: '' } }").is_empty());
    }

    #[test]
    fn a_check_on_the_answer_or_on_the_effect_verifies() {
        assert_eq!(verified("call: { tool: add, result: done }"), ["add"]);
        assert_eq!(verified("call: { tool: add }, expect: { url: / }"), ["add"]);
        assert_eq!(
            verified("call: { tool: add }, call: { tool: get, result: one }"),
            ["add", "get"]
        );
    }

    #[test]
    fn a_check_on_the_page_says_nothing_about_a_tool_that_only_reads() {
        assert!(verified("call: { tool: get }, expect: { url: / }").is_empty());
    }

    #[test]
    fn a_run_that_fails_verifies_nothing() {
        assert!(verified("call: { tool: add, result: done }, expect: { url: /other }").is_empty());
    }
}
