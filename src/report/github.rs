//! GitHub Actions: annotations on the lines at fault, and a job summary.

use super::{
    human::{explanation, mutant_text},
    lines::{Lines, inert},
    wording::{in_repository, tally, whereabouts},
};
use crate::model::{Failure, Report, Severity, Status, exit, text};

/// GitHub drops a summary that is over 1 MiB.
const LONGEST_SUMMARY: usize = 900_000;

fn annotation(
    severity: Severity,
    title: &str,
    (file, line): (Option<&String>, Option<usize>),
    message: &str,
) -> String {
    let escape = |text: &str| text.replace('%', "%25").replace('\n', "%0A");
    let property = |name: &str, value: &str| {
        format!(
            "{name}={}",
            escape(&inert(value))
                .replace(':', "%3A")
                .replace(',', "%2C")
        )
    };
    let place = file
        .map(|file| property("file", &in_repository(file)))
        .into_iter()
        .chain(file.and(line).map(|line| format!("line={line}")));
    let properties: Vec<String> = place.chain([property("title", title)]).collect();
    format!(
        "::{} {}::{}\n",
        severity.name(),
        properties.join(","),
        escape(message.trim())
    )
}

pub fn annotations(report: &Report) -> String {
    let mut all = String::new();
    // A step shows only its first ten errors, so the one that stopped the command comes first.
    if let Some(error) = &report.error {
        let place = error
            .place
            .as_ref()
            .map(|place| (&place.file, place.line))
            .unzip();
        all += &annotation(Severity::Error, "webmcp-kit", place, &error_text(error));
    }
    for (run, failure) in report
        .runs
        .iter()
        .filter(|run| run.same_cause_as.is_none())
        .filter_map(|run| Some((run, run.failure.as_ref()?)))
    {
        let place = failure.place.as_ref().map_or(
            ((!report.is_about_pages()).then_some(&run.scenario), None),
            |place| (Some(&place.file), Some(place.line)),
        );
        all += &annotation(Severity::Error, &run.title(), place, &explanation(run));
    }
    for mutant in report.uncaught_mutants() {
        let place = mutant
            .suggestion
            .as_ref()
            .map(|suggestion| (&suggestion.file, suggestion.line))
            .unzip();
        all += &annotation(
            Severity::Error,
            mutant.kind.name(),
            place,
            &mutant_text(mutant),
        );
    }
    for finding in &report.findings {
        let also = super::wording::other_places(finding).map(|places| format!("also: {places}"));
        let lines = [finding.message.clone(), whereabouts(finding)]
            .into_iter()
            .chain(also)
            .chain([format!("fix: {}", finding.help)]);
        let message = Vec::from_iter(lines.map(|line| inert(&line))).join("\n");
        all += &annotation(
            finding.severity,
            &finding.rule,
            (finding.file.as_ref(), finding.line),
            &message,
        );
    }
    all
}

fn error_text(error: &Failure) -> String {
    let mut lines = Lines::plain();
    lines.failure(0, error);
    lines.into_text()
}

fn coverage_table(report: &Report) -> String {
    let width = report
        .coverage
        .iter()
        .map(|tool| tool.tool.len())
        .max()
        .unwrap_or_default()
        .max("Tool".len());
    let mut lines = Lines::plain();
    for (position, tool) in report.coverage.iter().enumerate() {
        if position == 0 {
            lines.line(0, format!("{:width$}  Calls  Verified  Never used", "Tool"));
        }
        let unused: Vec<&str> = tool
            .unused_parameters
            .iter()
            .chain(&tool.unused_values)
            .map(String::as_str)
            .collect();
        lines.line(
            0,
            format!(
                "{:width$}  {:5}  {:8}  {}",
                tool.tool,
                tool.calls,
                tool.verified_in_words(),
                unused.join(", ")
            )
            .trim_end(),
        );
    }
    lines.into_text()
}

/// Whatever a page or a user wrote stands in an indented code block, which nothing inside can end.
pub fn summary(report: &Report) -> String {
    let mut failures = Lines::plain();
    report
        .runs
        .iter()
        .filter(|run| run.status == Status::Failed)
        .for_each(|run| failures.run(run));
    let mut remarks = Lines::plain();
    remarks.remarks(report);
    let mut others = Lines::plain();
    report
        .runs
        .iter()
        .filter(|run| run.status != Status::Failed && !report.is_about_pages())
        .for_each(|run| others.run(run));
    let sections = [
        (
            "It could not run",
            report.error.as_ref().map(error_text).unwrap_or_default(),
        ),
        ("Failures", failures.into_text()),
        (
            "Mutants that were not caught",
            report.uncaught_mutants().map(mutant_text).collect(),
        ),
        ("Findings and notes", remarks.into_text()),
        ("Coverage", coverage_table(report)),
        ("Other runs", others.into_text()),
    ];
    let mut summary = format!(
        "## {} webmcp-kit: {}\n",
        if report.exit_code == exit::PASSED {
            "✅"
        } else {
            "❌"
        },
        tally(report)
    );
    for (heading, text) in sections.iter().filter(|(_, text)| !text.is_empty()) {
        summary += &format!("\n### {heading}\n\n");
        summary.extend(text.trim().lines().map(|line| format!("    {line}\n")));
    }
    text::shorten(
        &summary,
        summary[..summary.floor_char_boundary(LONGEST_SUMMARY)]
            .chars()
            .count(),
    )
}
