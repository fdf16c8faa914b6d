//! What a command asks of its runs, and what it gets back from each.

use std::{rc::Rc, time::Duration};

use super::{alike::PathStates, final_page::FinalPage, verification::HeldTools};
use crate::{
    agent::Model,
    behaviour::Recording,
    driver::ToolAccess,
    model::{CallRecord, Finding, RunOutcome, ToolCoverage},
    secrets::{Masked, Secret},
    snapshot::{Policy, Transcript},
    syntax::Variables,
};

/// Puts something between the steps and a page's tools.
pub type ToolWrapper = Rc<dyn Fn(Rc<dyn ToolAccess>) -> Rc<dyn ToolAccess>>;

/// What a command asks of its runs, beyond what their scenarios say.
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
    /// The tools whose calls get the code that they ran. The scenario must ask for tracing.
    pub traced_tools: Vec<String>,
    /// Hands each call, with its effects, back to the command.
    pub keeps_calls: bool,
    pub model: Option<Rc<Model>>,
    /// How often an `agent` path is tried with a model.
    pub trials: usize,
    pub wrap_tools: Option<ToolWrapper>,
    /// A shorter time than the scenario's for each step, by its position.
    pub step_limits: Vec<StepLimit>,
    /// What `alike` compares a mutant's path with: the same path with nothing broken.
    pub unbroken_paths: Option<Vec<PathStates>>,
}

/// How long one step may take in a mutant's run.
#[derive(Clone, Copy)]
pub struct StepLimit {
    /// From then on, a check that still fails on a quiet page has failed.
    pub when_quiet: Duration,
    pub at_most: Duration,
}

/// All that one run has shown. Only `outcome` goes into the report as it is.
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
    /// One for each `paths` block with `alike`.
    pub path_states: Vec<PathStates>,
    /// As they were when the run ended.
    pub variables: Rc<Variables>,
    /// Only a run with `effects: behaviour` has this.
    pub recording: Option<Recording>,
    pub held: HeldTools,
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
            path_states: Vec::new(),
            variables: Rc::default(),
            recording: None,
            held: HeldTools::default(),
        }
    }
}
