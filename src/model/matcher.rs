//! Matchers: plain values, and `$` operators.
//!
//! A plain value may match any view of a result. An operator judges only the main view, so wrapping
//! a value in an MCP envelope never changes its verdict.

use std::{cmp::Ordering, fmt};

use regex::Regex;
use serde_json::{Value, json};
use url::Url;

use super::{
    json::strings_in,
    result_view,
    result_view::{ENVELOPE_KEYS, as_structure, content_texts, main_view, unwrapped},
};

#[derive(Debug, Clone)]
pub enum Matcher {
    /// `text` is the value as it was typed, which tells `10.50` from `10.5`.
    Scalar {
        value: Value,
        text: String,
    },
    List(Vec<Matcher>),
    /// Matches as a subset.
    Fields(Vec<(String, Matcher)>),
    /// All of them must hold.
    Operators(Vec<Operator>),
}

#[derive(Debug, Clone)]
pub enum Operator {
    Equals(Value),
    Contains(Matcher),
    Pattern(Regex),
    /// The value must lie on this side of the bound, or on it if `inclusive`.
    Bound {
        side: Ordering,
        inclusive: bool,
        bound: f64,
    },
    Type(String),
    Any,
    Not(Matcher),
    Length(Matcher),
}

pub fn compile_pattern(pattern: &str) -> Result<Regex, String> {
    Regex::new(pattern).map_err(|error| {
        let explanation = error.to_string();
        let cause = explanation
            .lines()
            .last()
            .unwrap_or_default()
            .trim_start_matches("error: ");
        format!("`{pattern}` is not a valid pattern: {cause}")
    })
}

impl Matcher {
    /// Matches `value` as plain data, even where it has keys that look like operators.
    pub fn literal(value: &Value) -> Self {
        match value {
            Value::Array(items) => Self::List(items.iter().map(Self::literal).collect()),
            Value::Object(fields) => Self::Fields(
                fields
                    .iter()
                    .map(|(key, field)| (key.clone(), Self::literal(field)))
                    .collect(),
            ),
            _ => Self::Scalar {
                value: value.clone(),
                text: result_view::as_text(value).into(),
            },
        }
    }

    pub fn matches(&self, actual: &Value) -> bool {
        Comparison { of_text: false }.holds(self, actual)
    }

    /// For the screen, where everything is text: `3` matches "3".
    pub fn matches_text(&self, actual: &str) -> bool {
        Comparison { of_text: true }.holds(self, &actual.into())
    }

    /// For a count or a status, which a variable may give as text.
    pub fn matches_number(&self, actual: usize) -> bool {
        self.matches(&actual.into())
            || self
                .as_text()
                .is_some_and(|text| text.trim() == actual.to_string())
    }

    /// Text is a whole URL or a path, with `*` for anything. Operators see both.
    pub fn matches_url(&self, actual: &str) -> bool {
        let url = Url::parse(actual).ok();
        let path = url
            .as_ref()
            .map_or(actual, |url| &url[url::Position::BeforePath..]);
        let decode = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy();
        let readings = [actual.into(), path.into(), decode(actual), decode(path)];
        match self {
            Self::Operators(operators) => operators.iter().all(|operator| match operator {
                Operator::Not(inner) => !inner.matches_url(actual),
                _ => readings.iter().any(|reading| {
                    Comparison { of_text: true }.applies(operator, &reading.as_ref().into())
                }),
            }),
            _ => self
                .as_text()
                .is_some_and(|glob| readings.iter().any(|reading| fits_url_glob(glob, reading))),
        }
    }

    /// Plain text need only be part of an error. Operators see the error whole, and without its
    /// name.
    pub fn matches_error(&self, error: &str) -> bool {
        let named = error
            .split_once(": ")
            .filter(|(name, _)| !name.contains(' '));
        let message = named.map_or(error, |(_, message)| message);
        match self {
            Self::Scalar {
                value: Value::Bool(any),
                ..
            } => *any,
            Self::Scalar { text, .. } => error.contains(text),
            _ if self.is_negative() => self.matches_text(error) && self.matches_text(message),
            _ => self.matches_text(error) || self.matches_text(message),
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Scalar { value, .. } => value.as_str(),
            _ => None,
        }
    }

