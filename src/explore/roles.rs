//! Finds out what each persona's agent may do, by making one persona's working calls as the others.

use std::{
    collections::{BTreeSet, HashSet},
    rc::Rc,
};

use indexmap::IndexMap;

use super::{
    exploration::{Exploration, Focus},
    explorer::Explorer,
    page::page_groups,
    probed_tool::{ProbeResult, ProbedTool},
    rights::PersonaCall,
    script::ScriptAction,
    trial::{Trial, reader_answers},
};
use crate::{
    check::Visited,
    explore::trial::ReaderAnswers,
    inputs::{Intent, ToolCall},
    model::{CallRecord, Fallible, Right, Role, Tool, ToolCoverage, without_times},
    scenario::Scenario,
};

/// The further rows or pages that a call is tried on. A right may depend on who owns the row, and each try costs a run
/// for every persona.
const MAX_OTHER_INPUTS: usize = 2;

/// One persona's view of the site.
pub struct PersonaView<'a> {
    pub explorer: Explorer<'a>,
    pub visited: Vec<Visited>,
    pub exploration: Exploration,
}

/// A call that works for one persona, and what came of it for another.
pub struct RoleTrial {
    /// Positions among the views.
    pub persona: usize,
    pub works_for: usize,
    /// The last is the call.
    pub actions: Vec<ScriptAction>,
    pub record: CallRecord,
    pub is_refused: bool,
}

/// Explores as each persona in turn. A tool that has worked for an earlier one is not probed again.
pub async fn explore_as_each<'a>(views: &mut [PersonaView<'a>], focus: &Focus<'_>) -> Fallible {
    let mut probed: HashSet<String> = HashSet::new();
    let mut settled_findings = HashSet::new();
    for (position, view) in views.iter_mut().enumerate() {
        let is_wanted = |tool: &Tool| (focus.is_wanted)(tool) && !probed.contains(&tool.name);
        if position == 0
            || view
                .visited
                .iter()
                .flat_map(|page| &page.outcome.tools)
                .any(is_wanted)
        {
            view.explorer.settled_findings.replace(settled_findings);
            view.exploration = view
                .explorer
                .explore(
                    &view.visited,
                    &Focus {
                        is_wanted: &is_wanted,
                        ..*focus
                    },
                )
                .await?;
            settled_findings = view.explorer.settled_findings.take();
            probed.extend(
                view.exploration
                    .tools
                    .iter()
                    .filter(|tool| tool.has_succeeded())
                    .map(|tool| tool.tool().name.clone()),
            );
        }
    }
    // A tool that works for no persona is reported once, and not for each of them.
    for Exploration { tools, failed, .. } in views.iter_mut().map(|view| &mut view.exploration) {
        tools.retain(|tool| tool.has_succeeded() || !probed.contains(&tool.tool().name));
        failed.retain(|(tool, _)| probed.insert(tool.name.clone()));
    }
    Ok(())
}

