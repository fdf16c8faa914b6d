//! What runs share: the browsers, the bridges and the sites.

use std::{
    cell::{Cell, OnceCell, RefCell},
    collections::{BTreeMap, HashMap},
    rc::Rc,
    sync::Arc,
};

use futures_util::future::join_all;
use tokio::{
    sync::{Mutex, OwnedMutexGuard, OwnedRwLockReadGuard, OwnedRwLockWriteGuard, RwLock},
    time::timeout,
};

use crate::{
    bridge::{Bridge, BridgeOptions, BridgedTools},
    browser::{Browser, LaunchOptions, Page, START_PATIENCE},
    driver::{NetworkRules, Profile, ToolAccess},
    model::{BridgeKind, Event, Failure, FailureKind, Fallible, Mode, SiteSource},
    scenario::{PlannedRun, Scenario},
    secrets::SecretStore,
    site::Sites,
    syntax::Variables,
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

/// A fresh page, and the way to its tools.
pub struct Lease {
    pub page: Rc<Page>,
    pub tools: Rc<dyn ToolAccess>,
    pub variables: Variables,
    pub network: NetworkRules,
    bridged: Option<(Rc<BridgedBrowser>, Rc<BridgedTools>)>,
}

/// While it is held, no run that must not overlap this one does.
#[derive(Default)]
pub struct Turn {
    _scenario: Option<OwnedMutexGuard<()>>,
    shared: Vec<OwnedRwLockReadGuard<()>>,
    alone: Vec<OwnedRwLockWriteGuard<()>>,
}

pub struct Harness {
    pub launch: LaunchOptions,
    pub bridge: Option<BridgeOptions>,
    pub sites: Sites,
    /// Runs add the secrets that they meet, and the command masks its output with them.
    pub secrets: SecretStore,
    browsers: HashMap<Mode, Mutex<Option<Fallible<Rc<Browser>>>>>,
    /// Kept here, so that a run that is interrupted still has its bridge stopped.
    bridged: RefCell<Vec<Rc<BridgedBrowser>>>,
    /// Opened ahead of time, each in a fresh context.
    unused_pages: RefCell<Vec<Page>>,
    /// Those whose runs are over. `None` until pages are opened ahead, since only then does idle
    /// time follow.
    spent_pages: RefCell<Option<Vec<Rc<Page>>>>,
    scenario_locks: RefCell<HashMap<String, Arc<Mutex<()>>>>,
    site_locks: RefCell<HashMap<SiteSource, Arc<RwLock<()>>>>,
    browser_version: RefCell<Option<String>>,
    bridge_version: RefCell<Option<String>>,
}

impl Harness {
    pub fn new(launch: LaunchOptions, bridge: Option<BridgeOptions>, secrets: SecretStore) -> Self {
        Self {
            launch,
            bridge,
            secrets,
            sites: Sites::default(),
            browsers: [Mode::Native, Mode::Off, Mode::Visitor]
                .map(|mode| (mode, Mutex::default()))
                .into(),
            bridged: RefCell::default(),
            unused_pages: RefCell::default(),
            spent_pages: RefCell::default(),
            scenario_locks: RefCell::default(),
            site_locks: RefCell::default(),
            browser_version: RefCell::default(),
            bridge_version: RefCell::default(),
        }
    }

    /// The browser's and the bridge's, once they have started.
    pub fn versions(&self) -> Event {
        Event::Versions {
            browser: self.browser_version.borrow().clone(),
            bridge: self.bridge_version.borrow().clone(),
        }
    }

    pub fn bridge_kind(&self) -> Option<BridgeKind> {
        self.bridge.as_ref().map(|options| options.kind)
    }

    /// With `one_at_a_time`, the runs of one file take turns on a server that keeps state.
    pub async fn turn(&self, scenario: &Scenario, one_at_a_time: bool) -> Turn {
        let mut turn = Turn::default();
        if one_at_a_time && scenario.shared_servers().next().is_some() {
            let lock = self
                .scenario_locks
                .borrow_mut()
                .entry(scenario.file.clone())
                .or_default()
                .clone();
            turn._scenario = Some(lock.lock_owned().await);
        }
        // Every run takes its locks in the same order, so none can wait for another in a circle.
        let sites: BTreeMap<String, &SiteSource> = scenario
            .sites
            .values()
            .map(|site| (format!("{site:?}"), site))
            .collect();
        for site in sites.into_values() {
            let lock = self
                .site_locks
                .borrow_mut()
                .entry(site.clone())
                .or_default()
                .clone();
            if scenario.serial {
                turn.alone.push(lock.write_owned().await);
            } else {
                turn.shared.push(lock.read_owned().await);
            }
        }
        turn
    }

    /// Starts the mode's browser on first use, and again if it has died.
    async fn browser(&self, mode: Mode) -> Fallible<Rc<Browser>> {
        let mut slot = self.browsers[&mode].lock().await;
        match &*slot {
            Some(Ok(browser)) if !browser.is_alive() => {
                self.unused_pages.take();
                browser.stop().await;
            }
            Some(known) => return known.clone(),
            None => {}
        }
        let launch = self.launch.for_mode(mode)?;
        let browser = slot.insert(Browser::spawn(&launch).map(Rc::new)).clone()?;
        let version = browser
            .connect(&launch)
            .await
            .inspect_err(|failure| *slot = Some(Err(failure.clone())))?;
        self.browser_version.replace(Some(version));
        Ok(browser)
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
        let (page, variables, profile) = self.fresh_page(scenario, mode).await?;
        let page = Rc::new(page);
        Ok(Lease {
            tools: page.clone(),
            page,
            variables,
            network: profile.network,
            bridged: None,
        })
    }

    async fn fresh_page(
        &self,
        scenario: &Scenario,
        mode: Mode,
    ) -> Fallible<(Page, Variables, Profile)> {
        self.spent_pages
            .borrow_mut()
            .iter_mut()
            .for_each(Vec::clear);
        let (browser, variables) = tokio::join!(self.browser(mode), self.variables(scenario));
        let (browser, variables) = (browser?, variables?);
        let profile = scenario.environment.profile(&variables)?;
        let unused = self
            .unused_pages
            .borrow_mut()
            .extract_if(.., |page| page.suits(mode, &profile))
            .next();
        let page = match unused {
            Some(page) => page,
            None => open_page(&browser, &profile).await?,
        };
        Ok((page, variables, profile))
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
                let mut launch = self.launch.for_mode(mode)?;
                launch.args.push("--remote-debugging-port=0".into());
                let pair = Rc::new(BridgedBrowser {
                    mode,
                    browser: Browser::spawn(&launch)?,
                    bridge: OnceCell::new(),
                    is_free: Cell::new(false),
                });
                self.bridged.borrow_mut().push(pair.clone());
                self.browser_version
                    .replace(Some(pair.browser.connect(&launch).await?));
                pair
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
            bridged: Some((pair, tools)),
        })
    }

    /// A page that failed may be spinning, and a bridge that saw it may be stuck, so neither is
    /// kept.
    pub async fn release(&self, lease: Lease, passed: bool) {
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
            None => self
                .spent_pages
                .borrow_mut()
                .iter_mut()
                .filter(|_| passed)
                .for_each(|spent| spent.push(lease.page.clone())),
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
        let browsers = self.browsers.values().map(|slot| async {
            if let Some(Ok(browser)) = &*slot.lock().await {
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
