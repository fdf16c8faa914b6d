//! How far `check` goes.

use std::time::Duration;

use serde_json::json;

use crate::{
    matcher::Matcher,
    model::{Observation, web_url},
    rules::Deployment,
};

/// Which pages are visited, and what is done on each.
#[derive(Clone)]
pub struct CheckOptions {
    /// How long a quiet page is given to register further tools.
    pub wait: Duration,
    /// Every page gets all of that time, since a tool that is missed would count as removed.
    pub waits_in_full: bool,
    pub follows_links: bool,
    /// Where the target is one file, the other pages of its folder are opened too.
    pub opens_folder: bool,
    /// Paths that are tried though no link leads there.
    pub known_paths: Vec<String>,
    /// The limit that the user chose. Without one, a crawl that does not end fails.
    pub max_pages: Option<usize>,
    /// So many pages are visited of those whose addresses differ only by an id or a query.
    pub pages_of_a_kind: Option<usize>,
    /// URLs to leave out of a crawl: parts of them, or paths with `*` for anything.
    pub exclude: Vec<String>,
    pub jobs: usize,
    pub call_read_only: bool,
    pub deployment: Deployment,
}

impl CheckOptions {
    /// Whether the page has tools, and no timer that could bring more within the wait.
    pub fn has_waited_enough(&self, seen: &Observation) -> bool {
        let mut timers = seen
            .live()
            .filter_map(|document| document.survey.as_ref()?.long_timer_in);
        !self.waits_in_full
            && seen.offers_tools()
            && timers.all(|milliseconds| milliseconds > self.wait.as_secs_f64() * 1000.0)
    }
    pub fn excludes(&self, url: &str) -> bool {
        let path = web_url(url)
            .map(|url| url[url::Position::BeforePath..].to_owned())
            .unwrap_or_default();
        self.exclude.iter().any(|pattern| {
            if pattern.contains('*') || pattern.contains("://") {
                Matcher::literal(&json!(pattern)).matches_url(url)
            } else {
                path.contains(pattern)
            }
        })
    }
}
