//! The operating system: files and child processes that must not be left half-written or left
//! behind, and HTTP from the harness itself.
//!
//! Every call that is particular to Unix or to Windows is in `platform`.

mod files;
mod http;
mod jobs;
mod output;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
pub mod platform;
mod process_group;
mod scratch;

pub use self::{
    files::{
        cannot_read, cannot_write, display_path, entries_below, files_below, has_extension,
        utf8_text, write_atomically, write_new,
    },
    http::{http_client, root_cause},
    jobs::{Jobs, Waiting},
    output::{print, print_error},
    process_group::{ProcessGroup, Streams},
    scratch::Scratch,
};
