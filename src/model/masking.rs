//! What reports and snapshots must hide: secrets, and values that change from run to run.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use url::Url;

use super::{
    json::{fields_in, strings_in},
    result_view, text,
};

#[derive(Debug, Clone, PartialEq)]
pub struct Secret {
    pub value: String,
    /// What stands for it, such as `{{env.PASSWORD}}`.
    pub label: String,
}

impl Secret {
    pub fn new(value: &str, label: impl Into<String>) -> Self {
        Self {
            value: value.trim().into(),
            label: label.into(),
        }
    }

    pub fn password_of(url: &Url) -> Option<Self> {
        Some(Self::new(
            &percent_encoding::percent_decode_str(url.password()?).decode_utf8_lossy(),
            "[password]",
        ))
    }
}

/// The credentials inside a value, each as what it is and its text. A key's name or a token's shape
/// gives them away.
pub fn credentials_in(value: &Value) -> Vec<(String, String)> {
    static JWT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"eyJ[\w+/-]{8,}\.eyJ[\w+/-]{4,}\.[\w+/-]*").unwrap());
    let mut found = Vec::new();
    for text in strings_in(value) {
        found.extend(
            JWT.find_iter(text)
                .map(|token| ("a signed token".into(), token.as_str().into())),
        );
        found.extend(
            result_view::as_structure(text)
                .iter()
                .flat_map(credentials_in),
        );
    }
    for (key, field) in fields_in(value) {
        if let Some(text) = field.as_str().filter(|text| is_credential(key, text)) {
            found.push((format!("the field `{key}`"), text.into()));
        }
    }
    found
}

fn is_credential(key: &str, text: &str) -> bool {
    let words = text::words(key);
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let shortest = match words[..] {
        [.., "password" | "passwd" | "passphrase" | "senha"] => 6,
        [
            ..,
            "access" | "refresh" | "auth" | "session" | "id" | "bearer" | "api",
            "token",
        ]
        | [.., "api" | "secret" | "private", "key"]
        | [.., "secret" | "apikey"] => 12,
        ["token" | "jwt"] => 20,
        _ => return false,
    };
    let is_placeholder = text.contains([' ', '<', '*', '•', '…'])
        || text.contains("{{")
        || ["required", "optional", "string", "hidden", "redacted"]
            .iter()
            .any(|word| text.to_lowercase().contains(word));
    text.len() >= shortest && !is_placeholder
}

/// Something that changes from run to run, and what to show in its stead.
#[derive(Debug, Clone)]
pub enum Redaction {
    Pattern(Regex, String),
    Path(Vec<PathStep>, String),
}

#[derive(Debug, Clone, PartialEq)]
pub enum PathStep {
    /// A field's name, or an item's position.
    Key(String),
    /// `*`
    Every,
    /// `..`
    AnyDepth,
}

/// Reads the part of JSONPath that `redact` supports. Anything else could never match, and is
/// refused.
pub fn parse_result_path(written: &str) -> Result<Vec<PathStep>, String> {
    static STEP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^(\.\.|\.)?(?:\[(\d+|\*)\]|\['([^']+)'\]|\["([^"]+)"\]|([^.\[\]]+))"#)
            .unwrap()
    });
    let refuse = || {
        format!(
            "the path `{written}` can never match; write one such as `$.order.id`, `$.items[*].id` or `$..id`"
        )
    };
    let mut rest = written
        .trim()
        .strip_prefix('$')
        .filter(|rest| rest.starts_with(['.', '[']))
        .unwrap_or(written.trim());
    let mut steps = Vec::new();
    while !rest.is_empty() {
        let found = STEP.captures(rest).ok_or_else(refuse)?;
        steps.extend(
            found
                .get(1)
                .filter(|dots| dots.len() == 2)
                .map(|_| PathStep::AnyDepth),
        );
        let key = found
            .iter()
            .skip(2)
            .flatten()
            .next()
            .map_or("", |key| key.as_str());
        steps.push(if key == "*" {
            PathStep::Every
        } else {
            PathStep::Key(key.into())
        });
        rest = &rest[found.get_match().end()..];
    }
    if steps.is_empty() || written.trim() == "$" {
        Err(refuse())
    } else {
        Ok(steps)
    }
}
