//! The one pipeline under every command: it opens a fresh page, takes steps on it, and judges the
//! run.

mod agent_path;
mod alike;
mod collector;
mod conclusion;
mod difference;
mod evidence;
mod execution;
mod final_page;
mod findings;
mod fixed_times;
mod harness;
mod judgement;
mod locate;
mod options;
mod path_reading;
mod recording;
mod rerun;

mod runner;
mod schedule;
mod servers;
mod sessions;
mod sign_in;
mod snapshot_check;
mod turns;
mod verification;
mod weak_checks;

#[cfg(test)]
pub use self::execution::take_and_judge;
#[cfg(test)]
pub use self::harness::Lease;
pub use self::{
    collector::Collector,
    conclusion::conclude,
    evidence::describe_page,
    harness::Harness,
    options::{RunOptions, RunResult, StepLimit, ToolWrapper},
    recording::trace_scrubber,
    rerun::learn_noise,
    runner::Runner,
    schedule::{execute, owned_snapshots, run_all},
    sign_in::session_ended_note,
};
