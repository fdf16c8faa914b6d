//! Finds `lost-update`: two overlapping calls leave a state that neither order of them leaves.

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::{
    explorer::{Explorer, Trial},
    merit::{Merit, merit},
    moves::Move,
    recipe::Recipe,
};
use crate::{
    model::{Fallible, Finding, Item, Status, result_view},
    rules::LOST_UPDATE,
    run::RunResult,
    scenario::{holds_template, step_text},
};

pub async fn find_lost_updates(
    explorer: &Explorer<'_>,
    recipes: &[Recipe],
) -> Fallible<Vec<Finding>> {
    let found: Vec<_> = stream::iter(recipes)
        .map(async |recipe| {
            find_lost_update(explorer, recipe, &recipe.readers_among(recipes)).await
        })
        .buffered(explorer.expedition.options.jobs.div_ceil(2))
        .collect()
        .await;
    found.into_iter().filter_map(Result::transpose).collect()
}

/// `readers` are calls that tell the page's state. It makes two tries at a time.
async fn find_lost_update(
    explorer: &Explorer<'_>,
    recipe: &Recipe,
    readers: &[Move],
) -> Fallible<Option<Finding>> {
    let other = recipe
        .variations
        .iter()
        .find(|variation| variation.merit > Merit::Refused);
    let (first, second) = (
        &recipe.call,
        other.map_or(&recipe.call, |other| &other.call),
    );
    if recipe.reads() || first.tool.kind.is_form() || !recipe.is_repeatable {
        return Ok(None);
    }
    let begin = |call: &Move| call.call(json!({"wait": false}));
    let together = vec![
        begin(first),
        begin(second),
        json!({"await": {}}),
        json!({"await": {}}),
    ];
    let in_order = |calls: [&Move; 2]| calls.map(|call| call.call(json!({}))).to_vec();
    let then_read = |steps: &Vec<Value>| {
        Trial::of_steps(
            &recipe.lead,
            steps
                .iter()
                .cloned()
                .chain(readers.iter().flat_map(Move::attempt))
                .collect(),
        )
    };
    let ends = async |orders: [&Vec<Value>; 2]| -> Fallible<Vec<RunResult>> {
        let results = explorer
            .try_all(&orders.map(then_read))
            .await?
            .into_iter()
            .flatten();
        let both_succeeded = |run: &RunResult| {
            run.calls
                .iter()
                .filter(|call| call.tool.name == first.tool.name && merit(call) > Merit::Refused)
                .count()
                == 2
        };
        Ok(results
            .filter(|run| run.outcome.status == Status::Passed && both_succeeded(run))
            .collect())
    };
    let (forwards, backwards) = (in_order([first, second]), in_order([second, first]));
    let [overlapped, ordered] = &ends([&together, &forwards]).await?[..] else {
        return Ok(None);
    };
    let mut lost = checks_that_hold(ordered, readers);
    remove_all(&mut lost, &checks_that_hold(overlapped, readers));
    if lost.is_empty() {
        return Ok(None);
    }
    // This also confirms the finding in a fresh context, and rules out what differs between any two
    // runs.
    let [overlapped, reversed] = &ends([&together, &backwards]).await?[..] else {
        return Ok(None);
    };
    remove_all(&mut lost, &checks_that_hold(overlapped, readers));
    let either_order = checks_that_hold(reversed, readers);
    let Some(check) = lost.into_iter().find(|check| either_order.contains(check)) else {
        return Ok(None);
    };
    let message = format!(
        "`{}` loses an update: after two calls in either order `{}` holds, and after two that overlap it does not",
        first.tool.name,
        step_text(&check)
    );
    let finding = Finding {
        tool: Some(first.tool.name.clone()),
        ..LOST_UPDATE.finding_on_page(&explorer.url, message)
    };

    Ok(Some(explorer.report(
        finding,
        &Trial::of_steps(&recipe.lead, [together, vec![check]].concat()),
        overlapped,
    )))
}

fn remove_all(checks: &mut Vec<Value>, others: &[Value]) {
    checks.retain(|check| !others.contains(check));
}

/// The state at the end of a run, as steps that would pass there.
fn checks_that_hold(run: &RunResult, readers: &[Move]) -> Vec<Value> {
    let on_screen = run.final_page.items.iter().filter_map(Item::check);
    let records = &run.calls[run.calls.len().saturating_sub(readers.len())..];
    let told = readers.iter().zip(records).filter_map(|(reader, record)| {
        Some((
            reader,
            result_view::main_view(record.result()?).into_owned(),
        ))
    });
    let mut checks: Vec<Value> = on_screen.collect();
    // The order of the calls may change how a text reads, and still leave its length the same.
    for item in run
        .final_page
        .items
        .iter()
        .filter(|item| !item.text.is_empty())
    {
        if let Some(mut fields) = item.locator.clone() {
            fields["text"] = json!({"$length": item.text.chars().count()});
            checks.push(json!({"expect": fields}));
        }
    }
    for (reader, result) in told {
        checks.push(reader.call(json!({"result": result})));
        // The order of a list depends on the order of the calls, and its length does not.
        let lengths = result
            .as_object()
            .into_iter()
            .flatten()
            .filter_map(|(key, list)| Some(json!({key: {"$length": list.as_array()?.len()}})));
        let lengths = lengths.chain(result.as_array().map(|list| json!({"$length": list.len()})));
        checks.extend(lengths.map(|length| reader.call(json!({"result": length}))));
    }
    checks.retain(|check| !holds_template(check));
    checks
}
