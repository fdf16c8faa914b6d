//! What a report shows of the page as a run ends.

use std::{
    collections::{BTreeSet, HashSet},
    path::PathBuf,
    time::Duration,
};

use serde_json::Value;
use tokio::time::timeout;
use url::Url;

use super::runner::Runner;
use crate::{
    driver::{Driver, read_dom},
    model::{
        Document, Evidence, Fallible, Folder, Node, RunOutcome, SiteSource, SiteUrls, Status, Tool,
        Viewer, Visibility, web_url,
    },
    run::RunOptions,
    scenario::Scenario,
};

/// The page may be hung, and a failure must not wait for it.
const PATIENCE: Duration = Duration::from_millis(1000);
/// Keeps a report small when the page is a long table.
const KEPT_TREE_LINES: usize = 300;

/// The page's accessibility tree and console, and a screenshot if the command asks for one.
pub async fn evidence_of_failure(page: &dyn Driver, options: &RunOptions) -> Evidence {
    let frames = page.frames().await.unwrap_or_default();
    let tree = timeout(PATIENCE, async { page.tree(frames.first()?).await.ok() });
    let screenshot = timeout(PATIENCE, async {
        if options.screenshots {
            page.screenshot().await.ok()
        } else {
            None
        }
    });
    // A screenshot is dropped if it shows a secret, so the text on the screen is read with it.
    let pictured = if options.screenshots {
        &frames[..]
    } else {
        &[]
    };
    let texts = pictured
        .iter()
        .map(|frame| read_dom::<String>(page, frame, "readScreen", Value::Null));
    let (tree, screenshot, texts) = tokio::join!(
        tree,
        screenshot,
        timeout(PATIENCE, futures_util::future::try_join_all(texts))
    );
    Evidence {
        screenshot: screenshot.ok().flatten(),
        tree: tree
            .ok()
            .flatten()
            .unwrap_or_default()
            .iter()
            .take(KEPT_TREE_LINES)
            .map(Node::line)
            .collect(),
        console: page.observation().console.clone(),
        on_screen: texts
            .ok()
            .and_then(Result::ok)
            .map(|texts| texts.join("\n")),
    }
}

/// Fills in the page's tools, who sees them, and what was blocked.
pub async fn describe_page(runner: &Runner<'_>, run: &mut RunOutcome) -> Fallible {
    let context = &runner.context;
    // Asking a bridge is slow, so it is asked only if its view is shown, and it is free to answer.
    let asks_bridge = runner.steps.iter().any(|step| step.output.tools.is_some())
        && runner
            .steps
            .iter()
            .all(|step| step.status == Status::Passed)
        && !context.has_open_calls();
    context.start_clock(runner.scenario.timeout);
    let tools = context
        .in_time(if asks_bridge {
            context.tools.tools()
        } else {
            context.page.tools()
        })
        .await
        .map(|tools| run.tools = tools);
    let (seen, sites) = (context.page.observation(), &context.variables().sites);
    run.api = seen
        .top()
        .and_then(|top| top.survey.as_ref())
        .map(|_| seen.api());
    run.page_errors = seen
        .errors()
        .map(|(_, error)| error.message.clone())
        .collect();
    let frames = seen
        .live()
        .filter(|document| document.frame.url.starts_with("http") || document.had_tools());
    run.viewers = frames
        .map(|document| viewer(document, &run.tools))
        .collect();
    let urls = seen
        .requests
        .iter()
        .filter(|request| !request.stubbed)
        .filter_map(|request| Url::parse(&request.url).ok());
    let blocked: BTreeSet<String> = urls
        .filter(|url| runner.harness.launch.hosts.blocks(url))
        .map(|url| url.origin().ascii_serialization())
        .collect();
    run.blocked = blocked.into_iter().collect();
    run.files = seen
        .requests
        .iter()
        .flat_map(|request| files_behind(&request.url, runner.scenario, sites))
        .collect();
    tools
}

fn viewer(document: &Document, tools: &[Tool]) -> Viewer {
    let survey = document.survey.as_ref();
    let listed: HashSet<(&str, &str)> = survey
        .iter()
        .flat_map(|survey| &survey.listed)
        .map(|tool| (&*tool.name, &*tool.origin))
        .collect();
    let may_ask = survey.is_some_and(|survey| survey.native && survey.refusal.is_none());
    let visibility = |tool: &Tool| {
        if tool.frame.id == document.frame.id
            || listed.contains(&(&*tool.name, &*tool.frame.origin))
        {
            Visibility::Listed
        } else if may_ask
            && tool
                .exposed_to
                .iter()
                .any(|origin| origin.trim_end_matches('/') == document.frame.origin)
        {
            Visibility::WithFromOrigins
        } else {
            Visibility::Hidden
        }
    };
    Viewer {
        frame: document.frame.clone(),
        sees: tools.iter().map(visibility).collect(),
    }
}

/// The files that could answer `url`, likeliest first, where its site is a folder.
pub fn files_behind(url: &str, scenario: &Scenario, urls: &SiteUrls) -> Vec<PathBuf> {
    let Some(url) = web_url(url) else {
        return Vec::new();
    };
    let folder = scenario
        .sites
        .iter()
        .find_map(|(name, source)| match source {
            SiteSource::Folder(folder) if urls.get(name)?.port() == url.port() => Some(folder),
            _ => None,
        });
    let Some(Folder { dir, spa, .. }) = folder else {
        return Vec::new();
    };
    let relative = percent_encoding::percent_decode_str(url.path().trim_start_matches('/'))
        .decode_utf8_lossy();
    let files = [
        dir.join(&*relative),
        dir.join(&*relative).join("index.html"),
        dir.join(format!("{relative}.html")),
    ];
    files
        .into_iter()
        .chain(spa.then(|| dir.join("index.html")))
        .collect()
}
