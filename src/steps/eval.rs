//! The step `eval`.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    context::Context,
    frames::{FrameChoice, one_frame, validate_frame},
    kind::{StepKind, summarise},
    save::Save,
    scope::Scope,
};
use crate::{
    driver::ScriptResult,
    matcher::Matcher,
    model::{Failure, FailureKind, Fallible, StepOutput},
    syntax::{Data, Expected, ShortOr, Template, mappings, references_in},
};

/// Runs JavaScript in the page.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Eval(ShortOr<EvalFields, String>);

mappings! {
    pub struct EvalFields {
        /// Stands for the script in transcripts.
        pub name: Template,
        /// An expression, or a function that receives `args`.
        pub js: String,
        pub args: Data,
        pub frame: FrameChoice,
        pub result: Expected,
        pub save: Save,
    }
}

impl Eval {
    fn fields(&self) -> EvalFields {
        match &self.0 {
            ShortOr::Short(js) => EvalFields {
                js: Some(js.clone()),
                ..EvalFields::default()
            },
            ShortOr::Full(fields) => fields.clone(),
        }
    }
}

#[async_trait(?Send)]
impl StepKind for Eval {
    fn validate(&self, scope: &mut Scope) -> Fallible {
        let fields = self.fields();
        let js = fields.js.unwrap_or_default();
        validate_frame(&fields.frame, scope)?;
        scope.require(!js.trim().is_empty(), "needs `js`")?;
        scope.require(
            references_in(&json!(js)).is_empty(),
            "never expands {{…}} in `js`; pass the value in `args`",
        )?;
        Save::validate(&fields.save, scope)?;
        scope.check_matchers([&fields.result])
    }

    fn summary(&self, fields: &Value) -> String {
        summarise(
            fields,
            if fields.get("name").is_some() {
                &["js"]
            } else {
                &[]
            },
        )
    }

    /// With `result` it is a check, and is retried. Without, it may be an action, and runs once.
    async fn run(&self, context: &Context, output: &mut StepOutput) -> Fallible {
        let (fields, variables) = (self.fields(), context.variables());
        let script = fields
            .js
            .as_deref()
            .unwrap_or_default()
            .trim()
            .trim_end_matches(';');
        let function = format!(
            "async args => (value => typeof value === 'function' ? value(...[].concat(args ?? \
             [])) : value)((\n{script}\n))"
        );
        let args = fields
            .args
            .as_ref()
            .map(|args| variables.json(args))
            .transpose()?
            .unwrap_or_default();
        let wanted = variables.matcher(&fields.result)?;
        if wanted.as_ref().is_some_and(looks_for_nothing) {
            context.settle_for_absence().await?;
        }
        // The outer result says whether to try again, and the inner one is final.
        let attempt = async || {
            context.settle().await?;
            let frame = one_frame(context, fields.frame.as_ref()).await?;
            context.before_acting().await?;
            match context
                .settings
                .waiting
                .during(context.page.evaluate(&frame, &function, &args))
                .await
            {
                Err(failure) if wanted.is_none() => Ok(Err(failure)),
                answer => judge(answer?, wanted.as_ref()).map(Ok),
            }
        };
        Save::keep(
            &fields.save,
            context,
            "the script",
            output.result.insert(context.retry(attempt).await??),
        )
    }
}

/// A script's way to say that something is absent.
fn looks_for_nothing(wanted: &Matcher) -> bool {
    wanted.expects_absence()
        || [json!(false), json!(0), json!([])]
            .iter()
            .any(|nothing| wanted.matches(nothing))
}

fn judge(answer: ScriptResult, wanted: Option<&Matcher>) -> Fallible<Value> {
    let threw =
        |error: &str| Failure::new(FailureKind::PageError, format!("the script threw {error}"));
    match (answer, wanted) {
        (Err(error), _) if error.starts_with("SyntaxError") => Err(threw(&error)
            .with_help("`js` is one expression or function; put statements inside `() => { … }`")),
        (Err(error), None) => Err(threw(&error)),
        (Err(error), Some(wanted)) => {
            Err(Failure::mismatch("the script threw").comparing(wanted, error))
        }
        (Ok(value), Some(wanted)) if !wanted.matches(&value) => {
            Err(Failure::mismatch("the script gave another result").comparing(wanted, value))
        }
        (Ok(value), _) => Ok(value),
    }
}
