//! Lists and calls a page's tools directly, through the protocol's `WebMCP` domain.

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{accessibility::flatten, call_log::BegunCall, page::Page, state::PageState};
use crate::{
    cdp::{commands, events::ToolInvoked},
    driver::{ToolAccess, Wait, Watcher},
    injected,
    model::{
        Answer, CallEnd, Document, Failure, FailureKind, Fallible, Frame, Mode, Node, Tool,
        ToolKind, fields_in, present_to_agent,
    },
};

#[async_trait(?Send)]
impl ToolAccess for Page {
    async fn tools(&self) -> Fallible<Vec<Tool>> {
        let mut tools = self.tools_of_every_kind().await?;
        if self.mode == Mode::Native {
            tools.retain(|tool| tool.kind != ToolKind::Polyfilled);
        }
        present_to_agent(&mut tools);
        Ok(tools)
    }

    async fn begin_call(&self, tool: &Tool, args: &Value) -> Fallible<String> {
        let call = self.expect_call(tool).await?;
        let id = if tool.kind == ToolKind::Polyfilled {
            self.invoke_polyfilled(tool, args)?
        } else if has_non_ascii_key(args) {
            self.invoke_from_page(tool, args).await?
        } else {
            let invoke = invocation(tool, args);
            self.guarded(self.session_of(&tool.frame.id)?.send(invoke))
                .await?
                .invocation_id
        };
        self.follow_call(&id, call);
        Ok(id)
    }

    fn has_answered(&self, call: &str) -> bool {
        self.state().calls.responses.contains_key(call)
    }

    async fn finish_call(&self, id: &str) -> Fallible<Answer> {
        self.until(|state| {
            (state.calls.responses.contains_key(id) || is_orphaned(state, id)).then_some(())
        })
        .await?;
        if !self.has_answered(id) {
            // An answer that is already on its way arrives before this round trip ends.
            self.settle(Wait::Brief, Instant::now()).await?;
        }
        self.update(|state| take_answer(state, id))
    }

    async fn cancel_call(&self, id: &str) -> Fallible {
        let frame = self
            .state()
            .calls
            .begun
            .get(id)
            .map(|call| call.frame.clone())
            .unwrap_or_default();
        let reply = self.session_of(&frame)?.send(commands::CancelInvocation {
            invocation_id: id.into(),
        });
        match self.guarded(reply).await {
            // It had ended already, and its response says how.
            Err(_) if self.has_answered(id) => Ok(()),
            other => other.map(drop),
        }
    }

    async fn tree(&self, frame: &Frame) -> Fallible<Vec<Node>> {
        let reply = self.session_of(&frame.id)?.send(commands::GetAxTree {
            frame_id: frame.id.clone(),
        });
        Ok(flatten(&self.guarded(reply).await?.nodes))
    }
}

impl Page {
    /// With a polyfill's tools, which a bridge may list too.
    pub async fn tools_of_every_kind(&self) -> Fallible<Vec<Tool>> {
        let of_document =
            |document: &Document| [document.native_tools(), document.polyfilled_tools()];
        self.until(|state| {
            Some(
                state
                    .documents()
                    .into_iter()
                    .flat_map(of_document)
                    .flatten()
                    .collect(),
            )
        })
        .await
    }

    /// Readies the page for a call, whoever makes it. An agent's call brings no gesture, so none is
    /// left over from a click.
    pub async fn expect_call(&self, tool: &Tool) -> Fallible<BegunCall> {
        let frame = tool.frame.id.clone();
        if self.update(|state| std::mem::take(&mut state.has_gesture)) {
            let top = self.state().top().to_owned();
            self.run_in_isolated_world(&top, "dropGesture".into(), Vec::new())
                .await?
                .ok();
        }
        Ok(self.update(|state| {
            state.acted = true;
            state.calls.open += 1;
            state.calls.invocations.clear();
            BegunCall {
                document: state.frames.get(&frame).and_then(|frame| frame.document),
                tab: state.top().into(),
                frame,
            }
        }))
    }

    /// The id of the expected call, once the browser says that it has begun.
    pub async fn invocation_of(&self, tool: &Tool) -> Fallible<String> {
        let is_ours = |call: &&ToolInvoked| {
            call.frame_id == tool.frame.id
                && (call.tool_name == tool.name
                    || (call.tool_id.is_some() && call.tool_id == tool.protocol_id))
        };
        self.until(|state| {
            Some(
                state
                    .calls
                    .invocations
                    .iter()
                    .find(is_ours)?
                    .invocation_id
                    .clone(),
            )
        })
        .await
    }

