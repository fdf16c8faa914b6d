//! `mutate`: breaks one tool at a time where the steps meet the page, and sees whether the
//! scenarios notice.
//!
//! `mutation` stands between the steps and the page, so no file of the site changes. `tester` reruns
//! the scenarios against each mutant, `blame` says whether a failed rerun is a catch, and
//! `suggestion` writes the check that a survivor needs.
//!
//! A mutant is caught only if a check on the broken call or after it fails, and the unbroken run
//! passes under the same conditions. Any other failure is inconclusive.

mod blame;
mod edit;
mod mutation;
mod suggestion;
mod tester;

pub use self::{
    edit::with_check,
    mutation::Mutation,
    tester::{Baseline, MutantTester},
};
