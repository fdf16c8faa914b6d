//! The scenarios of a page as a whole: its tools' contracts, and what people get with no WebMCP.

use std::{collections::HashSet, rc::Rc};

use indexmap::{IndexMap, IndexSet};
use serde_json::json;

use super::scenario::{GateScenario, Part};
use crate::{
    explore::{Explorer, ScriptAction, SitePage},
    model::{Control, Fallible, Mode, Tool, text, words},
    scenario::page_words,
};

/// So many controls are named in a comment.
const MAX_NAMED: usize = 4;

pub fn contracts_scenario(
    explorer: &Explorer,
    page: &Rc<SitePage>,
    tools: &[Tool],
) -> GateScenario {
    // For a persona the snapshot alone holds the list, since it can say which right came or went.
    let names = explorer.persona().map_or(
        json!({"exactly": tools.iter().map(|tool| &tool.name).collect::<Vec<_>>()}),
        |_| json!({}),
    );
    let listing = ScriptAction::step("tools", names)
        .because("The snapshot has all that an agent is told about each.");
    let actions = [ScriptAction::visit(page), listing].map(|action| (Part::Essential, action));
    let (words, path) = (
        format!(
            "{} {} tools",
            explorer.persona().unwrap_or_default(),
            page_words(&page.path())
        ),
        page.path(),
    );
    GateScenario {
        listed: tools.iter().map(|tool| tool.name.clone()).collect(),
        ..GateScenario::new(
            explorer,
            &words,
            format!("{path}: the tools' contracts"),
            actions.into(),
        )
    }
}

/// It holds the controls with which a person does what the tools do. Wording and layout are left to
/// the designer, so they are counted by role, and only a form's fields are named.
pub async fn fallback_scenario(
    explorer: &Explorer<'_>,
    own: &SitePage,
    tools: &[Tool],
) -> Fallible<GateScenario> {
    let page = own.path();
    let opening = SitePage {
        opening: own
            .opening
            .iter()
            .filter(|step| step.key != "tools")
            .cloned()
            .collect(),
        ..own.clone()
    };
    let visit = vec![(Part::Essential, ScriptAction::visit(&Rc::new(opening)))];
    let mut scenario = GateScenario::new(
        explorer,
        &format!("{} without api", page_words(&page)),
        format!("{page}: people can do the same with no WebMCP"),
        visit,
    );
    scenario.header.mode = Mode::Off;
    scenario
        .header
        .settings
        .retain(|(key, ..)| !key.ends_with("effects"));
    scenario.header.set(
        "snapshot",
        json!(false),
        "The steps are the checks, and an uncaught error fails it too.",
    );
    let shown = explorer
        .run_draft(&scenario.draft(explorer), &scenario.trial())
        .await?
        .run
        .final_page
        .hints
        .controls;
    let checks = checks_for(&shown, tools)
        .into_iter()
        .enumerate()
        .map(|(position, check)| (Part::Optional(position), check));
    scenario.actions.extend(checks);
    Ok(scenario)
}

fn checks_for(controls: &[Control], tools: &[Tool]) -> Vec<ScriptAction> {
    let is_parameter = |control: &&Control| {
        tools.iter().any(|tool| {
            control.form.as_ref() == Some(&tool.name)
                && tool.parameters().any(|(name, _)| *name == control.field)
        })
    };
    let fields: IndexSet<String> = controls
        .iter()
        .filter(is_parameter)
        .map(|control| {
            format!(
                "form[toolname={}] [name={}]",
                json!(control.form),
                json!(control.field)
            )
        })
        .collect();
    let mut checks: Vec<ScriptAction> = fields
        .into_iter()
        .map(|css| ScriptAction::step("expect", json!({"css": css, "nth": 0})))
        .collect();
    let about: HashSet<String> = tools
        .iter()
        .flat_map(|tool| {
            tool.parameters()
                .map(|(name, _)| name)
                .chain([&tool.name])
                .flat_map(|name| words::stems(name))
        })
        .collect();
    let others: Vec<&Control> = controls
        .iter()
        .filter(|control| !is_parameter(control))
        .collect();
    let is_relevant = |control: &&&Control| {
        control.form.is_some()
            || words::stems(&format!("{} {}", control.name, control.field))
                .iter()
                .any(|word| word.len() > 2 && about.contains(word))
    };
    let relevant: Vec<&&Control> = if others.iter().any(|control| is_relevant(&control)) {
        others.iter().filter(is_relevant).collect()
    } else {
        others.iter().take(1).collect()
    };
    let mut by_role: IndexMap<&str, IndexSet<&str>> = IndexMap::new();
    relevant.iter().for_each(|control| {
        _ = by_role
            .entry(&control.role)
            .or_default()
            .insert(&control.name)
    });
    checks.extend(by_role.into_iter().map(|(role, mut names)| {
        names.truncate(MAX_NAMED);
        ScriptAction::step(
            "expect",
            json!({"role": role, "count": {"$gte": names.len()}}),
        )
        .because(format!(
            "Such as {}.",
            text::list(names.into_iter().map(text::quoted))
        ))
    }));
    if checks.is_empty() {
        checks.push(
            ScriptAction::step(
                "expect",
                json!({"css": "body", "text": {"$pattern": r"\S"}}),
            )
            .because("The page has no control, but it is not blank."),
        );
    }
    checks
}
