//! Plausible values for a parameter, from its name, its format and its pattern.

use jiff::{ToSpan, civil::Date, tz::TimeZone};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use regex::Regex;
use serde_json::Value;

use crate::heuristics::{words, words::Words};

/// Values for each kind of parameter, by a word of its name or by its format. No two kinds share one,
/// so a tool that mixes two parameters up shows it.
const BY_WORD: [(Words, [&str; 4]); 17] = [
    (
        Words("email mail"),
        [
            "orders@example.com",
            "office@example.org",
            "support@example.net",
            "sales@example.com",
        ],
    ),
    (
        Words("phone tel telefone mobile"),
        ["2025550143", "2025550178", "2025550112", "2025550196"],
    ),
    (
        Words("url uri link website"),
        [
            "https://example.com/guide",
            "https://example.org/news",
            "https://example.net/shop",
            "https://example.com/help",
        ],
    ),
    (
        Words("uuid"),
        [
            "00000000-0000-4000-8000-000000000001",
            "00000000-0000-4000-8000-000000000002",
            "00000000-0000-4000-8000-000000000003",
            "00000000-0000-4000-8000-000000000004",
        ],
    ),
    (Words("id"), ["1", "2", "3", "4"]),
    (
        Words("time hora horario"),
        ["19:00", "10:30", "14:00", "12:00"],
    ),
    (
        Words("color colour cor"),
        ["#cc3300", "#0066cc", "#339933", "#663399"],
    ),
    (
        Words("zip postcode postal"),
        ["10001", "94103", "60601", "02108"],
    ),
    (
        Words("city destination location to cidade"),
        ["London", "Paris", "Madrid", "Vienna"],
    ),
    (Words("origin from"), ["Lisbon", "Berlin", "Oslo", "Dublin"]),
    (Words("country"), ["US", "PT", "DE", "JP"]),
    (
        Words("address street"),
        [
            "1 Station Road",
            "22 Mill Lane",
            "5 Market Street",
            "40 Park Avenue",
        ],
    ),
    (
        Words("name nome nombre author guest customer"),
        [
            "Harbour Studio",
            "Maple House",
            "Corner Bakery",
            "North Garden",
        ],
    ),
    (
        Words("title subject label task todo item heading titulo"),
        [
            "Order more paper",
            "Call the supplier",
            "Plan the spring review",
            "Update the price list",
        ],
    ),
    (
        Words("text comment message note notes reason texto"),
        [
            "Please look at this by Friday",
            "The parts arrived today",
            "Agreed on the phone",
            "Check again next week",
        ],
    ),
    (
        Words("body description details content summary descricao"),
        [
            "It began on Monday morning",
            "Two boxes are enough",
            "The old one no longer works",
            "Ask at the front desk",
        ],
    ),
    (Words("query q search keyword term"), ["a", "e", "o", "s"]),
];

/// Makes up values that a person might give.
pub struct SampleValues {
    pub seed: u32,
    /// The day that the page believes it is.
    pub now: jiff::Timestamp,
}

impl SampleValues {
    pub fn texts(&self, name: &str, schema: &Value) -> Vec<String> {
        let format = schema["format"].as_str().unwrap_or_default();
        let words = [words::split(name), words::split(format)].concat();
        let by_word = words
            .iter()
            .rev()
            .filter_map(|word| BY_WORD.iter().find(|(known, _)| known.contains(word)));
        let mut texts = self.dates(name, schema);
        texts.extend(
            by_word
                .take(1)
                .flat_map(|(_, values)| values.map(|value| fit_length(value, schema))),
        );
        // The browser gives a form's time or month a regular expression as its format.
        let pattern = schema["pattern"]
            .as_str()
            .or(format.starts_with('^').then_some(format));
        if let Some(pattern) = pattern.and_then(|pattern| Regex::new(pattern).ok()) {
            texts.extend(["10:30", "19:00"].map(String::from));
            texts.retain(|text| pattern.is_match(text));
            texts.extend(self.matching(pattern.as_str()));
        }
        if texts.is_empty() {
            let subject = words::split(name).join(" ");
            texts.extend(
                ["First", "Second", "Third", "Fourth"]
                    .map(|adjective| fit_length(&format!("{adjective} {subject}"), schema)),
            );
        }
        texts
    }

