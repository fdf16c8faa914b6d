//! What is known of a run's tabs. The browser sends no removal of tools on navigation, so tools
//! belong to documents.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    time::Duration,
};

use tokio::{sync::watch, time::Instant};
use url::Url;

use super::{call_log::CallLog, frames::Frames, network::Network};
use crate::{
    cdp::{
        Session,
        events::{FrameInfo, ScriptParsed},
    },
    driver::{DialogAnswer, Profile},
    model::{Document, Failure, FailureKind, Frame, Observation, PageActivity, PageEvent, text},
};

/// No page that works does this much between two steps.
const MAX_EVENTS: usize = 500;
const MAX_DIALOGS: usize = 50;
const MAX_TOP_NAVIGATIONS: usize = 30;
const KEPT_CONSOLE_LINES: usize = 100;

/// What a page and the listeners of its sessions have in common.
pub struct Shared {
    pub state: watch::Sender<PageState>,
    pub profile: Profile,
    /// A person may be looking at its window.
    pub is_watched: bool,
}

pub struct Tab {
    pub id: String,
    /// Counts its navigations, those within a document too.
    pub moves: usize,
    pub loaded_at: Option<Instant>,
    /// What it did while another tab was selected. It is recorded under the step that selects it.
    pub held_events: Vec<PageEvent>,
}

pub struct Worker {
    pub session: Session,
    pub is_service_worker: bool,
    pub starting_since: Option<Instant>,
    /// It once took too long to answer, and is not asked again.
    pub is_stuck: bool,
}

/// What the browser's events have said so far. Steps wait for it to change.
#[derive(Default)]
pub struct PageState {
    pub tabs: Vec<Tab>,
    pub frames: Frames,
    pub workers: Vec<Worker>,
    /// Popups that no step can select, by session. Only their requests are followed, until they
    /// are closed.
    pub popups: HashMap<String, String>,
    /// Since when a popup has been loading.
    pub popup_since: Option<Instant>,
    pub closed_tabs: Vec<String>,
    pub sessions: Vec<Session>,
    /// By session and script id, where code is traced.
    pub scripts: HashMap<(String, String), ScriptParsed>,
    pub observation: Observation,
    pub network: Network,
    pub calls: CallLog,
    /// Ends the run, whatever it is waiting for.
    pub fault: Option<Failure>,
    pub activity: PageActivity,
    pub dialog_answers: VecDeque<DialogAnswer>,
    pub file_chooser: Option<i64>,
    /// Counts the documents of top frames.
    pub visit: usize,
    /// Rises with anything that could lead to more.
    pub event_count: usize,
    /// A step has acted on the current page, so what follows is no part of its load.
    pub acted: bool,
    /// A click or a key has left the page a gesture, which a call must not inherit.
    pub has_gesture: bool,
    /// The pointer rests on the page.
    pub has_pointer: bool,
    /// The sessions of the tabs that `viewport` has drawn at full size.
    pub full_size_tabs: std::collections::HashSet<String>,
    /// The sessions that are running work that the settling rule did not wait for.
    pub in_background_work: HashSet<String>,
}

impl PageState {
    pub fn fail(&mut self, failure: Failure) {
        self.fault.get_or_insert(failure);
    }

    /// The id of the selected tab's top frame.
    pub fn top(&self) -> &str {
        &self.observation.tab
    }

    pub fn selected_tab(&self) -> Option<&Tab> {
        self.tabs.iter().find(|tab| tab.id == self.top())
    }

    pub fn tab_mut(&mut self, id: &str) -> Option<&mut Tab> {
        self.tabs.iter_mut().find(|tab| tab.id == id)
    }

    pub fn select_tab(&mut self, id: String) {
        let held = self
            .tab_mut(&id)
            .map(|tab| std::mem::take(&mut tab.held_events));
        self.activity.events.extend(held.unwrap_or_default());
        self.observation.tab = id;
    }

    /// When the selected tab closes, the one before it is selected.
    pub fn close_tab(&mut self, id: &str) {
        let Some(position) = self.tabs.iter().position(|tab| tab.id == id) else {
            return;
        };
        let url = self.document(id).map(|document| document.frame.url.clone());
        self.closed_tabs.extend(url);
        self.tabs.remove(position);
        self.remove_frame(id);
        match self.tabs.get(position.saturating_sub(1)) {
            Some(tab) if id == self.top() => self.select_tab(tab.id.clone()),
            Some(_) => {}
            None => self.fail(Failure::new(
                FailureKind::Unruly,
                "the page closed its own tab",
            )),
        }
    }

