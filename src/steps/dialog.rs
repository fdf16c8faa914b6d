//! The step `dialog`.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    context::Context,
    kind::{Purpose, StepKind},
    scope::Scope,
};
use crate::{
    driver::DialogAnswer,
    model::{Failure, Fallible, StepOutput, text},
    syntax::{Expected, Flag, ShortOr, Template, flag, mappings},
};

/// Answers the next dialog: `accept`, `dismiss`, or the full form.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Dialog(ShortOr<DialogFields, String>);

mappings! {
    pub struct DialogFields {
        pub accept: Flag,
        /// What to type into a prompt.
        pub text: Template,
        pub message: Expected,
    }
}

impl Dialog {
    fn fields(&self) -> Fallible<DialogFields> {
        let accept = match &self.0 {
            ShortOr::Full(fields) => return Ok(fields.clone()),
            ShortOr::Short(word) => match word.to_lowercase().as_str() {
                "accept" | "true" => true,
                "dismiss" | "false" => false,
                _ => {
                    return Err(Failure::input(text::unknown(
                        "answer",
                        word,
                        ["accept", "dismiss"],
                    )));
                }
            },
        };
        Ok(DialogFields {
            accept: Some(Flag(accept)),
            ..DialogFields::default()
        })
    }
}

#[async_trait(?Send)]
impl StepKind for Dialog {
    fn purpose(&self) -> Purpose {
        Purpose::Looks
    }

    fn validate(&self, scope: &mut Scope) -> Fallible {
        scope.check_matchers([&self.fields()?.message])
    }

    async fn run(&self, context: &Context, _: &mut StepOutput) -> Fallible {
        let (fields, variables) = (self.fields()?, context.variables());
        // Settling first leaves a dialog from an earlier action to that action.
        context.in_time(context.settle()).await?;
        context.page.answer_next_dialog(DialogAnswer {
            accept: flag(fields.accept, true),
            text: variables.optional_text(&fields.text)?,
            message: variables.matcher(&fields.message)?,
        });
        Ok(())
    }
}
