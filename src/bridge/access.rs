//! Lists and calls one run's tools through a bridge, and compares what the bridge says with what
//! the browser saw.

use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
    fs,
    rc::Rc,
    time::Duration,
};

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout, timeout_at};
use tracing::debug;

use super::{
    client::{McpClient, Reply, Sent},
    devtools::{DEVTOOLS_ARGS, DevTools},
    dialect::{Dialect, Listing},
    options::BridgeOptions,
    playwright::{Playwright, attached_config},
};
use crate::{
    browser::{Page, START_PATIENCE},
    driver::{BridgeInfo, Navigator, ToolAccess, Watcher},
    model::{
        Answer, BridgeKind, CallEnd, Failure, FailureKind, Fallible, Frame, Node, Tool, ToolKind,
        items_of, text,
    },
    system::{Scratch, cannot_write},
};

/// A bridge's answer comes after the browser's, so this is only for a call that never reached the
/// browser's tool.
const BROWSER_GRACE: Duration = Duration::from_millis(250);

/// A running bridge. It serves one run at a time, and any number in turn.
pub struct Bridge {
    kind: BridgeKind,
    client: McpClient,
    dialect: Box<dyn Dialect>,
}

impl Bridge {
    /// Apart from `connect`, so that a bridge whose start is interrupted has an owner to stop it.
    pub fn spawn(options: &BridgeOptions, endpoint: &str) -> Fallible<Self> {
        let folder = Scratch::new()?;
        let mut command = options.command();
        let dialect: Box<dyn Dialect> = match options.kind {
            BridgeKind::Playwright => {
                let config = folder.path().join("config.json");
                let content = attached_config(endpoint, &folder.path().join("output"));
                fs::write(&config, content.to_string())
                    .map_err(|error| cannot_write(&config, &error))?;
                command.arg("--config").arg(config);
                Box::new(Playwright)
            }
            BridgeKind::DevTools => {
                command.args(["--wsEndpoint", endpoint]).args(DEVTOOLS_ARGS);
                Box::new(DevTools::default())
            }
        };
        let client =
            McpClient::spawn(command, folder).map_err(|error| options.not_started(error))?;
        Ok(Self {
            kind: options.kind,
            client,
            dialect,
        })
    }

    pub async fn connect(&self) -> Fallible {
        self.client.connect().await
    }

    pub async fn stop(&self) {
        self.client.stop().await;
    }
}

struct PendingCall {
    tool: Tool,
    sent: Sent,
    /// It came before the browser said that the call had begun.
    early_reply: Option<Reply>,
}

/// A page's tools, listed and called through a bridge while the harness watches the page.
pub struct BridgedTools {
    bridge: Rc<Bridge>,
    page: Rc<Page>,
    /// The id of the tab that the bridge was last pointed at, how many were open then, and whether it was blank. Blank tabs
    /// all look alike, so the bridge is pointed at it again once it has an address.
    selected: RefCell<(String, usize, bool)>,
    /// The last whole listing, with the state of the page that it was made for.
    listing: RefCell<(String, Listing)>,
    pending: RefCell<HashMap<String, PendingCall>>,
}

impl BridgedTools {
    /// The bridge must know the tab before it navigates, or it misses the tools of child frames.
    pub async fn attach(bridge: Rc<Bridge>, page: Rc<Page>) -> Fallible<Self> {
        let tools = Self {
            bridge,
            page,
            selected: RefCell::default(),
            listing: RefCell::default(),
            pending: RefCell::default(),
        };
        let deadline = Instant::now() + START_PATIENCE;
        loop {
            // Each try is a round trip, and the bridge has no event for a new tab.
            match timeout_at(deadline, tools.follow_selected_tab()).await {
                Ok(Ok(())) => return Ok(tools),
                Ok(Err(failure)) if failure.is_worth_retrying() && Instant::now() < deadline => {
                    debug!("{}", failure.message)
                }
                Ok(Err(failure)) if !failure.is_worth_retrying() => return Err(failure),
                _ => {
                    return Err(
                        Failure::environment("the bridge could not attach to the browser")
                            .with_help("-v shows what it says"),
                    );
                }
            }
        }
    }

