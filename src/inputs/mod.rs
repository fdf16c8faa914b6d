//! Makes the input of a call that no user wrote.
//!
//! `samples` gives the smallest input that a schema allows, which is all that `check` needs. For
//! `explore`, `maker` chooses each value from four sources: what the site has shown (`known`), what
//! the tool's description quotes (`described`), the handler's own code, and plausible values
//! (`invented`). `edges` then bends a working input into ones that should be refused.
//!
//! A value that the site makes up, such as an id, is never stored. It comes with a `Lookup`, which
//! finds it again in each run. The same seed and the same site give the same inputs.

mod described;
mod input;
mod invented;
mod known;
mod maker;
mod result_values;

#[cfg(test)]
mod variation_tests;
mod variations;

pub use self::{
    described::sure_examples_in,
    input::{Input, Lookup, ToolCall},
    invented::{Inventor, number},
    known::{KnownValues, Wanted},
    maker::{InputMaker, distinct, forbidden_input},
    result_values::values_in,
    variations::{Intent, unknown_like},
};
