//! What differs from one bridge to another.

use async_trait::async_trait;
use serde_json::Value;

use super::client::{McpClient, Reply, Sent};
use crate::model::{Answer, Failure, FailureKind, Fallible, Node, Tool, text};

/// The page's tools as a bridge lists them.
#[derive(Clone, Default)]
pub struct Listing {
    pub tools: Vec<Tool>,
    pub own_tools: usize,
}

/// What differs between bridges: how each lists tools, calls them, and words an answer.
#[async_trait(?Send)]
pub trait Dialect {
    /// The bridge's number and the URL of each tab, oldest first.
    async fn tabs(&self, client: &McpClient) -> Fallible<Vec<(usize, String)>>;
    /// Makes the bridge use the tab with this number.
    async fn select(&self, client: &McpClient, tab: usize) -> Fallible;
    /// Those of the page's tools that the bridge lists, each with the bridge's own view of it.
    async fn list(&self, client: &McpClient, in_page: Vec<Tool>) -> Fallible<Listing>;
    fn send_call(&self, client: &McpClient, tool: &Tool, args: &Value) -> Sent;
    /// `None` means that the bridge answered with something else in the result's place.
    fn read_answer(&self, reply: &Reply) -> Fallible<Option<Answer>>;
    /// The tree of the top frame, or of the child frame at these positions. `None` leaves it to the
    /// browser.
    async fn tree(&self, client: &McpClient, positions: &[usize]) -> Fallible<Option<Vec<Node>>>;
}

/// A bridge lags a little behind the page, so its complaint about a query is worth another try.
pub fn checked(reply: Reply) -> Fallible<Reply> {
    if reply.is_error {
        return Err(Failure::new(
            FailureKind::FrameGone,
            format!("the bridge says: {}", text::shorten(reply.text.trim(), 500)),
        ));
    }
    Ok(reply)
}
