//! Everything that `check` does with one page.

use std::time::Duration;

use serde_json::Value;

use super::{CheckOptions, Harness, evidence, executor::Executor, harness::attach_file, verdict::is_ignored};
use crate::{
    browser::Page,
    model::*,
    rules::{self, samples},
    scenario::{Call, FrameByUrl, PlannedStep, Scenario, ShortOr, Step, Variables},
    snapshot::Scrubber,
};

const LINKS: &str = "() => [...document.links].filter(link => !link.hasAttribute('download')).map(link => link.href)";

pub struct Visited {
    pub outcome: RunOutcome,
    pub findings: Vec<Finding>,
    /// Set if this page has no tool; it is raised only if no other page has one.
    pub no_tools: Option<Finding>,
    pub links: Vec<String>,
    pub notes: Vec<String>,
}

pub struct Visitor<'a> {
    pub harness: &'a Harness,
    pub scenario: &'a Scenario,
    pub options: &'a CheckOptions,
}

/// A page that has loaded and settled.
struct Loaded {
    page: Page,
    variables: Variables,
    seen: Observation,
    /// How many documents belong to the login before it.
    earlier: usize,
}

fn observed(page: &Page, earlier: usize, scenario: &Scenario) -> Observation {
    let mut seen = page.observe(Observation::clone);
    seen.documents.drain(..earlier);
    seen.documents.iter_mut().for_each(|document| document.errors.retain(|error| !is_ignored(error, scenario)));
    seen
}

