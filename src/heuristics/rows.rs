//! The rows of a result: objects that stand for one thing, with an id and a name.

use serde_json::{Map, Value};

use crate::{heuristics::words, model::is_a_time};

type Fields = Map<String, Value>;

pub fn is_id_key(key: &str) -> bool {
    words::IDS.end(key)
}

/// The keys of the texts by which a person might call the row, the likeliest first.
pub fn name_keys(fields: &Fields) -> Vec<&String> {
    let is_name = |value: &Value| {
        value.as_str().is_some_and(|text| {
            text.contains(char::is_alphabetic) && !is_a_time(text) && !text.starts_with('<')
        })
    };
    let mut keys: Vec<&String> = fields
        .iter()
        .filter(|(key, value)| !is_id_key(key) && is_name(value))
        .map(|(key, _)| key)
        .collect();
    keys.sort_by_cached_key(|key| {
        words::split(key)
            .last()
            .and_then(|word| words::NAMES.position(word))
            .unwrap_or(usize::MAX)
    });
    keys
}

pub fn row_name(row: &Value) -> Option<&str> {
    row[name_keys(row.as_object()?).first()?].as_str()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_row_is_called_by_its_title_before_any_other_text() {
        assert_eq!(
            row_name(&json!({"id": "a1", "status": "open", "title": "Jam"})),
            Some("Jam")
        );
        assert_eq!(
            row_name(&json!({"at": "2030-01-01T10:00:00Z", "crop": "Kale"})),
            Some("Kale")
        );
    }
}
