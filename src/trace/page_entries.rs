//! Chooses which of a page's changes a snapshot holds: its data, and not its frame.
//!
//! Every change becomes an entry, since an older snapshot may expect it. Only its weight is chosen here.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{
    entry::{Entry, EntryKind, Shown, Weight},
    page_data::{CallValues, RunStep, changed_words},
    placeholder::WORDING,
    shifts::{FactChange, Movement, shifts},
    write::entry_line,
};
use crate::model::{Fact, FactKind, RowList, is_a_time, result_view, text, times_in};

/// An addition of up to so many texts is small, such as a row or a link.
const SMALL_ADDITION: usize = 8;
/// A step holds so many texts at its start and at its end. Its lists still hold the number of their rows.
const TEXTS_KEPT_AT_START: usize = 40;
const TEXTS_KEPT_AT_END: usize = 10;
const MAX_NAMED_ROWS: usize = 12;
/// Where more rows went, the list tells of it.
const MAX_RECORDED_REMOVALS: usize = 5;
/// More shapes than this are a drawing, which is held by a checksum.
const MAX_RECORDED_STYLES: usize = 4;

/// The page's entries for each step. `values` are those of each step's call.
pub fn page_entries(
    steps: &[RunStep],
    values: &[CallValues],
    mask: &dyn Fn(&str) -> String,
) -> Vec<Vec<Entry>> {
    let known = CallValues::joined(values);
    let is_shown = |step: &RunStep| step.shows_effects() && step.outcome.is_recorded();
    let all: Vec<Vec<FactChange>> = steps
        .iter()
        .map(|step| {
            if is_shown(step) {
                shifts(&step.effects.changes, mask)
            } else {
                Vec::new()
            }
        })
        .collect();
    let pages: Vec<HashSet<String>> = steps
        .iter()
        .zip(&all)
        .map(|(step, shifts)| {
            if shifts.is_empty() {
                return HashSet::new();
            }
            step.effects
                .page
                .after
                .iter()
                .map(|text| mask(text))
                .collect()
        })
        .collect();
    let (mut entries, mut notices) = (Vec::new(), HashSet::new());
    for (position, step) in steps.iter().enumerate() {
        let peers = (0..steps.len())
            .filter(|other| !all[*other].is_empty() && has_other_input(step, &steps[*other]));
        let judge = Judge {
            own: &values[position],
            known: &known,
            peers: peers
                .map(|other| Peer {
                    shifts: &all[other],
                    page: &pages[other],
                })
                .collect(),
            is_new_page: step.effects.opened_another_page(),
            is_reload: step.outcome.step == "reload",
            is_small: all[position]
                .iter()
                .filter(|shift| shift.is_text() && shift.movement == Movement::Added)
                .map(|shift| &shift.fact.value)
                .collect::<HashSet<_>>()
                .len()
                <= SMALL_ADDITION,
        };
        if judge.is_reload || !step.shows_effects() {
            notices.clear();
        }
        entries.push(if is_shown(step) {
            judge.entries(step, &all[position], &mut notices, mask)
        } else {
            Vec::new()
        });
    }
    entries
}

/// Whether two steps did the same with other input, and both worked or both failed.
fn has_other_input(step: &RunStep, other: &RunStep) -> bool {
    step.call.zip(other.call).is_some_and(|(call, twin)| {
        step.outcome.step == other.outcome.step
            && call.tool.name == twin.tool.name
            && call.args != twin.args
            && call.error().is_some() == twin.error().is_some()
    })
}

/// A step that made the same call with other input.
struct Peer<'a> {
    shifts: &'a [FactChange],
    /// Every text on its page afterwards.
    page: &'a HashSet<String>,
}

/// Weighs the changes of one step.
struct Judge<'a> {
    own: &'a CallValues,
    /// The values of every call of the run.
    known: &'a CallValues,
    peers: Vec<Peer<'a>>,
    is_new_page: bool,
    /// After a reload the page is compared with itself, which shows what was not stored.
    is_reload: bool,
    is_small: bool,
}

