//! Varies a call that has succeeded: other values, the same again, a value that the screen forbids,
//! and a cancel.

use serde_json::json;

use super::{
    discovery::{Lore, Merit, merit},
    explorer::{Explorer, Trial},
    inputs::InputMaker,
    moves::{Move, Recipe},
};
use crate::model::{CallRecord, Fallible};

/// So many values of a required parameter must make no difference before it is said to be ignored.
const COMPARED_VALUES: usize = 3;

/// Also notes in each recipe the variations that succeeded.
pub async fn probe(explorer: &Explorer<'_>, tools: &mut [&mut Lore]) -> Fallible {
    let plans: Vec<(Vec<Move>, Vec<Trial>)> =
        tools.iter().map(|lore| plan(explorer, lore)).collect();
    let trials: Vec<Trial> = plans
        .iter()
        .flat_map(|(_, trials)| trials.clone())
        .collect();
    let mut results = explorer.try_all(&trials).await?.into_iter();
    for (lore, (variations, trials)) in tools.iter_mut().zip(plans) {
        let records: Vec<CallRecord> = results
            .by_ref()
            .take(trials.len())
            .flatten()
            .flat_map(|result| result.calls)
            .collect();
        let succeeded = |call: &Move| {
            let is_its = |record: &&CallRecord| {
                record.tool.name == call.tool.name && record.args == call.input.values
            };
            records
                .iter()
                .filter(is_its)
                .any(|record| merit(record) > Merit::Refused && !record.effects.was_blocked())
        };
        if let Some(recipe) = &mut lore.recipe {
            recipe.variations = variations.into_iter().filter(succeeded).collect();
        }
    }
    Ok(())
}

/// The variations of a tool's call, and its trials. The first trial makes every variation.
fn plan(explorer: &Explorer<'_>, lore: &Lore) -> (Vec<Move>, Vec<Trial>) {
    let Some(Recipe {
        lead,
        call,
        is_repeatable,
        ..
    }) = &lore.recipe
    else {
        return Default::default();
    };
    let (tool, reopens) = (&call.tool, !is_repeatable);
    let maker = InputMaker {
        tool,
        pool: &lore.pool,
        inventor: &explorer.inventor,
    };
    let (mut variations, mut trials) = (Vec::new(), Vec::new());
    for (name, schema) in tool.parameters() {
        let varied: Vec<Move> = maker
            .variations(&call.input, name, schema)
            .into_iter()
            .map(|input| call.with_input(input))
            .collect();
        // What an acting call does depends on the state that it finds, so each of those that are
        // compared gets a new page.
        if tool.requires(name) && !tool.only_reads() && *is_repeatable && !varied.is_empty() {
            let compared: Vec<Move> = [call]
                .into_iter()
                .chain(&varied)
                .take(COMPARED_VALUES)
                .cloned()
                .collect();
            trials.push(Trial::of_attempts(lead, &compared, true));
        }
        let beyond = maker
            .beyond_screen_limit(&call.input, name)
            .filter(|_| !tool.only_reads() && !tool.kind.is_form());
        trials.extend(beyond.map(|input| Trial::of_steps(lead, call.with_input(input).attempt())));
        variations.extend(varied);
    }
    if !tool.kind.is_form() && *is_repeatable {
        trials.push(Trial::of_steps(
            lead,
            vec![
                call.call(json!({"wait": false})),
                json!({"cancel": {"may_fail": true}}),
            ],
        ));
    }
    let all: Vec<Move> = [call]
        .into_iter()
        .chain(&variations)
        .chain([call])
        .cloned()
        .collect();
    trials.insert(0, Trial::of_attempts(lead, &all, reopens));
    (variations, trials)
}
