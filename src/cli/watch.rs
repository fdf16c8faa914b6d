//! `run --watch`.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
    time::Duration,
};

use colored::Colorize;
use notify::{RecursiveMode, Watcher};
use tokio::{sync::mpsc, time::timeout};

use super::{plan::Plan, session::Session};
use crate::{
    model::{Event, EventSink, Failure, Fallible, Folder, SiteSource, text},
    scenario::PlannedRun,
    system::{display_path, entries_below, has_extension},
};

/// One save is several events. They are over when none has come for this long.
const BURST: Duration = Duration::from_millis(15);

type Paths = BTreeSet<PathBuf>;

/// `named` are the paths on the command line. `make_plan` reads the project's files again.
pub async fn watch(
    session: &Session,
    named: &[PathBuf],
    make_plan: impl Fn() -> Fallible<Plan>,
) -> Fallible {
    let (sender, mut changes) = mpsc::unbounded_channel();
    let cannot_watch =
        |error: notify::Error| Failure::environment(format!("cannot watch for changes: {error}"));
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        let paths = event
            .into_iter()
            .filter(|event| !event.kind.is_access())
            .flat_map(|event| event.paths);
        paths.for_each(|path| drop(sender.send(path)));
    })
    .map_err(cannot_watch)?;
    let mut history = History::default();
    let mut plan = Ok(make_plan()?);
    loop {
        let is_news = match plan {
            Ok(plan) => {
                // A folder that vanishes meanwhile is seen by the watch on its parent.
                for folder in folders(&plan, named) {
                    let _ = watcher.watch(&folder, RecursiveMode::NonRecursive);
                }
                history.rerun_what_is_due(session, &plan).await?
            }
            // The changes are kept for when the files can be read again.
            Err(failure) => {
                session.emit(Event::Failed(failure));
                true
            }
        };
        if is_news {
            session.publish();
            session
                .terminal
                .print(|lines| lines.styled(0, ["watching for changes; Ctrl-C ends".dimmed()]));
        }
        session.begin_new_report();
        session.summarises.set(false);
        // The next save is most likely of the same file.
        session.prepare(&history.last_runs).await;
        history
            .changed
            .extend(next_save(&mut changes, session).await);
        plan = make_plan();
    }
}

#[derive(Default)]
struct History {
    /// For each run, the served files that it has read.
    read: HashMap<String, Paths>,
    changed: Paths,
    last_runs: Vec<PlannedRun>,
}

impl History {
    /// Returns whether any run was due.
    async fn rerun_what_is_due(&mut self, session: &Session, plan: &Plan) -> Fallible<bool> {
        let changed = std::mem::take(&mut self.changed);
        let is_due = |run: &&PlannedRun| {
            self.read
                .get(&run.outcome().title())
                .is_none_or(|files| changed.iter().any(|path| affects(path, run, files)))
        };
        let due: Vec<PlannedRun> = plan.runs.iter().filter(is_due).cloned().collect();
        if due.is_empty() {
            return Ok(false);
        }
        announce(session, &changed);
        session.gate(&due, &plan.options).await?;
        self.read.extend(
            session
                .report()
                .runs
                .iter()
                .map(|run| (run.title(), run.files.clone())),
        );
        self.last_runs = due;
        Ok(true)
    }
}

async fn next_save(changes: &mut mpsc::UnboundedReceiver<PathBuf>, session: &Session) -> Paths {
    let mut saved = Paths::new();
    while saved.is_empty() {
        saved.extend(changes.recv().await);
        while let Ok(Some(path)) = timeout(BURST, changes.recv()).await {
            saved.insert(path);
        }
        saved.retain(|path| !is_own_output(path, session));
    }
    saved
}

fn announce(session: &Session, changed: &Paths) {
    if !changed.is_empty() {
        session.terminal.print(|lines| {
            lines.blank();
            lines.styled(
                0,
                [format!(
                    "changed: {}",
                    text::list(changed.iter().take(5).map(|path| display_path(path)))
                )
                .bold()],
            );
        });
    }
}

fn is_own_output(path: &Path, session: &Session) -> bool {
    let mut reports = session.options.report_files.paths();
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
        || has_extension(path, &["snap", "new", "log"])
        || reports.any(|report| report.canonicalize().is_ok_and(|report| report == path))
}

fn affects(path: &Path, run: &PlannedRun, files: &Paths) -> bool {
    // Only a dev server knows which of its files a page came from.
    let is_served = |site: &SiteSource| match site {
        SiteSource::Command { folder, .. } => {
            path.starts_with(folder) && !has_extension(path, &["yaml", "yml"])
        }
        _ => false,
    };
    run.scenario
        .inputs
        .iter()
        .chain(files)
        .any(|file| file.starts_with(path))
        || run.scenario.sites.values().any(is_served)
}

/// Each folder is watched by itself, which keeps `node_modules` out.
fn folders(plan: &Plan, named: &[PathBuf]) -> Paths {
    let scenarios = plan.runs.iter().map(|run| &run.scenario);
    let sites = scenarios
        .clone()
        .flat_map(|scenario| scenario.sites.values())
        .filter_map(|site| match site {
            SiteSource::Folder(Folder { dir: folder, .. }) | SiteSource::Command { folder, .. } => {
                Some(folder.clone())
            }
            SiteSource::Url(_) => None,
        });
    let named = named
        .iter()
        .cloned()
        .chain([plan.project.root.join("scenarios")])
        .filter_map(|path| path.canonicalize().ok());
    let roots: Paths = sites.chain(named).collect();
    let below = roots
        .iter()
        .flat_map(|root| entries_below(root))
        .flatten()
        .filter(|entry| entry.file_type().is_dir());
    let parents = scenarios
        .flat_map(|scenario| &scenario.inputs)
        .chain(&roots)
        .filter_map(|path| Some(path.parent()?.to_owned()));
    below
        .map(walkdir::DirEntry::into_path)
        .chain(parents)
        .collect()
}
