//! The files that `init` writes.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::Value;

use super::config::config_text;
use crate::{
    model::{Event, EventSink, Fallible, text},
    scenario::{
        CONFIG_NAME, CONFIG_SCHEMA, Draft, FileKind, Project, SCENARIO_SCHEMA, Target, file_schema,
        scenario_named_like, site_line,
    },
    secrets::{Masked, Scrubber, SecretStore},
    syntax::Source,
    system::{display_path, write_atomically, write_new},
};

/// How the last line of a scenario that `init` wrote begins. It ends with the checksum of the other lines.
const CHECKSUM_LINE: &str = "# `webmcp-kit init --only` ";

fn with_checksum(scenario: &str) -> String {
    format!(
        "{scenario}{CHECKSUM_LINE}replaces this file only if you have not edited it. Checksum: {}\n",
        checksum(scenario)
    )
}

/// For a scenario that the product itself has rewritten, and that the user has still not edited.
pub fn renew_checksum(text: &str) -> String {
    with_checksum(
        text.rsplit_once(CHECKSUM_LINE)
            .map_or(text, |(scenario, _)| scenario),
    )
}

/// Whether `init` wrote this file, and nobody has changed it since.
pub fn is_unedited(path: &Path) -> bool {
    let Ok(source) = Source::read(path) else {
        return false;
    };
    let Some((scenario, ending)) = source.text.rsplit_once(CHECKSUM_LINE) else {
        return false;
    };
    ending
        .split_once("Checksum: ")
        .is_some_and(|(_, stated)| stated.trim() == checksum(scenario))
}

/// Line endings and trailing spaces do not count, since checkouts and editors change them.
fn checksum(scenario: &str) -> String {
    let lines: Vec<&str> = scenario.lines().map(str::trim_end).collect();
    text::checksum(&lines.join("\n"))[..8].into()
}

/// Writes the schemas that editors read, where they are missing or old. Their folder ignores itself in git.
pub fn refresh_schemas(root: &Path) -> Fallible {
    let ignore_file = root.join(CONFIG_SCHEMA).with_file_name(".gitignore");
    let files = [
        (ignore_file, "*\n".into()),
        (
            root.join(CONFIG_SCHEMA),
            pretty_json(&file_schema(FileKind::Config)),
        ),
        (
            root.join(SCENARIO_SCHEMA),
            pretty_json(&file_schema(FileKind::Scenario)),
        ),
    ];
    for (path, content) in files {
        if fs::read_to_string(&path).ok().as_ref() != Some(&content) {
            write_atomically(&path, &Scrubber::default().mask(content))?;
        }
    }
    Ok(())
}

fn pretty_json(schema: &Value) -> String {
    format!("{schema:#}\n")
}

/// Writes new files, and never over one that exists.
pub struct NewFiles<'a> {
    pub secrets: &'a SecretStore,
    pub events: &'a dyn EventSink,
    /// Is given a line for each file.
    pub tell: &'a dyn Fn(String),
    pub root: &'a Path,
    pub written: Vec<String>,
}

impl NewFiles<'_> {
    /// Returns the `site:` line that each scenario needs, where a config names another site.
    pub fn write_config(
        &mut self,
        project: &Project,
        target: Option<&Target>,
    ) -> Fallible<Option<String>> {
        let new_site = target.filter(|target| {
            project
                .target(None)
                .ok()
                .is_none_or(|known| known.site != target.site)
        });
        let line_from = |folder: &Path| new_site.map(|target| site_line(&target.site, folder));
        if !project.has_config() {
            self.write(
                CONFIG_NAME,
                &config_text(line_from(&project.root), jiff::Timestamp::now()),
            )?;
        }
        refresh_schemas(self.root)?;
        if project.has_config() {
            Ok(line_from(&project.root.join("scenarios")))
        } else {
            Ok(None)
        }
    }

    /// Returns whether the file is new.
    pub fn write_draft(&mut self, draft: &Draft, site_line: Option<&str>) -> Fallible<bool> {
        let text = self
            .secrets
            .mask(draft.clone().on_site(site_line))
            .render(|draft| with_checksum(&draft.text()));
        draft
            .notes
            .iter()
            .for_each(|note| self.note(format!("{}: {note}", draft.file())));
        let name = match self.file_named_like(draft) {
            Some(existing) => existing
                .strip_prefix(self.root)
                .unwrap_or(&existing)
                .display()
                .to_string(),
            None => draft.file(),
        };
        self.write_masked(&name, &text)
    }

    pub fn tell_of_kept(&self, path: &Path) {
        (self.tell)(format!("kept  {}, which exists", display_path(path)));
    }

    pub fn note(&self, note: impl Into<String>) {
        self.events.emit(Event::Note(note.into()));
    }

    pub fn file_named_like(&self, draft: &Draft) -> Option<PathBuf> {
        scenario_named_like(&self.root.join(draft.file()))
    }

    fn write(&mut self, name: &str, content: &str) -> Fallible<bool> {
        self.write_masked(name, &self.secrets.mask(content.to_owned()))
    }

    fn write_masked(&mut self, name: &str, content: &Masked<String>) -> Fallible<bool> {
        let path = self.root.join(name);
        let is_new = write_new(&path, content)?;
        if is_new {
            (self.tell)(format!("wrote {}", display_path(&path)));
            self.written.push(display_path(&path));
        } else {
            self.tell_of_kept(&path);
        }
        Ok(is_new)
    }
}
