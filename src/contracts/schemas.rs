//! Says whether one schema accepts all that another does.
//!
//! The names are those of an input, where the new schema must accept all that the old one did. For an output
//! it is the other way round, so the two are swapped, and `wording` tells each difference from that side.

use std::collections::HashSet;

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::{
    flattening::{inline, merged, without},
    limits::{is_narrower, listed_values, types_of},
};
use crate::model::{compile_schema, items_of, result_view, text};

/// One way in which the second schema differs from the first.
#[derive(Debug, Clone, PartialEq)]
pub struct SchemaChange {
    /// Such as `items[].name`. It is empty for the root.
    pub path: String,
    pub kind: ChangeKind,
}

#[derive(Debug, Clone, PartialEq)]
pub enum ChangeKind {
    Reworded,
    Widened,
    /// It is written differently, and accepts the same values.
    Equivalent,
    ValueRemoved(String),
    TypeChanged {
        first: String,
        second: String,
    },
    /// No branch of `anyOf` or `oneOf` is sure to accept this type.
    TypeRemoved(&'static str),
    LimitNarrowed {
        keyword: String,
        first: Option<String>,
        second: String,
    },
    NowRequired,
    NowOptional,
    PropertyRemoved {
        /// A new property that has the same schema.
        twin: Option<String>,
        /// The second schema allows no properties beyond its own.
        is_forbidden: bool,
    },
    PropertyAdded,
}

impl ChangeKind {
    /// Whether a value that fits the first schema may not fit the second, or may mean nothing to it.
    pub fn is_narrowing(&self) -> bool {
        !matches!(
            self,
            Self::Reworded
                | Self::Widened
                | Self::Equivalent
                | Self::NowOptional
                | Self::PropertyAdded
        )
    }

    fn at(self, path: &str) -> SchemaChange {
        SchemaChange {
            path: path.into(),
            kind: self,
        }
    }
}

/// An input is an object, whether or not its schema says so.
pub fn compare_inputs(old: &Value, new: &Value) -> Vec<SchemaChange> {
    let as_object = |schema: &Value| {
        let mut schema = inlined(schema);
        if let Some(keywords) = schema.as_object_mut() {
            keywords.insert("type".into(), "object".into());
        }
        schema
    };
    compare_roots(&as_object(old), &as_object(new))
}

/// The changes are those from `new` to `old`, since callers expect whatever the tool now gives to fit `old`.
pub fn compare_outputs(old: &Value, new: &Value) -> Vec<SchemaChange> {
    compare_roots(&inlined(new), &inlined(old))
}

fn inlined(schema: &Value) -> Value {
    inline(schema, schema, &mut Vec::new())
}

fn compare_roots(first: &Value, second: &Value) -> Vec<SchemaChange> {
    let mut changes = compare(first, second, "");
    changes.dedup();
    changes
}

fn breaks(changes: &[SchemaChange]) -> bool {
    changes.iter().any(|change| change.kind.is_narrowing())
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
        let kind = if is_reworded {
            ChangeKind::Reworded
        } else if breaks(&narrowings(new, old, path)) {
            ChangeKind::Widened
        } else {
            ChangeKind::Equivalent
        };
        changes.push(kind.at(path));
    }
    changes
}

/// Also the harmless changes that are met on the way.
fn narrowings(old: &Value, new: &Value, path: &str) -> Vec<SchemaChange> {
    if let Some(values) = listed_values(old) {
        // A schema that cannot be compiled here, such as a part of a recursive one, proves nothing.
        let (before, after) = (compile_schema(old).ok(), compile_schema(new).ok());
        let is_lost = |value: &&Value| {
            before.as_ref().is_none_or(|schema| schema.is_valid(value))
                && after.as_ref().is_none_or(|schema| !schema.is_valid(value))
        };
        return values
            .iter()
            .filter(is_lost)
            .map(|value| ChangeKind::ValueRemoved(result_view::as_text(value).into()).at(path))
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
    if old["allOf"] != new["allOf"]
        && let [first, rest @ ..] = items_of(&old["allOf"])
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
        changes.push(
            ChangeKind::TypeChanged {
                first: name(old),
                second: name(new),
            }
            .at(path),
        );
        return changes;
    }
    changes.extend(new_limits(old, new, path));
    if types_of(old).contains(&"object") {
        changes.extend(compare_properties(old, new, path));
    }
    if types_of(old).contains(&"array") {
        changes.extend(compare_items(old, new, path));
    }
    changes
}

