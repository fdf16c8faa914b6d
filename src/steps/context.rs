//! What a step works with: the page, the variables, the journal, and the ways to wait within its
//! deadline.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
    fmt,
    path::PathBuf,
    rc::Rc,
    time::Duration,
};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout, timeout_at};
use tracing::debug;
use url::Url;

use super::journal::{Journal, Reading};
use crate::{
    consent::Consent,
    driver::{Driver, NetworkRules, ToolAccess, Wait, read_dom},
    model::{
        Failure, FailureKind, Fallible, Frame, MAIN_SITE, Mode, is_on_site, site_root, text,
        web_url,
    },
    syntax::Variables,
    system::Waiting,
    trace::OutlineNode,
};

/// Before an action, a page that is never quiet is waited for no longer than this.
const LONGEST_SETTLING: Duration = Duration::from_secs(3);
/// A check whose wait for quiet used up the step's time still gets this long to look.
const LAST_LOOK: Duration = Duration::from_millis(1500);
/// Style, layout and values change with no event, so a check also looks again after so many
/// milliseconds.
const LOOK_AGAIN: [u64; 5] = [5, 10, 25, 50, 100];
/// A page that takes longer than this to say that it is quiet counts as busy.
const QUIET_PROBE: Duration = Duration::from_millis(250);

/// What a run reads of its page, and where its own requests may go.
pub struct Settings {
    pub mode: Mode,
    pub network: NetworkRules,
    pub consent: Consent,
    /// Tells the command when this run only waits for its page, so that another can begin.
    pub waiting: Waiting,
    /// Whether `--offline` keeps the run from this address.
    pub is_blocked: Box<dyn Fn(&Url) -> bool>,
    /// Read what the page shows before each action, so that effects can tell what changed.
    pub watches_content: bool,
    /// The snapshot holds those effects.
    pub records_effects: bool,
    /// Read the limits of the page's fields before each call.
    pub reads_fields: bool,
    /// A call of a tool that an earlier call has taken away is left out, and is no failure.
    pub skips_absent_tools: bool,
    /// The tools whose calls get the code that they ran.
    pub traced_tools: Vec<String>,
}

/// A call that has begun, and that no step has ended.
pub struct OpenCall {
    pub id: String,
    /// Its position among the journal's calls.
    pub record: usize,
}

/// The state that the steps of one run share.
pub struct Context {
    pub page: Rc<dyn Driver>,
    /// The page itself, unless a bridge or a mutant stands in between.
    pub tools: Rc<dyn ToolAccess>,
    pub settings: Settings,
    pub journal: RefCell<Journal>,
    pub open_calls: RefCell<Vec<OpenCall>>,
    /// The folder of the file that holds the step under way.
    pub folder: RefCell<PathBuf>,
    /// The step under way is one of the config's own, from `before_each`, `setup` or a sign-in.
    pub is_in_setup: Cell<bool>,
    variables: RefCell<Rc<Variables>>,
    allowance: Cell<Duration>,
    deadline: Cell<Instant>,
    /// An earlier deadline, which holds only on a quiet page.
    quiet_deadline: Cell<Option<Instant>>,
    /// How thoroughly the page has settled since anything was last done or awaited.
    settled: Cell<Option<Wait>>,
}

impl Context {
    pub fn new(
        page: Rc<dyn Driver>,
        tools: Rc<dyn ToolAccess>,
        settings: Settings,
        variables: Variables,
        journal: Journal,
    ) -> Self {
        Self {
            page,
            tools,
            settings,
            journal: RefCell::new(journal),
            open_calls: RefCell::default(),
            folder: RefCell::default(),
            is_in_setup: Cell::new(false),
            variables: RefCell::new(Rc::new(variables)),
            allowance: Cell::default(),
            deadline: Cell::new(Instant::now()),
            quiet_deadline: Cell::default(),
            settled: Cell::new(Some(Wait::Thorough)),
        }
    }

    pub fn variables(&self) -> Rc<Variables> {
        self.variables.borrow().clone()
    }

    pub fn save(&self, name: &str, value: Value) {
        Rc::make_mut(&mut self.variables.borrow_mut())
            .saved
            .insert(name.into(), value);
    }

    pub fn start_clock(&self, allowance: Duration) {
        self.allowance.set(allowance);
        self.deadline.set(Instant::now() + allowance);
        self.quiet_deadline.set(None);
    }

    pub fn give_up_when_quiet_after(&self, wait: Duration) {
        self.quiet_deadline.set(Some(Instant::now() + wait));
    }

    pub fn deadline(&self) -> Instant {
        self.deadline.get()
    }

    pub fn allowance(&self) -> impl fmt::Display {
        humantime::format_duration(self.allowance.get())
    }

    pub fn has_open_calls(&self) -> bool {
        !self.open_calls.borrow().is_empty()
    }

