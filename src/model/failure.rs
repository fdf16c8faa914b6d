//! Why a step, a run or a command did not hold, and which exit code that means.

use serde::{Deserialize, Serialize};

/// The process exit codes. They are part of the contract.
pub mod exit {
    pub const PASSED: u8 = 0;
    pub const SITE_WRONG: u8 = 1;
    pub const INPUT_WRONG: u8 = 2;
    pub const COULD_NOT_RUN: u8 = 3;
    pub const INTERRUPTED: u8 = 130;
    pub const TERMINATED: u8 = 143;
}

/// Why a run or a command failed. It decides the exit code, and its names are part of the JSON report.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FailureKind {
    Mismatch,
    CallFailed,
    Refused,
    TimedOut,
    FrameGone,
    Crashed,
    AwaitingPerson,
    PageError,
    /// The page or its server would not come to rest, as in a loop of redirects or of reloads.
    Unruly,
    OverLimit,
    HttpError,
    InsecurePage,
    Rule,
    Snapshot,
    PathsDiffer,
    Agent,
    Coverage,
    Unsupported,
    Input,
    Unreachable,
    BrowserLost,
    Environment,
    /// A signal ended the run. No report holds this, since such a run stays skipped.
    Stopped,
}

impl FailureKind {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Input | Self::Unsupported => exit::INPUT_WRONG,
            Self::Unreachable | Self::BrowserLost | Self::Environment | Self::Stopped => {
                exit::COULD_NOT_RUN
            }
            _ => exit::SITE_WRONG,
        }
    }
}

/// A line of a file that the user wrote.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct FileLine {
    pub file: String,
    pub line: usize,
    pub excerpt: String,
}

/// Why a step, a run or a whole command did not hold. Boxed, since most results are `Ok`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Failure(Box<FailureDetails>);

/// All that a report shows about a failure: what happened, where, and what to do.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FailureDetails {
    pub kind: FailureKind,
    pub message: String,
    pub step: Option<String>,
    #[serde(flatten)]
    pub place: Option<FileLine>,
    pub expected: Option<String>,
    pub actual: Option<String>,
    pub help: Option<String>,
    /// Further lines: near matches, a process's output.
    pub details: Vec<String>,
    /// What it comes down to. Two failures that share an entry are reported as one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<String>,
}

/// The result of anything that can fail in words that a user will read.
pub type Fallible<T = ()> = Result<T, Failure>;

impl Failure {
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self(Box::new(FailureDetails {
            kind,
            message: message.into(),
            step: None,
            place: None,
            expected: None,
            actual: None,
            help: None,
            details: Vec::new(),
            causes: Vec::new(),
        }))
    }

    pub fn input(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Input, message)
    }

    pub fn environment(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Environment, message)
    }

    pub fn browser_died() -> Self {
        Self::new(FailureKind::BrowserLost, "the browser died during this run").with_help(
            "look for an out-of-memory kill; nothing was replayed, and later runs get a new \
             browser",
        )
    }

    pub fn stopped() -> Self {
        Self::new(FailureKind::Stopped, "a signal stopped the command")
    }

    pub fn mismatch(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Mismatch, message)
    }

    /// `cause` holds one of Chromium's `net::ERR_…` codes.
    pub fn navigation(url: &str, cause: &str) -> Self {
        let (kind, help) = match cause {
            _ if cause.contains("ERR_ABORTED") => (
                FailureKind::HttpError,
                "it answers with a download or no content, not a page",
            ),
            _ if cause.contains("ERR_TOO_MANY_REDIRECTS") => {
                (FailureKind::Unruly, "look for a loop of redirects")
            }
            _ if cause.contains("ERR_CERT") => (
                FailureKind::Unreachable,
                "give the site a certificate that the browser trusts",
            ),
            _ if cause.contains("ERR_NAME") => (
                FailureKind::Unreachable,
                "check the host's name; --offline blocks hosts that are not sites",
            ),
            _ => (
                FailureKind::Unreachable,
                "start the site first, or let the scenario start it with `site: { command, url }`",
            ),
        };
        Self::new(kind, format!("cannot open {url}: {cause}")).with_help(help)
    }

    /// Whether an address has no page, or leads to a host that cannot be found, while the site is up.
    pub fn is_dead_link(&self) -> bool {
        self.kind == FailureKind::HttpError
            || (self.kind == FailureKind::Unreachable && self.message.contains("ERR_NAME"))
    }

    /// Whether a check or an action that failed in this way may hold a moment later.
    pub fn is_worth_retrying(&self) -> bool {
        matches!(self.kind, FailureKind::Mismatch | FailureKind::FrameGone)
    }

    pub fn comparing(mut self, expected: impl ToString, actual: impl ToString) -> Self {
        self.expected = Some(expected.to_string());
        self.actual = Some(actual.to_string());
        self
    }

    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub fn with_details(mut self, lines: impl IntoIterator<Item = String>) -> Self {
        self.details.extend(lines);
        self
    }

    /// Sets the place, unless a more exact one is already known.
    pub fn at(mut self, place: FileLine) -> Self {
        self.place.get_or_insert(place);
        self
    }
}

impl std::ops::Deref for Failure {
    type Target = FailureDetails;

    fn deref(&self) -> &FailureDetails {
        &self.0
    }
}

impl std::ops::DerefMut for Failure {
    fn deref_mut(&mut self) -> &mut FailureDetails {
        &mut self.0
    }
}
