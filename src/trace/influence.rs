//! Measures whether a parameter matters: two calls that differ only in it have different outcomes.
//!
//! Two things must not pass for such a difference. One is an echo, where an answer only repeats the value. The
//! other is what differs between any two calls, such as a new id, which two calls with the same input show.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{
    observed::{CallFacts, Sighting, Sightings, Source},
    page_data::{scalars_in, words_at},
};
use crate::heuristics::{CallOutcome, replace_tokens};

/// A shorter value, such as `2` or `on`, turns up by chance.
const SHORTEST_TELLING_VALUE: usize = 3;

/// The calls of one tool, in the order in which they were made.
pub struct Influence<'a> {
    calls: Vec<&'a CallFacts>,
    /// The sources by which two of these calls can be compared.
    steadiness: BTreeMap<&'a Source, Steadiness>,
    only_looks: bool,
}

/// What differed in one source between two calls with the same input.
#[derive(Default)]
struct Steadiness {
    /// The fields that are left out.
    unsteady: BTreeSet<String>,
    /// The fields whose numbers are left out, such as a message with a count.
    counting: BTreeSet<String>,
}

impl<'a> Influence<'a> {
    pub fn new(calls: impl IntoIterator<Item = &'a CallFacts>) -> Self {
        let calls: Vec<&CallFacts> = calls.into_iter().collect();
        let only_looks = calls.iter().all(|call| call.only_looked);
        let sources: BTreeSet<&Source> =
            calls.iter().flat_map(|call| call.sources.keys()).collect();
        let mut steadiness = BTreeMap::new();
        for source in sources {
            let found = match twins(&calls, source) {
                Some((first, second)) => Steadiness::of(source, first, second),
                // With no such pair, only what cannot pile up from call to call is compared.
                None => match source {
                    Source::Answer | Source::LaterPage(_) => Some(Steadiness::default()),
                    Source::Page if only_looks => Some(Steadiness::default()),
                    _ => None,
                },
            };
            steadiness.extend(found.map(|found| (source, found)));
        }
        Self {
            calls,
            steadiness,
            only_looks,
        }
    }

    /// The positions of the calls that show that the parameter matters, if any do.
    pub fn proof_for(&self, parameter: &str, is_required: bool) -> Option<Vec<usize>> {
        let positions = || 0..self.calls.len();
        let pairs =
            || positions().flat_map(|later| (0..later).map(move |earlier| [earlier, later]));
        let has_worked = |position: &usize| {
            let call = self.calls[*position];
            call.outcome == CallOutcome::Worked
                && call.fits_schema
                && call.args.get(parameter).is_some()
        };
        let is_candidate = |pair: &[usize; 2]| {
            pair.iter().any(has_worked) && self.differ_only_in(parameter, *pair)
        };
        let refusals = |pair: &[usize; 2]| {
            pair.iter()
                .filter(|position| self.calls[**position].was_refused)
                .count()
        };

        let both_succeed = || {
            pairs()
                .filter(is_candidate)
                .find(|pair| refusals(pair) == 0 && self.differ(*pair))
        };
        let leaves_value = || {
            positions()
                .filter(has_worked)
                .find(|position| self.shows_value(*position, parameter))
        };
        // A parameter that has one right value, such as a code, can show no more than that another is refused.
        let is_guarded = || {
            pairs()
                .filter(is_candidate)
                .find(|pair| is_required && refusals(pair) == 1)
        };
        both_succeed()
            .map(Vec::from)
            .or_else(|| leaves_value().map(|position| vec![position]))
            .or_else(|| is_guarded().map(Vec::from))
    }

    /// A tool that creates things gets another name for each, and such texts do not count as a difference.
    fn differ_only_in(&self, parameter: &str, pair: [usize; 2]) -> bool {
        let [first, second] = pair.map(|position| self.calls[position]);
        let is_own_name = |name: &&str| !self.only_looks && is_free_text(first, second, name);
        let differing = differing_parameters(&first.args, &second.args);
        first.fits_schema
            && second.fits_schema
            && differing.contains(parameter)
            && differing
                .iter()
                .all(|name| *name == parameter || is_own_name(name))
    }

