//! The frames of a run's tabs, and the sessions and script contexts through which each is reached.

use std::collections::HashMap;

use indexmap::IndexMap;
use tokio::time::Instant;

use crate::cdp::Session;

#[derive(Clone)]
pub struct FrameState {
    pub session: Session,
    pub parent: Option<String>,
    pub loader: String,
    /// A position among the observation's documents.
    pub document: Option<usize>,
    pub context: Option<i64>,
    pub isolated_context: Option<i64>,
    pub loading_since: Option<Instant>,
    /// Its next document comes from work that the settling rule did not wait for.
    pub background: bool,
}

impl FrameState {
    /// A child frame can, and so can a tab that has not navigated yet.
    pub fn can_keep_window(&self) -> bool {
        self.parent.is_some() || self.loader.is_empty()
    }
}

/// The frames of every tab, with the sessions through which they are reached.
#[derive(Default)]
pub struct Frames {
    pub by_id: IndexMap<String, FrameState>,
    /// The document of each script context, by session and id.
    pub contexts: HashMap<(String, i64), usize>,
    /// The frames of pages that the back/forward cache may bring back, by the top frame's loader.
    pub left_behind: HashMap<String, Vec<(String, FrameState)>>,
    /// The latest session of each frame that has a process of its own.
    pub own_sessions: HashMap<String, Session>,
}

impl Frames {
    pub fn get(&self, id: &str) -> Option<&FrameState> {
        self.by_id.get(id)
    }

    pub fn get_or_add(
        &mut self,
        id: &str,
        session: &Session,
        parent: Option<String>,
    ) -> &mut FrameState {
        self.by_id.entry(id.into()).or_insert_with(|| FrameState {
            session: session.clone(),
            parent,
            loader: String::new(),
            document: None,
            context: None,
            isolated_context: None,
            loading_since: None,
            background: false,
        })
    }

    /// The frame and its descendants, each before its children.
    pub fn subtree(&self, id: &str) -> Vec<String> {
        let children = self
            .by_id
            .iter()
            .filter(|(_, frame)| frame.parent.as_deref() == Some(id));
        std::iter::once(id.to_owned())
            .chain(children.flat_map(|(child, _)| self.subtree(child)))
            .collect()
    }

    /// A tab has the id of its top frame.
    pub fn tab_of<'a>(&'a self, id: &'a str) -> &'a str {
        self.get(id)
            .and_then(|frame| frame.parent.as_deref())
            .map_or(id, |parent| self.tab_of(parent))
    }

    /// The outermost frame that a session serves.
    pub fn root_of(&self, session: &Session) -> Option<&String> {
        self.by_id
            .iter()
            .find(|(_, frame)| frame.session.id() == session.id())
            .map(|(id, _)| id)
    }

    pub fn document_of_context(&self, session: &Session, context: i64) -> Option<usize> {
        self.contexts.get(&(session.id().into(), context)).copied()
    }

    /// A context that has not ended shows that a navigation kept the window.
    pub fn end_contexts(&mut self, session: &Session, has_ended: impl Fn(i64) -> bool) {
        let frames = self
            .by_id
            .values_mut()
            .filter(|frame| frame.can_keep_window() && frame.session.id() == session.id());
        for frame in frames {
            frame.context.take_if(|context| has_ended(*context));
        }
    }

    /// Remembers the page that a tab shows, before a navigation takes its frames and contexts away.
    pub fn remember_page(&mut self, tab: &str) {
        let members = self
            .subtree(tab)
            .into_iter()
            .filter_map(|id| Some((id.clone(), self.get(&id)?.clone())));
        let members: Vec<(String, FrameState)> = members.collect();
        if let Some((_, top)) = members.first() {
            self.left_behind.insert(top.loader.clone(), members);
        }
    }
}
