//! Which addresses are pages, and which pages are of one kind.

use std::sync::LazyLock;

use regex::Regex;
use url::Url;

use crate::{heuristics::words::Words, model::web_url, scenario::path_on_site};

const FILE_EXTENSIONS: Words =
    Words("pdf zip gz png jpg jpeg gif svg webp mp3 mp4 xml json txt csv ics js css");

/// The address of a page on `site`, with one spelling for each page. A file is no page.
pub fn page_address(address: &str, site: &Url) -> Option<String> {
    let mut url = web_url(address).filter(|url| url.origin() == site.origin())?;
    if !url
        .fragment()
        .is_some_and(|fragment| fragment.starts_with(['/', '!']))
    {
        url.set_fragment(None);
    }
    if let Some(folder) = url.path().strip_suffix("/index.html") {
        url.set_path(&format!("{folder}/"));
    }
    let is_file = url
        .path()
        .rsplit_once('.')
        .is_some_and(|(_, extension)| FILE_EXTENSIONS.contains(&extension.to_lowercase()));
    (!is_file).then(|| url.into())
}

/// The address with its ids and its query's values left out. Pages that share it are of one kind.
pub fn address_pattern(address: &str) -> String {
    static VARYING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(/)(?:\d+|[\w-]*\d{3}[\w-]*|[0-9a-f-]{16,})\b|(=)[^&#]*").unwrap()
    });
    VARYING.replace_all(&path_on_site(address), "$1$2*").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_has_one_address_and_a_file_or_another_site_has_none() {
        let address = |address: &str| page_address(address, &"http://localhost".parse().unwrap());
        assert_eq!(
            address("http://localhost/a/index.html#top").unwrap(),
            "http://localhost/a/"
        );
        assert_eq!(
            address("http://localhost/#/cart").unwrap(),
            "http://localhost/#/cart"
        );
        assert_eq!(
            [
                address("http://localhost/a.PDF"),
                address("http://other.example/")
            ],
            [None, None]
        );
    }

    #[test]
    fn pages_that_differ_by_an_id_are_of_one_kind() {
        assert_eq!(
            address_pattern("http://localhost/tickets/7/?page=2"),
            "/tickets/*/?page=*"
        );
        assert_eq!(
            address_pattern("http://localhost/v2/page1.html"),
            "/v2/page1.html"
        );
    }
}
