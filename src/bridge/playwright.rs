//! Playwright MCP, which offers each of a page's tools as an MCP tool named `webmcp_*`, and answers
//! in Markdown.

use std::{collections::HashMap, path::Path, sync::LazyLock};

use async_trait::async_trait;
use regex::Regex;
use serde_json::{Value, json};

use super::{
    aria::parse_aria_snapshot,
    client::{McpClient, Reply, Sent},
    dialect::{Dialect, Listing, checked},
    options::PLAYWRIGHT_MCP_VERSION,
};
use crate::{
    driver::Launch,
    model::{
        AgentView, Answer, CallEnd, Failure, Fallible, Node, Tool, parse_foreign, present_to_agent,
    },
};

static HEADING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?m)^### (Result|Error|Page|Open tabs|Snapshot|Events|Modal state|Ran Playwright code)\n",
    )
    .unwrap()
});
/// `- 0: (current) [Title](url)`
static TAB: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^- (\d+):.*\]\((.*)\)").unwrap());
/// The harness has the deadlines, so the bridge's own must never come first.
const PATIENCE_MILLISECONDS: u64 = 2 * 3600 * 1000;

pub struct Playwright;

/// The configuration that attaches it to a browser. The settling rule replaces its fixed pause.
pub fn attached_config(endpoint: &str, output: &Path) -> Value {
    json!({
        "browser": {"browserName": "chromium", "cdpEndpoint": endpoint},
        "outputDir": output,
        "timeouts": {"action": PATIENCE_MILLISECONDS, "navigation": PATIENCE_MILLISECONDS, "settle": 0},
        "codegen": "none",
    })
}

/// The least that makes it start this browser itself, for a user's own MCP client.
pub fn standalone_config(launch: &Launch, output: &Path) -> Value {
    let Launch {
        executable,
        headed,
        sandbox,
        args,
        ..
    } = launch;
    let executable = std::path::absolute(executable).unwrap_or(executable.clone());
    let options = json!({
        "executablePath": executable,
        "headless": !headed,
        "chromiumSandbox": sandbox,
        "args": args,
    });
    json!({
        "browser": {"browserName": "chromium", "isolated": true, "launchOptions": options},
        "outputDir": output,
    })
}

fn section<'a>(reply: &'a Reply, name: &str) -> Option<&'a str> {
    let start = HEADING
        .captures_iter(&reply.text)
        .find(|heading| &heading[1] == name)?
        .get(0)?
        .end();
    let end = HEADING
        .find_at(&reply.text, start)
        .map_or(reply.text.len(), |next| next.start());
    Some(reply.text[start..end].trim_end_matches('\n'))
}

/// Playwright's message, without its stack and call log.
fn error_of(reply: &Reply) -> &str {
    let error = section(reply, "Error").unwrap_or(&reply.text);
    error
        .split("\nCall log:")
        .next()
        .and_then(|error| error.split("\n    at ").next())
        .unwrap_or_default()
}

/// The harness answers dialogs, but the bridge may refuse all work until it has been told so too.
async fn query(client: &McpClient, tool: &str, arguments: Value) -> Fallible<Reply> {
    let reply = client.request(tool, arguments.clone()).await?;
    if section(&reply, "Modal state").is_none() {
        return checked(reply);
    }
    let is_chooser = reply.text.contains("File chooser");
    let (clear, answer) = if is_chooser {
        ("browser_file_upload", json!({}))
    } else {
        ("browser_handle_dialog", json!({"accept": false}))
    };
    client.request(clear, answer).await?;
    checked(client.request(tool, arguments).await?)
}

#[async_trait(?Send)]
impl Dialect for Playwright {
    async fn tabs(&self, client: &McpClient) -> Fallible<Vec<(usize, String)>> {
        let reply = query(client, "browser_tabs", json!({"action": "list"})).await?;
        let listed = TAB.captures_iter(section(&reply, "Result").unwrap_or_default());
        Ok(listed
            .filter_map(|tab| Some((tab[1].parse().ok()?, tab[2].into())))
            .collect())
    }

    async fn select(&self, client: &McpClient, tab: usize) -> Fallible {
        query(
            client,
            "browser_tabs",
            json!({"action": "select", "index": tab}),
        )
        .await
        .map(drop)
    }

    async fn list(&self, client: &McpClient, mut in_page: Vec<Tool>) -> Fallible<Listing> {
        // It looks at the page's tools only when it takes a snapshot.
        query(client, "browser_snapshot", json!({})).await?;
        let (of_page, own): (Vec<AgentView>, Vec<AgentView>) = client
            .list_tools()
            .await?
            .into_iter()
            .partition(|tool| tool.name.starts_with("webmcp_"));
        let mut views: HashMap<String, AgentView> = of_page
            .into_iter()
            .map(|view| (view.name.clone(), view))
            .collect();
        present_to_agent(&mut in_page);
        let tools = in_page.into_iter().filter_map(|tool| {
            Some(Tool {
                agent: views.remove(&tool.agent.name)?,
                ..tool
            })
        });
        Ok(Listing {
            tools: tools.collect(),
            own_tools: own.len(),
        })
    }

    fn send_call(&self, client: &McpClient, tool: &Tool, args: &Value) -> Sent {
        client.send(&tool.agent.name, args.clone())
    }

    fn read_answer(&self, reply: &Reply) -> Fallible<Option<Answer>> {
        let body =
            section(reply, if reply.is_error { "Error" } else { "Result" }).unwrap_or_default();
        match body.split_once('\n') {
            Some((preamble, output)) if preamble.starts_with("Called WebMCP tool") => {
                let end = CallEnd::Returned(parse_foreign(output).unwrap_or(Value::from(output)));
                Ok(Some(Answer {
                    preamble: Some(preamble.into()),
                    ..end.into()
                }))
            }
            _ if body.contains("invalid input object") => {
                let message = format!(
                    "this bridge and this browser do not fit: the bridge passes a tool's input as \
                     JSON text, and the browser takes an object ({})",
                    error_of(reply)
                );
                Err(Failure::environment(message).with_help(format!(
                    "use Playwright MCP {PLAYWRIGHT_MCP_VERSION} or later"
                )))
            }
            _ if reply.is_error => Ok(Some(
                CallEnd::Threw(
                    error_of(reply)
                        .trim_start_matches("frame.evaluate: ")
                        .into(),
                )
                .into(),
            )),
            _ => Ok(None),
        }
    }

    async fn tree(&self, client: &McpClient, positions: &[usize]) -> Fallible<Option<Vec<Node>>> {
        let into_frame: String = positions
            .iter()
            .map(|position| {
                format!("iframe, frame >> nth={position} >> internal:control=enter-frame >> ")
            })
            .collect();
        let arguments = if positions.is_empty() {
            json!({})
        } else {
            json!({"target": into_frame + "body"})
        };
        let reply = query(client, "browser_snapshot", arguments).await?;
        Ok(Some(parse_aria_snapshot(
            section(&reply, "Snapshot").unwrap_or_default(),
        )))
    }
}
