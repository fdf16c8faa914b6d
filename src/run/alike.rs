//! `paths: { alike: true }`: compares what one path did with what another did.
//!
//! Two paths are alike if they change the page in the same way, end at the same address, send the same
//! requests that act, and store the same values. What differs between two runs of the first path may differ.

use std::collections::HashSet;

use serde_json::Value;

use super::difference::made_up_hint;
use crate::{
    model,
    model::{Failure, FailureKind, Fallible},
    scenario::PlannedRun,
    trace::{
        Difference, EntryKind, Mismatch, OutlineNode, Shown, Trace, compare_exactly, learn,
        with_labels_of,
    },
};

/// A failure lists no more than fit on a screen.
const LISTED_DIFFERENCES: usize = 20;

/// A `paths` block as it began.
pub struct PathStart {
    pub place: Option<model::FileLine>,
    pub first_step: usize,
    pub page: Vec<OutlineNode>,
}

/// What one path did in one `paths` block.
#[derive(Clone)]
pub struct PathEffects {
    pub place: Option<model::FileLine>,
    /// It has one step.
    pub trace: Trace,
    /// The texts that the page had before.
    pub earlier_texts: HashSet<String>,
    /// The names of the fields that it typed in on its way. If it ended by typing, that is its effect, and this is empty.
    pub typed_fields: HashSet<String>,
}

impl PathEffects {
    /// With a placeholder wherever another run of the same path differed.
    pub fn widened_by(&self, again: &Self) -> Self {
        Self {
            trace: learn(&self.trace, &with_labels_of(&self.trace, &again.trace)),
            ..self.clone()
        }
    }

    /// Each way in which `actual` differs from this path.
    fn differences(&self, actual: &Self) -> Vec<Difference> {
        let is_harmless = |difference: &Difference| {
            let Mismatch {
                expected,
                actual: found,
                ..
            } = &difference.mismatch;
            match (
                &difference.kind,
                expected
                    .as_ref()
                    .xor(found.as_ref())
                    .and_then(Value::as_str),
            ) {
                // What a person typed stays in the field or is cleared, and a tool need not touch it.
                (
                    EntryKind::Page {
                        labels,
                        shown: Shown::Property(name),
                    },
                    Some(_),
                ) if name == "value" => {
                    actual.typed_fields.contains("")
                        || labels
                            .last()
                            .is_some_and(|label| actual.typed_fields.contains(label))
                }
                // A page may greet a browser with no WebMCP differently, and then has another text to take away.
                (
                    EntryKind::Page {
                        shown: Shown::Removed,
                        ..
                    },
                    Some(text),
                ) => self.earlier_texts.contains(text) != actual.earlier_texts.contains(text),
                _ => false,
            }
        };
        let mut all = compare_exactly(&self.trace, &actual.trace);
        all.retain(|difference| !is_harmless(difference));
        all
    }
}

/// Whether values that differ between any two runs have been learnt, or are about to be.
#[derive(Clone, Copy, PartialEq)]
pub enum Noise {
    Learnt,
    /// The first path cannot safely be taken twice, so a difference may be only noise.
    Unknown,
}

/// Fails if `run` did something else than `first`, the scenario's first path.
pub fn compare_paths(
    first: &PlannedRun,
    expected: &[PathEffects],
    run: &PlannedRun,
    actual: &[PathEffects],
    noise: Noise,
) -> Fallible {
    for (expected, actual) in expected.iter().zip(actual) {
        let differences = expected.differences(actual);
        if differences.is_empty() {
            continue;
        }
        let [first, this] =
            [first, run].map(|run| run.path.map(|path| path.to_string()).unwrap_or_default());
        let message = format!(
            "the path by {this} leaves the page in another state than the path by {first}; from {first} to {this}:"
        );
        let lines = differences
            .iter()
            .take(LISTED_DIFFERENCES)
            .map(Difference::line);
        let hint = if noise == Noise::Unknown {
            made_up_hint(&differences)
        } else {
            None
        };
        let failure = Failure::new(FailureKind::PathsDiffer, message)
            .with_details(lines.chain(hint))
            .with_help(
                "make the tool and the screen share their code; \
             hide what may differ with `made_up` or `ignore_effects`",
            );
        return Err(failure.at(actual.place.clone().unwrap_or_default()));
    }
    Ok(())
}
