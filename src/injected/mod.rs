//! The scripts that run inside pages, whichever driver puts them there.

use serde::de::DeserializeOwned;
use serde_json::json;

use crate::model::{Element, Failure, Fallible, Frame, ObserverOptions, ScriptResult};

/// The function through which the observer reports. It deletes it before the page can look.
pub const BINDING: &str = "__webmcpKitReport";
/// The variable that holds the observer.
pub const OBSERVER: &str = "__webmcpKit";

const OBSERVER_SOURCE: &str = concat!(
    include_str!("disguise.js"),
    include_str!("registrations.js"),
    include_str!("missing.js"),
    include_str!("pending.js"),
    include_str!("storage.js"),
    include_str!("survey.js"),
    include_str!("clock.js"),
    include_str!("observer.js"),
);

/// An expression that installs the observer and gives its controls.
pub fn observer(options: &ObserverOptions) -> String {
    format!(
        "(() => {{ 'use strict';\n{OBSERVER_SOURCE}\nreturn observe('{BINDING}', {}); }})()",
        serde_json::json!(options)
    )
}

/// A function that calls one of the observer's controls. It gives `null` where there is no observer.
pub fn observer_call(control: &str) -> String {
    format!("argument => typeof {OBSERVER} === 'undefined' ? null : {OBSERVER}.{control}(argument)")
}

/// A function that calls one of the functions in `element.js` on `(target, argument)`.
pub fn element_call(function: &str) -> String {
    format!(
        "(target, argument) => {{ {}\nreturn onElement({function}, target, argument); }}",
        include_str!("element.js")
    )
}

/// A function that names each match of a CSS selector.
pub fn css_query() -> String {
    format!("css => {{ {}\nreturn queryDeep(document, css).map(describe); }}", include_str!("element.js"))
}

fn read<T: DeserializeOwned>(result: ScriptResult) -> Result<T, String> {
    serde_json::from_value(result?).map_err(|error| error.to_string())
}

pub fn element_answer<T: DeserializeOwned>(element: &Element, result: ScriptResult) -> Fallible<T> {
    let value = result.and_then(|mut answer| match answer["obstacle"].as_str() {
        Some(obstacle) => Err(obstacle.to_owned()),
        None => Ok(answer["value"].take()),
    });
    read(value).map_err(|obstacle| Failure::mismatch(format!("{} {obstacle}", element.label)))
}

pub fn css_matches(frame: &Frame, css: &str, result: ScriptResult) -> Fallible<Vec<Element>> {
    let labels: Vec<String> =
        read(result).map_err(|_| Failure::input(format!("`{css}` is not a valid CSS selector")))?;
    let element = |(index, label)| Element {
        frame: frame.clone(),
        handle: json!({"css": css, "index": index}).to_string(),
        label,
    };
    Ok(labels.into_iter().enumerate().map(element).collect())
}

pub fn listed_names(result: ScriptResult) -> Fallible<Vec<String>> {
    read(result).map_err(|error| Failure::mismatch(format!("getTools() rejected: {error}")))
}
