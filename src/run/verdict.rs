//! One run, from a fresh page to its verdict.

use std::{collections::HashSet, path::PathBuf, time::Duration};

use tokio::time::Instant;

use super::{
    calls::error_matches,
    evidence,
    executor::Executor,
    harness::{Harness, attach_file, files_behind},
};
use crate::{
    model::*,
    rules::{self, Deployment},
    scenario::{PlannedRun, Scenario, Step, Variables},
    snapshot::{Policy, Scrubber, Snapshot, transcript},
};

#[derive(Default)]
pub struct Judging {
    /// `None` leaves snapshots out.
    pub snapshots: Option<Policy>,
    pub screenshots: bool,
    pub fail_fast: bool,
    /// How long to wait after the last `open` while no tool has appeared.
    pub linger: Duration,
    /// The start of a command that reruns a scenario.
    pub rerun: Vec<String>,
}

pub async fn carry_out(harness: &Harness, run: &PlannedRun, judging: &Judging) -> (RunOutcome, Vec<Finding>) {
    let started = Instant::now();
    let mut outcome = RunOutcome { status: Status::Passed, ..run.outcome() };
    let scenario = &*run.scenario;
    let driven = match &harness.bridge {
        None => match harness.page(scenario, run.mode).await {
            Ok((page, variables)) => {
                let driven = drive(harness, &page, run, variables, judging, &mut outcome).await;
                // One that failed may be spinning.
                if outcome.status == Status::Passed {
                    harness.close_later(page);
                }
                Ok(driven)
            }
            Err(failure) => Err(failure),
        },
        Some(options) => {
            async {
                let (bridge, variables) = harness.open_bridge(options, scenario, run.mode).await?;
                let driven = drive(harness, &*bridge, run, variables, judging, &mut outcome).await;
                harness.close_bridge(&bridge).await;
                Ok(driven)
            }
            .await
        }
    };
    let (mut findings, urls) = driven.unwrap_or_else(|failure| {
        outcome.fail(failure);
        Default::default()
    });
    if let Err(died) = harness.sites.check_alive(&scenario.sites).await {
        (outcome.status, outcome.failure) = (Status::Failed, Some(died));
    }
    let secrets = scenario.secrets();
    let compared = compare_snapshot(run, &mut outcome, harness.bridge.is_some(), judging, || {
        Scrubber::new(&secrets, &urls, &scenario.redactions)
    });
    if let Err(failure) = compared {
        outcome.fail(failure);
    }
    let masks = Scrubber::new(&secrets, &SiteUrls::new(), &[]);
    masks.run(&mut outcome);
    for finding in &mut findings {
        attach_file(finding, scenario, &urls);
        masks.finding(finding);
    }
    outcome.evidence.iter_mut().for_each(evidence::trim);
    outcome.rerun =
        (outcome.status == Status::Failed && !judging.rerun.is_empty()).then(|| rerun_command(run, judging)).flatten();
    outcome.seconds = (started.elapsed().as_secs_f64() * 1000.0).round() / 1000.0;
    (outcome, findings)
}

async fn drive(
    harness: &Harness,
    driver: &impl Driver,
    run: &PlannedRun,
    variables: Variables,
    judging: &Judging,
    outcome: &mut RunOutcome,
) -> (Vec<Finding>, SiteUrls) {
    let scenario = &*run.scenario;
    let mut executor = Executor::new(driver, scenario, run.mode, variables);
    let steps = run.steps();
    let last_open = steps.iter().rposition(|planned| matches!(planned.step, Step::Open(_)));
    let (opening, rest) =
        steps.split_at(if judging.linger.is_zero() { steps.len() } else { last_open.map_or(0, |index| index + 1) });
    let result = async {
        executor.take_all(opening).await?;
        executor.linger_for(judging.linger, Observation::offers_tools).await?;
        executor.take_all(rest).await?;
        executor.finish().await
    }
    .await;
    if result.is_err() {
        executor.abandon();
    }
    let mut findings = std::mem::take(&mut executor.findings);
    let page_error = driver.observe(|seen| {
        findings.extend(findings_of(seen, run.mode, &result));
        uncaught_error(seen, scenario)
    });
    let findings = rules::configure(&scenario.rules, findings);
    let result = match (result, page_error) {
        (Err(failure), Some(error)) => Err(failure.with_details([format!("also, {}", error.message)])),
        (result, error) => result.and(error.or_else(|| broken_rule(&findings, scenario)).map_or(Ok(()), Err)),
    };
    evidence::describe_page(driver, &harness.launch.reach, outcome).await;
    if let Err(failure) = result {
        outcome.fail(failure);
        outcome.evidence = Some(evidence::of_failure(driver, judging.screenshots).await);
    }
    outcome.files = driver
        .requests()
        .iter()
        .flat_map(|request| files_behind(&request.url, scenario, &executor.variables.sites))
        .collect();
    outcome.steps = executor.steps;
    (findings, executor.variables.sites)
}

