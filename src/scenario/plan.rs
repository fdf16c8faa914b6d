//! Scenarios with their defaults applied, and the runs that they make.

use std::{collections::BTreeMap, path::PathBuf, rc::Rc, time::Duration};

use serde_json::Value;

use super::{
    format::{CookieSpec, StubSpec},
    step::Step,
    syntax::{Matcher, ShortOr, flag},
    template::Variables,
};
use crate::model::*;

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, Clone)]
pub struct PlannedStep {
    pub step: Step,
    /// Steps that a command makes up have no place.
    pub place: Option<Place>,
    pub setup: bool,
}

impl From<Step> for PlannedStep {
    fn from(step: Step) -> Self {
        Self { step, place: None, setup: false }
    }
}

impl PlannedStep {
    pub fn open(url: &str) -> Self {
        Step::Open(ShortOr::Short(url.into())).into()
    }
}

#[derive(Debug, Clone)]
pub struct Scenario {
    /// The file, as the user would type it.
    pub file: String,
    pub name: Option<String>,
    pub sites: SiteSources,
    pub modes: Vec<Mode>,
    /// The steps of each path, `setup` first. Without `paths` there is one entry.
    pub routes: Vec<(Option<Route>, Vec<PlannedStep>)>,
    pub snapshot: Option<SnapshotName>,
    pub timeout: Duration,
    pub locale: String,
    pub timezone: String,
    pub viewport: (u32, u32),
    pub observer: ObserverOptions,
    pub redactions: Vec<Redaction>,
    pub ignore_errors: Vec<Matcher>,
    pub rules: Vec<RuleSetting>,
    /// The variables that it uses. Their values are secrets.
    pub env: BTreeMap<String, String>,
    /// Its own file, and the others that it was made from.
    pub inputs: Vec<PathBuf>,
    pub(super) stubs: Vec<StubSpec>,
    pub(super) cookies: Vec<CookieSpec>,
    pub(super) storage: StorageState,
}

#[derive(Debug, Clone)]
pub struct SnapshotName {
    /// The snapshot's path, up to the `@`.
    pub stem: PathBuf,
    /// The scenario's path from the project's root.
    pub source: String,
}

#[derive(Clone)]
pub struct PlannedRun {
    pub scenario: Rc<Scenario>,
    pub mode: Mode,
    pub route: Option<Route>,
}

impl PlannedRun {
    /// There is no tool path with the API off.
    pub fn all_of(scenario: &Rc<Scenario>) -> Vec<Self> {
        let pairs = scenario.modes.iter().flat_map(|mode| scenario.routes.iter().map(|(route, _)| (*mode, *route)));
        let possible = pairs.filter(|pair| *pair != (Mode::Sem, Some(Route::Tool)));
        possible.map(|(mode, route)| Self { scenario: scenario.clone(), mode, route }).collect()
    }

    pub fn steps(&self) -> &[PlannedStep] {
        self.scenario.routes.iter().find(|(route, _)| *route == self.route).map_or(&[], |(_, steps)| steps)
    }

    pub fn snapshot_path(&self, bridged: bool) -> Option<PathBuf> {
        let mut path = self.scenario.snapshot.as_ref()?.stem.clone().into_os_string();
        let route = self.route.map(|route| format!("-{route}")).unwrap_or_default();
        path.push(format!("@{}{route}{}.snap", self.mode, if bridged { ".playwright-mcp" } else { "" }));
        Some(path.into())
    }

    pub fn outcome(&self) -> RunOutcome {
        RunOutcome {
            name: self.scenario.name.clone(),
            ..RunOutcome::skipped(self.scenario.file.clone(), self.mode, self.route)
        }
    }
}

impl Scenario {
    /// The config's login, followed by `steps`.
    pub fn with_steps(&self, steps: impl IntoIterator<Item = PlannedStep>) -> Self {
        let setup = self.routes.iter().take(1).flat_map(|(_, steps)| steps).filter(|step| step.setup).cloned();
        Self { routes: vec![(None, setup.chain(steps).collect())], ..self.clone() }
    }

    /// For a scenario whose real path means nothing to the user.
    pub fn rename(&mut self, file: String) {
        let places = self.routes.iter_mut().flat_map(|(_, steps)| steps).filter_map(|step| step.place.as_mut());
        places.for_each(|place| place.file.clone_from(&file));
        self.file = file;
    }

