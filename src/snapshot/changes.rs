//! Says in words how the tool contracts of two transcripts differ.

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::transcript::TOOL_PREFIX;
use crate::model::result_view::as_text;

/// Each `tools` step's contracts, by tool.
fn listings(transcript: &str) -> Vec<IndexMap<&str, Value>> {
    let mut listings = Vec::new();
    let mut lines = transcript.lines().peekable();
    while let Some(line) = lines.next() {
        if line == "tools" || line.starts_with("tools ") {
            listings.push(IndexMap::new());
        }
        let Some((name, listing)) = line.strip_prefix(TOOL_PREFIX).zip(listings.last_mut()) else {
            continue;
        };
        let mut json = String::new();
        while let Some(field) = lines.next_if(|line| line.starts_with("    ")) {
            json += if field.starts_with("    \"") && !json.is_empty() {
                ","
            } else {
                ""
            };
            json += field;
        }
        listing.insert(
            name,
            serde_json::from_str(&format!("{{{json}}}")).unwrap_or_default(),
        );
    }
    listings
}

pub fn for_agents(old: &str, new: &str) -> Vec<String> {
    let mut changes = Vec::new();
    let api = |transcript: &'_ str| {
        transcript
            .lines()
            .find_map(|line| line.strip_prefix("tools: "))
            .map(String::from)
    };
    if let (Some(before), Some(after)) = (api(old), api(new))
        && before != after
    {
        changes.push(format!("the tools were {before} and are now {after}"));
    }
    for (before, after) in listings(old).iter().zip(&listings(new)) {
        changes.extend(
            before
                .keys()
                .filter(|name| !after.contains_key(*name))
                .map(|name| format!("tool removed: {name}")),
        );
        for (name, contract) in after {
            match before.get(name) {
                None => changes.push(format!("tool added: {name}")),
                Some(earlier) => changes.extend(
                    contract_changes(earlier, contract)
                        .into_iter()
                        .map(|change| format!("{name}: {change}")),
                ),
            }
        }
    }
    changes
        .into_iter()
        .collect::<IndexSet<_>>()
        .into_iter()
        .collect()
}

fn contract_changes(old: &Value, new: &Value) -> Vec<String> {
    let mut changes = Vec::new();
    changes
        .extend(only_in(&old["hints"], &new["hints"]).map(|hint| format!("hint dropped: {hint}")));
    changes.extend(only_in(&new["hints"], &old["hints"]).map(|hint| format!("hint added: {hint}")));
    let mut of_input = schema_changes(&old["input"], &new["input"], "");
    if of_input.is_empty() && old["input"] != new["input"] {
        of_input.push("input schema changed".into());
    }
    changes.extend(of_input);
    changes.extend(
        ["description", "title", "kind", "exposedTo"]
            .iter()
            .filter(|key| old[key] != new[key])
            .map(|key| format!("{key} changed")),
    );
    changes
}

fn schema_changes(old: &Value, new: &Value, prefix: &str) -> Vec<String> {
    let mut changes = Vec::new();
    changes.extend(
        only_in(&new["required"], &old["required"])
            .map(|name| format!("parameter `{prefix}{name}` is now required")),
    );
    let optional = only_in(&old["required"], &new["required"])
        .filter(|name| new["properties"].get(name).is_some());
    changes.extend(optional.map(|name| format!("parameter `{prefix}{name}` is now optional")));
    let names = [old, new]
        .into_iter()
        .filter_map(|schema| schema["properties"].as_object())
        .flat_map(|properties| properties.keys());
    for name in names.collect::<IndexSet<_>>() {
        let parameter = format!("parameter `{prefix}{name}`");
        match (old["properties"].get(name), new["properties"].get(name)) {
            (Some(_), None) => changes.push(format!("{parameter} removed")),
            (None, _) => changes.push(format!("{parameter} added")),
            (Some(before), Some(after)) if before != after => {
                let count = changes.len();
                if before["type"] != after["type"] {
                    changes.push(format!(
                        "{parameter} changed type from {} to {}",
                        as_text(&before["type"]),
                        as_text(&after["type"])
                    ));
                }
                if after["enum"].is_array() {
                    changes.extend(
                        only_in(&before["enum"], &after["enum"])
                            .map(|value| format!("{parameter} no longer accepts {value}")),
                    );
                }
                changes.extend(schema_changes(before, after, &format!("{prefix}{name}.")));
                if changes.len() == count {
                    changes.push(format!("{parameter} changed"));
                }
            }
            _ => {}
        }
    }
    changes
}

/// The items of the list `these` that the list `those` lacks.
fn only_in<'a>(these: &'a Value, those: &'a Value) -> impl Iterator<Item = String> + 'a {
    let lacks = |item: &&Value| those.as_array().is_none_or(|items| !items.contains(item));
    these
        .as_array()
        .into_iter()
        .flatten()
        .filter(lacks)
        .map(|item| as_text(item).into())
}
