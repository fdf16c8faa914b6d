//! The step `call`.

use async_trait::async_trait;
use serde_json::{Value, json};

use super::{
    answers::{AwaitFields, unanswered},
    context::{Context, OpenCall},
    frames::{FrameChoice, explain_missing_tools, tools_in, validate_frame},
    kind::StepKind,
    pending_calls::read_effects_at_once,
    save::Save,
    scope::Scope,
};
use crate::{
    driver::{Wait, read_dom},
    matcher::Matcher,
    model::{
        CallRecord, CodeTrace, Effects, Failure, FailureKind, Fallible, PageHints, StepOutput,
        Tool, as_type_of, enum_values, schema_violations, text,
    },
    syntax::{Data, Expected, Flag, Template, flag, mappings},
};

/// `explore` calls only tools that it has seen on a quiet page. One that a quiet page still lacks after
/// this long is not coming.
const EXPLORED_TOOL_PATIENCE: std::time::Duration = std::time::Duration::from_millis(1500);

mappings! {
    /// Calls a tool, once.
    pub struct Call {
        pub tool: Template,
        pub args: Data,
        pub frame: FrameChoice,
        pub result: Expected,
        /// Text that the error contains, a matcher, or `true` for any error of the tool's own.
        pub error: Expected,
        /// Keeps the result for `{{saved.NAME}}`: a name, or for each name a JSONPath into the result.
        pub save: Save,
        /// Allows calling a tool marked `consequentialHint`.
        pub consent: Flag,
        /// `false` sends arguments that the tool's schema forbids.
        pub validate: Flag,
        /// `false` goes on while the call is pending; `await` or `cancel` ends it.
        pub wait: Flag,
        /// Accepts a refusal as well as a result, and leaves the judging to the rules and the snapshot.
        pub may_fail: Flag,
/// `false` leaves the call out of the snapshot, for one that only prepares another.
pub record: Flag,
    }
}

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

    async fn is_left_out(&self, context: &Context) -> Fallible<bool> {
        let follows_a_call = !context.journal.borrow().calls.is_empty();
        if !context.settings.skips_absent_tools
            || !follows_a_call
            || self.save.is_some()
            || !flag(self.wait, true)
            || context.has_open_calls()
        {
            return Ok(false);
        }
        let name = context
            .variables()
            .optional_text(&self.tool)?
            .unwrap_or_default();
        let look = async || {
            context.settle().await?;
            tools_in(context, None).await
        };
        Ok(context
            .retry(look)
            .await?
            .iter()
            .all(|tool| tool.name != name))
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
        if context.settings.skips_absent_tools {
            context.give_up_when_quiet_after(EXPLORED_TOOL_PATIENCE);
        }
        match context.retry(look).await {
            Err(failure) if failure.kind == FailureKind::Mismatch => {
                Err(explain_missing_tools(context, failure).await)
            }
            found => found,
        }
    }

    /// An id is text where prose gave it, and one tool may give as a number what another takes as text.
    /// So a value that `save` picked out gets the type that the schema asks for.
    fn fit_saved_values(&self, tool: &Tool, args: &mut Value) {
        let is_picked = |data: &Data| match data {
            Data::Text(template) => template.sole_reference().is_some_and(|reference| {
                reference.namespace == "saved" && !reference.path.contains(['.', '['])
            }),
            _ => false,
        };
        if !flag(self.validate, true) {
            return;
        }
        for (name, schema) in tool.parameters() {
            if self
                .args
                .as_ref()
                .and_then(|args| args.child(name))
                .is_some_and(is_picked)
            {
                args[name] = as_type_of(schema, args[name].take());
            }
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
            "fix `args`, with quotes around text that looks like a number, or send them anyway with `validate: false` (--no-validate for `call`)",
        ))
    }

    /// Only plain text can expect a refusal. `true` and operators ask about the tool, which was
    /// never called.
    fn judge_refusal(
        &self,
        context: &Context,
        tool: &Tool,
        (reason, help): (String, &str),
        output: &mut StepOutput,
    ) -> Fallible {
        let error = format!("refused before the call: {reason}");
        output.errors.push(error.clone());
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

/// Every call of every command passes here.
fn require_consent(context: &Context, tool: &Tool) -> Fallible {
    match context.settings.consent.objection_to(tool) {
        Some(objection) if !context.is_in_setup.get() => Err(Failure::new(
            FailureKind::Refused,
            format!("`{}` was not called ({objection})", tool.name),
        )),
        _ => Ok(()),
    }
}

/// YAML reads `+5511999990000` as a number and drops the plus. Where the schema wants text, the file is at
/// fault and not the site. `pointer` leads to `written` within `args`.
fn refuse_misread_numbers(tool: &Tool, args: &Value, written: &Data, pointer: &str) -> Fallible {
    let inner = |key: &str, data| {
        refuse_misread_numbers(
            tool,
            args,
            data,
            &format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")),
        )
    };
    match written {
        Data::Map(fields) => fields.iter().try_for_each(|(key, field)| inner(key, field)),
        Data::List(items) => items
            .iter()
            .enumerate()
            .try_for_each(|(index, item)| inner(&index.to_string(), item)),
        Data::Scalar {
            value: Value::Number(number),
            text,
        } if *text != number.to_string() => {
            let wanted = format!("{}: {number} is not of type \"string\"", &pointer[1..]);
            if !schema_violations(tool.input_schema.as_ref(), args).contains(&wanted) {
                return Ok(());
            }
            Err(Failure::input(format!(
                "YAML reads {text} as the number {number}, and `{}` takes text for `{}`",
                tool.name,
                &pointer[1..]
            ))
            .with_help(format!("put it in quotes: \"{text}\"")))
        }
        _ => Ok(()),
    }
}

/// Returns the record's position.
async fn open_record(
    context: &Context,
    tool: &Tool,
    args: &Value,
    valid_input: bool,
) -> Fallible<usize> {
    let mut fields = Vec::new();
    // The fields' limits matter only to a call that may write a value.
    let may_write =
        !tool.is_marked_read_only() && args.as_object().is_some_and(|args| !args.is_empty());
    if context.settings.reads_fields && may_write && !context.has_open_calls() {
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
        code: None,
        recorded: true,
        checked: false,
        secrets: Vec::new(),
    });
    Ok(journal.calls.len() - 1)
}

