//! Calls the tools that change the same data one after the other, and then the other way round.

use std::collections::HashSet;

use serde_json::json;

use super::{
    explorer::Explorer,
    probed_tool::{ProbeResult, ProbedTool},
    script::ScriptAction,
    state::State,
    trial::Trial,
};
use crate::{
    explore::state::PageData,
    heuristics::words,
    inputs::{Intent, KnownValues, ToolCall},
    model::{Change, enum_values},
};

/// The most rows that are made with different values of an enum. A few are enough to show a sort or a filter.
const MAX_CHOICES: usize = 8;

/// The calls of some tools that change the same data.
pub struct Sequence {
    pub tools: Vec<String>,
    pub state: State,
    /// Each is one call with the reading call after it, or the way back to the start.
    pub turns: Vec<Vec<ScriptAction>>,
}

/// One for each group of tools that have data in common.
pub fn sequences(explorer: &Explorer, tools: &[ProbedTool]) -> Vec<Sequence> {
    let mut groups: Vec<Vec<&ProbedTool>> = Vec::new();
    for tool in tools.iter().filter(|tool| {
        tool.acts() && tool.base_call.is_repeatable() && tool.base_call.error.is_none()
    }) {
        let own = data_of(tool);
        let shares_data = |other: &&ProbedTool| {
            other.state.offers(tool.tool()) && !own.is_disjoint(&data_of(other))
        };
        let mut joined: Vec<&ProbedTool> = groups
            .extract_if(.., |group| group.iter().any(shares_data))
            .flatten()
            .collect();
        joined.push(tool);
        groups.push(joined);
    }
    groups
        .into_iter()
        .filter_map(|group| Sequence::of(explorer, group))
        .collect()
}

/// The reading tools, the places in storage and the elements that the tool's ordinary call changed.
fn data_of(tool: &ProbedTool) -> HashSet<String> {
    let effects = &tool.base_call.record.effects;
    // A call that showed nothing, as when a list was sorted already, is taken to be about its likeliest reader.
    let likeliest = if effects.changes.is_empty() {
        tool.best_reader()
    } else {
        None
    };
    let readers = tool
        .changed_readers()
        .chain(likeliest)
        .map(|reader| reader.tool.name.clone());
    let stored = effects
        .activity
        .storage
        .iter()
        .map(|change| change.place.clone());
    let shown = effects
        .changes
        .iter()
        .filter(|change| !change.is_notice())
        .filter_map(Change::fact);
    readers
        .chain(stored)
        .chain(shown.map(|fact| fact.element.clone()))
        .collect()
}

fn creates(tool: &ProbedTool) -> bool {
    words::CREATING.begin(&tool.tool().name)
}

fn takes_an_id(tool: &ProbedTool) -> bool {
    !tool.base_call.call.input.lookups.is_empty()
}

impl Sequence {
    fn of(explorer: &Explorer, mut group: Vec<&ProbedTool>) -> Option<Self> {
        let offered_in = |state: &State| {
            group
                .iter()
                .filter(|tool| state.offers(tool.tool()))
                .count()
        };
        let state = group
            .iter()
            .map(|tool| &tool.state)
            .max_by_key(|state| (offered_in(state), state.setup.len()))?;
        group.retain(|tool| state.offers(tool.tool()));
        // The first tool makes the row that the others work on. One that needs an id only adds to a row, as a label does.
        group.sort_by_key(|tool| {
            (
                words::UNDOING.occur_in(&tool.tool().name),
                !creates(tool),
                creates(tool) && takes_an_id(tool),
            )
        });
        if group.len() < 2 {
            return None;
        }
        let planner = TurnPlanner {
            explorer,
            state,
            group: &group,
        };
        let turns = [
            planner.forwards(),
            planner.on_whole_list(),
            planner.backwards(),
        ]
        .concat();
        Some(Self {
            tools: group.iter().map(|tool| tool.tool().name.clone()).collect(),
            state: state.clone(),
            turns,
        })
    }

    pub fn trial(&self) -> Trial {
        Trial {
            actions: [self.state.setup.clone(), self.turns.concat()].concat(),
            tools: self.tools.clone(),
        }
    }
}

/// Lays out the turns of one sequence. The tools that create come first in `group`, and those that undo come last.
struct TurnPlanner<'a> {
    explorer: &'a Explorer<'a>,
    state: &'a State,
    group: &'a [&'a ProbedTool],
}

