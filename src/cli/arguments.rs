//! The command line. Doc comments here are the help text.

use std::{num::NonZeroUsize, path::PathBuf, time::Duration};

use clap::{Args, ColorChoice, Parser, Subcommand, ValueEnum};

use super::{by_hand, check, doctor, init, lesson, run};
use crate::{mcp, model::Mode, scenario::parse_duration};

const EXAMPLES: &str = "Examples:
  webmcp-kit check ./dist        name the WebMCP faults of a site
  webmcp-kit init ./dist         write a config, scenarios and snapshots
  webmcp-kit run                 run scenarios/ and compare with snapshots/
  webmcp-kit consumir nativo     walk an agent's path through the kit

Exit codes: 0 everything held, 1 the site is wrong, 2 the input is wrong, 3 it could not run.";

#[derive(Parser)]
#[command(version, about, after_help = EXAMPLES, arg_required_else_help = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Subcommand)]
pub enum Command {
    /// Find WebMCP faults, with no scenario
    #[command(
        after_help = "Examples:\n  webmcp-kit check ./dist --crawl\n  webmcp-kit check https://shop.example --call-read-only"
    )]
    Check(check::Arguments),
    /// Write a config and starter scenarios from what the site offers
    #[command(after_help = "Examples:\n  webmcp-kit init ./dist\n  webmcp-kit init ./dist --from-evals evals.json")]
    Init(init::Arguments),
    /// Run scenario files, and compare their transcripts with snapshots
    #[command(
        after_help = "Examples:\n  webmcp-kit run\n  webmcp-kit run scenarios/cart.yaml --mode sem --watch\n  webmcp-kit run --shard 1/4 --format json > shard-1.json"
    )]
    Run(run::Arguments),
    /// Turn .snap.new files into snapshots
    Accept,
    /// List a page's tools, as an agent sees them
    #[command(after_help = "Example:\n  webmcp-kit tools ./dist/shop.html --format json")]
    Tools(by_hand::Page),
    /// Call one tool
    #[command(after_help = "Example:\n  webmcp-kit call ./dist search_products '{\"query\": \"kale\"}'")]
    Call(by_hand::CallArguments),
    /// Lesson: an agent's path through the kit's booking page, with the API on or off
    #[command(after_help = "Examples:\n  webmcp-kit consumir nativo\n  webmcp-kit consumir sem --via playwright-mcp")]
    Consumir {
        /// nativo or sem
        #[arg(value_name = "MODO")]
        mode: Mode,
        #[command(flatten)]
        kit: lesson::KitChoice,
    },
    /// Lesson: who sees which tools across two origins
    Origens(lesson::KitChoice),
    /// Write the kit's pages, scenarios and snapshots to a folder
    Kit { dir: PathBuf },
    /// Serve the kit or a site, and print its URLs
    Serve {
        /// A folder or an HTML file [default: the kit]
        target: Option<String>,
    },
    /// Say which browser is used, and what it supports
    #[command(after_help = "Examples:\n  webmcp-kit doctor --platform\n  webmcp-kit doctor --via playwright-mcp")]
    Doctor(doctor::Arguments),
    /// Join the JSON reports of shards into one, in any format
    #[command(after_help = "Example:\n  webmcp-kit merge shard-*.json --html report.html")]
    Merge {
        #[arg(required = true)]
        reports: Vec<PathBuf>,
    },
    /// Print the JSON Schema of scenarios, or of the config
    Schema {
        #[arg(default_value = "scenario", value_parser = ["scenario", "config"])]
        of: String,
    },
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  webmcp-kit completions bash > ~/.local/share/bash-completion/completions/webmcp-kit"
    )]
    Completions { shell: clap_complete::Shell },
}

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
}

