//! Runs trials, and keeps the findings that they raise.

use std::{cell::RefCell, collections::HashSet, rc::Rc};

use futures_util::StreamExt;
use indexmap::IndexMap;
use serde_json::{Value, json};

use super::{
    budget::Budget,
    options::ExploreOptions,
    script::{ScriptAction, steps_of},
    trial::{Trial, TrialResult},
};
use crate::{
    driver::WriteGuard,
    explore::script::ScriptStep,
    heuristics::words,
    inputs::{InputMaker, KnownValues, SampleValues},
    model::{CallRecord, Event, EventSink, Fallible, Finding, Progress, Tool, ToolCoverage},
    rules::configure,
    run::{Harness, RunOptions, execute},
    scenario::{Draft, DraftStep, Project, Scenario},
};

/// A finding that one trial has shown, and that has yet to be confirmed.
#[derive(Clone)]
pub struct Unconfirmed {
    pub finding: Finding,
    pub actions: Vec<ScriptAction>,
    /// The action that showed it, if a call did.
    pub action: Option<usize>,
    /// Another finding has the same cause and gets the scenario, so this one's need not be shortened.
    pub is_known_cause: bool,
}

/// The trials that are kept for one finding. If it does not show again with the first, the others are tried, and each
/// costs several runs.
const MAX_SIGHTINGS: usize = 4;

type RuleAndTool = (String, Option<String>);

impl Unconfirmed {
    pub fn key(&self) -> RuleAndTool {
        (self.finding.rule.clone(), self.finding.tool.clone())
    }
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
    pub sample_values: SampleValues,
    /// The site's scenario with no steps of its own.
    pub defaults: Scenario,
    /// The rule and the tool of each finding that needs no further try.
    pub settled_findings: RefCell<HashSet<RuleAndTool>>,
    seen_causes: RefCell<HashSet<(String, String)>>,
    /// The sightings of each finding that waits to be confirmed, by its rule and its tool.
    pub unconfirmed: RefCell<IndexMap<RuleAndTool, Vec<Unconfirmed>>>,
    pub coverage: RefCell<Vec<ToolCoverage>>,
}

impl<'a> Explorer<'a> {
    pub fn new(
        harness: &'a Harness,
        project: &'a Project,
        defaults: &Scenario,
        options: &'a ExploreOptions,
        events: &'a dyn EventSink,
    ) -> Self {
        Self {
            harness,
            project,
            options,
            events,
            site_line: None,

            budget: Budget::new(options.max_calls, options.max_time),
            sample_values: defaults.sample_values(options.seed),
            defaults: defaults.clone(),
            settled_findings: RefCell::default(),
            seen_causes: RefCell::default(),
            unconfirmed: RefCell::default(),
            coverage: RefCell::default(),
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
            sample_values: &self.sample_values,
        }
    }

