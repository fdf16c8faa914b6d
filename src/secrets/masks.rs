//! Finds secrets and sites' addresses in text, in any spelling that a page or a server may have
//! given them.

use std::{borrow::Cow, cmp::Reverse, ops::Range, sync::Arc};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use base64::{Engine, prelude::BASE64_STANDARD};
use indexmap::IndexSet;
use url::Url;

use super::{credentials::Secret, escapes::Escaping};
use crate::model::{SiteUrls, site_root, text};

/// A shorter value turns up by chance, and masking it would garble the transcript.
const SHORTEST_SECRET: usize = 4;
/// A shorter value is masked only as a whole word, in its own letter case.
const SHORTEST_UNMISTAKABLE: usize = 8;
const COMMON_WORDS: [&str; 12] = [
    "true", "false", "null", "none", "text", "name", "type", "status", "result", "string",
    "object", "button",
];

/// Only so many bytes at the end of a spelling are searched for, and the rest is then compared. That
/// keeps a long token as cheap as a short one. Tokens of one kind share their start, not their end.
const SEARCHED_BYTES: usize = 16;
/// A tool's JSON text inside a protocol message is escaped three times over.
const DEEPEST_ESCAPING: usize = 3;

/// Finds every secret and site address in a text, and puts its label in its place.
#[derive(Clone, Default)]
pub struct Masks {
    /// Each has less than half the spellings of the one before, so that adding a secret seldom
    /// rebuilds a large one.
    finders: Vec<Arc<Finder>>,
}

/// One way in which a secret or an address may be written.
#[derive(Clone)]
struct Spelling {
    text: String,
    label: Arc<str>,
    fit: Fit,
}

/// How closely a text must agree with a spelling.
#[derive(Clone, Copy, PartialEq)]
enum Fit {
    AnyCase,
    WholeWord,
    /// No letter or digit follows, since port 4000 is not port 40001.
    EndsWord,
}

struct Finder {
    spellings: Vec<Spelling>,
    endings: AhoCorasick,
}

/// A part of a text that is to be replaced.
struct Found<'a> {
    part: Range<usize>,
    label: &'a str,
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
        let of_secrets = secrets
            .iter()
            .filter(|secret| !is_site(secret))
            .flat_map(secret_spellings);
        let of_sites = sites
            .iter()
            .flat_map(|(name, site)| site_spellings(name, site));
        let mut masks = Self::default();
        masks.add_spellings(of_secrets.chain(of_sites).collect());
        masks
    }

    pub fn add(&mut self, secrets: &[Secret]) {
        self.add_spellings(secrets.iter().flat_map(secret_spellings).collect());
    }

    fn add_spellings(&mut self, mut spellings: Vec<Spelling>) {
        if spellings.is_empty() {
            return;
        }
        while let Some(small) = self
            .finders
            .pop_if(|last| last.spellings.len() <= 2 * spellings.len())
        {
            spellings.splice(..0, small.spellings.iter().cloned());
        }
        self.finders.push(Arc::new(Finder::new(spellings)));
    }

    pub fn is_empty(&self) -> bool {
        self.finders.is_empty()
    }

    /// Of two that overlap, the first and then the longer one gives the label, and both are hidden.
    pub fn apply<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let mut all = self.find(text, &Escaping::ALL, DEEPEST_ESCAPING);
        if all.is_empty() {
            return text.into();
        }
        all.sort_by_key(|found| (found.part.start, Reverse(found.part.end)));
        let (mut masked, mut copied) = (String::new(), 0);
        for Found { part, label } in all {
            if part.start >= copied {
                masked.extend([&text[copied..part.start], label]);
            }
            copied = copied.max(part.end);
        }
        (masked + &text[copied..]).into()
    }

    /// Also looks under up to `depth` layers of these escapings, which are taken off in their order.
    fn find(&self, text: &str, escapings: &[Escaping], depth: usize) -> Vec<Found<'_>> {
        let mut all: Vec<Found> = self
            .finders
            .iter()
            .flat_map(|finder| finder.find(text))
            .collect();
        if depth == 0 || self.is_empty() || !text.contains(['&', '%', '\\']) {
            return all;
        }
        for (position, escaping) in escapings.iter().enumerate() {
            if let Some(unescaped) = escaping.undo(text) {
                let inner = self.find(&unescaped.text, &escapings[position..], depth - 1);
                all.extend(inner.into_iter().map(|found| Found {
                    part: unescaped.source_of(found.part),
                    ..found
                }));
            }
        }
        all
    }
}

impl Finder {
    fn new(spellings: Vec<Spelling>) -> Self {
        let endings = spellings.iter().map(|Spelling { text, .. }| {
            &text.as_bytes()[text.len().saturating_sub(SEARCHED_BYTES)..]
        });
        let endings = AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .build(endings)
            .expect("the limit is over two billion bytes");
        Self { spellings, endings }
    }

