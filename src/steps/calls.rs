//! The steps `call`, `await` and `cancel`.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};
use tracing::debug;

use super::{
    context::{Context, OpenCall},
    frames::{FrameChoice, explain_missing_tools, tools_in, validate_frame},
    kind::StepKind,
    scope::Scope,
};
use crate::{
    driver::{Wait, read_dom},
    model::{
        Answer, CallEnd, CallRecord, Effects, Facts, Failure, FailureKind, Fallible, Matcher,
        PageHints, Sign, Tool, ToolKind, result_view, schema_violations, text,
    },
    syntax::{Data, Expected, Flag, Template, flag, mappings},
};

mappings! {
    /// Calls a tool, once.
    pub struct Call {
        pub tool: Template,
        pub args: Data,
        pub frame: FrameChoice,
        pub result: Expected,
        /// Text that the error contains, a matcher, or `true` for any error of the tool's own.
        pub error: Expected,
        /// Keeps the result for `{{saved.NAME}}`.
        pub save: String,
        /// Allows calling a tool marked `consequentialHint`.
        pub consent: Flag,
        /// `false` sends arguments that the tool's schema forbids.
        pub validate: Flag,
        /// `false` goes on while the call is pending; `await` or `cancel` ends it.
        pub wait: Flag,
        /// Accepts a refusal as well as a result, and leaves the judging to the rules and the snapshot.
        pub may_fail: Flag,
    }

    pub struct AwaitFields {
        /// Which pending call; the oldest by default.
        pub tool: Template,
        pub result: Expected,
        pub error: Expected,
        pub save: String,
        pub may_fail: Flag,
    }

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

impl Call {
    /// For a call that a command makes up.
    pub fn new(tool: &str, args: &Value) -> Self {
        Self {
            tool: Some(Template::literal(tool)),
            args: Some(Data::literal(args)),
            ..Self::default()
        }
    }

    fn expectation(&self) -> AwaitFields {
        AwaitFields {
            tool: None,
            result: self.result.clone(),
            error: self.error.clone(),
            save: self.save.clone(),
            may_fail: self.may_fail,
        }
    }

    async fn find_tool(&self, context: &Context) -> Fallible<Tool> {
        let name = context
            .variables()
            .optional_text(&self.tool)?
            .unwrap_or_default();
        let look = async || {
            // Waiting for a call that is pending would keep the two from overlapping.
            if !context.has_open_calls() {
                context.settle().await?;
            }
            let tools = tools_in(context, self.frame.as_ref()).await?;
            let named: Vec<&Tool> = tools.iter().filter(|tool| tool.name == name).collect();
            match named[..] {
                [tool] => Ok(tool.clone()),
                [] => tools
                    .iter()
                    .find(|tool| tool.agent.name == name || tool.bridge_name() == name)
                    .cloned()
                    .ok_or_else(|| {
                        let names = || tools.iter().map(|tool| tool.name.as_str());
                        Failure::mismatch(text::unknown("tool", &name, names()))
                            .comparing(&name, text::list(names()))
                    }),
                // With a frame chosen, the page's own tool wins over a same-origin child's.
                [tool, ..] if tool.frame.top && self.frame.is_some() => Ok(tool.clone()),
                _ => Err(Failure::new(
                    FailureKind::Refused,
                    format!("{} frames have a tool named `{name}`", named.len()),
                )
                .with_details(named.iter().map(|tool| tool.frame.url.clone()))
                .with_help("choose one with `frame`")),
            }
        };
        match context.retry(look).await {
            Err(failure) if failure.kind == FailureKind::Mismatch => {
                Err(explain_missing_tools(context, failure).await)
            }
            found => found,
        }
    }

    /// Why the harness will not make this call, and what to do about it.
    fn refusal(
        &self,
        tool: &Tool,
        args: &Value,
        violations: &[String],
    ) -> Option<(String, &'static str)> {
        if tool.annotations.consequential && !flag(self.consent, false) {
            let reason = "it is marked consequentialHint, and needs consent";
            return Some((
                reason.into(),
                "add `consent: true` to the step (--consent to `call`) if it may really act",
            ));
        }
        let is_invalid = !args.is_object() || (flag(self.validate, true) && !violations.is_empty());
        let reason = format!(
            "the arguments do not fit its schema: {}",
            violations.join("; ")
        );
        is_invalid.then_some((
            reason,
            "fix `args`, or send them anyway with `validate: false` (--no-validate for `call`)",
        ))
    }

    /// Only plain text can expect a refusal. `true` and operators ask about the tool, which was
    /// never called.
    fn judge_refusal(
        &self,
        context: &Context,
        tool: &Tool,
        (reason, help): (String, &str),
        facts: &mut Facts,
    ) -> Fallible {
        let error = format!("refused before the call: {reason}");
        facts.errors.push(error.clone());
        let variables = context.variables();
        let expected = variables.matcher(&self.error)?;
        let is_expected = expected
            .as_ref()
            .and_then(Matcher::as_text)
            .is_some_and(|part| !part.is_empty() && error.contains(part));
        if is_expected || (flag(self.may_fail, false) && !tool.annotations.consequential) {
            return Ok(());
        }
        let wanted = match (expected, variables.matcher(&self.result)?) {
            (Some(error), _) => format!("the tool's own error: {error}"),
            (None, result) => result.map_or("a result".into(), |result| result.to_string()),
        };
        Err(
            Failure::new(FailureKind::Refused, format!("`{}` was {error}", tool.name))
                .comparing(wanted, error)
                .with_help(help),
        )
    }

    async fn begin(&self, context: &Context, tool: &Tool, args: &Value) -> Fallible<String> {
        match (context.has_open_calls(), flag(self.wait, true)) {
            (false, _) => return context.once(context.tools.begin_call(tool, args)).await,
            (true, true) => read_effects_at_once(context).await?,
            (true, false) => context.journal.borrow_mut().joins_last_action = true,
        }
        context.in_time(context.tools.begin_call(tool, args)).await
    }
}

/// Lets only the tasks that are queued run, so that a pending call is still pending afterwards.
async fn read_effects_at_once(context: &Context) -> Fallible {
    context
        .in_time(context.page.settle(Wait::Brief, Instant::now()))
        .await?;
    context.in_time(context.before_acting()).await
}

/// Returns the record's position.
async fn open_record(
    context: &Context,
    tool: &Tool,
    args: &Value,
    valid_input: bool,
) -> Fallible<usize> {
    let mut fields = Vec::new();
    if context.settings.reads_fields && !context.has_open_calls() {
        fields = context
            .in_time(read_dom::<PageHints>(
                &*context.page,
                &tool.frame,
                "describeHints",
                Value::Null,
            ))
            .await?
            .fields;
    }
    let document = context
        .page
        .observation()
        .documents
        .iter()
        .rposition(|document| document.frame.id == tool.frame.id);
    let journal = &mut *context.journal.borrow_mut();
    for open in context.open_calls.borrow().iter() {
        journal.calls[open.record].overlapped = true;
    }
    journal.calls.push(CallRecord {
        tool: tool.clone(),
        args: args.clone(),
        valid_input,
        step: journal.step,
        last_step: usize::MAX,
        document,
        fields,
        answer: None,
        timed_out: false,
        overlapped: context.has_open_calls(),
        effects: Effects::default(),
        secrets: Vec::new(),
    });
    Ok(journal.calls.len() - 1)
}

#[async_trait(?Send)]
impl StepKind for Call {
    fn validate(&self, scope: &mut Scope) -> Fallible {
        validate_frame(&self.frame, scope)?;
        let tool = self.tool.as_ref().map_or("", Template::written);
        scope.require(!tool.is_empty(), "needs `tool`")?;
        let is_mapping = |args: &Data| match args {
            Data::Text(template) => template.sole_reference().is_some(),
            _ => matches!(args, Data::Map(_)) || args.to_json().is_null(),
        };
        scope.require(
            self.args.as_ref().is_none_or(is_mapping),
            "takes `args` as a mapping",
        )?;
        if !flag(self.wait, true) {
            scope.pending_calls.push(tool.into());
            let expects = self.result.is_some() || self.error.is_some() || self.save.is_some();
            scope.require(
                !expects,
                "with `wait: false` has no result yet; check it in `await`",
            )?;
        }
        self.expectation().validate(scope)
    }

    async fn run(&self, context: &Context, facts: &mut Facts) -> Fallible {
        let tool = self.find_tool(context).await?;
        let args = self
            .args
            .as_ref()
            .map(|args| context.variables().json(args))
            .transpose()?;
        let args = args.filter(|args| !args.is_null()).unwrap_or(json!({}));
        (facts.called, facts.args) = (Some(tool.agent.name.clone()), Some(args.clone()));
        let violations = schema_violations(tool.input_schema.as_ref(), &args);
        if let Some(refusal) = self.refusal(&tool, &args, &violations) {
            return self.judge_refusal(context, &tool, refusal, facts);
        }
        let record = open_record(context, &tool, &args, violations.is_empty()).await?;
        let call = match self.begin(context, &tool, &args).await {
            Err(failure) if failure.kind == FailureKind::TimedOut => {
                return Err(unanswered(context, record));
            }
            begun => OpenCall { id: begun?, record },
        };
        if flag(self.wait, true) {
            return self.expectation().conclude(context, &call, facts).await;
        }
        context.open_calls.borrow_mut().push(call);
        Ok(())
    }
}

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

/// Waits for a call's answer, and records it.
async fn receive(context: &Context, call: &OpenCall) -> Fallible<(Tool, Answer)> {
    context.unsettle();
    debug!(
        "waiting for the answer of `{}`",
        context.journal.borrow().calls[call.record].tool.name
    );
    let answer = timeout_at(context.deadline(), context.tools.finish_call(&call.id))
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
            .happened
            .signs
            .push(Sign::FormErrors { messages });
    }
    Ok(())
}

