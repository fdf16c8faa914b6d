//! Parses YAML, and explains its errors in terms of what people get wrong.

use std::sync::LazyLock;

use regex::Regex;
use serde::de::DeserializeOwned;
use serde_saphyr::{
    Error, UserMessageFormatter,
    granit_parser::{Event, Parser, ScalarStyle},
};

use super::source::Source;
use crate::{
    model::{Failure, Fallible, text},
    system::has_extension,
};

const MAX_DEPTH: usize = 64;
const MAX_ALIASED_VALUES: usize = 100_000;
const MAX_EXPANDED_BYTES: usize = 16 << 20;
/// Far more than a file within the limit on size can hold without aliases.
const MAX_VALUES: usize = 2_000_000;

/// Spaces that word processors and web pages put in, and that YAML takes for letters.
const FALSE_SPACES: [char; 4] = ['\u{A0}', '\u{202F}', '\u{2007}', '\u{3000}'];

pub fn parse_yaml<T: DeserializeOwned>(source: &Source) -> Fallible<T> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_nodes: MAX_VALUES,
            max_events: 2 * MAX_VALUES,
            max_total_scalar_bytes: MAX_EXPANDED_BYTES,
            enforce_alias_anchor_ratio: false,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_ALIASED_VALUES },
    };
    let parsed = serde_saphyr::from_str_with_options(&source.text, options)
        .map_err(|error| pasted_debris(source).unwrap_or_else(|| explain(source, &error)))?;
    text_cut_by_hash(source).map_or(Ok(parsed), Err)
}

/// In `$contains: Order #12 placed`, YAML takes `#12 placed` for a comment, and the check would pass on
/// any order. People put a space after the `#` of a comment, so one without it may be a part of the text.
/// A setting at the top of a file, such as `timeout`, is no free text.
fn text_cut_by_hash(source: &Source) -> Option<Failure> {
    static CUT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^ (#[^\s#].*)").unwrap());
    let mut depth = 0;
    for (event, span) in Parser::new_from_str(&source.text).map_while(Result::ok) {
        match event {
            Event::MappingStart { .. } | Event::SequenceStart { .. } => depth += 1,
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => depth -= 1,
            Event::Scalar {
                value,
                style: ScalarStyle::Plain { .. },
                ..
            } if depth > 1 => {
                let rest = &source.text[span.end.byte_offset()?..];
                if let Some(cut) = CUT.captures(rest)
                    && !value.is_empty()
                    && serde_json::from_str::<serde_json::Value>(&value).is_err()
                {
                    let comment = cut[1].trim_end();
                    let message = format!(
                        "YAML reads `{comment}` as a comment, so this value is only `{value}`"
                    );
                    let help = format!(
                        "put it in quotes: {}; \
                         or, if it is a comment, put a space after the `#`",
                        text::quoted(&format!("{value} {comment}"))
                    );
                    return Some(
                        Failure::input(message)
                            .with_help(help)
                            .at(source.place(span.end.line())),
                    );
                }
            }
            _ => {}
        }
    }
    None
}

/// What a merge or a paste leaves in a file. The parser would blame something else.
fn pasted_debris(source: &Source) -> Option<Failure> {
    static FALSE_SPACE: LazyLock<Regex> = LazyLock::new(|| {
        let spaces = String::from_iter(FALSE_SPACES);
        Regex::new(&format!(
            r"^[ -]*([{spaces}])|^[ -]*[\w$]+:(?: *\{{[^\x22']*[:,{{]| *\{{)?([{spaces}])"
        ))
        .unwrap()
    });
    static COMMENT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"^(?:[^"/]|"(?:[^"\\]|\\.)*")*/[/*]"#).unwrap());
    source.text.lines().enumerate().find_map(|(index, line)| {
        let failure = if line.starts_with("<<<<<<<") {
            Failure::input("this file has a merge conflict")
                .with_help("keep one side, and remove the markers")
        } else if line.starts_with("```") || line.starts_with("~~~") {
            Failure::input("this line is a Markdown code fence, not YAML")
                .with_help("remove the fences that were pasted with the text")
        } else if has_extension(&source.path, &["json"]) && COMMENT.is_match(line) {
            Failure::input("this line has a comment, which JSON does not allow")
                .with_help("remove it, or write the file as YAML, where `#` begins a comment")
        } else {
            let space = FALSE_SPACE.find(line)?.as_str().chars().next_back()?;
            Failure::input(format!(
                "this line has a no-break space (U+{:04X}) where YAML needs a plain one",
                u32::from(space)
            ))
            .with_help(
                "replace it with a plain space; text that is copied from a web page often has them",
            )
        };
        Some(failure.at(source.place(index + 1)))
    })
}

