//! Finding, reading and using a page's elements, as a person would.

use std::{collections::BTreeMap, fmt, path::PathBuf};

use async_trait::async_trait;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::model::{Failure, Fallible, Frame, text};

/// A locator with its templates filled in. `locate.js` reads it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Query {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub css: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by_text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub placeholder: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub has_text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exact: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nth: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub within: Option<Box<Query>>,
}

impl Query {
    /// The keys that find an element by one text, each with its name in a scenario.
    fn ways(&self) -> [(&'static str, &Option<String>); 5] {
        [
            ("css", &self.css),
            ("label", &self.label),
            ("by_text", &self.by_text),
            ("placeholder", &self.placeholder),
            ("test_id", &self.test_id),
        ]
    }

    /// The text that it looks for, however it does.
    pub fn sought_text(&self) -> &str {
        let texts = self.ways().map(|(_, text)| text);
        [&self.name]
            .into_iter()
            .chain(texts)
            .flatten()
            .next()
            .map_or("", String::as_str)
    }

    /// Its keys, as a scenario would write them between braces.
    pub fn to_yaml(&self) -> String {
        let mut keys: Vec<String> = self
            .role
            .iter()
            .map(|role| format!("role: {role}"))
            .collect();
        for (key, value) in [("name", &self.name), ("has_text", &self.has_text)]
            .into_iter()
            .chain(self.ways())
        {
            keys.extend(
                value
                    .iter()
                    .map(|value| format!("{key}: {}", text::quoted(value))),
            );
        }
        keys.extend(self.nth.map(|nth| format!("nth: {nth}")));
        keys.extend(
            self.within
                .iter()
                .map(|scope| format!("within: {{ {} }}", scope.to_yaml())),
        );
        keys.join(", ")
    }
}

impl fmt::Display for Query {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let way = self
            .ways()
            .into_iter()
            .find_map(|(key, value)| Some((key, value.as_ref()?)));
        let role = self.role.as_deref().unwrap_or("element");
        match way.or(self.name.as_ref().map(|name| (role, name))) {
            Some((key, value)) => write!(out, "{key} {}", text::quoted(value))?,
            None => out.write_str(role)?,
        }
        if let Some(part) = &self.has_text {
            write!(out, " with the text {}", text::quoted(part))?;
        }
        if let Some(nth) = self.nth {
            write!(out, " number {nth}")?;
        }
        self.within
            .as_ref()
            .map_or(Ok(()), |scope| write!(out, " within {scope}"))
    }
}

/// A handle to an element, which is good until its document goes.
#[derive(Debug, Clone, Deserialize)]
pub struct Element {
    #[serde(skip)]
    pub frame: Frame,
    pub handle: usize,
    /// Such as `button "Save"`.
    pub label: String,
    /// A modal dialog keeps a person from it.
    pub inert: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Found {
    pub elements: Vec<Element>,
    /// Its `within` matches nothing.
    pub scope_is_missing: bool,
}

#[derive(Debug, Default, Deserialize)]
pub struct ElementState {
    /// By Playwright's rule: it is rendered, and its own box is not empty.
    pub visible: bool,
    /// It, or something inside it, is visible.
    pub shown: bool,
    /// Its text can be read: nothing hides it or cuts it off.
    pub rendered: bool,
    /// It is the kind of message that comes and goes by itself.
    pub notice: bool,
    pub enabled: bool,
    pub text: String,
    pub value: Option<String>,
    pub checked: Option<bool>,
    pub attributes: BTreeMap<String, String>,
    pub style: BTreeMap<String, String>,
}

/// What a person does to an element with the mouse or the keyboard.
#[derive(Debug, Clone)]
pub enum Action {
    Click,
    Hover,
    Fill(String),
    Select(String),
    Check(bool),
    Press(String),
    /// Into view, or what it holds to its `top` or `bottom`.
    Scroll(Option<String>),
    Upload(Vec<PathBuf>),
    DragTo(Element),
}

/// Finds elements, and acts on them as a person would.
#[async_trait(?Send)]
pub trait Screen {
    /// Calls a function of the DOM library in `src/injected`, which only reads.
    async fn read_dom(&self, frame: &Frame, function: &str, argument: Value) -> Fallible<Value>;
    async fn inspect(&self, element: &Element, styles: &[String]) -> Fallible<ElementState>;
    async fn act(&self, element: &Element, action: &Action) -> Fallible;
    /// Presses a key wherever the focus is.
    async fn press(&self, key: &str) -> Fallible;
    /// Takes the pointer off the page, if it is there.
    async fn move_pointer_away(&self) -> Fallible;
    /// Takes the pointer and the focus off the page, so that they style nothing.
    async fn clear_hover_and_focus(&self) -> Fallible;
    /// A PNG in base64.
    async fn screenshot(&self) -> Fallible<String>;
}

/// `Screen::read_dom`, with its answer given a type.
pub async fn read_dom<T: DeserializeOwned>(
    screen: &dyn Screen,
    frame: &Frame,
    function: &str,
    argument: Value,
) -> Fallible<T> {
    let answer = screen.read_dom(frame, function, argument).await?;
    serde_json::from_value(answer).map_err(|error| {
        Failure::environment(format!(
            "the answer of `{function}` could not be read: {error}"
        ))
    })
}

pub async fn locate(screen: &dyn Screen, frame: &Frame, query: &Query) -> Fallible<Found> {
    let mut found: Found = read_dom(screen, frame, "locate", json!(query)).await?;
    for element in &mut found.elements {
        element.frame = frame.clone();
    }
    Ok(found)
}
