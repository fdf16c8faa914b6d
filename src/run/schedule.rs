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
    run::alike::Noise,
    scenario::PlannedRun,
    snapshot::Policy,
};

/// The first path of each scenario with `alike`.
#[derive(Default)]
pub struct FirstPaths(RefCell<HashMap<ScenarioKey, Rc<FirstPath>>>);

impl FirstPaths {
    /// The first path of the scenario that `run` belongs to.
    fn of(&self, run: &PlannedRun) -> Rc<FirstPath> {
        let key = ScenarioKey {
            file: run.scenario.file.clone(),
            row: run.scenario.row,
            persona: run.scenario.persona_name(),
        };
        let new = || {
            let first = PlannedRun::all_of(&run.scenario)
                .into_iter()
                .min_by_key(|run| run.path);
            Rc::new(FirstPath {
                run: first.unwrap_or_else(|| run.clone()),
                result: OnceCell::new(),
                widened: OnceCell::new(),
            })
        };
        self.0.borrow_mut().entry(key).or_insert_with(new).clone()
    }
}

struct FirstPath {
    run: PlannedRun,
    /// `None` if it failed.
    result: OnceCell<Option<RunResult>>,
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
            execute_and_compare(harness, run, options, first_paths).await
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

/// Makes a run whose scenario has `alike`, and compares it with the scenario's first path.
async fn execute_and_compare(
    harness: &Harness,
    run: &PlannedRun,
    options: &RunOptions,
    first_paths: &FirstPaths,
) -> RunResult {
    let first_path = first_paths.of(run);
    // `mutate` has made each path's run with no fault in it, and compares with that.
    if let Some(unbroken) = &options.unbroken_paths {
        let mut result = execute_steps(harness, run, options).await;
        let reference = Reference {
            run,
            result: &result,
            effects: unbroken,
            widened: &first_path.widened,
        };
        if let Err(failure) = reference.check(harness, options, run, &result).await {
            result.outcome.fail(failure);
        }
        return result;
    }
    // Whichever run gets here first makes the first path's run, even if a filter or a shard has left that out. The
    // others wait for its result.
    let mut made_here = None;
    let execute_first = async || {
        let result = made_here.insert(execute_steps(harness, &first_path.run, options).await);
        (result.outcome.status == Status::Passed).then(|| result.clone())
    };
    let passed = first_path.result.get_or_init(execute_first).await;
    let is_first = (first_path.run.mode, first_path.run.path) == (run.mode, run.path);
    if let Some(mut result) = made_here
        && (is_first || matches!(result.outcome.verdict(), Verdict::CouldNotRun(_)))
    {
        (result.outcome.mode, result.outcome.path) = (run.mode, run.path);
        return result;
    }
    let mut result = execute_steps(harness, run, options).await;
    if let Some(passed) = passed {
        let reference = Reference {
            run: &first_path.run,
            result: passed,
            effects: &passed.path_effects,
            widened: &first_path.widened,
        };
        if let Err(failure) = reference.check(harness, options, run, &result).await {
            result.outcome.fail(failure);
        }
    }
    result
}

/// The run that another path is compared with.
struct Reference<'a> {
    run: &'a PlannedRun,
    result: &'a RunResult,
    effects: &'a [PathEffects],
    /// `effects` with placeholders from further runs. Those are made only once a path has differed.
    widened: &'a OnceCell<Vec<PathEffects>>,
}

