//! A scenario file in the making.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::{
    model::{
        Mode,
        text::{one_line, quoted},
    },
    scenario::Step,
};

pub struct Draft {
    stem: String,
    name: String,
    pub mode: Mode,
    /// Keys beside `steps`, each with the reason for it.
    pub settings: Vec<(&'static str, Value, &'static str)>,
    pub steps: Vec<Value>,
    /// Commented out, after the steps.
    pub suggestions: Vec<String>,
    /// What the user must know, or do by hand.
    pub notes: Vec<String>,
    /// It cannot run yet, so its extension keeps it out of `run`.
    pub unfinished: bool,
}

impl Draft {
    /// `words` come from the page, so only letters and digits of them reach the file's name.
    pub fn new(words: &str, name: String, page: &str) -> Self {
        let parts: Vec<&str> = words
            .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
            .filter(|part| !part.is_empty())
            .collect();
        let stem = parts.join("-").to_lowercase();
        let stem = if stem.is_empty() { "scenario".into() } else { stem[..stem.floor_char_boundary(80)].into() };
        let steps = vec![json!({"open": page.replace('{', "%7B")})];
        Self {
            stem,
            name,
            mode: Mode::Nativo,
            settings: Vec::new(),
            steps,
            suggestions: Vec::new(),
            notes: Vec::new(),
            unfinished: false,
        }
    }

    pub fn file(&self) -> String {
        format!("scenarios/{}.yaml{}", self.stem, if self.unfinished { ".todo" } else { "" })
    }

    pub fn leave_unfinished(&mut self, reason: String) {
        self.unfinished = true;
        self.notes.push(format!("{reason}; then drop `.todo` from the file's name"));
    }

    pub fn parsed_steps(&self) -> Vec<Step> {
        self.steps.iter().filter_map(|step| serde_json::from_value(step.clone()).ok()).collect()
    }

    pub fn text(&self, site_line: Option<&str>) -> String {
        let mut lines = vec![format!("# yaml-language-server: $schema=../{}", super::SCENARIO_SCHEMA)];
        lines.extend(self.notes.iter().filter(|_| self.unfinished).map(|note| format!("# To do: {note}")));
        lines.push(format!("name: {}", quoted(&self.name)));
        lines.extend(site_line.map(String::from));
        lines.push(format!("modes: [{}]", self.mode));
        lines.extend(
            self.settings
                .iter()
                .flat_map(|(key, value, reason)| [format!("# {reason}"), format!("{key}: {}", flow(value))]),
        );
        lines.push("steps:".into());
        lines.extend(self.steps.iter().map(|step| format!("  - {}", step_text(step))));
        lines.extend(
            self.suggestions.iter().map(|line| if line.is_empty() { String::new() } else { format!("# {line}") }),
        );
        lines.iter().map(|line| one_line(line) + "\n").collect()
    }
}

pub fn step_text(step: &Value) -> String {
    step.as_object()
        .and_then(|step| step.iter().next())
        .map_or_else(|| flow(step), |(key, fields)| format!("{key}: {}", flow(fields)))
}

/// YAML on one line. Text is always quoted, so none of it can become syntax.
pub fn flow(value: &Value) -> String {
    let is_word = |key: &str| {
        key.starts_with(|first: char| first.is_ascii_lowercase() || first == '$')
            && key[1..].chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
    };
    let key = |key: &String| {
        if is_word(key) && !["null", "true", "false"].contains(&key.as_str()) { key.clone() } else { quoted(key) }
    };
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", ")),
        Value::Object(fields) if !fields.is_empty() => {
            format!(
                "{{ {} }}",
                fields
                    .iter()
                    .map(|(name, field)| format!("{}: {}", key(name), flow(field)))
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        }
        _ => value.to_string(),
    }
}

/// Text from elsewhere must not become a template, which would read the environment.
pub fn holds_template(value: &Value) -> bool {
    value.to_string().contains("{{")
}

pub fn number_clashes(drafts: &mut [Draft]) {
    let mut taken = HashSet::new();
    for draft in drafts {
        let candidates =
            std::iter::once(draft.stem.clone()).chain((2..).map(|number| format!("{}-{number}", draft.stem)));
        draft.stem = candidates.into_iter().find(|stem| taken.insert(stem.clone())).unwrap_or_default();
    }
}
