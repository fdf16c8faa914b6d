//! The check that would have caught a mutant, taken from what the real call did.

use serde_json::{Value, json};

use super::mutation::Mutation;
use crate::{
    model::{CallRecord, FactKind, Request, Suggestion, fields_in, result_view, text},
    run::RunResult,
    scenario::{DraftStep, flow, path_on_site},
    trace::{FactChange, Movement, entry_line, shifts},
};

/// `None` if the broken tool answered and acted just as the real one.
pub fn suggest_check(
    mutation: &Mutation,
    real: &RunResult,
    broken: &RunResult,
) -> Option<Suggestion> {
    // The tool's own calls come first, and then any other call that the mutation has shown in.
    let mut pairs: Vec<(&CallRecord, &CallRecord)> = real.calls.iter().zip(&broken.calls).collect();
    let first = pairs
        .iter()
        .position(|(call, _)| call.tool.name == mutation.tool)?;
    pairs.drain(..first);
    pairs.sort_by_key(|(call, _)| call.tool.name != mutation.tool);
    let (call, (message, check)) = pairs.into_iter().find_map(|(call, wrong)| {
        Some((
            call,
            effect_check(call, wrong).or_else(|| result_check(call, wrong))?,
        ))
    })?;

    let line = real
        .outcome
        .steps
        .get(call.last_step)
        .map_or(0, |step| step.line);
    Some(Suggestion {
        message,
        check,
        file: real.outcome.scenario.clone(),
        line,
    })
}

/// What to do in words, and as YAML if a step can do it.
type Advice = (String, Option<String>);

fn effect_check(call: &CallRecord, wrong: &CallRecord) -> Option<Advice> {
    let (real, broken) = (&call.effects, &wrong.effects);
    let mut missing = shifts(&real.changes, &str::to_owned);
    let shown = shifts(&broken.changes, &str::to_owned);
    missing.retain(|shift| {
        !shown.iter().any(|other| {
            (&other.fact.value, &other.labels, &other.movement)
                == (&shift.fact.value, &shift.labels, &shift.movement)
        })
    });
    // A text that has changed in place is the likeliest to be the point of the call.
    missing.sort_by_key(|shift| {
        (
            shift.fact.kind > FactKind::Text,
            !matches!(shift.movement, Movement::Changed(_)),
        )
    });
    let on_screen = missing.iter().find_map(screen_check);
    let address = || {
        real.address()
            .filter(|address| Some(*address) != broken.address())
            .map(path_on_site)
    };
    let address = || {
        address().map(|path| {
            (
                format!("the address to be `{path}`"),
                json!({"expect": {"url": path}}),
            )
        })
    };
    let is_missing = |request: &&Request| {
        request.is_for_data()
            && !broken
                .requests
                .iter()
                .any(|other| (&other.url, &other.body) == (&request.url, &request.body))
    };
    let request = || real.requests.iter().find(is_missing).map(request_check);
    let tools = || {
        let added: Vec<&String> = real.tools_added.difference(&broken.tools_added).collect();
        (!added.is_empty()).then(|| {
            (
                format!("the page to offer {}", text::list(&added)),
                json!({"tools": {"include": added}}),
            )
        })
    };
    let name = &call.tool.name;
    if let Some((wanted, step)) = on_screen.or_else(address).or_else(request).or_else(tools) {
        return Some((
            format!("after `{name}`, expect {wanted}"),
            Some(format!(
                "- {}",
                ["expect", "tools"]
                    .into_iter()
                    .find_map(|key| Some(DraftStep::new(key, step.get(key)?)))?
            )),
        ));
    }
    let stored = real
        .activity
        .storage
        .iter()
        .find(|change| !broken.activity.storage.contains(change));
    let lost = missing
        .first()
        .map(|shift| entry_line(&shift.entry()))
        .or(stored.map(|change| format!("storage: {}", change.place)))?;
    Some((
        format!(
            "record what `{name}` does ({lost}) in the snapshot, with this key at the top of the \
             scenario"
        ),
        Some("effects: behaviour".into()),
    ))
}

fn screen_check(FactChange { fact, movement, .. }: &FactChange) -> Option<(String, Value)> {
    let (value, name) = (&fact.value, fact.property.as_str());
    let is_specific = fact.locator.get("name").is_some()
        || fact.locator["css"]
            .as_str()
            .is_some_and(|css| css.starts_with('#'));
    let (wanted, fields) = match movement {
        _ if is_specific && ["value", "checked"].contains(&name) => {
            let mut fields = fact.locator.clone();
            fields[name] = if name == "checked" {
                json!(value == "true")
            } else {
                json!(value)
            };
            (
                format!("the {} to have {name} {value}", fact.subject),
                fields,
            )
        }
        _ if fact.kind > FactKind::Text || value.is_empty() => return None,
        Movement::Added | Movement::Changed(_) => (
            format!(
                "the {} to read `{value}`",
                fact.locator["role"].as_str().unwrap_or("page")
            ),
            fact.check(),
        ),
        Movement::Removed | Movement::RowRemoved => (
            format!("`{value}` to be gone"),
            json!({"by_text": value, "exact": true, "count": 0}),
        ),
    };
    Some((wanted, json!({"expect": fields})))
}

fn request_check(request: &Request) -> (String, Value) {
    let path = path_on_site(&request.url);
    let mut fields = json!({"method": request.method, "url": {"$contains": path}});
    if let Some(body) = request.body.as_deref().and_then(result_view::as_structure) {
        fields["body"] = body;
    }
    (
        format!("the request {} {path}", request.method),
        json!({"expect": {"request": fields}}),
    )
}

fn result_check(call: &CallRecord, wrong: &CallRecord) -> Option<Advice> {
    let result = call
        .result()
        .filter(|result| Some(*result) != wrong.result())?;
    let answer = result_view::main_view(result);
    // A key of the page's that begins with `$` would be read as an operator.
    let wanted = if fields_in(&answer)
        .iter()
        .any(|(key, _)| key.starts_with('$'))
    {
        json!({"$eq": answer})
    } else {
        answer.into_owned()
    };
    let check = Some(format!("result: {}", flow(&wanted))).filter(|check| check.len() < 1000);
    Some((
        format!(
            "check the answer of `{}`, with this key in its step",
            call.tool.name
        ),
        check,
    ))
}
