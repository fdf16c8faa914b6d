//! Lists the scenarios of a gate, and says which tools can have none.

use serde_json::json;

use super::{
    page_scenarios::{contracts_scenario, fallback_scenario},
    scenario::GateScenario,
    tool_scenario::tool_scenario,
};
use crate::{
    explore::{Exploration, Explorer, examples_hint},
    model::{Event, Fallible, Tool},
    scenario::Draft,
};

/// One scenario for each tool that has worked, and with `with_pages` two for each page.
pub async fn plan_gate(
    explorer: &Explorer<'_>,
    exploration: &Exploration,
    with_pages: bool,
) -> Fallible<Vec<GateScenario>> {
    let mut scenarios = Vec::new();
    for fresh in exploration.pages.iter().filter(|_| with_pages) {
        scenarios.extend([
            contracts_scenario(explorer, fresh),
            fallback_scenario(explorer, fresh).await?,
        ]);
    }
    for (tool, obstacle) in &exploration.failed {
        explorer.events.emit(Event::Note(not_verified(
            tool,
            &format!("it never succeeded: {obstacle}"),
        )));
    }
    for probed in &exploration.tools {
        match tool_scenario(explorer, exploration, probed) {
            Ok(scenario) => scenarios.push(scenario),
            Err(_) if probed.is_repeat => {}
            Err(reason) => explorer
                .events
                .emit(Event::Note(not_verified(probed.tool(), &reason))),
        }
    }
    scenarios
        .iter_mut()
        .for_each(|scenario| pin_clock(explorer, &mut scenario.header));
    Ok(scenarios)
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
    if explorer.defaults.environment.observer.clock.is_none()
        && explorer.defaults.shared_servers().next().is_none()
    {
        let start = explorer
            .inventor
            .now
            .strftime("%Y-%m-%dT%H:%M:%SZ")
            .to_string();
        draft.set(
            "clock",
            json!({"start": start}),
            "The page always believes that it is this day, so the snapshot does not age.",
        );
    }
}
