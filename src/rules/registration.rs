//! Why tools do not reach the browser.

use std::collections::HashSet;

use super::finding;
use crate::model::{Blocker, Document, Finding, Observation, Registration, text};

const USE_DOCUMENT: &str = "call `document.modelContext.registerTool(tool)` for each tool; \
    `document.modelContext ?? navigator.modelContext` also serves older browsers";
const USE_SIGNAL: &str = "pass `{ signal }` to `registerTool`, and abort the signal to remove the tool";

/// The name that is gone, a part of the error that using it raises, and what to do instead.
const REMOVED: [(&str, &str, &str); 7] = [
    ("provideContext", "provideContext is not a function", USE_DOCUMENT),
    ("clearContext", "clearContext is not a function", USE_SIGNAL),
    ("unregisterTool", "unregisterTool is not a function", USE_SIGNAL),
    ("the `unregister()` of registerTool's result", ".unregister is not a function", USE_SIGNAL),
    (
        "requestUserInteraction",
        "requestUserInteraction",
        "show the confirmation in the page, await it inside `execute`, and set `consequentialHint: true`",
    ),
    ("executeTool's input as JSON text", "invalid input object: value is not an object", "pass the input as an object"),
    (
        "the old calling form of registerTool",
        "is not of type 'ModelContextTool'",
        "pass one object: `registerTool({ name, description, inputSchema, execute })`",
    ),
];

pub fn removed_api_in(error: &str, document: &Document) -> Option<Finding> {
    let (name, _, help) = REMOVED.iter().find(|(_, sign, _)| error.contains(sign))?;
    Some(finding("removed-api", document, format!("the page uses {name}, which is gone: {error}"), *help))
}

pub fn check(document: &Document, observation: &Observation) -> Vec<Finding> {
    let mut findings: Vec<Finding> = blocked(document).into_iter().collect();
    let is_blocked = !findings.is_empty();
    let rejections: HashSet<&str> = document.notes.registrations.iter().filter_map(Registration::rejection).collect();
    for registration in &document.notes.registrations {
        let found = match registration.rejection() {
            Some(_) if is_blocked => Vec::new(),
            Some(error) => {
                vec![removed_api_in(error, document).unwrap_or_else(|| rejected(document, registration, error))]
            }
            None => registration.unread_keys.iter().map(|key| ignored_key(document, &registration.name, key)).collect(),
        };
        findings.extend(found.into_iter().map(|found| found.of_tool(&registration.name).at(&registration.stack)));
    }
    for error in document.errors.iter().filter(|error| !rejections.contains(error.message.as_str())) {
        // `.unregister` is a common name, so it only counts where tools were registered.
        let is_ours = !document.notes.registrations.is_empty() || !document.notes.missing.is_empty();
        findings.extend(
            removed_api_in(&error.message, document).filter(|_| is_ours).map(|found| found.at(error.source.as_slice())),
        );
    }
    findings.extend(shadowed(document, observation));
    findings.extend(dead_listeners(document));
    findings
}

fn rejected(document: &Document, registration: &Registration, error: &str) -> Finding {
    let help = match error {
        _ if error.contains("Duplicate") => {
            "register it once, or pass `{ signal }` and abort it before registering again; the first handler is the one that stays"
        }
        _ if error.contains("Invalid tool name") => "use 1 to 128 letters, digits, `_`, `.` or `-`",
        _ if error.starts_with("SecurityError") => "list only secure origins in `exposedTo`; `*` is not allowed",
        _ => {
            "give `registerTool` a `name`, a `description`, an `execute` function, and an `inputSchema` that is plain JSON"
        }
    };
    finding("registration-rejected", document, format!("registerTool rejected `{}`: {error}", registration.name), help)
}

