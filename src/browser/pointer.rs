//! Moves the pointer, clicks and drags, through any depth of frames.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{elements::delivered, page::Page};
use crate::{
    cdp::commands,
    driver::Element,
    model::{Failure, FailureKind, Fallible},
};

/// A drag passes through so many points, since libraries begin one only after the pointer has
/// moved.
const DRAG_STEPS: u32 = 5;
/// In pixels. The browser takes a shorter move for a shaking hand.
const DRAG_THRESHOLD: f64 = 6.0;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Point {
    x: f64,
    y: f64,
}

impl Page {
    pub async fn withdraw_pointer(&self) -> Fallible {
        if !self.update(|state| std::mem::take(&mut state.has_pointer)) {
            return Ok(());
        }
        let outside = Point { x: -1.0, y: -1.0 };
        self.guarded(self.session()?.send(mouse("mouseMoved", outside, false)))
            .await?;
        self.draw_small()
    }

    pub async fn drag(&self, element: &Element, target: &Element) -> Fallible {
        // The target is looked at first, because nothing may fail between the press and the
        // release.
        self.aim(target, true).await?;
        let from = self.hover(element).await?;
        let session = self.session()?;
        self.guarded(session.send(mouse("mousePressed", from, true)))
            .await?;
        // The drag must begin before the page scrolls to the target, or it would begin on something else.
        let nudged = Point {
            x: from.x + DRAG_THRESHOLD,
            ..from
        };
        self.guarded(session.send(mouse("mouseMoved", nudged, true)))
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
        self.draw_at_full_size().await?;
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

    pub async fn hover(&self, element: &Element) -> Fallible<Point> {
        self.move_pointer_onto(element, false).await
    }

    /// Input reaches a child process only once that has drawn, so the pointer's arrival is
    /// confirmed.
    pub async fn move_pointer_onto(
        &self,
        element: &Element,
        may_be_disabled: bool,
    ) -> Fallible<Point> {
        let (inner, point) = self.aim(element, may_be_disabled).await?;
        self.update(|state| state.has_pointer = true);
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

    pub async fn click(&self, element: &Element) -> Fallible {
        let point = self.hover(element).await?;
        let session = self.session()?;
        session.post(mouse("mousePressed", point, true));
        delivered(
            self.guarded(session.send(mouse("mouseReleased", point, true)))
                .await,
        )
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