    pub fn note_weakness(&self, reason: String) {
        let weaknesses = &mut self.journal.borrow_mut().weaknesses;
        if !weaknesses.contains(&reason) {
            weaknesses.push(reason);
        }
    }

    /// A path is on the main site.
    pub fn url_for(&self, written: &str) -> Fallible<Url> {
        let on_main_site = || {
            let variables = self.variables();
            let site = variables.sites.get(MAIN_SITE)?;
            let (root, origin) = (site_root(site), site.origin().ascii_serialization());
            let path = format!(
                "/{}",
                written.trim_start_matches("./").trim_start_matches('/')
            );
            let has_prefix = format!("{origin}{path}").starts_with(&format!("{root}/"));
            web_url(&format!("{}{path}", if has_prefix { origin } else { root }))
        };
        web_url(written).or_else(on_main_site).ok_or_else(|| {
            Failure::input(format!(
                "`{written}` is not a URL, and there is no `site` for a path"
            ))
        })
    }

    /// Lets the page get quiet, as before an action.
    pub async fn settle(&self) -> Fallible {
        let wait = if self.has_open_calls() {
            Wait::Brief
        } else {
            Wait::ForAction
        };
        if self.settled.get() < Some(wait) {
            let left = self.deadline().saturating_duration_since(Instant::now());
            let unfinished = self
                .page
                .settle(wait, Instant::now() + LONGEST_SETTLING.min(left / 2))
                .await?;
            self.settled.set(Some(if unfinished.is_empty() {
                wait
            } else {
                Wait::Brief
            }));
        }
        Ok(())
    }

    /// Waits, for the step's whole time if need be, until the last action's work is over. Returns
    /// what was still going on then.
    pub async fn settle_fully(&self, wait: Wait) -> Fallible<Vec<String>> {
        if self.has_open_calls() {
            return self.in_time(self.settle()).await.map(|()| Vec::new());
        }
        if self.settled.get() >= Some(wait) {
            return Ok(Vec::new());
        }
        let limit = self.deadline();
        let unfinished = timeout_at(limit + LAST_LOOK, self.page.settle(wait, limit))
            .await
            .map_err(|_| self.no_answer())??;
        if !unfinished.is_empty() {
            self.page.abandon_work();
        }
        self.settled.set(Some(wait));
        self.deadline
            .set(limit.max(Instant::now() + LAST_LOOK.min(self.allowance.get())));
        Ok(unfinished)
    }

    /// Absence has no event, so it is judged only on a page whose work is over.
    pub async fn settle_for_absence(&self) -> Fallible {
        let unfinished = self.settle_fully(Wait::Thorough).await?;
        if !unfinished.is_empty() {
            self.note_weakness(format!(
                "the page never got quiet within {}: it was still busy with {}",
                self.allowance(),
                text::list(unfinished)
            ));
        }
        Ok(())
    }

    pub fn unsettle(&self) {
        self.settled.set(None);
    }

    /// Puts what has happened so far down to the last action. The page should be quiet.
    pub async fn read_effects(&self) -> Fallible {
        let tools = self
            .page
            .tools()
            .await?
            .into_iter()
            .map(|tool| tool.name)
            .collect();
        let outline = if self.settings.watches_content {
            Some(self.read_outline().await?.into())
        } else {
            None
        };
        let address = self
            .page
            .observation()
            .top()
            .map(|top| top.frame.url.clone())
            .unwrap_or_default();
        let mut background_tools = BTreeSet::new();
        for document in self.page.observation().live() {
            background_tools.extend(document.background_tools.iter().cloned());
            if document.background {
                background_tools.extend(document.tools.keys().cloned());
            }
        }
        self.record(Some(Reading {
            tools,
            background_tools,
            outline,
            address,
            requests: 0,
        }));
        Ok(())
    }

    /// After a failure there is no waiting for the page, so only what it has said already is
    /// recorded.
    pub fn record(&self, reading: Option<Reading>) {
        let requests = self.page.observation().requests.len();
        self.journal
            .borrow_mut()
            .record(self.page.take_activity(), requests, reading);
    }

    /// Calls a function of the DOM library in each of the site's own frames. Those of other hosts are not
    /// the site's to keep stable. A child frame may go at any moment, and the top one is read again.
    pub async fn read_frames<T: DeserializeOwned>(
        &self,
        function: &str,
    ) -> Fallible<Vec<(Frame, T)>> {
        let sites = self.variables().sites.clone();
        let is_own =
            |frame: &Frame| frame.top || sites.values().any(|site| is_on_site(&frame.origin, site));
        let read_all = async || {
            let mut answers = Vec::new();
            for frame in self.page.frames().await?.into_iter().filter(is_own) {
                match read_dom(&*self.page, &frame, function, Value::Null).await {
                    Ok(answer) => answers.push((frame, answer)),
                    Err(failure) if !frame.top && failure.is_worth_retrying() => {}
                    Err(failure) => return Err(failure),
                }
            }
            Ok(answers)
        };
        self.retry(read_all).await
    }

