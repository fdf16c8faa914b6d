//! The one result of a command. Every output is drawn from it, and the JSON report is this,
//! serialised.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{
    coverage::{Role, ToolCoverage},
    failure::{Failure, FailureKind, exit},
    finding::{Finding, Severity},
    outcome::{RunOutcome, Status},
    text,
};

pub const REPORT_FORMAT: u32 = 1;

/// All that a command has found. Format 1 only ever gains fields.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Report {
    pub format: u32,
    pub browser: Option<String>,
    pub runs: Vec<RunOutcome>,
    pub findings: Vec<Finding>,
    pub command: String,
    /// The bridge's name and version, if the runs went through one.
    pub bridge: Option<String>,
    /// The browser ran without its sandbox, as root or under `--no-sandbox`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub without_sandbox: bool,
    pub shard: Option<Shard>,
    /// Snapshots that no scenario owns.
    pub orphans: Vec<String>,
    pub notes: Vec<String>,
    /// What stopped the command as a whole.
    pub error: Option<Failure>,
    pub exit_code: u8,
    #[serde(default)]
    pub coverage: Vec<ToolCoverage>,
    #[serde(default)]
    pub mutants: Vec<Mutant>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub roles: Vec<Role>,
    #[serde(default)]
    pub gate: Thresholds,
    /// A command's own answer, such as `tools` or `result`.
    #[serde(flatten)]
    pub answer: Map<String, Value>,
}

/// What fails a command, beyond runs that fail and mutants that survive.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Thresholds {
    /// A finding of this level, or a graver one. Without it, findings fail the command only
    /// through a run.
    pub findings: Option<Severity>,
    /// The percentage of the tools that must have been called.
    pub min_coverage: Option<f64>,
    /// The percentage of the tools that must be verified.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_verified: Option<f64>,
}

impl Report {
    pub fn new(command: &str) -> Self {
        Self {
            format: REPORT_FORMAT,
            command: command.into(),
            ..Self::default()
        }
    }

    /// The runs of `check` and `explore` are pages, not scenarios.
    pub fn is_about_pages(&self) -> bool {
        ["check", "explore", "diff"].contains(&self.command.as_str())
    }

    /// Whether people get only the number of such findings. They would bury a scenario's own failure.
    pub fn only_counts(&self, finding: &Finding) -> bool {
        finding.is_load_warning && !self.is_about_pages() && self.command != "init"
    }

    pub fn count(&self, status: Status) -> usize {
        self.runs.iter().filter(|run| run.status == status).count()
    }

    pub fn count_findings(&self, severity: Severity) -> usize {
        self.findings
            .iter()
            .filter(|finding| finding.severity == severity)
            .count()
    }

    /// The findings that fail the command by themselves.
    pub fn gating_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings
            .iter()
            .filter(|finding| self.fails_on(finding))
    }

    pub fn fails_on(&self, finding: &Finding) -> bool {
        self.gate
            .findings
            .is_some_and(|level| finding.severity <= level)
    }

    pub fn count_mutants(&self, status: MutantStatus) -> usize {
        self.mutants
            .iter()
            .filter(|mutant| mutant.status == status)
            .count()
    }

    /// Those that survived, and those that are inconclusive.
    pub fn uncaught_mutants(&self) -> impl Iterator<Item = &Mutant> {
        self.mutants
            .iter()
            .filter(|mutant| mutant.status != MutantStatus::Caught)
    }

    /// A shard sees only a part of the calls, so `merge` judges its coverage.
    pub fn coverage_shortfall(&self) -> Option<Failure> {
        if self.shard.as_ref().is_some_and(|shard| shard.count > 1) {
            return None;
        }
        let called = CoverageGoal {
            minimum: self.gate.min_coverage,
            is_met_by: |tool| tool.calls > 0,
            state: "called",
            flag: "--min-coverage",
            fix: "add a scenario that calls",
        };
        let verified = CoverageGoal {
            minimum: self.gate.min_verified,
            is_met_by: |tool| tool.verified,
            state: "verified",
            flag: "--min-verified",
            fix: "hold the answer or the effect of these to a snapshot or a check",
        };
        called
            .shortfall(&self.coverage)
            .or_else(|| verified.shortfall(&self.coverage))
    }

    /// The one place that turns what happened into an exit code: the gravest failure decides.
    pub fn exit_code(&self) -> u8 {
        let failures = self
            .runs
            .iter()
            .filter_map(|run| run.failure.as_ref())
            .chain(&self.error);
        let gravest = failures
            .map(|failure| failure.kind.exit_code())
            .max()
            .unwrap_or(exit::PASSED);
        let site_is_wrong =
            self.gating_findings().next().is_some() || self.uncaught_mutants().next().is_some();
        gravest.max(if site_is_wrong {
            exit::SITE_WRONG
        } else {
            exit::PASSED
        })
    }
}

/// A percentage of the tools that a flag asks for, and the words for missing it.
struct CoverageGoal {
    minimum: Option<f64>,
    is_met_by: fn(&ToolCoverage) -> bool,
    state: &'static str,
    flag: &'static str,
    fix: &'static str,
}

impl CoverageGoal {
    fn shortfall(&self, coverage: &[ToolCoverage]) -> Option<Failure> {
        let Self {
            state, flag, fix, ..
        } = self;
        let minimum = self.minimum?;
        let (met, unmet): (Vec<_>, Vec<_>) =
            coverage.iter().partition(|tool| (self.is_met_by)(tool));
        let share = 100.0 * met.len() as f64 / coverage.len().max(1) as f64;
        if share >= minimum {
            return None;
        }
        let message = format!(
            "{}% of the tools were {state}, and {flag} asks for {minimum}%",
            share.floor()
        );
        let names = text::list(unmet.iter().map(|tool| &tool.tool));
        Some(Failure::new(FailureKind::Coverage, message).with_help(format!("{fix}: {names}")))
    }
}

/// One machine's part of a plan, counted from 1.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
    /// A checksum of the whole plan that it is a part of. Reports of the first release have none.
    #[serde(default)]
    pub plan: Option<String>,
}

impl Shard {
    /// Whether the item at this position of the whole plan belongs to the shard.
    pub fn includes(&self, position: usize) -> bool {
        position % self.count == self.index - 1
    }
}

/// The way in which a tool is broken on purpose.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MutantKind {
    /// The tool answers as before, and does nothing.
    NoEffect,
    /// The tool acts, and answers otherwise.
    WrongResult,
    DroppedArgument,
}

impl MutantKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::NoEffect => "no-effect",
            Self::WrongResult => "wrong-result",
            Self::DroppedArgument => "dropped-argument",
        }
    }
}

/// Whether the scenarios noticed a mutant.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MutantStatus {
    Caught,
    Survived,
    /// Its run failed for another reason than the break.
    Inconclusive,
}

/// One way in which one tool was broken, and what the scenarios made of it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Mutant {
    pub tool: String,
    pub kind: MutantKind,
    /// The argument that was dropped.
    pub parameter: Option<String>,
    pub status: MutantStatus,
    /// The scenario that caught it.
    pub by: Option<String>,
    /// What was broken, in words.
    pub description: String,
    /// The scenarios that let it through.
    pub survived: Vec<String>,
    pub suggestion: Option<Suggestion>,
    /// Why it is inconclusive, and what to do about that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Failure>,
}

/// The check that would catch a survivor.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Suggestion {
    pub message: String,
    /// YAML to paste.
    pub check: Option<String>,
    /// The call that it belongs to.
    pub file: String,
    pub line: usize,
}
