//! The DevTools protocol over Chromium's pipe: framing, sessions, typed commands and events.

pub mod commands;
mod connection;
pub mod events;
mod reader;

pub use connection::{Connection, Error, Incoming, Session};
pub use reader::{parse, parse_foreign};
