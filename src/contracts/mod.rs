//! Compares two sets of tools from the caller's side: what was valid must stay valid.
//!
//! `tools` pairs the tools, and compares their hints and descriptions. `schemas` compares their
//! schemas at any depth. A change is called harmless only where that can be shown, so a keyword that
//! is not understood counts as breaking. `diff` and the difference between two snapshots both ask here.

mod flattening;
mod limits;
mod schemas;
mod sites;
#[cfg(test)]
mod soundness_tests;

mod tools;
mod wording;

pub use self::{
    sites::compare_sites,
    tools::{Contracts, compare_tools},
};
