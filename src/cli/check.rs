//! `check`, and the flags that it shares with `explore` and `init`.

use std::{num::NonZeroUsize, time::Duration};

use clap::Args;
use url::Url;

use super::{
    options::{HostArguments, parse_url},
    session::Session,
};
use crate::{
    check::{CheckOptions, check_site},
    model::{Event, EventSink, Fallible, Severity, SiteSource, Thresholds},
    rules::Deployment,
    scenario::{Project, Target, parse_duration},
};

#[derive(Args)]
pub struct SiteArguments {
    /// A URL, a folder or an HTML file [default: the config's site]
    pub target: Option<String>,
    /// Serve the folder's index.html for routes that have no file
    #[arg(long)]
    spa: bool,
    /// Leave out the URLs that contain this text, in which `*` stands for anything; may be
    /// repeated
    #[arg(long, value_name = "PATTERN", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub exclude: Vec<String>,
    #[command(flatten)]
    pub hosts: HostArguments,
}

impl SiteArguments {
    pub fn target(&self, project: &Project) -> Fallible<Target> {
        project
            .target(self.target.as_deref())
            .map(|target| self.adjust(target))
    }

    pub fn adjust(&self, mut target: Target) -> Target {
        if let SiteSource::Folder(folder) = &mut target.site {
            folder.spa |= self.spa;
        }
        target
    }
}

#[derive(Args)]
pub struct CrawlArguments {
    /// Follow same-origin links; for an HTML file, also open the other pages of its folder
    #[arg(long)]
    crawl: bool,
    /// Stop after this many pages [default: a folder's own pages, and up to 200 that links lead to]
    #[arg(long, value_name = "N")]
    max_pages: Option<NonZeroUsize>,
    /// How long to keep waiting on a quiet page for tools that come late
    #[arg(long, value_name = "TIME", default_value = "3s", value_parser = parse_duration)]
    wait: Duration,
}

impl CrawlArguments {
    pub fn options(&self, session: &Session, exclude: &[String]) -> CheckOptions {
        CheckOptions {
            wait: self.wait,
            waits_in_full: false,
            follows_links: self.crawl,
            opens_folder: self.crawl,
            known_paths: Vec::new(),
            pages_of_a_kind: None,
            max_pages: self.max_pages.map(NonZeroUsize::get),
            exclude: exclude.to_vec(),
            jobs: session.options.jobs(),
            call_read_only: false,
            deployment: Deployment::default(),
        }
    }
}

#[derive(Args)]
#[group(id = "check")]
pub struct Arguments {
    #[command(flatten)]
    pub site: SiteArguments,
    #[command(flatten)]
    crawl: CrawlArguments,
    /// Call the tools marked read-only, with valid and invalid input
    #[arg(long)]
    call_read_only: bool,
    /// The origin that origin trial tokens must be for
    #[arg(long, value_name = "URL", value_parser = parse_url)]
    production_origin: Option<Url>,
    /// Exit 1 on warnings too
    #[arg(long)]
    deny_warnings: bool,
}

impl Arguments {
    /// Also tells the session which findings fail the command.
    pub fn begin(&self, session: &Session) -> CheckOptions {
        let level = if self.deny_warnings {
            Severity::Warning
        } else {
            Severity::Error
        };
        session.emit(Event::Thresholds(Thresholds {
            findings: Some(level),
            ..Thresholds::default()
        }));
        session.summarises.set(true);
        CheckOptions {
            call_read_only: self.call_read_only,
            deployment: Deployment {
                production_origin: self.production_origin.clone(),
                ..Deployment::default()
            },
            ..self.crawl.options(session, &self.site.exclude)
        }
    }
}

pub async fn check(session: &Session, arguments: Arguments) -> Fallible {
    let project = session.project()?;
    let target = arguments.site.target(&project)?;
    let scenarios = session.scenarios_for(&project, &target)?;
    let options = arguments.begin(session);
    session.refuse_bridge()?;
    let harness = session.harness(&Vec::from_iter(&scenarios)).await?;
    check_site(&harness, &scenarios, &target, &options, session).await?;
    session.terminal.finish();
    session
        .terminal
        .print(|lines| lines.pages(&session.report()));
    Ok(())
}
