//! Watches a page. The settling rule of `docs/limits.md` is written here once, for every driver;
//! `pending.js` is the page's half of it.

use std::{ops::Deref, time::Duration};

use async_trait::async_trait;
use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::{
    sync::watch,
    time::{Instant, timeout_at},
};
use tracing::debug;

use super::{
    network::BRIEF_WAIT,
    page::Page,
    state::{PageState, endless_navigation},
};
use crate::{
    cdp::{
        Session,
        commands::{
            Target, {self},
        },
        {self},
    },
    driver::{DialogAnswer, Dialogs, Wait, Watcher, WriteGuard},
    injected,
    model::{
        Blocker, Document, Failure, FailureKind, Fallible, Frame, Observation, PageActivity,
        PageEvent, Survey, strings_in, text,
    },
};

/// So many documents in one settling, with no end in sight, are a loop.
const ENDLESS_VISITS: usize = 3;
/// A worker that does not answer this long after its patience has ended is computing, and is left
/// to it.
const WORKER_GRACE: Duration = Duration::from_millis(200);

struct ObservationGuard<'a>(watch::Ref<'a, PageState>);

impl Deref for ObservationGuard<'_> {
    type Target = Observation;

    fn deref(&self) -> &Observation {
        &self.0.observation
    }
}

#[async_trait(?Send)]
impl Watcher for Page {
    async fn settle(&self, wait: Wait, limit: Instant) -> Fallible<Vec<String>> {
        let first_visit = self.state().visit;
        let mut round = 0;
        loop {
            let mut unfinished = self.wait_for_loads(wait, limit).await?;
            let event_count = self.state().event_count;
            let Some(waited_for) = self.survey_everything(wait, limit).await? else {
                self.until(|state| state.frames.get(state.top())?.context)
                    .await?;
                continue;
            };
            // A message to another frame or to a worker is only seen on a second round.
            let is_alone = self.state().documents().len() + self.state().workers.len() < 2;
            let is_quiet = waited_for.is_empty()
                && self.state().event_count == event_count
                && (round > 0 || is_alone);
            let is_late = Instant::now() >= limit;
            if is_late && self.state().visit - first_visit >= ENDLESS_VISITS {
                return Err(endless_navigation());
            }
            if !waited_for.is_empty() {
                debug!("waited for {}", text::list(&waited_for));
            }
            if is_quiet || is_late {
                self.close_popups();
                unfinished.extend(waited_for);
                return Ok(unfinished);
            }
            round += 1;
        }
    }

    fn abandon_work(&self) {
        self.update(|state| {
            state.network.abandon();
            for document in &mut state.observation.documents {
                document.notes.pending_promises = 0;
            }
        });
        self.tell_observers("abandon", &Value::Null);
    }

    fn begin_action(&self) {
        self.tell_observers("beginAction", &Value::Null);
    }

    fn guard_writes(&self, guard: &WriteGuard) {
        self.update(|state| state.network.guard = Some(guard.clone()));
        self.tell_observers("guardSockets", &json!(guard));
    }

    async fn changed(&self) {
        let _ = self.shared.state.subscribe().changed().await;
    }

    async fn frames(&self) -> Fallible<Vec<Frame>> {
        self.until(|state| {
            Some(
                state
                    .documents()
                    .iter()
                    .map(|document| document.frame.clone())
                    .collect(),
            )
        })
        .await
    }

    fn observation(&self) -> Box<dyn Deref<Target = Observation> + '_> {
        Box::new(ObservationGuard(self.state()))
    }

    fn take_activity(&self) -> PageActivity {
        self.update(|state| {
            let mut activity = std::mem::take(&mut state.activity);
            // A rejection may have been handled since, or be the page's own abort of a
            // registration.
            activity.errors.retain(|error| {
                state
                    .observation
                    .errors()
                    .any(|(_, standing)| standing.id == error.id)
            });
            let popups = activity.events.iter().filter_map(|event| match event {
                PageEvent::Popup { url } if !self.shared.profile.keeps_popups => Some(url.clone()),
                _ => None,
            });
            state.closed_tabs.extend(popups);
            activity
        })
    }
}