impl Reference<'_> {
    /// A run whose steps failed is not compared.
    async fn check(
        &self,
        harness: &Harness,
        options: &RunOptions,
        run: &PlannedRun,
        result: &RunResult,
    ) -> Fallible {
        if result.outcome.status != Status::Passed {
            return Ok(());
        }
        let compare =
            |expected, noise| compare_paths(self.run, expected, run, &result.path_effects, noise);
        if !self.result.may_repeat(&harness.consent, &run.scenario) {
            return compare(self.effects, Noise::Unknown);
        }
        if compare(self.effects, Noise::Learnt).is_ok() {
            return Ok(());
        }
        let plain = RunOptions {
            wrap_tools: None,
            step_limits: Vec::new(),
            ..options.clone()
        };
        let widen =
            async || widened_paths(harness, self.run, &plain, self.result, self.effects).await;
        compare(self.widened.get_or_init(widen).await, Noise::Learnt)
    }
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
    let mut finished = FinishedRuns {
        harness,
        runs,
        options,
        events,
        is_over,
        results: BTreeMap::new(),
    };
    let (mut awaiting_siblings, mut awaiting_second_run) = (Vec::new(), Vec::new());
    while let Some((index, result)) = running.next().await {
        awaiting_siblings.push((index, result));
        let Some(group) = take_whole_group(&mut awaiting_siblings, &runs[index], runs) else {
            continue;
        };
        let wants_rerun = |(index, result): &(usize, RunResult)| {
            wants_second_run(result, harness, &runs[*index], options)
        };
        if group.iter().any(wants_rerun) {
            // Under this policy, a second run is only made for a snapshot that has failed.
            if options.fail_fast && options.snapshots == Some(Policy::Propose) {
                is_over.set(true);
            }
            awaiting_second_run.push(group);
        } else {
            finished.add(group);
        }
    }
    finished.add(awaiting_siblings);
    learn_from_second_runs(harness, runs, options, &mut awaiting_second_run).await;
    for group in awaiting_second_run {
        finished.add(group);
    }
    finished.report()
}

/// The paths of a scenario with `alike` are concluded together, and any other run alone. This takes the group of `run`
/// out of `waiting`, once all of it is there.
fn take_whole_group(
    waiting: &mut Vec<(usize, RunResult)>,
    run: &PlannedRun,
    runs: &[PlannedRun],
) -> Option<Vec<(usize, RunResult)>> {
    let is_in_group = |other: &PlannedRun| {
        std::ptr::eq(other, run)
            || (run.compares_paths() && Rc::ptr_eq(&other.scenario, &run.scenario))
    };
    let size = runs.iter().filter(|other| is_in_group(other)).count();
    let arrived = waiting
        .iter()
        .filter(|(index, _)| is_in_group(&runs[*index]));
    if arrived.count() < size {
        return None;
    }
    Some(
        waiting
            .extract_if(.., |(index, _)| is_in_group(&runs[*index]))
            .collect(),
    )
}

/// Concludes runs as they end, and keeps their results.
struct FinishedRuns<'a> {
    harness: &'a Harness,
    runs: &'a [PlannedRun],
    options: &'a RunOptions,
    events: &'a dyn EventSink,
    /// Is set when no further run should begin.
    is_over: &'a Cell<bool>,
    /// By their positions in `runs`.
    results: BTreeMap<usize, RunResult>,
}

impl FinishedRuns<'_> {
    fn add(&mut self, group: Vec<(usize, RunResult)>) {
        for (index, result) in conclude_together(group, self.harness, self.runs, self.options) {
            let kind = result.outcome.failure.as_ref().map(|failure| failure.kind);
            // Without a browser, a site or a bridge, every other run would fail in the same words.
            let is_fatal = matches!(kind, Some(FailureKind::Environment | FailureKind::Stopped));
            if is_fatal || (self.options.fail_fast && kind.is_some()) {
                self.is_over.set(true);
            }
            if kind != Some(FailureKind::Stopped) {
                self.events
                    .emit(Event::RunEnded(index, Box::new(result.outcome.clone())));
                self.results.insert(index, result);
                let (done, total) = (self.results.len(), self.runs.len());
                self.events
                    .emit(Event::progress("running", done, total, "run"));
            }
        }
    }

    /// Emits the findings and notes in the order of the plan, whichever run ended first.
    fn report(self) -> Vec<(usize, RunResult)> {
        for result in self.results.values() {
            self.events.emit(Event::Found(result.findings.clone()));
            for note in &result.notes {
                self.events.emit(Event::Note(note.clone()));
            }
        }
        self.results.into_iter().collect()
    }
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
            result.notes.push(format!(
                "{}: a second run did not go as the first, \
                 so the snapshot has no placeholders from it",
                runs[*index].scenario.file
            ));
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