fn explain(source: &Source, error: &Error) -> Failure {
    let rendered = error.render_with_formatter(&UserMessageFormatter);
    let (cause, position) = rendered.split_once(" at line ").unwrap_or((&rendered, ""));
    let stated: String = position.chars().take_while(char::is_ascii_digit).collect();
    let located = || usize::try_from(error.location()?.line()).ok();
    let line = stated.parse().ok().or_else(located).unwrap_or(1);
    if let Some(failure) = tab_indentation(source, line, cause) {
        return failure;
    }
    // A matcher is blamed as a whole, and its message names the operator at fault.
    let operator = cause.split('`').nth(1).filter(|word| word.starts_with('$'));
    let place = operator.map_or_else(
        || source.place(line),
        |operator| source.find(line, operator),
    );
    let before_template = place.excerpt.split_once("{{").map(|(before, _)| before);
    let failure = match error.original_error() {
        Error::SerdeUnknownField {
            field, expected, ..
        } if field == "keep_effects" || (field == "user" && expected.contains(&"username")) => {
            Failure::input(format!("the key `{field}` is of an earlier release"))
                .with_help("run `webmcp-kit upgrade`")
        }
        Error::SerdeUnknownField {
            field, expected, ..
        } => Failure::input(text::unknown(
            "key",
            field,
            expected.iter().copied().filter(|key| *key != "$schema"),
        )),
        Error::DuplicateMappingKey { .. } => Failure::input(cause).with_help("keep one of the two"),
        Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. } => {
            Failure::input(format!("this file is over a limit: {cause}")).with_help(format!(
                "nest at most {MAX_DEPTH} deep, and let aliases repeat at most \
                 {MAX_ALIASED_VALUES} values"
            ))
        }
        _ if before_template.is_some_and(|before| before.matches(['"', '\'']).count() % 2 == 0) => {
            Failure::input("YAML reads an unquoted `{{…}}` as a mapping")
                .with_help(r#"put the value in quotes: "{{env.NAME}}""#)
        }
        _ if place.excerpt.contains(": #") => Failure::input(cause)
            .with_help(r##"`#` begins a comment; put the value in quotes: "#id""##),
        _ if cause.contains("null") || cause.contains("unit") => {
            blank_key(&place.excerpt).unwrap_or_else(|| Failure::input(cause))
        }
        _ => Failure::input(cause),
    };
    failure.at(place)
}

/// YAML reads a key with nothing after it as null.
fn blank_key(line: &str) -> Option<Failure> {
    static BLANK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"([\w$-]+):\s*(?:[,}]|$|#)").unwrap());
    let key = &BLANK.captures(line)?[1];
    Some(
        Failure::input(format!("`{key}` has no value"))
            .with_help("give it one, or remove the key; to expect null, write `null`"),
    )
}

/// The parser blames the line on which a value began, which may be before the tab.
fn tab_indentation(source: &Source, line: usize, cause: &str) -> Option<Failure> {
    let below = source
        .lines_from(line)
        .position(|text| text.trim_start_matches(' ').starts_with('\t'))?;
    let is_the_cause =
        !has_extension(&source.path, &["json"]) && (below == 0 || cause.contains("tab"));
    is_the_cause.then(|| {
        Failure::input("this line is indented with a tab")
            .with_help("indent with spaces")
            .at(source.place(line.max(1) + below))
    })
}
