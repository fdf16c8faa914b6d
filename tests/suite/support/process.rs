//! Child processes, always awaited with a deadline.

use std::{
    fs,
    io::{BufRead, BufReader, Read},
    os::unix::process::ExitStatusExt,
    path::Path,
    process::{Child, Command, Stdio},
    sync::mpsc::{Receiver, RecvTimeoutError, channel},
    thread::{
        JoinHandle, {self},
    },
    time::{Duration, Instant},
};

pub use rustix::process::Signal;
use serde::Deserialize;

use super::*;

pub const PATIENCE: Duration = Duration::from_secs(600);

pub struct Running {
    child: Child,
    lines: Receiver<String>,
    stdout: String,
    stderr: Option<JoinHandle<String>>,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (stdout, mut stderr) = (child.stdout.take().unwrap(), child.stderr.take().unwrap());
        let (sender, lines) = channel();
        thread::spawn(move || {
            BufReader::new(stdout)
                .lines()
                .try_for_each(|line| sender.send(line.unwrap()))
        });
        let stderr = thread::spawn(move || {
            let mut text = String::new();
            stderr.read_to_string(&mut text).unwrap();
            text
        });
        Self {
            child,
            lines,
            stdout: String::new(),
            stderr: Some(stderr),
        }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    fn next_line(&mut self) -> Option<String> {
        let line = match self.lines.recv_timeout(PATIENCE) {
            Err(RecvTimeoutError::Timeout) => panic!("it hangs, after:\n{}", self.stdout),
            line => line.ok()?,
        };
        self.stdout += &format!("{line}\n");
        Some(line)
    }

    /// What is printed from now until a line that holds `part`.
    #[track_caller]
    pub fn until(&mut self, part: &str) -> String {
        let start = self.stdout.len();
        while let Some(line) = self.next_line() {
            if line.contains(part) {
                return self.stdout[start..].into();
            }
        }
        panic!(
            "it ended before {part:?}:\n{}{}",
            self.stdout,
            self.stderr.take().unwrap().join().unwrap()
        );
    }

    pub fn stop(self, signal: Signal) -> Ended {
        send(self.id(), signal);
        self.end()
    }

    pub fn end(mut self) -> Ended {
        while self.next_line().is_some() {}
        let status = self.child.wait().unwrap();
        let code = status.code().unwrap_or_else(|| -status.signal().unwrap());
        Ended {
            code,
            stdout: self.stdout.clone(),
            stderr: self.stderr.take().unwrap().join().unwrap(),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub struct Ended {
    /// Negative if a signal killed it.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ended {
    pub fn output(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        let lines = self.output();
        let shown: Vec<String> = lines
            .lines()
            .take(600)
            .map(|line| line.chars().take(300).collect())
            .collect();
        assert_eq!(
            self.code,
            code,
            "another exit code, after:\n{}",
            shown.join("\n")
        );
        self
    }

    #[track_caller]
    pub fn says(self, parts: &[&str]) -> Self {
        assert_holds(&self.output(), parts);
        self
    }

    #[track_caller]
    pub fn never_says(self, parts: &[&str]) -> Self {
        assert_lacks(&self.output(), parts);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        let mut reader = serde_json::Deserializer::from_str(&self.stdout);
        reader.disable_recursion_limit();
        let document = Value::deserialize(&mut reader)
            .unwrap_or_else(|error| panic!("{error}:\n{}", self.output()));
        reader
            .end()
            .expect("stdout holds one document and nothing else");
        document
    }
}

#[derive(Debug)]
pub struct Process {
    pub id: u32,
    pub command: String,
}

/// Those that work inside `folder`, or whose command line names `temporary`.
pub fn processes_in(folder: &Path, temporary: &Path) -> Vec<Process> {
    let describe = |entry: fs::DirEntry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let command = fs::read_to_string(entry.path().join("cmdline"))
            .ok()?
            .replace('\0', " ");
        let works_here =
            fs::read_link(entry.path().join("cwd")).is_ok_and(|cwd| cwd.starts_with(folder));
        (works_here || command.contains(temporary.to_str()?)).then_some(Process { id, command })
    };
    fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(describe)
        .collect()
}

pub fn send(id: u32, signal: Signal) {
    rustix::process::kill_process(
        rustix::process::Pid::from_raw(id.cast_signed()).unwrap(),
        signal,
    )
    .unwrap();
}

/// The end of a process that is not our child gives no event, so it is polled for.
pub fn eventually(mut holds: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + Duration::from_secs(20);
    while !holds() {
        if Instant::now() > deadline {
            return false;
        }
        thread::park_timeout(Duration::from_millis(20));
    }
    true
}
