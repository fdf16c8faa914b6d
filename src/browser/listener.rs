//! Prepares each session of a page, and applies its events to the page's state.

use std::sync::Arc;

use futures_util::future::{BoxFuture, FutureExt, TryFutureExt};
use tokio::{sync::watch, time::Instant};

use super::state::PageState;
use crate::{
    cdp::{
        self, Incoming, Session,
        commands::{self, Emulation, Page, Runtime, Target},
        events::*,
        parse,
    },
    injected,
    model::{
        Failure, FailureKind, Hints, MAX_TOOLS_PER_PAGE, PageError, PageEvent, Profile, Source, Tool, ToolKind,
        matcher, text,
    },
};

const KEPT_ERRORS: usize = 1000;
const KEPT_POST_BYTES: u32 = 1 << 20;

/// What a page and the listeners of its sessions have in common.
pub struct Shared {
    pub state: watch::Sender<PageState>,
    pub profile: Profile,
}

type Reply = BoxFuture<'static, Result<(), cdp::Error>>;

/// Everything is enabled before the first navigation: a late `enable` misses child frames' tools.
pub fn prepare(session: &Session, shared: &Arc<Shared>) -> Vec<Reply> {
    listen(session, shared);
    let profile = &shared.profile;
    let source = format!("const {} = {};", injected::OBSERVER, injected::observer(&profile.observer));
    macro_rules! send {
        ($($command:expr),* $(,)?) => { vec![$(session.send($command).map_ok(drop).boxed()),*] };
    }
    let replies = send![
        commands::EnablePage {},
        Runtime::Enable(None),
        Runtime::AddBinding {
            name: injected::BINDING.into(),
            execution_context_id: None,
            execution_context_name: None
        },
        Page::AddScriptToEvaluateOnNewDocument {
            source,
            world_name: None,
            include_command_line_api: None,
            run_immediately: None
        },
    ];
    // A browser without the domain refuses this, and proving the mode then says so.
    session.post(commands::EnableWebMcp {});
    // These refuse when another page in the process has set them already.
    session.post(Emulation::SetLocaleOverride { locale: Some(profile.locale.clone()) });
    session.post(Emulation::SetTimezoneOverride { timezone_id: profile.timezone.clone() });
    session.post(commands::SetLanguage { user_agent: "", accept_language: profile.locale.clone() });
    follow_network_and_children(session, profile);
    replies
}

fn follow_network_and_children(session: &Session, profile: &Profile) {
    session.post(commands::EnableNetwork { max_total_buffer_size: 0, max_post_data_size: KEPT_POST_BYTES });
    if !profile.stubs.is_empty() {
        session.post(commands::EnableInterception {});
    }
    session.post(Target::SetAutoAttach {
        auto_attach: true,
        wait_for_debugger_on_start: true,
        flatten: Some(true),
        filter: None,
    });
}

fn listen(session: &Session, shared: &Arc<Shared>) {
    let shared = Arc::downgrade(shared);
    session.listen(move |session, incoming| {
        let Some(shared) = shared.upgrade() else { return };
        shared.state.send_modify(|state| match incoming {
            Incoming::Trouble(error) => state.fail(error.into()),
            Incoming::Event { method, params } => {
                if let Err(error) = apply(state, &shared, session, method, params) {
                    state
                        .fail(Failure::environment(format!("the browser's {method} event could not be read: {error}")));
                }
            }
        });
    });
}

fn apply(
    state: &mut PageState,
    shared: &Arc<Shared>,
    session: &Session,
    method: &str,
    params: &str,
) -> serde_json::Result<()> {
    match method.split_once('.').unwrap_or_default() {
        ("Page", event) => page_event(state, session, event, params)?,
        ("Runtime", event) => runtime_event(state, session, event, params)?,
        ("Network", event) => state.network_event(event, params)?,
        ("Fetch", "requestPaused") => state.network.intercept(session, &shared.profile.stubs, parse(params)?),
        ("WebMCP", "toolsAdded") => add_tools(state, parse(params)?),
        ("WebMCP", "toolsRemoved") => {
            for tool in parse::<ToolsChanged>(params)?.tools {
                if let Some(document) = state.document_mut(&tool.frame_id) {
                    let removed = document.tools.swap_remove_entry(&tool.name);
                    document.retired.extend(removed.filter(|_| document.retired.len() < MAX_TOOLS_PER_PAGE));
                }
            }
        }
        ("WebMCP", "toolResponded") => state.responded(parse(params)?),
        ("WebMCP", "toolInvoked") => state.calls.note_invocation(parse(params)?),
        ("Inspector", "targetCrashed") if state.frames.values().any(|frame| frame.session.id() == session.id()) => {
            state.fail(cdp::Error::Crashed.into());
        }
        ("Target", "attachedToTarget") => attach(state, shared, session, parse(params)?),
        _ => {}
    }
    Ok(())
}

