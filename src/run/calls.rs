//! The steps `call`, `await` and `cancel`.

use serde_json::{Value, json};
use tokio::time::timeout_at;

use super::executor::Executor;
use crate::{
    mcp,
    model::{result_view::declared_error, *},
    rules,
    scenario::{Await, Call, Cancel},
};

pub struct PendingCall {
    id: String,
    tool: Tool,
    args: Value,
    valid_input: bool,
    /// Where its document is in the observation.
    document: Option<usize>,
}

/// Plain text need only be part of the error. Operators see it whole, and without its name.
pub fn error_matches(expected: &Value, error: &str) -> bool {
    let message = error.split_once(": ").filter(|(name, _)| !name.contains(' ')).map_or(error, |(_, message)| message);
    match expected {
        Value::Bool(any) => *any,
        Value::String(part) => error.contains(part),
        _ if matcher::is_negative(expected) => {
            matcher::matches_text(expected, error) && matcher::matches_text(expected, message)
        }
        _ => matcher::matches_text(expected, error) || matcher::matches_text(expected, message),
    }
}

/// How `args` break the tool's schema. A schema that is itself invalid forbids nothing.
fn schema_violations(tool: &Tool, args: &Value) -> Vec<String> {
    let Some(validator) = tool.input_schema.as_ref().and_then(|schema| compile_schema(schema).ok()) else {
        return Vec::new();
    };
    let describe = |error: jsonschema::ValidationError| match error.instance_path().as_str().strip_prefix('/') {
        Some(path) => format!("{path}: {error}"),
        None => error.to_string(),
    };
    validator.iter_errors(args).take(5).map(describe).collect()
}