    pub fn follow_call(&self, id: &str, call: BegunCall) {
        self.update(|state| state.calls.begun.insert(id.into(), call));
    }

    /// The page's own `executeTool` raises the same events as the protocol's call.
    async fn invoke_from_page(&self, tool: &Tool, args: &Value) -> Fallible<String> {
        let argument = json!({"name": tool.name, "input": args});
        let ended = self.send_to_page_world(
            &tool.frame.id,
            injected::observer_call("callNative"),
            &argument,
        )?;
        tokio::select! {
            biased;
            id = self.invocation_of(tool) => id,
            ended = ended => {
                let cause = ended?.err().unwrap_or_default();
                let message = format!("`{}` could not be called: {cause}", tool.name);
                Err(Failure::new(FailureKind::CallFailed, message))
            }
        }
    }

    fn invoke_polyfilled(&self, tool: &Tool, args: &Value) -> Fallible<String> {
        let id = self.update(|state| {
            state.calls.polyfilled_calls += 1;
            format!("polyfilled {}", state.calls.polyfilled_calls)
        });
        let argument = json!({"name": tool.name, "input": args});
        let reply = self.send_to_page_world(
            &tool.frame.id,
            injected::observer_call("callPolyfilled"),
            &argument,
        )?;
        let (shared, call) = (self.shared.clone(), id.clone());
        tokio::spawn(async move {
            let end = match reply.await {
                Ok(Ok(value)) => CallEnd::Returned(value),
                Ok(Err(thrown)) => CallEnd::Threw(thrown),
                Err(_) => CallEnd::Threw("the page navigated before the polyfill answered".into()),
            };
            shared.state.send_modify(|state| {
                state
                    .calls
                    .end(call, end, state.observation.documents.len())
            });
        });
        Ok(id)
    }
}

/// `WebMCP.invokeTool` refuses such input as malformed.
fn has_non_ascii_key(input: &Value) -> bool {
    fields_in(input).iter().any(|(key, _)| !key.is_ascii())
}

/// A top frame's next document answers in a tool's stead; a child frame's may never.
fn is_orphaned(state: &PageState, id: &str) -> bool {
    let Some(call) = state.calls.begun.get(id) else {
        return true;
    };
    state.frames.get(&call.frame).is_none_or(|frame| {
        frame.parent.is_some() && frame.document != call.document && frame.loading_since.is_none()
    })
}

fn take_answer(state: &mut PageState, id: &str) -> Fallible<Answer> {
    let call = state.calls.begun.remove(id);
    let tab_has_closed = call
        .as_ref()
        .is_some_and(|call| state.frames.get(&call.tab).is_none());
    let Some((call, response)) = call.zip(state.calls.responses.remove(id)) else {
        let message = if tab_has_closed {
            "a tab closed before its tool answered"
        } else {
            "the tool's frame navigated or was removed before it answered"
        };
        return Err(Failure::new(FailureKind::FrameGone, message).with_help(
            "return the result first, and navigate, close or remove the frame afterwards",
        ));
    };
    state.calls.open -= 1;
    let newer = call
        .document
        .and_then(|own| state.observation.documents.get(own + 1..response.documents))
        .unwrap_or_default();
    let replacement = newer
        .iter()
        .rfind(|document| document.frame.id == call.frame);
    Ok(Answer {
        replaced_by: replacement.map(|document| document.status.unwrap_or_default()),
        ..response.end.into()
    })
}

/// A browser that gives its tools ids takes those, and an older one takes names.
fn invocation(tool: &Tool, args: &Value) -> commands::InvokeTool {
    commands::InvokeTool {
        frame_id: tool.frame.id.clone(),
        tool_id: tool.protocol_id.clone(),
        tool_name: tool.protocol_id.is_none().then(|| tool.name.clone()),
        input: args.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_is_called_by_its_id_where_the_browser_gave_one() {
        let sent = |protocol_id| {
            json!(invocation(
                &Tool {
                    name: "sow".into(),
                    protocol_id,
                    ..Tool::default()
                },
                &json!({})
            ))
        };
        assert_eq!(
            sent(None),
            json!({"frameId": "", "toolName": "sow", "input": {}})
        );
        assert_eq!(
            sent(Some(json!("7"))),
            json!({"frameId": "", "toolId": "7", "input": {}})
        );
    }
}
