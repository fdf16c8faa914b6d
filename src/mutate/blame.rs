//! Decides whether the failure of a mutant's run is the mutant's doing.

use super::mutation::Mutation;
use crate::{
    model::{Failure, FailureKind, MutantKind, Status},
    run::RunResult,
};

/// Why a failed rerun is no catch, as far as the run itself shows that.
pub fn other_cause(mutation: &Mutation, broken: &RunResult, failure: &Failure) -> Option<Failure> {
    let failed_step = broken
        .outcome
        .steps
        .iter()
        .position(|step| step.status == Status::Failed);
    let mut calls = broken
        .calls
        .iter()
        .filter(|call| call.tool.name == mutation.tool);
    let is_at_broken_call = calls
        .clone()
        .any(|call| Some(call.last_step) == failed_step);
    let (cause, help) = match (calls.next(), failure.kind) {
        (None, _) => (
            "before the broken call",
            "make the scenario pass every time; on a server, reset its data in `before_each`",
        ),
        (_, FailureKind::Crashed | FailureKind::Unruly | FailureKind::OverLimit) => (
            "in a way that no check decided",
            "run the scenario by itself, and look at what the page does",
        ),
        // This mutant repeats an earlier answer, so a check that refuses it has only seen a stale value.
        _ if mutation.kind == MutantKind::NoEffect && is_at_broken_call => (
            "on the answer, which the mutant did not change",
            "check the call's effect with a step after it",
        ),
        _ => return None,
    };
    Some(inconclusive(
        format!("{} failed {cause}", broken.outcome.scenario),
        failure,
        help,
    ))
}

/// For a scenario that fails with nothing broken, once it is run again.
pub fn not_repeatable(scenario: &str, failure: &Failure) -> Failure {
    inconclusive(
        format!("{scenario} also fails when it is run again with nothing broken"),
        failure,
        "reset the server's data in `before_each`, or make each run's data its own with {{run.id}}",
    )
}

fn inconclusive(what: String, failure: &Failure, help: &str) -> Failure {
    let mut reason =
        Failure::new(failure.kind, format!("{what}: {}", failure.message)).with_help(help);
    reason.place = failure.place.clone();
    reason
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::FakePage;

    /// The cause that is named when `t` is broken in this way, and the run takes these steps.
    fn cause(kind: MutantKind, steps: &str) -> Option<String> {
        let broken = FakePage::default()
            .tool("t", |_| Ok("done".into()))
            .run(steps);
        let mutation = Mutation {
            tool: "t".into(),
            kind,
            parameter: None,
        };
        let reason = other_cause(&mutation, &broken, broken.outcome.failure.as_ref().unwrap());
        reason.map(|reason| reason.message.clone())
    }

    #[test]
    fn a_check_after_the_broken_call_is_a_catch() {
        assert_eq!(
            cause(
                MutantKind::NoEffect,
                "call: { tool: t }, expect: { url: /done }"
            ),
            None
        );
    }

    #[test]
    fn a_check_on_a_wrong_answer_is_a_catch() {
        assert_eq!(
            cause(MutantKind::WrongResult, "call: { tool: t, result: ok }"),
            None
        );
    }

    #[test]
    fn a_failure_before_the_broken_call_is_none() {
        let cause = cause(
            MutantKind::NoEffect,
            "expect: { url: /done }, call: { tool: t }",
        );
        assert!(cause.unwrap().contains("before the broken call"));
    }

    #[test]
    fn a_check_on_a_repeated_answer_is_none() {
        let cause = cause(MutantKind::NoEffect, "call: { tool: t, result: ok }");
        assert!(cause.unwrap().contains("did not change"));
    }
}
