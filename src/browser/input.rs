//! Reads elements, and acts on them with real input events.

use std::path::PathBuf;

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{elements::delivered, network::BRIEF_WAIT, page::Page};
use crate::{
    cdp::commands::{
        Input, {self},
    },
    driver::{Action, Element, ElementState, Screen},
    model::{Failure, FailureKind, Fallible, Frame, Keystroke, parse_foreign},
};

const MOST_SLIDER_STEPS: usize = 1000;

#[async_trait(?Send)]
impl Screen for Page {
    async fn read_dom(&self, frame: &Frame, function: &str, argument: Value) -> Fallible<Value> {
        let answer = self
            .run_in_isolated_world(
                &frame.id,
                // The protocol takes several times as long to copy a large object as its JSON text.
                format!("async argument => JSON.stringify(await {function}(argument) ?? null)"),
                vec![json!({"value": argument})],
            )
            .await?;
        let parse = |json: Value| {
            parse_foreign(json.as_str().unwrap_or_default()).map_err(|error| error.to_string())
        };
        answer
            .and_then(parse)
            .map_err(|error| match error.split('\'').rev().nth(1) {
                Some(selector) if error.contains("not a valid selector") => {
                    Failure::input(format!("`{selector}` is not a valid CSS selector"))
                }
                _ => Failure::mismatch(format!("the page could not be read: {error}")),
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
            Action::Select(wanted) => self.select(element, wanted).await,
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

    async fn move_pointer_away(&self) -> Fallible {
        self.withdraw_pointer().await
    }

    async fn clear_hover_and_focus(&self) -> Fallible {
        self.move_pointer_away().await?;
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
        self.draw_at_full_size().await?;
        Ok(self
            .guarded(self.session()?.send(commands::CaptureScreenshot {}))
            .await?
            .data)
    }
}

impl Page {
    pub async fn fill(&self, element: &Element, text: &str) -> Fallible {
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

    pub async fn pick(&self, element: &Element, value: Value) -> Fallible {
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
}
