//! A child process with all its descendants, and the end of their output.

use std::{collections::VecDeque, io, process::Stdio, time::Duration};

use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader},
    process::{Child, Command},
    sync::watch,
    time::{Instant, timeout, timeout_at},
};

use super::platform::Descendants;

const KEPT_LINES: usize = 40;
const LONGEST_LINE: u64 = 16 << 10;
const EXIT_PATIENCE: Duration = Duration::from_secs(5);

/// A child and all that it starts, which end together.
pub struct ProcessGroup {
    pub child: Child,
    descendants: Option<Descendants>,
    /// Until when helpers that left the group are waited for. It is set by the kill.
    exit_deadline: Option<Instant>,
    /// Its senders go when the last descendant lets go of the output.
    output: watch::Receiver<VecDeque<String>>,
}

/// What becomes of a child's input and output.
#[derive(PartialEq)]
pub enum Streams {
    /// No input; both outputs are logged.
    Logged,
    /// Input and output are the caller's to use; only errors are logged.
    Piped,
}

impl ProcessGroup {
    pub fn spawn(mut command: Command, streams: Streams) -> io::Result<Self> {
        let input = if streams == Streams::Piped {
            Stdio::piped()
        } else {
            Stdio::null()
        };
        command
            .stdin(input)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        let (mut child, descendants) = Descendants::spawn(&mut command)?;
        let (lines, output) = watch::channel(VecDeque::new());
        if let Some(stdout) = child.stdout.take_if(|_| streams == Streams::Logged) {
            tokio::spawn(keep_tail(stdout, lines.clone()));
        }
        if let Some(stderr) = child.stderr.take() {
            tokio::spawn(keep_tail(stderr, lines));
        }
        Ok(Self {
            child,
            descendants: Some(descendants),
            exit_deadline: None,
            output,
        })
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
        if let Some(descendants) = &self.descendants {
            descendants.ask_to_end();
            let _ = timeout(grace, self.ended()).await;
        }
        self.kill().await;
    }

    /// A signal may interrupt this at any point. Only the kill is done once: every call waits for
    /// the helpers.
    pub async fn kill(&mut self) {
        if let Some(descendants) = self.descendants.take() {
            descendants.kill();
        }
        let deadline = *self
            .exit_deadline
            .get_or_insert(Instant::now() + EXIT_PATIENCE);
        let _ = timeout_at(deadline, self.ended()).await;
        let _ = self.child.wait().await;
    }
}

async fn keep_tail(stream: impl AsyncRead + Unpin, lines: watch::Sender<VecDeque<String>>) {
    let mut stream = BufReader::new(stream);
    let mut line = Vec::new();
    while (&mut stream)
        .take(LONGEST_LINE)
        .read_until(b'\n', &mut line)
        .await
        .is_ok_and(|read| read > 0)
    {
        lines.send_modify(|lines| {
            if lines.len() == KEPT_LINES {
                lines.pop_front();
            }
            lines.push_back(String::from_utf8_lossy(&line).trim_end().to_owned());
        });
        line.clear();
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use futures_util::FutureExt;

    use super::*;
    use crate::system::platform::shell;

    #[tokio::test]
    async fn a_kill_that_was_interrupted_still_waits_for_the_helpers() {
        // The helper is in a session of its own, and ends only when its input does.
        let mut group = ProcessGroup::spawn(
            shell("exec 3<&0; setsid sh -c 'echo ready >&2; cat <&3; echo last >&2' & wait"),
            Streams::Piped,
        )
        .unwrap();
        let input = group.child.stdin.take();
        group.output.clone().changed().await.unwrap();
        for _ in 0..3 {
            assert!(group.kill().now_or_never().is_none());
        }
        drop(input);
        group.kill().await;
        assert_eq!(group.output(), ["ready", "last"]);
    }
}
