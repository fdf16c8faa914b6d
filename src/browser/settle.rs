//! The settling rule, as docs/waiting.md states it. `pending.js` is the page's half.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::json;
use tokio::time::{Instant, timeout_at};

use super::{
    Page,
    state::{PageState, endless_navigation},
};
use crate::{
    cdp::commands,
    injected,
    model::{Blocker, Document, Failure, FailureKind, Fallible, Survey},
};

/// A request that takes longer is taken for a long poll.
const LONGEST_AWAITED_REQUEST: Duration = Duration::from_secs(2);
/// So many documents in one settling, with no end in sight, are a loop.
const ENDLESS_VISITS: usize = 3;

impl PageState {
    /// When the last request or frame load stops being waited for, if one still is.
    fn busy_until(&self) -> Option<Instant> {
        let loads = self.frames.values().filter_map(|frame| frame.loading_since);
        let newest = loads.chain(self.network.newest_in_flight()).max()?;
        Some(newest + LONGEST_AWAITED_REQUEST).filter(|end| *end > Instant::now())
    }
}

impl Page {
    pub(super) async fn settle_within(&self, patience: Duration) -> Fallible {
        let limit = Instant::now() + patience;
        let first_visit = self.state().visit;
        for round in 0.. {
            while let Some(end) = self.busy_until().filter(|_| Instant::now() < limit) {
                let moved = self.until(|state| (state.busy_until() != Some(end)).then_some(()));
                timeout_at(end.min(limit), moved).await.unwrap_or(Ok(()))?;
            }
            let activity = self.state().activity;
            let frames: Vec<String> =
                self.state().documents().iter().map(|document| document.frame.id.clone()).collect();
            let left = limit.saturating_duration_since(Instant::now());
            let answers = join_all(frames.iter().map(|frame| self.survey(frame, left, round == 0))).await;
            // A message from one frame to another is only seen on a second round.
            let mut quiet = self.state().activity == activity && (round > 0 || frames.len() < 2);
            let mut top_answered = true;
            for (position, answer) in answers.into_iter().enumerate() {
                match answer {
                    Ok(waited) => quiet &= !waited,
                    Err(failure) if failure.kind == FailureKind::FrameGone => {
                        quiet = false;
                        top_answered &= position > 0;
                    }
                    Err(failure) => return Err(failure),
                }
            }
            let out_of_patience = Instant::now() >= limit;
            if out_of_patience && self.state().visit - first_visit >= ENDLESS_VISITS {
                return Err(endless_navigation());
            }
            if quiet || (out_of_patience && top_answered) {
                break;
            }
            if !top_answered {
                self.until(|state| state.frames.get(&state.top)?.context).await?;
            }
        }
        Ok(())
    }

    fn busy_until(&self) -> Option<Instant> {
        self.state().busy_until()
    }

    /// Says whether the frame had work to finish.
    async fn survey(&self, frame: &str, patience: Duration, first: bool) -> Fallible<bool> {
        let Some(index) = self.state().frames.get(frame).and_then(|frame| frame.context.and(frame.document)) else {
            let is_top = frame == self.state().top;
            return if is_top { Err(crate::cdp::Error::Detached.into()) } else { Ok(false) };
        };
        let change = |change: &mut dyn FnMut(&mut Document)| {
            self.update(|state| change(&mut state.observation.documents[index]))
        };
        change(&mut |document| document.silent = true);
        let round = json!({"patience": patience.as_millis(), "first": first});
        let answer = self.run_in_page_world(frame, injected::observer_call("settle"), &round).await;
        change(&mut |document| document.silent = false);
        let survey = answer?
            .and_then(|value| serde_json::from_value::<Option<Survey>>(value).map_err(|error| error.to_string()));
        let survey = survey
            .map_err(|error| Failure::new(FailureKind::Unruly, format!("the page broke the observer: {error}")))?;
        let Some(survey) = survey else { return Ok(false) };

        let has_tokens =
            !survey.meta_tokens.is_empty() || !self.state().observation.documents[index].header_tokens.is_empty();
        let statuses = if has_tokens { self.token_statuses(frame).await? } else { Vec::new() };
        let blocker = if survey.refusal.is_some() { self.blocker(frame).await? } else { None };
        let waited = survey.waited;
        self.update(|state| {
            let document = &mut state.observation.documents[index];
            (document.survey, document.blocker, document.token_statuses) = (Some(survey), blocker, statuses);
        });
        Ok(waited)
    }

    async fn token_statuses(&self, frame: &str) -> Fallible<Vec<String>> {
        let reply =
            self.guarded(self.session_of(frame)?.send(commands::GetOriginTrials { frame_id: frame.into() })).await?;
        let trials =
            reply.origin_trials.into_iter().filter(|trial| ["WebMCP", "UNKNOWN"].contains(&trial.trial_name.as_str()));
        Ok(trials.flat_map(|trial| trial.tokens_with_status).map(|token| token.status).collect())
    }

    async fn blocker(&self, frame: &str) -> Fallible<Option<Blocker>> {
        let policy = self.guarded(self.session_of(frame)?.send(commands::GetPolicy { frame_id: frame.into() })).await?;
        let block = policy.states.into_iter().find(|state| state.feature == "tools").and_then(|state| state.locator);
        Ok(block.and_then(|block| {
            let url = self.update(|state| Some(state.document_mut(&block.frame_id)?.frame.url.clone()))?;
            Some(if block.block_reason == "Header" { Blocker::Header { url } } else { Blocker::FrameAttribute { url } })
        }))
    }
}
