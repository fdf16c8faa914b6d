//! The command line. Doc comments here are the help text.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use super::{by_hand, check, diff, doctor, explore, init, lesson, mutate, options::Options, run};
use crate::{consent::Consent, model::Mode};

const EXAMPLES: &str = "Examples:
  webmcp-kit check ./dist        find the WebMCP faults that show as a site loads
  webmcp-kit explore ./dist      call its tools, and find those that do not work
  webmcp-kit init ./dist         write a config, scenarios (tests) and their snapshots
  webmcp-kit run                 run scenarios/ and compare with snapshots/
  webmcp-kit mutate              break each tool, and see whether the scenarios notice
  webmcp-kit consumir nativo     watch an agent use a built-in sample page

Exit codes: 0 all passed, 1 the site has a fault, 2 a file or an argument is wrong, 3 it could not run.";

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
    /// Find the WebMCP faults that show as a site loads
    #[command(
        after_help = "Examples:\n  webmcp-kit check ./dist --crawl\n  webmcp-kit check https://shop.example --call-read-only"
    )]
    Check(check::Arguments),
    /// Call the tools with generated input, and find those that do not work
    #[command(
        after_help = "Examples:\n  webmcp-kit explore ./dist\n  webmcp-kit explore ./dist \
                      --consent --allow-tool place_order --save found"
    )]
    Explore(explore::Arguments),
    /// Write a config, scenarios and snapshots for the site's tools
    #[command(
        after_help = "Examples:\n  webmcp-kit init ./dist --explore --consent\n  webmcp-kit init \
                      ./dist --from-evals evals.json"
    )]
    Init(init::Arguments),
    /// Run the scenarios, and compare what they do with their snapshots
    #[command(
        after_help = "Examples:\n  webmcp-kit run\n  webmcp-kit run scenarios/cart.yaml --mode \
                      off --watch\n  webmcp-kit run --shard 1/4 --format json > shard-1.json"
    )]
    Run(run::Arguments),
    /// Break each tool in turn, and report the faults that no scenario notices
    #[command(after_help = "Example:\n  webmcp-kit mutate scenarios/cart.yaml")]
    Mutate(mutate::Arguments),
    /// Compare the tools of two sites or saved reports, and exit 1 if agents would break
    #[command(
        after_help = "Examples:\n  webmcp-kit diff https://shop.example ./dist\n  webmcp-kit diff last-release.json https://preview.example"
    )]
    Diff(diff::Arguments),
    /// Accept the changes that the last run found, by turning .snap.new files into snapshots
    Accept,
    /// Bring the scenarios and snapshots of an earlier release up to date
    Upgrade(super::upgrade::Arguments),
    /// List a page's tools, as an agent sees them
    #[command(after_help = "Example:\n  webmcp-kit tools ./dist/shop.html --format json")]
    Tools(by_hand::PageArguments),
    /// Call one tool
    #[command(
        after_help = "Example:\n  webmcp-kit call ./dist search_products '{\"query\": \"kale\"}'"
    )]
    Call(by_hand::CallArguments),
    /// Lesson: watch an agent use a sample booking page, with WebMCP on or off
    #[command(
        after_help = "Examples:\n  webmcp-kit consumir nativo\n  webmcp-kit consumir sem --via \
                      playwright-mcp"
    )]
    Consumir {
        /// nativo (WebMCP on) or sem (WebMCP off)
        #[arg(value_name = "MODO")]
        mode: Mode,
        #[command(flatten)]
        kit: lesson::KitChoice,
    },
    /// Lesson: see which tools two sample pages on different origins share
    Origens(lesson::KitChoice),
    /// Write the built-in sample pages, with their scenarios and snapshots, to a folder
    Kit { dir: PathBuf },
    /// Serve a site or the sample pages, and print their URLs
    Serve {
        /// A folder or an HTML file [default: the sample pages]
        target: Option<String>,
    },
    /// Say which browser is used, and what it supports
    #[command(
        after_help = "Examples:\n  webmcp-kit doctor --platform\n  webmcp-kit doctor --via \
                      playwright-mcp"
    )]
    Doctor(doctor::Arguments),
    /// Join the JSON reports of shards into one, in any format
    #[command(after_help = "Example:\n  webmcp-kit merge shard-*.json --html report.html")]
    Merge {
        #[arg(required = true)]
        reports: Vec<PathBuf>,
        /// Exit 1 if fewer than this percentage of the site's tools were called
        #[arg(long, value_name = "PERCENT", value_parser = super::options::parse_percent)]
        min_coverage: Option<f64>,
        /// Exit 1 if fewer than this percentage of the site's tools have a successful call that a snapshot or a check tests
        #[arg(long, value_name = "PERCENT", value_parser = super::options::parse_percent)]
        min_verified: Option<f64>,
    },
    /// Print the JSON Schema of scenarios, or of the config
    Schema {
        #[arg(default_value = "scenario", value_parser = ["scenario", "config"])]
        of: String,
    },
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  webmcp-kit completions bash > \
                            ~/.local/share/bash-completion/completions/webmcp-kit")]
    Completions { shell: clap_complete::Shell },
}

impl Command {
    /// What the command may do to a site. Every command is named here, so that a new one must say.
    pub fn consent(&self) -> Consent {
        match self {
            Self::Check(arguments) => arguments.site.hosts.consent(),
            Self::Diff(arguments) => arguments.hosts.consent(),
            Self::Tools(page) => page.hosts.consent(),
            Self::Call(arguments) => arguments.consent(),
            Self::Explore(arguments) => arguments.consent(),
            Self::Init(arguments) => arguments.consent(),
            Self::Run(_)
            | Self::Mutate(_)
            | Self::Upgrade(_)
            | Self::Consumir { .. }
            | Self::Origens(_)
            | Self::Doctor(_) => Consent::for_scenarios(),
            Self::Accept
            | Self::Kit { .. }
            | Self::Serve { .. }
            | Self::Merge { .. }
            | Self::Schema { .. }
            | Self::Completions { .. } => Consent::default(),
        }
    }
}
