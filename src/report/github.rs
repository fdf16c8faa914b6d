//! GitHub Actions: annotations on the lines at fault, and a job summary.

use super::{Lines, human::explanation, inert, tally, whereabouts};
use crate::model::*;

/// GitHub drops a summary that is over 1 MiB.
const LONGEST_SUMMARY: usize = 900_000;

fn annotation(
    severity: Severity,
    title: &str,
    (file, line): (Option<&String>, Option<usize>),
    message: &str,
) -> String {
    let escape = |text: &str| text.replace('%', "%25").replace('\n', "%0A");
    let property =
        |name: &str, value: &str| format!("{name}={}", escape(&inert(value)).replace(':', "%3A").replace(',', "%2C"));
    let place = file
        .map(|file| property("file", &from_workspace(file)))
        .into_iter()
        .chain(file.and(line).map(|line| format!("line={line}")));
    let properties: Vec<String> = place.chain([property("title", title)]).collect();
    format!("::{} {}::{}\n", severity.name(), properties.join(","), escape(message.trim()))
}

/// Annotations name files from the repository's root, wherever the step runs.
fn from_workspace(file: &str) -> String {
    let inside = || {
        Some(
            std::path::absolute(file)
                .ok()?
                .strip_prefix(std::env::var_os("GITHUB_WORKSPACE")?)
                .ok()?
                .display()
                .to_string(),
        )
    };
    inside().unwrap_or(file.into())
}

pub fn annotations(report: &Report) -> String {
    let mut all = String::new();
    for (run, failure) in report.runs.iter().filter_map(|run| Some((run, run.failure.as_ref()?))) {
        let place = failure.place.as_ref().map_or(((!report.is_check()).then_some(&run.scenario), None), |place| {
            (Some(&place.file), Some(place.line))
        });
        all += &annotation(Severity::Error, &run.title(), place, &explanation(run));
    }
    for finding in &report.findings {
        let message = [finding.message.clone(), whereabouts(finding), format!("fix: {}", finding.help)]
            .map(|line| inert(&line))
            .join("\n");
        all += &annotation(finding.severity, &finding.rule, (finding.file.as_ref(), finding.line), &message);
    }
    if let Some(error) = &report.error {
        let place = error.place.as_ref().map(|place| (&place.file, place.line)).unzip();
        all += &annotation(Severity::Error, "webmcp-kit", place, &error_text(error));
    }
    all
}

fn error_text(error: &Failure) -> String {
    let mut lines = Lines::plain();
    lines.failure(0, error);
    lines.into_text()
}

/// Whatever a page or a user wrote stands in an indented code block, which nothing inside can end.
pub fn summary(report: &Report) -> String {
    let mut failures = Lines::plain();
    report.runs.iter().filter(|run| run.status == Status::Failed).for_each(|run| failures.run(run));
    let mut remarks = Lines::plain();
    remarks.remarks(report);
    let mut others = Lines::plain();
    report.runs.iter().filter(|run| run.status != Status::Failed && !report.is_check()).for_each(|run| others.run(run));
    let sections = [
        ("It could not run", report.error.as_ref().map(error_text).unwrap_or_default()),
        ("Failures", failures.into_text()),
        ("Findings and notes", remarks.into_text()),
        ("Other runs", others.into_text()),
    ];
    let mut summary =
        format!("## {} webmcp-kit: {}\n", if report.exit_code == exit::HELD { "✅" } else { "❌" }, tally(report));
    for (heading, text) in sections.iter().filter(|(_, text)| !text.is_empty()) {
        summary += &format!("\n### {heading}\n\n");
        summary.extend(text.trim().lines().map(|line| format!("    {line}\n")));
    }
    text::shorten(&summary, summary[..summary.floor_char_boundary(LONGEST_SUMMARY)].chars().count())
}