    /// Whether two calls had different outcomes, beyond an echo of the values in which they differ.
    pub fn differ(&self, pair: [usize; 2]) -> bool {
        let [first, second] = pair.map(|position| self.calls[position]);
        let differing = differing_parameters(&first.args, &second.args);
        // What a page still shows of an earlier call says nothing about a later one that changed nothing.
        let later_changed_page = self.calls[pair[0].max(pair[1])].changed_page;
        self.steadiness.iter().any(|(source, steadiness)| {
            let Some(sightings) = first.sources.get(source).zip(second.sources.get(source)) else {
                return false;
            };
            let may_echo = **source == Source::Answer || self.only_looks;
            let is_echoed =
                |name: &&&str| may_echo || differing.len() > 1 && is_free_text(first, second, name);
            let echoes = Echoes::new(
                differing.iter().filter(is_echoed).copied(),
                [first, second],
                sightings.into(),
            );
            let [first, second] = <[_; 2]>::from(sightings)
                .map(|sightings| steadiness.apply(echoes.remove_from(sightings)));
            first != second && (**source != Source::Page || later_changed_page)
        })
    }

    /// Whether a call that acts left the value somewhere else than in its own answer.
    fn shows_value(&self, position: usize, parameter: &str) -> bool {
        let call = self.calls[position];
        let changes = &call.sources[&Source::Changes];
        let is_shown = |value: &String| changes.iter().any(|change| contains(&change.text, value));
        let mut telling = scalars_in(&call.args[parameter])
            .into_iter()
            .filter(|value| value.len() >= SHORTEST_TELLING_VALUE);
        !self.only_looks && telling.any(|value| is_shown(&value))
    }
}

fn is_free_text(first: &CallFacts, second: &CallFacts, parameter: &str) -> bool {
    [first, second].iter().all(|call| {
        call.args[parameter]
            .as_str()
            .is_some_and(|text| text.contains(' '))
    })
}

/// What the first two successful calls with the same input showed in this source.
fn twins<'a>(calls: &[&'a CallFacts], source: &Source) -> Option<(&'a Sightings, &'a Sightings)> {
    let usable: Vec<&CallFacts> = calls
        .iter()
        .copied()
        .filter(|call| !call.was_refused && call.sources.contains_key(source))
        .collect();
    usable.iter().enumerate().find_map(|(position, second)| {
        let first = usable[..position]
            .iter()
            .find(|first| first.args == second.args)?;
        Some((&first.sources[source], &second.sources[source]))
    })
}

fn differing_parameters<'a>(first: &'a Value, second: &'a Value) -> BTreeSet<&'a str> {
    let names = [first, second]
        .into_iter()
        .filter_map(Value::as_object)
        .flat_map(|args| args.keys());
    names
        .filter(|name| first.get(name) != second.get(name))
        .map(String::as_str)
        .collect()
}

fn contains(text: &str, value: &str) -> bool {
    !value.is_empty()
        && words_at(&text.to_lowercase(), &value.to_lowercase())
            .next()
            .is_some()
}

impl Steadiness {
    /// `None` if the source grows with each call, or is empty once a call has had its effect.
    fn of(source: &Source, first: &Sightings, second: &Sightings) -> Option<Self> {
        if first.len() != second.len() || (*source == Source::Changes && first.is_empty()) {
            return None;
        }
        let differing_fields = |first: &Sightings, second: &Sightings| {
            first
                .symmetric_difference(second)
                .map(Sighting::field)
                .collect()
        };
        let mut steadiness = Self {
            counting: differing_fields(first, second),
            ..Self::default()
        };
        steadiness.unsteady = differing_fields(
            &steadiness.apply(first.clone()),
            &steadiness.apply(second.clone()),
        );
        Some(steadiness)
    }

    fn apply(&self, sightings: Sightings) -> Sightings {
        let steady = |sighting: Sighting| {
            let field = sighting.field();
            if self.unsteady.contains(&field) {
                return None;
            }
            if !self.counting.contains(&field) {
                return Some(sighting);
            }
            let has_digit = |token: &str| token.contains(|letter: char| letter.is_ascii_digit());
            let text = replace_tokens(&sighting.text, |token, _| {
                has_digit(token).then(String::new)
            });
            Some(Sighting { text, ..sighting })
        };
        sightings.into_iter().filter_map(steady).collect()
    }
}

/// Where two calls may only repeat their input.
#[derive(Default)]
struct Echoes {
    /// The values that are taken out of every text.
    values: Vec<String>,
    /// The paths that are left out whole: those named like the parameter, and those that repeat a value which only
    /// one call was given, since the wording around it came with it.
    paths: BTreeSet<String>,
}

