//! Keeps each persona's session for the whole command.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use tokio::sync::Mutex;

use crate::{
    model::{Fallible, SiteSource, SiteSources, StorageState},
    scenario::secrets_of_state,
    secrets::Secret,
};

/// What a sign-in left in the browser.
pub struct SignedIn {
    pub state: StorageState,
    /// The credentials that the sign-in was seen to send and to get.
    pub tokens: Vec<String>,
    /// `state` has all that the sign-in stored. If not, each run must sign in for itself.
    pub can_be_copied: bool,
}

impl SignedIn {
    /// `sent` are the credentials that a later run's requests carried.
    pub fn secrets(&self, sent: &[String]) -> Vec<Secret> {
        let stored = secrets_of_state(&self.state, &[&self.tokens, sent].concat());
        let values = stored
            .iter()
            .map(|secret| &secret.value)
            .chain(&self.tokens);
        values
            .map(|value| Secret::new(value, "[session]"))
            .collect()
    }
}

/// A persona's session, or why it could not sign in. `None` until somebody signs in.
pub type SessionSlot = Rc<Mutex<Option<Fallible<Rc<SignedIn>>>>>;

/// One slot for each persona on each set of servers. Its lock makes runs wait for a sign-in that is under way.
#[derive(Default)]
pub struct Sessions(RefCell<HashMap<(String, Vec<SiteSource>), SessionSlot>>);

impl Sessions {
    pub fn forget(&self) {
        self.0.take();
    }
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
    pub session: Rc<SignedIn>,
    /// An earlier run signed in, so the session may have ended since.
    pub is_reused: bool,
}
