//! Takes a run's steps once more, to see which of its values are noise.

use jiff::{SignedDuration, Timestamp};

use super::{
    execution::execute_steps,
    harness::Harness,
    options::{RunOptions, RunResult},
};
use crate::{
    driver::Clock,
    model::Status,
    scenario::{PlannedRun, Scenario},
    trace::Trace,
};

/// Far enough to change a time's seconds, its minutes, its hour and its day.
const NEXT_DAY: SignedDuration = SignedDuration::from_secs(25 * 3600 + 61);
/// For a page whose day is set by the scenario or shared with a server.
const NEXT_MINUTE: SignedDuration = SignedDuration::from_secs(61);

/// Makes the run again with a later page clock and, unless `keeps_seed` is set, with another seed. If other calls
/// succeed then, it is made once more with neither change. `turn` counts these further runs from 1. `None` means that
/// no further run went as the first.
pub async fn run_again(
    harness: &Harness,
    run: &PlannedRun,
    options: &RunOptions,
    first: &RunResult,
    turn: u32,
) -> Option<RunResult> {
    let options = RunOptions {
        model: None,
        snapshots: None,
        trace_to_replay: first.trace.clone(),
        ..options.clone()
    };
    let goes_alike = |again: &RunResult, are_alike: fn(&Trace, &Trace) -> bool| {
        let traces = first.trace.as_ref().zip(again.trace.as_ref());
        again.outcome.status == Status::Passed
            && traces.is_none_or(|(first, again)| are_alike(first, again))
    };
    let began = run
        .scenario
        .clock_start()
        .or(first.trace.as_ref().map(|trace| trace.clocks.run.start));
    let varied = RunOptions {
        earlier_clock: began,
        ..options.clone()
    };
    let again = execute_steps(harness, &varied_run(run, turn, &options), &varied).await;
    if goes_alike(&again, Trace::succeeds_like) {
        return Some(again);
    }
    Some(execute_steps(harness, run, &options).await)
        .filter(|again| goes_alike(again, Trace::fails_like))
}

fn varied_run(run: &PlannedRun, turn: u32, options: &RunOptions) -> PlannedRun {
    let mut scenario = Scenario::clone(&run.scenario);
    let is_free = scenario.clock_start().is_none() && !scenario.uses_server();
    let shift = if is_free { NEXT_DAY } else { NEXT_MINUTE } * turn.cast_signed();
    let start = scenario.clock_start().unwrap_or_else(Timestamp::now) + shift;
    let observer = &mut scenario.environment.observer;
    if !options.keeps_seed {
        observer.seed = observer.seed.map(|seed| seed.wrapping_add(turn));
    }
    observer.clock = Some(Clock {
        milliseconds: start.as_millisecond(),
        ticks: observer.clock.is_none_or(|clock| clock.ticks),
    });
    PlannedRun {
        scenario: scenario.into(),
        ..run.clone()
    }
}

/// Adds a further run's trace to the result, so that its snapshot gets a placeholder wherever that differs.
pub async fn learn_noise(
    harness: &Harness,
    run: &PlannedRun,
    options: &RunOptions,
    result: &mut RunResult,
) -> bool {
    let turn = u32::try_from(result.reruns.len()).unwrap_or_default() + 1;
    let again = run_again(harness, run, options, result, turn)
        .await
        .and_then(|again| again.trace);
    let has_another_trace = again.is_some();
    result.reruns.extend(again);
    has_another_trace
}

impl Harness {
    /// Restarts the dev servers and forgets the sessions. Without that, a value that a server makes up as it
    /// starts would look constant, and the next command would fail on it.
    pub async fn restart_servers(&self) {
        self.sessions.forget();
        self.sites.restart_dev_servers().await;
    }
}