impl TurnPlanner<'_> {
    /// Each tool once, on the row that the first one has made, and then the first one again.
    fn forwards(&self) -> Vec<Vec<ScriptAction>> {
        let first = self.group[0];
        let mut turns = vec![Vec::from_iter(
            first.best_reader().map(ScriptAction::preparation),
        )];
        for tool in self.group {
            let call = aimed_at_new_row(self.explorer, tool, first)
                .unwrap_or_else(|| tool.base_call.call.clone());
            turns.push(self.turn(tool, &call));
        }
        turns.push(self.turn(
            first,
            other_calls(first).next().unwrap_or(&first.base_call.call),
        ));
        explain(
            &mut turns[1],
            "Calls the tools one after the other, on the same data. With `may_fail`, the snapshot still checks each answer.",
        );
        turns
    }

    /// A tool that takes no id works on the whole list. Sorting or clearing a list shows only if its
    /// rows differ, so rows of each kind are made first.
    fn on_whole_list(&self) -> Vec<Vec<ScriptAction>> {
        let first = self.group[0];
        let takes_no_id = |tool: &&ProbedTool| !creates(tool) && !takes_an_id(tool);
        let tools: Vec<&ProbedTool> = self.group.iter().copied().filter(takes_no_id).collect();
        if !creates(first) || tools.is_empty() {
            return Vec::new();
        }
        let mut turns = Vec::new();
        for tool in [first].into_iter().chain(tools) {
            turns.extend(calls_with_choices(tool).map(|call| self.turn(tool, call)));
        }
        explain(
            &mut turns[0],
            "Adds some rows that differ, for the tools that work on a whole list.",
        );
        turns
    }

    fn backwards(&self) -> Vec<Vec<ScriptAction>> {
        let data = PageData::after(&self.group[0].base_call.record);
        let mut turns = vec![self.state.return_to_start(data)];
        turns.extend(
            self.group
                .iter()
                .rev()
                .map(|tool| self.turn(tool, &tool.base_call.call)),
        );
        explain(&mut turns[1], "Calls the same tools in the opposite order.");
        turns
    }

    /// One call, and the reading call that shows what it did.
    fn turn(&self, tool: &ProbedTool, call: &ToolCall) -> Vec<ScriptAction> {
        let mut actions = vec![ScriptAction::attempt(call)];
        if let Some(reader) = tool.best_reader().or(self.group[0].best_reader())
            && self.state.offers(&reader.tool)
        {
            actions.push(ScriptAction::call(reader, json!({})));
        }
        actions
    }
}

fn explain(turn: &mut [ScriptAction], comment: &str) {
    turn[0] = turn[0].clone().because(comment);
}

/// The calls of the tool that worked with other values than its ordinary one.
fn other_calls(tool: &ProbedTool) -> impl Iterator<Item = &ToolCall> {
    let is_other = |case: &&ProbeResult| {
        case.has_worked() && matches!(case.probe.intent, Intent::OtherValue(_) | Intent::Full)
    };
    tool.cases
        .iter()
        .filter(is_other)
        .map(|case| &case.probe.call)
}

/// The ordinary call, and those that succeeded with another value of an enum.
fn calls_with_choices(tool: &ProbedTool) -> impl Iterator<Item = &ToolCall> {
    let is_choice = |case: &&ProbeResult| {
        let mut enums = tool
            .tool()
            .parameters()
            .filter(|(_, schema)| !enum_values(schema).is_empty());
        !case.record.was_refused()
            && !case.probe.is_on_fresh_page
            && enums.any(|(name, _)| case.probe.intent == Intent::OtherValue(name.clone()))
    };
    let choices = tool
        .cases
        .iter()
        .filter(is_choice)
        .map(|case| &case.probe.call);
    [&tool.base_call.call]
        .into_iter()
        .chain(choices.take(MAX_CHOICES))
}

/// The tool's ordinary call, with the id that `creator` answers in place of one from the same list.
fn aimed_at_new_row(
    explorer: &Explorer,
    tool: &ProbedTool,
    creator: &ProbedTool,
) -> Option<ToolCall> {
    let (call, mut made) = (&tool.base_call.call, KnownValues::default());
    made.learn_from_call(&creator.base_call.call, &creator.base_call.record, &[]);
    let is_listed_there = |name: &&String| {
        let lookups = call
            .input
            .part(name)
            .map(|id| id.lookups)
            .unwrap_or_default();
        lookups.iter().any(|lookup| {
            creator
                .changed_readers()
                .any(|reader| reader.tool.name == lookup.source.tool.name)
        })
    };
    let name = call
        .tool
        .parameters()
        .map(|(name, _)| name)
        .find(is_listed_there)?;
    let new = explorer
        .input_maker(&call.tool, &made)
        .full_input(0)
        .part(name)?;
    let is_new_row = creates(creator) && !creates(tool) && !new.lookups.is_empty();
    is_new_row.then(|| call.with_input(call.input.with(name, &new)))
}
