//! Builds a command's report from its events. Nothing else writes to a report.

use std::path::PathBuf;

use indexmap::IndexSet;

use crate::model::{
    Causes, Event, FailureKind, Report, Thresholds, advice_note, exit, group_by_cause,
    merge_coverage, text,
};

/// The report of a command that is under way.
pub struct Collector {
    report: Report,
    /// The exit code of a signal, or of a stored report that was interrupted.
    least_exit_code: u8,
}

impl Collector {
    pub fn new(command: &str) -> Self {
        Self {
            report: Report::new(command),
            least_exit_code: exit::PASSED,
        }
    }

    pub fn apply(&mut self, event: Event) {
        let report = &mut self.report;
        match event {
            Event::Planned(runs) => report.runs = runs,
            Event::RunEnded(position, run) => report.runs[position] = *run,
            Event::RunAdded(run) => report.runs.push(*run),
            Event::Progress(_) => {}
            Event::Found(findings) => report.findings.extend(findings),
            Event::Withdrawn { rule, tool } => report
                .findings
                .retain(|finding| finding.rule != rule || finding.tool.as_ref() != Some(&tool)),
            Event::Covered(coverage) => {
                report.coverage = merge_coverage(report.coverage.drain(..).chain(coverage))
            }
            Event::Roles(roles) => report.roles = roles,
            Event::Mutant(mutant) => report.mutants.push(mutant),
            Event::Note(note) if report.notes.contains(&note) => {}
            Event::Note(note) => report.notes.push(note),
            Event::Orphans(orphans) => report.orphans = orphans,
            Event::Sharded(shard) => report.shard = Some(shard),
            Event::Versions {
                browser,
                bridge,
                without_sandbox,
            } => {
                report.without_sandbox = without_sandbox && browser.is_some();
                (report.browser, report.bridge) = (browser, bridge);
            }
            Event::Answer(key, value) => drop(report.answer.insert(key.into(), value)),
            Event::Thresholds(gate) => report.gate = gate,
            Event::Merged(stored) => self.merge(*stored),
            Event::Failed(failure) if failure.kind == FailureKind::Stopped => {}
            Event::Failed(failure) => drop(report.error.get_or_insert(failure)),
            Event::Signalled(code) => {
                self.least_exit_code = code;
                report
                    .notes
                    .push("stopped by a signal; what had not ended is missing or skipped".into());
            }
        }
    }

    fn merge(&mut self, stored: Report) {
        // A shard that was interrupted could not run in full.
        self.least_exit_code = self
            .least_exit_code
            .max(stored.exit_code.min(exit::COULD_NOT_RUN));
        let report = &mut self.report;
        if stored.is_about_pages() && report.runs.is_empty() {
            report.command = stored.command;
        }
        for (own, other) in [
            (&mut report.browser, stored.browser),
            (&mut report.bridge, stored.bridge),
        ] {
            let versions: IndexSet<&str> = own
                .iter()
                .chain(&other)
                .flat_map(|versions| versions.split(", "))
                .collect();
            *own = (!versions.is_empty()).then(|| text::list(versions));
        }
        report.gate = Thresholds {
            findings: report.gate.findings.max(stored.gate.findings),
            min_coverage: report.gate.min_coverage.or(stored.gate.min_coverage),
            min_verified: report.gate.min_verified.or(stored.gate.min_verified),
        };
        report.orphans = Vec::from_iter(
            report
                .orphans
                .drain(..)
                .chain(stored.orphans)
                .collect::<IndexSet<_>>(),
        );
        report.runs.extend(stored.runs);
        report.runs.sort_by_cached_key(|run| {
            (
                PathBuf::from(&run.scenario),
                run.row,
                run.mode as u8,
                run.path,
            )
        });
        report.mutants.extend(stored.mutants);
        report.without_sandbox |= stored.without_sandbox;
        let events = [
            Event::Found(stored.findings),
            Event::Covered(stored.coverage),
        ]
        .into_iter();
        events
            .chain(stored.notes.into_iter().map(Event::Note))
            .chain(stored.error.map(Event::Failed))
            .for_each(|event| self.apply(event));
    }

    /// The report as it stands, with its exit code.
    pub fn report(&self) -> Report {
        let mut report = self.report.clone();
        let (advice, findings): (Vec<_>, Vec<_>) = group_by_cause(&report.findings)
            .into_iter()
            .partition(|finding| finding.is_advice);
        let advice = advice.iter().filter(|finding| !report.only_counts(finding));
        let notes: Vec<String> = advice.map(advice_note).collect();
        report.notes.extend(notes);
        report.findings = findings;
        let mut causes = Causes::default();
        report.runs.iter_mut().for_each(|run| causes.mark(run));
        if report.error.is_none() && self.least_exit_code < exit::INTERRUPTED {
            report.error = report.coverage_shortfall();
        }
        report.exit_code = report.exit_code().max(self.least_exit_code);
        report
    }
}
