//! The lines by which `effects: behaviour` told an answer from an earlier one, before format 2.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;
use serde_json::{Map, Value};
use similar::{ChangeTag, TextDiff};

use crate::{
    heuristics::{is_id_key, row_name, words},
    model::text,
    trace::flat_json,
};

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

/// The key of the row's own id, as opposed to the ids of other things that it refers to.
fn id_key(fields: &Map<String, Value>) -> Option<&String> {
    let ids = fields
        .iter()
        .filter(|(key, value)| is_id_key(key) && (value.is_string() || value.is_number()));
    ids.map(|(key, _)| key)
        .min_by_key(|key| words::split(key).len() != 1)
}
