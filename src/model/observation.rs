//! What the harness saw a page do. The rules work from this alone.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use super::{
    json::parse_foreign,
    mode::Api,
    notes::{Notes, ScriptLine},
    request::Request,
    survey::Survey,
    tool::{Frame, Tool, ToolKind},
};

/// All that the browser has told about a run so far. The rules read only this and the calls.
#[derive(Debug, Clone, Default)]
pub struct Observation {
    /// Every document of the run, oldest first.
    pub documents: Vec<Document>,
    /// The id of the selected tab, which is also that of its top frame.
    pub tab: String,
    /// The last lines that the page logged.
    pub console: Vec<String>,
    pub requests: Vec<Request>,
    /// The cookies and tokens that its requests carried, or that their answers set.
    pub tokens: indexmap::IndexSet<String>,
    /// A tab went back or forward to another document.
    pub used_history: bool,
}

impl Observation {
    pub fn top(&self) -> Option<&Document> {
        self.documents
            .iter()
            .rfind(|document| document.frame.top && document.tab == self.tab)
    }

    /// The documents that the selected tab shows now.
    pub fn live(&self) -> impl Iterator<Item = &Document> {
        self.documents
            .iter()
            .filter(|document| !document.gone && document.tab == self.tab)
    }

    /// Whether the current page has tools of any kind.
    pub fn offers_tools(&self) -> bool {
        self.live().any(|document| {
            !document.tools.is_empty()
                || document
                    .survey
                    .as_ref()
                    .is_some_and(|survey| !survey.polyfilled.is_empty())
        })
    }

    /// Whether the current page has said, through `waitForToolsUntil()`, that tools are still to come.
    pub fn promises_tools(&self) -> bool {
        self.live()
            .any(|document| document.notes.pending_promises > 0)
    }

    pub fn api(&self) -> Api {
        self.documents
            .iter()
            .map(Document::api)
            .max()
            .unwrap_or(Api::Absent)
    }

    pub fn errors(&self) -> impl Iterator<Item = (&Document, &PageError)> {
        self.documents.iter().flat_map(|document| {
            document
                .uncaught_errors()
                .into_iter()
                .map(move |error| (document, error))
        })
    }
}

/// One load of one frame, with its tools, its errors and what the observer noted there.
#[derive(Debug, Clone, Default)]
pub struct Document {
    pub frame: Frame,
    /// The top frame's URL and origin when this document loaded.
    pub page: Frame,
    /// Documents of one page load share a number.
    pub visit: usize,
    pub tab: String,
    pub gone: bool,
    /// It came back from the back/forward cache, so only a survey can list its tools.
    pub restored: bool,
    /// Work that the settling rule did not wait for made it, so the step under which it came is a
    /// matter of chance.
    pub background: bool,
    /// The same holds for the coming or going of these tools.
    pub background_tools: HashSet<String>,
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
    /// The places of errors after which their script would have registered a tool. Only `check`
    /// reads scripts to learn this.
    pub unfinished_scripts: Vec<ScriptLine>,
    pub survey: Option<Survey>,
    pub blocker: Option<Blocker>,
}

impl Document {
    pub fn api(&self) -> Api {
        match &self.survey {
            Some(survey)
                if !survey.polyfilled.is_empty() || (survey.replaced && !survey.native) =>
            {
                Api::Polyfilled
            }
            Some(survey) if survey.native => Api::Native,
            _ => Api::Absent,
        }
    }

    pub fn had_tools(&self) -> bool {
        !self.tools.is_empty() || !self.retired.is_empty()
    }

    /// Uncaught errors, less the page's own aborts of registrations.
    pub fn uncaught_errors(&self) -> Vec<&PageError> {
        let aborted = self
            .notes
            .registrations
            .iter()
            .filter(|registration| registration.aborted);
        let mut aborts: Vec<&String> = aborted
            .filter_map(|registration| registration.error.as_ref())
            .collect();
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
        let declared = self.notes.accepted();
        let mut tools: Vec<Tool> = self.tools.values().cloned().collect();
        let own = self
            .survey
            .iter()
            .flat_map(|survey| &survey.listed)
            .filter(|listed| listed.own);
        let schemas: HashMap<&String, &String> = own
            .filter_map(|listed| Some((&listed.name, listed.schema.as_ref()?)))
            .collect();
        for tool in &mut tools {
            tool.frame = self.frame.clone();
            if let Some(schema) = schemas
                .get(&tool.name)
                .and_then(|json| serde_json::from_str(json).ok())
            {
                tool.input_schema = Some(schema);
            }
            if !tool.kind.is_form()
                && let Some(registration) = declared.get(tool.name.as_str())
            {
                tool.title.clone_from(&registration.title);
                tool.exposed_to.clone_from(&registration.exposed_to);
                tool.annotations.consequential |= registration.consequential;
                tool.annotations.malformed = !registration.non_boolean_hints.is_empty();
                tool.debugging |= registration.debugging;
                tool.output_schema = registration
                    .output_schema
                    .as_ref()
                    .and_then(|json| parse_foreign(json).ok())
                    .or(tool.output_schema.take());
            }
        }
        tools.sort_by(|left, right| left.name.cmp(&right.name));
        tools
    }

    pub fn polyfilled_tools(&self) -> Vec<Tool> {
        let listed = self.survey.iter().flat_map(|survey| &survey.polyfilled);
        listed
            .map(|tool| Tool {
                frame: self.frame.clone(),
                kind: ToolKind::Polyfilled,
                ..tool.clone()
            })
            .collect()
    }
}

/// What keeps the `tools` permission from a frame.
#[derive(Debug, Clone)]
pub enum Blocker {
    Header { url: String },
    FrameAttribute { url: String },
}

/// An error that nothing caught, in a page or in one of its workers.
#[derive(Debug, Clone)]
pub struct PageError {
    /// The browser takes a rejection back by this id, if the page handles it late.
    pub id: u64,
    pub message: String,
    /// The scripts that were running, innermost first.
    pub stack: Vec<ScriptLine>,
}
