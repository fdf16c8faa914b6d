//! Finds a browser to run.

use std::{
    cmp::Reverse,
    env,
    path::{Path, PathBuf},
};

use walkdir::WalkDir;

use crate::model::{Failure, Fallible};

/// In the order in which they win.
const BROWSER_VARIABLES: [&str; 3] = ["WEBMCP_KIT_BROWSER", "CHROME", "CHROME_BIN"];
const DOWNLOADED_NAMES: [&str; 5] = [
    "chrome",
    "Chromium",
    "Google Chrome for Testing",
    "chrome-headless-shell",
    "headless_shell",
];

/// The one command that gets a browser on this machine.
pub fn install_help() -> String {
    let release = std::fs::read_to_string("/etc/os-release").unwrap_or_default();
    let command = install_command(env::consts::OS, &release);
    format!(
        "install Chromium 150 or later with `{command}`, or name one with --browser PATH or WEBMCP_KIT_BROWSER"
    )
}

fn install_command(system: &str, os_release: &str) -> &'static str {
    let distribution = os_release
        .lines()
        .find_map(|line| line.strip_prefix("ID="))
        .unwrap_or_default();
    match (system, distribution.trim_matches('"')) {
        ("macos", _) => "brew install --cask google-chrome",
        ("windows", _) => "winget install Google.Chrome",
        (_, "debian") => "sudo apt-get install chromium",
        (_, "fedora") => "sudo dnf install chromium",
        (_, "arch") => "sudo pacman -S chromium",
        (_, "alpine") => "apk add chromium",
        // Ubuntu's own package is a snap, which cannot read temporary folders.
        _ => "npx playwright install --with-deps chromium",
    }
}

/// A browser that is named must exist: falling back to another would hide the mistake.
pub fn find(flag: Option<&Path>) -> Fallible<PathBuf> {
    let from_variable = |name| {
        Some((
            name,
            PathBuf::from(env::var_os(name).filter(|value| !value.is_empty())?),
        ))
    };
    let named = flag.map(|path| ("--browser", path.to_owned()));
    if let Some((source, path)) =
        named.or_else(|| BROWSER_VARIABLES.into_iter().find_map(from_variable))
    {
        return which::which(&path).map_err(|_| {
            Failure::environment(format!(
                "{source} names {}, which is not an executable file",
                path.display()
            ))
            .with_help(install_help())
        });
    }
    let on_path = |names: &[&str]| names.iter().find_map(|name| which::which(name).ok());
    on_path(&["chromium", "google-chrome"])
        .or_else(|| headless_chrome::browser::default_executable().ok())
        .or_else(|| on_path(&["chromium-headless-shell", "chrome-headless-shell"]))
        .or_else(newest_download)
        .ok_or_else(|| {
            Failure::environment("no Chromium or Chrome was found").with_help(install_help())
        })
}

/// Where Playwright and Puppeteer keep the browsers that they download.
fn download_folders() -> Vec<PathBuf> {
    let variable = |name| {
        env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let in_home = |folder| Some(env::home_dir()?.join(folder));
    let caches = [
        variable("XDG_CACHE_HOME"),
        in_home(".cache"),
        in_home("Library/Caches"),
        variable("LOCALAPPDATA"),
    ];
    let mut folders: Vec<PathBuf> = ["PLAYWRIGHT_BROWSERS_PATH", "PUPPETEER_CACHE_DIR"]
        .into_iter()
        .filter_map(variable)
        .collect();
    folders.extend(
        caches
            .into_iter()
            .flatten()
            .map(|cache| cache.join("ms-playwright")),
    );
    folders.extend(in_home(".cache/puppeteer"));
    folders
}

fn newest_download() -> Option<PathBuf> {
    download_folders().into_iter().find_map(|folder| {
        let files = WalkDir::new(&folder)
            .max_depth(7)
            .into_iter()
            .flatten()
            .filter(|entry| !entry.file_type().is_dir());
        let browsers = files.filter_map(|entry| {
            let rank = DOWNLOADED_NAMES.iter().position(|name| {
                entry.file_name() == format!("{name}{}", env::consts::EXE_SUFFIX).as_str()
            })?;
            let place = entry.path().strip_prefix(&folder).ok()?.to_string_lossy();
            let build: u32 = place
                .split(|letter: char| !letter.is_ascii_digit())
                .find_map(|digits| digits.parse().ok())?;
            Some((Reverse(build), rank, entry.into_path()))
        });
        browsers.min().map(|(_, _, path)| path)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_platform_gets_its_own_command() {
        assert!(super::install_command("linux", "ID=debian\n").contains("apt-get"));
        assert!(
            super::install_command("linux", "ID=ubuntu\nID_LIKE=debian\n")
                .contains("playwright install")
        );
        assert!(super::install_command("macos", "").contains("brew"));
    }
}
