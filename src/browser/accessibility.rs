//! Reduces Chromium's accessibility tree to what a person using it would meet.

use std::collections::HashMap;

use crate::{
    cdp::commands::AxNode,
    model::{Node, result_view::as_text, text::collapse_whitespace},
};

const STATES: [&str; 6] = [
    "checked", "disabled", "expanded", "pressed", "required", "selected",
];

/// The ARIA name of a role, or `None` for a node that only groups others.
fn aria_role(role: &str) -> Option<&str> {
    match role {
        "StaticText" => Some("text"),
        "Date" | "DateTime" | "InputTime" | "ColorWell" => Some("textbox"),
        "DisclosureTriangle" | "DisclosureTriangleGrouped" => Some("button"),
        "Iframe" => Some("iframe"),
        "image" => Some("img"),
        "none" | "generic" => None,
        _ => role.starts_with(char::is_lowercase).then_some(role),
    }
}

pub fn flatten(nodes: &[AxNode]) -> Vec<Node> {
    let by_id: HashMap<&str, &AxNode> = nodes
        .iter()
        .map(|node| (node.node_id.as_str(), node))
        .collect();
    let mut flat: Vec<Node> = Vec::new();
    let mut pending: Vec<(&AxNode, usize, Option<usize>)> = nodes
        .first()
        .map(|root| (root, 0, None))
        .into_iter()
        .collect();
    while let Some((source, mut depth, mut parent)) = pending.pop() {
        let raw_role = source.role.value.as_str().unwrap_or_default();
        let name = collapse_whitespace(source.name.value.as_str().unwrap_or_default());
        let is_editor = raw_role == "generic"
            && source
                .properties
                .iter()
                .any(|property| property.name == "editable");
        let named_group = (raw_role == "generic" && !name.is_empty()).then_some(raw_role);
        let role = if is_editor {
            Some("textbox")
        } else {
            aria_role(raw_role).or(named_group)
        };
        if !source.ignored
            && let Some(role) = role
        {
            let repeats_parent = parent.is_some_and(|parent| flat[parent].name.contains(&name));
            if role == "text" && (name.is_empty() || repeats_parent) {
                continue;
            }
            flat.push(describe(source, role, name, depth));
            // What is inside these is the browser's own drawing of them.
            if ["text", "textbox", "searchbox", "spinbutton", "slider"].contains(&role) {
                continue;
            }
            (depth, parent) = (depth + 1, Some(flat.len() - 1));
        }
        let children = source
            .child_ids
            .iter()
            .rev()
            .filter_map(|id| by_id.get(id.as_str()));
        pending.extend(children.map(|child| (*child, depth, parent)));
    }
    flat
}

fn describe(source: &AxNode, role: &str, name: String, depth: usize) -> Node {
    let is_set = |state: &&str| {
        source
            .properties
            .iter()
            .any(|property| property.name == *state && as_text(&property.value.value) == "true")
    };
    Node {
        depth,
        role: role.into(),
        name,
        value: if source.value.value.is_null() {
            String::new()
        } else {
            as_text(&source.value.value).into()
        },
        states: STATES
            .into_iter()
            .filter(is_set)
            .map(String::from)
            .collect(),
    }
}
