//! The rules about what a call returns.

use indexmap::IndexSet;
use serde_json::Value;

use super::{
    contracts::INJECTION,
    rule::{CallView, Check, Fault, Rule},
};
use crate::{
    heuristics::{CallOutcome, failure_sign, is_nothing, words},
    model::{
        CallRecord, Change, Document, Request, Severity, Signal,
        result_view::{as_text, content_texts, main_view},
        schema_violations, strings_in, text,
    },
};

const RESULT_BUDGET: usize = 1500;
/// About the 25,000 tokens at which common MCP clients cut a result.
const LONGEST_RESULT: usize = 100_000;

/// The tool's own result. After a navigation, what the browser hands over is the next page's.
fn own_result(call: &CallRecord) -> Option<&Value> {
    if call.replaced_by().is_some() || !call.valid_input {
        return None;
    }
    call.result()
}

pub static RESULT_NOT_JSON: Rule = Rule {
    id: "result-not-json",
    level: Severity::Error,
    summary: "Part of a result is lost on its way to the agent",
    help: "return plain JSON: `String(bigInt)`, `Object.fromEntries(map)`, `[...set]`, or a \
           node's text",
    checks: &[Check::Call(not_json)],
};

fn not_json(&CallView { call, .. }: &CallView) -> Option<Fault> {
    call.effects
        .activity
        .signals
        .iter()
        .find_map(|sign| match sign {
            Signal::LostInJson { tool, what } if *tool == call.tool.name => Some(Fault::plain(
                format!("returned {what}, which does not reach the agent"),
            )),
            _ => None,
        })
}

pub static RESULT_EMPTY: Rule = Rule {
    id: "result-empty",
    level: Severity::Warning,
    summary: "A tool returns nothing",
    help: "return what happened, and let errors through; an agent takes silence for success",
    checks: &[Check::Call(|view| {
        own_result(view.call)
            .filter(|result| is_nothing(result))
            .map(|_| Fault::plain("returned nothing"))
    })],
};

pub static RESULT_LOST: Rule = Rule {
    id: "result-lost",
    level: Severity::Warning,
    summary: "A navigation replaced a tool's result",
    help: "return first, and navigate afterwards",
    checks: &[Check::Call(result_lost)],
};

fn result_lost(&CallView { call, .. }: &CallView) -> Option<Fault> {
    let is_lost = call.result().is_some()
        && call.replaced_by().is_some_and(|status| status < 400)
        && !call.tool.kind.is_form();
    is_lost.then(|| Fault::plain("navigated before it returned, so its result was lost"))
}

pub static RESULT_TOO_LARGE: Rule = Rule {
    id: "result-too-large",
    level: Severity::Warning,
    summary: "A result is too long",
    help: "return less, and offer a filter or pages",
    checks: &[Check::Call(too_large)],
};

fn too_large(&CallView { call, .. }: &CallView) -> Option<Fault> {
    let result = own_result(call)?;
    let length = content_texts(result).map_or_else(
        || as_text(result).chars().count(),
        |texts| texts.concat().chars().count(),
    );
    (length > RESULT_BUDGET).then(|| {
        Fault::plain(format!(
            "returned more than the {RESULT_BUDGET} characters that Chrome recommends"
        ))
        .advice_if(length <= LONGEST_RESULT)
    })
}

pub static ERROR_AS_SUCCESS: Rule = Rule {
    id: "error-as-success",
    level: Severity::Warning,
    summary: "A failure is reported as a success",
    help: "throw, or return `{ isError: true, content: […] }`",
    checks: &[Check::Call(error_as_success)],
};

