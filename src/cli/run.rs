//! `run`.

use std::{num::NonZeroUsize, rc::Rc};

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
    model::{Event, EventSink, Fallible, Gate},
    run::RunOptions,
    snapshot::Policy,
};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    selection: Selection,
    /// Write the snapshots of runs whose steps passed
    #[arg(long)]
    update: bool,
    /// Begin no run after one has failed
    #[arg(long)]
    fail_fast: bool,
    /// Exit 1 if a smaller share of the tools that were seen got called
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    min_coverage: Option<f64>,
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
        session.emit(Event::Gate(Gate {
            findings: None,
            min_coverage: self.min_coverage,
        }));
        let options = RunOptions {
            fail_fast: self.fail_fast,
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
    let model = arguments.model.connect().await?;
    let plan = || arguments.plan(session, model.clone());
    if arguments.watch {
        return watch(session, &arguments.selection.paths, plan).await;
    }
    let Plan { runs, options, .. } = plan()?;
    session.gate(&runs, &options).await
}
