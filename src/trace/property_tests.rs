//! What must hold for every trace, tried on many that are drawn from fixed seeds.

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::{Value, json};

use super::{
    compare::compare,
    entry::{Entry, EntryKind, Shown, Trace, TracedStep},
    learn::learn,
    page_changes::outline_changes,
    page_data::RunStep,
    read::read,
    record::Recorder,
    write::{entry_line, write},
};
use crate::{
    model::Effects,
    secrets::Scrubber,
    testing::{call, outline, step_of},
};

const WORDS: [&str; 12] = [
    "Kale",
    "Leek",
    "SKU-1041",
    "2031-05-04",
    "3 this week",
    "naïve › \"quoted\"",
    "two\nlines",
    "a = b {c}",
    " padded ",
    "as before",
    "|",
    "$.x # y",
];

fn seeds() -> impl Iterator<Item = StdRng> {
    (0..300).map(StdRng::seed_from_u64)
}

fn word(random: &mut StdRng) -> String {
    (*WORDS.choose(random).unwrap()).into()
}

fn value(random: &mut StdRng, depth: usize) -> Value {
    match random.random_range(0..if depth == 0 { 4 } else { 7 }) {
        0 => random.random_range(0..1000).into(),
        1 => random.random_bool(0.5).into(),
        2 | 3 => word(random).into(),
        4 => (0..random.random_range(0..5))
            .map(|_| value(random, depth - 1))
            .collect(),
        _ => (0..random.random_range(0..5))
            .map(|_| (word(random), value(random, depth - 1)))
            .collect(),
    }
}

fn entries(random: &mut StdRng) -> Vec<Entry> {
    let labels = (0..random.random_range(0..3))
        .map(|_| word(random))
        .collect();
    vec![
        Entry::new(EntryKind::Answer, value(random, 3)),
        Entry::new(
            EntryKind::Page {
                labels,
                shown: Shown::Text,
            },
            word(random),
        ),
        Entry::new(
            EntryKind::Request {
                method: "POST".into(),
                url: "/api?x=1".into(),
            },
            json!({"body": value(random, 2)}),
        ),
        Entry::new(
            EntryKind::Storage(format!("localStorage {}", json!(word(random)))),
            value(random, 2),
        ),
    ]
}

fn trace(random: &mut StdRng) -> Trace {
    let step = |_| TracedStep {
        title: "call list".into(),
        entries: entries(random),
        ..TracedStep::default()
    };
    Trace {
        has_effects: true,
        steps: (0..3).map(step).collect(),
        ..Trace::default()
    }
}

fn leaves(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Array(items) => items.iter_mut().flat_map(leaves).collect(),
        Value::Object(fields) => fields.values_mut().flat_map(leaves).collect(),
        leaf => vec![leaf],
    }
}

fn all_leaves(trace: &mut Trace) -> Vec<&mut Value> {
    trace
        .steps
        .iter_mut()
        .flat_map(|step| &mut step.entries)
        .flat_map(|entry| leaves(&mut entry.value))
        .collect()
}

/// The trace with another value of the same type at one position.
fn changed(trace: &Trace, position: usize, number: u64) -> Trace {
    let mut other = trace.clone();
    let leaf = all_leaves(&mut other).swap_remove(position);
    *leaf = match &leaf {
        Value::Bool(flag) => json!(!flag),
        Value::Number(_) => json!(1000 + number),
        _ => json!(format!("Other {number}")),
    };
    other
}

#[test]
fn a_change_to_any_value_outside_a_placeholder_fails() {
    for mut random in seeds() {
        let mut first = trace(&mut random);
        let count = all_leaves(&mut first).len();
        let noisy = random.random_range(0..count);
        let second = changed(&first, noisy, 1);
        let snapshot = learn(&first, &second);
        assert!(
            compare(&snapshot, &first).is_empty() && compare(&snapshot, &second).is_empty(),
            "{}",
            write(&snapshot)
        );
        for position in (0..count).filter(|position| *position != noisy) {
            let differences = compare(&snapshot, &changed(&first, position, 2));
            assert!(
                differences.iter().any(|difference| !difference.is_harmless),
                "{position} of\n{}",
                write(&snapshot)
            );
        }
    }
}

