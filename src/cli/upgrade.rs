//! `upgrade`.

use std::rc::Rc;

use clap::Args;

use super::{plan::Plan, selection::Selection, session::Session};
use crate::{
    model::Fallible,
    run::RunOptions,
    scenario::Project,
    snapshot::{Policy, Snapshot},
    upgrade::{may_be_old, require_same_answers, upgrade_files},
};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    selection: Selection,
}

pub async fn upgrade(session: &Session, Arguments { selection }: Arguments) -> Fallible {
    let (config, root) = Project::locate()?;
    let mut rewritten = Vec::new();
    for path in upgrade_files(config.as_deref(), &root, &selection.paths)? {
        session
            .terminal
            .print(|lines| lines.line(0, format!("rewrote {path}")));
        rewritten.push(path);
    }
    session.answer("rewritten", &rewritten);

    let Plan {
        mut runs, options, ..
    } = Plan::new(session, &selection, Policy::Update)?;
    let bridge = session.options.bridge_kind();
    runs.retain(|run| {
        run.snapshot_path(bridge)
            .is_some_and(|path| may_be_old(&Snapshot { path }, &run.scenario))
    });
    if runs.is_empty() {
        session
            .terminal
            .print(|lines| lines.line(0, "the snapshots are up to date"));
        return Ok(());
    }
    let options = RunOptions {
        keeps_calls: true,
        before_replacing: Some(Rc::new(require_same_answers)),
        ..options
    };
    session.gate(&runs, &options).await
}
