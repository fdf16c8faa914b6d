//! Makes the trace of a run whose steps have ended.

use jiff::{Timestamp, tz::TimeZone};

use super::runner::Runner;
use crate::{
    model::{CallRecord, RunOutcome},
    scenario::Scenario,
    secrets::{Masked, Scrubber, Secret},
    syntax::Variables,
    trace::{Clocks, Recorder, RunStep, Trace, entry_line, plain_steps},
};

/// Hides all that a snapshot must not hold: secrets, addresses, the run's id, and `redact` entries.
pub fn trace_scrubber(scenario: &Scenario, variables: &Variables, secrets: &[Secret]) -> Scrubber {
    let run_id = Secret::new(&variables.run_id, "{{run.id}}");
    Scrubber::new(
        &[secrets, &[run_id]].concat(),
        &variables.sites,
        &scenario.redactions,
    )
}

impl Runner<'_> {
    /// With `effects`, each step of the report also gets the lines that the snapshot has for them.
    pub fn trace(
        &mut self,
        run: &RunOutcome,
        calls: &[CallRecord],
        secrets: &[Secret],
    ) -> Masked<Trace> {
        let scrubber = trace_scrubber(self.scenario, &self.context.variables(), secrets);
        let mut trace = self.empty_trace();
        trace.header.push(format!("mode: {}", run.variant()));
        trace
            .header
            .extend(run.api.map(|api| format!("tools: {api}")));
        trace.has_effects = self.scenario.records_effects();
        if self.context.settings.watches_content {
            let recorder = Recorder::new(
                &scrubber,
                &self.scenario.made_up,
                &self.scenario.ignore_effects,
                calls,
            );
            let traced = recorder.trace_steps(&self.run_steps(calls));
            for (step, traced) in self
                .steps
                .iter_mut()
                .zip(traced)
                .filter(|(step, _)| step.is_recorded())
            {
                step.effects = traced
                    .entries
                    .iter()
                    .filter(|entry| entry.is_effect() && entry.is_recorded())
                    .map(entry_line)
                    .collect();
                trace.steps.push(traced);
            }
        }
        if !trace.has_effects {
            trace.steps = plain_steps(&self.steps, &scrubber);
        }
        // Each value was masked on its way in, before a placeholder or a cut could break a secret in two.
        Scrubber::default().mask(trace)
    }

    /// It knows the clocks that the site could read so far.
    pub fn empty_trace(&self) -> Trace {
        let environment = &self.scenario.environment;
        let has_server = self.scenario.uses_server();
        let page = self.scenario.clock_start();
        let clocks = Clocks {
            run: self.began..Timestamp::now(),
            page: page.map(|start| self.options.earlier_clock.unwrap_or(start)..start),
            has_server,
            zone: TimeZone::get(&environment.timezone).ok(),
        };
        Trace {
            has_effects: true,
            time: (has_server || page.is_none()).then_some(self.began),
            clocks,
            ..Trace::default()
        }
    }

    fn run_steps<'r>(&'r self, calls: &'r [CallRecord]) -> Vec<RunStep<'r>> {
        let (journal, observation) = (
            self.context.journal.borrow(),
            self.context.page.observation(),
        );
        let run_step = |(position, outcome)| RunStep {
            outcome,
            call: calls
                .iter()
                .find(|call| call.last_step == position)
                .or(calls
                    .iter()
                    .rfind(|call| call.step <= position && !self.steps[call.step].setup)),
            effects: journal.effects(position..=position, &observation.requests),
        };
        self.steps.iter().enumerate().map(run_step).collect()
    }
}