    /// Whether it holds a `$not`.
    pub fn is_negative(&self) -> bool {
        match self {
            Self::Fields(fields) => fields.iter().any(|(_, field)| field.is_negative()),
            Self::Operators(operators) => operators.iter().any(|operator| match operator {
                Operator::Not(_) => true,
                Operator::Contains(inner) | Operator::Length(inner) => inner.is_negative(),
                _ => false,
            }),
            _ => false,
        }
    }

    /// Whether it can hold on a page only because something is not there yet.
    pub fn expects_absence(&self) -> bool {
        let wants_content = matches!(self, Self::Operators(all) if all.iter().any(|operator| match operator {
            Operator::Any => true,
            Operator::Not(inner) => inner.as_text() == Some(""),
            _ => false,
        }));
        !wants_content && (self.is_negative() || self.matches_text("") || self.accepts_missing())
    }

    /// Whether it holds for an attribute or a value that the element does not have.
    pub fn accepts_missing(&self) -> bool {
        match self {
            Self::Operators(operators) => operators.iter().all(|operator| match operator {
                Operator::Any => false,
                Operator::Not(inner) => !inner.accepts_missing(),
                _ => Comparison { of_text: false }.applies(operator, &Value::Null),
            }),
            _ => self.matches(&Value::Null),
        }
    }

    /// Whether every text, or every length, passes it.
    pub fn is_vacuous(&self) -> bool {
        match self {
            Self::Scalar { .. } | Self::List(_) => false,
            Self::Fields(fields) => fields
                .iter()
                .all(|(_, field)| matches!(field, Self::Fields(_)) && field.is_vacuous()),
            Self::Operators(operators) => operators.iter().all(|operator| match operator {
                Operator::Contains(part) => part.as_text() == Some(""),
                Operator::Pattern(pattern) => ["", "x", "0 \u{1}É"]
                    .iter()
                    .all(|text| pattern.is_match(text)),
                Operator::Length(length) => length.accepts_every_count(),
                _ => false,
            }),
        }
    }

    pub fn accepts_every_count(&self) -> bool {
        let only_bounds = matches!(self, Self::Operators(all) if all.iter().all(|operator| matches!(operator, Operator::Bound { .. } | Operator::Any)));
        only_bounds && self.matches_number(0) && self.matches_number(usize::MAX)
    }

    /// A missing key matches only `{ $not: { $any: true } }`, so that a misspelt key never passes.
    fn asks_for_missing_key(&self) -> bool {
        let is_any = |matcher: &Self| matches!(matcher, Self::Operators(all) if matches!(all[..], [Operator::Any]));
        matches!(self, Self::Operators(all) if all.iter().any(|operator| matches!(operator, Operator::Not(inner) if is_any(inner))))
    }

    pub fn to_json(&self) -> Value {
        match self {
            Self::Scalar { value, .. } => value.clone(),
            Self::List(items) => items.iter().map(Self::to_json).collect(),
            Self::Fields(fields) => fields
                .iter()
                .map(|(key, field)| (key.clone(), field.to_json()))
                .collect(),
            Self::Operators(operators) => operators.iter().map(Operator::to_entry).collect(),
        }
    }
}

impl PartialEq for Matcher {
    fn eq(&self, other: &Self) -> bool {
        self.to_json() == other.to_json()
    }
}

impl fmt::Display for Matcher {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_json().fmt(out)
    }
}

impl Operator {
    fn to_entry(&self) -> (&'static str, Value) {
        match self {
            Self::Equals(value) => ("$eq", value.clone()),
            Self::Contains(Matcher::Scalar {
                value: Value::Number(_),
                text,
            }) if text.ends_with('0') && text.contains('.') => ("$contains", json!(text)),
            Self::Contains(part) => ("$contains", part.to_json()),
            Self::Pattern(pattern) => ("$pattern", pattern.as_str().into()),
            Self::Bound {
                side,
                inclusive,
                bound,
            } => {
                let name = match (side.is_gt(), inclusive) {
                    (true, false) => "$gt",
                    (true, true) => "$gte",
                    (false, false) => "$lt",
                    (false, true) => "$lte",
                };
                (
                    name,
                    bound.to_string().parse().map_or(Value::Null, Value::Number),
                )
            }
            Self::Type(name) => ("$type", json!(name)),
            Self::Any => ("$any", true.into()),
            Self::Not(inner) => ("$not", inner.to_json()),
            Self::Length(length) => ("$length", length.to_json()),
        }
    }
}

