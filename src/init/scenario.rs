//! A scenario of the gate, while it is tried out and repaired.

use std::rc::Rc;

use serde_json::Value;

use crate::{
    explore::{Explorer, ScriptAction, Trial, steps_of},
    inputs::ToolCall,
    model::Tool,
    scenario::{Draft, DraftStep},
};

/// Whether an action that fails can be left out of its scenario, and which others go with it.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    /// The scenario cannot do without it.
    Essential,
    /// It goes with the others that have this number.
    Optional(usize),
}

/// Collects actions, and numbers those that the scenario could do without.
#[derive(Default)]
pub struct Actions(pub Vec<(Part, ScriptAction)>);

impl Actions {
    pub fn essential(&mut self, actions: impl IntoIterator<Item = ScriptAction>) {
        self.0
            .extend(actions.into_iter().map(|action| (Part::Essential, action)));
    }

    pub fn optional(&mut self, actions: impl IntoIterator<Item = ScriptAction>) {
        let part = Part::Optional(self.0.len());
        self.0
            .extend(actions.into_iter().map(|action| (part, action)));
    }

    pub fn read(&mut self, readers: &[ToolCall], keys: &Value, comment: &str) {
        for reader in readers {
            self.optional([ScriptAction::call(reader, keys.clone()).because(comment)]);
        }
    }
}

/// The word in the name of a scenario that holds a refusal.
pub const REFUSES: &str = "refuses";

/// A scenario as actions, so that a call which does not work in it can still be taken out.
#[derive(Clone)]
pub struct GateScenario {
    /// It has the name and the settings, and no steps.
    pub header: Draft,
    pub actions: Vec<(Part, ScriptAction)>,
    /// The tool that it stands for.
    pub tool: Option<Rc<Tool>>,
    /// It holds whether a persona may call the tool, so a refusal may be all that it has.
    pub is_about_role: bool,
    /// Its tool never succeeded.
    pub has_only_refusals: bool,
    /// On a scenario about several tools: their names.
    pub tool_names: Vec<String>,
    /// The position of its persona among the views.
    pub persona: usize,
}

impl GateScenario {
    /// It has the settings that its pages need.
    pub fn new(
        explorer: &Explorer,
        words: &str,
        name: String,
        actions: Vec<(Part, ScriptAction)>,
    ) -> Self {
        let plain: Vec<ScriptAction> = actions.iter().map(|(_, action)| action.clone()).collect();
        Self {
            header: explorer.draft(&plain).named(words, name),
            actions,
            tool: None,
            is_about_role: false,
            has_only_refusals: false,
            tool_names: Vec::new(),
            persona: 0,
        }
    }

    pub fn trial(&self) -> Trial {
        Trial::without_tool(
            self.actions
                .iter()
                .map(|(_, action)| action.clone())
                .collect(),
        )
    }

    pub fn draft(&self, explorer: &Explorer) -> Draft {
        let mut draft = self.header.clone();
        draft.steps = explorer.draft(&self.trial().actions).steps;
        draft
    }

    /// Returns the steps that went, or `None` if the scenario cannot do without that part.
    pub fn leave_out(&mut self, part: Part) -> Option<Vec<DraftStep>> {
        if part == Part::Essential {
            return None;
        }
        let actions: Vec<ScriptAction> = self
            .actions
            .extract_if(.., |(other, _)| *other == part)
            .map(|(_, action)| action)
            .collect();
        let is_refusal = |action: &ScriptAction| match action {
            ScriptAction::Call(call) => call.must_be_refused,
            _ => false,
        };
        if actions.iter().any(is_refusal)
            && !self.actions.iter().any(|(_, action)| is_refusal(action))
        {
            self.header.withdraw_claim(REFUSES);
        }
        Some(
            steps_of(&actions)
                .into_iter()
                .map(|scripted| scripted.step)
                .collect(),
        )
    }

    /// The same, but an optional call may fail. One run of it shows all the calls that do.
    pub fn lenient(&self) -> Self {
        let mut lenient = self.clone();
        for (part, action) in &mut lenient.actions {
            if let (Part::Optional(_), ScriptAction::Call(call)) = (part, action) {
                call.keys["may_fail"] = true.into();
            }
        }
        lenient
    }

    pub fn has_snapshot(&self) -> bool {
        self.header
            .settings
            .iter()
            .all(|(key, ..)| *key != "snapshot")
    }
}
