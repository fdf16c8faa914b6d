//! The browser's command line.

use std::{collections::BTreeSet, path::PathBuf};

use url::Url;

use crate::model::{Failure, Fallible, Launch, Mode, SiteSource, is_loopback};

const WEBMCP_FEATURES: [&str; 2] = ["WebMCP", "WebMCPTesting"];
/// These cost time in every new context, or call home, and no page can tell that they are off.
const UNWANTED_FEATURES: [&str; 9] = [
    "WebUIOmniboxPopup",
    "WebUIOmniboxAimPopup",
    "SpareRendererForSitePerProcess",
    "RenderDocument",
    "Translate",
    "OptimizationHints",
    "MediaRouter",
    "AutofillServerCommunication",
    // It would drop input that comes just after a navigation.
    "PaintHolding",
];

#[derive(Debug, Clone)]
pub struct LaunchOptions {
    pub executable: PathBuf,
    pub headed: bool,
    pub no_sandbox: bool,
    pub extra: Vec<String>,
    pub reach: Reach,
}

/// Which hosts the browser can reach.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reach {
    offline: bool,
    remote_sites: BTreeSet<String>,
    /// Names that folders are served under.
    local_names: BTreeSet<String>,
}

impl Reach {
    pub fn new<'a>(offline: bool, sites: impl IntoIterator<Item = &'a SiteSource>) -> Self {
        let mut reach = Self { offline, ..Self::default() };
        for site in sites {
            match site {
                SiteSource::Folder(folder) if ["127.0.0.1", "localhost"].contains(&folder.host.as_str()) => {}
                SiteSource::Folder(folder) => reach.local_names.extend([folder.host.clone()]),
                SiteSource::Url(url) | SiteSource::Command { url, .. } if is_loopback(url) => {}
                SiteSource::Url(url) | SiteSource::Command { url, .. } => {
                    reach.remote_sites.extend(url.host_str().map(String::from));
                }
            }
        }
        reach
    }

    pub fn covers(&self, other: &Self) -> bool {
        self.local_names.is_superset(&other.local_names) && self.remote_sites.is_superset(&other.remote_sites)
    }

    pub fn blocks(&self, url: &Url) -> bool {
        let is_foreign = |host| !self.remote_sites.contains(host) && !self.local_names.contains(host);
        self.offline && !is_loopback(url) && url.host_str().is_some_and(is_foreign)
    }

    fn resolver_rules(&self) -> Vec<String> {
        let mut rules: Vec<String> = self.local_names.iter().map(|name| format!("MAP {name} 127.0.0.1")).collect();
        if self.offline {
            let loopback = ["localhost", "*.localhost", "127.0.0.?", "::1"];
            let allowed =
                loopback.into_iter().chain(self.remote_sites.iter().map(|host| host.trim_matches(['[', ']'])));
            rules.push("MAP * ~NOTFOUND".into());
            rules.extend(allowed.map(|host| format!("EXCLUDE {host}")));
        }
        rules
    }
}

impl LaunchOptions {
    /// Chromium obeys only the last of a repeated switch, so the user's lists are merged with ours.
    pub fn for_mode(&self, mode: Mode) -> Fallible<Launch> {
        let mut others = self.extra.clone();
        let mut take_list = |switch: &str| -> Vec<String> {
            let given: Vec<String> = others.extract_if(.., |arg| arg.starts_with(switch)).collect();
            given.iter().flat_map(|arg| arg[switch.len()..].split(',')).map(String::from).collect()
        };
        let mut enabled = take_list("--enable-features=");
        let mut disabled = take_list("--disable-features=");
        let mut rules = take_list("--host-resolver-rules=");
        rules.extend(self.reach.resolver_rules());
        disabled.extend(UNWANTED_FEATURES.map(String::from).into_iter().filter(|name| !enabled.contains(name)));
        match mode {
            Mode::Nativo => enabled.push("WebMCP".into()),
            Mode::Sem | Mode::Visitante => enabled.retain(|name| !WEBMCP_FEATURES.contains(&name.as_str())),
        }
        if mode == Mode::Sem {
            disabled.extend(WEBMCP_FEATURES.map(String::from));
        }
        let experimental = "--enable-experimental-web-platform-features";
        if mode != Mode::Nativo && others.iter().any(|arg| arg == experimental) {
            return Err(Failure::input(format!(
                "{experimental} switches WebMCP on, so mode `{mode}` cannot run with it"
            ))
            .with_help("name the features that you need with --browser-arg=--enable-blink-features=…"));
        }
        let lists =
            [("--enable-features", enabled), ("--disable-features", disabled), ("--host-resolver-rules", rules)];
        let lists = lists.into_iter().filter(|(_, items)| !items.is_empty());
        let mut args: Vec<String> = lists.map(|(switch, items)| format!("{switch}={}", items.join(","))).collect();
        if self.reach.offline {
            args.push("--no-proxy-server".into());
        }
        args.extend(others);
        let sandbox = !self.no_sandbox && !rustix::process::geteuid().is_root();
        Ok(Launch { executable: self.executable.clone(), mode, headed: self.headed, sandbox, args })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn args(mode: Mode, extra: &[&str]) -> Vec<String> {
        let extra = extra.iter().map(ToString::to_string).collect();
        let options =
            LaunchOptions { executable: "x".into(), headed: false, no_sandbox: false, extra, reach: Reach::default() };
        options.for_mode(mode).unwrap().args
    }

    #[test]
    fn feature_lists_are_merged_into_one_switch() {
        let args = args(Mode::Nativo, &["--enable-features=A", "--enable-features=B"]);
        assert_eq!(
            args.iter().filter(|arg| arg.starts_with("--enable")).collect::<Vec<_>>(),
            ["--enable-features=A,B,WebMCP"]
        );
    }

    #[test]
    fn sem_never_mixes_the_testing_feature_with_a_disabled_api() {
        let args = args(Mode::Sem, &["--enable-features=WebMCPTesting,A"]);
        assert_eq!(args[0], "--enable-features=A");
        assert!(args[1].ends_with(",WebMCP,WebMCPTesting"));
    }
}
