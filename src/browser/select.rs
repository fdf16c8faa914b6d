//! Chooses an option: in a `<select>`, or in a combobox or listbox that a script draws.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, timeout};

use super::{network::BRIEF_WAIT, page::Page};
use crate::{
    driver::{Element, Watcher},
    model::{Failure, FailureKind, Fallible},
};

/// An option can come with no event, so it is also looked for this often.
const LOOK_AGAIN: Duration = Duration::from_millis(25);

impl Page {
    pub async fn select(&self, element: &Element, wanted: &str) -> Fallible {
        match self
            .on_element::<String>(element, "selectMethod", Value::Null)
            .await?
            .as_str()
        {
            "pick" => {
                self.hover(element).await?;
                let value = self
                    .on_element(element, "optionValue", json!(wanted))
                    .await?;
                return self.pick(element, value).await;
            }
            "click" => return self.click_option(element, wanted).await,
            "type" => self.fill(element, wanted).await?,
            _ => self.click(element).await?,
        }
        self.click_option_when_shown(element, wanted).await
    }

    async fn click_option(&self, list: &Element, wanted: &str) -> Fallible {
        let option: Element = self.on_element(list, "findOption", json!(wanted)).await?;
        self.click(&Element {
            frame: list.frame.clone(),
            ..option
        })
        .await
    }

    /// Input has been sent by now, so the step must not begin again.
    async fn click_option_when_shown(&self, combobox: &Element, wanted: &str) -> Fallible {
        let limit = Instant::now() + BRIEF_WAIT;
        loop {
            match self.click_option(combobox, wanted).await {
                Err(failure) if failure.is_worth_retrying() && Instant::now() >= limit => {
                    return Err(Failure::new(
                        FailureKind::TimedOut,
                        format!("once it was opened, {}", failure.message),
                    ));
                }
                Err(failure) if failure.is_worth_retrying() => {
                    drop(timeout(LOOK_AGAIN, self.changed()).await)
                }
                done => return done,
            }
        }
    }
}
