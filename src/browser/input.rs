//! Reads elements, and acts on them with real input events.

use std::path::PathBuf;

use async_trait::async_trait;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{network::BRIEF_WAIT, page::Page};
use crate::{
    cdp::commands::{self, Input},
    driver::{Action, Element, ElementState, Screen},
    model::{Failure, FailureKind, Fallible, Frame, Keystroke},
};

/// A drag passes through so many points, since libraries begin one only after the pointer has
/// moved.
const DRAG_STEPS: u32 = 5;
const MOST_SLIDER_STEPS: usize = 1000;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Point {
    x: f64,
    y: f64,
}

#[async_trait(?Send)]
impl Screen for Page {
    async fn read_dom(&self, frame: &Frame, function: &str, argument: Value) -> Fallible<Value> {
        let answer = self
            .run_in_isolated_world(
                &frame.id,
                format!("argument => {function}(argument)"),
                vec![json!({"value": argument})],
            )
            .await?;
        answer.map_err(|error| {
            match error
                .split('\'')
                .rev()
                .nth(1)
                .filter(|_| error.contains("not a valid selector"))
            {
                Some(selector) => {
                    Failure::input(format!("`{selector}` is not a valid CSS selector"))
                }
                None => Failure::mismatch(format!("the page could not be read: {error}")),
            }
        })
    }

    async fn inspect(&self, element: &Element, styles: &[String]) -> Fallible<ElementState> {
        self.on_element(element, "inspect", json!(styles)).await
    }

    async fn act(&self, element: &Element, action: &Action) -> Fallible {
        self.update(|state| (state.acted, state.has_gesture) = (true, true));
        match action {
            Action::Click => self.click(element).await,
            Action::Hover => self.move_pointer_onto(element, true).await.map(drop),
            Action::Fill(text) => self.fill(element, text).await,
            Action::Select(wanted) => {
                self.hover(element).await?;
                let value = self
                    .on_element(element, "optionValue", json!(wanted))
                    .await?;
                self.pick(element, value).await
            }
            Action::Check(wanted) => match self.inspect(element, &[]).await?.checked {
                Some(checked) if checked == *wanted => Ok(()),
                Some(_) => self.click(element).await,
                None => Err(Failure::mismatch(format!(
                    "{} is not a checkbox, a radio button or a switch",
                    element.label
                ))),
            },
            Action::Press(key) => {
                self.hover(element).await?;
                self.on_element::<bool>(element, "takeFocus", json!(false))
                    .await?;
                self.press(key).await
            }
            Action::Scroll(end) => self
                .on_element::<bool>(element, "scrollElement", json!(end))
                .await
                .map(drop),
            Action::Upload(files) => self.upload(element, files).await,
            Action::DragTo(target) => self.drag(element, target).await,
        }
    }

    async fn press(&self, key: &str) -> Fallible {
        let stroke: Keystroke = key.parse().map_err(Failure::input)?;
        let event = |r#type, text, commands| commands::KeyEvent {
            r#type,
            text,
            commands,
            key: stroke.key.clone(),
            code: stroke.code.clone(),
            modifiers: stroke.modifiers,
            windows_virtual_key_code: stroke.key_code,
        };
        let editing = if cfg!(target_os = "macos") {
            stroke.macos_commands()
        } else {
            Vec::new()
        };
        self.update(|state| (state.acted, state.has_gesture) = (true, true));
        let session = self.session()?;
        session.post(event(
            if stroke.text.is_some() {
                "keyDown"
            } else {
                "rawKeyDown"
            },
            stroke.text.clone(),
            editing,
        ));
        delivered(
            self.guarded(session.send(event("keyUp", None, Vec::new())))
                .await,
        )
    }

    async fn step_back(&self) -> Fallible {
        self.guarded(
            self.session()?
                .send(mouse("mouseMoved", Point { x: -1.0, y: -1.0 }, false)),
        )
        .await?;
        let top = self.state().top().to_owned();
        self.run_in_isolated_world(
            &top,
            "() => document.activeElement?.blur()".into(),
            Vec::new(),
        )
        .await
        .map(drop)
    }

    async fn screenshot(&self) -> Fallible<String> {
        Ok(self
            .guarded(self.session()?.send(commands::CaptureScreenshot {}))
            .await?
            .data)
    }
}

impl Page {
    /// Calls a function of `element.js`.
    async fn on_element<T: DeserializeOwned>(
        &self,
        element: &Element,
        function: &str,
        argument: Value,
    ) -> Fallible<T> {
        self.on_target(
            &element.frame.id,
            json!({"value": element.handle}),
            function,
            argument,
        )
        .await?
        .map_err(|obstacle| Failure::mismatch(format!("{} {obstacle}", element.label)))
    }

