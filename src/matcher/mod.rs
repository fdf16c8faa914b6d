//! Matchers: what a check expects of a value.
//!
//! `operators` has the matcher itself, and `comparison` holds a value to it. A matcher is built only
//! from what the user wrote. A value from a page becomes one through `Matcher::literal`, in which a
//! key that begins with `$` is only a key.

mod comparison;
mod operators;

pub use self::{
    comparison::has_type,
    operators::{Matcher, Operator, compile_pattern},
};
