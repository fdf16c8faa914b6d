//! Confirms a finding in a fresh context, with as few steps as will show it.

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::explorer::{Explorer, Suspicion, Trial};
use crate::{
    model::{Fallible, Finding},
    scenario::holds_template,
};

/// So many shorter trials are made for one finding.
const MAX_SHORTER: usize = 6;

pub async fn confirm_all(explorer: &Explorer<'_>) -> Fallible<Vec<Finding>> {
    let suspicions = explorer.suspicions.take();
    let confirmed: Vec<_> = stream::iter(&suspicions)
        .map(|suspicion| confirm(explorer, suspicion))
        .buffered(explorer.expedition.options.jobs)
        .collect()
        .await;
    confirmed
        .into_iter()
        .filter_map(Result::transpose)
        .collect()
}

/// `None` means that it did not show again, and so is not reported.
async fn confirm(
    explorer: &Explorer<'_>,
    Suspicion { finding, trial }: &Suspicion,
) -> Fallible<Option<Finding>> {
    for shorter in shorter_trials(trial).iter().chain([trial]) {
        let run = explorer.run(shorter).await?;
        if let Some(again) = run
            .findings
            .iter()
            .find(|again| (&again.rule, &again.tool) == (&finding.rule, &finding.tool))
        {
            return Ok(Some(explorer.report(again.clone(), shorter, &run)));
        }
    }
    Ok(None)
}

/// The shortest comes first: the first call with no lead, then each call alone, then the first two.
fn shorter_trials(trial: &Trial) -> Vec<Trial> {
    let part = |groups: &[Vec<Value>]| Trial {
        groups: groups.to_vec(),
        ..trial.clone()
    };
    let mut trials = Vec::new();
    if !trial.lead.is_empty() && !holds_template(&json!(trial.groups[0])) {
        trials.push(Trial::of_steps(&[], trial.groups[0].clone()));
    }
    if trial.groups.len() > 1 {
        trials.extend(trial.groups.chunks(1).take(MAX_SHORTER).map(part));
    }
    if trial.groups.len() > 2 {
        trials.push(part(&trial.groups[..2]));
    }
    trials
}
