//! Explores a site from start to end, and says what was left out.

use std::rc::Rc;

use futures_util::{StreamExt, TryStreamExt, stream};
use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value, json};

use super::{
    code::SourceMaps,
    confirm::{confirm_all, report_unconfirmed},
    discovery::Discovery,
    explorer::Explorer,
    navigation::find_lost_tools,
    overlap::find_lost_update,
    page::page_groups,
    probes::{ProbedTool, probe},
    shared_ids::id_trials,
    state::{Recipe, State},
    subject::Subject,
};
use crate::{
    check::Visited,
    model::{Event, FailureKind, Fallible, Tool, ToolCoverage, text},
    scenario::flow,
};

/// What was learnt about a site.
#[derive(Default)]
pub struct Exploration {
    /// The first page of each group, freshly opened.
    pub pages: Vec<State>,
    pub tools: Vec<ProbedTool>,
    /// Each tool that may be called and never succeeded, with the reason.
    pub failed: Vec<(Rc<Tool>, String)>,
    /// The calls that succeeded, also those of tools that were not probed.
    pub recipes: Vec<Recipe>,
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
        self.seen_findings.borrow_mut().extend(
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
        let subjects: Vec<&Subject> = discovery
            .subjects
            .iter()
            .filter(|subject| (focus.is_wanted)(&subject.tool))
            .collect();
        self.tell_what_was_not_called(&discovery.subjects, &subjects);
        let mut tools: Vec<ProbedTool> = subjects
            .iter()
            .filter_map(|subject| ProbedTool::new(subject, &discovery.states))
            .collect();

        let pages: Vec<State> = (0..groups.len())
            .filter_map(|group| {
                discovery
                    .states
                    .iter()
                    .find(|state| state.page.group == group)
                    .cloned()
            })
            .collect();
        let mut source_maps = SourceMaps::default();
        if self.options.is_brief {
            tools.iter_mut().for_each(ProbedTool::keep_first_success);
        } else {
            self.look_for_faults(&discovery, &mut tools, &pages, focus)
                .await?;
            source_maps = self.cover_code(&subjects, &tools).await;
        }
        let is_callable = |subject: &&&Subject| {
            subject.recipe.is_none()
                && !subject.is_repeat
                && self.options.consent.objection_to(&subject.tool).is_none()
        };
        let failed = subjects
            .iter()
            .filter(is_callable)
            .map(|subject| {
                (
                    subject.tool.clone(),
                    subject
                        .obstacle
                        .clone()
                        .unwrap_or("no input that fits its schema was tried".into()),
                )
            })
            .collect();
        let recipes = discovery
            .subjects
            .iter()
            .filter_map(|subject| subject.recipe.clone())
            .collect();
        let seen = discovery
            .subjects
            .iter()
            .map(|subject| subject.tool.name.clone())
            .collect();
        Ok(Exploration {
            seen,
            pages,
            tools,
            failed,
            recipes,
            source_maps,
        })
    }

    async fn look_for_faults(
        &self,
        discovery: &Discovery<'_>,
        tools: &mut [ProbedTool],
        pages: &[State],
        focus: &Focus<'_>,
    ) -> Fallible {
        probe(self, tools).await?;
        self.try_all(&id_trials(discovery)).await?;
        confirm_all(self).await?;
        let wanted_pages = pages
            .iter()
            .filter(|page| page.tools.iter().any(|tool| (focus.is_wanted)(tool)));
        stream::iter(wanted_pages)
            .map(Ok)
            .try_for_each_concurrent(self.options.jobs, |page| {
                find_lost_tools(self, page, focus.is_excluded)
            })
            .await?;
        for tool in tools {
            find_lost_update(self, tool).await?;
        }
        confirm_all(self).await
    }

    /// Adds to the coverage how much of each tool's code was reached.
    async fn cover_code(&self, subjects: &[&Subject], tools: &[ProbedTool]) -> SourceMaps {
        let mut maps = SourceMaps::default();
        for subject in subjects.iter().filter(|subject| !subject.is_repeat) {
            let traces = tools
                .iter()
                .find(|probed| Rc::ptr_eq(&probed.recipe.call.tool, &subject.tool))
                .map_or(&subject.traces, |probed| &probed.traces);
            maps.load(traces).await;
            self.coverage.borrow_mut().push(ToolCoverage {
                code: maps.coverage(&subject.tool, traces),
                ..ToolCoverage::of_tool(&subject.tool)
            });
        }
        maps
    }

    fn tell_what_was_not_called(&self, all: &[Subject], wanted: &[&Subject]) {
        let mut left_out: IndexMap<&str, IndexSet<&String>> = IndexMap::new();
        for (objection, subject) in wanted.iter().filter_map(|subject| {
            Some((self.options.consent.objection_to(&subject.tool)?, subject))
        }) {
            left_out
                .entry(objection)
                .or_default()
                .insert(&subject.tool.name);
        }
        let notes = left_out
            .into_iter()
            .map(|(objection, names)| format!("not called: {} ({objection})", text::list(names)));
        let unmatched = self.options.unmatched_skips(
            &all.iter()
                .map(|subject| subject.tool.name.as_str())
                .collect::<Vec<_>>(),
        );
        notes
            .chain(unmatched)
            .for_each(|note| self.events.emit(Event::Note(note)));
    }
}

/// The line of the config that would give a tool an input which works.
pub fn examples_hint(tool: &Tool) -> String {
    let required: Map<String, Value> = tool
        .parameters()
        .filter(|(name, _)| tool.requires(name))
        .map(|(name, _)| (name.clone(), json!("…")))
        .collect();
    if tool.parameters().next().is_none() {
        return String::new();
    }
    format!(
        "; an input that works would help, in the config: examples: {}",
        flow(&json!({&tool.name: [required]}))
    )
}