impl AwaitFields {
    fn validate(&self, scope: &mut Scope) -> Fallible {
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
        scope.saved.extend(self.save.clone());
        scope.check_matchers([&self.result, &self.error])
    }

    async fn conclude(&self, context: &Context, call: &OpenCall, facts: &mut Facts) -> Fallible {
        let (tool, answer) = receive(context, call).await?;
        if tool.kind.is_form() && answer.replaced_by.is_some_and(|status| status < 400) {
            look_for_form_errors(context, &tool, call).await?;
        }
        facts.preamble = answer.preamble;
        self.judge(context, &tool.name, answer.end, facts)
            .map_err(|failure| match answer.bridge_loss {
                Some(loss) => failure.with_help(loss),
                None => failure,
            })
    }

    fn judge(&self, context: &Context, name: &str, end: CallEnd, facts: &mut Facts) -> Fallible {
        let variables = context.variables();
        let wanted_result = variables.matcher(&self.result)?;
        let wanted_error = variables
            .matcher(&self.error)?
            .filter(|error| error.to_json() != false);
        let (how, error, result) = match end {
            CallEnd::Threw(error) => ("failed", error, None),
            CallEnd::Canceled => ("did not finish", "canceled".into(), None),
            CallEnd::Returned(result) => {
                context.save(&self.save, &result);
                match result_view::declared_error(&result) {
                    Some(error) => ("returned isError", error, Some(result)),
                    None => {
                        return judge_result(
                            context,
                            name,
                            facts.result.insert(result),
                            wanted_result,
                            wanted_error,
                        );
                    }
                }
            }
        };
        facts.errors.push(error.clone());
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

#[async_trait(?Send)]
impl StepKind for Await {
    fn validate(&self, scope: &mut Scope) -> Fallible {
        let fields = self.0.clone().unwrap_or_default();
        end_pending(&fields.tool, scope)?;
        fields.validate(scope)
    }

    async fn run(&self, context: &Context, facts: &mut Facts) -> Fallible {
        let fields = self.0.clone().unwrap_or_default();
        fields
            .conclude(context, &take_open_call(context, &fields.tool)?, facts)
            .await
    }
}

#[async_trait(?Send)]
impl StepKind for Cancel {
    fn validate(&self, scope: &mut Scope) -> Fallible {
        end_pending(&self.0.clone().unwrap_or_default().tool, scope)
    }

    async fn run(&self, context: &Context, facts: &mut Facts) -> Fallible {
        let fields = self.0.clone().unwrap_or_default();
        let call = take_open_call(context, &fields.tool)?;
        read_effects_at_once(context).await?;
        context.in_time(context.tools.cancel_call(&call.id)).await?;
        let (tool, answer) = receive(context, &call).await?;
        let ending = match answer.end {
            CallEnd::Canceled => {
                facts.errors.push("canceled".into());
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

fn unanswered(context: &Context, record: usize) -> Failure {
    let call = &mut context.journal.borrow_mut().calls[record];
    call.timed_out = true;
    let name = &call.tool.name;
    let script = "call it with `wait: false`, `click` the button as the person would, then `await`";
    let help = match call.tool.kind {
        ToolKind::Form => {
            let message = format!("the form `{name}` is filled in and awaits a person: it has no `toolautosubmit`, and nothing submitted this call");
            return Failure::new(FailureKind::AwaitingPerson, message).with_help(format!("{script}; a second call of the form abandons the first"));
        }
        ToolKind::AutosubmitForm => "a form whose submission gets HTTP 204 or opens another tab never answers; use `event.respondWith(…)`".into(),
        _ => format!("make `execute` settle, or raise `timeout`; if it waits for a person, {script}"),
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