    /// Whether the bridge can serve another run. It may never get over a call that is still
    /// pending.
    pub fn is_idle(&self) -> bool {
        self.pending
            .borrow()
            .values()
            .all(|call| call.sent.is_finished())
    }

    async fn follow_selected_tab(&self) -> Fallible {
        let tabs = self.page.tabs();
        let wanted = (
            self.page.observation().tab.clone(),
            tabs.len() + self.page.closed_tabs().len(),
            tabs.iter()
                .any(|tab| tab.selected && tab.url == "about:blank"),
        );
        if *self.selected.borrow() == wanted {
            return Ok(());
        }
        let Bridge {
            client, dialect, ..
        } = &*self.bridge;
        // The bridge has its own numbers, so the tab is known by its address, counting from the
        // newest.
        let position = tabs.iter().position(|tab| tab.selected).unwrap_or_default();
        let url = tabs
            .get(position)
            .map(|tab| tab.url.as_str())
            .unwrap_or_default();
        let newer_twins = tabs
            .iter()
            .skip(position + 1)
            .filter(|tab| tab.url == url)
            .count();
        let listed = self.page.guarded(dialect.tabs(client)).await?;
        let tab = listed
            .iter()
            .rev()
            .filter(|(_, other)| other == url)
            .nth(newer_twins);
        let (number, _) = tab.ok_or_else(|| {
            Failure::new(
                FailureKind::FrameGone,
                format!("the bridge does not list the tab at {url}"),
            )
        })?;
        self.page.guarded(dialect.select(client, *number)).await?;
        self.selected.replace(wanted);
        Ok(())
    }

    fn compare(
        &self,
        tool: &Tool,
        told: Option<Answer>,
        in_browser: Option<Answer>,
    ) -> Fallible<Answer> {
        let bridge = self.bridge.kind.title();
        let Some(mut answer) = told else {
            let message = format!(
                "the bridge, {bridge}, lost the answer of `{}`, because the page opened a dialog \
                 during the call",
                tool.name
            );
            return Err(Failure::new(FailureKind::CallFailed, message).with_help(
                "an agent behind this bridge never gets the result; ask the person in the page, \
                 not with `confirm()`, `alert()` or `prompt()`",
            ));
        };
        let Some(in_browser) = in_browser else {
            return Ok(answer);
        };
        answer.bridge_loss = match (&answer.end, &in_browser.end) {
            (CallEnd::Threw(told), CallEnd::Threw(thrown)) if !told.contains(thrown) => {
                Some(format!(
                    "the bridge, {bridge}, lost the message that the browser has: {thrown}. \
                     Return `{{ isError: true, content: […] }}` in place of throwing, and agents \
                     get it"
                ))
            }
            (CallEnd::Threw(_) | CallEnd::Returned(Value::Null), CallEnd::Returned(result))
                if !result.is_null() =>
            {
                Some(format!(
                    "the bridge, {bridge}, lost the answer that the browser has: {}. Answer \
                     before the page navigates; a form can use `event.respondWith(…)`",
                    text::shorten(&result.to_string(), 300)
                ))
            }
            _ => None,
        };
        Ok(Answer {
            replaced_by: in_browser.replaced_by,
            in_browser: Some(in_browser.end),
            ..answer
        })
    }
}

#[async_trait(?Send)]
impl ToolAccess for BridgedTools {
    async fn tools(&self) -> Fallible<Vec<Tool>> {
        let in_page = self.page.tools_of_every_kind().await?;
        let state = json!([
            self.page.observation().documents.len(),
            self.page.observation().tab,
            in_page
        ])
        .to_string();
        if self.listing.borrow().0 != state {
            self.follow_selected_tab().await?;
            // A bridge may hide the tools that are meant for debugging.
            let for_agents = |tools: &[Tool]| tools.iter().filter(|tool| !tool.debugging).count();
            let expected = for_agents(&in_page);
            let listing = self
                .page
                .guarded(self.bridge.dialect.list(&self.bridge.client, in_page))
                .await?;
            // A short list may only be lagging, so it is asked for again next time.
            let is_whole = for_agents(&listing.tools) == expected;
            if !is_whole {
                self.selected.take();
            }
            self.listing
                .replace((if is_whole { state } else { String::new() }, listing));
        }
        let counted: HashSet<(String, String)> = self
            .page
            .tools()
            .await?
            .into_iter()
            .map(|tool| (tool.frame.id, tool.name))
            .collect();
        let mut tools = self.listing.borrow().1.tools.clone();
        tools.retain(|tool| counted.contains(&(tool.frame.id.clone(), tool.name.clone())));
        tools.iter().try_for_each(require_same_schema)?;
        Ok(tools)
    }

