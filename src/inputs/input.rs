//! A call that is yet to be made, and how its values are found again in each run.

use std::{collections::HashSet, rc::Rc};

use serde_json::{Map, Value, json};

use crate::{
    heuristics::looks_random,
    model::{Tool, ToolKind, strings_in, web_url},
    syntax::{Data, Template, references_in},
};

/// How a value is picked out of an earlier call's result.
#[derive(Clone)]
pub struct Lookup {
    /// The name under which it is saved.
    pub name: String,
    pub source: Rc<ToolCall>,
    /// What `save` takes: a JSONPath, or a pattern.
    pub finder: Value,
    /// The site accepts it once, so each use needs a new call of the source.
    pub is_single_use: bool,
}

impl Lookup {
    /// Whether both take the same field from the rows of the same list.
    pub fn is_like(&self, other: &Self) -> bool {
        let outside_row = |lookup: &Self| {
            lookup.finder.as_str().map(|path| {
                (
                    path.split('[').next().map(String::from),
                    path.rsplit(']').next().map(String::from),
                )
            })
        };
        self.source.tool.name == other.source.tool.name && outside_row(self) == outside_row(other)
    }
}

/// A whole input, or one value of it.
#[derive(Clone)]
pub struct Input {
    /// As they were when the site showed them.
    pub values: Value,
    /// The same, with a reference in place of each value that is looked up.
    pub with_references: Data,
    pub lookups: Vec<Lookup>,
}

impl PartialEq for Input {
    fn eq(&self, other: &Self) -> bool {
        self.with_references == other.with_references
    }
}

impl Input {
    pub fn literal(values: impl Into<Value>) -> Self {
        let values = values.into();
        Self {
            with_references: Data::literal(&values),
            values,
            lookups: Vec::new(),
        }
    }

    pub fn empty() -> Self {
        Self::literal(json!({}))
    }

    pub fn looked_up(values: Value, lookup: Lookup) -> Self {
        Self {
            values,
            with_references: Data::Text(Template::saved(&lookup.name)),
            lookups: vec![lookup],
        }
    }

    pub fn list(items: &[Self]) -> Self {
        Self {
            values: items.iter().map(|item| item.values.clone()).collect(),
            with_references: Data::List(
                items
                    .iter()
                    .map(|item| item.with_references.clone())
                    .collect(),
            ),
            lookups: items.iter().flat_map(|item| item.lookups.clone()).collect(),
        }
    }

    pub fn with(&self, parameter: &str, value: &Self) -> Self {
        let mut changed = self.clone();
        changed.values[parameter] = value.values.clone();
        changed
            .with_references
            .set(parameter, value.with_references.clone());
        changed.lookups.splice(..0, value.lookups.clone());
        changed.without_unused_lookups()
    }

    /// The value of one parameter, or one item of a list.
    pub fn part(&self, key: &str) -> Option<Self> {
        let values = self
            .values
            .get(key)
            .or_else(|| self.values.get(key.parse::<usize>().ok()?))?
            .clone();
        Some(
            Self {
                values,
                with_references: self.with_references.child(key)?.clone(),
                lookups: self.lookups.clone(),
            }
            .without_unused_lookups(),
        )
    }

    pub fn has_random_value(&self) -> bool {
        strings_in(&self.values).into_iter().any(looks_random)
    }

    pub fn keeping(&self, is_kept: impl Fn(&str) -> bool) -> Self {
        let keys = self
            .values
            .as_object()
            .into_iter()
            .flat_map(Map::keys)
            .filter(|key| is_kept(key));
        keys.filter_map(|key| Some((key, self.part(key)?)))
            .fold(Self::empty(), |input, (key, value)| input.with(key, &value))
    }

    fn without_unused_lookups(mut self) -> Self {
        let mut used: HashSet<String> = references_in(&json!(self.with_references))
            .into_iter()
            .map(|reference| reference.path)
            .collect();
        self.lookups.retain(|lookup| used.remove(&lookup.name));
        self
    }
}

/// A tool, and the input for it.
#[derive(Clone)]
pub struct ToolCall {
    pub tool: Rc<Tool>,
    pub input: Input,
}

impl PartialEq for ToolCall {
    fn eq(&self, other: &Self) -> bool {
        self.tool.name == other.tool.name && self.input == other.input
    }
}

impl ToolCall {
    pub fn with_input(&self, input: Input) -> Self {
        Self {
            tool: self.tool.clone(),
            input,
        }
    }

    /// The steps that make the call and see it end. `keys` are further keys of a `call` step.
    pub fn steps(&self, keys: &Value) -> Vec<(&'static str, Data)> {
        let mut call = Data::literal(&json!({"tool": self.tool.name}));
        if self.input.values != json!({}) {
            call.set("args", self.input.with_references.clone());
        }
        if self.tool.annotations.consequential {
            call.set("consent", Data::literal(&json!(true)));
        }
        if !self.tool.frame.top {
            let path = web_url(&self.tool.frame.url)
                .map_or(self.tool.frame.url.clone(), |url| url.path().into());
            call.set("frame", Data::literal(&json!({"url": {"$contains": path}})));
        }
        let waits_for_person = self.tool.kind == ToolKind::Form;
        let mut answer = Data::literal(&json!({}));
        for (key, value) in keys.as_object().into_iter().flatten() {
            let is_about_answer = ["result", "error", "save", "may_fail"].contains(&key.as_str());
            if waits_for_person && is_about_answer {
                &mut answer
            } else {
                &mut call
            }
            .set(key, Data::literal(value));
        }
        if !waits_for_person {
            return vec![("call", call)];
        }
        call.set("wait", Data::literal(&json!(false)));
        vec![
            ("call", call),
            ("submit", Data::literal(&json!({}))),
            ("await", answer),
        ]
    }
}
