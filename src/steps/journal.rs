//! The record of what each action and each call of a run did.
//!
//! Effects are read on a quiet page, just before the next action. That is what makes them
//! repeatable.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    rc::Rc,
};

use crate::{
    model::{CallRecord, Effects, PageActivity, Request, StorageChange},
    trace::{OutlineNode, outline_changes},
};

/// The page at one moment.
#[derive(Clone, Default)]
pub struct Reading {
    pub tools: BTreeSet<String>,
    pub background_tools: BTreeSet<String>,
    /// How many requests had been sent.
    pub requests: usize,
    /// `None` unless the run watches the page's content.
    pub outline: Option<Rc<[OutlineNode]>>,
    pub address: String,
}

struct Entry {
    effects: Effects,
    /// Their statuses can come later, so the requests are looked up only when they are asked for.
    requests: std::ops::Range<usize>,
}

/// The calls of a run, and the effects of each of its actions by its step.
#[derive(Default)]
pub struct Journal {
    /// The position of the step that is under way.
    pub step: usize,
    /// The step under way overlaps the action before it, so their effects cannot be told apart.
    pub joins_last_action: bool,
    pub calls: Vec<CallRecord>,
    /// Reasons why the step under way proves less than it seems to.
    pub weaknesses: Vec<String>,
    /// The locators that have matched something in this run.
    pub matched: HashSet<String>,
    /// The steps whose notice was seen while an earlier check was still waiting.
    pub seen_early: HashSet<usize>,
    /// Requests before this one were made by the set-up.
    pub first_request: usize,
    /// Parts of the lines that describe effects which the scenario ignores.
    pub ignored: Vec<String>,
    entries: BTreeMap<usize, Entry>,
    /// The page when the last action began, and when it was last read.
    start: Reading,
    latest: Reading,
}

impl Journal {
    pub fn ignoring(ignored: Vec<String>) -> Self {
        Self {
            ignored,
            ..Self::default()
        }
    }

    /// Puts all that has happened down to the last action. Without a reading, the page is taken to
    /// be as it was.
    pub fn record(&mut self, activity: PageActivity, requests: usize, reading: Option<Reading>) {
        self.latest = Reading {
            requests,
            ..reading.unwrap_or_else(|| self.latest.clone())
        };
        let Some(mut entry) = self.entries.last_entry() else {
            return;
        };
        let (Entry { effects, requests }, start, now) =
            (entry.get_mut(), &self.start, &self.latest);
        effects.activity.append(activity);
        requests.end = now.requests;
        effects.tools_added = &now.tools - &start.tools;
        effects.tools_removed = &start.tools - &now.tools;
        let navigated = effects.navigated();
        // A new page takes every tool with it, at a moment that is no matter of chance.
        effects.background_tools = now
            .background_tools
            .iter()
            .filter(|name| !(navigated && effects.tools_removed.contains(*name)))
            .cloned()
            .collect();
        effects.address_before.clone_from(&start.address);
        if let (Some(before), Some(after)) = (&start.outline, &now.outline) {
            let (changes, page) = outline_changes(before, after);
            (effects.changes, effects.page) = (changes, page.into());
        }
    }

    /// The step under way has acted, so what follows is its doing.
    pub fn begin_action(&mut self) {
        if !std::mem::take(&mut self.joins_last_action) {
            self.start = self.latest.clone();
            self.entries.insert(
                self.step,
                Entry {
                    effects: Effects::default(),
                    requests: self.start.requests..self.start.requests,
                },
            );
        }
    }

    /// Every change to storage, also those that the scenario ignores.
    pub fn stored(&self) -> impl Iterator<Item = &StorageChange> {
        self.entries
            .values()
            .flat_map(|entry| &entry.effects.activity.storage)
    }

    /// What the actions among these steps did.
    pub fn effects(&self, steps: std::ops::RangeInclusive<usize>, requests: &[Request]) -> Effects {
        let mut parts = self.entries.range(steps).map(|(_, entry)| Effects {
            requests: requests[entry.requests.clone()].to_vec(),
            ..entry.effects.clone()
        });
        let mut effects = parts.next().unwrap_or_default();
        parts.for_each(|later| effects.append(later));
        effects.ignore(&self.ignored);
        effects
    }
}
