//! Guesses which values are ids, so that they can be tried as the input of other tools.

use std::sync::LazyLock;

use regex::{Captures, Regex};

static UUID: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b").unwrap());
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[0-9A-Za-z]+(?:[_-][0-9A-Za-z]+)*").unwrap());

/// Whether it looks drawn by chance: a UUID, or a long run in which letters and digits alternate.
pub fn looks_random(text: &str) -> bool {
    static DAY_AND_HOUR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^\d{4}-\d\d-\d\dT\d\d(:|$)").unwrap());
    let turns = text
        .as_bytes()
        .windows(2)
        .filter(|pair| {
            pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
                || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
        })
        .count();
    UUID.is_match(text)
        || (text.len() >= 12
            && turns >= 4
            && turns * 5 >= text.len()
            && text.contains(|letter: char| letter.is_ascii_digit())
            && !text.contains(' ')
            && !DAY_AND_HOUR.is_match(text))
}

/// Replaces each word of `text` for which `replace` gives another. It also gets the text before it.
pub fn replace_tokens(text: &str, mut replace: impl FnMut(&str, &str) -> Option<String>) -> String {
    TOKEN
        .replace_all(text, |found: &Captures| {
            replace(&found[0], &text[..found.get_match().start()])
                .unwrap_or_else(|| found[0].into())
        })
        .into()
}

pub fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether a number that follows `before` is marked as an id: by `#`, by the word, or by its place in a path.
pub fn marks_id(before: &str) -> bool {
    static MARK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?i:#|[a-z}]/|\bid\b[ :="]*|_id=|\b(?:no\.|nº|number) ?)$|[a-z]Id=$"#)
            .unwrap()
    });
    MARK.is_match(&before[before.floor_char_boundary(before.len().saturating_sub(12))..])
}
