//! Runs several at once, in an order that lets no run pass on another's work, and tells of each as
//! it ends.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, HashMap, HashSet},
    path::PathBuf,
    rc::Rc,
};

use futures_util::StreamExt;
use tokio::sync::OnceCell;

use super::{
    alike::{PathEffects, compare_paths},
    conclusion::conclude,
    execution::execute_steps,
    harness::Harness,
    options::{RunOptions, RunResult},
    rerun::{learn_noise, run_again},
    snapshot_check::wants_second_run,
};
use crate::{
    model::{
        BridgeKind, Event, EventSink, FailureKind, Fallible, PathKind, RunOutcome, Status, Verdict,
        text,
    },
    scenario::PlannedRun,
    snapshot::Policy,
};

/// For each scenario with `alike`, what its first path did, or `None` if that path failed. The other
/// paths wait for it.
#[derive(Default)]
pub struct FirstPaths(RefCell<HashMap<ScenarioKey, Rc<FirstPath>>>);

#[derive(Default)]
struct FirstPath {
    result: OnceCell<Option<RunResult>>,
    /// With placeholders from further runs. Those are made only once another path has differed.
    widened: OnceCell<Vec<PathEffects>>,
}

/// What the runs of one scenario have in common, whichever path they take.
#[derive(PartialEq, Eq, Hash)]
struct ScenarioKey {
    file: String,
    row: Option<usize>,
    persona: Option<String>,
}

/// One run, whole, for a command that makes runs one by one. A run that could not be made is an error.
pub async fn execute(
    harness: &Harness,
    run: &PlannedRun,
    options: &RunOptions,
) -> Fallible<RunResult> {
    let result = execute_trials(harness, run, options, &FirstPaths::default()).await;
    let result = conclude(result, harness, run, options);
    result.outcome.verdict().site_failure()?;
    Ok(result)
}

/// A run's trials, each compared with the first path.
async fn execute_trials(
    harness: &Harness,
    run: &PlannedRun,
    options: &RunOptions,
    first_paths: &FirstPaths,
) -> RunResult {
    let is_live = run.path == Some(PathKind::Agent) && options.model.is_some();
    let mut trials: Vec<RunResult> = Vec::new();
    for _ in 0..if is_live { options.trials.max(1) } else { 1 } {
        trials.push(if run.compares_paths() {
            execute_alike(harness, run, options, first_paths).await
        } else {
            execute_steps(harness, run, options).await
        });
        if trials
            .iter()
            .any(|trial| matches!(trial.outcome.verdict(), Verdict::CouldNotRun(_)))
        {
            break;
        }
    }
    sum_up(trials)
}

/// Compares the snapshots of runs whose paths must be alike. Where two were not, nobody can tell which
/// is right, so none of them is written or proposed.
fn conclude_together(
    group: Vec<(usize, RunResult)>,
    harness: &Harness,
    runs: &[PlannedRun],
    options: &RunOptions,
) -> Vec<(usize, RunResult)> {
    let differ = group.iter().any(|(_, result)| {
        result
            .outcome
            .failure
            .as_ref()
            .is_some_and(|failure| failure.kind == FailureKind::PathsDiffer)
    });
    let mut options = options.clone();
    if differ && options.snapshots == Some(Policy::Propose) {
        options.snapshots = Some(Policy::Compare);
    }
    let withholds = differ && matches!(options.snapshots, Some(Policy::Update | Policy::Create));
    if withholds {
        options.snapshots = None;
    }
    let conclude_one = |(index, mut result): (usize, RunResult)| {
        let scenario = &runs[index].scenario;
        if withholds && scenario.snapshot.is_some() {
            result.notes.push(format!(
                "{}: no snapshot was written, since its paths are not alike",
                scenario.file
            ));
        }
        (index, conclude(result, harness, &runs[index], &options))
    };
    group.into_iter().map(conclude_one).collect()
}

