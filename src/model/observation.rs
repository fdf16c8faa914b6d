//! What the harness saw a page do. The rules work from this alone.

use std::{collections::HashMap, time::Duration};

use serde::Deserialize;
use serde_json::Value;

use super::{Api, Frame, Tool, ToolKind};

#[derive(Debug, Clone, Default)]
pub struct Observation {
    /// Every document of the run, oldest first.
    pub documents: Vec<Document>,
    pub console: Vec<String>,
}

impl Observation {
    pub fn top(&self) -> Option<&Document> {
        self.documents.iter().rfind(|document| document.frame.top)
    }

    pub fn live(&self) -> impl Iterator<Item = &Document> {
        self.documents.iter().filter(|document| !document.gone)
    }

    /// Whether the current page has tools of any kind.
    pub fn offers_tools(&self) -> bool {
        self.live().any(|document| {
            !document.tools.is_empty() || document.survey.as_ref().is_some_and(|survey| !survey.polyfilled.is_empty())
        })
    }

    pub fn api(&self) -> Api {
        self.documents.iter().map(Document::api).max().unwrap_or(Api::Absent)
    }

    pub fn errors(&self) -> impl Iterator<Item = (&Document, &PageError)> {
        self.documents
            .iter()
            .flat_map(|document| document.uncaught_errors().into_iter().map(move |error| (document, error)))
    }
}

#[derive(Debug, Clone, Default)]
pub struct Document {
    pub frame: Frame,
    /// The top frame's URL and origin when this document loaded.
    pub page: Frame,
    /// Documents of one page load share a number.
    pub visit: usize,
    pub gone: bool,
    /// It was asked to settle and has not answered.
    pub silent: bool,
    pub status: Option<u16>,
    pub header_tokens: Vec<String>,
    /// The browser's verdict on the page's WebMCP origin trial tokens.
    pub token_statuses: Vec<String>,
    /// The tools that the browser knows, by name.
    pub tools: indexmap::IndexMap<String, Tool>,
    /// The last form of each tool that was removed.
    pub retired: indexmap::IndexMap<String, Tool>,
    /// From the page's load to this document's first tool, unless a step acted first.
    pub first_tool_after: Option<Duration>,
    /// The page had had a second to spare by then.
    pub first_tool_is_late: bool,
    pub notes: Notes,
    pub errors: Vec<PageError>,
    pub survey: Option<Survey>,
    pub blocker: Option<Blocker>,
}

impl Document {
    pub fn api(&self) -> Api {
        match &self.survey {
            Some(survey) if !survey.polyfilled.is_empty() || (survey.replaced && !survey.native) => Api::Polyfilled,
            Some(survey) if survey.native => Api::Native,
            _ => Api::Absent,
        }
    }

    pub fn had_tools(&self) -> bool {
        !self.tools.is_empty() || !self.retired.is_empty()
    }

    /// Uncaught errors, less the page's own aborts of registrations.
    pub fn uncaught_errors(&self) -> Vec<&PageError> {
        let aborted = self.notes.registrations.iter().filter(|registration| registration.aborted);
        let mut aborts: Vec<&String> = aborted.filter_map(|registration| registration.error.as_ref()).collect();
        self.errors
            .iter()
            .filter(|error| {
                let abort = aborts.iter().position(|reason| **reason == error.message);
                abort.map(|index| aborts.swap_remove(index)).is_none()
            })
            .collect()
    }

    /// The browser's tools by name, completed with what the page declared and the browser omits.
    pub fn native_tools(&self) -> Vec<Tool> {
        let declared = self.notes.standing();
        let mut tools: Vec<Tool> = self.tools.values().cloned().collect();
        let own = self.survey.iter().flat_map(|survey| &survey.listed).filter(|listed| listed.own);
        let schemas: HashMap<&String, &String> =
            own.filter_map(|listed| Some((&listed.name, listed.schema.as_ref()?))).collect();
        for tool in &mut tools {
            tool.frame = self.frame.clone();
            if let Some(schema) = schemas.get(&tool.name).and_then(|json| serde_json::from_str(json).ok()) {
                tool.input_schema = Some(schema);
            }
            if let Some(registration) = declared.get(tool.name.as_str()).filter(|_| !tool.kind.is_form()) {
                tool.title.clone_from(&registration.title);
                tool.exposed_to.clone_from(&registration.exposed_to);
                tool.annotations.consequential |= registration.consequential;
            }
        }
        tools.sort_by(|left, right| left.name.cmp(&right.name));
        tools
    }

    pub fn polyfilled_tools(&self) -> Vec<Tool> {
        let listed = self.survey.iter().flat_map(|survey| &survey.polyfilled);
        listed.map(|tool| Tool { frame: self.frame.clone(), kind: ToolKind::Polyfilled, ..tool.clone() }).collect()
    }
}

