//! Puts a placeholder wherever a second run of the same calls differed, and nowhere else.

use std::{ops::Range, sync::LazyLock};

use indexmap::IndexSet;
use regex::Regex;
use serde_json::{Map, Value};

use super::{
    compare::{entry_fits, is_unexpected, pair_entries, pair_steps},
    entry::{Entry, Trace, TracedStep},
    matcher::{Ellipsis, Matcher, Pair},
    placeholder::{ANY_ORDER, Kind, OTHER_ITEMS, OTHER_KEYS, Placeholder, renumber, split_mark},
};
use crate::{
    heuristics::is_number,
    model::{is_a_time, result_view, times_in},
};

/// Two shorter values can be equal in both runs by chance, so nothing says that they are the same value.
const SHORTEST_SHARED_VALUE: usize = 3;

/// `expected`, widened just enough to fit `again` too.
pub fn learn(expected: &Trace, again: &Trace) -> Trace {
    let mut learnt = expected.recorded();
    let mut learner = Learner {
        matcher: Matcher::new(expected, again),
        numbers: IndexSet::new(),
        first_number: 0,
    };
    learnt.rewrite(&mut |text| {
        let numbers = Placeholder::all_in(text)
            .into_iter()
            .filter_map(|(_, found)| found.number);
        learner.first_number = numbers.fold(learner.first_number, usize::max);
        text.into()
    });
    for pair in pair_steps(expected, again) {
        if let Pair::Same(old, new) = pair {
            learnt.steps[old].entries = learner.step(&learnt.steps[old], &again.steps[new]);
        }
    }
    renumber(&mut learnt);
    learnt
}

struct Learner<'a> {
    matcher: Matcher<'a>,
    /// What each new placeholder stood for in the two runs. Its number follows from its position.
    numbers: IndexSet<(String, String)>,
    first_number: usize,
}

impl Learner<'_> {
    fn step(&mut self, expected: &TracedStep, again: &TracedStep) -> Vec<Entry> {
        let optional = |entry: &Entry| Entry {
            is_optional: true,
            ..entry.clone()
        };
        let pairs = pair_entries(&mut self.matcher, expected, again);
        let mut entries = Vec::new();
        for pair in &pairs {
            match *pair {
                Pair::Same(old, _) => entries.push(expected.entries[old].clone()),
                Pair::Gone(old) => entries.push(optional(&expected.entries[old])),
                Pair::New(new) if is_unexpected(again, new, &pairs) => {
                    entries.push(optional(&again.entries[new]))
                }
                Pair::New(_) => {}
                Pair::Changed(old, new) => {
                    let (old, new) = (&expected.entries[old], &again.entries[new]);
                    let widened = self.entry(old, new);
                    if entry_fits(&mut self.matcher, &widened, new, again) {
                        entries.push(widened);
                    } else {
                        entries.extend([optional(old), optional(new)]);
                    }
                }
            }
        }
        entries
    }

    fn entry(&mut self, old: &Entry, new: &Entry) -> Entry {
        let mut widened = Entry {
            value: self.value(&old.value, &new.value),
            ..old.clone()
        };
        for (text, other) in widened
            .kind
            .texts_mut()
            .into_iter()
            .zip(new.kind.clone().texts_mut())
        {
            *text = self.text(text, other);
        }
        widened
    }

    fn value(&mut self, old: &Value, new: &Value) -> Value {
        if self.matcher.fits(old, new) {
            return old.clone();
        }
        let known = Placeholder::of_value(old).map(|placeholder| placeholder.kind);
        let kind = match (old, new) {
            (Value::Array(old), Value::Array(new)) => return self.items(old, new),
            (Value::Object(old), Value::Object(new)) => return self.fields(old, new),
            (Value::String(old), Value::String(new))
                if known.is_none() && !old.is_empty() && !new.is_empty() =>
            {
                return self.text(old, new).into();
            }
            _ if new.is_number() && (old.is_number() || known == Some(Kind::Number)) => {
                Kind::Number
            }
            (Value::Bool(_), Value::Bool(_)) => Kind::Boolean,
            _ => Kind::Any,
        };
        self.placeholder(kind, &result_view::as_text(old), &result_view::as_text(new))
            .into()
    }

    fn items(&mut self, old: &[Value], new: &[Value]) -> Value {
        let (old, mark) = split_mark(old);
        let marked =
            |items: Vec<Value>, mark: &str| Value::from([items, vec![mark.into()]].concat());
        if old.len() == new.len() && mark != Some(OTHER_ITEMS) {
            let shuffled = marked(old.to_vec(), ANY_ORDER);
            if self.matcher.fits(&shuffled, &new.into()) {
                return shuffled;
            }
            if mark.is_none() {
                return old
                    .iter()
                    .zip(new)
                    .map(|(old, new)| self.value(old, new))
                    .collect();
            }
        }
        let mut common = Vec::new();
        for pair in self.matcher.pair_items(old, new, Some(OTHER_ITEMS)) {
            if let Pair::Same(from, to) | Pair::Changed(from, to) = pair
                && mark != Some(ANY_ORDER)
            {
                common.push(self.value(&old[from], &new[to]));
            }
        }
        marked(common, OTHER_ITEMS)
    }

    fn fields(&mut self, old: &Map<String, Value>, new: &Map<String, Value>) -> Value {
        let (before, after) = (Vec::from_iter(old), Vec::from_iter(new));
        let (mut fields, mut gone, mut come) = (Map::new(), Vec::new(), Vec::new());
        for pair in self.matcher.pair_fields(old, new) {
            match pair {
                Pair::Same(from, to) | Pair::Changed(from, to) => {
                    _ = fields.insert(
                        before[from].0.clone(),
                        self.value(before[from].1, after[to].1),
                    )
                }
                Pair::Gone(from) => gone.push(before[from]),
                Pair::New(to) => come.push(after[to]),
            }
        }
        // As many keys went as came, so they are ids.
        let are_renamed = gone.len() == come.len() && !old.contains_key(OTHER_KEYS);
        if are_renamed {
            for ((old_key, old), (new_key, new)) in gone.into_iter().zip(come) {
                fields.insert(self.text(old_key, new_key), self.value(old, new));
            }
        }
        if !are_renamed || fields.len() < old.len() {
            fields.insert(OTHER_KEYS.into(), "<any>".into());
        }
        fields.into()
    }

    /// Word by word where the texts have as many, and else all between their common start and end.
    fn text(&mut self, old: &str, new: &str) -> String {
        if self.matcher.text_fits(old, new, Ellipsis::Literal) {
            return old.into();
        }
        if old.contains('\n') && old.matches('\n').count() == new.matches('\n').count() {
            let lines: Vec<String> = old
                .split('\n')
                .zip(new.split('\n'))
                .map(|(old, new)| self.text(old, new))
                .collect();
            return lines.join("\n");
        }
        let (old, new) = (tokens(old), tokens(new));
        if old.len() == new.len() {
            let parts: String = old
                .iter()
                .zip(&new)
                .map(|(old, new)| self.token(old, new))
                .collect();
            return join_texts(&parts);
        }
        let mut is_common = |(old, new): &(&&str, &&str)| {
            !old.starts_with("<text") && self.matcher.text_fits(old, new, Ellipsis::Literal)
        };
        let start = old.iter().zip(&new).take_while(&mut is_common).count();
        let end = old[start..]
            .iter()
            .rev()
            .zip(new[start..].iter().rev())
            .take_while(is_common)
            .count();
        let [before, after] = [&old, &new].map(|tokens| tokens[start..tokens.len() - end].concat());
        [
            old[..start].concat(),
            self.placeholder(Kind::Text, &before, &after),
            old[old.len() - end..].concat(),
        ]
        .concat()
    }

    fn token(&mut self, old: &str, new: &str) -> String {
        if self.matcher.text_fits(old, new, Ellipsis::Literal) {
            return old.into();
        }
        // The letters that begin `ORD-1234` are the same in every run.
        let prefix = old
            .find(['-', '_'])
            .map(|dash| &old[..=dash])
            .filter(|prefix| {
                new.starts_with(prefix)
                    && prefix.len() > 1
                    && prefix
                        .trim_end_matches(['-', '_'])
                        .chars()
                        .all(char::is_alphabetic)
            });
        let prefix = prefix.unwrap_or_default();
        let (old, new) = (&old[prefix.len()..], &new[prefix.len()..]);
        let kind = match (kind_of(old), kind_of(new)) {
            (before, after) if before == after => before,
            (Kind::Time, _) | (_, Kind::Time) => Kind::Text,
            _ if [old, new]
                .iter()
                .any(|token| token.trim().is_empty() || token.starts_with("<text")) =>
            {
                Kind::Text
            }
            _ => Kind::Word,
        };
        prefix.to_owned() + &self.placeholder(kind, old, new)
    }

    fn placeholder(&mut self, kind: Kind, old: &str, new: &str) -> String {
        let is_shared =
            new.len() >= SHORTEST_SHARED_VALUE && !matches!(kind, Kind::Boolean | Kind::Any);
        let number = is_shared
            .then(|| self.first_number + 1 + self.numbers.insert_full((old.into(), new.into())).0);
        Placeholder { kind, number }.to_string()
    }
}

