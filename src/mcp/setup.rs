//! The bridge's command line and configuration.

use std::{path::Path, time::Duration};

use serde_json::{Value, json};
use tokio::{process::Command, sync::OnceCell, time::timeout};

use crate::{
    injected,
    model::{Failure, Fallible, Launch, Profile},
    system::{ProcessGroup, Streams, write_atomically},
};

pub const DEFAULT_VERSION: &str = "0.0.83";
/// The first start may have to download the package.
const INSTALL_PATIENCE: Duration = Duration::from_secs(300);
pub const START_HELP: &str = "the bridge needs Node.js 18 or later with npx; --bridge-command names an installed copy";

pub struct BridgeOptions {
    /// The program, then its arguments.
    pub words: Vec<String>,
    version: OnceCell<Fallible<String>>,
}

impl BridgeOptions {
    pub fn new(version: &str, command: Option<&str>) -> Fallible<Self> {
        let is_version = |letter: char| letter.is_ascii_alphanumeric() || ".-".contains(letter);
        let words = match command {
            Some(path) if Path::new(path).is_file() => Some(vec![path.into()]),
            Some(command) => shlex::split(command).filter(|words| !words.is_empty()),
            None if version.starts_with(char::is_alphanumeric) && version.chars().all(is_version) => Some(vec![
                "npx".into(),
                "--yes".into(),
                "--prefer-offline".into(),
                format!("@playwright/mcp@{version}"),
            ]),
            None => return Err(Failure::input(format!("`{version}` is not a version, such as {DEFAULT_VERSION}"))),
        };
        let words = words.ok_or_else(|| Failure::input("--bridge-command is empty, or has an unclosed quote"))?;
        Ok(Self { words, version: OnceCell::new() })
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]);
        command
    }

    pub fn not_started(&self, cause: impl std::fmt::Display) -> Failure {
        Failure::environment(format!("the bridge `{}` did not start: {cause}", self.words.join(" ")))
            .with_help(START_HELP)
    }

    /// Asked once, before any bridge starts, so that two copies of npx never install at the same time.
    pub async fn version(&self) -> Fallible<String> {
        let ask = async || {
            let mut command = self.command();
            command.arg("--version");
            let mut process = ProcessGroup::spawn(command, Streams::Logged).map_err(|error| self.not_started(error))?;
            let _ = timeout(INSTALL_PATIENCE, process.ended()).await;
            process.kill().await;
            let output = process.output();
            match output.iter().find_map(|line| line.strip_prefix("Version ")) {
                Some(version) => Ok(format!("Playwright MCP {version}")),
                None => Err(self.not_started("it did not tell its version").with_details(output)),
            }
        };
        self.version.get_or_init(ask).await.clone()
    }
}

/// The least that makes the bridge use this browser, in this mode.
pub fn browser_config(launch: &Launch, output: &Path) -> Value {
    let Launch { executable, headed, sandbox, args, .. } = launch;
    let executable = std::path::absolute(executable).unwrap_or(executable.clone());
    let options = json!({"executablePath": executable, "headless": !headed, "chromiumSandbox": sandbox, "args": args});
    json!({"browser": {"browserName": "chromium", "isolated": true, "launchOptions": options}, "outputDir": output})
}

/// Writes one run's configuration and scripts into `folder`.
pub fn write_config(folder: &Path, launch: &Launch, profile: &Profile) -> Fallible<std::path::PathBuf> {
    let [file, observer, journal] = ["config.json", "observer.js", "journal.cjs"].map(|name| folder.join(name));
    let mut config = browser_config(launch, &folder.join("output"));
    let (width, height) = profile.viewport;
    config["browser"]["contextOptions"] = json!({
        "locale": profile.locale,
        "timezoneId": profile.timezone,
        "viewport": {"width": width, "height": height},
        "storageState": profile.storage,
        "acceptDownloads": false,
    });
    config["browser"]["initScript"] = json!([observer]);
    config["browser"]["initPage"] = json!([journal]);
    // The step's own deadline comes first, and the settling rule replaces the bridge's fixed pause.
    let patience = profile.timeout.as_millis() * 2;
    config["timeouts"] = json!({"action": patience, "navigation": patience, "settle": 0});
    config["codegen"] = "none".into();
    let install = injected::observer(&profile.observer);
    // The bridge runs the script twice in a new tab that has no opener.
    let name = injected::OBSERVER;
    let install =
        format!("if (!('{name}' in window)) Object.defineProperty(window, '{name}', {{ value: {install} }});");
    write_atomically(&observer, install.as_bytes())?;
    write_atomically(&journal, include_bytes!("journal.cjs"))?;
    write_atomically(&file, config.to_string().as_bytes())?;
    Ok(file)
}
