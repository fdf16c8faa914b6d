//! The files that `init` writes.

mod changing;
mod config;
mod detect;
mod evals;
mod gate;
mod pages;
mod steady;

pub use self::{
    config::config_text,
    detect::detect_site,
    evals::{from_evals, read_evals},
    gate::from_exploration,
    pages::{ToolPage, distinct_pages, from_pages},
    steady::Rehearsal,
};
