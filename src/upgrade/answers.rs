//! Says whether a run gave the answers that an old snapshot holds.

use std::{collections::HashMap, sync::LazyLock};

use regex::Regex;
use serde_json::Value;

use super::{
    first_release::{is_tolerated, may_need_tolerance},
    old_layout::{OldLayout, old_payload},
};
use crate::{
    model::{BridgeKind, Failure, FailureKind, Fallible, text},
    run::{RunResult, trace_scrubber},
    scenario::Scenario,
    secrets::Scrubber,
    snapshot::Snapshot,
    trace::{
        Difference, EntryKind, Trace, compare, entry_line, is_format_2, plain_steps, {self},
    },
};

/// What stood for a value that the site was taken to make up: a symbol, or the label of a mask that `init` derived.
const SYMBOL: &str =
    r"<(?:id|time|made up)(?: \d+)?>|\[(?:time|timestamp|duration|uuid|random|id|redacted)\]";

/// Whether a run is needed to tell, or to record it again.
pub fn may_be_old(snapshot: &Snapshot, scenario: &Scenario) -> bool {
    let stored = snapshot.text().ok().flatten();
    stored.is_some_and(|stored| {
        let is_of_playwright = snapshot
            .path
            .to_string_lossy()
            .contains(BridgeKind::Playwright.id());
        if scenario.records_effects() {
            !is_format_2(&stored)
        } else {
            may_need_tolerance(&stored) || is_of_playwright
        }
    })
}

pub fn require_same_answers(stored: &str, scenario: &Scenario, result: &RunResult) -> Fallible {
    let (Some(fresh), old) = (&result.trace, trace::read(stored).unwrap_or_default()) else {
        return Ok(());
    };
    let scrubber = trace_scrubber(scenario, &result.variables, &result.secrets);
    let sentence = |difference: &Difference| difference.sentence(None);
    let change = if !scenario.records_effects() {
        match compare(&old, fresh).first() {
            Some(difference) if !is_tolerated(stored, scenario, result, fresh) => {
                Some(sentence(difference))
            }
            _ => None,
        }
    } else {
        // `effects: true` wrote its answers as format 1 does, and `behaviour` in a layout of its own.
        let plain = Trace {
            steps: plain_steps(&result.outcome.steps, &scrubber),
            ..Trace::default()
        };
        let as_format_1 = compare(&with_placeholders(answers_of(&old)), &answers_of(&plain));
        let is_format_1 = !old
            .steps
            .iter()
            .flat_map(|step| &step.entries)
            .any(|entry| entry_line(entry).starts_with("\"result:"));
        match as_format_1.first() {
            None => None,
            Some(difference) => changed_line(stored, result, &scrubber).map(|line| {
                if is_format_1 && !stored.contains("<id ") {
                    sentence(difference)
                } else {
                    line
                }
            }),
        }
    };
    let Some(change) = change else {
        return Ok(());
    };
    let message = format!("its snapshot was left as it is, since {change}");
    Err(Failure::new(FailureKind::Snapshot, message).with_help(
        "fix the site and run `webmcp-kit upgrade` again, \
         or if this is right, run `webmcp-kit run --update` for this scenario",
    ))
}

/// Without the effects, which the formats do not have in common.
fn answers_of(trace: &Trace) -> Trace {
    let mut trace = Trace {
        steps: trace.steps.clone(),
        ..Trace::default()
    };
    for step in &mut trace.steps {
        step.entries.retain(|entry| {
            entry.kind != EntryKind::Line
                || entry
                    .value
                    .as_str()
                    .is_some_and(|line| line.starts_with("result:"))
        });
    }
    trace
}

fn with_placeholders(mut trace: Trace) -> Trace {
    static SYMBOLS: LazyLock<Regex> = LazyLock::new(|| Regex::new(SYMBOL).unwrap());
    trace.rewrite(&mut |text| match SYMBOLS.replace_all(text, "<text>") {
        whole if whole == "<text>" => "<any>".into(),
        parts => parts.into(),
    });
    Trace {
        has_effects: true,
        ..trace
    }
}

