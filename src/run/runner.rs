//! Takes steps in order on one fresh page, and keeps the record. `run`, `check`, `explore` and
//! `mutate` all work through this.

use std::time::Duration;

use tokio::time::{Instant, timeout_at};
use tracing::debug;
use url::Url;

use super::{
    alike::{PathEffects, PathStart},
    harness::{Harness, Lease},
    options::RunOptions,
    servers::{lost_its_connection, require_live_servers},
    sessions::GivenSession,
    weak_checks::{Weakness, held_before, stopped_holding, watch_for_notices},
};
use crate::{
    consent::has_acted,
    driver::{Wait, WriteGuard},
    model::{
        AgentOutcome, Failure, Fallible, Mode, Observation, Request, SiteSource, Status,
        StepOutcome, is_on_site, text,
    },
    rules::{ARGUMENT_IGNORED, Rule, SKIPS_SCREEN_LIMIT},
    scenario::{PlannedStep, Scenario, Task},
    steps::{Context, Journal, Purpose, Settings, Step, fail_on_abandoned_calls},
};

/// One run while its page is open.
pub struct Runner<'a> {
    pub harness: &'a Harness,
    pub scenario: &'a Scenario,
    pub options: &'a RunOptions,
    pub context: Context,
    pub steps: Vec<StepOutcome>,
    pub weaknesses: Vec<Weakness>,
    pub notes: Vec<String>,
    pub path_effects: Vec<PathEffects>,
    pub agent: Option<AgentOutcome>,
    pub began: jiff::Timestamp,
    pub session: Option<GivenSession>,
    pub lease: Lease,
    /// The checks that have passed since the last action.
    passed_checks: Vec<PlannedStep>,
    /// While a `paths` block with `alike` is under way: the page as it was when the block began.
    path_start: Option<PathStart>,
    /// A `paths` block has begun, and has not acted yet.
    path_is_fresh: bool,
    /// What the page may send, since the last step that said so.
    guard: Option<WriteGuard>,
}

impl<'a> Runner<'a> {
    pub async fn open(
        harness: &'a Harness,
        scenario: &'a Scenario,
        mode: Mode,
        options: &'a RunOptions,
    ) -> Fallible<Self> {
        let lease = harness.lease(scenario, mode).await?;
        Ok(Self::on(lease, harness, scenario, mode, options))
    }

    pub fn on(
        lease: Lease,
        harness: &'a Harness,
        scenario: &'a Scenario,
        mode: Mode,
        options: &'a RunOptions,
    ) -> Self {
        let names = |rule: &Rule| {
            options.explores || scenario.rules.iter().any(|setting| setting.rule == rule.id)
        };
        let compares_effects = names(&ARGUMENT_IGNORED) || names(&SKIPS_SCREEN_LIMIT);
        let hosts = harness.launch.hosts.clone();
        let settings = Settings {
            mode,
            network: lease.network.clone(),
            consent: harness.consent.clone(),
            // More runs at once would be more load on a server, or more copies of it.
            waiting: match &harness.jobs.waiting {
                Some(waiting) if !scenario.uses_server() => waiting.clone(),
                _ => Default::default(),
            },
            is_blocked: Box::new(move |url| hosts.blocks(url)),
            watches_content: options.watches_content
                || scenario.records_effects()
                || compares_effects,
            records_effects: scenario.records_effects(),
            reads_fields: names(&SKIPS_SCREEN_LIMIT),
            skips_absent_tools: options.explores,
            traced_tools: options.traced_tools.clone(),
        };
        let tools = options
            .wrap_tools
            .as_ref()
            .map_or(lease.tools.clone(), |wrap| wrap(lease.tools.clone()));
        let context = Context::new(
            lease.page.clone(),
            tools,
            settings,
            lease.variables.clone(),
            Journal::ignoring(scenario.ignore_effects.clone()),
        );
        Self {
            harness,
            scenario,
            options,
            context,
            lease,
            steps: Vec::new(),
            weaknesses: Vec::new(),
            notes: Vec::new(),
            path_effects: Vec::new(),
            agent: None,
            began: jiff::Timestamp::now(),
            session: None,
            passed_checks: Vec::new(),
            path_start: None,
            path_is_fresh: false,
            guard: None,
        }
    }

    /// Fails if one of the run's servers has died, which would otherwise read as the site's fault.
    pub async fn require_servers(&self) -> Fallible {
        let requests = self.context.page.observation().requests.clone();
        let urls = self.context.variables().sites.clone();
        if requests.iter().any(lost_its_connection) {
            self.harness.sites.await_exits(&self.scenario.sites).await;
        }
        self.harness.sites.check_alive(&self.scenario.sites).await?;
        require_live_servers(&urls, &requests).await
    }

