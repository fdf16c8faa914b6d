//! A scenario file in the making.

use std::{borrow::Cow, collections::HashSet, path::Path};

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::{plan::PlannedRun, project::Project};
use crate::{
    model::{
        Fallible, Mode, SiteSource, items_of, site_root,
        text::{one_line, quoted},
    },
    syntax::Source,
};

pub const CONFIG_SCHEMA: &str = ".webmcp-kit/config.schema.json";
pub const SCENARIO_SCHEMA: &str = ".webmcp-kit/scenario.schema.json";

#[derive(Clone)]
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
    /// Why it failed when it was tried.
    pub failure: Option<String>,
}

impl Draft {
    /// `words` come from the page, so only letters and digits of them reach the file's name.
    pub fn new(words: &str, name: String, page: &str) -> Self {
        let is_separator = |letter: char| !letter.is_alphanumeric() && letter != '_';
        let parts: Vec<&str> = words
            .split(is_separator)
            .filter(|part| !part.is_empty())
            .collect();
        let stem = parts.join("-").to_lowercase();
        let stem = if stem.is_empty() {
            "scenario".into()
        } else {
            stem[..stem.floor_char_boundary(80)].into()
        };
        let steps = vec![open_step(page)];
        Self {
            stem,
            name,
            mode: Mode::Native,
            settings: Vec::new(),
            steps,
            suggestions: Vec::new(),
            notes: Vec::new(),
            unfinished: false,
            failure: None,
        }
    }

    /// The same settings and steps, under another name.
    pub fn named(self, words: &str, name: String) -> Self {
        Self {
            settings: self.settings,
            steps: self.steps,
            ..Self::new(words, name, "/")
        }
    }

    pub fn file_name(&self) -> String {
        format!(
            "{}.yaml{}",
            self.stem,
            if self.unfinished { ".todo" } else { "" }
        )
    }

    pub fn file(&self) -> String {
        format!("scenarios/{}", self.file_name())
    }

    /// Sets a key, in place of an earlier value.
    pub fn set(&mut self, key: &'static str, value: Value, reason: &'static str) {
        self.settings.retain(|(known, ..)| *known != key);
        self.settings.push((key, value, reason));
    }

    /// Adds to a key that holds a list.
    pub fn add_to(
        &mut self,
        key: &'static str,
        items: impl IntoIterator<Item = Value>,
        reason: &'static str,
    ) {
        let known = self
            .settings
            .iter()
            .filter(|(known, ..)| *known == key)
            .flat_map(|(_, list, _)| items_of(list));
        let all: IndexSet<Value> = known.cloned().chain(items).collect();
        if !all.is_empty() {
            self.set(key, all.into_iter().collect(), reason);
        }
    }

    pub fn leave_unfinished(&mut self, reason: String) {
        self.unfinished = true;
        self.notes
            .push(format!("{reason}; then drop `.todo` from the file's name"));
    }

    /// Reads its own text as any scenario file is read, so what is tried is exactly what gets
    /// written.
    pub fn to_run(&self, project: &Project) -> Fallible<PlannedRun> {
        // Every draft has one name, so that drafts take turns at a server that keeps state.
        let source = Source::new(&project.root.join("scenarios/draft.yaml"), &self.text(None));
        let runs = PlannedRun::all_of(&project.load_source(source)?[0]);
        Ok(runs
            .into_iter()
            .min_by_key(|run| run.path)
            .expect("a scenario that makes no run is refused"))
    }

    pub fn text(&self, site_line: Option<&str>) -> String {
        let mut lines = vec![format!(
            "# yaml-language-server: $schema=../{SCENARIO_SCHEMA}"
        )];
        lines.extend(
            self.notes
                .iter()
                .filter(|_| self.unfinished)
                .map(|note| format!("# To do: {note}")),
        );
        lines.push(format!("name: {}", quoted(&self.name)));
        lines.extend(site_line.map(String::from));
        lines.push(format!(
            "modes: [{}]",
            if self.mode == Mode::Off {
                "off"
            } else {
                "native"
            }
        ));
        lines.extend(self.settings.iter().flat_map(|(key, value, reason)| {
            [format!("# {reason}"), format!("{key}: {}", flow(value))]
        }));
        lines.push("steps:".into());
        lines.extend(
            self.steps
                .iter()
                .map(|step| format!("  - {}", step_text(step))),
        );
        lines.extend(self.suggestions.iter().map(|line| {
            if line.is_empty() {
                String::new()
            } else {
                format!("# {line}")
            }
        }));
        lines.iter().map(|line| one_line(line) + "\n").collect()
    }
}

pub fn open_step(page: &str) -> Value {
    json!({"open": page.replace('{', "%7B")})
}

pub fn step_text(step: &Value) -> String {
    step.as_object()
        .and_then(|step| step.iter().next())
        .map_or_else(
            || flow(step),
            |(key, fields)| format!("{key}: {}", flow(fields)),
        )
}

/// YAML on one line. Text is always quoted, so none of it can become syntax.
pub fn flow(value: &Value) -> String {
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
            items.iter().map(flow).collect::<Vec<_>>().join(", ")
        ),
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
        let candidates = std::iter::once(draft.stem.clone())
            .chain((2..).map(|number| format!("{}-{number}", draft.stem)));
        draft.stem = candidates
            .into_iter()
            .find(|stem| taken.insert(stem.clone()))
            .unwrap_or_default();
    }
}

/// The `site:` line of a file in the folder `from`.
pub fn site_line(site: &SiteSource, from: &Path) -> String {
    let relative = |folder: &Path| {
        let shared = from
            .components()
            .zip(folder.components())
            .take_while(|(left, right)| left == right)
            .count();
        let up = from.components().skip(shared).map(|_| "..".into());
        let down = folder
            .components()
            .skip(shared)
            .map(|part| part.as_os_str().to_string_lossy());
        let parts: Vec<Cow<str>> = up.chain(down).collect();
        if parts.is_empty() {
            ".".into()
        } else {
            parts.join("/")
        }
    };
    let value = match site {
        SiteSource::Folder(folder) if folder.spa => {
            json!({"dir": relative(&folder.dir), "spa": true})
        }
        SiteSource::Folder(folder) => json!(relative(&folder.dir)),
        SiteSource::Command { command, url, .. } => json!({"command": command, "url": url}),
        SiteSource::Url(url) => json!(site_root(url) + "/"),
    };
    one_line(&format!("site: {}", flow(&value)))
}
