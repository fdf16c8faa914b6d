//! Reads a file that the user wrote, and points into it.

use std::{
    fs,
    io::Read,
    path::{Path, PathBuf},
};

use serde::de::DeserializeOwned;
use serde_saphyr::{Error, UserMessageFormatter};

use crate::{
    model::{Failure, Fallible, Place, text},
    system::{cannot_read, display_path, has_extension},
};

const MAX_BYTES: u64 = 2 << 20;
const MAX_DEPTH: usize = 64;
const MAX_ALIASED_VALUES: usize = 100_000;
const MAX_EXPANDED_BYTES: usize = 16 << 20;

pub struct Source {
    pub path: PathBuf,
    pub name: String,
    text: String,
}

impl Source {
    pub fn read(path: &Path) -> Fallible<Self> {
        let mut bytes = Vec::new();
        fs::File::open(path)
            .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| cannot_read(path, error))?;
        let name = display_path(path);
        if bytes.len() as u64 > MAX_BYTES {
            return Err(Failure::input(format!("{name} is over the limit of {} MiB", MAX_BYTES >> 20))
                .with_help("split it into several files"));
        }
        match String::from_utf8(bytes) {
            Ok(text) => Ok(Self { path: path.into(), name, text: text.trim_start_matches('\u{FEFF}').into() }),
            Err(error) => {
                let line = error.as_bytes()[..error.utf8_error().valid_up_to()].split(|byte| *byte == b'\n').count();
                let place = Place { file: name, line, excerpt: String::new() };
                Err(Failure::input("this file is not UTF-8").with_help("save it as UTF-8").at(place))
            }
        }
    }

    /// Paths in a file are relative to it.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    pub fn place(&self, line: usize) -> Place {
        let line = line.max(1);
        let excerpt = text::shorten(self.text.lines().nth(line - 1).unwrap_or_default().trim_end(), 200);
        Place { file: self.name.clone(), line, excerpt }
    }

    /// The first line from `line` on that holds `needle`, or else `line`.
    pub fn find(&self, line: usize, needle: &str) -> Place {
        let below = self.text.lines().skip(line.saturating_sub(1)).position(|text| text.contains(needle));
        self.place(line.max(1) + below.unwrap_or_default())
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Fallible<T> {
        let options = serde_saphyr::options! {
            strict_booleans: true,
            leading_zero_numbers_as_strings: true,
            with_snippet: false,
            budget: serde_saphyr::budget! {
                max_depth: MAX_DEPTH,
                max_total_scalar_bytes: MAX_EXPANDED_BYTES,
                enforce_alias_anchor_ratio: false,
            },
            alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_ALIASED_VALUES },
        };
        serde_saphyr::from_str_with_options(&self.text, options).map_err(|error| self.explain(&error))
    }

    fn explain(&self, error: &Error) -> Failure {
        let line = error.location().and_then(|location| usize::try_from(location.line()).ok()).unwrap_or(1);
        if let Some(marker) = self.text.lines().position(|line| line.starts_with("<<<<<<<")) {
            return Failure::input("this file has a merge conflict")
                .with_help("keep one side, and remove the markers")
                .at(self.place(marker + 1));
        }
        let place = self.place(line);
        let rendered = error.render_with_formatter(&UserMessageFormatter);
        let cause = rendered.split(" at line ").next().unwrap_or_default();
        // The parser blames the line on which a value began, which may be before the tab.
        let has_tab = |text: &str| text.trim_start_matches(' ').starts_with('\t');
        let tabbed = self.text.lines().enumerate().skip(place.line - 1).find(|(_, text)| has_tab(text));
        if let Some((index, _)) = tabbed
            .filter(|(index, _)| !has_extension(&self.path, &["json"]) && (index + 1 == line || cause.contains("tab")))
        {
            return Failure::input("this line is indented with a tab")
                .with_help("indent with spaces")
                .at(self.place(index + 1));
        }
        let before_template = place.excerpt.split_once("{{").map(|(before, _)| before);
        let failure = match error.original_error() {
            Error::SerdeUnknownField { field, expected, .. } => {
                Failure::input(text::unknown("key", field, expected.iter().copied().filter(|key| *key != "$schema")))
            }
            Error::DuplicateMappingKey { .. } => Failure::input(cause).with_help("keep one of the two"),
            Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. } => {
                Failure::input(format!("this file is over a limit: {cause}")).with_help(format!(
                    "nest at most {MAX_DEPTH} deep, and let aliases repeat at most {MAX_ALIASED_VALUES} values"
                ))
            }
            _ if before_template.is_some_and(|before| before.matches(['"', '\'']).count() % 2 == 0) => {
                Failure::input("YAML reads an unquoted `{{…}}` as a mapping")
                    .with_help(r#"put the value in quotes: "{{env.NAME}}""#)
            }
            _ if place.excerpt.contains(": #") => {
                Failure::input(cause).with_help(r##"`#` begins a comment; put the value in quotes: "#id""##)
            }
            _ => Failure::input(cause),
        };
        failure.at(place)
    }
}
