//! How far `check` goes.

use std::time::Duration;

use serde_json::json;

use crate::{matcher::Matcher, model::web_url, rules::Deployment};

/// Which pages are visited, and what is done on each.
#[derive(Clone)]
pub struct CheckOptions {
    /// How long a quiet page with no tool is given to register one.
    pub wait: Duration,
    pub crawl: bool,
    pub max_pages: usize,
    /// So many pages are visited of those whose addresses differ only by an id or a query.
    pub pages_of_a_kind: Option<usize>,
    /// URLs to leave out of a crawl: parts of them, or paths with `*` for anything.
    pub exclude: Vec<String>,
    pub jobs: usize,
    pub call_read_only: bool,
    pub deployment: Deployment,
}

impl CheckOptions {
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
