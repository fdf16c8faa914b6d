//! Which texts of a report can hold a secret.

use super::{
    redact::redact_result,
    scrub::{Scrub, Scrubber, scrub_each},
};
use crate::model::{
    AgentOutcome, AgentView, CodeCoverage, Event, Evidence, Failure, FailureDetails, FileLine,
    Finding, Frame, Mutant, Node, Report, Role, RunOutcome, SnapshotOutcome, SourceLine,
    StepOutcome, StepOutput, Suggestion, Tool, ToolCoverage, Viewer,
};

/// Implements `Scrub` for structs. Every field must be named, as one to scrub or as one to keep.
macro_rules! scrub_fields {
    ($($name:ident { $($field:ident),* ; $($kept:ident),* })*) => {$(
        impl Scrub for $name {
            fn scrub(&mut self, scrubber: &Scrubber) {
                let $name { $($field,)* $($kept: _,)* } = self;
                scrub_each!(scrubber; $($field),*);
            }
        }
    )*};
}

scrub_fields! {
    AgentOutcome { answer, calls, failures; model, tokens, trials, passed }
    AgentView { listed_schema, name, description; read_only_hint, destructive_hint }
    FailureDetails { message, step, place, expected, actual, help, details, causes; kind }
    Finding { message, help, url, frame, tool, source, parameter, cause, pages, scenario, occurrences; rule, severity, stack, file, line, step, is_advice, is_load_warning }
    Frame { url, origin; id, top }
    Mutant { tool, parameter, description, suggestion, reason; kind, status, by, survived }
    Node { name, value; depth, role, states }
    FileLine { excerpt; file, line }
    Report { roles, runs, findings, notes, error, coverage, mutants, answer; format, browser, command, bridge, without_sandbox, shard, orphans, exit_code, gate }
    RunOutcome { scenario, steps, name, failure, snapshot, evidence, tools, viewers, blocked, rerun, agent, page_errors; same_cause_as, browser, persona, mode, path, status, api, seconds, row, files }
    SnapshotOutcome { changes, diff; file, state }
    StepOutcome { summary, output, events, background_events, effects, requests, console; step, line, status, differs, setup, is_unrecorded_call, is_check, seconds }
    Suggestion { message, check; file, line }
    Tool { name, title, description, input_schema, output_schema, exposed_to, frame, agent; protocol_id, annotations, kind, debugging }
    ToolCoverage {
        tool, proven_parameters, unproven_parameters, used_parameters, unused_parameters, used_values, unused_values, code;
        calls, verified, held_successes, held_refusals, personas
    }
    CodeCoverage { missed; blocks, reached }
    Role { tool; personas }
    SourceLine { file; line }
    Viewer { frame; sees }
}

impl Scrub for Failure {
    fn scrub(&mut self, scrubber: &Scrubber) {
        FailureDetails::scrub(self, scrubber);
    }
}

/// An agent's recording is masked as it is made, since a redaction in it would break its replay.
impl Scrub for StepOutput {
    fn scrub(&mut self, scrubber: &Scrubber) {
        let Self {
            url,
            tools,
            listed,
            called,
            called_tool,
            args,
            preamble,
            result,
            errors,
            tree,
            found,
            text,
            bridge_tools: _,
            registered: _,
            http_status: _,
            recording: _,
        } = self;
        if let Some(result) = result {
            redact_result(result, &scrubber.redactions);
        }
        scrub_each!(scrubber; url, tools, listed, called, called_tool, args, preamble, result, errors, tree, found, text);
    }
}

/// Pixels cannot be masked, so a screenshot is dropped if a secret is, or may be, on the screen.
impl Scrub for Evidence {
    fn scrub(&mut self, scrubber: &Scrubber) {
        let Self {
            screenshot,
            tree,
            console,
            on_screen,
        } = self;
        let masks = &scrubber.masks;
        if !masks.is_empty()
            && on_screen
                .as_ref()
                .is_none_or(|text| masks.apply(text) != *text)
        {
            *screenshot = None;
        }
        scrub_each!(scrubber; tree, console, on_screen);
    }
}

impl Scrub for Event {
    fn scrub(&mut self, scrubber: &Scrubber) {
        match self {
            Self::Planned(runs) => runs.scrub(scrubber),
            Self::RunEnded(_, run) | Self::RunAdded(run) => run.scrub(scrubber),
            Self::Found(findings) => findings.scrub(scrubber),
            Self::Roles(roles) => roles.scrub(scrubber),
            Self::Covered(coverage) => coverage.scrub(scrubber),
            Self::Mutant(mutant) => mutant.scrub(scrubber),
            Self::Note(note) | Self::Withdrawn { tool: note, .. } => note.scrub(scrubber),
            Self::Answer(_, value) => value.scrub(scrubber),
            Self::Merged(report) => report.scrub(scrubber),
            Self::Failed(failure) => failure.scrub(scrubber),
            Self::Progress(_)
            | Self::Orphans(_)
            | Self::Sharded(_)
            | Self::Versions { .. }
            | Self::Thresholds(_)
            | Self::Signalled(_) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{model::Mode, secrets::Secret};

    fn scrubber() -> Scrubber {
        Scrubber::of_secrets(&[Secret::new("plum-4821", "[secret]")])
    }

    #[test]
    fn no_part_of_a_report_keeps_a_secret() {
        let mut run = RunOutcome::skipped("/?key=plum-4821".into(), Mode::Native, None);
        run.fail(Failure::mismatch("plum-4821").comparing("plum-4821", "plum-4821"));
        let coverage = ToolCoverage {
            used_values: ["key=plum-4821".into()].into(),
            ..ToolCoverage::default()
        };
        let report = Report {
            runs: vec![run],
            coverage: vec![coverage],
            notes: vec!["plum-4821".into()],
            ..Report::default()
        };
        let json = serde_json::to_string(&*scrubber().mask(report)).unwrap();
        assert!(
            !json.contains("plum") && json.contains("key=[secret]"),
            "{json}"
        );
    }

    #[test]
    fn a_screenshot_stays_only_if_the_screen_is_known_to_show_no_secret() {
        let keeps = |on_screen: Option<&str>| {
            let evidence = Evidence {
                screenshot: Some("png".into()),
                on_screen: on_screen.map(String::from),
                ..Evidence::default()
            };
            scrubber().mask(evidence).screenshot.is_some()
        };
        assert!(keeps(Some("Welcome")));
        assert!(!keeps(Some("Your key is plum-4821")));
        assert!(!keeps(None));
    }
}
