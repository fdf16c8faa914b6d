//! What a rule is, what it gets to look at, and how it words a finding.

use super::deployment::Deployment;
use crate::model::{
    CallRecord, Document, Finding, Frame, Observation, Registration, ScriptLine, Severity, Tool,
    text,
};

/// A kind of fault, with the checks that find it.
pub struct Rule {
    /// Users name it in `rules:`, so it never changes.
    pub id: &'static str,
    pub level: Severity,
    pub summary: &'static str,
    /// How to fix it, unless a finding knows better.
    pub help: &'static str,
    /// Empty for a rule that compares several loads or runs: its command raises it.
    pub checks: &'static [Check],
}

/// When a rule is asked, and what it gets to see.
pub enum Check {
    /// Once for each document that loaded with the API on.
    Document(fn(&DocumentView) -> Vec<Finding>),
    /// Once for each tool of each such document.
    Tool(fn(&ToolView) -> Vec<Fault>),
    /// Once for all the documents together.
    Page(fn(&Observation) -> Vec<Finding>),
    /// Once for each call, when its effects are known.
    Call(fn(&CallView) -> Option<Fault>),
    /// The same, but only in `explore` and in a scenario whose `rules:` names the rule.
    ExploredCall(fn(&CallView) -> Option<Fault>),
}

/// What a rule about one loaded document gets to see.
pub struct DocumentView<'a> {
    pub document: &'a Document,
    pub observation: &'a Observation,
    pub deployment: &'a Deployment,
}

/// What a rule about one tool gets to see. A form has no registration.
pub struct ToolView<'a> {
    pub tool: &'a Tool,
    pub registration: Option<&'a Registration>,
    pub document: &'a Document,
}

/// What a rule about one call gets to see, once the run has ended.
pub struct CallView<'a> {
    pub call: &'a CallRecord,
    /// Every call of the run, this one too.
    pub all: &'a [CallRecord],
    pub document: &'a Document,
}

/// What is wrong with one tool. After a call, the tool's name is put before the message.
#[derive(Default)]
pub struct Fault {
    pub message: String,
    pub help: Option<String>,
    pub is_advice: bool,
    pub cause: Option<String>,
    pub parameter: Option<String>,
}

impl Fault {
    pub fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            help: Some(help.into()),
            ..Self::default()
        }
    }

    /// With the rule's own help.
    pub fn plain(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            ..Self::default()
        }
    }

    /// Makes it a note, unless the config names its rule.
    pub fn advice_if(self, is_advice: bool) -> Self {
        Self { is_advice, ..self }
    }

    pub fn of_parameter(self, name: &str) -> Self {
        Self {
            parameter: Some(name.into()),
            ..self
        }
    }

    /// Faults with the same cause are told once, though their messages differ in more than the tool's name.
    pub fn caused_by(self, cause: impl Into<String>) -> Self {
        Self {
            cause: Some(cause.into()),
            ..self
        }
    }
}

impl Rule {
    pub fn raised(&self, finding: &Finding) -> bool {
        finding.rule == self.id
    }

    /// For a finding that comes from comparing several runs of a page.
    pub fn finding_on_page(&self, url: &str, message: String) -> Finding {
        let frame = Frame {
            url: url.into(),
            top: true,
            ..Frame::default()
        };
        self.finding(
            &Document {
                page: frame.clone(),
                frame,
                ..Document::default()
            },
            message,
        )
    }

    pub fn finding(&self, document: &Document, message: impl Into<String>) -> Finding {
        self.finding_with(document, message, self.help)
    }

    pub fn finding_with(
        &self,
        document: &Document,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Finding {
        Finding {
            rule: self.id.into(),
            severity: self.level,
            message: message.into(),
            help: help.into(),
            url: document.page.url.clone(),
            frame: (!document.frame.top).then(|| document.frame.url.clone()),
            tool: None,
            source: None,
            stack: Vec::new(),
            parameter: None,
            is_load_warning: false,
            occurrences: Vec::new(),
            step: None,
            is_advice: false,
            cause: None,
            pages: vec![document.page.url.clone()],
            file: None,
            line: None,
            scenario: None,
        }
    }

    /// A finding that points at where the tool was registered, or at its form.
    pub fn about(&self, view: &ToolView, fault: Fault) -> Finding {
        let ToolView {
            tool,
            registration,
            document,
        } = view;
        let finding = self
            .finding_with(
                document,
                fault.message,
                fault.help.unwrap_or(self.help.into()),
            )
            .of_tool(&tool.name);
        let finding = Finding {
            is_advice: fault.is_advice,
            cause: fault.cause,
            parameter: fault.parameter,
            ..finding
        };
        match registration {
            _ if tool.kind.is_form() => Finding {
                source: Some(format!("<form toolname={}>", text::quoted(&tool.name))),
                ..finding
            },
            Some(registration) => finding.at(&registration.stack),
            None => finding,
        }
    }
}

impl<'a> ToolView<'a> {
    pub fn new(tool: &'a Tool, document: &'a Document) -> Self {
        let registration =
            document.notes.registrations.iter().rfind(|registration| {
                registration.name == tool.name && registration.error.is_none()
            });
        Self {
            tool,
            registration,
            document,
        }
    }
}

impl Finding {
    pub fn warning(self) -> Self {
        Self {
            severity: Severity::Warning,
            ..self
        }
    }

    pub fn of_tool(self, name: &str) -> Self {
        Self {
            tool: (!name.is_empty()).then(|| name.into()),
            ..self
        }
    }

    /// `run::locate` later picks the line of the stack that the author wrote.
    pub fn at(self, stack: &[ScriptLine]) -> Self {
        Self {
            stack: stack.into(),
            ..self
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::rules::BREAKING_CHANGE;

    #[test]
    fn a_finding_on_a_page_names_that_page() {
        let finding = BREAKING_CHANGE.finding_on_page("http://site.test/cart", "gone".into());
        assert_eq!(finding.url, "http://site.test/cart");
        assert_eq!(finding.pages, ["http://site.test/cart"]);
    }
}
