//! What a page shows, as a list that can be compared with an earlier one.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use similar::{Algorithm, DiffOp};

use super::text;

/// One visible element. `content.js` decides which elements count, and describes them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Item {
    /// Such as `button "Save"`, `status` or `div#cheese`.
    pub label: String,
    /// The keys of a locator that finds it, if it has a role or an id.
    pub locator: Option<Value>,
    /// The text that stands directly in it.
    pub text: String,
    /// Its value, states and visible style.
    pub properties: BTreeMap<String, String>,
    /// What its `style` attribute says of its place and its looks.
    pub style: String,
    /// It was moving, so `properties` lacks its style.
    pub animated: bool,
    /// It only holds others, so its coming and going is not worth a line.
    pub plain: bool,
    /// A `fill` or `select` step has set its value.
    pub typed: bool,
}

impl Item {
    /// An `expect` step that passes while the page shows its text.
    pub fn check(&self) -> Option<Value> {
        let mut fields = self.locator.clone().filter(|_| !self.text.is_empty())?;
        let is_unique = fields["css"]
            .as_str()
            .is_some_and(|css| css.starts_with('#'))
            || fields["role"] == "status";
        if !is_unique {
            return Some(json!({"expect": {"by_text": self.text, "exact": true}}));
        }
        // A short text, such as a count, is easily a part of another.
        fields["text"] = if self.text.len() < 12 {
            json!(self.text)
        } else {
            json!({"$contains": self.text})
        };
        Some(json!({"expect": fields}))
    }
}

impl fmt::Display for Item {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.label)?;
        if !self.text.is_empty() && !self.label.contains(&text::quoted(&self.text)) {
            write!(out, " {}", text::quoted(&self.text))?;
        }
        for key in ["value", "checked", "background-color", "fill", "src"] {
            if let Some(value) = self
                .properties
                .get(key)
                .filter(|value| !["", "false"].contains(&value.as_str()))
            {
                write!(out, " [{key} {value}]")?;
            }
        }
        Ok(())
    }
}

/// One difference between two readings of a page, for `effects: true`.
#[derive(Debug, Clone, PartialEq)]
pub enum PageChange {
    Added(Item),
    Removed(Item),
    Text {
        item: Item,
        before: String,
    },
    Property {
        item: Item,
        name: String,
        before: String,
        after: String,
    },
}

impl PageChange {
    pub fn item(&self) -> &Item {
        let (Self::Added(item)
        | Self::Removed(item)
        | Self::Text { item, .. }
        | Self::Property { item, .. }) = self;
        item
    }
}

impl fmt::Display for PageChange {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |value: &str| {
            if value.is_empty() {
                "(none)".into()
            } else {
                value.to_owned()
            }
        };
        match self {
            Self::Added(item) if item.style.is_empty() => write!(out, "+ {item}"),
            Self::Added(item) => write!(out, "+ {item} {{{}}}", item.style),
            Self::Removed(item) => write!(out, "- {item}"),
            Self::Text { item, before } => write!(
                out,
                "{}: {} → {}",
                item.label,
                text::quoted(before),
                text::quoted(&item.text)
            ),
            Self::Property {
                item,
                name,
                before,
                after,
            } => write!(
                out,
                "{}: {name} {} → {}",
                item.label,
                shown(before),
                shown(after)
            ),
        }
    }
}

/// Frameworks replace nodes as they draw, so items are paired by what they say and not by identity.
pub fn page_changes(before: &[Item], after: &[Item]) -> Vec<PageChange> {
    let keys = |items: &[Item]| -> Vec<String> {
        items
            .iter()
            .map(|item| format!("{}\n{}", item.label, item.text))
            .collect()
    };
    let mut changes = Vec::new();
    for operation in similar::capture_diff_slices(Algorithm::Patience, &keys(before), &keys(after))
    {
        let (old, new) = (
            &before[operation.old_range()],
            &after[operation.new_range()],
        );
        if matches!(operation, DiffOp::Equal { .. }) {
            old.iter()
                .zip(new)
                .for_each(|(old, new)| compare_items(old, new, &mut changes));
        } else {
            compare_replaced(old, new, &mut changes);
        }
    }
    changes
}

/// An item with the label of one that went is that item with another text.
fn compare_replaced(old: &[Item], new: &[Item], changes: &mut Vec<PageChange>) {
    let mut gone: Vec<&Item> = old.iter().collect();
    let mut later = Vec::new();
    for item in new {
        match gone.iter().position(|earlier| earlier.label == item.label) {
            Some(position) => compare_items(gone.remove(position), item, &mut later),
            None if item.plain => {}
            None => later.push(PageChange::Added(item.clone())),
        }
    }
    changes.extend(
        gone.into_iter()
            .filter(|item| !item.plain)
            .cloned()
            .map(PageChange::Removed),
    );
    changes.extend(later);
}

fn compare_items(old: &Item, new: &Item, changes: &mut Vec<PageChange>) {
    if old.text != new.text {
        changes.push(PageChange::Text {
            item: new.clone(),
            before: old.text.clone(),
        });
    }
    let names: BTreeSet<&String> = old.properties.keys().chain(new.properties.keys()).collect();
    let is_unknown = |item: &Item, name: &str| item.animated && !item.properties.contains_key(name);
    for name in names
        .into_iter()
        .filter(|name| !is_unknown(old, name) && !is_unknown(new, name))
    {
        let [before, after] =
            [old, new].map(|item| item.properties.get(name).cloned().unwrap_or_default());
        if before != after {
            let item = Item {
                typed: old.typed || new.typed,
                ..new.clone()
            };
            changes.push(PageChange::Property {
                item,
                name: name.clone(),
                before,
                after,
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn item(label: &str, text: &str, color: &str) -> Item {
        Item {
            label: label.into(),
            text: text.into(),
            properties: [("color".into(), color.into())].into(),
            ..Item::default()
        }
    }

    #[test]
    fn changes_read_as_a_person_would_tell_them() {
        let before = [
            item("status", "Empty", "red"),
            item("heading", "Shop", "red"),
            item("listitem", "leek", ""),
        ];
        let after = [
            item("status", "1 item", "red"),
            item("heading", "Shop", "blue"),
            item("alert", "Done", ""),
        ];
        let lines: Vec<String> = page_changes(&before, &after)
            .iter()
            .map(ToString::to_string)
            .collect();
        assert_eq!(
            lines,
            [
                r#"status: "Empty" → "1 item""#,
                "heading: color red → blue",
                r#"- listitem "leek""#,
                r#"+ alert "Done""#
            ]
        );
        assert!(page_changes(&after, &after).is_empty());
    }
}
