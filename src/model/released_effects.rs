//! The lines of `effects: true`. Stored snapshots hold them, so they never change.

use std::collections::{BTreeMap, BTreeSet};

use super::{effects::Effects, request::Request, text};

/// So much of a stored value reached the first releases, in UTF-16 units.
const KEPT_UNITS: usize = 10_000;
/// So many changes of the page are listed, and the rest are summed up.
const LISTED_CHANGES: usize = 25;
const LONGEST_VALUE: usize = 200;

impl Effects {
    /// The lines that `effects: true` adds: the page's content, requests and storage.
    pub fn change_lines(&self) -> Vec<String> {
        let mut lines: Vec<String> = self
            .page
            .iter()
            .map(|change| format!("page: {change}"))
            .collect();
        // Requests race with each other, so they are sorted, and one that is repeated is listed
        // once.
        let is_telling = |request: &&Request| {
            request.kind != "Ping"
                && (request.is_for_data() || request.kind == "WebSocket" || !request.only_reads())
        };
        lines.extend(
            self.requests
                .iter()
                .filter(is_telling)
                .map(describe_request)
                .collect::<BTreeSet<_>>(),
        );
        let stored: BTreeMap<&String, &Option<String>> = self
            .activity
            .storage
            .iter()
            .map(|change| (&change.place, &change.value))
            .collect();
        lines.extend(stored.into_iter().map(|(place, value)| match value {
            Some(value) => format!(
                "storage: {place} = {}",
                text::shorten_at_word(
                    &String::from_utf16_lossy(&Vec::from_iter(
                        value.encode_utf16().take(KEPT_UNITS)
                    )),
                    LONGEST_VALUE
                )
            ),
            None => format!("storage: {place} changed"),
        }));
        lines
    }
}

/// The lines of `change_lines`, short enough to read. The checksum lets a snapshot notice a change
/// among those that are left out, so whatever is to be hidden must be hidden first.
pub fn abridged_changes(lines: &[String]) -> Vec<String> {
    let on_page = lines
        .iter()
        .take_while(|line| line.starts_with("page: "))
        .count();
    if on_page <= LISTED_CHANGES {
        return lines.to_vec();
    }
    let left_out = &lines[LISTED_CHANGES..on_page];
    let summary = format!(
        "page: and {}, checksum {}",
        text::count(left_out.len(), "more change"),
        text::checksum(&left_out.join("\n"))
    );
    [&lines[..LISTED_CHANGES], &[summary], &lines[on_page..]].concat()
}

fn describe_request(request: &Request) -> String {
    match request.steady_body() {
        Some(body) => format!(
            "request: {request} {}",
            text::shorten_at_word(&body, LONGEST_VALUE)
        ),
        None => format!("request: {request}"),
    }
}
