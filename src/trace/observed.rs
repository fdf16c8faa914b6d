//! What each call of a run was seen to answer and to do, as facts that two calls can be compared by.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;

use super::{answer::Payload, shifts::shifts};
use crate::{
    heuristics::{CallOutcome, looks_random, replace_tokens},
    model::{CallRecord, Effects, result_view, times_in},
};

/// An answer with more values than this has shown enough.
const MAX_FACTS: usize = 3000;

/// Where a call's facts were seen.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Answer,
    /// All that the page shows afterwards.
    Page,
    /// What the call added to the page, sent or stored, and what a reading tool newly says.
    Changes,
    /// The answer of a reading call that came after it, by that call's tool and input.
    Reader(String),
    /// The page that another call opened after it.
    LaterPage(String),
}

/// One value, and its path in an answer. A text of the page has no path.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sighting {
    pub path: String,
    pub text: String,
}

pub type Sightings = BTreeSet<Sighting>;

/// All that one call was seen to answer and to do.
#[derive(Clone)]
pub struct CallFacts {
    pub args: Value,
    pub outcome: CallOutcome,
    pub was_refused: bool,
    pub fits_schema: bool,
    /// It only looked something up, so that a value of its input on the page is an echo too.
    pub only_looked: bool,
    pub changed_page: bool,
    pub sources: BTreeMap<Source, Sightings>,
}

/// One for each of a run's calls. The calls of other tools that follow one show what it has left.
pub fn observe(calls: &[CallRecord]) -> Vec<CallFacts> {
    let observed = |(position, call): (usize, &CallRecord)| {
        let mut observed = CallFacts::of(call);
        if !observed.only_looked {
            let later = calls[position + 1..].iter();
            for other in
                later.take_while(|other| other.tool.name != call.tool.name && other.recorded)
            {
                observed.add_later_call(other, &calls[..position]);
            }
        }
        observed
    };
    calls.iter().enumerate().map(observed).collect()
}

impl CallFacts {
    /// With none of the calls after it.
    pub fn of(call: &CallRecord) -> Self {
        Self {
            args: call.args.clone(),
            outcome: call.outcome(),
            was_refused: call.was_refused(),
            fits_schema: call.valid_input,
            only_looked: call.was_a_read() && !call.effects.opened_another_page(),
            changed_page: !call.effects.changes.is_empty(),
            sources: BTreeMap::from([
                (Source::Answer, answer_of(call)),
                (Source::Page, page_after(&call.effects)),
                (Source::Changes, changes_of(&call.effects)),
            ]),
        }
    }

    fn add_later_call(&mut self, later: &CallRecord, earlier_calls: &[CallRecord]) {
        let title = format!("{} {}", later.tool.name, later.args);
        if later.effects.opened_another_page() {
            self.sources
                .insert(Source::LaterPage(title), page_after(&later.effects));
        } else if later.was_a_read() {
            let is_same = |other: &&CallRecord| {
                other.tool.name == later.tool.name && other.args == later.args
            };
            let answer = answer_of(later);
            if let Some(before) = earlier_calls.iter().rfind(is_same) {
                let changes = self.sources.entry(Source::Changes).or_default();
                changes.extend(newly_said(&answer_of(before), &answer));
            }
            self.sources.insert(Source::Reader(title), answer);
        }
    }

    /// As if only some of the sources had been seen.
    pub fn keeping(&self, is_kept: impl Fn(&Source) -> bool) -> Self {
        let mut kept = self.clone();
        kept.sources.retain(|source, _| is_kept(source));
        kept
    }

    /// What the call found, taken as a search. What it changed is left out, since that depends on the search before it,
    /// and the searched word on the page counts as an echo.
    pub fn as_search(&self) -> Self {
        Self {
            only_looked: true,
            changed_page: true,
            ..self.keeping(|source| *source != Source::Changes)
        }
    }

    /// Whether both gave the same answer, apart from values that look random.
    pub fn answers_like(&self, other: &Self) -> bool {
        self.sources[&Source::Answer] == other.sources[&Source::Answer]
    }
}

impl Sighting {
    /// Tokens that look random, and times to the second, differ between any two calls. So they are left out.
    fn new(path: &str, text: &str) -> Self {
        let mut text = replace_tokens(text, |token, _| looks_random(token).then(String::new));
        for time in times_in(&text).into_iter().rev() {
            if time.readings[0].precision == 1 {
                text.replace_range(time.span, "");
            }
        }
        Self {
            path: path.into(),
            text,
        }
    }

    /// Its path with no positions, which the same field of every row has.
    pub fn field(&self) -> String {
        self.path
            .replace(|letter: char| letter.is_ascii_digit(), "")
    }
}

fn answer_of(call: &CallRecord) -> Sightings {
    let mut sightings = Sightings::new();
    match call.result().map(Payload::of) {
        Some(Payload { data, text }) => {
            add_values(&data, "answer", &mut sightings);
            add_values(&text.unwrap_or_default().into(), "text", &mut sightings);
        }
        None => add_values(&call.message().into(), "error", &mut sightings),
    }
    sightings
}

fn add_values(value: &Value, path: &str, sightings: &mut Sightings) {
    match value {
        _ if sightings.len() > MAX_FACTS => {}
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                add_values(item, &format!("{path}/{index}"), sightings);
            }
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                add_values(field, &format!("{path}/{key}"), sightings);
            }
        }
        _ => {
            for (number, line) in result_view::as_text(value).lines().enumerate() {
                let path = if number == 0 {
                    path.into()
                } else {
                    format!("{path}:{number}")
                };
                sightings.insert(Sighting::new(&path, line));
            }
        }
    }
}

fn page_after(effects: &Effects) -> Sightings {
    let lists = effects.page.lists.iter().map(|list| {
        let names: Vec<&str> = list.rows.iter().map(|row| row.name.as_str()).collect();
        Sighting::new("list", &names.join(" | "))
    });
    let texts = effects
        .page
        .after
        .iter()
        .map(|text| Sighting::new("", text));
    texts.chain(lists).collect()
}

fn changes_of(effects: &Effects) -> Sightings {
    let mut sightings = Sightings::new();
    for shift in shifts(&effects.changes, &str::to_owned) {
        sightings.insert(Sighting::new(&shift.fact.property, &shift.fact.value));
    }
    sightings.extend(
        effects
            .address()
            .map(|address| Sighting::new("address", address)),
    );
    for request in effects.requests.iter().filter(|request| request.acts()) {
        sightings.insert(Sighting::new("request", &request.url));
        add_values(
            &request.body_value().unwrap_or_default(),
            "body",
            &mut sightings,
        );
    }
    for change in &effects.activity.storage {
        sightings.extend(
            change
                .value
                .as_ref()
                .map(|value| Sighting::new(&change.place, value)),
        );
    }
    sightings
}

/// The values that an answer has more often than before, in whichever row.
fn newly_said(before: &Sightings, after: &Sightings) -> Vec<Sighting> {
    let in_any_row = |sighting: &Sighting| Sighting {
        path: sighting.field(),
        text: sighting.text.clone(),
    };
    let mut counts: HashMap<(String, String), isize> = HashMap::new();
    for (sightings, step) in [(before, -1), (after, 1)] {
        for Sighting { path, text } in sightings.iter().map(in_any_row) {
            *counts.entry((path, text)).or_default() += step;
        }
    }
    let grown = counts.into_iter().filter(|(_, count)| *count > 0);
    grown
        .map(|((path, text), _)| Sighting { path, text })
        .collect()
}
