//! Differences between a stored snapshot and a transcript that mean nothing.
//!
//! The first release recorded events whose step was a matter of chance, and masked values too short
//! to be secrets. Snapshots that hold either still match.

use std::collections::HashSet;

use crate::{
    behaviour::{ANY_TIME, split_at_times},
    model::text,
    secrets::Secret,
};

/// What one run knows about its own transcript that a stored one may differ in.
#[derive(Default)]
pub struct Tolerance {
    /// With `effects: behaviour`, the times that the run took for made-up ones.
    pub hidden_times: Option<HashSet<String>>,
    /// Event lines that the run saw and left out of its transcript.
    pub background: Vec<String>,
    /// Values that the transcript shows in clear.
    pub unmasked: Vec<Secret>,
}

impl Tolerance {
    pub fn accepts(&self, stored: &str, transcript: &str) -> bool {
        let stored: Vec<String> = stored
            .lines()
            .filter_map(|line| self.without_background(line))
            .collect();
        let same = |(old, new): (&String, &str)| {
            old == new
                || self.has_same_times(old, new)
                || self.unmask(old, true) == new
                || self.unmask(old, false) == new
        };
        stored.len() == transcript.lines().count()
            && stored.iter().zip(transcript.lines()).all(same)
    }

    /// A fixed date is today's on one day, and a stamp falls on a whole minute now and then. So one run
    /// may hide a time that another shows.
    fn has_same_times(&self, old: &str, new: &str) -> bool {
        let ((old_text, old_times), (new_text, new_times)) =
            (split_at_times(old), split_at_times(new));
        self.hidden_times.as_ref().is_some_and(|hidden| {
            let is_same = |(old, new): (&&str, &&str)| {
                old == new || *old == ANY_TIME || (*new == ANY_TIME && hidden.contains(*old))
            };
            old_text == new_text && old_times.iter().zip(&new_times).all(is_same)
        })
    }

    fn without_background(&self, line: &str) -> Option<String> {
        let is_background =
            |event: &str| self.background.iter().any(|background| background == event);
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

    /// A masked number was written as text. A step's own line quotes its template, and stays.
    fn unmask(&self, line: &str, as_number: bool) -> String {
        self.unmasked
            .iter()
            .fold(line.into(), |line: String, Secret { value, label }| {
                let line = if as_number {
                    line.replace(&text::quoted(label), value)
                } else {
                    line
                };
                line.replace(label, value)
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn accepts(stored: &str, transcript: &str) -> bool {
        Tolerance {
            hidden_times: Some(["2030-01-05".into()].into()),
            ..Tolerance::default()
        }
        .accepts(stored, transcript)
    }

    #[test]
    fn a_fixed_date_still_matches_on_the_day_that_it_is_today() {
        assert!(accepts("due 2030-01-05", "due <time>") && accepts("due <time>", "due 2030-01-04"));
    }

    #[test]
    fn a_fixed_date_that_has_become_today_s_does_not() {
        assert!(!accepts("due 2030-03-09", "due <time>") && !accepts("due <time>", "paid <time>"));
    }

    #[test]
    fn an_event_whose_step_is_a_matter_of_chance_may_be_stored() {
        let tolerance = Tolerance {
            background: vec!["tools added: b".into()],
            ..Tolerance::default()
        };
        assert!(tolerance.accepts("open /\n  tools added: a, b", "open /\n  tools added: a"));
        assert!(!tolerance.accepts("open /\n  tools added: a, c", "open /\n  tools added: a"));
    }
}
