//! What a run showed, as typed entries, and the one way to compare two of them.
//!
//! Each value that a run shows is sorted by what was seen to change it. One that differs between two runs of
//! the same calls is noise, and `learn` puts a placeholder in its place. One that follows the call is behaviour,
//! and the snapshot holds it. One that does neither is the frame, such as a heading: an answer keeps it, and
//! the page leaves it out. No word list has a say in any of that.
//!
//! - `outline` and `page_changes` turn two readings of a page into changes, by row and region.
//! - `record` turns a run's steps into entries. `page_entries` chooses which of the page's are held.
//! - `compare` gives the differences between two traces, and `sentence` words them.
//! - `learn` adds placeholders, and `carry` keeps them when a snapshot is written again.
//! - `observed` and `influence` compare the calls of one run, to tell whether a parameter matters.
//! - `write` and `read` are the only code that knows a snapshot's text.
//!
//! All of it is pure, so it is proved without a browser.

mod answer;
mod carry;
mod clock;
mod compare;
mod element;
mod entry;
mod exact;
mod influence;
mod json_text;
mod learn;
mod matcher;
mod observed;
mod outline;
mod page_changes;
mod page_data;
mod page_entries;
mod patch;
mod placeholder;
#[cfg(test)]
mod property_tests;
mod read;
mod record;
mod sentence;
mod shifts;
mod write;

#[cfg(test)]
pub use self::element::Styles;
pub use self::{
    answer::Payload,
    carry::{as_stored, carry},
    clock::Clocks,
    compare::{Difference, compare},
    element::OutlineNode,
    entry::{Entry, EntryKind, Shown, Trace, TracedStep},
    exact::{compare_exactly, did_the_same, exact_entries, with_labels_of},
    influence::Influence,
    json_text::flat_json,
    learn::learn,
    matcher::Mismatch,
    observed::{CallFacts, Source, observe},
    page_changes::{outline_changes, text_facts},
    page_data::RunStep,
    placeholder::Placeholder,
    read::{is_format_2, read},
    record::{MadeUp, Recorder, plain_steps},
    shifts::{FactChange, Movement, shifts},
    write::{entry_line, write},
};
