//! The one comparison of two traces.

use serde_json::{Value, json};
use similar::{Algorithm, DiffOp};

use super::{
    entry::{Entry, EntryKind, Shown, Trace, TracedStep, Weight},
    matcher::{Ellipsis, Matcher, Mismatch, Pair, Segment},
};
use crate::{model::items_of, trace::placeholder::WORDING};

/// One way in which a run differs from what was expected of it.
#[derive(Debug, Clone)]
pub struct Difference {
    /// The title of its step, and the tool that had last been called.
    pub step: String,
    pub tool: Option<String>,
    pub kind: EntryKind,
    pub mismatch: Mismatch,
    /// The position of its step in the actual trace. `None` for the header, and for a step that is gone.
    pub position: Option<usize>,
    /// It is worth only a note: a new POST with no value of the call, such as one for analytics, or a
    /// tool's first output schema.
    pub is_harmless: bool,
}

pub fn compare(expected: &Trace, actual: &Trace) -> Vec<Difference> {
    let mut matcher = Matcher::new(expected, actual);
    let line = |before: Option<&String>, after: Option<&String>| Difference {
        step: String::new(),
        position: None,
        tool: None,
        kind: EntryKind::Line,
        mismatch: whole(
            before.map(|text| json!(text)).as_ref(),
            after.map(|text| json!(text)).as_ref(),
        ),
        is_harmless: false,
    };
    let header = (0..expected.header.len().max(actual.header.len()))
        .map(|index| (expected.header.get(index), actual.header.get(index)));
    let mut all: Vec<Difference> = header
        .filter(|(before, after)| before != after)
        .map(|(before, after)| line(before, after))
        .collect();
    for pair in pair_steps(expected, actual) {
        match pair {
            Pair::Same(old, new) | Pair::Changed(old, new) => {
                let found = compare_steps(&mut matcher, &expected.steps[old], &actual.steps[new]);
                all.extend(found.into_iter().map(|difference| Difference {
                    position: Some(new),
                    ..difference
                }));
            }
            Pair::Gone(old) => all.push(line(Some(&expected.steps[old].title), None)),
            Pair::New(new) => all.push(Difference {
                position: Some(new),
                ..line(None, Some(&actual.steps[new].title))
            }),
        }
    }
    all
}

fn whole(expected: Option<&Value>, actual: Option<&Value>) -> Mismatch {
    Mismatch {
        path: Vec::new(),
        expected: expected.cloned(),
        actual: actual.cloned(),
    }
}

/// By their titles, since a scenario may have gained or lost a step.
pub fn pair_steps(expected: &Trace, actual: &Trace) -> Vec<Pair> {
    let [old, new] =
        [expected, actual].map(|trace| Vec::from_iter(trace.steps.iter().map(|step| &step.title)));
    let pairs = |operation: DiffOp| -> Vec<Pair> {
        match operation {
            DiffOp::Equal { .. } => operation
                .old_range()
                .zip(operation.new_range())
                .map(|(old, new)| Pair::Same(old, new))
                .collect(),
            _ => operation
                .old_range()
                .map(Pair::Gone)
                .chain(operation.new_range().map(Pair::New))
                .collect(),
        }
    };
    similar::capture_diff_slices(Algorithm::Myers, &old, &new)
        .into_iter()
        .flat_map(pairs)
        .collect()
}

fn compare_steps(
    matcher: &mut Matcher,
    expected: &TracedStep,
    actual: &TracedStep,
) -> Vec<Difference> {
    let mut all = Vec::new();
    let mut add = |entry: &Entry, mismatch: Mismatch, is_harmless: bool| {
        all.push(Difference {
            step: actual.title.clone(),
            position: None,
            tool: actual.tool.clone(),
            kind: entry.kind.clone(),
            mismatch,
            is_harmless,
        });
    };
    let pairs = pair_entries(matcher, expected, actual);
    for pair in &pairs {
        match *pair {
            Pair::Same(..) => {}
            Pair::Gone(old) if expected.entries[old].is_optional => {}
            Pair::Gone(old) => add(
                &expected.entries[old],
                whole(Some(&expected.entries[old].value), None),
                false,
            ),
            Pair::Changed(old, new) => {
                let (before, after) = (&expected.entries[old], &actual.entries[new]);
                let mismatches = value_mismatches(matcher, before, after);
                if mismatches.is_empty() {
                    // The value is right, and stands in another place.
                    add(before, whole(Some(&before.value), None), false);
                    add(after, whole(None, Some(&after.value)), false);
                }
                for mismatch in mismatches {
                    let is_harmless = is_first_output_schema(&after.kind, &mismatch);
                    add(after, mismatch, is_harmless);
                }
            }
            Pair::New(new) => {
                let entry = &actual.entries[new];
                let fails = is_unexpected(actual, new, &pairs);
                if fails || (entry.is_recorded() && matches!(entry.kind, EntryKind::Request { .. }))
                {
                    add(entry, whole(None, Some(&entry.value)), !fails);
                }
            }
        }
    }
    all
}

