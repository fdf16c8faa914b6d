//! Takes an answer out of its envelope, so that it is recorded once.

use serde_json::{Value, json};

use super::{json_text::flat_json, patch::write_patch};
use crate::model::{fields_in, items_of, result_view, text};

/// A longer answer is recorded by its size and its checksum. This is far above an ordinary list.
const LONGEST_ANSWER: usize = 256 << 10;

/// What an answer holds.
pub struct Payload {
    pub data: Value,
    /// Prose beside the data.
    pub text: Option<String>,
}

impl Payload {
    pub fn of(result: &Value) -> Self {
        let Some(texts) = result_view::content_texts(result) else {
            return Self {
                data: result.clone(),
                text: None,
            };
        };
        let mut parts: Vec<Value> = result
            .get("structuredContent")
            .cloned()
            .into_iter()
            .collect();
        let mut prose = Vec::new();
        for text in texts {
            let (words, json) = split_off_json(text);
            prose.extend(Some(words).filter(|words| !words.is_empty()));
            let is_repeat = |json: &Value| {
                parts.iter().any(|part| {
                    part == json || fields_in(part).iter().any(|(_, field)| *field == json)
                })
            };
            if let Some(json) = json
                && !is_repeat(&json)
            {
                parts.push(json);
            }
        }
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
            .filter(|(key, _)| !result_view::ENVELOPE_KEYS.contains(&key.as_str()));
        parts.extend(others.map(|(key, value)| json!({key: value})));
        let text = (!prose.is_empty()).then(|| prose.join("\n"));
        match parts.len() {
            0 => Self {
                data: text.unwrap_or_default().into(),
                text: None,
            },
            1 => Self {
                data: parts.remove(0),
                text,
            },
            _ => Self {
                data: parts.into(),
                text,
            },
        }
    }
}

/// The prose of a text, and the object or list of JSON that it ends with.
fn split_off_json(text: &str) -> (&str, Option<Value>) {
    let starts = text
        .match_indices(['{', '['])
        .map(|(start, _)| start)
        .filter(|start| *start == 0 || text[..*start].ends_with([' ', '\n']));
    let mut found = starts.take(4).filter_map(|start| {
        Some((
            text[..start].trim_end(),
            result_view::as_structure(&text[start..])?,
        ))
    });
    found
        .next()
        .map_or((text, None), |(prose, json)| (prose, Some(json)))
}

/// A very long value by its checksum, with what has changed since the `earlier` one in full.
pub fn abridged(value: &Value, earlier: Option<&Value>) -> Value {
    let json = flat_json(value);
    if json.len() <= LONGEST_ANSWER {
        return value.clone();
    }
    let mut summary = json!({"bytes": json.len(), "checksum": text::checksum(&json)});
    if let Some(changes) = earlier
        .and_then(|earlier| write_patch(earlier, value))
        .filter(|lines| lines.concat().len() <= LONGEST_ANSWER)
    {
        summary["changes"] = changes.into();
    }
    summary
}
