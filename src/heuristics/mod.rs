//! Guesses from names, words and looks: which tool reads, which value is an id, which answer says no.
//!
//! A guess may choose what `explore` tries, name a row in a message, and raise a warning. It never decides
//! a verdict, a right, or what a snapshot leaves out.

mod call_outcome;
mod ids;
mod names;
mod rows;
pub mod words;

pub use self::{
    call_outcome::{CallOutcome, failure_sign, is_nothing},
    ids::{is_number, looks_random, marks_id, replace_tokens},
    rows::{is_id_key, name_keys, row_name},
};