/// Makes a run whose scenario has `alike`, and compares it with the scenario's first path. Whichever run gets here
/// first makes that path's run, and the others wait for its result.
async fn execute_alike(
    harness: &Harness,
    run: &PlannedRun,
    options: &RunOptions,
    FirstPaths(known): &FirstPaths,
) -> RunResult {
    let first = PlannedRun::all_of(&run.scenario)
        .into_iter()
        .min_by_key(|run| run.path)
        .unwrap_or_else(|| run.clone());
    let is_first = (first.mode, first.path) == (run.mode, run.path);
    let key = ScenarioKey {
        file: run.scenario.file.clone(),
        row: run.scenario.row,
        persona: run.scenario.persona_name(),
    };
    let cell = known.borrow_mut().entry(key).or_default().clone();
    let mut first_result = None;
    // A filter or a shard may have left the first path out. It is run all the same, to compare with.
    let execute_first = async || {
        let result = first_result.insert(execute_steps(harness, &first, options).await);
        (result.outcome.status == Status::Passed).then(|| result.clone())
    };
    let passed = match &options.unbroken_paths {
        Some(_) => None,
        None => cell.result.get_or_init(execute_first).await.as_ref(),
    };
    if let Some(result) = first_result
        .filter(|result| is_first || matches!(result.outcome.verdict(), Verdict::CouldNotRun(_)))
    {
        return RunResult {
            outcome: RunOutcome {
                mode: run.mode,
                path: run.path,
                ..result.outcome
            },
            ..result
        };
    }
    let mut result = execute_steps(harness, run, options).await;
    let (reference, expected) = match (&options.unbroken_paths, passed) {
        _ if result.outcome.status != Status::Passed => return result,
        (Some(states), _) => (run, states),
        (None, Some(passed)) => (&first, &passed.path_effects),
        (None, None) => return result,
    };
    let is_safe = passed
        .unwrap_or(&result)
        .may_repeat(&harness.consent, &run.scenario);
    let mut verdict = compare_paths(reference, expected, run, &result.path_effects, !is_safe);
    if verdict.is_err() && is_safe {
        let plain = RunOptions {
            wrap_tools: None,
            step_limits: Vec::new(),
            ..options.clone()
        };
        let widen = async || {
            widened_paths(
                harness,
                reference,
                &plain,
                passed.unwrap_or(&result),
                expected,
            )
            .await
        };
        verdict = compare_paths(
            reference,
            cell.widened.get_or_init(widen).await,
            run,
            &result.path_effects,
            false,
        );
    }
    verdict.unwrap_or_else(|failure| result.outcome.fail(failure));
    result
}

/// Two runs can agree by chance, so this makes two further ones.
async fn widened_paths(
    harness: &Harness,
    run: &PlannedRun,
    options: &RunOptions,
    first: &RunResult,
    expected: &[PathEffects],
) -> Vec<PathEffects> {
    let mut widened = expected.to_vec();
    for turn in 1..=2 {
        let again = run_again(harness, run, options, first, turn)
            .await
            .map(|again| again.path_effects);
        widened
            .iter_mut()
            .zip(again.iter().flatten())
            .for_each(|(states, again)| *states = states.widened_by(again));
    }
    widened
}

/// Joins the trials of an `agent` path into one result. The worst trial stands for them all, so the path passes only if
/// every trial did.
fn sum_up(mut trials: Vec<RunResult>) -> RunResult {
    let outcomes = || trials.iter().map(|trial| &trial.outcome);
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
            .outcome
            .failure
            .as_ref()
            .map(|failure| failure.kind.exit_code())
    });
    let mut gravest = trials.pop().expect("there is at least one trial");
    if let Some(agent) = &mut gravest.outcome.agent {
        (agent.trials, agent.passed, agent.failures, agent.tokens) =
            (count, passed, failures, tokens);
    }
    gravest
}

