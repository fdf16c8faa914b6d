//! Traces that hold all that an action did, for comparing two actions of one version of a site.

use serde_json::json;

use super::{
    compare::{Difference, compare},
    entry::{Entry, EntryKind, Shown, Trace, TracedStep, Weight},
    shifts::shifts,
};
use crate::model::{Change, Delta, Effects};

/// Every change to the page, word for word. Unlike a snapshot's entries, these keep the wording around the data.
pub fn exact_entries(changes: &[Change], mask: &dyn Fn(&str) -> String) -> Vec<Entry> {
    let reordered = changes.iter().filter_map(|change| match &change.delta {
        Delta::Reordered(names) => Some(Entry::new(
            EntryKind::Page {
                labels: Vec::new(),
                shown: Shown::List,
            },
            Vec::from_iter(names.iter().map(|name| mask(name))),
        )),
        _ => None,
    });
    let shifts = shifts(changes, mask);
    shifts
        .iter()
        .map(|shift| shift.entry().weighing(Weight::FailsIfNew))
        .chain(reordered)
        .collect()
}

impl Trace {
    /// For entries that are compared with others, and not stored.
    pub fn of_entries(entries: Vec<Entry>) -> Self {
        // No label has been reworded between the two, so each one counts.
        let page_texts = entries
            .iter()
            .flat_map(|entry| entry.run_details.around.clone())
            .collect();
        Self {
            steps: vec![TracedStep {
                entries,
                page_texts,
                ..TracedStep::default()
            }],
            ..Self::default()
        }
    }
}

/// As `compare`, where every label of the first is known to be on the second's page too.
pub fn compare_exactly(expected: &Trace, actual: &Trace) -> Vec<Difference> {
    compare(expected, &with_labels_of(expected, actual))
}

pub fn with_labels_of(expected: &Trace, actual: &Trace) -> Trace {
    let mut actual = actual.clone();
    for (step, other) in actual.steps.iter_mut().zip(&expected.steps) {
        step.page_texts.extend(
            other
                .entries
                .iter()
                .flat_map(|entry| entry.run_details.around.clone()),
        );
    }
    actual
}

/// Whether two calls did the same, as far as anyone could see.
pub fn did_the_same(left: &Effects, right: &Effects) -> bool {
    let trace = |effects: &Effects| {
        let mut entries = exact_entries(&effects.changes, &|text| text.into());
        let events = effects.activity.events.iter().map(ToString::to_string);
        let rest = json!([
            Vec::from_iter(events),
            effects.activity.storage,
            effects.tools_added,
            effects.tools_removed,
            effects.sent_data()
        ]);
        entries.push(Entry::new(EntryKind::Line, rest));
        Trace::of_entries(entries)
    };
    compare_exactly(&trace(left), &trace(right)).is_empty()
}
