//! Waits for a call's answer, and holds it to what a `call` or an `await` step expects.

use serde_json::{Value, json};
use tokio::time::timeout_at;
use tracing::debug;

use super::{
    context::{Context, OpenCall},
    save::Save,
    scope::Scope,
};
use crate::{
    driver::read_dom,
    matcher::Matcher,
    model::{
        Answer, CallEnd, Failure, FailureKind, Fallible, Signal, StepOutput, Tool, ToolKind,
        result_view,
    },
    syntax::{Expected, Flag, Template, flag, mappings},
};

mappings! {
    pub struct AwaitFields {
        /// Which pending call; the oldest by default.
        pub tool: Template,
        pub result: Expected,
        pub error: Expected,
        pub save: Save,
        pub may_fail: Flag,
    }
}

/// Waits for a call's answer, and records it.
pub async fn receive(context: &Context, call: &OpenCall) -> Fallible<(Tool, Answer)> {
    context.unsettle();
    debug!(
        "waiting for the answer of `{}`",
        context.journal.borrow().calls[call.record].tool.name
    );
    let answer = timeout_at(
        context.deadline(),
        context
            .settings
            .waiting
            .during(context.tools.finish_call(&call.id)),
    )
    .await
    .map_err(|_| unanswered(context, call.record))??;
    let journal = &mut *context.journal.borrow_mut();
    let record = &mut journal.calls[call.record];
    record.overlapped |= journal.step > record.step + 1 && !record.tool.kind.is_form();
    (record.answer, record.last_step) = (Some(answer.clone()), journal.step);
    Ok((record.tool.clone(), answer))
}

/// A server that refuses a form often shows it again under HTTP 200, which the browser reports as a
/// success.
async fn look_for_form_errors(context: &Context, tool: &Tool, call: &OpenCall) -> Fallible {
    context.in_time(context.settle()).await?;
    let errors = context
        .in_time(read_dom::<Vec<String>>(
            &*context.page,
            &tool.frame,
            "formErrors",
            json!(tool.name),
        ))
        .await;
    if let Some(messages) = errors.ok().filter(|messages| !messages.is_empty()) {
        context.journal.borrow_mut().calls[call.record]
            .effects
            .activity
            .signals
            .push(Signal::FormErrors { messages });
    }
    Ok(())
}

impl AwaitFields {
    pub fn validate(&self, scope: &mut Scope) -> Fallible {
        scope.require(
            self.result.is_none() || self.error.is_none(),
            "takes `result` or `error`, not both",
        )?;
        let error = self
            .error
            .as_ref()
            .and_then(Expected::fixed)
            .and_then(Matcher::as_text);
        scope.require(
            error != Some(""),
            "has an empty `error`, which any error holds; write `error: true`",
        )?;
        Save::validate(&self.save, scope)?;
        scope.check_matchers([&self.result, &self.error])
    }

    pub async fn conclude(
        &self,
        context: &Context,
        call: &OpenCall,
        output: &mut StepOutput,
    ) -> Fallible {
        let (tool, answer) = receive(context, call).await?;
        if tool.kind.is_form() && answer.replaced_by.is_some_and(|status| status < 400) {
            look_for_form_errors(context, &tool, call).await?;
        }
        output.preamble = answer.preamble;
        let proves_something = |expected: &Expected| {
            expected
                .fixed()
                .is_none_or(|matcher| !matcher.is_vacuous() && matcher.to_json() != false)
        };
        context.journal.borrow_mut().calls[call.record].checked =
            self.result.iter().chain(&self.error).any(proves_something);
        self.judge(context, &tool.name, answer.end, output)
            .map_err(|failure| match answer.bridge_loss {
                Some(loss) => failure.with_help(loss),
                None => failure,
            })
    }

    fn judge(
        &self,
        context: &Context,
        name: &str,
        end: CallEnd,
        output: &mut StepOutput,
    ) -> Fallible {
        let variables = context.variables();
        let wanted_result = variables.matcher(&self.result)?;
        let wanted_error = variables
            .matcher(&self.error)?
            .filter(|error| error.to_json() != false);
        let (how, error, result) = match end {
            CallEnd::Threw(error) => ("failed", error, None),
            CallEnd::Canceled => ("did not finish", "canceled".into(), None),
            CallEnd::Returned(result) => {
                let error = result_view::declared_error(&result);
                // A refusal has none of the parts that a path looks for, and its own message says more.
                Save::keep(&self.save, context, &format!("`{name}`"), &result).or_else(
                    |failure| {
                        if error.is_some() {
                            Ok(())
                        } else {
                            Err(failure)
                        }
                    },
                )?;
                match error {
                    Some(error) => ("returned isError", error, Some(result)),
                    None => {
                        return judge_result(
                            context,
                            name,
                            output.result.insert(result),
                            wanted_result,
                            wanted_error,
                        );
                    }
                }
            }
        };
        output.errors.push(error.clone());
        let fits_result = |wanted: &Matcher| {
            !wanted.is_negative() && result.as_ref().is_some_and(|result| wanted.matches(result))
        };
        match wanted_error {
            Some(wanted) if wanted.matches_error(&error) || fits_result(&wanted) => Ok(()),
            Some(wanted) => {
                Err(Failure::mismatch("the call failed with another error")
                    .comparing(wanted, error))
            }
            None if flag(self.may_fail, false) => Ok(()),
            None => Err(
                Failure::new(FailureKind::CallFailed, format!("`{name}` {how}: {error}"))
                    .comparing(
                        wanted_result.map_or("a result".into(), |wanted| wanted.to_string()),
                        error,
                    )
                    .with_help("fix the tool, or expect this with `error:`"),
            ),
        }
    }
}

fn judge_result(
    context: &Context,
    name: &str,
    result: &Value,
    wanted: Option<Matcher>,
    wanted_error: Option<Matcher>,
) -> Fallible {
    match (wanted_error, wanted) {
        (Some(error), _) => Err(Failure::mismatch(format!("`{name}` succeeded"))
            .comparing(format!("an error: {error}"), result)),
        (_, Some(wanted)) if !wanted.matches(result) => Err(Failure::mismatch(format!(
            "`{name}` returned another result"
        ))
        .comparing(wanted, result)),
        (_, Some(wanted)) if wanted.is_vacuous() => {
            context.note_weakness(format!("{wanted} matches almost any result"));
            Ok(())
        }
        _ => Ok(()),
    }
}

pub fn unanswered(context: &Context, record: usize) -> Failure {
    let call = &mut context.journal.borrow_mut().calls[record];
    call.timed_out = true;
    let name = &call.tool.name;
    let script = "call it with `wait: false`, `click` the button as the person would, then `await`";
    let help = match call.tool.kind {
        ToolKind::Form => {
            let message = format!(
                "the form `{name}` is filled in and awaits a person: it has no `toolautosubmit`, \
                 and nothing submitted this call"
            );
            return Failure::new(FailureKind::AwaitingPerson, message).with_help(format!(
                "{script}; a second call of the form abandons the first"
            ));
        }
        ToolKind::AutosubmitForm => "a form whose submission gets HTTP 204 or opens another tab \
                                     never answers; use `event.respondWith(…)`"
            .into(),
        _ => {
            format!("make `execute` settle, or raise `timeout`; if it waits for a person, {script}")
        }
    };
    Failure::new(
        FailureKind::TimedOut,
        format!(
            "`{name}` timed out: no answer within {}",
            context.allowance()
        ),
    )
    .with_help(help)
}
