//! A page after some calls, and the way to make a tool succeed there.

use std::rc::Rc;

use super::{page::SitePage, script::ScriptAction, trial::TrialResult};
use crate::{
    heuristics::CallOutcome,
    inputs::{KnownValues, ToolCall},
    model::{CallRecord, Link, Tool, ToolKind},
    run::RunResult,
    trace::shifts,
};

/// How a state came about.
#[derive(Clone, Copy, PartialEq)]
pub enum ReachedBy {
    Fresh,
    /// A tool that creates was called several times, to fill a list that started empty.
    WithSampleRows,
    AfterCall,
}

/// What becomes of a page's data, and so of its ids, when the page is opened again.
#[derive(Clone, Copy, PartialEq)]
pub enum PageData {
    Kept,
    Lost,
}

impl PageData {
    /// A call that sent or stored nothing has only changed the page's memory.
    pub fn after(call: &CallRecord) -> Self {
        if call.persisted_a_change() {
            Self::Kept
        } else {
            Self::Lost
        }
    }
}

/// A page after some calls.
#[derive(Clone)]
pub struct State {
    pub reached_by: ReachedBy,
    pub page: Rc<SitePage>,
    /// The actions that reach this state from a fresh context.
    pub setup: Vec<ScriptAction>,
    /// The site stored what the setup did, so it outlasts the page.
    pub is_stored: bool,
    /// The setup ended on another page than the one that it opened.
    pub has_moved: bool,
    pub tools: Vec<Rc<Tool>>,
    pub known: KnownValues,
    /// As the fresh page has them.
    pub links: Vec<Link>,
}

impl State {
    pub fn fresh(page: SitePage, idle: &RunResult) -> Self {
        let (page, mut known) = (Rc::new(page), KnownValues::default());
        known.learn_from_page(&idle.final_page.hints, &idle.secrets);
        Self {
            reached_by: ReachedBy::Fresh,
            setup: vec![ScriptAction::visit(&page)],
            page,
            is_stored: false,
            has_moved: false,
            tools: tools_of(idle),
            known,

            links: idle.final_page.hints.links.clone(),
        }
    }

    /// The state at the end of a trial that began with this one's setup, and went on with `actions`. The calls that
    /// succeeded and changed something become part of the new setup.
    pub fn after(&self, actions: &[ScriptAction], result: &TrialResult) -> Self {
        let mut next = Self {
            reached_by: ReachedBy::AfterCall,
            tools: tools_of(&result.run),
            ..self.clone()
        };
        let (mut acting, mut reading) = (Vec::new(), Vec::new());
        for (position, action) in actions.iter().enumerate().skip(self.setup.len()) {
            match (action, action.tool_call().zip(result.record(position))) {
                (ScriptAction::Visit { page, .. }, _) => {
                    (next.page, next.has_moved) = (page.clone(), false);
                    next.setup.push(action.clone());
                }
                (_, Some((_, record))) if record.outcome() == CallOutcome::Refused => {}
                (_, Some((call, record)))
                    if record.was_a_read() && record.effects.tools_added.is_empty() =>
                {
                    reading.push((call, record))
                }
                (_, Some((call, record))) => {
                    next.setup.push(ScriptAction::preparation(call));
                    next.is_stored |= record.persisted_a_change();
                    next.has_moved |= record.effects.opened_another_page();
                    acting.push((call, record));
                    reading.clear();
                }
                _ => {}
            }
        }
        next.learn(acting, &reading, &result.run);
        next
    }

    fn learn(
        &mut self,
        mut acting: Vec<(&ToolCall, &CallRecord)>,
        reading: &[(&ToolCall, &CallRecord)],
        run: &RunResult,
    ) {
        let is_stale = |tool: &Tool| {
            (tool.seems_read_only())
                && (reading.iter().any(|(call, _)| call.tool.name == tool.name)
                    || self.tools.iter().all(|offered| offered.name != tool.name))
        };
        self.known.forget_lookups(is_stale);
        self.known
            .learn_from_page(&run.final_page.hints, &run.secrets);
        // The values that are learnt last are used first. Of three new rows that should be the middle one, since a
        // wrong index is likeliest to be right at either end.
        if acting.len() == 3 {
            acting.swap(1, 2);
        }
        acting
            .iter()
            .chain(reading.iter().rev())
            .for_each(|(call, record)| self.known.learn_from_call(call, record, &run.secrets));
    }

    pub fn offers(&self, tool: &Tool) -> bool {
        self.tools.iter().any(|offered| is_same_tool(offered, tool))
    }

    pub fn has_called(&self, tool: &Tool) -> bool {
        self.setup
            .iter()
            .filter_map(ScriptAction::tool_call)
            .any(|call| call.tool.name == tool.name)
    }

    /// The actions that come back to this state after a call has left the page.
    pub fn return_to_start(&self, data: PageData) -> Vec<ScriptAction> {
        if self.is_stored && !self.has_moved {
            return vec![ScriptAction::visit(&self.page)];
        }
        let mut setup = self.setup.clone();
        if let Some(ScriptAction::Visit { resets, .. }) = setup.first_mut() {
            *resets = data == PageData::Lost;
        }
        setup
    }
}

/// Pages may word a tool's description in their own ways, and it is still called alike.
pub fn is_same_tool(first: &Tool, second: &Tool) -> bool {
    first.name == second.name
        && first.input_schema == second.input_schema
        && first.annotations == second.annotations
}

fn tools_of(run: &RunResult) -> Vec<Rc<Tool>> {
    run.outcome.tools.iter().cloned().map(Rc::new).collect()
}

/// The call of a tool that worked best, and what came of it. The tool's other calls are variations of this one.
#[derive(Clone)]
pub struct BaseCall {
    /// The position of the state in which it was made.
    pub state: usize,
    pub call: ToolCall,
    pub record: CallRecord,

    /// The rules found an error in it.
    pub error: Option<String>,
    /// Reading calls that show the state after this call. Those whose answers it changed come first.
    pub readers: Vec<ToolCall>,
    /// How many of the `readers` gave another answer after the call than before it.
    pub changed_readers: usize,
}

impl BaseCall {
    pub fn is_repeatable(&self) -> bool {
        self.record.can_be_repeated()
    }
}

impl CallRecord {
    /// The page can take the same call again: it has not been left, the tool is still there, and no
    /// dialog that a person's submit brought up can be in the way.
    pub fn can_be_repeated(&self) -> bool {
        let Self { tool, effects, .. } = self;
        let is_gone = |name: &String| {
            effects.tools_removed.contains(name) && !effects.tools_added.contains(name)
        };
        let opened_dialog = shifts(&effects.changes, &str::to_owned)
            .iter()
            .any(|shift| shift.fact.property == "dialog");
        let is_covered = tool.kind == ToolKind::Form && opened_dialog;
        let has_left = effects.navigated() || effects.opened_another_page();
        !(is_covered || has_left || is_gone(&tool.name) || is_gone(&tool.agent.name))
    }
}
