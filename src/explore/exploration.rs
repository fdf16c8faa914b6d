//! Explores a site from start to end, and says what was left out.

use std::rc::Rc;

use futures_util::{StreamExt, TryStreamExt};
use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value, json};

use super::{
    code::SourceMaps,
    confirm::{confirm_all, report_unconfirmed},
    discovered_tool::DiscoveredTool,
    discovery::Discovery,
    explorer::Explorer,
    navigation::find_tools_lost_by_navigation,
    overlap::find_lost_update,
    page::page_groups,
    probed_tool::ProbedTool,
    probes::probe,
    shared_ids::id_trials,
    state::{BaseCall, State},
};
use crate::{
    check::Visited,
    explore::{
        Sequence, follow_ups::searches_after, later_pages::Routes, order::find_order_dependence,
        other_pages::tools_that_differ, sequences::sequences,
    },
    model::{Event, FailureKind, Fallible, Tool, ToolCoverage, enum_values, text},
    scenario::flow,
};

/// What was learnt about a site.
#[derive(Default)]
pub struct Exploration {
    /// The first page of each group, freshly opened.
    pub pages: Vec<State>,
    /// A tool stands here once more for each page on which it answers otherwise.
    pub tools: Vec<ProbedTool>,
    pub sequences: Vec<Sequence>,
    /// Each tool that may be called and never succeeded, with the reason.
    pub failed: Vec<(Rc<Tool>, String)>,
    /// The calls that succeeded, also those of tools that were not probed.
    pub base_calls: Vec<BaseCall>,
    pub source_maps: SourceMaps,
    /// The name of every tool that was seen.
    pub seen: Vec<String>,
}

/// Which parts of a site an exploration is about.
pub struct Focus<'a> {
    /// Other tools are only called to prepare for these.
    pub is_wanted: &'a dyn Fn(&Tool) -> bool,
    /// Links that must not be followed.
    pub is_excluded: &'a dyn Fn(&str) -> bool,
}

