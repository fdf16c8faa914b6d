//! How one run ended, and what each of its steps saw.

use std::{collections::BTreeSet, path::PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    failure::Failure,
    mode::{Api, Mode, PathKind},
    tool::{Frame, Tool},
    tree::Node,
    verdict::Verdict,
};

/// How a run or a step ended. One that never began is skipped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Passed,
    Failed,
    Skipped,
}

impl Status {
    pub fn of<T, E>(result: &Result<T, E>) -> Self {
        if result.is_ok() {
            Self::Passed
        } else {
            Self::Failed
        }
    }
}

/// One run as the report has it. For `check`, a run is a page.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunOutcome {
    pub scenario: String,
    pub mode: Mode,
    pub path: Option<PathKind>,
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
    /// The name and version of the browser that it ran in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub browser: Option<String>,
    /// An earlier run that failed for the same reason, and whose report tells it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub same_cause_as: Option<String>,
    /// Whom it was signed in as.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub persona: Option<String>,
    /// Its row of `each`, counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub row: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<AgentOutcome>,
    /// The page's uncaught errors, those that are ignored too.
    #[serde(skip)]
    pub page_errors: Vec<String>,
    /// The files of served folders that its requests could have read.
    #[serde(skip)]
    pub files: BTreeSet<PathBuf>,
}

impl RunOutcome {
    pub fn skipped(scenario: String, mode: Mode, path: Option<PathKind>) -> Self {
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
            same_cause_as: None,
            browser: None,
            persona: None,
            row: None,
            agent: None,
            page_errors: Vec::new(),
            files: Default::default(),
        }
    }

    /// The first failure stands, unless a later one shows that the run could not be made.
    pub fn fail(&mut self, failure: Failure) {
        self.status = Status::Failed;
        let is_graver = |known: &Failure| failure.kind.exit_code() > known.kind.exit_code();
        if self.failure.as_ref().is_none_or(is_graver) {
            self.failure = Some(failure);
        }
    }

    pub fn verdict(&self) -> Verdict<'_> {
        Verdict::of(self.failure.as_ref())
    }

    /// Such as `nativo, by screen`.
    pub fn variant(&self) -> String {
        let path = self
            .path
            .map(|path| format!(", by {path}"))
            .unwrap_or_default();
        let row = self
            .row
            .map(|row| format!(", row {row}"))
            .unwrap_or_default();
        let persona = self
            .persona
            .as_ref()
            .map(|persona| format!(", as {persona}"))
            .unwrap_or_default();
        format!("{}{path}{row}{persona}", self.mode)
    }

    pub fn title(&self) -> String {
        format!("{} ({})", self.scenario, self.variant())
    }
}

/// One step as the report and the transcript have it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StepOutcome {
    /// The step's key, such as `call`. Saved reports know it by this name.
    pub step: String,
    /// The step's fields, as JSON text.
    pub summary: String,
    pub line: usize,
    pub status: Status,
    /// It passed, and what it showed is not what the snapshot holds.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub differs: bool,
    /// It came from `setup`, and stays out of the snapshot.
    pub setup: bool,
    /// It belongs to a call with `record: false`, and stays out of the snapshot.
    #[serde(skip)]
    pub is_unrecorded_call: bool,
    /// It checks something on the page or the server.
    #[serde(skip)]
    pub is_check: bool,
    #[serde(flatten)]
    pub output: StepOutput,
    /// What the page did between this action and the next.
    pub events: Vec<String>,
    /// Events that came from work that the settling rule did not wait for. Snapshots leave them
    /// out.
    #[serde(
        default,
        rename = "untimed_events",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub background_events: Vec<String>,
    /// What it changed in the page's content and storage, and the data that it sent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub effects: Vec<String>,
    /// In a run that failed: every request, and what the page logged.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requests: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub console: Vec<String>,
    #[serde(default)]
    pub seconds: f64,
}

impl StepOutcome {
    /// For a step that has not been taken yet.
    pub fn new(key: &str, summary: String) -> Self {
        Self {
            step: key.into(),
            summary,
            line: 0,
            status: Status::Skipped,
            differs: false,
            setup: false,
            is_unrecorded_call: false,
            is_check: false,
            output: StepOutput::default(),
            events: Vec::new(),
            background_events: Vec::new(),
            effects: Vec::new(),
            requests: Vec::new(),
            console: Vec::new(),
            seconds: 0.0,
        }
    }

    /// Whether a snapshot has it.
    pub fn is_recorded(&self) -> bool {
        !self.setup && !self.is_unrecorded_call
    }

    /// Such as `click button "Save"`.
    pub fn title(&self) -> String {
        format!("{} {}", self.step, self.summary).trim_end().into()
    }
}

/// How an `agent` path went.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AgentOutcome {
    /// `None` means that the recorded calls were replayed.
    pub model: Option<String>,
    /// Its last words, which never decide the verdict.
    pub answer: Option<String>,
    /// `None` if the server reports no usage.
    pub tokens: Option<u64>,
    /// Each call that it chose, as the tool's name and its arguments.
    pub calls: Vec<String>,
    pub trials: usize,
    pub passed: usize,
    /// For each trial that failed: the calls that were chosen, and why it failed.
    pub failures: Vec<String>,
}

/// What a step saw.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StepOutput {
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
    /// The tool's own name, where `called` is the one that a bridge gave it.
    #[serde(skip)]
    pub called_tool: Option<String>,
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
    /// The element that a check found, and its text. They may be from a state that did not last, so snapshots leave
    /// them out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub found: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// The HTTP status that an `http` step got.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub http_status: Option<u16>,
    /// What an `agent` step recorded, as one JSON value for each line.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub recording: Vec<Value>,
}

/// How a transcript compared with its stored file, with the difference if there is one.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SnapshotOutcome {
    pub file: String,
    pub state: SnapshotState,
    /// What changed for agents, in words.
    pub changes: Vec<String>,
    pub diff: Vec<String>,
}

/// Whether the stored file agreed with the run, or was written by it.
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
    /// The text and the field values of every frame, or `None` if a frame did not tell.
    #[serde(skip)]
    pub on_screen: Option<String>,
}

/// What one frame's own `getTools()` can list: one entry for each of the run's tools.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Viewer {
    pub frame: Frame,
    pub sees: Vec<Visibility>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Visibility {
    Listed,
    WithFromOrigins,
    Hidden,
}