impl Dialogs for Page {
    fn answer_next_dialog(&self, answer: DialogAnswer) {
        self.update(|state| state.dialog_answers.push_back(answer));
    }

    fn unused_dialog_answers(&self) -> usize {
        self.state().dialog_answers.len()
    }
}

/// The load or request that is waited for the longest, and until when.
fn longest_load(state: &PageState, wait: Wait, limit: Instant) -> Option<(Instant, String)> {
    if wait == Wait::Thorough && state.observation.promises_tools() {
        return Some((
            limit,
            "the promise that it gave to waitForToolsUntil()".into(),
        ));
    }
    let frames = state
        .frames
        .by_id
        .values()
        .map(|frame| (frame.loading_since, "a frame"));
    let workers = state
        .workers
        .iter()
        .map(|worker| (worker.starting_since, "a worker"));
    let starts = frames
        .chain(workers)
        .chain([(state.popup_since, "a popup")]);
    let loads =
        starts.filter_map(|(since, what)| Some((since? + BRIEF_WAIT, format!("{what} to load"))));
    loads
        .chain(state.network.awaited(wait, limit))
        .max()
        .filter(|(end, _)| *end > Instant::now())
}

impl Page {
    /// Returns what was still loading at the limit.
    async fn wait_for_loads(&self, wait: Wait, limit: Instant) -> Fallible<Vec<String>> {
        loop {
            let longest = longest_load(&self.state(), wait, limit);
            let Some((end, what)) = longest.clone() else {
                return Ok(Vec::new());
            };
            if Instant::now() >= limit {
                return Ok(vec![what]);
            }
            debug!("waiting for {what}");
            let moved =
                self.until(|state| (longest_load(state, wait, limit) != longest).then_some(()));
            timeout_at(end.min(limit), moved).await.unwrap_or(Ok(()))?;
        }
    }

    /// Names what the frames and workers waited for. `None` means that the top frame was between
    /// two documents.
    async fn survey_everything(&self, wait: Wait, limit: Instant) -> Fallible<Option<Vec<String>>> {
        let patience = limit.saturating_duration_since(Instant::now());
        let round = json!({
            "patience": patience.as_micros().div_ceil(1000),
            "thorough": wait == Wait::Thorough,
            "skipsAnimations": wait == Wait::ForAction,
        });
        let frames = self.frames().await?;
        let workers: Vec<Session> = self
            .state()
            .workers
            .iter()
            .filter(|worker| !worker.is_stuck)
            .map(|worker| worker.session.clone())
            .collect();
        let (answers, from_workers) = tokio::join!(
            join_all(frames.iter().map(|frame| self.survey(frame, round.clone()))),
            join_all(
                workers
                    .iter()
                    .map(|worker| self.survey_worker(worker, &round, limit))
            ),
        );
        let mut waited_for = from_workers.concat();
        for (frame, answer) in frames.iter().zip(answers) {
            match answer {
                Ok(work) => waited_for.extend(work),
                Err(failure) if failure.kind != FailureKind::FrameGone => return Err(failure),
                Err(_) if frame.top => return Ok(None),
                Err(_) => waited_for.push("a frame that navigated".into()),
            }
        }
        Ok(Some(waited_for))
    }

    async fn survey_worker(&self, session: &Session, round: &Value, limit: Instant) -> Vec<String> {
        let expression = injected::observer_expression("settle", &round.to_string());
        let reply = session.send(commands::Evaluate {
            expression,
            context_id: None,
            return_by_value: true,
            await_promise: true,
        });
        let Ok(reply) = timeout_at(limit + WORKER_GRACE, reply).await else {
            self.update(|state| {
                state
                    .workers
                    .iter_mut()
                    .for_each(|worker| worker.is_stuck |= worker.session.id() == session.id())
            });
            return vec!["a worker".into()];
        };
        let answer = reply.map(|reply| reply.result.value).unwrap_or_default();
        strings_in(&answer)
            .into_iter()
            .map(|work| format!("{work} in a worker"))
            .collect()
    }