impl Visitor<'_> {
    pub async fn visit(&self, url: &str) -> Visited {
        let outcome = RunOutcome { status: Status::Passed, ..RunOutcome::skipped(url.into(), Mode::Nativo, None) };
        let mut visited =
            Visited { outcome, findings: Vec::new(), no_tools: None, links: Vec::new(), notes: Vec::new() };
        if let Err(failure) = self.examine(url, &mut visited).await {
            visited.outcome.fail(failure);
        }
        let urls = self.harness.sites.urls(&self.scenario.sites).await.unwrap_or_default();
        let masks = Scrubber::new(&self.scenario.secrets(), &SiteUrls::new(), &[]);
        masks.run(&mut visited.outcome);
        visited.notes.iter_mut().chain([&mut visited.outcome.scenario]).for_each(|text| masks.text(text));
        for finding in visited.findings.iter_mut().chain(&mut visited.no_tools) {
            attach_file(finding, self.scenario, &urls);
            masks.finding(finding);
        }
        visited
    }

    async fn examine(&self, url: &str, visited: &mut Visited) -> Fallible {
        let (wait, deployment) = (self.options.wait, &self.options.deployment);
        let (on, off) = tokio::join!(
            self.load(self.scenario, url, Mode::Nativo, wait, Observation::offers_tools),
            self.load(self.scenario, url, Mode::Sem, Duration::ZERO, |_| true),
        );
        let on = on?;
        evidence::describe_page(&on.page, &self.harness.launch.reach, &mut visited.outcome).await;
        visited.findings = rules::on_load(&on.seen, deployment);
        visited.no_tools = rules::no_tools(&on.seen);
        if self.options.crawl {
            let links = self
                .in_time(async { on.page.evaluate(&on.page.frames().await?[0], LINKS, &Value::Null).await })
                .await?;
            visited.links = links.ok().and_then(|links| serde_json::from_value(links).ok()).unwrap_or_default();
        }
        visited.findings.extend(self.with_api_off(&on, off?).await?);
        let is_tolerated = |finding: &Finding| finding.severity == Severity::Warning;
        if on
            .seen
            .documents
            .iter()
            .any(|document| document.notes.missing.iter().any(|usage| !usage.what.starts_with("document.")))
        {
            let proven = self.with_removed_api(url, &on.seen).await?;
            // The error that the missing name raised is only an echo of these.
            visited.findings.retain(|finding| {
                finding.rule != "removed-api" || !proven.iter().any(|other| other.source == finding.source)
            });
            visited.findings.extend(proven);
        }
        let tokens_read_well =
            visited.findings.iter().filter(|finding| finding.rule == "origin-trial").all(is_tolerated);
        if deployment.serves_visitors(url) && visited.no_tools.is_none() && tokens_read_well {
            let has_tools =
                |seen: &Observation| seen.documents.iter().any(Document::had_tools) || seen.api() == Api::Absent;
            let visitor = self.load(self.scenario, url, Mode::Visitante, wait, has_tools).await?;
            let count = visitor.seen.live().map(|document| document.tools.len()).sum::<usize>();
            visited
                .notes
                .push(format!("visitors to {url} get {count} of {}", text::count(visited.outcome.tools.len(), "tool")));
            visited.findings.extend(rules::visitors(&on.seen, &visitor.seen));
        }
        if self.options.call_read_only {
            self.call_read_only_tools(url, on, visited).await?;
        }
        Ok(())
    }

    async fn load(
        &self,
        scenario: &Scenario,
        url: &str,
        mode: Mode,
        linger: Duration,
        enough: fn(&Observation) -> bool,
    ) -> Fallible<Loaded> {
        let (page, variables) = self.harness.page(scenario, mode).await?;
        let mut executor = Executor::new(&page, scenario, mode, variables);
        let setup = scenario.with_steps([]).routes.remove(0).1;
        // A login by tool cannot happen with the API off.
        let needs_api = setup.iter().any(|planned| matches!(planned.step, Step::Call(_) | Step::Tools(_)));
        executor.take_all(if needs_api && mode != Mode::Nativo { &[] } else { &setup }).await?;
        let earlier = page.observe(|seen| seen.documents.len());
        match executor.take(&PlannedStep::open(url)).await {
            Err(failure) if failure.kind == FailureKind::InsecurePage => {}
            opened => opened?,
        }
        executor.linger_for(linger, enough).await?;
        let variables = executor.variables;
        Ok(Loaded { seen: observed(&page, earlier, scenario), page, variables, earlier })
    }

    async fn in_time<T>(&self, work: impl Future<Output = Fallible<T>>) -> Fallible<T> {
        let silence = |_| Err(Failure::new(FailureKind::TimedOut, "the page stopped answering"));
        tokio::time::timeout(self.scenario.timeout, work).await.unwrap_or_else(silence)
    }

    async fn with_api_off(&self, on: &Loaded, mut off: Loaded) -> Fallible<Vec<Finding>> {
        // A page whose tools come late may also throw late.
        let lateness = on
            .seen
            .documents
            .iter()
            .filter_map(|document| document.first_tool_after)
            .min()
            .filter(|late| late.as_secs() >= 1);
        if lateness.is_some() {
            let _ = tokio::time::timeout(self.options.wait.min(Duration::from_secs(1)), async {
                while off.page.observe(|seen| seen.errors().next().is_none()) {
                    off.page.changed().await;
                }
            })
            .await;
            off.seen = observed(&off.page, off.earlier, self.scenario);
        }
        let mut findings = rules::throws(&off.seen, Some(&on.seen));
        if findings.is_empty() && rules::no_controls(&on.seen, &[]).is_some() {
            let mut tree = Vec::new();
            for frame in off.page.frames().await? {
                tree.extend(self.in_time(off.page.tree(&frame)).await.unwrap_or_default());
            }
            findings.extend(rules::no_controls(&on.seen, &tree));
        }
        Ok(findings)
    }

    /// Looking for an old name proves nothing, so a further load offers it and sees what it gets.
    async fn with_removed_api(&self, url: &str, today: &Observation) -> Fallible<Vec<Finding>> {
        let mut scenario = self.scenario.clone();
        scenario.observer.offer_removed_api = true;
        let enough = |seen: &Observation| {
            seen.offers_tools() || seen.documents.iter().any(|document| !document.notes.offered.is_empty())
        };
        Ok(rules::offered_removed_api(
            today,
            &self.load(&scenario, url, Mode::Nativo, self.options.wait, enough).await?.seen,
        ))
    }

    async fn call_read_only_tools(&self, url: &str, first: Loaded, visited: &mut Visited) -> Fallible {
        let mut current = Some(first);
        for tool in
            visited.outcome.tools.iter().filter(|tool| tool.annotations.read_only && !tool.annotations.consequential)
        {
            let Some(sample) = samples::valid(tool.input_schema.as_ref()) else {
                visited.notes.push(format!(
                    "`{}` was not called: no input could be derived from its schema; add `examples` to it",
                    tool.name
                ));
                continue;
            };
            let invalid = samples::invalid(tool.input_schema.as_ref(), &sample.args);
            for (args, is_valid) in [(sample.args, true)].into_iter().chain(invalid.map(|args| (args, false))) {
                let Loaded { page, variables, seen, earlier } = match current.take() {
                    Some(loaded) => loaded,
                    None => {
                        self.load(self.scenario, url, Mode::Nativo, self.options.wait, Observation::offers_tools)
                            .await?
                    }
                };
                let frame = Some(ShortOr::Full(FrameByUrl { url: serde_json::json!({"$eq": tool.frame.url}).into() }));
                let call = Call {
                    frame: frame.filter(|_| !tool.frame.top),
                    ..Call::new(&tool.agent.name, args, false, false)
                };
                let documents = page.observe(|seen| seen.documents.len());
                let mut executor = Executor::new(&page, self.scenario, Mode::Nativo, variables);
                let result = executor.take(&Step::Call(call).into()).await;
                let Executor { findings, variables, .. } = executor;
                let is_explained = !findings.is_empty();
                visited
                    .findings
                    .extend(findings.into_iter().filter(|finding| is_valid || !finding.rule.starts_with("result-")));
                let has_moved = page.observe(|seen| seen.documents.len()) != documents;
                match result {
                    Err(failure)
                        if !is_explained
                            && !matches!(failure.kind, FailureKind::CallFailed | FailureKind::TimedOut) =>
                    {
                        return Err(failure);
                    }
                    Err(failure) if failure.kind != FailureKind::CallFailed => break,
                    _ if has_moved => {}
                    _ => current = Some(Loaded { page, variables, seen, earlier }),
                }
            }
        }
        Ok(())
    }
}
