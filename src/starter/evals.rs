//! Converts the cases of Google's webmcp-evals.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    Page,
    draft::{Draft, flow, holds_template, step_text},
};
use crate::{
    model::*,
    scenario::{Given, List, Source},
};

#[derive(Deserialize)]
pub struct Case {
    name: Option<String>,
    #[serde(rename = "expectedCall")]
    expected: Option<List<Node>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Node {
    function_name: Option<String>,
    arguments: Option<Map<String, Value>>,
    result: Given<Value>,
    optional: bool,
    ordered: Vec<Node>,
    unordered: Vec<Node>,
}

impl Node {
    /// The order in which a group is written is one that it allows.
    fn calls(&self, optional: bool) -> Vec<(&Node, bool)> {
        let optional = optional || self.optional;
        let members = self.ordered.iter().chain(&self.unordered);
        let is_call = self.function_name.is_some() || members.clone().next().is_none();
        is_call
            .then_some((self, optional))
            .into_iter()
            .chain(members.flat_map(|member| member.calls(optional)))
            .collect()
    }
}

pub fn read_evals(path: &Path) -> Fallible<Vec<Case>> {
    let source = Source::read(path)?;
    let cases: Vec<Case> = source.parse()?;
    if cases.iter().all(|case| case.expected.is_none()) {
        return Err(Failure::input("no case here has `expectedCall`")
            .at(source.place(1))
            .with_help("give an array of { name, expectedCall }"));
    }
    Ok(cases)
}

pub fn from_evals(cases: &[Case], pages: &[Page]) -> Vec<Draft> {
    cases.iter().enumerate().map(|(index, case)| convert(case, index + 1, pages)).collect()
}

fn convert(case: &Case, number: usize, pages: &[Page]) -> Draft {
    let name = case.name.clone().unwrap_or(format!("case {number}"));
    let calls: Vec<(&Node, bool)> =
        case.expected.iter().flat_map(|nodes| &nodes.0).flat_map(|node| node.calls(false)).collect();
    let first = calls.first().and_then(|(call, _)| call.function_name.as_ref());
    let page = pages.iter().find(|page| page.tools.iter().any(|tool| Some(&tool.name) == first)).or(pages.first());
    let mut draft = Draft::new(&format!("eval {name}"), name.clone(), page.map_or("/", |page| &page.path));
    draft.settings.push((
        "snapshot",
        json!(false),
        "The expected results are the check. Remove this key to keep a snapshot too.",
    ));
    let mut chores = Vec::new();
    for (call, optional) in calls {
        let Some(tool) = &call.function_name else {
            chores.push("a node has no `functionName`, `ordered` or `unordered`".into());
            continue;
        };
        let mut fields = json!({"tool": tool, "args": call.arguments.clone().unwrap_or_default()});
        call.result.get().into_iter().for_each(|result| fields["result"] = result.clone());
        let step = json!({"call": fields});
        if optional {
            draft.suggestions.extend([
                String::new(),
                format!("Optional, after step {}:", draft.steps.len()),
                format!("  - {}", step_text(&step)),
            ]);
        } else {
            chores.extend(chores_of(
                &step["call"],
                pages.iter().flat_map(|page| &page.tools).find(|known| known.name == *tool),
            ));
            draft.steps.push(step);
        }
    }
    chores.extend(
        (draft.steps.len() == 1).then(|| "it requires no call, so only a model could fail it; add a step".into()),
    );
    if !chores.is_empty() {
        draft.leave_unfinished(format!("the case {} needs work by hand: {}", text::quoted(&name), chores.join("; ")));
    }
    draft
}

/// What keeps a call from running as it is.
fn chores_of(call: &Value, tool: Option<&Tool>) -> Vec<String> {
    let name = call["tool"].as_str().unwrap_or_default();
    let constrained = call["args"].as_object().into_iter().flatten().filter(|(_, value)| has_operator(value));
    let mut chores: Vec<String> = constrained
        .map(|(key, value)| format!("choose the argument `{key}` of `{name}`, to fit {}", flow(value)))
        .collect();
    let required = tool
        .and_then(|tool| tool.input_schema.as_ref()?["required"].as_array())
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    chores.extend(
        required
            .filter(|key| call["args"].get(key).is_none())
            .map(|key| format!("choose the argument `{key}` of `{name}`, which its schema requires")),
    );
    chores.extend(
        matcher::validate(&call["result"]).err().map(|(problem, _)| format!("fix the result of `{name}`: {problem}")),
    );
    chores.extend(
        holds_template(call).then(|| format!("the call of `{name}` holds `{{{{`, which would be read as a template")),
    );
    chores.extend(
        tool.filter(|tool| tool.annotations.consequential)
            .map(|_| format!("add `consent: true` if `{name}` may really act")),
    );
    chores
}

fn has_operator(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.iter().any(|(key, field)| key.starts_with('$') || has_operator(field)),
        Value::Array(items) => items.iter().any(has_operator),
        _ => false,
    }
}
