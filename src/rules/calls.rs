//! The rules about how a call behaves. `results` has those about what it returns.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::{
    load::violated_directive,
    rule::{CallView, Check, Fault, Rule},
};
use crate::{
    heuristics::words,
    matcher::has_type,
    model::{
        CallEnd, CallRecord, PageEvent, Severity, Signal, ToolKind, fields_in, result_view, text,
    },
};

/// The words with which the engine, and not the author, throws.
const TYPE_ERRORS: &str = "Cannot (read|set) propert|is not a function|is not iterable|is not a \
                           constructor|Cannot destructure|Cannot convert|Assignment to \
                           constant|Illegal invocation|Cannot use 'in'|Failed to \
                           (execute|construct)|Reduce of empty|Cannot mix BigInt";

static ENGINE_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(
        "^(ReferenceError|EvalError)|^TypeError: .*({TYPE_ERRORS})|^SyntaxError: \
         .*(Unexpected|JSON)|^RangeError: (Maximum call stack|Invalid array length)"
    ))
    .unwrap()
});

pub fn shown_input(call: &CallRecord) -> String {
    text::shorten_at_word(&call.args.to_string(), 2000)
}

pub static CALL_FAILED: Rule = Rule {
    id: "call-failed",
    level: Severity::Error,
    summary: "A tool hangs or breaks on valid input",
    help: "answer every input that the schema allows; for \"not found\", return `{ isError: true, \
           content: […] }`",
    checks: &[Check::Call(call_failed)],
};

fn call_failed(&CallView { call, .. }: &CallView) -> Option<Fault> {
    let input = shown_input(call);
    let awaits_a_person = call.tool.kind == ToolKind::Form || call.showed_control();
    let policy = violated_directive(&call.effects.activity.signals);
    match call.end() {
        _ if !call.valid_input => None,
        // A job that shows its progress is long, and not hung.
        None if call.timed_out && !awaits_a_person && !call.showed_progress() => {
            Some(Fault::plain(format!("never answered {input}")).caused_by(&call.tool.name))
        }
        Some(CallEnd::Threw(error)) if policy.is_some() => {
            let directive = policy.unwrap_or_default();
            Some(Fault::new(
                format!(
                    "threw on {input}, because the Content Security Policy's `{directive}` \
                     refused it: {error}"
                ),
                format!("allow what the tool needs in `{directive}`"),
            ))
        }
        Some(CallEnd::Threw(error))
            if ENGINE_ERROR.is_match(error)
                || (call.tool.kind.is_form() && error.contains("respondWith")) =>
        {
            Some(Fault::plain(format!("threw on {input}: {error}")).caused_by(error))
        }
        _ => None,
    }
}

pub static THROWS_AFTER_ANSWER: Rule = Rule {
    id: "throws-after-answer",
    level: Severity::Error,
    summary: "Work that a call started throws after its answer",
    help: "await that work inside `execute`, so that its failure reaches the agent",
    checks: &[Check::Call(throws_after_answer)],
};

fn throws_after_answer(&CallView { call, .. }: &CallView) -> Option<Fault> {
    if call.result().is_none() || !call.valid_input || call.overlapped || call.effects.navigated() {
        return None;
    }
    let error = call.effects.activity.errors.first()?;
    Some(
        Fault::plain(format!(
            "answered {} with success, and then its work threw {}",
            shown_input(call),
            error.message
        ))
        .caused_by(&error.message),
    )
}

pub static READ_ONLY_WRITES: Rule = Rule {
    id: "read-only-writes",
    level: Severity::Warning,
    summary: "A read-only tool changes something",
    help: "remove `readOnlyHint`, or the change; if it only caches or logs, set this rule to off \
           for the tool",
    checks: &[Check::Call(read_only_writes)],
};

fn read_only_writes(&CallView { call, all, .. }: &CallView) -> Option<Fault> {
    if !call.tool.is_marked_read_only() || call.overlapped {
        return None;
    }
    // Searches and GraphQL queries go by POST.
    let request = call
        .effects
        .requests
        .iter()
        .find(|request| !request.has_safe_method() && request.method != "POST");
    let stored = call.effects.activity.storage.first();
    let write = request
        .map(|request| format!("sent {} {}", request.method, request.url))
        .or(stored.map(|change| format!("changed {}", change.place)));
    let changed_page =
        call.effects.activity.signals.iter().any(
            |signal| matches!(signal, Signal::Changed { tool, .. } if *tool == call.tool.name),
        );
    let repeat = all.iter().find(|next| {
        next.step == call.step + 1 && next.tool.name == call.tool.name && next.args == call.args
    });
    // A time or a fresh id differs on every call, and has the same length.
    let size = |call: &CallRecord| {
        call.result().map(|result| {
            result
                .to_string()
                .replace(|letter: char| letter.is_ascii_digit(), "")
                .len()
        })
    };
    let answers_otherwise = changed_page
        && call.result().is_some()
        && repeat.is_some_and(|repeat| size(repeat) != size(call) || has_counted(call, repeat));
    let write = write.or(answers_otherwise
        .then(|| "it changed the page, and the same call then answered otherwise".into()))?;
    Some(Fault::plain(format!("is marked read-only, but {write}")).caused_by(&call.tool.name))
}

