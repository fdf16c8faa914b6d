//! Moving through a site, running scripts in it, and watching what it does.

use std::ops::Deref;

use async_trait::async_trait;
use serde_json::Value;
use tokio::time::Instant;

use super::{profile::WriteGuard, screen::Screen, tools::ToolAccess};
use crate::{
    matcher::Matcher,
    model::{
        Fallible, Frame, FunctionRun, NameValue, Observation, PageActivity, StorageState, Tool,
    },
};

/// One run's tabs, in a fresh browser context.
pub trait Driver:
    Navigator + Screen + Scripts + Watcher + Dialogs + CookieJar + ToolAccess
{
}

impl<T: Navigator + Screen + Scripts + Watcher + Dialogs + CookieJar + ToolAccess> Driver for T {}

/// A move of the selected tab that the harness makes, as opposed to one by the page.
pub enum Navigation {
    To(String),
    Back,
    Reload,
}

#[derive(Debug, Clone, PartialEq)]
pub struct TabInfo {
    pub url: String,
    pub selected: bool,
}

/// Moves between pages and tabs.
#[async_trait(?Send)]
pub trait Navigator {
    /// Returns the HTTP status, once the page has loaded.
    async fn navigate(&self, navigation: Navigation) -> Fallible<Option<u16>>;
    /// The open tabs, oldest first.
    fn tabs(&self) -> Vec<TabInfo>;
    /// The addresses of the popups that have been closed, by the page or by the harness.
    fn closed_tabs(&self) -> Vec<String>;
    /// Returns the HTTP status, once the tab has loaded.
    async fn select_tab(&self, index: usize) -> Fallible<Option<u16>>;
}

/// A script's value, or what it threw.
pub type ScriptResult = Result<Value, String>;

/// Runs code in a frame, and reads the code that it has loaded or run.
#[async_trait(?Send)]
pub trait Scripts {
    /// Calls `function` in the page's own world.
    async fn evaluate(
        &self,
        frame: &Frame,
        function: &str,
        argument: &Value,
    ) -> Fallible<ScriptResult>;
    /// The text of a document or a script, as the frame loaded it.
    async fn source_of(&self, frame: &Frame, url: &str) -> Fallible<String>;
    /// The JSON that the page's scripts have fetched last. The profile must ask to keep responses.
    async fn fetched_json(&self) -> Fallible<Vec<Value>>;

    /// The code that has run since it was last asked. The profile must ask for tracing.
    async fn take_code(&self, frame: &Frame) -> Fallible<Vec<FunctionRun>>;
    /// The keys and values of the tables and constants that a tool's handler names.
    async fn handler_constants(&self, tool: &Tool) -> Fallible<Vec<Value>>;
    /// The names that the document's own `getTools()` lists.
    async fn document_tools(&self, frame: &Frame, from_origins: &[String])
    -> Fallible<Vec<String>>;
}

/// How much of a page's work is waited for. `docs/limits.md` has the rule.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wait {
    /// Short timers, and requests for a short while. A call that is pending may hold a request open
    /// for good.
    Brief,
    /// Also every request that an action began.
    ForAction,
    /// Absence is about to be judged: also the page's own requests for data, and an action's long
    /// jobs.
    Thorough,
}

/// Waits for a page to settle, and gives what it has done meanwhile.
#[async_trait(?Send)]
pub trait Watcher {
    /// Waits until the page is quiet, or until `limit`, and hears from every frame. Returns what
    /// was still going on at the limit.
    async fn settle(&self, wait: Wait, limit: Instant) -> Fallible<Vec<String>>;
    /// What is going on now is never waited for again.
    fn abandon_work(&self);
    /// What the page begins from now on is the work of a new action.
    fn begin_action(&self);
    /// Holds from now on, until another is set. The profile must ask for interception.
    fn guard_writes(&self, guard: &WriteGuard);

    /// Resolves when the page does something.
    async fn changed(&self);
    /// The selected tab's frames, the top one first.
    async fn frames(&self) -> Fallible<Vec<Frame>>;
    /// The page's events cannot be recorded while this is held, so it must never be held across an
    /// `await`.
    fn observation(&self) -> Box<dyn Deref<Target = Observation> + '_>;
    fn take_activity(&self) -> PageActivity;
}

/// What a person will do with the next `alert`, `confirm` or `prompt`.
#[derive(Debug, Clone, Default)]
pub struct DialogAnswer {
    pub accept: bool,
    pub text: Option<String>,
    pub message: Option<Matcher>,
}

/// Answers dialogs ahead of time, since a page stands still while one is open.
pub trait Dialogs {
    fn answer_next_dialog(&self, answer: DialogAnswer);
    fn unused_dialog_answers(&self) -> usize;
}

/// Reads and sets what a context has stored.
#[async_trait(?Send)]
pub trait CookieJar {
    /// All of the context's cookies, and the storage of the page's origin.
    async fn save_session(&self) -> Fallible<StorageState>;
    /// For a page on which no step of the scenario's own has been taken.
    async fn load_session(&self, session: &StorageState) -> Fallible;
    /// The cookies that the browser would send to `url`.
    async fn cookies_for(&self, url: &str) -> Fallible<Vec<NameValue>>;
    /// Stores a cookie as if `url` had answered with this `Set-Cookie` header.
    async fn store_cookie(&self, url: &str, header: &str) -> Fallible;
}
