//! Keeps a snapshot's placeholders when it is written again, those that were typed by hand too.

use serde_json::Value;

use super::{
    compare::{pair_entries, pair_steps},
    entry::{Entry, Trace},
    matcher::{Ellipsis, Matcher, Pair},
    placeholder::{OTHER_KEYS, Placeholder, renumber, split_mark},
};
use crate::model::items_of;

/// What a snapshot of `fresh` holds, with each placeholder of `stored` that still fits.
pub fn carry(stored: &Trace, fresh: &Trace) -> Trace {
    if !(stored.has_effects && fresh.has_effects) {
        return fresh.recorded();
    }
    let (mut matcher, mut carried) = (Matcher::new(stored, fresh), fresh.clone());
    for pair in pair_steps(stored, fresh) {
        let Pair::Same(old, new) = pair else { continue };
        let (before, entries) = (&stored.steps[old], &mut carried.steps[new].entries);
        for pair in pair_entries(&mut matcher, before, &fresh.steps[new]) {
            match pair {
                Pair::Same(old, new) | Pair::Changed(old, new) => {
                    carry_entry(&mut matcher, &before.entries[old], &mut entries[new])
                }
                Pair::Gone(old) if before.entries[old].is_optional => {
                    entries.push(before.entries[old].clone())
                }
                Pair::Gone(_) | Pair::New(_) => {}
            }
        }
    }
    let mut carried = carried.recorded();
    renumber(&mut carried);
    carried
}

/// `fresh` with the stored wording of each entry that still matches, so that a diff shows only what fails.
pub fn as_stored(stored: &Trace, fresh: &Trace) -> Trace {
    let (mut matcher, mut shown) = (Matcher::new(stored, fresh), fresh.clone());
    for pair in pair_steps(stored, fresh) {
        let Pair::Same(old, new) = pair else { continue };
        for pair in pair_entries(&mut matcher, &stored.steps[old], &fresh.steps[new]) {
            if let Pair::Same(from, to) = pair {
                shown.steps[new].entries[to] = stored.steps[old].entries[from].clone();
            }
        }
    }
    Trace {
        time: stored.time.or(fresh.time),
        ..carry(stored, &shown)
    }
}

fn carry_entry(matcher: &mut Matcher, old: &Entry, new: &mut Entry) {
    new.is_optional |= old.is_optional;
    new.value = carry_value(matcher, &old.value, &new.value);
    for (before, after) in old
        .kind
        .clone()
        .texts_mut()
        .into_iter()
        .zip(new.kind.texts_mut())
    {
        *after = carry_text(matcher, before, after);
    }
}

fn carry_value(matcher: &mut Matcher, old: &Value, new: &Value) -> Value {
    let stands_for_whole = Placeholder::of_value(old).is_some()
        || split_mark(items_of(old)).1.is_some()
        || old.get(OTHER_KEYS).is_some();
    if stands_for_whole && matcher.reads_placeholders && matcher.fits(old, new) {
        return old.clone();
    }
    match (old, new) {
        (Value::String(old), Value::String(new)) => carry_text(matcher, old, new).into(),
        (Value::Array(old), Value::Array(new)) => {
            let mut items = new.clone();
            for pair in matcher.pair_items(split_mark(old).0, new, None) {
                if let Pair::Same(from, to) | Pair::Changed(from, to) = pair {
                    items[to] = carry_value(matcher, &old[from], &new[to]);
                }
            }
            items.into()
        }
        (Value::Object(old), Value::Object(new)) => {
            let (before, mut fields) = (Vec::from_iter(old), Vec::from_iter(new.clone()));
            for pair in matcher.pair_fields(old, new) {
                if let Pair::Same(from, to) | Pair::Changed(from, to) = pair {
                    let (key, field) = &fields[to];
                    fields[to] = (
                        carry_text(matcher, before[from].0, key),
                        carry_value(matcher, before[from].1, field),
                    );
                }
            }
            fields.into_iter().collect()
        }
        _ => new.clone(),
    }
}

/// The rest of the text is the new one's, so that its times agree with the new snapshot's.
fn carry_text(matcher: &mut Matcher, old: &str, new: &str) -> String {
    let mut text = new.to_owned();
    for (span, placeholder) in matcher
        .placeholders_in(old, new, Ellipsis::Literal)
        .into_iter()
        .flatten()
        .rev()
    {
        text.replace_range(span, &placeholder.to_string());
    }
    text
}
