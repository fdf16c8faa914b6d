//! Brings a schema into a form in which two can be compared keyword by keyword.

use serde_json::{Map, Value, json};

use crate::{
    heuristics::words::Words,
    model::{fields_in, items_of},
};

/// Schemas that refer to themselves are followed this far.
const MAX_DEPTH: usize = 24;

/// The keywords whose value is a schema or a list of schemas.
const HOLD_SCHEMAS: Words = Words(
    "items prefixItems additionalItems unevaluatedItems contains additionalProperties unevaluatedProperties propertyNames anyOf oneOf allOf not if then else",
);
/// The keywords whose value has a schema under each name.
const NAME_SCHEMAS: Words = Words("properties patternProperties dependentSchemas");

/// The schema in the spelling of draft 2020-12, with its references replaced by what they refer to. One that
/// leads back into itself stays.
pub fn inline(schema: &Value, root: &Value, within: &mut Vec<String>) -> Value {
    let Value::Object(fields) = schema else {
        return if *schema == false {
            json!({"enum": []})
        } else {
            json!({})
        };
    };
    let mut inlined = Map::new();
    for (key, field) in fields
        .iter()
        .filter(|(key, _)| !["$defs", "definitions"].contains(&key.as_str()))
    {
        let value = match field {
            Value::Object(named) if NAME_SCHEMAS.contains(key) => named
                .iter()
                .map(|(name, inner)| (name.clone(), inline(inner, root, within)))
                .collect(),
            Value::Array(list) if HOLD_SCHEMAS.contains(key) => list
                .iter()
                .map(|inner| inline(inner, root, within))
                .collect(),
            _ if HOLD_SCHEMAS.contains(key) => inline(field, root, within),
            _ => field.clone(),
        };
        inlined.insert(key.clone(), value);
    }
    respell_older_drafts(&mut inlined);
    let Some(reference) = schema["$ref"].as_str().or(schema["$dynamicRef"].as_str()) else {
        return inlined.into();
    };
    if within.iter().any(|outer| outer == reference) {
        return inlined.into();
    }
    let target = if within.len() < MAX_DEPTH {
        resolve(reference, root)
    } else {
        None
    };
    let Some(target) = target else {
        // Any definition may be the one that is meant, so a change to any is a change here.
        inlined.insert(
            "$ref".into(),
            json!([reference, root["$defs"], root["definitions"]]),
        );
        return inlined.into();
    };
    within.push(reference.into());
    let target = inline(target, root, within);
    within.pop();
    inlined.retain(|key, _| !["$ref", "$dynamicRef"].contains(&key.as_str()));
    merged(&inlined.into(), &target)
}

fn resolve<'a>(reference: &str, root: &'a Value) -> Option<&'a Value> {
    let fragment =
        percent_encoding::percent_decode_str(reference.strip_prefix('#')?).decode_utf8_lossy();
    let mut schemas = fields_in(root).into_iter().map(|(_, schema)| schema);
    root.pointer(&fragment)
        .or_else(|| schemas.find(|schema| schema["$anchor"] == *fragment))
}

/// Draft 7 writes a tuple as a list under `items`, and draft 4 an exclusive bound as a flag.
fn respell_older_drafts(schema: &mut Map<String, Value>) {
    let rest = schema.shift_remove("additionalItems");
    if schema.get("items").is_some_and(Value::is_array) {
        let tuple = schema.shift_remove("items");
        schema.extend(tuple.map(|tuple| ("prefixItems".into(), tuple)));
        schema.extend(rest.map(|rest| ("items".into(), rest)));
    }
    for (bound, exclusive) in [
        ("minimum", "exclusiveMinimum"),
        ("maximum", "exclusiveMaximum"),
    ] {
        if let Some(is_exclusive) = schema.get(exclusive).and_then(Value::as_bool) {
            schema.shift_remove(exclusive);
            if is_exclusive && let Some(limit) = schema.shift_remove(bound) {
                schema.insert(exclusive.into(), limit);
            }
        }
    }
}

/// Both together. Where they share a keyword, or one's keyword would change what the other's means, the
/// second becomes a further condition.
pub fn merged(base: &Value, more: &Value) -> Value {
    const INTERACTING: [Words; 4] = [
        Words("properties patternProperties additionalProperties"),
        Words("items prefixItems"),
        Words("contains minContains maxContains"),
        Words("if then else"),
    ];
    let clashes = |(key, field): (&String, &Value)| {
        let interacts = |group: &Words| {
            group.contains(key)
                && group
                    .0
                    .split(' ')
                    .any(|other| other != key && base.get(other).is_some())
        };
        base.get(key)
            .is_some_and(|own| own != field && !["description", "title"].contains(&key.as_str()))
            || INTERACTING.iter().any(interacts)
    };
    let (mut both, keywords) = (base.clone(), || more.as_object().into_iter().flatten());
    if keywords().any(clashes) {
        both["allOf"] = items_of(&base["allOf"])
            .iter()
            .chain([more])
            .cloned()
            .collect();
    } else {
        keywords().for_each(|(key, field)| both[key] = field.clone());
    }
    both
}

pub fn without(schema: &Value, key: &str) -> Value {
    schema
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(own, _)| *own != key)
        .map(|(own, field)| (own.clone(), field.clone()))
        .collect()
}
