//! Matches a run's values against a snapshot's, which may have placeholders and times that have moved.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
};

use indexmap::IndexMap;
use jiff::Timestamp;
use serde_json::{Map, Value};

use super::{
    clock::Clocks,
    entry::Trace,
    placeholder::{ANY_ORDER, Kind, OTHER_ITEMS, OTHER_KEYS, Placeholder, WORDING, split_mark},
};
use crate::{
    heuristics::row_name,
    model::{Time, result_view, times_in},
};

/// What JavaScript makes of a value that is missing. No placeholder for an id stands for these.
const MISSING_VALUES: [&str; 3] = ["undefined", "null", "NaN"];

/// One step on the way into a JSON value.
#[derive(Debug, Clone, PartialEq)]
pub enum Segment {
    Key(String),
    /// With the name of the row that is there, if it has one.
    Index(usize, Option<String>),
}

/// A part of a value that differs. One side is `None` where the part is new or gone.
#[derive(Debug, Clone)]
pub struct Mismatch {
    pub path: Vec<Segment>,
    pub expected: Option<Value>,
    pub actual: Option<Value>,
}

/// Things of two sides that stand for each other, by their positions.
#[derive(Clone, Copy)]
pub enum Pair {
    Same(usize, usize),
    Changed(usize, usize),
    Gone(usize),
    New(usize),
}

/// Whether `…` in an expected text is a character, or stands for wording as it does on the page.
#[derive(Clone, Copy, PartialEq)]
pub enum Ellipsis {
    Literal,
    Wording,
}

enum Piece<'a> {
    Literal(&'a str),
    Time(&'a str, Time),
    Placeholder(Placeholder),
    Wording,
}

/// Compares the values of two traces, and remembers what each numbered placeholder has stood for.
pub struct Matcher<'a> {
    /// Without it, values are compared as they are.
    pub reads_placeholders: bool,
    recorded: Option<Timestamp>,
    clocks: &'a Clocks,
    bound: IndexMap<usize, String>,
}

impl<'a> Matcher<'a> {
    pub fn new(expected: &Trace, actual: &'a Trace) -> Self {
        Self {
            reads_placeholders: expected.has_effects,
            recorded: expected.time,
            clocks: &actual.clocks,
            bound: IndexMap::new(),
        }
    }

    pub fn literal(clocks: &'a Clocks) -> Self {
        Self {
            reads_placeholders: false,
            recorded: None,
            clocks,
            bound: IndexMap::new(),
        }
    }

    /// Runs `test`, and forgets what it has bound if it fails.
    pub fn attempt(&mut self, test: impl FnOnce(&mut Self) -> bool) -> bool {
        let known = self.bound.len();
        let holds = test(self);
        if !holds {
            self.bound.truncate(known);
        }
        holds
    }

    fn bind(&mut self, placeholder: Placeholder, value: &str) -> bool {
        placeholder
            .number
            .is_none_or(|number| self.bound.entry(number).or_insert_with(|| value.into()) == value)
    }

    pub fn fits(&mut self, expected: &Value, actual: &Value) -> bool {
        expected == actual
            || self.attempt(|matcher| match (expected, actual) {
                (Value::Array(expected), Value::Array(actual))
                    if split_mark(expected).1.is_none() =>
                {
                    expected.len() == actual.len()
                        && expected
                            .iter()
                            .zip(actual)
                            .all(|(expected, actual)| matcher.fits(expected, actual))
                }
                (Value::Object(expected), Value::Object(actual))
                    if expected.keys().all(|key| actual.contains_key(key)) =>
                {
                    expected.len() == actual.len()
                        && expected
                            .iter()
                            .all(|(key, field)| matcher.fits(field, &actual[key]))
                }
                _ => matcher.mismatches(expected, actual).is_empty(),
            })
    }

    pub fn mismatches(&mut self, expected: &Value, actual: &Value) -> Vec<Mismatch> {
        match (expected, actual) {
            _ if expected == actual => Vec::new(),
            (Value::Array(expected), Value::Array(actual)) => {
                self.item_mismatches(expected, actual)
            }
            (Value::Object(expected), Value::Object(actual)) => {
                self.field_mismatches(expected, actual)
            }
            _ if self.scalar_fits(expected, actual) => Vec::new(),
            _ => vec![Mismatch {
                path: Vec::new(),
                expected: Some(expected.clone()),
                actual: Some(actual.clone()),
            }],
        }
    }

