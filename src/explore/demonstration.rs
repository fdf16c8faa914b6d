//! Chooses the calls with which a scenario shows what a tool does.
//!
//! A snapshot can only notice what a call did. `clear_cart` on an empty cart does nothing, broken
//! or not, so each call is put where it makes a difference.

use futures_util::{StreamExt, stream};
use indexmap::IndexMap;

use super::{
    explorer::{Explorer, Trial},
    merit::{Merit, merit},
    moves::Move,
    recipe::{Recipe, Variation},
};
use crate::model::{CallRecord, Fallible, PageChange, enum_values, words};

/// So many other tools are called to give a tool something to work on.
const MAX_BUILDERS: usize = 5;
/// So many values of one parameter are tried again on a newly opened page.
const MAX_RETRIED_VALUES: usize = 3;
/// An enum this short is a choice of action, such as add, remove or toggle.
const FEW_CHOICES: usize = 3;
const UNDOING_WORDS: [&str; 12] = [
    "remove", "delete", "clear", "reset", "cancel", "undo", "empty", "close", "stop", "logout",
    "out", "checkout",
];

pub struct Demonstration<'a> {
    pub recipe: &'a Recipe,
    /// The calls that come before each round.
    pub lead: Vec<Move>,
    /// Each round begins on a newly opened page. The first begins with the recipe's own call.
    pub rounds: Vec<Vec<Move>>,
    /// Calls that tell the state which the tool has left.
    pub readers: Vec<Move>,
}

pub async fn demonstrate_all<'a>(
    explorer: &Explorer<'_>,
    recipes: &'a [Recipe],
) -> Fallible<Vec<Demonstration<'a>>> {
    let demonstrations: Vec<_> = stream::iter(recipes)
        .map(|recipe| demonstrate(explorer, recipe, recipes))
        .buffered(explorer.expedition.options.jobs)
        .collect()
        .await;
    demonstrations.into_iter().collect()
}

async fn demonstrate<'a>(
    explorer: &Explorer<'_>,
    recipe: &'a Recipe,
    all: &[Recipe],
) -> Fallible<Demonstration<'a>> {
    let lead = choose_lead(explorer, recipe, all).await?;
    let rounds = if recipe.is_repeatable {
        rounds_on_one_page(explorer, recipe, &lead).await?
    } else {
        combined_rounds(recipe)
    };
    Ok(Demonstration {
        recipe,
        lead,
        rounds,
        readers: recipe.readers_among(all),
    })
}

/// The records of `calls`, each made after `lead` on a newly opened page. It is empty if they could
/// not all be made.
async fn try_each(
    explorer: &Explorer<'_>,
    lead: &[Move],
    calls: &[Move],
) -> Fallible<Vec<CallRecord>> {
    let trial = Trial::of_attempts(lead, calls, true);
    let Some(run) = explorer.run_within_budget(&trial).await? else {
        return Ok(Vec::new());
    };
    if run.calls.len() != calls.len() * (lead.len() + 1) {
        return Ok(Vec::new());
    }
    Ok(run
        .calls
        .into_iter()
        .skip(lead.len())
        .step_by(lead.len() + 1)
        .collect())
}

/// The fuller lead, if the tool does something else after it.
async fn choose_lead(
    explorer: &Explorer<'_>,
    recipe: &Recipe,
    all: &[Recipe],
) -> Fallible<Vec<Move>> {
    let fuller = fuller_lead(recipe, all);
    if fuller.len() == recipe.lead.len() {
        return Ok(fuller);
    }
    let records = try_each(explorer, &fuller, std::slice::from_ref(&recipe.call)).await?;
    let plain = &recipe.record;
    let tells_more = |record: &CallRecord| {
        let differs = record.result() != plain.result() || changes(record) != changes(plain);
        // What the lead has done by itself is not done again, and a setter has to be seen setting.
        differs
            && merit(record) >= merit(plain)
            && record.effects.page.len() >= plain.effects.page.len()
    };
    Ok(if records.iter().any(tells_more) {
        fuller
    } else {
        recipe.lead.clone()
    })
}

/// What a call changed, without the values. Those shift with every random number that a lead draws.
fn changes(record: &CallRecord) -> Vec<String> {
    record
        .effects
        .page
        .iter()
        .map(PageChange::subject)
        .collect()
}

/// The recipe's lead, and then the calls of other tools that build up some state. What makes a
/// thing is called twice, so that "this one" differs from "the first" and from "all".
fn fuller_lead(recipe: &Recipe, all: &[Recipe]) -> Vec<Move> {
    let is_called = |other: &Recipe| {
        recipe
            .moves()
            .iter()
            .any(|call| call.tool.name == other.call.tool.name)
    };
    let builders = all
        .iter()
        .filter(|other| builds_state(other) && other.can_follow(&recipe.lead) && !is_called(other))
        .take(MAX_BUILDERS)
        .map(|other| &other.call);
    let mut lead = Vec::new();
    for call in recipe.lead.iter().chain(builders) {
        let maker = all
            .iter()
            .find(|other| other.call.tool.name == call.tool.name);
        lead.extend(maker.and_then(another_thing).cloned());
        lead.push(call.clone());
    }
    lead
}

