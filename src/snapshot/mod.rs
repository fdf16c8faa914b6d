//! Transcripts: hiding what must not show, writing them out, and comparing them with snapshots.

pub mod changes;
mod store;
mod tolerance;
mod transcript;

pub use store::accept;

pub use self::{
    store::{Policy, Snapshot, orphans},
    tolerance::Tolerance,
    transcript::{RECORDING_PREFIX, transcript},
};