/// Whether a small whole number in the result has moved by one.
fn has_counted(first: &CallRecord, second: &CallRecord) -> bool {
    let numbers = |call: &CallRecord| -> Vec<i64> {
        let result = json!({"result": call.result().map(result_view::main_view)});
        let is_timing = |key: &str| {
            words::split(key)
                .iter()
                .any(|word| ["ms", "took", "time", "duration", "elapsed"].contains(&word.as_str()))
        };
        fields_in(&result)
            .into_iter()
            .filter(|(key, _)| !is_timing(key))
            .filter_map(|(_, value)| value.as_i64())
            .collect()
    };
    numbers(first)
        .into_iter()
        .zip(numbers(second))
        .any(|(before, after)| before.abs() < 10_000 && before.abs_diff(after) == 1)
}

pub static ACCEPTS_INVALID_INPUT: Rule = Rule {
    id: "accepts-invalid-input",
    level: Severity::Warning,
    summary: "A tool accepts input that its schema forbids",
    help: "check the input in `execute`; the browser never does",
    checks: &[Check::Call(accepts_invalid_input)],
};

fn accepts_invalid_input(&CallView { call, .. }: &CallView) -> Option<Fault> {
    if !call.tool.is_marked_read_only() || call.valid_input || call.was_refused() {
        return None;
    }
    let is_broken = |(name, schema): (&String, &Value)| {
        call.args.get(name).is_none_or(|given| {
            schema["type"]
                .as_str()
                .is_some_and(|kind| !has_type(given, kind))
        })
    };
    let broke_a_requirement = call
        .tool
        .parameters()
        .filter(|(name, _)| call.tool.requires(name))
        .any(is_broken);
    broke_a_requirement.then(|| {
        Fault::plain(format!(
            "succeeded on {}, which its schema forbids",
            shown_input(call)
        ))
        .caused_by(&call.tool.name)
    })
}

/// The first thing that the observer said of this call's own tool.
fn own_signal<'a, T>(
    call: &'a CallRecord,
    read: impl Fn(&'a Signal) -> Option<(&'a String, T)>,
) -> Option<T> {
    call.effects
        .activity
        .signals
        .iter()
        .filter_map(read)
        .find(|(tool, _)| **tool == call.tool.name)
        .map(|(_, value)| value)
}

pub static NEEDS_GESTURE: Rule = Rule {
    id: "needs-gesture",
    level: Severity::Warning,
    summary: "A tool needs a person's gesture",
    help: "an agent's call brings no gesture: do without that API, or show a button and await the \
           person's click",
    checks: &[Check::Call(needs_gesture)],
};

fn needs_gesture(&CallView { call, .. }: &CallView) -> Option<Fault> {
    let api = own_signal(call, |signal| {
        if let Signal::NoGesture { tool, api } = signal {
            Some((tool, api))
        } else {
            None
        }
    })?;
    Some(Fault::plain(format!(
        "uses {api}, which a visitor's browser refuses without a gesture"
    )))
}

pub static OPENS_DIALOG: Rule = Rule {
    id: "opens-dialog",
    level: Severity::Warning,
    summary: "A call blocks on a dialog",
    help: "show the message in the page, and return it; a dialog stops the call until a person \
           closes it",
    checks: &[Check::Call(opens_dialog)],
};

fn opens_dialog(&CallView { call, .. }: &CallView) -> Option<Fault> {
    let blocks = |kind: &str| {
        kind == "alert"
            || kind == "prompt"
            || (kind == "confirm" && call.tool.is_marked_read_only())
    };
    call.effects
        .activity
        .events
        .iter()
        .find_map(|event| match event {
            PageEvent::Dialog { kind, .. } if blocks(kind) && !call.overlapped => {
                Some(Fault::plain(format!("blocks on `{kind}()`")))
            }
            _ => None,
        })
}

pub static ANSWERS_EARLY: Rule = Rule {
    id: "answers-early",
    level: Severity::Warning,
    summary: "A tool answers before the page shows its effect",
    help: "await the work inside `execute`, and answer once the page shows it",
    checks: &[Check::Call(answers_early)],
};

fn answers_early(&CallView { call, .. }: &CallView) -> Option<Fault> {
    let is_late = own_signal(call, |signal| {
        if let Signal::Changed { tool, late } = signal {
            Some((tool, *late))
        } else {
            None
        }
    })?;
    (is_late && call.result().is_some() && !call.names_a_job()).then(|| {
        Fault::plain(
            "answered well before the page showed any effect, so the agent's next look is stale",
        )
    })
}

/// Whether a refusal is an error of the JavaScript engine, thrown as it is or caught and passed on.
pub fn quotes_engine_error(refusal: &str) -> bool {
    static QUOTED: LazyLock<Regex> = LazyLock::new(|| Regex::new(TYPE_ERRORS).unwrap());
    ENGINE_ERROR.is_match(refusal) || QUOTED.is_match(refusal)
}
