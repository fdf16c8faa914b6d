//! A scenario of the gate, while it is rehearsed.

use crate::{explore::steps_of, scenario::DraftStep};
use std::rc::Rc;

use crate::{
    explore::{Explorer, ScriptAction, Trial},
    model::Tool,
    scenario::Draft,
};

/// What is left out of it, if it does not work.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    /// The scenario cannot do without it.
    Essential,
    /// It goes with the others that have this number.
    Optional(usize),
}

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
    /// On a page's list of tools: their names.
    pub listed: Vec<String>,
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
            listed: Vec::new(),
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
        Some(
            steps_of(&actions)
                .into_iter()
                .map(|(_, step)| step)
                .collect(),
        )
    }

    pub fn has_snapshot(&self) -> bool {
        self.header
            .settings
            .iter()
            .all(|(key, ..)| *key != "snapshot")
    }
}
