//! Knows the shapes of values that change from run to run, and the redactions that hide them.
//!
//! A redaction must hide such a value whole, and at every length that it may come in. One that
//! fits only most values lets two trial runs agree, and the gate then fails on a later day.

use regex::Regex;

/// One entry for a scenario's `redact` key.
#[derive(Clone, Copy)]
pub struct Replacement {
    pub pattern: &'static str,
    pub with: &'static str,
}

/// What changes with the time, even where two quick runs agree.
const FLEETING: [Replacement; 4] = [
    Replacement {
        pattern: r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d+(Z|[+-]\d\d:\d\d)?",
        with: "[time]",
    },
    Replacement {
        pattern: r"\b\d?\d:\d\d:\d\d(\.\d+)?\b",
        with: "[time]",
    },
    // A word may lead into a timestamp, as in `order_1700000000000`, but other digits may not.
    Replacement {
        pattern: r"\b(\w*[A-Za-z_])?1[6-9]\d{11}\b",
        with: "[timestamp]",
    },
    Replacement {
        pattern: r"\b\d+(\.\d+)? ?ms\b",
        with: "[duration]",
    },
];

/// A value that a page or a server makes up by chance.
struct MadeUp {
    /// The replacement's own pattern is wider, since a number loses the zeros at its ends.
    detected_by: &'static str,
    replacement: Replacement,
}

const UUID: &str = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}";

const MADE_UP: [MadeUp; 3] = [
    MadeUp {
        detected_by: UUID,
        replacement: Replacement {
            pattern: UUID,
            with: "[uuid]",
        },
    },
    MadeUp {
        detected_by: r"\b\d+\.\d{12,}\b",
        replacement: Replacement {
            pattern: r"\b\d+\.\d{8,}\b",
            with: "[random]",
        },
    },
    // The digits after a decimal point are no id.
    MadeUp {
        detected_by: r"(^|[^.\w]|\D\.)[0-9a-f]{16,}\b",
        replacement: Replacement {
            pattern: r"\b[0-9a-f]{12,}\b",
            with: "[id]",
        },
    },
];

/// The redactions for the times and durations in `shown`.
pub fn fleeting(shown: &str) -> Vec<Replacement> {
    FLEETING
        .into_iter()
        .filter(|replacement| occurs(replacement.pattern, shown))
        .collect()
}

/// The redactions for the ids and random numbers in `shown`. A constant may look the same, so these
/// are only for a scenario whose runs differ.
pub fn made_up(shown: &str) -> Vec<Replacement> {
    MADE_UP
        .iter()
        .filter(|value| occurs(value.detected_by, shown))
        .map(|value| value.replacement)
        .collect()
}

fn occurs(pattern: &str, text: &str) -> bool {
    compile(pattern).is_match(text)
}

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the patterns are constants")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What a snapshot shows for `later`, under the redactions that were chosen for `seen`.
    fn hidden(seen: &str, later: &str) -> String {
        let mut text = later.to_owned();
        for Replacement { pattern, with } in fleeting(seen).into_iter().chain(made_up(seen)) {
            text = compile(pattern).replace_all(&text, with).into();
        }
        text
    }

    #[test]
    fn a_random_number_is_hidden_whole_at_any_length() {
        for later in ["0.1234567890123456", "0.12345678901234", "1.5234567890123"] {
            assert_eq!(hidden("0.6543210987654321", later), "[random]");
        }
    }

    #[test]
    fn an_id_stays_hidden_when_it_loses_its_leading_zeros() {
        assert_eq!(
            hidden("order 9f86d081884c7d65", "order 6d081884c7d65"),
            "order [id]"
        );
    }

    #[test]
    fn the_tail_of_a_longer_number_is_no_timestamp() {
        let seen = "at 1700000000000, drew 0.6543210987654321";
        assert_eq!(
            hidden(seen, "at 1700000000009, drew 0.1231700000000001"),
            "at [timestamp], drew [random]"
        );
        assert_eq!(hidden(seen, "order_1700000000009"), "[timestamp]");
    }

    #[test]
    fn prices_and_coordinates_stay() {
        let later = "19.99 at 48.858370, 2.294481";
        assert_eq!(hidden("0.6543210987654321", later), later);
    }
}
