use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    rc::Rc,
    time::Duration,
};

use clap::Args;

use super::{check::examine, session::Session};
use crate::{
    model::*,
    report::pretty_json,
    rules::Deployment,
    run::{CheckOptions, Judging},
    scenario::{self, CONFIG_NAME, PlannedRun, PlannedStep, Project, Scenario, Target},
    snapshot::Policy,
    starter::{self, Draft, Page},
    system::{display_path, write_new},
};

const MAX_PAGES: usize = 50;
const WAIT_FOR_TOOLS: Duration = Duration::from_secs(3);

#[derive(Args)]
pub struct Arguments {
    /// A URL, a folder or an HTML file [default: the config's site]
    target: Option<String>,
    /// Convert a webmcp-evals file, in place of the starter scenarios
    #[arg(long, value_name = "FILE")]
    from_evals: Option<PathBuf>,
}

pub async fn init(session: &Session, arguments: Arguments) -> Fallible {
    let cases = arguments.from_evals.as_deref().map(starter::read_evals).transpose()?;
    let project = session.project()?;
    let target = project.target(arguments.target.as_deref());
    let (target, pages) = match target {
        Err(_) if cases.is_some() && arguments.target.is_none() => (None, Vec::new()),
        target => {
            let target = target?;
            let pages = look_at(session, &project, &target).await?;
            (Some(target), pages)
        }
    };
    let mut files = Files { session, root: &project.root, written: Vec::new() };
    let site = target.as_ref().filter(|target| project.target(None).ok().is_none_or(|known| known.site != target.site));
    let site_line = |from: &Path| site.map(|target| starter::site_line(target, from));
    if !project.has_config() {
        files.write(CONFIG_NAME, &starter::config(site_line(&project.root), jiff::Timestamp::now()))?;
    }
    files.write(starter::CONFIG_SCHEMA, &pretty_json(&scenario::schema(true)))?;
    files.write(starter::SCENARIO_SCHEMA, &pretty_json(&scenario::schema(false)))?;
    let own_site = site_line(&project.root.join("scenarios")).filter(|_| project.has_config());
    let project = session.project()?;
    let mut drafts = match (&cases, &target) {
        (Some(cases), _) => starter::from_evals(cases, &pages),
        (None, Some(target)) => rehearse(session, &project.scenario_for(target)?, starter::from_pages(&pages)).await?,
        (None, None) => Vec::new(),
    };
    starter::number_clashes(&mut drafts);
    let mut scenarios = Vec::new();
    for draft in &drafts {
        if files.write(&draft.file(), &draft.text(own_site.as_deref()))? && !draft.unfinished {
            scenarios.push(project.root.join(draft.file()));
        }
        session.report.borrow_mut().notes.extend(draft.notes.iter().map(|note| format!("{}: {note}", draft.file())));
    }
    session.answer("written", &files.written);
    if cases.is_some() || scenarios.is_empty() {
        let mut report = session.report.borrow_mut();
        report
            .notes
            .extend(target.is_none().then(|| format!("set `site` in {CONFIG_NAME}, then use `webmcp-kit run`")));
        session.terminal.print(|lines| lines.remarks(&report));
        return Ok(());
    }
    let runs: Vec<PlannedRun> = project.load(&scenarios)?.iter().flat_map(PlannedRun::all_of).collect();
    session.summarises.set(true);
    session.terminal.lists_runs.set(true);
    session.carry_out(&runs, &Judging { snapshots: Some(Policy::Create), ..session.judging() }).await?;
    session.report.borrow_mut().notes.push("commit these files; `webmcp-kit run` is now the gate".into());
    Ok(())
}

struct Files<'a> {
    session: &'a Session,
    root: &'a Path,
    written: Vec<String>,
}

impl Files<'_> {
    fn write(&mut self, name: &str, content: &str) -> Fallible<bool> {
        let path = self.root.join(name);
        let (is_new, shown) = (write_new(&path, content)?, display_path(&path));
        self.session.terminal.print(|lines| {
            lines.line(0, if is_new { format!("wrote {shown}") } else { format!("kept  {shown}, which exists") })
        });
        self.written.extend(is_new.then_some(shown));
        Ok(is_new)
    }
}

/// One page for each set of tools that the site has.
async fn look_at(session: &Session, project: &Project, target: &Target) -> Fallible<Vec<Page>> {
    let deployment = Deployment { production_origin: None, now: jiff::Timestamp::now() };
    let options = CheckOptions {
        wait: WAIT_FOR_TOOLS,
        crawl: target.whole_folder,
        max_pages: MAX_PAGES,
        jobs: session.options.jobs(),
        call_read_only: false,
        deployment,
    };
    examine(session, &project.scenario_for(target)?, target, &options).await?;
    let mut report = session.report.borrow_mut();
    let mut seen = HashSet::new();
    let is_new =
        |run: &&RunOutcome| !run.tools.is_empty() && seen.insert(text::list(run.tools.iter().map(|tool| &tool.name)));
    let is_late = report.findings.iter().any(|finding| finding.rule == "late-registration");
    let pages: Vec<Page> =
        report.runs.iter().filter(is_new).map(|run| Page::new(&run.scenario, run.tools.clone(), is_late)).collect();
    if pages.is_empty() {
        session.terminal.print(|lines| {
            lines.pages(&report);
            lines.remarks(&report);
        });
        return Err(Failure::mismatch("the site offers no tool, so nothing was written")
            .with_help("fix what is named above, and try again"));
    }
    report.runs.clear();
    Ok(pages)
}

/// Tries each draft twice, since only that shows what changes from run to run.
async fn rehearse(session: &Session, base: &Scenario, drafts: Vec<Draft>) -> Fallible<Vec<Draft>> {
    let trial = |draft: &Draft| {
        let mut scenario = base.with_steps(draft.parsed_steps().into_iter().map(PlannedStep::from));
        scenario.ignore_errors.push(serde_json::Value::Bool(true).into());
        PlannedRun { scenario: Rc::new(scenario), mode: draft.mode, route: None }
    };
    let runs: Vec<PlannedRun> = drafts.iter().map(trial).collect();
    let found = session.report.borrow().findings.clone();
    session.carry_out(&[runs.clone(), runs].concat(), &Judging::default()).await?;
    let mut report = session.report.borrow_mut();
    let outcomes = std::mem::take(&mut report.runs);
    (report.findings, report.exit_code) = (found, exit::HELD);
    if let Some(failure) = outcomes
        .iter()
        .filter_map(|run| run.failure.clone())
        .find(|failure| failure.kind.exit_code() == exit::COULD_NOT_RUN)
    {
        return Err(failure);
    }
    Ok(starter::steadied(drafts, &outcomes))
}
