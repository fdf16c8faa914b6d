//! The rules about the set of tools that an agent sees at once.

use std::collections::HashMap;

use super::rule::{Check, Fault, Rule, ToolView};
use crate::model::{Finding, Observation, Severity, Tool};

const TOOL_BUDGET: usize = 40;

pub static TOO_MANY_TOOLS: Rule = Rule {
    id: "too-many-tools",
    level: Severity::Warning,
    summary: "The page has too many tools",
    help: "register only the tools of the current view, or merge similar ones",
    checks: &[Check::Page(too_many)],
};

fn too_many(observation: &Observation) -> Vec<Finding> {
    let count: usize = observation
        .live()
        .map(|document| document.tools.len())
        .sum();
    if count <= TOOL_BUDGET {
        return Vec::new();
    }
    let message =
        format!("the page has {count} tools; agents choose badly among more than {TOOL_BUDGET}");
    Vec::from_iter(
        observation
            .top()
            .map(|top| TOO_MANY_TOOLS.finding(top, message)),
    )
}

pub static NAME_COLLISION: Rule = Rule {
    id: "name-collision",
    level: Severity::Warning,
    summary: "Two tools reach an agent under one name",
    help: "rename one of them; a bridge only numbers the second",
    checks: &[Check::Page(collisions)],
};

fn collisions(observation: &Observation) -> Vec<Finding> {
    let describe = |(first, second): (&Tool, ToolView)| {
        let name = &second.tool.name;
        let message = if first.name == *name {
            format!("two frames each have a tool named `{name}`")
        } else {
            format!(
                "`{}` and `{name}` both reach an agent as `{}`",
                first.name,
                first.bridge_name()
            )
        };
        NAME_COLLISION.about(&second, Fault::plain(message))
    };
    twins(observation, Tool::bridge_name)
        .into_iter()
        .map(describe)
        .collect()
}

/// Each tool that has the same `key` as an earlier one, after that earlier one.
pub fn twins(
    observation: &Observation,
    key: impl Fn(&Tool) -> String,
) -> Vec<(&Tool, ToolView<'_>)> {
    let mut firsts: HashMap<String, &Tool> = HashMap::new();
    let mut twins = Vec::new();
    for document in observation.live() {
        let declared = document.notes.accepted();
        let mut tools: Vec<&Tool> = document.tools.values().collect();
        tools.sort_by_key(|tool| &tool.name);
        for tool in tools {
            let first = *firsts.entry(key(tool)).or_insert(tool);
            if !std::ptr::eq(first, tool) {
                twins.push((
                    first,
                    ToolView {
                        tool,
                        registration: declared.get(tool.name.as_str()).copied(),
                        document,
                    },
                ));
            }
        }
    }
    twins
}
