//! The example values that a description gives.

use std::sync::LazyLock;

use regex::Regex;

/// "like" and "como" have other senses, so they count only after a comma or a bracket.
const CUES: &str = r"e\.g\.|such as|for example|for instance|examples?:|\bex\.:?|[,(] ?(?:like|como)|por e[xj]emplo|par exemple|z\. ?B\.|zum Beispiel";
const QUOTED: &str = r#"["'`“„«]([^"'`”“»\n]{1,200})["'`”“»]"#;

/// The values that a description quotes, sets apart on lines of their own, or gives after a cue such as "e.g.".
pub fn examples_in(description: &str) -> Vec<String> {
    static EXAMPLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(
            r"(?:^|[\s(:]){QUOTED}|(?i:{CUES})[,:]?[ ]+([\w#@:/.-]*\w)"
        ))
        .unwrap()
    });
    let inline = EXAMPLE
        .captures_iter(description)
        .filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str().replace(r"\n", "\n")));
    block_example(description)
        .into_iter()
        .chain(inline)
        .filter(|example| !is_layout(example))
        .take(4)
        .collect()
}

/// The examples in those lines of a tool's description that name this parameter.
pub fn examples_for(parameter: &str, description: &str) -> Vec<String> {
    let names_it = |line: &&str| {
        line.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
            .any(|word| word == parameter)
    };
    description
        .lines()
        .filter(names_it)
        .flat_map(examples_in)
        .filter(|example| example != parameter)
        .collect()
}

/// The values that a refusal offers, as in "Choose one of: small, large".
pub fn options_in(message: &str) -> Vec<String> {
    static LIST: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?:.*(?:: | of | are ))([^:]+(?:,| or | \| )[^:]+)$").unwrap()
    });
    static SEPARATOR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r",? or |,? and |,|\|").unwrap());
    let list = LIST
        .captures(message)
        .map_or("", |found| found.get(1).map_or("", |list| list.as_str()));
    let options = SEPARATOR
        .split(list)
        .map(|option| option.trim_matches([' ', '.', '"', '\'', '`', '[', ']', ')']));
    options
        .filter(|option| (1..=40).contains(&option.len()) && option.split(' ').count() <= 3)
        .take(4)
        .map(String::from)
        .collect()
}

/// Those that are both quoted and announced as examples, and so are surely meant as values.
pub fn sure_examples_in(description: &str) -> Vec<String> {
    static EXAMPLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!(r"(?i:{CUES})[,:]?\s+{QUOTED}")).unwrap());
    EXAMPLE
        .captures_iter(description)
        .map(|found| found[1].to_owned())
        .filter(|example| !is_layout(example))
        .collect()
}

/// A fenced block, or the lines after a cue that ends its own line, up to a blank one.
fn block_example(description: &str) -> Option<String> {
    static BLOCK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r"```\w*\n((?s).+?)\n?```|(?i:{CUES}|example[^\n:]*)[,:]? *\n+((?:.+\n?)+)|(?i:examples?:) +(.+(?:\n.+)+)")).unwrap()
    });
    let found = BLOCK.captures(description)?;
    Some(
        found
            .iter()
            .skip(1)
            .flatten()
            .next()?
            .as_str()
            .trim_end()
            .into(),
    )
}

fn is_layout(example: &str) -> bool {
    ["YYYY", "HH:", "XXX", "…", "..."]
        .iter()
        .any(|mark| example.contains(mark))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_example_is_found_by_its_cue() {
        for description in [
            "A part, like chain.",
            "A part. Example: chain",
            "O nome da peça, como chain.",
            "Ein Teil (z. B. chain)",
            "A part, like 'chain'.",
        ] {
            assert_eq!(examples_in(description), ["chain"], "{description}");
        }
        assert!(examples_in("What you would like to find.").is_empty());
    }

    #[test]
    fn an_example_of_several_lines_is_taken_whole() {
        for description in [
            "A table. Example:\nname\nage\n\nUse two lines.",
            "A table:\n```csv\nname\nage\n```",
            r#"A table, e.g. "name\nage"."#,
            "Example: name\nage",
        ] {
            assert_eq!(examples_in(description)[0], "name\nage", "{description}");
        }
    }

    #[test]
    fn a_refusal_may_offer_values() {
        assert_eq!(
            options_in("Error: no such size. Options: small, extra large."),
            ["small", "extra large"]
        );
        assert_eq!(options_in("Choose one of 'a', 'b' or 'c'"), ["a", "b", "c"]);
        assert!(options_in("There is no such bed.").is_empty());
    }

    #[test]
    fn a_quoted_name_is_no_sure_example() {
        assert_eq!(
            sure_examples_in("An id from 'list_books', such as 'BK-104'."),
            ["BK-104"]
        );
    }
}
