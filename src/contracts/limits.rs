//! Says whether a keyword that limits a value refuses something that an old schema accepted.

use serde_json::Value;

use crate::{heuristics::words::Words, model::items_of};

/// Keywords that refuse nothing, or that `schemas` compares by itself.
const NO_LIMITS: Words = Words(
    "description title default examples $schema $id $anchor $comment $defs definitions deprecated readOnly writeOnly type anyOf oneOf allOf properties required additionalProperties items prefixItems",
);
/// The keywords that apply to one type only, by that type.
const OF_TYPE: [(&str, Words); 4] = [
    (
        "number",
        Words("minimum maximum exclusiveMinimum exclusiveMaximum multipleOf"),
    ),
    ("string", Words("minLength maxLength pattern")),
    (
        "array",
        Words("minItems maxItems uniqueItems contains minContains maxContains unevaluatedItems"),
    ),
    (
        "object",
        Words(
            "minProperties maxProperties propertyNames patternProperties dependentRequired unevaluatedProperties",
        ),
    ),
];
/// A range of whole numbers up to this size is compared value by value.
const MOST_LISTED_NUMBERS: f64 = 100.0;

const TYPES: [&str; 7] = [
    "null", "boolean", "integer", "number", "string", "array", "object",
];

pub fn types_of(schema: &Value) -> Vec<&'static str> {
    let named = |kind: &str| {
        schema["type"].is_null()
            || schema["type"] == kind
            || items_of(&schema["type"]).iter().any(|own| own == kind)
    };
    TYPES
        .into_iter()
        .filter(|kind| named(kind) || (*kind == "integer" && named("number")))
        .collect()
}

/// Every value that the schema could accept, if they are few. Its other keywords may refuse some of them.
pub fn listed_values(schema: &Value) -> Option<Vec<Value>> {
    if let Some(values) = schema["enum"].as_array() {
        return Some(values.clone());
    }
    schema.get("const").map(|value| vec![value.clone()])
}

/// Whether the new schema's `key` may refuse a value that `old` accepted. One that is not understood may.
pub fn is_narrower(old: &Value, new: &Value, key: &str) -> bool {
    let (types, limit) = (types_of(old), &new[key]);
    let applies =
        |kind: &str| types.contains(&kind) || (kind == "number" && types.contains(&"integer"));
    if NO_LIMITS.contains(key)
        || key.starts_with("x-")
        || OF_TYPE
            .iter()
            .any(|(kind, keys)| keys.contains(key) && !applies(kind))
    {
        return false;
    }
    let is_whole = !types.contains(&"number");
    match key {
        // What these refuse depends on the keywords beside them.
        "unevaluatedProperties" | "unevaluatedItems" => has_other_structure(old, new),
        "contains" if old["minContains"] == 0 && new["minContains"] != 0 => true,
        "if" if (&old["then"], &old["else"]) != (&new["then"], &new["else"]) => true,
        _ if old.get(key) == Some(limit) => false,
        "minimum" | "exclusiveMinimum" => Bound::lower(new, is_whole) > Bound::lower(old, is_whole),
        "maximum" | "exclusiveMaximum" => Bound::upper(new, is_whole) > Bound::upper(old, is_whole),
        "minLength" | "minItems" | "minProperties" => {
            limit.as_f64() > old[key].as_f64().or(Some(0.0))
        }
        "maxLength" | "maxItems" | "maxProperties" => old[key]
            .as_f64()
            .is_none_or(|before| limit.as_f64() < Some(before)),
        "multipleOf" => {
            let step = old[key].as_f64().or(is_whole.then_some(1.0));
            step.zip(limit.as_f64())
                .is_none_or(|(before, after)| (before / after).fract() != 0.0)
        }
        "uniqueItems" => *limit == true,
        "enum" => few_values(old)
            .is_none_or(|values| values.iter().any(|value| !items_of(limit).contains(value))),
        _ => true,
    }
}

fn has_other_structure(old: &Value, new: &Value) -> bool {
    let keys = "unevaluatedProperties unevaluatedItems patternProperties additionalProperties items prefixItems contains anyOf oneOf allOf if then else";
    keys.split(' ').any(|key| old[key] != new[key])
}

/// The values of a boolean, or of a short range of whole numbers.
fn few_values(schema: &Value) -> Option<Vec<Value>> {
    let (least, most) = (
        Bound::lower(schema, true).limit,
        -Bound::upper(schema, true).limit,
    );
    match types_of(schema)[..] {
        ["boolean"] => Some(vec![true.into(), false.into()]),
        ["integer"] if most - least <= MOST_LISTED_NUMBERS => {
            Some((least as i64..=most as i64).map(Value::from).collect())
        }
        _ => None,
    }
}

/// One end of a range of numbers. An upper one is negated, so the greater of two bounds is the narrower.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Bound {
    limit: f64,
    is_exclusive: bool,
}

impl Bound {
    fn lower(schema: &Value, is_whole: bool) -> Self {
        Self::new(
            schema["minimum"].as_f64(),
            schema["exclusiveMinimum"].as_f64(),
            is_whole,
        )
    }

    fn upper(schema: &Value, is_whole: bool) -> Self {
        let negated = |key: &str| schema[key].as_f64().map(|limit| -limit);
        Self::new(negated("maximum"), negated("exclusiveMaximum"), is_whole)
    }

    fn new(inclusive: Option<f64>, exclusive: Option<f64>, is_whole: bool) -> Self {
        let [inclusive, exclusive] =
            [inclusive, exclusive].map(|limit| limit.unwrap_or(f64::NEG_INFINITY));
        if is_whole {
            Self {
                limit: inclusive.ceil().max(exclusive.floor() + 1.0),
                is_exclusive: false,
            }
        } else {
            Self {
                limit: inclusive.max(exclusive),
                is_exclusive: exclusive >= inclusive,
            }
        }
    }
}
