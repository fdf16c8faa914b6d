//! Reruns the scenarios against each mutant.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    time::Duration,
};

use futures_util::{StreamExt, stream};
use tokio::sync::Mutex;

use super::{mutation::Mutation, suggestion::suggest_check};
use crate::{
    model::{Event, EventSink, FailureKind, Fallible, Mutant, MutantStatus, Shard},
    run::{FirstPaths, Harness, RunOptions, RunResult, StepLimit, execute, takes_turns},
    scenario::PlannedRun,
};

/// A step of a mutant's run may take twice as long as it did with nothing broken, and this much
/// more. A page that is quiet has nothing left to do, so it needs less of a margin.
const MARGIN: Duration = Duration::from_secs(1);
const QUIET_MARGIN: Duration = Duration::from_millis(200);

/// A run that passed with nothing broken.
pub struct Baseline<'a> {
    pub run: &'a PlannedRun,
    pub result: &'a RunResult,
}

pub struct MutantTester<'a> {
    harness: &'a Harness,
    baselines: Vec<Baseline<'a>>,
    options: &'a RunOptions,
    /// A lock for each file whose runs take turns. A mutant that failed on what another left on the
    /// server would count as caught.
    turns: HashMap<&'a str, Mutex<()>>,
}

impl<'a> MutantTester<'a> {
    pub fn new(
        harness: &'a Harness,
        baselines: Vec<Baseline<'a>>,
        options: &'a RunOptions,
    ) -> Self {
        let turns = baselines
            .iter()
            .filter(|baseline| takes_turns(baseline.run))
            .map(|baseline| (baseline.run.scenario.file.as_str(), Mutex::default()))
            .collect();
        Self {
            harness,
            baselines,
            options,
            turns,
        }
    }

    /// Reports the mutants in their own order, whichever ends first.
    pub async fn try_all(
        &self,
        shard: Option<&Shard>,
        jobs: usize,
        events: &dyn EventSink,
    ) -> Fallible {
        let calls = self
            .baselines
            .iter()
            .flat_map(|baseline| &baseline.result.calls);
        let all: BTreeSet<Mutation> = calls.flat_map(Mutation::all_of).collect();
        let is_ours =
            |(position, _): &(usize, &Mutation)| shard.is_none_or(|shard| shard.holds(*position));
        let ours: Vec<&Mutation> = all
            .iter()
            .enumerate()
            .filter(is_ours)
            .map(|(_, mutation)| mutation)
            .collect();
        let total = ours.len();
        events.emit(Event::Progress { done: 0, total });
        let mut tries = stream::iter(ours.into_iter().enumerate())
            .map(async |(position, mutation)| (position, self.try_one(mutation).await))
            .buffer_unordered(jobs);
        let mut ended = BTreeMap::new();
        let mut done = 0;
        while let Some((position, mutant)) = tries.next().await {
            ended.insert(position, mutant?);
            while let Some(mutant) = ended.remove(&done) {
                if let Some(mutant) = mutant {
                    events.emit(Event::Mutant(mutant));
                }
                done += 1;
                events.emit(Event::Progress { done, total });
            }
        }
        Ok(())
    }

    /// `None` means that the mutation changed nothing, so there was nothing to notice.
    async fn try_one(&self, mutation: &Mutation) -> Fallible<Option<Mutant>> {
        let Mutation {
            tool,
            kind,
            parameter,
        } = mutation.clone();
        let mut mutant = Mutant {
            tool,
            kind,
            parameter,
            status: MutantStatus::Survived,
            by: None,
            description: mutation.description(),
            survived: Vec::new(),
            suggestion: None,
        };
        let is_affected = |baseline: &&Baseline| {
            baseline
                .result
                .calls
                .iter()
                .any(|call| Mutation::all_of(call).contains(mutation))
        };
        for Baseline { run, result: real } in self.baselines.iter().filter(is_affected) {
            let broken = self.rerun(run, real, mutation).await;
            match broken.outcome.failure {
                Some(failure) if failure.kind == FailureKind::Environment => return Err(failure),
                Some(_) => {
                    return Ok(Some(Mutant {
                        status: MutantStatus::Caught,
                        by: Some(run.scenario.file.clone()),
                        survived: Vec::new(),
                        suggestion: None,
                        ..mutant
                    }));
                }
                None => {}
            }
            if !mutant.survived.contains(&run.scenario.file) {
                mutant.survived.push(run.scenario.file.clone());
            }
            mutant.suggestion = mutant
                .suggestion
                .or_else(|| suggest_check(mutation, real, &broken));
        }
        Ok(mutant.suggestion.is_some().then_some(mutant))
    }

    async fn rerun(&self, run: &PlannedRun, real: &RunResult, mutation: &Mutation) -> RunResult {
        let step_limits = real
            .outcome
            .steps
            .iter()
            .map(|step| limit_for(Duration::from_secs_f64(step.seconds)))
            .collect();
        let options = RunOptions {
            wrap_tools: Some(mutation.wrapper(&real.calls)),
            step_limits,
            screenshots: false,
            ..self.options.clone()
        };
        let _turn = match self.turns.get(run.scenario.file.as_str()) {
            Some(turn) => Some(turn.lock().await),
            None => None,
        };
        execute(self.harness, run, &options, &FirstPaths::default()).await
    }
}

fn limit_for(unbroken: Duration) -> StepLimit {
    StepLimit {
        when_quiet: 2 * unbroken + QUIET_MARGIN,
        at_most: 2 * unbroken + MARGIN,
    }
}
