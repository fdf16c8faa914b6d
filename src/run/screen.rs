//! The steps that act as a person would, and `eval`.

use super::executor::Executor;
use crate::{
    model::*,
    scenario::{Act, Eval, ShortOr},
};

impl<D: Driver> Executor<'_, D> {
    /// Only the wait for the element is retried: the driver sends the input once.
    pub(super) async fn act(&self, step: &Act, action: Action) -> Fallible {
        self.retry(async || {
            self.settle().await?;
            let element = self.locate_one(step.locator()).await?;
            self.before_acting().await?;
            self.driver.act(&element, &action).await.map_err(|failure| match failure.kind {
                FailureKind::Mismatch => {
                    let obstacle = failure.message.clone();
                    failure.comparing("an element that is visible, enabled and not covered", obstacle)
                }
                _ => failure,
            })
        })
        .await
    }

    pub(super) async fn check(&self, step: &Act) -> Fallible {
        let wanted = step.checks().map_err(Failure::input)?;
        self.act(step, Action::Check(wanted)).await?;
        self.retry(async || {
            // Checking it may have removed it, as in a to-do list.
            let Some(element) = self.locate(step.locator()).await?.pop() else { return Ok(()) };
            match self.driver.inspect(&element, &[]).await?.checked {
                Some(checked) if checked != wanted => {
                    Err(Failure::mismatch(format!("clicking {} did not change it", element.label))
                        .comparing(wanted, checked))
                }
                _ => Ok(()),
            }
        })
        .await
    }

    pub(super) async fn press(&self, step: &ShortOr<Act>) -> Fallible {
        match step {
            ShortOr::Short(key) => self.once(self.driver.press(key)).await,
            ShortOr::Full(act) => {
                let key = act.value.clone().unwrap_or_default();
                if act.locator().ways() == 0 {
                    self.once(self.driver.press(&key)).await
                } else {
                    self.act(act, Action::Press(key)).await
                }
            }
        }
    }

    pub(super) async fn eval(&mut self, step: &ShortOr<Eval>, facts: &mut Facts) -> Fallible {
        let step = match step {
            ShortOr::Short(js) => &Eval { js: js.clone(), ..Eval::default() },
            ShortOr::Full(eval) => eval,
        };
        let script = step.js.trim().trim_end_matches(';');
        let function = format!(
            "async args => (value => typeof value === 'function' ? value(...[].concat(args ?? [])) : value)((\n{script}\n))"
        );
        let args = step.args.clone().unwrap_or_default();
        let is_check = step.result.get().is_some();
        // With `result` it is a check, and is retried. Without, it may be an action, and runs once.
        let attempt = async || {
            self.settle().await?;
            let frame = self.frame(step.frame.as_ref()).await?;
            self.before_acting().await?;
            let answer = match self.driver.evaluate(&frame, &function, &args).await {
                Err(failure) if !is_check => return Ok(Err(failure)),
                answer => answer?,
            };
            match (answer, step.result.get()) {
                (Err(error), _) if error.starts_with("SyntaxError") => Err(script_threw(&error)
                    .with_help("`js` is one expression or function; put statements inside `() => { … }`")),
                (Err(error), None) => Err(script_threw(&error)),
                (Err(error), Some(wanted)) => Err(Failure::mismatch("the script threw").comparing(&**wanted, error)),
                (Ok(value), Some(wanted)) if !matcher::matches(wanted, &value) => {
                    Err(Failure::mismatch("the script gave another result").comparing(&**wanted, value))
                }
                (Ok(value), _) => Ok(Ok(value)),
            }
        };
        let result = facts.result.insert(self.retry(attempt).await??);
        if let Some(name) = &step.save {
            self.variables.saved.insert(name.clone(), result.clone());
        }
        Ok(())
    }
}

fn script_threw(error: &str) -> Failure {
    Failure::new(FailureKind::PageError, format!("the script threw {error}"))
}
