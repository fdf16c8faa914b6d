//! `mutate`: breaks one tool at a time where the steps meet the page, and sees whether the
//! scenarios notice.

mod breakage;
mod hunt;
mod suggestion;

pub use self::hunt::{Baseline, Hunt};
