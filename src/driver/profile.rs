//! What a driver needs to know before it starts a browser or opens a page.

use std::path::PathBuf;

use serde::Serialize;
use url::Url;

use crate::{
    matcher::Matcher,
    model::{Mode, NameValue, StorageState, is_allowed_host, is_on_site},
};

/// A browser and its command line.
#[derive(Debug, Clone)]
pub struct Launch {
    pub executable: PathBuf,
    pub mode: Mode,
    pub headed: bool,
    pub sandbox: bool,
    pub args: Vec<String>,
}

/// The settings of one run's browser context. Every template in them has been filled in.
#[derive(Debug, Clone, PartialEq)]
pub struct Profile {
    pub locale: String,
    pub timezone: String,
    pub viewport: (u32, u32),
    pub storage: StorageState,
    pub network: NetworkRules,
    pub permissions: Vec<String>,
    pub geolocation: Option<Geolocation>,
    /// Without a `tab` step, a popup is closed once it has settled.
    pub keeps_popups: bool,
    pub observer: ObserverOptions,
}

/// What the harness does to a page's requests.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct NetworkRules {
    pub stubs: Vec<Stub>,
    /// These go to `sites` and nowhere else.
    pub headers: Vec<NameValue>,
    pub sites: Vec<Url>,
    /// If set, only GET and HEAD may leave loopback, except for these hosts.
    pub allowed_hosts: Option<Vec<String>>,
    /// The browser shows some bodies only to whoever intercepts the request.
    pub needs_bodies: bool,
}

impl NetworkRules {
    pub fn needs_interception(&self) -> bool {
        self.needs_bodies
            || !self.stubs.is_empty()
            || !self.headers.is_empty()
            || self.allowed_hosts.is_some()
    }

    pub fn headers_for(&self, url: &str) -> &[NameValue] {
        let is_own = self.sites.iter().any(|site| is_on_site(url, site));
        if is_own { &self.headers } else { &[] }
    }

    /// Whether the request could change something on a host that the user has not allowed.
    pub fn forbids(&self, method: &str, url: &str) -> bool {
        let (Some(hosts), Ok(url)) = (&self.allowed_hosts, Url::parse(url)) else {
            return false;
        };
        !["GET", "HEAD"].contains(&method) && !is_allowed_host(&url, hosts)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Geolocation {
    pub latitude: f64,
    pub longitude: f64,
    pub accuracy: f64,
}

/// The options of the script that is injected before the page's own.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ObserverOptions {
    pub block_polyfill: bool,
    /// Offers the removed API, to learn which tools the page would register through it.
    pub offer_removed_api: bool,
    pub clock: Option<Clock>,
    pub seed: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Clock {
    pub milliseconds: i64,
    pub ticks: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Stub {
    pub url: Matcher,
    pub method: Option<String>,
    /// `None` fails the request, as a dead network would.
    pub response: Option<StubResponse>,
}

impl Stub {
    pub fn answers(&self, method: &str, url: &str) -> bool {
        self.method
            .as_ref()
            .is_none_or(|wanted| wanted.eq_ignore_ascii_case(method))
            && self.url.matches_url(url)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct StubResponse {
    pub status: u16,
    pub headers: Vec<NameValue>,
    pub body: String,
}
