//! Hides what differed between two runs of a scenario, and no more than that.

use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::Regex;
use serde_json::{Value, json};

use crate::{
    behaviour::{RecordedStep, payload, without_numbers},
    model::{escape_for_path, fields_in, path_step, result_view, words},
    run::RunResult,
    scenario::Draft,
};

const REASON: &str = "These differ from run to run.";

static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"<[a-z ]+[^<>]*>|\d+(?:[.,]\d+)+|\w+(?:-\w+)*").unwrap());

/// Entries for `made_up`, `redact` and `ignore_effects`.
#[derive(Debug, Default, PartialEq)]
struct Hidden {
    made_up: IndexSet<String>,
    redacted: IndexSet<String>,
    ignored: IndexSet<String>,
}

impl Hidden {
    /// Returns whether the scenario lacked any of it.
    fn add_to(self, draft: &mut Draft) -> bool {
        let before = draft.settings.clone();
        draft.add_to("made_up", self.made_up.into_iter().map(Value::from), REASON);
        draft.add_to(
            "redact",
            self.redacted
                .into_iter()
                .map(|pattern| json!({"pattern": pattern, "with": "<varies>"})),
            REASON,
        );
        draft.add_to(
            "ignore_effects",
            self.ignored.into_iter().map(Value::from),
            REASON,
        );
        draft
            .settings
            .iter()
            .any(|setting| !before.contains(setting))
    }

    /// `shown` has the recorded lines, so that a value which has a symbol already is left alone.
    fn compare_values(&mut self, left: &Value, right: &Value, path: &str, shown: &str) {
        match (left, right) {
            _ if left == right => {}
            (Value::Object(left), Value::Object(right)) if left.keys().eq(right.keys()) => {
                left.iter().for_each(|(key, field)| {
                    self.compare_values(
                        field,
                        &right[key],
                        &format!("{path}{}", path_step(key)),
                        shown,
                    )
                });
            }
            (Value::Array(left), Value::Array(right)) if left.len() == right.len() => {
                left.iter().zip(right).for_each(|(left, right)| {
                    self.compare_values(left, right, &format!("{path}[*]"), shown)
                });
            }
            (Value::String(left), Value::String(right))
                if left.contains([' ', '\n']) && self.compare_texts(left, right, shown) => {}
            (Value::String(_) | Value::Number(_), _)
                if !left.to_string().contains(' ')
                    && !shown.contains(&*result_view::as_text(left)) => {}
            _ => _ = self.made_up.insert(path.into()),
        }
    }

    /// Returns whether the texts differ only in single words, each of which has fixed words beside it.
    fn compare_texts(&mut self, left: &str, right: &str, shown: &str) -> bool {
        if !TOKEN.split(left).eq(TOKEN.split(right)) {
            return false;
        }
        let differing =
            TOKEN
                .find_iter(left)
                .zip(TOKEN.find_iter(right))
                .filter(|(left, right)| {
                    left.as_str() != right.as_str()
                        && !left.as_str().starts_with('<')
                        && shown.contains(left.as_str())
                });
        let mut found = Self::default();
        for (token, _) in differing {
            let is_edge = |letter: char| letter.is_ascii_digit() || "\"<>\n".contains(letter);
            let before = left[..token.start()]
                .rsplit(is_edge)
                .next()
                .unwrap_or_default();
            let after = left[token.end()..]
                .split(is_edge)
                .next()
                .unwrap_or_default();
            let before = regex::escape(
                &before[before.ceil_char_boundary(before.len().saturating_sub(16))..],
            );
            let after = regex::escape(&after[..after.floor_char_boundary(12)]);
            match (
                token.as_str().contains(char::is_alphabetic),
                format!("{before}{after}").trim().is_empty(),
            ) {
                (_, true) => return false,
                (true, _) => found
                    .made_up
                    .insert(format!(r"{before}(\w+(?:-\w+)*){after}")),
                // Two numbers may be the same by chance, so these get no symbol.
                (false, _) => found
                    .redacted
                    .insert(format!(r"{before}-?\d[\d.,]*{after}")),
            };
        }
        self.made_up.extend(found.made_up);
        self.redacted.extend(found.redacted);
        true
    }

    fn compare_lines(&mut self, left: &[String], right: &[String]) {
        let only_in = |own: &[String], other: &[String]| {
            own.iter()
                .filter(|line| {
                    other
                        .iter()
                        .all(|other| without_numbers(other) != without_numbers(line))
                })
                .cloned()
                .collect::<Vec<_>>()
        };
        let (left, right) = (only_in(left, right), only_in(right, left));
        for (position, line) in left.iter().enumerate() {
            if !right
                .get(position)
                .is_some_and(|other| self.compare_texts(line, other, line))
            {
                self.ignored.insert(subject_of(line));
            }
        }
        self.ignored
            .extend(right.iter().skip(left.len()).map(|line| subject_of(line)));
    }
}

