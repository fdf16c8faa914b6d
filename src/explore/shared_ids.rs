//! Makes the trials for a tool that takes none of the ids which the site's other tools give.

use serde_json::json;

use super::{discovery::Discovery, script::ScriptAction, subject::Subject, trial::Trial};
use crate::{
    heuristics::words,
    inputs::{Input, ToolCall, unknown_like},
};

/// One trial for each tool that never succeeded, and that takes an id which a reading tool lists.
pub fn id_trials(discovery: &Discovery) -> Vec<Trial> {
    let is_stuck = |subject: &&Subject| {
        subject
            .recipe
            .as_ref()
            .is_none_or(|recipe| recipe.record.was_refused())
            && discovery
                .explorer
                .options
                .consent
                .objection_to(&subject.tool)
                .is_none()
    };
    let trial = |subject: &Subject| {
        beside_sibling(discovery, subject)
            .or_else(|| past_schema(discovery, subject))
            .map(|actions| Trial::of(&subject.tool, actions))
    };
    discovery
        .subjects
        .iter()
        .filter(is_stuck)
        .filter_map(trial)
        .collect()
}

/// For `id-not-accepted`: a call that takes the id, and then this tool with that id and with an unknown one.
fn beside_sibling(discovery: &Discovery, subject: &Subject) -> Option<Vec<ScriptAction>> {
    let own = &subject.attempts.first()?.calls[0];
    let mut recipes = discovery
        .subjects
        .iter()
        .filter_map(|other| other.recipe.as_ref())
        .filter(|recipe| {
            !recipe.record.was_refused() && !words::UNDOING.occur_in(&recipe.call.tool.name)
        });
    recipes.find_map(|recipe| {
        let state =
            Some(&discovery.states[recipe.state]).filter(|state| state.offers(&subject.tool))?;
        let (name, id) = subject.tool.parameters().find_map(|(name, _)| {
            Some((
                name,
                recipe
                    .call
                    .input
                    .part(name)
                    .filter(|id| !id.lookups.is_empty())?,
            ))
        })?;
        let unknown = Input::literal(unknown_like(&id.values)?);
        let calls = [
            recipe.call.clone(),
            own.with_input(own.input.with(name, &id)),
            own.with_input(own.input.with(name, &unknown)),
        ];
        Some(
            state
                .lead
                .iter()
                .cloned()
                .chain(calls.iter().map(ScriptAction::attempt))
                .collect(),
        )
    })
}

/// For `schema-refuses-own-value`: a call with a listed id that the tool's schema forbids.
fn past_schema(discovery: &Discovery, subject: &Subject) -> Option<Vec<ScriptAction>> {
    let state = discovery
        .states
        .iter()
        .find(|state| state.offers(&subject.tool))?;
    let maker = discovery.explorer.input_maker(&subject.tool, &state.known);
    let input = subject.tool.parameters().find_map(|(name, schema)| {
        let wanted = Some(maker.wanted(name, schema)).filter(|wanted| wanted.is_id())?;
        let id = state
            .known
            .like(&wanted)
            .into_iter()
            .find(|known| !known.value.lookups.is_empty())?;
        Some(maker.nth(0, false).with(name, &id.value)).filter(|input| !maker.fits(input))
    })?;
    let call = ScriptAction::call(
        &ToolCall {
            tool: subject.tool.clone(),
            input,
        },
        json!({"may_fail": true, "validate": false}),
    );
    Some([&state.lead[..], &[call]].concat())
}