impl Judge<'_> {
    /// `notices` are the lone texts that earlier steps have added.
    fn entries(
        &self,
        step: &RunStep,
        shifts: &[FactChange],
        notices: &mut HashSet<String>,
        mask: &dyn Fn(&str) -> String,
    ) -> Vec<Entry> {
        let removals = shifts
            .iter()
            .filter(|shift| shift.movement == Movement::RowRemoved)
            .count();
        let mut entries: Vec<Entry> = shifts
            .iter()
            .map(|shift| self.weigh(shift, removals))
            .collect();
        // A message that shows for a second time may still be there from the first, or may have gone.
        let is_message = |shift: &FactChange| {
            shift.is_text()
                && shift.movement == Movement::Added
                && shift.row.is_none()
                && self.is_small
        };
        let is_repeat =
            |shift: &FactChange| is_message(shift) && notices.contains(&shift.fact.value);
        entries
            .iter_mut()
            .zip(shifts)
            .filter(|(_, shift)| is_repeat(shift))
            .for_each(|(entry, _)| entry.run_details.weight = Weight::Omitted);
        // A message of an earlier call may go at any moment, so a lone text that goes counts only after a call that acted.
        let has_acted = step
            .call
            .is_some_and(|call| !call.tool.is_read_only() && call.error().is_none());
        let may_be_timed = |shift: &FactChange| {
            let is_lone_text = shift.is_removal()
                && shift.is_text()
                && shift.row.is_none()
                && shift.movement != Movement::RowRemoved;
            is_lone_text
                && (!has_acted
                    || shift.fact.kind == FactKind::Notice
                    || notices.contains(&shift.fact.value))
        };
        let is_lasting =
            |shift: &FactChange| !is_repeat(shift) && !shift.is_ageing() && !may_be_timed(shift);
        let has_changed = shifts.iter().any(is_lasting);
        notices.extend(
            shifts
                .iter()
                .filter(|shift| is_message(shift))
                .map(|shift| shift.fact.value.clone()),
        );
        thin_out(&mut entries);
        let lists: Vec<Entry> = step
            .effects
            .page
            .lists
            .iter()
            .map(|list| self.list_entry(list, &entries, mask))
            .collect();
        entries.extend(lists);
        entries.extend(self.drawing_entry(shifts));
        let is_shown = |entries: &[Entry]| {
            entries.iter().any(Entry::is_recorded) || self.is_reload || self.is_new_page
        };
        if !is_shown(&entries) {
            self.record_appearance(shifts, &mut entries);
        }
        if !shifts.is_empty() {
            let weight = if has_changed && !is_shown(&entries) {
                Weight::Recorded
            } else {
                Weight::Omitted
            };
            entries.push(page_entry(Shown::Anything, Value::Null).weighing(weight));
        }
        entries
    }

    fn weigh(&self, shift: &FactChange, removals: usize) -> Entry {
        let (mut entry, fact) = (shift.entry(), &shift.fact);
        let whole = result_view::as_text(&entry.value).into_owned();
        if shift.is_ageing() {
            return entry;
        }
        let recorded = match (&shift.movement, fact.kind) {
            (Movement::RowRemoved | Movement::Removed, _) if self.is_new_page => None,
            (Movement::RowRemoved, _) => (removals <= MAX_RECORDED_REMOVALS).then(|| whole.clone()),
            (Movement::Removed, _) => (shift.is_text()
                && self.known.contains_exactly(&whole)
                && fact.kind != FactKind::Notice)
                .then(|| whole.clone()),
            (_, FactKind::Notice) if self.is_reload => None,
            (Movement::Changed(before), FactKind::Text) if !self.is_new_page => {
                self.changed_text(shift, &whole, before)
            }
            (_, FactKind::Text | FactKind::Notice) => self.added_text(shift, &whole),
            (Movement::Changed(_), FactKind::State) if !self.is_new_page => Some(whole.clone()),
            (_, FactKind::State) => {
                (is_alarm(fact) || self.own.are_in(&whole) || self.has_data_of_its_own(shift))
                    .then(|| whole.clone())
            }
            (_, FactKind::Link) => (self.own.are_in(&whole)
                || (self.is_alone_and_small() && !self.is_reload))
                .then(|| whole.clone()),
            (_, FactKind::InlineStyle | FactKind::ComputedStyle) => {
                self.own.have_argument_in(&whole).then(|| whole.clone())
            }
            (_, FactKind::Presence | FactKind::Drawing) => None,
        };
        if let Some(value) = recorded.or_else(|| {
            (fact.is_alert && shift.movement == Movement::Added && !self.is_reload)
                .then(|| WORDING.into())
        }) {
            let is_lost_on_reload =
                self.is_reload && shift.row.is_some() && fact.kind <= FactKind::State;
            let carries_value = shift.is_text()
                && !shift.is_removal()
                && !fact.is_on_control
                && self.own.are_in(&whole);
            let is_strict = shift.movement == Movement::RowRemoved
                || is_alarm(fact)
                || is_lost_on_reload
                || carries_value;
            entry.run_details.weight = if is_strict {
                Weight::FailsIfNew
            } else {
                Weight::Recorded
            };
            entry.value = value.into();
        }
        entry
    }

    /// Of "3 this week", the 3. Where no data changed, the words that did, unless they label a button.
    fn changed_text(&self, shift: &FactChange, text: &str, before: &str) -> Option<String> {
        match self.known.data_of(text) {
            Some(data) if self.known.data_of(before).as_ref() != Some(&data) => Some(data),
            _ => (!shift.fact.is_on_control).then(|| changed_words(before, text)),
        }
    }

    fn added_text(&self, shift: &FactChange, text: &str) -> Option<String> {
        let is_value = self.own.contains_exactly(text) || self.known.contains_exactly(text);
        if shift.fact.is_on_control
            && (shift.row.as_ref().is_some_and(|row| row != text) || !self.own.are_in(text))
        {
            return None;
        }
        if is_value || (self.is_alone_and_small() && !self.is_reload) {
            return Some(text.into());
        }
        let data = self.known.data_of(text);
        if self.peers.is_empty() {
            return data.or_else(|| self.own.is_quoted_in_answer(text).then(|| text.into()));
        }
        if self.follows_input(shift) {
            return data.or(Some(text.into()));
        }
        // It is the same for every input, and may still come from an earlier call.
        if !times_in(text).is_empty() || self.own.have_argument_in(text) {
            data
        } else {
            None
        }
    }

    /// Whether a new field has a value that is no default of the page.
    fn has_data_of_its_own(&self, shift: &FactChange) -> bool {
        self.known.contains_exactly(&shift.fact.value)
            || is_a_time(&shift.fact.value)
            || self.is_alone_and_small()
            || self.follows_input(shift)
    }

    /// With no second input to compare with, a small addition is held whole.
    fn is_alone_and_small(&self) -> bool {
        self.peers.is_empty() && self.is_small && !self.is_new_page
    }

    /// Whether at least half the calls with other input did not show it.
    fn follows_input(&self, shift: &FactChange) -> bool {
        let is_twin = |other: &FactChange| {
            (&other.fact.property, &other.fact.value) == (&shift.fact.property, &shift.fact.value)
        };
        let shows_it = |peer: &&Peer| {
            (shift.is_text() && peer.page.contains(&shift.fact.value))
                || peer.shifts.iter().any(is_twin)
        };
        !self.peers.is_empty() && 2 * self.peers.iter().filter(shows_it).count() <= self.peers.len()
    }

    /// A list is held if the call changed it. One that is new is held only if its rows are data.
    fn list_entry(
        &self,
        list: &RowList,
        entries: &[Entry],
        mask: &dyn Fn(&str) -> String,
    ) -> Entry {
        let rows = &list.rows[..list.rows.len().min(MAX_NAMED_ROWS)];
        let mut names: Vec<String> = rows.iter().map(|row| mask(&row.name)).collect();
        let is_data = |name: &String| {
            self.known.contains_exactly(name)
                || entries.iter().any(|entry| {
                    entry.is_recorded() && entry.run_details.whole.as_ref() == Some(name)
                })
        };
        let has_changed = !list.rows.iter().map(|row| &row.name).eq(&list.before);
        let was_there = !list.before.is_empty() && !self.is_new_page;
        let weight = match has_changed {
            true if was_there
                && list.rows.len() <= list.before.len()
                && names.iter().all(is_data) =>
            {
                Weight::FailsIfNew
            }
            true if names.iter().all(is_data) || (was_there && names.iter().any(is_data)) => {
                Weight::Recorded
            }
            true if was_there && list.rows.iter().any(|row| list.before.contains(&row.name)) => {
                Weight::Recorded
            }
            _ => Weight::Omitted,
        };
        names.extend(
            (list.rows.len() > rows.len())
                .then(|| format!("and {} more", list.rows.len() - rows.len())),
        );
        let mut entry = page_entry(Shown::List, names).weighing(weight);
        entry.run_details.rows = rows
            .iter()
            .map(|row| row.texts.iter().map(|text| mask(text)).collect())
            .collect();
        entry
    }

    /// All the shapes that changed, by a checksum. Their colours are the designer's, and are left out.
    fn drawing_entry(&self, shifts: &[FactChange]) -> Option<Entry> {
        let shapes: Vec<String> = shifts
            .iter()
            .filter(|shift| is_shape(&shift.fact))
            .map(|shift| format!("{} {}", shift.fact.property, shift.fact.value))
            .collect();
        let checksum = format!("checksum {}", &text::checksum(&shapes.join("\n"))[..8]);
        (!shapes.is_empty()).then(|| {
            page_entry(Shown::Property("drawing".into()), checksum).weighing(Weight::Omitted)
        })
    }

    /// For a call that shows in no text: the pictures that came or went, else its shapes, else its colours.
    /// `entries` begin with one for each shift.
    fn record_appearance(&self, shifts: &[FactChange], entries: &mut [Entry]) {
        let counts = |shift: &FactChange| self.peers.is_empty() || self.follows_input(shift);
        let chosen = |test: &dyn Fn(&FactChange) -> bool| {
            Vec::from_iter((0..shifts.len()).filter(|position| test(&shifts[*position])))
        };
        let pictures = chosen(&|shift| {
            shift.fact.kind == FactKind::Presence && (counts(shift) || shift.is_removal())
        });
        let shapes = chosen(&|shift| is_shape(&shift.fact) && counts(shift));
        let colours =
            chosen(&|shift| shift.fact.kind >= FactKind::Link && self.follows_input(shift));
        let is_drawn = |position: &usize| {
            shifts[*position].fact.kind == FactKind::Drawing
                && !shifts[*position].fact.property.starts_with("::")
        };
        let positions = match (pictures.is_empty(), shapes.len()) {
            (false, _) => pictures,
            (true, 0) => colours,
            (true, ..=MAX_RECORDED_STYLES) if !shapes.iter().any(is_drawn) => shapes,
            _ => vec![entries.len() - 1],
        };
        positions
            .into_iter()
            .take(MAX_RECORDED_STYLES)
            .for_each(|position| entries[position].run_details.weight = Weight::Recorded);
    }
}

