//! What a call or an action did: everything that happened from its start until the next action.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use super::{
    notes::Signal,
    observation::PageError,
    page_state::PageChange,
    request::Request,
    site::{SiteUrls, is_on_site},
    survey::StorageChange,
    text,
};

/// Something that the page did, and that a transcript records.
#[derive(Debug, Clone, PartialEq)]
pub enum PageEvent {
    Navigated {
        url: String,
        status: Option<u16>,
        top: bool,
    },
    Routed {
        url: String,
    },
    Dialog {
        kind: String,
        message: String,
        accepted: bool,
    },
    Popup {
        url: String,
    },
    Download {
        name: String,
    },
}

impl fmt::Display for PageEvent {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Navigated { url, status, top } => {
                write!(out, "{}: {url}", if *top { "navigated" } else { "frame" })?;
                status.map_or(Ok(()), |status| write!(out, " ({status})"))
            }
            Self::Routed { url } => write!(out, "route: {url}"),
            Self::Dialog {
                kind,
                message,
                accepted,
            } => {
                let answer = if *accepted { "accepted" } else { "dismissed" };
                write!(out, "{kind}: {} ({answer})", text::quoted(message))
            }
            Self::Popup { url } => write!(out, "popup: {url}"),
            Self::Download { name } => write!(out, "download: {} (refused)", text::quoted(name)),
        }
    }
}

/// What a driver has seen since it was last asked.
#[derive(Debug, Clone, Default)]
pub struct PageActivity {
    pub events: Vec<PageEvent>,
    /// Events that come from work that the settling rule did not wait for.
    pub background_events: Vec<PageEvent>,
    pub storage: Vec<StorageChange>,
    pub errors: Vec<PageError>,
    pub signals: Vec<Signal>,
    pub console: Vec<String>,
}

impl PageActivity {
    pub fn append(&mut self, later: Self) {
        self.events.extend(later.events);
        self.background_events.extend(later.background_events);
        self.storage.extend(later.storage);
        self.errors.extend(later.errors);
        self.signals.extend(later.signals);
        self.console.extend(later.console);
    }
}

#[derive(Debug, Clone, Default)]
pub struct Effects {
    pub activity: PageActivity,
    pub requests: Vec<Request>,
    pub tools_added: BTreeSet<String>,
    pub tools_removed: BTreeSet<String>,
    /// Those among them whose step is a matter of chance.
    pub background_tools: BTreeSet<String>,
    /// Empty unless the run watches the page's content.
    pub page: Vec<PageChange>,
}

/// So many changes of the page are listed, and the rest are summed up.
const LISTED_CHANGES: usize = 25;
const LONGEST_VALUE: usize = 200;

impl Effects {
    /// Adds what a later step did, for a call that was pending over several.
    pub fn append(&mut self, later: Self) {
        self.activity.append(later.activity);
        self.requests.extend(later.requests);
        self.tools_added.extend(later.tools_added);
        self.tools_removed.extend(later.tools_removed);
        self.page.extend(later.page);
    }

    /// Leaves out the changes, requests and stored values whose line holds one of these texts.
    pub fn ignore(&mut self, parts: &[String]) {
        let is_kept = |line: String| !parts.iter().any(|part| line.contains(part));
        self.page
            .retain(|change| is_kept(format!("page: {change}")));
        self.requests
            .retain(|request| request.blocked || is_kept(format!("request: {request}")));
        self.activity
            .storage
            .retain(|change| is_kept(format!("storage: {}", change.place)));
    }

    /// Whether anything changed that a person or a server could notice.
    pub fn changed_something(&self) -> bool {
        !self.page.is_empty()
            || !self.activity.events.is_empty()
            || !self.activity.storage.is_empty()
            || !self.tools_added.is_empty()
            || !self.tools_removed.is_empty()
            || self.requests.iter().any(|request| !request.only_reads())
    }

    /// Whether two calls did the same, as far as anyone could see.
    pub fn are_like(&self, other: &Self) -> bool {
        (
            &self.page,
            &self.activity.events,
            &self.tools_added,
            &self.tools_removed,
            self.change_lines(),
        ) == (
            &other.page,
            &other.activity.events,
            &other.tools_added,
            &other.tools_removed,
            other.change_lines(),
        )
    }

    pub fn navigated(&self) -> bool {
        self.activity
            .events
            .iter()
            .any(|event| matches!(event, PageEvent::Navigated { top: true, .. }))
    }

    /// The address at which the page ended, if it moved.
    pub fn address(&self) -> Option<&str> {
        self.activity
            .events
            .iter()
            .rev()
            .find_map(|event| match event {
                PageEvent::Navigated { url, top: true, .. } | PageEvent::Routed { url } => {
                    Some(url.as_str())
                }
                _ => None,
            })
    }

    /// Whether the harness kept one of its requests from the network, so that nothing else about it
    /// can be judged.
    pub fn was_blocked(&self) -> bool {
        self.requests.iter().any(|request| request.blocked)
    }

    /// The lines that every transcript has: navigations, dialogs, and tools that came and went.
    pub fn event_lines(&self, sites: &SiteUrls) -> Vec<String> {
        let mut lines = describe_events(&self.activity.events, sites);
        for (verb, names) in [
            ("removed", &self.tools_removed),
            ("added", &self.tools_added),
        ] {
            let timed: Vec<&String> = names.difference(&self.background_tools).collect();
            if !timed.is_empty() {
                lines.push(format!("tools {verb}: {}", text::list(timed)));
            }
        }
        lines
    }

    /// The lines of the same kinds that a transcript leaves out, because their step is a matter of
    /// chance.
    pub fn background_lines(&self, sites: &SiteUrls) -> Vec<String> {
        let mut lines = describe_events(&self.activity.background_events, sites);
        for (verb, names) in [
            ("removed", &self.tools_removed),
            ("added", &self.tools_added),
        ] {
            lines.extend(
                names
                    .intersection(&self.background_tools)
                    .map(|name| format!("tools {verb}: {name}")),
            );
        }
        lines
    }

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
                text::shorten_at_word(value, LONGEST_VALUE)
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

/// Child frames load in no fixed order, and those of other hosts are not the site's to keep stable.
fn describe_events(events: &[PageEvent], sites: &SiteUrls) -> Vec<String> {
    let mut lines = Vec::new();
    let mut frames = Vec::new();
    for event in events {
        match event {
            PageEvent::Navigated {
                url, top: false, ..
            } => {
                if let Some(site) = sites.values().position(|site| is_on_site(url, site)) {
                    frames.push((site, event.to_string()));
                }
            }
            _ => lines.push(event.to_string()),
        }
    }
    frames.sort();
    lines.extend(frames.into_iter().map(|(_, line)| line));
    lines
}
