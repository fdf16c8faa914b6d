//! Turns the steps of a run into a trace.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexSet;
use regex::Regex;
use serde_json::{Map, Value, json};

use super::{
    answer::{Payload, abridged},
    entry::{Entry, EntryKind, TracedStep, Weight, rewritten},
    page_data::{CallValues, RunStep},
    page_entries::page_entries,
    placeholder::escape,
    write::{entry_line, lead},
};
use crate::{
    model::{
        CallRecord, Effects, Request, ResultPath, SiteUrls, StepOutcome, is_a_time, result_view,
        text,
    },
    secrets::{Masks, Scrubber, Secret, is_csrf_token, redact_result},
};

/// In format 1, a longer result is recorded by its size and checksum.
const LONGEST_PLAIN_RESULT: usize = 64 << 10;

/// What a scenario's `made_up` names.
#[derive(Debug, Clone)]
pub enum MadeUp {
    Path(ResultPath),
    /// Its first group is the value, if it has one.
    Pattern(Regex),
}

const MADE_UP: &str = "[made up]";

/// Hides what the scenario and the secrets ask for, in each value on its way into a trace.
pub struct Recorder<'a> {
    scrubber: &'a Scrubber,
    made_up: &'a [MadeUp],
    ignored: &'a [String],
    /// The texts that the paths of `made_up` found in the answers, wherever else they show.
    made_up_texts: Masks,
}

/// The steps of a scenario without `effects`.
pub fn plain_steps(steps: &[StepOutcome], scrubber: &Scrubber) -> Vec<TracedStep> {
    let mut tool = None;
    let record = |step: &StepOutcome| {
        let step = scrubber.mask(step.clone());
        tool = step.output.called_tool.clone().or(tool.take());
        let result = step
            .output
            .result
            .iter()
            .map(|result| match result.to_string() {
                json if json.len() <= LONGEST_PLAIN_RESULT => {
                    Entry::new(EntryKind::Answer, result.clone())
                }
                json => line(&format!(
                    "result: {} bytes, checksum {}",
                    json.len(),
                    text::checksum(&json)
                )),
            });
        TracedStep {
            title: title(&step),
            entries: output_entries(&step, result.collect()),
            tool: tool.clone(),
            page_texts: Vec::new(),
        }
    };
    steps
        .iter()
        .filter(|step| step.is_recorded())
        .map(record)
        .collect()
}

fn title(step: &StepOutcome) -> String {
    text::one_line(&step.title())
}

fn line(text: &str) -> Entry {
    Entry::new(EntryKind::Line, text::one_line(text).trim_end())
}

/// What every snapshot holds of a step, in the order of format 1.
fn output_entries(
    StepOutcome { output, events, .. }: &StepOutcome,
    answer: Vec<Entry>,
) -> Vec<Entry> {
    let mut entries = Vec::new();
    if let Some(tools) = &output.tools {
        entries.extend(tools.is_empty().then(|| line("no tools")));
        for tool in tools {
            let frame = if tool.frame.top {
                String::new()
            } else {
                format!(" in {}", tool.frame.url)
            };
            entries.push(Entry::new(
                EntryKind::Tool(text::one_line(&format!("{}{frame}", tool.name))),
                tool.contract(),
            ));
        }
    }
    entries.extend(
        output
            .listed
            .as_ref()
            .map(|names| line(&format!("lists: {}", text::list(names)))),
    );
    entries.extend(
        output
            .http_status
            .map(|status| line(&format!("status: {status}"))),
    );
    entries.extend(
        output
            .recording
            .iter()
            .map(|entry| Entry::new(EntryKind::Recording, entry.clone())),
    );
    entries.extend(
        output
            .registered
            .map(|count| line(&format!("registered: {count}"))),
    );
    entries.extend(answer);
    entries.extend(
        output
            .errors
            .iter()
            .map(|error| Entry::new(EntryKind::Error, text::one_line(error).trim_end())),
    );
    entries.extend(output.tree.iter().flatten().map(|node| line(&node.line())));
    entries.extend(events.iter().map(|event| line(event)));
    entries
}

impl<'a> Recorder<'a> {
    pub fn new(
        scrubber: &'a Scrubber,
        made_up: &'a [MadeUp],
        ignored: &'a [String],
        calls: &[CallRecord],
    ) -> Self {
        let paths = made_up.iter().filter_map(|entry| {
            if let MadeUp::Path(path) = entry {
                Some(path)
            } else {
                None
            }
        });
        let found = calls
            .iter()
            .filter_map(CallRecord::result)
            .flat_map(|result| paths.clone().flat_map(|path| path.find(result)));
        let texts: IndexSet<String> = found
            .map(|value| result_view::as_text(&value).into())
            .collect();
        let labelled = texts
            .iter()
            .zip(1..)
            .map(|(text, number)| Secret::new(text, format!("[made up {number}]")));
        Self {
            scrubber,
            made_up,
            ignored,
            made_up_texts: Masks::new(&Vec::from_iter(labelled), &SiteUrls::new()),
        }
    }

