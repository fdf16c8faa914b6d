//! A call of a tool, from its input to all that it did.

use serde_json::Value;

use super::{
    code::CodeTrace, effects::Effects, notes::Signal, request::Request, result_view,
    survey::FieldHint, tool::Tool,
};

/// How a call ended, as the browser reports it.
#[derive(Debug, Clone, PartialEq)]
pub enum CallEnd {
    Returned(Value),
    Threw(String),
    Canceled,
}

/// The answer to a call, as the agent gets it.
#[derive(Debug, Clone)]
pub struct Answer {
    pub end: CallEnd,
    /// The HTTP status of a document that replaced the tool's own before it answered.
    pub replaced_by: Option<u16>,
    /// What a bridge puts before the output.
    pub preamble: Option<String>,
    /// What a bridge lost of the browser's answer, and what the author can do about it.
    pub bridge_loss: Option<String>,
    /// How the call ended in the browser, where a bridge told it otherwise.
    pub in_browser: Option<CallEnd>,
}

impl From<CallEnd> for Answer {
    fn from(end: CallEnd) -> Self {
        Self {
            end,
            replaced_by: None,
            preamble: None,
            bridge_loss: None,
            in_browser: None,
        }
    }
}

/// One call that reached the page: its input, its answer, and what it did.
#[derive(Debug, Clone)]
pub struct CallRecord {
    pub tool: Tool,
    pub args: Value,
    /// The arguments fit the tool's schema.
    pub valid_input: bool,
    /// The position of the step that began it.
    pub step: usize,
    /// The position of the tool's document in the observation.
    pub document: Option<usize>,
    /// `None` if it has not answered.
    pub answer: Option<Answer>,
    /// A step waited for the answer in vain.
    pub timed_out: bool,
    /// A person's click or key came before the answer, or another call did.
    pub overlapped: bool,
    /// The position of the step that ended it.
    pub last_step: usize,
    /// The page's fields just before it, in a run that compares tools with them.
    pub fields: Vec<FieldHint>,
    pub effects: Effects,
    /// `None` unless the run traces this tool, and the page stayed to be asked.
    pub code: Option<CodeTrace>,
    /// The snapshot has this call, which is so unless its step says `record: false`.
    pub recorded: bool,
    /// Its step checks the answer, with `result` or `error`.
    pub checked: bool,
    /// Credentials that its result gives away, each with what it is.
    pub secrets: Vec<(String, String)>,
}

impl CallRecord {
    /// How it ended for the page, whatever a bridge made of that.
    pub fn end(&self) -> Option<&CallEnd> {
        self.answer
            .as_ref()
            .map(|answer| answer.in_browser.as_ref().unwrap_or(&answer.end))
    }

    /// Its result, unless it threw or said `isError`.
    pub fn result(&self) -> Option<&Value> {
        match self.end()? {
            CallEnd::Returned(result) if result_view::declared_error(result).is_none() => {
                Some(result)
            }
            _ => None,
        }
    }

    /// What it threw, or the message of its `isError`.
    pub fn error(&self) -> Option<String> {
        match self.end()? {
            CallEnd::Returned(result) => result_view::declared_error(result),
            CallEnd::Threw(error) => Some(error.clone()),
            CallEnd::Canceled => None,
        }
    }

    /// Whether it put a control on the screen while it was pending, and so awaits a person.
    pub fn showed_control(&self) -> bool {
        self.effects.activity.signals.iter().any(
            |signal| matches!(signal, Signal::ShowedControl { tool } if *tool == self.tool.name),
        )
    }

    /// Whether its handler answered in a later task, so that another call could have come in between.
    pub fn waited(&self) -> bool {
        self.effects
            .activity
            .signals
            .iter()
            .any(|signal| matches!(signal, Signal::Waited { tool } if *tool == self.tool.name))
    }

    /// Whether it sent or stored something, so that its effect should outlast the page.
    pub fn persisted_a_change(&self) -> bool {
        self.effects.requests.iter().any(Request::acts) || !self.effects.activity.storage.is_empty()
    }

    pub fn showed_progress(&self) -> bool {
        let signals = &self.effects.activity.signals;
        signals.iter().any(
            |signal| matches!(signal, Signal::ShowedProgress { tool } if *tool == self.tool.name),
        )
    }

    /// Whether the step at this position began it, ended it, or came in between.
    pub fn spans(&self, position: usize) -> bool {
        (self.step..=self.last_step).contains(&position)
    }

    pub fn replaced_by(&self) -> Option<u16> {
        self.answer.as_ref()?.replaced_by
    }
}
