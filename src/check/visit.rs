//! Everything that `check` does with one page.

use std::time::Duration;

use serde_json::{Value, json};

use super::{
    loading::{Loaded, Loader},
    options::CheckOptions,
    route::Route,
    unfinished_scripts::find_unfinished_scripts,
};
use crate::{
    driver::{Wait, WriteGuard},
    inputs::forbidden_input,
    matcher::Operator,
    model::{
        Api, Document, FailureKind, Fallible, Finding, Link, Mode, Observation, Request,
        RunOutcome, Severity, Status, Tool, text, web_url,
    },
    rules::{
        LOAD_ERROR, ORIGIN_TRIAL, REMOVED_API, configure, findings_on_load, load_errors,
        login_required, no_controls, no_tools, offered_removed_api, throws, visitors,
        without_echoes,
    },
    run::{Harness, RunOptions, Runner, describe_page},
    scenario::{PlannedStep, Scenario},
    secrets::Secret,
    steps::{Call, frame_at},
    syntax::Flag,
};

/// What `check` found on one page.
pub struct Visited {
    pub route: Route,
    pub url: String,
    pub outcome: RunOutcome,
    pub findings: Vec<Finding>,
    /// Set if this page has no tool; it is raised only if no other page has one.
    pub no_tools: Option<Finding>,
    pub links: Vec<Link>,
    /// Only a step that names its tools waits long enough for all of them.
    pub has_late_tools: bool,
    /// It answered with status 429, or 500 and above.
    pub server_failed: bool,
    pub notes: Vec<String>,
}

/// Checks the pages of one site.
pub struct Visitor<'a> {
    pub harness: &'a Harness,
    pub scenario: &'a Scenario,
    pub options: &'a CheckOptions,
    pub run_options: RunOptions,
}

