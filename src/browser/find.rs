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
const FULL_NAMES: [&str; 3] = ["chrome", "Chromium", "Google Chrome for Testing"];
const SHELL_NAMES: [&str; 3] = [
    "chromium-headless-shell",
    "chrome-headless-shell",
    "headless_shell",
];
pub const OLDEST_VERSION: u32 = 150;

/// The two builds of Chromium. The shell is faster, and has no back/forward cache and no window.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Build {
    Shell,
    Full,
}

/// The browsers that a command may use. At least one is there.
#[derive(Debug, Clone, Default)]
pub struct Executables {
    pub shell: Option<PathBuf>,
    pub full: Option<PathBuf>,
    /// The user chose the shell, so no other browser stands in for one that does not work.
    pub is_shell_named: bool,
}

impl Executables {
    /// The build for a run that could do with either.
    pub fn preferred(&self) -> Build {
        if self.shell.is_some() {
            Build::Shell
        } else {
            Build::Full
        }
    }

    /// The build for a browser that must be able to do everything, unless the user chose otherwise.
    pub fn most_capable(&self) -> Build {
        if self.full.is_some() && !self.is_shell_named {
            Build::Full
        } else {
            Build::Shell
        }
    }

    pub fn of(&self, build: Build) -> Fallible<&PathBuf> {
        let found = if build == Build::Shell {
            &self.shell
        } else {
            &self.full
        };
        found.as_ref().ok_or_else(|| {
            Failure::environment(
                "this needs a full Chromium or Chrome, and only the headless shell was found, \
                 which has no back/forward cache and no window",
            )
            .with_help(install_help())
        })
    }
}

/// The one command that gets a browser on this machine.
pub fn install_help() -> String {
    let release = std::fs::read_to_string("/etc/os-release").unwrap_or_default();
    let command = install_command(env::consts::OS, &release);
    format!(
        "install Chromium 150 or later with `{command}`, or name one with --browser PATH or \
         WEBMCP_KIT_BROWSER"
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

/// A browser that is named must exist: falling back to another would hide the mistake. If it is the
/// headless shell, a full one is still looked for, for the runs that need it.
pub fn find(flag: Option<&Path>) -> Fallible<Executables> {
    let from_variable = |name| {
        Some((
            name,
            PathBuf::from(env::var_os(name).filter(|value| !value.is_empty())?),
        ))
    };
    let mut named = flag
        .map(|path| ("--browser", path.to_owned()))
        .into_iter()
        .chain(BROWSER_VARIABLES.into_iter().filter_map(from_variable));
    let Some((source, path)) = named.next() else {
        let found = Executables {
            shell: on_path(&SHELL_NAMES).or_else(|| newest_download(&SHELL_NAMES)),
            full: find_full(),
            is_shell_named: false,
        };
        return found
            .of(found.preferred())
            .map(|_| found.clone())
            .map_err(|_| {
                Failure::environment("no Chromium or Chrome was found").with_help(install_help())
            });
    };
    let chosen = which::which(&path).map_err(|_| {
        Failure::environment(format!(
            "{source} names {}, which is not an executable file",
            path.display()
        ))
        .with_help(install_help())
    })?;
    if !is_shell(&chosen) {
        return Ok(Executables {
            full: Some(chosen),
            ..Executables::default()
        });
    }
    let full = named
        .find_map(|(_, path)| which::which(path).ok().filter(|path| !is_shell(path)))
        .or_else(find_full);
    Ok(Executables {
        shell: Some(chosen),
        full,
        is_shell_named: true,
    })
}

fn is_shell(path: &Path) -> bool {
    path.file_stem()
        .is_some_and(|name| SHELL_NAMES.iter().any(|shell| name == *shell))
}

fn on_path(names: &[&str]) -> Option<PathBuf> {
    names.iter().find_map(|name| which::which(name).ok())
}

/// A snap cannot read temporary folders, so it is the last choice.
fn find_full() -> Option<PathBuf> {
    let installed = ["chromium", "google-chrome", "google-chrome-stable"]
        .into_iter()
        .filter_map(|name| which::which(name).ok())
        .chain(std::iter::once_with(headless_chrome::browser::default_executable).flatten());
    let (snaps, others): (Vec<PathBuf>, Vec<PathBuf>) = installed.partition(|path| is_snap(path));
    others
        .into_iter()
        .next()
        .or_else(|| newest_download(&FULL_NAMES))
        .or(snaps.into_iter().next())
}

/// Ubuntu's `chromium-browser` is a short script that starts the snap.
fn is_snap(path: &Path) -> bool {
    let is_short = path.metadata().is_ok_and(|file| file.len() < 10_000);
    path.components().any(|part| part.as_os_str() == "snap")
        || (is_short
            && std::fs::read_to_string(path).is_ok_and(|script| script.contains("/snap/bin/")))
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

fn newest_download(names: &[&str]) -> Option<PathBuf> {
    download_folders().into_iter().find_map(|folder| {
        let files = WalkDir::new(&folder)
            .max_depth(7)
            .into_iter()
            .flatten()
            .filter(|entry| !entry.file_type().is_dir());
        let browsers = files.filter_map(|entry| {
            let rank = names.iter().position(|name| {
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
    fn a_script_that_starts_a_snap_is_a_snap() {
        let script = tempfile::NamedTempFile::new().unwrap();
        assert!(!super::is_snap(script.path()));
        std::fs::write(script.path(), "exec /snap/bin/chromium").unwrap();
        assert!(super::is_snap(script.path()) && super::is_snap("/snap/bin/chromium".as_ref()));
    }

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
