//! Turns a list of actions into a scenario's steps, with a `save` wherever a later call needs a value.

use std::{ops::Range, rc::Rc};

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
    /// A comment says that it is refused.
    pub must_be_refused: bool,
}

impl CallAction {
    pub fn new(call: &ToolCall, keys: Value) -> Self {
        Self {
            call: call.clone(),
            keys,
            comment: None,
            reuses_token: false,
            must_be_refused: false,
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

    pub fn is_reading_call(&self) -> bool {
        self.tool_call()
            .is_some_and(|call| call.tool.seems_read_only())
    }

    pub fn tool_call(&self) -> Option<&ToolCall> {
        if let Self::Call(action) = self {
            Some(&action.call)
        } else {
            None
        }
    }
}

/// One step of a scenario, and the action that it belongs to. A lookup belongs to the action that needs it.
pub struct ScriptStep {
    pub action: usize,
    pub begins_action: bool,
    pub step: DraftStep,
}

/// The actions that were given, and the lookups that they need.
#[derive(Default)]
struct Script {
    entries: Vec<Entry>,
    /// Nothing before this entry can be looked up in.
    reset_at: usize,
}

struct Entry {
    /// The position of its action in the caller's list. A lookup has the position of the action that needs it.
    position: usize,
    action: ScriptAction,
    is_lookup: bool,
    /// Its token has been handed back.
    is_spent: bool,
}

pub fn steps_of(actions: &[ScriptAction]) -> Vec<ScriptStep> {
    let mut script = Script::default();
    for (position, action) in actions.iter().enumerate() {
        script.push(position, action);
    }
    let steps = |entry: Entry| {
        let steps = render(&entry.action).into_iter().enumerate();
        steps.map(move |(index, step)| ScriptStep {
            action: entry.position,
            begins_action: index == 0 && !entry.is_lookup,
            step,
        })
    };
    script.entries.into_iter().flat_map(steps).collect()
}

fn render(action: &ScriptAction) -> Vec<DraftStep> {
    match action {
        ScriptAction::Visit { page, resets } => {
            let mut steps = page.opening.clone();
            // An address that differs only after its `#` does not load the page anew.
            if *resets && page.url.contains('#') {
                steps.insert(1, DraftStep::new("reload", &json!({})));
            }
            steps
        }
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
    fn push(&mut self, position: usize, action: &ScriptAction) {
        match action {
            ScriptAction::Visit { resets: true, .. } => self.reset_at = self.entries.len(),
            ScriptAction::Call(CallAction {
                call, reuses_token, ..
            }) => {
                for lookup in &call.input.lookups {
                    self.save_earlier(position, lookup, *reuses_token);
                }
            }
            _ => {}
        }
        self.entries.push(Entry {
            position,
            action: action.clone(),
            is_lookup: false,
            is_spent: false,
        });
    }

    /// Makes sure that an earlier step saves the value that the action at `position` looks up. `reuses_token` allows a
    /// value that has been used before, even if the call that gave it changes data.
    fn save_earlier(&mut self, position: usize, lookup: &Lookup, reuses_token: bool) {
        let source = ScriptAction::preparation(&lookup.source)
            .because("Looks up the values that later calls need.");
        let saver = self
            .saver_of(&lookup.name)
            .map(|index| &self.entries[index]);
        let is_saved = saver.is_some_and(|entry| {
            entry.calls(&lookup.source) && entry.saved(&lookup.name) == Some(&lookup.finder)
        });
        if is_saved && (source.is_reading_call() || reuses_token) {
            return;
        }
        let is_name_taken = saver.is_some();
        // The call that gives the value may look up values of its own.
        let needed = &lookup.source.input.lookups;
        for inner in needed {
            self.save_earlier(position, inner, true);
        }
        let end = self.entries.len();
        let possible_places = if !source.is_reading_call() {
            self.reset_at..end
        } else if is_name_taken {
            // An earlier step would overwrite the value that the name still has for the calls before this one.
            end..end
        } else {
            self.reading_after_preparation(needed)
        };
        let existing = possible_places
            .clone()
            .rfind(|index| self.entries[*index].calls(&lookup.source));
        let index = match existing {
            Some(index) if !self.entries[index].is_spent => index,
            _ => {
                let entry = Entry {
                    position,
                    action: source,
                    is_lookup: true,
                    is_spent: false,
                };
                self.entries.insert(possible_places.end, entry);
                possible_places.end
            }
        };
        self.entries[index].save(lookup);
    }

    /// The reading calls that follow the last preparation. A value is looked up there, since later calls may rename or
    /// remove the row that it is found by.
    fn reading_after_preparation(&self, needed: &[Lookup]) -> Range<usize> {
        let savers = needed
            .iter()
            .filter_map(|lookup| self.saver_of(&lookup.name));
        let last = savers
            .chain(self.entries.iter().rposition(Entry::prepares))
            .max();
        let start = last.map_or(0, |last| last + 1);
        start
            ..start
                + self.entries[start..]
                    .iter()
                    .take_while(|entry| entry.action.is_reading_call() && !entry.is_pending())
                    .count()
    }

    fn saver_of(&self, name: &str) -> Option<usize> {
        (self.reset_at..self.entries.len())
            .rfind(|index| self.entries[*index].saved(name).is_some())
    }
}

impl Entry {
    fn key(&self, key: &str) -> Option<&Value> {
        if let ScriptAction::Call(action) = &self.action {
            action.keys.get(key)
        } else {
            None
        }
    }

    fn is_pending(&self) -> bool {
        self.key("wait") == Some(&Value::Bool(false))
    }

    /// Whether it has this call's answer.
    fn calls(&self, call: &ToolCall) -> bool {
        self.action.tool_call() == Some(call) && !self.is_pending()
    }

    /// Whether it is a part of the way to a state.
    fn prepares(&self) -> bool {
        let is_unrecorded = self.key("record") == Some(&Value::Bool(false));
        matches!(self.action, ScriptAction::Visit { .. })
            || (is_unrecorded && !self.is_lookup && !self.action.is_reading_call())
    }

    fn saved(&self, name: &str) -> Option<&Value> {
        self.key("save")?.get(name)
    }

    fn save(&mut self, lookup: &Lookup) {
        self.is_spent |= lookup.is_single_use;
        if let ScriptAction::Call(CallAction { keys, .. }) = &mut self.action {
            keys["save"][&lookup.name] = lookup.finder.clone();
            keys.as_object_mut()
                .map(|keys| keys.shift_remove("may_fail"));
        }
    }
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
            .map(|scripted| name(&scripted.step))
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn an_id_is_looked_up_once_before_any_call_can_change_its_row() {
        let (list, add) = (plain("list"), plain("add"));
        let close = using("close", &list, false);
        assert_eq!(outline(&[&list, &close, &close]), "list* close close");
        assert_eq!(outline(&[&list, &add, &close]), "list* add close");
        assert_eq!(outline(&[&add, &close]), "list* add close");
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
