//! The rules that hold a call against earlier ones, where the two must agree.

use serde_json::{Value, json};

use super::{
    consistency::answers_around,
    rule::{CallView, Check, Fault, Rule},
};
use crate::{
    heuristics::{CallOutcome, is_id_key},
    inputs::values_in,
    model::{CallRecord, Severity, text},
    trace::{Influence, Source, observe},
};

pub static DEFAULT_NOT_APPLIED: Rule = Rule {
    id: "default-not-applied",
    level: Severity::Warning,
    summary: "Leaving a parameter out does not do what its default does",
    help: "apply the default in `execute`, or correct it in the schema; the browser does not fill it in",
    checks: &[Check::ExploredCall(default_not_applied)],
};

/// The two calls before it must have left the parameter out. They show what differs between any two calls.
fn default_not_applied(&CallView { call, all, .. }: &CallView) -> Option<Fault> {
    let own: Vec<usize> = (0..all.len())
        .filter(|other| all[*other].tool.name == call.tool.name && all[*other].step <= call.step)
        .collect();
    let positions: &[usize; 3] = own.last_chunk()?;
    let [first, second, _] = positions.map(|position| &all[position]);
    let (name, schema) = call.tool.parameters().find(|(name, schema)| {
        let mut without = call.args.clone();
        let given = without
            .as_object_mut()
            .and_then(|args| args.shift_remove(*name));
        given.is_some()
            && given.as_ref() == schema.get("default")
            && first.args == without
            && second.args == without
    })?;
    if [first, second, call]
        .iter()
        .any(|call| call.was_refused() || !call.valid_input)
    {
        return None;
    }
    // The page may well show that a value was chosen, so only what an agent is told counts.
    let observed = observe(all);
    let told = positions.map(|position| {
        observed[position].keeping(|source| matches!(source, Source::Answer | Source::Reader(_)))
    });
    Influence::new(&told).differ([1, 2]).then(|| {
        Fault::plain(format!(
            "does one thing without `{name}`, and another with its default, {}",
            schema["default"]
        ))
    })
}

pub static ID_REUSED: Rule = Rule {
    id: "id-reused",
    level: Severity::Warning,
    summary: "A new row gets the id of one that was removed",
    help: "never give an id out twice; an agent that remembers the old one would act on the wrong row",
    checks: &[Check::ExploredCall(id_reused)],
};

/// One row of a reading tool's answer.
struct Row {
    /// The keys that lead to its id.
    list: String,
    id: Value,
    name: String,
}

impl Row {
    fn has_id_of(&self, other: &Self) -> bool {
        self.list == other.list && self.id == other.id
    }
}

/// A row that also has the id of another thing, such as its product's, is not known by that one.
fn rows_of(reading: &CallRecord) -> Vec<Row> {
    let mut ids = reading.result().map(values_in).unwrap_or_default();
    ids.retain(|found| is_id_key(&found.key));
    let is_own = |key: &str, rows: &[String]| {
        key == "id" || ids.iter().filter(|other| other.rows == rows).count() == 1
    };
    let own = ids
        .iter()
        .filter(|found| found.rows.len() == 1 && is_own(&found.key, &found.rows));
    own.filter_map(|found| {
        Some(Row {
            list: format!("{} {}", found.parents, found.key),
            id: found.value.clone(),
            name: found.row_name.clone()?,
        })
    })
    .collect()
}

fn id_reused(&CallView { call, all, .. }: &CallView) -> Option<Fault> {
    if call.was_a_read() || call.outcome() != CallOutcome::Worked {
        return None;
    }
    answers_around(call, all)
        .into_iter()
        .find_map(|(before, after)| {
            // A row may leave a filtered list and come back under another name.
            let (present, now) = (
                rows_of(before),
                rows_of(Some(after).filter(|list| list.args == json!({}))?),
            );
            if now.len() != present.len() + 1 {
                return None;
            }
            let new = now
                .iter()
                .find(|row| present.iter().all(|old| !old.has_id_of(row)))?;
            let is_same_reading = |other: &&CallRecord| {
                other.tool.name == after.tool.name && other.args == after.args
            };
            let earlier = all
                .iter()
                .rev()
                .filter(|other| other.step < before.step)
                .take_while(|other| other.document == after.document);
            let old = earlier
                .filter(is_same_reading)
                .flat_map(rows_of)
                .find(|old| old.has_id_of(new))?;
            // Where the old row is still there under another id, the ids are only positions.
            let is_gone = now.iter().all(|row| row.name != old.name);
            let was_named = call
                .args
                .as_object()?
                .values()
                .any(|given| *given == new.id);
            (is_gone && !was_named).then(|| {
                Fault::plain(format!(
                    "gave {} the id {}, which {} had until it was removed",
                    text::quoted(&new.name),
                    new.id,
                    text::quoted(&old.name)
                ))
            })
        })
}
