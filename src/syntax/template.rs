//! Text with references in it, such as `Hello {{vars.name}}`.

use std::{fmt, str::FromStr, sync::LazyLock};

use regex::Regex;
use schemars::json_schema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

use super::forms::{Scalar, inline_schema};
use crate::model::strings_in;

static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{\s*([A-Za-z]+)\.([^{}]+?)\s*\}\}").unwrap());

#[derive(Debug, Clone, PartialEq)]
pub struct Reference {
    /// With its braces.
    pub written: String,
    pub namespace: String,
    pub path: String,
}

#[derive(Debug, Clone, PartialEq)]
enum Part {
    Text(String),
    Reference(Reference),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Template {
    written: String,
    parts: Vec<Part>,
}

impl Template {
    pub fn parse(written: &str) -> Self {
        let mut parts = Vec::new();
        let mut end = 0;
        for found in REFERENCE.captures_iter(written) {
            let (whole, [namespace, path]) = found.extract();
            let start = found.get_match().start();
            parts.extend((start > end).then(|| Part::Text(written[end..start].into())));
            parts.push(Part::Reference(Reference {
                written: whole.into(),
                namespace: namespace.into(),
                path: path.into(),
            }));
            end = start + whole.len();
        }
        parts.extend((end < written.len()).then(|| Part::Text(written[end..].into())));
        Self {
            written: written.into(),
            parts,
        }
    }

    /// For text from a page or a command line, in which braces are only braces.
    pub fn literal(text: &str) -> Self {
        Self {
            written: text.into(),
            parts: vec![Part::Text(text.into())],
        }
    }

    pub fn written(&self) -> &str {
        &self.written
    }

    pub fn references(&self) -> impl Iterator<Item = &Reference> {
        self.parts.iter().filter_map(|part| match part {
            Part::Reference(reference) => Some(reference),
            Part::Text(_) => None,
        })
    }

    /// The text, if it has no reference, and so can be checked as the file is read.
    pub fn fixed(&self) -> Option<&str> {
        self.references().next().is_none().then_some(&self.written)
    }

    /// The reference that is the whole text. Such a reference keeps its value's type.
    pub fn sole_reference(&self) -> Option<&Reference> {
        self.references().next().filter(|_| self.parts.len() == 1)
    }

    /// Joins the parts in one pass, so a value that holds braces stays text.
    pub fn fill<E>(
        &self,
        mut value_of: impl FnMut(&Reference) -> Result<String, E>,
    ) -> Result<String, E> {
        let mut text = String::new();
        for part in &self.parts {
            match part {
                Part::Text(fixed) => text += fixed,
                Part::Reference(reference) => text += &value_of(reference)?,
            }
        }
        Ok(text)
    }
}

impl<'de> Deserialize<'de> for Template {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|written| Self::parse(&written))
    }
}

impl Serialize for Template {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.written)
    }
}

inline_schema!(Template, |generator| generator.subschema_for::<Scalar>());

/// A number or a flag, or a template that gives one.
#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
pub enum Templated<T> {
    Value(T),
    Template(Template),
}

impl<'de, T: FromStr<Err: fmt::Display>> Deserialize<'de> for Templated<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let template = Template::deserialize(deserializer)?;
        match template.fixed() {
            Some(text) => parse_setting(text)
                .map(Self::Value)
                .map_err(de::Error::custom),
            None => Ok(Self::Template(template)),
        }
    }
}

inline_schema!(
    Templated<T>,
    |generator| json_schema!({"anyOf": [generator.subschema_for::<T>(), {"type": "string", "pattern": r"\{\{"}]})
);

pub fn parse_setting<T: FromStr<Err: fmt::Display>>(text: &str) -> Result<T, String> {
    text.trim()
        .parse()
        .map_err(|error| format!("`{text}` does not fit here: {error}"))
}

/// The references in the texts of a step or a setting.
pub fn references_in(value: &Value) -> Vec<Reference> {
    let templates = strings_in(value)
        .into_iter()
        .filter(|text| text.contains("{{"))
        .map(Template::parse);
    templates
        .flat_map(|template| template.references().cloned().collect::<Vec<_>>())
        .collect()
}
