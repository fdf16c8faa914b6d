//! The step `submit`, which submits the form that a pending call has filled in.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    context::Context,
    kind::StepKind,
    navigation::{NoFields, validate_no_value},
    scope::Scope,
};
use crate::{
    driver::{Action, Element, read_dom},
    model::{Failure, Fallible, StepOutput, Tool},
    syntax::ShortOr,
};

/// Submits the form of a call begun with `wait: false`, by the form's own submit control.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Submit(Option<ShortOr<NoFields, String>>);

/// What a person uses to submit a form.
#[derive(Deserialize)]
struct Submitter {
    element: Element,
    /// The form has no button, so it is submitted with Enter in this field.
    is_field: bool,
}

fn pending_form(context: &Context) -> Fallible<Tool> {
    let (open, journal) = (context.open_calls.borrow(), context.journal.borrow());
    let form = open
        .iter()
        .map(|call| &journal.calls[call.record].tool)
        .rfind(|tool| tool.kind.is_form());
    form.cloned().ok_or_else(|| {
        Failure::input("`submit` needs a pending call of a form")
            .with_help("for a tool that shows a button of its own, use `click`")
    })
}

#[async_trait(?Send)]
impl StepKind for Submit {
    fn validate(&self, scope: &mut Scope) -> Fallible {
        validate_no_value(&self.0, scope)?;
        scope.require(
            !scope.pending_calls.is_empty(),
            "needs an earlier `call` with `wait: false`",
        )
    }

    fn summary(&self, _: &Value) -> String {
        String::new()
    }

    async fn run(&self, context: &Context, _: &mut StepOutput) -> Fallible {
        let form = pending_form(context)?;
        let attempt = async || {
            context.settle().await?;
            let found: Option<Submitter> = read_dom(
                &*context.page,
                &form.frame,
                "findSubmitter",
                json!(form.name),
            )
            .await?;
            let Submitter { element, is_field } = found.ok_or_else(|| {
                Failure::mismatch(format!(
                    "the form `{}` shows nothing that a person could submit it with",
                    form.name
                ))
                .with_help("give it a submit button that is visible and enabled")
            })?;
            let action = if is_field {
                Action::Press("Enter".into())
            } else {
                Action::Click
            };
            context.before_acting().await?;
            context
                .page
                .act(
                    &Element {
                        frame: form.frame.clone(),
                        ..element
                    },
                    &action,
                )
                .await
        };
        context.retry(attempt).await
    }
}
