//! Varies a call that has succeeded: other values, the same again, a value that the screen forbids,
//! and a cancel.

use serde_json::json;

use super::{
    explorer::{Explorer, Trial},
    inputs::InputMaker,
    merit::{Merit, merit},
    moves::Move,
    recipe::{Recipe, Variation},
};
use crate::model::{CallRecord, Fallible};

/// So many values of a required parameter must make no difference before it is said to be ignored.
const COMPARED_VALUES: usize = 3;

/// Notes in each recipe its variations, and how each of them fared.
pub async fn probe(explorer: &Explorer<'_>, recipes: &mut [Recipe]) -> Fallible {
    let mut plans = Vec::new();
    for recipe in recipes.iter_mut() {
        recipe.variations = variations_of(explorer, recipe);
        plans.push(trials_of(explorer, recipe));
    }
    let mut results = explorer.try_all(&plans.concat()).await?.into_iter();
    for (recipe, trials) in recipes.iter_mut().zip(plans) {
        let runs = results.by_ref().take(trials.len()).flatten();
        let records: Vec<CallRecord> = runs.flat_map(|run| run.calls).collect();
        for variation in &mut recipe.variations {
            variation.merit = first_merit(&variation.call, &records);
        }
    }
    Ok(())
}

fn first_merit(call: &Move, records: &[CallRecord]) -> Merit {
    records
        .iter()
        .find(|record| record.tool.name == call.tool.name && record.args == call.input.values)
        .filter(|record| !record.effects.was_blocked())
        .map_or(Merit::Refused, merit)
}

fn input_maker<'a>(explorer: &'a Explorer, recipe: &'a Recipe) -> InputMaker<'a> {
    InputMaker {
        tool: &recipe.call.tool,
        pool: &recipe.pool,
        inventor: &explorer.inventor,
    }
}

/// An optional parameter is given alone, since another could override it or leave it nothing to do.
fn variations_of(explorer: &Explorer, recipe: &Recipe) -> Vec<Variation> {
    let (call, maker) = (&recipe.call, input_maker(explorer, recipe));
    let bare = call.input.keeping(|name| call.tool.requires(name));
    let mut inputs = Vec::new();
    for (name, schema) in call.tool.parameters() {
        let base = if call.tool.requires(name) {
            &call.input
        } else {
            &bare
        };
        let varied = maker.variations(base, name, schema);
        inputs.extend(varied.into_iter().map(|input| (Some(name.clone()), input)));
    }
    inputs.extend(maker.fits(&bare).then_some((None, bare)));
    inputs
        .into_iter()
        .filter(|(_, input)| input.values != call.input.values)
        .map(|(parameter, input)| Variation {
            parameter,
            call: call.with_input(input),
            merit: Merit::Refused,
        })
        .collect()
}

/// The trials that make every variation come first.
fn trials_of(explorer: &Explorer, recipe: &Recipe) -> Vec<Trial> {
    let Recipe { lead, call, .. } = recipe;
    let mut trials = variation_trials(recipe);
    if recipe.is_repeatable && !recipe.reads() {
        // What an acting call does depends on the state that it finds, so each of those that are
        // compared gets a new page.
        let compared = by_parameter(recipe)
            .filter(|(name, _)| name.is_some_and(|name| call.tool.requires(name)));
        trials.extend(compared.map(|(_, mut calls)| {
            calls.truncate(COMPARED_VALUES);
            Trial::of_attempts(lead, &calls, true)
        }));
    }
    if call.tool.kind.is_form() {
        return trials;
    }
    if !call.tool.only_reads() {
        let maker = input_maker(explorer, recipe);
        let beyond = call
            .tool
            .parameters()
            .filter_map(|(name, _)| maker.beyond_screen_limit(&call.input, name));
        trials.extend(beyond.map(|input| Trial::of_steps(lead, call.with_input(input).attempt())));
    }
    if recipe.is_repeatable {
        let begin = call.call(json!({"wait": false}));
        trials.push(Trial::of_steps(
            lead,
            vec![begin, json!({"cancel": {"may_fail": true}})],
        ));
    }
    trials
}

fn variation_trials(recipe: &Recipe) -> Vec<Trial> {
    let Recipe { lead, call, .. } = recipe;
    if recipe.is_repeatable || recipe.variations.is_empty() {
        let varied = recipe.variations.iter().map(|variation| &variation.call);
        let all: Vec<Move> = [call]
            .into_iter()
            .chain(varied)
            .chain([call])
            .cloned()
            .collect();
        return vec![Trial::of_attempts(lead, &all, !recipe.is_repeatable)];
    }
    // Opening the page for each call is slow, so the parameters are tried side by side.
    by_parameter(recipe)
        .map(|(_, calls)| Trial::of_attempts(lead, &calls, true))
        .collect()
}

/// For each varied parameter, the recipe's own call and then its variations.
fn by_parameter(recipe: &Recipe) -> impl Iterator<Item = (Option<&String>, Vec<Move>)> {
    let groups = recipe
        .variations
        .chunk_by(|left, right| left.parameter == right.parameter);
    groups.map(|group| {
        let varied = group.iter().map(|variation| &variation.call);
        let calls = [&recipe.call].into_iter().chain(varied).cloned().collect();
        (group[0].parameter.as_ref(), calls)
    })
}
