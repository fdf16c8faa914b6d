//! The one stream through which commands tell what has happened. The report is built from it alone.

use serde_json::Value;

use super::{
    coverage::{Role, ToolCoverage},
    failure::Failure,
    finding::Finding,
    outcome::RunOutcome,
    report::{Mutant, Report, Shard, Thresholds},
};

/// Something that a command tells its report and its terminal.
#[derive(Debug, Clone)]
pub enum Event {
    /// These runs are to come. Each stays in the report as skipped until it ends.
    Planned(Vec<RunOutcome>),
    /// The planned run at this position has ended.
    RunEnded(usize, Box<RunOutcome>),
    /// A run has ended that was not planned ahead, such as a page of a crawl.
    RunAdded(Box<RunOutcome>),
    Progress(Progress),
    Found(Vec<Finding>),
    /// What a call did has shown that a guess about a tool was wrong.
    Withdrawn {
        rule: &'static str,
        tool: String,
    },
    Covered(Vec<ToolCoverage>),
    Roles(Vec<Role>),
    Mutant(Mutant),
    Note(String),
    Orphans(Vec<String>),
    Sharded(Shard),
    Versions {
        browser: Option<String>,
        bridge: Option<String>,
        without_sandbox: bool,
    },
    /// The command's own answer, such as its `tools` or its `result`.
    Answer(&'static str, Value),
    /// What the command holds against the site, beyond runs that fail.
    Thresholds(Thresholds),
    /// A stored report joins this one.
    Merged(Box<Report>),
    /// A failure that belongs to no run.
    Failed(Failure),
    /// A signal has stopped the command, and this is its exit code.
    Signalled(u8),
}

/// How far a command has come with one phase of its work.
#[derive(Debug, Clone, Copy)]
pub struct Progress {
    /// Such as `trying other inputs`.
    pub phase: &'static str,
    pub done: usize,
    pub total: usize,
    /// What is counted, such as `tool`.
    pub unit: &'static str,
    /// When `--max-time` ends the phase, if it does.
    pub deadline: Option<std::time::Instant>,
}

impl Event {
    /// For a phase with no limit on its time.
    pub fn progress(phase: &'static str, done: usize, total: usize, unit: &'static str) -> Self {
        Self::Progress(Progress {
            phase,
            done,
            total,
            unit,
            deadline: None,
        })
    }
}

/// Where events go. Whoever emits them never reads the report.
pub trait EventSink {
    fn emit(&self, event: Event);
}