    /// Whether the run's own steps may have changed something on a server. Those of the set-up come before
    /// every run, so they are safe to take again.
    pub fn has_acted(&self) -> bool {
        let sites = &self.context.variables().sites;
        // A served folder keeps no state.
        let folders = self
            .scenario
            .sites
            .iter()
            .filter(|(_, site)| matches!(site, SiteSource::Folder(_)));
        let folders: Vec<&Url> = folders.filter_map(|(name, _)| sites.get(name)).collect();
        let reaches_server = |request: &Request| {
            !folders
                .iter()
                .any(|folder| is_on_site(&request.url, folder))
        };
        let mut calls = self.calls(&[]);
        calls.retain(|call| self.steps.get(call.step).is_none_or(|step| !step.setup));
        calls
            .iter_mut()
            .for_each(|call| call.effects.requests.retain(reaches_server));
        let own_steps = || {
            self.steps
                .iter()
                .filter(|step| !step.setup && step.status != Status::Skipped)
        };
        let first_request = self.context.journal.borrow().first_request;
        let mut requests = self.context.page.observation().requests[first_request..].to_vec();
        requests.retain(reaches_server);
        own_steps().any(|step| step.step == "http" && !step.summary.starts_with("GET "))
            || (own_steps().next().is_some() && has_acted(&requests, &calls))
    }

    pub async fn close(self, status: Status) {
        drop(self.context);
        self.harness.release(self.lease, status).await;
    }

    fn start_clock(&self) {
        let timeout = self.scenario.timeout;
        match self.options.step_limits.get(self.steps.len()) {
            Some(limit) => {
                self.context.start_clock(limit.at_most.min(timeout));
                self.context.give_up_when_quiet_after(limit.when_quiet);
            }
            None => self.context.start_clock(timeout),
        }
    }

    pub async fn take_all(&mut self, steps: &[PlannedStep]) -> Fallible {
        for (position, planned) in steps.iter().enumerate() {
            self.take(planned, &steps[position + 1..]).await?;
        }
        Ok(())
    }

    /// Takes one step, or the mark at either end of a `paths` block. `upcoming` are the steps after
    /// it.
    pub async fn take(&mut self, planned: &PlannedStep, upcoming: &[PlannedStep]) -> Fallible {
        self.start_clock();
        match &planned.task {
            Task::Step(step) => return self.take_step(planned, step, upcoming).await,
            Task::SignIn => self.sign_in().await?,
            Task::BeginPaths { alike } => {
                self.path_is_fresh = true;
                if *alike {
                    self.path_start = Some(self.begin_path(planned.place.clone()).await?);
                }
            }
            Task::EndPaths { .. } => {
                self.path_is_fresh = false;
                if let Some(start) = self.path_start.take() {
                    let states = self.end_path(start).await?;
                    self.path_effects.push(states);
                }
            }
            // `agent_path` takes its steps from a model, and this only notes what held before them.
            Task::Agent(_) => self.look_before_path(upcoming).await,
        }
        Ok(())
    }

    /// Before a path's first action, notes whether the checks that follow it hold already.
    async fn look_before_path(&mut self, upcoming: &[PlannedStep]) {
        if std::mem::take(&mut self.path_is_fresh) {
            self.weaknesses
                .extend(held_before(&self.context, self.scenario, upcoming).await);
        }
    }

