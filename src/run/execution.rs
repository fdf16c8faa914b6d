//! One run, from a fresh page to its verdict.

use std::collections::VecDeque;

use serde_json::Value;
use tokio::time::Instant;

use super::{
    agent_path::take_agent_step,
    harness::Harness,
    judgement::judge,
    options::{RunOptions, RunResult},
    runner::{Runner, rounded_seconds},
    sign_in::session_ended_note,
    snapshot_check::would_fail,
};
use crate::{
    model::{Failure, FailureKind, Fallible, Observation, PathKind, RunOutcome, Status},
    run::harness::Lease,
    scenario::{PlannedRun, PlannedStep, Scenario, Task},
    snapshot::Snapshot,
    steps::Step,
    trace,
    trace::{Trace, TracedStep},
};

/// A login that takes longer than this costs more than the rest of a usual run.
const SLOW_SETUP_SECONDS: f64 = 1.0;

/// Takes a run's steps in its turn, and judges all but its snapshot.
pub async fn execute_steps(harness: &Harness, run: &PlannedRun, options: &RunOptions) -> RunResult {
    let unjudged = || RunResult {
        secrets: run.scenario.secrets(),
        ..RunOutcome {
            status: Status::Passed,
            ..run.outcome()
        }
        .into()
    };
    let mut result = unjudged();
    let work = async {
        let (turn, mut lease) = tokio::join!(
            harness.turns.wait_for(&run.scenario, run.steps()),
            harness.lease_ahead(&run.scenario, run.mode)
        );
        let (scenario, _turn) = turn;
        let (mut scenario, mut notes) = (scenario, Vec::new());
        let mut repeated = Vec::new();
        while let Some(reason) =
            attempt(harness, lease.take(), &scenario, run, options, &mut result).await?
            && !repeated.contains(&reason)
        {
            match reason {
                Repeat::SessionEnded => notes.push(session_ended_note(&scenario)),
                Repeat::OnFullBrowser => scenario.to_mut().environment.wants_full_browser = true,
            }
            repeated.push(reason);
            harness
                .secrets
                .add(std::mem::replace(&mut result, unjudged()).secrets);
        }
        result.notes.extend(notes);
        Ok(())
    };
    if let Err(failure) = harness.until_interrupted(work).await {
        // This is the cause of whatever else went wrong.
        (result.outcome.status, result.outcome.failure) = (Status::Failed, Some(failure));
    }
    harness.secrets.add(result.secrets.clone());
    result
}

/// Why a run's result does not stand. It is made again, once for each reason.
#[derive(PartialEq)]
enum Repeat {
    SessionEnded,
    /// The page went back, which only a full browser does as it would for a visitor.
    OnFullBrowser,
}

/// Takes the run's steps once, and says whether the run has to be made again.
async fn attempt(
    harness: &Harness,
    opened_ahead: Option<Lease>,
    scenario: &Scenario,
    run: &PlannedRun,
    options: &RunOptions,
    result: &mut RunResult,
) -> Fallible<Option<Repeat>> {
    let started = Instant::now();
    let mut runner = match opened_ahead {
        // The browser may have died under another run while this one waited.
        Some(lease) if lease.page.frames().await.is_ok() => {
            Runner::on(lease, harness, scenario, run.mode, options)
        }
        _ => Runner::open(harness, scenario, run.mode, options).await?,
    };
    let verdict = take_steps(&mut runner, run).await;
    let has_acted = runner.has_acted();
    result.has_acted = has_acted;
    judge(&mut runner, verdict, result).await;
    let mut repeat = None;
    if runner.lease.is_shell && runner.context.page.observation().used_history {
        if has_acted && !scenario.resets {
            result.outcome.fail(went_back_on_shell());
        } else {
            repeat = Some(Repeat::OnFullBrowser);
        }
    } else if runner.session.is_some()
        && would_fail(result, harness, run, options)
        && runner.forget_ended_session().await
    {
        if has_acted {
            result.notes.push(format!(
            "{}: the session may have ended during this run, which was not made again since it had already sent something that acts",
            scenario.file
        ));
        } else {
            repeat = Some(Repeat::SessionEnded);
        }
    }
    let servers = runner.require_servers().await;
    runner.close(result.outcome.status).await;
    result.outcome.seconds = rounded_seconds(started);
    result
        .notes
        .extend(slow_setup_note(scenario, &result.outcome));
    servers.map(|()| repeat)
}

fn went_back_on_shell() -> Failure {
    Failure::new(
        FailureKind::Unreachable,
        "the page went back, and the headless shell has no back/forward cache; the run had acted on a server, so it was not made again",
    )
    .with_help("name a full Chromium or Chrome with --browser, or reset the server in `before_each`")
}

