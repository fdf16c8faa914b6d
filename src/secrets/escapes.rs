//! Undoes the escaping of a text, and remembers where each character came from.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

/// A way in which a page or a server may have escaped a text.
#[derive(Clone, Copy)]
pub enum Escaping {
    Html,
    Url,
    /// As in JSON and in regular expressions.
    Backslash,
}

impl Escaping {
    /// From the outermost to the innermost, as in a link whose query holds JSON.
    pub const ALL: [Self; 3] = [Self::Html, Self::Url, Self::Backslash];

    /// `None` if the text has no such escape.
    pub fn undo(self, text: &str) -> Option<Unescaped> {
        let (mut unescaped, mut copied) = (Unescaped::default(), 0);
        for escape in self.pattern().find_iter(text) {
            unescaped.text += &text[copied..escape.start()];
            let start = unescaped.text.len();
            unescaped.text += &self.meaning(escape.as_str());
            unescaped.escapes.push(Escape {
                before: escape.range(),
                after: start..unescaped.text.len(),
            });
            copied = escape.end();
        }
        if unescaped.escapes.is_empty() {
            return None;
        }
        unescaped.text += &text[copied..];
        Some(unescaped)
    }

    /// Matches one escaped character.
    fn pattern(self) -> &'static Regex {
        static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
            [
                r"&#?[a-zA-Z0-9]{2,8};",
                r"(?i-u)%[c-f][0-9a-f](?:%[89ab][0-9a-f])+|%[0-7][0-9a-f]",
                r"(?-u)\\u[dD][89abAB]\w\w\\u\w{4}|\\u[0-9a-fA-F]{4}|\\[nrt[:punct:] ]",
            ]
            .map(|pattern| Regex::new(pattern).unwrap())
        });
        &PATTERNS[self as usize]
    }

    fn meaning(self, escape: &str) -> String {
        match self {
            Self::Html => html_escape::decode_html_entities(escape).into(),
            Self::Url => percent_encoding::percent_decode_str(escape)
                .decode_utf8_lossy()
                .into(),
            Self::Backslash => serde_json::from_str(&format!("\"{escape}\""))
                .unwrap_or_else(|_| escape[1..].into()),
        }
    }
}

/// A text with one layer of escapes taken off.
#[derive(Default)]
pub struct Unescaped {
    pub text: String,
    escapes: Vec<Escape>,
}

/// Where one escape stood, and where its character stands now.
struct Escape {
    before: Range<usize>,
    after: Range<usize>,
}

impl Unescaped {
    /// The part of the escaped text that this part came from.
    pub fn source_of(&self, part: Range<usize>) -> Range<usize> {
        self.source_offset(part.start)..self.source_offset(part.end)
    }

    fn source_offset(&self, offset: usize) -> usize {
        let passed = self
            .escapes
            .partition_point(|escape| escape.after.start < offset);
        match self.escapes[..passed].last() {
            Some(escape) => escape.before.end + offset.saturating_sub(escape.after.end),
            None => offset,
        }
    }
}
