//! The files that `init` writes.

mod changing;
mod config;
mod detect;
mod evals;

mod pages;
mod steady;

pub use self::{
    config::config_text,
    detect::detect_site,
    evals::{EvalCase, from_evals, read_evals},
    pages::{ToolPage, from_pages},
    steady::Rehearsal,
};