fn error_as_success(&CallView { call, document, .. }: &CallView) -> Option<Fault> {
    let result = call.result()?;
    let form_help = "answer with `event.respondWith(…)` after a `fetch`, so that the agent learns \
                     of the failure";
    if let Some(status) = call.replaced_by().filter(|status| *status >= 400) {
        return Some(Fault::new(
            format!("reports success, but landed on HTTP {status}"),
            form_help,
        ));
    }
    if let Some(Signal::FormErrors { messages }) = call
        .effects
        .activity
        .signals
        .iter()
        .find(|sign| matches!(sign, Signal::FormErrors { .. }))
    {
        return Some(Fault::new(
            format!(
                "reports success, but the server showed the form again with errors: {}",
                messages.join("; ")
            ),
            form_help,
        ));
    }
    // Saying no to invalid input, in any words, is right.
    own_result(call)?;
    if let Some(sign) = failure_sign(result) {
        return Some(
            Fault::plain(format!(
                "succeeded with a result that reads as a failure: {sign}"
            ))
            .caused_by("unmarked"),
        );
    }
    // A reading tool that finds nothing has answered, and so has a tool that had nothing left to do.
    let had_nothing_to_do = words::Words("already nothing changes").occur_in(&call.message());
    if !call.tool.seems_read_only()
        && call.was_refused()
        && !had_nothing_to_do
        && call.effects.changes.iter().all(Change::is_notice)
        && !call.effects.navigated()
    {
        return Some(
            Fault::plain(format!(
                "returned a refusal that is not marked as an error: {}",
                text::quoted(&call.message())
            ))
            .caused_by("unmarked"),
        );
    }
    if call.was_refused() {
        return None;
    }
    let failed = failed_request(call, document)?;
    Some(
        Fault::new(
            format!("reports success, but its own request failed: {failed}"),
            "check `response.ok`, and throw or return `isError` when it is false",
        )
        .caused_by(&call.tool.name),
    )
}

/// A request to the site that failed, and that no later one made good. A 404 on a look-up is an
/// answer.
fn failed_request<'a>(call: &'a CallRecord, document: &Document) -> Option<&'a Request> {
    let is_own = |request: &&Request| {
        request.is_for_data()
            && (request.url.starts_with(&document.frame.origin) || request.status.is_some())
    };
    let requests: Vec<&Request> = call.effects.requests.iter().filter(is_own).collect();
    let is_made_good = |failed: &Request| {
        requests.iter().any(|other| {
            !other.has_failed()
                && (other.url == failed.url || other.has_safe_method() == failed.has_safe_method())
        })
    };
    let is_fault = |request: &Request| {
        request.has_failed()
            && !(request.has_safe_method()
                && request.status == Some(404)
                && call.outcome() < CallOutcome::Worked)
    };
    requests.iter().copied().find(|request| {
        !call.overlapped && !call.effects.navigated() && is_fault(request) && !is_made_good(request)
    })
}

pub static RESULT_BREAKS_SCHEMA: Rule = Rule {
    id: "result-breaks-schema",
    level: Severity::Warning,
    summary: "A result does not fit the tool's outputSchema",
    help: "make the result and `outputSchema` agree",
    checks: &[Check::Call(breaks_schema)],
};

fn breaks_schema(&CallView { call, .. }: &CallView) -> Option<Fault> {
    // A refusal has another form than a result, and `error-as-success` tells of one that is not marked.
    let (result, schema) = (
        own_result(call).filter(|result| failure_sign(result).is_none())?,
        call.tool.output_schema.as_ref(),
    );
    let violations = schema_violations(schema, &main_view(result));
    // The schema may describe the envelope itself.
    let fits = violations.is_empty()
        || (schema?["properties"].get("content").is_some()
            && schema_violations(schema, result).is_empty());
    (!fits).then(|| {
        Fault::plain(format!(
            "returned a result that breaks its `outputSchema`: {}",
            violations.join("; ")
        ))
        .caused_by(&call.tool.name)
    })
}

pub static SECRET_IN_RESULT: Rule = Rule {
    id: "secret-in-result",
    level: Severity::Warning,
    summary: "A result gives a credential away",
    help: "return only the fields that the agent needs; a result goes to the model's provider",
    checks: &[Check::Call(|view| {
        (!view.call.secrets.is_empty()).then(|| {
            Fault::plain(format!(
                "returned a secret: {}",
                text::list(
                    view.call
                        .secrets
                        .iter()
                        .map(|(what, _)| what)
                        .collect::<IndexSet<_>>()
                )
            ))
        })
    })],
};

pub static UNTRUSTED_CONTENT: Rule = Rule {
    id: "untrusted-content",
    level: Severity::Warning,
    summary: "A result holds orders to an agent, with no hint that says so",
    help: "add `annotations: { untrustedContentHint: true }` to a tool that returns what others \
           wrote",
    checks: &[Check::Call(untrusted_content)],
};

fn untrusted_content(&CallView { call, .. }: &CallView) -> Option<Fault> {
    if call.tool.annotations.untrusted_content || call.tool.kind.is_form() {
        return None;
    }
    let result = call.result()?;
    let order = strings_in(result)
        .into_iter()
        .find_map(|text| INJECTION.find(text))?;
    Some(Fault::plain(format!(
        "returned {}, which reads as an order to the agent (this is a heuristic), and lacks \
         `untrustedContentHint`",
        text::quoted(order.as_str())
    )))
}
