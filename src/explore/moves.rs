//! One call as a scenario would write it.

use serde_json::{Value, json};

use crate::{
    model::{Tool, ToolKind},
    scenario::{open_step, path_on_site},
};

/// The input of a call.
#[derive(Clone, PartialEq)]
pub struct Input {
    pub values: Value,
    /// The same, with a reference in place of each value that an earlier call's result gave.
    pub written: Value,
}

impl Input {
    pub fn literal(values: Value) -> Self {
        Self {
            written: values.clone(),
            values,
        }
    }

    pub fn with(&self, parameter: &str, choice: &Input) -> Self {
        let mut changed = self.clone();
        (changed.values[parameter], changed.written[parameter]) =
            (choice.values.clone(), choice.written.clone());
        changed
    }

    /// The value of one parameter.
    pub fn part(&self, parameter: &str) -> Self {
        Self {
            values: self.values[parameter].clone(),
            written: self.written[parameter].clone(),
        }
    }

    pub fn keeping(&self, is_kept: impl Fn(&str) -> bool) -> Self {
        let mut kept = self.clone();
        for fields in [&mut kept.values, &mut kept.written]
            .into_iter()
            .filter_map(Value::as_object_mut)
        {
            fields.retain(|name, _| is_kept(name));
        }
        kept
    }
}

#[derive(Clone)]
pub struct Move {
    pub tool: Tool,
    pub input: Input,
    /// For a form that waits for a person: the name of the button that submits it.
    pub submitter: Option<String>,
}

impl Move {
    pub fn with_input(&self, input: Input) -> Self {
        Self {
            input,
            ..self.clone()
        }
    }

    /// The name under which its result is saved.
    pub fn saved_as(&self) -> String {
        self.tool.name.replace(['.', '-'], "_")
    }

    /// The fields of its `call` step, with those of `more`.
    pub fn call(&self, more: Value) -> Value {
        let mut fields = json!({"tool": self.tool.name});
        if self.input.written != json!({}) {
            fields["args"] = self.input.written.clone();
        }
        if self.tool.annotations.consequential {
            fields["consent"] = true.into();
        }
        json!({"call": self.in_frame(joined(fields, more))})
    }

    /// The steps that make the call and see it end. `ending` holds what is expected of the answer.
    pub fn steps(&self, ending: Value) -> Vec<Value> {
        if self.tool.kind != ToolKind::Form {
            return vec![self.call(ending)];
        }
        let form = json!({"css": format!("form[toolname='{}']", self.tool.name)});
        let button = match &self.submitter {
            Some(name) if !name.is_empty() && !name.contains("{{") => {
                json!({"role": "button", "name": name, "exact": true, "within": form})
            }
            _ => json!({"css": self.tool.submit_selector()}),
        };
        vec![
            self.call(json!({"wait": false})),
            json!({"click": self.in_frame(button)}),
            json!({"await": ending}),
        ]
    }

    /// The steps of a try, in which a refusal is an answer like any other.
    pub fn attempt(&self) -> Vec<Value> {
        self.steps(json!({"may_fail": true}))
    }

    fn in_frame(&self, mut fields: Value) -> Value {
        if !self.tool.frame.top {
            fields["frame"] =
                json!({"url": {"$contains": path_on_site(&self.tool.frame.url).split('?').next()}});
        }
        fields
    }
}

fn joined(mut fields: Value, more: Value) -> Value {
    for (key, value) in more.as_object().into_iter().flatten() {
        fields[key] = value.clone();
    }
    fields
}

/// The steps of `lead`, then of each group. With `reopen`, each further group begins on that page
/// again.
pub fn sequence(lead: &[Move], groups: &[Vec<Value>], reopen: Option<&str>) -> Vec<Value> {
    let written: Vec<&Value> = lead.iter().map(|call| &call.input.written).collect();
    let references = json!([written, groups]).to_string();
    let saving = |call: &Move| {
        let name = call.saved_as();
        let is_used = references.contains(&format!("{{{{saved.{name}."));
        call.steps(if is_used {
            json!({"save": name})
        } else {
            json!({})
        })
    };
    let lead: Vec<Value> = lead.iter().flat_map(saving).collect();
    let mut steps = lead.clone();
    for (position, group) in groups.iter().enumerate() {
        if let Some(page) = reopen.filter(|_| position > 0) {
            steps.push(open_step(page));
            steps.extend(lead.clone());
        }
        steps.extend(group.clone());
    }
    steps
}
