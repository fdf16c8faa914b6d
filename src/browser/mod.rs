//! Real Chromium, driven over its pipe. No protocol JSON leaves this folder.
//!
//! `listener` applies the browser's events to a `PageState`. `Page` waits on that state, and
//! implements the traits of `driver`.

mod accessibility;
mod arguments;
mod call_log;
mod calls;
mod cookies;
mod elements;
mod fallback;
mod find;
mod frames;
mod hosts;
mod input;
mod interception;
mod listener;
mod navigation;
mod network;
mod page;
mod page_events;
mod permissions;
mod pointer;
mod process;
mod runtime_events;
mod scripts;
mod select;
mod settle;
mod state;
mod tracing_code;
mod viewport;

#[cfg(test)]
pub use self::find::Executables;
pub use self::{
    arguments::LaunchOptions,
    call_log::reparsed,
    fallback::Fallback,
    find::{Executable, Purpose, find},
    hosts::HostPolicy,
    page::Page,
    process::{Browser, START_PATIENCE},
};
