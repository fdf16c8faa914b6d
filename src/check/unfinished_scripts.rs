//! Finds the scripts that an error stopped before they had registered their tools.

use std::sync::LazyLock;

use regex::Regex;

use crate::{
    model::{Document, Observation, ScriptLine},
    steps::Context,
};

/// So many of a page's errors are looked into.
const MAX_ERRORS: usize = 5;

/// An error is proved to have cost a tool only if its script goes on to register one that the page
/// lacks. A script that cannot be read proves nothing.
pub async fn find_unfinished_scripts(context: &Context, seen: &mut Observation) {
    for document in seen
        .documents
        .iter_mut()
        .filter(|document| document.frame.top)
    {
        for place in own_error_places(document) {
            let source = context.in_time(context.page.source_of(&document.frame, &place.url));
            let source = source.await.unwrap_or_default();
            if names_registered_after(&source, place.line).any(|name| !was_tried(document, name)) {
                document.unfinished_scripts.push(place);
            }
        }
    }
}

fn own_error_places(document: &Document) -> Vec<ScriptLine> {
    document
        .errors
        .iter()
        .filter_map(|error| error.stack.first().cloned())
        .filter(|place| place.url.starts_with(&document.frame.origin))
        .take(MAX_ERRORS)
        .collect()
}

fn was_tried(document: &Document, name: &str) -> bool {
    let registrations = &document.notes.registrations;
    registrations
        .iter()
        .any(|registration| registration.name == name)
}

/// An inline script ends at its tag.
fn names_registered_after(source: &str, line: usize) -> impl Iterator<Item = &str> {
    static REGISTERED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"registerTool\(\s*\{\s*name:\s*['"`]([\w.-]+)"#).unwrap());
    let start: usize = source.split_inclusive('\n').take(line).map(str::len).sum();
    let rest = source[start..].split("</script").next().unwrap_or_default();
    REGISTERED
        .captures_iter(rest)
        .filter_map(|found| Some(found.get(1)?.as_str()))
}
