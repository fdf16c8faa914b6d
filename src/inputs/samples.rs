//! Input derived from a tool's schema.

use serde_json::{Map, Value, json};

use crate::model::{compile_schema, items_of};

const MAX_DEPTH: usize = 8;
const MAX_LENGTH: u64 = 256;
const MAX_ITEMS: u64 = 3;

/// An input that fits a schema.
pub struct Sample {
    pub args: Value,
    /// The schema named every value, so none is a guess.
    pub suggested: bool,
}

/// The smallest input that the schema allows, if one can be found.
pub fn valid(schema: Option<&Value>) -> Option<Sample> {
    let Some(schema) = schema else {
        return Some(Sample {
            args: json!({}),
            suggested: true,
        });
    };
    let mut builder = Builder {
        root: schema,
        suggested: true,
        budget: 1000,
    };
    let args = builder.object(schema, 0)?;
    compile_schema(schema)
        .ok()?
        .is_valid(&args)
        .then_some(Sample {
            args,
            suggested: builder.suggested,
        })
}

/// `valid` with a required field left out, or with one of the wrong type.
pub fn invalid(schema: Option<&Value>, valid: &Value) -> Option<Value> {
    let (schema, fields) = schema.zip(valid.as_object())?;
    let is_required = |name: &String| {
        items_of(&schema["required"])
            .iter()
            .any(|required| required == name)
    };
    let without = fields.keys().map(|name| {
        fields
            .iter()
            .filter(|(other, _)| *other != name)
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect()
    });
    let mistyped = schema["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(name, _)| is_required(name))
        .map(|(name, property)| {
            let mut args = valid.clone();
            args[name] = if property["type"] == "string" {
                json!(12345)
            } else {
                json!("invalid")
            };
            args
        });
    let validator = compile_schema(schema).ok()?;
    without
        .chain(mistyped)
        .find(|args| !validator.is_valid(args))
}

struct Builder<'a> {
    root: &'a Value,
    suggested: bool,
    /// A schema that refers to itself could ask for values without end.
    budget: usize,
}

impl Builder<'_> {
    fn object(&mut self, schema: &Value, depth: usize) -> Option<Value> {
        let required = schema["required"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str);
        let fields: Option<Map<_, _>> = required
            .map(|name| {
                Some((
                    name.into(),
                    self.value(&schema["properties"][name], depth + 1)?,
                ))
            })
            .collect();
        fields.map(Value::Object)
    }

    fn value(&mut self, schema: &Value, depth: usize) -> Option<Value> {
        self.budget = self.budget.checked_sub(1).filter(|_| depth <= MAX_DEPTH)?;
        if let Some(named) = ["/const", "/examples/0", "/default", "/enum/0"]
            .iter()
            .find_map(|pointer| schema.pointer(pointer))
        {
            return Some(named.clone());
        }
        let referred = schema["$ref"]
            .as_str()
            .and_then(|reference| self.root.pointer(reference.strip_prefix('#')?));
        if let Some(other) = referred.or_else(|| {
            ["/anyOf/0", "/oneOf/0", "/allOf/0"]
                .iter()
                .find_map(|pointer| schema.pointer(pointer))
        }) {
            return self.value(other, depth + 1);
        }
        let kind = schema["type"]
            .as_str()
            .or(schema["type"][0].as_str())
            .unwrap_or("string");
        self.suggested &= match kind {
            "string" => false,
            "integer" | "number" => schema.get("minimum").is_some(),
            _ => true,
        };
        match kind {
            "object" => self.object(schema, depth),
            "array" => (0..schema["minItems"].as_u64().unwrap_or(1).min(MAX_ITEMS))
                .map(|_| self.value(&schema["items"], depth + 1))
                .collect(),
            "integer" | "number" => {
                let above = schema["exclusiveMinimum"]
                    .as_i64()
                    .map(|bound| json!(bound.saturating_add(1)));
                let below_one = schema
                    .get("maximum")
                    .filter(|maximum| maximum.as_f64() < Some(1.0));
                Some(
                    schema
                        .get("minimum")
                        .cloned()
                        .or(above)
                        .or(below_one.cloned())
                        .unwrap_or(json!(1)),
                )
            }
            "boolean" => Some(false.into()),
            "null" => Some(Value::Null),
            _ => Some(text_for(schema).into()),
        }
    }
}

fn text_for(schema: &Value) -> String {
    let day = (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24 * 7))
        .strftime("%Y-%m-%d")
        .to_string();
    let formats = [
        ("date", day.clone()),
        ("date-time", format!("{day}T12:00:00Z")),
        ("time", "12:00:00Z".into()),
        ("email", "test@example.com".into()),
        ("uri", "https://example.com/".into()),
        ("uuid", "00000000-0000-4000-8000-000000000000".into()),
    ];
    let length = schema["minLength"]
        .as_u64()
        .unwrap_or(0)
        .max(4)
        .min(schema["maxLength"].as_u64().unwrap_or(MAX_LENGTH))
        .min(MAX_LENGTH);
    let repeated = |unit: &str| -> String {
        unit.chars()
            .cycle()
            .take(usize::try_from(length).unwrap_or_default())
            .collect()
    };
    let pattern = schema["pattern"]
        .as_str()
        .and_then(|pattern| regex::Regex::new(pattern).ok());
    let by_format = formats
        .iter()
        .find(|(name, _)| schema["format"] == *name)
        .map(|(_, text)| text.clone());
    let mut guesses = [
        repeated("test"),
        repeated("1"),
        repeated("A"),
        day.clone(),
        "12:00".into(),
    ]
    .into_iter();
    by_format
        .or_else(|| {
            guesses.find(|guess| {
                pattern
                    .as_ref()
                    .is_none_or(|pattern| pattern.is_match(guess))
            })
        })
        .unwrap_or_default()
}
