//! JSON as a snapshot spells it: with sorted keys, and a space after each comma and colon.

use serde_json::Value;

use crate::model::text;

pub fn flat_json(value: &Value) -> String {
    let mut flat = String::new();
    write_flat(&mut flat, value, usize::MAX);
    flat
}

/// Gives up as soon as `out` is longer than `room`.
pub fn write_flat(out: &mut String, value: &Value, room: usize) -> bool {
    let members = members(value);
    if members.is_empty() {
        *out += &value.to_string();
        return out.len() <= room;
    }
    let (open, close) = brackets(value);
    for (index, (lead, member)) in members.iter().enumerate() {
        *out += if index == 0 { open } else { ", " };
        *out += lead;
        if out.len() > room || !write_flat(out, member, room) {
            return false;
        }
    }
    *out += close;
    true
}

/// The items or the fields of a value, each with the text that comes before it.
pub fn members(value: &Value) -> Vec<(String, &Value)> {
    match value {
        Value::Array(items) => items.iter().map(|item| (String::new(), item)).collect(),
        Value::Object(fields) => {
            let mut members: Vec<_> = fields
                .iter()
                .map(|(key, field)| (format!("{}: ", text::quoted(key)), field))
                .collect();
            members.sort_by(|left, right| left.0.cmp(&right.0));
            members
        }
        _ => Vec::new(),
    }
}

pub fn brackets(value: &Value) -> (&'static str, &'static str) {
    if value.is_array() {
        ("[", "]")
    } else {
        ("{", "}")
    }
}

/// The JSON value that a text begins with, and the rest of the text.
pub fn leading_json(text: &str) -> Option<(Value, &str)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    let value = values.next()?.ok()?;
    Some((value, &text[values.byte_offset()..]))
}
