//! The scripts that run inside pages.
//!
//! The observer runs in the page's own world, before the page's scripts. The DOM library runs in an
//! isolated world, where the page cannot have changed the built-in objects.

use serde_json::{Value, json};

use crate::{
    driver::{Profile, Stub},
    matcher::{Matcher, Operator},
    model::{ARIA_ROLES, result_view},
};

/// The function through which the observer reports. It deletes it before the page can look.
pub const BINDING: &str = "__webmcpKitReport";
/// The variable that holds the observer's controls.
const OBSERVER: &str = "__webmcpKit";

const OBSERVER_SOURCE: &str = concat!(
    include_str!("disguise.js"),
    include_str!("causes.js"),
    include_str!("pending.js"),
    include_str!("async-apis.js"),
    include_str!("rendering.js"),
    include_str!("registrations.js"),
    include_str!("calls.js"),
    include_str!("missing.js"),
    include_str!("sockets.js"),
    include_str!("storage.js"),
    include_str!("tokens.js"),
    include_str!("survey.js"),
    include_str!("clock.js"),
    include_str!("random.js"),
    include_str!("shell.js"),
    include_str!("observer.js"),
);

const DOM_SOURCE: &str = concat!(
    include_str!("roles.js"),
    include_str!("names.js"),
    include_str!("locate.js"),
    include_str!("element.js"),
    include_str!("content.js"),
    include_str!("outline.js"),
    include_str!("hints.js"),
);

pub fn page_observer(profile: &Profile) -> String {
    observer("observePage", profile)
}

pub fn worker_observer(profile: &Profile) -> String {
    observer("observeWorker", profile)
}

fn observer(entry: &str, profile: &Profile) -> String {
    let mut options = json!(profile.observer);
    let stubs: Vec<Value> = profile
        .network
        .stubs
        .iter()
        .filter_map(socket_rule)
        .collect();
    options["sockets"] = json!({"stubs": stubs, "allowedHosts": profile.network.allowed_hosts});
    format!(
        "const {OBSERVER} = (() => {{ 'use strict';\n{OBSERVER_SOURCE}\nreturn \
         {entry}('{BINDING}', {options}); }})();"
    )
}

/// A stub in the form that `sockets.js` reads. A WebSocket begins as a GET.
fn socket_rule(stub: &Stub) -> Option<Value> {
    let applies = stub
        .method
        .as_ref()
        .is_none_or(|method| method.eq_ignore_ascii_case("GET"));
    let message = stub
        .response
        .as_ref()
        .filter(|response| response.status < 400)
        .map(|response| &response.body);
    applies.then(|| json!({"patterns": url_patterns(&stub.url, false), "message": message}))
}

/// A URL matcher as regular expressions that must all hold.
fn url_patterns(matcher: &Matcher, negated: bool) -> Vec<Value> {
    let pattern = |source: String| vec![json!({"source": source, "negated": negated})];
    let escaped = |value: &Value| regex::escape(&result_view::as_text(value));
    let Matcher::Operators(operators) = matcher else {
        return pattern(format!(
            "^/?{}(\\?.*)?$",
            escaped(&matcher.to_json()).replace(r"\*", ".*")
        ));
    };
    let of_operator = |operator: &Operator| match operator {
        Operator::Not(inner) => url_patterns(inner, !negated),
        Operator::Contains(part) => pattern(escaped(&part.to_json())),
        Operator::Equals(url) => pattern(format!("^{}$", escaped(url))),
        Operator::Pattern(regex) => pattern(regex.as_str().replace("(?i)", "")),
        _ => Vec::new(),
    };
    operators.iter().flat_map(of_operator).collect()
}

/// An expression that calls one of the observer's controls on `argument`. It gives `null` where
/// there is no observer.
pub fn observer_expression(control: &str, argument: &str) -> String {
    format!("typeof {OBSERVER} === 'undefined' ? null : {OBSERVER}.{control}({argument})")
}

/// The same, as a function of one argument.
pub fn observer_call(control: &str) -> String {
    format!("argument => {}", observer_expression(control, "argument"))
}

/// A function that calls `readSession` or `writeSession` with its argument.
pub fn session_call(function: &str) -> String {
    format!(
        "argument => {{ {}\nreturn {function}(argument); }}",
        include_str!("session.js")
    )
}

/// A script that declares the DOM library's functions as globals of an isolated world.
pub fn dom_library() -> String {
    format!(
        "const KNOWN_ROLES = new Set({});\n{DOM_SOURCE}",
        json!(ARIA_ROLES.split_whitespace().collect::<Vec<_>>())
    )
}