    /// What the site's own frames show.
    pub async fn read_outline(&self) -> Fallible<Vec<OutlineNode>> {
        let sites = self.variables().sites.clone();
        let mut outline = Vec::new();
        for (frame, nodes) in self
            .read_frames::<Vec<OutlineNode>>("describeOutline")
            .await?
        {
            let site = sites
                .iter()
                .find(|(name, site)| *name != MAIN_SITE && is_on_site(&frame.origin, site));
            let choice = match (site, web_url(&frame.url)) {
                (Some((name, _)), _) if !frame.top => json!(name),
                (_, Some(url)) if !frame.top => json!({"url": url.path()}),
                _ => Value::Null,
            };
            outline.extend(nodes.into_iter().map(|node| OutlineNode {
                frame: choice.clone(),
                ..node
            }));
        }
        Ok(outline)
    }

    /// Comes just before a step changes anything.
    pub async fn before_acting(&self) -> Fallible {
        self.read_effects().await?;
        self.page.begin_action();
        self.unsettle();
        Ok(())
    }

    /// An action on a quiet page, which is never tried twice.
    pub async fn once<T>(&self, action: impl Future<Output = Fallible<T>>) -> Fallible<T> {
        self.in_time(async {
            self.settle().await?;
            self.before_acting().await?;
            action.await
        })
        .await
    }

    pub async fn in_time<T>(&self, work: impl Future<Output = Fallible<T>>) -> Fallible<T> {
        timeout_at(self.deadline(), work)
            .await
            .unwrap_or_else(|_| Err(self.no_answer()))
    }

    /// Tries until `attempt` holds, fails for good, or time runs out.
    pub async fn retry<T>(&self, mut attempt: impl AsyncFnMut() -> Fallible<T>) -> Fallible<T> {
        let mut last: Option<(Failure, Instant)> = None;
        let mut tries = 0;
        let mut is_last_try = false;
        while let Ok(result) = timeout_at(self.deadline(), attempt()).await {
            let failure = match result {
                Err(failure) if failure.is_worth_retrying() => failure,
                done => return done,
            };
            if last.as_ref().is_none_or(|(earlier, _)| {
                (&earlier.message, &earlier.actual) != (&failure.message, &failure.actual)
            }) {
                debug!(
                    "waiting, because {}{}",
                    failure.message,
                    failure
                        .actual
                        .as_ref()
                        .map(|actual| format!(": {actual}"))
                        .unwrap_or_default()
                );
            }
            last = Some((failure, Instant::now()));
            if is_last_try || Instant::now() >= self.deadline() {
                break;
            }
            is_last_try = self.is_quiet_past_its_deadline().await;
            self.unsettle();
            let _ = timeout(
                Duration::from_millis(LOOK_AGAIN[tries.min(LOOK_AGAIN.len() - 1)]),
                self.page.changed(),
            )
            .await;
            tries += 1;
        }
        // A mismatch from long ago says less than the silence since.
        let recent = last.filter(|(_, when)| when.elapsed() < self.allowance.get() * 3 / 4);
        Err(recent.map_or_else(|| self.no_answer(), |(failure, _)| failure))
    }

    async fn is_quiet_past_its_deadline(&self) -> bool {
        let has_passed = |deadline| Instant::now() >= deadline;
        if !self.quiet_deadline.get().is_some_and(has_passed) || self.has_open_calls() {
            return false;
        }
        let settling = self.page.settle(Wait::Thorough, self.deadline());
        matches!(timeout(QUIET_PROBE, settling).await, Ok(Ok(unfinished)) if unfinished.is_empty())
    }

    /// Like `retry`, for a check that must hold on a page whose work is over.
    pub async fn retry_when_quiet<T>(
        &self,
        mut attempt: impl AsyncFnMut() -> Fallible<T>,
    ) -> Fallible<T> {
        let deadline = self.deadline();
        loop {
            self.settle_for_absence().await?;
            let mut tries = 0;
            let counted = async || {
                tries += 1;
                attempt().await
            };
            let held = self.retry(counted).await?;
            // If it began to hold only later, the page has been at work again.
            if tries == 1 || Instant::now() >= deadline {
                return Ok(held);
            }
        }
    }

    fn no_answer(&self) -> Failure {
        let silent = self
            .page
            .observation()
            .live()
            .find(|document| document.silent)
            .map(|document| document.frame.clone());
        let who = silent
            .filter(|frame| !frame.top)
            .map_or("the page".into(), |frame| {
                format!("the frame {}", frame.url)
            });
        Failure::new(
            FailureKind::TimedOut,
            format!("{who} did not answer within {}", self.allowance()),
        )
        .with_help("look for a script that never yields, or raise `timeout`")
    }
}
