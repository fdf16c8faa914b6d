//! One running bridge, and the MCP client that talks to it over its standard streams.

use std::{cell::OnceCell, io, time::Duration};

use rmcp::{
    RoleClient, ServiceError, ServiceExt, model::CallToolRequestParams, service::RunningService,
};
use serde_json::{Value, json};
use tokio::{process::Command, sync::Mutex, task::JoinHandle, time::timeout};
use tracing::{debug, trace};

use super::options::START_HELP;
use crate::{
    browser::START_PATIENCE,
    model::{AgentView, Failure, Fallible, items_of},
    system::{ProcessGroup, Scratch, Streams},
};

const STOP_GRACE: Duration = Duration::from_secs(2);

/// What one of the bridge's tools answered. An error that the tool reports is still a reply.
#[derive(Debug, Clone, Default)]
pub struct Reply {
    pub text: String,
    pub is_error: bool,
}

/// The MCP connection to a bridge's process.
pub struct McpClient {
    service: OnceCell<RunningService<RoleClient, ()>>,
    process: Mutex<ProcessGroup>,
    _folder: Scratch,
}

/// A request that is on its way. Its error says why the bridge could not be reached.
pub type Sent = JoinHandle<Result<Reply, String>>;

impl McpClient {
    /// `folder` holds whatever the bridge reads or writes, and goes when it does.
    pub fn spawn(mut command: Command, folder: Scratch) -> io::Result<Self> {
        command.envs(folder.browser_environment());
        Ok(Self {
            service: OnceCell::new(),
            process: Mutex::new(ProcessGroup::spawn(command, Streams::Piped)?),
            _folder: folder,
        })
    }

    pub async fn connect(&self) -> Fallible {
        let streams = {
            let child = &mut self.process.lock().await.child;
            child
                .stdout
                .take()
                .zip(child.stdin.take())
                .expect("the streams are piped, and taken only here")
        };
        match timeout(START_PATIENCE, ().serve(streams)).await {
            Ok(Ok(service)) => drop(self.service.set(service)),
            Ok(Err(error)) => return Err(self.lost(&error.to_string()).await),
            Err(_) => return Err(self.lost("it gave no answer").await),
        }
        Ok(())
    }

    pub async fn stop(&self) {
        self.process.lock().await.terminate(STOP_GRACE).await;
    }

    async fn lost(&self, cause: &str) -> Failure {
        self.stop().await;
        Failure::environment(format!("the bridge died: {cause}"))
            .with_details(self.process.lock().await.output())
            .with_help(START_HELP)
    }

    fn service(&self) -> &RunningService<RoleClient, ()> {
        self.service
            .get()
            .expect("the bridge is connected before it is used")
    }

    /// Sends at once, so that the steps can go on while a call is pending.
    pub fn send(&self, tool: &str, arguments: Value) -> Sent {
        debug!("asking the bridge for {tool}");
        let call = CallToolRequestParams::new(tool.to_owned())
            .with_arguments(arguments.as_object().cloned().unwrap_or_default());
        let peer = self.service().peer().clone();
        tokio::spawn(async move {
            let result = match peer.call_tool(call).await {
                Ok(result) => json!(result),
                Err(ServiceError::McpError(error)) => {
                    return Ok(Reply {
                        text: error.message.into(),
                        is_error: true,
                    });
                }
                Err(error) => return Err(error.to_string()),
            };
            let text: String = items_of(&result["content"])
                .iter()
                .filter_map(|part| part["text"].as_str())
                .collect();
            trace!("the bridge answered: {text}");
            Ok(Reply {
                text,
                is_error: result["isError"] == true,
            })
        })
    }

    pub async fn receive(&self, sent: &mut Sent) -> Fallible<Reply> {
        match sent.await.unwrap_or_else(|error| Err(error.to_string())) {
            Ok(reply) => Ok(reply),
            Err(cause) => Err(self.lost(&cause).await),
        }
    }

    pub async fn request(&self, tool: &str, arguments: Value) -> Fallible<Reply> {
        self.receive(&mut self.send(tool, arguments)).await
    }

    /// Its `tools/list`.
    pub async fn list_tools(&self) -> Fallible<Vec<AgentView>> {
        let listed = match self.service().list_all_tools().await {
            Ok(listed) => listed,
            Err(error) => return Err(self.lost(&error.to_string()).await),
        };
        let view = |tool: rmcp::model::Tool| {
            let hints = tool.annotations.unwrap_or_default();
            AgentView {
                name: tool.name.into(),
                description: tool.description.unwrap_or_default().into(),
                read_only_hint: hints.read_only_hint == Some(true),
                destructive_hint: hints.destructive_hint != Some(false),
                listed_schema: Some(json!(*tool.input_schema)),
            }
        };
        Ok(listed.into_iter().map(view).collect())
    }
}
