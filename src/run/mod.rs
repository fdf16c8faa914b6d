//! Carries out runs, and judges them.

mod aftermath;
mod calls;
mod crawl;
mod evidence;
mod executor;
mod expectations;
mod harness;
mod listings;
mod locate;
mod schedule;
mod screen;
mod verdict;
mod visit;

pub use crawl::{CheckOptions, check_site};
pub use harness::Harness;
pub use schedule::{Progress, run_all};
pub use verdict::{Judging, owned_snapshots};
