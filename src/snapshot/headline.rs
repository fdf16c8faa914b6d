//! Says in one sentence which tool does what differently from its snapshot.

use std::collections::BTreeSet;

use similar::{Algorithm, DiffOp};

use crate::model::{text, words};

const LONGEST_QUOTE: usize = 110;

/// The first difference between a snapshot and a transcript, in words.
pub struct Headline {
    pub sentence: String,
    /// The words that went and came. Another scenario that differs in the same words has the same cause.
    pub cause: Option<String>,
}

/// A step's own line, and the lines under it.
fn steps(transcript: &str) -> Vec<(&str, Vec<&str>)> {
    let mut steps: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in transcript.lines() {
        match steps.last_mut().filter(|_| line.starts_with(' ')) {
            Some((_, lines)) => lines.push(line.trim()),
            None => steps.push((line, Vec::new())),
        }
    }
    steps
}

/// `covers` is the tool that the scenario stands for. `None` means that no call is to blame.
pub fn headline(stored: &str, transcript: &str, covers: Option<&str>) -> Option<Headline> {
    let (old, new) = (steps(stored), steps(transcript));
    let position = old
        .iter()
        .zip(&new)
        .position(|(old, new)| old != new)
        .filter(|position| old[*position].0 == new[*position].0)?;
    let (step, called) = (
        new[position].0,
        new[..=position]
            .iter()
            .rev()
            .find_map(|(step, _)| step.strip_prefix("call ")?.split(' ').next())?,
    );
    let subject = match covers.filter(|tool| *tool != called) {
        _ if step == "reload" => format!(
            "after `{}` and a reload, the page",
            covers.unwrap_or(called)
        ),
        _ if step.starts_with("tools") => return None,
        Some(tool) => format!("after `{tool}`, `{called}`"),
        None => format!("`{called}`"),
    };
    let (old, new) = (&old[position].1, &new[position].1);
    Some(Headline {
        sentence: format!("{subject} {}", difference(old, new)?),
        cause: changed_words(old, new),
    })
}

fn difference(old: &[&str], new: &[&str]) -> Option<String> {
    let error = |lines: &[&str]| {
        lines
            .iter()
            .find_map(|line| line.strip_prefix("error: "))
            .map(quote)
    };
    match (error(old), error(new)) {
        (Some(error), None) => return Some(format!("no longer refuses with {error}")),
        (None, Some(error)) => return Some(format!("now fails with {error}")),
        _ => {}
    }
    let operations = similar::capture_diff_slices(Algorithm::Myers, old, new);
    let first = operations
        .iter()
        .find(|operation| !matches!(operation, DiffOp::Equal { .. }))?;
    let (gone, come) = (
        old[first.old_range()].first().map(|line| parts(line)),
        new[first.new_range()].first().map(|line| parts(line)),
    );
    Some(match (gone, come) {
        (Some((_, "as before, but")), Some(_)) => format!(
            "answers as before, and no longer shows {}",
            quote(old.get(first.old_range().start + 1)?)
        ),
        (Some((verb, gone)), Some((other, come))) if verb == other => {
            let start = common_start(gone, come);
            format!(
                "now {verb} {} in place of {}",
                quote(&come[start..]),
                quote(&gone[start..])
            )
        }
        (Some((verb, gone)), _) => format!("no longer {verb} {}", quote(gone)),
        (None, Some((verb, come))) => format!("now also {verb} {}", quote(come)),
        (None, None) => return None,
    })
}

/// A line's verb, and its content.
fn parts(line: &str) -> (&'static str, &str) {
    let verbs = [
        ("page: ", "shows"),
        ("request: ", "sends"),
        ("storage: ", "stores"),
        ("error: ", "fails with"),
        ("navigated: ", "opens"),
        ("route: ", "opens"),
        ("result: ", "answers"),
    ];
    let known = verbs
        .into_iter()
        .find_map(|(lead, verb)| Some((verb, line.strip_prefix(lead)?)));
    known.unwrap_or(("answers", line))
}

/// Where two long lines are quoted from: the last comma before they differ.
fn common_start(old: &str, new: &str) -> usize {
    let same = old
        .char_indices()
        .zip(new.chars())
        .find(|((_, old), new)| old != new)
        .map_or(0, |((at, _), _)| at);
    old[..same]
        .rfind(", ")
        .filter(|_| old.len().max(new.len()) > LONGEST_QUOTE)
        .map_or(0, |at| at + 2)
}

fn quote(text: &str) -> String {
    format!("`{}`", text::shorten_at_word(text, LONGEST_QUOTE))
}

fn changed_words(old: &[&str], new: &[&str]) -> Option<String> {
    let words = |lines: &[&str]| -> BTreeSet<String> {
        lines.iter().flat_map(|line| words::split(line)).collect()
    };
    let (old, new) = (words(old), words(new));
    let (gone, come) = (&old - &new, &new - &old);
    // Words that only went are too common a difference to point at one cause.
    (!come.is_empty() && !come.contains("before"))
        .then(|| format!("words {} → {}", text::list(gone), text::list(come)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sentence(step: &str, old: &str, new: &str) -> String {
        let transcript = |lines: &str| {
            format!(
                "open /\ncall close\n  result: 1\n{step}\n{}",
                lines
                    .lines()
                    .map(|line| format!("  {line}\n"))
                    .collect::<String>()
            )
        };
        headline(&transcript(old), &transcript(new), Some("close"))
            .unwrap()
            .sentence
    }

    #[test]
    fn a_lost_effect_names_the_tool_and_the_effect() {
        assert_eq!(
            sentence("call close", "page: \"Open\" → \"Closed\"", ""),
            "`close` no longer shows `\"Open\" → \"Closed\"`"
        );
    }

    #[test]
    fn a_second_request_and_another_answer_are_told_apart() {
        assert_eq!(
            sentence(
                "call close",
                "request: POST /a",
                "request: POST /a\nrequest: POST /a"
            ),
            "`close` now also sends `POST /a`"
        );
        assert_eq!(
            sentence("call close", "result: 1", "result: 2"),
            "`close` now answers `2` in place of `1`"
        );
    }

    #[test]
    fn a_lost_refusal_is_named_as_one() {
        assert_eq!(
            sentence("call close", "error: closed", "result: 1"),
            "`close` no longer refuses with `closed`"
        );
    }

    #[test]
    fn a_reading_tool_s_answer_is_put_down_to_the_call_before_it() {
        assert_eq!(
            sentence(
                "call list",
                "result: as before, but\n  total: 8 → 7",
                "result: as before"
            ),
            "after `close`, `list` answers as before, and no longer shows `total: 8 → 7`"
        );
    }

    #[test]
    fn a_renamed_field_is_one_cause_in_every_tool() {
        let cause = |rest: &str| {
            changed_words(
                &[&format!("{{\"assignee\": {rest}}}")],
                &[&format!("{{\"owner\": {rest}}}")],
            )
        };
        assert!(cause("null").is_some() && cause("null") == cause("\"viewer\""));
    }

    #[test]
    fn an_edited_scenario_blames_no_tool() {
        assert!(headline("call a\n", "call b\n", None).is_none());
    }
}
