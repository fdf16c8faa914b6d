//! A page to explore: how to get there, and what it does with no call.

use std::time::Duration;

use indexmap::IndexMap;
use serde_json::json;

use crate::{
    check::{Visited, address_pattern},
    driver::WriteGuard,
    model::{Change, Effects, RunOutcome, web_url},
    run::RunResult,
    scenario::{Draft, DraftStep, path_on_site},
};

/// How long a page is left alone, to see what it does by itself. No event says that nothing will happen, so this is a
/// fixed time. It is enough for a clock that ticks each second.
const IDLE_WINDOW: Duration = Duration::from_millis(1100);

/// One page of the site.
#[derive(Clone, Default)]
pub struct SitePage {
    pub url: String,
    /// Pages that offer the same tools share it.
    pub group: usize,
    /// The steps that lead there.
    pub opening: Vec<DraftStep>,
    /// The entries of `ignore_effects` for what it does by itself.
    pub noise: Vec<String>,
    /// What it throws by itself.
    pub errors: Vec<String>,
}

/// The pages that offer tools, grouped by their contracts. The first page of a group is the one that is explored. Of
/// several pages of one kind the second is put first, since a wrong index often still finds the first.
pub fn page_groups(visited: &[Visited]) -> Vec<Vec<&Visited>> {
    let mut groups: IndexMap<String, Vec<&Visited>> = IndexMap::new();
    for page in visited.iter().filter(|page| !page.outcome.tools.is_empty()) {
        let contracts: Vec<_> = page
            .outcome
            .tools
            .iter()
            .map(|tool| (&tool.name, tool.contract()))
            .collect();
        groups
            .entry(json!(contracts).to_string())
            .or_default()
            .push(page);
    }
    let mut groups: Vec<Vec<&Visited>> = groups.into_values().collect();
    for group in &mut groups {
        // Only pages of one kind, such as the tickets of a list, have a middle.
        if group.len() > 2
            && group
                .iter()
                .all(|page| address_pattern(&page.url) == address_pattern(&group[0].url))
        {
            group.swap(0, 1);
        }
    }
    groups
}

/// The uncaught errors that a page has with no call. One about the API is a tool's, so it is never ignored.
pub fn errors_of_load(outcome: &RunOutcome) -> Vec<String> {
    outcome
        .page_errors
        .iter()
        .filter(|error| !error.contains("ModelContext"))
        .cloned()
        .collect()
}

impl SitePage {
    pub fn new(visited: &Visited, group: usize) -> Self {
        let (start, links) = visited.route.to(&visited.url);
        let guard = visited.route.is_followed.then_some(WriteGuard::Everywhere);
        let mut opening = vec![DraftStep {
            guard,
            ..DraftStep::open(&path_on_site(start))
        }];
        opening.extend(links.iter().map(|name| DraftStep::follow_link(name)));
        if visited.has_late_tools {
            let names: Vec<&String> = visited
                .outcome
                .tools
                .iter()
                .map(|tool| &tool.name)
                .collect();
            opening.push(
                DraftStep::new("tools", &json!({"include": names}))
                    .because("Waits for the tools, which the page registers late."),
            );
        }
        Self {
            url: visited.url.clone(),
            group,
            opening,
            ..Self::default()
        }
    }

    /// Another page of the same kind, which is taken to do the same by itself.
    pub fn sibling(&self, visited: &Visited) -> Self {
        Self {
            noise: self.noise.clone(),
            errors: self.errors.clone(),
            ..Self::new(visited, self.group)
        }
    }

    /// Its path, with a `*` for each id if it is reached by links.
    pub fn path(&self) -> String {
        if self.is_reached_by_link() {
            address_pattern(&self.url)
        } else {
            path_on_site(&self.url)
        }
    }

    pub fn is_reached_by_link(&self) -> bool {
        self.opening.iter().any(|step| step.key == "click")
    }

    /// The step in which the page is left to itself.
    pub fn idle_step() -> DraftStep {
        DraftStep::new(
            "eval",
            &json!(format!(
                "new Promise(resolve => setTimeout(resolve, {}))",
                IDLE_WINDOW.as_millis()
            )),
        )
    }

    /// `idle` is a run that ended with the idle step.
    pub fn learn_noise(&mut self, idle: &RunResult) {
        let Effects {
            changes,
            requests,
            activity,
            ..
        } = &idle.final_page.last_effects;
        let changed = changes
            .iter()
            .filter_map(Change::fact)
            .map(|fact| format!("element: {}", fact.element));
        let paths = requests
            .iter()
            .filter(|request| request.acts())
            .filter_map(|request| Some(web_url(&request.url)?.path().to_owned()))
            .filter(|path| path != "/");
        let stored = activity
            .storage
            .iter()
            .map(|change| format!("storage: {}", change.place));
        self.noise = changed.chain(paths).chain(stored).collect();
        self.errors = errors_of_load(&idle.outcome);
    }

    /// Makes a scenario overlook what the page throws by itself.
    pub fn add_settings_to(&self, draft: &mut Draft) {
        draft.add_to(
            "ignore_errors",
            self.errors.iter().map(|error| json!(error)),
            "The page threw this with no call. Fix it, and remove this key.",
        );
    }
}
