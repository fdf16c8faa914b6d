//! The flags that every command takes. Doc comments here are the help text.

use std::{num::NonZeroUsize, path::PathBuf, rc::Rc, time::Duration};

use clap::{ArgAction, Args, ColorChoice, ValueEnum};
use url::Url;

use super::report_files::ReportFiles;
use crate::{
    agent::Model,
    bridge::BridgeOptions,
    consent::Consent,
    model::{BridgeKind, Failure, Fallible, web_url},
    scenario::{parse_duration, parse_host},
};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Human,
    Json,
    Github,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Via {
    Cdp,
    PlaywrightMcp,
    ChromeDevtoolsMcp,
}

#[derive(Args)]
pub struct Options {
    /// The browser to run [default: $WEBMCP_KIT_BROWSER, $CHROME, $CHROME_BIN, then one that is
    /// installed]
    #[arg(long, global = true, value_name = "PATH", help_heading = "Browser")]
    pub browser: Option<PathBuf>,
    /// A command-line switch to pass to the browser; may be repeated
    #[arg(
        long,
        global = true,
        value_name = "ARG",
        allow_hyphen_values = true,
        help_heading = "Browser"
    )]
    pub browser_arg: Vec<String>,
    /// Show the browser's window
    #[arg(long, global = true, help_heading = "Browser")]
    pub headed: bool,
    /// Turn the browser's sandbox off, as it always is for root
    #[arg(long, global = true, help_heading = "Browser")]
    pub no_sandbox: bool,
    /// Block requests to every host but the site under test and this machine
    #[arg(long, global = true, help_heading = "Browser")]
    pub offline: bool,
    /// How long each step may take [default: the scenario's, or 10s]
    #[arg(long, global = true, value_name = "TIME", value_parser = parse_duration, help_heading = "Browser")]
    pub timeout: Option<Duration>,
    /// How many runs or pages at once [default: cores + 1, 8 at most]
    #[arg(long, short, global = true, value_name = "N", help_heading = "Browser")]
    pub jobs: Option<NonZeroUsize>,

    /// Sign in as this user from the config's `personas`; may be repeated
    #[arg(
        long = "as",
        global = true,
        value_name = "PERSONA",
        value_delimiter = ',',
        help_heading = "Browser"
    )]
    pub personas: Vec<String>,
    /// Call tools directly (cdp), or through a bridge, the MCP server that an agent would use [default: cdp]
    #[arg(long, global = true, help_heading = "Bridge")]
    pub via: Option<Via>,
    /// The version of @playwright/mcp that npx starts
    #[arg(
        long,
        global = true,
        value_name = "VERSION",
        conflicts_with = "bridge_command",
        help_heading = "Bridge"
    )]
    pub playwright_mcp: Option<String>,
    /// A command that starts an installed copy of the bridge
    #[arg(long, global = true, value_name = "COMMAND", help_heading = "Bridge")]
    pub bridge_command: Option<String>,

    /// Log steps and waits on stderr; twice adds protocol messages
    #[arg(long, short, global = true, action = ArgAction::Count, help_heading = "Reports")]
    pub verbose: u8,
    /// What to print
    #[arg(long, global = true, default_value = "human", help_heading = "Reports")]
    pub format: Format,
    /// When to use colour
    #[arg(
        long,
        global = true,
        value_name = "WHEN",
        default_value = "auto",
        help_heading = "Reports"
    )]
    pub color: ColorChoice,
    #[command(flatten)]
    pub report_files: ReportFiles,
}

