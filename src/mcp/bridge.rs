//! One running bridge, and the MCP client that talks to it.

use std::{
    cell::{OnceCell, RefCell},
    sync::Arc,
};

use rmcp::{
    ClientHandler, RoleClient, ServiceError, ServiceExt,
    model::CallToolRequestParams,
    service::{NotificationContext, RunningService},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::{
    sync::{Mutex, Notify},
    time::timeout,
};

use super::{
    journal::Journal,
    reply::Reply,
    setup::{BridgeOptions, START_HELP, write_config},
    unsupported,
};
use crate::{
    browser::START_PATIENCE,
    model::{AgentView, Failure, FailureKind, Fallible, Launch, Mode, Observation, Profile, text},
    system::{ProcessGroup, Scratch, Streams},
};

const STOP_GRACE: std::time::Duration = std::time::Duration::from_secs(2);

struct Client(Arc<Notify>);

impl ClientHandler for Client {
    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.notify_waiters();
    }
}

#[derive(Default)]
pub(super) struct Known {
    pub journal: Journal,
    pub observation: Observation,
    pub events_taken: usize,
    /// The bridge's last `tools/list`: the page's tools, and how many others.
    pub page_tools: Vec<AgentView>,
    pub own_tools: usize,
    /// The call that `begin_call` has prepared.
    pub call: Option<(String, Value)>,
}

pub struct Bridge {
    pub(super) mode: Mode,
    pub(super) known: RefCell<Known>,
    pub(super) list_changed: Arc<Notify>,
    client: OnceCell<RunningService<RoleClient, Client>>,
    process: Mutex<ProcessGroup>,
    _folder: Scratch,
}

impl Bridge {
    pub fn spawn(options: &BridgeOptions, launch: &Launch, profile: &Profile) -> Fallible<Self> {
        if !profile.stubs.is_empty() {
            return Err(unsupported("the key `stubs`"));
        }
        let folder = Scratch::new()?;
        let mut command = options.command();
        command.arg("--config").arg(write_config(folder.path(), launch, profile)?).envs(folder.browser_environment());
        let process = ProcessGroup::spawn(command, Streams::Piped).map_err(|error| options.not_started(error))?;
        Ok(Self {
            mode: launch.mode,
            known: RefCell::default(),
            list_changed: Arc::default(),
            client: OnceCell::new(),
            process: Mutex::new(process),
            _folder: folder,
        })
    }

    /// Also has it start its browser, so that no step's time is spent on that.
    pub async fn connect(&self) -> Fallible {
        let streams = {
            let child = &mut self.process.lock().await.child;
            child.stdout.take().zip(child.stdin.take()).expect("the streams are piped")
        };
        let start = async {
            match Client(self.list_changed.clone()).serve(streams).await {
                Ok(client) => drop(self.client.set(client)),
                Err(error) => return Err(self.lost(&error).await),
            }
            let reply = self.exchange("browser_snapshot", json!({})).await?;
            let refusal = || Failure::environment(format!("the bridge could not start the browser: {}", reply.error()));
            if reply.is_error {
                Err(refusal().with_help("`webmcp-kit doctor` tries the browser alone"))
            } else {
                Ok(())
            }
        };
        match timeout(START_PATIENCE, start).await {
            Ok(started) => started,
            Err(_) => Err(self.lost(&"it gave no answer").await),
        }
    }

    pub async fn stop(&self) {
        self.process.lock().await.terminate(STOP_GRACE).await;
    }

    async fn lost(&self, cause: &dyn std::fmt::Display) -> Failure {
        self.stop().await;
        Failure::environment(format!("the bridge died: {cause}"))
            .with_details(self.process.lock().await.output())
            .with_help(START_HELP)
    }

    fn client(&self) -> &RunningService<RoleClient, Client> {
        self.client.get().expect("the bridge is connected before it is used")
    }

    /// Calls one of the bridge's tools. An error that the tool reports is still a reply.
    pub(super) async fn request(&self, tool: &str, arguments: Value) -> Fallible<Reply> {
        self.attempt(tool, arguments).await?.ok_or_else(|| {
            Failure::new(FailureKind::FrameGone, "a tab closed before the bridge could answer")
                .with_help("let a tool answer before its page closes")
        })
    }