    /// What must never be shown, each with the words that stand for it.
    pub fn secrets(&self) -> Vec<(String, String)> {
        let variables = self.env.iter().map(|(name, value)| (value.clone(), format!("{{{{env.{name}}}}}")));
        // A short cookie is a preference, and masking it would garble the transcript.
        let sessions = self.storage.cookies.iter().filter(|cookie| cookie.value.len() >= 16);
        variables
            .chain(sessions.map(|cookie| (cookie.value.clone(), format!("{{{{cookie.{}}}}}", cookie.name))))
            .collect()
    }

    pub fn profile(&self, variables: &Variables) -> Fallible<Profile> {
        let mut storage = self.storage.clone();
        adopt_local_state(&mut storage, variables)?;
        for cookie in &self.cookies {
            storage.cookies.push(cookie_from(variables.expand(cookie)?, &variables.sites));
        }
        Ok(Profile {
            timeout: self.timeout,
            locale: self.locale.clone(),
            timezone: self.timezone.clone(),
            viewport: self.viewport,
            storage,
            stubs: self.stubs.iter().map(|stub| variables.expand(stub).map(stub_from)).collect::<Fallible<_>>()?,
            observer: self.observer.clone(),
        })
    }
}

/// State saved from a local server is meant for the main site, whose port changes with each run.
fn adopt_local_state(storage: &mut StorageState, variables: &Variables) -> Fallible {
    let sites = &variables.sites;
    let is_stray = |url: &str, same: fn(&url::Url, &url::Url) -> bool| {
        web_url(url).is_some_and(|url| is_loopback(&url) && !sites.values().any(|site| same(site, &url)))
    };
    let Some(main) = sites.get(MAIN_SITE).filter(|main| is_loopback(main)) else { return Ok(()) };
    for stored in &mut storage.origins {
        stored.origin = variables.expand(&stored.origin)?;
        if is_stray(&stored.origin, |site, url| site.origin() == url.origin()) {
            stored.origin = main.origin().ascii_serialization();
        }
    }
    for cookie in &mut storage.cookies {
        if is_stray(&format!("http://{}", cookie.domain), |site, url| site.host() == url.host()) {
            cookie.domain = main.host_str().unwrap_or_default().into();
        }
    }
    Ok(())
}

fn cookie_from(spec: CookieSpec, sites: &SiteUrls) -> Cookie {
    let site = sites.get(spec.site.as_deref().unwrap_or(MAIN_SITE));
    Cookie {
        name: spec.name,
        value: spec.value,
        domain: spec.domain.unwrap_or_else(|| site.and_then(url::Url::host_str).unwrap_or_default().into()),
        path: spec.path.unwrap_or_else(|| "/".into()),
        expires: None,
        http_only: flag(spec.http_only, false),
        secure: flag(spec.secure, site.is_some_and(|site| site.scheme() == "https")),
        same_site: spec.same_site,
    }
}

fn stub_from(spec: StubSpec) -> Stub {
    let mut headers: Vec<NameValue> = spec.headers.into_iter().map(|(name, value)| NameValue { name, value }).collect();
    let (body, kind) = match spec.body {
        None => (String::new(), "text/plain"),
        Some(Value::String(text)) if text.trim_start().starts_with('<') => (text, "text/html; charset=utf-8"),
        Some(Value::String(text)) => (text, "text/plain; charset=utf-8"),
        Some(json) => (json.to_string(), "application/json"),
    };
    if !headers.iter().any(|header| header.name.eq_ignore_ascii_case("content-type")) {
        headers.push(NameValue { name: "content-type".into(), value: kind.into() });
    }
    let response = StubResponse { status: spec.status.unwrap_or(200), headers, body };
    let url = spec.url.get().map(|url| Value::clone(url)).unwrap_or_default();
    Stub { url, method: spec.method, response: (!flag(spec.abort, false)).then_some(response) }
}

/// A number alone means seconds.
pub fn parse_duration(written: &str) -> Result<Duration, String> {
    let seconds = written.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let duration = seconds.or_else(|| humantime::parse_duration(written).ok());
    match duration {
        Some(duration) if duration <= Duration::from_secs(3600) => Ok(duration),
        Some(_) => Err(format!("`{written}` is over an hour; give a unit, such as 500ms or 10s")),
        None => Err(format!("`{written}` is not a duration, such as 500ms or 10s")),
    }
}
