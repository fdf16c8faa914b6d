//! Reruns the scenarios against each mutant.

use std::{collections::BTreeSet, time::Duration};

use futures_util::{StreamExt, stream};

use super::{breakage::Breakage, suggestion::suggest_check};
use crate::{
    model::{Event, EventSink, FailureKind, Fallible, Mutant, MutantStatus, Shard},
    run::{FirstPaths, Harness, RunOptions, RunResult, StepLimit, carry_out},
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

pub struct Hunt<'a> {
    pub harness: &'a Harness,
    pub baselines: Vec<Baseline<'a>>,
    pub options: &'a RunOptions,
}

impl Hunt<'_> {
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
        let all: BTreeSet<Breakage> = calls.flat_map(Breakage::all_of).collect();
        let is_ours =
            |(position, _): &(usize, &Breakage)| shard.is_none_or(|shard| shard.holds(*position));
        let ours: Vec<&Breakage> = all
            .iter()
            .enumerate()
            .filter(is_ours)
            .map(|(_, breakage)| breakage)
            .collect();
        let total = ours.len();
        events.emit(Event::Progress { done: 0, total });
        let mut mutants = stream::iter(ours)
            .map(|breakage| self.try_one(breakage))
            .buffered(jobs)
            .enumerate();
        while let Some((position, mutant)) = mutants.next().await {
            mutant?
                .into_iter()
                .for_each(|mutant| events.emit(Event::Mutant(mutant)));
            events.emit(Event::Progress {
                done: position + 1,
                total,
            });
        }
        Ok(())
    }

    /// `None` means that the breakage changed nothing, so there was nothing to notice.
    async fn try_one(&self, breakage: &Breakage) -> Fallible<Option<Mutant>> {
        let Breakage {
            tool,
            kind,
            parameter,
        } = breakage.clone();
        let mut mutant = Mutant {
            tool,
            kind,
            parameter,
            status: MutantStatus::Survived,
            by: None,
            description: breakage.description(),
            survived: Vec::new(),
            suggestion: None,
        };
        let is_affected = |baseline: &&Baseline| {
            baseline
                .result
                .calls
                .iter()
                .any(|call| Breakage::all_of(call).contains(breakage))
        };
        for Baseline { run, result: real } in self.baselines.iter().filter(is_affected) {
            let step_limits = real
                .outcome
                .steps
                .iter()
                .map(|step| limit_for(Duration::from_secs_f64(step.seconds)))
                .collect();
            let options = RunOptions {
                wrap_tools: Some(breakage.wrapper(&real.calls)),
                step_limits,
                screenshots: false,
                ..self.options.clone()
            };
            let broken = carry_out(self.harness, run, &options, &FirstPaths::default()).await;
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
                .or_else(|| suggest_check(breakage, real, &broken));
        }
        Ok(mutant.suggestion.is_some().then_some(mutant))
    }
}

fn limit_for(unbroken: Duration) -> StepLimit {
    StepLimit {
        when_quiet: 2 * unbroken + QUIET_MARGIN,
        at_most: 2 * unbroken + MARGIN,
    }
}
