//! What a driver needs to know before it opens a page.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::{Host, Url};

use super::Mode;

/// Where a site comes from.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum SiteSource {
    Folder(Folder),
    Url(Url),
    Command { command: String, url: Url, folder: PathBuf },
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Folder {
    pub dir: PathBuf,
    pub spa: bool,
    pub headers: BTreeMap<String, String>,
    pub host: String,
}

impl Folder {
    pub fn new(dir: PathBuf) -> Self {
        Self { dir, spa: false, headers: BTreeMap::new(), host: "127.0.0.1".into() }
    }
}

pub const MAIN_SITE: &str = "main";
pub type SiteSources = BTreeMap<String, SiteSource>;
pub type SiteUrls = BTreeMap<String, Url>;

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

pub fn web_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// The folder that a site's URL stands for, with no slash at the end.
pub fn site_root(site: &Url) -> String {
    let (parent, last) = site.path().rsplit_once('/').unwrap_or_default();
    let folder = if last.is_empty() || last.contains(".htm") || last.ends_with(".php") { parent } else { site.path() };
    format!("{}{folder}", site.origin().ascii_serialization())
}

/// Whether `url` is on `site`. A served folder answers to both loopback names.
pub fn is_on_site(url: &str, site: &Url) -> bool {
    web_url(url).is_some_and(|url| {
        url.origin() == site.origin() || (is_loopback(&url) && is_loopback(site) && url.port() == site.port())
    })
}

/// A browser and its command line, less what is particular to one driver.
#[derive(Debug, Clone)]
pub struct Launch {
    pub executable: PathBuf,
    pub mode: Mode,
    pub headed: bool,
    pub sandbox: bool,
    pub args: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Profile {
    pub timeout: Duration,
    pub locale: String,
    pub timezone: String,
    pub viewport: (u32, u32),
    pub storage: StorageState,
    pub stubs: Vec<Stub>,
    pub observer: ObserverOptions,
}

/// The options of the script that is injected before the page's own.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ObserverOptions {
    pub block_polyfill: bool,
    /// Offers the removed API, to learn which tools the page would register through it.
    pub offer_removed_api: bool,
    pub clock: Option<Clock>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Clock {
    pub milliseconds: i64,
    pub ticks: bool,
}

/// Playwright's storage state file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StorageState {
    pub cookies: Vec<Cookie>,
    pub origins: Vec<OriginStorage>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cookie {
    pub name: String,
    pub value: String,
    pub domain: String,
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires: Option<f64>,
    #[serde(default)]
    pub http_only: bool,
    #[serde(default)]
    pub secure: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub same_site: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OriginStorage {
    pub origin: String,
    #[serde(default)]
    pub local_storage: Vec<NameValue>,
    #[serde(default, rename = "indexedDB", skip_serializing)]
    pub indexed_db: Vec<Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NameValue {
    pub name: String,
    pub value: String,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Stub {
    pub url: Value,
    pub method: Option<String>,
    /// `None` fails the request, as a dead network would.
    pub response: Option<StubResponse>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct StubResponse {
    pub status: u16,
    pub headers: Vec<NameValue>,
    pub body: String,
}

/// Something that changes from run to run, and what to show in its stead.
#[derive(Debug, Clone)]
pub enum Redaction {
    Pattern(regex::Regex, String),
    Path(String, String),
}
