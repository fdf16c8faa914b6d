//! What a call shows.

use serde_json::Value;

use super::{finding, registration::removed_api_in};
use crate::model::{
    CallEnd, Document, Finding, ObservedCall,
    result_view::{as_text, content_texts, declared_error, unwrapped},
    text,
};

const RESULT_BUDGET: usize = 1500;

pub fn on_call(call: &ObservedCall, document: &Document) -> Vec<Finding> {
    let ObservedCall { tool, args, valid_input, report } = *call;
    let (name, read_only) = (&tool.name, tool.annotations.read_only);
    let mut findings = Vec::new();
    let mut raise =
        |rule, message: String, help: &str| findings.push(finding(rule, document, format!("`{name}` {message}"), help));
    let input = text::shorten(&args.to_string(), 2000);
    let replaced_by = report.and_then(|report| report.replaced_by);
    let answer_help =
        "answer every input that the schema allows; for \"not found\", return `{ isError: true, content: […] }`";
    match report.map(|report| &report.end) {
        None if read_only && valid_input => raise("call-failed", format!("never answered {input}"), answer_help),
        Some(CallEnd::Threw(error)) if read_only && valid_input => {
            raise("call-failed", format!("threw on {input}: {error}"), answer_help)
        }
        Some(CallEnd::Returned(_)) if replaced_by.is_some_and(|status| status >= 400) => {
            let message = format!("reports success, but landed on HTTP {}", replaced_by.unwrap_or_default());
            raise(
                "error-as-success",
                message,
                "answer with `event.respondWith(…)` after a `fetch`, so that the agent learns of the failure",
            );
        }
        Some(CallEnd::Returned(_)) if replaced_by.is_some() && tool.kind.is_form() => {}
        Some(CallEnd::Returned(_)) if replaced_by.is_some() => {
            raise(
                "result-lost",
                "navigated before it returned, so its result was lost".into(),
                "return first, and navigate afterwards",
            );
        }
        Some(CallEnd::Returned(result)) if declared_error(result).is_none() => {
            let length = content_texts(result)
                .map_or_else(|| as_text(result).chars().count(), |texts| texts.concat().chars().count());
            if is_empty(result) {
                raise(
                    "result-empty",
                    "returned nothing".into(),
                    "return what happened, and let errors through; an agent takes silence for success",
                );
            } else if length > RESULT_BUDGET {
                raise(
                    "result-too-large",
                    format!("returned over {RESULT_BUDGET} characters, Chrome's guidance"),
                    "return less, and offer a filter or pages",
                );
            }
            match failure_sign(result) {
                // Saying no to invalid input, in any words, is right.
                Some(_) if !valid_input => {}
                Some(sign) => raise(
                    "error-as-success",
                    format!("succeeded with a result that reads as a failure: {sign}"),
                    "throw, or return `{ isError: true, content: […] }`",
                ),
                None if read_only && !valid_input => {
                    raise(
                        "accepts-invalid-input",
                        format!("succeeded on {input}, which its schema forbids"),
                        "check the input in `execute`; the browser never does",
                    );
                }
                None => {}
            }
        }
        _ => {}
    }
    if let Some(write) = report.and_then(|report| report.writes.first()).filter(|_| read_only) {
        raise(
            "read-only-writes",
            format!("is marked read-only, but {write}"),
            "remove `readOnlyHint`, or the change; if it only queries or logs, set this rule to off for the tool",
        );
    }
    if let Some(CallEnd::Threw(error)) = report.map(|report| &report.end) {
        findings.extend(removed_api_in(error, document));
    }
    let registration = document.notes.registrations.iter().rfind(|registration| registration.name == *name);
    findings
        .into_iter()
        .map(|found| found.of_tool(name).at(registration.map_or(&[], |registration| &registration.stack)))
        .collect()
}

/// The browser words `undefined` and the empty string in its own way.
fn is_empty(result: &Value) -> bool {
    match (result, content_texts(result)) {
        (_, Some(texts)) => {
            let has_other_parts = result["content"].as_array().is_some_and(|parts| parts.len() > texts.len());
            !has_other_parts
                && result.get("structuredContent").is_none()
                && texts.iter().all(|text| is_empty(&(*text).into()))
        }
        (Value::String(text), _) => ["", "undefined", "Operation succeeded"].contains(&text.trim()),
        (Value::Object(fields), _) => fields.is_empty(),
        _ => result.is_null(),
    }
}

fn failure_sign(result: &Value) -> Option<String> {
    let is_sign = |key: &str, value: &Value| match key {
        "success" | "ok" => value == false,
        "status" => value == "error" || value == "failure",
        "error" => !value.is_null() && value != false && value != "" && value != 0,
        _ => false,
    };
    let inner = unwrapped(result);
    let mut fields = inner.iter().map(AsRef::as_ref).chain([result]).filter_map(Value::as_object).flatten();
    fields
        .find(|(key, value)| is_sign(key, value))
        .map(|(key, value)| format!("`{key}: {}`", text::shorten(&value.to_string(), 2000)))
}