/// The query and the fragment count only if the glob has them.
fn fits_url_glob(glob: &str, url: &str) -> bool {
    let slash = if glob.contains("://") || glob.starts_with(['/', '*']) {
        ""
    } else {
        "/"
    };
    let glob = format!("{slash}{glob}");
    let may_end_here =
        |(_, mark): &(usize, &str)| !glob.contains('#') && (*mark == "#" || !glob.contains('?'));
    let ends = url
        .match_indices(['?', '#'])
        .filter(may_end_here)
        .map(|(at, _)| at);
    ends.chain([url.len()])
        .any(|end| fits_glob(&glob, &url[..end]))
}

fn fits_glob(glob: &str, text: &str) -> bool {
    let Some((first, pattern)) = glob.split_once('*') else {
        return glob == text;
    };
    let (middle, last) = pattern.rsplit_once('*').unwrap_or(("", pattern));
    let Some(between) = text
        .strip_prefix(first)
        .and_then(|rest| rest.strip_suffix(last))
    else {
        return false;
    };
    middle
        .split('*')
        .try_fold(between, |rest, part| {
            Some(&rest[rest.find(part)? + part.len()..])
        })
        .is_some()
}

#[derive(Clone, Copy)]
struct Comparison {
    /// The value was read from the screen, so a number or a boolean is spelt out in it.
    of_text: bool,
}

impl Comparison {
    fn holds(self, matcher: &Matcher, actual: &Value) -> bool {
        match matcher {
            Matcher::Operators(operators) => {
                let view = main_view(actual);
                operators.iter().all(|operator| match operator {
                    Operator::Not(inner) => !self.holds(inner, actual),
                    _ => self.applies(operator, &view) || self.applies_to_prose(operator, actual),
                })
            }
            _ => {
                let views = unwrapped(actual);
                views.iter().any(|view| self.fits(matcher, view))
                    || (may_match_wrapper(matcher, actual) && self.fits(matcher, actual))
            }
        }
    }

    /// An envelope may have a sentence beside its data, and a search for text must not miss that.
    fn applies_to_prose(self, operator: &Operator, actual: &Value) -> bool {
        let searches_text = matches!(operator, Operator::Pattern(_))
            || matches!(operator, Operator::Contains(part) if part.as_text().is_some());
        let texts = content_texts(actual)
            .filter(|_| searches_text)
            .unwrap_or_default();
        let mut prose = texts
            .into_iter()
            .filter(|text| serde_json::from_str::<Value>(text).is_err());
        actual.get("structuredContent").is_none()
            && prose.any(|text| self.applies(operator, &text.into()))
    }

    fn fits(self, matcher: &Matcher, actual: &Value) -> bool {
        match (matcher, actual) {
            (Matcher::Scalar { value, .. }, _) => self.equal(value, actual),
            (Matcher::Fields(wanted), Value::Object(found)) => {
                wanted.iter().all(|(key, field)| match found.get(key) {
                    Some(value) => self.holds(field, value),
                    None => field.asks_for_missing_key(),
                })
            }
            (Matcher::List(wanted), Value::Array(found)) => {
                wanted.len() == found.len()
                    && wanted
                        .iter()
                        .zip(found)
                        .all(|(item, value)| self.holds(item, value))
            }
            (_, Value::String(json)) => {
                as_structure(json).is_some_and(|parsed| self.fits(matcher, &parsed))
            }
            _ => false,
        }
    }