/// A word of letters alone may be one of a phrase that is longer the next time, so it counts as text.
fn kind_of(token: &str) -> Kind {
    match Placeholder::parse(token) {
        Some(placeholder) => placeholder.kind,
        None if is_a_time(token) && !is_number(token) => Kind::Time,
        None if token.replace(',', "").parse::<f64>().is_ok()
            && !token.contains(char::is_alphabetic) =>
        {
            Kind::Digits
        }
        None if token.contains(|letter: char| letter.is_ascii_digit()) => Kind::Word,
        None => Kind::Text,
    }
}

/// Placeholders, times, words with the dots and dashes inside them, and single other characters.
fn tokens(text: &str) -> Vec<&str> {
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?s)\w+(?:-+\w+|[.,][0-9]+)*|.").unwrap());
    let mut whole: Vec<Range<usize>> = Placeholder::all_in(text)
        .into_iter()
        .map(|(span, _)| span)
        .collect();
    let stands_alone = |span: &Range<usize>| {
        !text[..span.start].ends_with(char::is_alphanumeric) && !text[..span.start].ends_with('.')
    };
    whole.extend(
        times_in(text)
            .into_iter()
            .map(|time| time.span)
            .filter(stands_alone),
    );
    whole.sort_by_key(|span| span.start);
    let (mut tokens, mut copied) = (Vec::new(), 0);
    for span in whole.into_iter().chain(Some(text.len()..text.len())) {
        if span.start >= copied {
            tokens.extend(
                TOKEN
                    .find_iter(&text[copied..span.start])
                    .map(|token| token.as_str()),
            );
            tokens.push(&text[span.clone()]);
            copied = span.end;
        }
    }
    tokens.retain(|token| !token.is_empty());
    tokens
}

/// Words that differ side by side are one phrase.
fn join_texts(text: &str) -> String {
    static PHRASE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"<text[ 0-9]*>(?: ?<text[ 0-9]*>)+").unwrap());
    PHRASE.replace_all(text, "<text>").into()
}
