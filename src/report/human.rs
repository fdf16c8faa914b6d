//! The report for people at a terminal.

use colored::Colorize;

use super::{
    diff_lines::abridged_line,
    lines::Lines,
    wording::{agent_line, coverage_line, load_warnings_note, other_places, tally, whereabouts},
};
use crate::model::{
    Api, Failure, FileLine, Finding, Mutant, Report, RunOutcome, Severity, SnapshotOutcome,
    SnapshotState, Status, Suggestion, Tool, exit,
    text::{
        count, {self},
    },
};

const SHOWN_DIFF_LINES: usize = 40;

impl Lines {
    pub fn run(&mut self, run: &RunOutcome) {
        let verdict = match run.status {
            Status::Passed => "PASS ".green(),
            Status::Failed => "FAIL ".red(),
            Status::Skipped => "SKIP ".yellow(),
        };
        let polyfilled =
            (run.api == Some(Api::Polyfilled)).then(|| " · tools are polyfilled".yellow());
        let name = run.name.iter().map(|name| format!(" · {name}").dimmed());
        self.styled(
            0,
            [verdict.bold(), run.title().normal()]
                .into_iter()
                .chain(name)
                .chain(polyfilled),
        );
        if let Some(first) = &run.same_cause_as {
            return self.field(2, "cause", &format!("the same as in {first}"));
        }
        self.run_details(run);
        if run.status == Status::Failed {
            self.blank();
        }
    }

    pub fn run_details(&mut self, run: &RunOutcome) {
        if let Some(agent) = &run.agent {
            self.field(2, "agent", &agent_line(agent));
            if agent.trials > 1 {
                for failure in &agent.failures {
                    self.field(2, "trial", failure);
                }
            }
        }
        run.failure
            .iter()
            .for_each(|failure| self.failure(2, failure));
        run.snapshot
            .iter()
            .for_each(|snapshot| self.snapshot(snapshot));
        if !run.blocked.is_empty() {
            self.field(
                2,
                "blocked",
                &format!("{} (--offline)", text::list(&run.blocked)),
            );
        }
        run.rerun
            .iter()
            .for_each(|command| self.field(2, "rerun", command));
    }

    fn field(&mut self, indent: usize, label: &str, text: &str) {
        self.styled(
            indent,
            [format!("{:10}", format!("{label}:")).cyan(), text.normal()],
        );
    }

    pub fn failure(&mut self, indent: usize, failure: &Failure) {
        self.styled(indent, ["error: ".red().bold(), failure.message.bold()]);
        if let Some(FileLine {
            file,
            line,
            excerpt,
        }) = &failure.place
        {
            self.styled(
                indent + 1,
                ["--> ".blue(), format!("{file}:{line}").normal()],
            );
            if !excerpt.is_empty() {
                self.styled(
                    indent + 1,
                    [format!("{line:>3} | ").blue(), excerpt.normal()],
                );
            }
        }
        for (label, text) in [
            ("step", &failure.step),
            ("expected", &failure.expected),
            ("actual", &failure.actual),
        ] {
            text.iter().for_each(|text| self.field(indent, label, text));
        }
        failure
            .details
            .iter()
            .for_each(|line| self.styled(indent, ["| ".dimmed(), line.normal()]));
        failure
            .help
            .iter()
            .for_each(|help| self.field(indent, "help", help));
    }

    fn snapshot(&mut self, snapshot: &SnapshotOutcome) {
        if snapshot.state == SnapshotState::Written {
            self.field(2, "wrote", &snapshot.file);
        }
        if !snapshot.changes.is_empty() {
            self.styled(2, ["what changed for agents:".cyan()]);
            snapshot
                .changes
                .iter()
                .for_each(|change| self.styled(4, ["• ".normal(), change.bold()]));
        }
        for line in snapshot.diff.iter().take(SHOWN_DIFF_LINES) {
            let line = abridged_line(line, &snapshot.diff);
            let painted = match line.chars().next() {
                Some('+') => line.green(),
                Some('-') => line.red(),
                _ => line.dimmed(),
            };
            self.styled(4, [painted]);
        }
        if snapshot.diff.len() > SHOWN_DIFF_LINES {
            self.line(
                4,
                format!(
                    "… and {}; `--format json` prints the whole diff",
                    count(snapshot.diff.len() - SHOWN_DIFF_LINES, "more line")
                ),
            );
        }
    }

    pub fn finding(&mut self, finding: &Finding) {
        let label = format!("{}[{}]: ", finding.severity.name(), finding.rule);
        let label = if finding.severity == Severity::Error {
            label.red()
        } else {
            label.yellow()
        };
        self.styled(0, [label.bold(), finding.message.bold()]);
        self.styled(2, ["--> ".blue(), whereabouts(finding).normal()]);
        if let Some(places) = other_places(finding) {
            self.styled(2, ["also: ".blue(), places.normal()]);
        }
        self.styled(2, ["fix: ".cyan(), finding.help.normal()]);
        let steps = finding
            .scenario
            .iter()
            .flat_map(|scenario| scenario.lines().skip_while(|line| *line != "steps:"));
        steps.for_each(|line| self.styled(2, [line.dimmed()]));
    }

