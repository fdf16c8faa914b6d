//! What a call or an action did: everything that happened from its start until the next action.

use std::{collections::BTreeSet, fmt, sync::Arc};

use super::{
    change::{Change, Delta, Fact, PageContents},
    notes::Signal,
    observation::PageError,
    request::Request,
    site::{SiteUrls, is_on_site, web_url},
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

/// All that one action did, as values. Lines are made of them only for a transcript or a report.
#[derive(Debug, Clone, Default)]
pub struct Effects {
    pub activity: PageActivity,
    pub requests: Vec<Request>,
    pub tools_added: BTreeSet<String>,
    pub tools_removed: BTreeSet<String>,
    /// The added and removed tools that came from a timer or a poll, and so may belong to another step in the next run.
    pub background_tools: BTreeSet<String>,
    /// The page's changes by row and region, if the run reads them.
    pub changes: Vec<Change>,
    /// What the page held before and after those changes.
    pub page: Arc<PageContents>,
    /// The address before the action.
    pub address_before: String,
}

impl Effects {
    /// Adds what a later step did, for a call that was pending over several.
    pub fn append(&mut self, later: Self) {
        self.activity.append(later.activity);
        self.requests.extend(later.requests);
        self.tools_added.extend(later.tools_added);
        self.tools_removed.extend(later.tools_removed);
        self.page = later.page;
        self.changes.extend(later.changes);
    }

    /// Leaves out the changes, requests and stored values whose line holds one of these texts.
    pub fn ignore(&mut self, parts: &[String]) {
        let is_kept = |line: String| !parts.iter().any(|part| line.contains(part));

        let is_fact_kept = |fact: &Fact| {
            is_kept(fact.to_string())
                && !parts
                    .iter()
                    .any(|part| part.trim_start_matches("element: ") == fact.element)
        };
        for change in &mut self.changes {
            if let Delta::SectionAdded(_, facts) = &mut change.delta {
                facts.retain(is_fact_kept);
            }
        }
        self.changes.retain(|change| {
            is_kept(format!("page: {change}")) && change.fact().is_none_or(is_fact_kept)
        });
        self.requests
            .retain(|request| request.blocked || is_kept(format!("request: {request}")));
        self.activity
            .storage
            .retain(|change| is_kept(format!("storage: {}", change.place)));
    }

    /// Whether anything changed that a person or a server could notice.
    pub fn changed_something(&self) -> bool {
        !self.changes.is_empty()
            || !self.activity.events.is_empty()
            || !self.activity.storage.is_empty()
            || !self.tools_added.is_empty()
            || !self.tools_removed.is_empty()
            || self
                .requests
                .iter()
                .any(|request| !request.has_safe_method())
    }

    /// Whether the page shows something else than before, apart from a notice.
    pub fn changed_content(&self) -> bool {
        !self.changes.iter().all(Change::is_notice)
    }

    /// Whether a server took a request that acts.
    pub fn reached_a_server(&self) -> bool {
        self.requests
            .iter()
            .any(|request| request.acts() && request.status.is_some() && !request.has_failed())
    }

    /// The method, address and body of each request that carries data or could act.
    pub fn sent_data(&self) -> BTreeSet<(&str, &str, Option<String>)> {
        let sent = self.requests.iter().filter(|request| {
            !request.background
                && !request.is_beacon()
                && (request.is_for_data() || !request.has_safe_method())
        });
        sent.map(|request| (&*request.method, &*request.url, request.steady_body()))
            .collect()
    }

    /// The texts and values that the action put on the page, sent or stored.
    pub fn new_values(&self) -> Vec<String> {
        let on_page = self.changes.iter().map(ToString::to_string);
        let sent = self.sent_data().into_iter().map(|(_, url, body)| {
            format!(
                "{} {}",
                &url[url.find('?').unwrap_or(url.len())..],
                body.unwrap_or_default()
            )
        });
        on_page
            .chain(sent)
            .chain(
                self.activity
                    .storage
                    .iter()
                    .filter_map(|change| change.value.clone()),
            )
            .collect()
    }

    /// Whether the page is at another path now. A query or a plain fragment is the same page's state.
    pub fn opened_another_page(&self) -> bool {
        let page = |address: &str| {
            web_url(address).map(|url| {
                (
                    url.path().to_owned(),
                    url.fragment()
                        .filter(|route| route.starts_with(['/', '!']))
                        .map(String::from),
                )
            })
        };
        self.address()
            .is_some_and(|address| page(address) != page(&self.address_before))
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