    async fn survey(&self, frame: &Frame, mut round: Value) -> Fallible<Vec<String>> {
        let index = self
            .state()
            .frames
            .get(&frame.id)
            .and_then(|state| state.context.and(state.document));
        let Some(index) = index else {
            return if frame.top {
                Err(cdp::Error::Detached.into())
            } else {
                Ok(Vec::new())
            };
        };
        round["restored"] = self.state().observation.documents[index].restored.into();
        self.update(|state| state.observation.documents[index].silent = true);
        let answer = self
            .run_in_page_world(&frame.id, injected::observer_call("settle"), &round)
            .await;
        self.update(|state| state.observation.documents[index].silent = false);
        let survey = answer?.and_then(|value| {
            serde_json::from_value::<Option<Survey>>(value).map_err(|error| error.to_string())
        });
        let survey = survey.map_err(|error| {
            Failure::new(
                FailureKind::Unruly,
                format!("the page broke the observer: {error}"),
            )
        })?;
        let Some(mut survey) = survey else {
            return Ok(Vec::new());
        };

        let has_tokens = !survey.meta_tokens.is_empty()
            || !self.state().observation.documents[index]
                .header_tokens
                .is_empty();
        let statuses = if has_tokens {
            self.token_statuses(&frame.id).await?
        } else {
            Vec::new()
        };
        let blocker = if survey.refusal.is_some() {
            self.blocker(&frame.id).await?
        } else {
            None
        };
        let waited_for = survey.waited_for.clone();
        self.update(|state| {
            state.activity.storage.append(&mut survey.storage_changes);
            let document = &mut state.observation.documents[index];
            adopt_restored_tools(document, &mut survey);
            (document.survey, document.blocker, document.token_statuses) =
                (Some(survey), blocker, statuses);
        });
        Ok(waited_for)
    }

    async fn token_statuses(&self, frame: &str) -> Fallible<Vec<String>> {
        let reply = self
            .guarded(self.session_of(frame)?.send(commands::GetOriginTrials {
                frame_id: frame.into(),
            }))
            .await?;
        let trials = reply
            .origin_trials
            .into_iter()
            .filter(|trial| ["WebMCP", "UNKNOWN"].contains(&trial.trial_name.as_str()));
        Ok(trials
            .flat_map(|trial| trial.tokens_with_status)
            .map(|token| token.status)
            .collect())
    }

    async fn blocker(&self, frame: &str) -> Fallible<Option<Blocker>> {
        let policy = self
            .guarded(self.session_of(frame)?.send(commands::GetPolicy {
                frame_id: frame.into(),
            }))
            .await?;
        let block = policy
            .states
            .into_iter()
            .find(|state| state.feature == "tools")
            .and_then(|state| state.locator);
        Ok(block.and_then(|block| {
            let url = self.state().document(&block.frame_id)?.frame.url.clone();
            Some(if block.block_reason == "Header" {
                Blocker::Header { url }
            } else {
                Blocker::FrameAttribute { url }
            })
        }))
    }

    /// Nobody waits for the replies: a session takes its commands in order.
    fn tell_observers(&self, control: &str, argument: &Value) {
        let frames: Vec<String> = self.state().frames.by_id.keys().cloned().collect();
        for frame in frames {
            drop(self.send_to_page_world(&frame, injected::observer_call(control), argument));
        }
        for worker in &self.state().workers {
            let expression = injected::observer_expression(control, &argument.to_string());
            worker.session.post(commands::Evaluate {
                expression,
                context_id: None,
                return_by_value: true,
                await_promise: false,
            });
        }
    }

    fn close_popups(&self) {
        for target_id in self.state().popups.values().cloned() {
            self.browser.post(Target::CloseTarget { target_id });
        }
    }
}

/// The protocol announces only some of a restored page's tools, and before the page itself. What
/// the page lists is the truth.
fn adopt_restored_tools(document: &mut Document, survey: &mut Survey) {
    let Some(listed) = survey.restored_tools.take() else {
        return;
    };
    let mut known = std::mem::take(&mut document.tools);
    for tool in listed {
        document.tools.insert(
            tool.name.clone(),
            known.swap_remove(&tool.name).unwrap_or(tool),
        );
    }
    document.retired.extend(known);
}
