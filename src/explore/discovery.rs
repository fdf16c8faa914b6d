//! Finds out how each tool can be made to succeed: with which input, and after which other calls.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use indexmap::IndexSet;
use serde_json::json;

use super::{
    discovered_tool::{Attempt, DiscoveredTool},
    explorer::Explorer,
    page::SitePage,
    script::ScriptAction,
    state::{BaseCall, Origin, State},
    trial::{Trial, TrialResult, reader_answers},
};
use crate::{
    check::Visited,
    explore::state::is_same_tool,
    heuristics::{CallOutcome, words},
    inputs::ToolCall,
    model::{CallRecord, Event, Fallible, Tool, text},
    run::RunResult,
    secrets::Scrubber,
};

/// A tool may need a call that needs another. So many rounds has each phase for such chains.
const MAX_ROUNDS: usize = 10;
const MAX_SETUP_ACTIONS: usize = 12;
/// So many reading calls are used to tell the page's state.
const MAX_READERS: usize = 3;

/// The states that have been reached, and the tools that have been seen in them.
pub struct Discovery<'a> {
    pub explorer: &'a Explorer<'a>,
    pub states: Vec<State>,
    pub discovered_tools: Vec<DiscoveredTool>,
}

/// A trial, and for each attempt in it the subject and the position of each call.
struct Planned {
    trial: Trial,
    attempts: Vec<(usize, Attempt, Vec<usize>)>,
}

impl<'a> Discovery<'a> {
    pub async fn run(explorer: &'a Explorer<'a>, groups: &[Vec<&Visited>]) -> Fallible<Self> {
        let mut discovery = Self {
            explorer,
            states: Vec::new(),
            discovered_tools: Vec::new(),
        };
        discovery
            .add_pages(
                groups
                    .iter()
                    .enumerate()
                    .map(|(group, pages)| SitePage::new(pages[0], group))
                    .collect(),
            )
            .await?;
        discovery.rounds(DiscoveredTool::reads, false).await?;
        discovery.rounds(DiscoveredTool::creates, false).await?;
        discovery.rounds(|_| true, false).await?;
        let open = discovery.unfinished_groups();
        let siblings = open.iter().flat_map(|group| {
            groups[*group]
                .iter()
                .skip(1)
                .take(2)
                .map(|page| SitePage::new(page, *group))
        });
        discovery.add_pages(siblings.collect()).await?;
        discovery.carry_over_to(&open).await?;
        discovery.rounds(|_| true, false).await?;
        discovery.rounds(|_| true, true).await?;
        Ok(discovery)
    }

    async fn add_pages(&mut self, pages: Vec<SitePage>) -> Fallible {
        let idle = |page: &SitePage| {
            Trial::without_tool(vec![
                ScriptAction::visit(&Rc::new(page.clone())),
                ScriptAction::Step(SitePage::idle_step()),
            ])
        };
        let results = self
            .explorer
            .try_all(&pages.iter().map(idle).collect::<Vec<_>>())
            .await?;
        for (mut page, result) in pages.into_iter().zip(results) {
            let Some(TrialResult { run, .. }) = result else {
                self.explorer.events.emit(Event::Note(format!(
                    "{} was not explored, to stay within --max-time",
                    page.path()
                )));
                continue;
            };
            page.learn_noise(&run);
            self.add_state(State::fresh(page, &run));
        }
        Ok(())
    }

    pub fn add_state(&mut self, state: State) {
        for tool in &state.tools {
            if !self
                .discovered_tools
                .iter()
                .any(|known| is_same_tool(&known.tool, tool))
            {
                self.discovered_tools
                    .push(DiscoveredTool::new(tool, state.page.group));
            }
        }
        self.states.push(state);
    }

    fn needs_more_tries(&self, discovered: &DiscoveredTool) -> bool {
        !discovered.is_done
            && self
                .explorer
                .options
                .consent
                .objection_to(&discovered.tool)
                .is_none()
    }