#[test]
fn learning_hides_only_the_places_that_differed() {
    for mut random in seeds() {
        let mut first = trace(&mut random);
        assert_eq!(write(&learn(&first, &first)), write(&first));
        let noisy = random.random_range(0..all_leaves(&mut first).len());
        let mut learnt = learn(&first, &changed(&first, noisy, 1));
        let (before, after) = (all_leaves(&mut first), all_leaves(&mut learnt));
        assert_eq!(before.len(), after.len());
        assert_eq!(
            Vec::from_iter(
                (0..before.len()).filter(|position| before[*position] != after[*position])
            ),
            [noisy]
        );
    }
}

#[test]
fn what_was_written_is_read_back() {
    for mut random in seeds() {
        let mut written = trace(&mut random);
        // An answer that is nearly the last one is written by its changes.
        let position = random.random_range(0..all_leaves(&mut written).len());
        written
            .steps
            .extend(changed(&written, position, 1).steps.into_iter().rev());
        written.steps[1].entries[2].is_optional = true;
        let text = write(&written);
        let stored = |trace: &Trace| {
            let entries = trace.steps.iter().flat_map(|step| &step.entries);
            Vec::from_iter(
                entries.map(|entry| (entry.kind.clone(), entry.value.clone(), entry.is_optional)),
            )
        };
        assert_eq!(stored(&read(&text).unwrap()), stored(&written), "{text}");
    }
}

/// The lines that a snapshot holds for a call that changes a page of rows, each of which `draw` writes.
fn held_lines(
    before: &[(&str, u32)],
    after: &[(&str, u32)],
    name: &str,
    draw: fn(&str, u32) -> String,
) -> Vec<String> {
    let page = |rows: &[(&str, u32)]| {
        outline(&format!(
            "<ul>{}</ul>",
            String::from_iter(rows.iter().map(|(name, count)| draw(name, *count)))
        ))
    };
    let (changes, contents) = outline_changes(&page(before), &page(after));
    let record = call("set_count", json!({"name": name}), json!("Done."));
    let effects = Effects {
        changes,
        page: contents.into(),
        ..Effects::default()
    };
    let steps = Recorder::new(&Scrubber::default(), &[], &[], &[]).trace_steps(&[RunStep {
        outcome: &step_of(&record),
        call: Some(&record),
        effects,
    }]);
    steps[0]
        .entries
        .iter()
        .filter(|entry| entry.is_recorded() && entry.is_effect())
        .map(entry_line)
        .collect()
}

#[test]
fn a_wrapper_or_a_control_in_each_row_changes_no_entry() {
    let plain = |name: &str, count| {
        format!("<li role='listitem' class='row'><b>{name}</b><i>{count} left</i></li>")
    };
    let variants: [fn(&str, u32) -> String; 4] = [
        |name, count| {
            format!(
                "<li role='listitem'><div role='article'><b>{name}</b><i>{count} left</i></div></li>"
            )
        },
        |name, count| {
            format!(
                "<li role='listitem' class='row'><div><p><b>{name}</b></p><i>{count} left</i></div></li>"
            )
        },
        |name, count| {
            format!("<li class='row' role='listitem'><b>{name}</b><i>{count} left</i></li>")
        },
        |name, count| {
            format!(
                "<li role='listitem' class='row'><u role='button'>Copy {name}</u><b>{name}</b><i>{count} left</i></li>"
            )
        },
    ];
    for mut random in seeds() {
        let before = Vec::from_iter(
            ["Ash", "Birch", "Cedar", "Elm"][..random.random_range(2..=4)]
                .iter()
                .map(|name| (*name, random.random_range(0..50))),
        );
        let (mut after, row) = (before.clone(), random.random_range(0..before.len()));
        match random.random_range(0..3) {
            0 => after[row].1 += 50,
            1 => after.insert(row, ("Fir", 7)),
            _ => _ = after.remove(row),
        }
        let name = if after.len() > before.len() {
            "Fir"
        } else {
            before[row].0
        };
        let expected = held_lines(&before, &after, name, plain);
        assert!(expected.concat().contains(name), "{expected:?}");
        for draw in variants {
            assert_eq!(held_lines(&before, &after, name, draw), expected);
        }
    }
}
