//! Runs trials, and keeps the findings that they raise.

use std::{
    cell::{Cell, RefCell},
    collections::HashSet,
    rc::Rc,
};

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::{
    budget::Budget,
    options::ExploreOptions,
    script::{ScriptAction, steps_of},
};
use crate::{
    driver::WriteGuard,
    inputs::{InputMaker, Inventor, KnownValues, ToolCall},
    model::{
        CallRecord, Event, EventSink, Fallible, Finding, Severity, Status, Tool, ToolCoverage,
        words,
    },
    rules::configure,
    run::{Harness, RunOptions, RunResult, execute},
    scenario::{Draft, DraftStep, Project, Scenario},
};

/// A scenario to try.
#[derive(Clone)]
pub struct Trial {
    pub actions: Vec<ScriptAction>,
    /// The tools that it is about. Other calls only prepare or watch.
    pub tools: Vec<String>,
}

impl Trial {
    pub fn of(tool: &Tool, actions: Vec<ScriptAction>) -> Self {
        Self {
            actions,
            tools: vec![tool.name.clone()],
        }
    }

    /// For a trial about a page.
    pub fn without_tool(actions: Vec<ScriptAction>) -> Self {
        Self {
            actions,
            tools: Vec::new(),
        }
    }
}

/// A run of some actions.
pub struct TrialResult {
    pub run: RunResult,
    /// For each action, the position of its first step in the run.
    pub first_steps: Vec<usize>,
}

impl TrialResult {
    /// `None` if the action is no call, or the call was not made.
    pub fn record(&self, action: usize) -> Option<&CallRecord> {
        self.run
            .calls
            .iter()
            .find(|call| Some(&call.step) == self.first_steps.get(action))
    }

    /// The action that a step belongs to. A lookup belongs to the action that needs it.
    pub fn action_at(&self, step: usize) -> usize {
        let is_lookup = self.run.calls.iter().any(|call| call.step == step)
            && !self.first_steps.contains(&step);
        self.first_steps
            .iter()
            .rposition(|first| *first <= step)
            .map_or(0, |action| action + usize::from(is_lookup))
    }

    /// The action at which the run failed, if a step failed.
    pub fn failed_action(&self) -> Option<usize> {
        self.run
            .outcome
            .steps
            .iter()
            .position(|step| step.status == Status::Failed)
            .map(|step| self.action_at(step))
    }

    /// The first error that the rules found in this call.
    pub fn error_in(&self, call: &CallRecord) -> Option<&Finding> {
        self.run
            .findings
            .iter()
            .find(|finding| finding.step == Some(call.step) && finding.severity == Severity::Error)
    }

    pub fn has_passed(&self) -> bool {
        self.run.outcome.status == Status::Passed
    }
}

/// Each reading call after an action, with its answer before the action, if it was made then too, and its answer after.
pub fn reader_answers<'a>(
    trial: &'a Trial,
    result: &'a TrialResult,
    action: usize,
) -> Vec<(&'a ToolCall, Option<&'a Value>, &'a Value)> {
    let answered = |position: usize| {
        Some((
            trial.actions[position].tool_call()?,
            result
                .record(position)
                .filter(|record| record.only_read())?
                .result()?,
        ))
    };
    let before = |reader: &ToolCall| {
        (0..action)
            .rev()
            .filter_map(answered)
            .find(|(call, _)| *call == reader)
            .map(|(_, answer)| answer)
    };
    (action + 1..trial.actions.len())
        .filter_map(answered)
        .map(|(reader, after)| (reader, before(reader), after))
        .collect()
}

/// A finding that one trial has shown, and that has yet to be confirmed.
pub struct Unconfirmed {
    pub finding: Finding,
    pub actions: Vec<ScriptAction>,
    /// The action that showed it, if a call did.
    pub action: Option<usize>,
}

/// What all the trials of one command share.
pub struct Explorer<'a> {
    pub harness: &'a Harness,
    /// Its main site is the target.
    pub project: &'a Project,
    pub options: &'a ExploreOptions,
    pub events: &'a dyn EventSink,
    /// The `site:` line of a finding's scenario, unless the config has it.
    pub site_line: Option<String>,
    pub budget: Budget,
    pub inventor: Inventor,
    /// The site's scenario with no steps of its own.
    pub defaults: Scenario,
    /// The rule and the tool of each finding that needs no further try.
    pub seen_findings: RefCell<HashSet<(String, Option<String>)>>,
    pub unconfirmed: RefCell<Vec<Unconfirmed>>,
    pub coverage: RefCell<Vec<ToolCoverage>>,
    /// How many trials have ended, and how many have begun.
    progress: Cell<(usize, usize)>,
}

