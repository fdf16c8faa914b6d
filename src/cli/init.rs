//! `init`.

use std::{num::NonZeroUsize, path::PathBuf, rc::Rc, time::Duration};

use clap::Args;

use super::{check::SiteArguments, explore::Limits, options::ModelArguments, session::Session};
use crate::{
    agent::Model,
    check::{CheckOptions, Visited, check_site, tool_names},
    consent::{Calls, Consent},
    explore::{ExploreOptions, Explorer, persona_views},
    init::{GateWriter, NewFiles, detect_site, from_evals, read_evals, record_evals, write_evals},
    model::{Event, EventSink, Failure, Fallible, MAIN_SITE, Severity},
    rules::Deployment,
    run::RunOptions,
    scenario::{CONFIG_NAME, PlannedRun, Project, Target},
    snapshot::Policy,
};

const WAIT_FOR_TOOLS: Duration = Duration::from_secs(3);

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    site: SiteArguments,
    /// Convert a webmcp-evals file, in place of the starter scenarios
    #[arg(long, value_name = "FILE")]
    from_evals: Option<PathBuf>,
    /// Call each tool with many inputs, and keep the calls that test something new
    #[arg(long, conflicts_with = "from_evals")]
    explore: bool,
    /// Write this tool's scenarios again, unless you have edited them; may be repeated
    #[arg(long, value_name = "TOOL", requires = "explore")]
    only: Vec<String>,
    /// How many pages to visit at most
    #[arg(long, value_name = "N", default_value = "50")]
    max_pages: NonZeroUsize,
    #[command(flatten)]
    model: ModelArguments,
    #[command(flatten)]
    limits: Limits,
}

impl Arguments {
    pub fn consent(&self) -> Consent {
        let consent = self.limits.consent(&self.site.hosts);
        match self.from_evals {
            Some(_) => Consent {
                calls: Calls::AsWritten,
                ..consent
            },
            None => consent,
        }
    }
}

pub async fn init(session: &Session, arguments: Arguments) -> Fallible {
    if arguments.limits.consent && !arguments.explore {
        return Err(Failure::input("--consent has no use without --explore")
            .with_help("write `init --explore --consent`"));
    }
    let cases = arguments
        .from_evals
        .as_deref()
        .map(read_evals)
        .transpose()?;
    let model = arguments.model.connect()?;
    let project = session.project()?;
    let target = match choose_target(session, &project, &arguments.site) {
        Err(_) if cases.is_some() && arguments.site.target.is_none() => None,
        target => Some(target?),
    };
    let project = match &target {
        Some(target) => session.project_to_write_for(target)?,
        None => project,
    };
    let visited = match &target {
        Some(target) => look_at(session, &project, target, &arguments).await?,
        None => Vec::new(),
    };
    let mut files = NewFiles {
        secrets: &session.secrets,
        events: session,
        tell: &|line| session.terminal.print(|lines| lines.line(0, line)),
        root: &project.root,
        written: Vec::new(),
    };
    let site_line = files.write_config(&project, target.as_ref())?;
    let written = match (&cases, &target) {
        (Some(cases), _) => {
            let runnable = write_evals(
                &mut files,
                from_evals(cases, &visited, model.is_some()),
                site_line.as_deref(),
            )?;
            record_converted(
                session,
                &files,
                if target.is_some() { &runnable } else { &[] },
                model,
            )
            .await
        }
        (None, Some(target)) => {
            write_gate(
                session,
                &mut files,
                target,
                visited,
                &arguments,
                site_line.as_deref(),
            )
            .await
        }
        (None, None) => Ok(()),
    };
    if target.is_none() {
        session.note(format!(
            "set `site` in {CONFIG_NAME}, then use `webmcp-kit run --update`"
        ));
    }
    session.terminal.finish();
    session.summarises.set(true);
    session.answer("written", &files.written);
    if written.is_ok() && session.report().count_findings(Severity::Error) > 0 {
        session.note(
            "the errors above did not stop `init`; `webmcp-kit check` or `explore` fails on them",
        );
    }
    if written.is_ok() && target.is_some() && !files.written.is_empty() {
        session.note("commit these files; `webmcp-kit run` is now the gate");
    }
    written
}

