//! The phrases that several kinds of report share.

use std::path::PathBuf;

use indexmap::IndexSet;

use super::lines::inert;
use crate::model::{
    AgentOutcome, Finding, MutantStatus, Report, Severity, Status, ToolCoverage, text,
};

/// Still valid JSON, and safe to print in a terminal or a CI log.
pub fn pretty_json(value: &impl serde::Serialize) -> String {
    let pretty = serde_json::to_string_pretty(value).expect("reports have only text keys");
    pretty.lines().map(|line| inert(line) + "\n").collect()
}

/// Such as `3 runs: 2 passed, 1 failed; findings: 0 errors, 1 warning`.
pub fn tally(report: &Report) -> String {
    let [errors, warnings] = [Severity::Error, Severity::Warning]
        .map(|level| text::count(report.count_findings(level), level.name()));
    if report.is_about_pages() {
        let failed = Some(report.count(Status::Failed))
            .filter(|failed| *failed > 0)
            .map(|failed| format!(" ({failed} failed)"));
        return format!(
            "{}{}: {errors}, {warnings}",
            text::count(report.runs.len(), "page"),
            failed.unwrap_or_default()
        );
    }
    let statuses = [
        (Status::Passed, "passed"),
        (Status::Failed, "failed"),
        (Status::Skipped, "skipped"),
    ];
    let counts = statuses
        .map(|(status, word)| (report.count(status), word))
        .into_iter()
        .filter(|(runs, _)| *runs > 0);
    let mut tally = text::count(report.runs.len(), "run");
    if !report.runs.is_empty() {
        tally += &format!(
            ": {}",
            text::list(counts.map(|(runs, word)| format!("{runs} {word}")))
        );
    }
    if !report.mutants.is_empty() || report.command == "mutate" {
        let [caught, survived, inconclusive] = [
            MutantStatus::Caught,
            MutantStatus::Survived,
            MutantStatus::Inconclusive,
        ]
        .map(|status| report.count_mutants(status));
        tally += &format!(
            "; {}: {caught} caught, {survived} survived",
            text::count(report.mutants.len(), "mutant")
        );
        if inconclusive > 0 {
            tally += &format!(", {inconclusive} inconclusive");
        }
    }
    if !report.findings.is_empty() {
        tally += &format!("; findings: {errors}, {warnings}");
    }
    tally
}

/// The browser and the bridge, and whether the browser lacked its sandbox.
pub fn versions(report: &Report) -> Vec<&str> {
    let mut parts: Vec<&str> = report
        .browser
        .iter()
        .chain(&report.bridge)
        .map(String::as_str)
        .collect();
    if report.without_sandbox {
        parts.push("no sandbox");
    }
    parts
}

/// Such as `coverage: 2 of 3 tools called, 1 verified; never called: checkout`.
pub fn coverage_line(report: &Report) -> Option<String> {
    let (called, uncalled): (Vec<_>, Vec<_>) =
        report.coverage.iter().partition(|tool| tool.calls > 0);
    let mut line = format!(
        "coverage: {} of {} called",
        called.len(),
        text::count(report.coverage.len(), "tool")
    );
    // `explore` holds nothing to anything.
    if !report.is_about_pages() {
        let (partly, others): (Vec<&ToolCoverage>, Vec<_>) =
            called.iter().partition(|tool| tool.is_partly_verified());
        line += &format!(
            ", {} verified",
            others.iter().filter(|tool| tool.verified).count()
        );
        if !partly.is_empty() {
            let names = text::list(partly.iter().map(|tool| &tool.tool));
            line += &format!(
                ", {} partly verified ({})",
                partly.len(),
                text::shorten_at_word(&names, 120)
            );
        }
    }
    if !uncalled.is_empty() {
        line += &format!(
            "; never called: {}",
            text::shorten_at_word(&text::list(uncalled.iter().map(|tool| &tool.tool)), 120)
        );
    }
    let parameters: usize = called.iter().map(|tool| tool.unused_parameters.len()).sum();
    let values: usize = called.iter().map(|tool| tool.unused_values.len()).sum();
    if parameters + values > 0 {
        line += &format!(
            "; never used: {}, {}",
            text::count(parameters, "parameter"),
            text::count(values, "enum value")
        );
    }
    (!report.coverage.is_empty()).then_some(line)
}

