//! Says whether a new input schema still accepts all that an old one did.

use std::collections::HashSet;

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::flattening::{inline, merged, without};
use crate::model::{items_of, result_view, schema_violations, text, words};

const TYPES: [&str; 7] = [
    "null", "boolean", "integer", "number", "string", "array", "object",
];
/// Keywords that refuse nothing, or that are compared by themselves.
const UNDERSTOOD: words::Words = words::Words(
    "description title default examples $schema $id $comment $defs definitions deprecated \
     readOnly writeOnly type enum const anyOf oneOf allOf properties required \
     additionalProperties items",
);
/// Each bound, whether a larger one is narrower, and the type that it applies to.
const BOUNDS: [(&str, bool, &str); 10] = [
    ("minimum", true, "number"),
    ("exclusiveMinimum", true, "number"),
    ("maximum", false, "number"),
    ("exclusiveMaximum", false, "number"),
    ("minLength", true, "string"),
    ("maxLength", false, "string"),
    ("minItems", true, "array"),
    ("maxItems", false, "array"),
    ("minProperties", true, "object"),
    ("maxProperties", false, "object"),
];

/// A change that is not tied to a tool yet.
#[derive(Debug, Clone, PartialEq)]
pub struct SchemaChange {
    pub kind: &'static str,
    pub breaking: bool,
    pub message: String,
}

impl SchemaChange {
    pub fn new(kind: &'static str, breaking: bool, message: String) -> Self {
        Self {
            kind,
            breaking,
            message,
        }
    }
}

pub fn compare_schemas(old: &Value, new: &Value) -> Vec<SchemaChange> {
    let root = |schema: &Value| {
        let mut schema = inline(schema, schema, &mut Vec::new());
        schema
            .as_object_mut()
            .map(|fields| fields.insert("type".into(), "object".into()));
        schema
    };
    let mut changes = compare(&root(old), &root(new), "");
    changes.dedup();
    changes
}

fn types_of(schema: &Value) -> Vec<&'static str> {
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

fn subject(path: &str) -> String {
    if path.is_empty() {
        "the input".into()
    } else {
        format!("parameter `{path}`")
    }
}

fn breaks(changes: &[SchemaChange]) -> bool {
    changes.iter().any(|change| change.breaking)
}

fn compare(old: &Value, new: &Value, path: &str) -> Vec<SchemaChange> {
    let mut changes = if old == new {
        return Vec::new();
    } else {
        narrowings(old, new, path)
    };
    if changes.is_empty() {
        let is_reworded = ["description", "title"]
            .iter()
            .fold([old.clone(), new.clone()], |both, key| {
                both.map(|schema| without(&schema, key))
            })
            .windows(2)
            .all(|both| both[0] == both[1]);
        let (kind, what) = match () {
            () if is_reworded => ("description-changed", "has another description"),
            () if breaks(&narrowings(new, old, path)) => ("widened", "accepts more"),
            () => ("schema-changed", "changed, and accepts the same"),
        };
        changes.push(SchemaChange::new(
            kind,
            false,
            format!("{} {what}", subject(path)),
        ));
    }
    changes
}

/// Also the harmless changes that are met on the way.
fn narrowings(old: &Value, new: &Value, path: &str) -> Vec<SchemaChange> {
    if let Some(values) = old["enum"]
        .as_array()
        .cloned()
        .or_else(|| Some(vec![old.get("const")?.clone()]))
    {
        let is_lost = |value: &&Value| {
            schema_violations(Some(old), value).is_empty()
                && !schema_violations(Some(new), value).is_empty()
        };
        return values
            .iter()
            .filter(is_lost)
            .map(|value| {
                SchemaChange::new(
                    "enum-value-removed",
                    true,
                    format!(
                        "{} no longer accepts {}",
                        subject(path),
                        result_view::as_text(value)
                    ),
                )
            })
            .collect();
    }
    if let Some(key) = ["anyOf", "oneOf"]
        .into_iter()
        .find(|key| old[key].is_array() && old[key] != new[key])
    {
        return items_of(&old[key])
            .iter()
            .flat_map(|branch| narrowings(&merged(&without(old, key), branch), new, path))
            .collect();
    }
    if let Some([first, rest @ ..]) = old["allOf"]
        .as_array()
        .map(Vec::as_slice)
        .filter(|_| old["allOf"] != new["allOf"])
    {
        // A part that clashes is dropped, which only makes the old schema wider.
        let flat = [first]
            .into_iter()
            .chain(rest)
            .fold(without(old, "allOf"), |flat, part| {
                without(&merged(&flat, part), "allOf")
            });
        return narrowings(&flat, new, path);
    }
    let mut changes = new_branches(old, new, path);
    if types_of(old)
        .into_iter()
        .any(|kind| !types_of(new).contains(&kind))
    {
        let name = |schema: &Value| {
            schema
                .get("type")
                .map_or("any".into(), |kind| result_view::as_text(kind).into_owned())
        };
        changes.push(SchemaChange::new(
            "type-changed",
            true,
            format!(
                "{} changed type from {} to {}",
                subject(path),
                name(old),
                name(new)
            ),
        ));
        return changes;
    }
    changes.extend(new_limits(old, new, path));
    if types_of(old).contains(&"object") {
        changes.extend(compare_properties(old, new, path));
    }
    if types_of(old).contains(&"array") {
        let items = |schema: &Value| schema.get("items").cloned().unwrap_or(json!({}));
        changes.extend(compare(&items(old), &items(new), &format!("{path}[]")));
    }
    changes
}

