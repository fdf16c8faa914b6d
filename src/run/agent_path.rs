//! The `agent` path: a model chooses the calls, or those that it once chose are replayed. The
//! scenario's own checks give the verdict.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::runner::Runner;
use crate::{
    agent::{Model, Turn},
    driver::Wait,
    model::{
        AgentOutcome, Failure, FailureKind, Fallible, Status, Tool, ToolKind, result_view,
        schema_violations, text,
    },
    scenario::{AgentGoal, PlannedStep, Task},
    secrets::{Scrub, Scrubber, Secret},
    steps::{Await, AwaitFields, Call, Click, Save, Step},
    syntax::{Data, Flag, Reference, ShortOr, Template, Templated, listed},
};

/// A model that has not finished by then is going round in circles, and every turn costs tokens.
pub const MAX_TURNS: usize = 10;
const RECORD_HELP: &str =
    "record it with `webmcp-kit run --update --model NAME`, and commit the snapshot";

pub async fn take_agent_step(
    runner: &mut Runner<'_>,
    planned: &PlannedStep,
    goal: &AgentGoal,
    recording: Option<Vec<Value>>,
) -> Fallible {
    let (position, variables) = (runner.steps.len(), runner.context.variables());
    let mut shown = json!(goal.prompt);
    variables.show_vars(&mut shown);
    runner
        .steps
        .push(runner.outcome_of(planned, "agent", shown.to_string()));
    let mut secrets = runner.scenario.secrets();
    let for_model = Scrubber::of_secrets(&secrets);
    let prompt = for_model
        .mask(variables.optional_text(&goal.prompt)?.unwrap_or_default())
        .into_inner();
    secrets.push(Secret::new(&variables.run_id, "{{run.id}}"));
    let for_recording = Scrubber::new(&secrets, &variables.sites, &[]);
    let model = runner.options.model.clone();
    runner.agent.get_or_insert_default().model = model.as_ref().map(|model| model.name.clone());
    let mut agent = Agent {
        runner,
        planned,
        goal,
        prompt,
        for_recording,
        recorded: Vec::new(),
        offered: Value::Null,
        saved: Vec::new(),
    };
    let result = match (model, recording) {
        (Some(model), _) => agent.converse(&model).await,
        (None, Some(recording)) => agent.replay(recording).await,
        (None, None) => Err(Failure::new(
            FailureKind::Agent,
            "this `agent` path has neither a model nor a recording",
        )
        .with_help(format!("{RECORD_HELP}; the scenario must keep a snapshot"))),
    };
    let step = &mut agent.runner.steps[position];
    step.output.recording = agent.recorded;
    step.status = Status::of(&result);
    result.map_err(|failure| failure.at(planned.place.clone().unwrap_or_default()))
}

struct Agent<'r, 'a> {
    runner: &'r mut Runner<'a>,
    planned: &'r PlannedStep,
    goal: &'r AgentGoal,
    /// The request as the model gets it, with its secrets masked.
    prompt: String,
    for_recording: Scrubber,
    recorded: Vec<Value>,
    /// A checksum of each tool that was last offered, by its name.
    offered: Value,
    /// The names under which the results of its calls are saved.
    saved: Vec<String>,
}

impl Agent<'_, '_> {
    fn outcome(&mut self) -> &mut AgentOutcome {
        self.runner.agent.get_or_insert_default()
    }

    /// The page's current tools. The recording notes them whenever they have changed.
    async fn offer(&mut self) -> Fallible<Vec<Tool>> {
        self.runner.catch_up(Wait::ForAction).await?;
        let tools = self
            .runner
            .context
            .in_time(self.runner.context.tools.tools())
            .await?;
        self.refuse_misspelt(&tools)?;
        let checksum = |tool: &Tool| {
            // A model is never shown the output schema, so a change of it leaves a recording good.
            let mut contract = Value::from(
                Tool {
                    output_schema: None,
                    ..tool.clone()
                }
                .contract(),
            );
            contract.scrub(&self.for_recording);
            contract.sort_all_objects();
            (
                tool.name.clone(),
                Value::from(&text::checksum(&contract.to_string())[..8]),
            )
        };
        let offered: Value = tools.iter().map(checksum).collect();
        if offered != self.offered {
            self.recorded.push(json!({"offered": offered}));
            self.offered = offered;
        }
        Ok(tools)
    }