/// A tool that begins to describe its output promises more than before, and takes nothing back.
fn is_first_output_schema(kind: &EntryKind, mismatch: &Mismatch) -> bool {
    matches!(kind, EntryKind::Tool(_))
        && mismatch.expected.is_none()
        && matches!(&mismatch.path[..], [Segment::Key(key)] if key == "output")
}

/// Whether an entry that the snapshot lacks fails the run: by its weight, or because it repeats one that is expected.
pub fn is_unexpected(step: &TracedStep, position: usize, pairs: &[Pair]) -> bool {
    let entry = &step.entries[position];
    let is_repeated_by = |other: &Entry| match (&entry.kind, &other.kind) {
        (EntryKind::Request { .. }, _) => entry.kind == other.kind && entry.value == other.value,
        // Another row was changed in the same way.
        (
            EntryKind::Page { labels, shown },
            EntryKind::Page {
                labels: others,
                shown: other_shown,
            },
        ) => {
            *shown != Shown::List
                && shown == other_shown
                && entry.value == other.value
                && !labels.is_empty()
                && labels.len() == others.len()
                && entry.run_details.around.len() > labels.len()
        }
        _ => false,
    };
    let mut expected = pairs.iter().filter_map(|pair| {
        if let Pair::Same(_, new) = pair {
            Some(&step.entries[*new])
        } else {
            None
        }
    });
    entry.run_details.weight == Weight::FailsIfNew
        || (entry.is_recorded() && expected.any(is_repeated_by))
}

/// Pairs the entries that are equal, then those that fit, and then those that are only of one kind.
pub fn pair_entries(
    matcher: &mut Matcher,
    expected: &TracedStep,
    actual: &TracedStep,
) -> Vec<Pair> {
    let mut pairs: Vec<Pair> = (0..expected.entries.len()).map(Pair::Gone).collect();
    let mut free: Vec<usize> = (0..actual.entries.len()).collect();
    free.sort_by_key(|new| !actual.entries[*new].is_recorded());
    type Test<'t> = &'t dyn Fn(&mut Matcher, &Entry, &Entry) -> bool;
    type Pairing = fn(usize, usize) -> Pair;
    let rounds: [(Test, Pairing); 4] = [
        (
            &|_, old, new| {
                old.kind != EntryKind::Line && old.kind == new.kind && old.value == new.value
            },
            Pair::Same,
        ),
        (
            &|matcher, old, new| entry_fits(matcher, old, new, actual),
            Pair::Same,
        ),
        (
            &|matcher, old, new| {
                !old.is_optional
                    && new.is_recorded()
                    && is_of_kind(old, new)
                    && place_fits(matcher, old, new, actual)
            },
            Pair::Changed,
        ),
        (
            &|_, old, new| !old.is_optional && new.is_recorded() && is_of_kind(old, new),
            Pair::Changed,
        ),
    ];
    for (test, pair) in rounds {
        // Lines have an order, so each is looked for only after the one before it.
        let mut last_line = None;
        for (old, entry) in expected.entries.iter().enumerate() {
            let is_line = entry.kind == EntryKind::Line;
            let is_twin = |new: &usize| {
                (!is_line || Some(*new) > last_line) && test(matcher, entry, &actual.entries[*new])
            };
            if matches!(pairs[old], Pair::Gone(_))
                && let Some(found) = free.iter().position(is_twin)
            {
                let new = free.remove(found);
                pairs[old] = pair(old, new);
                last_line = if is_line { Some(new) } else { last_line };
            }
        }
    }
    pairs.extend(free.into_iter().map(Pair::New));
    pairs
}

fn is_of_kind(old: &Entry, new: &Entry) -> bool {
    match (&old.kind, &new.kind) {
        (
            EntryKind::Page { labels, shown },
            EntryKind::Page {
                labels: others,
                shown: other,
            },
        ) => shown == other && labels.len() == others.len(),
        (EntryKind::Request { method, .. }, EntryKind::Request { method: other, .. }) => {
            method == other
        }
        (EntryKind::Storage(_), EntryKind::Storage(_)) => true,
        (old, new) => old == new,
    }
}

