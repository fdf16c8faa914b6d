//! One running browser.

use std::{fmt::Display, io, os::fd::OwnedFd, time::Duration};

use command_fds::{CommandFdExt, FdMapping};
use tokio::{net::unix::pipe, process::Command, sync::Mutex, time::timeout};

use super::Page;
use crate::{
    cdp::{
        self, Connection, Incoming, Session,
        commands::{self, Target},
        events::Attached,
    },
    model::{Failure, Fallible, Launch, Mode, Profile},
    system::{ProcessGroup, Scratch, Streams},
};

pub const START_PATIENCE: Duration = Duration::from_secs(60);
const OUR_ARGS: [&str; 8] = [
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--site-per-process",
    // A restored page announces its tools before its navigation, in no order that can be followed.
    "--disable-back-forward-cache",
    "--disable-component-update",
    "--disable-field-trial-config",
    "--disable-quic",
    "--mute-audio",
];

pub struct Browser {
    mode: Mode,
    connection: Connection,
    process: Mutex<ProcessGroup>,
    _profile: Scratch,
}

impl Browser {
    /// Apart from `connect`, so that a browser whose start is interrupted has an owner to stop it.
    pub fn spawn(launch: &Launch) -> Fallible<Self> {
        let profile = Scratch::new()?;
        let (process, connection) = spawn(launch, &profile).map_err(|error| not_started(launch, error))?;
        Ok(Self { mode: launch.mode, connection, process: Mutex::new(process), _profile: profile })
    }

    /// Waits for the browser to answer, and gives its version.
    pub async fn connect(&self, launch: &Launch) -> Fallible<String> {
        let session = self.connection.browser();
        let version = session.send(commands::Browser::GetVersion(None));
        session.listen(close_popups);
        session.post(Target::SetDiscoverTargets { discover: true, filter: None });
        let cause = match timeout(START_PATIENCE, version).await {
            Ok(Ok(reply)) => return Ok(format!("Chromium {}", reply.product.rsplit('/').next().unwrap_or_default())),
            Ok(Err(_)) => "it ended without speaking the DevTools protocol".to_owned(),
            Err(_) => format!("it gave no answer in {}s", START_PATIENCE.as_secs()),
        };
        self.stop().await;
        let output = self.process.lock().await.output();
        let help = match output.iter().any(|line| line.to_lowercase().contains("sandbox")) {
            true => "this machine allows no browser sandbox; pass --no-sandbox if you trust the pages",
            false if launch.headed => "--headed needs a display",
            false => "check that it is Chromium or Chrome, or name another with --browser PATH",
        };
        Err(not_started(launch, cause).with_details(output).with_help(help))
    }

    pub fn is_alive(&self) -> bool {
        !self.connection.is_closed()
    }

    /// A page in a context of its own.
    pub async fn new_page(&self, profile: &Profile) -> Fallible<Page> {
        Page::open(self.connection.browser(), self.mode, profile).await
    }

    /// Nothing in the profile is worth saving, so there is no polite shutdown to wait for.
    pub async fn stop(&self) {
        self.process.lock().await.kill().await;
    }
}

fn not_started(launch: &Launch, cause: impl Display) -> Failure {
    Failure::environment(format!("{} did not start: {cause}", launch.executable.display()))
}

fn spawn(launch: &Launch, profile: &Scratch) -> io::Result<(ProcessGroup, Connection)> {
    let (browser_reads, we_write) = io::pipe()?;
    let (we_read, browser_writes) = io::pipe()?;
    let baseline = headless_chrome::browser::DEFAULT_ARGS.iter().filter(|arg| !arg.contains("-features="));
    let mut command = Command::new(&launch.executable);
    command.args(baseline).args(OUR_ARGS).arg(format!("--user-data-dir={}", profile.path().display()));
    if !launch.headed {
        command.args(["--headless", "--disable-gpu", "--hide-scrollbars"]);
    }
    if !launch.sandbox {
        command.arg("--no-sandbox");
    }
    command.args(&launch.args).envs(profile.browser_environment());
    let descriptors = [(OwnedFd::from(browser_reads), 3), (OwnedFd::from(browser_writes), 4)];
    let mappings = descriptors.map(|(parent_fd, child_fd)| FdMapping { parent_fd, child_fd });
    command.fd_mappings(mappings.into()).map_err(io::Error::other)?;
    let sender = pipe::Sender::from_owned_fd(we_write.into())?;
    let receiver = pipe::Receiver::from_owned_fd(we_read.into())?;
    Ok((ProcessGroup::spawn(command, Streams::Logged)?, Connection::new(sender, receiver)))
}

/// A popup shares its opener's process, so a dialog or a loop in it would stall the page.
fn close_popups(browser: &Session, incoming: Incoming<'_>) {
    if let Incoming::Event { method: "Target.targetCreated", params } = incoming
        && let Ok(Attached { target_info, .. }) = cdp::parse(params)
        && target_info.r#type == "page"
        && target_info.opener_id.is_some()
    {
        browser.post(Target::CloseTarget { target_id: target_info.target_id });
    }
}