    /// The function's value, or the obstacle that it names.
    async fn on_target<T: DeserializeOwned>(
        &self,
        frame: &str,
        target: Value,
        function: &str,
        argument: Value,
    ) -> Fallible<Result<T, String>> {
        let call = format!("(target, argument) => onElement({function}, target, argument)");
        let answer = self
            .run_in_isolated_world(frame, call, vec![target, json!({"value": argument})])
            .await?;
        Ok(
            answer.and_then(|mut answer| match answer["obstacle"].as_str() {
                Some(obstacle) => Err(obstacle.to_owned()),
                None => serde_json::from_value(answer["value"].take())
                    .map_err(|error| error.to_string()),
            }),
        )
    }

    async fn fill(&self, element: &Element, text: &str) -> Fallible {
        let method: String = self.on_element(element, "fillMethod", Value::Null).await?;
        self.hover(element).await?;
        if method == "pick" {
            return self.pick(element, json!(text)).await;
        }
        self.on_element::<bool>(element, "takeFocus", json!(method == "type"))
            .await?;
        match text {
            _ if method == "slide" => self.slide(element, text).await,
            "" => self.press("Delete").await,
            _ => delivered(
                self.guarded(
                    self.session_of(&element.frame.id)?
                        .send(Input::InsertText { text: text.into() }),
                )
                .await,
            ),
        }
    }

    /// Moves a slider that a script draws, with the arrow keys that ARIA asks it to obey.
    async fn slide(&self, element: &Element, text: &str) -> Fallible {
        let wanted: f64 = text
            .trim()
            .parse()
            .map_err(|_| Failure::input(format!("a slider takes a number, not `{text}`")))?;
        let mut passed = Vec::new();
        while passed.len() < MOST_SLIDER_STEPS {
            let now = self
                .inspect(element, &[])
                .await?
                .value
                .and_then(|value| value.parse::<f64>().ok());
            match now {
                Some(now) if now == wanted => return Ok(()),
                Some(now) if !passed.contains(&now) => {
                    passed.push(now);
                    self.press(if now < wanted {
                        "ArrowRight"
                    } else {
                        "ArrowLeft"
                    })
                    .await?;
                }
                _ => break,
            }
        }
        Err(Failure::mismatch(format!(
            "{} does not reach {wanted} with the arrow keys",
            element.label
        )))
    }

    async fn pick(&self, element: &Element, value: Value) -> Fallible {
        delivered(self.on_element::<bool>(element, "pick", value).await)
    }

    async fn upload(&self, element: &Element, files: &[PathBuf]) -> Fallible {
        let files: Vec<String> = files
            .iter()
            .map(|file| file.display().to_string())
            .collect();
        let (session, context) = self.isolated_world(&element.frame.id).await?;
        if self
            .on_element::<String>(element, "uploadMethod", json!(files.len()))
            .await?
            == "field"
        {
            let expression = format!("fileField(handles[{}].deref())", element.handle);
            let field = self
                .guarded(session.send(commands::Evaluate {
                    expression,
                    context_id: Some(context),
                    return_by_value: false,
                    await_promise: false,
                }))
                .await?;
            return delivered(
                self.guarded(session.send(commands::SetFiles {
                    files,
                    object_id: field.result.object_id,
                    backend_node_id: None,
                }))
                .await,
            );
        }
        self.update(|state| state.file_chooser = None);
        self.guarded(session.send(commands::InterceptFileChooser { enabled: true }))
            .await?;
        self.click(element).await?;
        let field = timeout(BRIEF_WAIT, self.until(|state| state.file_chooser))
            .await
            .map_err(|_| {
                Failure::new(
                    FailureKind::TimedOut,
                    format!("clicking {} opened no file chooser", element.label),
                )
                .with_help("locate the file field, its label, or the button that opens the chooser")
            })??;
        delivered(
            self.guarded(session.send(commands::SetFiles {
                files,
                object_id: None,
                backend_node_id: Some(field),
            }))
            .await,
        )
    }

