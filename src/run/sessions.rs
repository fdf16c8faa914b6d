//! Keeps each persona's session for the whole command.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use tokio::sync::Mutex;

use crate::model::{Fallible, SiteSource, SiteSources, StorageState};

/// What a sign-in left in the browser, or why it failed. `None` until somebody signs in.
pub type SessionSlot = Rc<Mutex<Option<Fallible<Rc<StorageState>>>>>;

/// One slot for each persona on each set of servers. Its lock makes runs wait for a sign-in that is under way.
#[derive(Default)]
pub struct Sessions(RefCell<HashMap<(String, Vec<SiteSource>), SessionSlot>>);

impl Sessions {
    pub fn slot(&self, persona: &str, sites: &SiteSources) -> SessionSlot {
        self.0
            .borrow_mut()
            .entry((persona.into(), sites.values().cloned().collect()))
            .or_default()
            .clone()
    }
}

/// The session that a run was given.
pub struct GivenSession {
    pub state: Rc<StorageState>,
    /// An earlier run signed in, so the session may have ended since.
    pub is_reused: bool,
}
