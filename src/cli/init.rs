//! `init`.

use std::{
    path::{Path, PathBuf},
    rc::Rc,
    time::Duration,
};

use clap::Args;

use super::{check::SiteArguments, explore::Limits, options::ModelArguments, session::Session};
use crate::{
    check::{CheckOptions, Visited, check_site},
    explore::Expedition,
    model::{Event, EventSink, Failure, Fallible, MAIN_SITE},
    report::pretty_json,
    rules::Deployment,
    run::{Harness, RunOptions},
    scenario::{
        CONFIG_NAME, CONFIG_SCHEMA, Draft, PlannedRun, Project, SCENARIO_SCHEMA, Target,
        file_schema, number_clashes, site_line,
    },
    snapshot::Policy,
    starter::{
        Rehearsal, ToolPage, config_text, detect_site, distinct_pages, from_evals,
        from_exploration, from_pages, read_evals,
    },
    system::{display_path, write_new},
};

const MAX_PAGES: usize = 50;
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
    #[command(flatten)]
    model: ModelArguments,
    #[command(flatten)]
    limits: Limits,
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
    let visited = match &target {
        Some(target) => look_at(session, &project, target, &arguments).await?,
        None => Vec::new(),
    };
    let mut files = Files {
        session,
        root: &project.root,
        written: Vec::new(),
    };
    let own_site = files.write_config(&project, target.as_ref())?;
    let mut drafts = match (&cases, &target) {
        (Some(cases), _) => from_evals(cases, &tool_pages(&visited), model.is_some()),
        (None, Some(target)) => draft_from_site(session, target, &visited, &arguments).await?,
        (None, None) => Vec::new(),
    };
    if let Some(target) = &target {
        drafts = rehearse(session, target, &visited, drafts).await?;
    }
    for draft in &mut drafts {
        match (draft.failure.clone(), &cases) {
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
    let scenarios = files.write_drafts(&drafts, own_site.as_deref())?;
    session.answer("written", &files.written);
    if target.is_none() {
        session.note(format!(
            "set `site` in {CONFIG_NAME}, then use `webmcp-kit run --update`"
        ));
    }
    if target.is_none() || scenarios.is_empty() {
        session
            .terminal
            .print(|lines| lines.remarks(&session.report()));
        return Ok(());
    }
    let runs: Vec<PlannedRun> = session
        .project()?
        .load(&scenarios)?
        .iter()
        .flat_map(PlannedRun::all_of)
        .collect();
    session
        .gate(
            &runs,
            &RunOptions {
                snapshots: Some(Policy::Create),
                model,
                ..session.run_options()
            },
        )
        .await?;
    session.note("commit these files; `webmcp-kit run` is now the gate");
    Ok(())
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

fn tool_pages(visited: &[Visited]) -> Vec<ToolPage> {
    distinct_pages(visited)
        .into_iter()
        .map(ToolPage::new)
        .collect()
}

fn check_options(session: &Session, target: &Target, arguments: &Arguments) -> CheckOptions {
    CheckOptions {
        wait: WAIT_FOR_TOOLS,
        crawl: target.whole_folder,
        max_pages: MAX_PAGES,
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
    let mut scenario = project.scenario_for(target)?;
    arguments.limits.options(session).guard(&mut scenario)?;
    let harness = session.harness(&[&scenario]).await?;
    let visited = check_site(
        &harness,
        &scenario,
        target,
        &check_options(session, target, arguments),
        session,
    )
    .await?;
    session.terminal.finish();
    if distinct_pages(&visited).is_empty() {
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

async fn draft_from_site(
    session: &Session,
    target: &Target,
    visited: &[Visited],
    arguments: &Arguments,
) -> Fallible<Vec<Draft>> {
    let (project, harness) = stage(session, target).await?;
    let mut drafts = from_pages(&tool_pages(visited), !arguments.explore);
    if arguments.explore {
        let (options, crawl) = (
            arguments.limits.options(session),
            check_options(session, target, arguments),
        );
        drafts
            .iter_mut()
            .for_each(|draft| options.guard_draft(draft));
        let expedition = Expedition::new(&harness, &project, &options, session, None);
        for page in distinct_pages(visited) {
            let explored = expedition.explore(page, &|url| crawl.excludes(url)).await?;
            drafts.extend(from_exploration(&explored).await?);
        }
    }
    Ok(drafts)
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

/// Writes new files, and never over one that exists.
struct Files<'a> {
    session: &'a Session,
    root: &'a Path,
    written: Vec<String>,
}

impl Files<'_> {
    /// Returns the `site:` line that each scenario needs, where a config names another site.
    fn write_config(
        &mut self,
        project: &Project,
        target: Option<&Target>,
    ) -> Fallible<Option<String>> {
        let new_site = target.filter(|target| {
            project
                .target(None)
                .ok()
                .is_none_or(|known| known.site != target.site)
        });
        let line_from = |folder: &Path| new_site.map(|target| site_line(&target.site, folder));
        if !project.has_config() {
            self.write(
                CONFIG_NAME,
                &config_text(line_from(&project.root), jiff::Timestamp::now()),
            )?;
        }
        self.write(CONFIG_SCHEMA, &pretty_json(&file_schema(true)))?;
        self.write(SCENARIO_SCHEMA, &pretty_json(&file_schema(false)))?;
        Ok(line_from(&project.root.join("scenarios")).filter(|_| project.has_config()))
    }

    /// Returns the new files that are ready for a snapshot.
    fn write_drafts(
        &mut self,
        drafts: &[Draft],
        site_line: Option<&str>,
    ) -> Fallible<Vec<PathBuf>> {
        let mut runnable = Vec::new();
        for draft in drafts {
            if self.write(&draft.file(), &draft.text(site_line))?
                && !draft.unfinished
                && draft.failure.is_none()
            {
                runnable.push(self.root.join(draft.file()));
            }
            draft
                .notes
                .iter()
                .for_each(|note| self.session.note(format!("{}: {note}", draft.file())));
        }
        Ok(runnable)
    }

    fn write(&mut self, name: &str, content: &str) -> Fallible<bool> {
        let path = self.root.join(name);
        let (is_new, shown) = (
            write_new(&path, &self.session.secrets.mask(content.to_owned()))?,
            display_path(&path),
        );
        self.session.terminal.print(|lines| {
            lines.line(
                0,
                if is_new {
                    format!("wrote {shown}")
                } else {
                    format!("kept  {shown}, which exists")
                },
            )
        });
        self.written.extend(is_new.then_some(shown));
        Ok(is_new)
    }
}
