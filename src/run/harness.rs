//! What runs share: the browsers and the sites.

use std::{cell::RefCell, collections::HashMap, path::PathBuf, rc::Rc};

use futures_util::future::join_all;
use tokio::sync::Mutex;

use crate::{
    browser::{self, Browser, LaunchOptions, Page},
    mcp::{Bridge, BridgeOptions},
    model::{Failure, FailureKind, Fallible, Finding, Folder, Mode, SiteSource, SiteUrls, web_url},
    scenario::{PlannedRun, Scenario, Variables},
    site::Sites,
    system::display_path,
};

pub struct Harness {
    pub launch: LaunchOptions,
    pub bridge: Option<BridgeOptions>,
    pub sites: Sites,
    browsers: HashMap<Mode, Mutex<Option<Fallible<Rc<Browser>>>>>,
    /// Opened ahead of time, each in a fresh context.
    unused_pages: RefCell<Vec<Page>>,
    /// Those whose runs are over. `None` until pages are opened ahead, since only then does idle time follow.
    spent_pages: RefCell<Option<Vec<Page>>>,
    /// Kept here, so that a run that is interrupted still has its bridge stopped.
    bridges: RefCell<Vec<Rc<Bridge>>>,
    browser_version: RefCell<Option<String>>,
    bridge_version: RefCell<Option<String>>,
}

impl Harness {
    pub fn new(launch: LaunchOptions, bridge: Option<BridgeOptions>) -> Self {
        Self {
            launch,
            bridge,
            sites: Sites::default(),
            browsers: [Mode::Nativo, Mode::Sem, Mode::Visitante].map(|mode| (mode, Mutex::default())).into(),
            unused_pages: RefCell::default(),
            spent_pages: RefCell::default(),
            bridges: RefCell::default(),
            browser_version: RefCell::default(),
            bridge_version: RefCell::default(),
        }
    }

    /// The browser's and the bridge's, once they have started.
    pub fn versions(&self) -> (Option<String>, Option<String>) {
        (self.browser_version.borrow().clone(), self.bridge_version.borrow().clone())
    }

    /// Starts the mode's browser on first use, and again if it has died.
    pub async fn browser(&self, mode: Mode) -> Fallible<Rc<Browser>> {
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
        let version = browser.connect(&launch).await.inspect_err(|failure| *slot = Some(Err(failure.clone())))?;
        self.browser_version.replace(Some(version));
        Ok(browser)
    }

    async fn variables(&self, scenario: &Scenario) -> Fallible<Variables> {
        Ok(Variables {
            env: scenario.env.clone(),
            sites: self.sites.urls(&scenario.sites).await?,
            ..Variables::default()
        })
    }

    pub async fn page(&self, scenario: &Scenario, mode: Mode) -> Fallible<(Page, Variables)> {
        self.spent_pages.borrow_mut().iter_mut().for_each(Vec::clear);
        let (browser, variables) = tokio::join!(self.browser(mode), self.variables(scenario));
        let (browser, variables) = (browser?, variables?);
        let profile = scenario.profile(&variables)?;
        if let Some(page) = self.unused_pages.borrow_mut().extract_if(.., |page| page.suits(mode, &profile)).next() {
            return Ok((page, variables));
        }
        let Ok(page) = tokio::time::timeout(browser::START_PATIENCE, browser.new_page(&profile)).await else {
            browser.stop().await;
            return Err(Failure::new(FailureKind::BrowserLost, "the browser stopped answering, and was ended"));
        };
        Ok((page?, variables))
    }

    /// Closing a page holds up the browser's other runs, so it waits for idle time, but never past the start of a run.
    pub fn close_later(&self, page: Page) {
        if let Some(spent) = &mut *self.spent_pages.borrow_mut() {
            spent.push(page);
        }
    }

    /// Opens the pages of runs that are likely to come. If one cannot be opened, its run will say why.
    pub async fn prepare(&self, runs: &[PlannedRun]) {
        if self.bridge.is_none() {
            self.spent_pages.replace(Some(Vec::new()));
            let pages = join_all(runs.iter().map(|run| self.page(&run.scenario, run.mode))).await;
            self.unused_pages.replace(pages.into_iter().flatten().map(|(page, _)| page).collect());
        }
    }

    pub async fn open_bridge(
        &self,
        options: &BridgeOptions,
        scenario: &Scenario,
        mode: Mode,
    ) -> Fallible<(Rc<Bridge>, Variables)> {
        let variables = self.variables(scenario).await?;
        if self.versions().0.is_none() {
            self.browser_version.replace(browser::version_of(&self.launch.executable).await);
        }
        self.bridge_version.replace(Some(options.version().await?));
        let bridge = Rc::new(Bridge::spawn(options, &self.launch.for_mode(mode)?, &scenario.profile(&variables)?)?);
        self.bridges.borrow_mut().push(bridge.clone());
        bridge.connect().await?;
        Ok((bridge, variables))
    }

    pub async fn close_bridge(&self, bridge: &Rc<Bridge>) {
        bridge.stop().await;
        self.bridges.borrow_mut().retain(|other| !Rc::ptr_eq(other, bridge));
    }

    pub async fn stop(&self) {
        let browsers = self.browsers.values().map(|slot| async {
            if let Some(Ok(browser)) = &*slot.lock().await {
                browser.stop().await;
            }
        });
        let bridges = self.bridges.borrow().clone();
        tokio::join!(join_all(browsers), join_all(bridges.iter().map(|bridge| bridge.stop())), self.sites.stop());
    }
}

/// The files that could answer `url`, likeliest first, where its site is a folder.
pub fn files_behind(url: &str, scenario: &Scenario, urls: &SiteUrls) -> Vec<PathBuf> {
    let Some(url) = web_url(url) else { return Vec::new() };
    let folder = scenario.sites.iter().find_map(|(name, source)| match source {
        SiteSource::Folder(folder) if urls.get(name)?.port() == url.port() => Some(folder),
        _ => None,
    });
    let Some(Folder { dir, spa, .. }) = folder else { return Vec::new() };
    let relative = percent_encoding::percent_decode_str(url.path().trim_start_matches('/')).decode_utf8_lossy();
    let files = [dir.join(&*relative), dir.join(&*relative).join("index.html"), dir.join(format!("{relative}.html"))];
    files.into_iter().chain(spa.then(|| dir.join("index.html"))).collect()
}

pub fn attach_file(finding: &mut Finding, scenario: &Scenario, urls: &SiteUrls) {
    let files =
        files_behind(finding.script.as_ref().or(finding.frame.as_ref()).unwrap_or(&finding.url), scenario, urls);
    finding.file = files.into_iter().find(|path| path.is_file()).map(|path| display_path(&path));
}
