//! JUnit XML, which most CI systems show.

use std::time::Duration;

use indexmap::IndexMap;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::{
    human::{explanation, mutant_text},
    lines::Lines,
};
use crate::model::{
    MutantStatus, Report, Status, exit,
    text::{
        one_line, {self},
    },
};

/// One suite for each scenario, and one case for each run.
pub fn render(report: &Report) -> String {
    let mut suites: IndexMap<String, Vec<TestCase>> = IndexMap::new();
    for run in &report.runs {
        let status = match &run.failure {
            Some(failure) => {
                not_passed(failure.kind.exit_code(), &failure.message, explanation(run))
            }
            None if run.status == Status::Skipped => TestCaseStatus::skipped(),
            None => TestCaseStatus::success(),
        };
        let mut case = TestCase::new(lasting_name(&run.title()), status);
        case.set_time(Duration::try_from_secs_f64(run.seconds).unwrap_or_default());
        suites
            .entry(lasting_name(&run.scenario))
            .or_default()
            .push(case);
    }
    // A finding fails a case only where it decided the exit code.
    for finding in report.gating_findings() {
        let mut lines = Lines::plain();
        lines.finding(finding);
        let name = lasting_name(&format!(
            "{}: {}",
            finding.rule,
            finding.each_occurrence()[0].message
        ));
        suites
            .entry("findings".into())
            .or_default()
            .push(TestCase::new(
                name,
                not_passed(exit::SITE_WRONG, &finding.message, lines.into_text()),
            ));
    }
    for mutant in &report.mutants {
        let status = match mutant.status {
            MutantStatus::Caught => TestCaseStatus::success(),
            MutantStatus::Inconclusive => {
                not_passed(exit::SITE_WRONG, "inconclusive", mutant_text(mutant))
            }
            MutantStatus::Survived => {
                not_passed(exit::SITE_WRONG, "no scenario noticed", mutant_text(mutant))
            }
        };
        suites
            .entry("mutants".into())
            .or_default()
            .push(TestCase::new(lasting_name(&mutant.description), status));
    }
    if let Some(error) = &report.error {
        let mut lines = Lines::plain();
        lines.failure(0, error);
        let status = not_passed(error.kind.exit_code(), &error.message, lines.into_text());
        suites
            .entry("webmcp-kit".into())
            .or_default()
            .push(TestCase::new(one_line(&report.command), status));
    }
    let has_not_passed = |case: &TestCase| matches!(case.status, TestCaseStatus::NonSuccess { .. });
    suites.sort_by_cached_key(|_, cases| !cases.iter().any(has_not_passed));
    let mut junit = quick_junit::Report::new("webmcp-kit");
    for (name, mut cases) in suites {
        for case in &mut cases {
            case.set_classname(name.clone());
        }
        let mut suite = TestSuite::new(name);
        suite.add_test_cases(cases);
        junit.add_test_suite(suite);
    }
    junit.to_string().expect("writing to a string cannot fail")
}

/// A CI server follows a test by its name. A served folder's port and a preview's host are others in
/// each run, so an address keeps only its path.
fn lasting_name(text: &str) -> String {
    static ORIGIN: std::sync::LazyLock<regex::Regex> =
        std::sync::LazyLock::new(|| regex::Regex::new(r"https?://[^/\s]+/?").unwrap());
    one_line(&ORIGIN.replace_all(text, "/"))
}

fn not_passed(exit_code: u8, message: &str, description: String) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(if exit_code == exit::SITE_WRONG {
        NonSuccessKind::Failure
    } else {
        NonSuccessKind::Error
    });
    status
        .set_message(one_line(&text::shorten(message, 2000)))
        .set_description(description);
    status
}
