//! Runs a scenario, repairs it, and runs it again until a run shows no new noise.

use serde_json::{Map, Value, json};

use super::scenario::{GateScenario, Part};
use crate::{
    explore::{CallAction, Explorer, ScriptAction, TrialResult},
    heuristics::CallOutcome,
    matcher::has_type,
    model::{CallRecord, Fallible, Mode, Request, is_loopback, result_view, text, web_url},
    run::{RunOptions, RunResult, learn_noise},
    scenario::Draft,
    trace::{Entry, Placeholder, compare},
};

const MAX_REPAIRS: usize = 8;
const MAX_RERUNS: usize = 4;
const RESET_HELP: &str = "if the server keeps state, reset it under `before_each`";

/// A scenario that is ready to be written, and the run that makes its snapshot.
pub struct StableScenario {
    pub draft: Draft,
    pub result: RunResult,
    /// For any further run of it.
    pub options: RunOptions,
}

/// The inner error says why the scenario cannot be written.
pub async fn stabilise(
    explorer: &Explorer<'_>,
    mut scenario: GateScenario,
) -> Fallible<Result<StableScenario, String>> {
    let mut options = RunOptions::default();
    for _ in 0..MAX_REPAIRS {
        let draft = scenario.draft(explorer);
        let mut result = explorer.run_draft(&draft, &scenario.trial()).await?;
        if result.failed_action().is_some() {
            let lenient = scenario.lenient();
            let whole = explorer
                .run_draft(&lenient.draft(explorer), &lenient.trial())
                .await?;
            // A repair that gives up halfway must not shift the positions that `result` refers to.
            let mut mended = scenario.clone();
            if mend(&mut mended, &whole) == Ok(true) {
                scenario = mended;
                continue;
            }
        }
        match mend(&mut scenario, &result) {
            Err(reason) => return Ok(Err(reason)),
            Ok(true) => continue,
            Ok(false) => {}
        }
        if scenario.has_snapshot() {
            match settle_noise(explorer, &draft, &options, &mut result.run).await? {
                Reruns::Agreed => {}
                // The next run shows which call no longer works.
                Reruns::Failed => continue,
                // Each seed may deal another board or maze, and one of them can still be held.
                Reruns::KeptDiffering if !options.keeps_seed => {
                    options.keeps_seed = true;
                    continue;
                }
                Reruns::KeptDiffering => {
                    check_types_only(
                        &mut scenario,
                        &result,
                        "The answer is different in every run, so only the types of its fields are checked.",
                    );
                    continue;
                }
            }
        }
        if !checks_something(&scenario, &result.run) {
            return Ok(Err(format!(
                "nothing that it answers or does is the same in two runs; {RESET_HELP}"
            )));
        }
        return Ok(Ok(StableScenario {
            draft,
            result: result.run,
            options,
        }));
    }
    Ok(Err(format!("its runs kept differing; {RESET_HELP}")))
}

/// How the further runs of a scenario went.
enum Reruns {
    /// The last one fitted the placeholders that the others had led to.
    Agreed,
    Failed,
    KeptDiffering,
}

async fn settle_noise(
    explorer: &Explorer<'_>,
    draft: &Draft,
    options: &RunOptions,
    result: &mut RunResult,
) -> Fallible<Reruns> {
    let run = draft.to_run(explorer.project)?;
    for _ in 0..MAX_RERUNS {
        let expected = result.expectation().unwrap_or_default();
        if !learn_noise(explorer.harness, &run, options, result).await {
            return Ok(Reruns::Failed);
        }
        let mut differences = result
            .reruns
            .last()
            .into_iter()
            .flat_map(|again| compare(&expected, again));
        if differences.all(|difference| difference.is_harmless) {
            return Ok(Reruns::Agreed);
        }
        // Only a snapshot with effects has placeholders.
        if !expected.has_effects {
            break;
        }
    }
    Ok(Reruns::KeptDiffering)
}

/// Takes out the calls that did not work. Returns whether the scenario has changed.
fn mend(scenario: &mut GateScenario, result: &TrialResult) -> Result<bool, String> {
    let mut faulty: Vec<(usize, String)> = Vec::new();
    let failed = result.failed_action();
    let reached = result
        .first_steps
        .iter()
        .take_while(|step| result.failed_step().is_none_or(|failed| **step < failed));
    for (position, (_, action)) in scenario.actions.iter().enumerate().take(reached.count()) {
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
        check_types_only(
            scenario,
            result,
            "The call fetches live data. Add `stubs` for it, and remove this key.",
        );
    }
    Ok(!parts.is_empty() || is_live)
}

fn fault_of(
    action: &CallAction,
    record: Option<&CallRecord>,
    result: &TrialResult,
) -> Option<String> {
    let Some(record) = record else {
        return Some(format!("`{}` was gone by then", action.call.tool.name));
    };
    if action.must_be_refused && !record.was_refused() {
        return Some(format!(
            "`{}` did not refuse it this time",
            record.tool.name
        ));
    }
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
        && !request.is_beacon()
        && request.status.is_some()
        && request.has_safe_method()
        && web_url(&request.url).is_some_and(|url| !is_loopback(&url))
}

/// Does without a snapshot, and holds each answer of the tool to the types of its fields.
fn check_types_only(scenario: &mut GateScenario, result: &TrialResult, reason: &'static str) {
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
            record.and_then(|record| shape_matcher(&result_view::main_view(record.result()?))),
        ) {
            action.keys["result"] = form;
        }
    }
}

fn shape_matcher(answer: &Value) -> Option<Value> {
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

/// Whether anything about the tool is still held, now that the noise has its placeholders.
fn checks_something(scenario: &GateScenario, run: &RunResult) -> bool {
    let Some(tool) = &scenario.tool else {
        // With the API off, a page that loads and throws nothing has proved what the scenario claims.
        return scenario.header.mode == Mode::Off
            || scenario.has_snapshot()
            || run
                .outcome
                .steps
                .iter()
                .any(|step| !step.setup && step.is_check);
    };
    if scenario.is_about_role {
        return scenario.has_snapshot();
    }
    let own = || {
        run.calls.iter().filter(|call| {
            call.tool.name == tool.name
                && call.recorded
                && (scenario.has_only_refusals || !call.was_refused())
        })
    };
    let says_something = |entry: &Entry| {
        !entry.is_optional && entry.value.as_str().and_then(Placeholder::parse).is_none()
    };
    let positions =
        (0..run.outcome.steps.len()).filter(|position| run.outcome.steps[*position].is_recorded());
    let mut steps = positions.zip(run.expectation().unwrap_or_default().steps);
    own().any(|call| call.checked)
        || (scenario.has_snapshot()
            && steps.any(|(position, step)| {
                own().any(|call| call.spans(position)) && step.entries.iter().any(says_something)
            }))
}