fn findings_of(seen: &Observation, mode: Mode, result: &Fallible) -> Vec<Finding> {
    if mode != Mode::Nativo {
        return rules::throws(seen, None);
    }
    let mut findings = rules::on_load(seen, &Deployment { production_origin: None, now: jiff::Timestamp::now() });
    if !findings.iter().any(|finding| finding.rule == "removed-api") {
        findings.extend(rules::suspected_removed_api(seen));
    }
    let was_seen = result.as_ref().err().is_none_or(|failure| failure.kind == FailureKind::Mismatch);
    if was_seen && !findings.iter().any(|finding| finding.severity == Severity::Error) {
        findings.extend(rules::no_tools(seen));
    }
    findings
}

pub fn is_ignored(PageError { message, source, .. }: &PageError, scenario: &Scenario) -> bool {
    let names_script = |ignored: &str| source.as_ref().is_some_and(|source| source.url.contains(ignored));
    scenario
        .ignore_errors
        .iter()
        .any(|ignored| error_matches(ignored, message) || ignored.as_str().is_some_and(names_script))
}

fn uncaught_error(seen: &Observation, scenario: &Scenario) -> Option<Failure> {
    let (_, error) = seen.errors().find(|(_, error)| !is_ignored(error, scenario))?;
    let failure = Failure::new(FailureKind::PageError, format!("the page threw an uncaught error: {}", error.message));
    let source = error.source.iter().map(|source| format!("at {}:{}", source.url, source.line));
    Some(failure.with_details(source).with_help("fix it, or list a part of its text under `ignore_errors`"))
}

fn broken_rule(findings: &[Finding], scenario: &Scenario) -> Option<Failure> {
    let finding =
        findings.iter().find(|finding| rules::configured(&scenario.rules, finding) == Some(Some(Severity::Error)))?;
    Some(
        Failure::new(FailureKind::Rule, format!("`rules:` makes {} an error: {}", finding.rule, finding.message))
            .with_help(&finding.help),
    )
}

fn compare_snapshot<'a>(
    run: &PlannedRun,
    outcome: &mut RunOutcome,
    bridged: bool,
    judging: &Judging,
    scrubber: impl FnOnce() -> Scrubber<'a>,
) -> Fallible {
    let (Some(policy), Some(path), Some(name)) =
        (judging.snapshots, run.snapshot_path(bridged), &run.scenario.snapshot)
    else {
        return Ok(());
    };
    let snapshot = Snapshot { path };
    if outcome.status != Status::Passed {
        snapshot.withdraw(policy);
        return Ok(());
    }
    let transcript = transcript(outcome, &scrubber());
    let compared = outcome.snapshot.insert(snapshot.check(&name.source, &transcript, policy)?);
    let message = match compared.state {
        SnapshotState::Matches | SnapshotState::Written => return Ok(()),
        SnapshotState::Missing => format!("the snapshot {} is missing", compared.file),
        SnapshotState::Differs => format!("the transcript differs from {}", compared.file),
    };
    let help = match policy {
        Policy::Propose => "if this is right, run `webmcp-kit accept`, and commit the snapshot",
        _ => "if this is right, run `webmcp-kit run --update`, and commit the snapshot",
    };
    Err(Failure::new(FailureKind::Snapshot, message).with_help(help))
}

fn rerun_command(run: &PlannedRun, judging: &Judging) -> Option<String> {
    let mut words = judging.rerun.clone();
    let file = &run.scenario.file;
    words.extend([
        if file.starts_with('-') { format!("./{file}") } else { file.clone() },
        "--mode".into(),
        run.mode.to_string(),
    ]);
    words.extend(run.route.into_iter().flat_map(|route| ["--path".into(), route.to_string()]));
    shlex::try_join(words.iter().map(String::as_str)).ok()
}

/// Those of both drivers, since either may be the one that runs.
pub fn owned_snapshots(runs: &[PlannedRun]) -> HashSet<PathBuf> {
    runs.iter().flat_map(|run| [false, true].map(|bridged| run.snapshot_path(bridged))).flatten().collect()
}
