//! What is known of a page. The browser sends no removal on navigation, so tools belong to documents.

use std::{
    collections::{HashMap, VecDeque},
    time::Duration,
};

use indexmap::IndexMap;
use tokio::time::Instant;

use super::{calls::Calls, network::Network};
use crate::{
    cdp::{Session, events::FrameInfo},
    model::{DialogAnswer, Document, Failure, FailureKind, Frame, Observation, PageEvent, text},
};

/// No page that works does this much between two steps.
const MAX_EVENTS: usize = 500;
const MAX_DIALOGS: usize = 50;
const MAX_TOP_NAVIGATIONS: usize = 30;
const KEPT_CONSOLE_LINES: usize = 100;

pub struct FrameState {
    pub session: Session,
    pub parent: Option<String>,
    pub loader: String,
    /// An index into the observation's documents.
    pub document: Option<usize>,
    pub context: Option<i64>,
    pub isolated_context: Option<i64>,
    pub loading_since: Option<Instant>,
}

#[derive(Default)]
pub struct PageState {
    pub top: String,
    pub frames: IndexMap<String, FrameState>,
    pub sessions: Vec<Session>,
    pub observation: Observation,
    pub network: Network,
    pub calls: Calls,
    /// Ends the run, whatever it is waiting for.
    pub fault: Option<Failure>,
    pub events: Vec<PageEvent>,
    pub dialog_answers: VecDeque<DialogAnswer>,
    /// Counts the top frame's documents.
    pub visit: usize,
    /// Counts its navigations, those within a document too.
    pub moves: usize,
    /// Rises with anything that could lead to more.
    pub activity: usize,
    pub loaded_at: Option<Instant>,
    /// A step has acted on the current page, so a new tool is no longer a late one.
    pub acted: bool,
    /// The document of each script context, by session and id.
    pub contexts: HashMap<(String, i64), usize>,
}

impl PageState {
    pub fn fail(&mut self, failure: Failure) {
        self.fault.get_or_insert(failure);
    }

    pub fn frame_mut(&mut self, id: &str, session: &Session, parent: Option<String>) -> &mut FrameState {
        self.frames.entry(id.into()).or_insert_with(|| FrameState {
            session: session.clone(),
            parent,
            loader: String::new(),
            document: None,
            context: None,
            isolated_context: None,
            loading_since: None,
        })
    }

    pub fn document_mut(&mut self, frame: &str) -> Option<&mut Document> {
        self.observation.documents.get_mut(self.frames.get(frame)?.document?)
    }

    pub fn document_of_context(&mut self, session: &Session, context: i64) -> Option<&mut Document> {
        self.observation.documents.get_mut(*self.contexts.get(&(session.id().into(), context))?)
    }

    /// The live documents, each before its children.
    pub fn documents(&self) -> Vec<&Document> {
        let indexes = self.subtree(&self.top).into_iter().filter_map(|id| self.frames.get(&id)?.document);
        indexes.map(|index| &self.observation.documents[index]).collect()
    }

    fn subtree(&self, id: &str) -> Vec<String> {
        let children = self.frames.iter().filter(|(_, frame)| frame.parent.as_deref() == Some(id));
        std::iter::once(id.to_owned()).chain(children.flat_map(|(child, _)| self.subtree(child))).collect()
    }

    /// Ends a frame's document and removes its descendants.
    pub fn empty_frame(&mut self, id: &str) {
        for member in self.subtree(id) {
            if let Some(document) = self.document_mut(&member) {
                document.gone = true;
            }
            if member != id {
                self.frames.shift_remove(&member);
            }
            self.network.forget_frame(&member, self.frames.get(&member).map(|frame| frame.loader.as_str()));
        }
        self.activity += 1;
    }

    pub fn begin_document(&mut self, id: &str, url: String) -> usize {
        let origin = url::Url::parse(&url).map(|url| url.origin().ascii_serialization()).unwrap_or_default();
        let frame = Frame { id: id.into(), url, origin, top: id == self.top };
        let page = self.observation.top().filter(|_| !frame.top).map_or(&frame, |top| &top.frame).clone();
        let index = self.observation.documents.len();
        self.observation.documents.push(Document { frame, page, visit: self.visit, ..Document::default() });
        if let Some(state) = self.frames.get_mut(id) {
            state.document = Some(index);
        }
        index
    }