impl<'a> Explorer<'a> {
    pub fn new(
        harness: &'a Harness,
        project: &'a Project,
        defaults: &Scenario,
        options: &'a ExploreOptions,
        events: &'a dyn EventSink,
    ) -> Self {
        let clock = defaults
            .environment
            .observer
            .clock
            .and_then(|clock| jiff::Timestamp::from_millisecond(clock.milliseconds).ok());
        Self {
            harness,
            project,
            options,
            events,
            site_line: None,

            budget: Budget::new(options.max_calls, options.max_time),
            inventor: Inventor {
                seed: options.seed,
                now: clock.unwrap_or_else(jiff::Timestamp::now),
            },
            defaults: defaults.clone(),
            seen_findings: RefCell::default(),
            unconfirmed: RefCell::default(),
            coverage: RefCell::default(),
            progress: Cell::default(),
        }
    }

    pub fn on_site(self, site_line: Option<String>) -> Self {
        Self { site_line, ..self }
    }

    /// Whom the trials sign in as.
    pub fn persona(&self) -> Option<&str> {
        self.defaults
            .persona
            .as_ref()
            .map(|persona| persona.name.as_str())
    }

    pub fn input_maker<'b>(&'b self, tool: &'b Tool, known: &'b KnownValues) -> InputMaker<'b> {
        InputMaker {
            tool,
            known,
            inventor: &self.inventor,
        }
    }

    /// A scenario of these actions, with the settings that their pages need.
    pub fn draft(&self, actions: &[ScriptAction]) -> Draft {
        let hosts = self
            .options
            .allowed_hosts
            .iter()
            .chain(self.defaults.environment.allowed_hosts.iter().flatten());
        let guard = WriteGuard::BeyondHosts(hosts.cloned().collect());
        let guarded = |(_, step): (_, DraftStep)| DraftStep {
            guard: step
                .guard
                .clone()
                .or_else(|| (step.key != "tools").then(|| guard.clone())),
            ..step
        };
        let mut draft = Draft::new(
            "explore",
            "explore".into(),
            steps_of(actions).into_iter().map(guarded).collect(),
        );
        self.persona()
            .iter()
            .for_each(|persona| draft.set("as", json!(persona), ""));
        let only_reads = |action: &ScriptAction| {
            action
                .tool_call()
                .map_or(matches!(action, ScriptAction::Visit { .. }), |call| {
                    call.tool.only_reads()
                })
        };
        if self.defaults.shared_servers().next().is_some()
            && self.defaults.serial.is_none()
            && actions.iter().all(only_reads)
        {
            draft.set(
                "serial",
                json!(false),
                "It only reads, so other runs that read need not wait for it.",
            );
        }
        draft.set("effects", json!("behaviour"), "");
        draft.set("keep_effects", json!([]), "Of new content, the snapshot keeps what holds a value of the calls, and what is named here.");
        self.options.guard_draft(&mut draft);
        for action in actions {
            if let ScriptAction::Visit { page, .. } = action {
                page.add_settings_to(&mut draft);
            }
        }
        draft
    }

    /// Runs a draft that was made from these actions, and draws no conclusion.
    pub async fn run_draft(&self, draft: &Draft, trial: &Trial) -> Fallible<TrialResult> {
        let mut run = draft.to_run(self.project)?;
        let observer = &mut Rc::make_mut(&mut run.scenario).environment.observer;
        observer.traces_code = !trial.tools.is_empty();
        observer.watches_input |= observer.traces_code;
        let options = RunOptions {
            explores: true,
            keeps_calls: true,
            traced_tools: trial.tools.clone(),
            ..RunOptions::default()
        };
        self.advance(0, 1);
        let result = execute(self.harness, &run, &options).await?;
        self.advance(1, 0);
        let setup = result
            .outcome
            .steps
            .iter()
            .filter(|step| step.setup)
            .count();
        let first_steps = steps_of(&trial.actions)
            .iter()
            .enumerate()
            .filter(|(_, (action, _))| action.is_some())
            .map(|(step, _)| setup + step)
            .collect();
        Ok(TrialResult {
            run: result,
            first_steps,
        })
    }

    pub async fn run(&self, trial: &Trial) -> Fallible<TrialResult> {
        self.run_draft(&self.draft(&trial.actions), trial).await
    }

    fn advance(&self, ended: usize, begun: usize) {
        self.progress
            .update(|(done, total)| (done + ended, total + begun));
        let (done, total) = self.progress.get();
        self.events.emit(Event::Progress { done, total });
    }

    /// Runs trials side by side, and notes what they show. One that the budget has no room for gives `None`.
    pub async fn try_all(&self, trials: &[Trial]) -> Fallible<Vec<Option<TrialResult>>> {
        let calls = |trial: &Trial| {
            steps_of(&trial.actions)
                .iter()
                .filter(|(_, step)| step.key == "call")
                .count()
        };
        let paid: Vec<(&Trial, bool)> = trials
            .iter()
            .map(|trial| (trial, self.budget.pay(calls(trial), &trial.tools)))
            .collect();
        let run = async |(trial, is_paid): (&Trial, bool)| {
            if is_paid && self.budget.has_time_for(&trial.tools) {
                self.run(trial).await.map(Some)
            } else {
                Ok(None)
            }
        };
        let mut running = stream::iter(paid).map(run).buffered(self.options.jobs);
        let mut results = Vec::new();
        while let Some(result) = running.next().await.transpose()? {
            result
                .iter()
                .for_each(|result| self.note(&trials[results.len()], result));
            results.push(result);
        }
        Ok(results)
    }

    pub async fn try_one(&self, trial: &Trial) -> Fallible<Option<TrialResult>> {
        Ok(self
            .try_all(std::slice::from_ref(trial))
            .await?
            .pop()
            .flatten())
    }

    /// A name is only a guess at what a tool does, and a call may show that it was a wrong one.
    fn withdraw_wrong_guesses(&self, calls: &[CallRecord]) {
        for call in calls
            .iter()
            .filter(|call| !call.was_refused() && !call.tool.annotations.read_only)
        {
            let only_opens_page = call.effects.opened_another_page() && !call.is_stored();
            if (call.tool.is_named_as_reader() && !call.only_read())
                || (words::GRAVE.begin(&call.tool.name) && only_opens_page)
            {
                self.events.emit(Event::Withdrawn {
                    rule: "annotations",
                    tool: call.tool.name.clone(),
                });
            }
        }
    }

    fn note(&self, trial: &Trial, result: &TrialResult) {
        self.withdraw_wrong_guesses(&result.run.calls);
        self.coverage
            .borrow_mut()
            .extend(result.run.coverage.iter().map(|entry| ToolCoverage {
                verified: false,
                ..entry.clone()
            }));
        for finding in result
            .run
            .findings
            .iter()
            // Input is malformed here to reach a tool's guards. `check --call-read-only` is what judges their absence.
            .filter(|finding| finding.tool.is_some() && finding.rule != "accepts-invalid-input")
        {
            if finding.is_advice {
                self.events.emit(Event::Found(vec![finding.clone()]));
            } else if self
                .seen_findings
                .borrow_mut()
                .insert((finding.rule.clone(), finding.tool.clone()))
            {
                let action = finding.step.map(|step| result.action_at(step));
                self.unconfirmed.borrow_mut().push(Unconfirmed {
                    finding: finding.clone(),
                    actions: trial.actions.clone(),
                    action,
                });
            }
        }
    }

    /// Tells of a finding, with a scenario that fails until the page is fixed.
    pub fn report(&self, finding: Finding, actions: &[ScriptAction]) {
        let mut draft = self.draft(actions).named(
            &finding.rule,
            format!("{}: {}", finding.rule, finding.message),
        );
        draft.settings.retain(|(key, ..)| *key != "keep_effects");
        draft.set("snapshot", json!(false), "The rule is the check.");
        draft.set(
            "rules",
            json!({&finding.rule: "error"}),
            "This makes the finding fail the run.",
        );
        let scenario = self
            .harness
            .secrets
            .mask(draft.on_site(self.site_line.as_deref()))
            .render(Draft::text);
        self.events.emit(Event::Found(configure(
            &self.defaults.rules,
            vec![Finding {
                scenario: Some(scenario.into_inner()),
                ..finding
            }],
        )));
    }
}
