//! Every way of showing a report. Text from pages and users stays text in each.

pub mod github;
pub mod html;
mod human;
pub mod junit;
mod lesson;
mod lines;
pub mod sarif;
mod wording;

pub use self::{lines::Lines, wording::pretty_json};
