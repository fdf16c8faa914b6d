//! Applies the protocol's `Page` events: frames, navigations, dialogs and popups.

use tokio::time::Instant;

use super::state::PageState;
use crate::{
    cdp::{
        Session, commands,
        events::{DialogOpening, Download, FileChooser, FrameEvent, FrameNavigated},
    },
    model::{Failure, PageEvent, parse_deep, text},
};

pub fn apply_page_event(
    state: &mut PageState,
    session: &Session,
    event: &str,
    params: &str,
) -> serde_json::Result<()> {
    let root = state.frames.root_of(session).cloned().unwrap_or_default();
    match event {
        "frameNavigated" => {
            let FrameNavigated { frame, r#type } = parse_deep(params)?;
            state.navigated(session, frame, r#type == "BackForwardCacheRestore");
        }
        "javascriptDialogOpening" => answer_dialog(state, session, parse_deep(params)?),
        "fileChooserOpened" => {
            state.file_chooser = Some(parse_deep::<FileChooser>(params)?.backend_node_id)
        }
        "downloadWillBegin" => state.record(
            &root,
            PageEvent::Download {
                name: parse_deep::<Download>(params)?.suggested_filename,
            },
            false,
        ),
        "loadEventFired" => {
            if let Some(tab) = state.tab_mut(&root) {
                tab.loaded_at = Some(Instant::now());
                state.popup_since.take_if(|_| root != state.observation.tab);
            }
        }
        "windowOpen" => {
            let url = parse_deep::<FrameEvent>(params)?.url;
            state.popup_since = url.starts_with("http").then(Instant::now);
            state.event_count += 1;
            state.record(&root, PageEvent::Popup { url }, false);
        }
        _ => apply_frame_event(state, session, event, parse_deep(params)?),
    }
    Ok(())
}

fn apply_frame_event(state: &mut PageState, session: &Session, event: &str, details: FrameEvent) {
    let FrameEvent {
        frame_id,
        parent_frame_id,
        reason,
        url,
        disposition,
        navigation_type,
    } = details;
    let background = state.is_background(session);
    match event {
        "frameRequestedNavigation" if disposition != "currentTab" => {}
        "frameRequestedNavigation" | "frameStartedLoading" => {
            if state
                .frames
                .get(&frame_id)
                .is_some_and(|frame| frame.parent.is_none() && frame.loading_since.is_none())
            {
                state.frames.remember_page(&frame_id);
            }
            if let Some(frame) = state.frames.by_id.get_mut(&frame_id) {
                frame.loading_since = Some(Instant::now());
                frame.background |= background && frame.parent.is_some();
            }
            state.event_count += 1;
        }
        "frameStartedNavigating" if navigation_type == "historyDifferentDocument" => {
            state.observation.used_history = true;
        }
        "frameStoppedLoading" => {
            if let Some(frame) = state.frames.by_id.get_mut(&frame_id) {
                (frame.loading_since, frame.background) =
                    (None, frame.background && frame.loader.is_empty());
            }
        }
        "frameAttached" => {
            let parent_is_background = parent_frame_id
                .as_ref()
                .and_then(|parent| state.frames.get(parent))
                .is_some_and(|parent| parent.background);
            state
                .frames
                .get_or_add(&frame_id, session, parent_frame_id)
                .background |= background || parent_is_background;
        }
        // A swap only moves the frame to another process, and may come after its new document.
        "frameDetached" if reason != "swap" => state.remove_frame(&frame_id),
        "navigatedWithinDocument" => state.routed(&frame_id, url, background),
        _ => {}
    }
}

fn answer_dialog(state: &mut PageState, session: &Session, dialog: DialogOpening) {
    // Dismissing `beforeunload` would cancel the navigation that a step asked for.
    let leaving = dialog.r#type == "beforeunload";
    let answer = if leaving {
        None
    } else {
        state.dialog_answers.pop_front()
    }
    .unwrap_or_default();
    let wrong_message = answer
        .message
        .filter(|wanted| !wanted.matches_text(&dialog.message));
    let accept = leaving || (answer.accept && wrong_message.is_none());
    if let Some(wanted) = wrong_message {
        state.fail(
            Failure::mismatch("the dialog says something else")
                .comparing(wanted, text::quoted(&dialog.message)),
        );
    }
    // Left open, a dialog stops the loop that keeps opening them.
    if state.fault.is_none() {
        session.post(commands::Page::HandleJavaScriptDialog {
            accept,
            prompt_text: answer.text.or(Some(dialog.default_prompt)),
        });
    }
    let root = state.frames.root_of(session).cloned().unwrap_or_default();
    state.record(
        &root,
        PageEvent::Dialog {
            kind: dialog.r#type,
            message: dialog.message,
            accepted: accept,
        },
        false,
    );
}

/// A popup that no step can select shares its opener's process, so a dialog in it would stall the
/// page.
pub fn apply_popup_event(state: &mut PageState, session: &Session, event: &str) {
    match event {
        "javascriptDialogOpening" => session.post(commands::Page::HandleJavaScriptDialog {
            accept: false,
            prompt_text: None,
        }),
        "loadEventFired" => state.popup_since = None,
        _ => {}
    }
}
