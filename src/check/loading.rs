//! Loads one page in a fresh context, after the config's sign-in.

use std::time::Duration;

use serde_json::Value;

use super::route::Route;
use crate::{
    driver::{Wait, WriteGuard, read_dom},
    model::{FailureKind, Fallible, Link, Mode, Observation},
    run::{Harness, RunOptions, Runner, session_ended_note},
    scenario::{PlannedStep, Scenario},
    steps::{Click, Step, one_frame},
};

/// A page that has loaded and settled.
pub struct Loaded<'a> {
    pub runner: Runner<'a>,
    /// How many documents and requests belong to the steps before it.
    earlier: (usize, usize),
    /// Some of its tools came only after it had settled.
    pub has_late_tools: bool,
}

impl Loaded<'_> {
    pub fn observation(&self) -> Observation {
        let mut seen = self.runner.context.page.observation().clone();
        // A link inside a single-page app brings no new document.
        seen.documents
            .drain(..self.earlier.0.min(seen.documents.len().saturating_sub(1)));
        seen.requests.drain(..self.earlier.1);
        seen.documents.iter_mut().for_each(|document| {
            document
                .errors
                .retain(|error| !self.runner.scenario.ignores(error))
        });
        seen
    }

    pub async fn links(&self) -> Fallible<Vec<Link>> {
        let context = &self.runner.context;
        context.start_clock(self.runner.scenario.timeout);
        let read = async || {
            read_dom(
                &*context.page,
                &one_frame(context, None).await?,
                "describeLinks",
                Value::Null,
            )
            .await
        };
        context.retry(read).await
    }
}

/// One page of a site, which can be loaded any number of times.
pub struct Loader<'a> {
    pub harness: &'a Harness,
    pub options: &'a RunOptions,
    pub url: &'a str,
    pub route: &'a Route,
}

impl<'a> Loader<'a> {
    /// Waits up to `linger` for `enough`.
    pub async fn load(
        &self,
        scenario: &'a Scenario,
        mode: Mode,
        linger: Duration,
        enough: impl Fn(&Observation) -> bool,
    ) -> Fallible<Loaded<'a>> {
        let (mut page, mut opened) = self.open_after_setup(scenario, mode).await?;
        let has_failed = opened.is_err() || !page.runner.context.page.observation().offers_tools();
        if has_failed && !page.runner.has_acted() && page.runner.forget_ended_session().await {
            (page, opened) = self.open_after_setup(scenario, mode).await?;
            page.runner.notes.push(session_ended_note(scenario));
        }
        opened?;
        let count_tools = |page: &Loaded| {
            page.runner
                .context
                .page
                .observation()
                .live()
                .map(|document| document.tools.len())
                .sum::<usize>()
        };
        let early_tools = count_tools(&page);
        page.runner.linger_for(linger, enough).await?;
        page.runner.await_promised_tools().await?;
        page.has_late_tools = count_tools(&page) > early_tools;
        page.runner.require_servers().await?;
        Ok(page)
    }

    /// The inner failure says why the page did not open, which an ended session may explain.
    async fn open_after_setup(
        &self,
        scenario: &'a Scenario,
        mode: Mode,
    ) -> Fallible<(Loaded<'a>, Fallible)> {
        let runner = Runner::open(self.harness, scenario, mode, self.options).await?;
        let mut page = Loaded {
            runner,
            earlier: (0, 0),
            has_late_tools: false,
        };
        let setup = scenario.setup();
        // A login by tool cannot happen with the API off.
        let needs_api = setup
            .iter()
            .any(|planned| matches!(planned.step(), Some(Step::Call(_) | Step::Tools(_))));
        if mode == Mode::Native || !needs_api {
            page.runner.take_all(&setup).await?;
        }
        let mut opened = self.open(&mut page).await;
        // A link may lead to a page that this persona has no right to, and so to the sign-in.
        if opened.is_ok() && !self.route.is_followed {
            opened = page.runner.require_signed_in().await;
        }
        Ok((page, opened))
    }

    /// The id in an address may be gone since the link was seen, if the server's data was reset.
    async fn open(&self, page: &mut Loaded<'_>) -> Fallible {
        let (start, links) = self.route.to(self.url);
        match self.take(page, PlannedStep::open(self.url)).await {
            Err(failure) if failure.kind == FailureKind::InsecurePage => Ok(()),
            Err(failure) if failure.kind == FailureKind::HttpError && !links.is_empty() => {
                self.take(page, PlannedStep::open(start)).await?;
                for name in links {
                    self.take(page, PlannedStep::new(Click::link(name)))
                        .await
                        .map_err(|_| failure.clone())?;
                }
                page.runner.catch_up(Wait::ForAction).await?;
                let status = page
                    .runner
                    .context
                    .page
                    .observation()
                    .top()
                    .and_then(|top| top.status);
                if status < Some(400) {
                    Ok(())
                } else {
                    Err(failure)
                }
            }
            opened => opened,
        }
    }

    async fn take(&self, page: &mut Loaded<'_>, step: PlannedStep) -> Fallible {
        page.earlier = {
            let seen = page.runner.context.page.observation();
            (seen.documents.len(), seen.requests.len())
        };
        let guard = self.route.is_followed.then_some(WriteGuard::Everywhere);
        page.runner.take(&PlannedStep { guard, ..step }, &[]).await
    }
}
