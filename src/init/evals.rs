//! Converts the cases of Google's webmcp-evals.

use std::{path::Path, rc::Rc};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{
    check::Visited,
    explore::{SitePage, errors_of_load},
    inputs::{Input, ToolCall},
    model::{Failure, Fallible, Tool, ToolKind, text},
    scenario::{Draft, DraftStep, flow, path_on_site},
    syntax::{Data, Expected, List, Source, parse_yaml},
};

/// One case of a webmcp-evals file: a prompt, and the calls that it should lead to.
#[derive(Deserialize)]
pub struct EvalCase {
    name: Option<String>,
    #[serde(default)]
    messages: Vec<Value>,
    #[serde(rename = "expectedCall")]
    expected: Option<List<CallNode>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CallNode {
    function_name: Option<String>,
    arguments: Option<Map<String, Value>>,
    #[serde(deserialize_with = "crate::syntax::given")]
    result: Option<Value>,
    optional: bool,
    ordered: Vec<CallNode>,
    unordered: Vec<CallNode>,
}

impl CallNode {
    /// The order in which a group is written is one that it allows.
    fn calls(&self, optional: bool) -> Vec<(&Self, bool)> {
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

pub fn read_evals(path: &Path) -> Fallible<Vec<EvalCase>> {
    let source = Source::read(path)?;
    let cases: Vec<EvalCase> = parse_yaml(&source)?;
    if cases.iter().all(|case| case.expected.is_none()) {
        return Err(Failure::input("no case here has `expectedCall`")
            .at(source.place(1))
            .with_help("give an array of { name, expectedCall }"));
    }
    Ok(cases)
}

/// `with_agent` also carries each case's prompt over, as an `agent` path.
pub fn from_evals(cases: &[EvalCase], pages: &[Visited], with_agent: bool) -> Vec<Draft> {
    cases
        .iter()
        .enumerate()
        .map(|(index, case)| convert(case, index + 1, pages, with_agent))
        .collect()
}

fn convert(case: &EvalCase, number: usize, pages: &[Visited], with_agent: bool) -> Draft {
    let name = case.name.clone().unwrap_or(format!("case {number}"));
    let calls: Vec<(&CallNode, bool)> = case
        .expected
        .iter()
        .flat_map(|nodes| &nodes.0)
        .flat_map(|node| node.calls(false))
        .collect();
    let first = calls
        .first()
        .and_then(|(call, _)| call.function_name.as_ref());
    let page = pages
        .iter()
        .find(|page| {
            page.outcome
                .tools
                .iter()
                .any(|tool| Some(&tool.name) == first)
        })
        .or(pages.first());
    let mut draft = Draft::new(
        &format!("eval {name}"),
        name.clone(),
        vec![DraftStep::open(&page.map_or("/".into(), |page| {
            path_on_site(&page.outcome.scenario)
        }))],
    );
    if let Some(page) = page {
        page.outcome
            .persona
            .iter()
            .for_each(|persona| draft.set("as", json!(persona), ""));
        SitePage {
            errors: errors_of_load(&page.outcome),
            ..SitePage::default()
        }
        .add_settings_to(&mut draft);
    }
    draft.set("effects", json!("behaviour"), "");
    let (mut chores, mut forms) = (Vec::new(), Vec::new());
    for (call, optional) in calls {
        let Some(name) = &call.function_name else {
            chores.push("a node has no `functionName`, `ordered` or `unordered`".into());
            continue;
        };
        let mut fields = json!({"tool": name, "args": call.arguments.clone().unwrap_or_default()});
        call.result
            .iter()
            .for_each(|result| fields["result"] = result.clone());
        let tool = pages
            .iter()
            .flat_map(|page| &page.outcome.tools)
            .find(|known| known.name == *name);
        if optional {
            let heading = format!("Optional, after step {}:", draft.steps.len());
            draft.suggestions.extend([
                String::new(),
                heading,
                format!("  - {}", DraftStep::new("call", &fields)),
            ]);
            continue;
        }
        chores.extend(chores_of(&fields, tool));
        match tool.filter(|tool| tool.kind == ToolKind::Form) {
            Some(form) => {
                let keys = call
                    .result
                    .as_ref()
                    .map_or(json!({}), |result| json!({"result": result}));
                let call = ToolCall {
                    tool: Rc::new(form.clone()),
                    input: Input::literal(fields["args"].take()),
                };
                draft.steps.extend(
                    call.steps(&keys)
                        .into_iter()
                        .map(|(key, fields)| DraftStep::with_data(key, fields)),
                );
                forms.push(name);
            }
            None => draft.steps.push(DraftStep::new("call", &fields)),
        }
    }
    if draft.steps.len() == 1 {
        chores.push("it requires no call, so only a model could fail it; add a step".into());
    } else if with_agent && let Some(prompt) = case.prompt() {
        let agent = if forms.is_empty() {
            json!(prompt)
        } else {
            json!({"prompt": prompt, "consent": forms})
        };
        let by_tool: Vec<Value> = draft
            .steps
            .drain(1..)
            .map(|step| json!({step.key: step.fields.to_json()}))
            .collect();
        draft.steps.push(DraftStep::new(
            "paths",
            &json!({"tool": by_tool, "agent": agent, "alike": true}),
        ));
    }
    if !chores.is_empty() {
        draft.leave_unfinished(format!(
            "the case {} needs work by hand: {}",
            text::quoted(&name),
            chores.join("; ")
        ));
    }
    draft
}

impl EvalCase {
    /// What the user said.
    fn prompt(&self) -> Option<String> {
        let said = self
            .messages
            .iter()
            .filter(|message| message["role"] == "user")
            .filter_map(|message| message["content"].as_str());
        Some(said.collect::<Vec<_>>().join("\n")).filter(|prompt| !prompt.is_empty())
    }
}

/// What keeps a call from running as it is.
fn chores_of(call: &Value, tool: Option<&Tool>) -> Vec<String> {
    let name = call["tool"].as_str().unwrap_or_default();
    let constrained = call["args"]
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| has_operator(value));
    let mut chores: Vec<String> = constrained
        .map(|(key, value)| {
            format!(
                "choose the argument `{key}` of `{name}`, to fit {}",
                flow(value)
            )
        })
        .collect();
    let required = tool
        .and_then(|tool| tool.input_schema.as_ref()?["required"].as_array())
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    chores.extend(
        required
            .filter(|key| call["args"].get(key).is_none())
            .map(|key| {
                format!("choose the argument `{key}` of `{name}`, which its schema requires")
            }),
    );
    chores.extend(
        Expected::new(Data::literal(&call["result"]))
            .err()
            .map(|problem| format!("fix the result of `{name}`: {problem}")),
    );
    chores.extend(
        tool.filter(|tool| tool.annotations.consequential)
            .map(|_| format!("add `consent: true` if `{name}` may really act")),
    );
    chores
}

fn has_operator(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields
            .iter()
            .any(|(key, field)| key.starts_with('$') || has_operator(field)),
        Value::Array(items) => items.iter().any(has_operator),
        _ => false,
    }
}
