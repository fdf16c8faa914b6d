//! Holds the comparison of schemas against a validator: a harmless change rejects no input that was valid.

use proptest::{
    collection::{btree_map, vec},
    prelude::*,
    sample::select,
};
use serde_json::{Value, json};

use super::schemas::compare_schemas;
use crate::model::{compile_schema, items_of};

fn is_called_harmless(old: &Value, new: &Value) -> bool {
    let [old, new] = [old, new].map(|schema| json!({"properties": {"p": schema}}));
    compare_schemas(&old, &new)
        .iter()
        .all(|change| !change.breaking)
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
    ];
    select(leaves).prop_recursive(2, 6, 2, |inner| {
        let list = (inner.clone(), 0..2u8)
            .prop_map(|(items, least)| json!({"type": "array", "items": items, "minItems": least}));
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
        prop_oneof![list, combined, object]
    })
}

fn values() -> Vec<Value> {
    let plain = items_of(&json!([null, true, "", "a", "bb", 0, 1, 2, 1.5, [], {}])).to_vec();
    let nested = plain.iter().flat_map(|value| {
        [
            json!([value]),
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
        old in any_schema(),
        others in vec(any_schema(), 8),
    ) {
        let before = compile_schema(&old).unwrap();
        for new in others.iter().filter(|new| is_called_harmless(&old, new)) {
            let after = compile_schema(new).unwrap();
            let is_lost = |value: &Value| before.is_valid(value) && !after.is_valid(value);
            prop_assert_eq!(values().into_iter().find(is_lost), None, "{} to {}", old, new);
        }
    }
}