/// Whether the scenario expects to be somewhere else than it opened, as at a sign-in page.
fn expects_redirect(upcoming: &[PlannedStep]) -> bool {
    let next = upcoming.first().and_then(PlannedStep::step);
    next.is_some_and(|step| {
        step.key() == "fill" || (step.key() == "expect" && step.fields().get("url").is_some())
    })
}

/// A `setup` that signs in costs every run its time, where a persona would cost one.
fn slow_setup_note(scenario: &Scenario, run: &RunOutcome) -> Option<String> {
    let setup = || run.steps.iter().filter(|step| step.setup);
    let is_slow = setup().map(|step| step.seconds).sum::<f64>() > SLOW_SETUP_SECONDS;
    (is_slow
        && scenario.persona.is_none()
        && setup().any(|step| step.step == "fill" && step.summary.contains("{{env.")))
    .then(|| {
        "`setup` signs in before every run, and that is slow; under `personas`, the same steps run \
         once"
            .into()
    })
}

#[cfg(test)]
pub async fn take_and_judge(runner: &mut Runner<'_>, run: &PlannedRun, result: &mut RunResult) {
    let verdict = take_steps(runner, run).await;
    judge(runner, verdict, result).await;
}

/// Stops at the first failure, and marks the rest as skipped.
async fn take_steps(runner: &mut Runner<'_>, run: &PlannedRun) -> Fallible {
    let steps = run.steps();
    let last_open = steps
        .iter()
        .rposition(|planned| matches!(planned.step(), Some(Step::Open(_))));
    let first_open = steps
        .iter()
        .position(|planned| !planned.setup && matches!(planned.step(), Some(Step::Open(_))));
    let mut recordings = stored_recordings(run, runner.options)?;
    let mut verdict = Ok(());
    for (position, planned) in steps.iter().enumerate() {
        if verdict.is_err() {
            let variables = runner.context.variables();
            runner.steps.extend(
                planned
                    .step()
                    .map(|step| runner.outcome_of(planned, step.key(), step.summary(&variables))),
            );
            continue;
        }
        verdict = runner.take(planned, &steps[position + 1..]).await;
        if let (Task::Agent(goal), Ok(())) = (&planned.task, &verdict) {
            verdict = take_agent_step(runner, planned, goal, recordings.pop_front()).await;
        }
        if verdict.is_ok()
            && Some(position) == first_open
            && !expects_redirect(&steps[position + 1..])
        {
            // There is no use in waiting for tools that a sign-in page will never have.
            verdict = runner.require_signed_in().await;
        }
        if verdict.is_ok() && Some(position) == last_open {
            verdict = runner
                .linger_for(runner.options.linger, Observation::offers_tools)
                .await;
        }
    }
    verdict?;
    runner.finish().await
}

