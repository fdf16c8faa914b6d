//! Varies an input that works: other values that should work too, and ones that should be refused.

use crate::{
    heuristics::{is_number, looks_random, words},
    model::is_a_time,
};
use std::collections::{BTreeSet, HashSet};

use jiff::civil::Date;

use serde_json::{Value, json};

use super::{input::Input, invented::number, known::Wanted, maker::InputMaker};
use crate::model::{enum_values, result_view};

const MAX_ENUM_VALUES: usize = 12;
/// So many further values are tried for a parameter that has no enum.
const MAX_OTHER_VALUES: usize = 3;
const MAX_MALFORMED: usize = 4;
const UNKNOWN_NUMBER: u32 = 987_654;

/// Why a call is made. Most name the parameter that they vary.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Intent {
    Typical,
    Again,
    /// One of the config's `examples`.
    Example,
    /// With no optional parameter.
    Bare,
    /// With every optional parameter.
    Full,
    OtherValue(String),
    /// A value that the handler's own code names.
    FromCode(String),
    PartOfName(String),
    OtherCase(String),
    NextPage(String),
    Unknown(String),
    /// A list with a known id, and then an unknown one.
    PartlyUnknown(String),
    Negative(String),
    /// Far more than a site is likely to have, though the schema allows it.
    Huge(String),
    BeyondField(String),
    /// The schema forbids it, and the browser would pass it on all the same.
    BeyondSchema(String),
    /// It has the wrong type, or is none of its enum.
    Malformed(String),
}

impl Intent {
    pub fn breaks_schema(&self) -> bool {
        matches!(self, Self::BeyondSchema(_) | Self::Malformed(_))
    }

    /// Whether a healthy tool is likely to refuse it.
    pub fn expects_refusal(&self) -> bool {
        matches!(
            self,
            Self::Unknown(_)
                | Self::PartlyUnknown(_)
                | Self::Negative(_)
                | Self::Huge(_)
                | Self::BeyondField(_)
                | Self::BeyondSchema(_)
                | Self::Malformed(_)
        )
    }
}

