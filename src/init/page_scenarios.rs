//! The scenarios of a page as a whole: its tools' contracts, and what people get with no WebMCP.

use std::rc::Rc;

use indexmap::IndexSet;
use serde_json::json;

use super::scenario::{GateScenario, Part};
use crate::{
    explore::{Explorer, ScriptAction, SitePage},
    model::{Control, Fallible, Mode, Tool},
    scenario::{DraftStep, page_words},
};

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
        .because("Records each tool's name, description, hints and schemas.");
    let actions = [ScriptAction::visit(page), listing].map(|action| (Part::Essential, action));
    let (words, path) = (
        format!(
            "{} {} tools",
            explorer.persona().unwrap_or_default(),
            page_words(&page.path())
        ),
        page.path(),
    );
    let mut scenario = GateScenario::new(
        explorer,
        &words,
        format!("{path}: the tools' contracts"),
        actions.into(),
    );
    scenario.tool_names = tools.iter().map(|tool| tool.name.clone()).collect();
    scenario
        .header
        .settings
        .retain(|(key, ..)| *key != "effects");
    let is_uncalled = |tool: &&Tool| {
        !tool.is_read_only()
            && !tool.debugging
            && !explorer.options.consent.may_act
            && !explorer.options.consent.skipped_tools.contains(&tool.name)
    };
    scenario.header.suggestions = tools
        .iter()
        .filter(is_uncalled)
        .flat_map(|tool| skeleton(explorer, tool))
        .collect();
    scenario
}

/// A scenario to fill in, for a tool that was not called.
fn skeleton(explorer: &Explorer, tool: &Tool) -> Vec<String> {
    let args = explorer
        .sample_values
        .plain_input(tool)
        .unwrap_or(json!({}));
    let mut call = json!({"tool": tool.name, "args": args});
    if tool.annotations.consequential {
        call["consent"] = true.into();
    }
    vec![
        String::new(),
        format!(
            "{} may change data, so it was not called. To test it as an agent and as a person, copy this into",
            tool.name
        ),
        "a scenario with `modes: [native, off]`, and fill it in:".into(),
        "  - paths:".into(),
        "      tool:".into(),
        format!("        - {}", DraftStep::new("call", &call)),
        "      screen:".into(),
        "        - click: { role: button, name: \"…\" }".into(),
        "  - expect: { role: status, text: { $contains: \"…\" } }".into(),
    ]
}

/// It proves that the page loads, throws nothing, and has its forms' fields. Whether people can do what
/// the tools do is for a scenario with `paths` to prove.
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
        format!("{page}: the page loads with no WebMCP"),
        visit,
    );
    scenario.header.mode = Mode::Off;
    scenario
        .header
        .settings
        .retain(|(key, ..)| *key != "effects");
    scenario.header.set(
        "snapshot",
        json!(false),
        "It needs no snapshot. It fails if a step fails, or if the page throws an error.",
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
            control.form == tool.name && tool.parameters().any(|(name, _)| *name == control.field)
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
    let not_blank = ScriptAction::step(
        "expect",
        json!({"css": "body", "text": {"$pattern": r"\S"}}),
    )
    .because("The page is not blank.");
    let fields = fields
        .into_iter()
        .map(|css| ScriptAction::step("expect", json!({"css": css, "nth": 0})));
    [not_blank].into_iter().chain(fields).collect()
}
