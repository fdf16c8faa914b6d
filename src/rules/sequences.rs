//! The rules that need more than one plain call to show.

use indexmap::IndexSet;
use regex::Regex;

use super::rule::{CallView, Check, Fault, Rule};
use crate::{
    heuristics::CallOutcome,
    model::{CallEnd, CallRecord, Severity, Signal, result_view, text},
    trace::did_the_same,
};

pub static TOOLS_LOST: Rule = Rule {
    id: "tools-lost",
    level: Severity::Error,
    summary: "Tools are missing after Back, a reload or a link inside the app",
    help: "register the tools again on `pageshow` when `event.persisted` is true, and whenever \
           their view is shown",
    checks: &[],
};

pub static LOST_UPDATE: Rule = Rule {
    id: "lost-update",
    level: Severity::Warning,
    summary: "Two overlapping calls lose an update",
    help: "queue the calls, or read the state again after each `await`; agents make calls side by \
           side",
    checks: &[],
};

pub static ORDER_DEPENDENT_READ: Rule = Rule {
    id: "order-dependent-read",
    level: Severity::Warning,
    summary: "A reading tool's answer depends on what was read before",
    help: "keep nothing between calls that changes an answer; a cache must have the whole input as its key",
    checks: &[],
};

pub static WEAK_CHECK: Rule = Rule {
    id: "weak-check",
    level: Severity::Warning,
    summary: "A check passed and proves nothing",
    help: "check something that only the action makes true",
    checks: &[],
};

pub static IGNORES_CANCEL: Rule = Rule {
    id: "ignores-cancel",
    level: Severity::Warning,
    summary: "A cancelled call goes on changing the page",
    help: "take `{ signal }`, the second argument of `execute`, and stop when it aborts",
    checks: &[Check::ExploredCall(ignores_cancel)],
};

fn ignores_cancel(&CallView { call, .. }: &CallView) -> Option<Fault> {
    let is_own = |signal: &&Signal| match signal {
        Signal::ChangedAfterCancel { tool } => *tool == call.tool.name,
        _ => false,
    };
    // One write may have been under way, and one more may tidy up.
    let goes_on = call.end() == Some(&CallEnd::Canceled)
        && call.effects.activity.signals.iter().filter(is_own).count() > 2;
    goes_on.then(|| Fault::plain("was cancelled, and went on changing the page again and again"))
}

pub static ARGUMENT_IGNORED: Rule = Rule {
    id: "argument-ignored",
    level: Severity::Warning,
    summary: "An argument makes no difference",
    help: "use the parameter in `execute`, or take it out of the schema",
    checks: &[Check::ExploredCall(argument_ignored)],
};

fn argument_ignored(&CallView { call, all, .. }: &CallView) -> Option<Fault> {
    // A tool that acts and shows nothing may keep the value where nobody can see it.
    if !call.valid_input || call.outcome() != CallOutcome::Worked {
        return None;
    }
    let result = call.result()?;
    call.tool
        .parameters()
        .map(|(name, _)| name)
        .filter(|name| {
            call.args.get(name).is_some()
                && (call.tool.requires(name) || is_never_read(name, call, all))
        })
        .find_map(|name| {
            let differs_only_there = |other: &&CallRecord| {
                let mut args = other.args.clone();
                args[name] = call.args[name].clone();
                other.tool.name == call.tool.name
                    && other.valid_input
                    && other.args != call.args
                    && args == call.args
            };
            let others: Vec<&CallRecord> = all.iter().filter(differs_only_there).collect();
            let is_same = |other: &&CallRecord| {
                (other.step > call.step || other.args.get(name).is_none())
                    && other.result() == Some(result)
                    && did_the_same(&other.effects, &call.effects)
            };
            let values = text::list(
                [call]
                    .iter()
                    .chain(&others)
                    .map(|call| {
                        call.args
                            .get(name)
                            .map_or("none".into(), ToString::to_string)
                    })
                    .collect::<IndexSet<_>>(),
            );
            (!others.is_empty() && others.iter().all(is_same)).then(|| {
                Fault::plain(format!(
                    "seems to ignore `{name}`: {values} all give the same result and effects"
                ))
            })
        })
}

/// An optional argument may well change nothing on this data, so the handler must also have left it unread.
fn is_never_read(parameter: &str, call: &CallRecord, all: &[CallRecord]) -> bool {
    let is_unread =
        |signal: &Signal| matches!(signal, Signal::Unread { name, .. } if name == parameter);
    let mut given = all
        .iter()
        .filter(|other| other.tool.name == call.tool.name && other.args.get(parameter).is_some());
    given.all(|other| other.effects.activity.signals.iter().any(is_unread))
}

pub static SKIPS_SCREEN_LIMIT: Rule = Rule {
    id: "skips-screen-limit",
    level: Severity::Warning,
    summary: "A tool accepts a value that the page's own field forbids",
    help: "apply the field's limit in `execute`, and state it in the schema",
    checks: &[Check::ExploredCall(skips_screen_limit)],
};

fn skips_screen_limit(&CallView { call, .. }: &CallView) -> Option<Fault> {
    if !call.valid_input || call.tool.is_marked_read_only() || call.was_refused() {
        return None;
    }
    let result = call.result()?;
    call.args.as_object()?.iter().find_map(|(name, given)| {
        let field = call.fields.iter().find(|field| field.is_named(name))?;
        let limit = match (given.as_f64(), given.as_str()) {
            (Some(number), _) => field
                .max
                .filter(|max| number > *max)
                .map(|max| format!("at most {max}"))
                .or(field
                    .min
                    .filter(|min| number < *min)
                    .map(|min| format!("at least {min}")))?,
            (_, Some(text)) => format!(
                "at most {} characters",
                field
                    .max_length
                    .filter(|most| text.chars().count() > *most)?
            ),
            _ => return None,
        };
        // A tool that clamps the value has applied the limit, so the value itself must have gone
        // through.
        let shown = Regex::new(&format!(
            r"(^|[^\w.-]){}($|[^\w])",
            regex::escape(&result_view::as_text(given))
        ))
        .ok()?;
        let effects = call.effects.new_values();
        let went_through = if effects.is_empty() {
            shown.is_match(&result.to_string())
        } else {
            effects.iter().any(|line| shown.is_match(line))
        };
        went_through.then(|| {
            Fault::plain(format!(
                "accepted `{name}`: {}, though the page's field allows {limit}",
                text::shorten(&given.to_string(), 40)
            ))
        })
    })
}
