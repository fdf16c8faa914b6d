//! What an agent gets of a page. The browser gives it directly; a bridge or a mutant stands in
//! between.

use async_trait::async_trait;
use serde_json::Value;

use crate::model::{Answer, BridgeKind, Fallible, Frame, Node, Tool};

/// The bridge that an agent is behind.
#[derive(Debug, Clone, Copy)]
pub struct BridgeInfo {
    pub kind: BridgeKind,
    /// How many tools of its own it lists.
    pub own_tools: usize,
}

/// Lists and calls a page's tools, directly or through a bridge. `mutate` wraps it to break them.
#[async_trait(?Send)]
pub trait ToolAccess {
    /// In the order of their frames, then by name.
    async fn tools(&self) -> Fallible<Vec<Tool>>;
    /// Returns the call's id.
    async fn begin_call(&self, tool: &Tool, args: &Value) -> Fallible<String>;
    fn has_answered(&self, call: &str) -> bool;
    async fn finish_call(&self, call: &str) -> Fallible<Answer>;
    async fn cancel_call(&self, call: &str) -> Fallible;
    /// The accessibility tree of one frame.
    async fn tree(&self, frame: &Frame) -> Fallible<Vec<Node>>;
    fn bridge(&self) -> Option<BridgeInfo> {
        None
    }
}
