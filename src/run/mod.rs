//! The one pipeline under every command: it opens a fresh page, takes steps on it, and judges the
//! run.

mod agent_path;
mod alike;
mod collector;
mod evidence;
mod execution;
mod findings;
mod harness;
mod options;
mod runner;
mod schedule;
mod snapshot_check;
mod weak_checks;

pub use self::{
    collector::Collector,
    evidence::{attach_file, describe_page},
    harness::Harness,
    options::{RunOptions, RunResult, StepLimit, ToolWrapper},
    runner::Runner,
    schedule::{FirstPaths, execute, owned_snapshots, run_all, takes_turns},
};
