//! Flattens the changes of a page into single facts, each with the labels of its rows and regions.

use super::{
    entry::{Entry, EntryKind, RunDetails, Shown, Weight},
    placeholder::WORDING,
};
use crate::model::{Change, Delta, Fact, FactKind, PlaceName, times_in};

/// One fact that came, went or changed, with its texts masked.
#[derive(Clone)]
pub struct FactChange {
    pub fact: Fact,
    pub movement: Movement,
    pub labels: Vec<String>,
    pub around: Vec<String>,
    /// The name of its row.
    pub row: Option<String>,
}

#[derive(Clone, PartialEq)]
pub enum Movement {
    Added,
    /// In place, from this value.
    Changed(String),
    Removed,
    RowRemoved,
}

impl FactChange {
    pub fn entry(&self) -> Entry {
        let shown = match (&self.movement, self.fact.kind) {
            (Movement::Removed | Movement::RowRemoved, _) => Shown::Removed,
            (_, FactKind::Text | FactKind::Notice) => Shown::Text,
            _ => Shown::Property(self.fact.property.clone()),
        };
        let value = self.fact.value.replace(WORDING, "...");
        let run_details = RunDetails {
            places_read: None,
            weight: Weight::Omitted,
            whole: Some(value.clone()),
            around: self.around.clone(),
            rows: Vec::new(),
        };
        Entry {
            run_details,
            ..Entry::new(
                EntryKind::Page {
                    labels: self.labels.clone(),
                    shown,
                },
                value,
            )
        }
    }

    pub fn is_text(&self) -> bool {
        self.fact.kind <= FactKind::Text
    }

    /// "A second ago" becomes "2 seconds ago" with no call, and whether a call is there to see it is chance.
    pub fn is_ageing(&self) -> bool {
        let age = |text: &str| {
            times_in(text)
                .into_iter()
                .find(|time| time.form == "age" && time.span.len() == text.len())
        };
        let is_in_seconds = age(&self.fact.value).is_some_and(|age| age.readings[0].precision == 1);
        let has_aged = match &self.movement {
            Movement::Changed(before) => age(before).or(age(&self.fact.value)).is_some(),
            _ => false,
        };
        self.is_text() && (is_in_seconds || has_aged)
    }

    pub fn is_removal(&self) -> bool {
        matches!(self.movement, Movement::Removed | Movement::RowRemoved)
    }
}

/// The changes of one action, fact by fact.
pub fn shifts(changes: &[Change], mask: &dyn Fn(&str) -> String) -> Vec<FactChange> {
    let mut all = Vec::new();
    for Change { place, delta } in changes {
        let mut add = |place: &[PlaceName], fact: &Fact, movement: Movement| {
            let mut fact = Fact {
                value: mask(&fact.value),
                ..fact.clone()
            };
            if fact.kind == FactKind::Presence {
                (fact.property, fact.value) = (
                    "shows".into(),
                    mask(if fact.label.is_empty() {
                        &fact.element
                    } else {
                        &fact.label
                    }),
                );
            }
            let own = (fact.kind != FactKind::Presence).then_some(&fact.label);
            let names = place
                .iter()
                .map(|name| &name.name)
                .chain(own)
                .filter(|name| !name.is_empty());
            let around = names
                .clone()
                .chain(place.iter().flat_map(|name| &name.texts))
                .map(|text| mask(text))
                .collect();
            let mut labels: Vec<String> = names
                .map(|name| mask(name))
                .filter(|name| *name != fact.value)
                .collect();
            labels.dedup();
            let row = place
                .iter()
                .rfind(|name| name.is_row())
                .map(|row| mask(&row.name));
            all.push(FactChange {
                fact,
                movement,
                labels,
                around,
                row,
            });
        };
        let text = |name: &PlaceName| Fact {
            value: name.name.clone(),
            ..Fact::default()
        };
        match delta {
            Delta::Added(fact) => add(place, fact, Movement::Added),
            Delta::Removed(fact) => add(place, fact, Movement::Removed),
            Delta::Changed { fact, before }
                if fact.kind == FactKind::Text && fact.value.is_empty() =>
            {
                add(
                    place,
                    &Fact {
                        value: before.clone(),
                        ..fact.clone()
                    },
                    Movement::Removed,
                )
            }
            // Whether the last notice had gone by then is a matter of chance.
            Delta::Changed { fact, before }
                if fact.kind == FactKind::Notice
                    || (fact.kind == FactKind::Text && before.is_empty()) =>
            {
                add(place, fact, Movement::Added)
            }
            Delta::Changed { fact, before } => add(place, fact, Movement::Changed(mask(before))),
            Delta::SectionAdded(section, facts) => {
                let inside = [place, std::slice::from_ref(section)].concat();
                if section.is_row() && !section.name.is_empty() {
                    add(&inside, &text(section), Movement::Added);
                }
                facts
                    .iter()
                    .for_each(|fact| add(&inside, fact, Movement::Added));
            }
            Delta::SectionRemoved(section) if section.is_row() => {
                add(place, &text(section), Movement::RowRemoved)
            }
            Delta::SectionRemoved(section) | Delta::PlaceholderRemoved(section) => {
                add(place, &text(section), Movement::Removed)
            }
            Delta::Reordered(_) => {}
        }
    }
    all
}
