//! `paths: { alike: true }`: compares what one path did with what another did.
//!
//! Two paths are alike if they leave the same page at the same address, send the same requests that
//! act, and store the same values. Times, tokens and ids that a path has just made may differ.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    iter::once,
};

use serde_json::{Value, json};
use url::Url;

use super::changing_values::transcript_scrubber;
use crate::{
    behaviour::{
        Present, Times, flat_json, is_number, looks_random, marks_id, replace_tokens,
        without_numbers, without_tokens,
    },
    driver::Wait,
    model::{
        Failure, FailureKind, Fallible, Item, PageChange, Place, Request, StepOutcome,
        page_changes, result_view, web_url, words,
    },
    scenario::{PlannedRun, Scenario},
    steps::{Context, one_frame},
};

const LISTED_DIFFERENCES: usize = 20;

/// The page at one end of a `paths` block.
#[derive(Clone, Default)]
pub struct PageState {
    items: Vec<Item>,
    address: String,
}

/// What one path did in one `paths` block.
#[derive(Clone, Default)]
pub struct PathStates {
    place: Option<Place>,
    first_step: usize,
    before: PageState,
    after: PageState,
    /// The path ended with a `fill` or a `select`, so what it typed is its effect, and not only
    /// its input.
    ended_typing: bool,
    /// Its requests that act, and what it stored, as sorted lines.
    writes: Vec<String>,
    /// The words that were on the page before it, or in its steps. An id among them is not new.
    known: HashSet<String>,
    /// Only a server's counter goes on from one run to the next.
    has_server: bool,
}

/// What the reading of a path needs of its run.
pub struct PathReader<'a> {
    pub context: &'a Context,
    pub scenario: &'a Scenario,
    pub steps: &'a [StepOutcome],
    pub present: Present,
}

impl PathReader<'_> {
    pub async fn begin(&self, place: Option<Place>) -> Fallible<PathStates> {
        Ok(PathStates {
            place,
            first_step: self.steps.len(),
            before: self.read_page().await?,
            has_server: self.scenario.shared_servers().next().is_some(),
            ..PathStates::default()
        })
    }

    pub async fn end(&self, states: &mut PathStates) -> Fallible {
        let own_steps = &self.steps[states.first_step..];
        states.ended_typing = own_steps
            .last()
            .is_some_and(|step| ["fill", "select"].contains(&step.step.as_str()));
        states.after = self.read_page().await?;
        self.context.in_time(self.context.read_effects()).await?;
        states.writes = self.writes(states.first_step);
        let shown = states
            .before
            .items
            .iter()
            .flat_map(|item| once(&item.text).chain(item.properties.values()));
        for text in shown
            .chain(own_steps.iter().map(|step| &step.summary))
            .chain([&states.before.address])
        {
            states.known.extend(
                text.split(|letter: char| !letter.is_alphanumeric() && letter != '-')
                    .map(String::from),
            );
        }
        Ok(())
    }

    /// With nothing hovered or focused.
    async fn read_page(&self) -> Fallible<PageState> {
        let context = self.context;
        context.settle_fully(Wait::ForAction).await?;
        context
            .in_time(context.page.clear_hover_and_focus())
            .await?;
        context.unsettle();
        context.in_time(context.settle()).await?;
        let mut items = context.in_time(context.read_content()).await?;
        let top = one_frame(context, None).await?;
        let mut address = web_url(&top.url).map_or(top.url, telling_address);
        let texts = items.iter_mut().flat_map(|item| {
            [&mut item.label, &mut item.text, &mut item.style]
                .into_iter()
                .chain(item.properties.values_mut())
        });
        self.hide_changing(texts.chain([&mut address]));
        Ok(PageState { items, address })
    }

    fn writes(&self, first_step: usize) -> Vec<String> {
        let effects = self.context.journal.borrow().effects(
            first_step..=usize::MAX,
            &self.context.page.observation().requests,
        );
        let describe = |request: &Request| {
            let body = request
                .body_value()
                .map(without_tokens)
                .filter(|body| *body != json!({}));
            format!(
                "request: {} {} {}",
                request.method,
                request.url,
                body.map(|body| flat_json(&as_texts(body)))
                    .unwrap_or_default()
            )
        };
        let stored: BTreeMap<&String, &String> = effects
            .activity
            .storage
            .iter()
            .filter_map(|change| Some((&change.place, change.value.as_ref()?)))
            .collect();
        let stored = stored
            .into_iter()
            .filter(|(_, value)| !["(removed)", ""].contains(&value.as_str()))
            .map(|(place, value)| format!("storage: {place} = {value}"));
        let mut lines: Vec<String> = effects
            .requests
            .iter()
            .filter(|request| request.acts())
            .map(describe)
            .chain(stored)
            .collect();
        self.hide_changing(lines.iter_mut());
        lines.sort();
        lines
    }

    fn hide_changing<'t>(&self, texts: impl Iterator<Item = &'t mut String>) {
        let scrubber = transcript_scrubber(self.scenario, &self.context.variables(), &[]);
        let mut times = Times::new(self.present.clone());
        texts
            .for_each(|text| *text = without_numbers(&times.replace(&scrubber.mask(text.clone()))));
    }
}

