//! What runs share: the browsers, the bridges and the sites.

use std::{
    cell::{Cell, OnceCell, RefCell},
    collections::HashMap,
    rc::Rc,
};

use futures_util::future::join_all;
use tokio::{
    sync::{Mutex, watch},
    time::timeout,
};

use super::{sessions::Sessions, turns::Turns};
use crate::{
    bridge::{Bridge, BridgeOptions, BridgedTools},
    browser::{Browser, Executable, Fallback, LaunchOptions, Page, Purpose, START_PATIENCE},
    consent::Consent,
    driver::{Driver, NetworkRules, Profile, ToolAccess},
    model::{BridgeKind, Event, Failure, FailureKind, Fallible, Mode, SiteSource, Status},
    scenario::{PlannedRun, Scenario},
    secrets::SecretStore,
    site::{Scripts, Sites},
    syntax::Variables,
    system::Jobs,
};

/// A browser with a bridge attached. A bridge sees every tab of its browser, so the pair serves one
/// run at a time.
struct BridgedBrowser {
    mode: Mode,
    browser: Browser,
    bridge: OnceCell<Rc<Bridge>>,
    is_free: Cell<bool>,
}

impl BridgedBrowser {
    async fn stop(&self) {
        if let Some(bridge) = self.bridge.get() {
            bridge.stop().await;
        }
        self.browser.stop().await;
    }
}

/// Follows the browser's version in reports.
const SHELL_MARK: &str = "(headless shell)";

/// A running browser, and its name and version.
type Started = (Rc<Browser>, String);

/// Empty until a run first needs this browser. Other runs wait on the lock while it starts.
type BrowserSlot = Rc<Mutex<Option<Fallible<Started>>>>;

/// A fresh page, and the way to its tools.
pub struct Lease {
    pub page: Rc<dyn Driver>,
    pub tools: Rc<dyn ToolAccess>,
    pub variables: Variables,
    pub network: NetworkRules,
    /// Its name and version.
    pub browser: Option<String>,
    /// The browser is the headless shell, which has no back/forward cache.
    pub is_shell: bool,
    bridged: Option<(Rc<BridgedBrowser>, Rc<BridgedTools>)>,
}

impl Lease {
    /// For a page whose tools are reached with no bridge.
    pub fn direct(
        page: Rc<impl Driver + 'static>,
        variables: Variables,
        network: NetworkRules,
    ) -> Self {
        Self {
            tools: page.clone(),
            page,
            variables,
            network,
            browser: None,
            is_shell: false,
            bridged: None,
        }
    }
}

/// Starts browsers and sites when a run first needs them, and gives each run a fresh page.
pub struct Harness {
    pub launch: LaunchOptions,
    pub bridge: Option<BridgeOptions>,
    pub sites: Sites,
    pub consent: Consent,
    /// Runs add the secrets that they meet, and the command masks its output with them.
    pub secrets: SecretStore,
    pub fallback: Fallback,
    browsers: RefCell<HashMap<(Mode, std::path::PathBuf), BrowserSlot>>,
    /// Kept here, so that a run that is interrupted still has its bridge stopped.
    bridged: RefCell<Vec<Rc<BridgedBrowser>>>,
    /// Opened ahead of time, each in a fresh context, with the name of its browser.
    unused_pages: RefCell<Vec<(String, Page)>>,
    /// The pages of runs that have ended, kept so that they can be closed while `--watch` is idle. It is `None` without
    /// `--watch`, and pages are then closed at once.
    spent_pages: RefCell<Option<Vec<Rc<dyn Driver>>>>,
    /// How many runs may be under way at once.
    pub jobs: Jobs,
    pub scripts: Scripts,
    pub turns: Turns,
    pub sessions: Sessions,
    interrupted: watch::Sender<bool>,
    browser_version: RefCell<Option<String>>,
    bridge_version: RefCell<Option<String>>,
}

impl Harness {
    pub fn new(
        launch: LaunchOptions,
        bridge: Option<BridgeOptions>,
        secrets: SecretStore,
        consent: Consent,
        jobs: Jobs,
    ) -> Self {
        Self {
            consent,
            jobs,
            launch,
            bridge,
            secrets,
            sites: Sites::default(),
            fallback: Fallback::default(),
            browsers: RefCell::default(),
            bridged: RefCell::default(),
            unused_pages: RefCell::default(),
            spent_pages: RefCell::default(),
            scripts: Default::default(),
            turns: Turns::default(),
            sessions: Sessions::default(),
            interrupted: watch::Sender::new(false),
            browser_version: RefCell::default(),
            bridge_version: RefCell::default(),
        }
    }

