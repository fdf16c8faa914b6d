//! What `explore` may do.

use std::time::Duration;

use indexmap::IndexMap;
use serde_json::json;

use crate::{
    consent::Consent,
    model::{Failure, Fallible, MAIN_SITE, text},
    scenario::{Draft, Example, Scenario},
};

/// The consent, the limits and the hints that the user has given.
#[derive(Clone, Default)]
pub struct ExploreOptions {
    pub consent: Consent,
    pub seed: u32,
    /// For the whole command.
    pub max_calls: usize,
    pub max_time: Duration,

    /// For `init` without `--explore`: stops once each tool has had a call that works, and confirms no finding.
    pub stops_at_first_success: bool,
    /// The config's `examples`, by tool.
    pub examples: IndexMap<String, Vec<Example>>,
}

impl ExploreOptions {
    /// Keeps the pages of these scenarios from writing to any host that nobody has allowed.
    pub fn guarded(&self, mut scenarios: Vec<Scenario>) -> Fallible<Vec<Scenario>> {
        for scenario in &mut scenarios {
            if self.consent.may_act {
                scenario.environment.allowed_hosts = Some(self.consent.hosts.clone());
            }
            self.consent.require_allowed(&scenario.sites[MAIN_SITE])?;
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
        if self.consent.may_act {
            draft.set(
                "allow_hosts",
                json!(self.consent.hosts),
                "A request that changes data may only go to this machine, and to the hosts listed here.",
            );
        }
    }

    /// A misspelt name would let the tool be called, so a near miss is an error.
    pub fn check_skipped(&self, tools: &[&str]) -> Fallible {
        for name in self
            .consent
            .skipped_tools
            .iter()
            .filter(|name| !tools.contains(&name.as_str()))
        {
            if let Some(meant) = text::closest(
                name,
                tools.iter().copied().filter(|tool| {
                    !self
                        .consent
                        .skipped_tools
                        .iter()
                        .any(|skipped| skipped == tool)
                }),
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
            .consent
            .skipped_tools
            .iter()
            .filter(|name| !tools.contains(&name.as_str()));
        unmatched
            .map(|name| format!("--skip names `{name}`, and no tool with that name was seen"))
            .collect()
    }
}
