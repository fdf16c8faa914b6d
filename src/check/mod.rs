//! `check`: loads each page of a site with the API on and off, and applies the rules.

mod crawl;
mod links;
mod loading;
mod options;
mod route;
mod unfinished_scripts;
mod visit;

pub use self::{
    crawl::check_site,
    links::{address_pattern, page_address},
    options::CheckOptions,
    visit::{Visited, tool_names},
};
