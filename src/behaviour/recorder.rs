//! Writes what each step of a run did, as the lines of its transcript.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::{Value, json};

use super::{
    ids::{Ids, MadeUp, is_number, replace_tokens},
    relevance::{CallValues, Optional, Relevance},
    rows::{is_id_key, payload},
    symbols::without_numbers,
    times::{Present, Times},
    value_changes::{flat_json, value_changes},
};
use crate::{
    model::{
        CallRecord, Change, Delta, Effects, Fact, FactKind, Request, StepOutcome, result_view,
        words,
    },
    secrets::Scrubber,
};

/// What a scenario says about how its behaviour is recorded.
#[derive(Debug, Clone, Default)]
pub struct RecordingRules {
    /// Its `keep_effects`.
    pub keep: Option<Vec<String>>,
    pub made_up: Vec<MadeUp>,
}

/// One step, as the transcript has it.
#[derive(Debug, Clone, Default)]
pub struct RecordedStep {
    /// The answer, unless `answer_changes` tells it.
    pub result: Option<Value>,
    /// How a reading tool's answer differs from its last one to the same input.
    pub answer_changes: Option<Vec<String>>,
    pub errors: Vec<String>,
    pub events: Vec<String>,
    /// Changes to the page, and then requests and storage.
    pub effects: Vec<String>,
    /// It changed a text, a state or a row that is recorded, and not only showed a notice.
    pub shows_on_page: bool,
    pub left_out: Vec<Optional>,
}

/// What `effects: behaviour` has made of a run.
#[derive(Clone, Default)]
pub struct Recording {
    /// One for each step of the run.
    pub steps: Vec<RecordedStep>,
    /// The times that were taken for made-up ones.
    pub hidden_times: HashSet<String>,
}

/// Takes a run's steps in order.
pub struct Recorder<'a> {
    rules: &'a RecordingRules,
    /// It comes first, so that no symbol can break a secret in two.
    scrubber: &'a Scrubber,
    has_server: bool,
    ids: Ids,
    pub times: Times,
    values: CallValues,
    /// The last answer to each reading call, and the last value of each place in storage.
    answers: HashMap<String, Value>,
    stored: HashMap<String, Value>,
    seen_notices: HashSet<String>,
    has_called: bool,
}

impl<'a> Recorder<'a> {
    pub fn new(
        rules: &'a RecordingRules,
        scrubber: &'a Scrubber,
        present: Present,
        has_server: bool,
    ) -> Self {
        Self {
            rules,
            scrubber,
            has_server,
            ids: Ids::new(rules.made_up.clone()),
            times: Times::new(present),
            values: CallValues::default(),
            answers: HashMap::new(),
            stored: HashMap::new(),
            seen_notices: HashSet::new(),
            has_called: false,
        }
    }

    /// Comes before the step that begins the call, since its answer says which values are ids.
    pub fn begin_call(&mut self, call: &CallRecord, written: &str) {
        self.has_called = true;
        self.ids.begin_call(call, written);
        self.times.given += &call.args.to_string();
        let answer = call.result().map(payload).unwrap_or_default();
        answer
            .as_str()
            .or(answer["message"].as_str())
            .into_iter()
            .for_each(|text| self.ids.learn_from_text(text));
        let [args, answer] =
            [&call.args, &answer].map(|value| self.value(value.clone(), &call.tool.name));
        self.values.begin_call(&args, &answer);
    }

