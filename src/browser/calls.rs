//! Tool calls in progress.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{Page, state::PageState};
use crate::{
    cdp::{
        commands,
        events::{ToolInvoked, ToolResponded},
    },
    injected,
    model::{CallEnd, CallReport, Failure, FailureKind, Fallible, Tool, ToolKind},
};

const KEPT_WRITES: usize = 1000;

struct Call {
    frame: String,
    document: Option<usize>,
    writes_before: usize,
    read_only: bool,
}

struct Response {
    end: CallEnd,
    /// How many documents and writes there were when it came.
    documents: usize,
    writes: usize,
}

#[derive(Default)]
pub struct Calls {
    begun: HashMap<String, Call>,
    /// A response can come before the reply that gives its id, so all are kept while a call is open.
    responses: HashMap<String, Response>,
    open: usize,
    /// Those that began since the harness last made one.
    invocations: Vec<ToolInvoked>,
    writes: Vec<String>,
}

impl Calls {
    pub fn has_response(&self, id: &str) -> bool {
        self.responses.contains_key(id)
    }

    pub fn note_invocation(&mut self, invocation: ToolInvoked) {
        if self.open > 0 {
            self.invocations.push(invocation);
        }
    }

    pub fn note_write(&mut self, what: String) {
        if self.open > 0 && self.writes.len() < KEPT_WRITES {
            self.writes.push(what);
        }
    }
}

/// The browser fails to parse a result whose JSON is all Latin-1 and not ASCII, and passes on its text.
fn reparsed(output: Value) -> Value {
    let is_affected = |text: &&str| !text.is_ascii() && text.chars().all(|letter| letter <= '\u{FF}');
    output.as_str().filter(is_affected).and_then(|json| crate::cdp::parse_foreign(json).ok()).unwrap_or(output)
}

/// `WebMCP.invokeTool` refuses such input as malformed.
fn has_non_ascii_key(input: &Value) -> bool {
    match input {
        Value::Object(fields) => fields.iter().any(|(key, field)| !key.is_ascii() || has_non_ascii_key(field)),
        Value::Array(items) => items.iter().any(has_non_ascii_key),
        _ => false,
    }
}

impl PageState {
    pub fn responded(&mut self, response: ToolResponded) {
        let end = match response.status.as_str() {
            "Completed" => CallEnd::Returned(reparsed(response.output)),
            "Canceled" => CallEnd::Canceled,
            _ => CallEnd::Threw(response.exception.map_or(response.error_text, |exception| exception.text())),
        };
        self.end_call(response.invocation_id, end);
    }

    /// A tool that navigates and returns is answered twice. The first answer is its own.
    fn end_call(&mut self, id: String, end: CallEnd) {
        if self.calls.open > 0 {
            let response =
                Response { end, documents: self.observation.documents.len(), writes: self.calls.writes.len() };
            self.calls.responses.entry(id).or_insert(response);
        }
    }

    fn take_report(&mut self, id: &str) -> Option<CallReport> {
        let response = self.calls.responses.remove(id)?;
        let call = self.calls.begun.remove(id)?;
        self.calls.open -= 1;
        let newer = self.observation.documents.get(call.document? + 1..response.documents).unwrap_or_default();
        let replacement = newer.iter().rfind(|document| document.frame.id == call.frame);
        Some(CallReport {
            end: response.end,
            replaced_by: replacement.map(|document| document.status.unwrap_or_default()),
            writes: self.calls.writes[call.writes_before..response.writes].to_vec(),
            preamble: None,
        })
    }

    /// The top frame's next document answers in a tool's stead; a child frame's may never.
    fn is_orphaned(&self, call: &Call) -> bool {
        let frame = self.frames.get(&call.frame);
        frame.is_none_or(|frame| {
            call.frame != self.top && frame.document != call.document && frame.loading_since.is_none()
        })
    }
}