    async fn converse(&mut self, model: &Model) -> Fallible {
        let mut conversation = model.converse(&self.prompt);
        let earlier_tokens = self.outcome().tokens;
        for _ in 0..MAX_TURNS {
            let tools = self.offer().await?;
            let shown = self.scrubber().await?.mask(tools);
            let turn = conversation.next_turn(&shown).await?;
            self.outcome().tokens = conversation
                .tokens
                .map(|tokens| tokens + earlier_tokens.unwrap_or_default())
                .or(earlier_tokens);
            match turn {
                Turn::Answer(answer)
                    if answer.trim().is_empty() && self.outcome().calls.is_empty() =>
                {
                    let message = "the model called no tool, and its reply was empty";
                    return Err(Failure::new(FailureKind::Agent, message).with_help(
                        "check that the model can call tools, \
                         and that a tool's description fits the request",
                    ));
                }
                Turn::Answer(answer) => {
                    self.outcome().answer = Some(answer);
                    return Ok(());
                }
                Turn::Garbled(cause) => self
                    .outcome()
                    .calls
                    .push(format!("a call that could not be read ({cause})")),
                Turn::Calls(calls) => {
                    for call in calls {
                        let reply = match &call.arguments {
                            Some(args) => self.execute(&call.name, args).await?,
                            None => {
                                self.outcome().calls.push(format!(
                                    "a call of {} that could not be read",
                                    call.name
                                ));
                                "Error: the arguments must be one JSON object.".into()
                            }
                        };
                        conversation.reply(&call, self.scrubber().await?.mask(reply).into_inner());
                    }
                }
            }
        }
        Err(Failure::new(
            FailureKind::Agent,
            format!("the model had not finished after {MAX_TURNS} turns, which is the limit"),
        )
        .with_help(
            "make the tools' results say what happened, so that a model knows when it is done",
        ))
    }

    /// Keeps every secret that the run has met so far from the model.
    async fn scrubber(&self) -> Fallible<Scrubber> {
        Ok(Scrubber::of_secrets(&self.runner.secrets_so_far().await?))
    }

    /// Returns what the model is told.
    async fn execute(&mut self, name: &str, args: &Value) -> Fallible<String> {
        let tools = self.offer().await?;
        let tool = tools
            .iter()
            .find(|tool| tool.agent.name == name)
            .or(tools.iter().find(|tool| tool.name == name));
        self.outcome()
            .calls
            .push(format!("{} {args}", tool.map_or(name, |tool| &tool.name)));
        let Some(tool) = tool else {
            return Ok(format!("Error: there is no tool named {name}."));
        };
        self.refuse_forbidden(tool)?;
        let violations = schema_violations(tool.input_schema.as_ref(), args);
        if !args.is_object() || !violations.is_empty() {
            return Ok(format!(
                "Error: the arguments do not fit the tool's schema. {}",
                violations.join("; ")
            ));
        }
        let mut args = args.clone();
        self.refer_to_results(&mut args);
        args.scrub(&self.for_recording);
        self.call(tool, args).await
    }

    /// An id that an earlier call returned will be another when the calls are replayed, so it is
    /// recorded by its place.
    fn refer_to_results(&self, args: &mut Value) {
        let variables = self.runner.context.variables();
        for value in args.as_object_mut().into_iter().flat_map(Map::values_mut) {
            let mut leaves = self
                .saved
                .iter()
                .rev()
                .filter_map(|name| Some((name, variables.saved.get(name)?)))
                .flat_map(|(name, result)| {
                    result_view::leaves(result)
                        .into_iter()
                        .map(move |(path, leaf)| (name, path, leaf))
                });
            if let Some((name, path, _)) =
                leaves.find(|(_, path, leaf)| leaf == value && path.to_lowercase().ends_with("id"))
            {
                *value = format!("{{{{saved.{name}.{path}}}}}").into();
            }
        }
    }

    async fn replay(&mut self, recording: Vec<Value>) -> Fallible {
        let mut tools = Vec::new();
        for entry in recording {
            if let Some(then) = entry.get("offered") {
                tools = self.offer().await?;
                let names = [then, &self.offered]
                    .into_iter()
                    .filter_map(Value::as_object)
                    .flat_map(Map::keys);
                let changed: BTreeSet<&String> = names
                    .filter(|name| then[name] != self.offered[name])
                    .collect();
                if !changed.is_empty() {
                    let message = format!(
                        "the recording is out of date: the name, description or schema of {} has \
                         changed, so a model may now choose otherwise",
                        text::list(changed)
                    );
                    return Err(Failure::new(FailureKind::Agent, message)
                        .with_help(format!("make a new recording: {RECORD_HELP}")));
                }
            } else {
                let tool = tools
                    .iter()
                    .find(|tool| entry["call"] == tool.agent.name)
                    .ok_or_else(|| {
                        let message = format!(
                            "the recording is out of date: it calls {}, \
                             and the page has no such tool",
                            entry["call"]
                        );
                        Failure::new(FailureKind::Agent, message)
                            .with_help(format!("make a new recording: {RECORD_HELP}"))
                    })?;
                self.outcome()
                    .calls
                    .push(format!("{} {}", tool.name, entry["args"]));
                self.refuse_forbidden(tool)?;
                self.call(tool, entry["args"].clone()).await?;
            }
        }
        Ok(())
    }

