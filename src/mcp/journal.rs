//! What `journal.cjs` has kept, turned into an observation.

use serde::Deserialize;

use crate::model::{Document, Frame, Note, Observation, PageError, PageEvent, Request, Survey, Tool, ToolKind};

#[derive(Default, Deserialize)]
pub struct Journal {
    pub events: Vec<PageEvent>,
    pub requests: Vec<Request>,
    /// Positions among the documents, in the bridge's order of frames.
    pub live: Vec<usize>,
    documents: Vec<Entry>,
    errors: Vec<Uncaught>,
    console: Vec<String>,
}

#[derive(Deserialize)]
struct Entry {
    frame: Frame,
    url: String,
    visit: usize,
    status: Option<u16>,
    notes: Vec<Note>,
    #[serde(default)]
    tools: Vec<Tool>,
    survey: Option<Survey>,
}

#[derive(Deserialize)]
struct Uncaught {
    visit: usize,
    message: String,
}

impl Journal {
    pub fn take_observation(&mut self) -> Observation {
        let mut seen = Observation { documents: Vec::new(), console: std::mem::take(&mut self.console) };
        for (index, Entry { frame, url, visit, status, notes, tools, survey }) in self.documents.drain(..).enumerate() {
            let frame = Frame { url, ..frame };
            let page = seen.top().filter(|_| !frame.top).map_or(&frame, |top| &top.frame).clone();
            let mut document = Document {
                frame,
                page,
                visit,
                status,
                survey,
                gone: !self.live.contains(&index),
                ..Document::default()
            };
            notes.into_iter().for_each(|note| document.notes.add(note));
            document.tools = tools
                .into_iter()
                .map(|tool| (tool.name.clone(), Tool { kind: kind_of(&tool, &document), ..tool }))
                .collect();
            seen.documents.push(document);
        }
        for Uncaught { visit, message } in self.errors.drain(..) {
            // Playwright does not say which frame threw, and an abort is only excused in its own.
            let rejected = |document: &Document| {
                document.notes.registrations.iter().any(|known| known.error.as_ref() == Some(&message))
            };
            let owner = seen
                .documents
                .iter_mut()
                .max_by_key(|document| (document.visit == visit, rejected(document), document.frame.top));
            owner
                .into_iter()
                .for_each(|document| document.errors.push(PageError { id: 0, message: message.clone(), source: None }));
        }
        seen
    }
}

fn kind_of(tool: &Tool, document: &Document) -> ToolKind {
    let form =
        document.survey.iter().flat_map(|survey| &survey.forms).find(|form| form.name.as_ref() == Some(&tool.name));
    match form.filter(|_| !document.notes.standing().contains_key(tool.name.as_str())) {
        Some(form) if form.autosubmit => ToolKind::AutosubmitForm,
        Some(_) => ToolKind::Form,
        None => ToolKind::Script,
    }
}
