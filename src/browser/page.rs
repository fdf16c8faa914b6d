//! One tab in a context of its own.

use std::sync::Arc;

use futures_util::future::try_join_all;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::{
    listener::{self, Shared},
    state::PageState,
};
use crate::{
    cdp::{
        self, Session,
        commands::{self, Emulation, Target},
    },
    model::{Failure, FailureKind, Fallible, Mode, Navigation, OriginStorage, Profile, ScriptResult},
};

pub struct Page {
    pub(super) mode: Mode,
    pub(super) session: Session,
    pub(super) shared: Arc<Shared>,
    _context: Context,
}

/// Disposing of a context ends its pages, even one that is stuck in a loop.
struct Context {
    browser: Session,
    id: String,
}

impl Drop for Context {
    fn drop(&mut self) {
        self.browser.post(Target::DisposeBrowserContext { browser_context_id: self.id.clone() });
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        let sessions = self.update(|state| std::mem::take(&mut state.sessions));
        sessions.iter().for_each(Session::forget);
    }
}

impl Page {
    pub(super) async fn open(browser: Session, mode: Mode, profile: &Profile) -> Fallible<Self> {
        let context = Context {
            id: browser.send(commands::CreateContext {}).await?.browser_context_id,
            browser: browser.clone(),
        };
        let target = browser.send(commands::CreateTarget {
            url: "about:blank",
            browser_context_id: Some(context.id.clone()),
            hidden: None,
        });
        browser.post(commands::SetDownloads { behavior: "deny", browser_context_id: context.id.clone() });
        if !profile.storage.cookies.is_empty() {
            let cookies = commands::SetCookies {
                cookies: json!(profile.storage.cookies),
                browser_context_id: context.id.clone(),
            };
            browser.send(cookies).await.map_err(|error| match error {
                cdp::Error::Refused(reason) => Failure::input(format!("the browser refused a cookie: {reason}"))
                    .with_help("check `cookies` and `storage_state`: a value cannot hold `;` or a line break"),
                other => other.into(),
            })?;
        }
        let top = target.await?.target_id;
        let attached = browser.send(Target::AttachToTarget { target_id: top.clone(), flatten: Some(true) }).await?;
        let session = browser.sibling(attached.session_id);
        let mut state = PageState { top: top.clone(), sessions: vec![session.clone()], ..PageState::default() };
        state.frame_mut(&top, &session, None);
        let shared = Arc::new(Shared { state: watch::Sender::new(state), profile: profile.clone() });
        let page = Self { mode, session, shared, _context: context };

        let replies = listener::prepare(&page.session, &page.shared);
        let (width, height) = profile.viewport;
        page.session.post(Emulation::SetFocusEmulationEnabled { enabled: true });
        let sized = page.session.send(commands::SetViewport { width, height, device_scale_factor: 1, mobile: false });
        try_join_all(replies).await?;
        sized.await?;
        if !profile.storage.origins.is_empty() {
            page.fill_storage(&profile.storage.origins).await?;
        }
        Ok(page)
    }

    /// Whether this unused page is what a run with these settings would open.
    pub fn suits(&self, mode: Mode, profile: &Profile) -> bool {
        self.mode == mode && self.shared.profile == *profile && self.state().fault.is_none()
    }

    /// Visits each origin without touching the network, so storage is set once and a logout sticks.
    async fn fill_storage(&self, origins: &[OriginStorage]) -> Fallible {
        const FILL: &str = "items => items.forEach(({ name, value }) => localStorage.setItem(name, value))";
        self.update(|state| state.network.blank = true);
        self.session.send(commands::EnableInterception {}).await?;
        let top = self.state().top.clone();
        for stored in origins {
            self.go(Navigation::To(stored.origin.clone())).await?;
            let filled = self.run_in_page_world(&top, FILL.into(), &json!(stored.local_storage)).await?;
            filled.map_err(|error| Failure::input(format!("`storage_state` for {}: {error}", stored.origin)))?;
        }
        self.go(Navigation::To("about:blank".into())).await?;
        self.session.send(commands::Page::ResetNavigationHistory(None)).await?;
        if self.shared.profile.stubs.is_empty() {
            self.session.send(commands::DisableInterception {}).await?;
        }
        self.update(|state| {
            let (frames, sessions) = (std::mem::take(&mut state.frames), std::mem::take(&mut state.sessions));
            *state = PageState { top, frames, sessions, ..PageState::default() };
            state.frames.values_mut().for_each(|frame| frame.document = None);
        });
        Ok(())
    }