    pub fn text(&self, text: &str) -> String {
        self.hide_made_up(&self.scrubber.mask(text.to_owned()))
    }

    fn hide_made_up(&self, text: &str) -> String {
        let mut text = self.made_up_texts.apply(text).into_owned();
        for entry in self.made_up {
            if let MadeUp::Pattern(pattern) = entry {
                let spans: Vec<_> = pattern
                    .captures_iter(&text)
                    .map(|found| found.get(1).unwrap_or(found.get_match()).range())
                    .collect();
                spans
                    .into_iter()
                    .rev()
                    .for_each(|span| text.replace_range(span, MADE_UP));
            }
        }
        escape(&text)
    }

    /// `value` has been masked already.
    fn value(&self, value: &Value) -> Value {
        let mut value = value.clone();
        for entry in self.made_up {
            if let MadeUp::Path(path) = entry {
                for pointer in path.pointers(&value) {
                    let Some(found) = value.pointer_mut(&pointer) else {
                        continue;
                    };
                    // A text that is long enough to be known elsewhere gets its number below.
                    let gets_number = found
                        .as_str()
                        .is_some_and(|text| self.made_up_texts.apply(text) != text);
                    if !found.is_null() && !gets_number {
                        *found = MADE_UP.into();
                    }
                }
            }
        }
        rewritten(&value, &mut |text| self.hide_made_up(text))
    }

    fn masked_value(&self, value: Value) -> Value {
        self.value(&self.scrubber.mask(value))
    }

    /// One traced step for each of `steps`, also for those that a snapshot leaves out.
    pub fn trace_steps(&self, steps: &[RunStep]) -> Vec<TracedStep> {
        let values: Vec<CallValues> = steps.iter().map(|step| self.values_of(step.call)).collect();
        let pages = page_entries(steps, &values, &|text| self.text(text));
        let mut earlier_answers = HashMap::new();
        let mut traced = Vec::new();
        for ((step, values), page) in steps.iter().zip(&values).zip(pages) {
            let outcome = self.masked_outcome(step);
            let page_texts = if page.is_empty() {
                Vec::new()
            } else {
                self.page_texts(&step.effects)
            };
            let mut entries = self.answer_entries(&outcome, &mut earlier_answers);
            entries.extend(self.other_output(&outcome));
            entries.extend(page);
            if step.shows_effects() && outcome.step != "reload" {
                entries.extend(self.requests(&step.effects, values));
                entries.extend(self.weighed_storage(step, values));
            }
            entries.retain(|entry| !entry.is_effect() || !self.ignores(entry));
            traced.push(TracedStep {
                title: title(&outcome),
                entries,
                tool: step.call.map(|call| call.tool.name.clone()),
                page_texts,
            });
        }
        traced
    }

    fn masked_outcome(&self, step: &RunStep) -> StepOutcome {
        let mut outcome = self.scrubber.mask(step.outcome.clone()).into_inner();
        // Only a `tools` step records the tools of a newly opened page. Otherwise a new tool would fail every scenario.
        if step.effects.navigated() || step.effects.opened_another_page() {
            outcome.events.retain(|event| !event.starts_with("tools "));
        }
        outcome
    }

    /// `earlier_answers` has the last answer to each call, which a very long answer is abridged against.
    fn answer_entries(
        &self,
        outcome: &StepOutcome,
        earlier_answers: &mut HashMap<String, Value>,
    ) -> Vec<Entry> {
        let Some(result) = &outcome.output.result else {
            return Vec::new();
        };
        let Payload { data, text } = self.payload(result);
        let data = self.value(&data);
        let answer = abridged(&data, earlier_answers.get(&outcome.summary));
        earlier_answers.insert(outcome.summary.clone(), data);
        let mut entries = vec![Entry::new(EntryKind::Answer, answer)];
        if let Some(text) = text {
            entries.push(Entry::new(EntryKind::AnswerText, self.hide_made_up(&text)));
        }
        entries
    }

    /// JSON that follows prose only becomes data here, so this is where the paths of `redact` can first find it.
    fn payload(&self, result: &Value) -> Payload {
        let mut payload = Payload::of(result);
        redact_result(&mut payload.data, &self.scrubber.redactions);
        payload
    }