/// The new schema's `allOf` must all accept the old one, and of its `anyOf` one must, for each old type.
fn new_branches(old: &Value, new: &Value, path: &str) -> Vec<SchemaChange> {
    let differs = |key: &&str| new[key].is_array() && new[key] != old[key];
    let mut changes: Vec<SchemaChange> = ["allOf"]
        .into_iter()
        .filter(differs)
        .flat_map(|key| items_of(&new[key]))
        .flat_map(|part| narrowings(old, part, path))
        .filter(|change| change.kind != "parameter-removed")
        .collect();
    for key in ["anyOf", "oneOf"].into_iter().filter(differs) {
        for kind in types_of(old) {
            let mut typed = old.clone();
            typed["type"] = kind.into();
            let fitting: Vec<&Value> = items_of(&new[key])
                .iter()
                .filter(|branch| {
                    types_of(branch).contains(&kind)
                        || (kind == "number" && types_of(branch).contains(&"integer"))
                })
                .collect();
            let closest = fitting
                .iter()
                .map(|branch| narrowings(&typed, branch, path))
                .min_by_key(|changes| (breaks(changes), changes.len()));
            // A value that two branches of `oneOf` accept is refused.
            let is_clear = key == "anyOf" || fitting.len() == 1 || are_told_apart(&fitting);
            changes.extend(closest.filter(|_| is_clear).unwrap_or_else(|| {
                vec![SchemaChange::new(
                    "type-changed",
                    true,
                    format!("{} may no longer be any {kind}", subject(path)),
                )]
            }));
        }
    }
    changes
}

/// Whether each branch requires another constant under one key.
fn are_told_apart(branches: &[&Value]) -> bool {
    let constant = |branch: &Value, key: &Value| {
        branch["properties"][key.as_str()?]
            .get("const")
            .filter(|_| items_of(&branch["required"]).contains(key))
            .cloned()
    };
    branches.first().is_some_and(|first| {
        items_of(&first["required"]).iter().any(|key| {
            branches
                .iter()
                .filter_map(|branch| constant(branch, key))
                .collect::<HashSet<_>>()
                .len()
                == branches.len()
        })
    })
}

fn new_limits(old: &Value, new: &Value, path: &str) -> Vec<SchemaChange> {
    let applies = |kind: &str| {
        types_of(old)
            .iter()
            .any(|own| *own == kind || (kind, *own) == ("number", "integer"))
    };
    let is_narrower =
        |key: &str, limit: &Value| match BOUNDS.iter().find(|(bound, ..)| *bound == key) {
            Some((_, is_lower, kind)) => {
                let before = old[key]
                    .as_f64()
                    .or((*is_lower && *kind != "number").then_some(0.0));
                applies(kind)
                    && before.zip(limit.as_f64()).is_none_or(|(before, after)| {
                        if *is_lower {
                            after > before
                        } else {
                            after < before
                        }
                    })
            }
            None if key == "multipleOf" => {
                applies("number")
                    && old[key]
                        .as_u64()
                        .zip(limit.as_u64())
                        .is_none_or(|(before, after)| !before.is_multiple_of(after))
            }
            None if key == "enum" && types_of(old) == ["boolean"] => ![true, false]
                .iter()
                .all(|flag| items_of(limit).contains(&json!(flag))),
            None => {
                ["enum", "const"].contains(&key)
                    || !(UNDERSTOOD.contains(key)
                        || key.starts_with("x-")
                        || (key == "uniqueItems" && *limit == false))
            }
        };
    let changed = new
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, limit)| old.get(key) != Some(limit) && is_narrower(key, limit));
    let change = |(key, limit): (&String, &Value)| {
        let before = old
            .get(key)
            .map(|before| format!(", in place of {before}"))
            .unwrap_or_default();
        SchemaChange::new(
            "bound-narrowed",
            true,
            format!(
                "{} now has {key} {}{before}",
                subject(path),
                text::shorten(&limit.to_string(), 80)
            ),
        )
    };
    changed.map(change).collect()
}