    /// `answered` is the call whose answer the step got.
    pub fn record(
        &mut self,
        step: &StepOutcome,
        answered: Option<&CallRecord>,
        effects: &Effects,
    ) -> RecordedStep {
        effects
            .address()
            .into_iter()
            .for_each(|address| self.ids.learn_from_address(address, self.has_server));
        let mut recorded = RecordedStep::default();
        let result = self.scrubber.mask(step.output.clone()).into_inner().result;
        if let Some(result) = result.map(|result| {
            self.value(
                payload(&result),
                answered.map_or("", |call| &call.tool.name),
            )
        }) {
            let reading = answered
                .filter(|call| call.is_of_reader())
                .map(|call| format!("{} {}", call.tool.name, call.args));
            match reading.and_then(|key| self.answers.insert(key, result.clone())) {
                Some(earlier) => {
                    recorded.answer_changes = Some(value_changes("", &earlier, &result))
                }
                None => recorded.result = Some(result),
            }
        }
        recorded.errors = step
            .output
            .errors
            .iter()
            .map(|error| self.text(error, false))
            .collect();
        // Which tools a page has is the business of a `tools` step, or every scenario would fail on a new one.
        let is_other_page = effects.navigated() || effects.opened_another_page();
        let events = step
            .events
            .iter()
            .filter(|event| !is_other_page || !event.starts_with("tools "));
        recorded.events = events.map(|event| self.text(event, false)).collect();
        let leads_to_first_call =
            is_other_page && step.step == "click" && self.rules.keep.is_some() && !self.has_called;
        if !["open", "back", "tab"].contains(&step.step.as_str()) && !leads_to_first_call {
            self.record_effects(effects, step.step == "reload", &mut recorded);
        }
        self.times.step += 1;
        recorded
    }

    /// After a reload the page is compared with itself, which shows what was not stored.
    fn record_effects(&mut self, effects: &Effects, is_reload: bool, recorded: &mut RecordedStep) {
        let changes = self.page_changes(effects, is_reload);
        let requests: Vec<(&Request, String)> = effects
            .requests
            .iter()
            .filter(|request| request.acts())
            .map(|request| (request, self.request_line(request)))
            .collect();
        let mut relevance = Relevance {
            keep: self.rules.keep.as_deref(),
            values: &self.values,
            is_new_page: !is_reload && effects.opened_another_page(),
            left_out: Vec::new(),
        };
        let mut changes: Vec<Change> = changes
            .into_iter()
            .filter_map(|change| relevance.apply(change))
            .collect();
        changes.dedup_by(|change, earlier| {
            change == earlier
                && change
                    .fact()
                    .is_some_and(|fact| fact.kind == FactKind::ComputedStyle)
        });
        recorded.shows_on_page = changes.iter().any(|change| !change.is_notice());
        recorded
            .effects
            .extend(changes.iter().map(|change| format!("page: {change}")));
        // Analytics go by POST too, so a scenario with `keep_effects` names those that are its own.
        let mut lines: Vec<String> = requests
            .into_iter()
            .filter(|(request, line)| {
                request.method != "POST" || relevance.keeps(optional_request(line))
            })
            .map(|(_, line)| line)
            .collect();
        // Requests race with each other, so their order is left out. Their number is not.
        lines.sort_by_cached_key(|line| without_numbers(line));
        recorded
            .effects
            .extend(lines.into_iter().map(|line| format!("request: {line}")));
        recorded.left_out = relevance.left_out;
        let storage = self.storage_lines(effects);
        recorded
            .effects
            .extend(storage.into_iter().filter(|_| !is_reload));
    }

    fn page_changes(&mut self, effects: &Effects, is_reload: bool) -> Vec<Change> {
        for notice in effects
            .changes
            .iter()
            .filter(|change| change.is_notice())
            .filter_map(Change::fact)
        {
            self.ids.learn_from_text(&notice.value);
        }
        let mut changes: Vec<Change> = effects
            .changes
            .iter()
            .filter_map(|change| self.with_symbols(change.clone()))
            .collect();
        // Whether a notice that was seen before shows as new again depends on when it went, and on
        // how the notices beside it move. So each text is recorded once.
        changes.retain(|change| {
            let text = change.fact().filter(|_| change.is_notice());
            text.is_none_or(|notice| self.seen_notices.insert(notice.value.clone()) && !is_reload)
        });
        changes
    }

