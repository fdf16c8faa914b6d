//! Finds the calls that lead on from a call to later pages, as from a search to a hotel and its booking form.

use std::{cmp::Reverse, collections::HashSet};

use super::state::{BaseCall, State};
use crate::inputs::{Input, ToolCall};

/// Every route is walked once for each parameter that is still unproven, so only the longest two are kept.
const MAX_ROUTES: usize = 2;
/// The most pages on a route. Three reach from a search to a result and its form.
const MAX_LENGTH: usize = 3;

/// The calls that were seen to open another page, and to do no more.
pub struct Routes<'a> {
    moves: Vec<&'a BaseCall>,
    states: &'a [State],
}

impl<'a> Routes<'a> {
    pub fn new(base_calls: &'a [BaseCall], states: &'a [State]) -> Self {
        let only_moves = |base_call: &&BaseCall| {
            let has_random_id = base_call.call.input.has_random_value();
            base_call.record.effects.opened_another_page()
                && !base_call.record.persisted_a_change()
                && !has_random_id
        };
        Self {
            moves: base_calls.iter().filter(only_moves).collect(),
            states,
        }
    }

    /// The longest routes that begin where this call ends.
    pub fn after(&self, start: &BaseCall) -> Vec<Vec<ToolCall>> {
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
    fn route_from(&self, first: &'a BaseCall, mut seen: HashSet<String>) -> Vec<ToolCall> {
        let onward = |last: &&'a BaseCall| {
            let new = &self.offered_after(last) - &seen;
            seen.extend(new.clone());
            self.moves
                .iter()
                .copied()
                .find(|next| new.contains(&next.call.tool.name))
        };
        // The tools that look these ids up may not be offered along the route, so the ids are written out.
        let written_out = |BaseCall { call, .. }: &BaseCall| {
            call.with_input(Input::literal(call.input.values.clone()))
        };
        std::iter::successors(Some(first), onward)
            .take(MAX_LENGTH)
            .map(written_out)
            .collect()
    }

    fn offered_after(&self, base_call: &BaseCall) -> HashSet<String> {
        let (before, effects) = (
            &self.states[base_call.state].tools,
            &base_call.record.effects,
        );
        let kept = before
            .iter()
            .map(|tool| &tool.name)
            .filter(|name| !effects.tools_removed.contains(*name));
        kept.chain(&effects.tools_added).cloned().collect()
    }
}
