//! The real Playwright MCP, driven as an agent drives it: over stdio, through its own tools.

mod aria;
mod bridge;
mod driver;
mod journal;
mod reply;
mod setup;

pub use bridge::Bridge;
pub use setup::{BridgeOptions, DEFAULT_VERSION, START_HELP, browser_config};

use crate::model::{Failure, FailureKind};

/// For what the bridge cannot honour, which must never pass in silence.
pub fn unsupported(what: &str) -> Failure {
    Failure::new(FailureKind::Unsupported, format!("{what} is unsupported through Playwright MCP"))
        .with_help("run this scenario with the built-in driver, or leave it out with --filter")
}