    async fn drag(&self, element: &Element, target: &Element) -> Fallible {
        // The target is looked at first, because nothing may fail between the press and the
        // release.
        self.aim(target, true).await?;
        let from = self.hover(element).await?;
        let session = self.session()?;
        self.guarded(session.send(mouse("mousePressed", from, true)))
            .await?;
        let (_, to) = match self.aim(target, true).await {
            Ok(points) => points,
            Err(failure) => {
                return Err(Failure::new(
                    FailureKind::TimedOut,
                    format!("during the drag, {}", failure.message),
                ));
            }
        };
        // The last point comes twice, since a drop needs a `dragover` after its `dragenter`.
        for step in (1..=DRAG_STEPS).chain([DRAG_STEPS]) {
            let share = f64::from(step) / f64::from(DRAG_STEPS);
            let point = Point {
                x: from.x + (to.x - from.x) * share,
                y: from.y + (to.y - from.y) * share,
            };
            self.guarded(session.send(mouse("mouseMoved", point, true)))
                .await?;
        }
        delivered(
            self.guarded(session.send(mouse("mouseReleased", to, true)))
                .await,
        )
    }

    /// Where a person would click the element: in its own frame, and in the tab.
    async fn aim(&self, element: &Element, may_be_disabled: bool) -> Fallible<(Point, Point)> {
        let inner: Point = self
            .on_element(
                element,
                "aim",
                json!({"mayScroll": true, "mayBeDisabled": may_be_disabled}),
            )
            .await?;
        let mut point = inner;
        let mut frame = element.frame.id.clone();
        while let Some(parent) = self.parent_of(&frame) {
            let outer = self
                .on_target(
                    &parent,
                    self.frame_element(&frame, &parent).await?,
                    "aimThrough",
                    json!(point),
                )
                .await?;
            point = outer
                .map_err(|obstacle| Failure::mismatch(format!("{} {obstacle}", element.label)))?;
            frame = parent;
        }
        Ok((inner, point))
    }

    /// The `<iframe>` that holds a frame, as an argument for a function in its parent.
    async fn frame_element(&self, frame: &str, parent: &str) -> Fallible<Value> {
        let (session, execution_context_id) = self.isolated_world(parent).await?;
        let backend_node_id = self
            .guarded(session.send(commands::GetFrameOwner {
                frame_id: frame.into(),
            }))
            .await?
            .backend_node_id;
        let element = self
            .guarded(session.send(commands::ResolveNode {
                backend_node_id,
                execution_context_id,
            }))
            .await?;
        Ok(json!({"objectId": element.object.object_id}))
    }

    /// The position of each `<iframe>` in its document, from the top frame down to `frame`.
    pub async fn frame_positions(&self, frame: &Frame) -> Fallible<Vec<usize>> {
        let mut positions = Vec::new();
        let mut frame = frame.id.clone();
        while let Some(parent) = self.parent_of(&frame) {
            let position = self
                .on_target(
                    &parent,
                    self.frame_element(&frame, &parent).await?,
                    "framePosition",
                    Value::Null,
                )
                .await?;
            positions.insert(0, position.map_err(Failure::mismatch)?);
            frame = parent;
        }
        Ok(positions)
    }

    async fn hover(&self, element: &Element) -> Fallible<Point> {
        self.move_pointer_onto(element, false).await
    }

    /// Input reaches a child process only once that has drawn, so the pointer's arrival is
    /// confirmed.
    async fn move_pointer_onto(&self, element: &Element, may_be_disabled: bool) -> Fallible<Point> {
        let (inner, point) = self.aim(element, may_be_disabled).await?;
        self.guarded(self.session()?.send(mouse("mouseMoved", point, false)))
            .await?;
        match self
            .on_element::<bool>(element, "confirmHover", json!(inner))
            .await
        {
            // What a hover brings up may well cover the element.
            Err(failure) if may_be_disabled && failure.message.contains("is covered by") => {
                Ok(point)
            }
            confirmed => confirmed.map(|_| point),
        }
    }

    fn parent_of(&self, frame: &str) -> Option<String> {
        self.state().frames.get(frame)?.parent.clone()
    }

    async fn click(&self, element: &Element) -> Fallible {
        let point = self.hover(element).await?;
        let session = self.session()?;
        session.post(mouse("mousePressed", point, true));
        delivered(
            self.guarded(session.send(mouse("mouseReleased", point, true)))
                .await,
        )
    }
}

/// Input that made its own document go away has worked, and must not be sent again.
fn delivered<T>(reply: Fallible<T>) -> Fallible {
    match reply {
        Err(failure) if failure.kind != FailureKind::FrameGone => Err(failure),
        _ => Ok(()),
    }
}

fn mouse(r#type: &'static str, Point { x, y }: Point, with_button: bool) -> commands::MouseEvent {
    let button = if with_button { "left" } else { "none" };
    let buttons = u32::from(with_button && r#type != "mouseReleased");
    commands::MouseEvent {
        r#type,
        x,
        y,
        button,
        buttons,
        click_count: u32::from(r#type != "mouseMoved"),
    }
}
