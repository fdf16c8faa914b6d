//! One way to break one tool, and the layer between the steps and the page that does it.

use std::{
    cell::RefCell,
    collections::{HashMap, VecDeque},
    rc::Rc,
};

use async_trait::async_trait;
use serde_json::{Map, Value, json};

use crate::{
    driver::{BridgeInfo, ToolAccess},
    model::{Answer, CallEnd, CallRecord, Fallible, Frame, MutantKind, Node, Tool, result_view},
    run::ToolWrapper,
};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mutation {
    pub tool: String,
    pub kind: MutantKind,
    pub parameter: Option<String>,
}

impl Mutation {
    /// The ways in which this call could have gone wrong.
    pub fn all_of(call: &CallRecord) -> Vec<Self> {
        let Some(result) = call.result() else {
            return Vec::new();
        };
        let of_kind = |kind| Self {
            tool: call.tool.name.clone(),
            kind,
            parameter: None,
        };
        let mut all = Vec::new();
        // A tool that acts may keep its effect out of sight, where only a later call finds it.
        if !call.tool.annotations.read_only || call.effects.changed_something() {
            all.push(of_kind(MutantKind::NoEffect));
        }
        if falsified(result) != *result && !call.effects.navigated() {
            all.push(of_kind(MutantKind::WrongResult));
        }
        let given = call.args.as_object().into_iter().flat_map(Map::keys);
        all.extend(given.map(|name| Self {
            parameter: Some(name.clone()),
            ..of_kind(MutantKind::DroppedArgument)
        }));
        all
    }

    pub fn description(&self) -> String {
        match self.kind {
            MutantKind::NoEffect => format!("`{}` answers as before and does nothing", self.tool),
            MutantKind::WrongResult => {
                format!("`{}` does its work and gives a wrong answer", self.tool)
            }
            MutantKind::DroppedArgument => format!(
                "`{}` ignores its argument `{}`",
                self.tool,
                self.parameter.as_deref().unwrap_or_default()
            ),
        }
    }

    /// `real` holds the calls of the same run with nothing broken.
    pub fn wrapper(&self, real: &[CallRecord]) -> ToolWrapper {
        let answers: VecDeque<Option<Answer>> = real
            .iter()
            .filter(|call| call.tool.name == self.tool)
            .map(|call| call.answer.clone())
            .collect();
        let mutation = self.clone();
        Rc::new(move |page| {
            Rc::new(BrokenTools {
                page,
                mutation: mutation.clone(),
                real_answers: RefCell::new(answers.clone()),
                calls: RefCell::default(),
            })
        })
    }
}

struct BrokenTools {
    page: Rc<dyn ToolAccess>,
    mutation: Mutation,
    /// What the tool answered to each of its calls when it was whole.
    real_answers: RefCell<VecDeque<Option<Answer>>>,
    /// The calls of the broken tool, by their id. One that never reached the page has its answer
    /// here.
    calls: RefCell<HashMap<String, Option<Answer>>>,
}

impl BrokenTools {
    fn answer_in_place_of_page(&self, call: &str) -> Option<Answer> {
        self.calls.borrow().get(call).cloned().flatten()
    }
}

#[async_trait(?Send)]
impl ToolAccess for BrokenTools {
    async fn tools(&self) -> Fallible<Vec<Tool>> {
        self.page.tools().await
    }

    async fn begin_call(&self, tool: &Tool, args: &Value) -> Fallible<String> {
        if tool.name != self.mutation.tool {
            return self.page.begin_call(tool, args).await;
        }
        let real = self.real_answers.borrow_mut().pop_front().flatten();
        // A call that was refused or cancelled had no effect to take away.
        let stand_in = real.filter(|answer| {
            self.mutation.kind == MutantKind::NoEffect && matches!(answer.end, CallEnd::Returned(_))
        });
        let mut args = args.clone();
        if let Some((fields, name)) = args.as_object_mut().zip(self.mutation.parameter.as_ref()) {
            fields.shift_remove(name);
        }
        let id = match stand_in {
            Some(_) => format!("no-effect-{}", self.calls.borrow().len()),
            None => self.page.begin_call(tool, &args).await?,
        };
        self.calls.borrow_mut().insert(id.clone(), stand_in);
        Ok(id)
    }

    fn has_answered(&self, call: &str) -> bool {
        self.answer_in_place_of_page(call).is_some() || self.page.has_answered(call)
    }

    async fn finish_call(&self, call: &str) -> Fallible<Answer> {
        if let Some(answer) = self.answer_in_place_of_page(call) {
            return Ok(answer);
        }
        let mut answer = self.page.finish_call(call).await?;
        let is_falsified =
            self.mutation.kind == MutantKind::WrongResult && self.calls.borrow().contains_key(call);
        if let (true, CallEnd::Returned(result)) = (is_falsified, &mut answer.end) {
            *result = falsified(result);
        }
        Ok(answer)
    }

    async fn cancel_call(&self, call: &str) -> Fallible {
        match self.answer_in_place_of_page(call) {
            Some(_) => Ok(()),
            None => self.page.cancel_call(call).await,
        }
    }

    async fn tree(&self, frame: &Frame) -> Fallible<Vec<Node>> {
        self.page.tree(frame).await
    }

    fn bridge(&self) -> Option<BridgeInfo> {
        self.page.bridge()
    }
}

/// The same shape with every value changed and every list one item shorter, so any check of the
/// content notices.
fn falsified(value: &Value) -> Value {
    match value {
        Value::Null => Value::Null,
        Value::Bool(flag) => json!(!flag),
        Value::Number(number) => number.as_i64().map_or_else(
            || json!(number.as_f64().map(|number| number + 1.0)),
            |number| json!(number.wrapping_add(1)),
        ),
        Value::String(text) => json!(
            result_view::as_structure(text)
                .map_or("wrong".into(), |inner| falsified(&inner).to_string())
        ),
        Value::Array(items) => {
            let is_content = items.iter().any(|item| item["type"] == "text");
            items
                .iter()
                .skip(usize::from(!is_content))
                .map(falsified)
                .collect()
        }
        Value::Object(fields) => {
            let is_envelope =
                |key: &str, field: &Value| key == "isError" || (key == "type" && field == "text");
            fields
                .iter()
                .map(|(key, field)| {
                    (
                        key.clone(),
                        if is_envelope(key, field) {
                            field.clone()
                        } else {
                            falsified(field)
                        },
                    )
                })
                .collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_result_keeps_its_envelope() {
        let envelope =
            |text: &str| json!({"content": [{"type": "text", "text": text}], "isError": false});
        assert_eq!(
            falsified(&envelope(r#"{"on":true,"ids":[1,2]}"#)),
            envelope(r#"{"on":false,"ids":[3]}"#)
        );
    }
}
