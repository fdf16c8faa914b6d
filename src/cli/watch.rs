//! `run --watch`.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
    time::Duration,
};

use colored::Colorize;
use notify::{RecursiveMode, Watcher};
use tokio::{sync::mpsc, time::timeout};

use super::{
    run::{Arguments, Plan},
    session::Session,
};
use crate::{
    model::*,
    scenario::PlannedRun,
    system::{display_path, entries_below, has_extension},
};

/// One save is several events. They are over when none has come for this long.
const BURST: Duration = Duration::from_millis(15);

type Paths = BTreeSet<PathBuf>;

pub async fn watch(session: &Session, arguments: Arguments) -> Fallible {
    let (sender, mut changes) = mpsc::unbounded_channel();
    let cannot_watch = |error: notify::Error| Failure::environment(format!("cannot watch for changes: {error}"));
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        let paths = event.into_iter().filter(|event| !event.kind.is_access()).flat_map(|event| event.paths);
        paths.for_each(|path| drop(sender.send(path)));
    })
    .map_err(cannot_watch)?;
    session.summarises.set(true);
    session.terminal.lists_runs.set(true);
    // For each run, the served files that it has read.
    let mut read: HashMap<String, Paths> = HashMap::new();
    let mut changed = Paths::new();
    let mut last_runs = Vec::new();
    let mut plan = Ok(arguments.plan(session)?);
    loop {
        let is_news = match plan {
            Ok(plan) => {
                // A folder that vanishes meanwhile is seen by the watch on its parent.
                folders(&plan, &arguments)
                    .iter()
                    .for_each(|folder| drop(watcher.watch(folder, RecursiveMode::NonRecursive)));
                let is_due = |run: &&PlannedRun| {
                    read.get(&run.outcome().title())
                        .is_none_or(|files| changed.iter().any(|path| affects(path, run, files)))
                };
                let due: Vec<PlannedRun> = plan.runs.iter().filter(is_due).cloned().collect();
                if !due.is_empty() {
                    announce(session, &changed);
                    session.carry_out(&due, &plan.judging).await?;
                    read.extend(session.report.borrow().runs.iter().map(|run| (run.title(), run.files.clone())));
                }
                changed.clear();
                let is_news = !due.is_empty();
                if is_news {
                    last_runs = due;
                }
                is_news
            }
            // The changes are kept for when the files can be read again.
            Err(failure) => session.report.borrow_mut().error.replace(failure).is_none(),
        };
        if is_news {
            session.publish();
            session.terminal.print(|lines| lines.styled(0, ["watching for changes; Ctrl-C ends".dimmed()]));
        }
        session.report.replace(Report::new("run"));
        session.summarises.set(false);
        // The next save is most likely of the same file.
        session.prepare(&last_runs).await;
        let mut fresh = Paths::new();
        while fresh.is_empty() {
            fresh.extend(changes.recv().await);
            while let Ok(Some(path)) = timeout(BURST, changes.recv()).await {
                fresh.insert(path);
            }
            fresh.retain(|path| !is_own_output(path, session));
        }
        changed.extend(fresh);
        session.summarises.set(true);
        plan = arguments.plan(session);
    }
}

fn announce(session: &Session, changed: &Paths) {
    if !changed.is_empty() {
        session.terminal.print(|lines| {
            lines.blank();
            lines.styled(
                0,
                [format!("changed: {}", text::list(changed.iter().take(5).map(|path| display_path(path)))).bold()],
            );
        });
    }
}

fn is_own_output(path: &Path, session: &Session) -> bool {
    let options = &session.options;
    let mut reports = [&options.json, &options.junit, &options.html, &options.sarif].into_iter().flatten();
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
        || has_extension(path, &["snap", "new", "log"])
        || reports.any(|report| report.canonicalize().is_ok_and(|report| report == path))
}

fn affects(path: &Path, run: &PlannedRun, files: &Paths) -> bool {
    // Only a dev server knows which of its files a page came from.
    let is_served = |site: &SiteSource| matches!(site, SiteSource::Command { folder, .. } if path.starts_with(folder) && !has_extension(path, &["yaml", "yml"]));
    run.scenario.inputs.iter().chain(files).any(|file| file.starts_with(path))
        || run.scenario.sites.values().any(is_served)
}

/// Each folder is watched by itself, which keeps `node_modules` out.
fn folders(plan: &Plan, arguments: &Arguments) -> Paths {
    let scenarios = plan.runs.iter().map(|run| &run.scenario);
    let sites = scenarios.clone().flat_map(|scenario| scenario.sites.values()).filter_map(|site| match site {
        SiteSource::Folder(Folder { dir: folder, .. }) | SiteSource::Command { folder, .. } => Some(folder.clone()),
        SiteSource::Url(_) => None,
    });
    let named = arguments
        .paths
        .iter()
        .cloned()
        .chain([plan.project.root.join("scenarios")])
        .filter_map(|path| path.canonicalize().ok());
    let roots: Paths = sites.chain(named).collect();
    let below = roots.iter().flat_map(|root| entries_below(root)).flatten().filter(|entry| entry.file_type().is_dir());
    let parents = scenarios
        .flat_map(|scenario| &scenario.inputs)
        .chain(&roots)
        .filter_map(|path| Some(path.parent()?.to_owned()));
    below.map(walkdir::DirEntry::into_path).chain(parents).collect()
}
