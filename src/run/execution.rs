//! One run, from a fresh page to its verdict.

use std::{collections::VecDeque, time::Duration};

use serde_json::Value;
use tokio::time::{Instant, timeout};

use super::{
    agent_path::{read_recordings, take_agent_step},
    alike::PathStates,
    evidence::{attach_file, describe_page, evidence_of_failure},
    harness::Harness,
    options::{FinalPage, RunOptions, RunResult},
    runner::{Runner, rounded_seconds},
    snapshot_check::compare_snapshot,
};
use crate::{
    driver::read_dom,
    model::{
        Failure, FailureKind, Fallible, Finding, Observation, PageHints, PathKind, RunOutcome,
        Severity, Status, text,
    },
    rules::{configure, configured_level},
    scenario::{PlannedRun, Scenario, Task},
    snapshot::Snapshot,
    steps::Step,
    syntax::Variables,
};

/// What is left of a run once its page is closed.
pub struct Execution {
    pub result: RunResult,
    pub path_states: Vec<PathStates>,
    variables: Variables,
}

/// Takes a run's steps, and judges all but its snapshot.
pub async fn execute_steps(harness: &Harness, run: &PlannedRun, options: &RunOptions) -> Execution {
    let (scenario, _turn) = (&*run.scenario, harness.turn(&run.scenario, true).await);
    let started = Instant::now();
    let mut result = RunResult {
        secrets: scenario.secrets(),
        ..RunOutcome {
            status: Status::Passed,
            ..run.outcome()
        }
        .into()
    };
    let (mut path_states, mut variables) = Default::default();
    match Runner::open(harness, scenario, run.mode, options).await {
        Ok(mut runner) => {
            let verdict = take_steps(&mut runner, run).await;
            judge(&mut runner, run, verdict, &mut result).await;
            (path_states, variables) = (
                std::mem::take(&mut runner.path_states),
                Variables::clone(&runner.context.variables()),
            );
            runner.close(result.outcome.status == Status::Passed).await;
        }
        Err(failure) => result.outcome.fail(failure),
    }
    if let Err(died) = harness.sites.check_alive(&scenario.sites).await {
        (result.outcome.status, result.outcome.failure) = (Status::Failed, Some(died));
    }
    harness.secrets.add(result.secrets.clone());
    result.outcome.seconds = rounded_seconds(started);
    Execution {
        result,
        path_states,
        variables,
    }
}

/// Stops at the first failure, and marks the rest as skipped.
async fn take_steps(runner: &mut Runner<'_>, run: &PlannedRun) -> Fallible {
    let steps = run.steps();
    let last_open = steps
        .iter()
        .rposition(|planned| matches!(planned.step(), Some(Step::Open(_))));
    let mut recordings = stored_recordings(run)?;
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
        } else if verdict.is_ok() && Some(position) == last_open {
            verdict = runner
                .linger_for(runner.options.linger, Observation::offers_tools)
                .await;
        }
    }
    verdict?;
    runner.finish().await
}

fn stored_recordings(run: &PlannedRun) -> Fallible<VecDeque<Vec<Value>>> {
    let path = run
        .snapshot_path(None)
        .filter(|_| run.path == Some(PathKind::Agent));
    Ok(path
        .map(|path| Snapshot { path }.read())
        .transpose()?
        .flatten()
        .map(|stored| read_recordings(&stored))
        .unwrap_or_default())
}

async fn judge(
    runner: &mut Runner<'_>,
    run: &PlannedRun,
    verdict: Fallible,
    result: &mut RunResult,
) {
    let scenario = &*run.scenario;
    if verdict.is_err() {
        let _ = timeout(Duration::from_millis(300), runner.context.read_effects())
            .await
            .map_err(|_| ());
        runner.context.record(None);
    }
    let calls = runner.calls().await;
    let was_seen = verdict
        .as_ref()
        .err()
        .is_none_or(|failure| failure.kind == FailureKind::Mismatch);
    result.findings = configure(&scenario.rules, runner.findings(&calls, was_seen));
    let page_error = uncaught_error(&runner.context.page.observation(), scenario);
    let verdict = match (verdict, page_error) {
        (Err(failure), Some(error)) => {
            Err(failure.with_details([format!("also, {}", error.message)]))
        }
        (verdict, error) => verdict.and(
            error
                .or_else(|| broken_rule(&result.findings, scenario))
                .map_or(Ok(()), Err),
        ),
    };
    if runner.options.explores && was_seen {
        result.final_page = read_final_page(runner).await.unwrap_or_default();
    }
    if let Err(failure) = verdict {
        result.outcome.fail(with_likely_causes(failure, runner));
        result.outcome.evidence =
            Some(evidence_of_failure(&*runner.context.page, runner.options.screenshots).await);
    }
    describe_page(runner, &mut result.outcome).await;
    runner.describe_steps(result.outcome.status == Status::Failed);
    (result.coverage, result.secrets) = (runner.coverage(&calls), runner.secrets(&calls));
    (result.outcome.steps, result.outcome.agent) =
        (std::mem::take(&mut runner.steps), runner.agent.take());
    result.notes = std::mem::take(&mut runner.notes);
    result.calls = if runner.options.keeps_calls {
        calls
    } else {
        Vec::new()
    };
}

