//! Reads a script's source map, which says what file and line each part of a bundle came from.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use sourcemap::{DecodedMap, SourceMap};
use url::Url;

use crate::system::http_client;

/// A map only improves a report, so a server that is slow to give it is not waited for long.
const PATIENCE: Duration = Duration::from_secs(5);

/// `reference` is what follows `sourceMappingURL=`. Only a map that is inline, or on the script's own
/// origin, is read.
pub async fn read_source_map(script: &Url, reference: &str) -> Option<SourceMap> {
    let bytes = match reference.split_once(";base64,") {
        Some((_, encoded)) => BASE64_STANDARD.decode(encoded).ok()?,
        None => {
            let url = script
                .join(reference)
                .ok()
                .filter(|url| url.origin() == script.origin())?;
            download(url).await?.bytes().await.ok()?.into()
        }
    };
    match sourcemap::decode_slice(&bytes).ok()? {
        DecodedMap::Regular(map) => Some(map),
        DecodedMap::Index(sections) => sections.flatten().ok(),
        DecodedMap::Hermes(_) => None,
    }
}

pub async fn download(url: Url) -> Option<reqwest::Response> {
    let response = http_client(&url)
        .ok()?
        .get(url)
        .timeout(PATIENCE)
        .send()
        .await
        .ok()?;
    response.status().is_success().then_some(response)
}

/// Whether a file's path is one under which bundlers and authors keep other people's code.
pub fn is_library(path: &str) -> bool {
    [
        "node_modules",
        "/vendor",
        ".min.js",
        "webpack/runtime",
        "/.vite/",
    ]
    .iter()
    .any(|part| path.contains(part))
}