    /// The groups of pages with a tool that has not worked yet.
    fn unfinished_groups(&self) -> Vec<usize> {
        let open = self
            .discovered_tools
            .iter()
            .filter(|discovered| self.needs_more_tries(discovered));
        open.map(|discovered| discovered.group)
            .collect::<IndexSet<_>>()
            .into_iter()
            .collect()
    }

    /// Opens pages after calls on other pages, as a cart is opened after something was put in it.
    async fn carry_over_to(&mut self, groups: &[usize]) -> Fallible {
        for group in groups {
            let Some(target) = self
                .states
                .iter()
                .find(|state| state.page.group == *group)
                .cloned()
            else {
                continue;
            };
            let mut sources: Vec<State> = self
                .states
                .iter()
                .filter(|state| state.is_stored && state.page.group != *group)
                .cloned()
                .collect();
            sources.sort_by_key(|state| {
                (
                    state.origin != Origin::WithSampleRows,
                    !state
                        .setup
                        .iter()
                        .filter_map(ScriptAction::tool_call)
                        .any(|call| words::CREATING.begin(&call.tool.name)),
                )
            });
            for source in sources.iter().take(2) {
                let readers = self.readers_in(&target, MAX_READERS);
                let actions: Vec<ScriptAction> = source
                    .setup
                    .iter()
                    .cloned()
                    .chain([ScriptAction::visit(&target.page)])
                    .chain(readers.iter().map(ScriptAction::attempt))
                    .collect();
                if let Some(result) = self
                    .explorer
                    .try_one(&Trial::without_tool(actions.clone()))
                    .await?
                    .filter(TrialResult::has_passed)
                {
                    self.add_state(source.after(&actions, &result));
                }
            }
        }
        Ok(())
    }

    /// Gives each wanted tool its next attempt, again and again, until none has another.
    async fn rounds(
        &mut self,
        is_wanted: impl Fn(&DiscoveredTool) -> bool,
        may_guess: bool,
    ) -> Fallible {
        for _ in 0..MAX_ROUNDS {
            let done = self
                .discovered_tools
                .iter()
                .filter(|discovered| !self.needs_more_tries(discovered))
                .count();
            self.explorer.report_progress(
                "finding a call that works",
                done,
                self.discovered_tools.len(),
            );
            let open = self
                .discovered_tools
                .iter()
                .enumerate()
                .filter(|(_, discovered)| {
                    is_wanted(discovered) && self.needs_more_tries(discovered)
                });
            let attempts: Vec<(usize, Attempt)> = open
                .filter_map(|(position, discovered)| {
                    Some((
                        position,
                        discovered.next_attempt(self.explorer, &self.states, may_guess)?,
                    ))
                })
                .collect();
            if attempts.is_empty() {
                break;
            }
            let planned = self.plan(attempts);
            let results = self
                .explorer
                .try_all(
                    &planned
                        .iter()
                        .map(|planned| planned.trial.clone())
                        .collect::<Vec<_>>(),
                )
                .await?;
            for (planned, result) in planned.iter().zip(results) {
                for (discovered, attempt, positions) in &planned.attempts {
                    self.discovered_tools[*discovered].promising = None;
                    match &result {
                        Some(result) => {
                            self.learn(*discovered, attempt, positions, &planned.trial, result)
                                .await?
                        }
                        None => self.discovered_tools[*discovered].is_done = true,
                    }
                }
            }
        }
        Ok(())
    }

    /// Tools that only read share a trial for each state.
    fn plan(&self, attempts: Vec<(usize, Attempt)>) -> Vec<Planned> {
        let share = self.explorer.budget.share(2 * attempts.len());
        let (mut planned, mut shared): (Vec<Planned>, HashMap<usize, usize>) = Default::default();
        for (position, mut attempt) in attempts {
            let (discovered, state) = (
                &self.discovered_tools[position],
                &self.states[attempt.state],
            );
            let is_shared = discovered.reads()
                && !discovered.tool.kind.is_form()
                && !discovered.needs_own_trial;
            let index = if is_shared {
                *shared.entry(attempt.state).or_insert(planned.len())
            } else {
                planned.len()
            };
            if index == planned.len() {
                planned.push(Planned {
                    trial: Trial::without_tool(state.setup.clone()),
                    attempts: Vec::new(),
                });
            }
            attempt.calls.truncate(share.max(1));
            let readers = if discovered.reads() || attempt.calls.len() > 1 {
                0
            } else {
                (share.saturating_sub(state.setup.len()) / 2).min(MAX_READERS)
            };
            let positions = self.append(&mut planned[index].trial, &attempt, readers);
            planned[index].attempts.push((position, attempt, positions));
        }
        planned
    }

