//! Holds the comparison of schemas against a validator: a harmless change rejects no input that was valid.

use proptest::{
    collection::{btree_map, vec},
    prelude::*,
    sample::select,
};
use serde_json::{Value, json};

use super::wording::input_changes;
use crate::model::{compile_schema, items_of};

fn is_called_harmless(old: &Value, new: &Value) -> bool {
    let [old, new] = [old, new].map(with_definitions);
    input_changes(&old, &new)
        .iter()
        .all(|change| !change.breaking)
}

/// A tool's schema, with `schema` as its parameter `p`. The definition is what the schema is like at its root.
fn with_definitions(schema: &Value) -> Value {
    let definition = schema.get("x-definition").cloned().unwrap_or(json!({}));
    json!({"properties": {"p": schema}, "$defs": {"Part": definition}})
}

/// The schema with one of its keywords, at any depth, taken out or given the value that `other` has there.
fn with_one_change(schema: &Value, other: &Value, choices: &[usize]) -> Value {
    let (mut changed, Some((choice, rest))) = (schema.clone(), choices.split_first()) else {
        return other.clone();
    };
    match &mut changed {
        Value::Array(items) if items.iter().any(Value::is_object) => {
            let position = choice % items.len();
            items[position] = with_one_change(&items[position], other, rest);
        }
        Value::Object(fields) if !fields.is_empty() => {
            let key = fields.keys().nth(choice % fields.len()).cloned().unwrap();
            if key == "properties" {
                fields[&key]["a"] = with_one_change(&fields[&key]["a"], other, rest);
            } else if choice % 3 > 0
                && (fields[&key].is_object() || key.ends_with("Of") || key == "prefixItems")
                && key != "patternProperties"
            {
                fields[&key] = with_one_change(&fields[&key], other, rest);
            } else {
                fields.shift_remove(&key);
            }
        }
        _ => {}
    }
    changed
}

fn any_schema() -> impl Strategy<Value = Value> {
    let leaves = vec![
        json!({}),
        json!({"type": "string"}),
        json!({"type": "string", "maxLength": 1}),
        json!({"type": "string", "pattern": "^a"}),
        json!({"enum": ["a", 1]}),
        json!({"const": "bb"}),
        json!({"type": "integer"}),
        json!({"type": "number", "minimum": 1}),
        json!({"type": "integer", "exclusiveMaximum": 2}),
        json!({"type": ["string", "null"]}),
        json!({"type": "number", "multipleOf": 2}),
        json!({"type": "number", "multipleOf": 0.5}),
        json!({"type": "number", "exclusiveMinimum": 1}),
        json!({"type": "integer", "minimum": 0, "maximum": 1}),
        json!({"enum": [0, 1]}),
        json!({"$ref": "#/$defs/Part"}),
    ];
    select(leaves).prop_recursive(2, 6, 2, |inner| {
        let list = (inner.clone(), 0..2u8)
            .prop_map(|(items, least)| json!({"type": "array", "items": items, "minItems": least}));
        let tuple = (inner.clone(), inner.clone()).prop_map(|(first, rest)| json!({"type": "array", "prefixItems": [first], "items": rest}));
let wrapped = (select(vec!["not", "contains"]), inner.clone()).prop_map(|(key, schema)| json!({key: schema}));
let by_pattern = inner.clone().prop_map(|schema| json!({"type": "object", "patternProperties": {"^a": schema}, "additionalProperties": false}));
let combined = (
            select(vec!["anyOf", "oneOf", "allOf"]),
            inner.clone(),
            inner.clone(),
        )
            .prop_map(|(key, left, right)| json!({key: [left, right]}));
        let object = (
            btree_map("[ab]", inner, 2..3),
            select(vec![json!([]), json!(["a"])]),
            any::<bool>(),
        )
            .prop_map(|(properties, required, others)| {
                json!({
                    "type": "object",
                    "properties": properties,
                    "required": required,
                    "additionalProperties": others,
                })
            });
        prop_oneof![list, tuple, wrapped, by_pattern, combined, object] })
}

fn any_parameter() -> impl Strategy<Value = Value> {
    let definitions = vec![
        json!({"enum": ["a", "bb"]}),
        json!({"enum": ["a"]}),
        json!({"type": "integer"}),
    ];
    (any_schema(), select(definitions)).prop_map(|(mut schema, definition)| {
        schema["x-definition"] = definition;
        schema
    })
}

fn values() -> Vec<Value> {
    let plain = items_of(&json!([null, true, "", "a", "bb", 0, 1, 2, 1.5, [], {}])).to_vec();
    let nested = plain.iter().flat_map(|value| {
        [
            json!([value]),
            json!(["a", value]),
            json!({"a": value}),
            json!({"b": value}),
            json!({"a": "a", "b": value}),
        ]
    });
    nested.chain(plain.clone()).collect()
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn after_a_harmless_change_every_valid_input_stays_valid(
        old in any_parameter(),
        others in vec((any_parameter(), any_schema(), vec(0..12usize, 1..4)), 6),
    ) {
        let before = compile_schema(&with_definitions(&old)).unwrap();
        let inputs: Vec<Value> = values().into_iter().map(|value| json!({"p": value})).collect();
        for (other, part, choices) in &others {
            let changed = with_one_change(&old, part, choices);
            for new in [other, &changed] {
                if is_called_harmless(&old, new) && let Ok(after) = compile_schema(&with_definitions(new)) {
                    let lost = inputs.iter().find(|input| before.is_valid(input) && !after.is_valid(input));
                    prop_assert_eq!(lost, None, "{} to {}", old, new);
                }
            }
        }
    }
}

#[test]
fn a_tuple_is_compared_by_position_in_either_spelling() {
    let pair = |kind: &str| json!({"type": "array", "items": [{"type": kind}]});
    assert!(!is_called_harmless(&pair("number"), &pair("string")));
    assert!(is_called_harmless(
        &pair("integer"),
        &json!({"type": "array", "prefixItems": [{"type": "number"}]})
    ));
    let sizes = |values: Value| json!({"prefixItems": [{"$ref": "#/$defs/Part"}], "x-definition": {"enum": values}});
    assert!(!is_called_harmless(
        &sizes(json!(["s", "m"])),
        &sizes(json!(["s"]))
    ));
    assert!(is_called_harmless(
        &sizes(json!(["s"])),
        &sizes(json!(["s", "m"]))
    ));
}

#[test]
fn a_wider_limit_is_harmless_however_it_is_written() {
    for (old, new) in [
        (
            json!({"type": "number", "exclusiveMinimum": 0}),
            json!({"type": "number", "minimum": 0}),
        ),
        (
            json!({"type": "integer", "exclusiveMaximum": 10}),
            json!({"type": "integer", "maximum": 9}),
        ),
        (
            json!({"type": "integer", "minimum": 1}),
            json!({"type": "number", "exclusiveMinimum": 0, "multipleOf": 0.5}),
        ),
        (
            json!({"type": "integer", "minimum": 1, "maximum": 2}),
            json!({"enum": [1, 2, 3]}),
        ),
        (
            json!({"type": "integer"}),
            json!({"type": ["integer", "string"], "pattern": "^[0-9]+$"}),
        ),
    ] {
        assert!(is_called_harmless(&old, &new), "{old} to {new}");
    }
}