fn ignored_key(document: &Document, tool: &str, key: &str) -> Finding {
    let name = key.rsplit('.').next().unwrap_or(key);
    let known = [
        "inputSchema",
        "annotations",
        "title",
        "readOnlyHint",
        "consequentialHint",
        "untrustedContentHint",
        "exposedTo",
        "signal",
    ];
    let help = match (name, text::closest(name, known)) {
        ("destructiveHint", _) => {
            "use `annotations: { consequentialHint: true }`, so that agents ask the person first".into()
        }
        ("idempotentHint" | "openWorldHint" | "outputSchema", _) => {
            "WebMCP has no such key; say it in the description if agents need it".into()
        }
        ("parameters" | "schema", _) => "the key is `inputSchema`".into(),
        ("consequentialHint", _) if key != name => "keep it: this browser is older than the hint".into(),
        (_, Some(meant)) if meant.ends_with("Hint") => format!("write `annotations: {{ {meant}: true }}`"),
        (_, Some(meant @ ("exposedTo" | "signal"))) => format!("write `registerTool(tool, {{ {meant} }})`"),
        (_, Some(meant)) => format!("put `{meant}` on the tool itself"),
        _ => "remove it; no agent sees it".into(),
    };
    finding("ignored-key", document, format!("the browser drops `{key}` of `{tool}`"), help)
}

pub fn blocked(document: &Document) -> Option<Finding> {
    let survey = document.survey.as_ref()?;
    let attempt = document.notes.registrations.iter().find(|registration| registration.rejection().is_some());
    let looked = document.notes.missing.iter().find(|usage| usage.what == "document.modelContext");
    if attempt.is_none() && looked.is_none() && survey.forms.is_empty() {
        return None;
    }
    let (message, help) = match (&document.blocker, &survey.refusal) {
        _ if !survey.secure => (
            "this is not a secure context, so it has no `document.modelContext`".into(),
            "serve it, and every page that embeds it, over https",
        ),
        (_, None) => return None,
        (Some(Blocker::Header { url }), _) => (
            format!(
                "the `Permissions-Policy` header{} turns `tools` off",
                if *url == document.frame.url { String::new() } else { format!(" of {url}") }
            ),
            "remove `tools=()` from the header, or list the origins that may offer tools: `tools=(self \"https://widget.example\")`",
        ),
        (Some(Blocker::FrameAttribute { url }), _) => (
            format!("the <iframe> that holds {url} has no allow=\"tools\""),
            "add allow=\"tools\" to that <iframe>, and to every <iframe> around it",
        ),
        _ if !survey.origin_keyed => (
            "the `Origin-Agent-Cluster: ?0` header takes the page out of origin keying, which WebMCP requires".into(),
            "remove the header, and stop relying on `document.domain`",
        ),
        (None, Some(refusal)) => (
            format!("the browser refuses tools in this frame: {refusal}"),
            "check the frame's `sandbox` and `allow` attributes, and the `Permissions-Policy` header",
        ),
    };
    let stack = attempt.map(|attempt| &attempt.stack).or(looked.map(|usage| &usage.stack));
    Some(finding("blocked-by-policy", document, message, help).at(stack.map_or(&[], Vec::as_slice)))
}

fn shadowed(document: &Document, observation: &Observation) -> Option<Finding> {
    let survey = document.survey.as_ref().filter(|survey| survey.native && survey.refusal.is_none())?;
    // A wrapper may list a tool a moment before, or after, the browser has it.
    let is_native = |name: &String| {
        observation.documents.iter().any(|other| other.visit == document.visit && other.tools.contains_key(name))
    };
    let names: Vec<String> =
        survey.polyfilled.iter().filter(|tool| !is_native(&tool.name)).map(|tool| format!("`{}`", tool.name)).collect();
    let message = format!(
        "the page's own `modelContext` lists {}, which the browser and its agents cannot see",
        text::list(&names)
    );
    let help = "install the polyfill only when `document.modelContext` is missing; a test for `navigator.modelContext` always fails now";
    let stack = document.notes.missing.first().map_or(&[][..], |usage| &usage.stack);
    (!names.is_empty()).then(|| finding("polyfill-shadows-native", document, message, help).at(stack))
}