    /// All of a step's output but its answer.
    fn other_output(&self, outcome: &StepOutcome) -> Vec<Entry> {
        let mut entries = output_entries(outcome, Vec::new());
        for entry in &mut entries {
            // A model's recorded calls are replayed, so they must stay as they were made.
            if entry.kind != EntryKind::Recording {
                entry.value = rewritten(&entry.value, &mut |text| self.hide_made_up(text));
            }
        }
        entries
    }

    fn page_texts(&self, effects: &Effects) -> Vec<String> {
        let texts = effects.page.before.union(&effects.page.after);
        texts.map(|text| self.text(text)).collect()
    }

    /// A new value in storage is no failure, unless a call stores its own values although it was refused.
    fn weighed_storage(&self, step: &RunStep, values: &CallValues) -> Vec<Entry> {
        let was_refused = !step.outcome.output.errors.is_empty();
        let changes = &step.effects.activity.storage;
        let places_read = changes.iter().flat_map(|change| &change.places_read);
        let places_read: IndexSet<String> = places_read.map(|place| self.text(place)).collect();
        let weighed = |mut entry: Entry| {
            let has_call_value = values.are_in(&entry.value.to_string());
            if !has_call_value && entry.value.as_str().is_some_and(is_a_time) {
                entry.run_details.places_read = Some(places_read.iter().cloned().collect());
            }
            if was_refused && has_call_value {
                entry.weighing(Weight::FailsIfNew)
            } else {
                entry.weighing(Weight::Recorded)
            }
        };
        self.storage(&step.effects).map(weighed).collect()
    }

    pub fn ignores(&self, entry: &Entry) -> bool {
        self.ignored
            .iter()
            .any(|part| entry_line(entry).contains(part))
    }

    fn values_of(&self, call: Option<&CallRecord>) -> CallValues {
        let Some(call) = call else {
            return CallValues::default();
        };
        let mut answer = call.result().cloned().unwrap_or_default();
        redact_result(&mut answer, &self.scrubber.redactions);
        let Payload { data, text } = self.payload(&self.scrubber.mask(answer));
        CallValues::new(
            &self.masked_value(call.args.clone()),
            &json!([self.value(&data), text]),
        )
    }

    /// Requests race with each other, so their order is left out. Their number is not.
    fn requests(&self, effects: &Effects, values: &CallValues) -> Vec<Entry> {
        let weighed = |request: &Request| {
            let entry = self.request(request);
            let carries_value = values.are_in(&entry_line(&entry));
            let weight = match request.acts() {
                true if carries_value || request.method != "POST" => Weight::FailsIfNew,
                true => Weight::Recorded,
                false if carries_value => Weight::Recorded,
                false => Weight::Omitted,
            };
            entry.weighing(weight)
        };
        let sent = effects
            .requests
            .iter()
            .filter(|request| request.acts() || (request.is_beacon() && !request.background));
        let mut entries: Vec<Entry> = sent.map(weighed).collect();
        entries.sort_by_cached_key(|entry| lead(&entry.kind));
        entries
    }

    pub fn request(&self, request: &Request) -> Entry {
        let mut fields = Map::new();
        if let Some(mut body) = request.body_value() {
            body.as_object_mut()
                .into_iter()
                .for_each(|fields| fields.retain(|key, _| !is_csrf_token(key)));
            fields.extend(
                (body != json!({}))
                    .then(|| ("body".into(), abridged(&self.masked_value(body), None))),
            );
        }
        // Nothing waits for the answer to a beacon.
        if !request.is_beacon() {
            let failure = if request.blocked {
                Some("blocked")
            } else {
                request.failure.as_deref()
            };
            fields.insert(
                "status".into(),
                request.status.map_or(json!(failure), Value::from),
            );
        }
        let url = self.text(&request.url).replace("{{sites.main}}", "");
        Entry::new(
            EntryKind::Request {
                method: request.method.clone(),
                url,
            },
            fields,
        )
    }

    /// The last value of each place. The page cannot tell that of a cookie or a database.
    pub fn storage(&self, effects: &Effects) -> impl Iterator<Item = Entry> {
        let latest: BTreeMap<&String, &Option<String>> = effects
            .activity
            .storage
            .iter()
            .map(|change| (&change.place, &change.value))
            .collect();
        latest.into_iter().map(|(place, value)| {
            let text = value.as_deref().unwrap_or("(changed)");
            let value = self.masked_value(result_view::as_structure(text).unwrap_or(text.into()));
            Entry::new(EntryKind::Storage(self.text(place)), abridged(&value, None))
        })
    }
}
