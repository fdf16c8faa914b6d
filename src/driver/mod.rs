//! What the steps need from a browser, as one small trait for each capability.
//!
//! No method has a deadline of its own: the caller sets one. A failure that `is_worth_retrying`
//! means "not yet", and promises that no input was sent.

mod page;
mod profile;
mod screen;
mod tools;

pub use self::{
    page::{
        CookieJar, DialogAnswer, Dialogs, Driver, Navigation, Navigator, ScriptResult, Scripts,
        TabInfo, Wait, Watcher,
    },
    profile::{
        Clock, Geolocation, Launch, NetworkRules, ObserverOptions, PERMISSIONS, Profile, Stub,
        StubResponse, WriteGuard,
    },
    screen::{Action, Element, ElementState, Found, Query, Screen, locate, read_dom},
    tools::{BridgeInfo, ToolAccess},
};
