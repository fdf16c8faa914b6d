//! Makes the trials for a tool that takes none of the ids which the site's other tools give.

use serde_json::json;

use super::{
    discovered_tool::DiscoveredTool, discovery::Discovery, script::ScriptAction, trial::Trial,
};
use crate::{
    heuristics::words,
    inputs::{Input, ToolCall, unknown_like},
};

/// One trial for each tool that never succeeded, and that takes an id which a reading tool lists.
pub fn id_trials(discovery: &Discovery) -> Vec<Trial> {
    let is_stuck = |discovered: &&DiscoveredTool| {
        discovered
            .base_call
            .as_ref()
            .is_none_or(|base_call| base_call.record.was_refused())
            && discovery
                .explorer
                .options
                .consent
                .objection_to(&discovered.tool)
                .is_none()
    };
    let trial = |discovered: &DiscoveredTool| {
        beside_sibling(discovery, discovered)
            .or_else(|| with_id_that_schema_forbids(discovery, discovered))
            .map(|actions| Trial::of(&discovered.tool, actions))
    };
    discovery
        .discovered_tools
        .iter()
        .filter(is_stuck)
        .filter_map(trial)
        .collect()
}

/// For `id-not-accepted`: a call that takes the id, and then this tool with that id and with an unknown one.
fn beside_sibling(discovery: &Discovery, discovered: &DiscoveredTool) -> Option<Vec<ScriptAction>> {
    let own = &discovered.attempts.first()?.calls[0];
    let mut base_calls = discovery
        .discovered_tools
        .iter()
        .filter_map(|other| other.base_call.as_ref())
        .filter(|base_call| {
            !base_call.record.was_refused() && !words::UNDOING.occur_in(&base_call.call.tool.name)
        });
    base_calls.find_map(|base_call| {
        let state = Some(&discovery.states[base_call.state])
            .filter(|state| state.offers(&discovered.tool))?;
        let (name, id) = discovered.tool.parameters().find_map(|(name, _)| {
            Some((
                name,
                base_call
                    .call
                    .input
                    .part(name)
                    .filter(|id| !id.lookups.is_empty())?,
            ))
        })?;
        let unknown = Input::literal(unknown_like(&id.values)?);
        let calls = [
            base_call.call.clone(),
            own.with_input(own.input.with(name, &id)),
            own.with_input(own.input.with(name, &unknown)),
        ];
        Some(
            state
                .setup
                .iter()
                .cloned()
                .chain(calls.iter().map(ScriptAction::attempt))
                .collect(),
        )
    })
}

/// For `schema-refuses-own-value`: a call with a listed id that the tool's schema forbids.
fn with_id_that_schema_forbids(
    discovery: &Discovery,
    discovered: &DiscoveredTool,
) -> Option<Vec<ScriptAction>> {
    let state = discovery
        .states
        .iter()
        .find(|state| state.offers(&discovered.tool))?;
    let maker = discovery
        .explorer
        .input_maker(&discovered.tool, &state.known);
    let input = discovered.tool.parameters().find_map(|(name, schema)| {
        let wanted = Some(maker.wanted(name, schema)).filter(|wanted| wanted.is_id())?;
        let id = state
            .known
            .like(&wanted)
            .into_iter()
            .find(|known| !known.value.lookups.is_empty())?;
        Some(maker.required_input(0).with(name, &id.value)).filter(|input| !maker.fits(input))
    })?;
    let call = ScriptAction::call(
        &ToolCall {
            tool: discovered.tool.clone(),
            input,
        },
        json!({"may_fail": true, "validate": false}),
    );
    Some([&state.setup[..], &[call]].concat())
}
