//! The files that `init` writes.

use crate::{model::text, scenario::scenario_named_like, syntax::Source};
use std::path::{Path, PathBuf};

use super::session::Session;
use crate::{
    model::Fallible,
    report::pretty_json,
    scenario::{
        CONFIG_NAME, CONFIG_SCHEMA, Draft, Project, SCENARIO_SCHEMA, Target, file_schema, site_line,
    },
    secrets::Masked,
    starter::config_text,
    system::{display_path, write_new},
};

/// The last line of a scenario that `init` wrote begins so, and ends with the checksum of the other lines.
const CHECKSUM_LINE: &str =
    "# `webmcp-kit init --only` may replace this file until it is edited. Checksum: ";

fn with_checksum(scenario: &str) -> String {
    format!("{scenario}{CHECKSUM_LINE}{}\n", checksum(scenario))
}

/// Whether `init` wrote this file, and nobody has changed it since.
pub fn is_unedited(path: &Path) -> bool {
    Source::read(path).is_ok_and(|source| {
        source
            .text
            .rsplit_once(CHECKSUM_LINE)
            .is_some_and(|(scenario, stated)| stated.trim() == checksum(scenario))
    })
}

/// Line endings and trailing spaces do not count, since checkouts and editors change them.
fn checksum(scenario: &str) -> String {
    let lines: Vec<&str> = scenario.lines().map(str::trim_end).collect();
    text::checksum(&lines.join("\n"))[..8].into()
}

/// Writes new files, and never over one that exists.
pub struct NewFiles<'a> {
    pub session: &'a Session,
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
        self.write(CONFIG_SCHEMA, &pretty_json(&file_schema(true)))?;
        self.write(SCENARIO_SCHEMA, &pretty_json(&file_schema(false)))?;
        Ok(line_from(&project.root.join("scenarios")).filter(|_| project.has_config()))
    }

    /// Returns whether the file is new.
    pub fn write_draft(&mut self, draft: &Draft, site_line: Option<&str>) -> Fallible<bool> {
        let text = self
            .session
            .secrets
            .mask(draft.clone().on_site(site_line))
            .render(|draft| with_checksum(&draft.text()));
        draft
            .notes
            .iter()
            .for_each(|note| self.session.note(format!("{}: {note}", draft.file())));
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

    pub fn file_named_like(&self, draft: &Draft) -> Option<PathBuf> {
        scenario_named_like(&self.root.join(draft.file()))
    }

    fn write(&mut self, name: &str, content: &str) -> Fallible<bool> {
        self.write_masked(name, &self.session.secrets.mask(content.to_owned()))
    }

    fn write_masked(&mut self, name: &str, content: &Masked<String>) -> Fallible<bool> {
        let path = self.root.join(name);
        let (is_new, shown) = (write_new(&path, content)?, display_path(&path));
        self.session.terminal.print(|lines| {
            lines.line(
                0,
                if is_new {
                    format!("wrote {shown}")
                } else {
                    format!("kept  {shown}, which exists")
                },
            )
        });
        self.written.extend(is_new.then_some(shown));
        Ok(is_new)
    }
}