impl InputMaker<'_> {
    /// Inputs that should work as `base` does. `constants` are the texts and numbers in the handler's code.
    pub fn variations(&self, base: &Input, constants: &[Value]) -> Vec<(Intent, Input)> {
        let bare = base.keeping(|name| self.always_gives(name));
        let mut varied = Vec::new();
        for (name, schema) in self.tool.parameters() {
            // An optional parameter is given alone, since another could override it or leave it nothing to do.
            let others = if self.tool.requires(name) {
                base
            } else {
                &bare
            };
            let values = self
                .other_values(name, schema, base)
                .into_iter()
                .chain(self.values_from_code(name, schema, constants));
            for (intent, value) in values {
                varied.push((
                    intent,
                    self.with_own_name(others, varied.len() + 1)
                        .with(name, &value),
                ));
            }
        }
        let bare = if bare == *base {
            bare
        } else {
            self.with_own_name(&bare, varied.len() + 1)
        };
        let full = self.nth(0, true).keeping(|name| !words::PAGING.end(name));
        varied.extend([(Intent::Bare, bare), (Intent::Full, full)]);
        let mut seen = HashSet::from([base.values.clone()]);
        varied.retain(|(_, input)| self.fits(input) && seen.insert(input.values.clone()));
        varied
    }

    /// Each thing that a tool creates gets another name, so that the rows can be told apart.
    fn with_own_name(&self, input: &Input, turn: usize) -> Input {
        let is_name = |(name, schema): &(&String, &Value)| {
            input.values[name].is_string()
                && enum_values(schema).is_empty()
                && self.is_new_content(&self.wanted(name, schema))
        };
        let Some((name, schema)) = self
            .tool
            .parameters()
            .find(is_name)
            .filter(|_| words::CREATING.begin(&self.tool.name))
        else {
            return input.clone();
        };
        let names = self.inventor.texts(name, schema);
        let Some(text) = names.get(turn % names.len().max(1)) else {
            return input.clone();
        };
        let numbered = input.with(
            name,
            &Input::literal(if turn < names.len() {
                text.clone()
            } else {
                format!("{text} {}", turn / names.len() + 1)
            }),
        );
        if self.fits(&numbered) {
            numbered
        } else {
            input.clone()
        }
    }

    fn other_values(&self, name: &str, schema: &Value, base: &Input) -> Vec<(Intent, Input)> {
        let (has_enum, wanted) = (!enum_values(schema).is_empty(), self.wanted(name, schema));
        let mut values = self.values_of(name, schema);
        values.retain(|value| {
            value.values != base.values[name]
                && (!wanted.needs_known()
                    || has_enum
                    || self.known.like(&wanted).iter().any(|known| {
                        result_view::as_text(&known.value.values)
                            == result_view::as_text(&value.values)
                    }))
        });
        if self.reads() && words::PAGING.end(name) && !has_enum {
            return values
                .into_iter()
                .take(1)
                .map(|value| (Intent::NextPage(name.into()), value))
                .collect();
        }
        // The bounds of a number matter more than a third value between them.
        let is_bound = |value: &Input| {
            ["minimum", "maximum"]
                .iter()
                .any(|bound| schema[bound] == value.values)
        };
        if let Some((_, later)) = values.split_first_mut() {
            later.sort_by_key(|value| !is_bound(value));
        }
        values.splice(..0, self.middle_date(&base.values[name]));
        values.truncate(if has_enum {
            MAX_ENUM_VALUES
        } else {
            MAX_OTHER_VALUES
        });
        let searches = self
            .searches(&wanted, schema)
            .filter(|_| !has_enum)
            .unwrap_or_default();
        searches
            .into_iter()
            .chain(
                values
                    .into_iter()
                    .map(|value| (Intent::OtherValue(name.into()), value)),
            )
            .collect()
    }

    /// A day in the middle of those that tools have told, so that a range leaves something out.
    fn middle_date(&self, given: &Value) -> Option<Input> {
        let date_of = |value: &Value| {
            let text = value.as_str()?;
            text.parse::<Date>()
                .ok()
                .filter(|date| date.to_string() == text)
        };
        date_of(given).filter(|_| self.reads())?;
        let dates: BTreeSet<Date> = self
            .known
            .told()
            .filter_map(|known| date_of(&known.value.values))
            .collect();
        let middle = dates.iter().nth(dates.len() / 2)?;
        Some(Input::literal(middle.to_string()))
    }

    /// A word from inside one name, so that the search leaves something out, and the same in another letter case.
    fn searches(&self, wanted: &Wanted, schema: &Value) -> Option<Vec<(Intent, Input)>> {
        let is_search = words::SEARCHING.occur_in(wanted.name)
            || (self.reads()
                && (words::SEARCHING.occur_in(&self.tool.name) || words::NAMES.end(wanted.name))
                && !wanted.needs_known());
        if !is_search || schema["type"] != "string" || schema.get("format").is_some() {
            return None;
        }
        let own = self
            .known
            .like(wanted)
            .into_iter()
            .filter(|_| !words::SEARCHING.end(wanted.name));
        let names: Vec<&str> = own
            .chain(self.known.names())
            .chain(self.known.texts())
            .filter_map(|known| known.value.values.as_str())
            .chain(self.known.phrases.iter().map(String::as_str))
            .collect();
        let word = names.iter().find_map(|name| {
            name.rsplit(|letter: char| !letter.is_alphabetic())
                .find(|word| word.chars().count() > 2)
        })?;
        let other_case = if word == word.to_uppercase() {
            word.to_lowercase()
        } else {
            word.to_uppercase()
        };
        let name = || wanted.name.to_owned();
        Some(vec![
            (Intent::PartOfName(name()), Input::literal(word)),
            (Intent::OtherCase(name()), Input::literal(other_case)),
        ])
    }

    /// A number is tried on both sides, in case it is a threshold.
    fn values_from_code(
        &self,
        name: &str,
        schema: &Value,
        constants: &[Value],
    ) -> Vec<(Intent, Input)> {
        let wanted = self.wanted(name, schema);
        let is_open = enum_values(schema).is_empty()
            && schema.get("format").is_none()
            && !words::Words("date time day email url").occur_in(name)
            && !self.is_new_content(&wanted)
            // An agent has only the ids that the site tells it.
            && (!wanted.needs_known() || self.known.like(&wanted).is_empty());
        let near = |constant: &Value| match (schema["type"].as_str(), constant.as_f64()) {
            (Some("integer" | "number"), Some(limit)) => [limit, limit - 1.0, limit + 1.0]
                .into_iter()
                .filter(|value| *value > 0.0)
                .map(number)
                .collect(),
            (Some("string"), None) => vec![constant.clone()],
            _ => Vec::new(),
        };
        constants
            .iter()
            .filter(|_| is_open)
            .flat_map(near)
            .map(|value| (Intent::FromCode(name.into()), Input::literal(value)))
            .collect()
    }

    /// Inputs that a careful tool refuses.
    pub fn edges(&self, base: &Input) -> Vec<(Intent, Input)> {
        let mut edges = Vec::new();
        for (name, schema) in self
            .tool
            .parameters()
            .filter(|(_, schema)| enum_values(schema).is_empty())
        {
            let Some(given) = base
                .part(name)
                .or_else(|| self.values_of(name, schema).into_iter().next())
            else {
                continue;
            };
            let values = self.unknown_values(name, schema, &given).into_iter().chain(
                self.extreme_values(name, schema, &given)
                    .into_iter()
                    .map(|(intent, value)| (intent, Input::literal(value))),
            );
            edges.extend(values.map(|(intent, value)| (intent, base.with(name, &value))));
        }
        // The browser checks a form's fields itself.
        edges.retain(|(intent, input)| {
            if matches!(intent, Intent::BeyondSchema(_)) {
                !self.tool.kind.is_form()
            } else {
                self.fits(input)
                    && (!self.tool.kind.is_form() || matches!(intent, Intent::Unknown(_)))
            }
        });
        edges
    }

    /// The browser never checks an input, so these reach the handler's own guards.
    pub fn malformed(&self, base: &Input) -> Vec<(Intent, Input)> {
        let wrong = |(name, schema): (&String, &Value)| {
            let value = if enum_values(schema).is_empty() && schema["type"] == "string" {
                json!(12345)
            } else {
                json!("no-such-value")
            };
            (
                Intent::Malformed(name.clone()),
                base.with(name, &Input::literal(value)),
            )
        };
        self.tool
            .parameters()
            .filter(|_| !self.tool.kind.is_form())
            .map(wrong)
            .filter(|(_, input)| !self.fits(input))
            .take(MAX_MALFORMED)
            .collect()
    }

    fn unknown_values(&self, name: &str, schema: &Value, given: &Input) -> Vec<(Intent, Input)> {
        let wanted = self.wanted(name, schema);
        let first = given.part("0").filter(|_| given.values.is_array());
        let one = first.as_ref().unwrap_or(given);
        let is_from_site = one.values.is_string()
            && self
                .known
                .like(&wanted)
                .iter()
                .any(|known| known.value.values == one.values)
            && !self.is_new_content(&wanted);
        let Some(unknown) = unknown_like(&one.values)
            .filter(|_| wanted.needs_known() || !one.lookups.is_empty() || is_from_site)
            .map(Input::literal)
        else {
            return Vec::new();
        };
        match first {
            Some(first) => vec![(
                Intent::PartlyUnknown(name.into()),
                Input::list(&[first, unknown]),
            )],
            None => vec![(Intent::Unknown(name.into()), unknown)],
        }
    }

    fn extreme_values(&self, name: &str, schema: &Value, given: &Input) -> Vec<(Intent, Value)> {
        if self.wanted(name, schema).needs_known() {
            return Vec::new();
        }
        let beyond = |max: Option<f64>, min: Option<f64>, length: Option<usize>| {
            let too_long = length
                .filter(|most| *most < 150)
                .map(|most| json!("x".repeat(most + 1)));
            max.map(|most| number(most + 1.0))
                .into_iter()
                .chain(min.map(|least| number(least - 1.0)))
                .chain(too_long)
        };
        let mut values = Vec::new();
        if let Some(field) = self
            .known
            .fields
            .iter()
            .find(|field| field.is_named(name) && !self.reads())
        {
            values.extend(
                beyond(field.max, field.min, field.max_length)
                    .map(|value| (Intent::BeyondField(name.into()), value)),
            );
        }
        if given.values.is_number() && !self.reads() {
            values.push((Intent::Negative(name.into()), json!(-2)));
            values.extend(
                words::AMOUNTS
                    .occur_in(name)
                    .then(|| (Intent::Huge(name.into()), json!(999))),
            );
        }
        let length = schema["maxLength"]
            .as_u64()
            .and_then(|most| usize::try_from(most).ok());
        let blank = (given.values.is_string()
            && self.tool.requires(name)
            && self.is_new_content(&self.wanted(name, schema)))
        .then(|| json!(""));
        values.extend(
            beyond(
                schema["maximum"].as_f64(),
                schema["minimum"].as_f64(),
                length,
            )
            .chain(blank)
            .map(|value| (Intent::BeyondSchema(name.into()), value)),
        );
        values
    }
}

/// A value of the same form that the site is unlikely to have. It does not depend on what chance gave the known one.
pub fn unknown_like(known: &Value) -> Option<Value> {
    let Some(text) = known.as_str() else {
        return known.is_number().then(|| UNKNOWN_NUMBER.into());
    };
    Some(match text {
        _ if text.len() == 36 && looks_random(text) => {
            "00000000-0000-4000-8000-000000000000".into()
        }
        _ if is_a_time(text) || text.parse::<Date>().is_ok() => return None,
        _ if is_number(text) => UNKNOWN_NUMBER.to_string().into(),
        _ if !text.ends_with(|last: char| last.is_ascii_digit())
            || text
                .trim_end_matches(|last: char| last.is_ascii_digit())
                .contains(|letter: char| letter.is_ascii_digit()) =>
        {
            "no-such-thing".into()
        }
        _ => {
            let stem = text.trim_end_matches(|last: char| last.is_ascii_digit());
            format!("{stem}{}", "9".repeat((text.len() - stem.len()).max(3))).into()
        }
    })
}