/// The start of an effect's line that says what it is about, without its value.
fn subject_of(line: &str) -> String {
    // The place and the symbols of a line are not there yet when effects are ignored.
    let subject = if line.starts_with("storage") {
        let key_end = line.match_indices(": ").nth(1);
        &line[..key_end.map_or(line.len(), |(position, _)| position)]
    } else {
        let value = line
            .rfind(": \"")
            .or_else(|| line.find(['?', '{', '=', '<']))
            .or_else(|| line.find('"').map(|quote| quote + 1))
            .unwrap_or(line.len());
        line[..value].rsplit(" › ").next().unwrap_or_default()
    };
    subject
        .split('<')
        .next()
        .unwrap_or_default()
        .trim_end()
        .into()
}

/// Returns whether that hid anything new. Answers come first, since a value that is hidden there is
/// hidden on the page too.
pub fn hide_differences(draft: &mut Draft, first: &RunResult, second: &RunResult) -> bool {
    let (mut in_answers, mut in_effects) = (Hidden::default(), Hidden::default());
    let steps = |run: &'_ RunResult| {
        run.recording
            .iter()
            .flat_map(|recording| recording.steps.clone())
            .zip(run.outcome.steps.clone())
            .collect::<Vec<_>>()
    };
    for ((left, left_step), (right, right_step)) in steps(first).into_iter().zip(steps(second)) {
        let shown = |step: &RecordedStep| {
            without_numbers(&json!([step.result, step.answer_changes]).to_string())
        };
        if let Some((before, after)) = left_step
            .output
            .result
            .as_ref()
            .zip(right_step.output.result.as_ref())
            .filter(|_| shown(&left) != shown(&right))
        {
            in_answers.compare_values(&payload(before), &payload(after), "$", &shown(&left));
        }
        for (left, right) in left
            .errors
            .iter()
            .zip(&right.errors)
            .chain(left.events.iter().zip(&right.events))
        {
            in_answers.compare_texts(left, right, left);
        }
        if !left_step.prepares {
            in_effects.compare_lines(&left.effects, &right.effects);
        }
    }
    in_answers.add_to(draft) || in_effects.add_to(draft)
}

/// Durations may agree in two quick runs, and differ on a slower machine. Returns whether there are new ones.
pub fn hide_durations(draft: &mut Draft, run: &RunResult) -> bool {
    static DURATION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\b\d+(?:\.\d+)? ?ms\b").unwrap());
    let mut hidden = Hidden::default();
    for step in run.recording.iter().flat_map(|recording| &recording.steps) {
        let is_timing = |key: &str| {
            words::Words("elapsed took latency").occur_in(key)
                || (words::Words("ms").end(key)
                    && words::Words("time duration query execution processing").occur_in(key))
        };
        let timings = step
            .result
            .iter()
            .flat_map(fields_in)
            .filter(|(key, value)| value.is_number() && is_timing(key));
        hidden
            .made_up
            .extend(timings.map(|(key, _)| format!("$..['{}']", escape_for_path(key))));
        if DURATION.is_match(&json!([step.result, step.effects]).to_string()) {
            hidden.redacted.insert(DURATION.as_str().into());
        }
    }
    hidden.add_to(draft)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hidden(left: Value, right: Value) -> (Vec<String>, Vec<String>) {
        let mut hidden = Hidden::default();
        hidden.compare_values(&left, &right, "$", &left.to_string());
        (
            Vec::from_iter(hidden.made_up),
            Vec::from_iter(hidden.redacted),
        )
    }

    #[test]
    fn only_the_field_that_differs_is_hidden() {
        let answer = |visits: u8| json!({"rows": [{"name": "Kale", "visits": visits}]});
        assert_eq!(hidden(answer(1), answer(2)).0, ["$.rows[*].visits"]);
    }

    #[test]
    fn only_the_word_that_differs_in_a_text_is_hidden() {
        assert_eq!(
            hidden(
                json!("Booked as QX7A, for two."),
                json!("Booked as B2ZZ, for two.")
            )
            .0,
            [r"Booked as (\w+(?:-\w+)*), for two\."]
        );
        assert_eq!(
            hidden(json!("Visitor 17 today"), json!("Visitor 18 today")).1,
            [r"Visitor -?\d[\d.,]* today"]
        );
    }

    #[test]
    fn an_effect_is_ignored_by_its_subject() {
        assert_eq!(
            subject_of(r#"page: row "Kale" › column "Seen": "a b" → "c""#),
            r#"column "Seen""#
        );
        assert_eq!(
            subject_of(r#"storage: localStorage "log": + 4"#),
            r#"storage: localStorage "log""#
        );
    }
}
