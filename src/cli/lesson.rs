//! `consumir` and `origens`: scenarios of the kit, shown as a lesson.

use std::{path::PathBuf, rc::Rc};

use clap::Args;

use super::session::Session;
use crate::{
    model::{Event, EventSink, Failure, FailureKind, Fallible, Mode, Report, RunOutcome, exit},
    report::Lines,
    run::RunOptions,
    scenario::{PlannedRun, Project},
    site::kit,
    snapshot::Policy,
    system::Scratch,
};

#[derive(Args)]
pub struct KitChoice {
    /// Use the sample pages in this folder, as `webmcp-kit kit DIR` writes it
    #[arg(long, value_name = "DIR")]
    kit: Option<PathBuf>,
}

/// Some of the kit's scenarios, and the folder that they were unpacked into.
pub struct KitRuns {
    pub runs: Vec<PlannedRun>,
    _unpacked: Scratch,
}

impl KitRuns {
    /// `path` is inside `scenarios/`. A kit of the user's own may hold only the pages.
    pub fn load(session: &Session, path: &str, own: Option<&PathBuf>) -> Fallible<Self> {
        let unpacked = kit::unpack()?;
        let own_sites = own.map(|folder| kit::sites(folder)).transpose()?;
        let own_root = own
            .and_then(|folder| folder.canonicalize().ok())
            .filter(|folder| folder.join("scenarios").join(path).exists());
        let mut project =
            Project::without_config(own_root.clone().unwrap_or(unpacked.path().into()));
        project.timeout = session.options.timeout;
        let mut scenarios = project.load(&[project.root.join("scenarios").join(path)])?;
        for scenario in scenarios.iter_mut().map(Rc::make_mut) {
            if own_root.is_none() {
                scenario
                    .sites
                    .extend(own_sites.clone().into_iter().flatten());
                let file = scenario.inputs[0]
                    .strip_prefix(&project.root)
                    .unwrap_or(path.as_ref());
                scenario.rename(file.display().to_string());
            }
            // The snapshots record the embedded pages, and the user's pages are there to be changed.
            if own.is_some() {
                scenario.snapshot = None;
            }
        }
        Ok(Self {
            runs: scenarios.iter().flat_map(PlannedRun::all_of).collect(),
            _unpacked: unpacked,
        })
    }
}

async fn teach(
    session: &Session,
    runs: &[PlannedRun],
    show: fn(&mut Lines, &Report, &RunOutcome),
) -> Fallible {
    if runs.is_empty() {
        return Err(Failure::input("the kit's scenario has no run in this mode")
            .with_help("`consumir` takes `nativo` or `sem`"));
    }
    let options = RunOptions {
        snapshots: Some(Policy::Compare),
        ..session.run_options()
    };
    let mut run = session
        .execute(&runs[..1], &options)
        .await?
        .remove(0)
        .1
        .outcome;
    // The snapshot is inside the binary, so the usual advice to update it cannot be followed.
    if let Some(failure) = run
        .failure
        .as_mut()
        .filter(|failure| failure.kind == FailureKind::Snapshot)
    {
        failure.message = "every step passed, but the transcript differs from the one that this \
                           release recorded"
            .into();
        failure.help =
            Some("`webmcp-kit doctor --platform` shows what this browser does differently".into());
        session.emit(Event::RunEnded(0, Box::new(run)));
    }
    let report = session.report();
    session.terminal.print(|lines| {
        show(lines, &report, &report.runs[0]);
        if report.exit_code == exit::SITE_WRONG {
            lines.blank();
            lines.run(&report.runs[0]);
            report
                .findings
                .iter()
                .for_each(|finding| lines.finding(finding));
        }
    });
    match &report.runs[0].failure {
        Some(failure) if report.exit_code != exit::SITE_WRONG => Err(failure.clone()),
        _ => Ok(()),
    }
}

/// With the API on, the path by tool comes first; with it off, there is only the screen.
pub async fn consumir(session: &Session, mode: Mode, choice: KitChoice) -> Fallible {
    let mut kit = KitRuns::load(session, "consumir.yaml", choice.kit.as_ref())?;
    kit.runs.retain(|run| run.mode == mode);
    teach(session, &kit.runs, Lines::consumir).await
}

pub async fn origens(session: &Session, choice: KitChoice) -> Fallible {
    let kit = KitRuns::load(session, "origens.yaml", choice.kit.as_ref())?;
    teach(session, &kit.runs, Lines::origens).await
}
