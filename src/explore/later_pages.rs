//! Finds the calls that lead on from a call to later pages, as from a search to a hotel and its booking form.

use std::{cmp::Reverse, collections::HashSet};

use super::state::{Recipe, State};
use crate::inputs::{Input, ToolCall};

const MAX_ROUTES: usize = 2;
const MAX_LENGTH: usize = 3;

/// The calls that were seen to open another page, and to do no more.
pub struct Routes<'a> {
    moves: Vec<&'a Recipe>,
    states: &'a [State],
}

impl<'a> Routes<'a> {
    pub fn new(recipes: &'a [Recipe], states: &'a [State]) -> Self {
        let only_moves = |recipe: &&Recipe| {
            let has_random_id = recipe.call.input.has_random_value();
            recipe.record.effects.opened_another_page()
                && !recipe.record.is_stored()
                && !has_random_id
        };
        Self {
            moves: recipes.iter().filter(only_moves).collect(),
            states,
        }
    }

    /// The longest routes that begin where this call ends.
    pub fn after(&self, start: &Recipe) -> Vec<Vec<ToolCall>> {
        let offered = self.offered_after(start);
        let first_moves = self.moves.iter().filter(|first| {
            first.call.tool.name != start.call.tool.name && offered.contains(&first.call.tool.name)
        });
        let mut routes: Vec<Vec<ToolCall>> = first_moves
            .map(|first| self.route_from(first, offered.clone()))
            .collect();
        routes.sort_by_key(|route| Reverse(route.len()));
        routes.truncate(MAX_ROUTES);
        routes
    }

    /// A route goes on only with a tool that no earlier page of it had, since any other leads back.
    fn route_from(&self, first: &'a Recipe, mut seen: HashSet<String>) -> Vec<ToolCall> {
        let onward = |last: &&'a Recipe| {
            let new = &self.offered_after(last) - &seen;
            seen.extend(new.clone());
            self.moves
                .iter()
                .copied()
                .find(|next| new.contains(&next.call.tool.name))
        };
        // The tools that gave its ids may not be offered on the way, so the ids are written out.
        let written_out = |Recipe { call, .. }: &Recipe| {
            call.with_input(Input::literal(call.input.values.clone()))
        };
        std::iter::successors(Some(first), onward)
            .take(MAX_LENGTH)
            .map(written_out)
            .collect()
    }

    fn offered_after(&self, recipe: &Recipe) -> HashSet<String> {
        let (before, effects) = (&self.states[recipe.state].tools, &recipe.record.effects);
        let kept = before
            .iter()
            .map(|tool| &tool.name)
            .filter(|name| !effects.tools_removed.contains(*name));
        kept.chain(&effects.tools_added).cloned().collect()
    }
}
