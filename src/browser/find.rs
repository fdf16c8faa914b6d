//! Finds a browser to run.

use std::{
    cmp::Reverse,
    env,
    path::{Path, PathBuf},
    time::Duration,
};

use regex::Regex;
use walkdir::WalkDir;

use crate::model::{Failure, Fallible};

const INSTALL_HELP: &str = "install Chromium 150 or later (Debian: `apt-get install chromium`; elsewhere: Google Chrome, or \
    `npx playwright install chromium`), or name one with --browser PATH or WEBMCP_KIT_BROWSER";
const DOWNLOAD_FOLDERS: [&str; 3] = [".cache/ms-playwright", "Library/Caches/ms-playwright", ".cache/puppeteer"];
const DOWNLOADED_NAMES: [&str; 5] =
    ["chrome", "Chromium", "Google Chrome for Testing", "chrome-headless-shell", "headless_shell"];

/// A browser that is named must exist: falling back to another would hide the mistake.
pub fn find(flag: Option<&Path>) -> Fallible<PathBuf> {
    let from_variable = |name| Some((name, PathBuf::from(env::var_os(name).filter(|value| !value.is_empty())?)));
    let named = flag.map(|path| ("--browser", path.to_owned()));
    if let Some((source, path)) =
        named.or_else(|| from_variable("WEBMCP_KIT_BROWSER")).or_else(|| from_variable("CHROME"))
    {
        return which::which(&path).map_err(|_| {
            Failure::environment(format!("{source} names {}, which is not an executable file", path.display()))
                .with_help(INSTALL_HELP)
        });
    }
    let on_path = |names: &[&str]| names.iter().find_map(|name| which::which(name).ok());
    on_path(&["chromium", "google-chrome"])
        .or_else(|| headless_chrome::browser::default_executable().ok())
        .or_else(|| on_path(&["chromium-headless-shell", "chrome-headless-shell"]))
        .or_else(newest_download)
        .ok_or_else(|| Failure::environment("no Chromium or Chrome was found").with_help(INSTALL_HELP))
}

fn newest_download() -> Option<PathBuf> {
    let chosen =
        ["PLAYWRIGHT_BROWSERS_PATH", "PUPPETEER_CACHE_DIR"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    let usual = env::home_dir().into_iter().flat_map(|home| DOWNLOAD_FOLDERS.map(|folder| home.join(folder)));
    chosen.chain(usual).find_map(|folder| {
        let files =
            WalkDir::new(&folder).max_depth(7).into_iter().flatten().filter(|entry| !entry.file_type().is_dir());
        let browsers = files.filter_map(|entry| {
            let rank = DOWNLOADED_NAMES.iter().position(|name| entry.file_name() == *name)?;
            let place = entry.path().strip_prefix(&folder).ok()?.to_string_lossy();
            let build: u32 =
                place.split(|letter: char| !letter.is_ascii_digit()).find_map(|digits| digits.parse().ok())?;
            Some((Reverse(build), rank, entry.into_path()))
        });
        browsers.min().map(|(_, _, path)| path)
    })
}

/// Asks the executable, for when the harness does not start the browser itself.
pub async fn version_of(executable: &Path) -> Option<String> {
    let output = tokio::process::Command::new(executable).arg("--version").kill_on_drop(true).output();
    let output = tokio::time::timeout(Duration::from_secs(20), output).await.ok()?.ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    Some(format!("Chromium {}", Regex::new(r"[0-9]+(\.[0-9]+){3}").ok()?.find(&text)?.as_str()))
}
