//! Holds a value to a matcher.
//!
//! A plain value may match any view of a result. An operator judges only the main view, so wrapping
//! a value in an MCP envelope never changes its verdict.

use serde_json::Value;
use url::Url;

use super::operators::{Matcher, Operator};
use crate::model::{
    result_view::{ENVELOPE_KEYS, as_structure, content_texts, main_view, unwrapped},
    strings_in,
};

impl Matcher {
    pub fn matches(&self, actual: &Value) -> bool {
        Comparison { of_text: false }.holds(self, actual)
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
        if !searches_text {
            return false;
        }
        let texts = content_texts(actual).unwrap_or_default();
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
        match value {
            Value::String(text) if self.of_text => text.parse().ok(),
            _ => value.as_f64(),
        }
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