    fn equal(self, wanted: &Value, actual: &Value) -> bool {
        match (wanted, actual) {
            (Value::Number(left), Value::Number(right)) if !left.is_f64() && !right.is_f64() => {
                left == right
            }
            (Value::Number(number), _) => number.as_f64() == self.number(actual),
            (Value::Bool(flag), Value::String(text)) => self.of_text && flag.to_string() == *text,
            (Value::Array(left), Value::Array(right)) => {
                left.len() == right.len()
                    && left
                        .iter()
                        .zip(right)
                        .all(|(left, right)| self.equal(left, right))
            }
            (Value::Object(left), Value::Object(right)) => {
                left.len() == right.len()
                    && left.iter().all(|(key, field)| {
                        right.get(key).is_some_and(|other| self.equal(field, other))
                    })
            }
            _ => wanted == actual,
        }
    }

    fn number(self, value: &Value) -> Option<f64> {
        value
            .as_f64()
            .or_else(|| value.as_str().filter(|_| self.of_text)?.parse().ok())
    }

    fn applies(self, operator: &Operator, actual: &Value) -> bool {
        match (operator, actual) {
            (Operator::Any, _) => true,
            (Operator::Not(inner), _) => !self.holds(inner, actual),
            (Operator::Equals(value), _) => self.equal(value, actual),
            (Operator::Contains(part), _) => self.contains(part, actual),
            (Operator::Pattern(pattern), Value::Number(number)) => {
                pattern.is_match(&number.to_string())
            }
            (Operator::Pattern(pattern), _) => {
                strings_in(actual).iter().any(|text| pattern.is_match(text))
            }
            (
                Operator::Bound {
                    side,
                    inclusive,
                    bound,
                },
                _,
            ) => {
                let order = self
                    .number(actual)
                    .and_then(|number| number.partial_cmp(bound));
                order.is_some_and(|order| order == *side || (*inclusive && order.is_eq()))
            }
            (Operator::Length(length), Value::String(text)) => {
                length.matches_number(text.chars().count())
            }
            (Operator::Length(length), Value::Array(items)) => length.matches_number(items.len()),
            (Operator::Length(_), _) => false,
            (Operator::Type(name), _) => has_type(actual, name),
        }
    }

    fn contains(self, part: &Matcher, actual: &Value) -> bool {
        match (part, actual) {
            (Matcher::Scalar { text, .. }, Value::String(whole)) => whole.contains(text),
            (
                Matcher::Scalar {
                    value: Value::String(text),
                    ..
                },
                Value::Number(number),
            ) => number.to_string().contains(text),
            (Matcher::Scalar { .. }, Value::Object(_)) => self.is_among_values(part, actual),
            (Matcher::Scalar { .. }, Value::Array(items)) => items.iter().any(|item| {
                self.holds(part, item) || (item.is_object() && self.is_among_values(part, item))
            }),
            (_, Value::Array(items)) => items.iter().any(|item| self.holds(part, item)),
            (Matcher::Fields(_), Value::Object(_)) => self.fits(part, actual),
            (Matcher::Operators(_), Value::Object(fields)) => {
                fields.values().any(|field| self.holds(part, field))
            }
            (_, Value::String(json)) => {
                as_structure(json).is_some_and(|parsed| self.contains(part, &parsed))
            }
            _ => false,
        }
    }

    /// Searches an object's values, never its keys or its punctuation.
    fn is_among_values(self, part: &Matcher, actual: &Value) -> bool {
        match actual {
            Value::Object(fields) => fields
                .values()
                .any(|field| self.is_among_values(part, field)),
            Value::Array(items) => items.iter().any(|item| self.is_among_values(part, item)),
            Value::String(_) => self.contains(part, actual),
            _ => self.fits(part, actual),
        }
    }
}

/// "This key is absent" is trivially true of an envelope, so the envelope itself is read only when
/// a key asks for it.
fn may_match_wrapper(matcher: &Matcher, actual: &Value) -> bool {
    let Matcher::Fields(fields) = matcher else {
        return true;
    };
    let is_envelope = content_texts(actual).is_some_and(|texts| !texts.is_empty())
        || actual.get("structuredContent").is_some();
    !is_envelope
        || fields
            .iter()
            .any(|(key, _)| ENVELOPE_KEYS.contains(&key.as_str()) || actual.get(key).is_some())
}

pub fn has_type(value: &Value, name: &str) -> bool {
    match value {
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::Number(number) => {
            name == "number"
                || (name == "integer"
                    && number.as_f64().is_some_and(|number| number.fract() == 0.0))
        }
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    }
}
