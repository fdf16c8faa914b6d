//! Writes a project's gate: scenarios that go red on a bug, and stay green on a harmless edit.
//!
//! `explore` makes the calls. Without `--explore` it stops at one call of each tool that only reads.
//! `selection` picks one call for each distinct behaviour, and `tool_scenario` puts those in order with the
//! calls that prepare and the tools that read. `page_scenarios` holds the contracts and the page without
//! the API. `trial_runs` runs each scenario until a run shows no new noise, and `writer` stores it.
//! `evals` converts the cases of webmcp-evals, in place of all that.
//!
//! No scenario is written that checks nothing, whose tool never succeeded, or that records a call in
//! which a rule found an error.

mod config;
mod detect;
mod evals;
mod evals_writer;
mod goals;
mod new_files;
mod page_scenarios;
mod planning;
mod scenario;
mod selection;
mod tool_scenario;
mod trial_runs;
mod writer;

pub use self::{
    detect::detect_site,
    evals::{from_evals, read_evals},
    evals_writer::{record_evals, write_evals},
    new_files::{NewFiles, is_unedited, refresh_schemas, renew_checksum},
    writer::GateWriter,
};
