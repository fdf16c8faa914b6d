//! Makes the input of a call that no user wrote.
//!
//! `maker` puts an input together. `choices` finds each value in what the site has shown (`known`), what the tool's
//! description quotes (`described`), and plausible values (`samples`). Once an input works, `variations` gives others
//! that should work too, with the help of `rows`, `searches` and `bounds`. `edges` gives those that should be refused.
//!
//! A value that the site makes up, such as an id, is never stored. It comes with a `Lookup`, which
//! finds it again in each run. The same seed and the same site give the same inputs.

mod bounds;
mod choices;
mod described;
mod edges;
mod input;
mod intent;
mod known;
mod maker;
mod result_values;
mod rows;
mod samples;
mod searches;

#[cfg(test)]
mod variation_tests;
mod variations;

pub use self::{
    described::{options_in, sure_examples_in},
    edges::unknown_like,
    input::{Input, Lookup, ToolCall},
    intent::Intent,
    known::{KnownValues, WantedValue},
    maker::{InputMaker, distinct, forbidden_input},
    result_values::values_in,
    samples::{SampleValues, number},
    searches::words_of,
    variations::MAX_ENUM_VALUES,
};
