//! `check`: loads each page of a site with the API on and off, and applies the rules.

mod crawl;
mod options;
mod unfinished_scripts;
mod visit;

pub use self::{
    crawl::{check_site, followable},
    options::CheckOptions,
    visit::Visited,
};
