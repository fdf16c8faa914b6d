use serde_json::{Value, json};

use super::{pretty_json, whereabouts};
use crate::{
    model::{Finding, Report, exit, text::one_line},
    rules::CATALOGUE,
    scenario::Target,
};

pub fn render(report: &Report) -> String {
    let rules = CATALOGUE.map(|rule| {
        json!({"id": rule.id, "shortDescription": {"text": rule.summary}, "defaultConfiguration": {"level": rule.severity}})
    });
    pretty_json(&json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "invocations": [{"executionSuccessful": report.exit_code <= exit::SITE_WRONG}],
            "results": report.findings.iter().map(result).collect::<Vec<_>>(),
        }],
    }))
}

fn result(finding: &Finding) -> Value {
    let uri = match &finding.file {
        Some(file) if file.starts_with('/') => format!("file:/{}", Target::page_path(file.as_ref())),
        Some(file) => Target::page_path(file.as_ref())[1..].into(),
        None => finding.url.clone(),
    };
    let mut place = json!({"artifactLocation": {"uri": uri}});
    if let Some(line) = finding.line.filter(|_| finding.file.is_some()) {
        place["region"] = json!({"startLine": line});
    }
    let text = one_line(&format!("{} ({}). Fix: {}", finding.message, whereabouts(finding), finding.help));
    // SARIF reads `[text](target)` as a link, even in plain text.
    let text = text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
    json!({"ruleId": finding.rule, "level": finding.severity, "message": {"text": text}, "locations": [{"physicalLocation": place}]})
}