    async fn take_step(
        &mut self,
        planned: &PlannedStep,
        step: &Step,
        upcoming: &[PlannedStep],
    ) -> Fallible {
        let (position, purpose, started) =
            (self.steps.len(), step.kind().purpose(), Instant::now());
        let mut outcome =
            self.outcome_of(planned, step.key(), step.summary(&self.context.variables()));
        outcome.is_check = step.is_check();
        debug!("{}: {}", self.scenario.file, outcome.title());
        if purpose != Purpose::Looks {
            self.repeat_passed_checks().await;
        }
        if purpose == Purpose::Acts {
            self.look_before_path(upcoming).await;
        }
        self.start_clock();
        let context = &self.context;
        if !planned.setup && self.steps.last().is_some_and(|step| step.setup) {
            context.journal.borrow_mut().first_request = context.page.observation().requests.len();
        }
        if let Some(guard) = planned
            .guard
            .as_ref()
            .filter(|guard| self.guard.as_ref() != Some(guard))
        {
            // What the step before began is still its own work.
            context.in_time(context.settle()).await?;
            context.page.guard_writes(guard);
            self.guard = Some(guard.clone());
        }
        context.journal.borrow_mut().step = position;
        context.folder.replace(planned.folder.clone());
        context.is_in_setup.set(planned.setup);
        let result = tokio::select! {
            biased;
            result = step.kind().run(context, &mut outcome.output) => result,
            never = watch_for_notices(context, position, upcoming), if purpose == Purpose::Looks => never,
        };
        let journal = &mut *context.journal.borrow_mut();
        match purpose {
            Purpose::Looks => self.passed_checks.extend(
                (matches!(step, Step::Expect(_)) && !context.has_open_calls())
                    .then(|| planned.clone()),
            ),
            _ => journal.begin_action(),
        }
        let title = outcome.title();
        let reasons = std::mem::take(&mut journal.weaknesses);
        if result.is_ok() {
            self.weaknesses
                .extend(reasons.into_iter().map(|reason| Weakness {
                    place: planned.place.clone(),
                    message: format!("`{title}` proves little: {reason}"),
                }));
        }
        outcome.status = Status::of(&result);
        outcome.seconds = rounded_seconds(started);
        self.steps.push(outcome);
        result.map_err(|mut failure| {
            failure.step = Some(title);
            failure.place = failure.place.take().or(planned.place.clone());
            failure
        })
    }

    /// A step's record before it is taken.
    pub fn outcome_of(&self, planned: &PlannedStep, key: &str, summary: String) -> StepOutcome {
        StepOutcome {
            line: planned.place.as_ref().map_or(0, |place| place.line),
            setup: planned.setup,
            ..StepOutcome::new(key, summary)
        }
    }

    /// Repeats the checks that have passed since the last action. One that fails now saw a state that did not last.
    async fn repeat_passed_checks(&mut self) {
        let passed = std::mem::take(&mut self.passed_checks);
        if !passed.is_empty() && self.context.in_time(self.context.settle()).await.is_ok() {
            self.weaknesses
                .extend(stopped_holding(&self.context, &passed).await);
        }
    }

    /// Waits up to `linger` for `wanted`, and lets the page settle if it had to.
    pub async fn linger_for(
        &mut self,
        linger: Duration,
        wanted: impl Fn(&Observation) -> bool,
    ) -> Fallible {
        let (end, context) = (Instant::now() + linger, &self.context);
        while !wanted(&context.page.observation()) && Instant::now() < end {
            context.unsettle();
            let _ = timeout_at(end, context.page.changed()).await;
            self.start_clock();
            context.in_time(context.settle()).await?;
        }
        Ok(())
    }

    /// Waits for the tools that the page has promised, for as long as a step may take.
    pub async fn await_promised_tools(&mut self) -> Fallible {
        if self.context.page.observation().promises_tools() {
            self.catch_up(Wait::Thorough).await?;
        }
        Ok(())
    }

    /// Lets the last action's work end, and reads its effects.
    pub async fn catch_up(&mut self, wait: Wait) -> Fallible {
        self.start_clock();
        let unfinished = self.context.settle_fully(wait).await?;
        if !unfinished.is_empty() {
            self.notes.push(format!(
                "{}: the page never got quiet within {}; it was still busy with {}",
                self.scenario.file,
                self.context.allowance(),
                text::list(unfinished)
            ));
        }
        self.context.in_time(self.context.read_effects()).await
    }

    /// Lets the page finish, and judges what no step looked at.
    pub async fn finish(&mut self) -> Fallible {
        // A job that was cancelled is watched to its end, to see whether it stopped.
        let was_cancelled = self.steps.last().is_some_and(|step| step.step == "cancel");
        self.catch_up(if was_cancelled {
            Wait::Thorough
        } else {
            Wait::ForAction
        })
        .await?;
        if !self.context.page.observation().offers_tools() {
            self.await_promised_tools().await?;
        }
        self.repeat_passed_checks().await;
        fail_on_abandoned_calls(&self.context).await?;
        if self.context.page.unused_dialog_answers() > 0 {
            return Err(Failure::mismatch(
                "a `dialog` step was never used: no dialog opened after it",
            )
            .with_help("put `dialog` before the step that opens one"));
        }
        Ok(())
    }
}

pub fn rounded_seconds(since: Instant) -> f64 {
    (since.elapsed().as_secs_f64() * 1000.0).round() / 1000.0
}
