//! Scenario and config files: their format, and the typed plan of runs that they make.

mod draft;
mod entry;
mod environment;
mod format;
mod paths;
mod plan;
mod project;
mod resolve;
mod settings;
mod sites;
mod target;

pub use self::{
    draft::{
        CONFIG_SCHEMA, Draft, SCENARIO_SCHEMA, flow, holds_template, number_clashes, open_step,
        site_line, step_text,
    },
    entry::AgentGoal,
    format::{EffectsMode, file_schema},
    plan::{PlannedRun, PlannedStep, Scenario, Task},
    project::{CONFIG_NAME, Project},
    settings::{parse_duration, parse_host},
    target::{Target, path_on_site},
};
