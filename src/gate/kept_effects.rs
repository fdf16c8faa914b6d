//! Learns which new content and which styles depend on the call, for `keep_effects`.
//!
//! A change depends on the call if it differs between two calls, or if nothing else shows the call.
//! The fixed parts of a new row or a new page do neither.

use std::collections::{BTreeSet, HashSet};

use indexmap::IndexSet;

use crate::{
    behaviour::{Optional, RecordedStep},
    model::FactKind,
};

const MAX_ENTRIES: usize = 16;
/// So many changes stand for a call that shows in no other way.
const MAX_SIGNS: usize = 3;

/// `calls` has the recorded steps of each call that the scenario keeps.
pub fn kept_effects(calls: &[&[RecordedStep]]) -> Vec<String> {
    let left_out: Vec<Vec<&Optional>> = calls
        .iter()
        .map(|steps| steps.iter().flat_map(|step| &step.left_out).collect())
        .collect();
    let mut kept: IndexSet<&String> = left_out
        .iter()
        .flatten()
        .filter(|change| change.kind.is_none())
        .map(|request| &request.key)
        .collect();
    for (steps, own) in calls.iter().zip(&left_out) {
        let mut direct: Vec<&Optional> = own
            .iter()
            .copied()
            .filter(|change| is_direct(change))
            .collect();
        // Many texts at once are a new panel.
        if direct.len() > MAX_SIGNS {
            direct.retain(is_drawn);
        }
        direct.extend(own.iter().filter(|change| varies(change, &left_out)));
        // Texts that come as rows go say that the list is empty.
        let mut lines = steps.iter().flat_map(|step| &step.effects);
        if lines.any(|line| line.starts_with("page: - ")) {
            direct.retain(is_drawn);
        }
        let is_shown = !direct.is_empty()
            || steps
                .iter()
                .any(|step| step.shows_on_page || !step.events.is_empty());
        kept.extend(
            direct
                .into_iter()
                .chain(signs(own).into_iter().filter(|_| !is_shown))
                .map(|change| &change.key),
        );
    }
    let mut entries: Vec<String> = Vec::new();
    for key in kept {
        // An entry also keeps every change whose key holds it.
        entries.extend((!entries.iter().any(|entry| key.contains(entry))).then(|| key.clone()));
    }
    entries.truncate(MAX_ENTRIES);
    entries
}

fn is_drawn(change: &&Optional) -> bool {
    change.kind == Some(FactKind::Drawing)
}

/// Whether it came in a part of the page that was there already, or was drawn.
fn is_direct(change: &Optional) -> bool {
    change.kind.is_some_and(|kind| {
        !change.is_new_content
            && !change.slot.starts_with('-')
            && (kind <= FactKind::Presence || kind == FactKind::Drawing)
    })
}

/// Whether another call left something else in the same place. A style sheet's values are the designer's.
fn varies(change: &Optional, calls: &[Vec<&Optional>]) -> bool {
    let values = |call: &Vec<&Optional>| {
        call.iter()
            .filter(|other| other.slot == change.slot)
            .map(|other| other.value.clone())
            .collect::<BTreeSet<_>>()
    };
    let seen: Vec<BTreeSet<String>> = calls
        .iter()
        .map(values)
        .filter(|values| !values.is_empty())
        .collect();
    let is_everywhere = seen.iter().all(|values| values.contains(&change.value));
    // Many values in one place are the rows that a filter brings back, and not what the call made.
    change
        .kind
        .is_some_and(|kind| kind < FactKind::ComputedStyle)
        && !is_everywhere
        && !change.slot.starts_with('-')
        && seen.iter().all(|values| values.len() <= MAX_SIGNS)
}

/// The changes of the kind that says most.
fn signs<'a>(changes: &[&'a Optional]) -> Vec<&'a Optional> {
    let on_page = || {
        changes.iter().copied().filter(|change| {
            change.kind.is_some_and(|kind| {
                kind < FactKind::ComputedStyle || change.slot.starts_with("looks")
            })
        })
    };
    let mut seen = HashSet::new();
    let best = on_page().map(|change| change.kind).min();
    on_page()
        .filter(|change| Some(change.kind) == best && seen.insert(&change.key))
        .take(MAX_SIGNS)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn step(shows_on_page: bool, changes: &[(&str, &str, FactKind)]) -> [RecordedStep; 1] {
        let optional = |(slot, value, kind): &(&str, &str, FactKind)| Optional {
            key: (*slot).into(),
            slot: (*slot).into(),
            value: (*value).into(),
            kind: Some(*kind),
            is_new_content: true,
        };
        [RecordedStep {
            shows_on_page,
            left_out: changes.iter().map(optional).collect(),
            ..RecordedStep::default()
        }]
    }

    #[test]
    fn a_column_that_differs_between_calls_is_kept_and_a_fixed_one_is_not() {
        let row = |total| {
            step(
                true,
                &[
                    ("column Total", total, FactKind::Text),
                    ("column Queue", "General", FactKind::Text),
                ],
            )
        };
        assert_eq!(kept_effects(&[&row("4"), &row("6")]), ["column Total"]);
    }

    #[test]
    fn what_an_empty_list_says_is_not_kept() {
        let removal = |text| {
            let mut steps = step(true, &[("list", text, FactKind::Text)]);
            steps[0].effects.push(r#"page: - row "Kale""#.into());
            steps
        };
        assert!(kept_effects(&[&removal("One left"), &removal("Nothing here")]).is_empty());
    }

    #[test]
    fn a_style_is_kept_only_where_nothing_else_shows_the_call() {
        let restyled = |shows| {
            step(
                shows,
                &[
                    ("colour", "red", FactKind::ComputedStyle),
                    ("looks", "changed", FactKind::ComputedStyle),
                ],
            )
        };
        assert_eq!(kept_effects(&[&restyled(false)]), ["looks"]);
        assert!(kept_effects(&[&restyled(true)]).is_empty());
    }
}
