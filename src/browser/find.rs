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

/// What a browser is wanted for. The headless shell is faster than a full browser, and has no
/// back/forward cache and no window.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Purpose {
    /// A run that could do with either, and so prefers the shell.
    Fast,
    /// Runs that are not known yet. It prefers a full browser, unless the user named a shell.
    General,
    /// A run that cannot do with the shell.
    Full,
}

/// Who chose a browser, which decides what it takes to pass it over.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Choice {
    /// `--browser` named it, so no other stands in for it.
    Flag,
    /// A variable named it. CI images set those, so it is passed over if its sandbox cannot start.
    Variable,
    /// It was found, and is passed over if it does not start or is too old.
    Found,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Executable {
    pub path: PathBuf,
    pub choice: Choice,
}

impl Executable {
    pub fn is_shell(&self) -> bool {
        self.path
            .file_stem()
            .is_some_and(|name| SHELL_NAMES.iter().any(|shell| name == *shell))
    }
}

/// The browsers that a command may use: those that were named, then shells, then full browsers.
#[derive(Debug, Clone, Default)]
pub struct Executables(Vec<Executable>);

impl Executables {
    /// The best comes first.
    pub fn candidates(&self, purpose: Purpose) -> Vec<&Executable> {
        let mut candidates: Vec<&Executable> = self.0.iter().collect();
        match purpose {
            Purpose::Fast => {}
            Purpose::General => candidates
                .sort_by_key(|candidate| candidate.choice == Choice::Found && candidate.is_shell()),
            Purpose::Full => candidates.retain(|candidate| !candidate.is_shell()),
        }
        candidates
    }

    pub fn best(&self, purpose: Purpose) -> Fallible<&Executable> {
        self.candidates(purpose).first().copied().ok_or_else(|| {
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

pub fn find(flag: Option<&Path>) -> Fallible<Executables> {
    let mut all = named(flag)?;
    for path in shells().into_iter().chain(full_browsers()) {
        if all.iter().all(|known| known.path != path) {
            all.push(Executable {
                path,
                choice: Choice::Found,
            });
        }
    }
    if all.is_empty() {
        return Err(
            Failure::environment("no Chromium or Chrome was found").with_help(install_help())
        );
    }
    Ok(Executables(all))
}

/// The first browser that is named must exist, since falling back to another would hide the mistake.
fn named(flag: Option<&Path>) -> Fallible<Vec<Executable>> {
    let by_flag = flag.map(|path| ("--browser", path.to_owned(), Choice::Flag));
    let by_variable = BROWSER_VARIABLES
        .into_iter()
        .filter_map(|name| Some((name, path_in(name)?, Choice::Variable)));
    let mut named = Vec::new();
    for (source, written, choice) in by_flag.into_iter().chain(by_variable) {
        match which::which(&written) {
            Ok(path) => named.push(Executable { path, choice }),
            Err(_) if named.is_empty() => {
                let message = format!(
                    "{source} names {}, which is not an executable file",
                    written.display()
                );
                return Err(Failure::environment(message).with_help(install_help()));
            }
            Err(_) => {}
        }
    }
    Ok(named)
}

fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

fn on_path(names: &[&str]) -> Vec<PathBuf> {
    names
        .iter()
        .filter_map(|name| which::which(name).ok())
        .collect()
}

fn shells() -> Vec<PathBuf> {
    [on_path(&SHELL_NAMES), downloads(&SHELL_NAMES)].concat()
}

/// A snap cannot read temporary folders, so it is the last choice.
fn full_browsers() -> Vec<PathBuf> {
    let mut all = on_path(&["chromium", "google-chrome", "google-chrome-stable"]);
    all.extend(headless_chrome::browser::default_executable());
    all.extend(downloads(&FULL_NAMES));
    all.sort_by_cached_key(|path| is_snap(path));
    all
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
    let in_home = |folder| Some(env::home_dir()?.join(folder));
    let caches = [
        path_in("XDG_CACHE_HOME"),
        in_home(".cache"),
        in_home("Library/Caches"),
        path_in("LOCALAPPDATA"),
    ];
    let mut folders: Vec<PathBuf> = ["PLAYWRIGHT_BROWSERS_PATH", "PUPPETEER_CACHE_DIR"]
        .into_iter()
        .filter_map(path_in)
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

/// The newest of each folder. Playwright numbers its builds and Puppeteer names them by version, so
/// which folder has the newer one shows only when they start.
fn downloads(names: &[&str]) -> Vec<PathBuf> {
    download_folders()
        .iter()
        .filter_map(|folder| newest_in(folder, names))
        .collect()
}

fn newest_in(folder: &Path, names: &[&str]) -> Option<PathBuf> {
    // Firefox and WebKit lie beside Chromium, with thousands of files.
    let is_of_chromium = |entry: &walkdir::DirEntry| {
        entry.depth() != 1 || entry.file_name().to_string_lossy().starts_with("chrom")
    };
    let entries = WalkDir::new(folder)
        .max_depth(7)
        .into_iter()
        .filter_entry(is_of_chromium);
    let browsers = entries
        .flatten()
        .filter(|entry| !entry.file_type().is_dir())
        .filter_map(|entry| {
            let rank = names.iter().position(|name| {
                entry.file_name() == format!("{name}{}", env::consts::EXE_SUFFIX).as_str()
            })?;
            let place = entry.path().strip_prefix(folder).ok()?.to_string_lossy();
            let build: u32 = place
                .split(|letter: char| !letter.is_ascii_digit())
                .find_map(|digits| digits.parse().ok())?;
            Some((Reverse(build), rank, entry.into_path()))
        });
    browsers.min().map(|(_, _, path)| path)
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