/// Returns the result of each run that began, with its position in `runs`, in that order.
pub async fn run_all(
    harness: &Harness,
    runs: &[PlannedRun],
    options: &RunOptions,
    events: &dyn EventSink,
) -> Vec<(usize, RunResult)> {
    events.emit(Event::Planned(
        runs.iter().map(PlannedRun::outcome).collect(),
    ));
    events.emit(Event::progress("running", 0, runs.len(), "run"));
    let (first_paths, is_over) = (&FirstPaths::default(), &Cell::new(false));
    let to_begin = starting_order(runs, harness, options)
        .into_iter()
        .take_while(|_| !is_over.get());
    let mut running = harness.jobs.as_they_end(to_begin.map(async |index| {
        (
            index,
            execute_trials(harness, &runs[index], options, first_paths).await,
        )
    }));
    let (mut ended, mut waiting, mut awaiting_second_run) =
        (BTreeMap::new(), Vec::new(), Vec::new());
    let wants_rerun = |(index, result): &(usize, RunResult)| {
        wants_second_run(result, harness, &runs[*index], options)
    };
    let mut end = |group: Vec<(usize, RunResult)>| {
        for (index, result) in conclude_together(group, harness, runs, options) {
            let kind = result.outcome.failure.as_ref().map(|failure| failure.kind);
            // Without a browser, a site or a bridge, every other run would fail in the same words.
            let is_fatal = matches!(kind, Some(FailureKind::Environment | FailureKind::Stopped));
            is_over.update(|is_over| is_over || is_fatal || (options.fail_fast && kind.is_some()));
            if kind != Some(FailureKind::Stopped) {
                events.emit(Event::RunEnded(index, Box::new(result.outcome.clone())));
                ended.insert(index, result);
                events.emit(Event::progress("running", ended.len(), runs.len(), "run"));
            }
        }
    };
    while let Some((index, result)) = running.next().await {
        let run = &runs[index];
        let is_sibling = |other: &PlannedRun| {
            std::ptr::eq(other, run)
                || (run.compares_paths() && Rc::ptr_eq(&other.scenario, &run.scenario))
        };
        waiting.push((index, result));
        if waiting
            .iter()
            .filter(|(index, _)| is_sibling(&runs[*index]))
            .count()
            < runs.iter().filter(|other| is_sibling(other)).count()
        {
            continue;
        }
        let group: Vec<_> = waiting
            .extract_if(.., |(index, _)| is_sibling(&runs[*index]))
            .collect();
        if group.iter().any(wants_rerun) {
            is_over.update(|is_over| {
                is_over || (options.fail_fast && options.snapshots == Some(Policy::Propose))
            });
            awaiting_second_run.push(group);
        } else {
            end(group);
        }
    }
    end(waiting);
    learn_from_second_runs(harness, runs, options, &mut awaiting_second_run).await;
    awaiting_second_run.into_iter().for_each(end);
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

/// These come after all first runs, since the dev servers are restarted between the two.
async fn learn_from_second_runs(
    harness: &Harness,
    runs: &[PlannedRun],
    options: &RunOptions,
    groups: &mut [Vec<(usize, RunResult)>],
) {
    let mut wanted: Vec<_> = groups.iter_mut().flatten().collect();
    wanted.retain(|(index, result)| wants_second_run(result, harness, &runs[*index], options));
    // The servers are restarted only before a snapshot is written or first proposed. One that exists has been through
    // a restart already, and another would delay the failure that the user is waiting for.
    let is_new = |index: usize| {
        runs[index]
            .snapshot_path(harness.bridge_kind())
            .is_some_and(|path| !path.exists())
    };
    if wanted
        .iter()
        .any(|(index, _)| options.snapshots != Some(Policy::Propose) || is_new(*index))
    {
        harness.restart_servers().await;
    }
    let learn_one = async |(index, result): &mut (usize, RunResult)| {
        if !learn_noise(harness, &runs[*index], options, result).await {
            result.notes.push(format!("{}: a second run did not go as the first, so the snapshot has no placeholders from it", runs[*index].scenario.file));
        }
    };
    harness
        .jobs
        .as_they_end(wanted.into_iter().map(learn_one))
        .count()
        .await;
}

/// The snapshots of every driver, since any may be the one that runs.
pub fn owned_snapshots(runs: &[PlannedRun]) -> HashSet<PathBuf> {
    let drivers = || BridgeKind::ALL.map(Some).into_iter().chain([None]);
    runs.iter()
        .flat_map(|run| drivers().filter_map(|bridge| run.snapshot_path(bridge)))
        .collect()
}

/// The positions of the runs, with each scenario's path by tool first. The other paths are compared
/// with it, and on a server they could otherwise do its work for it.
///
/// Where runs go side by side, long scenarios begin first, so that none is left to run alone at the end. Runs on a
/// server keep their order, since one may leave data for the next.
fn starting_order(runs: &[PlannedRun], harness: &Harness, options: &RunOptions) -> Vec<usize> {
    let may_reorder = harness.jobs.limit > 1 && !options.fail_fast;
    let mut order: Vec<usize> = (0..runs.len()).collect();
    if may_reorder && runs.iter().all(|run| !run.scenario.uses_server()) {
        let mut tens_of_steps = HashMap::new();
        order.sort_by_cached_key(|index| {
            let run = &runs[*index];
            std::cmp::Reverse(
                *tens_of_steps
                    .entry(Rc::as_ptr(&run.scenario))
                    .or_insert_with(|| run.steps().len() / 10),
            )
        });
    }
    for same_scenario in
        order.chunk_by_mut(|left, right| Rc::ptr_eq(&runs[*left].scenario, &runs[*right].scenario))
    {
        same_scenario.sort_by_key(|index| runs[*index].path);
    }
    order
}
