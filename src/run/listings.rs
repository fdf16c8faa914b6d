//! The steps that list: `tools`, `get_tools`, `registration` and `tree`. Each reads a settled page.

use std::collections::HashSet;

use super::{calls::error_matches, executor::Executor};
use crate::{
    model::*,
    scenario::{FrameChoice, GetTools, Given, List, Registrations, ShortOr, Tools, Tree},
};

type Names = Given<List<String>>;

impl<D: Driver> Executor<'_, D> {
    /// The tools of the chosen frames, or of all.
    pub(super) async fn tools_in(&self, choice: Option<&FrameChoice>) -> Fallible<Vec<Tool>> {
        let mut tools = self.driver.tools().await?;
        if let Some(choice) = choice {
            let frames = self.frames_matching(choice).await?;
            tools.retain(|tool| frames.iter().any(|frame| frame.id == tool.frame.id));
        }
        Ok(tools)
    }

    /// Adds the likeliest reason for tools that are not there.
    pub(super) fn explain_absence(&self, failure: Failure) -> Failure {
        match (self.mode, self.driver.observe(Observation::api)) {
            (Mode::Nativo, Api::Polyfilled) => failure.with_help("the page's tools are polyfilled: the browser cannot see them, and they never count in `nativo`"),
            _ if self.is_bridged() && self.driver.observe(Observation::offers_tools) => {
                failure.with_help("if the page has them, the bridge does not list them: `webmcp-kit doctor --via playwright-mcp` tries it on a known page")
            }
            (Mode::Sem | Mode::Visitante, Api::Absent) => failure.with_help(format!("the API is off in `{}` here; tool steps belong under `paths: tool`", self.mode)),
            _ => failure,
        }
    }

    pub(super) async fn list_tools(&self, step: &Tools, facts: &mut Facts) -> Fallible {
        self.retry(async || {
            self.settle().await?;
            let tools = facts.tools.insert(self.tools_in(step.frame.as_ref()).await?);
            facts.bridge_tools = self.driver.bridge_tool_count();
            let names: Vec<&str> = tools.iter().map(|tool| tool.name.as_str()).collect();
            check_names(&names, &step.exactly, &step.include, &step.exclude)
        })
        .await
        .map_err(|failure| if failure.kind == FailureKind::Mismatch { self.explain_absence(failure) } else { failure })
    }

    pub(super) async fn list_document_tools(&self, step: &GetTools, facts: &mut Facts) -> Fallible {
        let origin_of = |written: &String| {
            let url = self.variables.sites.get(written).cloned().or_else(|| web_url(written));
            url.map_or(written.clone(), |url| url.origin().ascii_serialization())
        };
        let origins: Vec<String> =
            step.from_origins.get().into_iter().flat_map(|list| &list.0).map(origin_of).collect();
        self.retry(async || {
            self.settle().await?;
            let frame = self.frame(step.frame.as_ref()).await?;
            let listed = facts.listed.insert(self.driver.document_tools(&frame, &origins).await?);
            check_names(
                &listed.iter().map(String::as_str).collect::<Vec<_>>(),
                &step.exactly,
                &step.include,
                &step.exclude,
            )
        })
        .await
    }

    pub(super) async fn list_registrations(&self, step: &Registrations, facts: &mut Facts) -> Fallible {
        self.retry(async || {
            self.settle().await?;
            let frame = self.frame(step.frame.as_ref()).await?;
            let attempts = self.driver.observe(|seen| {
                seen.live()
                    .find(|document| document.frame.id == frame.id)
                    .map(|document| document.notes.registrations.clone())
                    .unwrap_or_default()
            });
            let accepted = *facts.registered.insert(attempts.iter().filter(|attempt| attempt.error.is_none()).count());
            let errors: indexmap::IndexSet<&str> = attempts.iter().filter_map(Registration::rejection).collect();
            facts.errors = errors.iter().map(|error| (*error).into()).collect();
            let actual = || format!("{accepted} registered; rejected: {}", text::list(&errors));
            match (step.count.get(), step.error.get()) {
                (Some(count), _) if !matcher::matches(count, &accepted.into()) => {
                    Err(Failure::mismatch("another number of registrations succeeded").comparing(&**count, actual()))
                }
                (_, Some(error)) if !errors.iter().any(|found| error_matches(error, found)) => {
                    Err(Failure::mismatch("no registration was rejected in that way").comparing(&**error, actual()))
                }
                _ => Ok(()),
            }
        })
        .await
    }

    pub(super) async fn record_tree(&self, step: Option<&ShortOr<Tree>>, facts: &mut Facts) -> Fallible {
        let choice = if let Some(ShortOr::Full(tree)) = step { tree.frame.as_ref() } else { None };
        let tree = self.retry(async || {
            self.settle().await?;
            self.driver.tree(&self.frame(choice).await?).await
        });
        facts.tree = Some(tree.await?);
        Ok(())
    }
}

fn check_names(actual: &[&str], exactly: &Names, include: &Names, exclude: &Names) -> Fallible {
    fn sorted<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
        let mut names: Vec<&str> = names.into_iter().collect();
        names.sort_unstable();
        names
    }
    fn given(names: &Names) -> Option<Vec<&str>> {
        names.get().map(|list| sorted(list.0.iter().map(String::as_str)))
    }
    let present: HashSet<&str> = actual.iter().copied().collect();
    let differs = |message: String, expected: String| {
        Err(Failure::mismatch(message).comparing(expected, text::list(sorted(actual.iter().copied()))))
    };
    for (wanted, words) in [(given(exactly), "exactly"), (given(include), "at least")] {
        let missing: Vec<_> = wanted.iter().flatten().filter(|name| !present.contains(*name)).collect();
        if !missing.is_empty() {
            return differs(
                format!("missing tools: {}", text::list(missing)),
                format!("{words} {}", text::list(wanted.unwrap_or_default())),
            );
        }
    }
    if let Some(wanted) = given(exactly).filter(|wanted| *wanted != sorted(actual.iter().copied())) {
        let extra: Vec<_> = actual.iter().filter(|name| wanted.binary_search(name).is_err()).collect();
        let message = if extra.is_empty() {
            "a name is listed another number of times".into()
        } else {
            format!("unexpected tools: {}", text::list(extra))
        };
        return differs(message, format!("exactly {}", text::list(wanted)));
    }
    let forbidden = given(exclude).unwrap_or_default();
    let found: Vec<_> = forbidden.iter().filter(|name| present.contains(*name)).collect();
    if found.is_empty() {
        Ok(())
    } else {
        differs(
            format!("tools that must not be there: {}", text::list(found)),
            format!("none of {}", text::list(&forbidden)),
        )
    }
}
