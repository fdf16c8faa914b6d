//! `explore`, and the flags that it shares with `init --explore`.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    time::Duration,
};

use clap::Args;

use super::{check, options::HostArguments, session::Session};
use crate::{
    check::{CheckOptions, check_site, tool_names},
    consent::{Calls, Consent},
    explore::{
        ExploreOptions, Explorer, Focus, examples_hint, explore_as_each, persona_views, role_table,
        try_roles,
    },
    model::{Event, EventSink, Fallible, MAIN_SITE, text},
    scenario::{Project, parse_duration, site_line},
    system::{display_path, write_new},
};

#[derive(Args)]
#[command(next_help_heading = "Exploring")]
pub struct Limits {
    /// Also call the tools that change data, and submit forms; a tool marked consequentialHint also needs --allow-tool
    #[arg(long)]
    pub consent: bool,
    /// Allow calls of this tool, although it is marked consequentialHint; may be repeated
    #[arg(long, value_name = "TOOL", requires = "consent")]
    allow_tool: Vec<String>,

    /// A tool that is never called; may be repeated
    #[arg(long, value_name = "TOOL")]
    skip: Vec<String>,
    /// The seed for generated input; the same seed makes the same calls
    #[arg(long, value_name = "N", default_value = "1")]
    seed: u32,
    /// How many calls to make at most, apart from those that confirm a finding
    #[arg(long, value_name = "N", default_value = "3000")]
    max_calls: usize,
    /// Stop exploring after this long, and go on with what has been found
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = parse_duration)]
    max_time: Duration,
}

impl Limits {
    pub fn consent(&self, hosts: &HostArguments) -> Consent {
        Consent {
            calls: Calls::MadeUp {
                consequential: self.allow_tool.clone(),
            },
            skipped_tools: self.skip.clone(),
            may_act: self.consent,
            ..hosts.consent()
        }
    }

    pub fn options(&self, session: &Session, project: &Project) -> Fallible<ExploreOptions> {
        Ok(ExploreOptions {
            consent: session.consent.clone(),
            seed: self.seed,
            max_calls: self.max_calls,
            max_time: self.max_time,

            examples: project.examples()?,
            stops_at_first_success: false,
        })
    }
}

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    check: check::Arguments,
    #[command(flatten)]
    limits: Limits,
    /// Write each finding's shortest scenario to this folder
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
}

impl Arguments {
    pub fn consent(&self) -> Consent {
        self.limits.consent(&self.check.site.hosts)
    }
}

pub async fn explore(session: &Session, arguments: Arguments) -> Fallible {
    session.refuse_bridge()?;
    let mut project = session.project()?;
    let target = arguments.check.site.target(&project)?;
    if arguments.save.is_some() {
        project = session.project_to_write_for(&target)?;
    }
    let options = arguments.limits.options(session, &project)?;
    let scenarios = options.guarded(session.scenarios_for(&project, &target)?)?;
    let site = scenarios[0].sites[MAIN_SITE].clone();
    let is_configured = project
        .target(None)
        .is_ok_and(|configured| configured.site == site);
    let folder = arguments
        .save
        .clone()
        .unwrap_or(project.root.join("scenarios"));
    let site_line = (!is_configured)
        .then(|| site_line(&site, &std::path::absolute(&folder).unwrap_or_default()));
    project.main_site = Some(site);

    // A tool that --skip names must not be called by `check` either, and every other is called
    // below.
    let check_options = CheckOptions {
        call_read_only: false,
        ..arguments.check.begin(session)
    };
    let harness = session.harness(&Vec::from_iter(&scenarios)).await?;
    let visited = check_site(&harness, &scenarios, &target, &check_options, session).await?;
    session
        .terminal
        .print(|lines| lines.pages(&session.report()));
    options.check_skipped(&tool_names(&visited))?;
    let mut views = persona_views(&scenarios, visited, |scenario| {
        Explorer::new(&harness, &project, scenario, &options, session).on_site(site_line.clone())
    });
    let explored = async {
        explore_as_each(
            &mut views,
            &Focus {
                is_wanted: &|_| true,
                is_excluded: &|url| check_options.excludes(url),
            },
        )
        .await?;
        session.emit(Event::Roles(role_table(&views, &try_roles(&views).await?)));
        Ok(())
    };
    let explored = explored.await;
    for view in &views {
        session.emit(Event::Covered(view.explorer.coverage.take()));
        for (tool, obstacle) in &view.exploration.failed {
            session.note(format!(
                "`{}` never succeeded: {obstacle}{}",
                tool.name,
                examples_hint(tool)
            ));
        }
    }
    arguments
        .save
        .map_or(Ok(()), |folder| save_scenarios(session, &folder))?;
    explored
}

fn save_scenarios(session: &Session, folder: &Path) -> Fallible {
    let mut taken = HashSet::new();
    for finding in &session.report().findings {
        let Some(scenario) = &finding.scenario else {
            continue;
        };
        let stem = text::slug(&format!(
            "{} {}",
            finding.rule,
            finding.tool.as_deref().unwrap_or_default()
        ));
        let mut names =
            std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}-{number}")));
        let path = folder.join(
            names
                .find(|name| taken.insert(name.clone()))
                .unwrap_or_default()
                + ".yaml",
        );
        let shown = display_path(&path);
        session.note(
            if write_new(&path, &session.secrets.mask(scenario.clone()))? {
                format!("wrote {shown}")
            } else {
                format!("kept {shown}, which exists")
            },
        );
    }
    Ok(())
}
