//! The rule about parts of the API that are gone.

use std::collections::HashSet;

use super::rule::{Check, DocumentView, Rule};
use crate::model::{Document, Finding, Observation, PageError, Severity, Signal};

const USE_DOCUMENT: &str = "call `document.modelContext.registerTool(tool)` for each tool; \
                            `document.modelContext ?? navigator.modelContext` also serves older \
                            browsers";
const USE_SIGNAL: &str =
    "pass `{ signal }` to `registerTool`, and abort the signal to remove the tool";

/// The name that is gone, a part of the error that using it raises, and what to do instead.
const REMOVED: [(&str, &str, &str); 7] = [
    (
        "provideContext",
        "provideContext is not a function",
        USE_DOCUMENT,
    ),
    ("clearContext", "clearContext is not a function", USE_SIGNAL),
    (
        "unregisterTool",
        "unregisterTool is not a function",
        USE_SIGNAL,
    ),
    (
        "the `unregister()` of registerTool's result",
        ".unregister is not a function",
        USE_SIGNAL,
    ),
    (
        "requestUserInteraction",
        "requestUserInteraction",
        "show the confirmation in the page, await it inside `execute`, and set \
         `consequentialHint: true`",
    ),
    (
        "executeTool's input as JSON text",
        "invalid input object: value is not an object",
        "pass the input as an object",
    ),
    (
        "the old calling form of registerTool",
        "is not of type 'ModelContextTool'",
        "pass one object: `registerTool({ name, description, inputSchema, execute })`",
    ),
];

pub static REMOVED_API: Rule = Rule {
    id: "removed-api",
    level: Severity::Error,
    summary: "The page depends on a part of the API that is gone",
    help: "use `document.modelContext.registerTool`, with a `signal` to remove the tool",
    checks: &[Check::Document(on_load)],
};

pub fn removed_api_in(error: &str, document: &Document) -> Option<Finding> {
    let (name, _, help) = REMOVED.iter().find(|(_, sign, _)| error.contains(sign))?;
    Some(REMOVED_API.finding_with(
        document,
        format!("the page uses {name}, which is gone: {error}"),
        *help,
    ))
}

/// Tools that the page registers only when the removed API is put back.
pub fn offered_removed_api(today: &Observation, offered: &Observation) -> Vec<Finding> {
    let attempts = today
        .documents
        .iter()
        .flat_map(|document| &document.notes.registrations);
    let attempted: HashSet<&String> = attempts.map(|registration| &registration.name).collect();
    let mut findings = Vec::new();
    for document in &offered.documents {
        for usage in &document.notes.offered {
            let Some(tool) = usage.tool.as_ref().filter(|tool| !attempted.contains(tool)) else {
                continue;
            };
            let message = format!(
                "`{tool}` is registered only through `{}`, which is gone",
                usage.what
            );
            findings.push(
                REMOVED_API
                    .finding_with(document, message, USE_DOCUMENT)
                    .of_tool(tool)
                    .at(&usage.stack),
            );
        }
    }
    findings
}

/// For where the page is loaded only once: it looked for a name that is gone, and did nothing else.
pub fn suspected_removed_api(observation: &Observation) -> Vec<Finding> {
    let idle = observation
        .documents
        .iter()
        .filter(|document| document.notes.registrations.is_empty());
    let suspects = idle.filter_map(|document| {
        let usage = document
            .notes
            .missing
            .iter()
            .find(|usage| match usage.what.as_str() {
                "navigator.modelContext" => !document.notes.reached,
                what => what == "modelContext.provideContext",
            })?;
        let message = format!(
            "the page looks for `{}`, which is gone, and registers nothing",
            usage.what
        );
        Some(
            REMOVED_API
                .finding_with(document, message, USE_DOCUMENT)
                .at(&usage.stack),
        )
    });
    suspects.collect()
}

fn on_load(&DocumentView { document, .. }: &DocumentView) -> Vec<Finding> {
    let notes = &document.notes;
    let mut findings = Vec::new();
    for registration in &notes.registrations {
        let found = registration
            .rejection()
            .and_then(|error| removed_api_in(error, document));
        findings.extend(
            found.map(|finding| finding.of_tool(&registration.name).at(&registration.stack)),
        );
    }
    // `.unregister` is a common name, so it only counts where the page has used the API.
    let uses_the_api = !notes.registrations.is_empty() || !notes.missing.is_empty();
    let is_rejection = |error: &PageError| {
        notes
            .registrations
            .iter()
            .any(|registration| registration.rejection() == Some(&error.message))
    };
    for error in document
        .errors
        .iter()
        .filter(|error| uses_the_api && !is_rejection(error))
    {
        findings.extend(
            removed_api_in(&error.message, document).map(|finding| finding.at(&error.stack)),
        );
    }
    for sign in &notes.signals {
        if let (Signal::TextInput { stack }, false) = (
            sign,
            findings
                .iter()
                .any(|finding| finding.message.contains("executeTool")),
        ) {
            findings.push(
                REMOVED_API
                    .finding_with(
                        document,
                        "the page gives executeTool its input as JSON text, which is gone, and \
                         catches the error",
                        "pass the input as an object",
                    )
                    .at(stack),
            );
        }
    }
    findings
}
