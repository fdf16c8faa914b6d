//! Explores one page from start to end.

use std::{cell::RefCell, time::Duration};

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::{
    confirm::confirm_all,
    demonstration::{Demonstration, demonstrate_all},
    discovery::{Discovery, Lore},
    explorer::{Expedition, Explorer, Trial},
    invention::Inventor,
    navigation::find_lost_tools,
    overlap::find_lost_updates,
    probes::probe,
    recipe::Recipe,
};
use crate::{
    check::Visited,
    model::{Effects, Event, Fallible, text, web_url},
    rules::configure,
    run::RunResult,
    scenario::{Draft, holds_template, path_on_site},
    secrets::{Scrub, Scrubber},
};

/// Absence has no event, so the page is watched for this long. It is enough for a clock that ticks
/// each second.
const IDLE_WINDOW: Duration = Duration::from_millis(1100);
/// What was learned about a page.
pub struct Explored<'a> {
    explorer: Explorer<'a>,
    recipes: Vec<Recipe>,
}

impl Explored<'_> {
    /// The start of any scenario on the page.
    pub fn opening(&self) -> &Draft {
        &self.explorer.opening
    }

    pub fn page(&self) -> String {
        self.explorer.page()
    }

    /// Makes further tries, to find the calls that best show what each tool does.
    pub async fn demonstrations(&self) -> Fallible<Vec<Demonstration<'_>>> {
        demonstrate_all(&self.explorer, &self.recipes).await
    }
}

impl<'a> Expedition<'a> {
    /// `is_excluded` says which links must not be followed.
    pub async fn explore(
        &'a self,
        visited: &Visited,
        is_excluded: &dyn Fn(&str) -> bool,
    ) -> Fallible<Explored<'a>> {
        let mut explorer = self.explorer_for(visited)?;
        let fresh = watch_idle_page(&mut explorer).await?;
        let tools = Discovery::run(&explorer, &fresh).await?.tools;
        self.tell_what_was_left(&tools);
        let mut recipes: Vec<Recipe> = tools.into_values().filter_map(|lore| lore.recipe).collect();
        probe(&explorer, &mut recipes).await?;

        let mut findings = find_lost_tools(&explorer, &fresh, is_excluded).await?;
        findings.extend(find_lost_updates(&explorer, &recipes).await?);
        findings.extend(confirm_all(&explorer).await?);
        let rules = &explorer.opening.to_run(self.project)?.scenario.rules;
        self.events.emit(Event::Found(configure(rules, findings)));
        self.events.emit(Event::Covered(explorer.coverage.take()));
        let worked = recipes.iter().map(|recipe| recipe.call.tool.clone());
        self.explored.borrow_mut().extend(worked);
        Ok(Explored { explorer, recipes })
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
        activity,
        ..
    } = &idle.final_page.last_effects;
    let changes = page
        .iter()
        .map(|change| format!("page: {}", change.subject()));
    let requests = requests
        .iter()
        .filter_map(|request| Some(web_url(&request.url)?.path().to_owned()))
        .filter(|path| path != "/");
    let stored = activity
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
    noise.scrub(&Scrubber::of_secrets(&idle.secrets));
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
