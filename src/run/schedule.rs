//! Runs several at once, in an order that lets no run pass on another's work, and tells of each as
//! it ends.

use std::{
    cell::RefCell,
    collections::{BTreeMap, HashMap, HashSet},
    path::PathBuf,
    rc::Rc,
};

use futures_util::{StreamExt, stream::FuturesUnordered};

use super::{
    alike::{PathStates, compare_paths},
    execution::{Execution, conclude, execute_steps},
    harness::Harness,
    options::{RunOptions, RunResult},
};
use crate::{
    model::{BridgeKind, Event, EventSink, FailureKind, PathKind, RunOutcome, Status, text},
    scenario::PlannedRun,
};

/// The end states of each `alike` scenario's first path, or `None` if that path failed.
#[derive(Default)]
pub struct FirstPaths(RefCell<HashMap<FileAndRow, Option<Vec<PathStates>>>>);

type FileAndRow = (String, Option<usize>);

/// One run, whole: its trials, its comparison with the first path, and its snapshot.
pub async fn execute(
    harness: &Harness,
    run: &PlannedRun,
    options: &RunOptions,
    first_paths: &FirstPaths,
) -> RunResult {
    let is_live = run.path == Some(PathKind::Agent) && options.model.is_some();
    let mut trials = Vec::new();
    for _ in 0..if is_live { options.trials.max(1) } else { 1 } {
        let mut execution = execute_steps(harness, run, options).await;
        if run.compares_paths() {
            hold_to_first_path(harness, run, options, first_paths, &mut execution).await;
        }
        let is_hopeless = execution
            .result
            .outcome
            .failure
            .as_ref()
            .is_some_and(|failure| !failure.blames_the_site());
        trials.push(execution);
        if is_hopeless {
            break;
        }
    }
    conclude(sum_up(trials), harness, run, options)
}

async fn hold_to_first_path(
    harness: &Harness,
    run: &PlannedRun,
    options: &RunOptions,
    FirstPaths(known): &FirstPaths,
    execution: &mut Execution,
) {
    let Some(first) = PlannedRun::all_of(&run.scenario)
        .into_iter()
        .min_by_key(|run| run.path)
    else {
        return;
    };
    let key = (run.scenario.file.clone(), run.scenario.row);
    let states = |execution: &Execution| {
        (execution.result.outcome.status == Status::Passed).then(|| execution.path_states.clone())
    };
    let is_first = (first.mode, first.path) == (run.mode, run.path);
    if is_first || !known.borrow().contains_key(&key) {
        // A filter or a shard may have left the first path out. It is run all the same, to compare
        // with.
        let expected = if is_first {
            states(execution)
        } else {
            states(&execute_steps(harness, &first, options).await)
        };
        known.borrow_mut().insert(key.clone(), expected);
    }
    if let Some((expected, actual)) = known.borrow()[&key]
        .as_ref()
        .zip(states(execution))
        .filter(|_| !is_first)
    {
        compare_paths(&first, expected, run, &actual)
            .unwrap_or_else(|failure| execution.result.outcome.fail(failure));
    }
}

/// The gravest trial stands for them all, so a path passes only if every trial did.
fn sum_up(mut trials: Vec<Execution>) -> Execution {
    let outcomes = || trials.iter().map(|trial| &trial.result.outcome);
    let describe = |run: &RunOutcome| {
        Some(format!(
            "chose {}, and {}",
            text::list(&run.agent.as_ref()?.calls),
            run.failure.as_ref()?.message
        ))
    };
    let failures: Vec<String> = outcomes().filter_map(describe).collect();
    let tokens = outcomes()
        .filter_map(|run| run.agent.as_ref()?.tokens)
        .reduce(|sum, more| sum + more);
    let (count, passed) = (
        trials.len(),
        outcomes()
            .filter(|run| run.status == Status::Passed)
            .count(),
    );
    trials.sort_by_key(|trial| {
        trial
            .result
            .outcome
            .failure
            .as_ref()
            .map(|failure| failure.kind.exit_code())
    });
    let mut gravest = trials.pop().expect("there is at least one trial");
    if let Some(agent) = &mut gravest.result.outcome.agent {
        (agent.trials, agent.passed, agent.failures, agent.tokens) =
            (count, passed, failures, tokens);
    }
    gravest
}

/// Against a server that keeps state, or where paths are compared, a scenario's runs take turns,
/// the tool's first.
pub fn takes_turns(run: &PlannedRun) -> bool {
    run.scenario.shared_servers().next().is_some() || run.compares_paths()
}

/// Returns the result of each run that began, with its position in `runs`, in that order.
pub async fn run_all(
    harness: &Harness,
    runs: &[PlannedRun],
    options: &RunOptions,
    jobs: usize,
    events: &dyn EventSink,
) -> Vec<(usize, RunResult)> {
    events.emit(Event::Planned(
        runs.iter().map(PlannedRun::outcome).collect(),
    ));
    events.emit(Event::Progress {
        done: 0,
        total: runs.len(),
    });
    let mut waiting: Vec<usize> = (0..runs.len()).collect();
    for same_scenario in waiting
        .chunk_by_mut(|left, right| Rc::ptr_eq(&runs[*left].scenario, &runs[*right].scenario))
    {
        same_scenario.sort_by_key(|index| runs[*index].path.filter(|_| takes_turns(&runs[*index])));
    }
    let first_paths = &FirstPaths::default();
    let (mut running, mut busy_files, mut ended) =
        (FuturesUnordered::new(), HashSet::new(), BTreeMap::new());
    loop {
        while running.len() < jobs {
            let Some(next) = waiting
                .iter()
                .position(|index| !busy_files.contains(&runs[*index].scenario.file))
            else {
                break;
            };
            let index = waiting.remove(next);
            busy_files.extend(takes_turns(&runs[index]).then_some(&runs[index].scenario.file));
            running.push(async move {
                (
                    index,
                    execute(harness, &runs[index], options, first_paths).await,
                )
            });
        }
        let Some((index, result)) = running.next().await else {
            break;
        };
        busy_files.remove(&runs[index].scenario.file);
        // Without a browser, a site or a bridge, every other run would fail in the same words.
        if result
            .outcome
            .failure
            .as_ref()
            .is_some_and(|failure| options.fail_fast || failure.kind == FailureKind::Environment)
        {
            waiting.clear();
        }
        events.emit(Event::RunEnded(index, Box::new(result.outcome.clone())));
        ended.insert(index, result);
        events.emit(Event::Progress {
            done: ended.len(),
            total: runs.len(),
        });
    }
    // These come in the order of the plan, whichever run ended first.
    for result in ended.values() {
        events.emit(Event::Found(result.findings.clone()));
        result
            .notes
            .iter()
            .for_each(|note| events.emit(Event::Note(note.clone())));
    }
    ended.into_iter().collect()
}

/// The snapshots of every driver, since any may be the one that runs.
pub fn owned_snapshots(runs: &[PlannedRun]) -> HashSet<PathBuf> {
    let drivers = || BridgeKind::ALL.map(Some).into_iter().chain([None]);
    runs.iter()
        .flat_map(|run| drivers().filter_map(|bridge| run.snapshot_path(bridge)))
        .collect()
}