impl Explorer<'_> {
    pub async fn explore(&self, visited: &[Visited], focus: &Focus<'_>) -> Fallible<Exploration> {
        self.settled_findings.borrow_mut().extend(
            visited
                .iter()
                .flat_map(|page| &page.findings)
                .map(|finding| (finding.rule.clone(), finding.tool.clone())),
        );
        let explored = self.search(&page_groups(visited), focus).await;
        if explored
            .as_ref()
            .is_err_and(|failure| failure.kind == FailureKind::Stopped)
        {
            report_unconfirmed(self);
        }
        self.budget
            .notes()
            .into_iter()
            .for_each(|note| self.events.emit(Event::Note(note)));
        explored
    }

    async fn search(&self, groups: &[Vec<&Visited>], focus: &Focus<'_>) -> Fallible<Exploration> {
        let discovery = Discovery::run(self, groups).await?;
        let discovered_tools: Vec<&DiscoveredTool> = discovery
            .discovered_tools
            .iter()
            .filter(|discovered| (focus.is_wanted)(&discovered.tool))
            .collect();
        self.note_uncalled_tools(&discovery.discovered_tools, &discovered_tools);
        let probed = |discovered: &&DiscoveredTool| {
            let base_call = match &discovered.base_call {
                Some(base_call) => base_call.clone(),
                None if self.options.stops_at_first_success => return None,
                // A tool that never succeeded is still probed, to see what it refuses.
                None => discovered.refusal.clone()?,
            };
            let state = discovery.states[base_call.state].clone();
            Some(ProbedTool::new(base_call, state, discovered.traces.clone()))
        };
        let first_of = |group| {
            discovery
                .states
                .iter()
                .find(|state| state.page.group == group)
                .cloned()
        };
        let mut found = Exploration {
            pages: (0..groups.len()).filter_map(first_of).collect(),
            tools: discovered_tools.iter().filter_map(probed).collect(),
            failed: self.failures(&discovered_tools),
            base_calls: discovery
                .discovered_tools
                .iter()
                .filter_map(|discovered| discovered.base_call.clone())
                .collect(),
            seen: discovery
                .discovered_tools
                .iter()
                .map(|discovered| discovered.tool.name.clone())
                .collect(),
            ..Exploration::default()
        };
        if self.options.stops_at_first_success {
            found
                .tools
                .iter_mut()
                .for_each(ProbedTool::use_base_call_if_no_cases);
        } else {
            self.vary_calls(&discovery, &mut found).await?;
            self.look_for_faults(&discovery, &found, focus).await?;
            found.source_maps = self.cover_code(&discovered_tools, &found.tools).await;
        }
        Ok(found)
    }

    fn failures(&self, discovered_tools: &[&DiscoveredTool]) -> Vec<(Rc<Tool>, String)> {
        let is_callable = |discovered: &&&DiscoveredTool| {
            discovered.base_call.is_none()
                && self
                    .options
                    .consent
                    .objection_to(&discovered.tool)
                    .is_none()
        };
        let failure = |discovered: &&DiscoveredTool| {
            let failure_reason = discovered
                .failure_reason
                .as_deref()
                .unwrap_or("no input that fits its schema was tried");
            (discovered.tool.clone(), failure_reason.into())
        };
        discovered_tools
            .iter()
            .filter(is_callable)
            .map(failure)
            .collect()
    }

    /// Makes the calls from which a gate chooses its own.
    async fn vary_calls(&self, discovery: &Discovery<'_>, found: &mut Exploration) -> Fallible {
        probe(
            self,
            &mut found.tools,
            &Routes::new(&found.base_calls, &discovery.states),
        )
        .await?;
        for tool in &mut found.tools {
            tool.searches = searches_after(self, tool, &found.base_calls);
        }
        found.sequences = sequences(self, &found.tools);
        let elsewhere = tools_that_differ(self, &found.tools, &found.pages).await?;
        found.tools.extend(elsewhere);
        Ok(())
    }

    async fn look_for_faults(
        &self,
        discovery: &Discovery<'_>,
        found: &Exploration,
        focus: &Focus<'_>,
    ) -> Fallible {
        let Exploration {
            pages,
            tools,
            sequences,
            ..
        } = found;
        self.report_progress("looking for faults", 0, tools.len());
        let checks = tools
            .iter()
            .flat_map(ProbedTool::checks)
            .chain(sequences.iter().map(Sequence::trial));
        self.try_all(&checks.chain(id_trials(discovery)).collect::<Vec<_>>())
            .await?;
        confirm_all(self).await?;
        let wanted_pages = pages
            .iter()
            .filter(|page| page.tools.iter().any(|tool| (focus.is_wanted)(tool)));
        let jobs = &self.harness.jobs;
        jobs.as_they_end(
            wanted_pages.map(|page| find_tools_lost_by_navigation(self, page, focus.is_excluded)),
        )
        .try_collect::<()>()
        .await?;
        let mut examined = jobs
            .as_they_end(tools.iter().map(async |tool| {
                find_lost_update(self, tool).await?;
                find_order_dependence(self, tool).await
            }))
            .enumerate();
        while let Some((position, verdict)) = examined.next().await {
            verdict?;
            self.report_progress("looking for faults", position + 1, tools.len());
        }
        confirm_all(self).await
    }

    /// Adds to the coverage how much of each tool's code was reached, and which parameters were shown to matter.
    async fn cover_code(
        &self,
        discovered_tools: &[&DiscoveredTool],
        tools: &[ProbedTool],
    ) -> SourceMaps {
        let (mut maps, mut bundled) = (SourceMaps::default(), IndexSet::new());
        for DiscoveredTool { tool, traces, .. } in discovered_tools {
            let probed = tools
                .iter()
                .find(|probed| Rc::ptr_eq(&probed.base_call.call.tool, tool));
            let traces = probed.map_or(traces, |probed| &probed.traces);
            maps.load(traces).await;
            let mut coverage = ToolCoverage {
                code: maps.coverage(tool, traces),
                ..ToolCoverage::of_tool(tool)
            };
            if coverage.code.is_none() && traces.iter().any(|trace| !trace.functions.is_empty()) {
                bundled.insert(&tool.name);
            }
            if let Some(unproven) = probed.map(ProbedTool::unproven_parameters) {
                coverage.prove(
                    tool.parameters()
                        .map(|(name, _)| name)
                        .filter(|name| !unproven.contains(name))
                        .cloned(),
                );
            }
            self.coverage.borrow_mut().push(coverage);
        }
        if !bundled.is_empty() {
            let tools = text::list(bundled);
            self.events.emit(Event::Note(format!(
                "build with source maps to see which lines of these tools no call has reached: {tools}; \
                 without them, your code cannot be told from the libraries in its bundle"
            )));
        }
        maps
    }

    fn note_uncalled_tools(&self, all: &[DiscoveredTool], wanted: &[&DiscoveredTool]) {
        let mut left_out: IndexMap<&str, IndexSet<&String>> = IndexMap::new();
        for (objection, discovered) in wanted.iter().filter_map(|discovered| {
            Some((
                self.options.consent.objection_to(&discovered.tool)?,
                discovered,
            ))
        }) {
            left_out
                .entry(objection)
                .or_default()
                .insert(&discovered.tool.name);
        }
        let notes = left_out
            .into_iter()
            .map(|(objection, names)| format!("not called: {} ({objection})", text::list(names)));
        let unmatched = self.options.unmatched_skips(
            &all.iter()
                .map(|discovered| discovered.tool.name.as_str())
                .collect::<Vec<_>>(),
        );
        notes
            .chain(unmatched)
            .for_each(|note| self.events.emit(Event::Note(note)));
    }
}

/// Advice for a tool that never succeeded, if it takes any input.
pub fn examples_hint(tool: &Tool) -> String {
    if tool.parameters().next().is_none() {
        return String::new();
    }
    let needs_none = !tool.parameters().any(|(name, _)| tool.requires(name));
    format!(
        "; an input that works would help, in the config: {}",
        examples_entry(tool, |_| needs_none)
    )
}

/// A line of the config to fill in. It has the tool's required parameters, and the wanted ones.
pub fn examples_entry(tool: &Tool, is_wanted: impl Fn(&str) -> bool) -> String {
    let parameters = tool
        .parameters()
        .filter(|(name, _)| tool.requires(name) || is_wanted(name));
    let input: Map<String, Value> = parameters
        .map(|(name, schema)| (name.clone(), blank_for(schema)))
        .collect();
    format!("examples: {}", flow(&json!({&tool.name: [input]})))
}

/// A value of the schema's shape.
fn blank_for(schema: &Value) -> Value {
    match schema["type"].as_str() {
        Some("array") => json!([blank_for(&schema["items"])]),
        Some("object") => {
            let properties = schema["properties"].as_object().into_iter().flatten();
            properties
                .map(|(name, schema)| (name.clone(), blank_for(schema)))
                .collect()
        }
        Some("integer" | "number") => schema.get("minimum").cloned().unwrap_or(json!(1)),
        Some("boolean") => json!(true),
        _ => enum_values(schema).into_iter().next().unwrap_or(json!("…")),
    }
}
