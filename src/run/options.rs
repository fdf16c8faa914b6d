//! What a command asks of its runs, and what it gets back from each.

use std::{rc::Rc, time::Duration};

use crate::{
    agent::Model,
    driver::ToolAccess,
    model::{CallRecord, Effects, Finding, Item, PageHints, RunOutcome, ToolCoverage},
    secrets::{Masked, Secret},
    snapshot::{Policy, Transcript},
};

/// Puts something between the steps and a page's tools.
pub type ToolWrapper = Rc<dyn Fn(Rc<dyn ToolAccess>) -> Rc<dyn ToolAccess>>;

#[derive(Clone, Default)]
pub struct RunOptions {
    /// `None` leaves snapshots out.
    pub snapshots: Option<Policy>,
    pub screenshots: bool,
    pub fail_fast: bool,
    /// How long to wait after the last `open` while no tool has appeared.
    pub linger: Duration,
    /// The start of a command that reruns a scenario.
    pub rerun: Vec<String>,
    /// Reads what the page shows around each action, even if the scenario does not record it.
    pub watches_content: bool,
    /// Applies the rules of `explore`.
    pub explores: bool,
    /// Hands each call, with its effects, back to the command.
    pub keeps_calls: bool,
    pub model: Option<Rc<Model>>,
    /// How often an `agent` path is tried with a model.
    pub trials: usize,
    pub wrap_tools: Option<ToolWrapper>,
    /// A shorter time than the scenario's for each step, by its position.
    pub step_limits: Vec<StepLimit>,
}

#[derive(Clone, Copy)]
pub struct StepLimit {
    /// From then on, a check that still fails on a quiet page has failed.
    pub when_quiet: Duration,
    pub at_most: Duration,
}

#[derive(Clone)]
pub struct RunResult {
    pub outcome: RunOutcome,
    pub findings: Vec<Finding>,
    pub coverage: Vec<ToolCoverage>,
    pub notes: Vec<String>,

    pub calls: Vec<CallRecord>,
    pub secrets: Vec<Secret>,
    /// The transcript, if the steps passed.
    pub transcript: Option<Masked<Transcript>>,
    /// Only a run that explores has this.
    pub final_page: FinalPage,
}

/// What a run has left on the page.
#[derive(Clone, Default)]
pub struct FinalPage {
    pub hints: PageHints,
    pub items: Vec<Item>,
    /// The effects of the last step.
    pub last_effects: Effects,
}

impl From<RunOutcome> for RunResult {
    fn from(outcome: RunOutcome) -> Self {
        Self {
            outcome,
            findings: Vec::new(),
            coverage: Vec::new(),
            notes: Vec::new(),
            calls: Vec::new(),
            secrets: Vec::new(),
            transcript: None,
            final_page: FinalPage::default(),
        }
    }
}
