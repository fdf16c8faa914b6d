//! One change to what a page shows, placed by the rows and regions that a person would name.

use std::{collections::HashSet, fmt};

use serde_json::{Value, json};

use super::text::{
    quoted, {self},
};

/// What kind of thing a fact is about. Later kinds say less about what a call did.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum FactKind {
    /// A message that comes and goes by itself.
    Notice,
    #[default]
    Text,
    /// A field's value, or a state such as `checked`.
    State,
    /// Something with no text is there, such as a picture or a layer.
    Presence,
    Link,
    InlineStyle,
    Drawing,
    ComputedStyle,
}

/// One thing that an element shows, such as its text, a field's value or a link's address.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Fact {
    pub kind: FactKind,
    /// Such as `column "Status"` or `button`. Plain text has none.
    pub subject: String,
    /// Such as `href`. Text has none.
    pub property: String,
    pub value: String,
    /// Such as `p#clock`. It is never recorded, and lets `ignore_effects` name text that has no subject.
    pub element: String,
    /// The heading of its column, the name of its field, or the text beside a bare number.
    pub label: String,
    /// The keys of a locator that finds its element.
    pub locator: Value,
    /// It is the text of a button.
    pub is_on_control: bool,
    /// It stands in an element with the role `alert`.
    pub is_alert: bool,
    /// A `fill` or a `select` step has set it.
    pub is_typed: bool,
}

impl Fact {
    /// What it is about, such as `link href`.
    pub fn topic(&self) -> String {
        format!("{} {}", self.subject, self.property).trim().into()
    }

    /// The fields of an `expect` step that passes while the page shows this text.
    pub fn check(&self) -> Value {
        let is_unique = self.locator["css"]
            .as_str()
            .is_some_and(|css| css.starts_with('#'))
            || self.locator["role"] == "status";
        if !is_unique {
            return json!({"by_text": self.value, "exact": true});
        }
        let mut fields = self.locator.clone();
        // A short text, such as a count, is easily a part of another.
        fields["text"] = if self.value.len() < 12 {
            json!(self.value)
        } else {
            json!({"$contains": self.value})
        };
        fields
    }

    /// Its topic, and then `value`.
    pub fn with_value(&self, value: &str) -> String {
        match self.topic() {
            topic if self.kind == FactKind::Presence => topic,
            topic if topic.is_empty() => value.into(),
            topic => format!("{topic}: {value}"),
        }
    }
}

impl fmt::Display for Fact {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.with_value(&quoted(&self.value)))
    }
}

/// A row or a region.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct PlaceName {
    /// `row`, or a region's role.
    pub role: String,
    pub name: String,
    /// All the texts of a row. Any of them may be what an earlier run called it.
    pub texts: Vec<String>,
}

/// Rows that stand together.
#[derive(Debug, Clone, PartialEq)]
pub struct RowList {
    pub rows: Vec<PlaceName>,
    /// The names of the rows that it had before the action, if it had any.
    pub before: Vec<String>,
}

/// What a page held around one action.
#[derive(Debug, Clone, Default)]
pub struct PageContents {
    /// Its texts and labels.
    pub before: HashSet<String>,
    pub after: HashSet<String>,
    pub lists: Vec<RowList>,
}

impl PlaceName {
    pub fn is_row(&self) -> bool {
        self.role == "row"
    }
}

impl fmt::Display for PlaceName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.role, quoted(&self.name))
    }
}

/// What came, went or changed.
#[derive(Debug, Clone, PartialEq)]
pub enum Delta {
    Added(Fact),
    Removed(Fact),
    Changed {
        fact: Fact,
        before: String,
    },
    SectionAdded(PlaceName, Vec<Fact>),
    SectionRemoved(PlaceName),
    /// A lone row, such as "Nothing here yet", made way for others.
    PlaceholderRemoved(PlaceName),
    /// The names of the rows, in their new order.
    Reordered(Vec<String>),
}

/// A delta, and the rows and regions around it, outermost first.
#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    pub place: Vec<PlaceName>,
    pub delta: Delta,
}

impl Change {
    pub fn is_notice(&self) -> bool {
        self.fact()
            .is_some_and(|fact| fact.kind == FactKind::Notice)
    }

    pub fn fact(&self) -> Option<&Fact> {
        match &self.delta {
            Delta::Added(fact) | Delta::Removed(fact) | Delta::Changed { fact, .. } => Some(fact),
            _ => None,
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place: String = self.place.iter().map(|name| format!("{name} › ")).collect();
        match &self.delta {
            // Whether the last notice had gone by then is a matter of chance, and so may a style be.
            Delta::Added(fact) | Delta::Changed { fact, .. } if fact.kind == FactKind::Notice => {
                write!(out, "{fact}")
            }
            Delta::Changed { fact, .. } if fact.kind >= FactKind::InlineStyle => {
                write!(out, "{place}{fact}")
            }
            Delta::Changed { fact, before } => write!(
                out,
                "{place}{}",
                fact.with_value(&format!("{} → {}", quoted(before), quoted(&fact.value)))
            ),
            Delta::Added(fact) => write!(out, "+ {place}{fact}"),
            Delta::Removed(fact) => write!(out, "- {place}{fact}"),
            Delta::SectionAdded(section, facts) if facts.is_empty() => {
                write!(out, "+ {place}{section}")
            }
            Delta::SectionAdded(section, facts) => write!(
                out,
                "+ {place}{section} with {}",
                text::list(facts.iter().map(Fact::to_string))
            ),
            Delta::SectionRemoved(section) | Delta::PlaceholderRemoved(section) => {
                write!(out, "- {place}{section}")
            }
            Delta::Reordered(names) => write!(
                out,
                "{place}order: {}",
                text::list(names.iter().map(|name| quoted(name)))
            ),
        }
    }
}
