//! Sites: where they come from, and which URLs belong to them.

use std::{collections::BTreeMap, path::PathBuf};

use url::{Host, Url};

/// Where a site comes from.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum SiteSource {
    Folder(Folder),
    Url(Url),
    Command {
        command: String,
        url: Url,
        folder: PathBuf,
        /// With `per_worker`: which of the server's copies this is.
        copy: Option<usize>,
    },
}

/// A directory that the harness serves on loopback, and how.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Folder {
    pub dir: PathBuf,
    pub spa: bool,
    pub headers: BTreeMap<String, String>,
    pub host: String,
}

impl Folder {
    pub fn new(dir: PathBuf) -> Self {
        Self {
            dir,
            spa: false,
            headers: BTreeMap::new(),
            host: "127.0.0.1".into(),
        }
    }
}

pub const MAIN_SITE: &str = "main";
/// Where each of a scenario's sites comes from, by its name.
pub type SiteSources = BTreeMap<String, SiteSource>;
/// Where each of those sites answers, once it is up.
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
    Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// The folder that a site's URL stands for, with no slash at the end.
pub fn site_root(site: &Url) -> String {
    let (parent, last) = site.path().rsplit_once('/').unwrap_or_default();
    let folder = if last.is_empty() || last.contains(".htm") || last.ends_with(".php") {
        parent
    } else {
        site.path()
    };
    format!("{}{folder}", site.origin().ascii_serialization())
}

/// Whether `url` is on `site`. A served folder answers to both loopback names.
pub fn is_on_site(url: &str, site: &Url) -> bool {
    web_url(url).is_some_and(|url| {
        url.origin() == site.origin()
            || (is_loopback(&url) && is_loopback(site) && url.port() == site.port())
    })
}

pub fn is_allowed_host(url: &Url, hosts: &[String]) -> bool {
    is_loopback(url) || hosts.iter().any(|host| url.host_str() == Some(host))
}

impl SiteSource {
    /// The folder that is served, or in which the dev server starts.
    pub fn folder(&self) -> Option<&std::path::Path> {
        match self {
            Self::Folder(Folder { dir, .. }) | Self::Command { folder: dir, .. } => Some(dir),
            Self::Url(_) => None,
        }
    }
    /// Another copy of a dev server. Any other site stays as it is.
    pub fn copy(&self, number: usize) -> Self {
        let mut site = self.clone();
        if let Self::Command { copy, .. } = &mut site {
            *copy = Some(number);
        }
        site
    }
}