    pub(super) async fn go(&self, navigation: Navigation) -> Fallible<Option<u16>> {
        let moves = self.state().moves;
        match navigation {
            Navigation::To(url) => {
                let reply = self.guarded(self.session.send(commands::Navigate { url: url.clone() })).await?;
                match reply.error_text.as_deref() {
                    // An error status with no body still commits a page, and its status tells more.
                    None | Some("" | "net::ERR_HTTP_RESPONSE_CODE_FAILURE") => {}
                    Some(cause) => return Err(Failure::navigation(&url, cause)),
                }
            }
            Navigation::Reload => drop(self.guarded(self.session.send(commands::Reload {})).await?),
            Navigation::Back => {
                let history = self.guarded(self.session.send(commands::GetHistory {})).await?;
                let earlier =
                    history.entries[..history.current_index].last().filter(|entry| entry.url != "about:blank");
                let entry_id = earlier.ok_or_else(|| Failure::mismatch("there is no earlier page to go back to"))?.id;
                self.guarded(self.session.send(commands::Page::NavigateToHistoryEntry { entry_id })).await?;
            }
        }
        self.until(|state| {
            let top = state.frames.get(&state.top)?;
            let arrived = state.moves > moves && (top.loading_since.is_none() || state.loaded_at.is_some());
            arrived.then(|| state.observation.top()?.status)
        })
        .await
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
                state.fault.clone().map(Err).or_else(|| ready(&state).map(Ok))
            };
            match result {
                Some(result) => return result,
                None => drop(changes.changed().await),
            }
        }
    }

    /// A reply, unless the page fails first.
    pub(super) async fn guarded<T>(&self, reply: impl Future<Output = Result<T, cdp::Error>>) -> Fallible<T> {
        tokio::select! {
            biased;
            fault = self.until(|_| None) => fault,
            reply = reply => Ok(reply?),
        }
    }

    pub(super) fn session_of(&self, frame: &str) -> Fallible<Session> {
        Ok(self.state().frames.get(frame).ok_or(cdp::Error::Detached)?.session.clone())
    }

    pub(super) fn send_to_page_world(
        &self,
        frame: &str,
        function: String,
        argument: &Value,
    ) -> Fallible<impl Future<Output = Result<ScriptResult, cdp::Error>> + use<>> {
        let context = self.state().frames.get(frame).and_then(|frame| frame.context);
        let context =
            context.ok_or_else(|| Failure::new(FailureKind::FrameGone, "the frame is between two documents"))?;
        Ok(call_function(&self.session_of(frame)?, context, function, vec![json!({"value": argument})]))
    }

    pub(super) async fn run_in_page_world(
        &self,
        frame: &str,
        function: String,
        argument: &Value,
    ) -> Fallible<ScriptResult> {
        self.guarded(self.send_to_page_world(frame, function, argument)?).await
    }

    /// A world that shares the frame's DOM, and none of the page's changes to built-in objects.
    pub(super) async fn isolated_world(&self, frame: &str) -> Fallible<(Session, i64)> {
        let session = self.session_of(frame)?;
        let (known, owner) =
            self.state().frames.get(frame).map(|frame| (frame.isolated_context, frame.context)).unwrap_or_default();
        if let Some(context) = known {
            return Ok((session, context));
        }
        let context = self
            .guarded(session.send(commands::CreateIsolatedWorld { frame_id: frame.into() }))
            .await?
            .execution_context_id;
        self.update(|state| {
            if let Some(frame) = state.frames.get_mut(frame).filter(|frame| frame.context == owner) {
                frame.isolated_context = Some(context);
            }
        });
        Ok((session, context))
    }
}

pub(super) fn call_function(
    session: &Session,
    execution_context_id: i64,
    function_declaration: String,
    arguments: Vec<Value>,
) -> impl Future<Output = Result<ScriptResult, cdp::Error>> + use<> {
    let call = commands::CallFunction {
        function_declaration,
        execution_context_id,
        arguments,
        return_by_value: true,
        await_promise: true,
    };
    let reply = session.send(call);
    async move {
        let reply = reply.await?;
        Ok(reply.exception_details.map_or(Ok(reply.result.value), |details| Err(details.message())))
    }
}