/// The first line of an answer or an error that the run does not give again, in the layout of the old `behaviour`.
fn changed_line(stored: &str, result: &RunResult, scrubber: &Scrubber) -> Option<String> {
    let mut layout = OldLayout::new(stored);
    let mut old_steps = old_steps(stored).into_iter();
    let mut earlier: HashMap<String, Value> = HashMap::new();
    for (position, step) in result
        .outcome
        .steps
        .iter()
        .enumerate()
        .filter(|(_, step)| !step.setup)
    {
        let step = scrubber.mask(step.clone());
        let old = if step.is_unrecorded_call {
            Vec::new()
        } else {
            old_steps.next().unwrap_or_default()
        };
        layout.stored_lines += &old.concat();
        let answer = step
            .output
            .result
            .as_ref()
            .map(|answer| layout.with_symbols(&old_payload(answer)));
        let call = result.calls.iter().find(|call| call.last_step == position);
        let before = call.zip(answer.clone()).and_then(|(call, answer)| {
            earlier.insert(format!("{} {}", call.tool.name, call.args), answer)
        });
        if step.is_unrecorded_call {
            continue;
        }
        let is_by_changes = old
            .first()
            .is_some_and(|line| line.starts_with("result: as before"));
        let before = if is_by_changes { before.as_ref() } else { None };
        let mut new = answer
            .map(|answer| layout.lines(&answer, before))
            .unwrap_or_default();
        new.extend(
            step.output
                .errors
                .iter()
                .map(|error| format!("error: {error}")),
        );
        let line = |lines: &[String], index: usize| {
            lines
                .get(index)
                .map_or(String::new(), |line| text::one_line(line).trim().into())
        };
        let mut pairs =
            (0..old.len().max(new.len())).map(|index| (line(&old, index), line(&new, index)));
        if let Some((old, new)) = pairs.find(|(old, new)| !fits(old, new)) {
            return Some(format!(
                "`{}` now has `{new}`, and had `{old}`",
                step.title()
            ));
        }
    }
    None
}

/// For each step, the lines of its answer and its errors.
fn old_steps(stored: &str) -> Vec<Vec<String>> {
    let (mut steps, mut is_inside) = (Vec::<Vec<String>>::new(), false);
    for line in stored
        .lines()
        .filter(|line| !line.starts_with("mode: ") && !line.starts_with("tools: "))
    {
        let Some(line) = line.strip_prefix("  ") else {
            steps.push(Vec::new());
            continue;
        };
        is_inside = line.starts_with("result:")
            || line.starts_with("error: ")
            || (is_inside && line.starts_with(' '));
        steps
            .last_mut()
            .into_iter()
            .for_each(|step| step.extend(is_inside.then(|| line.into())));
    }
    steps
}

/// A symbol stands for any one value.
fn fits(old: &str, new: &str) -> bool {
    static SYMBOLS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!(r#""(?:{SYMBOL})"|{SYMBOL}"#)).unwrap());
    let parts: Vec<String> = SYMBOLS.split(old).map(regex::escape).collect();
    old == new
        || Regex::new(&format!("^{}$", parts.join(r#"(?:"[^"]*"|[^"]+)"#)))
            .is_ok_and(|pattern| pattern.is_match(new))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_symbol_stands_for_one_value() {
        let old = r#"result: {"id": "<id 1>", "note": "No. <id 2> is due"}"#;
        assert!(fits(old, r#"result: {"id": 7, "note": "No. A-1 is due"}"#));
        assert!(!fits(
            old,
            r#"result: {"id": 7, "new": 1, "note": "No. A-1 is due"}"#
        ));
        assert!(!fits(
            old,
            r#"result: {"id": 7, "note": "No. A-1 is late"}"#
        ));
    }
}
