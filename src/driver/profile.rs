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
    /// A `WriteGuard` may be set, or bodies are read, some of which show only to whoever intercepts.
    pub intercepts: bool,
}

/// Where nothing but GET and HEAD may go, while a command takes a step that nobody wrote.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum WriteGuard {
    /// For following a link.
    Everywhere,
    /// For a call: everywhere but loopback and these hosts.
    BeyondHosts(Vec<String>),
}

impl NetworkRules {
    pub fn needs_interception(&self) -> bool {
        self.intercepts
            || !self.stubs.is_empty()
            || !self.headers.is_empty()
            || self.allowed_hosts.is_some()
    }

    pub fn headers_for(&self, url: &str) -> &[NameValue] {
        let is_own = self.sites.iter().any(|site| is_on_site(url, site));
        if is_own { &self.headers } else { &[] }
    }

    /// Whether the request could change something where the scenario or `guard` does not allow that.
    pub fn forbids(&self, guard: Option<&WriteGuard>, method: &str, url: &str) -> bool {
        if ["GET", "HEAD"].contains(&method) {
            return false;
        }
        let Ok(url) = Url::parse(url) else {
            return false;
        };
        let is_beyond = |hosts: &Vec<String>| !is_allowed_host(&url, hosts);
        self.allowed_hosts.as_ref().is_some_and(is_beyond)
            || guard.is_some_and(|guard| match guard {
                WriteGuard::Everywhere => true,
                WriteGuard::BeyondHosts(hosts) => is_beyond(hosts),
            })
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
    /// Follows which code each call runs.
    pub traces_code: bool,
    /// Keeps what the page fetches, so that it can be read later.
    pub keeps_responses: bool,

    /// Notes which of its arguments a handler reads.
    pub watches_input: bool,
}

/// The time that a page is told, and whether it moves on.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Clock {
    pub milliseconds: i64,
    pub ticks: bool,
}

/// A canned answer for the requests that match, which then never reach the network.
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

/// Each permission by its name on the web, with its names for `Browser.grantPermissions`.
pub const PERMISSIONS: [(&str, &[&str]); 14] = [
    ("accelerometer", &["sensors"]),
    ("background-sync", &["backgroundSync"]),
    ("camera", &["videoCapture"]),
    ("clipboard-read", &["clipboardReadWrite"]),
    ("clipboard-write", &["clipboardSanitizedWrite"]),
    ("geolocation", &["geolocation"]),
    ("gyroscope", &["sensors"]),
    ("local-fonts", &["localFonts"]),
    ("microphone", &["audioCapture"]),
    ("midi", &["midi", "midiSysex"]),
    ("notifications", &["notifications"]),
    ("payment-handler", &["paymentHandler"]),
    ("persistent-storage", &["durableStorage"]),
    ("storage-access", &["storageAccess"]),
];

#[cfg(test)]
mod tests {
    use super::*;

    fn forbids(guard: &WriteGuard, method: &str, host: &str) -> bool {
        NetworkRules::default().forbids(Some(guard), method, &format!("http://{host}/a"))
    }

    #[test]
    fn a_link_may_only_read_even_on_loopback() {
        assert!(
            ["POST", "DELETE", "PUT", "OPTIONS"]
                .iter()
                .all(|method| forbids(&WriteGuard::Everywhere, method, "localhost"))
        );
        assert!(!forbids(&WriteGuard::Everywhere, "GET", "shop.example"));
    }

    #[test]
    fn a_call_may_write_to_loopback_and_to_allowed_hosts() {
        let guard = WriteGuard::BeyondHosts(vec!["api.example".into()]);
        assert!(!forbids(&guard, "POST", "127.0.0.1") && !forbids(&guard, "POST", "api.example"));
        assert!(forbids(&guard, "POST", "other.example"));
    }

    #[test]
    fn a_guard_never_widens_the_scenario_s_own_hosts() {
        let rules = NetworkRules {
            allowed_hosts: Some(Vec::new()),
            ..NetworkRules::default()
        };
        assert!(rules.forbids(
            Some(&WriteGuard::BeyondHosts(vec!["api.example".into()])),
            "POST",
            "http://api.example/"
        ));
    }
}