    fn scalar_fits(&mut self, expected: &Value, actual: &Value) -> bool {
        match (Placeholder::of_value(expected), expected, actual) {
            _ if !self.reads_placeholders => false,
            (Some(placeholder), ..) => {
                let has_type = match placeholder.kind {
                    Kind::Number => actual.is_number(),
                    Kind::Boolean => actual.is_boolean(),
                    _ => true,
                };
                has_type && self.bind(placeholder, &result_view::as_text(actual))
            }
            (_, Value::String(expected), Value::String(actual)) => {
                self.text_fits(expected, actual, Ellipsis::Literal)
            }
            // A number may be a time, in seconds or milliseconds.
            (_, Value::Number(expected), Value::Number(actual)) => self.text_fits(
                &expected.to_string(),
                &actual.to_string(),
                Ellipsis::Literal,
            ),
            _ => false,
        }
    }

    fn item_mismatches(&mut self, expected: &[Value], actual: &[Value]) -> Vec<Mismatch> {
        let (expected, mark) = if self.reads_placeholders {
            split_mark(expected)
        } else {
            (expected, None)
        };
        let segment =
            |index: usize, item: &Value| Segment::Index(index, row_name(item).map(String::from));
        let mut all = Vec::new();
        for pair in self.pair_items(expected, actual, mark) {
            match pair {
                Pair::Same(..) => {}
                Pair::New(_) if mark == Some(OTHER_ITEMS) => {}
                Pair::Changed(old, new) => all.extend(inside(
                    segment(new, &expected[old]),
                    self.mismatches(&expected[old], &actual[new]),
                )),
                Pair::Gone(old) => all.push(Mismatch {
                    path: vec![segment(old, &expected[old])],
                    expected: Some(expected[old].clone()),
                    actual: None,
                }),
                Pair::New(new) => all.push(Mismatch {
                    path: vec![segment(new, &actual[new])],
                    expected: None,
                    actual: Some(actual[new].clone()),
                }),
            }
        }
        all
    }

    fn field_mismatches(
        &mut self,
        expected: &Map<String, Value>,
        actual: &Map<String, Value>,
    ) -> Vec<Mismatch> {
        let takes_others = self.reads_placeholders && expected.contains_key(OTHER_KEYS);
        let (old, new) = (Vec::from_iter(expected), Vec::from_iter(actual));
        let mut all = Vec::new();
        for pair in self.pair_fields(expected, actual) {
            let segment = |key: &String| Segment::Key(key.clone());
            match pair {
                Pair::Same(from, to) | Pair::Changed(from, to) => all.extend(inside(
                    segment(new[to].0),
                    self.mismatches(old[from].1, new[to].1),
                )),
                Pair::Gone(from) if takes_others && old[from].0 == OTHER_KEYS => {}
                Pair::New(_) if takes_others => {}
                Pair::Gone(from) => all.push(Mismatch {
                    path: vec![segment(old[from].0)],
                    expected: Some(old[from].1.clone()),
                    actual: None,
                }),
                Pair::New(to) => all.push(Mismatch {
                    path: vec![segment(new[to].0)],
                    expected: None,
                    actual: Some(new[to].1.clone()),
                }),
            }
        }
        all
    }

    /// Pairs fields by their keys, which may be ids or dates. Their values are not compared yet.
    pub fn pair_fields(
        &mut self,
        expected: &Map<String, Value>,
        actual: &Map<String, Value>,
    ) -> Vec<Pair> {
        let positions: HashMap<&String, usize> = actual.keys().zip(0..).collect();
        let mut free: Vec<(usize, (&String, &Value))> = actual
            .iter()
            .enumerate()
            .filter(|(_, (key, _))| !expected.contains_key(*key))
            .collect();
        let mut pairs = Vec::new();
        for (old, (key, field)) in expected.iter().enumerate() {
            let twin = positions.get(key).copied().or_else(|| {
                let whole = free.iter().position(|(_, (other, value))| {
                    self.attempt(|matcher| {
                        matcher.text_fits(key, other, Ellipsis::Literal)
                            && matcher.fits(field, value)
                    })
                });
                let found = whole.or_else(|| {
                    free.iter()
                        .position(|(_, (other, _))| self.text_fits(key, other, Ellipsis::Literal))
                })?;
                Some(free.remove(found).0)
            });
            pairs.push(twin.map_or(Pair::Gone(old), |new| Pair::Changed(old, new)));
        }
        pairs.extend(free.into_iter().map(|(new, _)| Pair::New(new)));
        pairs
    }