    /// Days in the near future, and later ones for a parameter that ends a period.
    fn dates(&self, name: &str, schema: &Value) -> Vec<String> {
        if !is_date(name, schema) {
            return Vec::new();
        }
        let today = TimeZone::UTC.to_datetime(self.now).date();
        let first = if words::RANGE_ENDS.occur_in(name) {
            14
        } else {
            7
        };
        let days = (first..first + 4).filter_map(|ahead| today.checked_add(ahead.days()).ok());
        days.map(|day| written_date(day, schema)).collect()
    }

    fn matching(&self, pattern: &str) -> Vec<String> {
        let unanchored = pattern.trim_start_matches('^').trim_end_matches('$');
        // In JavaScript, these classes hold ASCII alone.
        let ascii = unanchored
            .replace(r"\d", "[0-9]")
            .replace(r"\w", "[a-z]")
            .replace(r"\s", "[ ]");
        let Ok(generator) = rand_regex::Regex::compile(&ascii, 4) else {
            return Vec::new();
        };
        let random = StdRng::seed_from_u64(self.seed.into());
        random
            .sample_iter::<String, _>(&generator)
            .take(20)
            .filter(|text| text.is_ascii() && !text.contains(char::is_control))
            .take(4)
            .collect()
    }

    /// Small numbers first, then the bounds. They avoid 0 and 1, which a tool that ignores its
    /// input might use itself.
    pub fn numbers(&self, schema: &Value) -> Vec<Value> {
        let bound = |inclusive: &str, exclusive: &str, inwards: f64| {
            schema[inclusive]
                .as_f64()
                .or(schema[exclusive].as_f64().map(|limit| limit + inwards))
        };
        let (least, most) = (
            bound("minimum", "exclusiveMinimum", 1.0),
            bound("maximum", "exclusiveMaximum", -1.0),
        );
        let small = 2.0 + f64::from(self.seed.wrapping_sub(1) % 3);
        let step = schema["multipleOf"].as_f64().unwrap_or(1.0);
        let middle = least.zip(most).map(|(least, most)| (least + most) / 2.0);
        let numbers = [
            Some(small * step),
            Some((small + 1.0) * step),
            Some((small + 3.0) * step),
            Some((small + 2.0) * step),
            Some((small + 4.0) * step),
            least,
            most,
            middle,
            Some(1.0),
            Some(100.0),
        ];
        numbers.into_iter().flatten().map(number).collect()
    }
}

/// Whether a parameter takes a day, going by its name, its format or its description.
pub fn is_date(name: &str, schema: &Value) -> bool {
    let [format, description] =
        ["format", "description"].map(|key| schema[key].as_str().unwrap_or_default());
    let opening: Vec<&str> = description.split_whitespace().take(4).collect();
    Words("date day dia checkin checkout").occur_in(&format!("{name} {format}"))
        || Words("date").occur_in(&opening.join(" "))
        || description.contains("YYYY-MM-DD")
}

/// Whether it takes text of a certain form, which a name or a word of the site cannot have.
pub fn has_fixed_form(name: &str, schema: &Value) -> bool {
    is_date(name, schema)
        || schema.get("format").is_some()
        || Words("time email mail phone tel url uri color colour zip postcode").end(name)
}

pub fn written_date(day: Date, schema: &Value) -> String {
    if schema["format"] == "date-time" {
        format!("{day}T12:00:00Z")
    } else {
        day.to_string()
    }
}

/// A whole number is written without a fraction.
pub fn number(value: f64) -> Value {
    value.to_string().parse().unwrap_or_default()
}

fn fit_length(text: &str, schema: &Value) -> String {
    let limit = |key: &str| {
        schema[key]
            .as_u64()
            .and_then(|limit| usize::try_from(limit.min(1000)).ok())
    };
    let length = text
        .chars()
        .count()
        .max(limit("minLength").unwrap_or(0))
        .min(limit("maxLength").unwrap_or(usize::MAX));
    text.chars().chain([' ']).cycle().take(length).collect()
}
