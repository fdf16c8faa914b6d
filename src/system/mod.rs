//! Files and child processes that must not be left half-written or left behind.

mod files;
mod process_group;
mod scratch;

pub use files::*;
pub use process_group::*;
pub use scratch::*;
