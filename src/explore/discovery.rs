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
    state::{BaseCall, ReachedBy, State},
    trial::{Trial, TrialResult, reader_answers},
};
use crate::{
    check::Visited,
    explore::{
        discovered_tool::Ids,
        state::{PageData, is_same_tool},
    },
    heuristics::{CallOutcome, words},
    inputs::ToolCall,
    model::{CallRecord, Event, Fallible, Tool, text},
    run::RunResult,
    secrets::Scrubber,
};

/// The longest chain of calls that each phase tries, such as search, open, book. Each round can add one call to a
/// chain.
const MAX_ROUNDS: usize = 10;
/// Every trial repeats its state's setup, so a state that takes longer than this to reach is not built on.
const MAX_SETUP_ACTIONS: usize = 12;
/// The reading calls that are made before and after a call, to see what it changed. More would use up `--max-calls` and
/// seldom show more.
const MAX_READERS: usize = 3;

/// The states that have been reached, and the tools that have been seen in them.
pub struct Discovery<'a> {
    pub explorer: &'a Explorer<'a>,
    pub states: Vec<State>,
    pub discovered_tools: Vec<DiscoveredTool>,
}

/// A trial, and the attempts that it makes.
struct Planned {
    trial: Trial,
    attempts: Vec<PlannedAttempt>,
}

/// One tool's attempt within a trial.
struct PlannedAttempt {
    /// The tool's position in `discovered_tools`.
    tool: usize,
    attempt: Attempt,
    /// The position of each of its calls among the trial's actions.
    actions: Vec<usize>,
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
        // Reading tools go first, since their answers have the ids that the others need.
        discovery
            .try_tools(DiscoveredTool::reads, Ids::Known)
            .await?;
        discovery
            .try_tools(DiscoveredTool::creates, Ids::Known)
            .await?;
        discovery.try_tools(|_| true, Ids::Known).await?;

        // A tool that still fails may work on another page of the same kind, or after a call on another page.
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
        discovery.try_tools(|_| true, Ids::Known).await?;
        discovery.try_tools(|_| true, Ids::Guessed).await?;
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
                    state.reached_by != ReachedBy::WithSampleRows,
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
    async fn try_tools(
        &mut self,
        is_wanted: impl Fn(&DiscoveredTool) -> bool,
        ids: Ids,
    ) -> Fallible {
        for _ in 0..MAX_ROUNDS {
            self.report_progress();
            let attempts = self.next_attempts(&is_wanted, ids);
            if attempts.is_empty() {
                break;
            }
            let planned = self.plan(attempts);
            let trials: Vec<Trial> = planned
                .iter()
                .map(|planned| planned.trial.clone())
                .collect();
            let results = self.explorer.try_all(&trials).await?;
            for (Planned { trial, attempts }, result) in planned.iter().zip(results) {
                for attempt in attempts {
                    self.discovered_tools[attempt.tool].promising = None;
                    match &result {
                        Some(result) => self.learn(attempt, trial, result).await?,
                        // The budget has run out.
                        None => self.discovered_tools[attempt.tool].is_done = true,
                    }
                }
            }
        }
        Ok(())
    }

    fn report_progress(&self) {
        let total = self.discovered_tools.len();
        let unfinished = self
            .discovered_tools
            .iter()
            .filter(|discovered| self.needs_more_tries(discovered))
            .count();
        self.explorer
            .report_progress("finding a call that works", total - unfinished, total);
    }

    /// The next attempt of each wanted tool that has one, with the tool's position.
    fn next_attempts(
        &self,
        is_wanted: impl Fn(&DiscoveredTool) -> bool,
        ids: Ids,
    ) -> Vec<(usize, Attempt)> {
        let mut attempts = Vec::new();
        for (position, discovered) in self.discovered_tools.iter().enumerate() {
            if is_wanted(discovered)
                && self.needs_more_tries(discovered)
                && let Some(attempt) = discovered.next_attempt(self.explorer, &self.states, ids)
            {
                attempts.push((position, attempt));
            }
        }
        attempts
    }

    /// Turns attempts into trials. Read-only tools cannot disturb each other, so those in the same state share one.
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
            let actions = self.append(&mut planned[index].trial, &attempt, readers);
            planned[index].attempts.push(PlannedAttempt {
                tool: position,
                attempt,
                actions,
            });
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
                trial.actions.extend(state.return_to_start(PageData::Lost));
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

    /// Takes the best call of an attempt. A refusal is kept as the reason for failing. A call that acted among other
    /// calls becomes `promising`, and is made alone next, to see what it does by itself. Any other that is better than
    /// the base call replaces it.
    async fn learn(
        &mut self,
        planned: &PlannedAttempt,
        trial: &Trial,
        result: &TrialResult,
    ) -> Fallible {
        let (position, attempt) = (planned.tool, &planned.attempt);
        let discovered = &mut self.discovered_tools[position];
        let made: Vec<(usize, &CallRecord)> = planned
            .actions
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
            discovered.failure_reason = Some(failure_reason(record, &result.run));
            discovered.is_done = is_stuck;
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
                    || (base.reached_by == ReachedBy::Fresh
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
    let answers = if record.was_a_read() {
        Vec::new()
    } else {
        reader_answers(trial, result, action)
    };
    let (changed, unchanged): (Vec<_>, Vec<_>) = answers
        .into_iter()
        .partition(|answers| answers.before != Some(answers.after));
    BaseCall {
        state,
        call,
        record: record.clone(),

        error: result.described_error_in(record),
        changed_readers: changed.len(),
        readers: changed
            .into_iter()
            .chain(unchanged)
            .map(|answers| answers.reader.clone())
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
