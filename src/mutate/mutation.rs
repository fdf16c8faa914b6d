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
    model::{
        Answer, CallEnd, CallRecord, Fallible, Frame, Mutant, MutantKind, MutantStatus, Node, Tool,
        result_view,
    },
    run::{RunResult, ToolWrapper},
};

/// What is broken, in every call of one tool.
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
        if !call.tool.is_marked_read_only() || call.effects.changed_something() {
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

    /// Its entry in the report, before any scenario has been tried.
    pub fn survivor(&self) -> Mutant {
        Mutant {
            tool: self.tool.clone(),
            kind: self.kind,
            parameter: self.parameter.clone(),
            status: MutantStatus::Survived,
            by: None,
            description: self.description(),
            survived: Vec::new(),
            suggestion: None,
            reason: None,
        }
    }

    /// `real` is the same run with nothing broken.
    pub fn wrapper(&self, real: &RunResult) -> ToolWrapper {
        let calls = real.calls.iter().filter(|call| call.tool.name == self.tool);
        let real_calls: VecDeque<CallRecord> = calls.cloned().collect();
        let mutation = self.clone();
        Rc::new(move |page| {
            Rc::new(BrokenTools {
                page,
                mutation: mutation.clone(),
                real_calls: RefCell::new(real_calls.clone()),
                calls: RefCell::default(),
            })
        })
    }
}

struct BrokenTools {
    page: Rc<dyn ToolAccess>,
    mutation: Mutation,
    /// The calls of the tool when it was whole.
    real_calls: RefCell<VecDeque<CallRecord>>,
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
        let real = self.real_calls.borrow_mut().pop_front();
        let stand_in = match real {
            Some(real) if self.mutation.kind == MutantKind::NoEffect => {
                repeated_answer(&real, args)
            }
            _ => None,
        };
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

/// The answer of a real call, as it would read for this run's arguments, which may hold another
/// `{{run.id}}` or another saved id. A call that was refused or cancelled had no effect to take away.
fn repeated_answer(real: &CallRecord, args: &Value) -> Option<Answer> {
    let mut answer = real.answer.clone()?;
    let CallEnd::Returned(result) = &mut answer.end else {
        return None;
    };
    let pairs = result_view::leaves(&real.args)
        .into_iter()
        .zip(result_view::leaves(args));
    for ((_, old), (_, new)) in pairs.filter(|(old, new)| old != new) {
        replace_value(result, &old, &new);
    }
    Some(answer)
}

fn replace_value(within: &mut Value, old: &Value, new: &Value) {
    match within {
        _ if within == old => *within = new.clone(),
        Value::String(text) => {
            *text = text.replace(&*result_view::as_text(old), &result_view::as_text(new))
        }
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| replace_value(item, old, new)),
        Value::Object(fields) => fields
            .values_mut()
            .for_each(|field| replace_value(field, old, new)),
        _ => {}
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
    use crate::testing::call;

    fn kinds(call: &CallRecord) -> Vec<&'static str> {
        Mutation::all_of(call)
            .iter()
            .map(|mutation| mutation.kind.name())
            .collect()
    }

    #[test]
    fn a_repeated_answer_holds_this_run_s_arguments() {
        let real = call(
            "add",
            json!({"note": "r1", "id": 7}),
            json!({"said": "Added r1", "id": 7}),
        );
        let answer = repeated_answer(&real, &json!({"note": "r2", "id": 8})).unwrap();
        assert_eq!(
            answer.end,
            CallEnd::Returned(json!({"said": "Added r2", "id": 8}))
        );
    }

    #[test]
    fn an_acting_call_can_be_broken_in_every_way() {
        assert_eq!(
            kinds(&call("add", json!({"note": "a"}), json!("done"))),
            ["no-effect", "wrong-result", "dropped-argument"]
        );
    }

    #[test]
    fn a_refused_call_has_no_mutant() {
        assert!(kinds(&call("add", json!({}), json!({"isError": true}))).is_empty());
    }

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