fn attach(state: &mut PageState, shared: &Arc<Shared>, parent: &Session, attached: Attached) {
    let session = parent.sibling(attached.session_id);
    let target = attached.target_info;
    state.activity += 1;
    state.sessions.push(session.clone());
    if target.r#type == "iframe" {
        state.frame_mut(&target.target_id, &session, target.parent_frame_id).session = session.clone();
        drop(prepare(&session, shared));
    } else {
        listen(&session, shared);
        follow_network_and_children(&session, &shared.profile);
    }
    session.post(Runtime::RunIfWaitingForDebugger(None));
}

fn add_tools(state: &mut PageState, added: ToolsChanged) {
    let since_load = state.since_load();
    let is_late = state.observation.top().is_some_and(|top| top.notes.spare_second);
    for info in added.tools {
        let Some(document) = state.document_mut(&info.frame_id) else { continue };
        if !document.had_tools() {
            (document.first_tool_after, document.first_tool_is_late) = (since_load, is_late);
        }
        if document.tools.len() >= MAX_TOOLS_PER_PAGE {
            let message = format!("the page registers more than {MAX_TOOLS_PER_PAGE} tools, which is the limit");
            return state
                .fail(Failure::new(FailureKind::OverLimit, message).with_help("look for a loop around registerTool"));
        }
        let Annotations { read_only, consequential, untrusted_content, autosubmit } = info.annotations;
        let kind = match info.backend_node_id {
            None => ToolKind::Script,
            Some(_) if autosubmit => ToolKind::AutosubmitForm,
            Some(_) => ToolKind::Form,
        };
        let annotations = Hints { read_only, consequential, untrusted_content };
        let ToolInfo { name, description, input_schema, .. } = info;
        document
            .tools
            .insert(name.clone(), Tool { name, description, input_schema, annotations, kind, ..Tool::default() });
    }
}

fn page_event(state: &mut PageState, session: &Session, event: &str, params: &str) -> serde_json::Result<()> {
    match event {
        "frameNavigated" => state.navigated(session, parse::<FrameNavigated>(params)?.frame),
        "javascriptDialogOpening" => answer_dialog(state, session, parse(params)?),
        "downloadWillBegin" => {
            state.record(PageEvent::Download { name: parse::<Download>(params)?.suggested_filename })
        }
        _ => frame_event(state, session, event, parse(params)?),
    }
    Ok(())
}

fn frame_event(
    state: &mut PageState,
    session: &Session,
    event: &str,
    FrameEvent { frame_id, parent_frame_id, reason, url, disposition }: FrameEvent,
) {
    let mut set_loading = |since| state.frames.get_mut(&frame_id).map(|frame| frame.loading_since = since);
    match event {
        "frameRequestedNavigation" if disposition != "currentTab" => {}
        "frameRequestedNavigation" | "frameStartedLoading" => {
            set_loading(Some(Instant::now()));
            state.activity += 1;
        }
        "frameStoppedLoading" => {
            set_loading(None);
        }
        "loadEventFired" if state.frames.get(&state.top).is_some_and(|top| top.session.id() == session.id()) => {
            state.loaded_at = Some(Instant::now());
        }
        "frameAttached" => {
            state.frame_mut(&frame_id, session, parent_frame_id);
        }
        // A swap only moves the frame to another process, and may come after its new document.
        "frameDetached" if reason != "swap" => {
            state.empty_frame(&frame_id);
            state.frames.shift_remove(&frame_id);
        }
        "navigatedWithinDocument" => state.routed(&frame_id, url),
        "windowOpen" => state.record(PageEvent::Popup { url }),
        _ => {}
    }
}

