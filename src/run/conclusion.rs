//! What follows a run's steps: its snapshot, its coverage, and how its failure is told.

use super::{
    harness::Harness,
    options::{RunOptions, RunResult},
    snapshot_check::compare_snapshot,
};
use crate::{
    model::{Finding, Severity, Status, StepOutcome},
    rules::configured_level,
    scenario::{PlannedRun, Scenario},
};

/// Compares the snapshot, and readies the findings for the report.
pub fn conclude(
    mut result: RunResult,
    harness: &Harness,
    run: &PlannedRun,
    options: &RunOptions,
) -> RunResult {
    if let Err(failure) = compare_snapshot(&mut result, harness, run, options) {
        result.outcome.fail(failure);
    }
    result.verified.mark_verified(
        &result.outcome,
        run.scenario.covers.as_deref(),
        &mut result.coverage,
    );
    if let Some(failure) = result.outcome.failure.as_mut() {
        failure
            .causes
            .extend(causes_of(&result.outcome.steps, &run.scenario));
    }
    for finding in &mut result.findings {
        // Only what fails the run reads as an error.
        let is_error = finding.severity == Severity::Error;
        if is_error && !options.explores && !fails_the_run(finding, &run.scenario) {
            finding.severity = Severity::Warning;
            result.notes.push(format!(
                "`{0}` is only a warning in a scenario; to fail on it, \
                 add `rules: {{ {0}: error }}` to the config",
                finding.rule
            ));
        }
    }
    if result.outcome.status == Status::Failed && !options.rerun_command.is_empty() {
        result.outcome.rerun = rerun_command(run, options);
    }
    result
}

fn rerun_command(run: &PlannedRun, options: &RunOptions) -> Option<String> {
    let (mut words, file) = (options.rerun_command.clone(), &run.scenario.file);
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
    words.extend(
        run.scenario
            .persona_name()
            .into_iter()
            .flat_map(|persona| ["--as".into(), persona]),
    );
    shlex::try_join(words.iter().map(String::as_str)).ok()
}

/// The tools that a failed run of a generated gate points at: those of the calls that prepare, if one
/// of them failed, and else the one that the scenario covers.
fn causes_of(steps: &[StepOutcome], scenario: &Scenario) -> Vec<String> {
    let mut taken = steps
        .iter()
        .take_while(|step| step.status != Status::Skipped);
    let is_in_preparation = taken
        .clone()
        .any(|step| step.status == Status::Failed && step.is_unrecorded_call);
    let called = taken
        .by_ref()
        .filter(|step| step.is_unrecorded_call && step.step == "call")
        .filter_map(|step| step.summary.split(' ').next());
    let tools: Vec<&str> = if is_in_preparation {
        called.collect()
    } else {
        scenario.covers.iter().map(String::as_str).collect()
    };
    tools
        .into_iter()
        .map(|tool| format!("tool {tool}"))
        .collect()
}

pub fn fails_the_run(finding: &Finding, scenario: &Scenario) -> bool {
    configured_level(&scenario.rules, finding) == Some(Some(Severity::Error))
}
