//! A site that a command starts.

use std::{net::Ipv4Addr, path::Path, time::Duration};

use tokio::{
    net::{TcpListener, TcpStream},
    time::{Instant, timeout, timeout_at},
};
use tracing::debug;
use url::Url;

use crate::{
    model::{Failure, Fallible},
    system::{ProcessGroup, Streams, http_client, platform},
};

const START_PATIENCE: Duration = Duration::from_secs(120);
/// A port gives no event when it opens.
const KNOCK_INTERVAL: Duration = Duration::from_millis(25);
const EXIT_PATIENCE: Duration = Duration::from_secs(1);
const STOP_GRACE: Duration = Duration::from_secs(2);

/// The user's own server, started from `command` and stopped with the harness.
pub struct DevServer {
    pub url: Url,
    command: String,
    process: ProcessGroup,
}

impl DevServer {
    pub async fn spawn(command: &str, url: &Url, folder: &Path) -> Fallible<Self> {
        let cannot_start =
            |error| Failure::environment(format!("cannot start `{command}`: {error}"));
        let mut url = url.clone();
        let mut shell = platform::shell(command);
        shell
            .current_dir(folder)
            .env("BROWSER", "none")
            .env("NO_COLOR", "1");
        if url.port() == Some(0) {
            let free = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
                .await
                .and_then(|probe| probe.local_addr())
                .map_err(cannot_start)?;
            let _ = url.set_port(Some(free.port()));
            shell.env("PORT", free.port().to_string());
        } else if is_taken(&url).await {
            return Err(Failure::environment(format!(
                "something already answers at {url}, so `{command}` would not be what is tested"
            ))
            .with_help("stop it, test it as it is with --url, or use port 0 and $PORT"));
        }
        let process = ProcessGroup::spawn(shell, Streams::Logged).map_err(cannot_start)?;
        Ok(Self {
            url,
            command: command.into(),
            process,
        })
    }

    /// Many servers open their port first and compile afterwards, so only an answer below 500 means
    /// ready.
    pub async fn ready(&mut self) -> Fallible {
        debug!("waiting for `{}` to answer at {}", self.command, self.url);
        let (client, deadline) = (http_client(&self.url)?, Instant::now() + START_PATIENCE);
        let mut last_status = None;
        while Instant::now() < deadline {
            let answer = tokio::select! {
                answer = timeout_at(deadline, client.get(self.url.clone()).header("accept", "text/html,*/*").send()) => answer.ok().and_then(Result::ok),
                () = self.process.ended(), if self.process.child.id().is_some() => None,
            };
            last_status = answer
                .map(|answer| answer.status().as_u16())
                .or(last_status);
            if last_status.is_some_and(|status| status < 500) {
                return Ok(());
            }
            let _ = timeout(KNOCK_INTERVAL, self.process.ended()).await;
            self.check_alive().await?;
        }
        let last = last_status
            .map(|status| format!("; its last answer was HTTP {status}"))
            .unwrap_or_default();
        Err(self.failure(&format!(
            "did not answer at {} within {}s{last}",
            self.url,
            START_PATIENCE.as_secs()
        )))
    }

    /// A server that dies breaks its connections a moment before the system reports its end.
    pub async fn await_exit(&mut self) {
        if timeout(EXIT_PATIENCE, self.process.ended()).await.is_ok() {
            _ = timeout(EXIT_PATIENCE, self.process.child.wait()).await;
        }
    }

    pub async fn check_alive(&mut self) -> Fallible {
        let Ok(Some(status)) = self.process.child.try_wait() else {
            return Ok(());
        };
        // A command may leave its server in the background, and then its output stays open.
        if status.success() && timeout(KNOCK_INTERVAL, self.process.ended()).await.is_err() {
            return Ok(());
        }
        self.process.kill().await;
        Err(self.failure(&format!("ended ({status})")))
    }

    fn failure(&self, what: &str) -> Failure {
        Failure::environment(format!("the dev server `{}` {what}", self.command))
            .with_details(self.process.output())
            .with_help("run the command by hand, and check that it serves the site's `url`")
    }

    pub async fn stop(&mut self) {
        self.process.terminate(STOP_GRACE).await;
    }
}

async fn is_taken(url: &Url) -> bool {
    let addresses = url.socket_addrs(|| None).unwrap_or_default();
    timeout(
        Duration::from_secs(1),
        TcpStream::connect(addresses.as_slice()),
    )
    .await
    .is_ok_and(|connected| connected.is_ok())
}