    /// Puts up to `readers` reading calls before and after the attempt's own, and returns where those are.
    fn append(&self, trial: &mut Trial, attempt: &Attempt, readers: usize) -> Vec<usize> {
        let (state, tool) = (&self.states[attempt.state], &attempt.calls[0].tool);
        let own = self.readers_for(tool, state, readers);
        trial.tools.push(tool.name.clone());
        trial.actions.extend(own.iter().map(ScriptAction::attempt));
        let mut positions = Vec::new();
        for call in &attempt.calls {
            if tool.kind.is_form() && !positions.is_empty() {
                trial.actions.extend(state.return_to_start(false));
            }
            positions.push(trial.actions.len());
            trial.actions.push(ScriptAction::attempt(call));
        }
        // The call may lead to a page that has other tools.
        let elsewhere = self
            .reading_calls()
            .filter(|call| !state.offers(&call.tool) && call.input.values == json!({}))
            .take(readers.min(2));
        trial
            .actions
            .extend(own.iter().chain(elsewhere).map(ScriptAction::attempt));
        positions
    }

    /// Calls that tell the page's state and leave it alone.
    fn reading_calls(&self) -> impl Iterator<Item = &ToolCall> {
        let base_calls = self
            .discovered_tools
            .iter()
            .filter_map(|discovered| discovered.base_call.as_ref());
        let mut seen = HashSet::new();
        base_calls
            .filter(|base_call| {
                base_call.record.was_a_read()
                    && base_call.is_repeatable()
                    && base_call.call.input.lookups.is_empty()
                    && !base_call.call.tool.kind.is_form()
            })
            .filter(|base_call| {
                base_call.call.input.values == json!({})
                    || base_call.record.effects.changes.is_empty()
            })
            .map(|base_call| &base_call.call)
            .filter(move |call| seen.insert(&call.tool.name))
    }

    pub fn readers_in(&self, state: &State, most: usize) -> Vec<ToolCall> {
        self.readers_for(&Tool::default(), state, most)
    }

    /// Those that take no input come first, and then those named like the tool.
    fn readers_for(&self, tool: &Tool, state: &State, most: usize) -> Vec<ToolCall> {
        let mut readers: Vec<ToolCall> = self
            .reading_calls()
            .filter(|call| state.offers(&call.tool))
            .cloned()
            .collect();
        let nouns = words::stems(&tool.name);
        readers.sort_by_cached_key(|call| {
            (
                call.input.values != json!({}),
                !words::stems(&call.tool.name)
                    .iter()
                    .any(|word| nouns.contains(word)),
            )
        });
        readers.truncate(most);
        readers
    }