    /// A misspelt name under `never` would forbid nothing. One that is like no tool's may be of a tool that comes later.
    fn refuse_misspelt(&self, tools: &[Tool]) -> Fallible {
        let never = listed(&self.goal.never);
        let others = || {
            tools
                .iter()
                .map(|tool| tool.name.as_str())
                .filter(|name| !never.iter().any(|forbidden| forbidden == name))
        };
        let is_near = |name: &&String| {
            tools.iter().all(|tool| tool.name != **name)
                && others().any(|other| {
                    strsim::damerau_levenshtein(&name.to_lowercase(), &other.to_lowercase()) <= 2
                })
        };
        never.iter().find(is_near).map_or(Ok(()), |name| {
            Err(Failure::input(format!(
                "`never`: {}",
                text::unknown("tool", name, others())
            )))
        })
    }

    fn has_consent(&self, tool: &Tool) -> bool {
        listed(&self.goal.consent).contains(&tool.name)
    }

    fn refuse_forbidden(&self, tool: &Tool) -> Fallible {
        if listed(&self.goal.never).contains(&tool.name) {
            return Err(Failure::new(
                FailureKind::Agent,
                format!("the model chose `{}`, which is under `never`", tool.name),
            )
            .with_help("make the names and descriptions tell the tools apart"));
        }
        if tool.annotations.consequential && !self.has_consent(tool) {
            return Err(Failure::new(
                FailureKind::Refused,
                format!(
                    "the model chose `{}`, which is consequential, and has no consent; it was not \
                     called",
                    tool.name
                ),
            )
            .with_help("list it under `consent` if it may really act"));
        }
        Ok(())
    }

    /// A page could talk the model into naming any secret, so only those that the prompt uses are
    /// filled in.
    fn as_data(&self, args: &Value) -> Data {
        let is_allowed = |reference: &Reference| match reference.namespace.as_str() {
            "saved" => self
                .saved
                .iter()
                .any(|name| reference.path.starts_with(&format!("{name}."))),
            "env" => self.prompt.contains(&reference.written),
            namespace => ["sites", "run"].contains(&namespace),
        };
        Data::with_templates(args, &is_allowed)
    }

    async fn call(&mut self, tool: &Tool, args: Value) -> Fallible<String> {
        let save = format!("agent{}", self.runner.steps.len());
        let call = Call {
            args: Some(self.as_data(&args)),
            consent: tool.annotations.consequential.then_some(Flag(true)),
            ..Call::new(&tool.agent.name, &args)
        };
        self.recorded
            .push(json!({"call": tool.agent.name, "args": args}));
        let (may_fail, name) = (Some(Flag(true)), Some(Save(ShortOr::Short(save.clone()))));
        let steps: Vec<Step> = match tool.kind {
            ToolKind::Form if self.has_consent(tool) => {
                let submit = Click {
                    css: Some(Template::literal(&tool.submit_selector())),
                    nth: Some(Templated::Value(0)),
                    ..Click::default()
                };
                let ending = Await(Some(AwaitFields {
                    tool: call.tool.clone(),
                    may_fail,
                    save: name,
                    ..AwaitFields::default()
                }));
                vec![
                    Call {
                        wait: Some(Flag(false)),
                        ..call
                    }
                    .into(),
                    submit.into(),
                    ending.into(),
                ]
            }
            ToolKind::Form => vec![
                Call {
                    wait: Some(Flag(false)),
                    ..call
                }
                .into(),
            ],
            _ => vec![
                Call {
                    may_fail,
                    save: name,
                    ..call
                }
                .into(),
            ],
        };
        for step in steps {
            self.runner
                .take(
                    &PlannedStep {
                        task: Task::Step(step),
                        ..self.planned.clone()
                    },
                    &[],
                )
                .await?;
        }
        self.saved.push(save);
        let output = self
            .runner
            .steps
            .last()
            .map(|step| step.output.clone())
            .unwrap_or_default();
        Ok(match (output.result, output.errors.first()) {
            (Some(result), _) => result_view::as_text(&result).into_owned(),
            (None, Some(error)) => format!("Error: {error}"),
            (None, None) => "The form is filled in. The person has yet to submit it.".into(),
        })
    }
}
