//! Finds secrets and sites' addresses in text, in any spelling that a page or a server may have
//! given them.

use std::{borrow::Cow, cmp::Reverse};

use base64::{Engine, prelude::BASE64_STANDARD};
use regex::{Captures, Regex, RegexBuilder};

use super::credentials::Secret;
use crate::model::{SiteUrls, site_root};

/// A shorter value turns up by chance, and masking it would garble the transcript.
const SHORTEST_SECRET: usize = 4;
/// A shorter value is masked only as a whole word, in its own letter case.
const SHORTEST_UNMISTAKABLE: usize = 8;
const COMMON_WORDS: [&str; 12] = [
    "true", "false", "null", "none", "text", "name", "type", "status", "result", "string",
    "object", "button",
];

/// Finds every secret and site address in a text in one pass, and puts its label in its place.
#[derive(Default)]
pub struct Masks {
    /// One group for each label, so that nothing is replaced twice.
    finder: Option<Regex>,
    labels: Vec<String>,
}

pub fn is_too_common(secret: &Secret) -> bool {
    secret.value.chars().count() < SHORTEST_SECRET || COMMON_WORDS.contains(&secret.value.as_str())
}

impl Masks {
    /// `sites` become their templates.
    pub fn new(secrets: &[Secret], sites: &SiteUrls) -> Self {
        let is_site = |secret: &Secret| {
            sites
                .values()
                .any(|site| site_root(site) == secret.value.trim_end_matches('/'))
        };
        // Each entry is the length of its text, its pattern and its label.
        let mut entries: Vec<(usize, String, String)> = Vec::new();
        for secret in secrets
            .iter()
            .filter(|secret| !is_too_common(secret) && !is_site(secret))
        {
            entries.push((
                secret.value.len(),
                secret_pattern(&secret.value),
                secret.label.clone(),
            ));
        }
        for (name, site) in sites {
            let mut add = |address: String, label: String| {
                entries.push((
                    address.len(),
                    format!(r"{}(?-u:\b)", in_any_encoding(&address)),
                    label,
                ))
            };
            add(site_root(site), format!("{{{{sites.{name}}}}}"));
            for (host, port) in site
                .host_str()
                .into_iter()
                .chain(["127.0.0.1", "localhost"])
                .zip(std::iter::from_fn(|| site.port()))
            {
                add(
                    format!("{host}:{port}"),
                    format!("{host}:{{{{sites.{name}.port}}}}"),
                );
            }
        }
        entries.sort_by_key(|(length, ..)| Reverse(*length));
        let groups: Vec<String> = entries
            .iter()
            .map(|(_, pattern, _)| format!("({pattern})"))
            .collect();
        let build = || {
            RegexBuilder::new(&groups.join("|"))
                .size_limit(usize::MAX)
                .build()
                .expect("every character is escaped")
        };
        Self {
            finder: (!groups.is_empty()).then(build),
            labels: entries.into_iter().map(|(.., label)| label).collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.finder.is_none()
    }

    pub fn apply<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let label = |found: &Captures| {
            self.labels[found
                .iter()
                .skip(1)
                .position(|group| group.is_some())
                .unwrap_or_default()]
            .clone()
        };
        self.finder
            .as_ref()
            .filter(|finder| finder.is_match(text))
            .map_or(text.into(), |finder| finder.replace_all(text, label))
    }
}

fn secret_pattern(secret: &str) -> String {
    let spelt = in_any_encoding(secret);
    if secret.chars().count() >= SHORTEST_UNMISTAKABLE {
        return format!("(?i:{spelt})|{}", in_base64(secret).join("|"));
    }
    let edge = |letter: Option<char>| {
        if letter.is_some_and(|letter| letter.is_ascii_alphanumeric()) {
            r"(?-u:\b)"
        } else {
            ""
        }
    };
    format!(
        "{}{spelt}{}",
        edge(secret.chars().next()),
        edge(secret.chars().next_back())
    )
}