pub fn entry_fits(matcher: &mut Matcher, old: &Entry, new: &Entry, step: &TracedStep) -> bool {
    let is_comparable = match (&old.kind, &new.kind) {
        (EntryKind::Page { shown, .. }, EntryKind::Page { shown: other, .. }) => shown == other,
        _ => is_of_kind(old, new),
    };
    is_comparable
        && matcher.attempt(|matcher| {
            value_mismatches(matcher, old, new).is_empty() && place_fits(matcher, old, new, step)
        })
}

/// A label counts for as long as the page has it. One that is gone has been reworded, and says nothing.
fn place_fits(matcher: &mut Matcher, old: &Entry, new: &Entry, step: &TracedStep) -> bool {
    let mut is_among = |label: &String, texts: &[String]| {
        texts.contains(label)
            || (label.contains(|letter: char| letter == '<' || letter.is_ascii_digit())
                && texts
                    .iter()
                    .any(|text| matcher.text_fits(label, text, Ellipsis::Literal)))
    };
    match (&old.kind, &new.kind) {
        (EntryKind::Page { labels, .. }, _) => labels.iter().all(|label| {
            is_among(label, &new.run_details.around) || !is_among(label, &step.page_texts)
        }),
        (EntryKind::Storage(place), _) if is_renamed_timestamp(place, new) => true,
        (EntryKind::Request { url: old, .. }, EntryKind::Request { url: new, .. })
        | (EntryKind::Storage(old), EntryKind::Storage(new)) => {
            matcher.text_fits(old, new, Ellipsis::Literal)
        }
        (old, new) => old == new,
    }
}

/// Analytics note the time of a visit under a key that the page never reads. Nothing depends on the name of such a key.
fn is_renamed_timestamp(old_place: &String, new: &Entry) -> bool {
    let (EntryKind::Storage(new_place), Some(places_read)) =
        (&new.kind, &new.run_details.places_read)
    else {
        return false;
    };
    let [old_area, new_area] = [old_place, new_place].map(|place| place.split(' ').next());
    old_area == new_area && !places_read.contains(old_place) && !places_read.contains(new_place)
}

fn value_mismatches(matcher: &mut Matcher, old: &Entry, new: &Entry) -> Vec<Mismatch> {
    match (&old.kind, &old.value, &new.run_details.whole) {
        (EntryKind::Page { .. }, Value::String(expected), Some(text))
            if page_text_fits(matcher, expected, text) =>
        {
            Vec::new()
        }
        (EntryKind::Page { .. }, _, Some(text)) => {
            vec![whole(Some(&old.value), Some(&json!(text)))]
        }
        (
            EntryKind::Page {
                shown: Shown::List, ..
            },
            ..,
        ) => {
            let names = names_as_expected(matcher, &old.value, new);
            matcher.mismatches(&old.value, &names)
        }
        // A site may store more than it did.
        (EntryKind::Storage(_), ..) => {
            let mut all = matcher.mismatches(&old.value, &new.value);
            all.retain(|mismatch| {
                mismatch.expected.is_some()
                    || !matches!(mismatch.path.last(), Some(Segment::Key(_)))
            });
            all
        }
        _ => matcher.mismatches(&old.value, &new.value),
    }
}

/// A number that stood alone may gain words, as when "3" becomes "3 cards". Words that stood alone may not.
fn page_text_fits(matcher: &mut Matcher, expected: &str, text: &str) -> bool {
    let is_bare_number = expected.parse::<f64>().is_ok_and(f64::is_finite)
        && text.split(' ').any(|word| word == expected);
    matcher.text_fits(expected, text, Ellipsis::Wording)
        || (is_bare_number
            && matcher.text_fits(
                &format!("{WORDING} {expected} {WORDING}"),
                text,
                Ellipsis::Wording,
            ))
}

/// A list's rows, each called as the snapshot calls it if it has that text. A new column may have become its first.
fn names_as_expected(matcher: &mut Matcher, expected: &Value, list: &Entry) -> Value {
    let mut names = items_of(&list.value).to_vec();
    for ((name, texts), expected) in names
        .iter_mut()
        .zip(&list.run_details.rows)
        .zip(items_of(expected))
    {
        if !matcher.fits(expected, name)
            && let Some(text) = texts.iter().find(|text| expected == *text)
        {
            *name = json!(text);
        }
    }
    names.into()
}
