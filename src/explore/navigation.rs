//! Finds `tools-lost`: after Back, a reload or a link, a page lacks a tool that a fresh load of its
//! address has.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::json;

use super::{explorer::Explorer, script::ScriptAction, state::State, trial::Trial};
use crate::{
    browser::Purpose,
    check::{address_pattern, page_address},
    consent::may_act,
    driver::WriteGuard,
    model::{Event, Fallible, text, web_url},
    rules::TOOLS_LOST,
    scenario::{DraftStep, path_on_site},
};

/// The links of a page that are followed. A router that loses tools does so on any link, so a few are enough.
const MAX_LINKS: usize = 3;

/// A way to arrive at a page, and the tools that it should have then.
struct Arrival {
    description: String,
    /// From the page that is explored.
    actions: Vec<ScriptAction>,
    /// The names of those tools. For a link it is empty until the linked page has been loaded directly.
    expected: Vec<String>,
}

/// Reports the tools that a page has when it is opened directly, and lacks after a link or Back has led to it.
/// `is_excluded` says which links must not be followed.
pub async fn find_tools_lost_by_navigation(
    explorer: &Explorer<'_>,
    fresh: &State,
    is_excluded: &dyn Fn(&str) -> bool,
) -> Fallible {
    let can_go_back = explorer
        .harness
        .launch
        .executables
        .best(Purpose::Full)
        .is_ok();
    if !can_go_back {
        explorer.events.emit(Event::Note(
            "links and Back were not tried, since they need a full Chromium, and only the \
             headless shell was found"
                .into(),
        ));
    }
    let links = links_to_follow(fresh, &|url| !can_go_back || is_excluded(url));
    // One trial takes every way in turn, and lists the tools after each. A loss is then confirmed alone.
    let listing = || ScriptAction::step("tools", json!({}));
    let direct = links.keys().flat_map(|page| {
        [
            ScriptAction::Step(DraftStep {
                guard: Some(WriteGuard::Everywhere),
                ..DraftStep::open(&path_on_site(page))
            }),
            listing(),
        ]
    });
    let mut actions: Vec<ScriptAction> = direct.chain(fresh.setup.clone()).collect();
    let mut arrivals = Vec::new();
    for arrival in ways(fresh, &links)
        .into_iter()
        .take(if can_go_back { usize::MAX } else { 1 })
    {
        // Each way goes on from the one before it, so only its last action is new.
        let last = arrival.actions[arrival.actions.len() - 1].clone();
        actions.extend([last, listing()]);
        arrivals.push((actions.len() - 1, arrival));
    }
    let Some(result) = explorer.try_one(&Trial::without_tool(actions)).await? else {
        return Ok(());
    };
    let listed = |action: usize| {
        Some(
            result
                .run
                .outcome
                .steps
                .get(result.first_steps[action])?
                .output
                .tools
                .as_ref()?
                .iter()
                .map(|tool| tool.name.clone())
                .collect::<Vec<_>>(),
        )
    };
    let mut linked = (0..links.len()).map(|link| listed(2 * link + 1).unwrap_or_default());
    for (action, mut arrival) in arrivals {
        if arrival.expected.is_empty() {
            arrival.expected = linked.next().unwrap_or_default();
        }
        let Some(present) = listed(action) else { break };
        arrival.expected.retain(|name| !present.contains(name));
        if !arrival.expected.is_empty() && confirm_loss(explorer, fresh, &arrival).await? {
            break;
        }
    }
    Ok(())
}

/// The name of one link for each address.
fn links_to_follow(fresh: &State, is_excluded: &dyn Fn(&str) -> bool) -> IndexMap<String, String> {
    let (mut links, mut kinds) = (IndexMap::new(), HashSet::new());
    let Some(here) = web_url(&fresh.page.url) else {
        return links;
    };
    for link in fresh
        .links
        .iter()
        .filter(|link| !link.name.is_empty() && !may_act(link))
    {
        let page = page_address(&link.url, &here).filter(|page| {
            Some(page) != page_address(&fresh.page.url, &here).as_ref() && !is_excluded(page)
        });
        links.extend(
            page.filter(|page| kinds.insert(address_pattern(page)))
                .map(|page| (page, link.name.clone())),
        );
    }
    links.truncate(MAX_LINKS);
    links
}

/// The ways to arrive at a page. One by a link expects nothing yet, since only a fresh load can tell.
fn ways(fresh: &State, links: &IndexMap<String, String>) -> Vec<Arrival> {
    let own: Vec<String> = fresh.tools.iter().map(|tool| tool.name.clone()).collect();
    let back = || {
        ScriptAction::Step(DraftStep {
            guard: Some(WriteGuard::Everywhere),
            ..DraftStep::new("back", &json!({}))
        })
    };
    let mut ways = vec![(
        "a reload".to_owned(),
        vec![ScriptAction::step("reload", json!({}))],
        own.clone(),
    )];
    for name in links.values() {
        let click = ScriptAction::Step(DraftStep::follow_link(name));
        ways.push((
            format!("the link {}", text::quoted(name)),
            vec![click.clone()],
            Vec::new(),
        ));
        ways.push((
            format!("the link {} and Back", text::quoted(name)),
            vec![click, back()],
            own.clone(),
        ));
    }
    // A page with no link can still be left, by opening its own address with another query.
    if links.is_empty()
        && !fresh.page.is_reached_by_link()
        && let Some(mut away) = web_url(&fresh.page.url)
    {
        away.query_pairs_mut().append_key_only("away");
        let leave = ScriptAction::Step(DraftStep::open(&path_on_site(away.as_str())));
        ways.push(("leaving the page".into(), vec![leave.clone()], Vec::new()));
        ways.push(("leaving the page and Back".into(), vec![leave, back()], own));
    }
    ways.into_iter()
        .map(|(description, actions, expected)| Arrival {
            description,
            actions,
            expected,
        })
        .collect()
}

/// The `tools` step waits for its whole timeout, so a tool that only comes late is no finding.
async fn confirm_loss(explorer: &Explorer<'_>, fresh: &State, arrival: &Arrival) -> Fallible<bool> {
    let check = ScriptAction::step("tools", json!({"include": arrival.expected}));
    let trial = Trial::without_tool([&fresh.setup[..], &arrival.actions, &[check]].concat());
    let is_lost = explorer.run(&trial).await?.failed_action() == Some(trial.actions.len() - 1);
    if is_lost {
        let missing = text::list(arrival.expected.iter().map(|name| format!("`{name}`")));
        let message = format!(
            "after {}, the page lacks {missing}, which a fresh load of that address has",
            arrival.description
        );
        explorer.report(
            TOOLS_LOST.finding_on_page(&fresh.page.url, message),
            &trial.actions,
        );
    }
    Ok(is_lost)
}
