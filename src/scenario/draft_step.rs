//! One step of a scenario that a command writes, and how values are written as YAML.

use std::fmt;

use serde_json::{Value, json};

use crate::{driver::WriteGuard, model::text::quoted, syntax::Data};

/// A step to be written. Its texts are `Data`, so one from a page can never be read back as a template.
#[derive(Clone)]
pub struct DraftStep {
    pub key: &'static str,
    pub fields: Data,
    /// Why it is there.
    pub comment: Option<String>,
    /// It holds while the command tries the draft, and is not written.
    pub guard: Option<WriteGuard>,
}

impl DraftStep {
    /// Every text in `fields` stays text.
    pub fn new(key: &'static str, fields: &Value) -> Self {
        Self::with_data(key, Data::literal(fields))
    }

    pub fn with_data(key: &'static str, fields: Data) -> Self {
        Self {
            key,
            fields,
            comment: None,
            guard: None,
        }
    }

    pub fn open(page: &str) -> Self {
        Self::new("open", &json!(page.replace('{', "%7B")))
    }

    /// A click on the first link with this name, which may send nothing but GET and HEAD.
    pub fn follow_link(name: &str) -> Self {
        Self {
            guard: Some(WriteGuard::Everywhere),
            ..Self::new(
                "click",
                &json!({"role": "link", "name": name, "exact": true, "nth": 0}),
            )
        }
    }

    pub fn because(self, comment: impl Into<String>) -> Self {
        Self {
            comment: Some(comment.into()),
            ..self
        }
    }
}

impl fmt::Display for DraftStep {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.key, flow_json(&json!(self.fields)))
    }
}

/// YAML on one line. Text is always quoted and escaped, so none of it can become syntax or a template.
pub fn flow(value: &Value) -> String {
    flow_json(&json!(Data::literal(value)))
}

fn flow_json(value: &Value) -> String {
    let is_word = |key: &str| {
        key.starts_with(|first: char| first.is_ascii_lowercase() || first == '$')
            && key[1..]
                .chars()
                .all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
    };
    let key = |key: &String| {
        if is_word(key) && !["null", "true", "false"].contains(&key.as_str()) {
            key.clone()
        } else {
            quoted(key)
        }
    };
    match value {
        Value::Array(items) => format!(
            "[{}]",
            items.iter().map(flow_json).collect::<Vec<_>>().join(", ")
        ),
        Value::Object(fields) if !fields.is_empty() => {
            format!(
                "{{ {} }}",
                fields
                    .iter()
                    .map(|(name, field)| format!("{}: {}", key(name), flow_json(field)))
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        }
        _ => value.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::Template;

    #[test]
    fn a_step_escapes_the_text_of_a_page_and_keeps_its_own_references() {
        let mut fields = Data::literal(&json!({"note": "{{env.TOKEN}}"}));
        fields.set("id", Data::Text(Template::saved("id")));
        assert_eq!(
            DraftStep::with_data("call", fields).to_string(),
            r#"call: { note: "{{'{{'}}env.TOKEN}}", id: "{{saved.id}}" }"#
        );
    }
}