    pub fn is_background(&self, session: &Session) -> bool {
        self.in_background_work.contains(session.id())
    }

    pub fn document(&self, frame: &str) -> Option<&Document> {
        self.observation
            .documents
            .get(self.frames.get(frame)?.document?)
    }

    pub fn document_mut(&mut self, frame: &str) -> Option<&mut Document> {
        self.observation
            .documents
            .get_mut(self.frames.get(frame)?.document?)
    }

    /// The selected tab's documents, each before its children.
    pub fn documents(&self) -> Vec<&Document> {
        self.frames
            .subtree(self.top())
            .iter()
            .filter_map(|id| self.document(id))
            .collect()
    }

    /// Ends a frame's document and removes its descendants.
    fn empty_frame(&mut self, id: &str) {
        for member in self.frames.subtree(id) {
            if let Some(document) = self.document_mut(&member) {
                document.gone = true;
            }
            if member != id {
                self.frames.by_id.shift_remove(&member);
            }
            self.network.forget_frame(
                &member,
                self.frames.get(&member).map(|frame| frame.loader.as_str()),
            );
        }
        self.event_count += 1;
    }

    pub fn remove_frame(&mut self, id: &str) {
        self.empty_frame(id);
        self.frames.by_id.shift_remove(id);
        self.network.forget_frame(id, None);
    }

    pub fn begin_document(&mut self, id: &str, url: String) -> usize {
        let tab = self.frames.tab_of(id).to_owned();
        let origin = Url::parse(&url)
            .map(|url| url.origin().ascii_serialization())
            .unwrap_or_default();
        let frame = Frame {
            id: id.into(),
            url,
            origin,
            top: id == tab,
        };
        let page = match self.document(&tab) {
            Some(top) if !frame.top => top.frame.clone(),
            _ => frame.clone(),
        };
        let background = self.frames.get(id).is_some_and(|state| state.background);
        self.add_document(Document {
            frame,
            page,
            tab,
            visit: self.visit,
            background,
            ..Document::default()
        })
    }

    fn add_document(&mut self, document: Document) -> usize {
        let index = self.observation.documents.len();
        if let Some(frame) = self.frames.by_id.get_mut(&document.frame.id) {
            frame.document = Some(index);
        }
        self.observation.documents.push(document);
        index
    }

    /// A first navigation keeps a window that a script has touched, and no new context is
    /// announced. The same goes for a popup's.
    fn kept_context(&self, session: &Session, id: &str) -> Option<i64> {
        let frame = self
            .frames
            .get(id)
            .filter(|frame| frame.can_keep_window())?;
        let owner = self.frames.document_of_context(session, frame.context?)?;
        if frame.document != Some(owner) {
            return None;
        }
        let url = self.observation.documents[owner].frame.url.as_str();
        if ["", "about:blank"].contains(&url) {
            frame.context
        } else {
            None
        }
    }

    pub fn navigated(&mut self, session: &Session, info: FrameInfo, is_restore: bool) {
        let kept = self.kept_context(session, &info.id);
        let frame = self
            .frames
            .get_or_add(&info.id, session, info.parent_id.clone());
        frame.session = session.clone();
        frame.loader.clone_from(&info.loader_id);
        (frame.context, frame.isolated_context) = (kept, None);
        self.empty_frame(&info.id);
        let top = info.parent_id.is_none();
        let is_new_popup = top && self.begin_visit(&info.id);
        if is_restore && self.restore(&info.loader_id) {
            return;
        }
        let url = info
            .unreachable_url
            .unwrap_or(info.url + &info.url_fragment);
        let index = self.begin_document(&info.id, url.clone());
        self.frames
            .contexts
            .extend(kept.map(|context| ((session.id().into(), context), index)));
        let response = self
            .network
            .documents
            .remove(&info.loader_id)
            .unwrap_or_default();
        let document = &mut self.observation.documents[index];
        (document.status, document.header_tokens) = (response.status, response.tokens);
        let background = document.background;
        // The step that opened a popup has recorded its address already.
        if !is_new_popup {
            let hops = response
                .redirects
                .into_iter()
                .map(|(url, status)| (url, Some(status)));
            for (url, status) in hops.chain([(url, response.status)]) {
                self.record(
                    &info.id,
                    PageEvent::Navigated { url, status, top },
                    background,
                );
            }
        }
    }

