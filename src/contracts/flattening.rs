//! Brings a schema into a form in which two can be compared keyword by keyword.

use serde_json::{Map, Value, json};

use crate::model::items_of;

/// Schemas that refer to themselves are followed this far.
const MAX_DEPTH: usize = 24;

/// The schema with its references replaced by what they refer to. One that leads back into itself stays.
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
        let value = match (key.as_str(), field) {
            ("properties", Value::Object(properties)) => properties
                .iter()
                .map(|(name, property)| (name.clone(), inline(property, root, within)))
                .collect(),
            ("anyOf" | "oneOf" | "allOf", Value::Array(branches)) => branches
                .iter()
                .map(|branch| inline(branch, root, within))
                .collect(),
            ("items" | "additionalProperties", Value::Object(_) | Value::Bool(_)) => {
                inline(field, root, within)
            }
            _ => field.clone(),
        };
        inlined.insert(key.clone(), value);
    }
    let reference = schema["$ref"].as_str().filter(|reference| {
        within.len() < MAX_DEPTH && !within.iter().any(|outer| outer == reference)
    });
    if let Some((reference, target)) = reference
        .and_then(|reference| Some((reference, root.pointer(reference.strip_prefix('#')?)?)))
    {
        within.push(reference.into());
        let target = inline(target, root, within);
        within.pop();
        inlined.shift_remove("$ref");
        return merged(&Value::Object(inlined), &target);
    }
    Value::Object(inlined)
}

/// Both together. Where they share a keyword, the second becomes a further condition.
pub fn merged(base: &Value, more: &Value) -> Value {
    let mut both = base.clone();
    for (key, field) in more.as_object().into_iter().flatten() {
        let clashes = base
            .get(key)
            .is_some_and(|own| own != field && !["description", "title"].contains(&key.as_str()));
        if clashes
            || (key == "properties" && base.get("additionalProperties").is_some())
            || (key == "additionalProperties" && base.get("properties").is_some())
        {
            both = base.clone();
            both["allOf"] = items_of(&base["allOf"])
                .iter()
                .chain([more])
                .cloned()
                .collect();
            return both;
        }
        both[key] = field.clone();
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
