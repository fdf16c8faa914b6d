//! What the injected observer reports as it happens.

use std::collections::HashMap;

use serde::Deserialize;

/// A line of a page's script.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize)]
pub struct ScriptLine {
    pub url: String,
    /// Lines and columns are counted from 1.
    pub line: usize,
    pub column: usize,
}

/// One message from the injected observer to the harness.
#[derive(Debug, Deserialize)]
#[serde(tag = "note", rename_all = "camelCase")]
pub enum Note {
    Registering(Box<Registration>),
    Unregistering {
        name: String,
    },
    Rejected {
        id: usize,
        error: String,
        aborted: bool,
    },
    ReadModelContext,
    IdleSecond,
    /// The page has given `waitForToolsUntil()` a promise, or that promise has settled.
    #[serde(rename_all = "camelCase")]
    PromisedTools {
        is_pending: bool,
    },
    Missing(Usage),
    Listening(Usage),
    UsedRemovedApi(Usage),
    /// Work begins or ends that the settling rule did not wait for, such as a long timer's.
    Unawaited {
        running: bool,
    },
    /// The observer kept a WebSocket from the network.
    Socket {
        url: String,
        blocked: bool,
    },
    Signal(Signal),
}

impl Note {
    /// The tool that is being registered or unregistered.
    pub fn tool_name(&self) -> Option<&String> {
        match self {
            Self::Registering(registration) => Some(&registration.name),
            Self::Unregistering { name } => Some(name),
            _ => None,
        }
    }
}

/// Something that a page did and that no browser event tells of.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(tag = "signal", rename_all = "camelCase")]
pub enum Signal {
    /// A tool's result holds something that JSON cannot carry.
    LostInJson {
        tool: String,
        what: String,
    },
    /// A tool used an API that needs a person's gesture, and had none.
    NoGesture {
        tool: String,
        api: String,
    },
    /// A call changed the document. `late` means that its first change came well after its answer.
    Changed {
        tool: String,
        late: bool,
    },
    /// A call answered in a later task than it began in, so another call could have come in between.
    Waited {
        tool: String,
    },
    /// A handler answered without having read this argument by name.
    Unread {
        tool: String,
        name: String,
    },
    /// The page used `waitForToolsUntil()`, which tells agents that tools are still to come.
    AnnouncedLateTools,
    ChangedAfterCancel {
        tool: String,
    },
    /// A call that had not answered yet put a button or a field on the screen.
    ShowedControl {
        tool: String,
    },
    /// A call that had not answered yet changed the page again and again.
    ShowedProgress {
        tool: String,
    },
    /// The server showed a form again, with these errors.
    FormErrors {
        messages: Vec<String>,
    },
    /// The Content Security Policy refused something.
    Violation {
        directive: String,
        blocked: String,
    },
    /// `executeTool` was given JSON text.
    TextInput {
        stack: Vec<ScriptLine>,
    },
}

/// The notes of one document.
#[derive(Debug, Clone, Default)]
pub struct Notes {
    pub registrations: Vec<Registration>,
    /// The page read `document.modelContext`.
    pub reached: bool,
    /// Since it loaded, it has had a second with nothing to do.
    pub had_idle_second: bool,
    /// How many of the promises that it gave to `waitForToolsUntil()` are still waited for.
    pub pending_promises: usize,
    /// Names that the page looked for and the browser lacks.
    pub missing: Vec<Usage>,
    /// Tool event listeners, such as `window toolactivated`.
    pub listeners: Vec<Usage>,
    /// Tools that were registered through the removed API when it was offered.
    pub offered: Vec<Usage>,
    pub signals: Vec<Signal>,
}

impl Notes {
    /// A page that reports in a loop must not grow the harness without end.
    const MAX_OF_A_KIND: usize = 50_000;

    pub fn add(&mut self, note: Note) {
        match note {
            Note::Registering(registration) if self.registrations.len() < Self::MAX_OF_A_KIND => {
                self.registrations.push(*registration)
            }
            Note::Signal(signal) if self.signals.len() < Self::MAX_OF_A_KIND => {
                self.signals.push(signal)
            }
            Note::Rejected { id, error, aborted } => {
                if let Some(registration) =
                    self.registrations.iter_mut().rfind(|known| known.id == id)
                {
                    registration.error = Some(error);
                    registration.aborted = aborted;
                }
            }
            Note::ReadModelContext => self.reached = true,
            Note::PromisedTools { is_pending: true } => self.pending_promises += 1,
            Note::PromisedTools { is_pending: false } => {
                self.pending_promises = self.pending_promises.saturating_sub(1)
            }
            Note::IdleSecond => self.had_idle_second = true,
            Note::Missing(usage) => self.missing.push(usage),
            Note::Listening(usage) => self.listeners.push(usage),
            Note::UsedRemovedApi(usage) => self.offered.push(usage),
            _ => {}
        }
    }

    /// The latest registration of each name that the browser did not reject.
    pub fn accepted(&self) -> HashMap<&str, &Registration> {
        let accepted = self
            .registrations
            .iter()
            .filter(|registration| registration.error.is_none());
        accepted
            .map(|registration| (registration.name.as_str(), registration))
            .collect()
    }
}

/// A place where the page used a name.
#[derive(Debug, Clone, Deserialize)]
pub struct Usage {
    pub what: String,
    pub tool: Option<String>,
    pub stack: Vec<ScriptLine>,
}

/// One call of `registerTool`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Registration {
    pub id: usize,
    pub name: String,
    pub title: Option<String>,
    pub consequential: bool,
    /// The keys of the tool, its annotations and its options that the browser read a value from.
    pub read_keys: Vec<String>,
    /// The keys of the tool and its annotations that the author set to `false`.
    pub false_keys: Vec<String>,
    /// Each hint that is neither `true` nor `false`, with its value as JSON text.
    pub non_boolean_hints: Vec<(String, String)>,
    /// It has the `debugging` hint.
    pub debugging: bool,
    /// When it came, in milliseconds, if no call and no gesture had come before it.
    pub unprompted_at: Option<f64>,
    /// How deeply its input schema nests.
    pub schema_depth: usize,
    /// As JSON text, since browsers before 159 drop it.
    pub output_schema: Option<String>,
    pub exposed_to: Vec<String>,
    /// Keys that the page gave and the browser never read.
    pub unread_keys: Vec<String>,
    pub stack: Vec<ScriptLine>,
    pub error: Option<String>,
    pub aborted: bool,
}

impl Registration {
    /// The browser's refusal. The page's own abort is none.
    pub fn rejection(&self) -> Option<&str> {
        if self.aborted {
            None
        } else {
            self.error.as_deref()
        }
    }
}
