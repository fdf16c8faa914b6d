//! The steps `await` and `cancel`, which end a call that was begun with `wait: false`.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::{
    answers::{AwaitFields, receive},
    context::{Context, OpenCall},
    kind::StepKind,
    scope::Scope,
};
use crate::{
    driver::Wait,
    model::{CallEnd, Failure, FailureKind, Fallible, StepOutput, Tool},
    syntax::{Flag, Template, flag, mappings},
};

mappings! {
    pub struct CancelFields {
        pub tool: Template,
        /// Passes even if the call has ended already.
        pub may_fail: Flag,
    }
}

/// Finishes a call begun with `wait: false`.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Await(pub Option<AwaitFields>);

/// Cancels a call begun with `wait: false`.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Cancel(Option<CancelFields>);

fn end_pending(tool: &Option<Template>, scope: &mut Scope) -> Fallible {
    let position = scope.pending_calls.iter().position(|pending| {
        tool.as_ref()
            .is_none_or(|wanted| wanted.written() == pending)
    });
    let ended = position.map(|position| scope.pending_calls.remove(position));
    scope.require(
        ended.is_some(),
        "needs an earlier `call` with `wait: false`",
    )
}

fn take_open_call(context: &Context, tool: &Option<Template>) -> Fallible<OpenCall> {
    let name = context.variables().optional_text(tool)?;
    let (mut calls, journal) = (context.open_calls.borrow_mut(), context.journal.borrow());
    let is_named = |tool: &Tool| {
        name.as_ref()
            .is_none_or(|name| [&tool.name, &tool.agent.name, &tool.bridge_name()].contains(&name))
    };
    let position = calls
        .iter()
        .position(|call| is_named(&journal.calls[call.record].tool));
    position
        .map(|position| calls.remove(position))
        .ok_or_else(|| Failure::input("no such call is pending"))
}

#[async_trait(?Send)]
impl StepKind for Await {
    fn validate(&self, scope: &mut Scope) -> Fallible {
        let fields = self.0.clone().unwrap_or_default();
        end_pending(&fields.tool, scope)?;
        fields.validate(scope)
    }

    async fn run(&self, context: &Context, output: &mut StepOutput) -> Fallible {
        let fields = self.0.clone().unwrap_or_default();
        fields
            .conclude(context, &take_open_call(context, &fields.tool)?, output)
            .await
    }
}

#[async_trait(?Send)]
impl StepKind for Cancel {
    fn validate(&self, scope: &mut Scope) -> Fallible {
        end_pending(&self.0.clone().unwrap_or_default().tool, scope)
    }

    async fn run(&self, context: &Context, output: &mut StepOutput) -> Fallible {
        let fields = self.0.clone().unwrap_or_default();
        let call = take_open_call(context, &fields.tool)?;
        read_effects_at_once(context).await?;
        context.in_time(context.tools.cancel_call(&call.id)).await?;
        let (tool, answer) = receive(context, &call).await?;
        let ending = match answer.end {
            CallEnd::Canceled => {
                output.errors.push("canceled".into());
                return Ok(());
            }
            _ if flag(fields.may_fail, false) => return Ok(()),
            CallEnd::Returned(result) => result.to_string(),
            CallEnd::Threw(error) => error,
        };
        Err(
            Failure::mismatch(format!("`{}` had already ended", tool.name))
                .comparing("a pending call", ending),
        )
    }
}

/// Lets only the tasks that are queued run, so that a pending call is still pending afterwards.
pub async fn read_effects_at_once(context: &Context) -> Fallible {
    context
        .in_time(context.page.settle(Wait::Brief, Instant::now()))
        .await?;
    context.in_time(context.before_acting()).await
}

/// A call may be left pending when a run ends, but not left failed.
pub async fn fail_on_abandoned_calls(context: &Context) -> Fallible {
    for call in context.open_calls.take() {
        if !context.tools.has_answered(&call.id) {
            continue;
        }
        let (tool, _) = receive(context, &call).await?;
        if let Some(error) = context.journal.borrow().calls[call.record].error() {
            let message = format!(
                "`{}`, called with `wait: false`, failed: {error}",
                tool.name
            );
            return Err(Failure::new(FailureKind::CallFailed, message)
                .with_help("add an `await` step, with `error:` if this is expected"));
        }
    }
    Ok(())
}
