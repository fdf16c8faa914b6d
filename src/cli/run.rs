use std::path::PathBuf;

use clap::Args;

use super::session::Session;
use crate::{
    model::*,
    run::{Judging, owned_snapshots},
    scenario::{PlannedRun, Project},
    snapshot::{self, Policy, Snapshot},
};

#[derive(Args)]
pub struct Arguments {
    /// Scenario files or folders [default: scenarios/]
    pub paths: Vec<PathBuf>,
    /// Write the snapshots of runs whose steps passed
    #[arg(long)]
    update: bool,
    /// Only the runs in these modes: nativo, sem, visitante
    #[arg(long, value_delimiter = ',')]
    mode: Vec<Mode>,
    /// Only the runs that take this branch of `paths`
    #[arg(long, value_parser = ["tool", "screen"])]
    path: Option<String>,
    /// Only the scenarios whose file or name holds this text
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// Only every Nth run, beginning with the Ith
    #[arg(long, value_name = "I/N", value_parser = parse_shard)]
    shard: Option<Shard>,
    /// Begin no run after one has failed
    #[arg(long)]
    fail_fast: bool,
    /// Point the main site at this URL, such as a preview deployment
    #[arg(long, value_parser = parse_url)]
    url: Option<url::Url>,
    /// Keep the browser open, and rerun what each changed file affects
    #[arg(long)]
    pub watch: bool,
}

pub fn parse_url(written: &str) -> Result<url::Url, String> {
    web_url(written).ok_or("it must begin with http:// or https://".into())
}

fn parse_shard(written: &str) -> Result<Shard, String> {
    let numbers =
        written.split_once('/').and_then(|(index, count)| index.trim().parse().ok().zip(count.trim().parse().ok()));
    let shard =
        numbers.map(|(index, count)| Shard { index, count }).filter(|shard| (1..=shard.count).contains(&shard.index));
    shard.ok_or("write I/N, with I from 1 to N, such as 2/4".into())
}

pub struct Plan {
    pub project: Project,
    pub runs: Vec<PlannedRun>,
    pub judging: Judging,
}

impl Arguments {
    fn selects(&self, PlannedRun { scenario, mode, route }: &PlannedRun) -> bool {
        let names = || scenario.name.iter().chain([&scenario.file]);
        (self.mode.is_empty() || self.mode.contains(mode))
            && self.path.as_ref().is_none_or(|path| route.is_some_and(|route| route.to_string() == *path))
            && self
                .filter
                .as_ref()
                .is_none_or(|part| names().any(|name| name.to_lowercase().contains(&part.to_lowercase())))
    }

    fn policy(&self) -> Policy {
        match std::env::var("CI").is_ok_and(|value| !["", "0", "false"].contains(&value.as_str())) {
            _ if self.update => Policy::Update,
            true => Policy::Compare,
            false => Policy::Propose,
        }
    }

    /// Reads every file that the runs need, so that a wrong one is refused before a browser starts.
    pub fn plan(&self, session: &Session) -> Fallible<Plan> {
        let mut project = session.project()?;
        project.main_site = self.url.clone().map(SiteSource::Url);
        let scenarios = project.load(&self.paths)?;
        let all: Vec<PlannedRun> = scenarios.iter().flat_map(PlannedRun::all_of).collect();
        let selected: Vec<&PlannedRun> = all.iter().filter(|run| self.selects(run)).collect();
        if selected.is_empty() {
            return Err(Failure::input(format!(
                "no scenario was selected: --filter, --mode and --path leave none of {}",
                text::count(all.len(), "run")
            ))
            .with_help("--mode picks among the `modes` that a scenario lists"));
        }
        let Shard { index, count } = self.shard.unwrap_or(Shard { index: 1, count: 1 });
        let runs: Vec<PlannedRun> = selected.into_iter().skip(index - 1).step_by(count).cloned().collect();
        for path in
            runs.iter().filter(|_| !self.update).filter_map(|run| run.snapshot_path(session.options.is_bridged()))
        {
            Snapshot { path }.read()?;
        }
        let loaded = scenarios.iter().map(|scenario| &scenario.inputs[0]).collect();
        let mut report = session.report.borrow_mut();
        report.shard = self.shard;
        report.orphans = snapshot::orphans(&project.root, &project.snapshots(), &owned_snapshots(&all), &loaded)?;
        // The URL's query may hold a preview's access token.
        let url = self.url.iter().flat_map(|url| ["--url".into(), site_root(url)]);
        let rerun =
            ["webmcp-kit", "run"].map(String::from).into_iter().chain(session.options.for_rerun()).chain(url).collect();
        Ok(Plan {
            project,
            runs,
            judging: Judging { snapshots: Some(self.policy()), rerun, fail_fast: self.fail_fast, ..session.judging() },
        })
    }
}

pub async fn run(session: &Session, arguments: Arguments) -> Fallible {
    let Plan { runs, judging, .. } = arguments.plan(session)?;
    session.summarises.set(true);
    session.terminal.lists_runs.set(true);
    session.carry_out(&runs, &judging).await
}
