//! What every step implements.

use async_trait::async_trait;
use serde_json::Value;

use super::{context::Context, scope::Scope};
use crate::model::{Fallible, StepOutput, result_view, text};

/// Whether a step may change the page, which decides how runs take turns and where effects begin.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Purpose {
    /// It loads a page or selects a tab.
    Navigates,
    /// It may change the page or the server.
    Acts,
    /// It only looks, so what happens meanwhile belongs to the step before it.
    Looks,
}

/// One look at a check, with no waiting.
#[derive(Debug, Clone, Default)]
pub struct Probe {
    pub holds: bool,
    /// What it looks at, such as `status`.
    pub subject: String,
    /// It expects something to be there, and that element is on the screen and is no notice that
    /// has been cleared.
    pub subject_is_there: bool,
    /// It holds on a message that comes and goes by itself.
    pub on_notice: bool,
}

/// What every step can do: check its own fields, and run.
#[async_trait(?Send)]
pub trait StepKind {
    fn purpose(&self) -> Purpose {
        Purpose::Acts
    }

    /// Finds, before a browser starts, the mistakes that parsing lets through.
    fn validate(&self, scope: &mut Scope) -> Fallible {
        scope.require_page()
    }

    /// Stored snapshots hold this line, so it must never change for fields that were released.
    fn summary(&self, fields: &Value) -> String {
        summarise(fields, &[])
    }

    async fn run(&self, context: &Context, output: &mut StepOutput) -> Fallible;

    /// `None` if it is no check, or if looking could change something.
    async fn probe(&self, _context: &Context) -> Option<Probe> {
        None
    }
}

/// The fields in one line, less `hidden` and the expectations that a transcript's facts make plain.
pub fn summarise(fields: &Value, hidden: &[&str]) -> String {
    const IMPLIED: [&str; 5] = ["result", "error", "exactly", "include", "save"];
    let fields = match fields {
        Value::Object(fields) => fields,
        Value::Null => return String::new(),
        short => return text::collapse_whitespace(&result_view::as_text(short)),
    };
    let mut words = Vec::new();
    for (key, value) in fields {
        match (key.as_str(), value.as_str()) {
            (key, _) if IMPLIED.contains(&key) || hidden.contains(&key) || value.is_null() => {}
            ("tool" | "role", Some(word)) => words.push(word.to_owned()),
            ("js", Some(script)) => words.push(text::collapse_whitespace(script)),
            ("name" | "args", _) => words.push(value.to_string()),
            _ => words.push(format!("{key}={value}")),
        }
    }
    words.join(" ")
}
