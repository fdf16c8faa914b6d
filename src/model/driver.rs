//! What the steps need from a browser, whether it is driven directly or through a bridge.

use std::{collections::BTreeMap, fmt, time::Duration};

use serde::Deserialize;
use serde_json::Value;

use super::{Failure, FailureKind, Fallible, Frame, Mode, Node, Observation, Request, Tool, text::quoted};

/// A script's value, or what it threw.
pub type ScriptResult = Result<Value, String>;

pub enum Navigation {
    To(String),
    Back,
    Reload,
}

#[derive(Debug, Clone)]
pub struct Element {
    pub frame: Frame,
    pub handle: String,
    pub label: String,
}

#[derive(Debug, Default, Deserialize)]
pub struct ElementState {
    pub visible: bool,
    pub enabled: bool,
    pub rendered: bool,
    pub text: String,
    pub value: Option<String>,
    pub checked: Option<bool>,
    pub attributes: BTreeMap<String, String>,
    pub style: BTreeMap<String, String>,
}

impl ElementState {
    pub fn needs_click(&self, element: &Element, checked: bool) -> Fallible<bool> {
        let not_checkable =
            || Failure::mismatch(format!("{} is not a checkbox, a radio button or a switch", element.label));
        Ok(self.checked.ok_or_else(not_checkable)? != checked)
    }
}

#[derive(Debug, Clone)]
pub enum Action {
    Click,
    Fill(String),
    Select(String),
    Check(bool),
    Press(String),
}

#[derive(Debug, Clone, Default)]
pub struct DialogAnswer {
    pub accept: bool,
    pub text: Option<String>,
    pub message: Option<Value>,
}

/// How a call ended.
#[derive(Debug, Clone)]
pub enum CallEnd {
    Returned(Value),
    Threw(String),
    Canceled,
}

#[derive(Debug)]
pub struct CallReport {
    pub end: CallEnd,
    /// The HTTP status of a document that replaced the tool's own before it answered.
    pub replaced_by: Option<u16>,
    /// Requests other than GET and HEAD, and changes of storage, made while it ran.
    pub writes: Vec<String>,
    /// What a bridge puts before the output.
    pub preamble: Option<String>,
}

/// Something that the page did, for the transcript.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PageEvent {
    Navigated { url: String, status: Option<u16>, top: bool },
    Routed { url: String },
    Dialog { kind: String, message: String, accepted: bool },
    Popup { url: String },
    Download { name: String },
}

impl fmt::Display for PageEvent {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Navigated { url, status, top } => {
                write!(out, "{}: {url}", if *top { "navigated" } else { "frame" })?;
                status.map_or(Ok(()), |status| write!(out, " ({status})"))
            }
            Self::Routed { url } => write!(out, "route: {url}"),
            Self::Dialog { kind, message, accepted } => {
                write!(out, "{kind}: {} ({})", quoted(message), if *accepted { "accepted" } else { "dismissed" })
            }
            Self::Popup { url } => write!(out, "popup: {url}"),
            Self::Download { name } => write!(out, "download: {} (refused)", quoted(name)),
        }
    }
}

/// One page in a fresh context. No method has a deadline of its own: the caller sets one.
///
/// A `Mismatch` or `FrameGone` from a check or an action means "not yet", and is safe to retry.
pub trait Driver {
    /// Returns the HTTP status, once the page has loaded.
    async fn navigate(&self, navigation: Navigation) -> Fallible<Option<u16>>;
    /// Waits, for `patience` at most, until the page is quiet, and hears from every frame.
    async fn settle(&self, patience: Duration) -> Fallible;
    /// Resolves when the page does something.
    async fn changed(&self);
    /// The top frame comes first.
    async fn frames(&self) -> Fallible<Vec<Frame>>;
    async fn tools(&self) -> Fallible<Vec<Tool>>;
    async fn document_tools(&self, frame: &Frame, from_origins: &[String]) -> Fallible<Vec<String>>;
    /// Returns the call's id.
    async fn begin_call(&self, tool: &Tool, args: &Value) -> Fallible<String>;
    fn has_answered(&self, call: &str) -> bool;
    async fn finish_call(&self, call: &str) -> Fallible<CallReport>;
    async fn cancel_call(&self, call: &str) -> Fallible;
    async fn tree(&self, frame: &Frame) -> Fallible<Vec<Node>>;
    async fn query(&self, frame: &Frame, css: &str) -> Fallible<Vec<Element>>;
    async fn inspect(&self, element: &Element, properties: &[String]) -> Fallible<ElementState>;
    async fn act(&self, element: &Element, action: &Action) -> Fallible;
    async fn press(&self, key: &str) -> Fallible;
    /// Calls `function` in the page's own world.
    async fn evaluate(&self, frame: &Frame, function: &str, argument: &Value) -> Fallible<ScriptResult>;
    async fn count_tabs(&self) -> Fallible<usize>;
    /// Returns when the tab has loaded.
    async fn select_tab(&self, index: usize) -> Fallible;
    fn answer_next_dialog(&self, answer: DialogAnswer) -> Fallible;
    fn unused_dialog_answers(&self) -> usize;
    /// Takes the events since the last call.
    fn take_events(&self) -> Vec<PageEvent>;
    fn requests(&self) -> Vec<Request>;
    fn observe<T>(&self, read: impl FnOnce(&Observation) -> T) -> T;
    /// How many tools of its own the bridge lists.
    fn bridge_tool_count(&self) -> Option<usize>;
    /// A PNG in base64.
    async fn screenshot(&self) -> Fallible<String>;
}

/// Refuses to trust a page that is not in the mode that was asked for.
pub fn prove_mode(mode: Mode, observation: &Observation) -> Fallible {
    let Some((top, survey)) = observation.top().and_then(|top| Some((top, top.survey.as_ref()?))) else {
        return Err(Failure::new(FailureKind::TimedOut, "the page never stood still long enough to prove the mode"));
    };
    match mode {
        Mode::Nativo if !survey.secure => Err(Failure::new(
            FailureKind::InsecurePage,
            format!("{} is not a secure context, so it cannot have WebMCP", top.frame.url),
        )
        .with_help("serve it over https, or from localhost or 127.0.0.1")),
        Mode::Nativo if !survey.native => Err(Failure::environment(
            "this browser has no WebMCP: `document.modelContext` is missing although the feature was switched on",
        )
        .with_help(
            "install Chromium 150 or later (Debian: `apt-get install chromium`), or name one with --browser PATH",
        )),
        Mode::Sem if survey.native => Err(Failure::environment("WebMCP is still on in mode `sem`")
            .with_help("remove the --browser-arg, wrapper script or policy that switches it on")),
        _ => Ok(()),
    }
}
