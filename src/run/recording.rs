//! Hands a finished run's steps to the recorder of `effects: behaviour`.

use super::{
    changing_values::{present, transcript_scrubber},
    runner::Runner,
};
use crate::{
    behaviour::{RecordedStep, Recorder, Recording},
    model::{CallRecord, StepOutcome},
    secrets::Secret,
};

pub fn record_behaviour(runner: &Runner, calls: &[CallRecord], secrets: &[Secret]) -> Recording {
    let (scenario, context) = (runner.scenario, &runner.context);
    let (journal, observation) = (context.journal.borrow(), context.page.observation());
    let scrubber = transcript_scrubber(scenario, &context.variables(), secrets);
    let has_server = scenario.shared_servers().next().is_some();
    let mut recorder = Recorder::new(
        &scenario.recording,
        &scrubber,
        present(scenario, runner.began),
        has_server,
    );
    let record = |(position, step): (usize, &StepOutcome)| {
        if step.setup {
            return RecordedStep::default();
        }
        calls
            .iter()
            .filter(|call| call.step == position)
            .for_each(|call| recorder.begin_call(call, &step.summary));
        let answered = calls.iter().find(|call| call.last_step == position);
        recorder.record(
            step,
            answered,
            &journal.effects(position..=position, &observation.requests),
        )
    };
    let steps = runner.steps.iter().enumerate().map(record).collect();
    Recording {
        steps,
        hidden_times: recorder.times.hidden,
    }
}