    /// A scenario of these actions, with the settings that their pages need.
    pub fn draft(&self, actions: &[ScriptAction]) -> Draft {
        let hosts = self
            .options
            .consent
            .hosts
            .iter()
            .chain(self.defaults.environment.allowed_hosts.iter().flatten());
        let guard = WriteGuard::BeyondHosts(hosts.cloned().collect());
        let guarded = |ScriptStep { step, .. }| DraftStep {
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
        if let Some(persona) = self.persona() {
            draft.set("as", json!(persona), "");
        }
        let is_read_only = |action: &ScriptAction| {
            action
                .tool_call()
                .map_or(matches!(action, ScriptAction::Visit { .. }), |call| {
                    call.tool.is_read_only()
                })
        };
        if self.defaults.uses_server()
            && self.defaults.serial.is_none()
            && actions.iter().all(is_read_only)
        {
            draft.set(
                "serial",
                json!(false),
                "This scenario only reads, so it can run at the same time as others that do.",
            );
        }
        draft.set("effects", json!("behaviour"), "");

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
        observer.keeps_responses = true;

        let options = RunOptions {
            explores: true,
            keeps_calls: true,
            traced_tools: trial.tools.clone(),
            idle_effects: idle_effects(&trial.actions),
            ..RunOptions::default()
        };

        let mut result = execute(self.harness, &run, &options).await?;
        // Once a tool has taken input that its schema forbids, the page's later answers prove nothing.
        let first_invalid_call = result
            .calls
            .iter()
            .find(|call| !call.valid_input && !call.was_refused() && !call.was_a_read())
            .map(|call| call.step);
        result
            .findings
            .retain(|finding| first_invalid_call.is_none() || finding.step <= first_invalid_call);

        let setup = result
            .outcome
            .steps
            .iter()
            .filter(|step| step.setup)
            .count();
        let steps = steps_of(&trial.actions);
        let first_steps = (0..steps.len())
            .filter(|step| steps[*step].begins_action)
            .map(|step| setup + step)
            .collect();
        let action_of_step = std::iter::repeat_n(0, setup)
            .chain(steps.iter().map(|step| step.action))
            .collect();
        Ok(TrialResult {
            run: result,
            first_steps,
            action_of_step,
        })
    }

    pub async fn run(&self, trial: &Trial) -> Fallible<TrialResult> {
        self.run_draft(&self.draft(&trial.actions), trial).await
    }

    /// Says for how many of the tools a phase is over.
    pub fn report_progress(&self, phase: &'static str, done: usize, total: usize) {
        let deadline = Some(self.budget.deadline());
        self.events.emit(Event::Progress(Progress {
            phase,
            done,
            total,
            unit: "tool",
            deadline,
        }));
    }

    /// Runs trials side by side, and notes what they show. One that the budget has no room for gives `None`.
    pub async fn try_all(&self, trials: &[Trial]) -> Fallible<Vec<Option<TrialResult>>> {
        let calls = |trial: &Trial| {
            steps_of(&trial.actions)
                .iter()
                .filter(|scripted| scripted.step.key == "call")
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
        let mut running = self.harness.jobs.in_order(paid.into_iter().map(run));
        let mut results = Vec::new();
        while let Some(result) = running.next().await.transpose()? {
            if let Some(result) = &result {
                self.note(&trials[results.len()], result);
            }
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

    /// `check` warns about annotations from a tool's name alone. This takes a warning back when a call shows that the
    /// name was misleading.
    fn withdraw_wrong_guesses(&self, calls: &[CallRecord]) {
        for call in calls
            .iter()
            .filter(|call| !call.was_refused() && !call.tool.annotations.read_only)
        {
            let only_opens_page = call.effects.opened_another_page() && !call.persisted_a_change();
            if (call.tool.is_named_as_reader() && !call.was_a_read())
                || (words::CONSEQUENTIAL.begin(&call.tool.name) && only_opens_page)
            {
                self.events.emit(Event::Withdrawn {
                    rule: "annotations",
                    tool: call.tool.name.clone(),
                });
            }
        }
    }

    /// Adds a trial's coverage, and keeps its findings until they are confirmed.
    fn note(&self, trial: &Trial, result: &TrialResult) {
        self.withdraw_wrong_guesses(&result.run.calls);
        self.coverage.borrow_mut().extend(
            result
                .run
                .coverage
                .iter()
                .map(ToolCoverage::without_verification),
        );
        for finding in result
            .run
            .findings
            .iter()
            // Input is malformed here to reach a tool's guards. `check --call-read-only` is what judges their absence.
            .filter(|finding| finding.tool.is_some() && finding.rule != "accepts-invalid-input")
        {
            // One finding of a cause gets the scenario, and the others are only named in it.
            let is_known_cause = !self
                .seen_causes
                .borrow_mut()
                .insert((finding.rule.clone(), finding.cause()));
            if finding.is_advice {
                self.events.emit(Event::Found(vec![finding.clone()]));
                continue;
            }
            let sighting = Unconfirmed {
                finding: finding.clone(),
                actions: trial.actions.clone(),
                action: finding.step.map(|step| result.action_at(step)),
                is_known_cause,
            };
            if !self.settled_findings.borrow().contains(&sighting.key()) {
                let mut unconfirmed = self.unconfirmed.borrow_mut();
                let sightings = unconfirmed.entry(sighting.key()).or_default();
                // The first sighting is kept, since it is the likeliest to be simple. So are the latest, since they
                // differ most from it.
                if sightings.len() == MAX_SIGHTINGS {
                    sightings.remove(1);
                }
                sightings.push(sighting);
            }
        }
    }

    /// Tells of a finding, with a scenario that fails until the page is fixed.
    pub fn report(&self, finding: Finding, actions: &[ScriptAction]) {
        self.settled_findings
            .borrow_mut()
            .insert((finding.rule.clone(), finding.tool.clone()));
        let mut draft = self.draft(actions).named(
            &finding.rule,
            format!("{}: {}", finding.rule, finding.message),
        );
        draft.add_to(
            "ignore_effects",
            idle_effects(actions).into_iter().map(Value::from),
            "The page does this with no call, so the rule must not blame the tool.",
        );
        draft.set(
            "snapshot",
            json!(false),
            "It needs no snapshot, because the rule below checks it.",
        );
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

/// What the pages of these actions were seen to do when they were left alone.
fn idle_effects(actions: &[ScriptAction]) -> Vec<String> {
    let of_action = |action: &ScriptAction| match action {
        ScriptAction::Visit { page, .. } => Vec::from_iter(page.noise.clone()),
        _ => Vec::new(),
    };
    actions.iter().flat_map(of_action).collect()
}
