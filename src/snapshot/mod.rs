//! Transcripts: hiding what must not show, writing them out, and comparing them with snapshots.

pub mod changes;
mod masks;
mod redact;
mod scrub;
mod store;
mod tolerance;
mod transcript;

pub use store::accept;

pub use self::{
    masks::{Masks, is_too_common},
    scrub::Scrubber,
    store::{Policy, Snapshot, orphans},
    tolerance::Tolerance,
    transcript::{RECORDING_PREFIX, transcript},
};
