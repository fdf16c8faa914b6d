//! The searches that follow a call which wrote a text: one for a word of it, and one for a word that it replaced.

use super::{explorer::Explorer, probed_tool::ProbedTool, state::BaseCall};
use crate::{
    heuristics::words,
    inputs::{Input, ToolCall, words_of},
};

pub fn searches_after(
    explorer: &Explorer,
    probed: &ProbedTool,
    base_calls: &[BaseCall],
) -> Vec<ToolCall> {
    let is_usable = |base_call: &&BaseCall| {
        base_call.record.was_a_read()
            && base_call.is_repeatable()
            && probed.state.offers(&base_call.call.tool)
    };
    let search_with = |BaseCall { call, .. }: &BaseCall| {
        let maker = explorer.input_maker(&call.tool, &probed.state.known);
        let (query, _) = call
            .tool
            .parameters()
            .find(|(name, schema)| maker.is_search(name, schema))?;
        let with_word = |word: String| {
            call.with_input(maker.bare(&call.input).with(query, &Input::literal(word)))
        };
        Some(
            distinctive_words(explorer, probed)?
                .into_iter()
                .map(with_word)
                .collect(),
        )
    };
    base_calls
        .iter()
        .filter(is_usable)
        .find_map(search_with)
        .unwrap_or_default()
}

fn distinctive_words(explorer: &Explorer, probed: &ProbedTool) -> Option<Vec<String>> {
    let (given, known) = (&probed.base_call.call.input.values, &probed.state.known);
    let maker = explorer.input_maker(probed.tool(), known);
    let mut written = probed.tool().parameters().filter(|(name, schema)| {
        probed.acts()
            && probed.base_call.is_repeatable()
            && maker.is_new_content(&maker.wanted(name, schema))
    });
    let (name, new) = written.find_map(|(name, _)| Some((name, given[name].as_str()?)))?;

    let is_given = |id: &serde_json::Value| {
        given
            .as_object()
            .is_some_and(|given| given.values().any(|value| value == id))
    };
    let id = known
        .all()
        .iter()
        .find(|known| known.is_id() && known.is_in_a_row() && is_given(&known.value.values));
    let key = words::stems(name);
    let old = id.and_then(|id| {
        known
            .all()
            .iter()
            .find(|known| known.row_path == id.row_path && known.key.last() == key.last())
    });
    let old = old.map(|known| known.text()).unwrap_or_default();
    Some(
        [word_only_in(new, &old), word_only_in(&old, new)]
            .into_iter()
            .flatten()
            .collect(),
    )
}

fn word_only_in(text: &str, other: &str) -> Option<String> {
    let words = words_of(text).into_iter().map(str::to_lowercase);
    words
        .filter(|word| !other.to_lowercase().contains(word))
        .max_by_key(String::len)
}