    /// The browser's and the bridge's, once they have started.
    pub fn versions(&self) -> Event {
        Event::Versions {
            browser: self.browser_version.borrow().clone(),
            bridge: self.bridge_version.borrow().clone(),
            without_sandbox: !self.launch.has_sandbox(),
        }
    }

    pub fn bridge_kind(&self) -> Option<BridgeKind> {
        self.bridge.as_ref().map(|options| options.kind)
    }

    /// Tells the runs that are under way, and all later ones, to end at once.
    pub fn interrupt(&self) {
        self.interrupted.send_replace(true);
    }

    /// Does `work`, unless a signal comes first.
    pub async fn until_interrupted<T>(
        &self,
        work: impl Future<Output = Fallible<T>>,
    ) -> Fallible<T> {
        let mut interrupted = self.interrupted.subscribe();
        tokio::select! {
            biased;
            _ = interrupted.wait_for(|interrupted| *interrupted) => Err(Failure::stopped()),
            result = work => result,
        }
    }

    /// The headless shell, unless the scenario needs more, or no shell works.
    async fn browser_for(&self, scenario: &Scenario, mode: Mode) -> Fallible<Started> {
        let purpose = if self.launch.headed || scenario.needs_full_browser() {
            Purpose::Full
        } else {
            Purpose::Fast
        };
        let start = async |executable: &Executable| self.browser(mode, executable).await;
        self.fallback
            .start(&self.launch.executables, purpose, start)
            .await
    }

    /// Starts a browser on first use, and again if it has died.
    async fn browser(&self, mode: Mode, executable: &Executable) -> Fallible<Started> {
        let slot = self
            .browsers
            .borrow_mut()
            .entry((mode, executable.path.clone()))
            .or_default()
            .clone();
        let mut slot = slot.lock().await;
        match &*slot {
            Some(Ok((browser, _))) if !browser.is_alive() => {
                self.unused_pages.take();
                browser.stop().await;
            }
            Some(known) => return known.clone(),
            None => {}
        }
        let launch = self.launch.for_mode(mode, &executable.path)?;
        let (browser, _) = slot
            .insert(Browser::spawn(&launch).map(|browser| (Rc::new(browser), String::new())))
            .clone()?;
        let version = browser
            .connect(&launch)
            .await
            .inspect_err(|failure| *slot = Some(Err(failure.clone())))?;
        let name = if executable.is_shell() {
            format!("{version} {SHELL_MARK}")
        } else {
            version.clone()
        };
        self.browser_version.replace(Some(version));
        slot.insert(Ok((browser, name))).clone()
    }

    async fn variables(&self, scenario: &Scenario) -> Fallible<Variables> {
        let run_id = format!("r{:011x}", rand::random::<u64>() >> 20);
        Ok(Variables {
            sites: self.sites.urls(&scenario.sites).await?,
            run_id,
            ..scenario.variables.clone()
        })
    }

    pub async fn lease(&self, scenario: &Scenario, mode: Mode) -> Fallible<Lease> {
        if let Some(options) = &self.bridge {
            return self.lease_bridged(options, scenario, mode).await;
        }
        let ((browser, page), variables, profile) = self.fresh_page(scenario, mode).await?;
        Ok(Lease {
            is_shell: browser.ends_with(SHELL_MARK),
            browser: Some(browser),
            ..Lease::direct(Rc::new(page), variables, profile.network)
        })
    }

    /// Opens a run's page while the run waits for its turn on a server, which a blank page cannot disturb. `None` means
    /// that the run must open the page itself: it uses a bridge or a copy of a dev server, or opening failed.
    pub async fn lease_ahead(&self, scenario: &Scenario, mode: Mode) -> Option<Lease> {
        let has_copies = scenario
            .sites
            .values()
            .any(|site| matches!(site, SiteSource::Command { copy: Some(_), .. }));
        if self.bridge.is_some() || has_copies || !scenario.uses_server() {
            return None;
        }
        self.lease(scenario, mode).await.ok()
    }

    async fn fresh_page(
        &self,
        scenario: &Scenario,
        mode: Mode,
    ) -> Fallible<((String, Page), Variables, Profile)> {
        self.spent_pages
            .borrow_mut()
            .iter_mut()
            .for_each(Vec::clear);
        let (started, variables) =
            tokio::join!(self.browser_for(scenario, mode), self.variables(scenario));
        let ((browser, name), variables) = (started?, variables?);
        let profile = scenario.environment.profile(&variables)?;
        let unused = self
            .unused_pages
            .borrow_mut()
            .extract_if(.., |(made_by, page)| {
                *made_by == name && page.suits(mode, &profile)
            })
            .next();
        let page = match unused {
            Some(page) => page,
            None => (name, open_page(&browser, &profile).await?),
        };
        Ok((page, variables, profile))
    }

