//! The DevTools protocol over Chromium's pipe: framing, sessions, typed commands and events.

pub mod commands;
mod connection;
mod error;
pub mod events;
mod reader;
mod shapes;

pub use self::{
    connection::{Connection, Incoming, Session},
    error::Error,
};
