//! Which bridge to start, and how.

use std::{
    fmt,
    path::{Path, PathBuf},
    time::Duration,
};

use tokio::{process::Command, time::timeout};
use tracing::debug;

use crate::{
    model::{BridgeKind, Failure, Fallible},
    system::{ProcessGroup, Streams},
};

pub const PLAYWRIGHT_MCP_VERSION: &str = "0.0.86";
pub const DEVTOOLS_MCP_VERSION: &str = "1.13.0";
/// The first start may have to download the package.
const INSTALL_PATIENCE: Duration = Duration::from_secs(300);
pub const START_HELP: &str = "the bridge needs Node.js 20.19, 22.12 or later with npx; \
                              --bridge-command names an installed copy";

/// Which bridge to start, and the command that starts it.
pub struct BridgeOptions {
    pub kind: BridgeKind,
    /// The program, then its arguments.
    pub words: Vec<String>,
    version: tokio::sync::OnceCell<Fallible<String>>,
}

impl BridgeOptions {
    pub fn new(kind: BridgeKind, version: Option<&str>, command: Option<&str>) -> Fallible<Self> {
        let (package, pinned) = match kind {
            BridgeKind::Playwright => ("@playwright/mcp", PLAYWRIGHT_MCP_VERSION),
            BridgeKind::DevTools => ("chrome-devtools-mcp", DEVTOOLS_MCP_VERSION),
        };
        let version = version.unwrap_or(pinned);
        let is_version = version.starts_with(char::is_alphanumeric)
            && version
                .chars()
                .all(|letter| letter.is_ascii_alphanumeric() || ".-".contains(letter));
        let words = match command {
            Some(path) if Path::new(path).is_file() => Some(vec![path.into()]),
            Some(command) => shlex::split(command).filter(|words| !words.is_empty()),
            None if is_version => Some(
                [
                    "npx",
                    "--yes",
                    "--prefer-offline",
                    &format!("{package}@{version}"),
                ]
                .map(String::from)
                .into(),
            ),
            None => {
                return Err(Failure::input(format!(
                    "`{version}` is not a version, such as {pinned}"
                )));
            }
        };
        let words = words
            .ok_or_else(|| Failure::input("--bridge-command is empty, or has an unclosed quote"))?;
        Ok(Self {
            kind,
            words,
            version: Default::default(),
        })
    }

    pub fn command(&self) -> Command {
        // On Windows, npx is a script that only a search of PATH finds.
        let mut command =
            Command::new(which::which(&self.words[0]).unwrap_or(PathBuf::from(&self.words[0])));
        command.args(&self.words[1..]);
        command
            .env("CHROME_DEVTOOLS_MCP_NO_USAGE_STATISTICS", "1")
            .env("CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS", "1")
            .env("CHROME_DEVTOOLS_MCP_NO_CONFIG_DISCOVERY", "1");
        // The user's own settings for a bridge would send it to another browser.
        for (name, _) in std::env::vars_os()
            .filter(|(name, _)| name.to_string_lossy().starts_with("PLAYWRIGHT_MCP_"))
        {
            command.env_remove(name);
        }
        command
    }

    pub fn not_started(&self, cause: impl fmt::Display) -> Failure {
        Failure::environment(format!(
            "the bridge `{}` did not start: {cause}",
            self.words.join(" ")
        ))
        .with_help(START_HELP)
    }

    /// Asked once, before any bridge starts, so that two copies of npx never install at the same
    /// time.
    pub async fn version(&self) -> Fallible<String> {
        self.version
            .get_or_init(|| self.ask_version())
            .await
            .clone()
    }

    async fn ask_version(&self) -> Fallible<String> {
        let mut command = self.command();
        command.arg("--version");
        debug!("waiting for `{}` to tell its version", self.words.join(" "));
        let mut process = ProcessGroup::spawn(command, Streams::Logged)
            .map_err(|error| self.not_started(error))?;
        let _ = timeout(INSTALL_PATIENCE, process.ended()).await;
        process.kill().await;
        let output = process.output();
        let mut lines = output
            .iter()
            .map(|line| line.trim_start_matches("Version "));
        match lines.find(|line| {
            line.starts_with(|first: char| first.is_ascii_digit()) && !line.contains(' ')
        }) {
            Some(version) => Ok(format!("{} {version}", self.kind.title())),
            None => Err(self
                .not_started("it did not tell its version")
                .with_details(output)),
        }
    }
}
