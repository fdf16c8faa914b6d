//! Finds out how each tool can be made to succeed: with which input, and after which other calls.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use indexmap::IndexSet;
use serde_json::json;

use super::{
    explorer::Explorer,
    page::SitePage,
    script::ScriptAction,
    state::{Origin, Recipe, State},
    subject::{Attempt, Subject},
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
const MAX_LEAD: usize = 12;
/// So many reading calls are used to tell the page's state.
const MAX_READERS: usize = 3;

/// The states that have been reached, and the tools that have been seen in them.
pub struct Discovery<'a> {
    pub explorer: &'a Explorer<'a>,
    pub states: Vec<State>,
    pub subjects: Vec<Subject>,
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
            subjects: Vec::new(),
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
        discovery.rounds(Subject::reads, false).await?;
        discovery.rounds(Subject::creates, false).await?;
        discovery.rounds(|_| true, false).await?;
        let open = discovery.open_groups();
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
                .subjects
                .iter()
                .any(|known| is_same_tool(&known.tool, tool))
            {
                self.subjects.push(Subject::new(tool, state.page.group));
            }
        }
        self.states.push(state);
    }

    fn is_open(&self, subject: &Subject) -> bool {
        !subject.is_settled
            && self
                .explorer
                .options
                .consent
                .objection_to(&subject.tool)
                .is_none()
    }

    /// The groups of pages with a tool that has not worked yet.
    fn open_groups(&self) -> Vec<usize> {
        let open = self.subjects.iter().filter(|subject| self.is_open(subject));
        open.map(|subject| subject.group)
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
                    state.origin != Origin::Stocked,
                    !state
                        .lead
                        .iter()
                        .filter_map(ScriptAction::tool_call)
                        .any(|call| words::CREATING.begin(&call.tool.name)),
                )
            });
            for source in sources.iter().take(2) {
                let readers = self.readers_in(&target, MAX_READERS);
                let actions: Vec<ScriptAction> = source
                    .lead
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
    async fn rounds(&mut self, is_wanted: impl Fn(&Subject) -> bool, may_guess: bool) -> Fallible {
        for _ in 0..MAX_ROUNDS {
            let done = self
                .subjects
                .iter()
                .filter(|subject| !self.is_open(subject))
                .count();
            self.explorer
                .tell_progress("finding a call that works", done, self.subjects.len());
            let open = self
                .subjects
                .iter()
                .enumerate()
                .filter(|(_, subject)| is_wanted(subject) && self.is_open(subject));
            let attempts: Vec<(usize, Attempt)> = open
                .filter_map(|(position, subject)| {
                    Some((
                        position,
                        subject.next_attempt(self.explorer, &self.states, may_guess)?,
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
                for (subject, attempt, positions) in &planned.attempts {
                    self.subjects[*subject].promising = None;
                    match &result {
                        Some(result) => {
                            self.learn(*subject, attempt, positions, &planned.trial, result)
                                .await?
                        }
                        None => self.subjects[*subject].is_settled = true,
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
            let (subject, state) = (&self.subjects[position], &self.states[attempt.state]);
            let is_shared =
                subject.reads() && !subject.tool.kind.is_form() && !subject.needs_own_trial;
            let index = if is_shared {
                *shared.entry(attempt.state).or_insert(planned.len())
            } else {
                planned.len()
            };
            if index == planned.len() {
                planned.push(Planned {
                    trial: Trial::without_tool(state.lead.clone()),
                    attempts: Vec::new(),
                });
            }
            attempt.calls.truncate(share.max(1));
            let readers = if subject.reads() || attempt.calls.len() > 1 {
                0
            } else {
                (share.saturating_sub(state.lead.len()) / 2).min(MAX_READERS)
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
                trial.actions.extend(state.way_back(false));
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
        let recipes = self
            .subjects
            .iter()
            .filter_map(|subject| subject.recipe.as_ref());
        let mut seen = HashSet::new();
        recipes
            .filter(|recipe| {
                recipe.record.only_read()
                    && recipe.is_repeatable()
                    && recipe.call.input.lookups.is_empty()
                    && !recipe.call.tool.kind.is_form()
            })
            .filter(|recipe| {
                recipe.call.input.values == json!({}) || recipe.record.effects.changes.is_empty()
            })
            .map(|recipe| &recipe.call)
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
        let subject = &mut self.subjects[position];
        let made: Vec<(usize, &CallRecord)> = positions
            .iter()
            .filter_map(|action| Some((*action, result.record(*action)?)))
            .collect();
        if made.is_empty() && trial.tools.len() > 1 {
            subject.needs_own_trial = true;
            return Ok(());
        }
        subject.attempts.push(attempt.clone());
        subject
            .traces
            .extend(made.iter().filter_map(|(_, record)| record.code.clone()));
        let rank = |(_, record): &&(usize, &CallRecord)| {
            std::cmp::Reverse((record.outcome(), result.error_in(record).is_none()))
        };
        let Some(&(action, record)) = made.iter().min_by_key(rank) else {
            subject.obstacle = result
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
            (subject.obstacle, subject.is_settled) =
                (Some(obstacle(record, &result.run)), is_stuck);
            if !is_stuck && subject.refusal.is_none() {
                subject.refusal = Some(recipe_from(
                    attempt.state,
                    call,
                    record,
                    action,
                    trial,
                    result,
                ));
            }
        } else if subject
            .recipe
            .as_ref()
            .is_some_and(|known| known.record.outcome() >= record.outcome())
        {
            subject.is_settled = is_stuck;
        } else if attempt.calls.len() > 1 && !record.only_read() {
            subject.promising = Some(Attempt {
                state: attempt.state,
                calls: vec![call],
            });
        } else {
            subject.is_settled = is_stuck || record.outcome() == CallOutcome::Worked;
            let recipe = subject
                .recipe
                .insert(recipe_from(
                    attempt.state,
                    call,
                    record,
                    action,
                    trial,
                    result,
                ))
                .clone();
            self.build_on(position, &recipe, trial, result).await?;
        }
        Ok(())
    }

    /// Makes what a successful call told or did available to the tries that follow.
    async fn build_on(
        &mut self,
        subject: usize,
        recipe: &Recipe,
        trial: &Trial,
        result: &TrialResult,
    ) -> Fallible {
        let base = self.states[recipe.state].clone();
        if recipe.record.only_read() && recipe.record.effects.tools_added.is_empty() {
            let shares_data = |(position, state): &(usize, &mut State)| {
                *position == recipe.state
                    || (base.origin == Origin::Fresh
                        && Rc::ptr_eq(&state.page, &base.page)
                        && state.offers(&recipe.call.tool))
            };
            self.states
                .iter_mut()
                .enumerate()
                .filter(shares_data)
                .for_each(|(_, state)| {
                    state
                        .known
                        .learn_from_call(&recipe.call, &recipe.record, &result.run.secrets)
                });
        } else if base.lead.len() < MAX_LEAD {
            self.add_state(base.after(&trial.actions, result));
            self.stock(subject, recipe, trial, result).await?;
        }
        Ok(())
    }
}

fn recipe_from(
    state: usize,
    call: ToolCall,
    record: &CallRecord,
    action: usize,
    trial: &Trial,
    result: &TrialResult,
) -> Recipe {
    let compared = reader_answers(trial, result, action);
    let (changed, unchanged): (Vec<_>, Vec<_>) = compared
        .into_iter()
        .filter(|_| !record.only_read())
        .partition(|(_, before, after)| *before != Some(*after));
    Recipe {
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

fn obstacle(record: &CallRecord, run: &RunResult) -> String {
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
