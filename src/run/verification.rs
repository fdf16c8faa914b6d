//! Tells a tool that a run has verified from one that it only called.

use std::collections::HashSet;

use crate::model::{CallRecord, RunOutcome, Status, StepOutcome, ToolCoverage};

/// The tools of a run whose answer or effect is held by something.
#[derive(Clone, Default)]
pub struct HeldTools {
    by_check: HashSet<String>,
    /// If the run has a snapshot.
    by_snapshot: HashSet<String>,
}

impl HeldTools {
    pub fn of(calls: &[CallRecord], steps: &[StepOutcome], compares_paths: bool) -> Self {
        let own = || calls.iter().filter(|call| !steps[call.step].setup);
        let name = |call: &CallRecord| call.tool.name.clone();
        let is_checked = |call: &&CallRecord| {
            call.checked || compares_paths || is_followed_by_check(call, calls, steps)
        };
        Self {
            by_check: own().filter(is_checked).map(name).collect(),
            by_snapshot: own()
                .filter(|call| call.recorded && call.answer.is_some())
                .map(name)
                .collect(),
        }
    }

    pub fn mark_verified(&self, run: &RunOutcome, coverage: &mut [ToolCoverage]) {
        for entry in coverage.iter_mut().filter(|_| run.status == Status::Passed) {
            entry.verified = self.by_check.contains(&entry.tool)
                || (run.snapshot.is_some() && self.by_snapshot.contains(&entry.tool));
        }
    }
}

/// Whether a check comes after a call that may act, and before the next such call.
fn is_followed_by_check(call: &CallRecord, calls: &[CallRecord], steps: &[StepOutcome]) -> bool {
    let later = || calls.iter().filter(|other| other.step > call.step);
    let end = later()
        .find(|other| !other.is_of_reader())
        .map_or(steps.len(), |next| next.step);
    let is_check = |step: &StepOutcome| step.is_check;
    let may_act = !call.is_of_reader() || call.effects.changed_something();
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
        run.held.mark_verified(&run.outcome, &mut run.coverage);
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