async fn read_final_page(runner: &Runner<'_>) -> Fallible<FinalPage> {
    let (context, last) = (&runner.context, runner.steps.len().saturating_sub(1));
    context.start_clock(runner.scenario.timeout);
    let mut hints = PageHints::default();
    for frame in context.in_time(context.page.frames()).await? {
        let seen: PageHints = context
            .in_time(read_dom(
                &*context.page,
                &frame,
                "describeHints",
                Value::Null,
            ))
            .await?;
        hints.fields.extend(seen.fields);
        hints.data.extend(seen.data);
        hints.words.extend(seen.words);
        hints.submitters.extend(seen.submitters);
        hints
            .links
            .extend(seen.links.into_iter().filter(|_| frame.top));
    }
    let items = context.in_time(context.read_content()).await?;
    let last_effects = context
        .journal
        .borrow()
        .effects(last..=last, &context.page.observation().requests);
    Ok(FinalPage {
        hints,
        items,
        last_effects,
    })
}

/// Things that are no faults, and that the author may not know of.
fn with_likely_causes(failure: Failure, runner: &Runner) -> Failure {
    if !failure.blames_the_site() {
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
    let setup = runner.scenario.replaces_setup.then(|| "this scenario's `setup` replaces the config's, which did not run; `before_each` adds to it".into());
    let chosen = runner
        .agent
        .iter()
        .map(|agent| format!("the model's calls: {}", text::list(&agent.calls)));
    failure.with_details(popups.chain(setup).chain(chosen))
}

fn uncaught_error(seen: &Observation, scenario: &Scenario) -> Option<Failure> {
    let (_, error) = seen.errors().find(|(_, error)| !scenario.ignores(error))?;
    let failure = Failure::new(
        FailureKind::PageError,
        format!("the page threw an uncaught error: {}", error.message),
    );
    let source = error
        .source
        .iter()
        .map(|source| format!("at {}:{}", source.url, source.line));
    Some(
        failure
            .with_details(source)
            .with_help("fix it, or list a part of its text under `ignore_errors`"),
    )
}

fn fails_the_run(finding: &Finding, scenario: &Scenario) -> bool {
    configured_level(&scenario.rules, finding) == Some(Some(Severity::Error))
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

/// Compares the snapshot, and readies the findings for the report.
pub fn conclude(
    execution: Execution,
    harness: &Harness,
    run: &PlannedRun,
    options: &RunOptions,
) -> RunResult {
    let Execution {
        mut result,
        variables,
        ..
    } = execution;
    if let Err(failure) =
        compare_snapshot(&mut result, &variables, harness.bridge_kind(), run, options)
    {
        result.outcome.fail(failure);
    }
    for finding in &mut result.findings {
        // Only what fails the run reads as an error.
        if !options.explores && !fails_the_run(finding, &run.scenario) {
            finding.severity = Severity::Warning;
        }
        attach_file(finding, &run.scenario, &variables.sites);
    }
    if result.outcome.status == Status::Failed && !options.rerun.is_empty() {
        result.outcome.rerun = rerun_command(run, options);
    }
    result
}

fn rerun_command(run: &PlannedRun, options: &RunOptions) -> Option<String> {
    let (mut words, file) = (options.rerun.clone(), &run.scenario.file);
    words.extend([
        if file.starts_with('-') {
            format!("./{file}")
        } else {
            file.clone()
        },
        "--mode".into(),
        run.mode.to_string(),
    ]);
    words.extend(
        run.path
            .into_iter()
            .flat_map(|path| ["--path".into(), path.to_string()]),
    );
    words.extend(
        run.scenario
            .row
            .into_iter()
            .flat_map(|row| ["--row".into(), row.to_string()]),
    );
    shlex::try_join(words.iter().map(String::as_str)).ok()
}
