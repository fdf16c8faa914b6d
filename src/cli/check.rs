use std::{num::NonZeroUsize, time::Duration};

use clap::Args;

use super::{run::parse_url, session::Session};
use crate::{
    model::{Fallible, Severity, exit},
    rules::Deployment,
    run::{CheckOptions, check_site},
    scenario::{Scenario, Target, parse_duration},
};

#[derive(Args)]
pub struct Arguments {
    /// A URL, a folder or an HTML file [default: the config's site]
    target: Option<String>,
    /// Follow same-origin links; for a folder, also open every HTML file
    #[arg(long)]
    crawl: bool,
    /// How many pages to check at most
    #[arg(long, value_name = "N", default_value = "200")]
    max_pages: NonZeroUsize,
    /// How long to keep waiting on a quiet page while no tool has appeared
    #[arg(long, value_name = "TIME", default_value = "3s", value_parser = parse_duration)]
    wait: Duration,
    /// Call the tools marked read-only, with valid and invalid input
    #[arg(long)]
    call_read_only: bool,
    /// The origin that origin trial tokens must be for
    #[arg(long, value_name = "URL", value_parser = parse_url)]
    production_origin: Option<url::Url>,
    /// Exit 1 on warnings too
    #[arg(long)]
    deny_warnings: bool,
}

pub async fn check(session: &Session, arguments: Arguments) -> Fallible {
    let Arguments { target, crawl, max_pages, wait, call_read_only, production_origin, deny_warnings } = arguments;
    let project = session.project()?;
    let target = project.target(target.as_deref())?;
    let deployment = Deployment { production_origin, now: jiff::Timestamp::now() };
    let options = CheckOptions {
        wait,
        crawl,
        max_pages: max_pages.get(),
        jobs: session.options.jobs(),
        call_read_only,
        deployment,
    };
    session.summarises.set(true);
    examine(session, &project.scenario_for(&target)?, &target, &options).await?;
    let mut report = session.report.borrow_mut();
    session.terminal.print(|lines| lines.pages(&report));
    if report.findings.iter().any(|finding| deny_warnings || finding.severity == Severity::Error) {
        report.exit_code = exit::SITE_WRONG;
    }
    Ok(())
}

pub async fn examine(session: &Session, scenario: &Scenario, target: &Target, options: &CheckOptions) -> Fallible {
    session.refuse_bridge()?;
    let harness = session.harness(scenario.sites.values()).await?;
    check_site(&harness, scenario, target, options, &session.report, &session.terminal).await?;
    session.terminal.clear_progress();
    Ok(())
}
