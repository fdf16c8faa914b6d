//! Checks values against a page's JSON Schemas. No `$ref` is ever fetched, and formats are only
//! notes.

use jsonschema::{ValidationError, Validator};
use serde_json::{Value, json};

/// One wrong list can break a schema once for each item, and the first few say enough.
const LISTED_VIOLATIONS: usize = 5;

/// A pattern that only JavaScript can compile is left out, so that the rest of its schema still
/// applies.
pub fn compile_schema(schema: &Value) -> Result<Validator, ValidationError<'static>> {
    build(schema).or_else(|_| {
        let mut portable = schema.clone();
        drop_foreign_patterns(&mut portable);
        build(&portable)
    })
}

fn build(schema: &Value) -> Result<Validator, ValidationError<'static>> {
    jsonschema::options()
        .should_validate_formats(false)
        .build(schema)
}

fn drop_foreign_patterns(schema: &mut Value) {
    let is_foreign = |pattern: &str| build(&json!({"pattern": pattern})).is_err();
    match schema {
        Value::Object(keywords) => {
            if keywords
                .get("pattern")
                .and_then(Value::as_str)
                .is_some_and(is_foreign)
            {
                keywords.shift_remove("pattern");
            }
            let by_pattern = keywords.get("patternProperties").and_then(Value::as_object);
            if by_pattern.is_some_and(|patterns| patterns.keys().any(|pattern| is_foreign(pattern)))
            {
                // Without the patterns, nobody can tell which properties are additional.
                keywords.shift_remove("patternProperties");
                keywords.shift_remove("additionalProperties");
            }
            keywords.values_mut().for_each(drop_foreign_patterns);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_foreign_patterns),
        _ => {}
    }
}

/// The first few ways in which `value` breaks `schema`. A schema that is itself invalid forbids
/// nothing.
pub fn schema_violations(schema: Option<&Value>, value: &Value) -> Vec<String> {
    let Some(validator) = schema.and_then(|schema| compile_schema(schema).ok()) else {
        return Vec::new();
    };
    let describe = |error: ValidationError| match error.instance_path().as_str().strip_prefix('/') {
        Some(path) => format!("{path}: {error}"),
        None => error.to_string(),
    };
    validator
        .iter_errors(value)
        .take(LISTED_VIOLATIONS)
        .map(describe)
        .collect()
}

/// A number as text, or a text of digits as a number, where the schema asks for that type.
pub fn as_type_of(schema: &Value, value: Value) -> Value {
    match (schema["type"].as_str(), &value) {
        (Some("string"), Value::Number(number)) => number.to_string().into(),
        (Some("integer" | "number"), Value::String(text)) => {
            text.parse().map_or(value, Value::Number)
        }
        _ => value,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_for_javascript_alone_leaves_the_rest_of_the_schema_in_force() {
        for pattern in [r"^[^]+$", r"^\p{RGI_Emoji}$", r"^a{,$["] {
            let schema =
                json!({"properties": {"a": {"pattern": pattern}, "n": {"type": "integer"}}});
            assert_eq!(
                schema_violations(Some(&schema), &json!({"n": "x"})).len(),
                1,
                "{pattern}"
            );
            assert!(schema_violations(Some(&schema), &json!({"n": 1})).is_empty());
        }
    }
}
