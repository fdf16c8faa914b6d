//! Runs a scenario, and mends it, until two runs give the same transcript.

use serde_json::{Map, Value, json};

use super::{
    scenario::{GateScenario, Part},
    unsteady::{hide_differences, hide_durations},
};
use crate::{
    behaviour::RecordedStep,
    explore::{CallAction, Explorer, ScriptAction, TrialResult},
    matcher::has_type,
    model::{CallOutcome, CallRecord, Fallible, Request, is_loopback, result_view, text, web_url},
    run::RunResult,
    scenario::Draft,
};

const MAX_RUNS: usize = 10;

/// A scenario that is ready to be written, and the run that makes its snapshot.
pub struct Rehearsed {
    pub draft: Draft,
    pub result: RunResult,
}

/// The inner error says why the scenario cannot be written.
pub async fn rehearse(
    explorer: &Explorer<'_>,
    mut scenario: GateScenario,
) -> Fallible<Result<Rehearsed, String>> {
    // One run has another seed, so that no snapshot depends on how many random numbers the page has drawn.
    let (mut earlier, mut tries_other_seed): (Option<RunResult>, bool) = (None, true);
    for _ in 0..MAX_RUNS {
        let mut draft = scenario.draft(explorer);
        if earlier.is_none() && tries_other_seed && scenario.has_snapshot() {
            draft.set("seed", json!(explorer.options.seed.wrapping_add(1)), "");
        }
        let result = explorer.run_draft(&draft, &scenario.trial()).await?;
        let was_mended = match mend(&mut scenario, &result) {
            Ok(was_mended) => was_mended,
            Err(_)
                if std::mem::take(&mut tries_other_seed)
                    && earlier.is_none()
                    && result.run.outcome.failure.is_some() =>
            {
                true
            }
            Err(reason) => return Ok(Err(reason)),
        };
        let text = |run: &RunResult| run.transcript.as_ref().map(|transcript| transcript.text());
        match earlier.take() {
            _ if was_mended => {}
            None if scenario.has_snapshot() => earlier = Some(result.run),
            Some(earlier) if text(&earlier) != text(&result.run) => {
                let has_hidden = hide_differences(&mut scenario.header, &earlier, &result.run);
                if !has_hidden && !std::mem::take(&mut tries_other_seed) {
                    hold_by_type(
                        &mut scenario,
                        &result,
                        "Two runs differed, so only the form of the answer is held.",
                    );
                }
            }
            _ if checks_something(&scenario, &result.run) => {
                return Ok(Ok(Rehearsed {
                    draft,
                    result: result.run,
                }));
            }
            _ => {
                return Ok(Err("nothing that it answers or does is the same in two \
                               runs; if the server keeps state, reset it under \
                               `before_each`"
                    .into()));
            }
        }
    }
    Ok(Err("its runs kept differing; if the server keeps state, \
            reset it under `before_each`"
        .into()))
}

/// Takes out the calls that did not work. Returns whether the scenario has changed.
fn mend(scenario: &mut GateScenario, result: &TrialResult) -> Result<bool, String> {
    let mut faulty: Vec<(usize, String)> = Vec::new();
    let failed = result.failed_action();
    for (position, (_, action)) in scenario
        .actions
        .iter()
        .enumerate()
        .take(failed.unwrap_or(usize::MAX))
    {
        if let ScriptAction::Call(call) = action {
            faulty.extend(
                fault_of(call, result.record(position), result).map(|fault| (position, fault)),
            );
        }
    }
    let message = result
        .run
        .outcome
        .failure
        .as_ref()
        .map(|failure| failure.message.clone());
    match failed.zip(message.clone()) {
        Some(fault) => faulty.push(fault),
        None if faulty.is_empty() => message.map_or(Ok(()), Err)?,
        None => {}
    }
    let parts: Vec<(Part, String)> = faulty
        .into_iter()
        .filter_map(|(position, fault)| Some((scenario.actions.get(position)?.0, fault)))
        .collect();
    for (part, fault) in &parts {
        let left_out = scenario.leave_out(*part).ok_or(fault)?;
        scenario.header.notes.extend(
            left_out
                .last()
                .map(|step| format!("`{step}` was left out: {fault}")),
        );
    }
    let is_live = scenario.has_snapshot()
        && result
            .run
            .calls
            .iter()
            .flat_map(|call| &call.effects.requests)
            .any(fetches_live_data);
    if is_live && parts.is_empty() {
        hold_by_type(
            scenario,
            result,
            "The call fetches live data. Add `stubs` for it, and remove this key.",
        );
    }
    Ok(!parts.is_empty() || is_live || hide_durations(&mut scenario.header, &result.run))
}

