//! The page as people meet it in a browser with no WebMCP.

use super::rule::Rule;
use crate::model::{Finding, Node, Observation, PageError, Severity};

const API_NAMES: [&str; 6] = [
    "modelContext",
    "ModelContext",
    "registerTool",
    "getTools",
    "executeTool",
    "respondWith",
];

pub static FALLBACK_THROWS: Rule = Rule {
    id: "fallback-throws",
    level: Severity::Error,
    summary: "The page throws where there is no WebMCP",
    help: "test for `document.modelContext` before using it",
    checks: &[],
};

/// Without a load with the API `on` to compare with, only errors that name the API count.
pub fn throws(off: &Observation, on: Option<&Observation>) -> Vec<Finding> {
    let without_digits = |error: &PageError| {
        error
            .message
            .replace(|letter: char| letter.is_ascii_digit(), "")
    };
    let is_same =
        |left: &PageError, right: &PageError| without_digits(left) == without_digits(right);
    let line_of = |error: &PageError| {
        error
            .stack
            .first()
            .map(|place| (place.url.clone(), place.line))
    };
    let is_same_line = |left: &PageError, right: &PageError| {
        line_of(left).is_some() && line_of(left) == line_of(right)
    };
    let names_api = |error: &PageError| API_NAMES.iter().any(|name| error.message.contains(name));
    let only_off = off.errors().filter(|(_, error)| match on {
        // The same line may throw other words each time.
        Some(on) => !on.errors().any(|(_, other)| {
            is_same(error, other) || (!names_api(error) && is_same_line(error, other))
        }),
        None => names_api(error),
    });
    let help = "most browsers have no WebMCP: write `document.modelContext?.registerTool(…)`, or \
                test for it first";
    let found = only_off.map(|(document, error)| {
        FALLBACK_THROWS
            .finding_with(
                document,
                format!("with the API off, the page throws {}", error.message),
                help,
            )
            .at(&error.stack)
    });
    found.collect()
}

pub static FALLBACK_NO_CONTROLS: Rule = Rule {
    id: "fallback-no-controls",
    level: Severity::Warning,
    summary: "People cannot do what the tools do",
    help: "give people a way to do what the tools do",
    checks: &[],
};

pub fn no_controls(on: &Observation, tree_when_off: &[Node]) -> Option<Finding> {
    let acting = on
        .live()
        .flat_map(|document| document.tools.values())
        .find(|tool| !tool.is_marked_read_only())?;
    let message = format!(
        "`{}` is not read-only, but with the API off the page has no button, field or link",
        acting.name
    );
    let help = "give people a way to do the same with real <button> and <input> elements, or add \
                `readOnlyHint` if the tool only reads";
    if tree_when_off
        .iter()
        .any(|node| node.is_control() || node.role == "link")
    {
        return None;
    }
    let top = on.top()?;
    Some(
        FALLBACK_NO_CONTROLS
            .finding_with(top, message, help)
            .of_tool(&acting.name),
    )
}