    /// Lists of one length are paired by position. Otherwise the items that fit are paired in their order, and
    /// then those between them that have one name.
    pub fn pair_items(
        &mut self,
        expected: &[Value],
        actual: &[Value],
        mark: Option<&str>,
    ) -> Vec<Pair> {
        if expected.len() == actual.len() && mark.is_none() {
            return (0..expected.len())
                .map(|index| Pair::Changed(index, index))
                .collect();
        }
        let (mut twins, mut is_taken, mut next) =
            (vec![None; expected.len()], vec![false; actual.len()], 0);
        for (old, item) in expected.iter().enumerate() {
            let start = if mark == Some(ANY_ORDER) { 0 } else { next };
            if let Some(new) =
                (start..actual.len()).find(|new| !is_taken[*new] && self.fits(item, &actual[*new]))
            {
                (twins[old], is_taken[new], next) = (Some(new), true, new + 1);
            }
        }
        let (mut pairs, mut next) = (Vec::new(), 0);
        for (old, item) in expected.iter().enumerate() {
            let has_its_name =
                |new: &usize| row_name(item).is_some() && row_name(item) == row_name(&actual[*new]);
            let named = || {
                (next..actual.len())
                    .take_while(|new| !is_taken[*new])
                    .find(has_its_name)
            };
            match twins[old].or_else(named) {
                Some(new) => {
                    pairs.push(if twins[old].is_some() {
                        Pair::Same(old, new)
                    } else {
                        Pair::Changed(old, new)
                    });
                    (is_taken[new], next) = (true, new + 1);
                }
                None => pairs.push(Pair::Gone(old)),
            }
        }
        pairs.extend(
            (0..actual.len())
                .filter(|new| !is_taken[*new])
                .map(Pair::New),
        );
        pairs
    }

    pub fn text_fits(&mut self, expected: &str, actual: &str, ellipsis: Ellipsis) -> bool {
        expected == actual || self.placeholders_in(expected, actual, ellipsis).is_some()
    }

    /// If the text fits: each placeholder, and the part of `actual` that it stands for.
    pub fn placeholders_in(
        &mut self,
        expected: &str,
        actual: &str,
        ellipsis: Ellipsis,
    ) -> Option<Vec<(Range<usize>, Placeholder)>> {
        if !self.reads_placeholders {
            return None;
        }
        let pieces = pieces(expected, ellipsis);
        if let Some(Piece::Literal(start)) = pieces.first()
            && !actual.starts_with(start)
        {
            return None;
        }
        let has_times = pieces.iter().any(|piece| {
            matches!(
                piece,
                Piece::Time(..)
                    | Piece::Placeholder(Placeholder {
                        kind: Kind::Time,
                        ..
                    })
            )
        });
        let mut search = Search {
            matcher: self,
            text: actual,
            times: if has_times {
                times_in(actual)
            } else {
                Vec::new()
            },
            dead_ends: HashSet::new(),
        };
        let ends = search.ends(&pieces, 0)?;
        let spans = ends
            .iter()
            .rev()
            .scan(0, |start, end| Some(std::mem::replace(start, *end)..*end));
        let found: Vec<_> = spans
            .zip(&pieces)
            .filter_map(|(span, piece)| match piece {
                Piece::Placeholder(placeholder) => Some((span, *placeholder)),
                _ => None,
            })
            .collect();
        let is_blank = actual.is_empty() && pieces.len() == 1;
        (!is_blank
            && self.attempt(|matcher| {
                found
                    .iter()
                    .all(|(span, placeholder)| matcher.bind(*placeholder, &actual[span.clone()]))
            }))
        .then_some(found)
    }
}

fn inside(segment: Segment, mut mismatches: Vec<Mismatch>) -> Vec<Mismatch> {
    mismatches
        .iter_mut()
        .for_each(|mismatch| mismatch.path.insert(0, segment.clone()));
    mismatches
}

