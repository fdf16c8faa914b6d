//! Matchers: plain values, and `$` operators.

use std::{cmp::Ordering, fmt};

use regex::Regex;
use serde_json::{Value, json};

use crate::model::result_view;

/// What a value must be like: a plain value, a subset, or operators.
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

/// One condition that begins with `$`.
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
        let wants_content = self.operators().iter().any(|operator| match operator {
            Operator::Any => true,
            Operator::Not(inner) => inner.as_text() == Some(""),
            _ => false,
        });
        !wants_content && (self.is_negative() || self.matches_text("") || self.accepts_missing())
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
        let is_bound =
            |operator: &Operator| matches!(operator, Operator::Bound { .. } | Operator::Any);
        let only_bounds = matches!(self, Self::Operators(all) if all.iter().all(is_bound));
        only_bounds && self.matches_number(0) && self.matches_number(usize::MAX)
    }

    /// A missing key matches only `{ $not: { $any: true } }`, so that a misspelt key never passes.
    pub fn asks_for_missing_key(&self) -> bool {
        self.operators().iter().any(|operator| match operator {
            Operator::Not(inner) => matches!(inner.operators(), [Operator::Any]),
            _ => false,
        })
    }

    fn operators(&self) -> &[Operator] {
        match self {
            Self::Operators(all) => all,
            _ => &[],
        }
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
