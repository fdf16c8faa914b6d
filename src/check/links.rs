//! Which of a page's links a command may follow.

use std::sync::LazyLock;

use regex::Regex;
use url::Url;

use crate::{
    model::{
        Link, web_url,
        words::{self, Words},
    },
    scenario::path_on_site,
};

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

/// Whether even a GET of it may sign out or delete, going by its name or its address. No guard on
/// requests can stop that.
pub fn may_act(link: &Link) -> bool {
    let address = path_on_site(&link.url);
    let address = percent_encoding::percent_decode_str(&address).decode_utf8_lossy();
    // A title such as "Remove a stain" has the verb too, but among more words than a command has.
    let is_command = |text: &str| words::REMOVING.begin(text) && words::split(text).len() <= 2;
    [&link.name, &*address]
        .iter()
        .any(|text| words::SIGNING_OUT.are_spelt_in(text))
        || address
            .split(['/', '?', '&', '='])
            .chain([link.name.as_str()])
            .any(is_command)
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

    fn acts(name: &str, path: &str) -> bool {
        may_act(&Link {
            name: name.into(),
            url: format!("http://localhost{path}"),
            clickable: true,
        })
    }

    #[test]
    fn a_sign_out_is_known_by_its_path_its_query_or_its_name() {
        for (name, path) in [
            ("", "/logout"),
            ("", "/users/sign_out"),
            ("", "/account?action=logout"),
            ("Sign out", "/session/end"),
            ("Sair", "/x"),
            ("Log off", "/x"),
            ("ログアウト", "/x"),
        ] {
            assert!(acts(name, path), "{name} {path}");
        }
    }

    #[test]
    fn a_link_that_deletes_is_known_in_the_same_ways() {
        assert!(
            acts("×", "/items/7/delete")
                && acts("×", "/items?do=remove")
                && acts("Delete item", "/items/7")
        );
    }

    #[test]
    fn ordinary_links_are_followed() {
        assert!(
            !acts("Catalog", "/catalog/outdoor")
                && !acts("Remove a stain from wool", "/tips/remove-a-stain")
                && !acts("Sign in", "/login")
        );
    }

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
