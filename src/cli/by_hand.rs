//! `tools` and `call`.

use std::{rc::Rc, time::Duration};

use clap::Args;
use serde_json::{Value, json};

use super::{options::HostArguments, session::Session};
use crate::{
    consent::{Calls, Consent},
    matcher::{Matcher, Operator},
    model::{Failure, Fallible, Mode, RunOutcome},
    run::RunOptions,
    scenario::{PlannedRun, PlannedStep, parse_duration},
    steps::{Call, Step, Tools, frame_at},
    syntax::Flag,
};

#[derive(Args)]
pub struct PageArguments {
    /// A URL, a folder or an HTML file
    target: String,
    /// native (WebMCP on), off, or visitor (on only if the site's origin trial token works)
    #[arg(long, default_value = "native")]
    mode: Mode,
    /// How long to keep waiting on a quiet page while no tool has appeared
    #[arg(long, value_name = "TIME", default_value = "3s", value_parser = parse_duration)]
    wait: Duration,
    #[command(flatten)]
    pub hosts: HostArguments,
}

#[derive(Args)]
pub struct CallArguments {
    #[command(flatten)]
    page: PageArguments,
    /// The tool's name
    tool: String,
    /// Its input, as a JSON object
    #[arg(id = "input", value_name = "JSON", default_value = "{}")]
    input: String,
    /// Allow a tool marked consequentialHint, and allow the config's `before_each` on a site other than its own
    #[arg(long)]
    consent: bool,
    /// Send input that the tool's schema forbids
    #[arg(long)]
    no_validate: bool,
    /// Look for the tool only in the frame whose URL contains this text
    #[arg(long, value_name = "TEXT")]
    frame: Option<String>,
}

impl CallArguments {
    pub fn consent(&self) -> Consent {
        Consent {
            calls: Calls::AsWritten,
            may_act: self.consent,
            ..self.page.hosts.consent()
        }
    }
}

/// Opens the page and takes one step. Only the answer goes to stdout, so it can be piped.
async fn take(
    session: &Session,
    page: &PageArguments,
    step: impl Into<Step>,
) -> Fallible<RunOutcome> {
    let project = session.project()?;
    let target = project.target(Some(&page.target))?;
    let scenario = project
        .scenario_for(&target)?
        .with_steps([PlannedStep::open(&target.page), PlannedStep::new(step)]);
    session.tell_what_is_withheld(&scenario);
    let run = PlannedRun {
        scenario: Rc::new(scenario),
        mode: page.mode,
        path: None,
    };
    session
        .execute(
            &[run],
            &RunOptions {
                linger: page.wait,
                ..RunOptions::default()
            },
        )
        .await?;
    let report = session.report();
    session.terminal.print_error(|lines| {
        lines.run_details(&report.runs[0]);
        report
            .findings
            .iter()
            .for_each(|finding| lines.finding(finding));
    });
    Ok(report.runs[0].clone())
}

pub async fn tools(session: &Session, page: PageArguments) -> Fallible {
    let run = take(session, &page, Tools::default()).await?;
    if run
        .steps
        .last()
        .is_some_and(|step| step.output.tools.is_some())
    {
        session
            .terminal
            .print(|lines| lines.tools_for_agents(&page.target, &run));
    }
    session.answer("tools", &run.tools);
    Ok(())
}

pub async fn call(session: &Session, arguments: CallArguments) -> Fallible {
    let CallArguments {
        page,
        tool,
        input,
        consent,
        no_validate,
        frame,
    } = arguments;
    let input: serde_json::Map<String, Value> = serde_json::from_str(&input).map_err(|error| {
        Failure::input(format!("the tool's input is not a JSON object: {error}"))
            .with_help(r#"put it in single quotes: '{"name": "value"}'"#)
    })?;
    let frame = frame.map(|part| frame_at(Operator::Contains(Matcher::literal(&json!(part)))));
    let call = Call {
        frame,
        consent: Some(Flag(consent)),
        validate: Some(Flag(!no_validate)),
        ..Call::new(&tool, &input.into())
    };
    let run = take(session, &page, call).await?;
    let Some(result) = run
        .steps
        .last()
        .and_then(|step| step.output.result.as_ref())
    else {
        return Ok(());
    };
    session.answer("result", result);
    if session.terminal.is_silent() {
        Ok(())
    } else {
        session.print_json(result.clone())
    }
}
