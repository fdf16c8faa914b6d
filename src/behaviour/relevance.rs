//! Decides which changes to the page a scenario records.
//!
//! A text, value or state that changed in place is always recorded, and so is a notice or a row that
//! went. New content, styles and drawings are too, unless the scenario has `keep_effects`. Then they
//! are recorded only if they hold a value of the calls, or if the key names them.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::symbols::without_numbers;
use crate::model::{Change, Delta, Fact, FactKind, PlaceName, result_view};

/// A change that only `keep_effects` could have brought into the snapshot.
#[derive(Debug, Clone, PartialEq)]
pub struct Optional {
    /// The entry of `keep_effects` that would keep it.
    pub key: String,
    /// Changes that share this stand in the same place, so comparing two calls shows what varies there.
    pub slot: String,
    pub value: String,
    /// `None` for a request.
    pub kind: Option<FactKind>,
    /// It belongs to a new row or a new page, or went with an old one.
    pub is_new_content: bool,
}

/// The values that went into the calls and came out of them, in lower case.
#[derive(Default)]
pub struct CallValues {
    /// Every argument so far, and the answer of the call under way.
    current: HashSet<String>,
    arguments: HashSet<String>,
    /// Also every earlier answer.
    all: HashSet<String>,
}

impl CallValues {
    pub fn begin_call(&mut self, args: &Value, result: &Value) {
        let values = |value: &Value| -> Vec<String> {
            result_view::leaves(&json!([value]))
                .iter()
                .flat_map(|(_, leaf)| spellings(&result_view::as_text(leaf)))
                .collect()
        };
        self.current = self
            .arguments
            .iter()
            .cloned()
            .chain(values(args))
            .chain(values(result))
            .collect();
        // Small numbers turn up everywhere, so they count only for their own call.
        self.arguments.extend(
            values(args)
                .into_iter()
                .filter(|value| value.parse::<f64>().is_err()),
        );
        self.all.extend(self.current.iter().cloned());
    }
}

/// A value as a page may spell it: in any letter case, and a colour as the browser does.
fn spellings(value: &str) -> Vec<String> {
    let colour = value
        .strip_prefix('#')
        .filter(|digits| digits.len() == 6)
        .and_then(|digits| u32::from_str_radix(digits, 16).ok());
    let rgb = colour
        .map(u32::to_be_bytes)
        .map(|[_, red, green, blue]| format!("rgb({red}, {green}, {blue})"));
    [value.trim().to_lowercase()]
        .into_iter()
        .chain(rgb)
        .filter(|value| value.len() > 1 || value.parse::<u8>().is_ok_and(|digit| digit > 1))
        .collect()
}

/// Whether one of the values stands in the text as a whole word or number.
fn holds(text: &str, values: &HashSet<String>) -> bool {
    let text = text
        .to_lowercase()
        .replace(',', if text.contains("rgb") { "," } else { "" });
    values.iter().any(|value| {
        let is_numeric = value.parse::<f64>().is_ok();
        let continues = |letter: char| {
            if is_numeric {
                letter.is_ascii_digit() || letter == '.'
            } else {
                letter.is_alphanumeric()
            }
        };
        let value = if value.contains("rgb") {
            value.clone()
        } else {
            value.replace(',', "")
        };
        text.match_indices(&value).any(|(at, _)| {
            !text[..at].ends_with(continues)
                && !text[at + value.len()..]
                    .trim_start_matches(".00")
                    .starts_with(|letter: char| continues(letter) && letter != '.')
        })
    })
}

/// Judges the changes of one step.
pub struct Relevance<'a> {
    pub keep: Option<&'a [String]>,
    pub values: &'a CallValues,
    /// The step led to another address, so nothing on the page has changed in place.
    pub is_new_page: bool,
    pub left_out: Vec<Optional>,
}