/// A call that navigates takes its scripts with it, so its trace may stay unknown.
async fn trace_code(context: &Context, tool: &Tool, record: usize) {
    let is_first = context.journal.borrow().calls[..record]
        .iter()
        .all(|call| call.tool.name != tool.name);
    let trace = async {
        let functions = context.page.take_code(&tool.frame).await?;
        let wants_constants = is_first
            && tool
                .parameters()
                .any(|(_, schema)| enum_values(schema).is_empty());
        let constants = if wants_constants {
            context.page.handler_constants(tool).await?
        } else {
            Vec::new()
        };
        Ok(CodeTrace {
            functions,
            constants,
        })
    };
    let code = context.in_time(trace).await.ok();
    context.journal.borrow_mut().calls[record].code = code;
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

    async fn run(&self, context: &Context, output: &mut StepOutput) -> Fallible {
        for key in self.args.iter().flat_map(Data::blank_keys) {
            context.note_weakness(format!(
                "the argument `{key}` has no value, so null is sent; put a text that holds a \
                 comma in quotes, or write `null`"
            ));
        }
        if self.is_left_out(context).await? {
            // What has happened up to here is still the work of the call before.
            return context.once(async { Ok(()) }).await;
        }
        let tool = self.find_tool(context).await?;
        require_consent(context, &tool)?;
        let args = self
            .args
            .as_ref()
            .map(|args| context.variables().json(args))
            .transpose()?;
        let mut args = args.filter(|args| !args.is_null()).unwrap_or(json!({}));
        self.fit_saved_values(&tool, &mut args);
        (output.called, output.args) = (Some(tool.agent.name.clone()), Some(args.clone()));
        output.called_tool = Some(tool.name.clone());
        if let Some(written @ Data::Map(_)) = &self.args
            && flag(self.validate, true)
        {
            refuse_misread_numbers(&tool, &args, written, "")?;
        }
        let violations = schema_violations(tool.input_schema.as_ref(), &args);
        if let Some(refusal) = self.refusal(&tool, &args, &violations) {
            return self.judge_refusal(context, &tool, refusal, output);
        }
        let record = open_record(context, &tool, &args, violations.is_empty()).await?;
        context.journal.borrow_mut().calls[record].recorded = flag(self.record, true);
        let is_traced = context.settings.traced_tools.contains(&tool.name);
        if is_traced {
            context.in_time(context.page.take_code(&tool.frame)).await?;
        }
        let call = match self.begin(context, &tool, &args).await {
            Err(failure) if failure.kind == FailureKind::TimedOut => {
                return Err(unanswered(context, record));
            }
            begun => OpenCall { id: begun?, record },
        };
        if flag(self.wait, true) {
            let concluded = self.expectation().conclude(context, &call, output).await;
            if is_traced && concluded.is_ok() {
                trace_code(context, &tool, record).await;
            }
            concluded?;
            return await_job(context, record).await;
        }
        context.open_calls.borrow_mut().push(call);
        Ok(())
    }
}

/// How far a job has come by the next step is a matter of chance, so a record of behaviour waits for
/// its end.
async fn await_job(context: &Context, record: usize) -> Fallible {
    let starts_job = {
        let call = &context.journal.borrow().calls[record];
        !call.tool.is_marked_read_only() && call.names_a_job()
    };
    if starts_job && context.settings.records_effects {
        context.settle_fully(Wait::Thorough).await?;
    }
    Ok(())
}
