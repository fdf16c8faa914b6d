//! Finds `tools-lost`: after Back, a reload or a link, a page lacks a tool that a fresh load of its
//! address has.

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::explorer::{Explorer, Trial};
use crate::{
    check::{may_act, page_address},
    model::{Fallible, Finding, Status, text, web_url},
    rules::TOOLS_LOST,
    run::RunResult,
    scenario::{open_step, path_on_site},
};

/// So many of a page's links are followed.
const MAX_LINKS: usize = 3;

pub async fn find_lost_tools(
    explorer: &Explorer<'_>,
    fresh: &RunResult,
    is_excluded: &dyn Fn(&str) -> bool,
) -> Fallible<Vec<Finding>> {
    let Some(here) = web_url(&explorer.url) else {
        return Ok(Vec::new());
    };
    let mut links = IndexMap::new();
    for link in fresh
        .final_page
        .hints
        .links
        .iter()
        .filter(|link| !link.name.is_empty() && !link.name.contains("{{"))
    {
        if let Some(page) = page_address(&link.url, &here).filter(|page| {
            !may_act(link)
                && Some(page) != page_address(&explorer.url, &here).as_ref()
                && !is_excluded(page)
        }) {
            links.entry(page).or_insert(&link.name);
        }
    }
    let own = &fresh.outcome.tools;
    let mut ways = vec![(
        "a reload".to_owned(),
        vec![json!({"reload": {}})],
        own.clone(),
    )];
    links.truncate(MAX_LINKS);
    let direct: Vec<Trial> = links
        .keys()
        .map(|page| Trial::of_steps(&[], vec![open_step(&path_on_site(page))]))
        .collect();
    for (name, loaded) in links.values().zip(explorer.try_all(&direct).await?) {
        let click = json!({"click": {"role": "link", "name": name, "exact": true, "nth": 0}});
        ways.push((
            format!("the link {} and Back", text::quoted(name)),
            vec![click.clone(), json!({"back": {}})],
            own.clone(),
        ));
        let theirs = loaded
            .filter(|run| run.outcome.status == Status::Passed && !run.outcome.tools.is_empty());
        ways.extend(theirs.map(|run| {
            (
                format!("the link {}", text::quoted(name)),
                vec![click],
                run.outcome.tools,
            )
        }));
    }
    if links.is_empty() {
        let mut away = here.clone();
        away.query_pairs_mut().append_key_only("away");
        ways.push((
            "leaving the page and Back".into(),
            vec![open_step(&path_on_site(away.as_str())), json!({"back": {}})],
            own.clone(),
        ));
    }
    let trials: Vec<Trial> = ways
        .iter()
        .map(|(_, steps, _)| Trial::of_steps(&[], steps.clone()))
        .collect();
    for ((way, steps, expected), result) in ways.iter().zip(explorer.try_all(&trials).await?) {
        let Some(run) = result.filter(|run| run.outcome.status == Status::Passed) else {
            continue;
        };
        let is_missing = |name: &&String| run.outcome.tools.iter().all(|tool| tool.name != **name);
        let missing: Vec<&String> = expected
            .iter()
            .map(|tool| &tool.name)
            .filter(is_missing)
            .collect();
        if let Some(finding) = confirm_loss(explorer, way, steps, &missing).await? {
            return Ok(vec![finding]);
        }
    }
    Ok(Vec::new())
}

/// The `tools` step waits for its whole timeout, so a tool that only comes late is no finding.
async fn confirm_loss(
    explorer: &Explorer<'_>,
    way: &str,
    steps: &[Value],
    missing: &[&String],
) -> Fallible<Option<Finding>> {
    if missing.is_empty() {
        return Ok(None);
    }
    let trial = Trial::of_steps(
        &[],
        [steps, &[json!({"tools": {"include": missing}})]].concat(),
    );
    let run = explorer.run(&trial).await?;
    let is_lost = run
        .outcome
        .steps
        .last()
        .is_some_and(|step| step.status == Status::Failed);
    let message = format!(
        "after {way}, the page lacks {}, which a fresh load of that address has",
        text::list(missing.iter().map(|name| format!("`{name}`")))
    );
    Ok(is_lost.then(|| {
        explorer.report(
            TOOLS_LOST.finding_on_page(&explorer.url, message),
            &trial,
            &run,
        )
    }))
}
