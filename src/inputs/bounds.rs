//! Values of the site's own data as the bounds of a filter, so that `<` and `<=` give different answers.

use indexmap::IndexMap;
use serde_json::Value;

use super::{
    input::Input,
    intent::Intent,
    known::KnownValue,
    maker::InputMaker,
    samples::{is_date, number, written_date},
};
use crate::{
    heuristics::words,
    model::{is_a_time, result_view},
};

/// If no field is named like the parameter, a bound is taken from each of this many fields with numbers. Each costs a
/// call.
const MAX_GUESSED_FIELDS: usize = 3;

/// Whether a parameter is named as the start or the end of a range.
pub fn is_end_of_range(name: &str) -> bool {
    words::RANGE_STARTS.occur_in(name) || words::RANGE_ENDS.occur_in(name)
}

/// The value that leaves about a third of these outside the bound. `sorted` has no value twice.
fn inner_value<'a, T>(name: &str, sorted: &'a [T]) -> Option<&'a T> {
    let third = sorted.len() / 3;
    let is_upper =
        words::RANGE_ENDS.occur_in(name) || words::Words("most below under budget").occur_in(name);
    sorted.get(if is_upper {
        sorted.len().checked_sub(third + 1)?
    } else {
        third
    })
}

impl InputMaker<'_> {
    pub fn date_bounds(&self, name: &str, schema: &Value) -> Vec<Input> {
        let dates = self.known.dates();
        Vec::from_iter(
            inner_value(name, &dates).map(|day| Input::literal(written_date(*day, schema))),
        )
    }

    /// One from the field that is named like the parameter, or else one from each of a few fields.
    pub fn number_bounds(&self, name: &str, schema: &Value) -> Vec<Input> {
        let alike = self.known.like(&self.wanted(name, schema));
        let mut fields = numbers_by_field(alike);
        fields.truncate(1);
        if fields.is_empty() {
            fields = numbers_by_field(self.known.all().iter().collect());
            fields.truncate(MAX_GUESSED_FIELDS);
        }
        fields
            .iter()
            .filter_map(|numbers| inner_value(name, numbers))
            .map(|bound| Input::literal(number(*bound)))
            .collect()
    }

    pub fn bounds(&self, name: &str, schema: &Value) -> Vec<(Intent, Input)> {
        let bounds = if is_date(name, schema) && !is_number(schema) {
            self.date_bounds(name, schema)
        } else if is_number(schema) && (words::LIMITS.occur_in(name) || is_end_of_range(name)) {
            self.number_bounds(name, schema)
        } else {
            Vec::new()
        };
        bounds
            .into_iter()
            .map(|bound| (Intent::FilterBound(name.into()), bound))
            .collect()
    }

    /// The most and the least that the schema allows. With no minimum that is zero, which code easily takes for no value.
    pub fn limits(&self, name: &str, schema: &Value) -> Vec<(Intent, Value)> {
        if !is_number(schema) {
            return Vec::new();
        }
        let least = schema.get("minimum").cloned().unwrap_or(0.into());
        let limits = schema.get("maximum").cloned().into_iter().chain([least]);
        limits
            .map(|limit| (Intent::SchemaLimit(name.into()), limit))
            .collect()
    }

    /// `full` with the values of a start and an end swapped, for each such pair.
    pub fn reversed_pairs(&self, full: &Input) -> Vec<(Intent, Input)> {
        let is_ordered = |name: &&String| {
            full.values[name].is_number() || is_a_time(&result_view::as_text(&full.values[name]))
        };
        let names: Vec<&String> = self
            .tool
            .parameters()
            .map(|(name, _)| name)
            .filter(is_ordered)
            .collect();
        let reversed = |pair: &[&String]| {
            let (start, end) = (pair[0], pair[1]);
            let are_of_one_kind = full.values[start].is_number() == full.values[end].is_number();
            if !are_of_one_kind
                || !words::RANGE_ENDS.occur_in(end)
                || full.values[start] == full.values[end]
            {
                return None;
            }
            let mut values = [full.part(start)?, full.part(end)?];
            values.sort_by(|left, right| {
                let by_number = left.values.as_f64().partial_cmp(&right.values.as_f64());
                by_number
                    .filter(|order| order.is_ne())
                    .unwrap_or(left.values.as_str().cmp(&right.values.as_str()))
            });
            let input = self
                .bare(full)
                .with(start, &values[1])
                .with(end, &values[0]);
            Some((Intent::Reversed(start.clone(), end.clone()), input))
        };
        names.windows(2).filter_map(reversed).collect()
    }
}

fn is_number(schema: &Value) -> bool {
    schema["type"] == "integer" || schema["type"] == "number"
}

/// The distinct numbers of each field that rows have, sorted.
fn numbers_by_field(values: Vec<&KnownValue>) -> Vec<Vec<f64>> {
    let mut fields: IndexMap<&[String], Vec<f64>> = IndexMap::new();
    for known in values
        .into_iter()
        .filter(|known| known.is_in_a_row() && !known.is_id())
    {
        if let Ok(value) = known
            .text()
            .trim_matches(['$', '€', '£', ' '])
            .parse::<f64>()
            && value.is_finite()
        {
            fields.entry(&known.key).or_default().push(value);
        }
    }
    for numbers in fields.values_mut() {
        numbers.sort_by(f64::total_cmp);
        numbers.dedup();
    }
    fields.into_values().collect()
}