fn builds_state(recipe: &Recipe) -> bool {
    let words = words::split(&recipe.call.tool.name);
    let effects = &recipe.record.effects;
    recipe.is_repeatable
        && !recipe.reads()
        && merit(&recipe.record) == Merit::Worked
        && effects.tools_removed.is_empty()
        && effects.address().is_none()
        && !words
            .iter()
            .any(|word| UNDOING_WORDS.contains(&word.as_str()))
}

/// A second call of a tool that adds things to the page.
fn another_thing(recipe: &Recipe) -> Option<&Move> {
    let adds = |change: &PageChange| matches!(change, PageChange::Added(_));
    if !builds_state(recipe) || !recipe.record.effects.page.iter().any(adds) {
        return None;
    }
    let worked = recipe
        .variations
        .iter()
        .find(|variation| variation.merit == Merit::Worked);
    worked.map(|variation| &variation.call)
}

/// One round with every variation. One that the calls before it would leave nothing to do gets a
/// round of its own.
async fn rounds_on_one_page(
    explorer: &Explorer<'_>,
    recipe: &Recipe,
    lead: &[Move],
) -> Fallible<Vec<Vec<Move>>> {
    let held_back = held_back_variations(explorer, recipe, lead).await?;
    let mut together = vec![recipe.call.clone()];
    for variation in &recipe.variations {
        let is_held_back = held_back
            .iter()
            .any(|other| other.call.input == variation.call.input);
        if variation.merit > Merit::Refused && !is_held_back {
            // Only a second call tells "remove" from "toggle".
            let times = if choices(recipe, variation).is_some_and(|count| count <= FEW_CHOICES)
                && !recipe.reads()
            {
                2
            } else {
                1
            };
            together.extend(std::iter::repeat_n(variation.call.clone(), times));
        }
    }
    let mut apart = held_back;
    // One value shows that a parameter is heeded. Each value of an enum may do something else.
    apart
        .dedup_by(|next, kept| next.parameter == kept.parameter && choices(recipe, next).is_none());
    let apart = apart
        .into_iter()
        .map(|variation| vec![variation.call.clone()]);
    Ok([together].into_iter().chain(apart).collect())
}

/// The variations that did nothing after other calls, and that work on a newly opened page.
async fn held_back_variations<'a>(
    explorer: &Explorer<'_>,
    recipe: &'a Recipe,
    lead: &[Move],
) -> Fallible<Vec<&'a Variation>> {
    let doubtful: Vec<&Variation> = by_parameter(recipe, |merit| merit < Merit::Worked)
        .into_values()
        .flat_map(|variations| variations.into_iter().take(MAX_RETRIED_VALUES))
        .collect();
    if recipe.reads() || doubtful.is_empty() {
        return Ok(Vec::new());
    }
    let calls: Vec<Move> = doubtful
        .iter()
        .map(|variation| variation.call.clone())
        .collect();
    let records = try_each(explorer, lead, &calls).await?;
    let tried = doubtful.into_iter().zip(records);
    let worked = tried.filter(|(_, record)| merit(record) == Merit::Worked);
    Ok(worked.map(|(variation, _)| variation).collect())
}

/// How many values the varied parameter can have, if it is an enum.
fn choices(recipe: &Recipe, variation: &Variation) -> Option<usize> {
    let mut parameters = recipe.call.tool.parameters();
    let (_, schema) = parameters.find(|(name, _)| variation.parameter.as_ref() == Some(name))?;
    Some(enum_values(schema).len()).filter(|count| *count > 0)
}

/// Where each call needs a newly opened page, a round varies every parameter at once, which keeps
/// the scenario short.
fn combined_rounds(recipe: &Recipe) -> Vec<Vec<Move>> {
    let varied = by_parameter(recipe, |merit| merit > Merit::Refused);
    let longest = varied.values().map(Vec::len).max().unwrap_or(0);
    let mut calls = vec![recipe.call.clone()];
    for position in 0..longest {
        let mut input = recipe.call.input.clone();
        for (parameter, others) in &varied {
            if let (Some(name), Some(other)) = (parameter, others.get(position)) {
                input = input.with(name, &other.call.input.part(name));
            }
        }
        calls.push(recipe.call.with_input(input));
    }
    calls.extend(
        varied
            .get(&None)
            .into_iter()
            .flatten()
            .map(|bare| bare.call.clone()),
    );
    calls.dedup_by(|call, other| call.input == other.input);
    calls.into_iter().map(|call| vec![call]).collect()
}

fn by_parameter(
    recipe: &Recipe,
    is_wanted: impl Fn(Merit) -> bool,
) -> IndexMap<Option<&String>, Vec<&Variation>> {
    let mut grouped: IndexMap<_, Vec<_>> = IndexMap::new();
    for variation in recipe
        .variations
        .iter()
        .filter(|variation| is_wanted(variation.merit))
    {
        grouped
            .entry(variation.parameter.as_ref())
            .or_default()
            .push(variation);
    }
    grouped
}
