//! One self-contained page, with no script.

use indexmap::IndexMap;
use minijinja::{Environment, value::Serde};
use serde_json::{Value, json};

use super::wording::{agent_line, coverage_line, other_places, tally, versions, whereabouts};
use crate::model::{
    FailureKind, Finding, MutantStatus, Report, RunOutcome, Status, StepOutcome, StepOutput, Tool,
    ToolCoverage, exit,
    text::{
        one_line, shorten, {self},
    },
};

const LONGEST_TEXT: usize = 4000;

pub fn render(report: &Report) -> String {
    let mut groups: IndexMap<&str, Vec<&RunOutcome>> = IndexMap::new();
    for run in &report.runs {
        groups.entry(&run.scenario).or_default().push(run);
    }
    groups.sort_by_cached_key(|_, runs| runs.iter().all(|run| run.status != Status::Failed));
    let (failing, other_findings): (Vec<&Finding>, Vec<_>) = report
        .findings
        .iter()
        .partition(|finding| report.fails_on(finding));
    let (caught, uncaught): (Vec<_>, Vec<_>) = report
        .mutants
        .iter()
        .partition(|mutant| mutant.status == MutantStatus::Caught);
    let mut page = json!({
        "command": report.command,
        "check": report.is_about_pages(),
        "held": report.exit_code == exit::PASSED,
        "tally": tally(report),
        "versions": versions(report),
        "error": report.error,
        "causes": causes(report),
        "failing_findings": Vec::from_iter(failing.into_iter().map(finding)),
        "other_findings": Vec::from_iter(other_findings.into_iter().map(finding)),
        "uncaught_mutants": uncaught,
        "caught_mutants": caught,
        "scenarios": Vec::from_iter(groups.values().map(|runs| scenario(runs))),
        "roles": report.roles,
        "coverage": report.coverage,
        "coverage_line": coverage_line(report),
        "verified_in_words": Vec::from_iter(report.coverage.iter().map(ToolCoverage::verified_in_words)),
        "notes": report.notes,
        "orphans": report.orphans,
    });
    tidy(&mut page);
    // The name's extension turns escaping on.
    Environment::new()
        .render_named_str("report.html", include_str!("report.html"), Serde(page))
        .expect("the template is valid")
}

/// The first run that failed for each cause, with the later runs that failed for it too.
fn causes(report: &Report) -> Vec<Value> {
    let link = |run: &RunOutcome| json!({"title": run.title(), "anchor": anchor(run)});
    let cause = |run: &RunOutcome| {
        let failure = run.failure.as_ref()?;
        let title = run.title();
        let later = report
            .runs
            .iter()
            .filter(|other| other.same_cause_as.as_ref() == Some(&title));
        let accept = match &run.rerun {
            Some(rerun) if failure.kind == FailureKind::Snapshot => {
                Some(format!("{rerun} --update"))
            }
            _ => None,
        };
        Some(json!({
            "run": link(run), "later_runs": Vec::from_iter(later.map(link)),
            "failure": failure, "snapshot": run.snapshot, "rerun": run.rerun, "accept": accept,
        }))
    };
    report
        .runs
        .iter()
        .filter(|run| run.same_cause_as.is_none())
        .filter_map(cause)
        .collect()
}

/// The id of a run's section. Its title may hold any text.
fn anchor(run: &RunOutcome) -> String {
    format!("run-{}", text::checksum(&run.title()))
}

fn finding(finding: &Finding) -> Value {
    let scenario: Vec<&str> = finding
        .scenario
        .iter()
        .flat_map(|text| text.lines())
        .collect();
    let Finding {
        rule,
        severity,
        message,
        help,
        ..
    } = finding;
    json!({
        "rule": rule, "severity": severity, "message": message, "help": help,
        "place": whereabouts(finding), "other_places": other_places(finding), "scenario": scenario,
    })
}

fn scenario(runs: &[&RunOutcome]) -> Value {
    let richest = runs
        .iter()
        .rev()
        .max_by_key(|run| run.tools.len())
        .filter(|run| !run.tools.is_empty());
    let tool = |tool: &Tool| {
        json!({
            "name": tool.name,
            "description": tool.description,
            "hints": tool.annotations.names(),
            "kind": tool.kind,
            "frame": tool.frame,
            "agent": tool.agent.name,
        })
    };
    let sight = richest.map(|run| {
        let tools: Vec<Value> = run.tools.iter().map(tool).collect();
        json!({"variant": run.variant(), "tools": tools, "viewers": run.viewers})
    });
    let status = [Status::Failed, Status::Passed]
        .into_iter()
        .find(|status| runs.iter().any(|run| run.status == *status))
        .unwrap_or(Status::Skipped);
    json!({
        "file": runs[0].scenario,
        "name": runs[0].name,
        "status": status,
        "runs": runs.iter().map(|run| column(run)).collect::<Vec<_>>(),
        "sight": sight,
    })
}

fn column(run: &RunOutcome) -> Value {
    let RunOutcome {
        status,
        api,
        seconds,
        failure,
        evidence,
        blocked,
        ..
    } = run;
    let has_marked_step = run
        .steps
        .iter()
        .any(|step| step.differs || step.status == Status::Failed);
    let steps: Vec<Value> = run.steps.iter().map(timeline_entry).collect();
    json!({
        "variant": run.variant(),
        "status": status,
        "api": api,
        "seconds": format!("{seconds:.2}"),
        "steps": steps,
        "anchor": anchor(run),
        "failure": failure,
        "has_marked_step": has_marked_step,
        "evidence": evidence,
        "blocked": blocked,
        "agent": run.agent.as_ref().map(agent_line),
        "browser": run.browser,
    })
}

fn timeline_entry(step: &StepOutcome) -> Value {
    let StepOutput {
        tools,
        listed,
        result,
        errors,
        ..
    } = &step.output;
    let tools = tools
        .iter()
        .map(|tools| format!("tools: {}", text::list(tools.iter().map(|tool| &tool.name))));
    let listed = listed
        .iter()
        .map(|names| format!("lists: {}", text::list(names)));
    let result = result.iter().map(|result| format!("result: {result}"));
    let errors = errors.iter().map(|error| format!("error: {error}"));
    let seen: Vec<String> = tools
        .chain(listed)
        .chain(result)
        .chain(errors)
        .chain(step.events.iter().cloned())
        .collect();
    let mut effects = step.effects.clone();
    effects.retain(|line| step.requests.is_empty() || !line.starts_with("request: "));
    json!({
        "key": step.step,
        "summary": step.summary,
        "line": step.line,
        "status": step.status,
        "differs": step.differs,
        "seen": seen,
        "milliseconds": format!("{:.0}", step.seconds * 1000.0),
        "effects": effects,
        "requests": step.requests,
        "console": step.console,
    })
}

/// Shortens long texts, and shows hidden characters as escapes.
fn tidy(value: &mut Value) {
    match value {
        Value::String(text) => *text = one_line(&shorten(text, LONGEST_TEXT)),
        Value::Array(items) => items.iter_mut().for_each(tidy),
        Value::Object(fields) => fields
            .iter_mut()
            .filter(|(key, _)| *key != "screenshot")
            .for_each(|(_, field)| tidy(field)),
        _ => {}
    }
}
