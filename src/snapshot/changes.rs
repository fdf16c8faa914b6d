//! Says in words how the tool contracts of two traces differ.

use indexmap::IndexSet;

use crate::{
    contracts::{Contracts, compare_tools},
    trace::{Entry, EntryKind, Trace},
};

/// Each `tools` step's contracts, by tool.
fn listings(trace: &Trace) -> impl Iterator<Item = Contracts> {
    let contract = |entry: &Entry| match &entry.kind {
        EntryKind::Tool(name) => Some((name.clone(), entry.value.clone())),
        _ => None,
    };
    let steps = trace
        .steps
        .iter()
        .filter(|step| step.title.split(' ').next() == Some("tools"));
    steps.map(move |step| step.entries.iter().filter_map(contract).collect())
}

pub fn for_agents(old: &Trace, new: &Trace) -> Vec<String> {
    let mut changes = IndexSet::new();
    let api = |trace: &Trace| {
        trace
            .header
            .iter()
            .find_map(|line| line.strip_prefix("tools: "))
            .map(String::from)
    };
    if let (Some(before), Some(after)) = (api(old), api(new))
        && before != after
    {
        changes.insert(format!("the tools were {before} and are now {after}"));
    }
    for (before, after) in listings(old).zip(listings(new)) {
        changes.extend(
            compare_tools(&before, &after)
                .into_iter()
                .map(|change| change.message),
        );
    }
    changes.into_iter().collect()
}