impl Options {
    pub fn jobs(&self) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        self.jobs.map_or((cores + 1).min(8), NonZeroUsize::get)
    }

    /// Naming a bridge's version or command asks for Playwright MCP, unless `--via` says otherwise.
    pub fn bridge_kind(&self) -> Option<BridgeKind> {
        match self.via {
            Some(Via::Cdp) => None,
            Some(Via::PlaywrightMcp) => Some(BridgeKind::Playwright),
            Some(Via::ChromeDevtoolsMcp) => Some(BridgeKind::DevTools),
            None => (self.playwright_mcp.is_some() || self.bridge_command.is_some())
                .then_some(BridgeKind::Playwright),
        }
    }

    pub fn bridge(&self, kind: BridgeKind) -> Fallible<BridgeOptions> {
        if kind == BridgeKind::DevTools && self.playwright_mcp.is_some() {
            return Err(
                Failure::input("--playwright-mcp is the version of the other bridge")
                    .with_help("use --bridge-command 'npx chrome-devtools-mcp@VERSION'"),
            );
        }
        BridgeOptions::new(
            kind,
            self.playwright_mcp.as_deref(),
            self.bridge_command.as_deref(),
        )
    }

    /// The flags that a rerun needs in order to meet the same conditions.
    pub fn for_rerun(&self) -> Vec<String> {
        let valued = [
            (
                "--browser",
                self.browser.as_ref().map(|path| path.display().to_string()),
            ),
            (
                "--timeout",
                self.timeout.map(|time| format!("{}ms", time.as_millis())),
            ),
            ("--via", self.bridge_kind().map(|kind| kind.id().into())),
            ("--playwright-mcp", self.playwright_mcp.clone()),
            ("--bridge-command", self.bridge_command.clone()),
        ];
        let valued = valued.into_iter().chain(
            self.browser_arg
                .iter()
                .map(|arg| ("--browser-arg", Some(arg.clone()))),
        );
        let switches = [
            ("--offline", self.offline),
            ("--no-sandbox", self.no_sandbox),
        ]
        .into_iter()
        .filter(|(_, given)| *given);
        valued
            .filter_map(|(flag, value)| Some([flag.into(), value?]))
            .flatten()
            .chain(switches.map(|(flag, _)| flag.into()))
            .collect()
    }
}

#[derive(Args, Default)]
pub struct ModelArguments {
    /// The AI model that plays the agent in `agent` steps; without it, its recorded calls are replayed
    #[arg(long, value_name = "NAME", help_heading = "Agent")]
    pub model: Option<String>,
    /// The base of an OpenAI-compatible server, such as http://127.0.0.1:8080/v1
    #[arg(long, value_name = "URL", requires = "model", value_parser = parse_url, help_heading = "Agent")]
    #[allow(rustdoc::bare_urls)]
    model_url: Option<Url>,
}

impl ModelArguments {
    /// The flags that a rerun needs in order to ask the same model.
    pub fn for_rerun(&self) -> Vec<String> {
        let url = self
            .model_url
            .iter()
            .flat_map(|url| ["--model-url".into(), url.to_string()]);
        self.model
            .iter()
            .flat_map(|name| ["--model".into(), name.clone()])
            .chain(url)
            .collect()
    }

    pub fn connect(&self) -> Fallible<Option<Rc<Model>>> {
        match &self.model {
            Some(name) => Ok(Some(Rc::new(Model::new(name, self.model_url.as_ref())?))),
            None => Ok(None),
        }
    }
}

pub fn parse_url(written: &str) -> Result<Url, String> {
    web_url(written).ok_or("it must begin with http:// or https://".into())
}

pub fn parse_percent(written: &str) -> Result<f64, String> {
    let percent = written
        .trim_end_matches('%')
        .parse()
        .ok()
        .filter(|percent| (0.0..=100.0).contains(percent));
    percent.ok_or("write a number from 0 to 100".into())
}

#[derive(Args)]
pub struct HostArguments {
    /// Trust this host with the config's headers, credentials and `setup`, and let tools send it
    /// requests that change data; may be repeated
    #[arg(long, value_name = "HOST", value_parser = parse_host)]
    allow_host: Vec<String>,
}

impl HostArguments {
    pub fn consent(&self) -> Consent {
        Consent {
            hosts: self.allow_host.clone(),
            ..Consent::default()
        }
    }
}
