//! The browser's command line.

use super::{find::Executables, hosts::HostPolicy};
use crate::{
    driver::Launch,
    model::{Failure, Fallible, Mode},
    system::platform,
};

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

/// What the command line and the scenarios say about every browser of a command.
#[derive(Debug, Clone)]
pub struct LaunchOptions {
    pub executables: Executables,
    pub headed: bool,
    pub no_sandbox: bool,
    pub extra: Vec<String>,
    pub hosts: HostPolicy,
}

/// WebRTC sends UDP without asking the resolver. Chromium and its headless shell name the switch
/// differently.
const OFFLINE_ARGS: [&str; 3] = [
    "--no-proxy-server",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
];

impl LaunchOptions {
    /// Chromium refuses to start its sandbox as root.
    pub fn has_sandbox(&self) -> bool {
        !self.no_sandbox && !platform::is_root()
    }
    /// Chromium obeys only the last of a repeated switch, so the user's lists are merged with ours.
    pub fn for_mode(&self, mode: Mode, executable: &std::path::Path) -> Fallible<Launch> {
        let mut others = self.extra.clone();
        let mut take_list = |switch: &str| -> Vec<String> {
            let given: Vec<String> = others
                .extract_if(.., |arg| arg.starts_with(switch))
                .collect();
            given
                .iter()
                .flat_map(|arg| arg[switch.len()..].split(','))
                .map(String::from)
                .collect()
        };
        let mut enabled = take_list("--enable-features=");
        let mut disabled = take_list("--disable-features=");
        let mut rules = take_list("--host-resolver-rules=");
        rules.extend(self.hosts.resolver_rules());
        disabled.extend(
            UNWANTED_FEATURES
                .map(String::from)
                .into_iter()
                .filter(|name| !enabled.contains(name)),
        );
        match mode {
            Mode::Native => enabled.push("WebMCP".into()),
            Mode::Off | Mode::Visitor => {
                enabled.retain(|name| !WEBMCP_FEATURES.contains(&name.as_str()))
            }
        }
        if mode == Mode::Off {
            disabled.extend(WEBMCP_FEATURES.map(String::from));
        }
        let experimental = "--enable-experimental-web-platform-features";
        if mode != Mode::Native && others.iter().any(|arg| arg == experimental) {
            return Err(Failure::input(format!(
                "{experimental} switches WebMCP on, so mode `{mode}` cannot run with it"
            ))
            .with_help(
                "name the features that you need with --browser-arg=--enable-blink-features=…",
            ));
        }
        let lists = [
            ("--enable-features", enabled),
            ("--disable-features", disabled),
            ("--host-resolver-rules", rules),
        ];
        let lists = lists.into_iter().filter(|(_, items)| !items.is_empty());
        let mut args: Vec<String> = lists
            .map(|(switch, items)| format!("{switch}={}", items.join(",")))
            .collect();
        if self.hosts.offline {
            args.extend(OFFLINE_ARGS.map(String::from));
        }
        args.extend(others);
        let sandbox = self.has_sandbox();
        Ok(Launch {
            executable: executable.into(),
            mode,
            headed: self.headed,
            sandbox,
            args,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn args(mode: Mode, extra: &[&str]) -> Vec<String> {
        let extra = extra.iter().map(ToString::to_string).collect();
        let options = LaunchOptions {
            executables: Executables::default(),
            headed: false,
            no_sandbox: false,
            extra,
            hosts: HostPolicy::default(),
        };
        options.for_mode(mode, "chromium".as_ref()).unwrap().args
    }

    #[test]
    fn feature_lists_are_merged_into_one_switch() {
        let args = args(
            Mode::Native,
            &["--enable-features=A", "--enable-features=B"],
        );
        assert_eq!(
            args.iter()
                .filter(|arg| arg.starts_with("--enable"))
                .collect::<Vec<_>>(),
            ["--enable-features=A,B,WebMCP"]
        );
    }

    #[test]
    fn sem_never_mixes_the_testing_feature_with_a_disabled_api() {
        let args = args(Mode::Off, &["--enable-features=WebMCPTesting,A"]);
        assert_eq!(args[0], "--enable-features=A");
        assert!(args[1].ends_with(",WebMCP,WebMCPTesting"));
    }
}
