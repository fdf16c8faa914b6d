//! Text with references in it, such as `Hello {{vars.name}}`.

use std::{fmt, str::FromStr, sync::LazyLock};

use regex::Regex;
use schemars::json_schema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

use super::forms::{Scalar, inline_schema};
use crate::model::strings_in;

/// How a file writes two braces that begin no reference.
const ESCAPED_BRACES: &str = "{{'{{'}}";

static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{'\{\{'\}\}|\{\{\s*([A-Za-z]+)\.([^{}]+?)\s*\}\}").unwrap());

/// One `{{namespace.path}}`.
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

/// Text in which references may stand. Only what a user wrote is parsed for them: text from a page or a
/// model goes through `literal`, and is escaped when it is written to a file.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Template {
    written: String,
    parts: Vec<Part>,
}

impl Template {
    /// For text that a user wrote.
    pub fn parse(written: &str) -> Self {
        let mut parts = Vec::new();
        let mut end = 0;
        for found in REFERENCE.captures_iter(written) {
            let whole = found.get_match();
            parts.extend(
                (whole.start() > end).then(|| Part::Text(written[end..whole.start()].into())),
            );
            parts.push(match (found.get(1), found.get(2)) {
                (Some(namespace), Some(path)) => Part::Reference(Reference {
                    written: whole.as_str().into(),
                    namespace: namespace.as_str().into(),
                    path: path.as_str().into(),
                }),
                _ => Part::Text("{{".into()),
            });
            end = whole.end();
        }
        parts.extend((end < written.len()).then(|| Part::Text(written[end..].into())));
        Self {
            written: written.replace(ESCAPED_BRACES, "{{"),
            parts,
        }
    }

    /// The value that an earlier step saved under this name.
    pub fn saved(name: &str) -> Self {
        let written = format!("{{{{saved.{name}}}}}");
        let reference = Reference {
            written: written.clone(),
            namespace: "saved".into(),
            path: name.into(),
        };
        Self {
            written,
            parts: vec![Part::Reference(reference)],
        }
    }

    /// As a file must have it, for `parse` to give the same template again.
    pub fn source(&self) -> String {
        if Self::parse(&self.written).parts == self.parts || !self.written.contains("{{") {
            return self.written.clone();
        }
        let source = |part: &Part| match part {
            Part::Text(text) => text.replace("{{", ESCAPED_BRACES),
            Part::Reference(reference) => reference.written.clone(),
        };
        self.parts.iter().map(source).collect()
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
        if self.parts.len() == 1 {
            self.references().next()
        } else {
            None
        }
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
        serializer.serialize_str(&self.source())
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

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn no_text_from_a_page_becomes_a_reference_in_a_file(text in r"(\{|\}|'|env\.A|\{\{env\.A\}\}|\{\{'\{\{'\}\}| ){0,8}") {
            let read = Template::parse(&Template::literal(&text).source());
            assert_eq!(read.fill(|_| Err(())), Ok(text));
        }
    }
}
