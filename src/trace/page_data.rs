//! Tells the data in a text of the page from the wording around it.

use std::{ops::Range, sync::LazyLock};

use indexmap::IndexSet;
use regex::Regex;
use serde_json::Value;

use super::placeholder::WORDING;
use crate::{
    heuristics::is_number,
    model::{CallRecord, Effects, StepOutcome, result_view, strings_in, times_in},
};

/// One step of a run, with what it did.
pub struct RunStep<'a> {
    pub outcome: &'a StepOutcome,
    /// The call that it began, or else the last one before it.
    pub call: Option<&'a CallRecord>,
    pub effects: Effects,
}

impl RunStep<'_> {
    /// A page that a step opens differs from the last one in everything.
    pub fn shows_effects(&self) -> bool {
        !["open", "back", "tab"].contains(&self.outcome.step.as_str())
    }
}

/// A shorter value, such as `2` or `on`, turns up on a page by chance.
const SHORTEST_TELLING_VALUE: usize = 3;

/// The values that went into a call and came out of it, in lower case.
#[derive(Clone, Default)]
pub struct CallValues {
    arguments: IndexSet<String>,
    all: IndexSet<String>,
    /// The texts of its answer as they are. A name on the page may be a part of one.
    prose: Vec<String>,
}

impl CallValues {
    pub fn new(args: &Value, answer: &Value) -> Self {
        let spellings = |value: &Value| -> IndexSet<String> {
            scalars_in(value)
                .iter()
                .flat_map(|text| spellings(text))
                .collect()
        };
        let arguments = spellings(args);
        Self {
            all: &arguments | &spellings(answer),
            arguments,
            prose: strings_in(answer)
                .into_iter()
                .filter(|text| text.contains(' '))
                .map(String::from)
                .collect(),
        }
    }

    /// The values of many calls together. Numbers are left out, since they turn up everywhere.
    pub fn joined(calls: &[Self]) -> Self {
        let texts = calls
            .iter()
            .flat_map(|call| &call.all)
            .filter(|value| value.contains(char::is_alphabetic));
        Self {
            all: texts.cloned().collect(),
            ..Self::default()
        }
    }

    /// Whether the whole text is one of them.
    pub fn contains_exactly(&self, text: &str) -> bool {
        self.all.contains(&text.to_ascii_lowercase())
    }

    /// Whether the text has one of them that is too long to be there by chance.
    pub fn are_in(&self, text: &str) -> bool {
        !self.spans_in(text).is_empty()
    }

    /// Whether the text has an argument, even a short number, as a style may.
    pub fn have_argument_in(&self, text: &str) -> bool {
        let text = text.to_ascii_lowercase();
        let has_number = |number: &String| {
            text.split(|letter: char| !letter.is_ascii_digit() && letter != '.')
                .any(|own| own == number)
        };
        self.arguments.iter().any(|value| {
            if is_number(value) {
                value != "0" && value != "1" && has_number(value)
            } else {
                words_at(&text, value).next().is_some()
            }
        })
    }

    pub fn is_quoted_in_answer(&self, text: &str) -> bool {
        text.len() >= SHORTEST_TELLING_VALUE
            && self
                .prose
                .iter()
                .any(|prose| words_at(prose, text).next().is_some())
    }

    fn spans_in(&self, text: &str) -> Vec<Range<usize>> {
        let text = text.to_ascii_lowercase();
        let telling = self
            .all
            .iter()
            .filter(|value| (SHORTEST_TELLING_VALUE..=text.len()).contains(&value.len()));
        telling.flat_map(|value| words_at(&text, value)).collect()
    }

    /// The text with `…` in place of all but these values, its times and its numbers. `None` if it has no data.
    pub fn data_of(&self, text: &str) -> Option<String> {
        static NUMBER: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"-?(?:\w+-)*\w*[0-9]\w*(?:-\w+|[.,][0-9]+)*").unwrap());
        let mut spans = self.spans_in(text);
        spans.extend(times_in(text).into_iter().map(|time| time.span));
        spans.extend(NUMBER.find_iter(text).map(|number| number.range()));
        (!spans.is_empty()).then(|| only(text, spans))
    }
}

pub fn scalars_in(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(scalars_in).collect(),
        Value::Object(fields) => fields.values().flat_map(scalars_in).collect(),
        Value::String(_) | Value::Number(_) => vec![result_view::as_text(value).into()],
        _ => Vec::new(),
    }
}

/// A value as a page may spell it: in any letter case, and a colour as the browser does.
fn spellings(value: &str) -> Vec<String> {
    let colour = value
        .strip_prefix('#')
        .filter(|digits| digits.len() == 6)
        .and_then(|digits| u32::from_str_radix(digits, 16).ok());
    let rgb = colour
        .map(u32::to_be_bytes)
        .map(|[_, red, green, blue]| format!("rgb({red}, {green}, {blue})"));
    [value.trim().to_ascii_lowercase()]
        .into_iter()
        .chain(rgb)
        .filter(|value| !value.is_empty())
        .collect()
}

/// Where `part` stands in the text as whole words.
pub fn words_at<'a>(text: &'a str, part: &'a str) -> impl Iterator<Item = Range<usize>> {
    let spans = text
        .match_indices(part)
        .map(|(start, found)| start..start + found.len());
    spans.filter(|span| {
        !text[..span.start].ends_with(char::is_alphanumeric)
            && !text[span.end..].starts_with(char::is_alphanumeric)
    })
}

/// The words in which a text differs from what it was, with any numbers beside them.
pub fn changed_words(before: &str, after: &str) -> String {
    let (old, new): (Vec<&str>, Vec<&str>) =
        (before.split(' ').collect(), after.split(' ').collect());
    let is_fixed = |(old, new): &(&&str, &&str)| {
        old == new && !new.contains(|letter: char| letter.is_ascii_digit())
    };
    let start = old.iter().zip(&new).take_while(is_fixed).count();
    let end = old[start..]
        .iter()
        .rev()
        .zip(new[start..].iter().rev())
        .take_while(is_fixed)
        .count();
    match new[start..new.len() - end].join(" ") {
        words if words.is_empty() || words == after => after.into(),
        words => format!("{WORDING} {words} {WORDING}"),
    }
}

/// The text with `…` for the wording outside these spans. A text with no wording stays whole.
fn only(text: &str, mut spans: Vec<Range<usize>>) -> String {
    spans.sort_by_key(|span| span.start);
    let mut parts: Vec<Range<usize>> = Vec::new();
    for span in spans {
        match parts.last_mut() {
            Some(last)
                if span.start <= last.end
                    || !text[last.end..span.start].contains(char::is_alphabetic) =>
            {
                last.end = last.end.max(span.end)
            }
            _ => parts.push(span),
        }
    }
    if let [part] = &parts[..]
        && ![&text[..part.start], &text[part.end..]]
            .concat()
            .contains(char::is_alphabetic)
    {
        return text.into();
    }
    let parts: Vec<&str> = parts.into_iter().map(|part| &text[part]).collect();
    format!(
        "{WORDING} {} {WORDING}",
        parts.join(&format!(" {WORDING} "))
    )
}
