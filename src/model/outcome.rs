//! The one result model. Every report is drawn from it, and the JSON report is this, serialised.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Api, Failure, Finding, Frame, Mode, Node, Route, Severity, Tool, exit};

pub const REPORT_FORMAT: u32 = 1;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Report {
    pub format: u32,
    pub browser: Option<String>,
    pub runs: Vec<RunOutcome>,
    pub findings: Vec<Finding>,
    pub command: String,
    /// The bridge's name and version, if the runs went through one.
    pub bridge: Option<String>,
    pub shard: Option<Shard>,
    /// Snapshots that no scenario owns.
    pub orphans: Vec<String>,
    pub notes: Vec<String>,
    /// What stopped the command as a whole.
    pub error: Option<Failure>,
    pub exit_code: u8,
    /// A command's own answer, such as `tools` or `result`.
    #[serde(flatten)]
    pub answer: serde_json::Map<String, Value>,
}

impl Report {
    pub fn new(command: &str) -> Self {
        Self { format: REPORT_FORMAT, command: command.into(), ..Self::default() }
    }

    /// The runs of `check` are pages.
    pub fn is_check(&self) -> bool {
        self.command == "check"
    }

    pub fn count(&self, status: Status) -> usize {
        self.runs.iter().filter(|run| run.status == status).count()
    }

    pub fn count_findings(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }

    /// Raises the exit code to that of the gravest failure.
    pub fn conclude(&mut self) {
        let failures = self.runs.iter().filter_map(|run| run.failure.as_ref()).chain(&self.error);
        let gravest = failures.map(|failure| failure.kind.exit_code()).max();
        self.exit_code = self.exit_code.max(gravest.unwrap_or(exit::HELD));
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Passed,
    Failed,
    Skipped,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunOutcome {
    pub scenario: String,
    pub mode: Mode,
    pub path: Option<Route>,
    pub status: Status,
    pub steps: Vec<StepOutcome>,
    pub name: Option<String>,
    pub api: Option<Api>,
    pub failure: Option<Failure>,
    pub snapshot: Option<SnapshotOutcome>,
    pub evidence: Option<Evidence>,
    /// The page's tools when the run ended, and which frames see them.
    pub tools: Vec<Tool>,
    pub viewers: Vec<Viewer>,
    /// Origins that `--offline` blocked.
    pub blocked: Vec<String>,
    pub rerun: Option<String>,
    pub seconds: f64,
    /// The page's uncaught errors, those that are ignored too.
    #[serde(skip)]
    pub page_errors: Vec<String>,
    /// The files of served folders that its requests could have read.
    #[serde(skip)]
    pub files: std::collections::BTreeSet<std::path::PathBuf>,
}

impl RunOutcome {
    pub fn skipped(scenario: String, mode: Mode, path: Option<Route>) -> Self {
        Self {
            scenario,
            mode,
            path,
            status: Status::Skipped,
            steps: Vec::new(),
            name: None,
            api: None,
            failure: None,
            snapshot: None,
            evidence: None,
            tools: Vec::new(),
            viewers: Vec::new(),
            blocked: Vec::new(),
            rerun: None,
            seconds: 0.0,
            page_errors: Vec::new(),
            files: Default::default(),
        }
    }

    pub fn fail(&mut self, failure: Failure) {
        self.status = Status::Failed;
        self.failure.get_or_insert(failure);
    }

    /// Such as `nativo, by screen`.
    pub fn variant(&self) -> String {
        match self.path {
            Some(route) => format!("{}, by {route}", self.mode),
            None => self.mode.to_string(),
        }
    }

    pub fn title(&self) -> String {
        format!("{} ({})", self.scenario, self.variant())
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StepOutcome {
    pub step: String,
    /// The step's fields, as JSON text.
    pub summary: String,
    pub line: usize,
    pub status: Status,
    /// It came from `setup`, and stays out of the snapshot.
    pub setup: bool,
    #[serde(flatten)]
    pub facts: Facts,
    /// What the page did between this action and the next.
    pub events: Vec<String>,
}

/// What a step saw.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<Tool>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bridge_tools: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub listed: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub registered: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub called: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub args: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preamble: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tree: Option<Vec<Node>>,
    /// The element that a check found, and its text. They may be a passing state, so snapshots leave them out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub found: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SnapshotOutcome {
    pub file: String,
    pub state: SnapshotState,
    /// What changed for agents, in words.
    pub changes: Vec<String>,
    pub diff: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SnapshotState {
    Matches,
    Written,
    Missing,
    Differs,
}

/// The page at the moment of a failure.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Evidence {
    /// A PNG in base64.
    pub screenshot: Option<String>,
    pub tree: Vec<String>,
    pub console: Vec<String>,
}

/// What one frame's own `getTools()` can list: one entry for each of the run's tools.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Viewer {
    pub frame: Frame,
    pub sees: Vec<Sight>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sight {
    Listed,
    WithFromOrigins,
    Hidden,
}
