//! The rule about errors and failed requests while a page loads.

use super::rule::Rule;
use crate::model::{Document, Finding, Observation, Severity, Signal, web_url};

pub static LOAD_ERROR: Rule = Rule {
    id: "load-error",
    level: Severity::Warning,
    summary: "A script or a request fails as the page loads",
    help: "fix it, since the tools may depend on it; if it is harmless, list a part of its text \
           under `ignore_errors`",
    checks: &[],
};

/// Only for an observation that ends when the page has loaded. In a scenario, an uncaught error
/// fails the run itself.
pub fn load_errors(observation: &Observation) -> Vec<Finding> {
    let Some(top) = observation.top() else {
        return Vec::new();
    };
    let is_own = |url: &str| {
        web_url(url).is_some_and(|url| url.origin().ascii_serialization() == top.frame.origin)
    };
    let mut findings = Vec::new();
    for request in observation
        .requests
        .iter()
        .filter(|request| is_own(&request.url) && !request.blocked)
    {
        // 401 and 403 are how a healthy site says that nobody is signed in.
        let is_fault = request.has_failed()
            && !matches!(request.status, Some(401 | 403))
            && (request.kind == "Script" || request.is_for_data());
        if is_fault {
            let policy = if request.failure.as_deref() == Some("csp") {
                ", refused by the Content Security Policy"
            } else {
                ""
            };
            let finding = LOAD_ERROR.finding_with(
                top,
                format!("a request failed as the page loaded: {request}{policy}"),
                "serve the file, or fix its address; the tools may depend on it",
            );
            let stops_everything = request.kind == "Script"
                && !observation.documents.iter().any(Document::had_tools)
                && !policy.is_empty();
            findings.push(if stops_everything {
                Finding {
                    severity: Severity::Error,
                    ..finding
                }
            } else {
                finding
            });
        }
    }
    let request_failed = !findings.is_empty();
    for (document, error) in observation
        .errors()
        .filter(|(document, _)| document.frame.origin == top.frame.origin || document.had_tools())
    {
        let stopped_tools = error
            .stack
            .first()
            .is_some_and(|source| document.unfinished_scripts.contains(source));
        // An answer that is not the JSON that was asked for is the failed request's echo.
        if request_failed
            && !stopped_tools
            && ["JSON", "Failed to fetch"]
                .iter()
                .any(|signal| error.message.contains(signal))
        {
            continue;
        }
        let cause = match violated_directive(&document.notes.signals) {
            Some(directive) if error.message.contains("Content Security Policy") => {
                format!("; the Content Security Policy's `{directive}` caused it")
            }
            _ => String::new(),
        };
        let what = if stopped_tools {
            "a script stopped before it had registered its tools"
        } else {
            "the page threw as it loaded"
        };
        let finding = LOAD_ERROR
            .finding(document, format!("{what}: {}{cause}", error.message.trim()))
            .at(&error.stack);
        findings.push(if stopped_tools {
            Finding {
                severity: Severity::Error,
                ..finding
            }
        } else {
            finding
        });
    }
    findings
}

pub fn violated_directive(signals: &[Signal]) -> Option<&str> {
    signals.iter().find_map(|signal| {
        if let Signal::Violation { directive, .. } = signal {
            Some(directive.as_str())
        } else {
            None
        }
    })
}