/// A form that is sent by GET also leaves its blank fields and its token in the address.
fn telling_address(mut url: Url) -> String {
    let is_telling = |(name, value): &(String, String)| {
        !value.is_empty() && !words::REQUEST_TOKENS.occur_in(name)
    };
    let pairs: BTreeSet<(String, String)> =
        url.query_pairs().into_owned().filter(is_telling).collect();
    url.set_query(None);
    if !pairs.is_empty() {
        url.query_pairs_mut().extend_pairs(pairs);
    }
    url.as_str().trim_end_matches('#').into()
}

/// A form sends every value as text, so `{"n": 1}` and `n=1` are the same request.
fn as_texts(body: Value) -> Value {
    match body {
        Value::Object(fields) => fields
            .into_iter()
            .map(|(key, field)| (key, as_texts(field)))
            .collect(),
        Value::Array(items) => items.into_iter().map(as_texts).collect(),
        scalar => result_view::as_text(&scalar).into(),
    }
}

impl PathStates {
    fn without_new_ids(&self, text: &str) -> String {
        replace_tokens(text, |token, before| {
            let is_counted =
                is_number(token) && marks_id(before) && (self.has_server || token.len() > 4);
            ((is_counted || looks_random(token)) && !self.known.contains(token))
                .then(|| "<id>".into())
        })
    }

    fn reads_as(&self, own: &str, other: &Self, theirs: &str) -> bool {
        own == theirs || self.without_new_ids(own) == other.without_new_ids(theirs)
    }

    /// Whether the path changed the value of this field.
    fn has_set(&self, field: &Item) -> bool {
        let values = |page: &PageState| {
            Vec::from_iter(
                page.items
                    .iter()
                    .filter(|item| item.label == field.label)
                    .map(|item| item.properties.get("value").cloned()),
            )
        };
        values(&self.before) != values(&self.after)
    }

    /// Each way in which `actual` differs from this path.
    fn differences(&self, actual: &Self, is_other_mode: bool) -> Vec<String> {
        // A page may greet a browser with no WebMCP differently. That is not the path's doing.
        let from_the_start = if is_other_mode {
            page_changes(&self.before.items, &actual.before.items)
        } else {
            Vec::new()
        };
        let is_harmless = |change: &PageChange| match change {
            // What a person typed stays in the field, and a tool need not put it there.
            PageChange::Property { item, name, .. }
                if name == "value"
                    && item.typed
                    && !actual.ended_typing
                    && !(self.has_set(item) && actual.has_set(item)) =>
            {
                true
            }
            PageChange::Property { before, after, .. } => self.reads_as(before, actual, after),
            PageChange::Text { item, before } => self.reads_as(before, actual, &item.text),
            _ => false,
        };
        let changes = page_changes(&self.after.items, &actual.after.items);
        let mut lines: Vec<String> = changes
            .iter()
            .filter(|change| !from_the_start.contains(change) && !is_harmless(change))
            .map(|change| format!("page: {change}"))
            .collect();
        if !self.reads_as(&self.after.address, actual, &actual.after.address) {
            lines.push(format!(
                "address: {} → {}",
                self.after.address, actual.after.address
            ));
        }
        let mut extra: Vec<&String> = actual.writes.iter().collect();
        for write in &self.writes {
            match extra
                .iter()
                .position(|other| self.reads_as(write, actual, other))
            {
                Some(position) => drop(extra.remove(position)),
                None => lines.push(format!("- {write}")),
            }
        }
        lines.extend(extra.into_iter().map(|write| format!("+ {write}")));
        lines
    }
}

