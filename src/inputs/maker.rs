//! Makes a tool's input from its schema and from what the site has shown.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::{
    input::Input,
    known::{KnownValues, WantedValue},
    samples::SampleValues,
};
use crate::{
    heuristics::{is_id_key, words},
    model::{Tool, enum_values, schema_violations},
};

/// The values that are tried for each parameter before a tool is given up on. It leaves room for a sample value after
/// `MAX_KNOWN` of the site's own.
const MAX_ROUNDS: usize = 7;
/// A value for a parameter, and the row of a result that it stands in.
#[derive(Clone)]
pub struct Choice {
    pub value: Input,
    pub row_path: Vec<String>,
}

impl From<Input> for Choice {
    fn from(value: Input) -> Self {
        Self {
            value,
            row_path: Vec::new(),
        }
    }
}

/// Chooses inputs for one tool, in one state of its page.
pub struct InputMaker<'a> {
    pub tool: &'a Tool,
    pub known: &'a KnownValues,
    pub sample_values: &'a SampleValues,
}

impl InputMaker<'_> {
    /// Whole inputs that fit the schema, the most promising first.
    pub fn candidates(&self) -> Vec<Input> {
        // An optional parameter tends to narrow what a reading tool finds, and to add to what an acting one does.
        let (bare, full) = (self.required_input(0), self.full_input(0));
        let mut inputs = if self.reads() {
            vec![bare.clone(), full.clone()]
        } else {
            vec![full.clone(), bare.clone()]
        };
        inputs.extend(self.inputs_from_rows());
        // A tool may need just one of its optional parameters.
        inputs.extend(
            self.tool
                .parameters()
                .filter_map(|(name, _)| Some(bare.with(name, &full.part(name)?))),
        );
        inputs.extend((1..MAX_ROUNDS).map(|round| self.required_input(round)));
        distinct(inputs.into_iter().filter(|input| self.fits(input)))
    }

    /// A tool that takes a random seed answers the same twice only if it is given one.
    pub fn always_gives(&self, name: &str) -> bool {
        let is_number =
            |(own, schema): (&String, &Value)| own == name && schema["type"] != "string";
        self.tool.requires(name) || (name == "seed" && self.tool.parameters().any(is_number))
    }

    /// An input with only the parameters that a call needs. Each `round` gives other values, while there are any.
    pub fn required_input(&self, round: usize) -> Input {
        self.input_with(round, |wanted| self.always_gives(wanted.name))
    }

    /// As `required_input`, with the optional parameters too. An optional id is left out unless the site has shown one.
    pub fn full_input(&self, round: usize) -> Input {
        self.input_with(round, |wanted| {
            self.always_gives(wanted.name)
                || !wanted.needs_known()
                || !self.known.like(wanted).is_empty()
        })
    }

    fn input_with(&self, round: usize, is_given: impl Fn(&WantedValue) -> bool) -> Input {
        let mut parameters: Vec<(&String, &Value)> = self.tool.parameters().collect();
        // Ids come first, since they say which row the other values belong to.
        parameters.sort_by_key(|(name, schema)| !self.wanted(name, schema).is_id());
        let (mut input, mut row) = (Input::empty(), Vec::new());
        for (name, schema) in parameters {
            let wanted = self.wanted(name, schema);
            if !is_given(&wanted) {
                continue;
            }
            if let Some(choice) =
                self.choose_value(&wanted, self.choices(name, schema, 0), round, &input, &row)
            {
                if choice.row_path.starts_with(&row) {
                    row = choice.row_path;
                }
                input = input.with(name, &choice.value);
            }
        }
        self.tool
            .parameters()
            .filter_map(|(name, _)| Some((name, input.part(name)?)))
            .fold(Input::empty(), |ordered, (name, value)| {
                ordered.with(name, &value)
            })
    }

    /// Picks one of `choices` for a parameter, and prefers the row that the other values came from. `input` has the
    /// values that were chosen so far, and `row` is their row path.
    fn choose_value(
        &self,
        wanted: &WantedValue,
        mut choices: Vec<Choice>,
        round: usize,
        input: &Input,
        row: &[String],
    ) -> Option<Choice> {
        let own = self.known.like(wanted).into_iter().find(|known| {
            let is_related =
                known.belongs_to(row) || (row.len() > 1 && known.row_path.starts_with(row));
            is_related && !is_taken(input, &known.value)
        });
        let names_the_row = wanted.needs_known()
            || words::HANDLES.end(wanted.name)
            || self.reads()
            || !input.values.as_object()?.keys().any(|key| is_id_key(key));
        match own {
            Some(own)
                if names_the_row
                    && choices
                        .first()
                        .is_some_and(|first| !first.row_path.is_empty()) =>
            {
                return Some(Choice {
                    value: own.value.clone(),
                    row_path: own.row_path.clone(),
                });
            }
            // Setting what the row has already would change nothing.
            Some(own) if choices.len() > 1 => {
                choices.retain(|choice| choice.value.values != own.value.values)
            }
            _ => {}
        }
        // No two parameters get the same value. If `from` and `to` were equal, a tool that swapped them would pass.
        let mut in_turn = choices.iter().cycle().skip(round).take(choices.len());
        in_turn
            .clone()
            .find(|choice| !is_taken(input, &choice.value))
            .or(in_turn.next())
            .cloned()
    }

    /// The values that one parameter could have, the likeliest first.
    pub fn values_of(&self, name: &str, schema: &Value) -> Vec<Input> {
        self.choices(name, schema, 0)
            .into_iter()
            .map(|choice| choice.value)
            .collect()
    }

    /// Whether it needs an id or a token, and the site has shown none.
    pub fn lacks_known_value(&self) -> bool {
        self.tool
            .parameters()
            .filter(|(name, schema)| self.tool.requires(name) && enum_values(schema).is_empty())
            .map(|(name, schema)| self.wanted(name, schema))
            .any(|wanted| wanted.needs_known() && self.known.like(&wanted).is_empty())
    }

    pub fn fits(&self, input: &Input) -> bool {
        schema_violations(self.tool.input_schema.as_ref(), &input.values).is_empty()
    }

    pub fn reads(&self) -> bool {
        self.tool.seems_read_only()
    }

    pub fn wanted<'a>(&'a self, name: &'a str, schema: &'a Value) -> WantedValue<'a> {
        WantedValue {
            tool: self.tool,
            name,
            description: schema["description"].as_str().unwrap_or_default(),
        }
    }
}

