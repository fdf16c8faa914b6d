//! The scenarios of `init --explore`: one for each tool, with its effects in the snapshot.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::pages::page_words;
use crate::{
    explore::{Explored, Move, Recipe, sequence},
    model::{Request, enum_values, is_loopback, web_url},
    scenario::Draft,
};

/// So many other values of each parameter are kept, unless they are the values of an enum.
const KEPT_VALUES: usize = 2;

pub fn from_exploration(explored: &Explored) -> Vec<Draft> {
    explored
        .recipes
        .iter()
        .map(|recipe| draft_for(explored, recipe))
        .collect()
}

fn draft_for(explored: &Explored, recipe: &Recipe) -> Draft {
    let (tool, page) = (&recipe.call.tool, &explored.page);
    let mut draft = explored.opening.clone().named(
        &format!("{} {}", page_words(page), tool.name),
        format!("{page}: what {} does", tool.name),
    );
    draft.set(
        "effects",
        json!(true),
        "The snapshot records what each call did.",
    );
    let mut groups = vec![recipe.call.steps(json!({}))];
    // Whether a further call is accepted can depend on those before it. The snapshot holds it to
    // its answer.
    groups.extend(kept_variations(recipe).into_iter().map(Move::attempt));
    // What a call keeps out of sight shows in the answers of the tools that read.
    let readers = explored.readers.iter().filter(|reader| {
        !tool.only_reads()
            && recipe.is_repeatable
            && !recipe
                .record
                .effects
                .tools_removed
                .contains(&reader.tool.name)
    });
    let reading: Vec<Value> = readers.flat_map(Move::attempt).collect();
    let last = groups.len() - 1;
    for position in BTreeSet::from([0, last]) {
        groups[position].extend(reading.clone());
    }
    draft.steps.extend(sequence(
        &recipe.lead,
        &groups,
        (!recipe.is_repeatable).then_some(page),
    ));
    let is_live = |request: &Request| {
        request.is_for_data()
            && !request.stubbed
            && !request.blocked
            && web_url(&request.url).is_some_and(|url| !is_loopback(&url))
    };
    if recipe.record.effects.requests.iter().any(is_live) {
        draft.set(
            "snapshot",
            json!(false),
            "The call fetches live data. Add `stubs` for it, and remove this key.",
        );
        draft.notes.push(
            "it has no snapshot, since the call fetches live data from another machine".into(),
        );
    }
    draft
}

fn kept_variations(recipe: &Recipe) -> Vec<&Move> {
    let mut kept = Vec::new();
    for (name, schema) in recipe.call.tool.parameters() {
        let most = if enum_values(schema).is_empty() {
            KEPT_VALUES
        } else {
            usize::MAX
        };
        let varies = |call: &&Move| call.input.values[name] != recipe.call.input.values[name];
        kept.extend(recipe.variations.iter().filter(varies).take(most));
    }
    kept
}
