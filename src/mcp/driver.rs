//! Each step, as calls of the bridge's tools.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Bridge, aria, unsupported};
use crate::{
    injected,
    model::{text::quoted, *},
};

impl Bridge {
    /// A target for the bridge's tools: `selector`, inside the frame.
    async fn within(&self, frame: &Frame, selector: &str) -> Fallible<String> {
        let prefix: String =
            if frame.top { String::new() } else { self.ask_journal("selectorPrefix", json!(frame.id)).await? };
        Ok(prefix + selector)
    }

    async fn target_of(&self, element: &Element) -> Fallible<String> {
        match serde_json::from_str::<Value>(&element.handle) {
            Ok(by) => {
                self.within(
                    &element.frame,
                    &format!("css={} >> nth={}", by["css"].as_str().unwrap_or_default(), by["index"]),
                )
                .await
            }
            Err(_) if element.handle.is_empty() => Err(Failure::mismatch(format!("{} is not visible", element.label))),
            Err(_) => Ok(element.handle.clone()),
        }
    }

    /// `call` is an expression, in which `element` is the target.
    async fn run_script(&self, target: Option<String>, call: String) -> Fallible<ScriptResult> {
        let function = format!(
            "async element => {{ try {{ return {{ Ok: await {call} ?? null }}; }} catch (error) {{ return {{ Err: String(error) }}; }} }}"
        );
        let mut arguments = json!({"function": function});
        target.into_iter().for_each(|target| arguments["target"] = target.into());
        let reply = self.request("browser_evaluate", arguments).await?;
        if let Some(at) = reply.error().find("SyntaxError").filter(|_| reply.is_error) {
            return Ok(Err(reply.error()[at..].into()));
        }
        Ok(crate::cdp::parse_foreign(reply.checked()?.section("Result").unwrap_or_default()).unwrap_or(Ok(Value::Null)))
    }

    async fn on_element<T: DeserializeOwned>(&self, element: &Element, function: &str, argument: Value) -> Fallible<T> {
        let call = format!("({})(element, {})", injected::element_call(function), literal(&argument));
        injected::element_answer(element, self.run_script(Some(self.target_of(element).await?), call).await?)
    }
}

/// As a literal, JSON would treat the key `__proto__` in its own way.
fn literal(value: &Value) -> String {
    format!("JSON.parse({})", quoted(&value.to_string()))
}

impl Driver for Bridge {
    async fn navigate(&self, navigation: Navigation) -> Fallible<Option<u16>> {
        match navigation {
            Navigation::To(url) => {
                let reply = self.request("browser_navigate", json!({"url": url})).await?;
                let cause = reply
                    .error()
                    .split_whitespace()
                    .find(|word| word.starts_with("net::ERR_"))
                    .filter(|_| reply.is_error);
                match cause {
                    Some("net::ERR_HTTP_RESPONSE_CODE_FAILURE") => {}
                    Some(cause) => return Err(Failure::navigation(&url, cause)),
                    None => drop(reply.checked()?),
                }
            }
            Navigation::Back => self.send_input("browser_navigate_back", json!({})).await?,
            Navigation::Reload => {
                let reload = json!({"code": "page => page.reload().then(() => null)"});
                self.send_input("browser_run_code_unsafe", reload).await?;
            }
        }
        self.read_journal(None).await?;
        Ok(self.observe(|seen| seen.top()?.status))
    }

    async fn settle(&self, patience: Duration) -> Fallible {
        self.read_journal(Some(patience)).await?;
        self.refresh_tools().await
    }

    async fn changed(&self) {
        self.list_changed.notified().await;
    }

    async fn frames(&self) -> Fallible<Vec<Frame>> {
        self.read_journal(None).await?;
        let known = self.known.borrow();
        Ok(known.journal.live.iter().map(|index| known.observation.documents[*index].frame.clone()).collect())
    }

    /// The bridge says which tools there are. The page only fills in what the bridge drops, such as their own names.
    async fn tools(&self) -> Fallible<Vec<Tool>> {
        let known = self.known.borrow();
        let documents = known.journal.live.iter().map(|index| &known.observation.documents[*index]);
        let mut tools: Vec<Tool> =
            documents.flat_map(|document| [document.native_tools(), document.polyfilled_tools()]).flatten().collect();
        present_to_agent(&mut tools);
        let listed: std::collections::HashMap<&str, &AgentView> =
            known.page_tools.iter().map(|view| (view.name.as_str(), view)).collect();
        tools.retain(|tool| self.mode != Mode::Nativo || tool.kind != ToolKind::Polyfilled);
        Ok(tools
            .into_iter()
            .filter_map(|tool| Some(Tool { agent: (*listed.get(tool.agent.name.as_str())?).clone(), ..tool }))
            .collect())
    }