impl SampleValues {
    /// An input with no optional argument, for a tool of a site that has shown no values yet.
    pub fn plain_input(&self, tool: &Tool) -> Option<Value> {
        let maker = InputMaker {
            tool,
            known: &KnownValues::default(),
            sample_values: self,
        };
        (0..MAX_ROUNDS)
            .map(|round| maker.required_input(round))
            .find(|input| maker.fits(input))
            .map(|input| input.values)
    }
}

/// `valid` with one field left out or of another type, if the schema forbids that.
pub fn forbidden_input(tool: &Tool, valid: &Value) -> Option<Value> {
    let fields = valid.as_object()?;
    let without = fields.keys().map(|name| {
        fields
            .clone()
            .into_iter()
            .filter(|(other, _)| other != name)
            .collect()
    });
    let mistyped = fields.iter().map(|(name, value)| {
        let mut args = valid.clone();
        args[name] = if value.is_string() {
            json!(12345)
        } else {
            json!("invalid")
        };
        args
    });
    without
        .chain(mistyped)
        .find(|args| !schema_violations(tool.input_schema.as_ref(), args).is_empty())
}

/// Whether another parameter has this value already.
pub fn is_taken(input: &Input, value: &Input) -> bool {
    !value.values.is_boolean()
        && input
            .values
            .as_object()
            .into_iter()
            .flat_map(Map::values)
            .any(|given| *given == value.values)
}

pub fn distinct(inputs: impl IntoIterator<Item = Input>) -> Vec<Input> {
    let mut seen = HashSet::new();
    inputs
        .into_iter()
        .filter(|input| seen.insert(input.values.clone()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{call, known_from, maker_for};

    fn first_input(name: &str, schema: Value, known: &KnownValues) -> Input {
        maker_for(name, schema, known, |maker| maker.candidates().remove(0))
    }

    fn beds() -> KnownValues {
        let bed = |id: u8, crop: &str, state: &str| json!({"id": id, "crop": crop, "state": state, "version": id + 10});
        known_from(&call(
            "list_beds",
            json!({}),
            json!({"beds": [bed(1, "Kale", "wet"), bed(2, "Leek", "dry"), bed(3, "Pea", "wet")]}),
        ))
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
        let expected = json!({"email": "orders@example.com", "start": "2030-01-08", "airport": "LIS", "size": "l", "guests": 5});
        assert_eq!(
            first_input(
                "book",
                json!({"properties": properties}),
                &KnownValues::default()
            )
            .values,
            expected
        );
    }

    #[test]
    fn input_follows_a_pattern() {
        let input = first_input(
            "book",
            json!({"properties": {"code": {"type": "string", "pattern": r"^[A-Z]{2}-\d{3}$"}}}),
            &KnownValues::default(),
        );
        assert_eq!(input.values["code"].as_str().unwrap().len(), 6);
    }

    #[test]
    fn an_id_is_looked_up_and_its_row_gets_a_value_that_it_does_not_have() {
        let properties = json!({"bed_id": {"type": "integer"}, "version": {"type": "integer"}, "state": {"enum": ["dry", "wet"]}});
        let input = first_input("set_bed", json!({"properties": properties}), &beds());
        assert_eq!(
            input.values,
            json!({"bed_id": 2, "version": 12, "state": "wet"})
        );
        assert_eq!(json!(input.with_references)["bed_id"], "{{saved.leek_id}}");
    }

    #[test]
    fn two_ids_come_from_two_rows() {
        let end = json!({"type": "integer", "description": "The id of a bed."});
        let input = first_input(
            "join_beds",
            json!({"properties": {"from": end, "to": end}}),
            &beds(),
        );
        assert_ne!(input.values["from"], input.values["to"]);
        assert_eq!(input.lookups.len(), 2);
    }
}
