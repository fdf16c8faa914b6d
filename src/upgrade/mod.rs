//! Brings a project of an earlier release up to date. Nothing else knows the old keys and snapshots.
//!
//! `keys` rewrites the config and the scenarios. `answers` then lets a run replace its old snapshot only if
//! that has the same answers. Each file is replaced whole, and one that is up to date is left alone, so the
//! command can be stopped and run again.

pub use self::{
    answers::{may_be_old, require_same_answers},
    keys::upgrade_files,
};

mod answers;
mod first_release;
mod keys;
mod old_changes;
mod old_layout;
mod paths;
