//! The built-in driver.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Page, accessibility, page::call_function};
use crate::{cdp::commands, injected, model::*};

impl Driver for Page {
    async fn navigate(&self, navigation: Navigation) -> Fallible<Option<u16>> {
        self.go(navigation).await
    }

    async fn settle(&self, patience: Duration) -> Fallible {
        self.settle_within(patience).await
    }

    async fn changed(&self) {
        let _ = self.shared.state.subscribe().changed().await;
    }

    async fn frames(&self) -> Fallible<Vec<Frame>> {
        self.until(|state| Some(state.documents().iter().map(|document| document.frame.clone()).collect())).await
    }

    async fn tools(&self) -> Fallible<Vec<Tool>> {
        let of_document = |document: &Document| {
            let mut tools = document.native_tools();
            if self.mode != Mode::Nativo {
                tools.extend(document.polyfilled_tools());
            }
            tools
        };
        let mut tools: Vec<Tool> =
            self.until(|state| Some(state.documents().into_iter().flat_map(of_document).collect())).await?;
        present_to_agent(&mut tools);
        Ok(tools)
    }

    async fn document_tools(&self, frame: &Frame, from_origins: &[String]) -> Fallible<Vec<String>> {
        injected::listed_names(
            self.run_in_page_world(&frame.id, injected::observer_call("listTools"), &json!(from_origins)).await?,
        )
    }

    async fn begin_call(&self, tool: &Tool, args: &Value) -> Fallible<String> {
        self.invoke(tool, args).await
    }

    fn has_answered(&self, call: &str) -> bool {
        self.state().calls.has_response(call)
    }

    async fn finish_call(&self, call: &str) -> Fallible<CallReport> {
        self.response(call).await
    }

    async fn cancel_call(&self, call: &str) -> Fallible {
        self.cancel(call).await
    }

    async fn tree(&self, frame: &Frame) -> Fallible<Vec<Node>> {
        let reply = self.session_of(&frame.id)?.send(commands::GetAxTree { frame_id: frame.id.clone() });
        Ok(accessibility::flatten(&self.guarded(reply).await?.nodes))
    }

    async fn query(&self, frame: &Frame, css: &str) -> Fallible<Vec<Element>> {
        let (session, context) = self.isolated_world(&frame.id).await?;
        let labels =
            self.guarded(call_function(&session, context, injected::css_query(), vec![json!({"value": css})])).await?;
        injected::css_matches(frame, css, labels)
    }

    async fn inspect(&self, element: &Element, properties: &[String]) -> Fallible<ElementState> {
        self.on_element(element, "inspect", json!(properties)).await
    }

    async fn act(&self, element: &Element, action: &Action) -> Fallible {
        self.perform(element, action).await
    }

    async fn press(&self, key: &str) -> Fallible {
        self.strike(key).await
    }

    async fn evaluate(&self, frame: &Frame, function: &str, argument: &Value) -> Fallible<ScriptResult> {
        self.update(|state| state.acted = true);
        self.run_in_page_world(&frame.id, function.into(), argument).await
    }

    async fn count_tabs(&self) -> Fallible<usize> {
        Err(Failure::new(FailureKind::Unsupported, "`tab` is unsupported by the built-in driver, which closes popups")
            .with_help("run this scenario with --via playwright-mcp"))
    }

    async fn select_tab(&self, _index: usize) -> Fallible {
        self.count_tabs().await.map(drop)
    }

    fn answer_next_dialog(&self, answer: DialogAnswer) -> Fallible {
        self.update(|state| state.dialog_answers.push_back(answer));
        Ok(())
    }

    fn unused_dialog_answers(&self) -> usize {
        self.state().dialog_answers.len()
    }

    fn take_events(&self) -> Vec<PageEvent> {
        self.update(|state| std::mem::take(&mut state.events))
    }

    fn requests(&self) -> Vec<Request> {
        self.state().network.requests()
    }

    fn observe<T>(&self, read: impl FnOnce(&Observation) -> T) -> T {
        read(&self.state().observation)
    }

    fn bridge_tool_count(&self) -> Option<usize> {
        None
    }

    async fn screenshot(&self) -> Fallible<String> {
        Ok(self.guarded(self.session.send(commands::CaptureScreenshot {})).await?.data)
    }
}
