//! The first release recorded events whose step was a matter of chance, and masked values too short to be
//! secrets. A snapshot with no effects may differ from a run in those two ways, and still be right.

use std::sync::LazyLock;

use regex::Regex;

use crate::{
    model::text,
    run::{RunResult, trace_scrubber},
    scenario::Scenario,
    secrets::{Secret, is_too_common},
    trace,
    trace::Trace,
};

/// Whether a snapshot has a line that could be of either kind.
pub fn may_need_tolerance(stored: &str) -> bool {
    static SIGN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^  (?:(?:navigated|frame|route|tools added|tools removed): |.*\{\{env\.)")
            .unwrap()
    });
    SIGN.is_match(stored)
}

pub fn is_tolerated(stored: &str, scenario: &Scenario, result: &RunResult, fresh: &Trace) -> bool {
    let events: Vec<String> = result
        .outcome
        .steps
        .iter()
        .flat_map(|step| step.background_events.clone())
        .collect();
    let background = trace_scrubber(scenario, &result.variables, &result.secrets).mask(events);
    let short: Vec<&Secret> = result
        .secrets
        .iter()
        .filter(|secret| is_too_common(secret))
        .collect();
    // A masked number was written as text.
    let unmask = |line: &str, as_number: bool| {
        short
            .iter()
            .fold(line.to_owned(), |line, Secret { value, label }| {
                if as_number {
                    line.replace(&text::quoted(label), value)
                } else {
                    line
                }
                .replace(label, value)
            })
    };
    let fresh = trace::write(fresh);
    // These bridges' snapshots had no lines for popups and downloads.
    let is_new = |line: &str| {
        ["  popup: ", "  download: "]
            .iter()
            .any(|lead| line.starts_with(lead) && !stored.contains(lead))
    };
    let fresh: Vec<&str> = fresh
        .lines()
        .filter(|line| !line.is_empty() && !is_new(line))
        .collect();
    let stored: Vec<String> = stored
        .lines()
        .filter_map(|line| without_background(line, &background))
        .collect();
    stored.len() == fresh.len()
        && stored
            .iter()
            .zip(fresh)
            .all(|(old, new)| old == new || unmask(old, true) == new || unmask(old, false) == new)
}

fn without_background(line: &str, background: &[String]) -> Option<String> {
    let is_background = |event: &str| background.iter().any(|other| other == event);
    let Some((verb, names)) = line
        .strip_prefix("  tools ")
        .and_then(|rest| rest.split_once(": "))
    else {
        return (!is_background(line.trim_start())).then(|| line.into());
    };
    let timed: Vec<&str> = names
        .split(", ")
        .filter(|name| !is_background(&format!("tools {verb}: {name}")))
        .collect();
    (!timed.is_empty()).then(|| format!("  tools {verb}: {}", timed.join(", ")))
}