impl Visitor<'_> {
    pub async fn visit(&self, url: String, route: Route) -> Visited {
        let page = &Loader {
            harness: self.harness,
            options: &self.run_options,
            url: &url,
            route: &route,
        };
        let outcome = RunOutcome {
            status: Status::Passed,
            persona: self.scenario.persona_name(),
            ..RunOutcome::skipped(url.clone(), Mode::Native, None)
        };
        let mut visited = Visited {
            url: url.clone(),
            route: route.clone(),
            outcome,
            findings: Vec::new(),
            no_tools: None,
            links: Vec::new(),
            has_late_tools: false,
            server_failed: false,
            notes: Vec::new(),
        };
        self.harness
            .secrets
            .add(web_url(&url).iter().flat_map(Secret::all_in));
        let work = async {
            let (scenario, _turn) = self.harness.turns.wait_for(self.scenario, &[]).await;
            let visitor = Visitor {
                scenario: &scenario,
                run_options: RunOptions::default(),
                ..*self
            };
            let verdict = visitor.examine(page, &mut visited).await;
            self.harness
                .sites
                .check_alive(&scenario.sites)
                .await
                .and(verdict)
        };
        if let Err(failure) = self.harness.until_interrupted(work).await {
            let status = failure
                .actual
                .as_ref()
                .and_then(|status| status.parse::<u16>().ok());
            visited.server_failed =
                failure.kind == FailureKind::HttpError && matches!(status, Some(429 | 500..));
            visited.outcome.fail(failure);
        }
        visited.findings = configure(&self.scenario.rules, without_echoes(visited.findings));

        visited
    }

    async fn examine(&self, page: &Loader<'_>, visited: &mut Visited) -> Fallible {
        let on = page.load(self.scenario, Mode::Native, self.options.wait, |seen| {
            self.options.has_waited_enough(seen)
        });
        let off = page.load(self.scenario, Mode::Off, Duration::ZERO, |_| true);
        // One load's `before_each` could reset the server under the other.
        let (on, off) = if self.scenario.serial == Some(true) {
            let off = off.await;
            (on.await, off)
        } else {
            tokio::join!(on, off)
        };
        let on = on?;
        self.harness.secrets.add(on.runner.secrets_so_far().await?);
        describe_page(&on.runner, &mut visited.outcome).await?;
        visited.outcome.browser.clone_from(&on.runner.lease.browser);
        visited.notes.extend(on.runner.notes.clone());
        visited.has_late_tools = on.has_late_tools;
        let mut seen = on.observation();
        find_unfinished_scripts(&on.runner.context, &mut seen).await;
        visited.findings = [
            findings_on_load(&seen, &self.options.deployment),
            load_errors(&seen),
        ]
        .concat();
        visited.no_tools = no_tools(&seen).map(|finding| self.blame_offline(finding, &seen));
        if visited.no_tools.is_some() && on.runner.asks_for_password().await {
            visited.no_tools = login_required(&seen, self.scenario.persona_name().as_deref());
        }
        // With no tool at all, `no-tools` names the error.
        visited.findings.retain(|finding| {
            !LOAD_ERROR.raised(finding)
                || visited.no_tools.is_none()
                || finding.severity == Severity::Error
                || finding.message.starts_with("a request")
        });
        if self.options.follows_links {
            visited.links = on.links().await?;
        }
        visited
            .findings
            .extend(self.with_api_off(&seen, off?).await?);
        if let Some(request) = seen
            .requests
            .iter()
            .find(|request| request.blocked && page.route.is_followed && !request.is_beacon())
        {
            // The errors of a page that was kept from its data are not the page's own.
            visited
                .findings
                .retain(|finding| !LOAD_ERROR.raised(finding) && finding.rule != "fallback-throws");
            visited.notes.push(format!(
                "{} was checked only in part: a link that is followed may send only GET and HEAD, \
                 so its {} {} was blocked; name the page as the target to check it whole",
                page.url, request.method, request.url
            ));
        }
        self.with_removed_api(page, &seen, visited).await?;
        self.as_visitor(page, &seen, visited).await?;
        on.runner.locate(&mut visited.findings).await;
        on.runner.locate(visited.no_tools.as_mut_slice()).await;
        if self.options.call_read_only {
            drop(on);
            self.call_read_only_tools(page, visited).await?;
        }
        Ok(())
    }

    fn blame_offline(&self, finding: Finding, seen: &Observation) -> Finding {
        let is_blocked = |request: &&Request| {
            request.kind == "Script"
                && !request.stubbed
                && web_url(&request.url).is_some_and(|url| self.harness.launch.hosts.blocks(&url))
        };
        match seen.requests.iter().find(is_blocked) {
            Some(script) => Finding {
                message: format!(
                    "no tool was registered, and --offline blocked the script {}",
                    script.url
                ),
                help: "serve the script from the site, stub it, or leave out --offline".into(),
                ..finding
            },
            None => finding,
        }
    }

    async fn with_api_off(&self, on: &Observation, mut off: Loaded<'_>) -> Fallible<Vec<Finding>> {
        // A page whose tools come late may also throw late.
        if on
            .documents
            .iter()
            .filter_map(|document| document.first_tool_after)
            .min()
            .is_some_and(|late| late.as_secs() >= 1)
        {
            off.runner
                .linger_for(self.options.wait.min(Duration::from_secs(1)), |seen| {
                    seen.errors().next().is_some()
                })
                .await?;
        }
        let mut findings = throws(&off.observation(), Some(on));
        if findings.is_empty() && no_controls(on, &[]).is_some() {
            let (context, mut tree) = (&off.runner.context, Vec::new());
            context.start_clock(self.scenario.timeout);
            for frame in context.page.frames().await? {
                tree.extend(context.in_time(context.page.tree(&frame)).await?);
            }
            findings.extend(no_controls(on, &tree));
        }
        Ok(findings)
    }

    /// Looking for an old name proves nothing, so a further load offers it and sees what it gets.
    async fn with_removed_api(
        &self,
        page: &Loader<'_>,
        today: &Observation,
        visited: &mut Visited,
    ) -> Fallible {
        if today
            .documents
            .iter()
            .flat_map(|document| &document.notes.missing)
            .all(|usage| usage.what.starts_with("document."))
        {
            return Ok(());
        }
        let mut scenario = self.scenario.clone();
        scenario.environment.observer.offer_removed_api = true;
        let enough = |seen: &Observation| {
            seen.offers_tools()
                || seen
                    .documents
                    .iter()
                    .any(|document| !document.notes.offered.is_empty())
        };
        let proven = offered_removed_api(
            today,
            &page
                .load(&scenario, Mode::Native, self.options.wait, enough)
                .await?
                .observation(),
        );
        // The error that the missing name raised is only an echo of these.
        visited.findings.retain(|finding| {
            !REMOVED_API.raised(finding)
                || !proven.iter().any(|other| {
                    other.stack.first().map(|place| (&place.url, place.line))
                        == finding.stack.first().map(|place| (&place.url, place.line))
                })
        });
        visited.findings.extend(proven);
        Ok(())
    }

    async fn as_visitor(
        &self,
        page: &Loader<'_>,
        on: &Observation,
        visited: &mut Visited,
    ) -> Fallible {
        let token_is_broken = visited
            .findings
            .iter()
            .any(|finding| ORIGIN_TRIAL.raised(finding) && finding.severity == Severity::Error);
        if !self.options.deployment.serves_visitors(page.url)
            || visited.no_tools.is_some()
            || token_is_broken
        {
            return Ok(());
        }
        let has_tools = |seen: &Observation| {
            seen.documents.iter().any(Document::had_tools) || seen.api() == Api::Absent
        };
        let visitor = page
            .load(self.scenario, Mode::Visitor, self.options.wait, has_tools)
            .await?
            .observation();
        let count: usize = visitor.live().map(|document| document.tools.len()).sum();
        visited.notes.push(format!(
            "visitors to {} get {count} of {}",
            page.url,
            text::count(visited.outcome.tools.len(), "tool")
        ));
        visited.findings.extend(visitors(on, &visitor));
        Ok(())
    }

    async fn call_read_only_tools(&self, page: &Loader<'_>, visited: &mut Visited) -> Fallible {
        let mut current = None;
        for tool in
            visited.outcome.tools.iter().filter(|tool| {
                tool.is_read_only() && self.harness.consent.objection_to(tool).is_none()
            })
        {
            let Some(sample) = self.scenario.sample_values(1).plain_input(tool) else {
                visited.notes.push(format!(
                    "`{}` was not called: no input could be derived from its schema; add \
                     `examples` to it",
                    tool.name
                ));
                continue;
            };
            let mut loaded = match current.take() {
                Some(loaded) => loaded,
                None => {
                    page.load(self.scenario, Mode::Native, self.options.wait, |seen| {
                        self.options.has_waited_enough(seen)
                    })
                    .await?
                }
            };
            let runner = &mut loaded.runner;
            let earlier_calls = runner.context.journal.borrow().calls.len();
            let documents = runner.context.page.observation().documents.len();
            let has_moved =
                |runner: &Runner| runner.context.page.observation().documents.len() != documents;
            let invalid = forbidden_input(tool, &sample);
            let mut verdict = Ok(());
            // The second call shows whether the first one changed anything.
            for args in [&sample, &sample].into_iter().chain(&invalid) {
                if verdict.is_ok() && !has_moved(runner) {
                    verdict = call_once(runner, tool, args).await;
                }
            }
            runner.context.record(None);
            runner.require_servers().await?;
            let calls = runner.calls(&runner.cookies().await?);
            let mut findings: Vec<Finding> = calls[earlier_calls..]
                .iter()
                .flat_map(|call| runner.call_findings(&calls, call))
                .collect();
            runner.locate(&mut findings).await;
            self.harness.secrets.add(runner.secrets_so_far().await?);
            match verdict {
                Err(failure)
                    if failure.kind == FailureKind::BrowserLost
                        || (findings.is_empty() && failure.kind != FailureKind::TimedOut) =>
                {
                    return Err(failure);
                }
                Ok(()) if !has_moved(runner) => current = Some(loaded),
                _ => {}
            }
            visited.findings.extend(findings);
        }
        Ok(())
    }
}

async fn call_once(runner: &mut Runner<'_>, tool: &Tool, args: &Value) -> Fallible {
    let frame = (!tool.frame.top).then(|| frame_at(Operator::Equals(json!(tool.frame.url))));
    let call = Call {
        frame,
        validate: Some(Flag(false)),
        may_fail: Some(Flag(true)),
        ..Call::new(&tool.agent.name, args)
    };
    let hosts = runner.scenario.environment.allowed_hosts.clone();
    let own = web_url(&tool.frame.url).and_then(|url| url.host_str().map(String::from));
    let guard = Some(WriteGuard::BeyondHosts(
        hosts.into_iter().flatten().chain(own).collect(),
    ));
    runner
        .take(
            &PlannedStep {
                guard,
                ..PlannedStep::new(call)
            },
            &[],
        )
        .await?;
    runner.catch_up(Wait::Brief).await
}

/// The name of each tool on each page.
pub fn tool_names(visited: &[Visited]) -> Vec<&str> {
    visited
        .iter()
        .flat_map(|page| &page.outcome.tools)
        .map(|tool| tool.name.as_str())
        .collect()
}
