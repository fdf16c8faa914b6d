//! SARIF, as GitHub's code scanning accepts it.

use std::path::Path;

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::wording::{in_repository, pretty_json, whereabouts};
use crate::{
    model::{Finding, Mutant, Report, Severity, Suggestion, exit, text},
    rules::CATALOGUE,
    scenario::{CONFIG_NAME, Target, path_on_site},
};

pub fn render(report: &Report) -> String {
    let mut rules: Vec<Value> = CATALOGUE
        .iter()
        .map(|rule| describe_rule(rule.id, rule.summary, rule.help, rule.level))
        .collect();
    let mut results: Vec<Value> = report.findings.iter().map(finding_result).collect();
    if report.uncaught_mutants().next().is_some() {
        rules.push(describe_rule(
            SURVIVOR,
            "A broken tool passed every scenario",
            "add the check that the message gives",
            Severity::Error,
        ));
        results.splice(..0, report.uncaught_mutants().filter_map(survivor_result));
    }
    pretty_json(&json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "invocations": [{"executionSuccessful": report.exit_code <= exit::SITE_WRONG}],
            "results": results,
        }],
    }))
}

/// Code scanning shows no more places than this for one result.
const MOST_RELATED: usize = 100;
const SURVIVOR: &str = "mutant-survived";

fn describe_rule(id: &str, summary: &str, help: &str, level: Severity) -> Value {
    json!({
        "id": id,
        "shortDescription": {"text": summary},
        "fullDescription": {"text": format!("{summary}.")},
        "help": {"text": format!("To fix it, {help}.")},
        "defaultConfiguration": {"level": level},
    })
}

fn finding_result(finding: &Finding) -> Value {
    let message = format!(
        "{} ({}). Fix: {}",
        finding.message,
        whereabouts(finding),
        finding.help
    );
    let place = match &finding.file {
        Some(file) => location(file, finding.line),
        None => location(&stand_in_file(), None),
    };
    // A port, a line number or the list of further tools may differ in the next run, so none is a part of its identity.
    let (first, others) = finding
        .each_occurrence()
        .split_first()
        .expect("a finding occurs at least once");
    let identity = json!([
        finding.tool,
        path_on_site(&finding.url),
        first
            .message
            .replace(|letter: char| letter.is_ascii_digit(), "")
    ]);
    let mut result = result(
        &finding.rule,
        finding.severity,
        &message,
        &place,
        &identity.to_string(),
    );
    let places: IndexSet<Value> = others
        .iter()
        .filter_map(|other| Some(location(other.file.as_ref()?, other.line)))
        .collect();
    if !places.is_empty() {
        result["relatedLocations"] = places
            .into_iter()
            .take(MOST_RELATED)
            .map(|place| json!({"physicalLocation": place}))
            .collect();
    }
    result
}

fn survivor_result(mutant: &Mutant) -> Option<Value> {
    let Suggestion {
        message,
        check,
        file,
        line,
    } = mutant.suggestion.as_ref()?;
    let message = format!(
        "{}, and no scenario noticed. Fix: {message}: {}",
        mutant.description,
        check.as_deref().unwrap_or_default()
    );
    Some(result(
        SURVIVOR,
        Severity::Error,
        &message,
        &location(file, Some(*line)),
        &mutant.description,
    ))
}

fn result(rule: &str, level: Severity, message: &str, place: &Value, identity: &str) -> Value {
    // SARIF reads `[text](target)` as a link, even in plain text.
    let text = text::one_line(message)
        .replace('\\', r"\\")
        .replace('[', r"\[")
        .replace(']', r"\]");
    json!({
        "ruleId": rule,
        "level": level,
        "message": {"text": text},
        "locations": [{"physicalLocation": place}],
        // GitHub works `primaryLocationLineHash` out by itself, and warns about any other value.
        "partialFingerprints": {"webmcpKit/v1": text::checksum(&format!("{rule} {identity}"))},
    })
}

fn location(file: &str, line: Option<usize>) -> Value {
    let path = Some(in_repository(file)).filter(|path| Path::new(path).is_relative());
    let line = match (&path, line) {
        (Some(_), Some(line)) => line.max(1),
        _ => 1,
    };
    let uri = Target::page_path(
        path.unwrap_or_else(|| in_repository(&stand_in_file()))
            .as_ref(),
    )[1..]
        .replace(':', "%3A");
    json!({"artifactLocation": {"uri": uri}, "region": {"startLine": line}})
}

/// Code scanning wants a file of the repository for every result, also for a page that came from a
/// server.
fn stand_in_file() -> String {
    let existing = [CONFIG_NAME, "package.json", "README.md"]
        .into_iter()
        .find(|file| Path::new(file).is_file());
    existing.unwrap_or(CONFIG_NAME).into()
}
