//! Starter scenarios, from what a site's pages offer.

use crate::consent::Consent;
use std::collections::HashSet;

use serde_json::{Value, json};

use crate::{
    check::Visited,
    inputs::samples,
    model::{Mode, Tool},
    scenario::{Draft, DraftStep, page_words, path_on_site},
    syntax::Data,
};

/// A page that stands for all those with the same tools.
pub struct ToolPage {
    pub path: String,
    pub tools: Vec<Tool>,
    /// Tools come late here, so only a step that names them waits long enough.
    is_late: bool,
    /// The persona that it was seen as.
    pub persona: Option<String>,
}

impl ToolPage {
    pub fn new(visited: &Visited) -> Self {
        let is_late = visited.has_late_tools;
        Self {
            path: path_on_site(&visited.outcome.scenario),
            tools: visited.outcome.tools.clone(),
            is_late,
            persona: visited.outcome.persona.clone(),
        }
    }

    fn draft(&self, words: &str, name: &str) -> Draft {
        let words = format!(
            "{} {} {words}",
            self.persona.as_deref().unwrap_or_default(),
            page_words(&self.path)
        );
        let mut draft = Draft::new(
            &words,
            format!("{}: {name}", self.path),
            vec![DraftStep::open(&self.path)],
        );
        self.persona
            .iter()
            .for_each(|persona| draft.set("as", json!(persona), ""));
        draft
    }

    fn call(&self, tool: &Tool, args: Value) -> DraftStep {
        let is_shared = self
            .tools
            .iter()
            .filter(|other| other.name == tool.name)
            .count()
            > 1;
        DraftStep::new(
            "call",
            &json!({"tool": if is_shared { &tool.agent.name } else { &tool.name }, "args": args}),
        )
    }
}

/// Two scenarios for each page, a call of each read-only tool that is not skipped, and a suggestion for
/// each tool that acts.
pub fn from_pages(pages: &[ToolPage], consent: &Consent) -> Vec<Draft> {
    let mut drafts = Vec::new();
    let mut covered = HashSet::new();
    for page in pages {
        let mut contracts = page.draft("tools", "the tools' contracts");
        contracts.steps.push(DraftStep::new(
            "tools",
            &json!({"exactly": page.tools.iter().map(|tool| &tool.name).collect::<Vec<_>>()}),
        ));
        let mut fallback = page.draft("without api", "what people get with no WebMCP");
        fallback.mode = Mode::Off;
        fallback.steps.push(DraftStep::new("tree", &json!({})));
        let mut calls = Vec::new();
        for tool in page.tools.iter().filter(|tool| {
            !consent.skipped_tools.contains(&tool.name)
                && !tool.debugging
                && covered.insert((&tool.name, tool.contract()))
        }) {
            let sample = samples::valid(tool.input_schema.as_ref());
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

fn unsuggested(tool: &Tool, call: &DraftStep) -> Vec<String> {
    vec![
        String::new(),
        format!("Choose the input of {}:", tool.name),
        format!("  - {call}"),
    ]
}

fn skeleton(tool: &Tool, mut call: DraftStep) -> Vec<String> {
    if tool.annotations.consequential {
        call.fields.set("consent", Data::literal(&json!(true)));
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
        format!("        - {call}"),
        "      screen:".into(),
        "        - click: { role: button, name: \"…\" }".into(),
        "  - expect: { role: status, text: { $contains: \"…\" } }".into(),
    ]
}
