//! chrome-devtools-mcp, which lists a page's tools with `list_webmcp_tools` and calls them with
//! `execute_webmcp_tool`.

use std::{
    cell::Cell,
    collections::{HashMap, HashSet},
    sync::LazyLock,
};

use async_trait::async_trait;
use regex::Regex;
use serde_json::{Value, json};

use super::{
    client::{McpClient, Reply, Sent},
    dialect::{Dialect, Listing, checked},
};
use crate::{
    browser::reparsed,
    model::{
        AgentView, Answer, CallEnd, Fallible, Node, Tool, ToolKind, parse_foreign, result_view,
    },
};

/// `1: Title (url) [selected]`, or the URL alone where the page has no title.
static TAB: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?m)^(\d+): (?:.* \()?([a-z-]+:\S*?)\)?(?: \[selected\])?(?: isolatedContext=\S+)?$",
    )
    .unwrap()
});

pub const DEVTOOLS_ARGS: [&str; 3] = [
    "--categoryExperimentalWebmcp",
    "--no-usage-statistics",
    "--no-performance-crux",
];

#[derive(Default)]
pub struct DevTools {
    page_id: Cell<usize>,
}

#[async_trait(?Send)]
impl Dialect for DevTools {
    async fn tabs(&self, client: &McpClient) -> Fallible<Vec<(usize, String)>> {
        let reply = checked(client.request("list_pages", json!({})).await?)?;
        Ok(TAB
            .captures_iter(&reply.text)
            .filter_map(|tab| Some((tab[1].parse().ok()?, tab[2].into())))
            .collect())
    }

    async fn select(&self, _: &McpClient, tab: usize) -> Fallible {
        self.page_id.set(tab);
        Ok(())
    }

    async fn list(&self, client: &McpClient, in_page: Vec<Tool>) -> Fallible<Listing> {
        let reply = checked(
            client
                .request("list_webmcp_tools", json!({"pageId": self.page_id.get()}))
                .await?,
        )?;
        // It calls by name alone, so of several tools with one name only the first can be reached.
        let schemas = listed_schemas(&reply.text);
        let mut unmatched: HashSet<&str> = schemas.keys().copied().collect();
        let mut tools: Vec<Tool> = in_page
            .into_iter()
            .filter(|tool| {
                tool.kind != ToolKind::Polyfilled && unmatched.remove(tool.name.as_str())
            })
            .collect();
        for tool in &mut tools {
            let read_only = tool.annotations.read_only;
            tool.agent = AgentView {
                name: tool.name.clone(),
                description: tool.description.clone(),
                read_only_hint: read_only,
                destructive_hint: !read_only,
                listed_schema: schemas.get(tool.name.as_str()).cloned().flatten(),
            };
        }
        Ok(Listing {
            tools,
            own_tools: client.list_tools().await?.len(),
        })
    }

    fn send_call(&self, client: &McpClient, tool: &Tool, args: &Value) -> Sent {
        client.send(
            "execute_webmcp_tool",
            json!({"pageId": self.page_id.get(), "toolName": tool.name, "input": args.to_string()}),
        )
    }

    fn read_answer(&self, reply: &Reply) -> Fallible<Option<Answer>> {
        if reply.is_error {
            return Ok(Some(CallEnd::Threw(reply.text.trim().into()).into()));
        }
        let json = reply
            .text
            .find("{\n")
            .zip(reply.text.rfind("\n}"))
            .and_then(|(start, end)| reply.text.get(start..end + 2));
        let Some(mut told) = json.and_then(|json| parse_foreign::<Value>(json).ok()) else {
            return Ok(None);
        };
        let end = match told["status"].as_str() {
            Some("Completed") => CallEnd::Returned(reparsed(told["output"].take())),
            Some("Canceled") => CallEnd::Canceled,
            _ => CallEnd::Threw(
                result_view::as_text(&told["error"])
                    .split("\n    at ")
                    .next()
                    .unwrap_or_default()
                    .into(),
            ),
        };
        Ok(Some(end.into()))
    }

    async fn tree(&self, _: &McpClient, _: &[usize]) -> Fallible<Option<Vec<Node>>> {
        Ok(None)
    }
}

/// The tools in the bridge's listing, each with its schema if that is on the line of its name.
fn listed_schemas(listing: &str) -> HashMap<&str, Option<Value>> {
    let read = |line| {
        let (name, rest) = str::strip_prefix(line, "name=\"")?.split_once("\", description=")?;
        let schema = rest.rsplit_once("\", inputSchema=").and_then(|(_, json)| {
            serde_json::Deserializer::from_str(json)
                .into_iter()
                .next()?
                .ok()
        });
        Some((name, schema))
    };
    listing.lines().rev().filter_map(read).collect()
}