fn page_entry(shown: Shown, value: impl Into<Value>) -> Entry {
    Entry::new(
        EntryKind::Page {
            labels: Vec::new(),
            shown,
        },
        value,
    )
}

fn is_shape(fact: &Fact) -> bool {
    let is_colour = ["fill", "stroke"].contains(&fact.property.as_str())
        || fact.property.contains("color")
        || fact.property.starts_with("background");
    matches!(fact.kind, FactKind::InlineStyle | FactKind::Drawing) && !is_colour
}

/// Whether it is an alert, a dialog or an invalid field. A new one of those is always a failure.
fn is_alarm(fact: &Fact) -> bool {
    fact.is_alert
        || (["dialog", "aria-invalid"].contains(&fact.property.as_str()) && fact.value == "true")
}

fn is_link(entry: &Entry) -> bool {
    match &entry.kind {
        EntryKind::Page {
            shown: Shown::Property(name),
            ..
        } => name == "href" || name == "src",
        _ => false,
    }
}

/// Keeps a step readable. Where texts may be left out, nothing can tell a new one from one that was, so a new one is no failure.
fn thin_out(entries: &mut [Entry]) {
    let mut times_recorded: HashMap<String, usize> = HashMap::new();
    let mut links = 0;
    for entry in entries.iter_mut().filter(|entry| entry.is_recorded()) {
        let times = times_recorded.entry(entry_line(entry)).or_default();
        *times += 1;
        links += usize::from(is_link(entry));
        if *times > 2 || (is_link(entry) && links > MAX_RECORDED_STYLES) {
            entry.run_details.weight = Weight::Omitted;
        }
    }
    let mut recorded: Vec<&mut Entry> = entries
        .iter_mut()
        .filter(|entry| entry.is_recorded())
        .collect();
    let count = recorded.len();
    if count > TEXTS_KEPT_AT_START {
        for (position, entry) in recorded.iter_mut().enumerate() {
            let is_kept = position < TEXTS_KEPT_AT_START || position + TEXTS_KEPT_AT_END >= count;
            entry.run_details.weight = if is_kept {
                Weight::Recorded
            } else {
                Weight::Omitted
            };
        }
    }
}
