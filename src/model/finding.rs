//! A fault that a rule found, and the levels that a user can give to rules.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
        }
    }
}

/// A fault that a rule found.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Finding {
    pub rule: String,
    pub severity: Severity,
    pub message: String,
    pub help: String,
    /// The first page that showed it.
    pub url: String,
    /// The child frame that showed it, if it was not the page itself.
    pub frame: Option<String>,
    pub tool: Option<String>,
    /// A script and line, or a form.
    pub source: Option<String>,
    /// The URL behind `source`.
    #[serde(skip)]
    pub script: Option<String>,
    /// Every page that showed it.
    pub pages: Vec<String>,
    /// The file behind `source`, when the site is a folder.
    pub file: Option<String>,
    pub line: Option<usize>,
    /// From `explore`: the text of the shortest scenario that shows it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scenario: Option<String>,
}

/// Joins the findings that differ only in their page, and puts errors first.
pub fn group_findings(findings: impl IntoIterator<Item = Finding>) -> Vec<Finding> {
    let mut groups: Vec<Finding> = Vec::new();
    let mut positions = HashMap::new();
    for finding in findings {
        // A template's inline script has another file name on each page, yet is one fault.
        let script = finding
            .source
            .clone()
            .filter(|source| source.contains(".js"));
        // Weak checks in two places are two things to mend, though they read alike.
        let script = if finding.rule == "weak-check" {
            finding.source.clone()
        } else {
            script
        };
        let key = (
            finding.rule.clone(),
            finding.message.clone(),
            finding.tool.clone(),
            script,
        );
        let position = *positions.entry(key).or_insert(groups.len());
        match groups.get_mut(position) {
            Some(group) => {
                group.severity = group.severity.min(finding.severity);
                group.pages.extend(finding.pages);
                group.pages.sort();
                group.pages.dedup();
            }
            None => groups.push(finding),
        }
    }
    groups.sort_by_key(|finding| finding.severity);
    groups
}

/// What `rules:` asks for one rule. No severity means off; no tools means all.
#[derive(Debug, Clone)]
pub struct RuleSetting {
    pub rule: String,
    pub severity: Option<Severity>,
    pub tools: Vec<String>,
}
