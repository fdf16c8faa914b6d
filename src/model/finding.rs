//! A fault that a rule found, and the levels that a user can give to rules.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use super::text;

/// How grave a finding is. The graver one sorts first.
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
    /// The position of the step that began the call which showed it.
    #[serde(skip)]
    pub step: Option<usize>,
    /// It is only worth a note, unless the config names its rule.
    #[serde(skip)]
    pub is_advice: bool,
    /// Findings of one rule that share it are mended by one change.
    #[serde(skip)]
    pub cause: Option<String>,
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

/// Keeps the first of the findings that have one cause, and names the others' tools in it.
pub fn join_by_cause(findings: Vec<Finding>) -> Vec<Finding> {
    let mut joined: Vec<(Finding, IndexSet<String>)> = Vec::new();
    for finding in findings {
        match joined.iter_mut().find(|(first, _)| {
            finding.cause.is_some()
                && (&first.rule, &first.cause) == (&finding.rule, &finding.cause)
        }) {
            Some((first, others)) => {
                others.extend(
                    finding
                        .tool
                        .filter(|tool| Some(tool) != first.tool.as_ref())
                        .map(|tool| format!("`{tool}`")),
                );
                first.pages = first
                    .pages
                    .drain(..)
                    .chain(finding.pages)
                    .collect::<IndexSet<_>>()
                    .into_iter()
                    .collect();
            }
            None => joined.push((finding, IndexSet::new())),
        }
    }
    let with_others = |(finding, others): (Finding, IndexSet<String>)| {
        if others.is_empty() {
            finding
        } else {
            Finding {
                message: format!(
                    "{}; the same holds for {}",
                    finding.message,
                    text::list(others)
                ),
                ..finding
            }
        }
    };
    joined.into_iter().map(with_others).collect()
}

/// One note for each rule, with its first finding as the example.
pub fn advice_notes(advice: &[Finding]) -> Vec<String> {
    let mut by_rule: IndexMap<&str, Vec<&Finding>> = IndexMap::new();
    advice
        .iter()
        .for_each(|finding| by_rule.entry(&finding.rule).or_default().push(finding));
    let note = |(rule, findings): (&str, Vec<&Finding>)| {
        let more = if findings.len() > 1 {
            format!(", and {} more like it", findings.len() - 1)
        } else {
            String::new()
        };
        format!(
            "{}{more}; name `{rule}` under `rules:` to get each as a finding",
            findings[0].message
        )
    };
    by_rule.into_iter().map(note).collect()
}