    async fn document_tools(&self, frame: &Frame, from_origins: &[String]) -> Fallible<Vec<String>> {
        injected::listed_names(self.evaluate(frame, &injected::observer_call("listTools"), &json!(from_origins)).await?)
    }

    /// The bridge takes one request at a time, so the call is only sent when its answer is awaited.
    async fn begin_call(&self, tool: &Tool, args: &Value) -> Fallible<String> {
        self.known.borrow_mut().call = Some((tool.agent.name.clone(), args.clone()));
        Ok(tool.agent.name.clone())
    }

    /// The request is only sent when its answer is awaited.
    fn has_answered(&self, _: &str) -> bool {
        false
    }

    async fn finish_call(&self, _: &str) -> Fallible<CallReport> {
        let (name, args) = self.known.borrow_mut().call.take().ok_or_else(|| unsupported("`await`"))?;
        self.request(&name, args).await?.call_report()
    }

    async fn cancel_call(&self, _: &str) -> Fallible {
        Err(unsupported("`cancel`"))
    }

    async fn tree(&self, frame: &Frame) -> Fallible<Vec<Node>> {
        let arguments = if frame.top { json!({}) } else { json!({"target": self.within(frame, "body").await?}) };
        Ok(aria::parse(self.query_tool("browser_snapshot", arguments).await?.section("Snapshot").unwrap_or_default()))
    }

    async fn query(&self, frame: &Frame, css: &str) -> Fallible<Vec<Element>> {
        injected::css_matches(frame, css, self.evaluate(frame, &injected::css_query(), &json!(css)).await?)
    }

    async fn inspect(&self, element: &Element, properties: &[String]) -> Fallible<ElementState> {
        if element.handle.is_empty() {
            // The bridge gives no reference to an element that takes no room.
            return Ok(ElementState { enabled: true, ..ElementState::default() });
        }
        self.on_element(element, "inspect", json!(properties)).await
    }

    async fn act(&self, element: &Element, action: &Action) -> Fallible {
        // The bridge would wait too, but could not say what for.
        self.on_element::<Value>(element, "aim", json!(true)).await?;
        let target = self.target_of(element).await?;
        let (tool, arguments) = match action {
            Action::Click => ("browser_click", json!({"target": target})),
            Action::Fill(text) => {
                self.on_element::<String>(element, "fillMethod", Value::Null).await?;
                ("browser_type", json!({"target": target, "text": text}))
            }
            Action::Select(wanted) => {
                let value: String = self.on_element(element, "optionValue", json!(wanted)).await?;
                ("browser_select_option", json!({"target": target, "values": [value]}))
            }
            Action::Check(wanted) if !self.inspect(element, &[]).await?.needs_click(element, *wanted)? => return Ok(()),
            Action::Check(_) => ("browser_click", json!({"target": target})),
            Action::Press(key) => {
                self.on_element::<bool>(element, "takeFocus", json!(false)).await?;
                return self.press(key).await;
            }
        };
        self.send_input(tool, arguments).await
    }

    async fn press(&self, key: &str) -> Fallible {
        let stroke: Keystroke = key.parse().map_err(Failure::input)?;
        self.send_input("browser_press_key", json!({"key": stroke.to_string()})).await
    }

    async fn evaluate(&self, frame: &Frame, function: &str, argument: &Value) -> Fallible<ScriptResult> {
        let target = if frame.top { None } else { Some(self.within(frame, "html").await?) };
        self.run_script(target, format!("({function})({})", literal(argument))).await
    }

    async fn count_tabs(&self) -> Fallible<usize> {
        self.ask_journal("countTabs", Value::Null).await
    }

    async fn select_tab(&self, index: usize) -> Fallible {
        self.query_tool("browser_tabs", json!({"action": "select", "index": index})).await?;
        self.ask_journal("awaitLoad", Value::Null).await
    }

    fn answer_next_dialog(&self, _: DialogAnswer) -> Fallible {
        Err(unsupported("the step `dialog`"))
    }

    fn unused_dialog_answers(&self) -> usize {
        0
    }

    fn take_events(&self) -> Vec<PageEvent> {
        let known = &mut *self.known.borrow_mut();
        let taken = std::mem::replace(&mut known.events_taken, known.journal.events.len());
        known.journal.events.iter().skip(taken).cloned().collect()
    }

    fn requests(&self) -> Vec<Request> {
        self.known.borrow().journal.requests.clone()
    }

    fn observe<T>(&self, read: impl FnOnce(&Observation) -> T) -> T {
        read(&self.known.borrow().observation)
    }

    fn bridge_tool_count(&self) -> Option<usize> {
        Some(self.known.borrow().own_tools)
    }

    async fn screenshot(&self) -> Fallible<String> {
        let reply = self.query_tool("browser_take_screenshot", json!({"type": "png", "scale": "css"})).await?;
        reply.image.ok_or_else(|| unsupported("a screenshot"))
    }
}
