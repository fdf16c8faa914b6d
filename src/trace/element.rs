//! One rendered element of a page, and the facts that it shows.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::model::{Fact, FactKind, text};

pub type Properties = BTreeMap<String, String>;

/// One rendered element, as `outline.js` describes it. A page is a list of these in document order.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OutlineNode {
    pub depth: usize,
    /// The same number means the same element of the same document.
    pub serial: usize,
    pub selector: String,
    /// Its tag and its first class. Siblings that share it may be rows.
    pub shape: String,
    pub role: String,
    pub name: String,
    pub is_region: bool,
    pub text: String,
    /// For a cell, the heading of its column.
    pub column: String,
    pub states: Properties,
    pub links: Properties,
    pub drawing: Properties,
    /// `None` while it is animated, hovered or focused.
    pub styles: Option<Styles>,
    pub is_notice: bool,
    /// A poll or a clock has changed its text or its children.
    pub is_background: bool,
    pub is_typed: bool,
    /// The `frame` of a locator that finds it. It is null in the top frame.
    pub frame: Value,
}

/// An element's styles: those that a script set, and those that a person sees.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Styles {
    pub inline: Properties,
    pub computed: Properties,
}

/// An element, with the name by which lines call it.
pub struct Element<'a> {
    pub node: &'a OutlineNode,
    pub subject: String,
    pub label: String,
    pub is_alert: bool,
    pub is_notice: bool,
    pub is_in_control: bool,
    pub is_in_heading: bool,
    pub is_leaf: bool,
}

impl Element<'_> {
    /// What it has in common with its like in other rows: a table's column, or else a class.
    pub fn column(&self) -> Option<String> {
        let has_class = !self.node.shape.ends_with('.');
        Some(self.subject.clone())
            .filter(|subject| subject.starts_with("column "))
            .or_else(|| has_class.then(|| self.node.shape.clone()))
    }

    pub fn fact(&self, kind: FactKind, property: &str, value: &str) -> Fact {
        // The text that a line would otherwise lack says whose style or state it is.
        let subject = match &*self.subject {
            "" | "button" | "link" | "heading"
                if !property.is_empty() && !self.node.text.is_empty() =>
            {
                format!("{} {}", self.subject, text::quoted(&self.node.text))
                    .trim()
                    .into()
            }
            subject => subject.into(),
        };
        Fact {
            kind,
            subject,
            property: property.into(),
            value: value.into(),
            element: self.node.selector.clone(),
            label: self.label.clone(),
            locator: self.locator(),
            is_on_control: self.is_in_control,
            is_alert: self.is_alert,
            is_typed: self.node.is_typed,
        }
    }

    /// By its role and name, unless an id says more.
    fn locator(&self) -> Value {
        let OutlineNode {
            role,
            name,
            selector,
            frame,
            ..
        } = self.node;
        let id = selector.find('#').map(|start| &selector[start..]);
        let has_role = ![
            "",
            "paragraph",
            "presentation",
            "document",
            "strong",
            "emphasis",
            "title",
        ]
        .contains(&role.as_str());
        let mut locator = match id {
            _ if has_role && !name.is_empty() => json!({"role": role, "name": name}),
            None if has_role => json!({"role": role}),
            _ => json!({"css": id.unwrap_or(selector)}),
        };
        if !frame.is_null() {
            locator["frame"] = frame.clone();
        }
        locator
    }

    pub fn text_fact(&self) -> Fact {
        self.fact(
            if self.is_notice {
                FactKind::Notice
            } else {
                FactKind::Text
            },
            "",
            &self.node.text,
        )
    }

    /// Each group of properties with its kind. Styles are missing while they are a matter of chance.
    pub fn properties(&self) -> Vec<(FactKind, &Properties)> {
        let node = self.node;
        let mut groups = vec![
            (FactKind::State, &node.states),
            (FactKind::Link, &node.links),
            (FactKind::Drawing, &node.drawing),
        ];
        if let Some(styles) = &node.styles {
            groups.extend([
                (FactKind::InlineStyle, &styles.inline),
                (FactKind::ComputedStyle, &styles.computed),
            ]);
        }
        groups.retain(|_| !self.is_notice);
        groups
    }

    /// What it shows, for an element that is new. The looks that come with it are left out.
    pub fn facts(&self) -> Vec<Fact> {
        let node = self.node;
        let is_named = !node.name.is_empty() || node.selector.contains('#');
        let mut facts = Vec::new();
        if !node.text.is_empty() {
            facts.push(self.text_fact());
        } else if self.is_leaf
            && is_named
            && node.states.is_empty()
            && !self.is_notice
            && !self.subject.is_empty()
        {
            facts.push(self.fact(FactKind::Presence, "", ""));
        }
        for (kind, properties) in self
            .properties()
            .into_iter()
            .filter(|(kind, _)| *kind != FactKind::ComputedStyle)
        {
            let set = properties
                .iter()
                .filter(|(_, value)| !["", "false"].contains(&value.as_str()));
            facts.extend(set.map(|(name, value)| self.fact(kind, name, value)));
        }
        facts
    }
}
