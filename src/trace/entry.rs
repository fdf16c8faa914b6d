//! A trace: the steps of a run, each with the entries that it showed.

use jiff::Timestamp;
use serde_json::Value;

use super::clock::Clocks;
use crate::secrets::{Scrub, Scrubber};

/// What a run showed, or what a snapshot expects of one. Only the second kind has placeholders.
#[derive(Clone, Default)]
pub struct Trace {
    /// The lines that say how it was run, such as `mode: nativo`.
    pub header: Vec<String>,
    /// It is of a scenario with `effects`, and so is written in format 2.
    pub has_effects: bool,
    /// When its run began. Its times are judged by how far the clock has moved since.
    pub time: Option<Timestamp>,
    pub steps: Vec<TracedStep>,
    /// Only a run has these.
    pub clocks: Clocks,
}

#[derive(Debug, Clone, Default)]
pub struct TracedStep {
    /// Such as `call add {"seed":"Kale"}`.
    pub title: String,
    pub entries: Vec<Entry>,
    /// Only in a run: the tool that was last called, and every text on the page around the step.
    pub tool: Option<String>,
    pub page_texts: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub kind: EntryKind,
    pub value: Value,
    /// It was there in one run and not in another.
    pub is_optional: bool,
    pub run_details: RunDetails,
}

#[derive(Debug, Clone, PartialEq)]
pub enum EntryKind {
    Answer,
    /// The text beside an answer's data.
    AnswerText,
    Error,
    /// A tool's contract, by its name.
    Tool(String),
    /// One thing that an agent was offered or chose.
    Recording,
    /// A line that is held as it is, such as a navigation, a dialog or a node of the accessibility tree.
    Line,
    /// `labels` name its regions, its row and its column, from the outside in.
    Page {
        labels: Vec<String>,
        shown: Shown,
    },
    Request {
        method: String,
        url: String,
    },
    Storage(String),
}

/// What an entry of the page is about.
#[derive(Debug, Clone, PartialEq)]
pub enum Shown {
    /// A text came or changed. In its value, `…` stands for any wording.
    Text,
    /// A row went.
    Removed,
    /// The names of a list's rows, in their order.
    List,
    /// A state, a link or a style, such as `checked`.
    Property(String),
    /// The page changed in some way.
    Anything,
}

/// What a run knows about an entry, beyond what a snapshot stores.
#[derive(Debug, Clone, Default)]
pub struct RunDetails {
    pub weight: Weight,
    /// The whole text, where the value has only its data.
    pub whole: Option<String>,
    /// All the texts of its rows and regions.
    pub around: Vec<String>,
    /// For a list, all the texts of each row.
    pub rows: Vec<Vec<String>>,
    /// For a stored timestamp, the places in storage that the page has asked for.
    pub places_read: Option<Vec<String>>,
}

/// How much an entry of a run counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Weight {
    /// A snapshot leaves it out. It can still be what an older snapshot expects.
    Omitted,
    /// A snapshot holds it, and does not fail if it is new.
    Recorded,
    /// A snapshot holds it, and fails if it is new.
    #[default]
    FailsIfNew,
}

impl Entry {
    pub fn new(kind: EntryKind, value: impl Into<Value>) -> Self {
        Self {
            kind,
            value: value.into(),
            is_optional: false,
            run_details: RunDetails::default(),
        }
    }

    pub fn weighing(mut self, weight: Weight) -> Self {
        self.run_details.weight = weight;
        self
    }

    pub fn is_recorded(&self) -> bool {
        self.run_details.weight >= Weight::Recorded
    }

    /// Whether it tells what a step did, as opposed to what it answered.
    pub fn is_effect(&self) -> bool {
        matches!(
            self.kind,
            EntryKind::Page { .. } | EntryKind::Request { .. } | EntryKind::Storage(_)
        )
    }
}

impl EntryKind {
    /// The texts in it that came from the site.
    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::Page { labels, .. } => labels.iter_mut().collect(),
            Self::Request { url: text, .. } | Self::Storage(text) => vec![text],
            _ => Vec::new(),
        }
    }
}

impl Trace {
    /// What a snapshot of this run holds.
    pub fn recorded(&self) -> Self {
        let recorded = |step: &TracedStep| TracedStep {
            title: step.title.clone(),
            entries: step
                .entries
                .iter()
                .filter(|entry| entry.is_recorded())
                .cloned()
                .collect(),
            ..TracedStep::default()
        };
        Self {
            steps: self.steps.iter().map(recorded).collect(),
            header: self.header.clone(),
            clocks: self.clocks.clone(),
            ..*self
        }
    }

    /// Whether the same steps ended in an error in both.
    pub fn fails_like(&self, other: &Self) -> bool {
        let has_error = |step: &TracedStep| {
            step.entries
                .iter()
                .any(|entry| entry.kind == EntryKind::Error)
        };
        self.steps
            .iter()
            .map(has_error)
            .eq(other.steps.iter().map(has_error))
    }

    /// Whether the same calls also did something in both, and said yes and no in the same places. A move that
    /// hits a wall in another maze may throw no error.
    pub fn succeeds_like(&self, other: &Self) -> bool {
        let signs = |step: &TracedStep| {
            let answers = step
                .entries
                .iter()
                .filter(|entry| entry.kind == EntryKind::Answer);
            let fields = answers
                .filter_map(|entry| entry.value.as_object())
                .flatten();
            let flags: Vec<(String, Option<bool>)> = fields
                .map(|(key, field)| (key.clone(), field.as_bool()))
                .collect();
            (
                flags,
                step.entries
                    .iter()
                    .any(|entry| entry.is_effect() && entry.is_recorded()),
            )
        };
        self.fails_like(other)
            && self
                .steps
                .iter()
                .map(signs)
                .eq(other.steps.iter().map(signs))
    }

    /// Changes every text that came from the site, the keys of objects too.
    pub fn rewrite(&mut self, change: &mut dyn FnMut(&str) -> String) {
        for entry in self.steps.iter_mut().flat_map(|step| &mut step.entries) {
            entry
                .kind
                .texts_mut()
                .into_iter()
                .for_each(|text| *text = change(text));
            entry.value = rewritten(&entry.value, change);
        }
    }
}

pub fn rewritten(value: &Value, change: &mut dyn FnMut(&str) -> String) -> Value {
    match value {
        Value::String(text) => change(text).into(),
        Value::Array(items) => items.iter().map(|item| rewritten(item, change)).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, field)| (change(key), rewritten(field, change)))
            .collect(),
        _ => value.clone(),
    }
}

/// A trace is masked as it is recorded. This masks it once more with the secrets that were found since.
impl Scrub for Trace {
    fn scrub(&mut self, scrubber: &Scrubber) {
        self.rewrite(&mut |text| scrubber.masks.apply(text).into());
    }
}
