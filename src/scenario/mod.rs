//! Scenario and config files: their format, and the typed plan of runs that they make.

mod draft;
mod draft_step;
mod entry;
mod environment;
mod format;
mod indexed_db;
mod paths;
mod personas;
mod plan;
mod project;
mod resolve;
mod resolve_environment;
mod settings;
mod sites;
mod storage_state;
mod target;

pub use self::{
    draft::{Draft, number_clashes, page_words, site_line},
    draft_step::{DraftStep, flow},
    entry::AgentGoal,
    environment::secrets_of_state,
    format::{CONFIG_SCHEMA, FileKind, SCENARIO_SCHEMA, file_schema},
    plan::{Persona, PlannedRun, PlannedStep, Scenario, Task},
    project::{CONFIG_NAME, Project, scenario_named_like},
    settings::{Example, parse_duration, parse_host},
    target::{Target, path_on_site},
};
