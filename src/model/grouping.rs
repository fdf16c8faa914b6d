//! Joins the findings that have one cause, so that a report tells each cause once.

use indexmap::{IndexMap, IndexSet};

use super::{finding::Finding, text};

/// A message names this many further tools. `occurrences` has them all.
const MAX_NAMED: usize = 25;

impl Finding {
    /// What the findings of one rule have in common if the same fix mends them.
    pub fn cause(&self) -> String {
        let message = match (&self.cause, &self.tool) {
            (Some(cause), _) => return cause.clone(),
            (None, Some(tool)) => self.message.replace(&format!("`{tool}`"), ""),
            (None, None) => self.message.clone(),
        };
        format!("{message} {}", self.help)
    }

    /// The findings that this one stands for, which may be only itself.
    pub fn each_occurrence(&self) -> &[Finding] {
        if self.occurrences.is_empty() {
            std::slice::from_ref(self)
        } else {
            &self.occurrences
        }
    }

    /// Such as `` `limit` of `search` ``.
    fn subject(&self) -> Option<String> {
        let tool = self.tool.as_ref()?;
        Some(match &self.parameter {
            Some(parameter) => format!("`{parameter}` of `{tool}`"),
            None => format!("`{tool}`"),
        })
    }
}

/// Errors come first. A finding that was joined already, as in a shard's report, is joined afresh.
pub fn group_by_cause(findings: &[Finding]) -> Vec<Finding> {
    let mut groups: IndexMap<_, Vec<&Finding>> = IndexMap::new();
    for finding in findings.iter().flat_map(Finding::each_occurrence) {
        let key = (
            &finding.rule,
            finding.severity,
            finding.is_advice,
            finding.cause(),
        );
        groups.entry(key).or_default().push(finding);
    }
    let mut joined: Vec<Finding> = groups.values().map(|group| join(distinct(group))).collect();
    joined.sort_by_key(|finding| finding.severity);
    joined
}

/// One for each tool and parameter, with all the pages that showed it. Findings with no tool are told
/// apart by their place.
fn distinct(group: &[&Finding]) -> Vec<Finding> {
    let mut distinct: IndexMap<Option<String>, Finding> = IndexMap::new();
    for finding in group {
        let known = distinct
            .entry(finding.subject().or(finding.source.clone()))
            .or_insert_with(|| Finding::clone(finding));
        known.is_load_warning &= finding.is_load_warning;
        known.pages.extend(finding.pages.clone());
        if known.scenario.is_none() {
            known.scenario.clone_from(&finding.scenario);
        }
    }
    for finding in distinct.values_mut() {
        finding.pages.sort();
        finding.pages.dedup();
    }
    distinct.into_values().collect()
}

fn join(mut occurrences: Vec<Finding>) -> Finding {
    if occurrences.len() == 1 {
        return occurrences.remove(0);
    }
    let first = occurrences[0].clone();
    let pages: IndexSet<&String> = occurrences
        .iter()
        .flat_map(|finding| &finding.pages)
        .collect();
    let others: Vec<String> = occurrences[1..]
        .iter()
        .filter_map(Finding::subject)
        .collect();
    Finding {
        message: format!("{}{}", first.message, same_holds_for(&others)),
        pages: pages.into_iter().cloned().collect(),
        is_load_warning: occurrences.iter().all(|finding| finding.is_load_warning),
        occurrences,
        ..first
    }
}

fn same_holds_for(others: &[String]) -> String {
    match others.len() {
        0 => String::new(),
        1..=MAX_NAMED => format!("; the same holds for {}", text::list(others)),
        count => format!(
            "; the same holds for {}, and {} more",
            text::list(&others[..MAX_NAMED]),
            count - MAX_NAMED
        ),
    }
}

/// For a finding that is only advice.
pub fn advice_note(finding: &Finding) -> String {
    let (first, others) = finding
        .each_occurrence()
        .split_first()
        .expect("a finding occurs at least once");
    let more = if others.is_empty() {
        String::new()
    } else {
        format!(", and {} more like it", others.len())
    };
    format!(
        "{}{more}; this is only advice, unless you list `{}` under `rules:` in the config",
        first.message, finding.rule
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn found(tool: &str, message: &str, page: &str) -> Finding {
        let message = format!("`{tool}` {message}");
        serde_json::from_value(json!({"rule": "r", "severity": "warning", "message": message, "help": "", "url": page, "pages": [page], "tool": tool})).unwrap()
    }

    fn messages(findings: &[Finding]) -> Vec<String> {
        group_by_cause(findings)
            .into_iter()
            .map(|finding| finding.message)
            .collect()
    }

    #[test]
    fn only_what_holds_for_each_tool_is_joined() {
        let findings = [
            found("a", "is slow", "/"),
            found("b", "is slow", "/"),
            found("a", "is slow", "/x"),
            found("c", "is odd", "/"),
        ];
        assert_eq!(
            messages(&findings),
            ["`a` is slow; the same holds for `b`", "`c` is odd"]
        );
        assert_eq!(group_by_cause(&findings)[0].pages, ["/", "/x"]);
    }

    #[test]
    fn each_tool_is_named_with_its_own_parameter() {
        let undescribed = |tool, parameter: &str| Finding {
            cause: Some("no description".into()),
            parameter: Some(parameter.into()),
            ..found(tool, &format!("does not describe `{parameter}`"), "/")
        };
        assert_eq!(
            messages(&[undescribed("a", "p"), undescribed("b", "q")]),
            ["`a` does not describe `p`; the same holds for `q` of `b`"]
        );
    }

    #[test]
    fn shards_join_as_the_whole_run_would() {
        let findings = ["a", "b", "b", "c"].map(|tool| found(tool, "is slow", "/"));
        let shards: Vec<Finding> = findings.chunks(2).flat_map(group_by_cause).collect();
        let stored: Vec<Finding> = serde_json::from_value(json!(shards)).unwrap();
        assert_eq!(messages(&stored), messages(&findings));
    }
}