    fn find(&self, text: &str) -> Vec<Found<'_>> {
        let whole = |ending: aho_corasick::Match| {
            let spelling = &self.spellings[ending.pattern().as_usize()];
            let part = ending.end().checked_sub(spelling.text.len())?..ending.end();
            spelling.stands_at(text, part.clone()).then(|| Found {
                part,
                label: &spelling.label,
            })
        };
        self.endings
            .find_overlapping_iter(text)
            .filter_map(whole)
            .collect()
    }
}

impl Spelling {
    fn stands_at(&self, text: &str, part: Range<usize>) -> bool {
        let Some(found) = text.get(part.clone()) else {
            return false;
        };
        let is_in_word = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
        let splits_word_at = |offset: usize| {
            text[..offset].ends_with(is_in_word) && text[offset..].starts_with(is_in_word)
        };
        match self.fit {
            Fit::AnyCase => found.eq_ignore_ascii_case(&self.text),
            Fit::WholeWord => {
                found == self.text && !splits_word_at(part.start) && !splits_word_at(part.end)
            }
            Fit::EndsWord => found == self.text && !splits_word_at(part.end),
        }
    }
}

fn secret_spellings(secret: &Secret) -> Vec<Spelling> {
    if is_too_common(secret) {
        return Vec::new();
    }
    let value = &secret.value;
    // A form sends a space as `+`, and text on screen has its white space collapsed.
    let mut texts = IndexSet::from([
        value.clone(),
        value.replace(' ', "+"),
        text::collapse_whitespace(value),
    ]);
    texts.extend(Escaping::Url.undo(value).map(|decoded| decoded.text));
    let fit = if value.chars().count() < SHORTEST_UNMISTAKABLE {
        Fit::WholeWord
    } else {
        texts.insert(value.split_whitespace().collect());
        texts.extend(in_base64(value));
        texts.extend(cut_short(value));
        if !value.is_ascii() {
            texts.extend([value.to_lowercase(), value.to_uppercase()]);
        }
        Fit::AnyCase
    };
    let label: Arc<str> = secret.label.as_str().into();
    texts.retain(|text| text.len() >= SHORTEST_SECRET);
    texts
        .into_iter()
        .map(|text| Spelling {
            text,
            label: label.clone(),
            fit,
        })
        .collect()
}

fn site_spellings(name: &str, site: &Url) -> Vec<Spelling> {
    let spelling = |text: String, label: String| Spelling {
        text,
        label: label.into(),
        fit: Fit::EndsWord,
    };
    let mut spellings = vec![spelling(site_root(site), format!("{{{{sites.{name}}}}}"))];
    if let Some(port) = site.port() {
        for host in site
            .host_str()
            .into_iter()
            .chain(["127.0.0.1", "localhost"])
        {
            spellings.push(spelling(
                format!("{host}:{port}"),
                format!("{host}:{{{{sites.{name}.port}}}}"),
            ));
        }
    }
    spellings
}

/// A long text is shortened before it is masked, which can leave the first words of a secret.
fn cut_short(secret: &str) -> impl Iterator<Item = String> {
    let cuts = secret.match_indices(text::ends_word).map(|(end, _)| end);
    cuts.filter(|end| *end >= SHORTEST_SECRET)
        .map(|end| format!("{}…", &secret[..end]))
}

/// Inside a longer text, base64 spells a secret in one of three ways, by where it begins, and in
/// either of two alphabets. The letters at each end depend on its neighbours.
fn in_base64(secret: &str) -> impl Iterator<Item = String> {
    (0..3).flat_map(move |offset: usize| {
        let encoded = BASE64_STANDARD.encode("x".repeat(offset) + secret);
        let own = &encoded[(offset * 8).div_ceil(6)..(offset + secret.len()) * 8 / 6];
        [own.into(), own.replace('+', "-").replace('/', "_")]
    })
}

#[cfg(test)]
mod tests {
    use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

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
    fn a_secret_of_several_words_is_masked_wherever_its_text_was_shortened() {
        let secret = "purple otter,kettle drum";
        let line = format!("Signed in with {secret} today");
        for limit in "Signed in with p".len()..line.len() {
            let shortened = text::shorten_at_word(&line, limit);
            let masked = scrubbed(secret, &SiteUrls::new(), &shortened);
            assert!(masked.starts_with("Signed in with <S>"), "{masked}");
        }
    }

    #[test]
    fn ten_thousand_secrets_take_little_memory_when_they_come_in_many_lots() {
        let value = |number: usize| {
            ["a", "b"]
                .map(|half| text::checksum(&format!("{number}{half}")))
                .concat()
        };
        let mut masks = Masks::default();
        for lot in 0..100 {
            masks.add(&Vec::from_iter(
                (0..100).map(|n| Secret::new(&value(lot * 100 + n), "<S>")),
            ));
        }
        let bytes: usize = masks
            .finders
            .iter()
            .map(|finder| finder.endings.memory_usage())
            .sum();
        assert!(bytes < 50 << 20 && masks.finders.len() < 8, "{bytes} bytes");
        let all: String = (0..10_001).map(|number| value(number) + " ").collect();
        assert_eq!(
            masks.apply(&all),
            "<S> ".repeat(10_000) + &value(10_000) + " "
        );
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
