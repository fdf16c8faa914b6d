//! Decides what becomes of a paused request: a stub answers it, the guard blocks it, or it goes on.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::network::{Intercepted, Network};
use crate::{
    cdp::{
        Session, commands,
        events::{RequestInfo, RequestPaused, header},
    },
    driver::{NetworkRules, StubResponse},
    model::NameValue,
};

pub fn intercept(
    session: &Session,
    rules: &NetworkRules,
    paused: &RequestPaused,
    &Network {
        blank, ref guard, ..
    }: &Network,
) -> Intercepted {
    let (request, request_id) = (&paused.request, paused.request_id.clone());
    let preflight_for = header(&request.headers, "access-control-request-method");
    let method = preflight_for.unwrap_or(&request.method);
    let stub = rules
        .stubs
        .iter()
        .find(|stub| stub.answers(method, &request.url));
    let stubbed = blank || stub.is_some();
    let blocked = !stubbed
        && [method, &request.method]
            .iter()
            .any(|method| rules.forbids(guard.as_ref(), method, &request.url));
    let html = NameValue {
        name: "content-type".into(),
        value: "text/html".into(),
    };
    let empty = StubResponse {
        status: 200,
        headers: vec![html],
        body: String::new(),
    };
    // A preflight is let through to its request, so that the request is what the run records.
    let response = match stub {
        _ if blank || ((stubbed || blocked) && preflight_for.is_some()) => Some(&empty),
        Some(stub) => stub.response.as_ref(),
        None => None,
    };
    match response {
        Some(response) => session.post(commands::FulfillRequest {
            request_id,
            response_code: response.status.into(),
            response_headers: json!(with_cors(&response.headers, request, preflight_for)),
            body: BASE64_STANDARD.encode(&response.body),
        }),
        None if stubbed || blocked => session.post(commands::FailRequest {
            request_id,
            error_reason: "Failed",
        }),
        None => session.post(commands::ContinueRequest {
            request_id,
            headers: with_own_headers(rules, request),
        }),
    }
    Intercepted {
        body: request.body(),
        stubbed,
        blocked,
    }
}

/// A stub stands in for a backend that lets the page in.
fn with_cors(
    given: &[NameValue],
    request: &RequestInfo,
    preflight_for: Option<&str>,
) -> Vec<NameValue> {
    let cross_origin = [
        (
            "access-control-allow-origin",
            header(&request.headers, "origin"),
        ),
        ("access-control-allow-credentials", Some("true")),
        ("access-control-allow-methods", preflight_for),
        (
            "access-control-allow-headers",
            header(&request.headers, "access-control-request-headers"),
        ),
    ];
    let mut headers = given.to_vec();
    for (name, value) in cross_origin {
        let is_given = given
            .iter()
            .any(|other| other.name.eq_ignore_ascii_case(name));
        if !is_given && let Some(value) = value {
            headers.push(NameValue {
                name: name.into(),
                value: value.into(),
            });
        }
    }
    headers
}

/// The browser does not carry these over a redirect, so each hop is judged by its own address. The
/// page's own `Authorization` wins.
fn with_own_headers(rules: &NetworkRules, request: &RequestInfo) -> Option<Value> {
    let has_own_login = header(&request.headers, "authorization").is_some();
    let mut headers = rules.headers_for(&request.url).to_vec();
    headers.retain(|added| !(has_own_login && added.name.eq_ignore_ascii_case("authorization")));
    if headers.is_empty() {
        return None;
    }
    for (name, value) in &request.headers {
        if !headers
            .iter()
            .any(|added| added.name.eq_ignore_ascii_case(name))
        {
            headers.push(NameValue {
                name: name.clone(),
                value: value.clone(),
            });
        }
    }
    Some(json!(headers))
}