    pub fn mutant(&mut self, mutant: &Mutant) {
        let title = format!("{}: {}", mutant.kind.name(), mutant.description).normal();
        if let Some(scenario) = &mutant.by {
            return self.styled(
                0,
                [
                    "CAUGHT   ".green().bold(),
                    title,
                    format!(" · by {scenario}").dimmed(),
                ],
            );
        }
        if let Some(reason) = &mutant.reason {
            self.styled(0, ["INCONCLUSIVE ".yellow().bold(), title]);
            return self.failure(2, reason);
        }
        self.styled(0, ["SURVIVED ".red().bold(), title]);
        self.field(2, "passed", &text::list(&mutant.survived));
        if let Some(Suggestion {
            message,
            check,
            file,
            line,
        }) = &mutant.suggestion
        {
            self.field(2, "fix", &format!("{message} ({file}:{line})"));
            check
                .iter()
                .for_each(|check| self.styled(12, [check.bold()]));
        }
    }

    fn page_heading(&mut self, page: &str, run: &RunOutcome) {
        let api = run.api.map(|api| format!(" ({api})")).unwrap_or_default();
        self.styled(
            0,
            [
                page.bold(),
                format!(" · {}{api}", count(run.tools.len(), "tool")).normal(),
            ],
        );
    }

    /// A page's tools, as an agent sees them.
    pub fn tools_for_agents(&mut self, page: &str, run: &RunOutcome) {
        self.page_heading(page, run);
        for Tool {
            agent,
            input_schema,
            output_schema,
            ..
        } in &run.tools
        {
            self.styled(
                2,
                [agent.name.cyan(), format!(" {}", agent.hints()).dimmed()],
            );
            self.line(4, &agent.description);
            for (label, schema) in [("input", input_schema), ("output", output_schema)] {
                schema
                    .iter()
                    .for_each(|schema| self.line(4, format!("{label}: {schema}")));
            }
        }
    }

    /// A tool as its page registered it.
    fn tool(&mut self, tool: &Tool) {
        let mut traits: Vec<String> = tool
            .annotations
            .names()
            .into_iter()
            .map(String::from)
            .collect();
        traits.extend(tool.output_schema.is_some().then(|| "outputSchema".into()));
        traits.extend(tool.kind.is_form().then(|| "form".into()));
        traits.extend((!tool.frame.top).then(|| format!("in the frame {}", tool.frame.url)));
        let traits = traits.into_iter().map(|text| format!(" · {text}").dimmed());
        self.styled(2, [tool.name.cyan()].into_iter().chain(traits));
        self.line(4, &tool.description);
    }

    /// The pages of `check`, failed ones first. Those with the same tools as an earlier one are only counted.
    pub fn pages(&mut self, report: &Report) {
        let mut seen = std::collections::HashSet::new();
        let is_new = |run: &&RunOutcome| {
            seen.insert(
                run.tools
                    .iter()
                    .map(|tool| (tool.name.clone(), tool.description.clone()))
                    .collect::<Vec<_>>(),
            ) || run.failure.is_some()
        };
        let mut shown: Vec<&RunOutcome> = report.runs.iter().filter(is_new).collect();
        shown.sort_by_key(|run| run.failure.is_none());
        for run in &shown {
            let persona = run
                .persona
                .as_ref()
                .map(|persona| format!(" as {persona}"))
                .unwrap_or_default();
            self.page_heading(&format!("{}{persona}", run.scenario), run);
            run.tools.iter().for_each(|tool| self.tool(tool));
            self.run_details(run);
        }
        if shown.len() < report.runs.len() {
            self.line(
                0,
                format!(
                    "… and {} with the same tools as one above",
                    count(report.runs.len() - shown.len(), "page")
                ),
            );
        }
    }

    pub fn remarks(&mut self, report: &Report) {
        for finding in report
            .findings
            .iter()
            .filter(|finding| !report.only_counts(finding))
        {
            self.blank();
            self.finding(finding);
        }
        self.roles(&report.roles);
        self.code_coverage(report);
        let orphans = report
            .orphans
            .iter()
            .map(|file| format!("no scenario owns {file}; delete it"));
        for (index, note) in orphans
            .chain(load_warnings_note(report))
            .chain(report.notes.iter().cloned())
            .enumerate()
        {
            if index == 0 {
                self.blank();
            }
            self.styled(0, ["note: ".cyan(), note.normal()]);
        }
    }

    pub fn summary(&mut self, report: &Report) {
        let tally = if report.exit_code == exit::PASSED {
            tally(report).green()
        } else {
            tally(report).red()
        };
        let versions = super::wording::versions(report)
            .into_iter()
            .map(|version| format!(" · {version}").dimmed());
        self.blank();
        coverage_line(report)
            .into_iter()
            .for_each(|line| self.line(0, line));
        self.styled(0, [tally.bold()].into_iter().chain(versions));
    }
}

/// A run's failure as plain text, for reports that are files.
pub fn explanation(run: &RunOutcome) -> String {
    let mut lines = Lines::plain();
    lines.run_details(run);
    lines.into_text()
}

/// A mutant as plain text, for reports that are files.
pub fn mutant_text(mutant: &Mutant) -> String {
    let mut lines = Lines::plain();
    lines.mutant(mutant);
    lines.into_text()
}
