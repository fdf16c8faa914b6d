//! `check` over a site: one page, or every page that can be found.

use std::{cell::RefCell, time::Duration};

use futures_util::{StreamExt, stream::FuturesOrdered};
use indexmap::IndexSet;

use super::{Harness, Progress, visit::Visitor};
use crate::{
    model::*,
    rules::{self, Deployment},
    scenario::{Scenario, Target},
};

pub struct CheckOptions {
    pub wait: Duration,
    pub crawl: bool,
    pub max_pages: usize,
    pub jobs: usize,
    pub call_read_only: bool,
    pub deployment: Deployment,
}

pub async fn check_site(
    harness: &Harness,
    scenario: &Scenario,
    target: &Target,
    options: &CheckOptions,
    report: &RefCell<Report>,
    progress: &impl Progress,
) -> Fallible {
    let urls = harness.sites.urls(&scenario.sites).await?;
    let mut pages = first_pages(target, &urls[MAIN_SITE], options.crawl)?;
    let named = pages.len();
    let visitor = Visitor { harness, scenario, options };
    let mut visits = FuturesOrdered::new();
    let mut without_tools = Vec::new();
    let mut is_explained = false;
    let mut begun = 0;
    for position in 0.. {
        while begun < pages.len().min(options.max_pages) && visits.len() < options.jobs {
            let (url, visitor) = (pages[begun].clone(), &visitor);
            visits.push_back(async move { visitor.visit(&url).await });
            begun += 1;
        }
        progress.expect(pages.len().min(options.max_pages));
        let Some(mut visited) = visits.next().await else { break };
        progress.advance();
        pages.extend(visited.links.iter().filter_map(|link| followable(link, &urls[MAIN_SITE])));
        let mut report = report.borrow_mut();
        report.notes.extend(visited.notes);
        match visited.outcome.failure.as_mut() {
            // A dead link is not a WebMCP fault.
            Some(failure) if failure.kind == FailureKind::HttpError && position >= named => {
                report.notes.push(format!("not checked: {}", failure.message));
                continue;
            }
            Some(failure) if failure.kind == FailureKind::HttpError => {
                return Err(Failure::new(FailureKind::Unreachable, &failure.message)
                    .with_help("check the target; a login goes in the config"));
            }
            Some(failure) if matches!(failure.kind, FailureKind::Environment | FailureKind::Input) => {
                return Err(failure.clone());
            }
            Some(_) => is_explained = true,
            None => without_tools.push(visited.no_tools),
        }
        let findings = rules::configure(&scenario.rules, visited.findings);
        is_explained |=
            findings.iter().any(|finding| finding.severity == Severity::Error && finding.rule != "origin-trial");
        report.findings = group_findings(std::mem::take(&mut report.findings).into_iter().chain(findings));
        report.runs.push(visited.outcome);
    }
    let mut report = report.borrow_mut();
    if pages.len() > options.max_pages {
        report.notes.push(format!(
            "stopped at {}; {} more were found (--max-pages)",
            text::count(options.max_pages, "page"),
            pages.len() - options.max_pages
        ));
    }
    if !is_explained && without_tools.iter().all(Option::is_some) {
        let findings = rules::configure(&scenario.rules, without_tools.into_iter().flatten().take(1).collect());
        report.findings = group_findings(findings.into_iter().chain(std::mem::take(&mut report.findings)));
    }
    Ok(())
}

fn first_pages(target: &Target, site: &url::Url, crawl: bool) -> Fallible<IndexSet<String>> {
    let mut paths = if target.whole_folder || crawl { target.html_pages()? } else { Vec::new() };
    let is_folder = matches!(target.site, SiteSource::Folder(_));
    if !target.whole_folder || !is_folder {
        paths.insert(0, target.page.clone());
    } else if paths.is_empty() {
        return Err(Failure::input(format!("{} holds no HTML file", target.written))
            .with_help("name the folder that the build writes, such as ./dist"));
    } else if !crawl && paths[0] == "/" {
        // A folder with no front page has every page checked, since any one would be a guess.
        paths = vec![target.page.clone()];
    }
    let absolute =
        |path: &String| web_url(path).or_else(|| web_url(&format!("{}{path}", site_root(site)))).map(String::from);
    Ok(paths.iter().filter_map(absolute).collect())
}

/// The page that a link leads to, if it is on the site and safe to open.
fn followable(link: &str, site: &url::Url) -> Option<String> {
    let mut url = web_url(link).filter(|url| url.origin() == site.origin())?;
    if !url.fragment().is_some_and(|fragment| fragment.starts_with(['/', '!'])) {
        url.set_fragment(None);
    }
    let path = url.path().strip_suffix("/index.html").map_or(url.path().to_owned(), |folder| format!("{folder}/"));
    url.set_path(&path);
    let name = path.rsplit('/').find(|part| !part.is_empty()).unwrap_or_default().to_lowercase();
    let files = [
        "pdf", "zip", "gz", "png", "jpg", "jpeg", "gif", "svg", "webp", "mp3", "mp4", "xml", "json", "txt", "csv",
        "ics", "js", "css",
    ];
    let is_file = name.rsplit_once('.').is_some_and(|(_, extension)| files.contains(&extension));
    // Following it would end the session that the other pages share.
    let logs_out = ["logout", "signout", "logoff"].iter().any(|word| name.replace(['-', '_'], "").starts_with(word));
    (!is_file && !logs_out).then(|| url.into())
}
