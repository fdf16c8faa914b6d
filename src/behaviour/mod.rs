//! `effects: behaviour`: what a call did, apart from how the page is built.
//!
//! Around each action the page is read as a list of elements. `outline` groups them into the rows and
//! regions that a person would name, and `comparison` turns two outlines into changes. `relevance`
//! decides which of those a scenario records. `recorder` then writes each step's answer, changes,
//! requests and storage as lines, with `ids` and `times` in place of the values that the site made up.
//!
//! No line depends on a wrapper, a class or a position, and nothing is cut off without a checksum.
//! Everything here is pure, so it is proved without a browser.

mod comparison;
mod ids;
mod outline;
mod recorder;
mod relevance;
mod rows;
mod symbols;
mod times;
mod value_changes;

pub use self::{
    comparison::outline_changes,
    ids::{MadeUp, is_number, looks_random, marks_id, replace_tokens},
    outline::OutlineNode,
    recorder::{RecordedStep, Recorder, Recording, RecordingRules, without_tokens},
    relevance::Optional,
    rows::{is_id_key, name_keys, payload, row_name},
    symbols::{renumber_symbols, without_numbers},
    times::{ANY_TIME, Present, Times, is_a_time, split_at_times},
    value_changes::flat_json,
};

#[cfg(test)]
pub use self::outline::Styles;
