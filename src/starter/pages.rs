//! Starter scenarios, from what a site's pages offer.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::{
    check::Visited,
    model::{Mode, Tool},
    rules::samples,
    scenario::{Draft, holds_template, path_on_site, step_text},
};

pub struct ToolPage {
    pub path: String,
    pub tools: Vec<Tool>,
    /// Tools come late here, so only a step that names them waits long enough.
    is_late: bool,
}

/// The words of a page's path, for the name of a file.
pub fn page_words(path: &str) -> String {
    let stem = path
        .split(['?', '#'])
        .next()
        .unwrap_or_default()
        .trim_end_matches(".html")
        .trim_matches('/');
    percent_encoding::percent_decode_str(if stem.is_empty() { "index" } else { stem })
        .decode_utf8_lossy()
        .into()
}

/// The first page with each set of contracts. Pages whose tools only share their names are told
/// apart.
pub fn distinct_pages(visited: &[Visited]) -> Vec<&Visited> {
    let mut seen = HashSet::new();
    let contracts = |page: &Visited| {
        page.outcome
            .tools
            .iter()
            .map(|tool| (tool.name.clone(), tool.contract()))
            .collect::<Vec<_>>()
    };
    visited
        .iter()
        .filter(|page| !page.outcome.tools.is_empty() && seen.insert(contracts(page)))
        .collect()
}

impl ToolPage {
    pub fn new(visited: &Visited) -> Self {
        let is_late = visited
            .findings
            .iter()
            .any(|finding| finding.rule == "late-registration");
        Self {
            path: path_on_site(&visited.outcome.scenario),
            tools: visited.outcome.tools.clone(),
            is_late,
        }
    }

    fn draft(&self, words: &str, name: &str) -> Draft {
        Draft::new(
            &format!("{} {words}", page_words(&self.path)),
            format!("{}: {name}", self.path),
            &self.path,
        )
    }

    fn call(&self, tool: &Tool, args: Value) -> Value {
        let is_shared = self
            .tools
            .iter()
            .filter(|other| other.name == tool.name)
            .count()
            > 1;
        json!({"call": {"tool": if is_shared { &tool.agent.name } else { &tool.name }, "args": args}})
    }
}

/// `with_calls` adds a call of each read-only tool, and a suggestion for each of the others.
pub fn from_pages(pages: &[ToolPage], with_calls: bool) -> Vec<Draft> {
    let mut drafts = Vec::new();
    let mut covered = HashSet::new();
    for page in pages {
        let mut contracts = page.draft("tools", "the tools' contracts");
        contracts
            .steps
            .push(json!({"tools": {"exactly": page.tools.iter().map(|tool| &tool.name).collect::<Vec<_>>()}}));
        let mut fallback = page.draft("without api", "what people get with no WebMCP");
        fallback.mode = Mode::Off;
        fallback.steps.push(json!({"tree": {}}));
        let mut calls = Vec::new();
        for tool in page
            .tools
            .iter()
            .filter(|tool| with_calls && covered.insert((&tool.name, tool.contract())))
        {
            let sample = samples::valid(tool.input_schema.as_ref())
                .filter(|sample| !holds_template(&sample.args));
            let only_reads = tool.only_reads();
            match sample {
                Some(sample) if only_reads && sample.suggested => {
                    let mut draft = page.draft(&tool.name, &format!("{} answers", tool.name));
                    draft
                        .steps
                        .extend(page.is_late.then(|| contracts.steps[1].clone()));
                    draft.steps.push(page.call(tool, sample.args));
                    calls.push(draft);
                }
                _ => {
                    let call = page.call(tool, sample.map_or(json!({}), |sample| sample.args));
                    contracts.notes.extend(only_reads.then(|| {
                        format!(
                            "`{}` is not called: its schema suggests no input; choose one there",
                            tool.name
                        )
                    }));
                    contracts.suggestions.extend(if only_reads {
                        unsuggested(tool, &call)
                    } else {
                        skeleton(tool, call)
                    });
                }
            }
        }
        drafts.extend([contracts, fallback].into_iter().chain(calls));
    }
    drafts
}

fn unsuggested(tool: &Tool, call: &Value) -> Vec<String> {
    vec![
        String::new(),
        format!("Choose the input of {}:", tool.name),
        format!("  - {}", step_text(call)),
    ]
}

fn skeleton(tool: &Tool, mut call: Value) -> Vec<String> {
    if tool.annotations.consequential {
        call["call"]["consent"] = true.into();
    }
    vec![
        String::new(),
        format!(
            "{} acts, so it was not called. To prove it by tool and by screen, copy this into",
            tool.name
        ),
        "a scenario with `modes: [native, off]`, and fill it in:".into(),
        "  - paths:".into(),
        "      tool:".into(),
        format!("        - {}", step_text(&call)),
        "      screen:".into(),
        "        - click: { role: button, name: \"…\" }".into(),
        "  - expect: { role: status, text: { $contains: \"…\" } }".into(),
    ]
}
