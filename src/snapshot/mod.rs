//! Transcripts: hiding what must not show, writing them out, and comparing them with snapshots.

mod changes;
mod scrub;
mod store;
mod transcript;

pub use scrub::Scrubber;
pub use store::{Policy, Snapshot, accept, orphans};
pub use transcript::transcript;
