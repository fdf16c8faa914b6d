//! One self-contained page, with no script.

use indexmap::IndexMap;
use minijinja::{Environment, value::Serde};
use serde_json::{Value, json};

use super::wording::{agent_line, coverage_line, tally, whereabouts};
use crate::model::{
    Finding, Report, RunOutcome, Status, StepOutcome, StepOutput, Tool, ToolCoverage, exit,
    text::{
        one_line, shorten, {self},
    },
};

const LONGEST_TEXT: usize = 4000;

pub fn render(report: &Report) -> String {
    let mut groups: IndexMap<&str, Vec<&RunOutcome>> = IndexMap::new();
    report
        .runs
        .iter()
        .for_each(|run| groups.entry(&run.scenario).or_default().push(run));
    groups.sort_by_cached_key(|_, runs| runs.iter().all(|run| run.status != Status::Failed));
    let finding = |finding: &Finding| {
        let scenario: Vec<&str> = finding
            .scenario
            .iter()
            .flat_map(|text| text.lines())
            .collect();
        json!({"fields": finding, "place": whereabouts(finding), "scenario": scenario})
    };
    let mut page = json!({
        "command": report.command,
        "check": report.is_about_pages(),
        "held": report.exit_code == exit::HELD,
        "tally": tally(report),
        "versions": report.browser.iter().chain(&report.bridge).collect::<Vec<_>>(),
        "error": report.error,
        "coverage": report.coverage,
        "coverage_line": coverage_line(report),
    "verified_in_words": Vec::from_iter(report.coverage.iter().map(ToolCoverage::verified_in_words)),
        "mutants": report.mutants,
        "roles": report.roles,
        "notes": report.notes,
        "orphans": report.orphans,
        "findings": report.findings.iter().map(finding).collect::<Vec<_>>(),
        "scenarios": groups.values().map(|runs| scenario(runs)).collect::<Vec<_>>(),
    });
    tidy(&mut page);
    // The name's extension turns escaping on.
    Environment::new()
        .render_named_str("report.html", include_str!("report.html"), Serde(page))
        .expect("the template is valid")
}

fn scenario(runs: &[&RunOutcome]) -> Value {
    let richest = runs
        .iter()
        .rev()
        .max_by_key(|run| run.tools.len())
        .filter(|run| !run.tools.is_empty());
    let tool = |tool: &Tool| json!({"name": tool.name, "description": tool.description, "hints": tool.annotations.names(), "kind": tool.kind, "frame": tool.frame, "agent": tool.agent.name});
    json!({
        "file": runs[0].scenario,
        "name": runs[0].name,
        "status": ([Status::Failed, Status::Passed].into_iter().find(|status| runs.iter().any(|run| run.status == *status)).unwrap_or(Status::Skipped)),
        "runs": runs.iter().map(|run| column(run)).collect::<Vec<_>>(),
        "sight": richest.map(|run| json!({"variant": run.variant(), "tools": run.tools.iter().map(tool).collect::<Vec<_>>(), "viewers": run.viewers})),
    })
}

fn column(run: &RunOutcome) -> Value {
    let RunOutcome {
        status,
        api,
        seconds,
        failure,
        snapshot,
        evidence,
        blocked,
        rerun,
        ..
    } = run;
    let steps: Vec<Value> = run.steps.iter().map(timeline_entry).collect();
    json!({
        "variant": run.variant(), "status": status, "api": api, "seconds": format!("{seconds:.2}"), "steps": steps,
        "failure": failure, "snapshot": snapshot, "evidence": evidence, "blocked": blocked, "rerun": rerun,
        "agent": run.agent.as_ref().map(agent_line), "same_cause_as": run.same_cause_as, "browser": run.browser,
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
        "key": step.step, "summary": step.summary, "line": step.line, "status": step.status, "seen": seen,
        "milliseconds": format!("{:.0}", step.seconds * 1000.0), "effects": effects, "requests": step.requests, "console": step.console,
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
