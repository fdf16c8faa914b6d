//! The values that one parameter could have, by the type that its schema gives.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{
    described::examples_in,
    input::Input,
    known::{KnownValue, WantedValue},
    maker::{Choice, InputMaker, is_taken},
};
use crate::{
    heuristics::words,
    inputs::{
        bounds::is_end_of_range,
        described::examples_for,
        samples::{has_fixed_form, is_date},
    },
    matcher::has_type,
    model::{compile_schema, enum_values, is_a_time, items_of, result_view},
};

/// How deep a schema is followed. It ends a schema that refers to itself.
const MAX_DEPTH: usize = 4;
/// The site's own values that are offered for one parameter. They are ranked, so later ones are seldom right.
const MAX_KNOWN: usize = 6;

impl InputMaker<'_> {
    /// The values for a parameter with this schema, the likeliest first.
    pub fn choices(&self, name: &str, schema: &Value, depth: usize) -> Vec<Choice> {
        let referred = schema["$ref"].as_str().and_then(|reference| {
            self.tool
                .input_schema
                .as_ref()?
                .pointer(reference.strip_prefix('#')?)
        });
        let schema = referred.unwrap_or(schema);
        let kind = schema["type"].as_str().or(schema["type"][0].as_str());
        let mut listed = if kind == Some("array") {
            Vec::new()
        } else {
            enum_values(schema)
        };
        // The empty choice and the default are the ones most likely to change nothing.
        listed.sort_by_key(|value| *value == "" || *value == schema["default"]);
        let named = schema
            .get("const")
            .into_iter()
            .chain(items_of(&schema["examples"]))
            .chain(&listed);
        let mut choices: Vec<Choice> = named.map(literal).collect();
        if listed.is_empty() && depth < MAX_DEPTH {
            let branch = schema
                .pointer("/anyOf/0")
                .or(schema.pointer("/oneOf/0"))
                .or(schema.pointer("/allOf/0"));
            choices.extend(match (kind, branch) {
                (None, Some(branch)) => self.choices(name, branch, depth + 1),
                (Some("boolean"), _) => [schema["default"] != true, schema["default"] == true]
                    .map(|flag| literal(&json!(flag)))
                    .into(),
                (Some("array"), _) => self.lists(name, schema, depth),
                (Some("object"), _) => self.objects(schema, depth),
                (Some("integer" | "number"), _) => self.numbers(name, schema),
                (Some("null"), _) => vec![literal(&Value::Null)],
                _ => self.texts(name, schema),
            });
        }
        choices.extend(schema.get("default").map(literal));
        let (validator, mut seen) = (compile_schema(schema).ok(), HashSet::new());
        choices.retain(|choice| {
            validator
                .as_ref()
                .is_none_or(|validator| validator.is_valid(&choice.value.values))
                && seen.insert(choice.value.values.clone())
        });
        choices
    }

    fn known_choices<'a>(
        known: impl IntoIterator<Item = &'a KnownValue>,
        schema: &Value,
    ) -> Vec<Choice> {
        let typed = |known: &KnownValue| Choice {
            value: known.as_input_for(schema),
            row_path: known.row_path.clone(),
        };
        let mut seen = HashSet::new();
        known
            .into_iter()
            .map(typed)
            .filter(|choice| {
                schema["type"]
                    .as_str()
                    .is_none_or(|kind| has_type(&choice.value.values, kind))
                    && seen.insert(choice.value.values.clone())
            })
            .take(MAX_KNOWN)
            .collect()
    }

    fn texts(&self, name: &str, schema: &Value) -> Vec<Choice> {
        let wanted = self.wanted(name, schema);
        let known = Self::known_choices(self.known.like(&wanted), schema);
        let mut described = examples_in(wanted.description);
        described.extend(examples_for(name, &self.tool.description));
        if self
            .tool
            .parameters()
            .all(|(other, _)| other == name || !self.tool.requires(other))
        {
            described.extend(examples_in(&self.tool.description));
        }
        let described: Vec<Choice> = described
            .into_iter()
            .filter(|example| !words::READING.begin(example) || !example.contains('_'))
            .map(|example| literal(&json!(example)))
            .collect();
        let invented: Vec<Choice> = self
            .sample_values
            .texts(name, schema)
            .into_iter()
            .map(|text| literal(&json!(text)))
            .collect();
        let mut others = Self::known_choices(self.known.fallback_texts(), schema);
        if has_fixed_form(name, schema) {
            others.clear();
        }
        if is_date(name, schema) {
            self.dates(name, schema, [known, described].concat(), invented)
        } else if self.is_new_content(&wanted) {
            let (first, later) = described.split_at(described.len().min(1));
            [first, &invented, later, &known, &others].concat()
        } else if words::SEARCHING.end(name) {
            [described, others, invented].concat()
        } else {
            [
                known,
                described,
                invented.iter().take(2).cloned().collect(),
                others,
                invented,
            ]
            .concat()
        }
    }

    /// A tool that reads needs days on which the site has data, and one that acts mostly needs a day to come.
    fn dates(
        &self,
        name: &str,
        schema: &Value,
        mut named: Vec<Choice>,
        invented: Vec<Choice>,
    ) -> Vec<Choice> {
        // A parameter called `day` may take the name of one.
        named.retain(|choice| {
            is_a_time(&result_view::as_text(&choice.value.values))
                || words::Words("day dia").end(name)
        });
        let within_data: Vec<Choice> = self
            .date_bounds(name, schema)
            .into_iter()
            .map(Choice::from)
            .collect();
        if !self.reads() {
            [named, invented, within_data].concat()
        } else if is_end_of_range(name) {
            [within_data, named, invented].concat()
        } else {
            [named, within_data, invented].concat()
        }
    }

    /// Whether the text is to be stored, so that one which the site has already would prove less.
    pub fn is_new_content(&self, wanted: &WantedValue) -> bool {
        let has_id = self
            .tool
            .parameters()
            .any(|(name, schema)| self.wanted(name, schema).is_id());
        let is_free_text = words::NAMES.end(wanted.name)
            || words::Words("body comment message note notes details content").end(wanted.name);
        !self.reads()
            && !wanted.needs_known()
            && is_free_text
            && (has_id || words::CREATING.begin(&self.tool.name) || self.tool.kind.is_form())
    }

    fn numbers(&self, name: &str, schema: &Value) -> Vec<Choice> {
        let wanted = self.wanted(name, schema);
        let known = Self::known_choices(self.known.like(&wanted), schema);
        let invented = self
            .sample_values
            .numbers(schema)
            .iter()
            .map(literal)
            .collect();
        // An id has to be one that exists, and a limit has to fall among the values that it limits. An amount
        // that the page already shows would change nothing.
        if words::LIMITS.occur_in(name) && !wanted.is_id() {
            [
                self.number_bounds(name, schema)
                    .into_iter()
                    .map(Choice::from)
                    .collect(),
                invented,
            ]
        } else if wanted.is_id() || words::HANDLES.end(name) {
            [known, invented]
        } else {
            [invented, known]
        }
        .concat()
    }

    fn lists(&self, name: &str, schema: &Value, depth: usize) -> Vec<Choice> {
        let mut item_schema = schema["items"].clone();
        if let Some(fields) = item_schema.as_object_mut() {
            fields
                .entry("description")
                .or_insert(schema["description"].as_str().unwrap_or_default().into());
        }
        let items: Vec<Input> = self
            .choices(name, &item_schema, depth + 1)
            .into_iter()
            .map(|choice| choice.value)
            .collect();
        let least = schema["minItems"]
            .as_u64()
            .and_then(|least| usize::try_from(least.min(20)).ok())
            .unwrap_or(1)
            .max(1);
        let list = |start: usize, length: usize| {
            Input::list(
                &items
                    .iter()
                    .cycle()
                    .skip(start)
                    .take(length)
                    .cloned()
                    .collect::<Vec<_>>(),
            )
            .into()
        };
        let longer = (items.len() > least).then(|| list(0, least + 1));
        longer
            .into_iter()
            .chain((0..items.len()).map(|start| list(start, least)))
            .collect()
    }

    fn objects(&self, schema: &Value, depth: usize) -> Vec<Choice> {
        let properties = schema["properties"].as_object().into_iter().flatten();
        let choices: Vec<(&String, Vec<Choice>)> = properties
            .map(|(name, schema)| (name, self.choices(name, schema, depth + 1)))
            .collect();
        let object = |round: usize| {
            let given = choices.iter().filter(|(_, values)| !values.is_empty());
            given
                .fold(Input::empty(), |input, (name, values)| {
                    let mut in_turn = values.iter().cycle().skip(round).take(values.len());
                    input.with(
                        name,
                        &in_turn
                            .find(|choice| !is_taken(&input, &choice.value))
                            .unwrap_or(&values[0])
                            .value,
                    )
                })
                .into()
        };
        (0..4).map(object).collect()
    }
}

fn literal(value: &Value) -> Choice {
    Input::literal(value.clone()).into()
}