/// For each tool and each persona that is offered it: a call that is refused, if one is, and else one that works.
pub async fn try_roles(views: &[PersonaView<'_>]) -> Fallible<Vec<RoleTrial>> {
    let mut found = Vec::new();
    if views.len() < 2 {
        return Ok(found);
    }
    for (owner, view) in views.iter().enumerate() {
        let mut seen = HashSet::new();
        for probed in view
            .exploration
            .tools
            .iter()
            .filter(|probed| probed.has_succeeded() && seen.insert(&probed.tool().name))
        {
            found.extend(try_tool(views, owner, probed).await?);
        }
    }
    Ok(found)
}

async fn try_tool(
    views: &[PersonaView<'_>],
    owner: usize,
    probed: &ProbedTool,
) -> Fallible<Vec<RoleTrial>> {
    let offered: Vec<usize> = (0..views.len())
        .filter(|persona| *persona == owner || views[*persona].is_offered(&probed.tool().name))
        .collect();
    if offered.len() < 2 {
        return Ok(Vec::new());
    }
    let mut chosen: IndexMap<usize, RoleTrial> = IndexMap::new();
    for (turn, actions) in scripts(&views[owner], probed).into_iter().enumerate() {
        let mut attempts = IndexMap::new();
        for persona in &offered {
            let attempt = if (turn, *persona) == (0, owner) {
                Some(PersonaCall {
                    record: probed.base_call.record.clone(),
                    changed_answers: probed.base_call.changed_readers > 0,
                })
            } else {
                views[*persona].attempt(probed, &actions).await?
            };
            attempts.extend(attempt.map(|attempt| (*persona, attempt)));
        }
        let is_refused = |attempt: &PersonaCall| {
            let mut working = attempts.iter().filter(|(_, other)| !other.has_failed());
            attempt.has_failed()
                || working
                    .any(|(persona, other)| attempt.is_refused_beside(other, *persona == owner))
        };
        let Some(works_for) = attempts
            .iter()
            .find(|(_, attempt)| !is_refused(attempt))
            .map(|(persona, _)| *persona)
        else {
            continue;
        };
        for (persona, attempt) in &attempts {
            let trial = RoleTrial {
                persona: *persona,
                works_for,
                actions: actions.clone(),
                record: attempt.record.clone(),
                is_refused: is_refused(attempt),
            };
            let is_news = match chosen.get(persona) {
                Some(known) => trial.is_refused && !known.is_refused,
                None => trial.is_refused || *persona != owner,
            };
            if is_news {
                chosen.insert(*persona, trial);
            }
        }
        if chosen.values().filter(|trial| trial.is_refused).count() + 1 >= offered.len() {
            break;
        }
    }
    Ok(chosen.into_values().collect())
}

/// The tool's ordinary call, and for one that acts the same on other rows and other pages of the kind.
fn scripts(view: &PersonaView, probed: &ProbedTool) -> Vec<Vec<ScriptAction>> {
    let ProbedTool {
        base_call, state, ..
    } = probed;
    let after_setup = |call: &ToolCall| {
        state
            .setup
            .iter()
            .cloned()
            .chain([ScriptAction::attempt(call)])
            .collect()
    };
    let is_other_row = |case: &&ProbeResult| {
        let Intent::OtherValue(name) = &case.probe.intent else {
            return false;
        };
        case.probe
            .call
            .input
            .part(name)
            .is_some_and(|id| !id.lookups.is_empty())
            && !case.record.was_refused()
    };
    let rows = probed
        .cases
        .iter()
        .filter(is_other_row)
        .map(|case| after_setup(&case.probe.call));
    let group = page_groups(&view.visited)
        .into_iter()
        .nth(state.page.group)
        .unwrap_or_default();
    let siblings = group.into_iter().filter(|page| {
        page.url != state.page.url && state.page.is_reached_by_link() && state.setup.len() == 1
    });
    let pages = siblings.map(|page| {
        vec![
            ScriptAction::visit(&Rc::new(state.page.sibling(page))),
            ScriptAction::attempt(&base_call.call),
        ]
    });
    [after_setup(&base_call.call)]
        .into_iter()
        .chain(rows.chain(pages).take(if base_call.record.was_a_read() {
            0
        } else {
            MAX_OTHER_INPUTS
        }))
        .collect()
}

impl PersonaView<'_> {
    fn is_offered(&self, tool: &str) -> bool {
        self.visited
            .iter()
            .flat_map(|page| &page.outcome.tools)
            .any(|own| own.name == tool)
            || self.exploration.seen.iter().any(|own| own == tool)
    }

    /// A refusal is expected here, so the trial raises no finding.
    async fn attempt(
        &self,
        probed: &ProbedTool,
        actions: &[ScriptAction],
    ) -> Fallible<Option<PersonaCall>> {
        let (explorer, tools) = (&self.explorer, std::slice::from_ref(&probed.tool().name));
        let readers: Vec<ScriptAction> = probed
            .changed_readers()
            .filter(|reader| self.is_offered(&reader.tool.name))
            .map(ScriptAction::attempt)
            .collect();
        let (setup, call) = actions.split_at(actions.len() - 1);
        let (trial, position) = (
            Trial::without_tool([setup, &readers, call, &readers].concat()),
            setup.len() + readers.len(),
        );
        if !explorer.budget.has_time_for(tools) || !explorer.budget.pay(actions.len() - 1, tools) {
            return Ok(None);
        }
        let result = explorer.run(&trial).await?;
        explorer.coverage.borrow_mut().extend(
            result
                .run
                .coverage
                .iter()
                .map(ToolCoverage::without_verification),
        );
        let is_sound =
            |record: &&CallRecord| record.answer.is_some() && !record.effects.was_blocked();
        let has_changed = |ReaderAnswers { before, after, .. }: &ReaderAnswers| {
            before.is_some_and(|before| {
                without_times(&before.to_string()) != without_times(&after.to_string())
            })
        };
        // A reader that this persona lacks cannot show that nothing has changed.
        let is_unseen = readers.is_empty() && probed.base_call.changed_readers > 0;
        Ok(result
            .record(position)
            .filter(is_sound)
            .map(|record| PersonaCall {
                record: record.clone(),
                changed_answers: reader_answers(&trial, &result, position)
                    .iter()
                    .any(has_changed)
                    || (is_unseen && record.effects.changed_content()),
            }))
    }
}

/// Tools against personas. It is empty with fewer than two.
pub fn role_table(views: &[PersonaView], trials: &[RoleTrial]) -> Vec<Role> {
    if views.len() < 2 {
        return Vec::new();
    }
    let tools: BTreeSet<&String> = views
        .iter()
        .flat_map(|view| {
            view.visited
                .iter()
                .flat_map(|page| &page.outcome.tools)
                .map(|tool| &tool.name)
                .chain(&view.exploration.seen)
        })
        .collect();
    let right = |tool: &String, position: usize, view: &PersonaView| match trials
        .iter()
        .find(|trial| trial.persona == position && trial.record.tool.name == *tool)
    {
        _ if !view.is_offered(tool) => Right::Absent,
        Some(trial) if trial.is_refused => Right::Refused,
        None if view
            .exploration
            .base_calls
            .iter()
            .all(|base_call| base_call.call.tool.name != *tool) =>
        {
            Right::Untried
        }
        _ => Right::Allowed,
    };
    let row = |tool: &String| Role {
        tool: tool.clone(),
        personas: views
            .iter()
            .enumerate()
            .map(|(position, view)| {
                (
                    view.explorer.persona().unwrap_or_default().into(),
                    right(tool, position, view),
                )
            })
            .collect(),
    };
    tools.into_iter().map(row).collect()
}

/// One view for each scenario, with the pages that were checked as its persona.
pub fn persona_views<'a>(
    scenarios: &[Scenario],
    mut visited: Vec<Visited>,
    explorer_for: impl Fn(&Scenario) -> Explorer<'a>,
) -> Vec<PersonaView<'a>> {
    let view = |scenario: &Scenario| PersonaView {
        explorer: explorer_for(scenario),
        visited: visited
            .extract_if(.., |page| page.outcome.persona == scenario.persona_name())
            .collect(),
        exploration: Exploration::default(),
    };
    scenarios.iter().map(view).collect()
}
