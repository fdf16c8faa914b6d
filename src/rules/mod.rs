//! Pure functions from what a page was seen to do, to findings.

mod calls;
mod catalogue;
mod contracts;
mod fallback;
mod forms;
mod origin_trial;
mod registration;
pub mod samples;
mod token;

pub use calls::on_call;
pub use catalogue::{CATALOGUE, find};
pub use fallback::{no_controls, throws};
pub use origin_trial::{Deployment, visitors};
pub use registration::{no_tools, offered_removed_api, suspected_removed_api};

use crate::model::{Document, Finding, Observation, RuleSetting, Severity, Source};

/// The rules that need only a load with the API on.
pub fn on_load(observation: &Observation, deployment: &Deployment) -> Vec<Finding> {
    let mut findings = Vec::new();
    for document in &observation.documents {
        findings.extend(registration::check(document, observation));
        findings.extend(forms::check(document));
        findings.extend(contracts::check_each(document));
        findings.extend(origin_trial::check(document, deployment));
    }
    findings.extend(registration::late(observation));
    findings.extend(contracts::check_together(observation));
    findings
}

/// The level that `rules:` gives a finding, if it names it. `Some(None)` is off.
pub fn configured(settings: &[RuleSetting], finding: &Finding) -> Option<Option<Severity>> {
    let names_tool = |setting: &RuleSetting| finding.tool.as_ref().is_some_and(|tool| setting.tools.contains(tool));
    let mut applicable = settings.iter().rev().filter(|setting| setting.rule == finding.rule);
    let setting = applicable
        .clone()
        .find(|setting| names_tool(setting))
        .or_else(|| applicable.find(|setting| setting.tools.is_empty()));
    setting.map(|setting| setting.severity)
}

pub fn configure(settings: &[RuleSetting], findings: Vec<Finding>) -> Vec<Finding> {
    let adjust = |finding: Finding| {
        Some(Finding { severity: configured(settings, &finding).unwrap_or(Some(finding.severity))?, ..finding })
    };
    findings.into_iter().filter_map(adjust).collect()
}

fn finding(rule: &'static str, document: &Document, message: impl Into<String>, help: impl Into<String>) -> Finding {
    Finding {
        rule: rule.into(),
        severity: find(rule).expect("every rule is in the catalogue").severity,
        message: message.into(),
        help: help.into(),
        url: document.page.url.clone(),
        frame: (!document.frame.top).then(|| document.frame.url.clone()),
        tool: None,
        source: None,
        script: None,
        pages: vec![document.page.url.clone()],
        file: None,
        line: None,
    }
}

impl Finding {
    fn warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    fn of_tool(self, name: &str) -> Self {
        Self { tool: (!name.is_empty()).then(|| name.into()), ..self }
    }

    /// Points at the innermost script that is the site's own code, not a dependency.
    fn at(self, stack: &[Source]) -> Self {
        let Some(script) = stack.iter().find(|source| !source.url.contains("/node_modules/")).or(stack.first()) else {
            return self;
        };
        let origin = |url: &str| url::Url::parse(url).ok().map(|url| url.origin());
        let shown = match url::Url::parse(&script.url) {
            Ok(url) if Some(url.origin()) == origin(&self.url) => {
                let path = percent_encoding::percent_decode_str(&url.path()[1..]).decode_utf8_lossy();
                if url.path().ends_with('/') { format!("{path}index.html") } else { path.into() }
            }
            _ => script.url.clone(),
        };
        Self {
            source: Some(format!("{shown}:{}", script.line)),
            script: Some(script.url.clone()),
            line: Some(script.line),
            ..self
        }
    }
}
