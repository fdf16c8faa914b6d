//! Calls the functions of `element.js` on an element, or on the `<iframe>` that holds a frame.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::page::Page;
use crate::{
    cdp::commands,
    driver::Element,
    model::{Failure, FailureKind, Fallible, Frame},
};

impl Page {
    /// Calls a function of `element.js`.
    pub async fn on_element<T: DeserializeOwned>(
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
    pub async fn on_target<T: DeserializeOwned>(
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

    /// The `<iframe>` that holds a frame, as an argument for a function in its parent.
    pub async fn frame_element(&self, frame: &str, parent: &str) -> Fallible<Value> {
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

    pub fn parent_of(&self, frame: &str) -> Option<String> {
        self.state().frames.get(frame)?.parent.clone()
    }
}

/// Input that made its own document go away has worked, and must not be sent again.
pub fn delivered<T>(reply: Fallible<T>) -> Fallible {
    match reply {
        Err(failure) if failure.kind != FailureKind::FrameGone => Err(failure),
        _ => Ok(()),
    }
}
