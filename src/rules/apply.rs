//! Applies the catalogue, drops findings that only echo another, and gives the rest the levels that
//! the user set.

use super::{
    acceptance::OPENS_MISSING_PAGE,
    calls::{CALL_FAILED, NEEDS_GESTURE, THROWS_AFTER_ANSWER},
    catalogue::CATALOGUE,
    consistency::FAILS_AFTER_ACTING,
    deployment::Deployment,
    load::LOAD_ERROR,
    origin_trial::ORIGIN_TRIAL,
    registration::{BLOCKED_BY_POLICY, REGISTRATION_REJECTED},
    removed_api::{REMOVED_API, removed_api_in},
    results::{ERROR_AS_SUCCESS, RESULT_EMPTY, RESULT_NOT_JSON},
    rule::{CallView, Check, DocumentView, Fault, Rule, ToolView},
};
use crate::model::{CallRecord, Finding, Observation, RuleSetting, Severity};

/// A finding of the first rule explains those of the second on the same tool, or in the same place.
static CAUSES: [(&Rule, &Rule); 9] = [
    (&OPENS_MISSING_PAGE, &ERROR_AS_SUCCESS),
    (&CALL_FAILED, &FAILS_AFTER_ACTING),
    (&RESULT_NOT_JSON, &CALL_FAILED),
    (&RESULT_NOT_JSON, &RESULT_EMPTY),
    (&NEEDS_GESTURE, &CALL_FAILED),
    (&NEEDS_GESTURE, &THROWS_AFTER_ANSWER),
    (&REMOVED_API, &LOAD_ERROR),
    (&REGISTRATION_REJECTED, &LOAD_ERROR),
    (&BLOCKED_BY_POLICY, &LOAD_ERROR),
];

/// The rules that need only a load with the API on.
pub fn findings_on_load(observation: &Observation, deployment: &Deployment) -> Vec<Finding> {
    let mut findings = Vec::new();
    for document in &observation.documents {
        let declared = document.notes.accepted();
        let mut tools = document.native_tools();
        tools.extend(
            document
                .retired
                .values()
                .filter(|tool| !document.tools.contains_key(&tool.name))
                .cloned(),
        );
        // A tool for debugging is not meant for agents.
        let views: Vec<ToolView> = tools
            .iter()
            .filter(|tool| !tool.debugging)
            .map(|tool| ToolView {
                tool,
                registration: declared.get(tool.name.as_str()).copied(),
                document,
            })
            .collect();
        for (rule, check) in all_checks() {
            match check {
                Check::Document(check) => findings.extend(check(&DocumentView {
                    document,
                    observation,
                    deployment,
                })),
                Check::Tool(check) => {
                    findings.extend(views.iter().flat_map(|view| {
                        check(view).into_iter().map(|fault| rule.about(view, fault))
                    }))
                }
                _ => {}
            }
        }
    }
    for (_, check) in all_checks() {
        if let Check::Page(check) = check {
            findings.extend(check(observation));
        }
    }
    without_echoes(findings)
}

/// `explores` says whether a rule that is meant for `explore` applies. A call that the harness
/// blocked is not judged.
pub fn findings_on_call(
    call: &CallRecord,
    all: &[CallRecord],
    observation: &Observation,
    explores: &dyn Fn(&Rule) -> bool,
) -> Vec<Finding> {
    let document = call
        .document
        .and_then(|index| observation.documents.get(index));
    let Some(document) = document else {
        return Vec::new();
    };
    if call.effects.was_blocked() {
        return Vec::new();
    }
    let (view, tool) = (
        CallView {
            call,
            all,
            document,
        },
        ToolView::new(&call.tool, document),
    );
    let mut findings = Vec::new();
    for (rule, check) in all_checks() {
        let fault = match check {
            Check::Call(check) => check(&view),
            Check::ExploredCall(check) if explores(rule) => check(&view),
            _ => None,
        };
        findings.extend(fault.map(|fault| {
            rule.about(
                &tool,
                Fault {
                    message: format!("`{}` {}", call.tool.name, fault.message),
                    ..fault
                },
            )
        }));
    }
    findings
        .iter_mut()
        .for_each(|finding| finding.step = Some(call.step));
    let removed = call
        .error()
        .and_then(|error| removed_api_in(&error, document));
    findings.extend(removed.map(|finding| {
        finding.of_tool(&call.tool.name).at(tool
            .registration
            .map_or(&[], |registration| &registration.stack))
    }));
    without_echoes(findings)
}

fn all_checks() -> impl Iterator<Item = (&'static Rule, &'static Check)> {
    CATALOGUE
        .iter()
        .flat_map(|rule| rule.checks.iter().map(move |check| (*rule, check)))
}

pub fn without_echoes(mut findings: Vec<Finding>) -> Vec<Finding> {
    for (cause, echo) in CAUSES {
        let causes: Vec<Finding> = findings
            .iter()
            .filter(|finding| cause.raised(finding))
            .cloned()
            .collect();
        let explains = |cause: &Finding, other: &Finding| {
            (&cause.url, &cause.frame) == (&other.url, &other.frame)
                && (other.tool.is_none() || other.tool == cause.tool)
        };
        findings.retain(|finding| {
            !echo.raised(finding) || !causes.iter().any(|cause| explains(cause, finding))
        });
    }
    findings
}

/// Whether these findings say why a site has no tools, so that `no-tools` would only echo them.
pub fn explain_missing(findings: &[Finding]) -> bool {
    findings
        .iter()
        .any(|finding| finding.severity == Severity::Error && !ORIGIN_TRIAL.raised(finding))
}

/// The level that `rules:` gives a finding, if it names it. `Some(None)` is off.
pub fn configured_level(settings: &[RuleSetting], finding: &Finding) -> Option<Option<Severity>> {
    let names_tool = |setting: &&RuleSetting| {
        finding
            .tool
            .as_ref()
            .is_some_and(|tool| setting.tools.contains(tool))
    };
    let mut applicable = settings
        .iter()
        .rev()
        .filter(|setting| setting.rule == finding.rule);
    let setting = applicable
        .clone()
        .find(names_tool)
        .or_else(|| applicable.find(|setting| setting.tools.is_empty()));
    setting.map(|setting| setting.severity)
}

pub fn configure(settings: &[RuleSetting], findings: Vec<Finding>) -> Vec<Finding> {
    let adjust = |finding: Finding| match configured_level(settings, &finding) {
        Some(level) => Some(Finding {
            severity: level?,
            is_advice: false,
            is_load_warning: false,
            ..finding
        }),
        None => Some(finding),
    };
    findings.into_iter().filter_map(adjust).collect()
}
