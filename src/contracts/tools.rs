//! Pairs the tools of two versions, and compares all that an agent is told about them.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::wording::{WordedChange, input_changes, output_changes};
use crate::model::{ContractChange, items_of, result_view};

/// Each tool's contract by its name, as `Tool::contract` gives it.
pub type Contracts = IndexMap<String, Value>;

/// Two names or descriptions this alike are taken for the same tool's.
const RENAME_LIKENESS: f64 = 0.7;

pub fn compare_tools(old: &Contracts, new: &Contracts) -> Vec<ContractChange> {
    let change = |tool: &str, kind, breaking, message| ContractChange {
        tool: tool.into(),
        kind,
        breaking,
        message,
        persona: None,
    };
    let mut added: Vec<&String> = new.keys().filter(|name| !old.contains_key(*name)).collect();
    let mut changes = Vec::new();
    for (name, before) in old {
        if let Some(after) = new.get(name) {
            changes.extend(compare_contracts(before, after).into_iter().map(|found| {
                change(
                    name,
                    found.kind,
                    found.breaking,
                    format!("{name}: {}", found.message),
                )
            }));
        } else if let Some(position) = added
            .iter()
            .position(|other| is_renamed((name, before), (other, &new[*other])))
        {
            changes.push(change(
                name,
                "tool-renamed",
                true,
                format!(
                    "tool removed: {name}, which seems to have been renamed to {}",
                    added.remove(position)
                ),
            ));
        } else {
            changes.push(change(
                name,
                "tool-removed",
                true,
                format!("tool removed: {name}"),
            ));
        }
    }
    changes.extend(
        added
            .into_iter()
            .map(|name| change(name, "tool-added", false, format!("tool added: {name}"))),
    );
    changes
}

fn is_renamed((old_name, old): (&str, &Value), (new_name, new): (&str, &Value)) -> bool {
    let is_alike = |old: &str, new: &str| strsim::sorensen_dice(old, new) >= RENAME_LIKENESS;
    let parameters = |contract: &Value| {
        contract["input"]["properties"]
            .as_object()
            .into_iter()
            .flat_map(Map::keys)
            .cloned()
            .collect::<BTreeSet<_>>()
    };
    let description =
        |contract: &Value| result_view::as_text(&contract["description"]).into_owned();
    description(old) == description(new)
        || (parameters(old) == parameters(new)
            && (is_alike(old_name, new_name) || is_alike(&description(old), &description(new))))
}

fn compare_contracts(old: &Value, new: &Value) -> Vec<WordedChange> {
    let only_in = |own: &Value, other: &Value| {
        items_of(own)
            .iter()
            .filter(|item| !items_of(other).contains(item))
            .map(|item| result_view::as_text(item).into_owned())
            .collect::<Vec<_>>()
    };
    // Without its hint, a tool may act, act unasked, or pass others' text off as the site's. A new `consequentialHint` stops agents that call it unasked.
    let mut changes: Vec<WordedChange> = only_in(&old["hints"], &new["hints"])
        .into_iter()
        .map(|hint| WordedChange::new("hint-dropped", true, format!("hint dropped: {hint}")))
        .collect();
    changes.extend(
        only_in(&new["hints"], &old["hints"])
            .into_iter()
            .map(|hint| {
                WordedChange::new(
                    "hint-added",
                    hint == "consequentialHint",
                    format!("hint added: {hint}"),
                )
            }),
    );
    changes.extend(input_changes(&old["input"], &new["input"]));
    changes.extend(output_changes(&old["output"], &new["output"]));
    let others = [
        ("description", "description-changed", false),
        ("title", "title-changed", false),
        // A form that waits for a person does not answer an agent that is alone.
        (
            "kind",
            "kind-changed",
            new["kind"] == "form" || new["kind"] == "polyfilled",
        ),
        (
            "exposedTo",
            "exposure-changed",
            !only_in(&old["exposedTo"], &new["exposedTo"]).is_empty(),
        ),
    ];
    changes.extend(
        others
            .into_iter()
            .filter(|(key, ..)| old[key] != new[key])
            .map(|(key, kind, breaking)| {
                WordedChange::new(kind, breaking, format!("{key} changed"))
            }),
    );
    changes
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn kinds(old: Value, new: Value) -> Vec<(&'static str, bool)> {
        let [old, new] = [old, new].map(|tools| serde_json::from_value(tools).unwrap());
        compare_tools(&old, &new)
            .into_iter()
            .map(|change| (change.kind, change.breaking))
            .collect()
    }

    #[test]
    fn a_rename_is_one_change_and_an_unrelated_pair_is_two() {
        let sow = json!({"description": "Sows a seed."});
        assert_eq!(
            kinds(json!({"sow": sow}), json!({"plant": sow})),
            [("tool-renamed", true)]
        );
        assert_eq!(
            kinds(
                json!({"sow": sow}),
                json!({"weed": {"description": "Pulls weeds."}})
            ),
            [("tool-removed", true), ("tool-added", false)]
        );
    }

    #[test]
    fn a_hint_breaks_only_if_the_tool_gets_less_safe() {
        let with = |hints: Value| json!({"sow": {"hints": hints}});
        assert_eq!(
            kinds(with(json!(["readOnlyHint"])), with(json!([]))),
            [("hint-dropped", true)]
        );
        assert_eq!(
            kinds(with(json!([])), with(json!(["readOnlyHint"]))),
            [("hint-added", false)]
        );
    }
}
