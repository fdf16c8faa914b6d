//! Reruns the scenarios against each mutant.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use futures_util::{StreamExt, stream};
use tokio::sync::OnceCell;

use super::{
    blame::{not_repeatable, other_cause},
    mutation::Mutation,
    suggestion::suggest_check,
};
use crate::{
    model::{
        CallRecord, Event, EventSink, Failure, FailureKind, Fallible, Mutant, MutantStatus, Shard,
    },
    run::{Harness, RunOptions, RunResult, StepLimit, execute},
    scenario::PlannedRun,
    snapshot::Policy,
    trace::did_the_same,
};

/// A step of a mutant's run may take twice as long as it did with nothing broken, and this much
/// more. A page that is quiet has nothing left to do, so it needs less of a margin.
const MARGIN: Duration = Duration::from_secs(1);
const QUIET_MARGIN: Duration = Duration::from_millis(200);

/// A run that passed with nothing broken.
pub struct Baseline<'a> {
    run: &'a PlannedRun,
    result: &'a RunResult,
    /// How it failed when it was first repeated with nothing broken, if it did.
    first_control: OnceCell<Fallible<Option<Failure>>>,
}

impl<'a> Baseline<'a> {
    pub fn new(run: &'a PlannedRun, result: &'a RunResult) -> Self {
        Self {
            run,
            result,
            first_control: OnceCell::new(),
        }
    }

    fn mutations(&self) -> impl Iterator<Item = Mutation> {
        self.result.calls.iter().flat_map(Mutation::all_of)
    }

    /// Whether each run starts from what the last one left on a server.
    fn keeps_state(&self) -> bool {
        self.run.scenario.keeps_state()
    }
}

/// What one scenario made of one mutant.
enum Rerun {
    Passed(Box<RunResult>),
    Caught,
    Inconclusive(Failure),
}

/// Tries every mutant of a set of passing runs.
pub struct MutantTester<'a> {
    pub harness: &'a Harness,
    pub baselines: Vec<Baseline<'a>>,
    pub options: &'a RunOptions,
}

