//! `run`.

use std::{collections::HashSet, num::NonZeroUsize, rc::Rc};

use clap::Args;

use super::{
    options::{ModelArguments, parse_percent},
    plan::{Plan, share_of},
    selection::Selection,
    session::Session,
    watch::watch,
};
use crate::{
    agent::Model,
    model::{Event, EventSink, Fallible, Status, Thresholds, text},
    run::RunOptions,
    scenario::PlannedRun,
    snapshot::Policy,
};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    selection: Selection,
    /// Accept the changes: write the snapshot of each run whose steps pass
    #[arg(long)]
    update: bool,
    /// Stop after the first run that fails
    #[arg(long)]
    fail_fast: bool,
    /// Exit 1 if fewer than this percentage of the site's tools were called
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    min_coverage: Option<f64>,
    /// Exit 1 if fewer than this percentage of the site's tools have a successful call that a snapshot or a check tests
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    min_verified: Option<f64>,
    /// Keep the browser open, and rerun what each changed file affects
    #[arg(long)]
    watch: bool,
    #[command(flatten)]
    model: ModelArguments,
    /// How often the model takes each `agent` path
    #[arg(long, value_name = "N", requires = "model", help_heading = "Agent")]
    trials: Option<NonZeroUsize>,
}

impl Arguments {
    fn policy(&self) -> Policy {
        let in_ci =
            std::env::var("CI").is_ok_and(|value| !["", "0", "false"].contains(&value.as_str()));
        match (self.update, in_ci) {
            (true, _) => Policy::Update,
            (_, true) => Policy::Compare,
            _ => Policy::Propose,
        }
    }

    fn plan(&self, session: &Session, model: Option<Rc<Model>>) -> Fallible<Plan> {
        let Plan {
            project,
            runs,
            options,
        } = Plan::new(session, &self.selection, self.policy())?;
        session.emit(Event::Thresholds(Thresholds {
            findings: None,
            min_coverage: self.min_coverage,
            min_verified: self.min_verified,
        }));
        let options = RunOptions {
            fail_fast: self.fail_fast,
            rerun_command: options
                .rerun_command
                .iter()
                .cloned()
                .chain(self.model.for_rerun())
                .chain(self.trials.map(|trials| format!("--trials={trials}")))
                .collect(),
            model,
            trials: self.trials.map_or(1, NonZeroUsize::get),
            ..options
        };
        Ok(Plan {
            project,
            runs: share_of(self.selection.shard.as_ref(), runs),
            options,
        })
    }
}

pub async fn run(session: &Session, arguments: Arguments) -> Fallible {
    let model = arguments.model.connect()?;
    let plan = || arguments.plan(session, model.clone());
    if arguments.watch {
        return watch(session, &arguments.selection.paths, plan).await;
    }
    let Plan { runs, options, .. } = plan()?;
    session.gate(&runs, &options).await?;
    if arguments.selection.is_everything() && session.options.personas.is_empty() {
        name_tools_without_scenario(session, &runs);
    }
    Ok(())
}

/// A run that stopped early says nothing about the calls that it did not come to.
fn name_tools_without_scenario(session: &Session, runs: &[PlannedRun]) {
    let report = session.report();
    let steps = report.runs.iter().flat_map(|run| &run.steps);
    let planned: HashSet<&str> = steps
        .filter(|step| step.step == "call")
        .filter_map(|step| step.summary.split(' ').next())
        .chain(runs.iter().filter_map(|run| run.scenario.covers.as_deref()))
        .collect();
    let without: Vec<&String> = report
        .coverage
        .iter()
        .filter(|tool| tool.calls == 0 && !planned.contains(tool.tool.as_str()))
        .map(|tool| &tool.tool)
        .collect();
    if !without.is_empty() && report.count(Status::Skipped) == 0 {
        let flags: String = without
            .iter()
            .map(|tool| format!(" --only {tool}"))
            .collect();
        session.note(format!(
            "no scenario calls {}; `webmcp-kit init --explore --consent{flags}` writes one",
            text::list(without)
        ));
    }
}