fn pieces(expected: &str, ellipsis: Ellipsis) -> Vec<Piece<'_>> {
    let mut marked: Vec<(Range<usize>, Piece)> = Placeholder::all_in(expected)
        .into_iter()
        .map(|(span, found)| (span, Piece::Placeholder(found)))
        .collect();
    marked.extend(times_in(expected).into_iter().map(|time| {
        (
            time.span.clone(),
            Piece::Time(&expected[time.span.clone()], time),
        )
    }));
    if ellipsis == Ellipsis::Wording {
        for (start, _) in expected.match_indices(WORDING) {
            let end = expected.len() - expected[start + WORDING.len()..].trim_start().len();
            marked.push((expected[..start].trim_end().len()..end, Piece::Wording));
        }
    }
    marked.sort_by_key(|(span, _)| span.start);
    let (mut pieces, mut copied) = (Vec::new(), 0);
    for (span, piece) in marked {
        if span.start > copied {
            pieces.push(Piece::Literal(&expected[copied..span.start]));
        }
        if span.start >= copied {
            pieces.push(piece);
            copied = span.end;
        }
    }
    pieces.extend((copied < expected.len()).then(|| Piece::Literal(&expected[copied..])));
    pieces
}

/// Looks for a way to cut a text into the pieces of an expected one.
struct Search<'a> {
    matcher: &'a Matcher<'a>,
    text: &'a str,
    times: Vec<Time>,
    /// The number of pieces left and the offset, where that has been tried in vain.
    dead_ends: HashSet<(usize, usize)>,
}

impl Search<'_> {
    /// Where each piece ends, the last one first.
    fn ends(&mut self, pieces: &[Piece], start: usize) -> Option<Vec<usize>> {
        let Some((piece, rest)) = pieces.split_first() else {
            return (start == self.text.len()).then(Vec::new);
        };
        if !self.dead_ends.insert((pieces.len(), start)) {
            return None;
        }
        self.possible_ends(piece, start)
            .into_iter()
            .find_map(|end| {
                let mut ends = self.ends(rest, end)?;
                ends.push(end);
                Some(ends)
            })
    }

    fn possible_ends(&self, piece: &Piece, start: usize) -> Vec<usize> {
        let rest = &self.text[start..];
        let time_here = self.times.iter().find(|time| time.span.start == start);
        let literal = |text: &str| rest.starts_with(text).then_some(start + text.len());
        let while_all = |fits: fn(char) -> bool| {
            rest.char_indices()
                .take_while(move |(_, letter)| fits(*letter))
                .map(|(offset, letter)| start + offset + letter.len_utf8())
        };
        let splits_word = |offset: usize| {
            self.text[..offset].ends_with(char::is_alphanumeric)
                && self.text[offset..].starts_with(char::is_alphanumeric)
        };
        // A minus belongs to its number, unless it joins that to a word.
        let takes_sign = |end: usize| {
            let before = self.text[start..end].strip_suffix(['-', '−']);
            before.is_some_and(|before| !before.ends_with(char::is_alphanumeric))
                && self.text[end..].starts_with(|letter: char| letter.is_ascii_digit())
        };
        match piece {
            Piece::Literal(text) => literal(text).into_iter().collect(),
            Piece::Time(text, before) => {
                let moved = time_here.filter(|after| {
                    self.matcher
                        .clocks
                        .explain(self.matcher.recorded, before, after)
                });
                literal(text)
                    .into_iter()
                    .chain(moved.map(|time| time.span.end))
                    .collect()
            }
            Piece::Wording if splits_word(start) => Vec::new(),
            Piece::Wording => [start]
                .into_iter()
                .chain(while_all(|letter| !letter.is_ascii_digit()))
                .filter(|end| !splits_word(*end) && !takes_sign(*end))
                .collect(),
            Piece::Placeholder(placeholder) => match placeholder.kind {
                Kind::Time => time_here.map(|time| time.span.end).into_iter().collect(),
                Kind::Digits | Kind::Number => {
                    while_all(|letter| letter.is_ascii_digit() || "-.,e".contains(letter))
                        .filter(|end| {
                            self.text[..*end].ends_with(|last: char| last.is_ascii_digit())
                        })
                        .collect()
                }
                Kind::Word | Kind::Boolean => while_all(|letter| !letter.is_whitespace())
                    .filter(|end| !MISSING_VALUES.contains(&&self.text[start..*end]))
                    .collect(),
                Kind::Text | Kind::Any => [start].into_iter().chain(while_all(|_| true)).collect(),
            },
        }
    }
}