fn compare_properties(old: &Value, new: &Value, path: &str) -> Vec<SchemaChange> {
    let child = |name: &str| {
        if path.is_empty() {
            name.into()
        } else {
            format!("{path}.{name}")
        }
    };
    let required = |schema: &Value| {
        items_of(&schema["required"])
            .iter()
            .filter_map(|name| name.as_str().map(String::from))
            .collect::<IndexSet<_>>()
    };
    let properties = |schema: &Value| {
        schema["properties"]
            .as_object()
            .cloned()
            .unwrap_or_default()
    };
    let (before, after) = (properties(old), properties(new));
    let mut changes: Vec<SchemaChange> = (&required(new) - &required(old))
        .iter()
        .map(|name| {
            SchemaChange::new(
                "parameter-required",
                true,
                format!("{} is now required", subject(&child(name))),
            )
        })
        .collect();
    changes.extend(
        (&required(old) - &required(new))
            .iter()
            .filter(|name| after.contains_key(*name))
            .map(|name| {
                SchemaChange::new(
                    "parameter-optional",
                    false,
                    format!("{} is now optional", subject(&child(name))),
                )
            }),
    );
    for (name, schema) in &before {
        let twin = after
            .iter()
            .find(|(other, same)| !before.contains_key(*other) && *same == schema)
            .map(|(other, _)| format!(", and seems to have been renamed to `{other}`"));
        changes.extend(after.get(name).map_or_else(
            || {
                vec![SchemaChange::new(
                    "parameter-removed",
                    true,
                    format!(
                        "{} removed{}",
                        subject(&child(name)),
                        twin.unwrap_or_default()
                    ),
                )]
            },
            |changed| compare(schema, changed, &child(name)),
        ));
    }
    // An object that names no fields takes any, and so each of those counts as one of its parameters.
    let others = |schema: &Value| {
        schema
            .get("additionalProperties")
            .cloned()
            .unwrap_or(json!({}))
    };
    let is_open = !path.is_empty() && (before.is_empty() || others(old).get("type").is_some());
    for (name, schema) in after.iter().filter(|(name, _)| !before.contains_key(*name)) {
        changes.push(SchemaChange::new(
            "parameter-added",
            false,
            format!("{} added", subject(&child(name))),
        ));
        changes.extend(
            narrowings(&others(old), schema, &child(name))
                .into_iter()
                .filter(|change| change.breaking && (is_open || required(old).contains(name))),
        );
    }
    if is_open {
        changes.extend(compare(&others(old), &others(new), &child("*")));
    }
    changes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn breaking(old: Value, new: Value) -> Vec<&'static str> {
        let [old, new] = [old, new].map(|schema| json!({"properties": {"p": schema}, "$defs": {"count": {"type": "integer", "maximum": 9}}}));
        compare_schemas(&old, &new)
            .into_iter()
            .filter(|change| change.breaking)
            .map(|change| change.kind)
            .collect()
    }

    #[test]
    fn a_narrowing_is_found_at_any_depth() {
        let deep = |leaf: Value| json!({"type": "array", "items": {"type": "object", "properties": {"n": leaf}}});
        assert_eq!(
            breaking(
                deep(json!({"type": "integer"})),
                deep(json!({"$ref": "#/$defs/count"}))
            ),
            ["bound-narrowed"]
        );
        assert_eq!(
            breaking(
                deep(json!({"enum": ["a", "b"]})),
                deep(json!({"enum": ["a"]}))
            ),
            ["enum-value-removed"]
        );
        assert_eq!(
            breaking(
                deep(json!({"type": "number"})),
                deep(json!({"type": "integer"}))
            ),
            ["type-changed"]
        );
    }

    #[test]
    fn a_widening_breaks_nothing() {
        let count = json!({"$ref": "#/$defs/count"});
        for wider in [
            json!({"type": "number"}),
            json!({"type": "integer", "maximum": 10}),
            json!({"anyOf": [count, {"type": "null"}]}),
        ] {
            assert!(breaking(count.clone(), wider.clone()).is_empty(), "{wider}");
        }
        assert!(breaking(json!({"enum": ["a"]}), json!({"type": "string"})).is_empty());
    }
}
