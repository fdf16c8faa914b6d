//! Linux and macOS. `windows.rs` offers the same names.

use std::{
    fs, io,
    os::{
        fd::OwnedFd,
        unix::fs::{MetadataExt, PermissionsExt},
    },
    process::Stdio,
};

use command_fds::{CommandFdExt, FdMapping};
use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::unix::pipe,
    process::{Child, Command},
    signal::unix::{SignalKind, signal},
};

use crate::model::exit;

/// Kills the group when its input closes, which happens even if this process gets SIGKILL.
const WATCHDOG: &str = r#"read -r _; kill -s KILL -- "-$1""#;

/// A child's descendants, which end with it and never outlive this process.
pub struct Descendants {
    group: Pid,
    _watchdog: Child,
}

impl Descendants {
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let child = command.process_group(0).spawn()?;
        let group = child
            .id()
            .and_then(|id| Pid::from_raw(id.cast_signed()))
            .ok_or(io::ErrorKind::NotFound)?;
        let watchdog = Command::new("/bin/sh")
            .args(["-c", WATCHDOG, "watchdog", &group.to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        Ok((
            child,
            Self {
                group,
                _watchdog: watchdog,
            },
        ))
    }

    pub fn ask_to_end(&self) {
        let _ = kill_process_group(self.group, Signal::TERM);
    }

    pub fn kill(mut self) {
        let _ = kill_process_group(self.group, Signal::KILL);
        let _ = self._watchdog.start_kill();
    }
}

/// Gives the browser the two ends of its DevTools pipe, as descriptors 3 and 4, and returns ours.
pub fn devtools_pipe(
    command: &mut Command,
) -> io::Result<(
    impl AsyncWrite + Unpin + Send + use<>,
    impl AsyncRead + Unpin + Send + use<>,
    impl Sized + use<>,
)> {
    let (browser_reads, we_write) = io::pipe()?;
    let (we_read, browser_writes) = io::pipe()?;
    let descriptors = [
        (OwnedFd::from(browser_reads), 3),
        (OwnedFd::from(browser_writes), 4),
    ];
    let mappings = descriptors.map(|(parent_fd, child_fd)| FdMapping {
        parent_fd,
        child_fd,
    });
    command
        .fd_mappings(mappings.into())
        .map_err(io::Error::other)?;
    Ok((
        pipe::Sender::from_owned_fd(we_write.into())?,
        pipe::Receiver::from_owned_fd(we_read.into())?,
        (),
    ))
}

pub fn shell(line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]);
    command
}

/// How a shell line reads an environment variable as one word.
pub fn shell_variable(name: &str) -> String {
    format!("\"${{{name}}}\"")
}

/// Listens from this moment on, and resolves to the exit code of the first signal that asks the
/// process to end.
pub fn stop_signal() -> io::Result<impl Future<Output = u8>> {
    let (mut interrupt, mut terminate) = (
        signal(SignalKind::interrupt())?,
        signal(SignalKind::terminate())?,
    );
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => exit::INTERRUPTED,
            _ = terminate.recv() => exit::TERMINATED,
        }
    })
}

/// Chromium's sandbox refuses to start for root.
pub fn is_root() -> bool {
    geteuid().is_root()
}

pub fn is_ours(file: &fs::Metadata) -> bool {
    file.uid() == geteuid().as_raw()
}

pub fn set_mode(builder: &mut tempfile::Builder, mode: u32) {
    builder.permissions(fs::Permissions::from_mode(mode));
}
