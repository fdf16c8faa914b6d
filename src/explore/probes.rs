//! Varies each tool's call, for as long as that brings something new.

use std::collections::{HashMap, HashSet};

use super::{
    explorer::Explorer,
    later_pages::Routes,
    probed_tool::{Probe, ProbeResult, ProbedTool},
    script::ScriptAction,
    trial::{Trial, TrialResult},
};
use crate::{
    inputs::ToolCall,
    model::{CallRecord, Fallible},
    trace::observe,
};

/// Each pass tries the values that the one before it found in the code, and repeats the probes that an earlier call
/// spoilt.
const MAX_PASSES: usize = 4;

/// Probes that each open the page anew are shared out among trials of this size, which run side by side.
/// A smaller one would spend more time on new contexts than it gains.
const PROBES_IN_A_TRIAL: usize = 8;

/// A trial, and the probes that it makes.
struct Plan {
    trial: Trial,
    probes: Vec<PlannedProbe>,
}

struct PlannedProbe {
    probe: Probe,
    /// The position of its tool among those that are probed.
    tool: usize,
    /// The position of its call among the trial's actions.
    action: usize,
}

/// The tools, and the probes that each has been given.
struct Prober<'a> {
    explorer: &'a Explorer<'a>,
    tools: &'a mut [ProbedTool],
    given: Vec<Vec<Probe>>,
}

pub async fn probe(
    explorer: &Explorer<'_>,
    tools: &mut [ProbedTool],
    routes: &Routes<'_>,
) -> Fallible {
    let routes: Vec<_> = tools
        .iter()
        .map(|tool| routes.after(&tool.base_call))
        .collect();
    let mut prober = Prober {
        explorer,
        given: vec![Vec::new(); tools.len()],
        tools,
    };
    for _ in 0..MAX_PASSES {
        let plans = prober.plan_pass(&routes);
        if plans.is_empty() {
            break;
        }
        let busy: HashSet<usize> = plans
            .iter()
            .flat_map(|plan| &plan.probes)
            .map(|planned| planned.tool)
            .collect();
        explorer.report_progress(
            "trying other inputs",
            routes.len() - busy.len(),
            routes.len(),
        );
        let trials: Vec<Trial> = plans.iter().map(|plan| plan.trial.clone()).collect();
        for (plan, result) in plans.into_iter().zip(explorer.try_all(&trials).await?) {
            if let Some(result) = result {
                prober.learn(plan, &result);
            }
        }
    }
    tools
        .iter_mut()
        .for_each(ProbedTool::use_base_call_if_no_cases);
    Ok(())
}

impl Prober<'_> {
    /// Tools that only read share their first trial for each state.
    fn plan_pass(&mut self, routes: &[Vec<Vec<ToolCall>>]) -> Vec<Plan> {
        let share = self.explorer.budget.share(self.tools.len());
        let (mut plans, mut shared): (Vec<Plan>, HashMap<usize, usize>) = Default::default();
        for (position, routes) in routes.iter().enumerate() {
            let is_first = self.given[position].is_empty();
            let probes = self.next_probes(position, routes, share);
            let (tool, base_call) = (&self.tools[position], &self.tools[position].base_call);
            let is_shared = is_first
                && base_call.record.was_a_read()
                && base_call.is_repeatable()
                && base_call.record.effects.changes.is_empty();
            let (on_fresh_page, in_turn): (Vec<_>, Vec<_>) =
                probes.into_iter().partition(|probe| probe.is_on_fresh_page);
            for probes in [in_turn, on_fresh_page]
                .into_iter()
                .flat_map(|probes| tool.share_out(probes))
            {
                let index = if is_shared {
                    *shared.entry(base_call.state).or_insert(plans.len())
                } else {
                    plans.len()
                };
                if index == plans.len() {
                    plans.push(Plan {
                        trial: Trial::without_tool(tool.state.setup.clone()),
                        probes: Vec::new(),
                    });
                }
                plans[index].append(position, tool, probes);
            }
        }
        plans
    }

    /// Those that have not had their turn, as many as `share` calls allow.
    fn next_probes(
        &mut self,
        position: usize,
        routes: &[Vec<ToolCall>],
        share: usize,
    ) -> Vec<Probe> {
        let (tool, given) = (&self.tools[position], &mut self.given[position]);
        let (start, mut cost) = (given.len(), tool.state.setup.len());
        for probe in tool.wanted_probes(self.explorer, routes) {
            if given.iter().any(|other| other.repeats(&probe)) {
                continue;
            }
            let return_to_start = if tool.reopens_for(&probe) {
                tool.state.setup.len()
            } else {
                0
            };
            cost += return_to_start
                + 1
                + probe.later_calls.len()
                + usize::from(tool.best_reader().is_some());
            if cost > share {
                self.explorer
                    .budget
                    .cut_short(std::slice::from_ref(&tool.tool().name));
                break;
            }
            given.push(probe);
        }
        given[start..].to_vec()
    }

    fn learn(&mut self, plan: Plan, result: &TrialResult) {
        let calls = &result.run.calls;
        let observed: HashMap<usize, _> = calls
            .iter()
            .map(|call| call.step)
            .zip(observe(calls))
            .collect();
        for PlannedProbe {
            probe,
            tool: position,
            action,
        } in plan.probes
        {
            let tool = &mut self.tools[position];
            match result.record(action) {
                Some(record) if record.effects.was_blocked() => {}
                Some(record) => {
                    tool.traces.extend(record.code.clone());
                    let reading = tool.best_reader().and_then(|_| result.record(action + 1));
                    tool.cases.push(ProbeResult {
                        probe,
                        record: record.clone(),
                        observed: observed[&record.step].clone(),
                        error: result.described_error_in(record),
                        read_back: reading.map(CallRecord::outcome),
                    });
                }
                None if result.failed_action() == Some(action) => {}
                // An earlier call ended the trial or left the page, so this one may have another turn.
                None => self.given[position].retain(|other| !other.repeats(&probe)),
            }
        }
    }
}

impl Plan {
    fn append(&mut self, position: usize, tool: &ProbedTool, probes: Vec<Probe>) {
        self.trial.tools.push(tool.tool().name.clone());
        let (actions, best_reader) = (&mut self.trial.actions, tool.best_reader());
        actions.extend(
            best_reader
                .filter(|reader| tool.state.offers(&reader.tool))
                .map(ScriptAction::attempt),
        );
        for (turn, probe) in probes.into_iter().enumerate() {
            if turn > 0 && tool.reopens_for(&probe) {
                actions.extend(tool.return_to_start());
            }
            let action = actions.len();
            actions.push(ScriptAction::Call(probe.attempt()));
            actions.extend(
                best_reader
                    .into_iter()
                    .chain(&probe.later_calls)
                    .map(ScriptAction::attempt),
            );
            self.probes.push(PlannedProbe {
                probe,
                tool: position,
                action,
            });
        }
    }
}

impl ProbedTool {
    /// The probes of each trial. A call that stores something may leave it for the next, so such calls stay together.
    fn share_out(&self, probes: Vec<Probe>) -> Vec<Vec<Probe>> {
        let are_independent = !self.base_call.record.persisted_a_change()
            && probes.iter().all(|probe| self.reopens_for(probe));
        let size = if are_independent {
            PROBES_IN_A_TRIAL
        } else {
            usize::MAX
        };
        probes.chunks(size).map(<[Probe]>::to_vec).collect()
    }
    fn reopens_for(&self, probe: &Probe) -> bool {
        probe.is_on_fresh_page || !self.base_call.is_repeatable()
    }
}
