//! What a command asks of its runs, and what it gets back from each.

use std::{rc::Rc, time::Duration};

use jiff::Timestamp;

use super::{alike::PathEffects, final_page::FinalPage, verification::VerifiedTools};
use crate::{
    agent::Model,
    consent::{Calls, Consent},
    driver::ToolAccess,
    model::{CallRecord, Fallible, Finding, RunOutcome, ToolCoverage},
    scenario::Scenario,
    secrets::{Masked, Secret},
    snapshot::Policy,
    syntax::Variables,
    trace::{Trace, learn},
};

/// Puts something between the steps and a page's tools.
pub type ToolWrapper = Rc<dyn Fn(Rc<dyn ToolAccess>) -> Rc<dyn ToolAccess>>;

/// What a command asks of its runs, beyond what their scenarios say.
#[derive(Clone, Default)]
pub struct RunOptions {
    /// Repeated runs use the scenario's seed too. It is for a page that draws its data at random, where another seed
    /// would change everything.
    pub keeps_seed: bool,
    /// `None` leaves snapshots out.
    pub snapshots: Option<Policy>,
    pub screenshots: bool,
    pub fail_fast: bool,
    /// How long to wait after the last `open` while no tool has appeared.
    pub linger: Duration,
    /// The start of a command that reruns a scenario.
    pub rerun_command: Vec<String>,
    /// Reads what the page shows around each action, even if the scenario does not record it.
    pub watches_content: bool,
    /// Applies the rules of `explore`.
    pub explores: bool,
    /// The tools whose calls get the code that they ran. The scenario must ask for tracing.
    pub traced_tools: Vec<String>,
    /// Hands each call, with its effects, back to the command.
    pub keeps_calls: bool,
    pub model: Option<Rc<Model>>,
    /// How often an `agent` path is tried with a model, as `--trials` says.
    pub trials: usize,
    pub wrap_tools: Option<ToolWrapper>,
    /// A shorter time than the scenario's for each step, by its position.
    pub step_limits: Vec<StepLimit>,
    /// What `alike` compares a mutant's path with: the same path with nothing broken.
    pub unbroken_paths: Option<Vec<PathEffects>>,
    /// Parts of the lines that tell what the page does by itself. The rules do not blame a tool for those.
    pub idle_effects: Vec<String>,
    /// In a run that repeats another: what the page's clock read then, and the agent's calls to replay.
    pub earlier_clock: Option<Timestamp>,
    pub trace_to_replay: Option<Masked<Trace>>,
    pub before_replacing: Option<ReplacementCheck>,
}

/// Is given a stored snapshot's text, and fails if the run must not replace it.
pub type ReplacementCheck = Rc<dyn Fn(&str, &Scenario, &RunResult) -> Fallible>;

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
    /// `None` if the page never opened, or the run was a trial of `explore`.
    pub trace: Option<Masked<Trace>>,
    /// The traces of further runs of the same steps.
    pub reruns: Vec<Masked<Trace>>,
    /// Its own steps may have changed something on a server.
    pub has_acted: bool,
    /// Only a run that explores has this.
    pub final_page: FinalPage,
    /// One for each `paths` block with `alike`.
    pub path_effects: Vec<PathEffects>,
    /// As they were when the run ended.
    pub variables: Rc<Variables>,

    pub verified: VerifiedTools,
}

impl RunResult {
    /// Whether taking its steps again cannot do anything twice that nobody has agreed to.
    pub fn may_repeat(&self, consent: &Consent, scenario: &Scenario) -> bool {
        consent.may_act
            || matches!(consent.calls, Calls::MadeUp { .. })
            || scenario.resets
            || !self.has_acted
    }

    /// What a snapshot of it would hold.
    pub fn expectation(&self) -> Option<Trace> {
        Some(
            self.reruns
                .iter()
                .fold(self.trace.as_ref()?.recorded(), |expected, again| {
                    learn(&expected, again)
                }),
        )
    }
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
            trace: None,
            reruns: Vec::new(),
            has_acted: false,
            final_page: FinalPage::default(),
            path_effects: Vec::new(),
            variables: Rc::default(),

            verified: VerifiedTools::default(),
        }
    }
}
