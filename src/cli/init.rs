//! `init`.

use super::new_files::is_unedited;
use crate::consent::{Calls, Consent};
use std::{num::NonZeroUsize, path::PathBuf, rc::Rc, time::Duration};

use clap::Args;

use super::{
    check::SiteArguments, explore::Limits, init_gate::GateWriter, new_files::NewFiles,
    options::ModelArguments, session::Session,
};
use crate::{
    agent::Model,
    check::{CheckOptions, Visited, check_site, tool_names},
    explore::{Explorer, page_groups, persona_views},
    model::{Event, EventSink, Failure, Fallible, MAIN_SITE},
    rules::Deployment,
    run::{Harness, RunOptions},
    scenario::{CONFIG_NAME, Draft, PlannedRun, Project, Target, number_clashes},
    snapshot::Policy,
    starter::{EvalCase, Rehearsal, ToolPage, detect_site, from_evals, from_pages, read_evals},
};

const WAIT_FOR_TOOLS: Duration = Duration::from_secs(3);

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    site: SiteArguments,
    /// Convert a webmcp-evals file, in place of the starter scenarios
    #[arg(long, value_name = "FILE")]
    from_evals: Option<PathBuf>,
    /// Call the tools, and write a scenario for each that records what it does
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
    let model = arguments.model.connect().await?;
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
        session,
        root: &project.root,
        written: Vec::new(),
    };
    let site_line = files.write_config(&project, target.as_ref())?;
    let written = match (&cases, &target) {
        (None, Some(target)) if arguments.explore => {
            write_gate(
                &mut files,
                target,
                visited,
                &arguments,
                site_line.as_deref(),
            )
            .await
        }
        _ => {
            let starters = Starters {
                cases: cases.as_deref(),

                model,
            };
            starters
                .write(&mut files, target.as_ref(), &visited, site_line.as_deref())
                .await
        }
    };
    session.answer("written", &files.written);
    if written.is_ok() && target.is_some() && !files.written.is_empty() {
        session.note("commit these files; `webmcp-kit run` is now the gate");
    }
    written
}

async fn write_gate(
    files: &mut NewFiles<'_>,
    target: &Target,
    visited: Vec<Visited>,
    arguments: &Arguments,
    site_line: Option<&str>,
) -> Fallible {
    let session = files.session;
    let (project, harness) = stage(session, target).await?;
    let options = arguments.limits.options(session, &project)?;
    let mut views = persona_views(&project.scenarios_for(target)?, visited, |scenario| {
        Explorer::new(&harness, &project, scenario, &options, session)
    });
    GateWriter {
        session,
        crawl: &check_options(session, target, arguments),
        only: &arguments.only,
        site_line,
    }
    .write(&mut views, files)
    .await
}

/// What plain `init` and `init --from-evals` write.
struct Starters<'a> {
    cases: Option<&'a [EvalCase]>,

    model: Option<Rc<Model>>,
}

impl Starters<'_> {
    async fn write(
        &self,
        files: &mut NewFiles<'_>,
        target: Option<&Target>,
        visited: &[Visited],
        site_line: Option<&str>,
    ) -> Fallible {
        let (session, mut runnable) = (files.session, Vec::new());
        for draft in self.drafts(session, target, visited).await? {
            // A file from a stopped `init` may still lack its snapshot.
            files.write_draft(&draft, site_line)?;
            if !draft.unfinished && draft.failure.is_none() {
                runnable.extend(
                    files
                        .file_named_like(&draft)
                        .filter(|file| is_unedited(file)),
                );
            }
        }
        if target.is_none() {
            session.note(format!(
                "set `site` in {CONFIG_NAME}, then use `webmcp-kit run --update`"
            ));
        }
        if target.is_none() || runnable.is_empty() {
            session
                .terminal
                .print(|lines| lines.remarks(&session.report()));
            return Ok(());
        }
        let mut runs: Vec<PlannedRun> = session
            .project()?
            .load(&runnable)?
            .iter()
            .flat_map(PlannedRun::all_of)
            .collect();
        runs.retain(|run| {
            files.written.contains(&run.scenario.file)
                || run.snapshot_path(None).is_some_and(|path| !path.exists())
        });
        session
            .gate(
                &runs,
                &RunOptions {
                    snapshots: Some(Policy::Create),
                    model: self.model.clone(),
                    ..session.run_options()
                },
            )
            .await
    }

    async fn drafts(
        &self,
        session: &Session,
        target: Option<&Target>,
        visited: &[Visited],
    ) -> Fallible<Vec<Draft>> {
        let pages: Vec<ToolPage> = page_groups(visited)
            .iter()
            .map(|group| ToolPage::new(group[0]))
            .collect();
        let mut drafts = match self.cases {
            Some(cases) => from_evals(cases, &pages, self.model.is_some()),
            None => from_pages(&pages, &session.consent),
        };
        if let Some(target) = target {
            drafts = rehearse(session, target, visited, drafts).await?;
        }
        for draft in &mut drafts {
            match (draft.failure.clone(), self.cases) {
                // An eval is the author's own word, so the gate should fail on it.
                (Some(failure), Some(_)) => draft
                    .notes
                    .push(format!("it fails, so it has no snapshot yet: {failure}")),
                (Some(failure), None) => draft.leave_unfinished(format!(
                    "it fails: {failure}; fix that, or choose other input"
                )),
                (None, _) => {}
            }
        }
        number_clashes(&mut drafts);
        Ok(drafts)
    }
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
    options
        .unmatched_skips(&names)
        .into_iter()
        .filter(|_| !arguments.explore)
        .for_each(|note| session.note(note));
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

/// The config has been written by now, so the project is read again, and drafts are tried under its clock.
async fn stage(session: &Session, target: &Target) -> Fallible<(Project, Rc<Harness>)> {
    let mut project = session.project()?;
    let scenario = project.scenario_for(target)?;
    project.main_site = scenario.sites.get(MAIN_SITE).cloned();
    Ok((project, session.harness(&[&scenario]).await?))
}

async fn rehearse(
    session: &Session,
    target: &Target,
    visited: &[Visited],
    drafts: Vec<Draft>,
) -> Fallible<Vec<Draft>> {
    let (project, harness) = stage(session, target).await?;
    let thrown = visited.iter().flat_map(|page| &page.outcome.page_errors);
    let load_errors = thrown
        .filter(|error| !error.contains("ModelContext"))
        .cloned()
        .collect();
    let drafts = Rehearsal {
        harness: &harness,
        project: &project,
        load_errors,
    }
    .steady_all(drafts, session.options.jobs(), session)
    .await;
    session.terminal.finish();
    drafts
}