/// A pattern for `text` whichever of its characters are escaped for a URL, JSON, HTML or a regular
/// expression.
fn in_any_encoding(text: &str) -> String {
    let of_character = |character: char| {
        if character.is_ascii_alphanumeric() {
            return character.to_string();
        }
        let (plain, code) = (character.to_string(), u32::from(character));
        let percent: String = plain
            .bytes()
            .map(|byte| format!("%(?:25)?{byte:02x}"))
            .collect();
        let unicode: String = plain
            .encode_utf16()
            .map(|unit| format!(r"\\+u{unit:04x}"))
            .collect();
        let short = match character {
            '\n' => r"|\\+n",
            '\r' => r"|\\+r",
            '\t' => r"|\\+t",
            _ => "",
        };
        // Text on screen has its white space collapsed.
        let space = if character.is_whitespace() {
            r"|\+| |"
        } else {
            ""
        };
        format!(
            r"(?:(?i:{percent}|{unicode}|&#0*{code};|&#x0*{code:x};)|&[a-zA-Z]{{2,8}};{short}|\\*{}{space})",
            regex::escape(&plain)
        )
    };
    text.chars().map(of_character).collect()
}

/// Inside a longer text, base64 spells a secret in one of three ways, by where it begins. The
/// letters at each end depend on its neighbours.
fn in_base64(secret: &str) -> Vec<String> {
    let spelling = |offset: usize| {
        let encoded =
            BASE64_STANDARD.encode(["x".repeat(offset).as_bytes(), secret.as_bytes()].concat());
        let own = &encoded[(offset * 8).div_ceil(6)..(offset + secret.len()) * 8 / 6];
        own.replace('+', r"(?:[+-]|%2B)")
            .replace('/', r"(?:[/_]|%2F)")
    };
    (0..3).map(spelling).collect()
}

#[cfg(test)]
mod tests {
    use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
    use proptest::prelude::*;

    use super::*;
    use crate::{model::text, testing::seeded};

    fn scrubbed(secret: &str, sites: &SiteUrls, text: &str) -> String {
        Masks::new(&[Secret::new(secret, "<S>")], sites)
            .apply(text)
            .into()
    }

    #[test]
    fn a_secret_that_begins_with_a_site_is_masked_whole() {
        let sites = SiteUrls::from([("main".into(), "http://127.0.0.1:4000/".parse().unwrap())]);
        let text = "http://127.0.0.1:4000/in?key=abc http://127.0.0.1:4000/a http://127.0.0.1:40001 \
             localhost:4000";
        let expected = "<S> {{sites.main}}/a http://127.0.0.1:40001 localhost:{{sites.main.port}}";
        assert_eq!(
            scrubbed("http://127.0.0.1:4000/in?key=abc", &sites, text),
            expected
        );
    }

    #[test]
    fn a_secret_is_masked_in_html_patterns_base64_and_capitals() {
        let secret = "Zq7.hunter+Key$42&x";
        let mut spellings = vec![
            secret.replace('&', "&amp;"),
            secret.replace('&', "&#38;"),
            regex::escape(secret),
            secret.to_uppercase(),
        ];
        spellings.extend(
            ["", "a:", "ada:"].map(|user| BASE64_STANDARD.encode(format!("{user}{secret}"))),
        );
        for spelling in spellings {
            let masked = scrubbed(secret, &SiteUrls::new(), &spelling);
            assert!(
                masked.contains("<S>") && masked.len() < 14,
                "{spelling} gave {masked}"
            );
        }
    }

    #[test]
    fn a_short_value_garbles_nothing() {
        assert_eq!(scrubbed("20", &SiteUrls::new(), "(200) 20"), "(200) 20");
        assert_eq!(scrubbed("true", &SiteUrls::new(), "true"), "true");
        assert_eq!(
            scrubbed("test", &SiteUrls::new(), "latest test"),
            "latest <S>"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 48, ..seeded() })]

        #[test]
        fn a_secret_is_masked_in_every_encoding(middle in "[ -~éñ😀\n\t]{2,12}") {
            let secret = format!("k{middle}z");
            let json = |text: &str| { let quoted = text::quoted(text); quoted[1..quoted.len() - 1].to_owned() };
            let form: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
            let percent = utf8_percent_encode(&secret, NON_ALPHANUMERIC).to_string();
            let forms = [secret.clone(), json(&secret), json(&json(&secret)), form, percent].join("·");
            prop_assert_eq!(scrubbed(&secret, &SiteUrls::new(), &forms), ["<S>"; 5].join("·"));
        }
    }
}
