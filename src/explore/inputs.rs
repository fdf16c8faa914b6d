//! Makes a tool's input from its schema and from what the site has shown.

use std::{collections::HashSet, sync::LazyLock};

use regex::Regex;
use serde_json::{Map, Value, json};

use super::{
    invention::{Inventor, number},
    moves::Input,
    pool::Pool,
};
use crate::{
    model::{Tool, enum_values, items_of, schema_violations, words},
    rules::samples,
    scenario::holds_template,
};

const MAX_DEPTH: usize = 4;
/// So many inputs are tried before a tool is given up on.
const MAX_CANDIDATES: usize = 8;
const MAX_ENUM_VALUES: usize = 12;
/// So many further values are tried for a parameter that has no enum.
const MAX_OTHER_VALUES: usize = 3;

pub struct InputMaker<'a> {
    pub tool: &'a Tool,
    pub pool: &'a Pool,
    pub inventor: &'a Inventor,
}

impl InputMaker<'_> {
    /// Whole inputs that fit the schema, the most promising first.
    pub fn candidates(&self) -> Vec<Input> {
        let choices: Vec<(&String, Vec<Input>)> = self
            .tool
            .parameters()
            .map(|(name, schema)| (name, self.choices(name, schema, 0)))
            .collect();
        let input = |round: usize, with_optional: bool| {
            let given = choices.iter().filter(|(name, values)| {
                !values.is_empty() && (with_optional || self.tool.requires(name))
            });
            given.fold(Input::literal(json!({})), |input, (name, values)| {
                // A journey from a place to the same place would hide a mix-up of the two.
                let mut in_turn = values.iter().cycle().skip(round).take(values.len());
                let unused = in_turn.find(|value| !holds_text(&input.values, &value.values));
                input.with(name, unused.unwrap_or(&values[round % values.len()]))
            })
        };
        // An optional parameter tends to narrow what a reading tool finds, and to add to what an
        // acting one does.
        let prefers_optional = !self.tool.only_reads();
        let mut inputs = vec![input(0, prefers_optional), input(0, !prefers_optional)];
        inputs.extend((1..MAX_CANDIDATES).map(|round| input(round, false)));
        inputs.extend(
            samples::valid(self.tool.input_schema.as_ref())
                .filter(|sample| !holds_template(&sample.args))
                .map(|sample| Input::literal(sample.args)),
        );
        distinct(inputs.into_iter().filter(|input| self.fits(input)))
            .into_iter()
            .take(MAX_CANDIDATES)
            .collect()
    }

    /// `base` with other values of one parameter.
    pub fn variations(&self, base: &Input, parameter: &str, schema: &Value) -> Vec<Input> {
        let most = if enum_values(schema).is_empty() {
            MAX_OTHER_VALUES
        } else {
            MAX_ENUM_VALUES
        };
        let mut choices = self.choices(parameter, schema, 0);
        // The bounds of a number matter more than further values between them.
        let is_bound = |choice: &Input| {
            ["minimum", "maximum"]
                .iter()
                .any(|bound| schema[bound] == choice.values)
        };
        choices.sort_by_key(|choice| !is_bound(choice));
        let varied = choices.iter().map(|choice| base.with(parameter, choice));
        varied
            .filter(|input| input.values != base.values && self.fits(input))
            .take(most)
            .collect()
    }

    /// `base` with a value that the schema allows and the page's own field does not.
    pub fn beyond_screen_limit(&self, base: &Input, parameter: &str) -> Option<Input> {
        let field = self
            .pool
            .fields
            .iter()
            .find(|field| field.is_named(parameter))?;
        let too_long = field
            .max_length
            .filter(|most| *most < 150)
            .map(|most| json!("x".repeat(most + 1)));
        let beyond = [
            field.max.map(|most| number(most + 1.0)),
            field.min.map(|least| number(least - 1.0)),
            too_long,
        ];
        beyond
            .into_iter()
            .flatten()
            .map(|value| base.with(parameter, &Input::literal(value)))
            .find(|input| self.fits(input))
    }

    pub fn fits(&self, input: &Input) -> bool {
        schema_violations(self.tool.input_schema.as_ref(), &input.values).is_empty()
    }

    fn choices(&self, name: &str, schema: &Value, depth: usize) -> Vec<Input> {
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
            .cloned()
            .chain(listed.clone());
        let mut choices: Vec<Input> = named
            .filter(|value| !holds_template(value))
            .map(Input::literal)
            .collect();
        if listed.is_empty() && depth < MAX_DEPTH {
            let branch = schema
                .pointer("/anyOf/0")
                .or(schema.pointer("/oneOf/0"))
                .or(schema.pointer("/allOf/0"));
            choices.extend(match (kind, branch) {
                (None, Some(branch)) => self.choices(name, branch, depth + 1),
                (Some("boolean"), _) => [schema["default"] != true, schema["default"] == true]
                    .map(|flag| Input::literal(flag.into()))
                    .into(),
                (Some("array"), _) => self.lists(name, schema, depth),
                (Some("object"), _) => self.objects(schema, depth),
                (Some("integer" | "number"), _) => self.numbers(name, schema),
                _ => self.texts(name, schema),
            });
        }
        choices.extend(
            schema
                .get("default")
                .filter(|value| !holds_template(value))
                .cloned()
                .map(Input::literal),
        );
        distinct(
            choices
                .into_iter()
                .filter(|choice| schema_violations(Some(schema), &choice.values).is_empty()),
        )
    }

    fn texts(&self, name: &str, schema: &Value) -> Vec<Input> {
        let as_text = |known: Input| {
            if known.values.is_string() {
                known
            } else {
                Input::literal(known.values.to_string().into())
            }
        };
        let mut texts: Vec<Input> = distinct(
            self.pool
                .named_like(&self.tool.name, name)
                .into_iter()
                .map(as_text)
                .filter(|known| schema_violations(Some(schema), &known.values).is_empty()),
        )
        .into_iter()
        .take(3)
        .collect();
        texts.extend(
            examples_in(schema["description"].as_str().unwrap_or_default())
                .map(|example| Input::literal(example.into())),
        );
        if self.tool.parameters().count() == 1 {
            let examples = examples_in(&self.tool.description);
            texts.extend(examples.map(|example| Input::literal(example.into())));
        }
        let invented = self
            .inventor
            .texts(name, schema)
            .into_iter()
            .map(|text| Input::literal(text.into()));
        texts.extend(invented.filter(|input| !holds_template(&input.values)));
        if schema.get("format").is_none() {
            texts.extend(self.pool.others().into_iter().map(as_text));
        }
        texts
    }

    fn numbers(&self, name: &str, schema: &Value) -> Vec<Input> {
        let as_number = |known: Input| match known.values.as_str() {
            Some(text) => text.parse().ok().map(|value| Input::literal(number(value))),
            None => Some(known),
        };
        let known = distinct(
            self.pool
                .named_like(&self.tool.name, name)
                .into_iter()
                .filter_map(as_number),
        )
        .into_iter()
        .take(3);
        let invented = self
            .inventor
            .numbers(schema)
            .into_iter()
            .map(Input::literal);
        // An id has to be one that exists, and a limit has to fall among the values that it limits.
        // An amount that the page already shows would change nothing.
        let needs_known = |word: &String| ["id", "ids", "min", "max"].contains(&word.as_str());
        if words::split(name).iter().any(needs_known) {
            known.chain(invented).collect()
        } else {
            invented.chain(known).collect()
        }
    }

    fn lists(&self, name: &str, schema: &Value, depth: usize) -> Vec<Input> {
        let items = self.choices(name, &schema["items"], depth + 1);
        let least = schema["minItems"]
            .as_u64()
            .and_then(|least| usize::try_from(least.min(20)).ok())
            .unwrap_or(1)
            .max(1);
        let list = |start: usize, length: usize| {
            let chosen = || items.iter().cycle().skip(start).take(length);
            Input {
                values: chosen().map(|item| item.values.clone()).collect(),
                written: chosen().map(|item| item.written.clone()).collect(),
            }
        };
        let longer = (items.len() > least).then(|| list(0, least + 1));
        longer
            .into_iter()
            .chain((0..items.len()).map(|start| list(start, least)))
            .collect()
    }

    fn objects(&self, schema: &Value, depth: usize) -> Vec<Input> {
        let properties = schema["properties"].as_object().into_iter().flatten();
        let choices: Vec<(&String, Vec<Input>)> = properties
            .map(|(name, schema)| (name, self.choices(name, schema, depth + 1)))
            .collect();
        let object = |round: usize| {
            let given = choices.iter().filter(|(_, values)| !values.is_empty());
            given.fold(Input::literal(json!({})), |input, (name, values)| {
                input.with(name, &values[round % values.len()])
            })
        };
        (0..MAX_OTHER_VALUES).map(object).collect()
    }
}