impl Relevance<'_> {
    /// The change as it is recorded, if it is.
    pub fn apply(&mut self, Change { mut place, delta }: Change) -> Option<Change> {
        // A lone region's name is the page's own wording, and tells nothing about the call.
        place.retain(|name| {
            self.keep.is_none() || name.is_one_of_many || holds(&name.name, &self.values.all)
        });
        let prefix: String = place.iter().map(|name| format!("{name} › ")).collect();
        let delta = match delta {
            Delta::Added(fact) | Delta::Changed { fact, .. } if fact.kind == FactKind::Notice => {
                Delta::Added(fact)
            }
            Delta::Added(fact) => Delta::Added(self.new_fact(fact, self.is_new_page)?),
            Delta::Changed { fact, .. } if self.is_new_page && !fact.value.is_empty() => {
                Delta::Added(self.new_fact(fact, true)?)
            }
            Delta::SectionAdded(section, facts) => self.new_section(section, facts)?,
            _ if self.is_new_page => return None,
            Delta::Changed { fact, before } if fact.kind > FactKind::Link => Delta::Changed {
                fact: self.style(fact, &prefix)?,
                before,
            },
            Delta::Removed(fact) => {
                let is_kept = holds(&fact.value, &self.values.all)
                    || self.is_named(format!("- {fact}"), "-", &fact, false);
                is_kept.then_some(Delta::Removed(fact))?
            }
            Delta::SectionRemoved(section) if section.is_row() => Delta::SectionRemoved(section),
            Delta::SectionRemoved(section) | Delta::PlaceholderRemoved(section) => {
                let is_kept = holds(&section.name, &self.values.all)
                    || self.is_named(
                        format!("- {section}"),
                        "-",
                        &section_fact(&section),
                        section.is_row(),
                    );
                is_kept.then_some(Delta::SectionRemoved(section))?
            }
            always => always,
        };
        Some(Change { place, delta })
    }

    fn new_section(&mut self, section: PlaceName, facts: Vec<Fact>) -> Option<Delta> {
        let facts: Vec<Fact> = facts
            .into_iter()
            .filter_map(|fact| self.new_fact(fact, true))
            .collect();
        let is_kept = holds(&section.name, &self.values.current)
            || facts
                .iter()
                .any(|fact| holds(&fact.value, &self.values.current))
            || self.is_named(
                format!("+ {section}"),
                "+",
                &section_fact(&section),
                section.is_row() || self.is_new_page,
            );
        is_kept.then_some(Delta::SectionAdded(section, facts))
    }

    fn new_fact(&mut self, fact: Fact, is_new_content: bool) -> Option<Fact> {
        let holds_value =
            fact.kind != FactKind::Drawing && holds(&fact.value, &self.values.current);
        if matches!(fact.kind, FactKind::InlineStyle | FactKind::ComputedStyle) {
            return holds_value.then_some(fact);
        }
        let key = if fact.subject.starts_with("column") || fact.kind == FactKind::Drawing {
            fact.topic()
        } else {
            fact.to_string()
        };
        (holds_value || self.is_named(key, "+", &fact, is_new_content)).then_some(fact)
    }

    /// A style sheet's colours are the designer's to change, so a key that names no property keeps
    /// only the fact that the looks changed.
    fn style(&mut self, fact: Fact, prefix: &str) -> Option<Fact> {
        if (fact.kind != FactKind::Drawing && holds(&fact.value, &self.values.current))
            || self.is_named(format!("{prefix}{}", fact.topic()), prefix, &fact, false)
        {
            return Some(fact);
        }
        let restyled = Fact {
            kind: FactKind::ComputedStyle,
            property: "looks".into(),
            value: "changed".into(),
            ..fact
        };
        (fact.kind == FactKind::ComputedStyle
            && self.is_named(
                format!("{prefix}{}", restyled.topic()),
                "looks",
                &restyled,
                false,
            ))
        .then_some(restyled)
    }

    fn is_named(&mut self, key: String, slot: &str, fact: &Fact, is_new_content: bool) -> bool {
        let slot = format!("{slot} {}", fact.topic());
        self.keeps(Optional {
            key: without_numbers(&key),
            slot,
            value: without_numbers(&fact.value),
            kind: Some(fact.kind),
            is_new_content,
        })
    }

    pub fn keeps(&mut self, optional: Optional) -> bool {
        let is_kept = self
            .keep
            .is_none_or(|entries| entries.iter().any(|entry| optional.key.contains(entry)));
        if !is_kept {
            self.left_out.push(optional);
        }
        is_kept
    }
}

