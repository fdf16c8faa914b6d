//! Prepares each tab, frame and worker while it is paused at its start, and routes its events to
//! the page's state.

use std::{collections::HashMap, sync::Arc};

use serde_json::json;
use tokio::time::Instant;

use super::{
    interception::intercept,
    network::Initiator,
    page_events::{apply_page_event, apply_popup_event},
    runtime_events::{apply_issue, apply_runtime_event, apply_tool_event},
    state::{PageState, Shared, Tab, Worker},
    tracing_code::start_tracing,
};
use crate::{
    cdp::{
        Incoming, Session,
        commands::{
            Emulation, Page, Runtime, {self},
        },
        events::{Attached, RequestPaused, RequestSent, ResponseReceived, SentHeaders},
        {self},
    },
    driver::{Geolocation, Profile},
    injected,
    model::{Failure, FailureKind, parse_deep},
    secrets::{tokens_in_address, tokens_in_header},
};

const KEPT_POST_BYTES: u32 = 1 << 20;
const MAX_REQUESTS: usize = 100_000;

/// Takes over a new target. Everything is enabled before it runs, since a late `enable` misses its
/// first tools and requests.
pub fn attach(state: &mut PageState, shared: &Arc<Shared>, parent: &Session, attached: Attached) {
    let (session, target) = (parent.sibling(attached.session_id), attached.target_info);
    let profile = &shared.profile;
    state.event_count += 1;
    state.sessions.push(session.clone());
    listen(&session, shared);
    follow_requests_and_children(&session, profile);
    let is_in_popup = state.popups.contains_key(parent.id());
    match target.r#type.as_str() {
        "page" if state.tabs.is_empty() || profile.keeps_popups => {
            state.frames.get_or_add(&target.target_id, &session, None);
            state.tabs.push(Tab {
                id: target.target_id.clone(),
                moves: 0,
                loaded_at: None,
                held_events: Vec::new(),
            });
            if state.tabs.len() == 1 {
                state.select_tab(target.target_id);
            }
            prepare_frame(&session, profile);
            super::viewport::set_viewport(&session, shared);
            prepare_tab(&session, profile);
        }
        "iframe" if !is_in_popup => {
            state
                .frames
                .get_or_add(&target.target_id, &session, target.parent_frame_id)
                .session = session.clone();
            state
                .frames
                .own_sessions
                .insert(target.target_id, session.clone());
            prepare_frame(&session, profile);
        }
        "page" | "iframe" => {
            state.popups.insert(session.id().into(), target.target_id);
            prepare_frame(&session, profile);
        }
        "worker" | "shared_worker" | "service_worker" => {
            let is_service_worker = target.r#type == "service_worker";
            state.workers.push(Worker {
                session: session.clone(),
                is_service_worker,
                starting_since: Some(Instant::now()),
                is_stuck: false,
            });
            enable_observer(&session);
            let expression = injected::worker_observer(profile);
            session.post(commands::Evaluate {
                expression,
                context_id: None,
                return_by_value: true,
                await_promise: false,
            });
        }
        _ => {}
    }
    session.post(Runtime::RunIfWaitingForDebugger(None));
}

fn enable_observer(session: &Session) {
    session.post(Runtime::Enable(None));
    session.post(Runtime::AddBinding {
        name: injected::BINDING.into(),
        execution_context_id: None,
        execution_context_name: None,
    });
}

fn prepare_frame(session: &Session, profile: &Profile) {
    session.post(commands::EnablePage {});
    enable_observer(session);
    // A popup's first page keeps the window that it was opened with, so the script must run there
    // at once.
    let source = injected::page_observer(profile);
    session.post(Page::AddScriptToEvaluateOnNewDocument {
        source,
        world_name: None,
        include_command_line_api: None,
        run_immediately: None,
    });

    if profile.observer.traces_code {
        start_tracing(session);
    }
    // A browser without the domain refuses this, and proving the mode then says so.
    session.post(commands::EnableWebMcp {});
    session.post(commands::EnableAudits {});
    // These refuse when another page in the process has set them already.
    session.post(Emulation::SetLocaleOverride {
        locale: Some(profile.locale.clone()),
    });
    session.post(Emulation::SetTimezoneOverride {
        timezone_id: profile.timezone.clone(),
    });
    session.post(commands::SetLanguage {
        user_agent: "",
        accept_language: profile.locale.clone(),
    });
}

fn prepare_tab(session: &Session, profile: &Profile) {
    session.post(Emulation::SetFocusEmulationEnabled { enabled: true });

    if let Some(Geolocation {
        latitude,
        longitude,
        accuracy,
    }) = profile.geolocation
    {
        session.post(commands::SetGeolocation {
            latitude,
            longitude,
            accuracy,
        });
    }
}

/// Enough for a page's scripts and its data, which `explore` takes inputs from.
const KEPT_RESPONSE_BYTES: u32 = 20 << 20;

fn follow_requests_and_children(session: &Session, profile: &Profile) {
    session.post(commands::EnableNetwork {
        max_total_buffer_size: if profile.observer.keeps_responses {
            KEPT_RESPONSE_BYTES
        } else {
            0
        },
        max_post_data_size: KEPT_POST_BYTES,
    });
    if profile.network.needs_interception() {
        session.post(commands::EnableInterception {});
    }
    // The browser's own session attaches service workers, and twice would count their requests
    // twice.
    let filter = json!([{"type": "iframe"}, {"type": "worker"}]);
    session.post(commands::AutoAttach {
        auto_attach: true,
        wait_for_debugger_on_start: true,
        flatten: true,
        filter,
    });
}

