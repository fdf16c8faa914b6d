//! The scenarios of `init --explore`: one for each tool, with its effects in the snapshot.

use serde_json::{Value, json};

use super::pages::page_words;
use crate::{
    explore::{Demonstration, Explored, Move, sequence},
    model::{Fallible, Request, Signal, is_loopback, web_url},
    scenario::Draft,
};

pub async fn from_exploration(explored: &Explored<'_>) -> Fallible<Vec<Draft>> {
    let demonstrations = explored.demonstrations().await?;
    Ok(demonstrations
        .iter()
        .map(|shown| draft_for(explored, shown))
        .collect())
}

fn draft_for(explored: &Explored, shown: &Demonstration) -> Draft {
    let (tool, page) = (&shown.recipe.call.tool, explored.page());
    let mut draft = explored.opening().clone().named(
        &format!("{} {}", page_words(&page), tool.name),
        format!("{page}: what {} does", tool.name),
    );
    draft.set(
        "effects",
        json!(true),
        "The snapshot records what each call did.",
    );
    let rounds: Vec<Vec<Value>> = shown
        .rounds
        .iter()
        .enumerate()
        .map(|(position, calls)| round_steps(shown, calls, position == 0))
        .collect();
    draft
        .steps
        .extend(sequence(&shown.lead, &rounds, Some(&page)));
    let effects = &shown.recipe.record.effects;
    if effects.requests.iter().any(is_live) {
        draft.set(
            "snapshot",
            json!(false),
            "The call fetches live data. Add `stubs` for it, and remove this key.",
        );
        draft.notes.push(
            "it has no snapshot, since the call fetches live data from another machine".into(),
        );
    }
    if effects.activity.signals.iter().any(is_refused_clipboard) {
        draft.set(
            "permissions",
            json!(["clipboard-read", "clipboard-write"]),
            "With no gesture, the clipboard works only for a person who has allowed it.",
        );
    }
    draft
}

/// Only the very first call must succeed. Whether another is accepted can depend on those before
/// it, and the snapshot holds it to its answer.
fn round_steps(shown: &Demonstration, calls: &[Move], is_first: bool) -> Vec<Value> {
    // What a call keeps out of sight shows only in the answers of the tools that read.
    let is_unseen = shown.recipe.record.effects.page.is_empty();
    let mut steps = Vec::new();
    for (position, call) in calls.iter().enumerate() {
        let is_own_call = is_first && position == 0;
        steps.extend(if is_own_call {
            call.steps(json!({}))
        } else {
            call.attempt()
        });
        if is_unseen || is_own_call || (is_first && position + 1 == calls.len()) {
            steps.extend(shown.readers.iter().flat_map(Move::attempt));
        }
    }
    steps
}

fn is_live(request: &Request) -> bool {
    request.is_for_data()
        && !request.stubbed
        && !request.blocked
        && web_url(&request.url).is_some_and(|url| !is_loopback(&url))
}

fn is_refused_clipboard(signal: &Signal) -> bool {
    matches!(signal, Signal::NoGesture { api, .. } if api.starts_with("clipboard."))
}
