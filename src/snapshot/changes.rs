//! Says in words how the tool contracts of two transcripts differ.

use indexmap::{IndexMap, IndexSet};

use super::transcript::TOOL_PREFIX;
use crate::contracts::{Contracts, compare_tools};

/// Each `tools` step's contracts, by tool.
fn listings(transcript: &str) -> Vec<Contracts> {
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
            name.to_owned(),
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
            compare_tools(before, after)
                .into_iter()
                .map(|change| change.message),
        );
    }
    changes
        .into_iter()
        .collect::<IndexSet<_>>()
        .into_iter()
        .collect()
}