async fn write_gate(
    session: &Session,
    files: &mut NewFiles<'_>,
    target: &Target,
    visited: Vec<Visited>,
    arguments: &Arguments,
    site_line: Option<&str>,
) -> Fallible {
    // The config has been written by now, so the project is read again, and drafts are tried under its clock.
    let mut project = session.project()?;
    let scenario = project.scenario_for(target)?;
    project.main_site = scenario.sites.get(MAIN_SITE).cloned();
    let harness = session.harness(&[&scenario]).await?;
    let options = ExploreOptions {
        stops_at_first_success: !arguments.explore,
        ..arguments.limits.options(session, &project)?
    };
    let mut views = persona_views(&project.scenarios_for(target)?, visited, |scenario| {
        Explorer::new(&harness, &project, scenario, &options, session)
    });
    let stored = session.project()?.stored_scenarios()?;
    let writer = GateWriter {
        events: session,
        options: &options,
        crawl: &check_options(session, target, arguments),
        only: &arguments.only,
        site_line,
    };
    let written = writer.write(&mut views, &stored, files).await;
    if arguments.only.is_empty() && !stored.is_empty() {
        session.note(
            "the scenarios that were there were kept, and not run; `webmcp-kit run` runs them all",
        );
    }
    written
}

async fn record_converted(
    session: &Session,
    files: &NewFiles<'_>,
    runnable: &[PathBuf],
    model: Option<Rc<Model>>,
) -> Fallible {
    if runnable.is_empty() {
        return Ok(());
    }
    let mut runs: Vec<PlannedRun> = session
        .project()?
        .load(runnable)?
        .iter()
        .flat_map(PlannedRun::all_of)
        .collect();
    runs.retain(|run| run.snapshot_path(None).is_some_and(|path| !path.exists()));
    let options = RunOptions {
        snapshots: Some(Policy::Create),
        model,
        ..session.run_options()
    };
    record_evals(files, &*session.harness_for(&runs).await?, &runs, &options).await
}

fn choose_target(
    session: &Session,
    project: &Project,
    arguments: &SiteArguments,
) -> Fallible<Target> {
    if arguments.target.is_some() || project.has_config() {
        return arguments.target(project);
    }
    let (site, choice) = detect_site(&project.root)?;
    session.terminal.print(|lines| lines.line(0, choice));
    Ok(arguments.adjust(Target {
        written: MAIN_SITE.into(),
        site,
        page: "/".into(),
        whole_folder: true,
    }))
}

fn check_options(session: &Session, target: &Target, arguments: &Arguments) -> CheckOptions {
    CheckOptions {
        wait: WAIT_FOR_TOOLS,
        waits_in_full: false,
        follows_links: target.whole_folder,
        opens_folder: false,
        known_paths: Vec::new(),
        max_pages: Some(arguments.max_pages.get()),
        pages_of_a_kind: Some(3),
        exclude: arguments.site.exclude.clone(),
        jobs: session.options.jobs(),
        call_read_only: false,
        deployment: Deployment::default(),
    }
}

async fn look_at(
    session: &Session,
    project: &Project,
    target: &Target,
    arguments: &Arguments,
) -> Fallible<Vec<Visited>> {
    session.refuse_bridge()?;
    let options = arguments.limits.options(session, project)?;
    let scenarios = options.guarded(project.scenarios_for(target)?)?;
    let harness = session.harness(&Vec::from_iter(&scenarios)).await?;
    let visited = check_site(
        &harness,
        &scenarios,
        target,
        &check_options(session, target, arguments),
        session,
    )
    .await?;
    session.terminal.finish();
    let names = tool_names(&visited);
    options.check_skipped(&names)?;

    if names.is_empty() {
        let report = session.report();
        session.terminal.print(|lines| {
            lines.pages(&report);
            lines.remarks(&report);
        });
        return Err(
            Failure::mismatch("the site offers no tool, so nothing was written")
                .with_help("fix what is named above, and try again"),
        );
    }
    // The report's runs are to be those of the new scenarios, and not these pages.
    session.emit(Event::Planned(Vec::new()));
    Ok(visited)
}
