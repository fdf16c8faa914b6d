//! `paths: { alike: true }`: compares what one path left on the page with what another did.

use crate::{
    driver::Wait,
    model::{Failure, FailureKind, Fallible, Item, PageChange, Place, page_changes},
    scenario::{PlannedRun, Scenario},
    secrets::{Scrub, Scrubber, Secret},
    steps::Context,
};

const LISTED_DIFFERENCES: usize = 20;

/// The page before and after one `paths` block.
#[derive(Clone, Default)]
pub struct PathStates {
    pub place: Option<Place>,
    pub before: Vec<Item>,
    pub after: Vec<Item>,
    /// The path ended with a `fill` or a `select`, so what it typed is its effect, and not only
    /// its input.
    pub ended_typing: bool,
}

/// What the page shows, with nothing hovered or focused, and with what changes from run to run
/// hidden.
pub async fn read_state(context: &Context, scenario: &Scenario) -> Fallible<Vec<Item>> {
    context.settle_fully(Wait::ForAction).await?;
    context
        .in_time(context.page.clear_hover_and_focus())
        .await?;
    context.unsettle();
    context.in_time(context.settle()).await?;
    let mut items = context.in_time(context.read_content()).await?;
    let variables = context.variables();
    let scrubber = Scrubber::new(
        &[Secret::new(&variables.run_id, "{{run.id}}")],
        &variables.sites,
        &scenario.redactions,
    );
    for item in &mut items {
        [&mut item.label, &mut item.text, &mut item.style]
            .into_iter()
            .chain(item.properties.values_mut())
            .for_each(|text| text.scrub(&scrubber));
    }
    Ok(items)
}

pub fn compare_paths(
    first: &PlannedRun,
    expected: &[PathStates],
    run: &PlannedRun,
    actual: &[PathStates],
) -> Fallible {
    for (expected, actual) in expected.iter().zip(actual) {
        // A page may greet a browser with no WebMCP differently. That is not the path's doing.
        let from_the_start = if first.mode == run.mode {
            Vec::new()
        } else {
            page_changes(&expected.before, &actual.before)
        };
        let is_input = |change: &PageChange| matches!(change, PageChange::Property { item, name, .. } if name == "value" && item.typed && !actual.ended_typing);
        let mut changes = page_changes(&expected.after, &actual.after);
        changes.retain(|change| !from_the_start.contains(change) && !is_input(change));
        let mut lines: Vec<String> = changes
            .iter()
            .map(|change| format!("page: {change}"))
            .collect();
        lines.retain(|line| {
            !run.scenario
                .ignore_effects
                .iter()
                .any(|part| line.contains(part))
        });
        if !lines.is_empty() {
            let [first, this] =
                [first, run].map(|run| run.path.map(|path| path.to_string()).unwrap_or_default());
            let failure = Failure::new(FailureKind::PathsDiffer, format!("the path by {this} leaves the page in another state than the path by {first}; from {first} to {this}:"))
                .with_details(lines.into_iter().take(LISTED_DIFFERENCES))
                .with_help("make the tool and the screen share their code; hide what may differ with `redact` or `ignore_effects`");
            return Err(failure.at(actual.place.clone().unwrap_or_default()));
        }
    }
    Ok(())
}
