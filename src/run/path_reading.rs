//! Reads what a path did, from the start of its `paths` block to the end.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use url::Url;

use super::{
    alike::{PathEffects, PathStart},
    recording::trace_scrubber,
    runner::Runner,
};
use crate::{
    driver::Wait,
    model,
    model::{Effects, Fallible, result_view, web_url},
    secrets::is_csrf_token,
    steps::one_frame,
    trace::{Entry, EntryKind, OutlineNode, Recorder, Trace, exact_entries, outline_changes},
};

impl Runner<'_> {
    pub async fn begin_path(&self, place: Option<model::FileLine>) -> Fallible<PathStart> {
        Ok(PathStart {
            place,
            first_step: self.steps.len(),
            page: self.read_resting_page().await?,
        })
    }

    pub async fn end_path(&self, start: PathStart) -> Fallible<PathEffects> {
        let (context, scenario) = (&self.context, self.scenario);
        let page = self.read_resting_page().await?;
        context.in_time(context.read_effects()).await?;
        let address = one_frame(context, None).await?.url;
        let (changes, contents) = outline_changes(&start.page, &page);
        let mut effects = Effects {
            changes,
            ..context.journal.borrow().effects(
                start.first_step..=usize::MAX,
                &context.page.observation().requests,
            )
        };
        effects.ignore(&scenario.ignore_effects);

        let scrubber = trace_scrubber(
            scenario,
            &context.variables(),
            &self.secrets_so_far().await?,
        );
        let recorder = Recorder::new(
            &scrubber,
            &scenario.made_up,
            &scenario.ignore_effects,
            &self.calls(&[]),
        );
        let mut entries = exact_entries(&effects.changes, &|text| recorder.text(text));
        entries.push(Entry::new(
            EntryKind::Line,
            format!(
                "address: {}",
                recorder.text(&web_url(&address).map_or(address, normalised_address))
            ),
        ));
        entries.extend(
            effects
                .requests
                .iter()
                .filter(|request| request.acts())
                .map(|request| as_form_sends_it(recorder.request(request))),
        );
        entries.extend(recorder.storage(&effects).filter(|entry| {
            !["(removed)", "(changed)", ""]
                .iter()
                .any(|blank| entry.value == *blank)
        }));
        entries.retain(|entry| !recorder.ignores(entry));

        let ended_typing = self.steps[start.first_step..]
            .last()
            .is_some_and(|step| ["fill", "select"].contains(&step.step.as_str()));
        let typed = page.iter().filter(|node| node.is_typed && !ended_typing);
        Ok(PathEffects {
            place: start.place,
            trace: Trace {
                steps: Trace::of_entries(entries).steps,
                ..self.empty_trace()
            },
            earlier_texts: contents
                .before
                .iter()
                .map(|text| recorder.text(text))
                .collect(),
            typed_fields: typed
                .map(|node| {
                    recorder.text(if node.column.is_empty() {
                        &node.name
                    } else {
                        &node.column
                    })
                })
                .collect(),
        })
    }

    /// With nothing hovered or focused.
    async fn read_resting_page(&self) -> Fallible<Vec<OutlineNode>> {
        let context = &self.context;
        context.settle_fully(Wait::ForAction).await?;
        context
            .in_time(context.page.clear_hover_and_focus())
            .await?;
        context.unsettle();
        context.in_time(context.settle()).await?;
        context.in_time(context.read_outline()).await
    }
}

/// A form that is sent by GET also leaves its blank fields and its token in the address.
fn normalised_address(mut url: Url) -> String {
    let is_telling = |(name, value): &(String, String)| !value.is_empty() && !is_csrf_token(name);
    let pairs: BTreeSet<(String, String)> =
        url.query_pairs().into_owned().filter(is_telling).collect();
    url.set_query(None);
    if !pairs.is_empty() {
        url.query_pairs_mut().extend_pairs(pairs);
    }
    url.as_str().trim_end_matches('#').into()
}

/// A form sends every value as text, and is answered with a redirect. So `{"n": 1}` and `n=1` are the same
/// request, whatever their statuses.
fn as_form_sends_it(request: Entry) -> Entry {
    fn as_texts(body: &Value) -> Value {
        match body {
            Value::Object(fields) => fields
                .iter()
                .map(|(key, field)| (key, as_texts(field)))
                .collect(),
            Value::Array(items) => items.iter().map(as_texts).collect(),
            scalar => result_view::as_text(scalar).into(),
        }
    }
    Entry::new(
        request.kind,
        request.value.get("body").map_or(json!({}), as_texts),
    )
}