fn holds_text(fields: &Value, value: &Value) -> bool {
    let mut given = fields.as_object().into_iter().flat_map(Map::values);
    value.is_string() && given.any(|field| field == value)
}

/// The values that a description quotes, or gives after a cue such as "e.g.".
fn examples_in(description: &str) -> impl Iterator<Item = &str> {
    // "like" and "como" have other senses, so they count only after a comma or a bracket.
    const CUES: &str = r"e\.g\.|such as|for example|for instance|examples?:|\bex\.:?|[,(] ?(?:like|como)|por e[xj]emplo|par exemple|z\. ?B\.";
    static EXAMPLE: LazyLock<Regex> = LazyLock::new(|| {
        let quoted = r#"(?:^|[\s(])["'`“]([^"'`”{]{1,40})["'`”]"#;
        let pattern = format!(r"{quoted}|(?i:{CUES})[,:]?\s+([\w#@:/.-]*\w)");
        Regex::new(&pattern).expect("the pattern is valid")
    });
    let examples = EXAMPLE
        .captures_iter(description)
        .filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str()));
    examples
        .filter(|example| !example.contains("YYYY") && !example.contains("HH:"))
        .take(3)
}

fn distinct(inputs: impl Iterator<Item = Input>) -> Vec<Input> {
    let mut seen = HashSet::new();
    inputs
        .filter(|input| seen.insert(input.values.clone()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_input(schema: Value) -> Value {
        let tool = Tool {
            input_schema: Some(schema),
            ..Tool::default()
        };
        let inventor = Inventor {
            seed: 1,
            now: "2030-01-01T00:00:00Z".parse().unwrap(),
        };
        InputMaker {
            tool: &tool,
            pool: &Pool::default(),
            inventor: &inventor,
        }
        .candidates()
        .remove(0)
        .values
    }

    #[test]
    fn input_follows_names_formats_and_descriptions() {
        let properties = json!({
            "email": {"type": "string"},
            "start": {"type": "string", "format": "date"},
            "airport": {"type": "string", "description": "An IATA code, e.g. LIS."},
            "size": {"enum": ["m", "l"], "default": "m"},
            "guests": {"type": "integer", "minimum": 5},
        });
        let expected = json!({"email": "test@example.com", "start": "2030-01-08", "airport": "LIS", "size": "l", "guests": 5});
        assert_eq!(first_input(json!({"properties": properties})), expected);
    }

    #[test]
    fn an_example_is_found_by_its_cue() {
        for description in [
            "A part, like chain.",
            "A part. Example: chain",
            "O nome da peça, como chain.",
            "Ein Teil (z. B. chain)",
            "A part, like 'chain'.",
        ] {
            let found: Vec<_> = examples_in(description).collect();
            assert_eq!(found, ["chain"], "{description}");
        }
        assert_eq!(examples_in("What you would like to find.").count(), 0);
    }

    #[test]
    fn input_follows_a_pattern() {
        let input = first_input(
            json!({"properties": {"code": {"type": "string", "pattern": r"^[A-Z]{2}-\d{3}$"}}}),
        );
        assert_eq!(input["code"].as_str().unwrap().len(), 6);
    }
}
