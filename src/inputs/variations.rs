//! Varies an input that works, with other values that should work too.

use std::collections::HashSet;

use serde_json::Value;

use crate::{
    heuristics::words,
    inputs::{
        Input, InputMaker, Intent, number,
        samples::{has_fixed_form, is_date},
    },
    model::{enum_values, result_view},
};

/// Every value of an enum is tried up to this number, since each may run other code. A longer enum, such as one of
/// countries, is only data.
pub const MAX_ENUM_VALUES: usize = 20;
/// The values that are first tried for a parameter with no enum. Two are the fewest that can show a difference.
const FIRST_VALUES: usize = 2;
/// The further values that are tried if the first ones made no difference, as when both found nothing.
const SPARE_VALUES: usize = 5;

impl InputMaker<'_> {
    /// Inputs that should work as `base` does. `examples` are the config's, whose values are also tried one by one.
    pub fn variations(&self, base: &Input, examples: &[Input]) -> Vec<(Intent, Input)> {
        let bare = self.bare(base);
        let mut varied = vec![(
            Intent::Bare,
            if bare == *base {
                bare
            } else {
                self.with_own_name(&bare, 1)
            },
        )];
        for (name, schema) in self.tool.parameters() {
            // The base's own value is worth another call only for an optional parameter, which is then given alone.
            let own = if self.tool.requires(name) {
                None
            } else {
                Some(base)
            };
            let given = examples
                .iter()
                .chain(own)
                .filter_map(|input| input.part(name));
            let values = (self.other_ways_to_name(name, schema).into_iter())
                .chain(self.searches(name, schema))
                .chain(self.bounds(name, schema))
                .chain(given.map(|value| (Intent::OtherValue(name.clone()), value)))
                .chain(
                    self.other_values(name, schema, base)
                        .into_iter()
                        .take(first_values(schema)),
                );
            for (intent, value) in values {
                varied.push((
                    intent,
                    self.with_value(base, name, &value, varied.len() + 1),
                ));
            }
        }
        varied.extend(
            self.inputs_from_rows()
                .into_iter()
                .take(2)
                .map(|input| (Intent::OtherRow, input)),
        );
        // Several filters at once may well find nothing, so there is more than one try.
        let full = (0..3).map(|round| {
            self.full_input(round)
                .keeping(|name| !words::PAGING.end(name) || self.tool.requires(name))
        });
        varied.extend(
            full.filter(|full| *full != self.bare(full))
                .map(|full| (Intent::Full, full)),
        );
        self.fitting(base, varied)
    }

    /// Further values for a parameter that has made no difference so far.
    pub fn spare_variations(
        &self,
        base: &Input,
        name: &str,
        schema: &Value,
    ) -> Vec<(Intent, Input)> {
        let spare = self
            .other_values(name, schema, base)
            .into_iter()
            .skip(first_values(schema))
            .take(SPARE_VALUES);
        let varied = spare.enumerate().map(|(turn, (intent, value))| {
            (intent, self.with_value(base, name, &value, turn + 30))
        });
        self.fitting(base, varied.collect())
    }

    /// Other spellings of the searches that have found something with `found_words`.
    pub fn search_variations(
        &self,
        base: &Input,
        name: &str,
        schema: &Value,
        found_words: &[&str],
    ) -> Vec<(Intent, Input)> {
        let varied = self
            .searches_like(name, schema, found_words)
            .into_iter()
            .map(|(intent, value)| (intent, self.with_value(base, name, &value, 0)));
        self.fitting(base, varied.collect())
    }

    /// `constants` are the texts and numbers that the handler's code or its refusals name. A number is tried on both
    /// sides, in case it is a threshold.
    pub fn variations_from_code(&self, base: &Input, constants: &[Value]) -> Vec<(Intent, Input)> {
        let mut varied = Vec::new();
        for (name, schema) in self
            .tool
            .parameters()
            .filter(|(name, schema)| self.takes_any_value(name, schema))
        {
            let near = |constant: &Value| match (schema["type"].as_str(), constant.as_f64()) {
                (Some("integer" | "number"), Some(limit)) => {
                    [limit, limit - 1.0, limit + 1.0].map(number).into()
                }
                (Some("string"), None) => vec![constant.clone()],
                _ => Vec::new(),
            };
            for value in constants.iter().flat_map(near).map(Input::literal) {
                varied.push((
                    Intent::FromCode(name.clone()),
                    self.with_value(base, name, &value, varied.len() + 40),
                ));
            }
        }
        self.fitting(base, varied)
    }

    fn takes_any_value(&self, name: &str, schema: &Value) -> bool {
        let wanted = self.wanted(name, schema);
        // An agent has only the ids that the site tells it.
        let is_told = wanted.needs_known() && !self.known.like(&wanted).is_empty();
        enum_values(schema).is_empty()
            && !has_fixed_form(name, schema)
            && !self.is_new_content(&wanted)
            && !is_told
    }

    /// `input` with what a call cannot do without: its required parameters, and the id of what it is about.
    pub fn bare(&self, input: &Input) -> Input {
        if self.reads() {
            return input.keeping(|name| self.always_gives(name));
        }
        let id = self.tool.parameters().find(|(name, schema)| {
            self.wanted(name, schema).is_id() && input.values.get(name).is_some()
        });
        input.keeping(|name| self.always_gives(name) || id.is_some_and(|(id, _)| id == name))
    }

    /// An optional parameter is given alone, since another could override it or leave it nothing to do.
    fn with_value(&self, base: &Input, name: &str, value: &Input, turn: usize) -> Input {
        let others = if self.tool.requires(name) {
            base.clone()
        } else {
            self.bare(base)
        };
        self.with_own_name(&others, turn).with(name, value)
    }

    /// Those that fit the schema, and differ from `base` and from each other.
    fn fitting(&self, base: &Input, mut varied: Vec<(Intent, Input)>) -> Vec<(Intent, Input)> {
        let mut seen = HashSet::from([base.values.clone()]);
        varied.retain(|(_, input)| self.fits(input) && seen.insert(input.values.clone()));
        varied
    }

    /// Each thing that a tool creates gets another name, so that the rows can be told apart.
    fn with_own_name(&self, input: &Input, turn: usize) -> Input {
        if !words::CREATING.begin(&self.tool.name) {
            return input.clone();
        }
        let is_name = |(name, schema): &(&String, &Value)| {
            input.values[name].is_string()
                && enum_values(schema).is_empty()
                && self.is_new_content(&self.wanted(name, schema))
        };
        let Some((name, schema)) = self.tool.parameters().find(is_name) else {
            return input.clone();
        };
        let names = self.sample_values.texts(name, schema);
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
        let known = self.known.like(&wanted);
        let is_known = |value: &Input| {
            known
                .iter()
                .any(|known| known.text() == result_view::as_text(&value.values))
        };
        let mut values = self.values_of(name, schema);
        values.retain(|value| {
            value.values != base.values[name]
                && (!wanted.needs_known() || has_enum || is_known(value) || value.values.is_array())
        });
        let is_paging =
            self.reads() && words::PAGING.end(name) && !has_enum && !is_date(name, schema);
        let intent = if is_paging {
            Intent::NextPage(name.into())
        } else {
            Intent::OtherValue(name.into())
        };
        values
            .into_iter()
            .map(|value| (intent.clone(), value))
            .collect()
    }
}

fn first_values(schema: &Value) -> usize {
    if enum_values(schema).is_empty() {
        FIRST_VALUES
    } else {
        MAX_ENUM_VALUES + 1
    }
}