    /// Says whether this is the first page of a tab that the page opened.
    fn begin_visit(&mut self, id: &str) -> bool {
        self.visit += 1;
        if id == self.top() {
            (self.acted, self.in_background_work) = (false, HashSet::new());
        }
        let is_popup = self.tabs.first().is_some_and(|first| first.id != id);
        let Some(tab) = self.tab_mut(id) else {
            return false;
        };
        tab.moves += 1;
        tab.loaded_at = None;
        is_popup && tab.moves == 1
    }

    /// Brings back a page from the back/forward cache. Its frames and contexts keep their ids, and
    /// none of them is announced again.
    fn restore(&mut self, loader: &str) -> bool {
        let Some(members) = self.frames.left_behind.remove(loader) else {
            return false;
        };
        for (id, mut frame) in members {
            let owner = self
                .frames
                .own_sessions
                .get(&id)
                .or_else(|| Some(&self.frames.get(frame.parent.as_ref()?)?.session));
            frame.session = owner.unwrap_or(&frame.session).clone();
            (frame.isolated_context, frame.loading_since) = (None, None);
            let (session, context, earlier) =
                (frame.session.id().to_owned(), frame.context, frame.document);
            self.frames.by_id.insert(id.clone(), frame);
            let Some(earlier) = earlier else { continue };
            let document = Document {
                gone: false,
                restored: true,
                visit: self.visit,
                errors: Vec::new(),
                ..self.observation.documents[earlier].clone()
            };
            let event = PageEvent::Navigated {
                url: document.frame.url.clone(),
                status: document.status,
                top: document.frame.top,
            };
            let background = document.background;
            let index = self.add_document(document);
            self.frames
                .contexts
                .extend(context.map(|context| ((session, context), index)));
            self.record(&id, event, background);
        }
        true
    }

    pub fn routed(&mut self, frame: &str, url: String, background: bool) {
        if let Some(tab) = self.tab_mut(frame) {
            tab.moves += 1;
        }
        let Some(document) = self
            .document_mut(frame)
            .filter(|document| document.frame.url != url)
        else {
            return;
        };
        document.frame.url.clone_from(&url);
        if document.frame.top {
            // Only where a burst of route changes ends is repeatable.
            self.activity
                .events
                .pop_if(|event| !background && matches!(event, PageEvent::Routed { .. }));
            self.record(frame, PageEvent::Routed { url }, background);
        }
    }

    pub fn record(&mut self, frame: &str, event: PageEvent, background: bool) {
        let tab = self.frames.tab_of(frame).to_owned();
        let events = match self
            .tabs
            .iter_mut()
            .find(|other| other.id == tab && tab != self.observation.tab)
        {
            _ if background => &mut self.activity.background_events,
            Some(other) => &mut other.held_events,
            None => &mut self.activity.events,
        };
        let is_harmless = background || matches!(event, PageEvent::Navigated { top: false, .. });
        let excess = if events.len() < MAX_EVENTS {
            events.push(event);
            excess_in(events)
        } else {
            (!is_harmless).then(|| {
                unruly(format!(
                    "the page did more than {MAX_EVENTS} things in one step; the last: {event}"
                ))
            })
        };
        if let Some(failure) = excess {
            self.fail(failure);
        }
    }

    pub fn log(&mut self, line: &str) {
        let line = text::shorten_at_word(line, 2000);
        for console in [&mut self.observation.console, &mut self.activity.console] {
            if console.len() == KEPT_CONSOLE_LINES {
                console.remove(0);
            }
            console.push(line.clone());
        }
    }

    pub fn since_load(&self) -> Option<Duration> {
        let loaded_at = self.selected_tab()?.loaded_at;
        (!self.acted).then(|| loaded_at.map_or(Duration::ZERO, |loaded| loaded.elapsed()))
    }
}

fn excess_in(events: &[PageEvent]) -> Option<Failure> {
    let count = |wanted: fn(&&PageEvent) -> bool| events.iter().filter(wanted).count();
    if count(|event| matches!(event, PageEvent::Dialog { .. })) > MAX_DIALOGS {
        return Some(unruly(format!(
            "the page keeps opening dialogs: more than {MAX_DIALOGS} in one step"
        )));
    }
    (count(|event| matches!(event, PageEvent::Navigated { top: true, .. })) > MAX_TOP_NAVIGATIONS)
        .then(endless_navigation)
}

fn unruly(message: String) -> Failure {
    Failure::new(FailureKind::Unruly, message).with_help("look for a loop in the page's scripts")
}

pub fn endless_navigation() -> Failure {
    unruly("the page keeps navigating".into())
}
