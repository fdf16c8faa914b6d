//! Applies the protocol's `Runtime` and `WebMCP` events: script contexts, errors, the observer's
//! notes and tools.

use serde_json::json;

use super::{frames::FrameState, network::socket, state::PageState};
use crate::{
    cdp::{
        Session,
        events::{
            Annotations, BindingCalled, ConsoleCalled, ContextCreated, ContextDestroyed,
            ContextInfo, ExceptionDetails, ExceptionRevoked, ExceptionThrown, IssueAdded,
            RemoteObject, ToolInfo, ToolsChanged,
        },
    },
    model::{
        Failure, FailureKind, Hints, MAX_TOOLS_PER_PAGE, Note, PageError, Request, ScriptLine,
        Tool, ToolKind, items_of, parse_deep,
    },
};

/// The protocol leaves out a schema whose objects and arrays nest deeper than this.
const MAX_SCHEMA_DEPTH: usize = 295;
/// The depth that the observer gives a schema with a cycle, which the browser itself rejects.
const CYCLIC_DEPTH: usize = 1000;
const KEPT_ERRORS: usize = 1000;

pub fn apply_runtime_event(
    state: &mut PageState,
    session: &Session,
    event: &str,
    params: &str,
) -> serde_json::Result<()> {
    match event {
        "executionContextCreated" => add_context(
            state,
            session,
            parse_deep::<ContextCreated>(params)?.context,
        ),
        "executionContextDestroyed" => {
            let id = parse_deep::<ContextDestroyed>(params)?.execution_context_id;
            state.frames.end_contexts(session, |context| context == id);
        }
        "executionContextsCleared" => state.frames.end_contexts(session, |_| true),
        "bindingCalled" => {
            let call: BindingCalled = parse_deep(params)?;
            match serde_json::from_str(&call.payload) {
                Ok(note) => add_note(state, session, call.execution_context_id, note),
                Err(error) => state.fail(Failure::new(
                    FailureKind::Unruly,
                    format!("the page garbled the observer's report: {error}"),
                )),
            }
        }
        "exceptionThrown" => add_error(
            state,
            session,
            parse_deep::<ExceptionThrown>(params)?.exception_details,
        ),
        "exceptionRevoked" => {
            let id = parse_deep::<ExceptionRevoked>(params)?.exception_id;
            let frames = state
                .frames
                .by_id
                .values()
                .filter(|frame| frame.session.id() == session.id());
            let mut owners: Vec<usize> = frames.filter_map(|frame| frame.document).collect();
            if owners.is_empty() {
                owners.extend(top_document(state));
            }
            for index in owners {
                state.observation.documents[index]
                    .errors
                    .retain(|error| error.id != id);
            }
        }
        "consoleAPICalled" => {
            let call: ConsoleCalled = parse_deep(params)?;
            let words: Vec<String> = call.args.iter().map(RemoteObject::text).collect();
            state.log(&format!("{}: {}", call.r#type, words.join(" ")));
        }
        _ => {}
    }
    Ok(())
}

fn top_document(state: &PageState) -> Option<usize> {
    state.frames.get(state.top())?.document
}

fn add_note(state: &mut PageState, session: &Session, context: i64, note: Note) {
    match &note {
        Note::Unawaited { running: true } => {
            state.in_background_work.insert(session.id().into());
        }
        Note::Unawaited { running: false } => {
            state.in_background_work.remove(session.id());
        }
        Note::Registering(given)
            if (MAX_SCHEMA_DEPTH + 1..CYCLIC_DEPTH).contains(&given.schema_depth) =>
        {
            let message = format!(
                "the input schema of `{}` nests {} deep, and the limit is {MAX_SCHEMA_DEPTH}; the \
                 browser tells no agent of a deeper one",
                given.name, given.schema_depth
            );
            state.fail(
                Failure::new(FailureKind::OverLimit, message)
                    .with_help("flatten the schema; each level of `properties` counts twice"),
            );
        }
        Note::Socket { url, blocked } => {
            let status = (!blocked).then_some(101);
            state.observation.requests.push(Request {
                status,
                stubbed: !blocked,
                blocked: *blocked,
                ..socket(url.clone())
            });
        }
        Note::Signal(signal) if state.activity.signals.len() < KEPT_ERRORS => {
            state.activity.signals.push(signal.clone())
        }
        _ => {}
    }
    let background = state.is_background(session);
    let Some(index) = state.frames.document_of_context(session, context) else {
        return;
    };
    let document = &mut state.observation.documents[index];
    if let Some(name) = note.tool_name() {
        if background {
            document.background_tools.insert(name.clone());
        } else {
            document.background_tools.remove(name);
        }
    }
    document.notes.add(note);
}

fn add_context(state: &mut PageState, session: &Session, context: ContextInfo) {
    let id = context.aux_data.frame_id;
    let is_its_own =
        |frame: &&mut FrameState| context.aux_data.is_default && frame.session.id() == session.id();
    let Some(frame) = state.frames.by_id.get_mut(&id).filter(is_its_own) else {
        return;
    };
    (frame.context, frame.isolated_context) = (Some(context.id), None);
    let index = match frame.document {
        Some(index) => index,
        None if state.tabs.first().is_some_and(|first| first.id == id) => return,
        // A child frame or a popup can run scripts without ever navigating.
        None => state.begin_document(&id, "about:blank".into()),
    };
    state
        .frames
        .contexts
        .insert((session.id().into(), context.id), index);
    let frame = &mut state.observation.documents[index].frame;
    if frame.url.starts_with("about:") && context.origin.starts_with("http") {
        frame.origin = context.origin;
    }
}

/// A worker has no document, so its errors count as the page's.
fn add_error(state: &mut PageState, session: &Session, details: ExceptionDetails) {
    let message = details.message();
    let at = |url, line: usize, column: usize| ScriptLine {
        url,
        line: line + 1,
        column: column + 1,
    };
    let frames = details
        .stack_trace
        .call_frames
        .into_iter()
        .filter(|frame| !frame.url.is_empty());
    let mut stack: Vec<ScriptLine> = frames
        .map(|frame| at(frame.url, frame.line_number, frame.column_number))
        .collect();
    // A syntax error has a place and no stack.
    if stack.is_empty() {
        stack.extend(
            details
                .url
                .map(|url| at(url, details.line_number, details.column_number)),
        );
    }
    state.log(&format!("uncaught: {message}"));
    let owner = state
        .frames
        .document_of_context(session, details.execution_context_id);
    let Some(index) = owner.or_else(|| top_document(state)) else {
        return;
    };
    let background = state.is_background(session);
    let errors = &mut state.observation.documents[index].errors;
    // Past the limit, only an error that says something new is kept.
    let is_news =
        || errors.len() < 2 * KEPT_ERRORS && errors.iter().all(|error| error.message != message);
    if errors.len() < KEPT_ERRORS || is_news() {
        let error = PageError {
            id: details.exception_id,
            message,
            stack,
        };
        state
            .activity
            .errors
            .extend((!background).then(|| error.clone()));
        errors.push(error);
    }
}

pub fn apply_tool_event(
    state: &mut PageState,
    event: &str,
    params: &str,
) -> serde_json::Result<()> {
    match event {
        "toolsAdded" => parse_deep::<ToolsChanged>(params)?
            .tools
            .into_iter()
            .for_each(|tool| add_tool(state, tool)),
        "toolsRemoved" => {
            for tool in parse_deep::<ToolsChanged>(params)?.tools {
                if let Some(document) = state.document_mut(&tool.frame_id) {
                    let removed = document.tools.swap_remove_entry(&tool.name);
                    if document.retired.len() < MAX_TOOLS_PER_PAGE {
                        document.retired.extend(removed);
                    }
                }
            }
        }
        "toolResponded" => state
            .calls
            .responded(parse_deep(params)?, state.observation.documents.len()),
        "toolInvoked" => state.calls.invoked(parse_deep(params)?),
        _ => {}
    }
    Ok(())
}

fn add_tool(state: &mut PageState, info: ToolInfo) {
    let since_load = state.since_load();
    let is_late = state
        .observation
        .top()
        .is_some_and(|top| top.notes.had_idle_second);
    let Some(document) = state.document_mut(&info.frame_id) else {
        return;
    };
    if !document.had_tools() {
        (document.first_tool_after, document.first_tool_is_late) = (since_load, is_late);
    }
    if document.tools.len() >= MAX_TOOLS_PER_PAGE {
        let message =
            format!("the page registers more than {MAX_TOOLS_PER_PAGE} tools, which is the limit");
        return state.fail(
            Failure::new(FailureKind::OverLimit, message)
                .with_help("look for a loop around registerTool"),
        );
    }
    let Annotations {
        read_only,
        consequential,
        untrusted_content,
        autosubmit,
        debugging,
    } = info.annotations;
    let kind = match info.backend_node_id {
        None => ToolKind::Script,
        Some(_) if autosubmit => ToolKind::AutosubmitForm,
        Some(_) => ToolKind::Form,
    };
    let annotations = Hints {
        malformed: false,
        read_only,
        consequential,
        untrusted_content,
    };
    let ToolInfo {
        name,
        description,
        input_schema,
        output_schema,
        tool_id,
        ..
    } = info;
    document.tools.insert(
        name.clone(),
        Tool {
            name,
            description,
            input_schema,
            annotations,
            kind,
            debugging,
            output_schema,
            protocol_id: tool_id,
            ..Tool::default()
        },
    );
}

/// Browsers after 156 may keep registered tools from agents, and say so only in an issue.
pub fn apply_issue(state: &mut PageState, IssueAdded { issue }: IssueAdded) {
    for details in issue
        .details
        .values()
        .filter(|details| details["toolNames"].is_array() && details["reason"] != "ScanPending")
    {
        let registrations = state
            .document_mut(details["frameId"].as_str().unwrap_or_default())
            .into_iter()
            .flat_map(|document| &mut document.notes.registrations);
        for registration in registrations.filter(|registration| {
            items_of(&details["toolNames"]).contains(&json!(registration.name))
        }) {
            registration.error.get_or_insert(format!(
                "the browser keeps it from agents, for the reason {}",
                details["reason"]
            ));
        }
    }
}
