//! Reads the databases that Playwright saves with `storageState({ indexedDB: true })`.
//!
//! Playwright writes a key or a value as plain JSON where it can, and in an encoding of its own where it
//! cannot. Both become the packed JSON that `injected/session.js` unpacks.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::model::items_of;

/// The error names what cannot be loaded, such as "a regular expression".
pub fn read_databases(saved: &Value) -> Result<Value, &'static str> {
    items_of(saved).iter().map(read_database).collect()
}

fn read_database(saved: &Value) -> Result<Value, &'static str> {
    if !saved["name"].is_string() || !saved["version"].is_u64() {
        return Err("a database with no `name` or `version`");
    }
    let stores: Value = items_of(&saved["stores"])
        .iter()
        .map(read_store)
        .collect::<Result<_, _>>()?;
    Ok(json!({"name": saved["name"], "version": saved["version"], "stores": stores}))
}

fn read_store(saved: &Value) -> Result<Value, &'static str> {
    let index = |index: &Value| json!({"name": index["name"], "keyPath": key_path(index), "unique": index["unique"], "multiEntry": index["multiEntry"]});
    let record = |record: &Value| {
        Ok(json!({"name": packed(record, "key")?, "value": packed(record, "value")?}))
    };
    Ok(json!({
        "name": saved["name"],
        "keyPath": key_path(saved),
        "autoIncrement": saved["autoIncrement"],
        "indexes": items_of(&saved["indexes"]).iter().map(index).collect::<Value>(),
        "records": items_of(&saved["records"]).iter().map(record).collect::<Result<Value, &str>>()?,
    }))
}

fn key_path(saved: &Value) -> &Value {
    saved.get("keyPathArray").unwrap_or(&saved["keyPath"])
}

/// `part` is `key` or `value`.
fn packed(record: &Value, part: &str) -> Result<String, &'static str> {
    match record.get(format!("{part}Encoded")) {
        Some(encoded) => Ok(Decoder::default().decode(encoded)?.to_string()),
        None => Ok(record[part].to_string()),
    }
}

/// An object that a value holds twice is written once, and then referred to by its number. Objects are
/// numbered from 1, in the order in which they begin.
#[derive(Default)]
struct Decoder {
    objects: Vec<Option<Value>>,
}

impl Decoder {
    fn decode(&mut self, encoded: &Value) -> Result<Value, &'static str> {
        if let Some((tag, items)) = container(encoded) {
            return self.decode_container(tag, &items);
        }
        let Some((tag, content)) = encoded.as_object().and_then(|fields| fields.iter().next())
        else {
            return Ok(encoded.clone());
        };
        Ok(match tag.as_str() {
            "v" if content == "null" => Value::Null,
            "v" if content == "undefined" => json!({"$undefined": true}),
            "v" => json!({"$number": content}),
            "d" => json!({"$date": content}),
            "bi" => json!({"$bigint": content}),
            "ab" => json!({"$buffer": bytes(content)?}),
            "ta" if content["k"] == "ui8" => json!({"$bytes": bytes(content)?}),
            "ref" => self.object(content).ok_or("a value that holds itself")?,
            _ => {
                return Err(
                    "a value of a kind that cannot be loaded, such as a regular expression",
                );
            }
        })
    }

    fn decode_container(&mut self, tag: &str, items: &[&Value]) -> Result<Value, &'static str> {
        let position = self.objects.len();
        self.objects.push(None);
        let items: Vec<Value> = items
            .iter()
            .map(|item| self.decode(item))
            .collect::<Result<_, _>>()?;
        let pairs = items.chunks_exact(2);
        let decoded = match tag {
            "a" => json!(items),
            "s" => json!({"$set": items}),
            "m" => json!({"$map": Vec::from_iter(pairs)}),
            _ => pairs
                .map(|pair| (pair[0].as_str().unwrap_or_default(), pair[1].clone()))
                .collect(),
        };
        self.objects[position] = Some(decoded.clone());
        Ok(decoded)
    }

    fn object(&self, number: &Value) -> Option<Value> {
        self.objects
            .get(usize::try_from(number.as_u64()?).ok()?.checked_sub(1)?)?
            .clone()
    }
}

/// The tag of an array, a set, a map or an object, and its items. Keys and values take turns.
///
/// Playwright 1.66 writes `["o", "name", "Ada"]`, and earlier releases `{"o": [{"k": "name", "v": "Ada"}]}`.
fn container(encoded: &Value) -> Option<(&str, Vec<&Value>)> {
    if let Some((tag, items)) = encoded.as_array().and_then(|items| items.split_first()) {
        return Some((tag.as_str()?, items.iter().collect()));
    }
    let tag = ["a", "s", "m", "o"]
        .into_iter()
        .find(|tag| encoded[tag].is_array())?;
    let items = items_of(&encoded[tag]).iter();
    Some(match tag {
        "a" | "s" => (tag, items.collect()),
        _ => (
            tag,
            items.flat_map(|entry| [&entry["k"], &entry["v"]]).collect(),
        ),
    })
}

fn bytes(content: &Value) -> Result<Vec<u8>, &'static str> {
    BASE64_STANDARD
        .decode(content["b"].as_str().unwrap_or_default())
        .or(Err("bytes that are not base64"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_of_playwright_s_encodings_give_the_same_value() {
        let newer = json!(["o", "roles", ["s", "admin"], "again", {"ref": 2}]);
        let older = json!({"o": [{"k": "roles", "v": {"s": ["admin"], "id": 2}}, {"k": "again", "v": {"ref": 2}}], "id": 1});
        for encoded in [newer, older] {
            assert_eq!(
                Decoder::default().decode(&encoded),
                Ok(json!({"roles": {"$set": ["admin"]}, "again": {"$set": ["admin"]}}))
            );
        }
        assert!(
            Decoder::default()
                .decode(&json!(["a", {"ref": 1}]))
                .is_err()
        );
    }
}