    /// For a tool that does nothing to the page, and so can be asked again.
    pub(super) async fn query_tool(&self, tool: &str, arguments: Value) -> Fallible<Reply> {
        match self.attempt(tool, arguments.clone()).await? {
            Some(reply) => reply.checked(),
            None => self.request(tool, arguments).await?.checked(),
        }
    }

    /// For an input event, which is never repeated, and may well be what closed a tab.
    pub(super) async fn send_input(&self, tool: &str, arguments: Value) -> Fallible {
        self.attempt(tool, arguments).await?.map_or(Ok(()), |reply| reply.checked().map(drop))
    }

    /// Each reply describes every tab, so there is none if any tab closes meanwhile.
    async fn attempt(&self, tool: &str, arguments: Value) -> Fallible<Option<Reply>> {
        let reply = self.exchange(tool, arguments).await?;
        if !reply.says_closed() {
            return Ok(Some(reply));
        }
        let tabs = self.exchange("browser_tabs", json!({"action": "list"})).await?;
        if tabs.is_error { Err(Failure::browser_died()) } else { Ok(None) }
    }

    async fn exchange(&self, tool: &str, arguments: Value) -> Fallible<Reply> {
        let call = CallToolRequestParams::new(tool.to_owned())
            .with_arguments(arguments.as_object().cloned().unwrap_or_default());
        let result = match self.client().call_tool(call).await {
            Ok(result) => json!(result),
            Err(ServiceError::McpError(error)) => {
                return Ok(Reply { text: error.message.into(), is_error: true, image: None });
            }
            Err(error) => return Err(self.lost(&error).await),
        };
        let parts = |key: &'static str| {
            result["content"].as_array().into_iter().flatten().filter_map(move |part| part[key].as_str())
        };
        let reply = Reply {
            text: parts("text").collect(),
            is_error: result["isError"] == true,
            image: parts("data").next().map(String::from),
        };
        match reply.section("Modal state") {
            Some(modal) => Err(unsupported("a dialog").with_details([modal.into()])),
            None => Ok(reply),
        }
    }

    /// Calls one of the functions that `journal.cjs` offers.
    pub(super) async fn ask_journal<T: DeserializeOwned>(&self, function: &str, argument: Value) -> Fallible<T> {
        let code = format!("page => page.webmcpKit.{function}({argument})");
        let reply = self.query_tool("browser_run_code_unsafe", json!({"code": code})).await?;
        crate::cdp::parse_foreign(reply.section("Result").unwrap_or_default()).map_err(|error| {
            Failure::new(
                FailureKind::Unruly,
                format!(
                    "the bridge's account of the page could not be read ({error}): {}",
                    text::shorten(&reply.text, 300)
                ),
            )
        })
    }

    /// With `patience`, it lets the page settle first.
    pub(super) async fn read_journal(&self, patience: Option<std::time::Duration>) -> Fallible {
        let mut journal: Journal =
            self.ask_journal("read", json!(patience.map(|patience| patience.as_millis()))).await?;
        let mut known = self.known.borrow_mut();
        known.observation = journal.take_observation();
        known.journal = journal;
        Ok(())
    }

    /// The bridge looks at the page's tools only when it takes a snapshot.
    pub(super) async fn refresh_tools(&self) -> Fallible {
        self.query_tool("browser_snapshot", json!({})).await?;
        let listed = match self.client().list_all_tools().await {
            Ok(listed) => listed,
            Err(error) => return Err(self.lost(&error).await),
        };
        let (page, own): (Vec<_>, Vec<_>) = listed.into_iter().partition(|tool| tool.name.starts_with("webmcp_"));
        let view = |tool: rmcp::model::Tool| {
            let hints = tool.annotations.unwrap_or_default();
            AgentView {
                name: tool.name.into(),
                description: tool.description.unwrap_or_default().into(),
                read_only_hint: hints.read_only_hint == Some(true),
                destructive_hint: hints.destructive_hint != Some(false),
            }
        };
        let mut known = self.known.borrow_mut();
        (known.page_tools, known.own_tools) = (page.into_iter().map(view).collect(), own.len());
        Ok(())
    }
}
