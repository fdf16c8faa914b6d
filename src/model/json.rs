//! Reads JSON that comes from a browser, which may nest deeply or hold half a surrogate pair.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::{Deserialize, de, de::DeserializeOwned};
use serde_json::Value;

/// The deepest result that the browser sends, and room for a report around it.
const MAX_DEPTH: usize = 320;

/// Parses without serde's depth limit of 128: the browser sends results up to 300 deep.
pub fn parse_deep<'a, T: Deserialize<'a>>(json: &'a str) -> serde_json::Result<T> {
    let mut deserializer = serde_json::Deserializer::from_str(json);
    deserializer.disable_recursion_limit();
    let value = T::deserialize(&mut deserializer)?;
    deserializer.end()?;
    Ok(value)
}

/// Parses JSON that the browser has not vetted, and whose nesting could otherwise overflow the
/// stack.
pub fn parse_foreign<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    static STRUCTURE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?s-u)"(?:[^"\\]|\\.)*"|[\[\]{}]"#).unwrap());
    let mut depth = 0_usize;
    for token in STRUCTURE.find_iter(json.as_bytes()) {
        match token.as_bytes() {
            b"[" | b"{" if depth == MAX_DEPTH => {
                return Err(de::Error::custom(format!("it nests over {MAX_DEPTH} deep")));
            }
            b"[" | b"{" => depth += 1,
            b"]" | b"}" => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    let mut bytes = json.as_bytes().to_vec();
    replace_lone_surrogates(&mut bytes);
    parse_deep(&String::from_utf8_lossy(&bytes))
}

/// JavaScript strings may hold half a surrogate pair, which no Rust string can.
pub fn replace_lone_surrogates(json: &mut [u8]) {
    let unit_at = |json: &[u8], at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(br"\u")?;
        u16::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut at = 0;
    while let Some(offset) = json
        .get(at..)
        .and_then(|rest| rest.iter().position(|byte| *byte == b'\\'))
    {
        at += offset;
        at += match unit_at(json, at) {
            Some(0xD800..=0xDBFF) if matches!(unit_at(json, at + 6), Some(0xDC00..=0xDFFF)) => 12,
            Some(0xD800..=0xDFFF) => {
                json[at..at + 6].copy_from_slice(br"\ufffd");
                6
            }
            _ => 2,
        };
    }
}

/// The texts inside a value, at any depth. Keys are not among them.
pub fn strings_in(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings_in).collect(),
        Value::Object(fields) => fields.values().flat_map(strings_in).collect(),
        _ => Vec::new(),
    }
}

/// Each field inside a value, at any depth, as its key and its value.
pub fn fields_in(value: &Value) -> Vec<(&str, &Value)> {
    let mut found = Vec::new();
    match value {
        Value::Array(items) => found.extend(items.iter().flat_map(fields_in)),
        Value::Object(fields) => {
            for (key, field) in fields {
                found.push((key.as_str(), field));
                found.extend(fields_in(field));
            }
        }
        _ => {}
    }
    found
}

/// The items of a list. Any other value has none.
pub fn items_of(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_that_only_begins_like_json_is_not_json() {
        assert!(parse_foreign::<Value>("3 coins").is_err());
        assert_eq!(parse_foreign::<Value>("3").unwrap(), 3);
    }
}
