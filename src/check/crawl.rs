//! `check` over a site: one page, or every page that can be found.

use std::path::Path;

use futures_util::{StreamExt, stream::FuturesOrdered};
use indexmap::{IndexMap, IndexSet};
use url::Url;

use super::{
    links::{address_pattern, page_address},
    options::CheckOptions,
    route::Route,
    visit::{Visited, Visitor},
};
use crate::{
    consent::may_act,
    model::{
        Event, EventSink, Failure, FailureKind, Fallible, Link, MAIN_SITE, SiteSource, site_root,
        text, web_url,
    },
    rules::{configure, explain_missing},
    run::{Harness, RunOptions},
    scenario::{Scenario, Target},
};

/// A site may have pages without end, such as the months of a calendar. So many are reached by links.
const MAX_LINKED_PAGES: usize = 200;

/// The pages that are known, by their address, in the order in which they are visited.
type Queue = IndexMap<String, Route>;

/// Returns the pages that were checked, for one scenario after the other. Those differ in their persona.
pub async fn check_site(
    harness: &Harness,
    scenarios: &[Scenario],
    target: &Target,
    options: &CheckOptions,
    events: &dyn EventSink,
) -> Fallible<Vec<Visited>> {
    let mut checked = Vec::new();
    for scenario in scenarios {
        checked.extend(crawl(harness, scenario, target, options, events).await?);
    }
    // `no-tools` concerns the whole site, and is raised only if nothing else says why.
    if checked.iter().all(|page| {
        page.no_tools.is_some()
            && page.outcome.failure.is_none()
            && !explain_missing(&page.findings)
    }) {
        events.emit(Event::Found(configure(
            &scenarios[0].rules,
            checked
                .iter()
                .take(1)
                .filter_map(|page| page.no_tools.clone())
                .collect(),
        )));
    }
    Ok(checked)
}

async fn crawl(
    harness: &Harness,
    scenario: &Scenario,
    target: &Target,
    options: &CheckOptions,
    events: &dyn EventSink,
) -> Fallible<Vec<Visited>> {
    let urls = harness.sites.urls(&scenario.sites).await?;
    let named = first_pages(target, &urls[MAIN_SITE], options)?
        .into_iter()
        .filter(|page| !options.excludes(page));
    let mut pages: Queue = named.map(|page| (page, Route::default())).collect();
    let named = pages.len();
    let limit = options.max_pages.unwrap_or(named + MAX_LINKED_PAGES);
    for page in known_pages(&urls[MAIN_SITE], options) {
        pages.entry(page).or_insert_with(Route::unnamed);
    }
    let mut scenario = scenario.clone();
    scenario.environment.intercepts |= options.follows_links || options.call_read_only;
    let scenario = &scenario;
    let visitor = &Visitor {
        harness,
        scenario,
        options,
        run_options: RunOptions::default(),
    };
    let (mut visits, mut checked, mut begun) = (FuturesOrdered::new(), Vec::new(), 0);
    for position in 0.. {
        while begun < pages.len().min(limit) && visits.len() < options.jobs {
            let (url, route) = pages
                .get_index(begun)
                .map(|(url, route)| (url.clone(), route.clone()))
                .unwrap_or_default();
            visits.push_back(async move { visitor.visit(url, route).await });
            begun += 1;
        }
        events.emit(Event::progress(
            "reading pages",
            position,
            pages.len().min(limit),
            "page",
        ));
        let Some(visited) = visits.next().await else {
            break;
        };
        queue_links(&mut pages, &visited, &urls[MAIN_SITE], options, events);
        visited
            .notes
            .iter()
            .for_each(|note| events.emit(Event::Note(note.clone())));
        if !was_checked(
            &visited,
            position < named,
            &scenario.sites[MAIN_SITE],
            events,
        )? {
            continue;
        }
        events.emit(Event::Found(visited.findings.clone()));
        events.emit(Event::RunAdded(Box::new(visited.outcome.clone())));
        checked.push(visited);
    }
    if pages.len() > limit {
        let stopped = format!(
            "stopped at {}; {} more were found",
            text::count(limit, "page"),
            pages.len() - limit
        );
        events.emit(match options.max_pages {
            Some(_) => Event::Note(format!("{stopped} (--max-pages)")),
            None => Event::Failed(
                Failure::new(
                    FailureKind::Unreachable,
                    format!("the site was not read to its end: {stopped}"),
                )
                .with_help(
                    "leave pages out with --exclude, or say how many are enough with --max-pages",
                ),
            ),
        });
    }
    Ok(checked)
}

