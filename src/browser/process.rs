//! One running browser, which hands each run a fresh context.

use std::{
    collections::HashMap,
    fmt, fs, io,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use serde_json::json;
use tokio::{process::Command, sync::watch, time::timeout};
use tracing::debug;

use super::{
    cookies::set_cookies,
    listener::attach,
    page::Page,
    permissions::{allow_copying, grant_permissions},
    state::{PageState, Shared},
};
use crate::{
    cdp::{
        Connection, Incoming, Session,
        commands::{
            Runtime, {self},
        },
        events::Attached,
    },
    driver::{Launch, Profile},
    model::{Failure, Fallible, Mode, parse_deep},
    system::{ProcessGroup, Scratch, Streams, platform},
};

pub const START_PATIENCE: Duration = Duration::from_secs(60);
const OUR_ARGS: [&str; 7] = [
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--site-per-process",
    "--disable-component-update",
    "--disable-field-trial-config",
    "--disable-quic",
    "--mute-audio",
];
const SANDBOX_HELP: &str = "its sandbox could not start. Name a browser that this machine lets \
                            use one, with --browser PATH or CHROME_BIN (on Ubuntu 24.04, \
                            /opt/google/chrome/chrome has an AppArmor profile); or allow it with \
                            `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`; or pass \
                            --no-sandbox if you trust the pages";

/// The state of each run, by the id of its browser context.
type Contexts = Arc<Mutex<HashMap<String, Weak<Shared>>>>;

/// A running Chromium, which many runs share.
pub struct Browser {
    mode: Mode,
    is_headed: bool,
    connection: Connection,
    contexts: Contexts,
    process: tokio::sync::Mutex<ProcessGroup>,
    profile: Scratch,
}

impl Browser {
    /// Apart from `connect`, so that a browser whose start is interrupted has an owner to stop it.
    pub fn spawn(launch: &Launch) -> Fallible<Self> {
        debug!(
            "starting {} for mode {}",
            launch.executable.display(),
            launch.mode
        );
        let profile = Scratch::new()?;
        let (process, connection) =
            spawn(launch, &profile).map_err(|error| not_started(launch, error))?;
        Ok(Self {
            mode: launch.mode,
            connection,
            is_headed: launch.headed,
            contexts: Contexts::default(),
            process: process.into(),
            profile,
        })
    }

    /// Waits for the browser to answer, and gives its version.
    pub async fn connect(&self, launch: &Launch) -> Fallible<String> {
        let session = self.connection.browser();
        let version = session.send(commands::Browser::GetVersion(None));
        let contexts = self.contexts.clone();
        session.listen(move |browser, incoming| route_new_target(&contexts, browser, incoming));
        let filter =
            json!([{"type": "page"}, {"type": "shared_worker"}, {"type": "service_worker"}]);
        session.post(commands::AutoAttach {
            auto_attach: true,
            wait_for_debugger_on_start: true,
            flatten: true,
            filter,
        });
        let cause = match timeout(START_PATIENCE, version).await {
            Ok(Ok(reply)) => {
                return Ok(format!(
                    "Chromium {}",
                    reply.product.rsplit('/').next().unwrap_or_default()
                ));
            }
            Ok(Err(_)) => "it ended without speaking the DevTools protocol".to_owned(),
            Err(_) => format!("it gave no answer in {}s", START_PATIENCE.as_secs()),
        };
        self.stop().await;
        let output = self.process.lock().await.output();
        let help = if output
            .iter()
            .any(|line| line.to_lowercase().contains("sandbox"))
        {
            SANDBOX_HELP
        } else if launch.headed {
            "--headed needs a display"
        } else {
            "check that it is Chromium or Chrome, or name another with --browser PATH"
        };
        Err(not_started(launch, cause)
            .with_details(output)
            .with_help(help))
    }

    /// The address for a bridge. The browser must have been started with a debugging port, and have
    /// opened a page since.
    pub fn websocket_endpoint(&self) -> Fallible<String> {
        let written =
            fs::read_to_string(self.profile.path().join("DevToolsActivePort")).unwrap_or_default();
        let (port, path) = written.split_once('\n').ok_or_else(|| {
            Failure::environment("the browser opened no debugging port for the bridge")
        })?;
        Ok(format!("ws://127.0.0.1:{port}{}", path.trim()))
    }

    pub fn is_alive(&self) -> bool {
        !self.connection.is_closed()
    }

    /// A page in a context of its own.
    pub async fn new_page(&self, profile: &Profile) -> Fallible<Page> {
        let browser = self.connection.browser();
        let context_id = browser
            .send(commands::CreateContext {})
            .await?
            .browser_context_id;
        let shared = Arc::new(Shared {
            state: watch::Sender::new(PageState::default()),
            profile: profile.clone(),
            is_watched: self.is_headed,
        });
        if let Ok(mut contexts) = self.contexts.lock() {
            contexts.retain(|_, shared| shared.strong_count() > 0);
            contexts.insert(context_id.clone(), Arc::downgrade(&shared));
        }
        let page = Page {
            mode: self.mode,
            shared,
            browser: browser.clone(),
            context_id: context_id.clone(),
        };
        let target = browser.send(commands::CreateTarget {
            url: "about:blank",
            browser_context_id: Some(context_id.clone()),
            hidden: None,
        });
        browser.post(commands::SetDownloads {
            behavior: "deny",
            browser_context_id: context_id.clone(),
        });
        prepare_context(&browser, &context_id, profile).await?;
        target.await?;
        page.until(|state| state.tabs.first().map(drop)).await?;
        // Once this is answered, so is everything that prepared the tab.
        let barrier = commands::Evaluate {
            expression: "0".into(),
            context_id: None,
            return_by_value: true,
            await_promise: false,
        };
        page.guarded(page.session()?.send(barrier)).await?;
        if !profile.storage.origins.is_empty() {
            page.fill_storage(&profile.storage.origins).await?;
        }
        Ok(page)
    }

    /// Nothing in the profile is worth saving, so there is no polite shutdown to wait for.
    pub async fn stop(&self) {
        self.process.lock().await.kill().await;
    }
}

async fn prepare_context(browser: &Session, context_id: &str, profile: &Profile) -> Fallible {
    if profile.permissions.is_empty() {
        allow_copying(browser, context_id);
    } else {
        grant_permissions(browser, context_id, &profile.permissions).await?;
    }
    set_cookies(browser, context_id, &profile.storage.cookies).await
}

/// Tabs, popups, shared workers and service workers all begin paused, and belong to the run whose
/// context they are in.
fn route_new_target(contexts: &Contexts, browser: &Session, incoming: Incoming<'_>) {
    let Incoming::Event {
        method: "Target.attachedToTarget",
        params,
    } = incoming
    else {
        return;
    };
    let Ok(attached) = parse_deep::<Attached>(params) else {
        return;
    };
    let owner = contexts.lock().ok().and_then(|contexts| {
        contexts
            .get(&attached.target_info.browser_context_id)?
            .upgrade()
    });
    match owner {
        Some(shared) => shared
            .state
            .send_modify(|state| attach(state, &shared, browser, attached)),
        None => browser
            .sibling(attached.session_id)
            .post(Runtime::RunIfWaitingForDebugger(None)),
    }
}

pub fn is_sandbox_failure(failure: &Failure) -> bool {
    failure.help.as_deref() == Some(SANDBOX_HELP)
}

fn not_started(launch: &Launch, cause: impl fmt::Display) -> Failure {
    Failure::environment(format!(
        "{} did not start: {cause}",
        launch.executable.display()
    ))
}

fn spawn(launch: &Launch, profile: &Scratch) -> io::Result<(ProcessGroup, Connection)> {
    let baseline = headless_chrome::browser::DEFAULT_ARGS
        .iter()
        .filter(|arg| !arg.contains("-features="));
    let mut command = Command::new(&launch.executable);
    command
        .args(baseline)
        .args(OUR_ARGS)
        .arg(format!("--user-data-dir={}", profile.path().display()));
    if !launch.headed {
        command.args(["--headless", "--disable-gpu", "--hide-scrollbars"]);
    }
    if !launch.sandbox {
        command.arg("--no-sandbox");
    }
    command
        .args(&launch.args)
        .envs(profile.browser_environment());
    let (sender, receiver, _browsers_ends) = platform::devtools_pipe(&mut command)?;
    Ok((
        ProcessGroup::spawn(command, Streams::Logged)?,
        Connection::new(sender, receiver),
    ))
}