#[derive(Debug, Clone)]
pub enum Blocker {
    Header { url: String },
    FrameAttribute { url: String },
}

#[derive(Debug, Clone, Deserialize)]
pub struct PageError {
    #[serde(default)]
    pub id: u64,
    pub message: String,
    pub source: Option<Source>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Source {
    pub url: String,
    pub line: usize,
}

/// A report from the injected observer.
#[derive(Debug, Deserialize)]
#[serde(tag = "note", rename_all = "camelCase")]
pub enum Note {
    Registering(Registration),
    Rejected { id: usize, error: String, aborted: bool },
    Reached,
    SpareSecond,
    Missing(Usage),
    Listening(Usage),
    Offered(Usage),
}

#[derive(Debug, Clone, Default)]
pub struct Notes {
    pub registrations: Vec<Registration>,
    /// The page read `document.modelContext`.
    pub reached: bool,
    /// Since it loaded, it has had a second with nothing to do.
    pub spare_second: bool,
    /// Names that the page looked for and the browser lacks.
    pub missing: Vec<Usage>,
    /// Tool event listeners, such as `window toolactivated`.
    pub listeners: Vec<Usage>,
    /// Tools that were registered through the removed API when it was offered.
    pub offered: Vec<Usage>,
}

impl Notes {
    /// A page that registers in a loop must not grow the harness without end.
    const MAX_REGISTRATIONS: usize = 50_000;

    pub fn add(&mut self, note: Note) {
        match note {
            Note::Registering(_) if self.registrations.len() >= Self::MAX_REGISTRATIONS => {}
            Note::Registering(registration) => self.registrations.push(registration),
            Note::Rejected { id, error, aborted } => {
                if let Some(registration) = self.registrations.iter_mut().rfind(|known| known.id == id) {
                    registration.error = Some(error);
                    registration.aborted = aborted;
                }
            }
            Note::Reached => self.reached = true,
            Note::SpareSecond => self.spare_second = true,
            Note::Missing(usage) => self.missing.push(usage),
            Note::Listening(usage) => self.listeners.push(usage),
            Note::Offered(usage) => self.offered.push(usage),
        }
    }

    /// The latest registration of each name that the browser did not reject.
    pub fn standing(&self) -> HashMap<&str, &Registration> {
        let accepted = self.registrations.iter().filter(|registration| registration.error.is_none());
        accepted.map(|registration| (registration.name.as_str(), registration)).collect()
    }
}

#[derive(Debug, Clone, Deserialize)]
pub struct Usage {
    pub what: String,
    pub tool: Option<String>,
    pub stack: Vec<Source>,
}

/// One call of `registerTool`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Registration {
    pub id: usize,
    pub name: String,
    pub title: Option<String>,
    pub consequential: bool,
    pub exposed_to: Vec<String>,
    /// Keys that the page gave and the browser never read.
    pub unread_keys: Vec<String>,
    pub stack: Vec<Source>,
    pub error: Option<String>,
    pub aborted: bool,
}

impl Registration {
    pub fn rejection(&self) -> Option<&str> {
        self.error.as_deref().filter(|_| !self.aborted)
    }
}

/// A document's state when it last settled.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Survey {
    pub native: bool,
    pub secure: bool,
    /// The page put an object of its own at `modelContext`.
    pub replaced: bool,
    pub origin_keyed: bool,
    /// Why the browser's `getTools()` rejected.
    pub refusal: Option<String>,
    /// What the browser's `getTools()` lists here.
    pub listed: Vec<Listed>,
    /// Tools that only the page's own object lists.
    pub polyfilled: Vec<Tool>,
    pub forms: Vec<Form>,
    pub meta_tokens: Vec<String>,
    /// It waited for a timer or a task, so the page may have begun something else.
    pub waited: bool,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Listed {
    pub name: String,
    pub origin: String,
    pub own: bool,
    /// As JSON text, only where the protocol cannot be trusted with it.
    pub schema: Option<String>,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Form {
    pub position: usize,
    pub name: Option<String>,
    pub description: Option<String>,
    pub autosubmit: bool,
    pub hidden: bool,
    pub fields: Vec<Field>,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Field {
    pub name: String,
    pub label: String,
    pub kind: String,
    pub autocomplete: String,
    pub described: bool,
    pub hidden: bool,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Request {
    pub method: String,
    pub url: String,
    pub body: Option<String>,
    pub status: Option<u16>,
    #[serde(default)]
    pub stubbed: bool,
}

/// A finished call, for the rules.
pub struct ObservedCall<'a> {
    pub tool: &'a Tool,
    pub args: &'a Value,
    pub valid_input: bool,
    /// `None` if it never answered.
    pub report: Option<&'a super::CallReport>,
}
