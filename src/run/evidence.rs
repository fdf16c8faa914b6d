//! What a report shows of the page as a run ends.

use std::{collections::HashSet, time::Duration};

use tokio::time::timeout;

use crate::{browser::Reach, model::*};

/// The page may be hung, and a failure must not wait for it.
const PATIENCE: Duration = Duration::from_millis(1000);
const KEPT_TREE_LINES: usize = 300;

pub async fn of_failure(driver: &impl Driver, with_screenshot: bool) -> Evidence {
    let tree = timeout(PATIENCE, async { driver.tree(driver.frames().await.ok()?.first()?).await.ok() });
    let screenshot = timeout(PATIENCE, async { if with_screenshot { driver.screenshot().await.ok() } else { None } });
    let (tree, screenshot) = tokio::join!(tree, screenshot);
    let tree = tree.ok().flatten().unwrap_or_default();
    Evidence {
        screenshot: screenshot.ok().flatten(),
        tree: tree.iter().map(Node::line).collect(),
        console: driver.observe(|seen| seen.console.clone()),
    }
}

/// Cut only after masking, which needs the whole tree to know whether a secret is on screen.
pub fn trim(evidence: &mut Evidence) {
    evidence.tree.truncate(KEPT_TREE_LINES);
}

pub async fn describe_page(driver: &impl Driver, reach: &Reach, run: &mut RunOutcome) {
    run.tools = timeout(Duration::from_millis(100), driver.tools()).await.ok().and_then(Result::ok).unwrap_or_default();
    driver.observe(|seen| {
        run.api = seen.top().and_then(|top| top.survey.as_ref()).map(|_| seen.api());
        run.page_errors = seen.errors().map(|(_, error)| error.message.clone()).collect();
        let frames = seen.live().filter(|document| document.frame.url.starts_with("http") || document.had_tools());
        run.viewers = frames.map(|document| viewer(document, &run.tools)).collect();
    });
    let urls = driver
        .requests()
        .into_iter()
        .filter(|request| !request.stubbed)
        .filter_map(|request| url::Url::parse(&request.url).ok());
    let blocked: std::collections::BTreeSet<_> =
        urls.filter(|url| reach.blocks(url)).map(|url| url.origin().ascii_serialization()).collect();
    run.blocked = blocked.into_iter().collect();
}

fn viewer(document: &Document, tools: &[Tool]) -> Viewer {
    let survey = document.survey.as_ref();
    let listed: HashSet<(&str, &str)> =
        survey.iter().flat_map(|survey| &survey.listed).map(|tool| (&*tool.name, &*tool.origin)).collect();
    let may_ask = survey.is_some_and(|survey| survey.native && survey.refusal.is_none());
    let sight = |tool: &Tool| {
        if tool.frame.id == document.frame.id || listed.contains(&(&*tool.name, &*tool.frame.origin)) {
            Sight::Listed
        } else if may_ask && tool.exposed_to.iter().any(|origin| origin.trim_end_matches('/') == document.frame.origin)
        {
            Sight::WithFromOrigins
        } else {
            Sight::Hidden
        }
    };
    Viewer { frame: document.frame.clone(), sees: tools.iter().map(sight).collect() }
}
