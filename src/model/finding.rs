//! A fault that a rule found, and the levels that a user can give to rules.

use serde::{Deserialize, Serialize};

use super::notes::ScriptLine;

/// How grave a finding is. The graver one sorts first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
        }
    }
}

/// A fault that a rule found.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Finding {
    pub rule: String,
    pub severity: Severity,
    pub message: String,
    pub help: String,
    /// The first page that showed it.
    pub url: String,
    /// The child frame that showed it, if it was not the page itself.
    pub frame: Option<String>,
    pub tool: Option<String>,
    /// A script and line, or a form.
    pub source: Option<String>,
    /// The scripts that were running, innermost first. `source` is the one of them that the author wrote.
    #[serde(skip)]
    pub stack: Vec<ScriptLine>,
    /// The parameter or the field that it is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parameter: Option<String>,
    /// The position of the step that began the call which showed it.
    #[serde(skip)]
    pub step: Option<usize>,
    /// It is only worth a note, unless the config names its rule.
    #[serde(skip)]
    pub is_advice: bool,
    /// It is a warning about how a scenario's page loads, which `run` only counts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_load_warning: bool,
    /// Findings of one rule that share it are told as one. Without it, their messages must differ in
    /// nothing but the tool's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// If it stands for several findings, each of them as it was found.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub occurrences: Vec<Finding>,
    /// Every page that showed it.
    pub pages: Vec<String>,
    /// The file behind `source`, if it is on this machine.
    pub file: Option<String>,
    pub line: Option<usize>,
    /// From `explore`: the text of the shortest scenario that shows it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scenario: Option<String>,
}

/// What `rules:` asks for one rule. No severity means off; no tools means all.
#[derive(Debug, Clone)]
pub struct RuleSetting {
    pub rule: String,
    pub severity: Option<Severity>,
    pub tools: Vec<String>,
}