fn known_pages(site: &Url, options: &CheckOptions) -> Vec<String> {
    let links = options.known_paths.iter().map(|path| Link {
        url: site.origin().ascii_serialization() + path,
        ..Link::default()
    });
    links
        .filter(|link| !may_act(link) && !options.excludes(&link.url))
        .filter_map(|link| page_address(&link.url, site))
        .collect()
}

fn queue_links(
    pages: &mut Queue,
    from: &Visited,
    site: &Url,
    options: &CheckOptions,
    events: &dyn EventSink,
) {
    for link in &from.links {
        let Some(page) = page_address(&link.url, site)
            .filter(|page| !options.excludes(page) && !pages.contains_key(page))
        else {
            continue;
        };
        let is_of_its_kind = |other: &&String| address_pattern(other) == address_pattern(&page);
        if may_act(link) {
            events.emit(Event::Note(format!(
                "not followed, since it may sign out or change something: the link {}",
                text::quoted(&link.name)
            )));
        } else if options
            .pages_of_a_kind
            .is_none_or(|most| pages.keys().filter(is_of_its_kind).count() < most)
        {
            pages.insert(page, from.route.then(&from.url, link));
        }
    }
}

/// A dead link is no WebMCP fault, so it only gets a note. A page whose server fails is not dead, and may
/// have tools: it counts as failed. A page that the user named must open.
fn was_checked(
    visited: &Visited,
    is_named: bool,
    site: &SiteSource,
    events: &dyn EventSink,
) -> Fallible<bool> {
    let Some(failure) = &visited.outcome.failure else {
        return Ok(true);
    };
    if failure
        .causes
        .iter()
        .any(|cause| cause.starts_with("sign-in"))
    {
        return Err(failure.clone());
    }
    if !is_named && visited.server_failed {
        return Ok(true);
    }
    if !is_named && failure.is_dead_link() {
        if visited.route.is_guessed {
            return Ok(false);
        }
        events.emit(Event::Note(format!("not checked: {}", failure.message)));
        if may_be_route(&visited.url, site) {
            events.emit(Event::Note(
                "some links have no file; if they are the routes of a single-page app, add --spa \
                 to check them"
                    .into(),
            ));
        }
        return Ok(false);
    }
    if failure.kind == FailureKind::HttpError {
        return Err(Failure::new(FailureKind::Unreachable, &failure.message)
            .with_help("check the target; a login goes in the config"));
    }
    visited.outcome.verdict().site_failure().map(|_| true)
}

fn may_be_route(url: &str, site: &SiteSource) -> bool {
    let has_no_extension =
        web_url(url).is_some_and(|url| Path::new(url.path()).extension().is_none());
    let SiteSource::Folder(folder) = site else {
        return false;
    };
    has_no_extension && !folder.spa && folder.dir.join("index.html").is_file()
}

fn first_pages(target: &Target, site: &Url, options: &CheckOptions) -> Fallible<IndexSet<String>> {
    let mut paths = if target.whole_folder || options.opens_folder {
        target.html_pages()?
    } else {
        Vec::new()
    };
    let is_folder = matches!(target.site, SiteSource::Folder(_));
    if !target.whole_folder || !is_folder {
        paths.insert(0, target.page.clone());
    } else if paths.is_empty() {
        return Err(
            Failure::input(format!("{} holds no HTML file", target.written))
                .with_help("name the folder that the build writes, such as ./dist"),
        );
    } else if paths[0] == "/" {
        // The target may have a query.
        paths[0].clone_from(&target.page);
    }
    let absolute = |path: &String| {
        web_url(path)
            .or_else(|| web_url(&format!("{}{path}", site_root(site))))
            .map(String::from)
    };
    Ok(paths.iter().filter_map(absolute).collect())
}
