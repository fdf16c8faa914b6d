//! The rule about keys of a registration that the browser drops.

use super::rule::{Check, Fault, Rule, ToolView};
use crate::model::{Registration, Severity, text};

const KNOWN_KEYS: [&str; 9] = [
    "inputSchema",
    "outputSchema",
    "annotations",
    "title",
    "readOnlyHint",
    "consequentialHint",
    "untrustedContentHint",
    "exposedTo",
    "signal",
];
/// Browsers newer than Chromium 156 read these.
const NEWER_KEYS: [&str; 2] = ["outputSchema", "annotations.debugging"];

pub static IGNORED_KEY: Rule = Rule {
    id: "ignored-key",
    level: Severity::Warning,
    summary: "The browser drops a key of a registration",
    help: "remove the key, or spell it as the browser reads it",
    checks: &[Check::Tool(ignored_keys)],
};

fn ignored_keys(
    &ToolView {
        tool, registration, ..
    }: &ToolView,
) -> Vec<Fault> {
    let Some(registration) = registration else {
        return Vec::new();
    };
    let lost = registration
        .unread_keys
        .iter()
        .filter(|key| is_lost(registration, key));
    let fault = |key: &String| {
        // Only a key that the browser has in another spelling costs the author something.
        Fault::new(
            format!("the browser drops `{key}` of `{}`", tool.name),
            help_for(key),
        )
        .advice_if(meant_key(key).is_none())
    };
    lost.map(fault).collect()
}

/// Nothing is lost with a key that is `false`, as every hint is by default, or whose meaning the author
/// has also given in the right place.
fn is_lost(registration: &Registration, key: &str) -> bool {
    let is_given = |meant: &str| {
        registration.read_keys.iter().any(|read| read == meant)
            || (meant == "outputSchema" && registration.output_schema.is_some())
    };
    !NEWER_KEYS.contains(&key)
        && !registration
            .false_keys
            .iter()
            .any(|given| given == bare_name(key))
        && !meant_key(key).is_some_and(is_given)
}

/// Whether the author has said anything about this hint, in whatever spelling.
pub fn has_tried_to_give(registration: &Registration, hint: &str) -> bool {
    registration
        .false_keys
        .iter()
        .chain(&registration.unread_keys)
        .any(|key| meant_key(key) == Some(hint))
}

/// The `title` of `annotations.title`.
fn bare_name(key: &str) -> &str {
    key.rsplit('.').next().unwrap_or(key)
}

/// The key of WebMCP that the author seems to have meant. MCP and the models' own APIs have other names.
fn meant_key(key: &str) -> Option<&'static str> {
    match bare_name(key) {
        "destructiveHint" => Some("consequentialHint"),
        "parameters" | "schema" => Some("inputSchema"),
        "idempotentHint" | "openWorldHint" => None,
        name => text::closest(name, KNOWN_KEYS),
    }
}

fn help_for(key: &str) -> String {
    match (bare_name(key), meant_key(key)) {
        ("destructiveHint", _) => {
            "use `annotations: { consequentialHint: true }`, so that agents ask the person first"
                .into()
        }
        ("idempotentHint" | "openWorldHint", _) => {
            "WebMCP has no such key; say it in the description if agents need it".into()
        }
        ("parameters" | "schema", _) => "the key is `inputSchema`".into(),
        _ if key == "annotations.consequentialHint" => {
            "keep it: this browser is older than the hint".into()
        }
        (_, Some(meant)) if meant.ends_with("Hint") => {
            format!("write `annotations: {{ {meant}: true }}`")
        }
        (_, Some(meant @ ("exposedTo" | "signal"))) => {
            format!("write `registerTool(tool, {{ {meant} }})`")
        }
        (_, Some(meant)) => format!("put `{meant}` on the tool itself"),
        (_, None) => "remove it; no agent sees it".into(),
    }
}
