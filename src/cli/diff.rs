//! `diff`.

use clap::Args;

use super::{check::CrawlArguments, merge::read_report, session::Session};
use crate::{
    check::check_site,
    contracts::compare_sites,
    model::{
        Event, EventSink, Failure, FailureKind, Fallible, Gate, RunOutcome, Severity, SiteSource,
        text,
    },
    rules::{BREAKING_CHANGE, configure},
    scenario::Target,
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
    /// Leave out the URLs that hold this text, or that match it with `*` for anything; may be repeated
    #[arg(long, value_name = "PATTERN", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    exclude: Vec<String>,
    #[command(flatten)]
    crawl: CrawlArguments,
}

/// Passes on what a crawl has to say about itself, and none of its findings.
struct NotesOnly<'a>(&'a Session);

impl EventSink for NotesOnly<'_> {
    fn emit(&self, event: Event) {
        if matches!(event, Event::Progress { .. } | Event::Note(_)) {
            self.0.emit(event);
        }
    }
}

pub async fn diff(session: &Session, arguments: Arguments) -> Fallible {
    session.refuse_bridge()?;
    session.emit(Event::Gate(Gate {
        findings: Some(Severity::Error),
        ..Gate::default()
    }));
    let old = pages_of(session, &arguments.old, &arguments).await?;
    if old.iter().all(|page| page.tools.is_empty()) {
        return Err(Failure::input(format!(
            "{} offers no tool, so there is nothing to compare with",
            arguments.old
        ))
        .with_help("`webmcp-kit check` says why; tools on other pages need --crawl"));
    }
    let new = pages_of(session, &arguments.new, &arguments).await?;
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

async fn pages_of(
    session: &Session,
    written: &str,
    arguments: &Arguments,
) -> Fallible<Vec<RunOutcome>> {
    let pages = if written.to_lowercase().ends_with(".json") && !written.contains("://") {
        saved_pages(session, written)?
    } else {
        crawled_pages(session, written, arguments).await?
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

async fn crawled_pages(
    session: &Session,
    written: &str,
    arguments: &Arguments,
) -> Fallible<Vec<RunOutcome>> {
    let mut target = Target::parse(written)?;
    if let SiteSource::Folder(folder) = &mut target.site {
        folder.spa |= arguments.spa;
    }
    let scenarios = session.project()?.scenarios_for(&target)?;
    let harness = session.harness(&Vec::from_iter(&scenarios)).await?;
    let visited = check_site(
        &harness,
        &scenarios,
        &target,
        &arguments.crawl.options(session, &arguments.exclude),
        &NotesOnly(session),
    )
    .await?;
    Ok(visited.into_iter().map(|page| page.outcome).collect())
}
