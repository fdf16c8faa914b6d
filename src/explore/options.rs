//! What `explore` may do.

use std::time::Duration;

use indexmap::IndexMap;
use serde_json::json;

use crate::{
    model::{Failure, Fallible, MAIN_SITE, SiteSource, Tool, is_allowed_host, text},
    scenario::{Draft, Example, Scenario},
};

/// The consent, the limits and the hints that the user has given.
#[derive(Clone, Default)]
pub struct ExploreOptions {
    pub consent: bool,
    /// The consequential tools that may be called.
    pub allowed_tools: Vec<String>,
    pub allowed_hosts: Vec<String>,
    pub skipped_tools: Vec<String>,
    pub seed: u32,
    /// For the whole command.
    pub max_calls: usize,
    pub max_time: Duration,
    pub jobs: usize,
    /// The config's `examples`, by tool.
    pub examples: IndexMap<String, Vec<Example>>,
}

impl ExploreOptions {
    /// Why this tool must not be called, if it must not.
    pub fn objection_to(&self, tool: &Tool) -> Option<&'static str> {
        if self.skipped_tools.contains(&tool.name) {
            Some("named by --skip")
        } else if tool.debugging {
            Some("marked `debugging`, and so not meant for agents")
        } else if tool.only_reads() {
            None
        } else if !self.consent {
            Some("not marked read-only; add --consent to call such tools")
        } else if tool.annotations.consequential && !self.allowed_tools.contains(&tool.name) {
            Some("consequential; name each with --allow-tool to call it")
        } else {
            None
        }
    }

    /// Keeps the pages of these scenarios from writing to any host that nobody has allowed.
    pub fn guarded(&self, mut scenarios: Vec<Scenario>) -> Fallible<Vec<Scenario>> {
        for scenario in &mut scenarios {
            if self.consent {
                scenario.environment.allowed_hosts = Some(self.allowed_hosts.clone());
            }
            self.require_allowed(&scenario.sites[MAIN_SITE])?;
        }
        Ok(scenarios)
    }

    /// Does the same for a scenario that is yet to be written, and makes its random numbers repeat.
    pub fn guard_draft(&self, draft: &mut Draft) {
        draft.set(
            "seed",
            json!(self.seed),
            "The page's random numbers are the same in every run.",
        );
        if self.consent {
            draft.set(
                "allow_hosts",
                json!(self.allowed_hosts),
                "Beyond loopback, only these hosts may be sent anything but GET and HEAD.",
            );
        }
    }

    /// A misspelt name would let the tool be called, so a near miss is an error.
    pub fn check_skipped(&self, tools: &[&str]) -> Fallible {
        for name in self
            .skipped_tools
            .iter()
            .filter(|name| !tools.contains(&name.as_str()))
        {
            if let Some(meant) = text::closest(
                name,
                tools
                    .iter()
                    .copied()
                    .filter(|tool| !self.skipped_tools.iter().any(|skipped| skipped == tool)),
            ) {
                return Err(Failure::input(format!(
                    "--skip names `{name}`, and the site has no such tool; did you mean `{meant}`?"
                ))
                .with_help("no tool was called"));
            }
        }
        Ok(())
    }

    /// A note for each name under `--skip` that no tool has.
    pub fn unmatched_skips(&self, tools: &[&str]) -> Vec<String> {
        let unmatched = self
            .skipped_tools
            .iter()
            .filter(|name| !tools.contains(&name.as_str()));
        unmatched
            .map(|name| format!("--skip names `{name}`, and no tool with that name was seen"))
            .collect()
    }

    fn require_allowed(&self, site: &SiteSource) -> Fallible {
        let (SiteSource::Url(url) | SiteSource::Command { url, .. }) = site else {
            return Ok(());
        };
        if !self.consent || is_allowed_host(url, &self.allowed_hosts) {
            return Ok(());
        }
        let host = url.host_str().unwrap_or_default();
        Err(Failure::input(format!(
            "--consent would let tools act on {host}, which is not loopback"
        ))
        .with_help(format!(
            "add `--allow-host {host}` if it is a site for testing"
        )))
    }
}