fn fault_of(
    action: &CallAction,
    record: Option<&CallRecord>,
    result: &TrialResult,
) -> Option<String> {
    let Some(record) = record else {
        return Some(format!("`{}` was gone by then", action.call.tool.name));
    };
    let is_refused =
        action.keys.get("may_fail").is_none() && record.outcome() == CallOutcome::Refused;
    let refusal = is_refused.then(|| {
        format!(
            "`{}` was refused: {}",
            record.tool.name,
            text::shorten(&record.message(), 200)
        )
    });
    result.described_error_in(record).or(refusal)
}

fn fetches_live_data(request: &Request) -> bool {
    request.is_for_data()
        && !request.stubbed
        && !request.blocked
        && !request.is_telemetry()
        && request.status.is_some()
        && request.only_reads()
        && web_url(&request.url).is_some_and(|url| !is_loopback(&url))
}

/// Does without a snapshot, and holds each answer of the tool to the types of its fields.
fn hold_by_type(scenario: &mut GateScenario, result: &TrialResult, reason: &'static str) {
    scenario.header.set("snapshot", json!(false), reason);
    scenario
        .header
        .notes
        .push(format!("it has no snapshot. {reason}"));
    for (position, (_, action)) in scenario.actions.iter_mut().enumerate() {
        let record = result
            .record(position)
            .filter(|record| record.recorded && !record.was_refused());
        if let (ScriptAction::Call(action), Some(form)) = (
            action,
            record.and_then(|record| form_of(&result_view::main_view(record.result()?))),
        ) {
            action.keys["result"] = form;
        }
    }
}

fn form_of(answer: &Value) -> Option<Value> {
    let type_of = |value: &Value| {
        ["object", "array", "string", "number", "boolean"]
            .into_iter()
            .find(|kind| has_type(value, kind))
            .map(|kind| json!({"$type": kind}))
    };
    match answer {
        Value::Array(items) => (!items.is_empty()).then(|| json!({"$length": {"$gte": 1}})),
        Value::Object(fields) => Some(
            fields
                .iter()
                .filter(|(key, _)| !key.starts_with('$'))
                .filter_map(|(key, field)| Some((key.clone(), type_of(field)?)))
                .collect::<Map<_, _>>(),
        )
        .filter(|form| !form.is_empty())
        .map(Value::Object),
        _ => None,
    }
}

/// Whether anything about the tool is still held, now that the unsteady parts are hidden.
fn checks_something(scenario: &GateScenario, run: &RunResult) -> bool {
    let Some(tool) = &scenario.tool else {
        return run.outcome.steps.iter().any(|step| {
            !step.setup && (step.is_check || (step.step == "tools" && scenario.has_snapshot()))
        });
    };
    if scenario.is_about_role {
        return scenario.has_snapshot();
    }
    let own = || {
        run.calls
            .iter()
            .filter(|call| call.tool.name == tool.name && call.recorded && !call.was_refused())
    };
    let says_something = |step: &RecordedStep| {
        !step.effects.is_empty()
            || !step.events.is_empty()
            || step.result.as_ref().is_some_and(|result| {
                !result.as_str().is_some_and(|text| {
                    text.starts_with('<') && text.ends_with('>') && text.len() < 12
                })
            })
    };
    let steps = run
        .recording
        .iter()
        .flat_map(|recording| recording.steps.iter().enumerate());
    own().any(|call| call.checked)
        || (scenario.has_snapshot()
            && steps
                .filter(|(position, _)| own().any(|call| call.spans(*position)))
                .any(|(_, step)| says_something(step)))
}
