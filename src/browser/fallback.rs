//! Passes over a browser that does not work for the next one that does.

use std::{cell::RefCell, path::PathBuf};

use indexmap::IndexMap;

use super::{
    find::{Choice, Executable, Executables, Purpose},
    process::is_sandbox_failure,
};
use crate::model::{Failure, FailureKind, Fallible};

/// The first Chromium whose protocol has the WebMCP domain.
const OLDEST_VERSION: u32 = 150;

/// Why a browser is of no use.
#[derive(Clone, Copy, PartialEq)]
enum Defect {
    Sandbox,
    DoesNotStart,
    TooOld,
}

/// The browsers that one command has given up on.
#[derive(Default)]
pub struct Fallback(RefCell<IndexMap<PathBuf, Defect>>);

impl Fallback {
    /// The browser that `start` would try first.
    pub fn choose<'a>(
        &self,
        executables: &'a Executables,
        purpose: Purpose,
    ) -> Fallible<&'a Executable> {
        let mut candidates = executables.candidates(purpose).into_iter();
        candidates
            .find(|candidate| !self.has_passed_over(candidate))
            .map_or_else(|| executables.best(purpose), Ok)
    }

    /// Starts one candidate after the other until one works. `start` also gives the browser's version. If
    /// none works, the last one's result stands.
    pub async fn start<T>(
        &self,
        executables: &Executables,
        purpose: Purpose,
        start: impl AsyncFn(&Executable) -> Fallible<(T, String)>,
    ) -> Fallible<(T, String)> {
        loop {
            let candidate = self.choose(executables, purpose)?;
            let started = start(candidate).await;
            let has_another = executables
                .candidates(purpose)
                .into_iter()
                .any(|other| other.path != candidate.path && !self.has_passed_over(other));
            match defect(
                candidate,
                started.as_ref().map(|(_, version)| version.as_str()),
            ) {
                Some(defect) if has_another => {
                    self.0.borrow_mut().insert(candidate.path.clone(), defect)
                }
                _ => return started.map_err(|failure| failure.with_details(self.notes())),
            };
        }
    }

    /// One for each browser that was passed over.
    pub fn notes(&self) -> Vec<String> {
        let note = |(path, defect): (&PathBuf, &Defect)| {
            let reason = match defect {
                Defect::Sandbox => "its sandbox cannot start on this machine".into(),
                Defect::DoesNotStart => "it does not start".into(),
                Defect::TooOld => format!("it is older than Chromium {OLDEST_VERSION}"),
            };
            format!("{} was passed over, since {reason}", path.display())
        };
        self.0.borrow().iter().map(note).collect()
    }

    fn has_passed_over(&self, candidate: &Executable) -> bool {
        self.0.borrow().contains_key(&candidate.path)
    }
}

/// `None` if the browser works, or if the user's choice of it must stand.
fn defect(candidate: &Executable, started: Result<&str, &Failure>) -> Option<Defect> {
    let defect = match started {
        Err(failure) if is_sandbox_failure(failure) => Defect::Sandbox,
        // Any other browser would be refused the same arguments.
        Err(failure) if failure.kind == FailureKind::Input => return None,
        Err(_) => Defect::DoesNotStart,
        Ok(version) if major_version(version) < Some(OLDEST_VERSION) => Defect::TooOld,
        Ok(_) => return None,
    };
    match candidate.choice {
        Choice::Flag => None,
        Choice::Variable if defect != Defect::Sandbox => None,
        Choice::Variable | Choice::Found => Some(defect),
    }
}

/// The 156 of `Chromium 156.0.8078.159`.
fn major_version(version: &str) -> Option<u32> {
    version.split([' ', '.']).find_map(|part| part.parse().ok())
}
