use std::{
    collections::VecDeque,
    io,
    os::fd::OwnedFd,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    net::unix::pipe,
    process::{Child, Command},
    sync::watch,
    time::timeout,
};

const KEPT_LINES: usize = 40;
const LONGEST_LINE: u64 = 2000;
const EXIT_PATIENCE: Duration = Duration::from_secs(5);

/// Kills the group when its input closes, which happens even if this process gets SIGKILL.
const WATCHDOG: &str = r#"read -r _; kill -s KILL -- "-$1""#;

/// A child and all its descendants, with the end of their output.
pub struct ProcessGroup {
    pub child: Child,
    id: Pid,
    watchdog: Child,
    /// Its sender goes when the last descendant lets go of the output pipe.
    output: watch::Receiver<VecDeque<String>>,
}

#[derive(PartialEq)]
pub enum Streams {
    /// No input; both outputs are logged.
    Logged,
    /// Input and output are the caller's to use; only errors are logged.
    Piped,
}

impl ProcessGroup {
    pub fn spawn(mut command: Command, streams: Streams) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        match streams {
            Streams::Logged => command.stdin(Stdio::null()).stdout(writer.try_clone()?),
            Streams::Piped => command.stdin(Stdio::piped()).stdout(Stdio::piped()),
        };
        let child = command.stderr(writer).process_group(0).kill_on_drop(true).spawn()?;
        let id = child.id().and_then(|id| Pid::from_raw(id.cast_signed())).ok_or(io::ErrorKind::NotFound)?;
        let watchdog = Command::new("/bin/sh")
            .args(["-c", WATCHDOG, "watchdog", &id.to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let (lines, output) = watch::channel(VecDeque::new());
        tokio::spawn(keep_tail(pipe::Receiver::from_owned_fd(OwnedFd::from(reader))?, lines));
        Ok(Self { child, id, watchdog, output })
    }

    pub fn output(&self) -> Vec<String> {
        self.output.borrow().iter().cloned().collect()
    }

    /// Resolves when no process holds the output any more.
    pub async fn ended(&self) {
        let mut output = self.output.clone();
        while output.changed().await.is_ok() {}
    }

    /// Asks the group to end, and kills what is left after `grace`.
    pub async fn terminate(&mut self, grace: Duration) {
        let _ = kill_process_group(self.id, Signal::TERM);
        let _ = timeout(grace, self.ended()).await;
        self.kill().await;
    }

    pub async fn kill(&mut self) -> Option<ExitStatus> {
        if self.watchdog.id().is_some() {
            let _ = kill_process_group(self.id, Signal::KILL);
            let _ = timeout(EXIT_PATIENCE, self.ended()).await;
            // Last, so that after an interrupted call the next one waits too.
            let _ = self.watchdog.kill().await;
        }
        self.child.wait().await.ok()
    }
}

async fn keep_tail(pipe: pipe::Receiver, lines: watch::Sender<VecDeque<String>>) {
    let mut pipe = BufReader::new(pipe);
    let mut line = Vec::new();
    while (&mut pipe).take(LONGEST_LINE).read_until(b'\n', &mut line).await.is_ok_and(|read| read > 0) {
        lines.send_modify(|lines| {
            if lines.len() == KEPT_LINES {
                lines.pop_front();
            }
            lines.push_back(String::from_utf8_lossy(&line).trim_end().to_owned());
        });
        line.clear();
    }
}
