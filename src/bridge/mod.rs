//! The real MCP bridges through which agents reach a page, each attached to a browser that the
//! harness started.
//!
//! Only listing and calling tools go through a bridge. The harness watches, stubs and acts on its
//! own connection, so it also knows what the bridge lost.

mod access;
mod aria;
mod client;
mod devtools;
mod dialect;
mod options;
mod playwright;

pub use self::{
    access::{Bridge, BridgedTools},
    devtools::DEVTOOLS_ARGS,
    options::{BridgeOptions, DEVTOOLS_MCP_VERSION, PLAYWRIGHT_MCP_VERSION, START_HELP},
    playwright::standalone_config,
};
