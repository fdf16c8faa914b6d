//! A temporary project. When it goes, it proves that no process or temporary file was left behind.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;

use super::*;

pub const BINARY: &str = env!("CARGO_BIN_EXE_webmcp-kit");
const AMBIENT: [&str; 5] = [
    "CI",
    "GITHUB_STEP_SUMMARY",
    "GITHUB_WORKSPACE",
    "NO_COLOR",
    "CLICOLOR_FORCE",
];

/// `tool` registers a healthy read-only tool; `acts` takes the hint away.
const PRELUDE: &str = r#"<!doctype html><meta charset="utf-8"><title>Test</title><link rel="icon" href="data:,"><script>
const tool = (name, execute = () => 'done', more = {}, options = {}) => document.modelContext?.registerTool({ name, description: `Does the work of ${name}.`, annotations: { readOnlyHint: true }, execute, ...more }, options);
const acts = { annotations: {} }, never = () => new Promise(() => {}), elsewhere = location.origin.replace('127.0.0.1', 'localhost');
const embed = (src, more = { allow: 'tools' }) => document.body.appendChild(Object.assign(document.createElement('iframe'), more, { src }));
</script><body>
"#;

/// A whole page around `content`, which is HTML if it begins with `<`, and a script if not.
pub fn page(content: &str) -> String {
    match content.trim_start() {
        whole if whole.starts_with("<!doctype") => whole.into(),
        html if html.starts_with('<') => format!("{PRELUDE}{html}"),
        script => format!("{PRELUDE}<script>{script}</script>"),
    }
}

pub struct Project {
    folder: TempDir,
    pub temporary: TempDir,
    variables: Vec<(String, String)>,
}

impl Project {
    pub fn new() -> Self {
        Self {
            folder: TempDir::new().unwrap(),
            temporary: TempDir::new().unwrap(),
            variables: Vec::new(),
        }
    }

    /// One page, as `site/index.html`, and one scenario that opens it and takes `steps`.
    pub fn with(content: &str, steps: &[&str]) -> Self {
        let project = Self::new();
        project
            .page("index", content)
            .scenario("test", "", "/", steps);
        project
    }

    pub fn kit() -> Self {
        let project = Self::new();
        project.run("kit .").exits(0);
        project
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), content).unwrap();
        self
    }

    /// Copies the files of a folder of the repository into the project, less what was installed or
    /// built.
    pub fn copy(&self, folder: &str) -> &Self {
        let root = in_repository(folder);
        let entries = walkdir::WalkDir::new(&root).into_iter();
        let sources = entries.filter_entry(|entry| {
            entry.file_name() != "node_modules" && entry.file_name() != "dist"
        });
        for entry in sources
            .flatten()
            .filter(|entry| entry.file_type().is_file())
        {
            let relative = entry.path().strip_prefix(&root).unwrap();
            self.write(relative.to_str().unwrap(), fs::read(entry.path()).unwrap());
        }
        self
    }

    pub fn script(&self, relative: &str, body: &str) -> &Self {
        // A file that this process wrote could still be open in another thread's fork, and refuse
        // to run.
        self.write("script.txt", format!("#!/bin/sh\n{body}\n"));
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        assert!(
            self.command("cp")
                .args(["script.txt", relative])
                .status()
                .unwrap()
                .success()
        );
        fs::set_permissions(self.path(relative), fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    pub fn page(&self, name: &str, content: &str) -> &Self {
        self.write(&format!("site/{name}.html"), page(content))
    }

    /// The site is `site/`, unless `keys` or the config names another.
    pub fn scenario(&self, name: &str, keys: &str, open: &str, steps: &[&str]) -> &Self {
        let has_site = keys.lines().any(|line| line.starts_with("site"))
            || self.path("webmcp-kit.yaml").exists();
        let site = if has_site { "" } else { "site: ../site" };
        let steps: String = steps.iter().map(|step| format!("  - {step}\n")).collect();
        self.write(
            &format!("scenarios/{name}.yaml"),
            format!("steps:\n  - open: {open}\n{steps}{site}\n{keys}\n"),
        )
    }

    #[track_caller]
    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative))
            .unwrap_or_else(|error| panic!("{relative}: {error}"))
    }

    #[track_caller]
    pub fn edit(&self, relative: &str, old: &str, new: &str) -> &Self {
        let content = self.read(relative);
        assert_holds(&content, &[old]);
        self.write(relative, content.replacen(old, new, 1))
    }

    pub fn link(&self, relative: &str, target: impl AsRef<Path>) -> &Self {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, self.path(relative)).unwrap();
        self
    }

    /// The files below a folder, in order.
    pub fn files(&self, relative: &str) -> Vec<String> {
        let root = self.path(relative);
        let entries = walkdir::WalkDir::new(&root)
            .sort_by_file_name()
            .into_iter()
            .flatten();
        let files = entries.filter(|entry| entry.file_type().is_file());
        files
            .map(|entry| {
                entry
                    .path()
                    .strip_prefix(&root)
                    .unwrap()
                    .display()
                    .to_string()
            })
            .collect()
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.folder.path())
            .env("TMPDIR", self.temporary.path());
        for name in AMBIENT {
            command.env_remove(name);
        }
        command
            .env("NODE_DISABLE_COMPILE_CACHE", "1")
            .env("npm_config_offline", "true")
            .envs(self.variables.clone());
        command
    }

    /// Starts the binary. It is always offline, so no test can reach beyond loopback.
    pub fn start(&self, arguments: &str) -> Running {
        Running::start(
            self.command(BINARY)
                .arg("--offline")
                .args(shlex::split(arguments).unwrap()),
        )
    }

    pub fn run(&self, arguments: &str) -> Ended {
        self.start(arguments).end()
    }

    /// Runs a shell line, in which `$KIT` is the binary.
    pub fn shell(&self, line: &str) -> Ended {
        Running::start(
            self.command("/bin/sh")
                .args(["-c", line])
                .env("KIT", BINARY),
        )
        .end()
    }

    #[track_caller]
    pub fn report(&self, arguments: &str, exit_code: i32) -> Value {
        self.run(&format!("{arguments} --format json"))
            .exits(exit_code)
            .json()
    }

    /// The processes that were started in this project.
    pub fn processes(&self) -> Vec<Process> {
        processes_in(self.folder.path(), self.temporary.path())
    }

    pub fn kill_browsers(&self) {
        let is_browser = |process: &&Process| {
            process.command.contains("--remote-debugging-pipe")
                && !process.command.contains("--type=")
        };
        self.processes()
            .iter()
            .filter(is_browser)
            .for_each(|browser| send(browser.id, Signal::KILL));
    }

    pub fn temporary_files(&self) -> Vec<PathBuf> {
        fs::read_dir(self.temporary.path())
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .collect()
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert!(
                eventually(|| self.processes().is_empty()),
                "left running: {:?}",
                self.processes()
            );
            assert_eq!(self.temporary_files(), [] as [PathBuf; 0], "left in TMPDIR");
        }
    }
}
