//! Transcripts, and the snapshots that they are compared with.
//!
//! A transcript is rendered from a run's steps once they have been masked. Stored snapshots hold its
//! lines, so a line that has been released never changes: new content goes behind a new key.

mod behaviour_lines;
pub mod changes;
mod headline;
mod store;
mod tolerance;
mod transcript;

pub use store::accept;

pub use self::{
    headline::Headline,
    store::{Policy, Snapshot, orphans},
    tolerance::Tolerance,
    transcript::{RECORDING_PREFIX, RecordedEffects, Transcript},
};