impl MutantTester<'_> {
    /// Reports the mutants in their own order, whichever ends first.
    pub async fn try_all(
        &self,
        shard: Option<&Shard>,
        jobs: usize,
        events: &dyn EventSink,
    ) -> Fallible {
        let all: BTreeSet<Mutation> = self
            .baselines
            .iter()
            .flat_map(Baseline::mutations)
            .collect();
        if all.is_empty() {
            return Err(no_mutant("no scenario calls a tool"));
        }
        let mut has_mutant = shard.is_some();
        let is_ours = |(position, _): &(usize, &Mutation)| {
            shard.is_none_or(|shard| shard.includes(*position))
        };
        let ours: Vec<&Mutation> = all
            .iter()
            .enumerate()
            .filter(is_ours)
            .map(|(_, mutation)| mutation)
            .collect();
        let total = ours.len();
        events.emit(Event::progress("breaking tools", 0, total, "run"));
        // A control run says something about a mutant only if no other run has come between the two.
        let jobs = if self.baselines.iter().any(Baseline::keeps_state) {
            1
        } else {
            jobs
        };
        let mut tries = stream::iter(ours.iter().enumerate())
            .map(async |(position, mutation)| (position, self.try_one(mutation).await))
            .buffer_unordered(jobs);
        let (mut ended, mut done, mut verdict) = (BTreeMap::new(), 0, Ok(()));
        while verdict.is_ok()
            && let Some((position, mutant)) = tries.next().await
        {
            verdict = mutant
                .map(|mutant| drop(ended.insert(position, event_for(ours[position], mutant))));
            while let Some(event) = ended.remove(&done) {
                done += 1;
                has_mutant |= matches!(event, Event::Mutant(_));
                events.emit(event);
                events.emit(Event::progress("breaking tools", done, total, "run"));
            }
        }
        ended.into_values().for_each(|event| events.emit(event));
        verdict?;
        if has_mutant {
            Ok(())
        } else {
            Err(no_mutant(
                "no break of a tool changes anything that can be seen",
            ))
        }
    }

    /// `None` means that the mutation changed nothing, so there was nothing to notice.
    pub async fn try_one(&self, mutation: &Mutation) -> Fallible<Option<Mutant>> {
        let (mut mutant, mut changed_something) = (mutation.survivor(), false);
        let is_affected =
            |baseline: &&Baseline| baseline.mutations().any(|other| other == *mutation);
        for baseline in self.baselines.iter().filter(is_affected) {
            let file = &baseline.run.scenario.file;
            match self.rerun(baseline, mutation).await? {
                Rerun::Caught => {
                    return Ok(Some(Mutant {
                        status: MutantStatus::Caught,
                        by: Some(file.clone()),
                        ..mutation.survivor()
                    }));
                }
                Rerun::Inconclusive(reason) => {
                    (mutant.status, mutant.reason) = (MutantStatus::Inconclusive, Some(reason))
                }
                Rerun::Passed(broken) => {
                    changed_something |= behaved_differently(baseline.result, &broken);
                    mutant.suggestion = mutant
                        .suggestion
                        .or_else(|| suggest_check(mutation, baseline.result, &broken));
                    if !mutant.survived.contains(file) {
                        mutant.survived.push(file.clone());
                    }
                }
            }
        }
        Ok((changed_something || mutant.reason.is_some()).then_some(mutant))
    }

    async fn rerun(&self, baseline: &Baseline<'_>, mutation: &Mutation) -> Fallible<Rerun> {
        let first_control = baseline
            .first_control
            .get_or_init(|| self.control(baseline))
            .await
            .clone()?;
        let options = RunOptions {
            wrap_tools: Some(mutation.wrapper(baseline.result)),
            ..self.options_for(baseline)
        };
        let broken = execute(self.harness, baseline.run, &options).await?;
        let Some(failure) = &broken.outcome.failure else {
            return Ok(Rerun::Passed(Box::new(broken)));
        };
        let unbroken_failure = match first_control {
            None if baseline.keeps_state() => self.control(baseline).await?,
            known => known,
        };
        let reason =
            unbroken_failure.map(|failure| not_repeatable(&broken.outcome.scenario, &failure));
        Ok(reason
            .or_else(|| other_cause(mutation, &broken, failure))
            .map_or(Rerun::Caught, Rerun::Inconclusive))
    }

    /// Repeats a run with nothing broken, under a mutant's conditions.
    async fn control(&self, baseline: &Baseline<'_>) -> Fallible<Option<Failure>> {
        Ok(
            execute(self.harness, baseline.run, &self.options_for(baseline))
                .await?
                .outcome
                .failure,
        )
    }

    fn options_for(&self, Baseline { result, .. }: &Baseline) -> RunOptions {
        let durations = result
            .outcome
            .steps
            .iter()
            .map(|step| Duration::from_secs_f64(step.seconds));
        RunOptions {
            step_limits: durations.map(limit_for).collect(),
            unbroken_paths: Some(result.path_effects.clone()),
            screenshots: false,
            snapshots: Some(Policy::Peek),
            ..self.options.clone()
        }
    }
}

/// With no mutant, `mutate` has shown nothing about the scenarios.
fn no_mutant(cause: &str) -> Failure {
    Failure::new(
        FailureKind::Coverage,
        format!("there was no mutant to try: {cause}"),
    )
    .with_help("add a `call` step, or let `webmcp-kit init --explore` write scenarios")
}

fn event_for(mutation: &Mutation, mutant: Option<Mutant>) -> Event {
    let left_out = || {
        Event::Note(format!(
            "left out, since it changes nothing that can be seen: {}",
            mutation.description()
        ))
    };
    mutant.map_or_else(left_out, Event::Mutant)
}

fn behaved_differently(real: &RunResult, broken: &RunResult) -> bool {
    let differs = |(call, other): (&CallRecord, &CallRecord)| {
        call.end() != other.end() || !did_the_same(&call.effects, &other.effects)
    };
    real.calls.len() != broken.calls.len() || real.calls.iter().zip(&broken.calls).any(differs)
}

fn limit_for(unbroken: Duration) -> StepLimit {
    StepLimit {
        when_quiet: 2 * unbroken + QUIET_MARGIN,
        at_most: 2 * unbroken + MARGIN,
    }
}