    async fn learn(
        &mut self,
        position: usize,
        attempt: &Attempt,
        positions: &[usize],
        trial: &Trial,
        result: &TrialResult,
    ) -> Fallible {
        let discovered = &mut self.discovered_tools[position];
        let made: Vec<(usize, &CallRecord)> = positions
            .iter()
            .filter_map(|action| Some((*action, result.record(*action)?)))
            .collect();
        if made.is_empty() && trial.tools.len() > 1 {
            discovered.needs_own_trial = true;
            return Ok(());
        }
        discovered.attempts.push(attempt.clone());
        discovered
            .traces
            .extend(made.iter().filter_map(|(_, record)| record.code.clone()));
        let rank = |(_, record): &&(usize, &CallRecord)| {
            std::cmp::Reverse((record.outcome(), result.error_in(record).is_none()))
        };
        let Some(&(action, record)) = made.iter().min_by_key(rank) else {
            discovered.failure_reason = result
                .run
                .outcome
                .failure
                .as_ref()
                .map(|failure| failure.message.clone());
            return Ok(());
        };
        let call = trial.actions[action]
            .tool_call()
            .unwrap_or(&attempt.calls[0])
            .clone();
        let is_stuck =
            record.effects.was_blocked() || made.iter().any(|(_, record)| record.timed_out);
        if record.outcome() == CallOutcome::Refused || record.effects.was_blocked() {
            (discovered.failure_reason, discovered.is_done) =
                (Some(failure_reason(record, &result.run)), is_stuck);
            if !is_stuck && discovered.refusal.is_none() {
                discovered.refusal = Some(base_call_from(
                    attempt.state,
                    call,
                    record,
                    action,
                    trial,
                    result,
                ));
            }
        } else if discovered
            .base_call
            .as_ref()
            .is_some_and(|known| known.record.outcome() >= record.outcome())
        {
            discovered.is_done = is_stuck;
        } else if attempt.calls.len() > 1 && !record.was_a_read() {
            discovered.promising = Some(Attempt {
                state: attempt.state,
                calls: vec![call],
            });
        } else {
            discovered.is_done = is_stuck || record.outcome() == CallOutcome::Worked;
            let base_call = discovered
                .base_call
                .insert(base_call_from(
                    attempt.state,
                    call,
                    record,
                    action,
                    trial,
                    result,
                ))
                .clone();
            self.build_on(position, &base_call, trial, result).await?;
        }
        Ok(())
    }

    /// Makes what a successful call told or did available to the tries that follow.
    async fn build_on(
        &mut self,
        discovered: usize,
        base_call: &BaseCall,
        trial: &Trial,
        result: &TrialResult,
    ) -> Fallible {
        let base = self.states[base_call.state].clone();
        if base_call.record.was_a_read() && base_call.record.effects.tools_added.is_empty() {
            let shares_data = |(position, state): &(usize, &mut State)| {
                *position == base_call.state
                    || (base.origin == Origin::Fresh
                        && Rc::ptr_eq(&state.page, &base.page)
                        && state.offers(&base_call.call.tool))
            };
            self.states
                .iter_mut()
                .enumerate()
                .filter(shares_data)
                .for_each(|(_, state)| {
                    state.known.learn_from_call(
                        &base_call.call,
                        &base_call.record,
                        &result.run.secrets,
                    )
                });
        } else if base.setup.len() < MAX_SETUP_ACTIONS {
            self.add_state(base.after(&trial.actions, result));
            self.add_sample_rows(discovered, base_call, trial, result)
                .await?;
        }
        Ok(())
    }
}

fn base_call_from(
    state: usize,
    call: ToolCall,
    record: &CallRecord,
    action: usize,
    trial: &Trial,
    result: &TrialResult,
) -> BaseCall {
    let compared = reader_answers(trial, result, action);
    let (changed, unchanged): (Vec<_>, Vec<_>) = compared
        .into_iter()
        .filter(|_| !record.was_a_read())
        .partition(|(_, before, after)| *before != Some(*after));
    BaseCall {
        state,
        call,
        record: record.clone(),

        error: result.described_error_in(record),
        changed_readers: changed.len(),
        readers: changed
            .into_iter()
            .chain(unchanged)
            .map(|(reader, ..)| reader.clone())
            .collect(),
    }
}

fn failure_reason(record: &CallRecord, run: &RunResult) -> String {
    let blocked = record
        .effects
        .requests
        .iter()
        .find(|request| request.blocked);
    let reason = match (blocked, record.error(), record.result()) {
        (Some(request), ..) => format!(
            "the harness blocked {} {}, so the call was not judged; --allow-host lets it through",
            request.method, request.url
        ),
        (_, Some(error), _) => format!("with {} it failed: {error}", record.args),
        (.., Some(_)) => format!("with {} it answered {}", record.args, record.message()),
        _ => run
            .outcome
            .failure
            .as_ref()
            .map_or("it gave no answer".into(), |failure| {
                failure.message.clone()
            }),
    };
    text::shorten(&Scrubber::of_secrets(&run.secrets).mask(reason), 300)
}
