//! The rules: pure functions from what a page was seen to do, to findings.

mod acceptance;
mod agent_support;
mod apply;
mod calls;
mod catalogue;
mod comparisons;
mod consistency;
mod contracts;
mod deployment;
mod fallback;
mod forms;
mod keys;
mod load;
mod origin_trial;
mod registration;
mod removed_api;
mod results;
mod rule;

mod schemas;
mod sequences;
mod token;
mod tool_set;

pub use self::{
    apply::{
        configure, configured_level, explain_missing, findings_on_call, findings_on_load,
        without_echoes,
    },
    calls::quotes_engine_error,
    catalogue::CATALOGUE,
    contracts::BREAKING_CHANGE,
    deployment::Deployment,
    fallback::{no_controls, throws},
    load::{LOAD_ERROR, load_errors},
    origin_trial::{ORIGIN_TRIAL, visitors},
    registration::{login_required, no_tools},
    removed_api::{REMOVED_API, offered_removed_api, suspected_removed_api},
    rule::Rule,
    sequences::{
        ARGUMENT_IGNORED, LOST_UPDATE, ORDER_DEPENDENT_READ, SKIPS_SCREEN_LIMIT, TOOLS_LOST,
        WEAK_CHECK,
    },
};
