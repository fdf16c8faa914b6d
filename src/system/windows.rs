//! Windows. `unix.rs` offers the same names. This file compiles, and has not been run.

use std::{
    fs, io,
    os::windows::io::{AsRawHandle, OwnedHandle},
};

use interprocess::{
    os::windows::unnamed_pipe::CreationOptions,
    unnamed_pipe::{Recver, Sender},
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    process::{Child, Command},
    signal::windows::{ctrl_break, ctrl_c},
};
use win32job::{ExtendedLimitInfo, Job};

use crate::model::exit;

/// A child's descendants. Windows ends them when the job's last handle closes, even if this process
/// is killed.
pub struct Descendants(Job);

impl Descendants {
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?;
        let child = command.spawn()?;
        job.assign_process(child.raw_handle().ok_or(io::ErrorKind::NotFound)? as isize)?;
        Ok((child, Self(job)))
    }

    /// A process with no console cannot be asked, so it gets its grace and is then killed.
    pub fn ask_to_end(&self) {}

    pub fn kill(self) {
        drop(self.0);
    }
}

fn inheritable_pipe() -> io::Result<(Sender, Recver)> {
    CreationOptions::default().inheritable(true).create()
}

/// Names the browser's two ends of its DevTools pipe on its command line, and returns ours. The
/// third value keeps the browser's ends open until it has started.
pub fn devtools_pipe(
    command: &mut Command,
) -> io::Result<(
    impl AsyncWrite + Unpin + Send + use<>,
    impl AsyncRead + Unpin + Send + use<>,
    impl Sized + use<>,
)> {
    let (we_write, browser_reads) = inheritable_pipe()?;
    let (browser_writes, we_read) = inheritable_pipe()?;
    let theirs = [
        OwnedHandle::from(browser_reads),
        OwnedHandle::from(browser_writes),
    ];
    let [reads, writes] = theirs
        .each_ref()
        .map(|handle| handle.as_raw_handle() as usize);
    command.arg(format!("--remote-debugging-io-pipes={reads},{writes}"));
    let as_file = |handle: OwnedHandle| tokio::fs::File::from_std(handle.into());
    Ok((as_file(we_write.into()), as_file(we_read.into()), theirs))
}

pub fn shell(line: &str) -> Command {
    let mut command = Command::new("cmd");
    command
        .args(["/d", "/v:on", "/s", "/c"])
        .raw_arg(format!("\"{line}\""));
    command
}

/// How a shell line reads an environment variable as one word. Delayed expansion keeps its value
/// from being parsed.
pub fn shell_variable(name: &str) -> String {
    format!("\"!{name}!\"")
}

/// Listens from this moment on, and resolves to the exit code of the first signal that asks the
/// process to end.
pub fn stop_signal() -> io::Result<impl Future<Output = u8>> {
    let (mut interrupt, mut terminate) = (ctrl_c()?, ctrl_break()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => exit::INTERRUPTED,
            _ = terminate.recv() => exit::TERMINATED,
        }
    })
}

pub fn is_root() -> bool {
    false
}

/// Each user has a temporary folder of their own.
pub fn is_ours(_: &fs::Metadata) -> bool {
    true
}

pub fn set_mode(_: &mut tempfile::Builder, _: u32) {}
