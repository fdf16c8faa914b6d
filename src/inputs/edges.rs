//! Bends an input that works into ones that a careful tool refuses.

use serde_json::{Value, json};

use crate::{
    heuristics::{is_number, looks_random, words},
    inputs::{Input, InputMaker, Intent, number, samples::has_fixed_form},
    model::{enum_values, is_a_time},
};

/// Larger than the ids of test data, and small enough for any integer column.
const UNKNOWN_NUMBER: u32 = 987_654;
const UNKNOWN_TEXT: &str = "no-such-thing";

impl InputMaker<'_> {
    /// Inputs that a careful tool refuses.
    pub fn edges(&self, base: &Input) -> Vec<(Intent, Input)> {
        let mut edges = self.reversed_pairs(&self.full_input(0));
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
        // The browser checks a form's fields itself, and would not let such a one be submitted.
        let gets_past_form = |intent: &Intent| match intent {
            Intent::Unknown(name) => self
                .tool
                .parameters()
                .any(|(own, schema)| own == name && !has_fixed_form(name, schema)),
            Intent::Blank(name) => !self.tool.requires(name),
            Intent::Reversed(..) => true,
            _ => false,
        };
        edges.retain(|(intent, input)| {
            (intent.breaks_schema() || self.fits(input))
                && (!self.tool.kind.is_form() || gets_past_form(intent))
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
        // A form is the exception, since the browser checks its fields.
        if self.tool.kind.is_form() {
            return Vec::new();
        }
        self.tool
            .parameters()
            .map(wrong)
            .filter(|(_, input)| !self.fits(input))
            .collect()
    }

    fn unknown_values(&self, name: &str, schema: &Value, given: &Input) -> Vec<(Intent, Input)> {
        let wanted = self.wanted(name, schema);
        let first = if given.values.is_array() {
            given.part("0")
        } else {
            None
        };
        let one = first.as_ref().unwrap_or(given);
        // Such a text also shows what a filter gives when it finds nothing.
        let is_chosen_text = one.values.is_string()
            && !self.is_new_content(&wanted)
            && !words::Words("email phone tel").end(name);
        if !(wanted.needs_known() || !one.lookups.is_empty() || is_chosen_text) {
            return Vec::new();
        }
        let Some(unknown) = unknown_like(&one.values).map(Input::literal) else {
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
        let mut values = self.limits(name, schema);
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
        let limits = beyond(
            schema["maximum"].as_f64(),
            schema["minimum"].as_f64(),
            length,
        );
        values.extend(limits.map(|value| (Intent::BeyondSchema(name.into()), value)));
        if given.values.is_string() && (!self.reads() || self.is_search(name, schema)) {
            let is_allowed = schema["minLength"].as_u64().unwrap_or(0) == 0;
            let intent = if is_allowed {
                Intent::Blank(name.into())
            } else {
                Intent::BeyondSchema(name.into())
            };
            values.push((intent, json!("")));
        }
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
        _ if is_a_time(text) => UNKNOWN_TEXT.into(),
        _ if is_number(text) => UNKNOWN_NUMBER.to_string().into(),
        _ if !text.ends_with(|last: char| last.is_ascii_digit())
            || text
                .trim_end_matches(|last: char| last.is_ascii_digit())
                .contains(|letter: char| letter.is_ascii_digit()) =>
        {
            UNKNOWN_TEXT.into()
        }
        _ => {
            let stem = text.trim_end_matches(|last: char| last.is_ascii_digit());
            format!("{stem}{}", "9".repeat((text.len() - stem.len()).max(3))).into()
        }
    })
}