    /// `None` if only a made-up value changed, as when a minute passes.
    fn with_symbols(&mut self, mut change: Change) -> Option<Change> {
        let mut texts: Vec<(&mut String, bool)> = change
            .place
            .iter_mut()
            .map(|place| (&mut place.name, false))
            .collect();
        match &mut change.delta {
            Delta::Added(fact) | Delta::Removed(fact) => texts.extend(texts_of(fact)),
            Delta::Changed { fact, before } => {
                texts.extend([(before, is_of_id(fact))].into_iter().chain(texts_of(fact)))
            }
            Delta::SectionAdded(section, facts) => texts.extend(
                [(&mut section.name, false)]
                    .into_iter()
                    .chain(facts.iter_mut().flat_map(texts_of)),
            ),
            Delta::SectionRemoved(section) | Delta::PlaceholderRemoved(section) => {
                texts.push((&mut section.name, false))
            }
            Delta::Reordered(names) => texts.extend(names.iter_mut().map(|name| (name, false))),
        }
        texts
            .into_iter()
            .for_each(|(text, is_id)| *text = self.text(text, is_id));
        let is_unchanged =
            matches!(&change.delta, Delta::Changed { fact, before } if fact.value == *before);
        (!is_unchanged).then_some(change)
    }

    fn request_line(&mut self, request: &Request) -> String {
        self.ids.learn_from_address(&request.url, false);
        let line = self
            .text(&request.to_string(), false)
            .replace("{{sites.main}}", "");
        match request.body_value().map(without_tokens) {
            Some(body) if body != json!({}) => {
                format!("{line} {}", flat_json(&self.value(body, "request")))
            }
            _ => line,
        }
    }

    fn storage_lines(&mut self, effects: &Effects) -> Vec<String> {
        let latest: BTreeMap<&String, &Option<String>> = effects
            .activity
            .storage
            .iter()
            .map(|change| (&change.place, &change.value))
            .collect();
        let mut lines = Vec::new();
        for (place, value) in latest {
            let place = self.text(place, false);
            let Some(value) = value else {
                lines.push(format!("storage: {place} changed"));
                continue;
            };
            let value = self.value(
                result_view::as_structure(value).unwrap_or(value.as_str().into()),
                "storage",
            );
            match self.stored.insert(place.clone(), value.clone()) {
                Some(earlier) => lines.extend(
                    value_changes("", &earlier, &value)
                        .iter()
                        .map(|change| format!("storage: {place}: {change}")),
                ),
                None => lines.push(format!("storage: {place} = {}", flat_json(&value))),
            }
        }
        lines
    }

    fn text(&mut self, text: &str, is_id: bool) -> String {
        let masked = self.scrubber.mask(text.to_owned());
        self.times
            .replace(&self.ids.replace_in_text(&masked, is_id))
    }

    fn value(&mut self, value: Value, kind: &str) -> Value {
        let mut value = self.scrubber.mask(value).into_inner();
        self.ids.replace_in_value(&mut value, kind);
        self.replace_texts(value)
    }

    fn replace_texts(&mut self, value: Value) -> Value {
        match value {
            Value::String(text) => self
                .times
                .replace(&self.ids.replace_in_text(&text, false))
                .into(),
            Value::Number(ref number) => Some(self.times.replace(&number.to_string()))
                .filter(|text| text.starts_with('<'))
                .map_or(value, Value::from),
            Value::Array(items) => items
                .into_iter()
                .map(|item| self.replace_texts(item))
                .collect(),
            Value::Object(fields) => fields
                .into_iter()
                .map(|(key, field)| {
                    (
                        self.ids.replace_in_text(&key, false),
                        self.replace_texts(field),
                    )
                })
                .collect(),
            _ => value,
        }
    }
}

fn is_of_id(fact: &Fact) -> bool {
    fact.subject.starts_with("column") && (is_id_key(&fact.subject) || fact.subject.contains('#'))
}

fn texts_of(fact: &mut Fact) -> [(&mut String, bool); 2] {
    let is_id = is_of_id(fact);
    [(&mut fact.subject, false), (&mut fact.value, is_id)]
}

/// Its key is its method and its path.
fn optional_request(line: &str) -> Optional {
    let line = without_numbers(line);
    let key = line.split(['?', '(']).next().unwrap_or_default().trim_end();
    Optional {
        key: replace_tokens(key, |token, before| {
            (is_number(token) && before.ends_with('/')).then(|| "<id>".into())
        }),
        slot: "request".into(),
        value: String::new(),
        kind: None,
        is_new_content: false,
    }
}

