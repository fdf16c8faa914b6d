//! Explores one page from start to end.

use std::{cell::RefCell, time::Duration};

use futures_util::{StreamExt, stream};
use indexmap::IndexMap;
use serde_json::{Value, json};

use super::{
    confirm::confirm,
    discovery::{Discovery, Lore},
    explorer::{Expedition, Explorer, Trial},
    invention::Inventor,
    moves::{Move, Recipe},
    navigation::find_lost_tools,
    overlap::find_lost_update,
    probes::probe,
};
use crate::{
    check::Visited,
    model::{Effects, Event, Fallible, text, web_url},
    rules::configure,
    run::RunResult,
    scenario::{Draft, holds_template, path_on_site},
    snapshot::Scrubber,
};

/// Absence has no event, so the page is watched for this long. It is enough for a clock that ticks
/// each second.
const IDLE_WINDOW: Duration = Duration::from_millis(1100);
/// So many read-only calls are used to tell the page's state.
const MAX_READERS: usize = 2;

/// What was learned about a page.
pub struct Explored {
    /// The start of any scenario on it.
    pub opening: Draft,
    pub page: String,
    pub recipes: Vec<Recipe>,
    /// Read-only calls that work on a fresh page.
    pub readers: Vec<Move>,
}

impl<'a> Expedition<'a> {
    /// `is_excluded` says which links must not be followed.
    pub async fn explore(
        &'a self,
        visited: &Visited,
        is_excluded: &dyn Fn(&str) -> bool,
    ) -> Fallible<Explored> {
        let mut explorer = self.explorer_for(visited)?;
        let fresh = watch_idle_page(&mut explorer).await?;
        let explorer = &explorer;
        let mut tools = Discovery::run(explorer, &fresh).await?.tools;
        probe(explorer, &mut tools.values_mut().collect::<Vec<_>>()).await?;
        self.tell_what_was_left(&tools);
        let recipes: Vec<Recipe> = tools.into_values().filter_map(|lore| lore.recipe).collect();
        let reads_state = |recipe: &&Recipe| {
            recipe.call.tool.only_reads()
                && recipe.is_repeatable
                && recipe.call.input.values == json!({})
                && fresh
                    .outcome
                    .tools
                    .iter()
                    .any(|tool| tool.name == recipe.call.tool.name)
        };
        let readers: Vec<Move> = recipes
            .iter()
            .filter(reads_state)
            .map(|recipe| recipe.call.clone())
            .take(MAX_READERS)
            .collect();

        let mut findings = find_lost_tools(explorer, &fresh, is_excluded).await?;
        for recipe in &recipes {
            findings.extend(find_lost_update(explorer, recipe, &readers).await?);
        }
        let suspicions = explorer.suspicions.take();
        let confirmed: Vec<_> = stream::iter(&suspicions)
            .map(|suspicion| confirm(explorer, suspicion))
            .buffered(self.options.jobs)
            .collect()
            .await;
        for finding in confirmed {
            findings.extend(finding?);
        }
        self.events.emit(Event::Found(configure(
            &explorer.opening.to_run(self.project)?.scenario.rules,
            findings,
        )));
        self.events.emit(Event::Covered(explorer.coverage.take()));
        Ok(Explored {
            opening: explorer.opening.clone(),
            page: explorer.page(),
            recipes,
            readers,
        })
    }

    fn explorer_for(&'a self, visited: &Visited) -> Fallible<Explorer<'a>> {
        let mut opening = Draft::new("explore", "explore".into(), &path_on_site(&visited.url));
        self.options.guard_draft(&mut opening);
        if visited
            .findings
            .iter()
            .any(|finding| finding.rule == "late-registration")
        {
            let names: Vec<&String> = visited
                .outcome
                .tools
                .iter()
                .map(|tool| &tool.name)
                .collect();
            opening.steps.push(json!({"tools": {"include": names}}));
        }
        let clock = opening
            .to_run(self.project)?
            .scenario
            .environment
            .observer
            .clock;
        let now = clock
            .and_then(|clock| jiff::Timestamp::from_millisecond(clock.milliseconds).ok())
            .unwrap_or_else(jiff::Timestamp::now);
        Ok(Explorer {
            expedition: self,
            url: visited.url.clone(),
            opening,
            inventor: Inventor {
                seed: self.options.seed,
                now,
            },
            known: RefCell::new(
                visited
                    .findings
                    .iter()
                    .map(|finding| (finding.rule.clone(), finding.tool.clone()))
                    .collect(),
            ),
            suspicions: RefCell::default(),
            coverage: RefCell::default(),
        })
    }

    fn tell_what_was_left(&self, tools: &IndexMap<String, Lore>) {
        let mut left_out: IndexMap<&str, Vec<&String>> = IndexMap::new();
        for (name, lore) in tools.iter().filter(|(_, lore)| lore.recipe.is_none()) {
            match self.options.objection_to(&lore.tool) {
                Some(objection) => left_out.entry(objection).or_default().push(name),
                None => {
                    let obstacle = lore
                        .obstacle
                        .as_deref()
                        .unwrap_or("no input that fits its schema was tried");
                    self.events
                        .emit(Event::Note(format!("`{name}` never succeeded: {obstacle}")));
                }
            }
        }
        for (objection, names) in left_out {
            self.events.emit(Event::Note(format!(
                "not called: {} ({objection})",
                text::list(names)
            )));
        }
    }
}

/// Sets the explorer to ignore what the page does with no call, and returns the run that showed it.
async fn watch_idle_page(explorer: &mut Explorer<'_>) -> Fallible<RunResult> {
    let wait = json!({"eval": format!("new Promise(resolve => setTimeout(resolve, {}))", IDLE_WINDOW.as_millis())});
    let mut idle = explorer.run(&Trial::of_steps(&[], vec![wait])).await?;
    let Effects {
        page,
        requests,
        happened,
        ..
    } = &idle.aftermath.last_effects;
    let changes = page
        .iter()
        .map(|change| format!("page: {}", change.subject()));
    let requests = requests
        .iter()
        .filter_map(|request| Some(web_url(&request.url)?.path().to_owned()))
        .filter(|path| path != "/");
    let stored = happened
        .storage
        .iter()
        .map(|change| format!("storage: {}", change.place));
    let usable = |texts: Vec<String>| {
        texts
            .into_iter()
            .map(Value::from)
            .filter(|text| !holds_template(text))
    };
    let mut noise: Vec<String> = changes.chain(requests).chain(stored).collect();
    Scrubber::of_secrets(&idle.secrets).texts(&mut noise);
    explorer.opening.add_to(
        "ignore_effects",
        usable(noise),
        "The page does this by itself.",
    );
    let errors = idle
        .outcome
        .page_errors
        .iter()
        .filter(|error| !error.contains("ModelContext"))
        .cloned()
        .collect();
    explorer.opening.add_to(
        "ignore_errors",
        usable(errors),
        "The page threw this with no call. Fix it, and remove this key.",
    );
    explorer.known.borrow_mut().extend(
        idle.findings
            .drain(..)
            .map(|finding| (finding.rule, finding.tool)),
    );
    Ok(idle)
}
