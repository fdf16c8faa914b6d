//! `mutate`.

use clap::Args;

use super::{
    mutate_fix::{Fixer, HeldSurvivors},
    plan::{Plan, share_of},
    selection::Selection,
    session::Session,
};
use crate::{
    model::{Event, EventSink, Fallible, RunOutcome},
    mutate::{Baseline, MutantTester},
    run::RunOptions,
    snapshot::Policy,
};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    selection: Selection,
    /// For each fault that went unnoticed, add a check to its scenario that catches it
    #[arg(long)]
    fix: bool,
}

pub async fn mutate(session: &Session, Arguments { selection, fix }: Arguments) -> Fallible {
    let Plan { runs, options, .. } = Plan::new(session, &selection, Policy::Compare)?;
    let options = RunOptions {
        keeps_calls: true,
        watches_content: true,
        ..options
    };
    session.summarises.set(true);
    let results = session.execute(&runs, &options).await?;
    let failed: Vec<&RunOutcome> = results
        .iter()
        .map(|(_, result)| &result.outcome)
        .filter(|run| run.failure.is_some())
        .collect();
    if !failed.is_empty() {
        session
            .terminal
            .print(|lines| failed.iter().for_each(|run| lines.run(run)));
        session.note("no tool was broken, since the scenarios must first pass as they are");
        return Ok(());
    }
    // Every shard needs all the runs, and reports only its share, so that `merge` counts each once.
    let shard = selection.shard.as_ref();
    let ours = share_of(shard, results.iter().map(|(_, result)| result).collect());
    session.emit(Event::Planned(
        ours.iter().map(|result| result.outcome.clone()).collect(),
    ));
    session.emit(Event::Covered(
        ours.iter()
            .flat_map(|result| result.coverage.clone())
            .collect(),
    ));
    let baselines = results
        .iter()
        .map(|(position, result)| Baseline::new(&runs[*position], result))
        .collect();
    let harness = session.harness_for(&runs).await?;
    let tester = MutantTester {
        harness: &harness,
        baselines,
        options: &options,
    };
    if !fix {
        return tester.try_all(shard, session.options.jobs(), session).await;
    }
    let held = HeldSurvivors::new(session);
    let mut verdict = tester.try_all(shard, session.options.jobs(), &held).await;
    let fixer = Fixer {
        session,
        harness: &harness,
        selection: &selection,
        options: &options,
    };
    for mut mutant in held.survivors.take() {
        if verdict.is_ok() {
            verdict = fixer.fix(&mut mutant).await;
        }
        session.emit(Event::Mutant(mutant));
    }
    verdict
}
