//! Reads a result through its wrappers: MCP's `content[].text`, the JSON in it, and JSON-LD.

use std::borrow::Cow;

use serde_json::Value;

pub const ENVELOPE_KEYS: [&str; 3] = ["content", "isError", "structuredContent"];

/// The texts of an MCP result, or `None` if `value` is not one.
pub fn content_texts(value: &Value) -> Option<Vec<&str>> {
    let parts = value.get("content")?.as_array()?;
    let typed = parts.iter().all(|part| part.get("type").or(part.get("text")).is_some_and(Value::is_string));
    typed.then(|| parts.iter().filter_map(|part| part.get("text")?.as_str()).collect())
}

/// What `value` wraps, the most structured reading first. Empty if it wraps nothing.
pub fn unwrapped(value: &Value) -> Vec<Cow<'_, Value>> {
    if let Some(texts) = content_texts(value) {
        let parsed = texts.iter().filter_map(|text| serde_json::from_str(text).ok());
        let joined = (texts.len() > 1).then(|| texts.join("\n"));
        let plain = texts.iter().map(|text| Value::from(*text)).chain(joined.map(Value::from));
        let structured = value.get("structuredContent").map(Cow::Borrowed);
        return structured.into_iter().chain(parsed.chain(plain).map(Cow::Owned)).collect();
    }
    let blocks = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let mut things = Vec::new();
    for block in blocks.iter().flat_map(|block| block.as_array().map_or(std::slice::from_ref(block), Vec::as_slice)) {
        let is_linked_data = ["@context", "@type", "@graph"].iter().any(|key| block.get(key).is_some());
        if is_linked_data && value.is_array() {
            things.push(block);
        }
        things.extend(block.get("@graph").and_then(Value::as_array).into_iter().flatten());
    }
    things.into_iter().map(Cow::Borrowed).collect()
}

/// Splits `$.items[0].id` or `items.0.id` into its keys.
pub fn path_keys(path: &str) -> Vec<&str> {
    let path = path.strip_prefix("$.").unwrap_or(path);
    path.split(['.', '[', ']']).filter(|key| !key.is_empty()).collect()
}

pub fn lookup(value: &Value, keys: &[&str]) -> Option<Value> {
    let Some((key, rest)) = keys.split_first() else {
        return Some(value.clone());
    };
    let child = value.get(key).or_else(|| value.get(key.parse::<usize>().ok()?));
    match child {
        Some(child) => lookup(child, rest),
        None => unwrapped(value).iter().find_map(|inner| lookup(inner, keys)),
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
    value.as_str().map_or_else(|| Cow::Owned(value.to_string()), Cow::Borrowed)
}
