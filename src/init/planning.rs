//! Lists the scenarios of a gate, and says which tools can have none.

use std::{collections::HashSet, rc::Rc};

use serde_json::json;

use super::{
    page_scenarios::{contracts_scenario, fallback_scenario},
    scenario::{GateScenario, Part},
    tool_scenario::tool_scenario,
};
use crate::{
    check::Visited,
    explore::{
        Exploration, Explorer, PersonaView, RoleTrial, ScriptAction, Sequence, SitePage,
        errors_of_load, examples_hint, page_groups,
    },
    init::scenario::Actions,
    model::{Event, Fallible, Tool, text},
    scenario::Draft,
};

/// One scenario for each tool that has answered, one for the tools that change the same data, one for each right of another persona, and those of the
/// pages. With `only`, a page gets just its list of tools, and only if it has one of these.
pub async fn plan_gate(
    views: &[PersonaView<'_>],
    role_trials: &[RoleTrial],
    only: &[String],
) -> Fallible<Vec<GateScenario>> {
    let (mut all, mut pages_without_api) = (Vec::new(), HashSet::new());
    for (persona, view) in views.iter().enumerate() {
        let (explorer, mut scenarios) = (&view.explorer, Vec::new());
        for (page, tools) in pages_of(view) {
            if only.is_empty() || tools.iter().any(|tool| only.contains(&tool.name)) {
                scenarios.push(contracts_scenario(explorer, &page, tools));
            }
            if only.is_empty() && pages_without_api.insert(page.path()) {
                scenarios.push(fallback_scenario(explorer, &page, tools).await?);
            }
        }
        scenarios.extend(tool_scenarios(explorer, &view.exploration));
        scenarios.extend(
            role_trials
                .iter()
                .filter(|trial| trial.persona == persona)
                .map(|trial| role_scenario(views, trial)),
        );
        for mut scenario in scenarios {
            pin_clock(explorer, &mut scenario.header);
            all.push(GateScenario {
                persona,
                ..scenario
            });
        }
    }
    Ok(all)
}

/// The first page of each group, with its tools. A page that was explored knows its own noise.
fn pages_of<'a>(view: &'a PersonaView) -> Vec<(Rc<SitePage>, &'a [Tool])> {
    let page = |(group, pages): (usize, Vec<&'a Visited>)| {
        let explored = view
            .exploration
            .pages
            .iter()
            .find(|state| state.page.group == group);
        let errors = errors_of_load(&pages[0].outcome);
        (
            explored.map_or_else(
                || {
                    Rc::new(SitePage {
                        errors,
                        ..SitePage::new(pages[0], group)
                    })
                },
                |state| state.page.clone(),
            ),
            &pages[0].outcome.tools[..],
        )
    };
    page_groups(&view.visited)
        .into_iter()
        .enumerate()
        .map(page)
        .collect()
}

fn tool_scenarios(explorer: &Explorer, exploration: &Exploration) -> Vec<GateScenario> {
    let note = |note| explorer.events.emit(Event::Note(note));
    let (mut scenarios, mut written) = (Vec::new(), HashSet::new());
    for probed in &exploration.tools {
        let name = &probed.tool().name;
        match tool_scenario(explorer, exploration, probed, written.contains(name)) {
            Ok(scenario) => {
                written.insert(name);
                scenarios.push(scenario);
            }
            Err(reason) if probed.has_succeeded() && !written.contains(name) => {
                note(not_verified(probed.tool(), &reason))
            }
            Err(_) => {}
        }
    }
    for (tool, obstacle) in &exploration.failed {
        note(if written.contains(&tool.name) {
            format!(
                "`{}` never succeeded, so its scenario holds only refusals: {obstacle}{}",
                tool.name,
                examples_hint(tool)
            )
        } else {
            not_verified(tool, &format!("it never succeeded: {obstacle}"))
        });
    }
    scenarios.extend(
        exploration
            .sequences
            .iter()
            .map(|sequence| sequence_scenario(explorer, sequence)),
    );
    scenarios
}

fn sequence_scenario(
    explorer: &Explorer,
    Sequence {
        tools,
        state,
        turns,
    }: &Sequence,
) -> GateScenario {
    let mut actions = Actions::default();
    actions.essential(state.setup.clone());
    turns.iter().for_each(|turn| actions.optional(turn.clone()));
    let name = format!("{}: {} in turn", state.page.path(), text::list(tools));
    let words = format!("in turn {}", tools[..2].join(" "));
    GateScenario {
        tool_names: tools.clone(),
        ..GateScenario::new(explorer, &words, name, actions.0)
    }
}

fn role_scenario(views: &[PersonaView], trial: &RoleTrial) -> GateScenario {
    let (explorer, tool) = (&views[trial.persona].explorer, &trial.record.tool);
    let (persona, other) = (
        explorer.persona().unwrap_or_default(),
        views[trial.works_for]
            .explorer
            .persona()
            .unwrap_or_default(),
    );
    let claim = format!(
        "{persona} {} call {}",
        if trial.is_refused { "may not" } else { "may" },
        tool.name
    );
    let mut actions: Vec<(Part, ScriptAction)> = trial
        .actions
        .iter()
        .map(|action| (Part::Essential, action.clone()))
        .collect();
    if let Some((_, call)) = actions.last_mut() {
        *call = call.clone().because(format!(
            "This call works for {other}. The snapshot records what it does for {persona}."
        ));
    }
    let mut scenario = GateScenario::new(explorer, &claim, claim.clone(), actions);
    scenario
        .header
        .settings
        .insert(0, ("covers", json!(tool.name), ""));
    GateScenario {
        tool: Some(Rc::new(tool.clone())),
        is_about_role: true,
        ..scenario
    }
}

pub fn not_verified(tool: &Tool, reason: &str) -> String {
    format!(
        "`{}` is not verified, and has no scenario: {reason}{}",
        tool.name,
        examples_hint(tool)
    )
}

/// A server has its own idea of the day, which a page's clock must not contradict.
fn pin_clock(explorer: &Explorer, draft: &mut Draft) {
    if explorer.defaults.environment.observer.clock.is_none() && !explorer.defaults.uses_server() {
        let start = explorer
            .sample_values
            .now
            .strftime("%Y-%m-%dT%H:%M:%SZ")
            .to_string();
        draft.set(
            "clock",
            json!({"start": start}),
            "The page's clock starts at this time, so the dates in the snapshot stay the same.",
        );
    }
}
