//! Takes steps in order on one page, and keeps the record.

use std::{
    cell::{Cell, RefCell},
    time::Duration,
};

use tokio::time::{Instant, timeout, timeout_at};

use super::{aftermath::Aftermath, calls::PendingCall};
use crate::{
    model::*,
    scenario::{Open, PlannedStep, Scenario, ShortOr, Step, Variables},
};

const LONGEST_SETTLING: Duration = Duration::from_secs(3);
/// Style, layout and values change with no event, so a check also looks again after this long.
const LOOK_AGAIN: [u64; 5] = [5, 10, 25, 50, 100];

pub struct Executor<'a, D> {
    pub driver: &'a D,
    pub scenario: &'a Scenario,
    pub mode: Mode,
    pub variables: Variables,
    pub steps: Vec<StepOutcome>,
    /// What calls have shown.
    pub findings: Vec<Finding>,
    pub(super) deadline: Instant,
    pub(super) pending: Vec<PendingCall>,
    /// Requests up to here were made by `setup`.
    pub(super) first_request: usize,
    /// Nothing has been done or awaited since the page was last quiet.
    settled: Cell<bool>,
    aftermath: RefCell<Aftermath>,
}

impl<'a, D: Driver> Executor<'a, D> {
    pub fn new(driver: &'a D, scenario: &'a Scenario, mode: Mode, variables: Variables) -> Self {
        Self {
            driver,
            scenario,
            mode,
            variables,
            steps: Vec::new(),
            findings: Vec::new(),
            deadline: Instant::now(),
            pending: Vec::new(),
            first_request: 0,
            settled: Cell::new(true),
            aftermath: RefCell::default(),
        }
    }

    /// Stops at the first failure, and marks the rest as skipped.
    pub async fn take_all(&mut self, steps: &[PlannedStep]) -> Fallible {
        let mut result = Ok(());
        for planned in steps {
            if result.is_ok() {
                result = self.take(planned).await;
            } else {
                self.record(planned, Status::Skipped, Facts::default());
            }
        }
        result
    }

    pub async fn take(&mut self, planned: &PlannedStep) -> Fallible {
        self.deadline = Instant::now() + self.scenario.timeout;
        if !planned.setup && self.steps.last().is_some_and(|step| step.setup) {
            self.first_request = self.driver.requests().len();
        }
        let mut facts = Facts::default();
        // What a command makes up holds the user's or the page's text, and no templates.
        let step =
            if planned.place.is_some() { self.variables.expand_step(&planned.step) } else { Ok(planned.step.clone()) };
        let result = match &step {
            Ok(step) => self.dispatch(step, &mut facts).await,
            Err(failure) => Err(failure.clone()),
        };
        let acts = !matches!(
            planned.step,
            Step::Tools(_)
                | Step::GetTools(_)
                | Step::Registration(_)
                | Step::Expect(_)
                | Step::Tree(_)
                | Step::Dialog(_)
        );
        if acts {
            self.close_aftermath();
            self.aftermath.get_mut().action = Some(self.steps.len());
        }
        self.record(planned, if result.is_ok() { Status::Passed } else { Status::Failed }, facts);
        result.map_err(|mut failure| {
            failure.step = Some(format!("{} {}", planned.step.key(), planned.step.summary()).trim().into());
            failure.place = failure.place.take().or(planned.place.clone());
            failure
        })
    }

    fn record(&mut self, PlannedStep { step, place, setup }: &PlannedStep, status: Status, facts: Facts) {
        let line = place.as_ref().map_or(0, |place| place.line);
        self.steps.push(StepOutcome {
            step: step.key().into(),
            summary: step.summary(),
            line,
            status,
            setup: *setup,
            facts,
            events: Vec::new(),
        });
    }