impl Page {
    pub(super) async fn invoke(&self, tool: &Tool, args: &Value) -> Fallible<String> {
        let frame = tool.frame.id.clone();
        let session = self.session_of(&frame)?;
        let read_only = tool.annotations.read_only;
        if read_only {
            drop(self.take_storage_changes(&frame));
        }
        let call = self.update(|state| {
            state.acted = true;
            state.calls.open += 1;
            state.calls.invocations.clear();
            let document = state.frames.get(&frame).and_then(|frame| frame.document);
            Call { frame: frame.clone(), document, writes_before: state.calls.writes.len(), read_only }
        });
        let id = if tool.kind == ToolKind::Polyfilled {
            self.invoke_polyfilled(tool, args)?
        } else if has_non_ascii_key(args) {
            self.invoke_from_page(tool, args).await?
        } else {
            let invoke = commands::InvokeTool { frame_id: frame, tool_name: tool.name.clone(), input: args.clone() };
            self.guarded(session.send(invoke)).await?.invocation_id
        };
        self.update(|state| state.calls.begun.insert(id.clone(), call));
        Ok(id)
    }

    /// The page's own `executeTool` raises the same events as the protocol's call.
    async fn invoke_from_page(&self, tool: &Tool, args: &Value) -> Fallible<String> {
        let argument = json!({"name": tool.name, "input": args});
        let ended = self.send_to_page_world(&tool.frame.id, injected::observer_call("callNative"), &argument)?;
        let is_ours = |call: &&ToolInvoked| call.frame_id == tool.frame.id && call.tool_name == tool.name;
        tokio::select! {
            biased;
            id = self.until(|state| Some(state.calls.invocations.iter().find(is_ours)?.invocation_id.clone())) => id,
            ended = ended => {
                let cause = ended?.err().unwrap_or_default();
                Err(Failure::new(FailureKind::CallFailed, format!("`{}` could not be called: {cause}", tool.name)))
            }
        }
    }

    /// Asks at once. A document that has gone has nothing to tell.
    fn take_storage_changes(&self, frame: &str) -> impl Future<Output = Vec<String>> {
        let reply = self.send_to_page_world(frame, injected::observer_call("takeStorageChanges"), &Value::Null);
        async {
            let changes = async { serde_json::from_value(self.guarded(reply.ok()?).await.ok()?.ok()?).ok() };
            changes.await.unwrap_or_default()
        }
    }

    fn invoke_polyfilled(&self, tool: &Tool, args: &Value) -> Fallible<String> {
        let id = format!(
            "polyfilled {}",
            self.update(|state| {
                state.activity += 1;
                state.activity
            })
        );
        let argument = json!({"name": tool.name, "input": args});
        let reply = self.send_to_page_world(&tool.frame.id, injected::observer_call("callPolyfilled"), &argument)?;
        let (shared, call) = (self.shared.clone(), id.clone());
        tokio::spawn(async move {
            let end = match reply.await {
                Ok(Ok(value)) => CallEnd::Returned(value),
                Ok(Err(thrown)) => CallEnd::Threw(thrown),
                Err(_) => CallEnd::Threw("the page navigated before the polyfill answered".into()),
            };
            shared.state.send_modify(|state| state.end_call(call, end));
        });
        Ok(id)
    }

    pub(super) async fn response(&self, id: &str) -> Fallible<CallReport> {
        let is_orphaned = |state: &PageState| state.calls.begun.get(id).is_none_or(|call| state.is_orphaned(call));
        self.until(|state| (state.calls.has_response(id) || is_orphaned(state)).then_some(())).await?;
        if !self.state().calls.has_response(id) {
            // An answer that is already on its way arrives before this round trip ends.
            self.settle_within(std::time::Duration::ZERO).await?;
        }
        let reader = self.state().calls.begun.get(id).filter(|call| call.read_only).map(|call| call.frame.clone());
        let mut report = self.update(|state| state.take_report(id)).ok_or_else(|| {
            Failure::new(FailureKind::FrameGone, "the tool's frame navigated or was removed before it answered")
                .with_help("return the result first, and navigate or remove the frame afterwards")
        })?;
        if let Some(frame) = reader {
            let changes = self.take_storage_changes(&frame).await;
            report.writes.extend(changes.into_iter().map(|what| format!("changed {what}")));
        }
        Ok(report)
    }

    pub(super) async fn cancel(&self, id: &str) -> Fallible {
        let frame = self.state().calls.begun.get(id).map(|call| call.frame.clone()).unwrap_or_default();
        let reply = self.session_of(&frame)?.send(commands::CancelInvocation { invocation_id: id.into() });
        match self.guarded(reply).await {
            // It had ended already, and its response says how.
            Err(_) if self.state().calls.has_response(id) => Ok(()),
            other => other.map(drop),
        }
    }
}
