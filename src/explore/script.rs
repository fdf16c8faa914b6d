//! Turns a list of actions into a scenario's steps, with a `save` wherever a later call needs a value.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use serde_json::{Value, json};

use super::page::SitePage;
use crate::{
    inputs::{Lookup, ToolCall},
    scenario::DraftStep,
};

/// One thing that a trial or a generated scenario does.
#[derive(Clone)]
pub enum ScriptAction {
    /// `resets` says that the page keeps its data in memory, so that saved ids are no good afterwards.
    Visit {
        page: Rc<SitePage>,
        resets: bool,
    },
    Call(CallAction),
    Step(DraftStep),
}

/// A call, and how its step is written.
#[derive(Clone)]
pub struct CallAction {
    pub call: ToolCall,
    /// Further keys of the step, such as `may_fail`.
    pub keys: Value,
    pub comment: Option<String>,
    /// It hands back a token that has been used, in place of a new one.
    pub reuses_token: bool,
}

impl CallAction {
    pub fn new(call: &ToolCall, keys: Value) -> Self {
        Self {
            call: call.clone(),
            keys,
            comment: None,
            reuses_token: false,
        }
    }
}

impl ScriptAction {
    pub fn visit(page: &Rc<SitePage>) -> Self {
        Self::Visit {
            page: page.clone(),
            resets: false,
        }
    }

    pub fn call(call: &ToolCall, keys: Value) -> Self {
        Self::Call(CallAction::new(call, keys))
    }

    /// A call for which a refusal is an answer like any other.
    pub fn attempt(call: &ToolCall) -> Self {
        Self::call(call, json!({"may_fail": true}))
    }

    /// A call that must succeed, and that a snapshot leaves out.
    pub fn preparation(call: &ToolCall) -> Self {
        Self::call(call, json!({"record": false}))
    }

    pub fn step(key: &'static str, fields: Value) -> Self {
        Self::Step(DraftStep::new(key, &fields))
    }

    pub fn because(self, comment: impl Into<String>) -> Self {
        match self {
            Self::Call(action) => Self::Call(CallAction {
                comment: Some(comment.into()),
                ..action
            }),
            Self::Step(step) => Self::Step(step.because(comment)),
            Self::Visit { .. } => self,
        }
    }

    pub fn only_reads(&self) -> bool {
        self.tool_call()
            .is_some_and(|call| call.tool.only_reads() || call.tool.is_named_as_reader())
    }

    pub fn tool_call(&self) -> Option<&ToolCall> {
        if let Self::Call(action) = self {
            Some(&action.call)
        } else {
            None
        }
    }
}

/// Actions, each with the position that it was given in. Those added for a lookup have none.
#[derive(Default)]
struct Script {
    entries: Vec<(Option<usize>, ScriptAction)>,
    /// By name: the entry that saves it, and how.
    saved: HashMap<String, (usize, Value)>,
    /// The entries whose token has been handed back.
    spent: HashSet<usize>,
    /// Nothing before this entry can be looked up in.
    reset_at: usize,
}

/// Each step, with the position of the action that it begins, if it begins one.
pub fn steps_of(actions: &[ScriptAction]) -> Vec<(Option<usize>, DraftStep)> {
    let mut script = Script::default();
    for (position, action) in actions.iter().enumerate() {
        script.push(Some(position), action.clone());
    }
    script
        .entries
        .iter()
        .flat_map(|(position, action)| {
            render(action)
                .into_iter()
                .enumerate()
                .map(|(index, step)| (position.filter(|_| index == 0), step))
        })
        .collect()
}

fn render(action: &ScriptAction) -> Vec<DraftStep> {
    match action {
        ScriptAction::Visit { page, .. } => page.opening.clone(),
        ScriptAction::Step(step) => vec![step.clone()],
        ScriptAction::Call(CallAction {
            call,
            keys,
            comment,
            ..
        }) => {
            let mut steps: Vec<DraftStep> = call
                .steps(keys)
                .into_iter()
                .map(|(key, fields)| DraftStep::with_data(key, fields))
                .collect();
            steps[0].comment.clone_from(comment);
            steps
        }
    }
}

