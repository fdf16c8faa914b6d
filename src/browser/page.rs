//! One run's browser context, and the ways to wait on its state.

use std::sync::Arc;

use tokio::sync::watch;

use super::state::{PageState, Shared};
use crate::{
    cdp::{
        Session,
        commands::Target,
        {self},
    },
    driver::Profile,
    model::{Failure, Fallible, Mode},
};

/// One run's browser context. Dropping it ends its tabs.
pub struct Page {
    pub(super) mode: Mode,
    pub(super) shared: Arc<Shared>,
    pub(super) browser: Session,
    pub(super) context_id: String,
}

/// Disposing of a context ends its pages, even one that is stuck in a loop.
impl Drop for Page {
    fn drop(&mut self) {
        self.browser.post(Target::DisposeBrowserContext {
            browser_context_id: self.context_id.clone(),
        });
        self.update(|state| std::mem::take(&mut state.sessions))
            .iter()
            .for_each(Session::forget);
    }
}

impl Page {
    /// Whether this unused page is what a run with these settings would open.
    pub fn suits(&self, mode: Mode, profile: &Profile) -> bool {
        self.mode == mode && self.shared.profile == *profile && self.state().fault.is_none()
    }

    pub(super) fn state(&self) -> watch::Ref<'_, PageState> {
        self.shared.state.borrow()
    }

    pub(super) fn update<T>(&self, change: impl FnOnce(&mut PageState) -> T) -> T {
        let mut result = None;
        // Nobody is woken: only the browser's events are news.
        self.shared.state.send_if_modified(|state| {
            result = Some(change(state));
            false
        });
        result.expect("the closure always runs")
    }

    /// Waits until `ready` gives something, or the page fails.
    pub(super) async fn until<T>(&self, ready: impl Fn(&PageState) -> Option<T>) -> Fallible<T> {
        let mut changes = self.shared.state.subscribe();
        loop {
            let result = {
                let state = changes.borrow_and_update();
                state
                    .fault
                    .clone()
                    .map(Err)
                    .or_else(|| ready(&state).map(Ok))
            };
            match result {
                Some(result) => return result,
                None => drop(changes.changed().await),
            }
        }
    }

    /// The result of `work`, unless the page fails first.
    pub async fn guarded<T, E: Into<Failure>>(
        &self,
        work: impl Future<Output = Result<T, E>>,
    ) -> Fallible<T> {
        tokio::select! {
            biased;
            fault = self.until(|_| None) => fault,
            result = work => result.map_err(Into::into),
        }
    }

    pub(super) fn session_of(&self, frame: &str) -> Fallible<Session> {
        Ok(self
            .state()
            .frames
            .get(frame)
            .ok_or(cdp::Error::Detached)?
            .session
            .clone())
    }

    /// The selected tab's.
    pub(super) fn session(&self) -> Fallible<Session> {
        let top = self.state().top().to_owned();
        self.session_of(&top)
    }
}