/// Whether a model took an `agent` path, and how it fared.
pub fn agent_line(agent: &AgentOutcome) -> String {
    let Some(model) = &agent.model else {
        return "replayed the recorded calls, with no model".into();
    };
    let tokens = agent
        .tokens
        .map_or("the server reported no usage".into(), |tokens| {
            format!("{tokens} tokens")
        });
    format!(
        "{model} passed {} of {} ({}%); {tokens}",
        agent.passed,
        text::count(agent.trials, "trial"),
        100 * agent.passed / agent.trials.max(1)
    )
}

/// The page, frame and script line or form of a finding.
pub fn whereabouts(finding: &Finding) -> String {
    // A form's own source is its tag, so its line is told beside that.
    let is_form = finding
        .source
        .as_ref()
        .is_some_and(|source| source.starts_with('<'));
    let form_line = is_form.then(|| file_and_line(finding)).flatten();
    let source = form_line
        .iter()
        .chain(&finding.source)
        .map(|source| format!("{source}, "));
    let frame = finding
        .frame
        .iter()
        .map(|frame| format!("in the frame {frame}, "));
    let others = (finding.pages.len() > 1).then(|| {
        format!(
            " and {}",
            text::count(finding.pages.len() - 1, "other page")
        )
    });
    source
        .chain(frame)
        .chain([format!("on {}", finding.url)])
        .chain(others)
        .collect()
}

fn file_and_line(finding: &Finding) -> Option<String> {
    Some(format!("{}:{}", finding.file.as_ref()?, finding.line?))
}

/// The further places of a finding that stands for several, such as `src/a.js:3, src/b.js:9`.
pub fn other_places(finding: &Finding) -> Option<String> {
    let place = |found: &Finding| match &found.source {
        Some(source) if !source.starts_with('<') => Some(source.clone()),
        _ => file_and_line(found),
    };
    let mut places: IndexSet<String> = finding.occurrences.iter().filter_map(place).collect();
    places.retain(|other| Some(other) != place(finding).as_ref());
    (!places.is_empty()).then(|| text::shorten_at_word(&text::list(places), 300))
}

/// The warnings about loading that a run of scenarios met, in one sentence.
pub fn load_warnings_note(report: &Report) -> Option<String> {
    let warnings: Vec<&Finding> = report
        .findings
        .iter()
        .filter(|finding| report.only_counts(finding))
        .collect();
    let rules: IndexSet<&String> = warnings.iter().map(|finding| &finding.rule).collect();
    (!warnings.is_empty()).then(|| {
        format!(
            "loading the pages gave {} ({}); `webmcp-kit check` says what to fix",
            text::count(warnings.len(), "warning"),
            text::list(rules)
        )
    })
}

/// A file's path from the repository's root, wherever the command runs. Outside a repository it
/// stays as it is.
pub fn in_repository(file: &str) -> String {
    let inside = || {
        let here = std::env::current_dir().ok()?;
        let checkout = here
            .ancestors()
            .find(|folder| folder.join(".git").exists())
            .map(PathBuf::from);
        let root = std::env::var_os("GITHUB_WORKSPACE")
            .map(PathBuf::from)
            .or(checkout)?;
        let path = here.join(file);
        Some(
            path.canonicalize()
                .unwrap_or(path)
                .strip_prefix(root.canonicalize().unwrap_or(root))
                .ok()?
                .display()
                .to_string(),
        )
    };
    inside()
        .unwrap_or(file.into())
        .replace(std::path::MAIN_SEPARATOR, "/")
}
