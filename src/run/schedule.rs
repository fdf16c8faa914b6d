//! Runs several at once, and keeps the report current, so that an interruption loses nothing.

use std::cell::{Cell, RefCell};

use futures_util::{StreamExt, stream};

use super::{Harness, Judging, verdict::carry_out};
use crate::{model::*, scenario::PlannedRun};

/// Hears of runs in the order of the plan, whichever ends first.
pub trait Progress {
    fn expect(&self, total: usize);
    fn advance(&self);
    fn show(&self, run: &RunOutcome);
}

pub async fn run_all(
    harness: &Harness,
    runs: &[PlannedRun],
    judging: &Judging,
    jobs: usize,
    report: &RefCell<Report>,
    progress: &impl Progress,
) {
    report.borrow_mut().runs = runs.iter().map(PlannedRun::outcome).collect();
    progress.expect(runs.len());
    let stopped = Cell::new(false);
    let start =
        async |(index, run)| (index, if stopped.get() { None } else { Some(carry_out(harness, run, judging).await) });
    let mut ended = stream::iter(runs.iter().enumerate()).map(start).buffer_unordered(jobs);
    let mut waiting = std::collections::BTreeMap::new();
    let mut shown = 0;
    while let Some((index, result)) = ended.next().await {
        let mut report = report.borrow_mut();
        let findings = result.map(|(outcome, findings)| {
            // Without a browser, a site or a bridge, every other run would fail in the same words.
            let is_hopeless = outcome.failure.as_ref().is_some_and(|failure| failure.kind == FailureKind::Environment);
            stopped.set(stopped.get() || is_hopeless || (judging.fail_fast && outcome.status == Status::Failed));
            report.runs[index] = outcome;
            findings
        });
        waiting.insert(index, findings.unwrap_or_default());
        progress.advance();
        while let Some(findings) = waiting.remove(&shown) {
            progress.show(&report.runs[shown]);
            report.findings = group_findings(std::mem::take(&mut report.findings).into_iter().chain(findings));
            shown += 1;
        }
    }
}