    /// Starts a browser that a bridge can attach to, and gives its version.
    async fn bridged_browser(
        &self,
        mode: Mode,
        executable: &Executable,
    ) -> Fallible<(Rc<BridgedBrowser>, String)> {
        let mut launch = self.launch.for_mode(mode, &executable.path)?;
        launch.args.push("--remote-debugging-port=0".into());
        let pair = Rc::new(BridgedBrowser {
            mode,
            browser: Browser::spawn(&launch)?,
            bridge: OnceCell::new(),
            is_free: Cell::new(false),
        });
        self.bridged.borrow_mut().push(pair.clone());
        let version = pair.browser.connect(&launch).await?;
        self.browser_version.replace(Some(version.clone()));
        Ok((pair, version))
    }

    async fn lease_bridged(
        &self,
        options: &BridgeOptions,
        scenario: &Scenario,
        mode: Mode,
    ) -> Fallible<Lease> {
        let variables = self.variables(scenario).await?;
        let profile = scenario.environment.profile(&variables)?;
        self.bridge_version.replace(Some(options.version().await?));
        let free = self
            .bridged
            .borrow()
            .iter()
            .find(|pair| {
                pair.mode == mode && pair.browser.is_alive() && pair.is_free.replace(false)
            })
            .cloned();
        let pair = match free {
            Some(pair) => pair,
            None => {
                // A bridge keeps its browser for all runs, so it gets the one that can do everything.
                let start =
                    async |executable: &Executable| self.bridged_browser(mode, executable).await;
                self.fallback
                    .start(&self.launch.executables, Purpose::General, start)
                    .await?
                    .0
            }
        };
        let page = Rc::new(open_page(&pair.browser, &profile).await?);
        let bridge = match pair.bridge.get() {
            Some(bridge) => bridge.clone(),
            None => {
                let bridge = Rc::new(Bridge::spawn(options, &pair.browser.websocket_endpoint()?)?);
                pair.bridge.get_or_init(|| bridge.clone()).connect().await?;
                bridge
            }
        };
        let tools = Rc::new(BridgedTools::attach(bridge, page.clone()).await?);
        Ok(Lease {
            page,
            tools: tools.clone(),
            variables,
            network: profile.network,
            browser: self.browser_version.borrow().clone(),
            is_shell: false,
            bridged: Some((pair, tools)),
        })
    }

    /// A page that failed may be spinning, and a bridge that saw it may be stuck, so neither is
    /// kept.
    pub async fn release(&self, lease: Lease, status: Status) {
        let passed = status == Status::Passed;
        match lease.bridged {
            Some((pair, tools)) if passed && tools.is_idle() => pair.is_free.set(true),
            Some((pair, _)) => {
                pair.stop().await;
                self.bridged
                    .borrow_mut()
                    .retain(|other| !Rc::ptr_eq(other, &pair));
            }
            // Closing a page holds up the browser's other runs, so it waits for idle time, but
            // never past the start of a run.
            None => {
                if passed && let Some(spent) = &mut *self.spent_pages.borrow_mut() {
                    spent.push(lease.page.clone());
                }
            }
        }
    }

    /// Opens the pages of runs that are likely to come. If one cannot be opened, its run will say
    /// why.
    pub async fn prepare(&self, runs: &[PlannedRun]) {
        if self.bridge.is_none() {
            self.spent_pages.replace(Some(Vec::new()));
            let pages = join_all(
                runs.iter()
                    .map(|run| self.fresh_page(&run.scenario, run.mode)),
            )
            .await;
            self.unused_pages
                .replace(pages.into_iter().flatten().map(|(page, ..)| page).collect());
        }
    }

    pub async fn stop(&self) {
        let slots: Vec<BrowserSlot> = self.browsers.borrow().values().cloned().collect();
        let browsers = slots.iter().map(|slot| async {
            if let Some(Ok((browser, _))) = &*slot.lock().await {
                browser.stop().await;
            }
        });
        let bridged = self.bridged.borrow().clone();
        tokio::join!(
            join_all(browsers),
            join_all(bridged.iter().map(|pair| pair.stop())),
            self.sites.stop()
        );
    }
}

async fn open_page(browser: &Browser, profile: &Profile) -> Fallible<Page> {
    let Ok(page) = timeout(START_PATIENCE, browser.new_page(profile)).await else {
        browser.stop().await;
        return Err(Failure::new(
            FailureKind::BrowserLost,
            "the browser stopped answering, and was ended",
        ));
    };
    page
}