fn listen(session: &Session, shared: &Arc<Shared>) {
    let shared = Arc::downgrade(shared);
    session.listen(move |session, incoming| {
        let Some(shared) = shared.upgrade() else {
            return;
        };
        shared.state.send_modify(|state| match incoming {
            Incoming::Trouble(cdp::Error::Detached) => detached(state, session),
            Incoming::Trouble(error) => state.fail(error.into()),
            Incoming::Event { method, params } => {
                if let Err(error) = apply(state, &shared, session, method, params) {
                    state.fail(Failure::environment(format!(
                        "the browser's {method} event could not be read: {error}"
                    )));
                }
            }
        });
    });
}

fn detached(state: &mut PageState, session: &Session) {
    state
        .workers
        .retain(|worker| worker.session.id() != session.id());
    state
        .frames
        .own_sessions
        .retain(|_, own| own.id() != session.id());
    let tab = state
        .frames
        .root_of(session)
        .filter(|root| state.tabs.iter().any(|tab| tab.id == **root))
        .cloned();
    if let Some(popup) = state.popups.remove(session.id()) {
        state.network.forget_frame(&popup, None);
        state.popup_since = None;
    } else if let Some(tab) = tab {
        state.close_tab(&tab);
        state.popup_since = None;
    }
}

fn apply(
    state: &mut PageState,
    shared: &Arc<Shared>,
    session: &Session,
    method: &str,
    params: &str,
) -> serde_json::Result<()> {
    let is_popup = state.popups.contains_key(session.id());
    match method.split_once('.').unwrap_or_default() {
        ("Network", event) => apply_network_event(state, session, event, params)?,
        ("Fetch", "requestPaused") => {
            let paused: RequestPaused = parse_deep(params)?;
            let learnt = intercept(session, &shared.profile.network, &paused, &state.network);
            state
                .network
                .intercepted(&mut state.observation.requests, paused.network_id, learnt);
        }
        ("Target", "attachedToTarget") => attach(state, shared, session, parse_deep(params)?),
        ("Page", event) if is_popup => apply_popup_event(state, session, event),
        _ if is_popup => {}
        ("Page", event) => apply_page_event(state, session, event, params)?,
        ("Runtime", event) => apply_runtime_event(state, session, event, params)?,
        ("Debugger", "scriptParsed") => {
            let script: cdp::events::ScriptParsed = parse_deep(params)?;
            // A new process numbers its scripts afresh, so this may replace one of an earlier page.
            state
                .scripts
                .insert((session.id().into(), script.script_id.clone()), script);
        }
        ("Audits", "issueAdded") => apply_issue(state, parse_deep(params)?),
        ("WebMCP", event) => apply_tool_event(state, event, params)?,
        ("Inspector", "targetCrashed") if state.frames.root_of(session).is_some() => {
            state.fail(cdp::Error::Crashed.into())
        }
        // The browser also says "crashed" of a service worker that it has merely stopped.
        ("Inspector", "workerScriptLoaded" | "targetCrashed" | "targetReloadedAfterCrash") => {
            for worker in state
                .workers
                .iter_mut()
                .filter(|worker| worker.session.id() == session.id())
            {
                (worker.starting_since, worker.is_stuck) =
                    (None, method.ends_with("targetCrashed"));
                session.post(Runtime::RunIfWaitingForDebugger(None));
            }
        }
        _ => {}
    }
    Ok(())
}

fn tokens_in_headers(headers: &HashMap<String, String>) -> impl Iterator<Item = String> {
    headers
        .iter()
        .flat_map(|(name, value)| tokens_in_header(name, value))
}

fn apply_network_event(
    state: &mut PageState,
    session: &Session,
    event: &str,
    params: &str,
) -> serde_json::Result<()> {
    if state.observation.requests.len() >= MAX_REQUESTS {
        state.fail(Failure::new(
            FailureKind::OverLimit,
            format!("the page sent more than {MAX_REQUESTS} requests, which is the limit"),
        ));
        return Ok(());
    }
    let initiator = match (state.is_background(session), state.acted) {
        (true, _) => Initiator::Background,
        (false, true) => Initiator::Action,
        (false, false) => Initiator::PageLoad,
    };
    let tokens = &mut state.observation.tokens;
    let (network, requests) = (&mut state.network, &mut state.observation.requests);
    match event {
        "requestWillBeSent" => {
            let from_service_worker = state
                .workers
                .iter()
                .any(|worker| worker.is_service_worker && worker.session.id() == session.id());
            let sent: RequestSent = parse_deep(params)?;
            tokens.extend(tokens_in_headers(&sent.request.headers));
            tokens.extend(
                tokens_in_address(&sent.request.url)
                    .into_iter()
                    .map(|(_, token)| token),
            );
            state.event_count +=
                usize::from(network.sent(requests, sent, initiator, from_service_worker));
        }
        // Cookies show only in these two.
        "requestWillBeSentExtraInfo" | "responseReceivedExtraInfo" => {
            tokens.extend(tokens_in_headers(
                &parse_deep::<SentHeaders>(params)?.headers,
            ));
        }
        "responseReceived" | "webSocketHandshakeResponseReceived" => {
            network.answered(requests, parse_deep::<ResponseReceived>(params)?)
        }
        "loadingFinished" | "loadingFailed" => network.ended(requests, parse_deep(params)?),
        "webSocketCreated" => network.socket_opened(requests, parse_deep(params)?),
        _ => {}
    }
    Ok(())
}
