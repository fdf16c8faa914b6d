//! Writes a value by how it differs from an earlier one, and reads that back.
//!
//! A line is `$.rows[1].done = true`, `+ $.rows[2] = {…}` or `- $.rows[0]`. Each applies to what the lines
//! before it have left. A row's name may follow as a comment.

use std::cmp::Reverse;

use serde_json::Value;

use super::{
    clock::Clocks,
    json_text::{flat_json, leading_json},
    matcher::{Matcher, Mismatch, Segment},
};
use crate::model::text;

/// Lines that turn `before` into `after`, if there are such.
pub fn write_patch(before: &Value, after: &Value) -> Option<Vec<String>> {
    let mut mismatches = Matcher::literal(&Clocks::default()).mismatches(before, after);
    // A removal has the position that an item had, and any other line the position that it gets. So within
    // each list, removals go first and from the end, and additions next.
    let order =
        |mismatch: &Mismatch| match (&mismatch.actual, &mismatch.expected, mismatch.path.last()) {
            (None, _, Some(Segment::Index(index, _))) => (mismatch.path.len(), 0, Reverse(*index)),
            (_, None, _) => (mismatch.path.len(), 1, Reverse(0)),
            _ => (mismatch.path.len(), 2, Reverse(0)),
        };
    mismatches.sort_by_key(order);
    let lines: Vec<String> = mismatches.iter().map(line).collect();
    (apply_patch(before, lines.iter().map(String::as_str)).as_ref() == Some(after)).then_some(lines)
}

fn line(
    Mismatch {
        path,
        expected,
        actual,
    }: &Mismatch,
) -> String {
    let place: String = path
        .iter()
        .map(|segment| match segment {
            Segment::Key(key) if is_plain(key) => format!(".{key}"),
            Segment::Key(key) => format!("[{}]", text::quoted(key)),
            Segment::Index(index, _) => format!("[{index}]"),
        })
        .collect();
    let name = row_on(path)
        .map(|name| format!("  # {}", name.trim_end()))
        .unwrap_or_default();
    match (expected, actual) {
        (_, None) => format!("- ${place}{name}"),
        (None, Some(value)) => format!("+ ${place} = {}", flat_json(value)),
        (_, Some(value)) => format!("${place} = {}{name}", flat_json(value)),
    }
}

fn is_plain(key: &str) -> bool {
    !key.is_empty()
        && key
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

/// The name of the innermost row on a path.
pub fn row_on(path: &[Segment]) -> Option<&String> {
    path.iter().rev().find_map(|segment| {
        if let Segment::Index(_, name) = segment {
            name.as_ref()
        } else {
            None
        }
    })
}

pub fn apply_patch<'a>(before: &Value, lines: impl Iterator<Item = &'a str>) -> Option<Value> {
    let mut value = before.clone();
    for line in lines {
        let (sign, rest) = line.split_once('$')?;
        let (keys, rest) = read_path(rest)?;
        let given = || Some(leading_json(rest.strip_prefix(" = ")?)?.0);
        let Some((last, outer)) = keys.split_last() else {
            value = given()?;
            continue;
        };
        let parent = outer.iter().try_fold(&mut value, |value, key| match key {
            Value::String(key) => value.get_mut(key),
            _ => value.get_mut(usize::try_from(key.as_u64()?).ok()?),
        })?;
        let index = last.as_u64().and_then(|index| usize::try_from(index).ok());
        match (parent, sign.trim(), index) {
            (Value::Object(fields), "-", _) => _ = fields.shift_remove(last.as_str()?)?,
            (Value::Object(fields), ..) => _ = fields.insert(last.as_str()?.into(), given()?),
            (Value::Array(items), "-", Some(index)) if index < items.len() => {
                _ = items.remove(index)
            }
            (Value::Array(items), "+", Some(index)) if index <= items.len() => {
                items.insert(index, given()?)
            }
            (Value::Array(items), "", Some(index)) => *items.get_mut(index)? = given()?,
            _ => return None,
        }
    }
    Some(value)
}

/// Its keys and positions, and the rest of the line.
fn read_path(mut text: &str) -> Option<(Vec<Value>, &str)> {
    let mut keys = Vec::new();
    loop {
        let (key, rest) = if let Some(rest) = text.strip_prefix('.') {
            let (key, rest) = rest.split_at(rest.find(['.', '[', ' ']).unwrap_or(rest.len()));
            (key.into(), rest)
        } else if let Some(rest) = text.strip_prefix('[') {
            let (key, rest) = leading_json(rest)?;
            (key, rest.strip_prefix(']')?)
        } else {
            return Some((keys, text));
        };
        keys.push(key);
        text = rest;
    }
}