    async fn begin_call(&self, tool: &Tool, args: &Value) -> Fallible<String> {
        let call = self.page.expect_call(tool).await?;
        let mut sent = self
            .bridge
            .dialect
            .send_call(&self.bridge.client, tool, args);
        let unknown_id = format!("bridged {}", sent.id());
        let (id, early_reply) = tokio::select! {
            biased;
            _ = std::future::ready(()), if tool.kind == ToolKind::Polyfilled => (unknown_id, None),
            id = self.page.invocation_of(tool) => (id?, None),
            reply = self.bridge.client.receive(&mut sent) => (unknown_id, Some(reply?)),
        };
        self.page.follow_call(&id, call);
        self.pending.borrow_mut().insert(
            id.clone(),
            PendingCall {
                tool: tool.clone(),
                sent,
                early_reply,
            },
        );
        Ok(id)
    }

    fn has_answered(&self, call: &str) -> bool {
        self.page.has_answered(call)
    }

    async fn finish_call(&self, id: &str) -> Fallible<Answer> {
        let call = self.pending.borrow_mut().remove(id);
        let PendingCall {
            tool,
            mut sent,
            early_reply,
        } = call.ok_or_else(|| Failure::input("no such call is pending"))?;
        let mut in_browser = std::pin::pin!(self.page.finish_call(id));
        let mut told = std::pin::pin!(async {
            match early_reply {
                Some(reply) => Ok(reply),
                None => self.bridge.client.receive(&mut sent).await,
            }
        });
        let (reply, in_browser) = tokio::select! {
            biased;
            answer = &mut in_browser => {
                let answer = answer?;
                (self.page.guarded(told).await?, Some(answer))
            }
            reply = &mut told => (reply?, timeout(BROWSER_GRACE, in_browser).await.ok().transpose()?),
        };
        self.compare(&tool, self.bridge.dialect.read_answer(&reply)?, in_browser)
    }

    async fn cancel_call(&self, id: &str) -> Fallible {
        if self.bridge.kind == BridgeKind::Playwright {
            return Err(Failure::new(
                FailureKind::Unsupported,
                "`cancel` is unsupported through the bridge: Playwright MCP never tells a page \
                 that a call was cancelled",
            )
            .with_help(
                "run this scenario with the built-in driver, or leave it out with --filter",
            ));
        }
        self.page.cancel_call(id).await
    }

    async fn tree(&self, frame: &Frame) -> Fallible<Vec<Node>> {
        self.follow_selected_tab().await?;
        let positions = self.page.frame_positions(frame).await?;
        match self
            .page
            .guarded(self.bridge.dialect.tree(&self.bridge.client, &positions))
            .await?
        {
            Some(tree) => Ok(tree),
            None => self.page.tree(frame).await,
        }
    }

    fn bridge(&self) -> Option<BridgeInfo> {
        Some(BridgeInfo {
            kind: self.bridge.kind,
            own_tools: self.listing.borrow().1.own_tools,
        })
    }
}

/// An agent behind the bridge fills in the parameters that the bridge lists.
fn require_same_schema(tool: &Tool) -> Fallible {
    let parameters = |schema: &Value| json!({"properties": schema.get("properties").unwrap_or(&json!({})), "required": items_of(&schema["required"])});
    match tool
        .input_schema
        .as_ref()
        .map(parameters)
        .zip(tool.agent.listed_schema.as_ref().map(parameters))
    {
        Some((given, listed)) if given != listed => Err(Failure::new(
            FailureKind::Refused,
            format!(
                "the bridge lists another schema for `{}` than the page gave",
                tool.name
            ),
        )
        .comparing(given, listed)
        .with_help(
            "give the schema `type: 'object'` at its root; `webmcp-kit check` names other faults \
             under `provider-schema`",
        )),
        _ => Ok(()),
    }
}
