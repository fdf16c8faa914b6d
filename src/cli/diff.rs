//! `diff`.

use clap::Args;

use super::{check::CrawlArguments, merge::read_report, options::HostArguments, session::Session};
use crate::{
    check::{CheckOptions, check_site},
    contracts::compare_sites,
    model::{
        Event, EventSink, Failure, FailureKind, Fallible, RunOutcome, Severity, SiteSource,
        Thresholds, text,
    },
    rules::{BREAKING_CHANGE, configure},
    scenario::{Project, Target, path_on_site},
};

#[derive(Args)]
pub struct Arguments {
    /// A URL, a folder, an HTML file, or the JSON report of a `check`
    old: String,
    /// The same, for the new version
    new: String,
    /// Serve a folder's index.html for routes that have no file
    #[arg(long)]
    spa: bool,
    /// Leave out the URLs that contain this text, in which `*` stands for anything; may be repeated
    #[arg(long, value_name = "PATTERN", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    exclude: Vec<String>,
    #[command(flatten)]
    crawl: CrawlArguments,
    #[command(flatten)]
    pub hosts: HostArguments,
}

/// One of the two versions.
enum Side {
    Saved(Vec<RunOutcome>),
    Site(Target),
}

impl Side {
    fn parse(session: &Session, written: &str, spa: bool) -> Fallible<Self> {
        if written.to_lowercase().ends_with(".json") && !written.contains("://") {
            return saved_pages(session, written).map(Self::Saved);
        }
        let mut target = Target::parse(written)?;
        if let SiteSource::Folder(folder) = &mut target.site {
            folder.spa |= spa;
        }
        Ok(Self::Site(target))
    }

    /// Whether it shows what each persona gets.
    fn has_personas(&self, project: &Project) -> bool {
        match self {
            Self::Saved(pages) => pages.iter().any(|page| page.persona.is_some()),
            Self::Site(target) => project.grants(&target.site).personas,
        }
    }

    /// The pages that are known without a crawl.
    fn paths(&self) -> Fallible<Vec<String>> {
        match self {
            Self::Site(target) if target.whole_folder => target.html_pages(),
            _ => Ok(Vec::new()),
        }
    }

    fn is_one_file(&self) -> bool {
        let Self::Site(target) = self else {
            return false;
        };
        !target.whole_folder && matches!(target.site, SiteSource::Folder(_))
    }
}

/// Passes on what a crawl has to say about itself, and none of its findings.
struct NotesOnly<'a>(&'a Session);

impl EventSink for NotesOnly<'_> {
    fn emit(&self, event: Event) {
        if matches!(
            event,
            Event::Progress(_) | Event::Note(_) | Event::Failed(_)
        ) {
            self.0.emit(event);
        }
    }
}

pub async fn diff(session: &Session, arguments: Arguments) -> Fallible {
    session.refuse_bridge()?;
    session.emit(Event::Thresholds(Thresholds {
        findings: Some(Severity::Error),
        ..Thresholds::default()
    }));
    let (old, new) = read_both(session, &arguments).await?;
    session.terminal.finish();
    session.summarises.set(true);
    let changes = compare_sites(&old, &new);
    let rules = session.project()?.rule_settings()?;
    for change in &changes {
        let message = change
            .persona
            .iter()
            .fold(change.message.clone(), |message, persona| {
                format!("{message} (as {persona})")
            });
        let page = new
            .iter()
            .chain(&old)
            .find(|page| page.tools.iter().any(|tool| tool.name == change.tool));
        let finding = BREAKING_CHANGE
            .finding_on_page(page.map_or("", |page| &page.scenario), message.clone())
            .of_tool(&change.tool);
        session.emit(if change.breaking {
            Event::Found(configure(&rules, vec![finding]))
        } else {
            Event::Note(format!("harmless: {message}"))
        });
    }
    session.note(format!(
        "{}, of which {} would break agents",
        text::count(changes.len(), "change"),
        changes.iter().filter(|change| change.breaking).count()
    ));
    session.answer("changes", changes);
    session.emit(Event::Planned(new));
    Ok(())
}

/// Each side is also asked for the pages that the other is known to have, since a link may be missing.
async fn read_both(
    session: &Session,
    arguments: &Arguments,
) -> Fallible<(Vec<RunOutcome>, Vec<RunOutcome>)> {
    let old = Side::parse(session, &arguments.old, arguments.spa)?;
    let new = Side::parse(session, &arguments.new, arguments.spa)?;
    let mut project = session.project()?;
    // What only a persona gets would look removed on a side where nobody signs in.
    if old.has_personas(&project) && matches!(new, Side::Site(_)) && !new.has_personas(&project) {
        if matches!(old, Side::Saved(_)) {
            return Err(Failure::input(format!(
                "{} lists the tools of personas, and none may sign in at {}",
                arguments.old, arguments.new
            ))
            .with_help("name them with --as"));
        }
        project.leaves_out_personas = true;
    }
    if let Side::Site(_) = old {
        project.leaves_out_personas |= !old.has_personas(&project);
    }
    let mut options = CheckOptions {
        waits_in_full: true,
        follows_links: true,
        known_paths: if old.is_one_file() {
            Vec::new()
        } else {
            new.paths()?
        },
        ..arguments.crawl.options(session, &arguments.exclude)
    };
    let compares_files = old.is_one_file() || new.is_one_file();
    let old = pages_of(session, &project, old, &options).await?;
    let with_tools: Vec<&RunOutcome> = old.iter().filter(|page| !page.tools.is_empty()).collect();
    if with_tools.is_empty() {
        return Err(Failure::input(format!(
            "{} offers no tool, so there is nothing to compare with",
            arguments.old
        ))
        .with_help("`webmcp-kit check --crawl` says why"));
    }
    if !compares_files {
        options.known_paths = with_tools
            .iter()
            .map(|page| path_on_site(&page.scenario))
            .collect();
    }
    let new = pages_of(session, &project, new, &options).await?;
    Ok((old, new))
}

async fn pages_of(
    session: &Session,
    project: &Project,
    side: Side,
    options: &CheckOptions,
) -> Fallible<Vec<RunOutcome>> {
    let pages = match side {
        Side::Saved(pages) => pages,
        Side::Site(target) => {
            let scenarios = session.scenarios_for(project, &target)?;
            let harness = session.harness(&Vec::from_iter(&scenarios)).await?;
            let visited =
                check_site(&harness, &scenarios, &target, options, &NotesOnly(session)).await?;
            visited.into_iter().map(|page| page.outcome).collect()
        }
    };
    // A page that could not be read is not a page without tools.
    match pages
        .iter()
        .find_map(|page| Some((page, page.failure.as_ref()?)))
    {
        Some((page, failure)) => Err(Failure::new(
            FailureKind::Unreachable,
            format!(
                "the tools of {} could not be read: {}",
                page.scenario, failure.message
            ),
        )),
        None => Ok(pages),
    }
}

fn saved_pages(session: &Session, file: &str) -> Fallible<Vec<RunOutcome>> {
    let report = read_report(&file.into())?;
    if !report.is_about_pages() || report.error.is_some() {
        return Err(Failure::input(format!(
            "{file} is not the report of a `check` that ran to its end"
        ))
        .with_help("write one with `webmcp-kit check TARGET --json FILE`"));
    }
    let is_picked = |page: &RunOutcome| {
        session.options.personas.is_empty()
            || page
                .persona
                .as_ref()
                .is_none_or(|persona| session.options.personas.contains(persona))
    };
    Ok(report.runs.into_iter().filter(is_picked).collect())
}