    async fn dispatch(&mut self, step: &Step, facts: &mut Facts) -> Fallible {
        match step {
            Step::Open(ShortOr::Short(url)) => self.open(url, None, facts).await,
            Step::Open(ShortOr::Full(Open { url, status })) => self.open(url, *status, facts).await,
            Step::Back(_) => self.navigate(Navigation::Back).await.map(drop),
            Step::Reload(_) => self.navigate(Navigation::Reload).await.map(drop),
            Step::Tools(tools) => self.list_tools(&tools.clone().unwrap_or_default(), facts).await,
            Step::GetTools(tools) => self.list_document_tools(&tools.clone().unwrap_or_default(), facts).await,
            Step::Registration(expected) => self.list_registrations(&expected.clone().unwrap_or_default(), facts).await,
            Step::Call(call) => self.call(call, facts).await,
            Step::Await(awaited) => self.await_call(&awaited.clone().unwrap_or_default(), facts).await,
            Step::Cancel(cancel) => self.cancel_call(&cancel.clone().unwrap_or_default(), facts).await,
            Step::Click(act) => self.act(act, Action::Click).await,
            Step::Fill(act) => self.act(act, Action::Fill(act.value.clone().unwrap_or_default())).await,
            Step::Select(act) => self.act(act, Action::Select(act.value.clone().unwrap_or_default())).await,
            Step::Check(act) => self.check(act).await,
            Step::Press(press) => self.press(press).await,
            Step::Expect(expect) => self.expect(expect, facts).await,
            Step::Eval(eval) => self.eval(eval, facts).await,
            Step::Tree(tree) => self.record_tree(tree.as_ref(), facts).await,
            Step::Dialog(dialog) => {
                // Settling first leaves a dialog from an earlier action to that action.
                self.in_time(self.settle()).await?;
                self.driver.answer_next_dialog(dialog.answer().map_err(Failure::input)?)
            }
            Step::Tab(index) => self.select_tab(*index).await,
            Step::Paths(_) => unreachable!("the plan holds only the steps of one path"),
        }
    }

    async fn open(&self, written: &str, expected: Option<u16>, facts: &mut Facts) -> Fallible {
        let url = self.url_for(written.trim())?;
        facts.url = Some(url.clone());
        match (self.navigate(Navigation::To(url.clone())).await?, expected) {
            (Some(status), Some(expected)) if status != expected => {
                Err(Failure::mismatch(format!("{url} answered with another status")).comparing(expected, status))
            }
            (Some(status @ 400..), None) => Err(Failure::new(
                FailureKind::HttpError,
                format!("{url} answered HTTP {status}"),
            )
            .with_help(
                "check the path; a single-page app needs `spa: true`; to expect this, write `open: { url, status }`",
            )),
            _ => Ok(()),
        }
    }

    pub fn url_for(&self, written: &str) -> Fallible<String> {
        let url = web_url(written).or_else(|| {
            let site = self.variables.sites.get(MAIN_SITE)?;
            let (root, origin) = (site_root(site), site.origin().ascii_serialization());
            let path = format!("/{}", written.trim_start_matches("./").trim_start_matches('/'));
            let has_prefix = format!("{origin}{path}").starts_with(&format!("{root}/"));
            web_url(&format!("{}{path}", if has_prefix { origin } else { root }))
        });
        url.map(String::from)
            .ok_or_else(|| Failure::input(format!("`{written}` is not a URL, and there is no `site` for a path")))
    }

    async fn navigate(&self, navigation: Navigation) -> Fallible<Option<u16>> {
        let status = self.load(self.driver.navigate(navigation)).await?;
        if status.is_none_or(|status| status < 400) {
            self.driver.observe(|seen| prove_mode(self.mode, seen))?;
        }
        Ok(status)
    }

    async fn select_tab(&self, index: usize) -> Fallible {
        self.retry(async || match self.driver.count_tabs().await? {
            open if index < open => Ok(()),
            open => Err(Failure::mismatch(format!("tab {index} did not open within {}", self.allowance()))
                .with_details([format!("open tabs: {open}")])
                .with_help("tabs count from 0; put `tab` after the step that opens one")),
        })
        .await?;
        self.load(self.driver.select_tab(index)).await
    }

    /// An action that ends when a page has loaded.
    async fn load<T>(&self, action: impl Future<Output = Fallible<T>>) -> Fallible<T> {
        let loaded = self.once(action).await.map_err(|failure| match failure.kind {
            FailureKind::TimedOut => self.not_loaded(),
            _ => failure,
        })?;
        self.in_time(self.settle()).await?;
        Ok(loaded)
    }

    fn not_loaded(&self) -> Failure {
        let unanswered = self.driver.requests().into_iter().filter(|request| request.status.is_none());
        Failure::new(FailureKind::TimedOut, format!("the page did not finish loading within {}", self.allowance()))
            .with_details(unanswered.take(5).map(|request| format!("no answer from {}", request.url)))
            .with_help("look for a request or a script that never ends, or raise `timeout`")
    }

