//! Differences between a stored snapshot and a transcript that mean nothing.
//!
//! The first release recorded events whose step was a matter of chance, and masked values too short
//! to be secrets. Snapshots that hold either still match.

use crate::{model::text, secrets::Secret};

#[derive(Default)]
pub struct Tolerance {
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
            old == new || self.unmask(old, true) == new || self.unmask(old, false) == new
        };
        stored.len() == transcript.lines().count()
            && stored.iter().zip(transcript.lines()).all(same)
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