/// Each position of a tuple is compared by itself, and then all that follow.
fn compare_items(old: &Value, new: &Value, path: &str) -> Vec<SchemaChange> {
    let item = |schema: &Value, position: usize| {
        items_of(&schema["prefixItems"])
            .get(position)
            .or(schema.get("items"))
            .cloned()
            .unwrap_or(json!({}))
    };
    let tuple = items_of(&old["prefixItems"])
        .len()
        .max(items_of(&new["prefixItems"]).len());
    let possible = (0..=tuple).take_while(|position| {
        old["maxItems"]
            .as_u64()
            .is_none_or(|most| (*position as u64) < most)
    });
    let compare_at = |position: usize| {
        let path = if position == tuple {
            format!("{path}[]")
        } else {
            format!("{path}[{position}]")
        };
        compare(&item(old, position), &item(new, position), &path)
    };
    possible.flat_map(compare_at).collect()
}

/// The new schema's `allOf` must all accept the old one, and of its `anyOf` one must, for each old type.
fn new_branches(old: &Value, new: &Value, path: &str) -> Vec<SchemaChange> {
    let differs = |key: &&str| new[key].is_array() && new[key] != old[key];
    let mut changes: Vec<SchemaChange> = ["allOf"]
        .into_iter()
        .filter(differs)
        .flat_map(|key| items_of(&new[key]))
        .flat_map(|part| narrowings(old, part, path))
        .filter(|change| !matches!(change.kind, ChangeKind::PropertyRemoved { .. }))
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
            match closest {
                Some(closest) if is_clear => changes.extend(closest),
                _ => changes.push(ChangeKind::TypeRemoved(kind).at(path)),
            }
        }
    }
    changes
}

/// Whether each branch requires another constant under one key.
fn are_told_apart(branches: &[&Value]) -> bool {
    let constant = |branch: &Value, key: &Value| {
        if !items_of(&branch["required"]).contains(key) {
            return None;
        }
        branch["properties"][key.as_str()?].get("const").cloned()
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
    let changed = new
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, _)| is_narrower(old, new, key));
    let change = |(key, limit): (&String, &Value)| {
        let shown = |limit: &Value| text::shorten(&limit.to_string(), 80);
        ChangeKind::LimitNarrowed {
            keyword: key.clone(),
            first: old.get(key).map(shown),
            second: shown(limit),
        }
        .at(path)
    };
    changed.map(change).collect()
}

/// The schema that `patternProperties` gives a field. A pattern that cannot be compiled here may match.
fn by_pattern<'a>(schema: &'a Value, field: &str) -> Option<&'a Value> {
    let mut patterns = schema["patternProperties"].as_object()?.iter();
    let matches =
        |pattern: &str| regex::Regex::new(pattern).map_or(true, |pattern| pattern.is_match(field));
    patterns
        .find(|(pattern, _)| matches(pattern))
        .map(|(_, schema)| schema)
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
        .map(|name| ChangeKind::NowRequired.at(&child(name)))
        .collect();
    changes.extend(
        (&required(old) - &required(new))
            .iter()
            .filter(|name| after.contains_key(*name))
            .map(|name| ChangeKind::NowOptional.at(&child(name))),
    );
    for (name, schema) in &before {
        if let Some(changed) = after.get(name) {
            changes.extend(compare(schema, changed, &child(name)));
            continue;
        }
        let twin = after
            .iter()
            .find(|(other, same)| !before.contains_key(*other) && *same == schema)
            .map(|(other, _)| other.clone());
        // Inlining has written `false` as a list of no values.
        let is_forbidden = new["additionalProperties"] == json!({"enum": []});
        changes.push(ChangeKind::PropertyRemoved { twin, is_forbidden }.at(&child(name)));
    }
    // An object that names no fields takes any, and so each of those counts as one of its parameters.
    let others = |schema: &Value| {
        schema
            .get("additionalProperties")
            .cloned()
            .unwrap_or(json!({}))
    };
    let is_open = !path.is_empty() && (before.is_empty() || others(old) != json!({}));
    // The fields that a pattern took are now judged by `additionalProperties`.
    for (pattern, schema) in old["patternProperties"].as_object().into_iter().flatten() {
        if new["patternProperties"].get(pattern).is_none() {
            changes.extend(compare(schema, &others(new), &child(pattern)));
        }
    }
    for (name, schema) in after.iter().filter(|(name, _)| !before.contains_key(*name)) {
        changes.push(ChangeKind::PropertyAdded.at(&child(name)));
        let before = by_pattern(old, name).cloned().unwrap_or(others(old));
        changes.extend(
            narrowings(&before, schema, &child(name))
                .into_iter()
                .filter(|change| {
                    change.kind.is_narrowing()
                        && (is_open
                            || required(old).contains(name)
                            || by_pattern(old, name).is_some())
                }),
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
        crate::contracts::wording::input_changes(&old, &new)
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
