//! Opens pages, goes through history, and selects tabs.

use async_trait::async_trait;
use serde_json::json;

use super::{
    frames::Frames,
    page::Page,
    state::{PageState, Tab},
};
use crate::{
    cdp::commands,
    driver::{Navigation, Navigator, TabInfo},
    injected,
    model::{Failure, Fallible, OriginStorage},
};

#[async_trait(?Send)]
impl Navigator for Page {
    async fn navigate(&self, navigation: Navigation) -> Fallible<Option<u16>> {
        let session = self.session()?;
        let moves = self.state().selected_tab().map_or(0, |tab| tab.moves);
        match navigation {
            Navigation::To(url) => {
                let reply = self
                    .guarded(session.send(commands::Navigate { url: url.clone() }))
                    .await?;
                match reply.error_text.as_deref() {
                    // An error status with no body still commits a page, and its status tells more.
                    None | Some("" | "net::ERR_HTTP_RESPONSE_CODE_FAILURE") => {}
                    Some(cause) => return Err(Failure::navigation(&url, cause)),
                }
            }
            Navigation::Reload => drop(self.guarded(session.send(commands::Reload {})).await?),
            Navigation::Back => {
                let history = self.guarded(session.send(commands::GetHistory {})).await?;
                let earlier = history.entries[..history.current_index]
                    .last()
                    .filter(|entry| entry.url != "about:blank");
                let entry_id = earlier
                    .ok_or_else(|| Failure::mismatch("there is no earlier page to go back to"))?
                    .id;
                self.guarded(session.send(commands::Page::NavigateToHistoryEntry { entry_id }))
                    .await?;
            }
        }
        self.until_loaded(moves + 1).await
    }

    fn tabs(&self) -> Vec<TabInfo> {
        let state = self.state();
        let url_of = |tab: &Tab| {
            state
                .document(&tab.id)
                .map_or("about:blank".into(), |document| document.frame.url.clone())
        };
        state
            .tabs
            .iter()
            .map(|tab| TabInfo {
                url: url_of(tab),
                selected: tab.id == state.top(),
            })
            .collect()
    }

    fn closed_tabs(&self) -> Vec<String> {
        self.state().closed_tabs.clone()
    }

    async fn select_tab(&self, index: usize) -> Fallible<Option<u16>> {
        let id = self.state().tabs.get(index).map(|tab| tab.id.clone());
        let id = id.ok_or_else(|| Failure::mismatch(format!("tab {index} has closed")))?;
        self.update(|state| state.select_tab(id));
        self.guarded(self.session()?.send(commands::Page::BringToFront(None)))
            .await?;
        // A popup that is still blank is on its way to a page only if it was opened with an
        // address.
        let is_on_its_way = self.state().popup_since.is_some();
        self.until_loaded(usize::from(is_on_its_way)).await
    }
}

impl Page {
    /// Waits until the selected tab has navigated so many times and has loaded.
    async fn until_loaded(&self, moves: usize) -> Fallible<Option<u16>> {
        self.until(|state| {
            let tab = state.selected_tab()?;
            let has_loaded =
                state.frames.get(&tab.id)?.loading_since.is_none() || tab.loaded_at.is_some();
            (tab.moves >= moves && has_loaded).then(|| state.observation.top()?.status)
        })
        .await
    }

    /// Visits each origin without touching the network, so storage is set once and a logout sticks.
    pub(super) async fn fill_storage(&self, origins: &[OriginStorage]) -> Fallible {
        let session = self.session()?;
        self.update(|state| state.network.blank = true);
        session.send(commands::EnableInterception {}).await?;
        let top = self.state().top().to_owned();
        for stored in origins {
            self.navigate(Navigation::To(stored.origin.clone())).await?;
            let filled = self
                .run_in_page_world(
                    &top,
                    injected::session_call("writeSession"),
                    &json!({"items": stored.local_storage, "more": stored.session_and_databases}),
                )
                .await?;
            filled.map_err(|error| {
                Failure::input(format!("`storage_state` for {}: {error}", stored.origin))
            })?;
        }
        self.navigate(Navigation::To("about:blank".into())).await?;
        session
            .send(commands::Page::ResetNavigationHistory(None))
            .await?;
        if !self.shared.profile.network.needs_interception() {
            session.send(commands::DisableInterception {}).await?;
        }
        self.update(|state| {
            let mut frames = Frames {
                by_id: std::mem::take(&mut state.frames.by_id),
                ..Frames::default()
            };
            frames
                .by_id
                .values_mut()
                .for_each(|frame| frame.document = None);
            let (tabs, sessions) = (
                std::mem::take(&mut state.tabs),
                std::mem::take(&mut state.sessions),
            );
            *state = PageState {
                tabs,
                frames,
                sessions,
                ..PageState::default()
            };
            state.select_tab(top);
        });
        Ok(())
    }
}
