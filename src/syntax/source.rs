//! Reads a file that the user wrote, and points into it.

use std::{
    fs,
    io::Read,
    path::{Path, PathBuf},
};

use crate::{
    model::{Failure, Fallible, FileLine, text},
    system::{cannot_read, display_path, utf8_text},
};

const MAX_BYTES: u64 = 2 << 20;

/// A file's text, kept so that a failure can quote its line.
pub struct Source {
    pub path: PathBuf,
    /// The path as the user would type it.
    pub name: String,
    pub text: String,
    /// Where each line begins, so that pointing at one takes no search.
    line_starts: Vec<usize>,
}

impl Source {
    pub fn new(path: &Path, text: &str) -> Self {
        let text = text.trim_start_matches('\u{FEFF}').to_owned();
        let line_starts = [0]
            .into_iter()
            .chain(text.match_indices('\n').map(|(at, _)| at + 1))
            .collect();
        Self {
            path: path.into(),
            name: display_path(path),
            text,
            line_starts,
        }
    }

    pub fn read(path: &Path) -> Fallible<Self> {
        let mut bytes = Vec::new();
        fs::File::open(path)
            .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| cannot_read(path, error))?;
        let name = display_path(path);
        if bytes.len() as u64 > MAX_BYTES {
            return Err(Failure::input(format!(
                "{name} is over the limit of {} MiB",
                MAX_BYTES >> 20
            ))
            .with_help("split it into several files"));
        }
        let text = utf8_text(path, bytes)?;
        Ok(Self::new(path, &text))
    }

    /// Paths in a file are relative to it.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// The lines from the one with this number on. Lines count from 1.
    pub fn lines_from(&self, line: usize) -> std::str::Lines<'_> {
        let start = self.line_starts.get(line.saturating_sub(1)).copied();
        self.text[start.unwrap_or(self.text.len())..].lines()
    }

    pub fn place(&self, line: usize) -> FileLine {
        // A minified file is one long line, and only its start is ever shown.
        let start = self
            .line_starts
            .get(line.saturating_sub(1))
            .copied()
            .unwrap_or(self.text.len());
        let end = self
            .line_starts
            .get(line.max(1))
            .copied()
            .unwrap_or(self.text.len());
        FileLine {
            file: self.name.clone(),
            line: line.max(1),
            excerpt: text::shorten(self.text[start..end].trim_end(), 200),
        }
    }

    /// The first line from `line` on that holds `needle`, or else `line`.
    pub fn find(&self, line: usize, needle: &str) -> FileLine {
        let below = self.lines_from(line).position(|text| text.contains(needle));
        self.place(line.max(1) + below.unwrap_or_default())
    }
}
