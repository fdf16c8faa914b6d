//! Every way of showing a report. Text from pages and users stays text in each.

mod diff_lines;
mod formats;
pub mod github;
mod html;
mod human;
mod junit;
mod lesson;
mod lines;
mod sarif;
mod tables;
mod wording;

pub use self::{
    formats::{FILE_FORMATS, FileFormat},
    lines::Lines,
    wording::pretty_json,
};