    /// Only child frames need this: a context that has not ended tells `navigated` that the window was kept.
    pub fn end_contexts(&mut self, session: &Session, has_ended: impl Fn(i64) -> bool) {
        let children =
            self.frames.iter_mut().filter(|(id, frame)| **id != self.top && frame.session.id() == session.id());
        for (_, frame) in children {
            frame.context.take_if(|context| has_ended(*context));
        }
    }

    /// A child's first navigation keeps a window that a script has touched, and no new context is announced.
    fn kept_context(&self, session: &Session, id: &str) -> Option<i64> {
        let frame = self.frames.get(id).filter(|_| id != self.top)?;
        let owner = *self.contexts.get(&(session.id().into(), frame.context?))?;
        frame
            .context
            .filter(|_| frame.document == Some(owner) && self.observation.documents[owner].frame.url == "about:blank")
    }

    pub fn navigated(&mut self, session: &Session, info: FrameInfo) {
        let kept = self.kept_context(session, &info.id);
        let frame = self.frame_mut(&info.id, session, info.parent_id);
        frame.session = session.clone();
        frame.loader.clone_from(&info.loader_id);
        (frame.context, frame.isolated_context) = (kept, None);
        self.empty_frame(&info.id);
        let top = info.id == self.top;
        if top {
            self.visit += 1;
            self.moves += 1;
            (self.loaded_at, self.acted) = (None, false);
        }
        let url = info.unreachable_url.unwrap_or(info.url + &info.url_fragment);
        let index = self.begin_document(&info.id, url.clone());
        self.contexts.extend(kept.map(|context| ((session.id().into(), context), index)));
        let response = self.network.documents.remove(&info.loader_id).unwrap_or_default();
        let document = &mut self.observation.documents[index];
        (document.status, document.header_tokens) = (response.status, response.tokens);
        for (url, status) in response.redirects {
            self.record(PageEvent::Navigated { url, status: Some(status), top });
        }
        self.record(PageEvent::Navigated { url, status: response.status, top });
    }

    pub fn routed(&mut self, frame: &str, url: String) {
        let top = frame == self.top;
        self.moves += usize::from(top);
        if let Some(document) = self.document_mut(frame).filter(|document| document.frame.url != url) {
            document.frame.url.clone_from(&url);
            if top {
                // Only where a burst of route changes ends is repeatable.
                self.events.pop_if(|event| matches!(event, PageEvent::Routed { .. }));
                self.record(PageEvent::Routed { url });
            }
        }
    }

    pub fn record(&mut self, event: PageEvent) {
        if self.events.len() < MAX_EVENTS {
            self.events.push(event);
        } else if !matches!(event, PageEvent::Navigated { top: false, .. }) {
            self.fail(unruly(format!("the page did more than {MAX_EVENTS} things in one step; the last: {event}")));
        }
        let count = |wanted: fn(&&PageEvent) -> bool| self.events.iter().filter(wanted).count();
        if count(|event| matches!(event, PageEvent::Dialog { .. })) > MAX_DIALOGS {
            self.fail(unruly(format!("the page keeps opening dialogs: more than {MAX_DIALOGS} in one step")));
        } else if count(|event| matches!(event, PageEvent::Navigated { top: true, .. })) > MAX_TOP_NAVIGATIONS {
            self.fail(endless_navigation());
        }
    }

    pub fn log(&mut self, line: &str) {
        let console = &mut self.observation.console;
        if console.len() == KEPT_CONSOLE_LINES {
            console.remove(0);
        }
        // Cut at a space, so that no half of a secret escapes masking.
        let end = line.char_indices().skip(2000).find(|(_, letter)| letter.is_whitespace()).map(|(at, _)| at);
        console.push(end.map_or_else(|| line.to_owned(), |end| text::shorten(line, line[..end].chars().count())));
    }

    pub fn since_load(&self) -> Option<Duration> {
        (!self.acted).then(|| self.loaded_at.map_or(Duration::ZERO, |loaded| loaded.elapsed()))
    }
}

fn unruly(message: String) -> Failure {
    Failure::new(FailureKind::Unruly, message).with_help("look for a loop in the page's scripts")
}

pub fn endless_navigation() -> Failure {
    unruly("the page keeps navigating".into())
}
