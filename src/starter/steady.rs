//! Makes drafts repeatable, from two trial runs of each.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::draft::{Draft, holds_template};
use crate::model::{result_view::content_texts, *};

/// `outcomes` holds one trial of each draft, then a second of each.
pub fn steadied(mut drafts: Vec<Draft>, outcomes: &[RunOutcome]) -> Vec<Draft> {
    let (first, second) = outcomes.split_at(drafts.len());
    // An error that comes only with the API off, or only in a call, is a fault for the gate to show.
    let loads =
        outcomes.iter().filter(|run| run.mode == Mode::Nativo && run.steps.iter().all(|step| step.step != "call"));
    let unrelated: BTreeSet<&String> =
        loads.flat_map(|run| &run.page_errors).filter(|error| !error.contains("ModelContext")).collect();
    for (draft, (first, second)) in drafts.iter_mut().zip(first.iter().zip(second)) {
        if let Some(failure) = first.failure.as_ref().or(second.failure.as_ref()) {
            draft.leave_unfinished(format!("it fails: {}; fix that, or choose other input", failure.message));
            continue;
        }
        let errors: BTreeSet<&String> = first
            .page_errors
            .iter()
            .filter(|error| unrelated.contains(error) && !holds_template(&json!(error)))
            .collect();
        if !errors.is_empty() {
            draft.notes.push(format!("it ignores what the page already throws: {}", text::list(&errors)));
            draft.settings.push((
                "ignore_errors",
                json!(errors),
                "The page threw this as it loaded. Fix it, and remove this key.",
            ));
        }
        let mut paths = BTreeSet::new();
        let mut is_steady = true;
        for (before, after) in first.steps.iter().zip(&second.steps).filter(|(step, _)| !step.setup) {
            if let Some((before, after)) = before.facts.result.as_ref().zip(after.facts.result.as_ref()) {
                differences(before, after, "$".into(), &mut paths);
            }
            let rest = |step: &StepOutcome| json!([step.facts.tools, step.facts.tree, step.events]);
            is_steady &= rest(before) == rest(after);
        }
        if !is_steady || paths.contains("$") || holds_template(&json!(paths)) {
            draft.notes.push(
                "it has no snapshot, since two runs differed; `redact` what changes, and remove `snapshot: false`"
                    .into(),
            );
            draft.settings.push((
                "snapshot",
                json!(false),
                "Two runs differed. Hide what changes with `redact`, and remove this key.",
            ));
        } else if !paths.is_empty() {
            draft.settings.push(("redact", json!(paths), "These parts of the result differed between two runs."));
        }
    }
    drafts
}

fn differences(before: &Value, after: &Value, path: String, found: &mut BTreeSet<String>) {
    let inner = |result| content_texts(result).and_then(|texts| serde_json::from_str::<Value>(&texts.concat()).ok());
    match (before, after, inner(before).zip(inner(after))) {
        _ if before == after => {}
        (.., Some((before, after))) => differences(&before, &after, path, found),
        (Value::Object(before), Value::Object(after), _)
            if before.keys().eq(after.keys()) && before.keys().all(|key| !key.contains(['.', '[', ']'])) =>
        {
            before.iter().for_each(|(key, field)| differences(field, &after[key], format!("{path}.{key}"), found));
        }
        (Value::Array(before), Value::Array(after), _) if before.len() == after.len() => {
            before.iter().zip(after).for_each(|(before, after)| differences(before, after, format!("{path}.*"), found));
        }
        _ => drop(found.insert(path)),
    }
}