/// A body without its CSRF tokens and the like.
pub fn without_tokens(mut body: Value) -> Value {
    if let Value::Object(fields) = &mut body {
        fields.retain(|key, _| !words::REQUEST_TOKENS.occur_in(key) && key != "_token");
    }
    body
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        behaviour::outline_changes,
        testing::{call, outline, present, step_of},
    };

    fn record(calls: &[CallRecord]) -> Vec<RecordedStep> {
        let (rules, scrubber) = (RecordingRules::default(), Scrubber::default());
        let mut recorder = Recorder::new(&rules, &scrubber, present(), true);
        let record = |call| {
            recorder.begin_call(call, "");
            recorder.record(&step_of(call), Some(call), &call.effects)
        };
        calls.iter().map(record).collect()
    }

    fn sending(requests: &[(&str, &str, &str)]) -> Vec<String> {
        let mut pay = call("pay", json!({}), json!("done"));
        let request = |(method, url, body): &(&str, &str, &str)| Request {
            method: (*method).into(),
            url: format!("http://a.test{url}"),
            body: Some((*body).into()),
            status: Some(200),
            ..Request::default()
        };
        pay.effects.requests = requests.iter().map(request).collect();
        record(&[pay]).remove(0).effects
    }

    #[test]
    fn a_notice_that_shows_again_beside_a_later_one_is_not_recorded_again() {
        let showing = |texts: &[&str]| {
            let toasts = texts.iter().map(|text| format!("<p notice=''>{text}</p>"));
            let mut save = call("save", json!({}), json!("done"));
            save.effects.changes = outline_changes(
                &outline("<div/>"),
                &outline(&format!("<div>{}</div>", toasts.collect::<String>())),
            );
            save
        };
        let steps = record(&[
            showing(&["Gone"]),
            showing(&["Saved"]),
            showing(&["Full", "Gone"]),
        ]);
        assert_eq!(steps[2].effects, [r#"page: notice: "Full""#]);
    }

    #[test]
    fn a_request_that_acts_is_recorded_each_time_and_without_its_token() {
        let lines = sending(&[("POST", "/pay", "csrf_token=abc&total=10"); 2]);
        assert_eq!(
            lines,
            [r#"request: POST http://a.test/pay (200) {"total": "10"}"#; 2]
        );
    }

    #[test]
    fn reads_and_telemetry_are_left_out() {
        assert!(sending(&[("GET", "/cart", ""), ("POST", "/analytics", "{}")]).is_empty());
    }

    #[test]
    fn a_reading_tool_s_second_answer_is_told_as_what_changed() {
        let total = |total: u8| {
            call(
                "get_total",
                json!({}),
                json!({"total": total, "unit": "kg"}),
            )
        };
        let steps = record(&[total(1), total(1), total(2)]);
        assert!(steps[0].result.is_some());
        assert_eq!(
            [
                steps[1].answer_changes.clone().unwrap(),
                steps[2].answer_changes.clone().unwrap()
            ],
            [vec![], vec!["total: 1 → 2"]]
        );
    }

    #[test]
    fn a_stored_value_is_told_whole_once_and_then_as_what_changed() {
        let storing = |value: &str| {
            let mut save = call("save", json!({}), json!("done"));
            save.effects
                .activity
                .storage
                .push(crate::model::StorageChange {
                    place: "cart".into(),
                    value: Some(value.into()),
                });
            save
        };
        let steps = record(&[storing(r#"{"a":1,"b":1}"#), storing(r#"{"a":1,"b":2}"#)]);
        assert_eq!(
            [&steps[0].effects[0], &steps[1].effects[0]],
            [
                r#"storage: cart = {"a": 1, "b": 1}"#,
                "storage: cart: b: 1 → 2"
            ]
        );
    }

    #[test]
    fn a_minute_that_passes_is_no_change() {
        let mut wait = call("wait", json!({}), json!("done"));
        let age =
            |minutes: u8| crate::testing::outline(&format!("<p>opened {minutes} minutes ago</p>"));
        wait.effects.changes = crate::behaviour::outline_changes(&age(3), &age(4));
        assert!(record(&[wait])[0].effects.is_empty());
    }
}
