//! The rows of a result: objects that stand for one thing, with an id and a name.

use serde_json::{Map, Value, json};

use super::times::is_a_time;
use crate::model::{items_of, result_view, words};

type Fields = Map<String, Value>;

pub fn is_id_key(key: &str) -> bool {
    words::IDS.end(key)
}

/// The key of the object's own id, as opposed to the ids of other things that it refers to.
pub fn id_key(fields: &Fields) -> Option<&String> {
    let keys = || {
        fields
            .iter()
            .filter(|(key, value)| is_id_key(key) && (value.is_string() || value.is_number()))
            .map(|(key, _)| key)
    };
    keys()
        .find(|key| words::split(key).len() == 1)
        .or_else(|| keys().next())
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

/// What a result holds, without an envelope that adds nothing.
pub fn payload(result: &Value) -> Value {
    let Some(texts) = result_view::content_texts(result) else {
        return result.clone();
    };
    let mut parts: Vec<Value> = texts
        .iter()
        .map(|text| result_view::as_structure(text).unwrap_or((*text).into()))
        .collect();
    parts.extend(
        items_of(&result["content"])
            .iter()
            .filter(|part| part.get("text").is_none())
            .cloned(),
    );
    let others = result
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, _)| !["content", "isError"].contains(&key.as_str()));
    for (key, value) in others {
        let part = if key == "structuredContent" {
            value.clone()
        } else {
            json!({key: value})
        };
        parts.extend((!parts.contains(&part)).then_some(part));
    }
    if parts.len() == 1 {
        parts.remove(0)
    } else {
        parts.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_s_own_id_wins_over_one_that_it_refers_to() {
        let key = |row: Value| id_key(row.as_object().unwrap()).cloned();
        assert_eq!(key(json!({"ownerId": 1, "id": 2})).unwrap(), "id");
        assert_eq!(key(json!({"ok": true, "orderId": 2})).unwrap(), "orderId");
        assert_eq!(key(json!({"paid": 1})), None);
    }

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

    #[test]
    fn an_envelope_is_dropped_and_nothing_in_it_is_lost() {
        let text = |text: &str| json!({"type": "text", "text": text});
        assert_eq!(
            payload(&json!({"content": [text("{\"a\":1}")], "structuredContent": {"a": 1}})),
            json!({"a": 1})
        );
        assert_eq!(
            payload(&json!({"content": [text("Done")], "structuredContent": {"a": 1}})),
            json!(["Done", {"a": 1}])
        );
    }
}