impl Script {
    fn push(&mut self, position: Option<usize>, action: ScriptAction) {
        match &action {
            ScriptAction::Visit { resets: true, .. } => self.reset_at = self.entries.len(),
            ScriptAction::Call(action) => action
                .call
                .input
                .lookups
                .iter()
                .for_each(|lookup| self.provide(lookup, action.reuses_token)),
            _ => {}
        }
        self.entries.push((position, action));
    }

    /// Sees to it that the value has been saved by now.
    fn provide(&mut self, lookup: &Lookup, reuses_token: bool) {
        let reads = lookup.source.tool.only_reads() || lookup.source.tool.is_named_as_reader();
        let is_saved = self.saved.get(&lookup.name).is_some_and(|(entry, finder)| {
            *entry >= self.reset_at
                && *finder == lookup.finder
                && self.entries[*entry].1.tool_call() == Some(&lookup.source)
        });
        if is_saved && (reads || reuses_token) {
            return;
        }
        let latest = self.entries.iter().rposition(|(_, action)| {
            action.tool_call() == Some(&lookup.source) && !is_pending(action)
        });
        let is_usable = |entry: &usize| {
            *entry >= self.reset_at
                && !self.spent.contains(entry)
                && (!reads
                    || self.entries[*entry..]
                        .iter()
                        .all(|(_, action)| action.only_reads()))
        };
        let entry = latest.filter(is_usable).unwrap_or_else(|| {
            self.push(
                None,
                ScriptAction::preparation(&lookup.source)
                    .because("Finds the value for the next call."),
            );
            self.entries.len() - 1
        });
        if let ScriptAction::Call(CallAction { keys, .. }) = &mut self.entries[entry].1 {
            keys["save"][&lookup.name] = lookup.finder.clone();
            keys.as_object_mut()
                .map(|keys| keys.shift_remove("may_fail"));
        }
        self.spent.extend(lookup.is_single_use.then_some(entry));
        self.saved
            .insert(lookup.name.clone(), (entry, lookup.finder.clone()));
    }
}

fn is_pending(action: &ScriptAction) -> bool {
    matches!(action, ScriptAction::Call(action) if action.keys["wait"] == false)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{inputs::Input, testing::tool};

    fn plain(name: &str) -> ToolCall {
        ToolCall {
            tool: Rc::new(tool(name, json!({}))),
            input: Input::empty(),
        }
    }

    fn using(name: &str, source: &ToolCall, is_single_use: bool) -> ToolCall {
        let lookup = Lookup {
            name: "key".into(),
            source: Rc::new(source.clone()),
            finder: json!("$.key"),
            is_single_use,
        };
        plain(name).with_input(Input::empty().with("key", &Input::looked_up(json!(1), lookup)))
    }

    /// The tool of each call, with a star if it saves something.
    fn outline(calls: &[&ToolCall]) -> String {
        let actions: Vec<ScriptAction> = calls
            .iter()
            .map(|call| ScriptAction::attempt(call))
            .collect();
        let name = |step: &DraftStep| {
            format!(
                "{}{}",
                step.fields.child("tool").unwrap().to_text(),
                if step.fields.child("save").is_some() {
                    "*"
                } else {
                    ""
                }
            )
        };
        steps_of(&actions)
            .iter()
            .map(|(_, step)| name(step))
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn an_id_is_looked_up_once_after_the_last_call_that_acts() {
        let (list, add) = (plain("list"), plain("add"));
        let close = using("close", &list, false);
        assert_eq!(outline(&[&list, &close, &close]), "list* close close");
        assert_eq!(outline(&[&list, &add, &close]), "list add list* close");
    }

    #[test]
    fn a_token_that_works_once_is_fetched_for_each_use() {
        let prepare = plain("prepare");
        let confirm = using("confirm", &prepare, true);
        assert_eq!(
            outline(&[&prepare, &confirm, &confirm]),
            "prepare* confirm prepare* confirm"
        );
    }
}
