//! Says how one JSON value differs from an earlier one, row by row.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use indexmap::IndexMap;
use serde_json::{Map, Value};
use similar::{ChangeTag, TextDiff};

use super::rows::{id_key, row_name};
use crate::model::text;

/// One line for each difference. `path` names the value, and is empty for a whole result.
pub fn value_changes(path: &str, before: &Value, after: &Value) -> Vec<String> {
    let lead = if path.is_empty() {
        String::new()
    } else {
        format!("{path}: ")
    };
    let is_rows = |items: &[Value]| items.iter().all(Value::is_object);
    match (before, after) {
        _ if before == after => Vec::new(),
        (Value::Object(before), Value::Object(after)) => field_changes(path, before, after),
        (Value::Array(before), Value::Array(after)) if is_rows(before) && is_rows(after) => {
            row_changes(path, &lead, before, after)
        }
        (Value::String(before), Value::String(after))
            if before.contains('\n') || after.contains('\n') =>
        {
            line_changes(&lead, before, after)
        }
        _ => vec![format!(
            "{lead}{} → {}",
            flat_json(before),
            flat_json(after)
        )],
    }
}

fn field_changes(
    path: &str,
    before: &Map<String, Value>,
    after: &Map<String, Value>,
) -> Vec<String> {
    let keys: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
    let of_key = |key: &String| {
        let path = if path.is_empty() {
            key.clone()
        } else {
            format!("{path}.{key}")
        };
        match (before.get(key), after.get(key)) {
            (Some(before), Some(after)) => value_changes(&path, before, after),
            (None, Some(after)) => vec![format!("+ {path}: {}", flat_json(after))],
            _ => vec![format!("- {path}")],
        }
    };
    keys.into_iter().flat_map(of_key).collect()
}

/// Each row under its id, else its name, else its whole content. Twins are told apart by their turn.
fn keyed(rows: &[Value]) -> IndexMap<(String, usize), &Value> {
    let mut turns: HashMap<String, usize> = HashMap::new();
    let entry = |row| {
        let id = Value::as_object(row)
            .and_then(id_key)
            .map(|key| row[key].to_string());
        let key = id
            .or(row_name(row).map(String::from))
            .unwrap_or_else(|| row.to_string());
        let turn = turns
            .entry(key.clone())
            .and_modify(|turn| *turn += 1)
            .or_default();
        ((key, *turn), row)
    };
    rows.iter().map(entry).collect()
}

fn label(row: &Value) -> String {
    row_name(row).map_or_else(|| flat_json(row), text::quoted)
}

fn row_changes(path: &str, lead: &str, before: &[Value], after: &[Value]) -> Vec<String> {
    let (before, after) = (keyed(before), keyed(after));
    let gone = before.iter().filter(|(key, _)| !after.contains_key(*key));
    let mut lines: Vec<String> = gone
        .map(|(_, row)| format!("- {lead}{}", label(row)))
        .collect();
    for (key, row) in &after {
        match before.get(key) {
            Some(earlier) => lines.extend(value_changes(
                &format!("{path}[{}]", label(earlier)),
                earlier,
                row,
            )),
            None => lines.push(format!("+ {lead}{}", flat_json(row))),
        }
    }
    if !after
        .keys()
        .filter_map(|key| before.get_index_of(key))
        .is_sorted()
    {
        lines.push(format!(
            "{lead}order: {}",
            text::list(after.values().map(|row| label(row)))
        ));
    }
    lines
}

fn line_changes(lead: &str, before: &str, after: &str) -> Vec<String> {
    let (before, after) = (format!("{before}\n"), format!("{after}\n"));
    let diff = TextDiff::from_lines(&before, &after);
    let changed = diff
        .iter_all_changes()
        .filter(|change| change.tag() != ChangeTag::Equal);
    changed
        .map(|change| {
            format!(
                "{} {lead}{}",
                change.tag(),
                text::quoted(change.value().trim_end_matches('\n'))
            )
        })
        .collect()
}

/// JSON on one line, with its keys sorted.
pub fn flat_json(value: &Value) -> String {
    match value {
        Value::Array(items) => format!(
            "[{}]",
            items.iter().map(flat_json).collect::<Vec<_>>().join(", ")
        ),
        Value::Object(fields) => {
            let sorted: BTreeMap<&String, &Value> = fields.iter().collect();
            let members: Vec<String> = sorted
                .into_iter()
                .map(|(key, field)| format!("{}: {}", text::quoted(key), flat_json(field)))
                .collect();
            format!("{{{}}}", members.join(", "))
        }
        _ => value.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing::{any_json, seeded};

    fn rows(rows: &[(u8, &str, &str)]) -> Value {
        json!({"rows": Vec::from_iter(rows.iter().map(|(id, name, state)| json!({"id": id, "name": name, "state": state})))})
    }

    #[test]
    fn a_field_is_placed_by_its_row_s_name() {
        let lines = value_changes(
            "",
            &rows(&[(1, "Kale", "due"), (2, "Leek", "due")]),
            &rows(&[(1, "Kale", "due"), (2, "Leek", "paid")]),
        );
        assert_eq!(lines, [r#"rows["Leek"].state: "due" → "paid""#]);
    }

    #[test]
    fn a_new_row_is_whole_and_a_row_that_went_is_named() {
        let lines = value_changes(
            "",
            &rows(&[(1, "Kale", "due")]),
            &rows(&[(2, "Leek", "due")]),
        );
        assert_eq!(
            lines,
            [
                r#"- rows: "Kale""#,
                r#"+ rows: {"id": 2, "name": "Leek", "state": "due"}"#
            ]
        );
    }

    #[test]
    fn prose_is_compared_line_by_line() {
        assert_eq!(
            value_changes("", &json!("Kale\nLeek"), &json!("Kale\nPea")),
            [r#"- "Leek""#, r#"+ "Pea""#]
        );
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn values_that_differ_give_a_line_and_equal_ones_give_none(before in any_json(), after in any_json()) {
            prop_assert_eq!(value_changes("", &before, &after).is_empty(), before == after);
            prop_assert!(value_changes("", &before, &before).is_empty());
        }
    }
}
