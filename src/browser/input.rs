//! Acts on elements with real input events.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Page, page::call_function};
use crate::{
    cdp::commands::{self, Input},
    injected,
    model::{Action, Element, ElementState, Failure, FailureKind, Fallible, Frame, Keystroke},
};

impl Page {
    /// Calls a function of `element.js`. A handle is a node's id, or a selector and an index as JSON.
    pub(super) async fn on_element<T: DeserializeOwned>(
        &self,
        element: &Element,
        function: &str,
        argument: Value,
    ) -> Fallible<T> {
        let (session, context) = self.isolated_world(&element.frame.id).await?;
        let target = match serde_json::from_str(&element.handle).unwrap_or_default() {
            Value::Number(id) => {
                let resolve = commands::ResolveNode {
                    backend_node_id: id.as_i64().unwrap_or_default(),
                    execution_context_id: context,
                };
                json!({"objectId": self.guarded(session.send(resolve)).await?.object.object_id})
            }
            selector => json!({"value": selector}),
        };
        let call = call_function(
            &session,
            context,
            injected::element_call(function),
            vec![target, json!({"value": argument})],
        );
        injected::element_answer(element, self.guarded(call).await?)
    }

    pub(super) async fn perform(&self, element: &Element, action: &Action) -> Fallible {
        self.update(|state| state.acted = true);
        match action {
            Action::Click => self.click(element).await,
            Action::Fill(text) => self.fill(element, text).await,
            Action::Select(wanted) => {
                self.hover(element).await?;
                let value = self.on_element(element, "optionValue", json!(wanted)).await?;
                self.pick(element, value).await
            }
            Action::Check(wanted) => {
                let state: ElementState = self.on_element(element, "inspect", json!([])).await?;
                if state.needs_click(element, *wanted)? { self.click(element).await } else { Ok(()) }
            }
            Action::Press(key) => {
                self.hover(element).await?;
                self.on_element::<bool>(element, "takeFocus", json!(false)).await?;
                self.strike(key).await
            }
        }
    }

    async fn fill(&self, element: &Element, text: &str) -> Fallible {
        let method: String = self.on_element(element, "fillMethod", Value::Null).await?;
        self.hover(element).await?;
        if method == "pick" {
            return self.pick(element, json!(text)).await;
        }
        self.on_element::<bool>(element, "takeFocus", json!(true)).await?;
        match text {
            "" => self.strike("Delete").await,
            _ => delivered(
                self.guarded(self.session_of(&element.frame.id)?.send(Input::InsertText { text: text.into() })).await,
            ),
        }
    }

    async fn pick(&self, element: &Element, value: Value) -> Fallible {
        delivered(self.on_element::<bool>(element, "pick", value).await)
    }

    /// Moves the pointer onto the element. Input reaches a child process only once that has drawn.
    async fn hover(&self, element: &Element) -> Fallible<Value> {
        let inner: Value = self.on_element(element, "aim", json!(true)).await?;
        let mut point = inner.clone();
        let mut frame = element.frame.id.clone();
        while let Some(parent) = self.parent_of(&frame) {
            let owner =
                self.guarded(self.session_of(&parent)?.send(commands::GetFrameOwner { frame_id: frame })).await?;
            let outer = Frame { id: parent.clone(), ..Frame::default() };
            let owner =
                Element { frame: outer, handle: owner.backend_node_id.to_string(), label: element.label.clone() };
            point = self.on_element(&owner, "aimThrough", point).await?;
            frame = parent;
        }
        self.guarded(self.session.send(mouse("mouseMoved", &point))).await?;
        self.on_element::<bool>(element, "confirmHover", inner).await?;
        Ok(point)
    }

    fn parent_of(&self, frame: &str) -> Option<String> {
        self.state().frames.get(frame)?.parent.clone()
    }

    async fn click(&self, element: &Element) -> Fallible {
        let point = self.hover(element).await?;
        self.session.post(mouse("mousePressed", &point));
        delivered(self.guarded(self.session.send(mouse("mouseReleased", &point))).await)
    }

    pub(super) async fn strike(&self, key: &str) -> Fallible {
        let stroke: Keystroke = key.parse().map_err(Failure::input)?;
        let event = |r#type, text| commands::KeyEvent {
            r#type,
            text,
            key: stroke.key.clone(),
            code: stroke.code.clone(),
            modifiers: stroke.modifiers,
            windows_virtual_key_code: stroke.key_code,
        };
        self.update(|state| state.acted = true);
        self.session.post(event(if stroke.text.is_some() { "keyDown" } else { "rawKeyDown" }, stroke.text.clone()));
        delivered(self.guarded(self.session.send(event("keyUp", None))).await)
    }
}

/// Input that made its own document go away has worked, and must not be sent again.
fn delivered<T>(reply: Fallible<T>) -> Fallible {
    match reply {
        Err(failure) if failure.kind != FailureKind::FrameGone => Err(failure),
        _ => Ok(()),
    }
}

fn mouse(r#type: &'static str, point: &Value) -> commands::MouseEvent {
    let (button, click_count) = if r#type == "mouseMoved" { ("none", 0) } else { ("left", 1) };
    let coordinate = |axis: &str| point[axis].as_f64().unwrap_or_default();
    commands::MouseEvent { r#type, x: coordinate("x"), y: coordinate("y"), button, click_count }
}
