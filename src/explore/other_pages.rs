//! Tries a tool on the other pages that offer it, in case it behaves differently there.

use super::{
    explorer::Explorer,
    probed_tool::ProbedTool,
    script::ScriptAction,
    state::{BaseCall, State},
    trial::Trial,
};
use crate::{model::Fallible, trace::CallFacts};

/// A tool in a site's layout is on every page, so only a few of them are tried.
const MAX_OTHER_PAGES: usize = 2;

/// Each tool once more for each page on which its ordinary call gets another answer.
pub async fn tools_that_differ(
    explorer: &Explorer<'_>,
    tools: &[ProbedTool],
    pages: &[State],
) -> Fallible<Vec<ProbedTool>> {
    let mut tries: Vec<(&ProbedTool, State)> = Vec::new();
    for tool in tools
        .iter()
        .filter(|tool| tool.has_succeeded() && tool.is_steady())
    {
        let others = pages
            .iter()
            .filter(|page| page.page.group != tool.state.page.group && page.offers(tool.tool()));
        tries.extend(
            others
                .filter_map(|page| Some((tool, carried_over(&tool.state, page)?)))
                .take(MAX_OTHER_PAGES),
        );
    }
    let trial = |(tool, state): &(&ProbedTool, State)| {
        Trial::of(
            tool.tool(),
            [
                &state.setup[..],
                &[ScriptAction::attempt(&tool.base_call.call)],
            ]
            .concat(),
        )
    };
    let results = explorer
        .try_all(&tries.iter().map(trial).collect::<Vec<_>>())
        .await?;
    let mut differing: Vec<ProbedTool> = Vec::new();
    for ((tool, state), result) in tries.into_iter().zip(results) {
        let Some((record, result)) = result
            .as_ref()
            .and_then(|result| Some((result.record(state.setup.len())?, result)))
        else {
            continue;
        };
        let observed = CallFacts::of(record);
        let is_alike = |known: &ProbedTool| {
            known.tool().name == record.tool.name && known.cases[0].observed.answers_like(&observed)
        };
        if record.was_refused() || is_alike(tool) || differing.iter().any(is_alike) {
            continue;
        }
        let readers = tool
            .base_call
            .readers
            .iter()
            .filter(|reader| state.offers(&reader.tool))
            .cloned()
            .collect();
        let base_call = BaseCall {
            record: record.clone(),
            error: result.described_error_in(record),
            readers,
            ..tool.base_call.clone()
        };
        let mut there = ProbedTool::new(base_call, state, Vec::new());
        there.use_base_call_if_no_cases();
        differing.push(there);
    }
    Ok(differing)
}

/// The other page, with the data that `state` has. `None` if that would be lost on the way.
fn carried_over(state: &State, page: &State) -> Option<State> {
    if state.setup.len() == 1 {
        return Some(page.clone());
    }
    state.is_stored.then(|| State {
        setup: [&state.setup[..], &page.setup].concat(),
        is_stored: true,
        ..page.clone()
    })
}