/// The entries of each `agent` step. A model needs none, and may be about to write over a broken snapshot.
fn stored_recordings(run: &PlannedRun, options: &RunOptions) -> Fallible<VecDeque<Vec<Value>>> {
    let stored = match (&options.trace_to_replay, run.snapshot_path(None)) {
        _ if run.path != Some(PathKind::Agent) || options.model.is_some() => None,
        (Some(trace), _) => Some(Trace::clone(trace)),
        (None, Some(path)) => Snapshot { path }
            .text()?
            .and_then(|text| trace::read(&text).ok()),
        (None, None) => None,
    };
    let recording = |step: TracedStep| {
        step.entries
            .into_iter()
            .filter(|entry| entry.kind == trace::EntryKind::Recording)
            .map(|entry| entry.value)
            .collect()
    };
    Ok(stored
        .unwrap_or_default()
        .steps
        .into_iter()
        .filter(|step| step.title.starts_with("agent "))
        .map(recording)
        .collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        model::Verdict,
        testing::{FakePage, tool},
    };

    fn shop() -> FakePage {
        let schema = json!({"properties": {"count": {"type": "integer"}}, "required": ["count"]});
        let mut wipe = tool("wipe", json!({}));
        wipe.annotations.consequential = true;
        FakePage::default()
            .tool("echo", |args| Ok(args.clone()))
            .tool("refuse", |_| Err("Error: sold out".into()))
            .tool("decline", |_| {
                Ok(json!({"isError": true, "content": [{"type": "text", "text": "sold out"}]}))
            })
            .offering(tool("order", schema), |_| Ok("ordered".into()))
            .offering(wipe, |_| Ok("wiped".into()))
    }

    fn failure_of(steps: &str) -> Option<FailureKind> {
        shop()
            .run(steps)
            .outcome
            .failure
            .map(|failure| failure.kind)
    }

    #[test]
    fn a_result_is_held_to_its_matcher() {
        assert_eq!(
            failure_of("call: { tool: echo, args: { a: 1 }, result: { a: 1 } }"),
            None
        );
        assert_eq!(
            failure_of("call: { tool: echo, args: { a: 1 }, result: { a: 2 } }"),
            Some(FailureKind::Mismatch)
        );
    }

    #[test]
    fn a_refusal_fails_a_call_unless_it_is_expected() {
        for tool in ["refuse", "decline"] {
            assert_eq!(
                failure_of(&format!("call: {{ tool: {tool} }}")),
                Some(FailureKind::CallFailed)
            );
            assert_eq!(
                failure_of(&format!("call: {{ tool: {tool}, error: sold out }}")),
                None
            );
            assert_eq!(
                failure_of(&format!("call: {{ tool: {tool}, may_fail: true }}")),
                None
            );
        }
    }

    #[test]
    fn another_error_or_none_is_not_the_expected_one() {
        assert_eq!(
            failure_of("call: { tool: refuse, error: closed }"),
            Some(FailureKind::Mismatch)
        );
        assert_eq!(
            failure_of("call: { tool: echo, error: true }"),
            Some(FailureKind::Mismatch)
        );
    }

    #[test]
    fn a_consequential_tool_is_not_called_without_consent() {
        assert!(
            shop()
                .run("call: { tool: wipe, may_fail: true }")
                .calls
                .is_empty()
        );
        assert_eq!(
            failure_of("call: { tool: wipe }"),
            Some(FailureKind::Refused)
        );
        assert_eq!(failure_of("call: { tool: wipe, consent: true }"), None);
    }

    #[test]
    fn input_that_the_schema_forbids_is_sent_only_on_request() {
        assert_eq!(
            failure_of("call: { tool: order }"),
            Some(FailureKind::Refused)
        );
        assert_eq!(
            failure_of("call: { tool: order, error: true }"),
            Some(FailureKind::Refused)
        );
        assert_eq!(failure_of("call: { tool: order, validate: false }"), None);
    }

    #[test]
    fn a_missing_tool_is_named_with_its_near_match() {
        let failure = shop().run("call: { tool: ecko }").outcome.failure.unwrap();
        assert!(
            failure.message.contains("did you mean `echo`"),
            "{failure:?}"
        );
    }

    #[test]
    fn the_list_of_tools_is_held_to_each_key() {
        assert_eq!(
            failure_of("tools: { include: [echo], exclude: [pay] }"),
            None
        );
        for wrong in ["include: [pay]", "exclude: [echo]", "exactly: [echo]"] {
            assert_eq!(
                failure_of(&format!("tools: {{ {wrong} }}")),
                Some(FailureKind::Mismatch),
                "{wrong}"
            );
        }
    }

    #[test]
    fn the_steps_after_a_failure_are_skipped() {
        let steps = shop()
            .run("call: { tool: refuse }, call: { tool: echo }")
            .outcome
            .steps;
        assert_eq!(
            Vec::from_iter(steps.iter().map(|step| step.status)),
            [Status::Passed, Status::Failed, Status::Skipped]
        );
    }

    #[test]
    fn a_pending_call_may_not_be_left_failed() {
        assert_eq!(
            failure_of("call: { tool: refuse, wait: false }"),
            Some(FailureKind::CallFailed)
        );
        assert_eq!(
            failure_of("call: { tool: refuse, wait: false }, await: { error: sold }"),
            None
        );
    }

    #[test]
    fn a_saved_value_keeps_its_type() {
        let run = shop().run(r#"call: { tool: echo, args: { n: 3 }, save: first }, call: { tool: order, args: { count: "{{saved.first.n}}" } }"#);
        assert_eq!(run.calls[1].args, json!({"count": 3}));
    }

    #[test]
    fn a_saved_value_from_the_page_is_never_a_template() {
        let page = shop().tool("ask", |_| Ok("{{env.HOME}}".into()));
        let run = page.run(r#"call: { tool: ask, save: word }, call: { tool: echo, args: { a: "{{saved.word}}" } }"#);
        assert_eq!(run.calls[1].args, json!({"a": "{{env.HOME}}"}));
    }

    #[test]
    fn a_read_that_fails_is_no_empty_value() {
        let run = shop()
            .with_unreadable_cookies(Failure::browser_died())
            .run("call: { tool: echo }");
        assert!(matches!(run.outcome.verdict(), Verdict::CouldNotRun(_)));
    }

    #[test]
    fn a_credential_in_a_result_becomes_a_secret_of_the_run() {
        let run = shop()
            .tool("get_me", |_| Ok(json!({"api_key": "k7Qx92mZpL04vTn8"})))
            .run("call: { tool: get_me }");
        assert_eq!(run.secrets[0].value, "k7Qx92mZpL04vTn8");
    }
}