#[derive(Args)]
pub struct Options {
    /// The browser to run [default: $WEBMCP_KIT_BROWSER, $CHROME, then one that is installed]
    #[arg(long, global = true, value_name = "PATH", help_heading = "Browser")]
    pub browser: Option<PathBuf>,
    /// A further switch for the browser; may be repeated
    #[arg(long, global = true, value_name = "ARG", allow_hyphen_values = true, help_heading = "Browser")]
    pub browser_arg: Vec<String>,
    /// Show the browser's window
    #[arg(long, global = true, help_heading = "Browser")]
    pub headed: bool,
    /// Turn the browser's sandbox off, as it always is for root
    #[arg(long, global = true, help_heading = "Browser")]
    pub no_sandbox: bool,
    /// Block every host that is neither a site nor loopback
    #[arg(long, global = true, help_heading = "Browser")]
    pub offline: bool,
    /// How long each step may take [default: the scenario's, or 10s]
    #[arg(long, global = true, value_name = "TIME", value_parser = parse_duration, help_heading = "Browser")]
    pub timeout: Option<Duration>,
    /// How many runs or pages at once [default: cores + 1, 8 at most]
    #[arg(long, short, global = true, value_name = "N", help_heading = "Browser")]
    pub jobs: Option<NonZeroUsize>,

    /// Drive the browser directly, or through the real Playwright MCP [default: cdp]
    #[arg(long, global = true, help_heading = "Bridge")]
    pub via: Option<Via>,
    /// The version of @playwright/mcp that npx starts
    #[arg(long, global = true, value_name = "VERSION", conflicts_with = "bridge_command", help_heading = "Bridge")]
    pub playwright_mcp: Option<String>,
    /// A command that starts an installed Playwright MCP
    #[arg(long, global = true, value_name = "COMMAND", help_heading = "Bridge")]
    pub bridge_command: Option<String>,

    /// What to print
    #[arg(long, global = true, default_value = "human", help_heading = "Reports")]
    pub format: Format,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto", help_heading = "Reports")]
    pub color: ColorChoice,
    /// Also write a JSON report
    #[arg(long, global = true, value_name = "FILE", help_heading = "Reports")]
    pub json: Option<PathBuf>,
    /// Also write a JUnit report
    #[arg(long, global = true, value_name = "FILE", help_heading = "Reports")]
    pub junit: Option<PathBuf>,
    /// Also write a self-contained HTML report
    #[arg(long, global = true, value_name = "FILE", help_heading = "Reports")]
    pub html: Option<PathBuf>,
    /// Also write the findings as SARIF
    #[arg(long, global = true, value_name = "FILE", help_heading = "Reports")]
    pub sarif: Option<PathBuf>,
}

impl Options {
    pub fn jobs(&self) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        self.jobs.map_or((cores + 1).min(8), NonZeroUsize::get)
    }

    /// Naming a bridge's version or command asks for the bridge.
    pub fn is_bridged(&self) -> bool {
        self.via.map_or(self.playwright_mcp.is_some() || self.bridge_command.is_some(), |via| via == Via::PlaywrightMcp)
    }

    pub fn bridge(&self) -> crate::model::Fallible<mcp::BridgeOptions> {
        mcp::BridgeOptions::new(
            self.playwright_mcp.as_deref().unwrap_or(mcp::DEFAULT_VERSION),
            self.bridge_command.as_deref(),
        )
    }

    /// The flags that a rerun needs in order to meet the same conditions.
    pub fn for_rerun(&self) -> Vec<String> {
        let valued = [
            ("--browser", self.browser.as_ref().map(|path| path.display().to_string())),
            ("--timeout", self.timeout.map(|time| format!("{}ms", time.as_millis()))),
            ("--via", self.is_bridged().then(|| "playwright-mcp".into())),
            ("--playwright-mcp", self.playwright_mcp.clone()),
            ("--bridge-command", self.bridge_command.clone()),
        ];
        let valued = valued.into_iter().chain(self.browser_arg.iter().map(|arg| ("--browser-arg", Some(arg.clone()))));
        let switches =
            [("--offline", self.offline), ("--no-sandbox", self.no_sandbox)].into_iter().filter(|(_, given)| *given);
        valued
            .filter_map(|(flag, value)| Some([flag.into(), value?]))
            .flatten()
            .chain(switches.map(|(flag, _)| flag.into()))
            .collect()
    }
}
