//! Which hosts the browser can reach.

use std::collections::BTreeSet;

use url::Url;

use crate::model::{SiteSource, is_loopback};

/// The hosts that a browser may reach under `--offline`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct HostPolicy {
    pub offline: bool,
    remote_sites: BTreeSet<String>,
    /// Names that folders are served under.
    local_names: BTreeSet<String>,
}

impl HostPolicy {
    pub fn new<'a>(offline: bool, sites: impl IntoIterator<Item = &'a SiteSource>) -> Self {
        let mut policy = Self {
            offline,
            ..Self::default()
        };
        for site in sites {
            match site {
                SiteSource::Folder(folder)
                    if ["127.0.0.1", "localhost"].contains(&folder.host.as_str()) => {}
                SiteSource::Folder(folder) => policy.local_names.extend([folder.host.clone()]),
                SiteSource::Url(url) | SiteSource::Command { url, .. } if is_loopback(url) => {}
                SiteSource::Url(url) | SiteSource::Command { url, .. } => {
                    policy.remote_sites.extend(url.host_str().map(String::from))
                }
            }
        }
        policy
    }

    /// Whether a browser that was started with this policy can also serve `other`.
    pub fn covers(&self, other: &Self) -> bool {
        self.local_names.is_superset(&other.local_names)
            && self.remote_sites.is_superset(&other.remote_sites)
    }

    pub fn blocks(&self, url: &Url) -> bool {
        let is_foreign =
            |host| !self.remote_sites.contains(host) && !self.local_names.contains(host);
        self.offline && !is_loopback(url) && url.host_str().is_some_and(is_foreign)
    }

    /// The items of `--host-resolver-rules`.
    pub fn resolver_rules(&self) -> Vec<String> {
        let mut rules: Vec<String> = self
            .local_names
            .iter()
            .map(|name| format!("MAP {name} 127.0.0.1"))
            .collect();
        if self.offline {
            rules.push("MAP * ~NOTFOUND".into());
            // The last digit keeps out names such as 127.a.b.example, since no domain ends in one.
            rules.extend((0..10).map(|digit| format!("EXCLUDE 127.*.*.*{digit}")));
            let sites = self
                .remote_sites
                .iter()
                .map(|host| host.trim_matches(['[', ']']));
            rules.extend(
                ["localhost", "*.localhost", "::1"]
                    .into_iter()
                    .chain(sites)
                    .map(|host| format!("EXCLUDE {host}")),
            );
        }
        rules
    }
}