fn dead_listeners(document: &Document) -> Vec<Finding> {
    let listeners = &document.notes.listeners;
    let dead = listeners.iter().filter_map(|listener| {
        let (target, event) = listener.what.split_once(' ')?;
        let message = format!("`{event}` is listened for on {target}, where it never fires");
        let help = format!("use `document.modelContext?.addEventListener('{event}', …)`");
        let is_heard = listeners.iter().any(|other| other.what == format!("modelContext {event}"));
        (!is_heard).then(|| finding("dead-listener", document, message, help).at(&listener.stack))
    });
    dead.collect()
}

pub fn late(observation: &Observation) -> Vec<Finding> {
    let firsts = observation.documents.chunk_by(|left, right| left.visit == right.visit).filter_map(|documents| {
        documents
            .iter()
            .filter(|document| document.first_tool_after.is_some())
            .min_by_key(|document| document.first_tool_after)
    });
    let late = firsts.filter(|document| document.first_tool_is_late).map(|document| {
        let help =
            "register tools as the page starts, and wait for data inside `execute`; an agent may list them only once";
        let found = finding(
            "late-registration",
            document,
            "the first tool comes more than a second after the page has loaded",
            help,
        );
        found.at(document.notes.registrations.first().map_or(&[], |first| &first.stack))
    });
    late.collect()
}

/// Tools that the page registers only when the removed API is put back.
pub fn offered_removed_api(today: &Observation, offered: &Observation) -> Vec<Finding> {
    let attempts = today.documents.iter().flat_map(|document| &document.notes.registrations);
    let attempted: HashSet<&String> = attempts.map(|registration| &registration.name).collect();
    let mut findings = Vec::new();
    for document in &offered.documents {
        for usage in &document.notes.offered {
            let Some(tool) = usage.tool.as_ref().filter(|tool| !attempted.contains(tool)) else { continue };
            let message = format!("`{tool}` is registered only through `{}`, which is gone", usage.what);
            findings.push(finding("removed-api", document, message, USE_DOCUMENT).of_tool(tool).at(&usage.stack));
        }
    }
    findings
}

/// For where the page is loaded only once: it looked for a name that is gone, and did nothing else.
pub fn suspected_removed_api(observation: &Observation) -> Vec<Finding> {
    let idle = observation.documents.iter().filter(|document| document.notes.registrations.is_empty());
    let suspects = idle.filter_map(|document| {
        let usage = document.notes.missing.iter().find(|usage| match usage.what.as_str() {
            "navigator.modelContext" => !document.notes.reached,
            what => what == "modelContext.provideContext",
        })?;
        let message = format!("the page looks for `{}`, which is gone, and registers nothing", usage.what);
        Some(finding("removed-api", document, message, USE_DOCUMENT).at(&usage.stack))
    });
    suspects.collect()
}

/// Only worth raising if no other error says why.
pub fn no_tools(observation: &Observation) -> Option<Finding> {
    let top = observation.top().filter(|_| !observation.documents.iter().any(Document::had_tools))?;
    let replaced =
        observation.documents.iter().any(|document| document.survey.as_ref().is_some_and(|survey| survey.replaced));
    Some(match observation.errors().next() {
        Some((_, error)) => {
            let message = format!("no tool was registered, and a script threw: {}", error.message);
            finding("no-tools", top, message, "fix that error first; it may have stopped the registration")
                .at(error.source.as_slice())
        }
        None if replaced => finding(
            "no-tools",
            top,
            "no tool reached the browser, and the page replaces `modelContext`",
            "install a polyfill only when `document.modelContext` is missing",
        ),
        None => {
            let help = "call `document.modelContext.registerTool`, or give a <form> `toolname` and `tooldescription`; \
                tools that come later need --wait, those on other pages --crawl, and those behind a login the config";
            finding("no-tools", top, "no tool was registered", help)
        }
    })
}
