//! Small text helpers for messages.

use std::fmt::Write;

/// Characters that move the cursor, reorder text or take no room.
pub fn is_hidden(character: char) -> bool {
    character.is_control()
        || matches!(character,
            '\u{200B}' | '\u{2028}'..='\u{202E}' | '\u{2060}'..='\u{2069}' | '\u{FEFF}'
            | '\u{FFFE}' | '\u{FFFF}' | '\u{E0000}'..='\u{E007F}')
}

/// One inert line: hidden characters become JSON escapes, so JSON text stays valid.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' => line.push_str("\\n"),
            hidden if is_hidden(hidden) => {
                for unit in hidden.encode_utf16(&mut [0; 2]) {
                    let _ = write!(line, "\\u{unit:04x}");
                }
            }
            plain => line.push(plain),
        }
    }
    line
}

pub fn shorten(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}… ({} bytes in all)", &text[..end], text.len()),
        None => text.to_owned(),
    }
}

/// Whether [`shorten_at_word`] may cut a text before this character.
pub fn ends_word(letter: char) -> bool {
    letter.is_whitespace() || letter == ','
}

/// Cuts only between words, where masking can still recognise the start of a secret.
pub fn shorten_at_word(text: &str, limit: usize) -> String {
    let mut rest = text.char_indices().skip(limit);
    match rest.find(|(_, letter)| ends_word(*letter)) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// FNV-1a. The standard library's hash may change between releases, and stored files must not.
pub fn checksum(text: &str) -> String {
    let hash = text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash: u64, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    });
    format!("{hash:016x}")
}

/// A part of a file's name. `text` may come from a page, so only its letters and digits are kept.
pub fn slug(text: &str) -> String {
    let parts = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let slug = parts
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("-")
        .to_lowercase();
    slug[..slug.floor_char_boundary(80)].into()
}

pub fn collapse_whitespace(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

pub fn count(amount: usize, noun: &str) -> String {
    format!("{amount} {noun}{}", if amount == 1 { "" } else { "s" })
}

pub fn list<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.as_ref().into()).collect();
    if items.is_empty() {
        "none".into()
    } else {
        items.join(", ")
    }
}

pub fn closest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    known
        .into_iter()
        .map(|name| {
            (
                strsim::normalized_damerau_levenshtein(&word, &name.to_lowercase()),
                name,
            )
        })
        .filter(|(likeness, _)| *likeness >= 0.5)
        .max_by(|left, right| left.0.total_cmp(&right.0))
        .map(|(_, name)| name)
}

/// The message for a word that is not among the `known` ones.
pub fn unknown<'a>(noun: &str, word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    match closest(word, known.iter().copied()) {
        Some(name) => format!("unknown {noun} `{word}`; did you mean `{name}`?"),
        None => format!("unknown {noun} `{word}`; known: {}", list(known)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_line_leaves_nothing_that_a_terminal_obeys() {
        assert_eq!(
            one_line("é\n\x1b[2J\u{9b}\u{202e}"),
            r"é\n\u001b[2J\u009b\u202e"
        );
    }

    #[test]
    fn unknown_suggests_only_a_near_word() {
        assert!(unknown("key", "stpes", ["steps", "site"]).ends_with("`steps`?"));
        assert!(unknown("key", "banana", ["steps", "site"]).ends_with("known: steps, site"));
    }
}
