//! Runs scripts in a frame: in the page's own world, or in an isolated one that holds the DOM
//! library.

use async_trait::async_trait;
use serde_json::{Value, json};

use super::page::Page;
use crate::{
    cdp::{
        Session, commands, {self},
    },
    driver::{ScriptResult, Scripts},
    injected,
    model::{Failure, FailureKind, Fallible, Frame, FunctionRun, Tool, result_view},
};

#[async_trait(?Send)]
impl Scripts for Page {
    async fn evaluate(
        &self,
        frame: &Frame,
        function: &str,
        argument: &Value,
    ) -> Fallible<ScriptResult> {
        self.update(|state| state.acted = true);
        self.run_in_page_world(&frame.id, function.into(), argument)
            .await
    }

    async fn source_of(&self, frame: &Frame, url: &str) -> Fallible<String> {
        let asked = self.session_of(&frame.id)?.send(commands::GetResource {
            frame_id: frame.id.clone(),
            url: url.into(),
        });
        Ok(self.guarded(asked).await?.content)
    }

    async fn fetched_json(&self) -> Fallible<Vec<Value>> {
        let (session, mut found) = (self.session()?, Vec::new());
        let ids = {
            let state = self.state();
            state
                .network
                .latest_data_requests(&state.observation.requests)
        };
        for request_id in ids {
            // The browser has dropped the body if its page was left, or if it was very large.
            if let Ok(reply) = self
                .guarded(session.send(commands::GetResponseBody { request_id }))
                .await
            {
                found.extend(result_view::as_structure(&reply.body));
            }
        }
        Ok(found)
    }

    async fn take_code(&self, frame: &Frame) -> Fallible<Vec<FunctionRun>> {
        self.functions_run(frame).await
    }

    async fn handler_constants(&self, tool: &Tool) -> Fallible<Vec<Value>> {
        self.constants_in_scope(tool).await
    }

    async fn document_tools(
        &self,
        frame: &Frame,
        from_origins: &[String],
    ) -> Fallible<Vec<String>> {
        let listed = self
            .run_in_page_world(
                &frame.id,
                injected::observer_call("listTools"),
                &json!(from_origins),
            )
            .await?;
        let names = listed
            .and_then(|names| serde_json::from_value(names).map_err(|error| error.to_string()));
        names.map_err(|error| Failure::mismatch(format!("getTools() rejected: {error}")))
    }
}

impl Page {
    /// Sends at once. The future is only the reply.
    pub(super) fn send_to_page_world(
        &self,
        frame: &str,
        function: String,
        argument: &Value,
    ) -> Fallible<impl Future<Output = Result<ScriptResult, cdp::Error>> + use<>> {
        let context = self
            .state()
            .frames
            .get(frame)
            .and_then(|frame| frame.context);
        let context = context.ok_or_else(|| {
            Failure::new(FailureKind::FrameGone, "the frame is between two documents")
        })?;
        Ok(call_function(
            &self.session_of(frame)?,
            context,
            function,
            vec![json!({"value": argument})],
        ))
    }

    pub(super) async fn run_in_page_world(
        &self,
        frame: &str,
        function: String,
        argument: &Value,
    ) -> Fallible<ScriptResult> {
        self.guarded(self.send_to_page_world(frame, function, argument)?)
            .await
    }

    /// Calls a function that can use the DOM library. `arguments` are in the protocol's form.
    pub(super) async fn run_in_isolated_world(
        &self,
        frame: &str,
        function: String,
        arguments: Vec<Value>,
    ) -> Fallible<ScriptResult> {
        let (session, context) = self.isolated_world(frame).await?;
        self.guarded(call_function(&session, context, function, arguments))
            .await
    }

    /// A world that shares the frame's DOM, and none of the page's changes to built-in objects.
    pub(super) async fn isolated_world(&self, frame: &str) -> Fallible<(Session, i64)> {
        let session = self.session_of(frame)?;
        let (known, owner) = self
            .state()
            .frames
            .get(frame)
            .map(|frame| (frame.isolated_context, frame.context))
            .unwrap_or_default();
        if let Some(context) = known {
            return Ok((session, context));
        }
        let context = self
            .guarded(session.send(commands::CreateIsolatedWorld {
                frame_id: frame.into(),
            }))
            .await?
            .execution_context_id;
        session.post(commands::Evaluate {
            expression: injected::dom_library(),
            context_id: Some(context),
            return_by_value: true,
            await_promise: false,
        });
        // Two steps may have asked at once. The first world stays, since handles live in it.
        let kept = self.update(|state| {
            let frame = state
                .frames
                .by_id
                .get_mut(frame)
                .filter(|frame| frame.context == owner)?;
            Some(*frame.isolated_context.get_or_insert(context))
        });
        Ok((session, kept.unwrap_or(context)))
    }
}

fn call_function(
    session: &Session,
    execution_context_id: i64,
    function_declaration: String,
    arguments: Vec<Value>,
) -> impl Future<Output = Result<ScriptResult, cdp::Error>> + use<> {
    let reply = session.send(commands::CallFunction {
        function_declaration,
        execution_context_id,
        arguments,
        return_by_value: true,
        await_promise: true,
    });
    async move {
        match reply.await {
            Ok(reply) => Ok(reply
                .exception_details
                .map_or(Ok(reply.result.value), |details| Err(details.message()))),
            // The script ran, and it is its value that JSON cannot carry.
            Err(cdp::Error::Refused(reason)) if reason.starts_with("Object ") => {
                Ok(Err(format!("TypeError: {reason}")))
            }
            Err(error) => Err(error),
        }
    }
}
