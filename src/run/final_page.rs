//! Reads what a run has left on the page, for a command that explores.

use std::time::Duration;

use serde_json::Value;

use crate::{
    driver::read_dom,
    model::{Effects, Fact, Fallible, PageHints},
    steps::Context,
    trace::text_facts,
};

/// What a run has left on the page.
#[derive(Clone, Default)]
pub struct FinalPage {
    pub hints: PageHints,
    pub texts: Vec<Fact>,
    /// The effects of the last step.
    pub last_effects: Effects,
}

pub async fn read_final_page(context: &Context, timeout: Duration) -> Fallible<FinalPage> {
    let last = context.journal.borrow().step;
    context.start_clock(timeout);
    let mut hints = PageHints::default();
    for frame in context.in_time(context.page.frames()).await? {
        let seen: PageHints = context
            .in_time(read_dom(
                &*context.page,
                &frame,
                "describeHints",
                Value::Null,
            ))
            .await?;
        hints.fields.extend(seen.fields);
        hints.data.extend(seen.data);
        hints.cells.extend(seen.cells);
        if frame.top {
            hints.controls.extend(seen.controls);
            hints.links.extend(seen.links);
        }
    }
    hints.fetched = context.in_time(context.page.fetched_json()).await?;
    let texts = text_facts(&context.in_time(context.read_outline()).await?);
    let last_effects = context
        .journal
        .borrow()
        .effects(last..=last, &context.page.observation().requests);
    Ok(FinalPage {
        hints,
        texts,
        last_effects,
    })
}
