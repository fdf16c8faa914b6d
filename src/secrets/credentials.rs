//! Secrets, and how a credential is recognised inside a value.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use url::Url;

use crate::{
    heuristics::words,
    model::{fields_in, result_view, strings_in},
};

/// A shorter cookie or stored value is a preference, and masking it would garble the output.
pub const SHORTEST_TOKEN: usize = 16;

/// A value that no output may show.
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

    /// Its label is the template that gives the value back.
    pub fn of_variable(name: &str, value: &str) -> Self {
        Self::new(value, format!("{{{{env.{name}}}}}"))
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
    let words = words::split(key);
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
