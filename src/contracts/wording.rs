//! Says what each change of a schema means for a tool's callers.

use serde_json::Value;

use super::schemas::{ChangeKind, SchemaChange, compare_inputs, compare_outputs};

/// A change in words, which is not tied to a tool yet.
#[derive(Debug, Clone, PartialEq)]
pub struct WordedChange {
    pub kind: &'static str,
    pub breaking: bool,
    pub message: String,
}

impl WordedChange {
    pub fn new(kind: &'static str, breaking: bool, message: String) -> Self {
        Self {
            kind,
            breaking,
            message,
        }
    }
}

pub fn input_changes(old: &Value, new: &Value) -> Vec<WordedChange> {
    compare_inputs(old, new).iter().map(of_input).collect()
}

/// Either schema is `null` where the tool has none.
pub fn output_changes(old: &Value, new: &Value) -> Vec<WordedChange> {
    match (old, new) {
        (Value::Null, Value::Null) => Vec::new(),
        (Value::Null, _) => vec![WordedChange::new(
            "output-schema-added",
            false,
            "outputSchema added".into(),
        )],
        (_, Value::Null) => vec![WordedChange::new(
            "output-schema-removed",
            true,
            "outputSchema removed".into(),
        )],
        _ => {
            let changes = compare_outputs(old, new);
            // A required field that is gone is told as removed, and not also as optional.
            let is_echo = |change: &&SchemaChange| {
                change.kind == ChangeKind::NowRequired
                    && changes.iter().any(|other| {
                        other.path == change.path && other.kind == ChangeKind::PropertyAdded
                    })
            };
            changes
                .iter()
                .filter(|change| !is_echo(change))
                .map(of_output)
                .collect()
        }
    }
}

fn of_input(SchemaChange { path, kind }: &SchemaChange) -> WordedChange {
    let (name, what) = match kind {
        ChangeKind::Reworded => ("description-changed", "has another description".into()),
        ChangeKind::Widened => ("widened", "accepts more".into()),
        ChangeKind::Equivalent => ("schema-changed", "changed, and accepts the same".into()),
        ChangeKind::ValueRemoved(value) => {
            ("enum-value-removed", format!("no longer accepts {value}"))
        }
        ChangeKind::TypeChanged { first, second } => (
            "type-changed",
            format!("changed type from {first} to {second}"),
        ),
        ChangeKind::TypeRemoved(name) => ("type-changed", format!("may no longer be any {name}")),
        ChangeKind::LimitNarrowed {
            keyword,
            first: None,
            second,
        } => ("bound-narrowed", format!("now has {keyword} {second}")),
        ChangeKind::LimitNarrowed {
            keyword,
            first: Some(first),
            second,
        } => (
            "bound-narrowed",
            format!("now has {keyword} {second}, in place of {first}"),
        ),
        ChangeKind::NowRequired => ("parameter-required", "is now required".into()),
        ChangeKind::NowOptional => ("parameter-optional", "is now optional".into()),
        ChangeKind::PropertyRemoved { twin: None, .. } => ("parameter-removed", "removed".into()),
        ChangeKind::PropertyRemoved {
            twin: Some(twin), ..
        } => (
            "parameter-removed",
            format!("removed, and seems to have been renamed to `{twin}`"),
        ),
        ChangeKind::PropertyAdded => ("parameter-added", "added".into()),
    };
    let subject = if path.is_empty() {
        "the input".into()
    } else {
        format!("parameter `{path}`")
    };
    WordedChange::new(name, kind.is_narrowing(), format!("{subject} {what}"))
}

/// The change leads from the new schema to the old one, so each kind reads as its opposite.
fn of_output(SchemaChange { path, kind }: &SchemaChange) -> WordedChange {
    let (name, what) = match kind {
        ChangeKind::Reworded => ("description-changed", "has another description".into()),
        ChangeKind::Widened => ("output-narrowed", "has fewer possible values".into()),
        ChangeKind::Equivalent => (
            "schema-changed",
            "changed, and has the same possible values".into(),
        ),
        ChangeKind::ValueRemoved(value) => ("output-widened", format!("may now be {value}")),
        ChangeKind::TypeChanged {
            first: new,
            second: old,
        } => (
            "output-type-changed",
            format!("changed type from {old} to {new}"),
        ),
        ChangeKind::TypeRemoved(name) => ("output-type-changed", format!("may now be any {name}")),
        ChangeKind::LimitNarrowed {
            keyword,
            second: old,
            ..
        } => (
            "output-widened",
            format!("no longer keeps to {keyword} {old}"),
        ),
        ChangeKind::NowRequired => ("output-widened", "may now be missing".into()),
        ChangeKind::NowOptional => ("output-narrowed", "is now always there".into()),
        ChangeKind::PropertyRemoved {
            is_forbidden: false,
            ..
        } => ("output-field-added", "added".into()),
        ChangeKind::PropertyRemoved {
            is_forbidden: true, ..
        } => (
            "output-widened",
            "added, which the old `additionalProperties: false` forbids".into(),
        ),
        ChangeKind::PropertyAdded => ("output-field-removed", "removed".into()),
    };
    let breaking = [
        "output-widened",
        "output-type-changed",
        "output-field-removed",
    ]
    .contains(&name);
    let subject = if path.is_empty() {
        "the output".into()
    } else {
        format!("output field `{path}`")
    };
    WordedChange::new(name, breaking, format!("{subject} {what}"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn told(old: Value, new: Value) -> Vec<(bool, String)> {
        output_changes(&old, &new)
            .into_iter()
            .map(|change| (change.breaking, change.message))
            .collect()
    }

    fn giving(jars: Value) -> Value {
        json!({"type": "object", "required": ["jars"], "properties": {"jars": jars}})
    }

    #[test]
    fn a_wider_output_breaks_its_callers_and_a_narrower_one_does_not() {
        let pairs = [
            (
                json!({"enum": ["a"]}),
                json!({"enum": ["a", "b"]}),
                "may now be b",
            ),
            (
                json!({"type": "integer"}),
                json!({"type": "number"}),
                "changed type from integer to number",
            ),
            (
                json!({"type": "integer", "maximum": 9}),
                json!({"type": "integer"}),
                "no longer keeps to maximum 9",
            ),
        ];
        for (narrow, wide, what) in pairs {
            let (narrow, wide) = (giving(narrow), giving(wide));
            assert_eq!(
                told(narrow.clone(), wide.clone()),
                [(true, format!("output field `jars` {what}"))]
            );
            assert_eq!(
                told(wide, narrow),
                [(
                    false,
                    "output field `jars` has fewer possible values".into()
                )]
            );
        }
    }

    #[test]
    fn a_field_may_come_but_not_go() {
        let (with, without) = (giving(json!({})), json!({"type": "object"}));
        assert_eq!(
            told(with.clone(), without.clone()),
            [(true, "output field `jars` removed".into())]
        );
        assert_eq!(
            told(without, with.clone()),
            [(false, "output field `jars` added".into())]
        );
        let closed = json!({"type": "object", "additionalProperties": false});
        assert!(
            told(closed, with.clone())
                .iter()
                .any(|(breaking, _)| *breaking)
        );
        assert!(told(with.clone(), Value::Null)[0].0 && !told(Value::Null, with)[0].0);
    }
}
