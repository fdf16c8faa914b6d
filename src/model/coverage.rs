//! Which of the tools that runs saw were called, and with what.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{json::items_of, result_view, tool::Tool};

/// One tool's coverage. It holds what was used, and not only what was not, so that shards can be
/// added up.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolCoverage {
    pub tool: String,
    pub calls: usize,
    /// A passing run holds its answer or its effect to a snapshot or a check.
    pub verified: bool,
    /// How many of the calls that such a run holds succeeded, and how many were refused.
    pub held_successes: usize,
    pub held_refusals: usize,
    /// Its calls showed that these parameters make a difference, and did not show that of the others.
    pub proven_parameters: BTreeSet<String>,
    pub unproven_parameters: BTreeSet<String>,
    pub used_parameters: BTreeSet<String>,
    pub unused_parameters: BTreeSet<String>,
    /// Enum values, each written as `parameter=value`.
    pub used_values: BTreeSet<String>,
    pub unused_values: BTreeSet<String>,
    /// The personas that called it.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub personas: BTreeSet<String>,
    /// From `explore`: how much of the site's own code behind the tool its calls reached.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<CodeCoverage>,
}

/// The blocks of the functions that a tool's calls ran. Library code does not count.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CodeCoverage {
    pub blocks: usize,
    pub reached: usize,
    pub missed: Vec<SourceLine>,
}

/// A line of the site's source, through its source map if it has one.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SourceLine {
    pub file: String,
    pub line: usize,
}

impl ToolCoverage {
    /// For a tool that was seen.
    pub fn of_tool(tool: &Tool) -> Self {
        let mut coverage = Self {
            tool: tool.name.clone(),
            ..Self::default()
        };
        for (name, schema) in tool.parameters() {
            coverage.unused_parameters.insert(name.clone());
            coverage.unproven_parameters.insert(name.clone());
            coverage.unused_values.extend(
                enum_values(schema)
                    .iter()
                    .map(|value| assignment(name, value)),
            );
        }
        coverage
    }

    pub fn of_call(tool: &Tool, args: &Value) -> Self {
        let mut coverage = Self {
            calls: 1,
            ..Self::of_tool(tool)
        };
        for (name, given) in args.as_object().into_iter().flatten() {
            coverage
                .used_parameters
                .extend(coverage.unused_parameters.take(name));
            for value in given
                .as_array()
                .map_or(std::slice::from_ref(given), Vec::as_slice)
            {
                coverage
                    .used_values
                    .extend(coverage.unused_values.take(&assignment(name, value)));
            }
        }
        coverage
    }

    pub fn prove(&mut self, parameters: impl IntoIterator<Item = String>) {
        self.proven_parameters.extend(parameters);
        self.unproven_parameters = &self.unproven_parameters - &self.proven_parameters;
    }

    /// Whether the tests cover only its refusals, or leave a parameter that could be ignored unnoticed.
    pub fn is_partly_verified(&self) -> bool {
        let has_only_refusals = self.held_successes == 0 && self.held_refusals > 0;
        has_only_refusals || (self.verified && !self.unproven_parameters.is_empty())
    }

    /// For a table of tools.
    pub fn verified_in_words(&self) -> &'static str {
        match self {
            _ if self.is_partly_verified() => "partly",
            Self { verified: true, .. } => "yes",
            _ => "no",
        }
    }

    /// The same calls, for a run that has no check and no snapshot, such as a trial of `explore`.
    pub fn without_verification(&self) -> Self {
        Self {
            verified: false,
            held_successes: 0,
            held_refusals: 0,
            ..self.clone()
        }
    }

    fn add(&mut self, other: Self) {
        self.held_successes += other.held_successes;
        self.held_refusals += other.held_refusals;
        self.unproven_parameters.extend(other.unproven_parameters);
        self.prove(other.proven_parameters);
        self.calls += other.calls;
        self.verified |= other.verified;
        self.personas.extend(other.personas);
        self.code = self.code.take().or(other.code);
        self.used_parameters.extend(other.used_parameters);
        self.used_values.extend(other.used_values);
        self.unused_parameters =
            &(&self.unused_parameters | &other.unused_parameters) - &self.used_parameters;
        self.unused_values = &(&self.unused_values | &other.unused_values) - &self.used_values;
    }
}

fn assignment(parameter: &str, value: &Value) -> String {
    format!("{parameter}={}", result_view::as_text(value))
}

/// The values that a parameter, or each item of it, must be among. The browser writes a form's as
/// `anyOf`.
pub fn enum_values(schema: &Value) -> Vec<Value> {
    if let Some(values) = schema["enum"].as_array() {
        return values.clone();
    }
    let branches = items_of(&schema["anyOf"])
        .iter()
        .chain(items_of(&schema["oneOf"]));
    let mut values: Vec<Value> = branches
        .flat_map(|branch| {
            branch
                .get("const")
                .cloned()
                .map_or_else(|| enum_values(branch), |value| vec![value])
        })
        .collect();
    values.extend(schema.get("items").map(enum_values).unwrap_or_default());
    values
}

/// One entry for each tool, sorted by name.
pub fn merge_coverage(entries: impl IntoIterator<Item = ToolCoverage>) -> Vec<ToolCoverage> {
    let mut by_tool: BTreeMap<String, ToolCoverage> = BTreeMap::new();
    for entry in entries {
        let empty = || ToolCoverage {
            tool: entry.tool.clone(),
            ..ToolCoverage::default()
        };
        by_tool
            .entry(entry.tool.clone())
            .or_insert_with(empty)
            .add(entry);
    }
    by_tool.into_values().collect()
}

/// What a persona's agent may do with a tool.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Right {
    /// The site does not offer it the tool.
    Absent,
    /// A call that works for another persona was refused.
    Refused,
    Allowed,
    /// It has the tool, and no call was made or none worked for anybody.
    Untried,
}

/// One row of the table of roles.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Role {
    pub tool: String,
    pub personas: IndexMap<String, Right>,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_one_shard_used_is_used() {
        let schema = json!({"properties": {"size": {"enum": ["s", "m", "l"]}, "note": {}}});
        let tool = Tool {
            name: "order".into(),
            input_schema: Some(schema),
            ..Tool::default()
        };
        let call = |size: &str| ToolCoverage::of_call(&tool, &json!({"size": size}));
        let merged = merge_coverage([call("s"), ToolCoverage::of_tool(&tool), call("l")]);
        assert_eq!(merged[0].calls, 2);
        assert_eq!(Vec::from_iter(&merged[0].unused_values), ["size=m"]);
        assert_eq!(Vec::from_iter(&merged[0].unused_parameters), ["note"]);
    }
}