fn answer_dialog(state: &mut PageState, session: &Session, dialog: DialogOpening) {
    // Dismissing `beforeunload` would cancel the navigation that a step asked for.
    let leaving = dialog.r#type == "beforeunload";
    let answer = if leaving { None } else { state.dialog_answers.pop_front() }.unwrap_or_default();
    let wrong_message = answer.message.filter(|wanted| !matcher::matches_text(wanted, &dialog.message));
    let accept = leaving || (answer.accept && wrong_message.is_none());
    if let Some(wanted) = wrong_message {
        state
            .fail(Failure::mismatch("the dialog says something else").comparing(wanted, text::quoted(&dialog.message)));
    }
    // Left open, a dialog stops the loop that keeps opening them.
    if state.fault.is_none() {
        session.post(Page::HandleJavaScriptDialog { accept, prompt_text: answer.text.or(Some(dialog.default_prompt)) });
    }
    state.record(PageEvent::Dialog { kind: dialog.r#type, message: dialog.message, accepted: accept });
}

fn runtime_event(state: &mut PageState, session: &Session, event: &str, params: &str) -> serde_json::Result<()> {
    match event {
        "executionContextCreated" => add_context(state, session, parse::<ContextCreated>(params)?.context),
        "executionContextDestroyed" => {
            let id = parse::<ContextDestroyed>(params)?.execution_context_id;
            state.end_contexts(session, |context| context == id);
        }
        "executionContextsCleared" => state.end_contexts(session, |_| true),
        "bindingCalled" => {
            let call: BindingCalled = parse(params)?;
            match serde_json::from_str(&call.payload) {
                Ok(note) => {
                    if let Some(document) = state.document_of_context(session, call.execution_context_id) {
                        document.notes.add(note);
                    }
                }
                Err(error) => state.fail(Failure::new(
                    FailureKind::Unruly,
                    format!("the page garbled the observer's report: {error}"),
                )),
            }
        }
        "exceptionThrown" => add_error(state, session, parse::<ExceptionThrown>(params)?.exception_details),
        "exceptionRevoked" => {
            let id = parse::<ExceptionRevoked>(params)?.exception_id;
            let frames = state.frames.values().filter(|frame| frame.session.id() == session.id());
            for index in frames.filter_map(|frame| frame.document) {
                state.observation.documents[index].errors.retain(|error| error.id != id);
            }
        }
        "consoleAPICalled" => {
            let call: ConsoleCalled = parse(params)?;
            let words: Vec<String> = call.args.iter().map(RemoteObject::text).collect();
            state.log(&format!("{}: {}", call.r#type, words.join(" ")));
        }
        _ => {}
    }
    Ok(())
}

fn add_context(state: &mut PageState, session: &Session, context: ContextInfo) {
    let id = context.aux_data.frame_id;
    let Some(frame) =
        state.frames.get_mut(&id).filter(|frame| context.aux_data.is_default && frame.session.id() == session.id())
    else {
        return;
    };
    (frame.context, frame.isolated_context) = (Some(context.id), None);
    let index = match frame.document {
        Some(index) => index,
        None if id == state.top => return,
        // A child frame can run scripts without ever navigating.
        None => state.begin_document(&id, "about:blank".into()),
    };
    state.contexts.insert((session.id().into(), context.id), index);
    let frame = &mut state.observation.documents[index].frame;
    if frame.url.starts_with("about:") && context.origin.starts_with("http") {
        frame.origin = context.origin;
    }
}

fn add_error(state: &mut PageState, session: &Session, details: ExceptionDetails) {
    let message = details.message();
    let thrower = details.stack_trace.call_frames.into_iter().find(|frame| !frame.url.is_empty());
    let place =
        thrower.map(|frame| (frame.url, frame.line_number)).or(details.url.map(|url| (url, details.line_number)));
    let source = place.map(|(url, line)| Source { url, line: line + 1 });
    state.log(&format!("uncaught: {message}"));
    let known = state.contexts.get(&(session.id().into(), details.execution_context_id)).copied();
    let index = known.or_else(|| state.frames.get(&state.top)?.document);
    if let Some(document) = index.map(|index| &mut state.observation.documents[index])
        && (document.errors.len() < KEPT_ERRORS || document.errors.iter().all(|error| error.message != message))
        && document.errors.len() < 2 * KEPT_ERRORS
    {
        document.errors.push(PageError { id: details.exception_id, message, source });
    }
}