/// A row stands for its text, and a region for being there.
fn section_fact(section: &PlaceName) -> Fact {
    let kind = if section.is_row() {
        FactKind::Text
    } else {
        FactKind::Presence
    };
    Fact {
        kind,
        subject: section.role.clone(),
        property: String::new(),
        value: section.name.clone(),
        element: String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{behaviour::outline_changes, testing::outline};

    fn recorded(keep: Option<&[&str]>, before: &str, after: &str) -> Vec<String> {
        let keep: Option<Vec<String>> =
            keep.map(|entries| entries.iter().map(ToString::to_string).collect());
        let mut values = CallValues::default();
        values.begin_call(&json!({"name": "Kale", "amount": 1200}), &json!("Done"));
        let mut relevance = Relevance {
            keep: keep.as_deref(),
            values: &values,
            is_new_page: false,
            left_out: Vec::new(),
        };
        let changes = outline_changes(&outline(before), &outline(after));
        changes
            .into_iter()
            .filter_map(|change| relevance.apply(change))
            .map(|change| change.to_string())
            .collect()
    }

    const EMPTY: &str = "<table><tr role='row'><td column='Name'>Nothing yet</td></tr></table>";
    const ONE_ROW: &str = "<table><tr role='row'><td column='Name'>Kale</td><td \
                           column='Price'>$1,200.00</td><td \
                           column='Queue'>General</td></tr></table>";

    #[test]
    fn a_scenario_with_no_key_records_all_new_content() {
        assert_eq!(
            recorded(None, EMPTY, ONE_ROW),
            [
                r#"- row "Nothing yet""#,
                r#"+ row "Kale" with column "Price": "$1,200.00", column "Queue": "General""#
            ]
        );
    }

    #[test]
    fn with_the_key_only_what_holds_a_value_of_the_call_is_recorded() {
        assert_eq!(
            recorded(Some(&[]), EMPTY, ONE_ROW),
            [r#"+ row "Kale" with column "Price": "$1,200.00""#]
        );
    }

    #[test]
    fn the_key_keeps_what_it_names() {
        assert!(recorded(Some(&["column \"Queue\""]), EMPTY, ONE_ROW)[0].contains("General"));
    }

    #[test]
    fn a_text_that_changed_in_place_is_always_recorded() {
        assert_eq!(
            recorded(Some(&[]), "<p>One bag</p>", "<p>Two bags</p>").len(),
            1
        );
    }

    #[test]
    fn a_colour_is_recorded_only_as_far_as_the_key_asks() {
        let lines = |keep: &[&str]| {
            recorded(
                Some(keep),
                "<p color='red'>Pea</p>",
                "<p color='blue'>Pea</p>",
            )
        };
        assert!(lines(&[]).is_empty());
        assert_eq!(lines(&["\"Pea\" looks"]), [r#""Pea" looks: "changed""#]);
        assert_eq!(lines(&["\"Pea\" color"]), [r#""Pea" color: "blue""#]);
    }

    #[test]
    fn a_value_counts_only_as_a_whole_word_or_number() {
        let values = ["pea", "12"].map(String::from).into();
        assert!(
            holds("Sweet pea.", &values) && holds("12px", &values) && holds("It is 12.", &values)
        );
        assert!(!holds("Peach", &values) && !holds("112 and 0.12", &values));
    }
}
