//! `check` over a site: one page, or every page that can be found.

use std::path::Path;

use futures_util::{StreamExt, stream::FuturesOrdered};
use indexmap::IndexSet;

use super::{
    options::CheckOptions,
    visit::{Visited, Visitor},
};
use crate::{
    model::{
        Event, EventSink, Failure, FailureKind, Fallible, MAIN_SITE, SiteSource, site_root, text,
        web_url,
    },
    rules::{configure, explain_missing},
    run::{Harness, RunOptions},
    scenario::{Scenario, Target},
};

/// Returns the pages that were checked.
pub async fn check_site(
    harness: &Harness,
    scenario: &Scenario,
    target: &Target,
    options: &CheckOptions,
    events: &dyn EventSink,
) -> Fallible<Vec<Visited>> {
    let urls = harness.sites.urls(&scenario.sites).await?;
    let mut pages = first_pages(target, &urls[MAIN_SITE], options.crawl)?;
    pages.retain(|page| !options.excludes(page));
    let named = pages.len();
    let visitor = &Visitor {
        harness,
        scenario,
        options,
        run_options: RunOptions::default(),
    };
    let (mut visits, mut checked, mut begun) = (FuturesOrdered::new(), Vec::new(), 0);
    for position in 0.. {
        while begun < pages.len().min(options.max_pages) && visits.len() < options.jobs {
            let url = pages[begun].clone();
            visits.push_back(async move { visitor.visit(&url).await });
            begun += 1;
        }
        events.emit(Event::Progress {
            done: position,
            total: pages.len().min(options.max_pages),
        });
        let Some(visited) = visits.next().await else {
            break;
        };
        pages.extend(
            visited
                .links
                .iter()
                .filter_map(|link| followable(&link.url, &urls[MAIN_SITE]))
                .filter(|page| !options.excludes(page)),
        );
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
    if pages.len() > options.max_pages {
        events.emit(Event::Note(format!(
            "stopped at {}; {} more were found (--max-pages)",
            text::count(options.max_pages, "page"),
            pages.len() - options.max_pages
        )));
    }
    // `no-tools` concerns the whole site, and is raised only if nothing else says why.
    if checked.iter().all(|page| {
        page.no_tools.is_some()
            && page.outcome.failure.is_none()
            && !explain_missing(&page.findings)
    }) {
        events.emit(Event::Found(configure(
            &scenario.rules,
            checked
                .iter()
                .take(1)
                .filter_map(|page| page.no_tools.clone())
                .collect(),
        )));
    }
    Ok(checked)
}

/// A dead link is no WebMCP fault, so it only gets a note. A page that the user named must open.
fn was_checked(
    visited: &Visited,
    is_named: bool,
    site: &SiteSource,
    events: &dyn EventSink,
) -> Fallible<bool> {
    let Some(failure) = &visited.outcome.failure else {
        return Ok(true);
    };
    if !is_named && failure.is_dead_link() {
        events.emit(Event::Note(format!("not checked: {}", failure.message)));
        if may_be_route(&visited.url, site) {
            events.emit(Event::Note("some links have no file; if they are the routes of a single-page app, add --spa to check them".into()));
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
    has_no_extension
        && matches!(site, SiteSource::Folder(folder) if !folder.spa && folder.dir.join("index.html").is_file())
}

fn first_pages(target: &Target, site: &url::Url, crawl: bool) -> Fallible<IndexSet<String>> {
    let mut paths = if target.whole_folder || crawl {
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
    } else if !crawl && paths[0] == "/" {
        // A folder with no front page has every page checked, since any one would be a guess.
        paths = vec![target.page.clone()];
    }
    let absolute = |path: &String| {
        web_url(path)
            .or_else(|| web_url(&format!("{}{path}", site_root(site))))
            .map(String::from)
    };
    Ok(paths.iter().filter_map(absolute).collect())
}

/// The page that a link leads to, if it is on the site and safe to open.
pub fn followable(link: &str, site: &url::Url) -> Option<String> {
    let mut url = web_url(link).filter(|url| url.origin() == site.origin())?;
    if !url
        .fragment()
        .is_some_and(|fragment| fragment.starts_with(['/', '!']))
    {
        url.set_fragment(None);
    }
    let path = url
        .path()
        .strip_suffix("/index.html")
        .map_or(url.path().to_owned(), |folder| format!("{folder}/"));
    url.set_path(&path);
    let name = path
        .rsplit('/')
        .find(|part| !part.is_empty())
        .unwrap_or_default()
        .to_lowercase();
    let files = [
        "pdf", "zip", "gz", "png", "jpg", "jpeg", "gif", "svg", "webp", "mp3", "mp4", "xml",
        "json", "txt", "csv", "ics", "js", "css",
    ];
    let is_file = name
        .rsplit_once('.')
        .is_some_and(|(_, extension)| files.contains(&extension));
    // Following it would end the session that the other pages share.
    let logs_out = ["logout", "signout", "logoff"]
        .iter()
        .any(|word| name.replace(['-', '_'], "").starts_with(word));
    (!is_file && !logs_out).then(|| url.into())
}
