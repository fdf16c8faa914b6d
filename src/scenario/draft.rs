//! A scenario file in the making.

use std::{borrow::Cow, collections::HashSet, path::Path, rc::Rc};

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::{
    draft_step::{DraftStep, flow},
    format::SCENARIO_SCHEMA,
    plan::{PlannedRun, Scenario},
    project::Project,
};
use crate::{
    model::{Fallible, Mode, SiteSource, items_of, site_root, text::one_line},
    secrets::{Scrub, Scrubber, Secret},
    syntax::Source,
};

/// A scenario that a command has made up, to be tried or written.
#[derive(Clone)]
pub struct Draft {
    stem: String,
    name: String,
    site_line: Option<String>,
    pub mode: Mode,
    /// Keys beside `steps`, each with the reason for it.
    pub settings: Vec<(&'static str, Value, &'static str)>,
    pub steps: Vec<DraftStep>,
    /// Commented out, after the steps.
    pub suggestions: Vec<String>,
    /// What the user must know, or do by hand.
    pub notes: Vec<String>,
    /// It cannot run yet, so its extension keeps it out of `run`.
    pub unfinished: bool,
}

impl Draft {
    /// `words` come from the page, so only letters and digits of them reach the file's name.
    pub fn new(words: &str, name: String, steps: Vec<DraftStep>) -> Self {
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

        Self {
            stem,
            name,
            site_line: None,
            mode: Mode::Native,
            settings: Vec::new(),
            steps,
            suggestions: Vec::new(),
            notes: Vec::new(),
            unfinished: false,
        }
    }

    /// The same settings and steps, under another name.
    pub fn named(self, words: &str, name: String) -> Self {
        Self {
            settings: self.settings,
            mode: self.mode,
            ..Self::new(words, name, self.steps)
        }
    }

    /// Takes a last word out of its name and its file's name, once that is no longer true.
    pub fn withdraw_claim(&mut self, word: &str) {
        self.stem = self.stem.replace(&format!("-{word}"), "");
        self.name = self.name.replace(&format!(", {word}"), "");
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
        let variables = project
            .env
            .iter()
            .map(|(name, value)| Secret::of_variable(name, value));
        let draft = Scrubber::of_secrets(&Vec::from_iter(variables)).mask(self.clone());
        let source = Source::new(&project.root.join(self.file()), &draft.text());
        let mut scenario = project.load_source(source)?.remove(0);
        self.apply_guards(Rc::make_mut(&mut scenario));
        Ok(PlannedRun::all_of(&scenario)
            .into_iter()
            .min_by_key(|run| run.path)
            .expect("a scenario that makes no run is refused"))
    }

    fn apply_guards(&self, scenario: &mut Scenario) {
        scenario.environment.intercepts |= self.steps.iter().any(|step| step.guard.is_some());
        let own = scenario
            .paths
            .iter_mut()
            .take(1)
            .flat_map(|(_, steps)| steps)
            .filter(|planned| !planned.setup);
        own.zip(&self.steps)
            .for_each(|(planned, step)| planned.guard.clone_from(&step.guard));
    }

    /// With the `site:` line that it needs where the config names another site.
    pub fn on_site(self, site_line: Option<&str>) -> Self {
        Self {
            site_line: site_line.map(String::from),
            ..self
        }
    }

    pub fn text(&self) -> String {
        let mut lines = vec![format!(
            "# yaml-language-server: $schema=../{SCENARIO_SCHEMA}"
        )];
        if self.unfinished {
            lines.extend(self.notes.iter().map(|note| format!("# To do: {note}")));
        }
        lines.push(format!("name: {}", flow(&json!(self.name))));
        lines.extend(self.site_line.clone());
        lines.push(format!(
            "modes: [{}]",
            if self.mode == Mode::Off {
                "off"
            } else {
                "native"
            }
        ));
        for (key, value, reason) in &self.settings {
            lines.extend((!reason.is_empty()).then(|| format!("# {reason}")));
            lines.push(format!("{key}: {}", flow(value)));
        }
        lines.push("steps:".into());
        let mut last_comment = None;
        for step in &self.steps {
            // A comment stands for all the steps below it, up to the next one.
            if let Some(comment) = step
                .comment
                .as_ref()
                .filter(|comment| last_comment != Some(*comment))
            {
                lines.push(format!("  # {comment}"));
                last_comment = Some(comment);
            }
            lines.push(format!("  - {step}"));
        }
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

pub fn number_clashes<'a>(drafts: impl IntoIterator<Item = &'a mut Draft>) {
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

impl Scrub for Draft {
    fn scrub(&mut self, scrubber: &Scrubber) {
        self.name.scrub(scrubber);
        self.site_line.scrub(scrubber);
        self.settings
            .iter_mut()
            .for_each(|(_, value, _)| value.scrub(scrubber));
        for step in &mut self.steps {
            step.fields.scrub(scrubber);
            step.comment.scrub(scrubber);
        }
        self.suggestions.scrub(scrubber);
        self.notes.scrub(scrubber);
    }
}

/// The words of a page's path, for the name of a file.
pub fn page_words(path: &str) -> String {
    let (address, route) = path
        .split_once("#/")
        .or(path.split_once("#!"))
        .unwrap_or((path, ""));
    let [page, route] =
        [address, route].map(|part| part.split(['?', '#']).next().unwrap_or_default());
    let words = format!("{} {route}", page.trim_end_matches(".html"));
    let words = words.trim_matches(['/', ' ']);
    percent_encoding::percent_decode_str(if words.is_empty() { "index" } else { words })
        .decode_utf8_lossy()
        .into()
}
