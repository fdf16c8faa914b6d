//! How a page is reached again in a later run.

use super::links::address_pattern;
use crate::model::Link;

/// The way to a page. A page that the user named has the default one, and is simply opened.
#[derive(Clone, Default)]
pub struct Route {
    /// A crawl found it, so it may send nothing but GET and HEAD as it loads.
    pub is_followed: bool,
    /// No link leads there, so nothing is wrong if there is no such page.
    pub is_guessed: bool,
    /// Where its address holds an id, which the next run may not have: a page to open, and the names
    /// of the links to click from there.
    by_links: Option<(String, Vec<String>)>,
}

impl Route {
    /// For an address that neither the user nor a link gave.
    pub fn unnamed() -> Self {
        Self {
            is_followed: true,
            is_guessed: true,
            by_links: None,
        }
    }
    /// The way to where `link` leads from the page at `here`, which this route reaches.
    pub fn then(&self, here: &str, link: &Link) -> Self {
        let has_id = address_pattern(&link.url).contains("/*");
        let has_steady_name = link.clickable
            && !link.name.is_empty()
            && !link.name.contains(|letter: char| letter.is_ascii_digit());
        let (start, mut names) = self.by_links.clone().unwrap_or((here.into(), Vec::new()));
        names.push(link.name.clone());
        Self {
            is_followed: true,
            is_guessed: false,
            by_links: (has_id && has_steady_name).then_some((start, names)),
        }
    }

    /// The address to open in order to reach `url`, and the links to click after that.
    pub fn to<'a>(&'a self, url: &'a str) -> (&'a str, &'a [String]) {
        self.by_links
            .as_ref()
            .map_or((url, &[]), |(start, names)| (start, names))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn link(name: &str, path: &str) -> Link {
        Link {
            is_marked_as_action: false,
            name: name.into(),
            url: format!("http://localhost{path}"),
            clickable: true,
        }
    }

    #[test]
    fn a_page_with_an_id_is_reached_by_the_names_of_its_links() {
        let ticket = Route::default().then("/", &link("Printer jam", "/tickets/7"));
        let edit = ticket.then("/tickets/7", &link("Edit", "/tickets/7/edit"));
        assert_eq!(
            edit.to("/tickets/7/edit"),
            ("/", &["Printer jam".to_owned(), "Edit".into()][..])
        );
    }

    #[test]
    fn any_other_page_is_opened() {
        for link in [link("About", "/about"), link("#7", "/tickets/7")] {
            assert_eq!(
                Route::default().then("/", &link).to("/there"),
                ("/there", &[][..])
            );
        }
    }
}
