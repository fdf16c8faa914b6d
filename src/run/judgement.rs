//! Judges a run whose steps have ended, and gathers what its report needs.

use std::time::Duration;

use tokio::time::timeout;

use super::{
    conclusion::fails_the_run,
    evidence::{describe_page, evidence_of_failure},
    final_page::read_final_page,
    options::RunResult,
    runner::Runner,
    verification::VerifiedTools,
};
use crate::{
    model::{
        CallRecord, Failure, FailureKind, Fallible, Finding, Observation, Status, Verdict, text,
    },
    rules::configure,
    scenario::Scenario,
};

/// `verdict` is that of the steps. An uncaught error or a rule can still fail a run whose steps passed.
pub async fn judge(runner: &mut Runner<'_>, verdict: Fallible, result: &mut RunResult) {
    if verdict.is_err() {
        // The page may be hung, and the run has failed whatever this reading gives.
        let _ = timeout(Duration::from_millis(300), runner.context.read_effects()).await;
        runner.context.record(None);
    }
    let page_was_fully_seen = verdict
        .as_ref()
        .err()
        .is_none_or(|failure| failure.kind == FailureKind::Mismatch);
    let cookies = runner.cookies().await;
    let calls = runner.calls(cookies.as_deref().unwrap_or_default());
    result.secrets = runner.secrets(&calls, cookies.as_deref().unwrap_or_default());
    result.findings = configure(
        &runner.scenario.rules,
        runner.findings(&calls, page_was_fully_seen),
    );
    runner.locate(&mut result.findings).await;
    let mut failures = vec![
        with_page_faults(verdict, runner, &result.findings),
        cookies.map(drop),
    ];
    if runner.options.explores && page_was_fully_seen {
        failures.push(
            read_final_page(&runner.context, runner.scenario.timeout)
                .await
                .map(|page| result.final_page = page),
        );
    }
    failures.push(describe_page(runner, &mut result.outcome).await);
    for failure in failures.into_iter().filter_map(Result::err) {
        result.outcome.fail(with_likely_causes(failure, runner));
    }
    if result.outcome.status == Status::Failed {
        result.outcome.evidence =
            Some(evidence_of_failure(&*runner.context.page, runner.options).await);
    }
    runner.describe_steps(result.outcome.status);
    hand_over(runner, calls, result);
}

/// Moves what the runner has gathered into the result.
fn hand_over(runner: &mut Runner<'_>, calls: Vec<CallRecord>, result: &mut RunResult) {
    result.coverage = runner.coverage(&calls);
    if runner.options.traced_tools.is_empty() {
        result.trace = Some(runner.trace(&result.outcome, &calls, &result.secrets));
        result.verified = VerifiedTools::of(&calls, &runner.steps, !runner.path_effects.is_empty());
    }
    (result.outcome.steps, result.outcome.agent) =
        (std::mem::take(&mut runner.steps), runner.agent.take());
    result.notes = std::mem::take(&mut runner.notes);
    result.path_effects = std::mem::take(&mut runner.path_effects);
    result.outcome.browser.clone_from(&runner.lease.browser);
    result.variables = runner.context.variables();
    if runner.options.keeps_calls {
        result.calls = calls;
    }
}

/// An uncaught error, or a rule that the scenario makes an error, fails a run whose steps passed.
fn with_page_faults(verdict: Fallible, runner: &Runner, findings: &[Finding]) -> Fallible {
    match (
        verdict,
        uncaught_error(&runner.context.page.observation(), runner.scenario),
    ) {
        (Err(failure), Some(error)) => {
            Err(failure.with_details([format!("also, {}", error.message)]))
        }
        (Err(failure), None) | (Ok(()), Some(failure)) => Err(failure),
        (Ok(()), None) => broken_rule(findings, runner.scenario).map_or(Ok(()), Err),
    }
}

/// Adds what may explain a failure, such as a popup that the harness closed.
fn with_likely_causes(failure: Failure, runner: &Runner) -> Failure {
    if let Verdict::CouldNotRun(_) = Verdict::of(Some(&failure)) {
        return failure;
    }
    let advice = if runner.scenario.environment.keeps_popups {
        "has closed"
    } else {
        "was closed; add a `tab` step to keep it and work in it"
    };
    let popups = runner
        .context
        .page
        .closed_tabs()
        .into_iter()
        .map(|url| format!("the popup {url} {advice}"));
    let setup = runner.scenario.replaces_setup.then(|| {
        "this scenario's `setup` replaces the config's, which did not run; `before_each` adds to it"
            .into()
    });
    let chosen = runner
        .agent
        .iter()
        .map(|agent| format!("the model's calls: {}", text::list(&agent.calls)));
    let last_words = runner
        .agent
        .iter()
        .filter_map(|agent| agent.answer.as_ref())
        .filter(|answer| !answer.trim().is_empty())
        .map(|answer| format!("the model's last words: {answer}"));
    failure.with_details(popups.chain(setup).chain(chosen).chain(last_words))
}

fn uncaught_error(seen: &Observation, scenario: &Scenario) -> Option<Failure> {
    let (_, error) = seen.errors().find(|(_, error)| !scenario.ignores(error))?;
    let failure = Failure::new(
        FailureKind::PageError,
        format!("the page threw an uncaught error: {}", error.message),
    );
    let source = error
        .stack
        .iter()
        .take(1)
        .map(|source| format!("at {}:{}", source.url, source.line));
    Some(
        failure
            .with_details(source)
            .with_help("fix it, or list a part of its text under `ignore_errors`"),
    )
}

fn broken_rule(findings: &[Finding], scenario: &Scenario) -> Option<Failure> {
    let finding = findings
        .iter()
        .find(|finding| fails_the_run(finding, scenario))?;
    Some(
        Failure::new(
            FailureKind::Rule,
            format!(
                "`rules:` makes {} an error: {}",
                finding.rule, finding.message
            ),
        )
        .with_help(&finding.help),
    )
}
