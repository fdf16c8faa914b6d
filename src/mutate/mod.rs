//! `mutate`: breaks one tool at a time where the steps meet the page, and sees whether the
//! scenarios notice.

mod mutation;
mod suggestion;
mod tester;

pub use self::tester::{Baseline, MutantTester};
