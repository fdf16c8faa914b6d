//! Where and when a site is live, which decides what its origin trial tokens must be for.

use jiff::Timestamp;
use url::Url;

use crate::model::{is_loopback, web_url};

/// Where and when the site will be served, which origin trial tokens are judged against.
#[derive(Clone)]
pub struct Deployment {
    pub production_origin: Option<Url>,
    pub now: Timestamp,
}

impl Default for Deployment {
    fn default() -> Self {
        Self {
            production_origin: None,
            now: Timestamp::now(),
        }
    }
}

impl Deployment {
    /// Whether `page` is what visitors load, and not a local copy or a preview.
    pub fn serves_visitors(&self, page: &str) -> bool {
        web_url(page).is_some_and(|page| {
            self.production_origin
                .as_ref()
                .map_or(!is_loopback(&page), |origin| {
                    origin.origin() == page.origin()
                })
        })
    }
}