impl Echoes {
    fn new<'a>(
        parameters: impl Iterator<Item = &'a str>,
        calls: [&CallFacts; 2],
        sightings: [&Sightings; 2],
    ) -> Self {
        let mut echoes = Self::default();
        for parameter in parameters {
            let given: Vec<&Value> = calls
                .iter()
                .filter_map(|call| call.args.get(parameter))
                .collect();
            let values: Vec<String> = given.iter().flat_map(|value| scalars_in(value)).collect();
            let is_echo = |sighting: &&Sighting| {
                let is_named_so = sighting.path.ends_with(&format!("/{parameter}"))
                    && sighting.field() == sighting.path;
                is_named_so
                    || (given.len() == 1
                        && values.iter().any(|value| contains(&sighting.text, value)))
            };
            let repeating = sightings.into_iter().flatten().filter(is_echo);
            echoes.paths.extend(repeating.map(Self::place_of));
            echoes
                .values
                .extend(values.iter().map(|value| value.to_lowercase()));
        }
        echoes
    }

    /// The texts of a page have no path, so each is a place of its own.
    fn place_of(sighting: &Sighting) -> String {
        if sighting.path.is_empty() {
            &sighting.text
        } else {
            &sighting.path
        }
        .clone()
    }

    fn remove_from(&self, sightings: &Sightings) -> Sightings {
        let without_values = |sighting: &Sighting| {
            let mut text = sighting.text.to_lowercase();
            for value in self.values.iter().filter(|value| !value.is_empty()) {
                let spans: Vec<_> = words_at(&text, value).collect();
                spans
                    .into_iter()
                    .rev()
                    .for_each(|span| text.replace_range(span, ""));
            }
            Sighting {
                path: sighting.path.clone(),
                text,
            }
        };
        let kept = sightings
            .iter()
            .filter(|sighting| !self.paths.contains(&Self::place_of(sighting)));
        kept.map(without_values)
            .filter(|sighting| !sighting.text.is_empty())
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{testing::call, trace::observe};

    /// Each call of a reading tool as its input and its answer.
    fn proof(calls: &[(Value, Value)]) -> Option<Vec<usize>> {
        let record =
            |(args, answer): &(Value, Value)| call("find_beds", args.clone(), answer.clone());
        let records: Vec<_> = calls.iter().map(record).collect();
        Influence::new(&observe(&records)).proof_for("crop", false)
    }

    #[test]
    fn other_rows_prove_a_parameter() {
        let calls = [
            (json!({}), json!({"beds": [{"id": 1}, {"id": 2}]})),
            (json!({"crop": "Kale"}), json!({"beds": [{"id": 2}]})),
        ];
        assert_eq!(proof(&calls), Some(vec![0, 1]));
    }

    #[test]
    fn an_echo_proves_nothing() {
        let in_a_field = [
            (json!({}), json!({"crop": null, "beds": [1]})),
            (
                json!({"crop": "Kale"}),
                json!({"crop": "Kale", "beds": [1]}),
            ),
            (
                json!({"crop": "Leek"}),
                json!({"crop": "Leek", "beds": [1]}),
            ),
        ];
        let in_prose = [
            (json!({}), json!("Showing all beds.")),
            (
                json!({"crop": "Kale"}),
                json!("Showing all beds. Filter: KALE."),
            ),
            (
                json!({"crop": "Leek"}),
                json!("Showing all beds. Filter: LEEK."),
            ),
        ];
        assert_eq!((proof(&in_a_field), proof(&in_prose)), (None, None));
    }

    #[test]
    fn what_differs_between_equal_calls_proves_nothing() {
        let answer = |request: u8| json!({"request": request, "beds": [1]});
        let calls = [
            (json!({}), answer(7)),
            (json!({"crop": "Kale"}), answer(8)),
            (json!({}), answer(9)),
        ];
        assert_eq!(proof(&calls), None);
    }

    #[test]
    fn a_value_that_finds_nothing_proves_nothing() {
        let calls = [
            (json!({}), json!({"beds": [1]})),
            (json!({"crop": "Statuses"}), json!({"beds": []})),
        ];
        assert_eq!(proof(&calls), None);
    }

    #[test]
    fn calls_that_differ_in_more_prove_nothing() {
        let calls = [
            (json!({}), json!({"beds": [1, 2]})),
            (json!({"crop": "Kale", "wet": true}), json!({"beds": [2]})),
        ];
        assert_eq!(proof(&calls), None);
    }
}
