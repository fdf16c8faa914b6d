//! Reads every file that the chosen runs need, so that a wrong one is refused before a browser
//! starts.

use super::{selection::Selection, session::Session};
use crate::{
    init::refresh_schemas,
    model::{Event, EventSink, Failure, Fallible, Shard, SiteSource, site_root, text},
    run::{RunOptions, owned_snapshots},
    scenario::{PlannedRun, Project},
    snapshot::{Policy, Snapshot, orphans},
};

/// The runs that a command line selects, read and checked before a browser starts.
pub struct Plan {
    pub project: Project,
    /// The runs of every shard.
    pub runs: Vec<PlannedRun>,
    pub options: RunOptions,
}

impl Plan {
    pub fn new(session: &Session, selection: &Selection, policy: Policy) -> Fallible<Self> {
        let mut project = session.project()?;
        project.main_site = selection.url.clone().map(SiteSource::Url);
        let scenarios = project.load(&selection.paths)?;
        let all: Vec<PlannedRun> = scenarios.iter().flat_map(PlannedRun::all_of).collect();
        let runs: Vec<PlannedRun> = all
            .iter()
            .filter(|run| selection.selects(run))
            .cloned()
            .collect();
        if runs.is_empty() {
            let message = format!(
                "no scenario was selected: --filter, --mode, --path and --as leave none of {}",
                text::count(all.len(), "run")
            );
            return Err(Failure::input(message)
                .with_help("--mode picks among the `modes` that a scenario lists"));
        }
        for run in runs.iter() {
            if policy != Policy::Update
                && let Some(path) = run.snapshot_path(session.options.bridge_kind())
            {
                Snapshot { path }.require_readable(run.scenario.records_effects())?;
            }
        }
        if matches!(policy, Policy::Propose | Policy::Update) && project.names_schemas() {
            // Only editors read them, so a folder that cannot be written is no reason to stop.
            let _ = refresh_schemas(&project.root);
        }
        if let Some(shard) = &selection.shard {
            let titles: Vec<String> = runs
                .iter()
                .map(|run| run.outcome().title().replace('\\', "/"))
                .collect();
            session.emit(Event::Sharded(Shard {
                plan: Some(text::checksum(&titles.join("\n"))),
                ..shard.clone()
            }));
        }
        let loaded = scenarios
            .iter()
            .map(|scenario| &scenario.inputs[0])
            .collect();
        session.emit(Event::Orphans(orphans(
            &project.root,
            &project.snapshots(),
            &owned_snapshots(&all),
            &loaded,
        )?));
        let mut rerun = vec!["webmcp-kit".into(), "run".into()];
        rerun.extend(session.options.for_rerun());
        // The URL's query may hold a preview's access token.
        rerun.extend(
            selection
                .url
                .iter()
                .flat_map(|url| ["--url".into(), site_root(url)]),
        );
        Ok(Self {
            project,
            runs,
            options: RunOptions {
                snapshots: Some(policy),
                rerun_command: rerun,
                ..session.run_options()
            },
        })
    }
}

/// The items that belong to the shard, or all of them.
pub fn share_of<T>(shard: Option<&Shard>, items: Vec<T>) -> Vec<T> {
    let ours = items
        .into_iter()
        .enumerate()
        .filter(|(position, _)| shard.is_none_or(|shard| shard.includes(*position)));
    ours.map(|(_, item)| item).collect()
}
