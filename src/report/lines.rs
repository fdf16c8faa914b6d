//! Text for terminals and CI logs.

use colored::ColoredString;

use crate::model::text::{one_line, shorten};

const LONGEST_PART: usize = 2000;

/// One line that neither a terminal nor a CI runner takes for a command.
pub fn inert(text: &str) -> String {
    let line = one_line(text)
        .replace("##[", r"##\u005b")
        .replace("##vso[", r"##vso\u005b");
    if line.trim_start().starts_with("::") {
        line.replacen(':', r"\u003a", 1)
    } else {
        line
    }
}

/// Builds text line by line, and makes each part inert as it is added.
#[derive(Default)]
pub struct Lines {
    text: String,
    /// For files, which get no colour wherever the terminal does.
    plain: bool,
}

impl Lines {
    pub fn plain() -> Self {
        Self {
            plain: true,
            ..Self::default()
        }
    }

    pub fn styled(&mut self, indent: usize, parts: impl IntoIterator<Item = ColoredString>) {
        self.text += &" ".repeat(indent);
        for mut part in parts {
            part.input = inert(&shorten(&part.input, LONGEST_PART));
            self.text += &if self.plain {
                part.input
            } else {
                part.to_string()
            };
        }
        self.text.push('\n');
    }

    pub fn line(&mut self, indent: usize, text: impl Into<String>) {
        self.styled(indent, [text.into().into()]);
    }

    pub fn blank(&mut self) {
        self.text.push('\n');
    }

    pub fn into_text(self) -> String {
        self.text
    }
}
