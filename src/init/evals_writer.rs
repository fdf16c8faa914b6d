//! Writes the scenarios that were converted from evals, and records the snapshots of those that pass.

use std::path::PathBuf;

use super::new_files::{NewFiles, is_unedited};
use crate::{
    model::{Event, EventSink, Fallible},
    run::{Harness, RunOptions, run_all},
    scenario::{Draft, PlannedRun, number_clashes},
};

/// The runs here are tries, so they stay out of the report until they have passed.
struct NoReport;

impl EventSink for NoReport {
    fn emit(&self, _: Event) {}
}

/// Returns the files that can run. One from a stopped `init` may be among them, and still lack its snapshot.
pub fn write_evals(
    files: &mut NewFiles,
    mut drafts: Vec<Draft>,
    site_line: Option<&str>,
) -> Fallible<Vec<PathBuf>> {
    number_clashes(&mut drafts);
    let mut runnable = Vec::new();
    for draft in drafts {
        files.write_draft(&draft, site_line)?;
        runnable.extend(
            files
                .file_named_like(&draft)
                .filter(|file| !draft.unfinished && is_unedited(file)),
        );
    }
    Ok(runnable)
}

/// An eval is the author's own word, so one that fails stays as it is, and fails the gate.
pub async fn record_evals(
    files: &NewFiles<'_>,
    harness: &Harness,
    runs: &[PlannedRun],
    options: &RunOptions,
) -> Fallible {
    for (index, result) in run_all(harness, runs, options, &NoReport).await {
        match result.outcome.verdict().site_failure()? {
            Some(failure) => files.note(format!(
                "{}: it fails, so it has no snapshot yet: {}",
                runs[index].scenario.file, failure.message
            )),
            None => {
                files.events.emit(Event::RunAdded(Box::new(result.outcome)));
                files.events.emit(Event::Covered(result.coverage));
            }
        }
    }
    Ok(())
}
