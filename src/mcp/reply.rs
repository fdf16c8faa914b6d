//! Reads the Markdown that the bridge answers with.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::model::{CallEnd, CallReport, Failure, FailureKind, Fallible};

static HEADING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^### (Result|Error|Page|Open tabs|Snapshot|Events|Modal state|Ran Playwright code)\n").unwrap()
});

#[derive(Default)]
pub struct Reply {
    pub text: String,
    pub is_error: bool,
    /// A PNG in base64.
    pub image: Option<String>,
}

impl Reply {
    pub fn section(&self, name: &str) -> Option<&str> {
        let start = HEADING.captures_iter(&self.text).find(|heading| &heading[1] == name)?.get(0)?.end();
        let end = HEADING.find_at(&self.text, start).map_or(self.text.len(), |next| next.start());
        Some(self.text[start..end].trim_end_matches('\n'))
    }

    /// Playwright's message, without its stack and call log.
    pub fn error(&self) -> &str {
        let error = self.section("Error").unwrap_or(&self.text);
        error.split("\nCall log:").next().and_then(|error| error.split("\n    at ").next()).unwrap_or_default()
    }

    /// Playwright has the same words for a tab that closed and for a browser that died.
    pub fn says_closed(&self) -> bool {
        self.is_error && self.error().contains("Target page, context or browser has been closed")
    }

    pub fn checked(self) -> Fallible<Self> {
        let error = self.error();
        let says = |signs: &[&str]| signs.iter().any(|sign| error.contains(sign));
        let kind = match () {
            _ if !self.is_error => return Ok(self),
            _ if says(&["crashed"]) => FailureKind::Crashed,
            _ if says(&[
                "context was destroyed",
                "detached",
                "not found in the current page",
                "does not match any",
            ]) =>
            {
                FailureKind::FrameGone
            }
            _ => FailureKind::Refused,
        };
        Err(Failure::new(kind, format!("the bridge says: {error}")))
    }

    /// The answer of a `webmcp_*` tool.
    pub fn call_report(self) -> Fallible<CallReport> {
        let body = self.section(if self.is_error { "Error" } else { "Result" }).unwrap_or_default();
        let (preamble, end) = match body.split_once('\n').filter(|_| body.starts_with("Called WebMCP tool")) {
            Some((preamble, output)) => (
                Some(preamble.into()),
                CallEnd::Returned(crate::cdp::parse_foreign(output).unwrap_or(Value::from(output))),
            ),
            None if body.contains("invalid input object") => {
                return Err(Failure::environment(format!("this bridge and this browser do not fit: the bridge passes a tool's input as JSON text, and the browser takes an object ({})", self.error()))
                    .with_help(format!("use Playwright MCP {} or later", super::DEFAULT_VERSION)));
            }
            None if self.is_error => (None, CallEnd::Threw(self.error().trim_start_matches("frame.evaluate: ").into())),
            None => return Err(Failure::environment(format!("the bridge's answer could not be read: {}", self.text))),
        };
        Ok(CallReport { end, replaced_by: None, writes: Vec::new(), preamble })
    }
}
