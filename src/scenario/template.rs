//! `{{sites.NAME}}`, `{{env.NAME}}` and `{{saved.NAME.field}}`.

use std::{collections::BTreeMap, sync::LazyLock};

use regex::Regex;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::step::{Step, drop_unset};
use crate::model::{
    Failure, Fallible, SiteUrls,
    result_view::{as_text, lookup, path_keys},
    site_root, text,
};

static TEMPLATE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{\{\s*([A-Za-z]+)\.([^{}]+?)\s*\}\}").unwrap());
/// Below these keys, a template that is the whole string keeps its value's type.
const TYPED_KEYS: [&str; 4] = ["args", "result", "count", "body"];

pub struct Reference<'a> {
    pub written: &'a str,
    pub namespace: &'a str,
    pub path: &'a str,
}

fn references_in(text: &str) -> impl Iterator<Item = Reference<'_>> {
    TEMPLATE.captures_iter(text).map(|found| {
        let (written, [namespace, path]) = found.extract();
        Reference { written, namespace, path }
    })
}

/// The templates in the strings of `value`.
pub fn references(value: &Value) -> Vec<Reference<'_>> {
    match value {
        Value::String(text) => references_in(text).collect(),
        Value::Array(items) => items.iter().flat_map(references).collect(),
        Value::Object(fields) => fields.values().flat_map(references).collect(),
        _ => Vec::new(),
    }
}

#[derive(Default)]
pub struct Variables {
    pub env: BTreeMap<String, String>,
    /// Until the sites are up, their templates stay as they are.
    pub sites: SiteUrls,
    pub saved: BTreeMap<String, Value>,
}

impl Variables {
    pub fn expand_step(&self, step: &Step) -> Fallible<Step> {
        let mut fields = step.fields();
        if references(&fields).is_empty() {
            return Ok(step.clone());
        }
        self.expand_value(&mut fields, false)?;
        serde_json::from_value(json!({step.key(): fields})).map_err(|error| Failure::input(error.to_string()))
    }

    pub fn expand<T: Serialize + DeserializeOwned>(&self, setting: &T) -> Fallible<T> {
        let mut value = json!(setting);
        drop_unset(&mut value);
        self.expand_value(&mut value, false)?;
        serde_json::from_value(value).map_err(|error| Failure::input(error.to_string()))
    }

    fn expand_value(&self, value: &mut Value, typed: bool) -> Fallible {
        match value {
            Value::String(written) => {
                let whole = references_in(written).next().filter(|reference| typed && reference.written == written);
                *value = match whole {
                    Some(reference) => self.resolve(&reference)?,
                    None => self.substitute(written, str::to_owned)?.into(),
                };
            }
            Value::Array(items) => items.iter_mut().try_for_each(|item| self.expand_value(item, typed))?,
            Value::Object(fields) => {
                for (key, field) in fields {
                    match field {
                        Value::String(pattern) if key == "$pattern" => {
                            *pattern = self.substitute(pattern, regex::escape)?
                        }
                        _ => self.expand_value(field, typed || TYPED_KEYS.contains(&key.as_str()))?,
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// One pass, so a value that holds braces stays text.
    fn substitute(&self, written: &str, escape: fn(&str) -> String) -> Fallible<String> {
        let values: Fallible<Vec<Value>> = references_in(written).map(|reference| self.resolve(&reference)).collect();
        let mut values = values?.into_iter();
        Ok(TEMPLATE
            .replace_all(written, |_: &regex::Captures| escape(&as_text(&values.next().unwrap_or_default())))
            .into())
    }

    fn resolve(&self, Reference { written, namespace, path }: &Reference) -> Fallible<Value> {
        match *namespace {
            "env" => Ok(self.env.get(*path).map_or("", String::as_str).into()),
            "sites" => Ok(self.sites.get(*path).map_or_else(|| format!("{{{{sites.{path}}}}}"), site_root).into()),
            _ => {
                let keys = path_keys(path);
                let (name, fields) = keys.split_first().unwrap_or((path, &[]));
                let saved = self.saved.get(*name).unwrap_or(&Value::Null);
                lookup(saved, fields).ok_or_else(|| {
                    Failure::mismatch(format!("{written} is not in the saved result"))
                        .comparing(format!("a value at {}", text::quoted(&fields.join("."))), saved)
                })
            }
        }
    }
}

/// Lets the shell read each variable itself, so that no value can become part of a command.
pub fn expand_command(command: &str) -> String {
    let variable =
        |found: &regex::Captures| if &found[1] == "env" { format!("\"${{{}}}\"", &found[2]) } else { found[0].into() };
    TEMPLATE.replace_all(command, variable).into()
}
