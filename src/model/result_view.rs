//! Reads a result through its wrappers: MCP's `content[].text`, the JSON in it, and JSON-LD.

use std::borrow::Cow;

use serde_json::Value;

pub const ENVELOPE_KEYS: [&str; 3] = ["content", "isError", "structuredContent"];

/// The texts of an MCP result, or `None` if `value` is not one.
pub fn content_texts(value: &Value) -> Option<Vec<&str>> {
    let parts = value.get("content")?.as_array()?;
    let typed = parts.iter().all(|part| {
        part.get("type")
            .or(part.get("text"))
            .is_some_and(Value::is_string)
    });
    // A page of results, such as `{ content: [], total: 0 }`, is data of its own.
    let is_envelope_key = |key: &String| ENVELOPE_KEYS.contains(&key.as_str()) || key == "_meta";
    let typed = typed && (!parts.is_empty() || value.as_object()?.keys().all(is_envelope_key));
    typed.then(|| {
        parts
            .iter()
            .filter_map(|part| part.get("text")?.as_str())
            .collect()
    })
}

/// What `value` wraps, the most structured reading first. Empty if it wraps nothing.
pub fn unwrapped(value: &Value) -> Vec<Cow<'_, Value>> {
    if let Some(texts) = content_texts(value) {
        let parsed = texts
            .iter()
            .filter_map(|text| serde_json::from_str(text).ok());
        let joined = (texts.len() > 1).then(|| texts.join("\n"));
        let plain = texts
            .iter()
            .map(|text| Value::from(*text))
            .chain(joined.map(Value::from));
        let structured = value.get("structuredContent").map(Cow::Borrowed);
        return structured
            .into_iter()
            .chain(parsed.chain(plain).map(Cow::Owned))
            .collect();
    }
    let blocks = value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice);
    let mut things = Vec::new();
    for block in blocks.iter().flat_map(|block| {
        block
            .as_array()
            .map_or(std::slice::from_ref(block), Vec::as_slice)
    }) {
        let is_linked_data = ["@context", "@type", "@graph"]
            .iter()
            .any(|key| block.get(key).is_some());
        if is_linked_data && value.is_array() {
            things.push(block);
        }
        things.extend(
            block
                .get("@graph")
                .and_then(Value::as_array)
                .into_iter()
                .flatten(),
        );
    }
    things.into_iter().map(Cow::Borrowed).collect()
}

/// The one view that operators judge: `structuredContent`, else the JSON in the text, else the
/// text.
pub fn main_view(value: &Value) -> Cow<'_, Value> {
    let Some(texts) = content_texts(value) else {
        return Cow::Borrowed(value);
    };
    if let Some(structured) = value.get("structuredContent") {
        return Cow::Borrowed(structured);
    }
    let whole = texts.join("\n");
    let json = serde_json::from_str(&whole)
        .ok()
        .or_else(|| texts.iter().find_map(|text| as_structure(text)));
    Cow::Owned(json.unwrap_or(whole.into()))
}

/// The object or array that a text holds as JSON.
pub fn as_structure(text: &str) -> Option<Value> {
    serde_json::from_str(text)
        .ok()
        .filter(|json: &Value| json.is_object() || json.is_array())
}

/// Splits `$.items[0].id` or `items.0.id` into its keys.
pub fn path_keys(path: &str) -> Vec<&str> {
    let path = path.strip_prefix("$.").unwrap_or(path);
    path.split(['.', '[', ']'])
        .filter(|key| !key.is_empty())
        .collect()
}

pub fn lookup(value: &Value, keys: &[&str]) -> Option<Value> {
    let Some((key, rest)) = keys.split_first() else {
        return Some(value.clone());
    };
    let child = value
        .get(key)
        .or_else(|| value.get(key.parse::<usize>().ok()?));
    match child {
        Some(child) => lookup(child, rest),
        None => unwrapped(value)
            .iter()
            .find_map(|inner| lookup(inner, keys)),
    }
}

/// The message of a result that says `isError: true`.
pub fn declared_error(value: &Value) -> Option<String> {
    (value.get("isError") == Some(&Value::Bool(true))).then(|| match content_texts(value) {
        Some(texts) if !texts.is_empty() => texts.join("\n"),
        _ => value.to_string(),
    })
}

/// A string as it is; anything else as JSON.
pub fn as_text(value: &Value) -> Cow<'_, str> {
    value
        .as_str()
        .map_or_else(|| Cow::Owned(value.to_string()), Cow::Borrowed)
}

/// Each text and number in a result's main view, with the path that `{{saved.…}}` would take to it.
/// Only the first items of a list count.
pub fn leaves(result: &Value) -> Vec<(String, Value)> {
    fn walk(value: &Value, path: String, found: &mut Vec<(String, Value)>) {
        let join = |key: &str| {
            if path.is_empty() {
                key.to_owned()
            } else {
                format!("{path}.{key}")
            }
        };
        match value {
            Value::Array(items) => items
                .iter()
                .take(20)
                .enumerate()
                .for_each(|(index, item)| walk(item, join(&index.to_string()), found)),
            Value::Object(fields) => fields
                .iter()
                .filter(|(key, _)| !key.contains(['.', '[', ']', '{', '}']))
                .for_each(|(key, field)| walk(field, join(key), found)),
            Value::String(_) | Value::Number(_) if !path.is_empty() && found.len() < 500 => {
                found.push((path, value.clone()))
            }
            _ => {}
        }
    }
    let mut found = Vec::new();
    walk(&main_view(result), String::new(), &mut found);
    found
}
