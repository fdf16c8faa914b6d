mod backend;
mod cases;
mod process;
mod project;

use std::path::{Path, PathBuf};

pub use backend::*;
pub use cases::*;
pub use process::*;
pub use project::*;
pub use serde_json::{Value, json};

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn repository_file(path: &str) -> String {
    std::fs::read_to_string(in_repository(path))
        .unwrap_or_else(|error| panic!("{path}: {error}; use `make test`"))
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array()
        .unwrap_or_else(|| panic!("not a list: {list}"))
}

/// One text field of each item.
pub fn each<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    items(list)
        .iter()
        .map(|item| item[key].as_str().unwrap_or_default())
        .collect()
}

/// Every text and number inside `value`, one to a line.
pub fn flattened(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(flattened).collect(),
        Value::Object(fields) => fields.values().map(flattened).collect(),
        other => format!("{other}\n"),
    }
}

#[track_caller]
pub fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from:\n{text}");
    }
}

#[track_caller]
pub fn assert_lacks(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "{part:?} must not be in:\n{text}");
    }
}
