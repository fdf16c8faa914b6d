//! The files that hold what a run is expected to show.

mod changes;
mod store;

pub use self::store::{Checked, Policy, Snapshot, accept, orphans};
