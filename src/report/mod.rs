//! Every way of showing a report. Text from pages and users stays text in each.

pub mod github;
pub mod html;
pub mod human;
pub mod junit;
pub mod lesson;
mod lines;
pub mod sarif;

pub use lines::{Lines, inert};

use crate::model::{Finding, Report, Severity, Status, text::count};

/// Still valid JSON, and safe to print in a terminal or a CI log.
pub fn pretty_json(value: &impl serde::Serialize) -> String {
    let pretty = serde_json::to_string_pretty(value).expect("reports have only text keys");
    pretty.lines().map(|line| inert(line) + "\n").collect()
}

/// Such as `3 runs: 2 passed, 1 failed; 1 warning`.
fn tally(report: &Report) -> String {
    let statuses = [(Status::Passed, "passed"), (Status::Failed, "failed"), (Status::Skipped, "skipped")];
    let statuses = statuses.map(|(status, word)| (report.count(status), word));
    let [errors, warnings] =
        [Severity::Error, Severity::Warning].map(|level| count(report.count_findings(level), level.name()));
    if report.is_check() {
        let failed =
            Some(report.count(Status::Failed)).filter(|failed| *failed > 0).map(|failed| format!(" ({failed} failed)"));
        return format!("{}{}: {errors}, {warnings}", count(report.runs.len(), "page"), failed.unwrap_or_default());
    }
    let parts: Vec<String> =
        statuses.iter().filter(|(runs, _)| *runs > 0).map(|(runs, word)| format!("{runs} {word}")).collect();
    let findings = if report.findings.is_empty() { String::new() } else { format!("; findings: {errors}, {warnings}") };
    format!(
        "{}{}{}{findings}",
        count(report.runs.len(), "run"),
        if parts.is_empty() { "" } else { ": " },
        parts.join(", ")
    )
}

/// The page, frame and script line or form of a finding.
fn whereabouts(finding: &Finding) -> String {
    let source = finding.source.iter().map(|source| format!("{source}, "));
    let frame = finding.frame.iter().map(|frame| format!("in the frame {frame}, "));
    let others = (finding.pages.len() > 1).then(|| format!(" and {}", count(finding.pages.len() - 1, "other page")));
    source.chain(frame).chain([format!("on {}", finding.url)]).chain(others).collect()
}