impl<D: Driver> Executor<'_, D> {
    pub(super) async fn call(&mut self, step: &Call, facts: &mut Facts) -> Fallible {
        if !step.waits() && self.is_bridged() {
            return Err(mcp::unsupported("`wait: false`, with `await` and `cancel`,"));
        }
        let tool = self.find_tool(step).await?;
        let args = step.args.clone().unwrap_or(json!({}));
        (facts.called, facts.args) = (Some(tool.agent.name.clone()), Some(args.clone()));
        let expected =
            Await { tool: None, result: step.result.clone(), error: step.error.clone(), save: step.save.clone() };
        let violations = schema_violations(&tool, &args);
        let refusal = if tool.annotations.consequential && !step.consents() {
            Some((
                "it is marked consequentialHint, and needs consent".into(),
                "add `consent: true` to the step (--consent to `call`) if it may really act",
            ))
        } else if !args.is_object() || (step.validates() && !violations.is_empty()) {
            let reason = format!("the arguments do not fit its schema: {}", violations.join("; "));
            Some((reason, "fix `args`, or send them anyway with `validate: false` (--no-validate for `call`)"))
        } else {
            None
        };
        if let Some((reason, help)) = refusal {
            let error = format!("refused before the call: {reason}");
            let failure = Failure::new(FailureKind::Refused, format!("`{}` was {error}", tool.name)).with_help(help);
            return expect_error(&expected, error, None, failure, facts);
        }
        let document =
            self.driver.observe(|seen| seen.documents.iter().rposition(|document| document.frame.id == tool.frame.id));
        let mut call = PendingCall { id: String::new(), tool, args, valid_input: violations.is_empty(), document };
        call.id = match self.once(self.driver.begin_call(&call.tool, &call.args)).await {
            Err(failure) if failure.kind == FailureKind::TimedOut => return Err(self.unanswered(&call)),
            begun => begun?,
        };
        if step.waits() {
            return self.conclude(&call, &expected, facts).await;
        }
        self.pending.push(call);
        Ok(())
    }

    async fn find_tool(&self, step: &Call) -> Fallible<Tool> {
        let found = self.retry(async || {
            self.settle().await?;
            let tools = self.tools_in(step.frame.as_ref()).await?;
            let named: Vec<&Tool> = tools.iter().filter(|tool| tool.name == step.tool).collect();
            let names = || tools.iter().map(|tool| tool.name.as_str());
            match named[..] {
                [tool] => Ok(tool.clone()),
                [] => tools.iter().find(|tool| tool.agent.name == step.tool).cloned().ok_or_else(|| {
                    self.explain_absence(
                        Failure::mismatch(text::unknown("tool", &step.tool, names()))
                            .comparing(&step.tool, text::list(names())),
                    )
                }),
                // With a frame chosen, the page's own tool wins over a same-origin child's.
                [tool, ..] if tool.frame.top && step.frame.is_some() => Ok(tool.clone()),
                _ => Err(Failure::new(
                    FailureKind::Refused,
                    format!("{} frames have a tool named `{}`", named.len(), step.tool),
                )
                .with_details(named.iter().map(|tool| tool.frame.url.clone()))
                .with_help("choose one with `frame`")),
            }
        });
        found.await
    }

    fn take_pending(&mut self, tool: Option<&String>) -> Fallible<PendingCall> {
        let position = self
            .pending
            .iter()
            .position(|call| tool.is_none_or(|name| [&call.tool.name, &call.tool.agent.name].contains(&name)));
        position.map(|position| self.pending.remove(position)).ok_or_else(|| Failure::input("no such call is pending"))
    }

    pub(super) async fn await_call(&mut self, step: &Await, facts: &mut Facts) -> Fallible {
        let call = self.take_pending(step.tool.as_ref())?;
        self.conclude(&call, step, facts).await
    }

    pub(super) async fn cancel_call(&mut self, step: &Cancel, facts: &mut Facts) -> Fallible {
        let call = self.take_pending(step.tool.as_ref())?;
        self.once(self.driver.cancel_call(&call.id)).await?;
        let ending = match self.in_time(self.driver.finish_call(&call.id)).await?.end {
            CallEnd::Canceled => {
                facts.errors.push("canceled".into());
                return Ok(());
            }
            CallEnd::Returned(result) => result.to_string(),
            CallEnd::Threw(error) => error,
        };
        Err(Failure::mismatch(format!("`{}` had already ended", call.tool.name)).comparing("a pending call", ending))
    }

    async fn conclude(&mut self, call: &PendingCall, expected: &Await, facts: &mut Facts) -> Fallible {
        self.unsettle();
        let Ok(report) = timeout_at(self.deadline, self.driver.finish_call(&call.id)).await else {
            return Err(self.unanswered(call));
        };
        let report = report?;
        self.apply_rules(call, Some(&report));
        facts.preamble = report.preamble;
        let name = &call.tool.name;
        let failed = |how: &str, error: &str| {
            Failure::new(FailureKind::CallFailed, format!("`{name}` {how}: {error}"))
                .with_help("fix the tool, or expect this with `error:`")
        };
        let result = match report.end {
            CallEnd::Threw(error) => {
                return expect_error(expected, error.clone(), None, failed("failed", &error), facts);
            }
            CallEnd::Canceled => {
                return expect_error(expected, "canceled".into(), None, failed("did not finish", "canceled"), facts);
            }
            CallEnd::Returned(result) => result,
        };
        if let Some(save) = &expected.save {
            self.variables.saved.insert(save.clone(), result.clone());
        }
        if let Some(error) = declared_error(&result) {
            return expect_error(expected, error.clone(), Some(&result), failed("returned isError", &error), facts);
        }
        let result = facts.result.insert(result);
        match (expected.error.get().filter(|error| ***error != false), expected.result.get()) {
            (Some(error), _) => {
                Err(Failure::mismatch(format!("`{name}` succeeded"))
                    .comparing(format!("an error: {}", **error), result))
            }
            (_, Some(wanted)) if !matcher::matches(wanted, result) => {
                Err(Failure::mismatch(format!("`{name}` returned another result")).comparing(&**wanted, result))
            }
            _ => Ok(()),
        }
    }

    fn apply_rules(&mut self, call: &PendingCall, report: Option<&CallReport>) {
        let observed = ObservedCall { tool: &call.tool, args: &call.args, valid_input: call.valid_input, report };
        let found = self.driver.observe(|seen| Some(rules::on_call(&observed, seen.documents.get(call.document?)?)));
        self.findings.extend(found.into_iter().flatten());
    }

    fn unanswered(&mut self, call: &PendingCall) -> Failure {
        self.apply_rules(call, None);
        let name = &call.tool.name;
        let script = "call it with `wait: false`, `click` the button as the person would, then `await`";
        if call.tool.kind == ToolKind::Form {
            let message = format!(
                "the form `{name}` is filled in and awaits a person: it has no `toolautosubmit`, and nothing submitted this call"
            );
            return Failure::new(FailureKind::AwaitingPerson, message)
                .with_help(format!("{script}; a second call of the form abandons the first"));
        }
        let help = match call.tool.kind {
            ToolKind::AutosubmitForm => {
                "a form whose submission gets HTTP 204 or opens another tab never answers; use `event.respondWith(…)`"
                    .into()
            }
            _ => format!("make `execute` settle, or raise `timeout`; if it waits for a person, {script}"),
        };
        Failure::new(FailureKind::TimedOut, format!("`{name}` timed out: no answer within {}", self.allowance()))
            .with_help(help)
    }

    /// A call may be left pending, but not left failed.
    pub(super) async fn fail_on_abandoned_calls(&mut self) -> Fallible {
        for call in std::mem::take(&mut self.pending) {
            if !self.driver.has_answered(&call.id) {
                continue;
            }
            let error = match self.in_time(self.driver.finish_call(&call.id)).await?.end {
                CallEnd::Threw(error) => Some(error),
                CallEnd::Returned(result) => declared_error(&result),
                CallEnd::Canceled => None,
            };
            if let Some(error) = error {
                let message = format!("`{}`, called with `wait: false`, failed: {error}", call.tool.name);
                return Err(Failure::new(FailureKind::CallFailed, message)
                    .with_help("add an `await` step, with `error:` if this is expected"));
            }
        }
        Ok(())
    }
}

/// Passes only if the step expects this error; `unexpected` is the failure if it expects none.
fn expect_error(
    expected: &Await,
    error: String,
    result: Option<&Value>,
    unexpected: Failure,
    facts: &mut Facts,
) -> Fallible {
    facts.errors.push(error.clone());
    let fits_result =
        |wanted: &Value| !matcher::is_negative(wanted) && result.is_some_and(|result| matcher::matches(wanted, result));
    match expected.error.get().filter(|wanted| ***wanted != false) {
        None => {
            Err(unexpected
                .comparing(expected.result.get().map_or("a result".into(), |wanted| wanted.to_string()), error))
        }
        Some(wanted) if error_matches(wanted, &error) || fits_result(wanted) => Ok(()),
        Some(wanted) => Err(Failure::mismatch("the call failed with another error").comparing(&**wanted, error)),
    }
}