    /// Waits up to `linger` for `wanted`, and lets the page settle if it had to.
    pub async fn linger_for(&mut self, linger: Duration, wanted: impl Fn(&Observation) -> bool) -> Fallible {
        let end = Instant::now() + linger;
        while !self.driver.observe(&wanted) && Instant::now() < end {
            self.settled.set(false);
            let _ = timeout_at(end, self.driver.changed()).await;
            self.deadline = Instant::now() + self.scenario.timeout;
            self.in_time(self.settle()).await?;
        }
        Ok(())
    }

    pub(super) async fn settle(&self) -> Fallible {
        if !self.settled.get() {
            let left = self.deadline.saturating_duration_since(Instant::now());
            self.driver.settle(LONGEST_SETTLING.min(left / 2)).await?;
            self.settled.set(true);
        }
        Ok(())
    }

    /// Reads what the last action led to. It comes just before the next one, on a settled page.
    pub(super) async fn before_acting(&self) -> Fallible {
        let names = self.driver.tools().await?.into_iter().map(|tool| tool.name).collect();
        let mut aftermath = self.aftermath.borrow_mut();
        aftermath.events.extend(self.driver.take_events());
        aftermath.tools_now = names;
        self.settled.set(false);
        Ok(())
    }

    pub(super) fn is_bridged(&self) -> bool {
        self.driver.bridge_tool_count().is_some()
    }

    pub(super) fn unsettle(&self) {
        self.settled.set(false);
    }

    fn close_aftermath(&mut self) {
        let aftermath = self.aftermath.get_mut();
        let lines = aftermath.take_lines(&self.variables.sites);
        if let Some(step) = aftermath.action.and_then(|index| self.steps.get_mut(index)) {
            step.events.extend(lines);
        }
    }

    /// Lets the page finish, and judges what no step looked at.
    pub async fn finish(&mut self) -> Fallible {
        self.deadline = Instant::now() + self.scenario.timeout;
        self.once(async { Ok(()) }).await?;
        self.close_aftermath();
        self.fail_on_abandoned_calls().await?;
        if self.driver.unused_dialog_answers() > 0 {
            return Err(Failure::mismatch("a `dialog` step was never used: no dialog opened after it")
                .with_help("put `dialog` before the step that opens one"));
        }
        Ok(())
    }

    /// After a failure there is no waiting for the page.
    pub fn abandon(&mut self) {
        self.aftermath.get_mut().events.extend(self.driver.take_events());
        self.close_aftermath();
    }

    /// An action, which is never tried twice.
    pub(super) async fn once<T>(&self, action: impl Future<Output = Fallible<T>>) -> Fallible<T> {
        self.in_time(async {
            self.settle().await?;
            self.before_acting().await?;
            action.await
        })
        .await
    }

    pub(super) async fn in_time<T>(&self, work: impl Future<Output = Fallible<T>>) -> Fallible<T> {
        timeout_at(self.deadline, work).await.unwrap_or_else(|_| Err(self.no_answer()))
    }

    /// Tries until `attempt` holds, fails for good, or time runs out.
    pub(super) async fn retry<T>(&self, mut attempt: impl AsyncFnMut() -> Fallible<T>) -> Fallible<T> {
        let mut last = None;
        let mut pauses = LOOK_AGAIN.into_iter().chain(std::iter::repeat(LOOK_AGAIN[LOOK_AGAIN.len() - 1]));
        while let Ok(result) = timeout_at(self.deadline, attempt()).await {
            match result {
                Err(failure) if matches!(failure.kind, FailureKind::Mismatch | FailureKind::FrameGone) => {
                    last = Some((failure, Instant::now()));
                }
                done => return done,
            }
            if Instant::now() >= self.deadline {
                break;
            }
            self.settled.set(false);
            let _ = timeout(Duration::from_millis(pauses.next().unwrap_or_default()), self.driver.changed()).await;
        }
        // A mismatch from long ago says less than the silence since.
        let recent = last.filter(|(_, when)| when.elapsed() < self.scenario.timeout * 3 / 4);
        Err(recent.map_or_else(|| self.no_answer(), |(failure, _)| failure))
    }

    fn no_answer(&self) -> Failure {
        let silent = self
            .driver
            .observe(|seen| seen.live().find(|document| document.silent).map(|document| document.frame.clone()));
        let who =
            silent.filter(|frame| !frame.top).map_or("the page".into(), |frame| format!("the frame {}", frame.url));
        Failure::new(FailureKind::TimedOut, format!("{who} did not answer within {}", self.allowance()))
            .with_help("look for a script that never yields, or raise `timeout`")
    }

    pub(super) fn allowance(&self) -> impl std::fmt::Display {
        humantime::format_duration(self.scenario.timeout)
    }
}
