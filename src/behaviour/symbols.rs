//! Works on the numbers of the symbols that stand for made-up values.

use std::{collections::HashMap, sync::LazyLock};

use indexmap::IndexSet;
use regex::{Captures, Regex};

static NUMBERED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"<(id|time) \d+>").unwrap());

/// Numbers the symbols in the order in which they show, so that what is left out has no say in that.
pub fn renumber_symbols(text: &str) -> String {
    let mut seen: HashMap<String, IndexSet<String>> = HashMap::new();
    let renumber = |found: &Captures| {
        format!(
            "<{} {}>",
            &found[1],
            seen.entry(found[1].into())
                .or_default()
                .insert_full(found[0].into())
                .0
                + 1
        )
    };
    NUMBERED.replace_all(text, renumber).into()
}

/// A line without the numbers of its symbols, which depend on what came before it.
pub fn without_numbers(line: &str) -> String {
    NUMBERED.replace_all(line, "<$1>").into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn symbols_are_numbered_as_they_first_show() {
        assert_eq!(
            super::renumber_symbols("<id 7> <time 3> <id 0> <id 7>"),
            "<id 1> <time 1> <id 2> <id 1>"
        );
    }
}
