//! The placeholders of a snapshot, such as `<word 1>`. Those with the same number stand for the same value.

use std::{fmt, ops::Range, sync::LazyLock};

use indexmap::IndexMap;
use regex::Regex;
use serde_json::Value;

use super::entry::Trace;

/// As the last item of a list: it may have further items, anywhere.
pub const OTHER_ITEMS: &str = "<other items>";
/// As the last item of a list: its items may come in any order.
pub const ANY_ORDER: &str = "<any order>";
/// As a key of an object: it may have further keys.
pub const OTHER_KEYS: &str = "<other keys>";
/// In a text of the page: any wording with no digit in it.
pub const WORDING: &str = "…";

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("<(digits|time|word|text|number|boolean|any|other items|any order|other keys)(?: ([0-9]{1,6}))?>").unwrap()
});

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    /// These four stand for a part of a text.
    Digits,
    Time,
    /// Anything with no space in it, such as an id.
    Word,
    Text,
    /// These three stand for a whole JSON value.
    Number,
    Boolean,
    Any,
}

const NAMES: [(Kind, &str); 7] = [
    (Kind::Digits, "digits"),
    (Kind::Time, "time"),
    (Kind::Word, "word"),
    (Kind::Text, "text"),
    (Kind::Number, "number"),
    (Kind::Boolean, "boolean"),
    (Kind::Any, "any"),
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Placeholder {
    pub kind: Kind,
    pub number: Option<usize>,
}

impl Placeholder {
    pub fn all_in(text: &str) -> Vec<(Range<usize>, Self)> {
        let read = |found: regex::Captures| {
            let (kind, _) = NAMES.into_iter().find(|(_, name)| *name == &found[1])?;
            let number = found.get(2).and_then(|digits| digits.as_str().parse().ok());
            Some((found.get_match().range(), Self { kind, number }))
        };
        if text.contains('<') {
            PLACEHOLDER.captures_iter(text).filter_map(read).collect()
        } else {
            Vec::new()
        }
    }

    /// The placeholder that is the whole of this text.
    pub fn parse(text: &str) -> Option<Self> {
        Self::all_in(text)
            .pop()
            .filter(|(span, _)| span.len() == text.len())
            .map(|(_, placeholder)| placeholder)
    }

    /// The one that stands for a value which is no text.
    pub fn of_value(value: &Value) -> Option<Self> {
        Self::parse(value.as_str()?)
            .filter(|found| matches!(found.kind, Kind::Number | Kind::Boolean | Kind::Any))
    }
}

impl fmt::Display for Placeholder {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (_, name) = NAMES[self.kind as usize];
        match self.number {
            Some(number) => write!(out, "<{name} {number}>"),
            None => write!(out, "<{name}>"),
        }
    }
}

/// A site's own `<text>` must not become a placeholder, so it gets other brackets.
pub fn escape(text: &str) -> String {
    PLACEHOLDER
        .replace_all(text, |found: &regex::Captures| {
            format!("‹{}›", found[0].trim_matches(['<', '>']))
        })
        .into()
}

pub fn replace_placeholders(text: &str, mut replace: impl FnMut(Placeholder) -> String) -> String {
    let (mut replaced, mut copied) = (String::new(), 0);
    for (span, placeholder) in Placeholder::all_in(text) {
        replaced.extend([&text[copied..span.start], &replace(placeholder)]);
        copied = span.end;
    }
    replaced + &text[copied..]
}

/// A list's items, and the mark at its end if it has one.
pub fn split_mark(items: &[Value]) -> (&[Value], Option<&str>) {
    match items.split_last() {
        Some((Value::String(mark), rest)) if [OTHER_ITEMS, ANY_ORDER].contains(&mark.as_str()) => {
            (rest, Some(mark))
        }
        _ => (items, None),
    }
}

/// Numbers the placeholders in the order in which they show. One that stands alone needs no number.
pub fn renumber(trace: &mut Trace) {
    let mut counts: IndexMap<usize, usize> = IndexMap::new();
    trace.rewrite(&mut |text| {
        Placeholder::all_in(text)
            .iter()
            .filter_map(|(_, found)| found.number)
            .for_each(|number| *counts.entry(number).or_default() += 1);
        text.into()
    });
    counts.retain(|_, count| *count > 1);
    trace.rewrite(&mut |text| {
        replace_placeholders(text, |found| {
            let number = found
                .number
                .and_then(|number| counts.get_index_of(&number))
                .map(|index| index + 1);
            Placeholder { number, ..found }.to_string()
        })
    });
}