pub fn compare_paths(
    first: &PlannedRun,
    expected: &[PathStates],
    run: &PlannedRun,
    actual: &[PathStates],
) -> Fallible {
    for (expected, actual) in expected.iter().zip(actual) {
        let mut lines = expected.differences(actual, first.mode != run.mode);
        lines.retain(|line| {
            !run.scenario
                .ignore_effects
                .iter()
                .any(|part| line.contains(part))
        });
        if !lines.is_empty() {
            let [first, this] =
                [first, run].map(|run| run.path.map(|path| path.to_string()).unwrap_or_default());
            let failure = Failure::new(
                FailureKind::PathsDiffer,
                format!(
                    "the path by {this} leaves the page in another state than the path by \
                     {first}; from {first} to {this}:"
                ),
            )
            .with_details(lines.into_iter().take(LISTED_DIFFERENCES))
            .with_help(
                "make the tool and the screen share their code; hide what may differ with \
                 `redact` or `ignore_effects`",
            );
            return Err(failure.at(actual.place.clone().unwrap_or_default()));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(address: &str, writes: &[&str]) -> PathStates {
        PathStates {
            after: PageState {
                address: address.into(),
                items: Vec::new(),
            },
            writes: writes.iter().map(ToString::to_string).collect(),
            known: ["7".into(), "8".into()].into(),
            has_server: true,
            ..PathStates::default()
        }
    }

    fn are_alike(left: &PathStates, right: &PathStates) -> bool {
        left.differences(right, false).is_empty()
    }

    #[test]
    fn new_ids_may_differ() {
        assert!(are_alike(
            &path("/orders/101", &[r#"POST /a {"id": "k7Qx92mZpL04vTn8"}"#]),
            &path("/orders/102", &[r#"POST /a {"id": "9f86d081884c7d65"}"#])
        ));
    }

    #[test]
    fn another_row_that_was_there_before_may_not() {
        assert!(!are_alike(&path("/orders/7", &[]), &path("/orders/8", &[])));
        assert!(!are_alike(
            &path("/orders/101", &[]),
            &path("/orders/undefined", &[])
        ));
    }

    #[test]
    fn a_missing_a_repeated_or_another_request_is_a_difference() {
        let pay = r#"POST /pay {"total": "10"}"#;
        for other in [&[][..], &[pay, pay], &[r#"POST /pay {"total": "99"}"#]] {
            assert!(
                !are_alike(&path("/", &[pay]), &path("/", other)),
                "{other:?}"
            );
        }
    }

    #[test]
    fn a_typed_value_may_be_missing_from_the_tool_s_path_but_not_be_another() {
        let field = |value: &str, typed| {
            vec![Item {
                label: "textbox".into(),
                properties: [("value".into(), value.into())].into(),
                typed,
                ..Item::default()
            }]
        };
        let leaving = |value, typed| PathStates {
            before: PageState {
                items: field("", false),
                address: String::new(),
            },
            after: PageState {
                items: field(value, typed),
                address: String::new(),
            },
            ..PathStates::default()
        };
        assert!(are_alike(&leaving("", false), &leaving("Sow", true)));
        assert!(!are_alike(
            &leaving("undefined", false),
            &leaving("Sow", true)
        ));
    }
}
