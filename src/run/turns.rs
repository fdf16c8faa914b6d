//! How runs take turns on a site: one lock for each, shared by the runs that read, and exclusive
//! for a run that acts on a server or resets it.
//!
//! The locks are fair, so runs get their turns in the order in which they ask.

use std::{borrow::Cow, cell::RefCell, sync::Arc};

use indexmap::IndexMap;
use tokio::sync::{OwnedRwLockReadGuard, OwnedRwLockWriteGuard, RwLock};

use crate::{
    model::{SiteSource, SiteSources},
    scenario::{PlannedStep, Scenario},
};

/// How a run uses a site.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Access {
    Shared,
    Exclusive,
}

impl Access {
    /// For a run that takes these steps. A served folder keeps no state, so acting there disturbs
    /// nobody.
    pub fn of(scenario: &Scenario, steps: &[PlannedStep]) -> Self {
        let acts_on_server =
            scenario.uses_server() && steps.iter().any(|step| !step.setup && step.may_act());
        let is_exclusive = match scenario.serial {
            // The runs of one file work on the same data, whatever other files do.
            Some(false) => acts_on_server && scenario.makes_several_runs(),
            Some(true) => true,
            None => acts_on_server,
        };
        if is_exclusive {
            Self::Exclusive
        } else {
            Self::Shared
        }
    }
}

/// While it is held, no run that must not overlap this one does.
#[derive(Default)]
pub struct Turn {
    shared: Vec<OwnedRwLockReadGuard<()>>,
    exclusive: Vec<OwnedRwLockWriteGuard<()>>,
}

/// The lock of each site that a command has used.
#[derive(Default)]
pub struct Turns(RefCell<IndexMap<SiteSource, Arc<RwLock<()>>>>);

impl Turns {
    /// Waits for a scenario's turn. With `per_worker`, it comes back with copies of its servers that no other run is using.
    pub async fn wait_for<'a>(
        &self,
        scenario: &'a Scenario,
        steps: &[PlannedStep],
    ) -> (Cow<'a, Scenario>, Turn) {
        let mut own = Cow::Borrowed(scenario);
        let mut access = Access::of(scenario, steps);
        for (name, site) in scenario
            .sites
            .iter()
            .filter(|(_, site)| matches!(site, SiteSource::Command { copy: Some(_), .. }))
        {
            let is_free = |copy: &SiteSource| {
                self.0
                    .borrow()
                    .get(copy)
                    .is_none_or(|lock| Arc::strong_count(lock) == 1)
            };
            own.to_mut().sites.extend(
                (0..)
                    .map(|number| site.copy(number))
                    .find(is_free)
                    .map(|copy| (name.clone(), copy)),
            );
            access = Access::Exclusive;
        }
        let turn = self.wait(&own.sites, access).await;
        (own, turn)
    }

    async fn wait(&self, sites: &SiteSources, access: Access) -> Turn {
        let mut turn = Turn::default();
        for lock in self.locks(sites) {
            match access {
                Access::Shared => turn.shared.push(lock.read_owned().await),
                Access::Exclusive => turn.exclusive.push(lock.write_owned().await),
            }
        }
        turn
    }

    /// Every run takes its locks in the same order, so none can wait for another in a circle.
    fn locks(&self, sites: &SiteSources) -> Vec<Arc<RwLock<()>>> {
        let mut locks = self.0.borrow_mut();
        for site in sites.values() {
            locks.entry(site.clone()).or_default();
        }
        let used = locks
            .iter()
            .filter(|(site, _)| sites.values().any(|own| own == *site));
        used.map(|(_, lock)| lock.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;
    use crate::testing::planned_run;

    const SERVER: &str = "site: http://127.0.0.1:1";

    fn access(keys: &str, step: &str) -> Access {
        let run = planned_run(&format!("{keys}\nsteps: [open: /, {step}]"));
        Access::of(&run.scenario, run.steps())
    }

    #[test]
    fn a_run_that_acts_has_a_server_to_itself() {
        assert_eq!(access(SERVER, "call: { tool: t }"), Access::Exclusive);
        assert_eq!(access(SERVER, "expect: { role: status }"), Access::Shared);
    }

    #[test]
    fn acting_on_a_folder_disturbs_nobody() {
        assert_eq!(access("site: .", "call: { tool: t }"), Access::Shared);
    }

    #[test]
    fn a_reset_is_exclusive_and_a_sign_in_is_not() {
        assert_eq!(
            access(&format!("{SERVER}\nbefore_each: [http: /reset]"), "tools"),
            Access::Exclusive
        );
        assert_eq!(
            access(
                &format!("{SERVER}\nsetup: [open: /, press: Enter]"),
                "tools"
            ),
            Access::Shared
        );
    }

    #[test]
    fn serial_false_lets_files_overlap_but_not_the_runs_of_one_file() {
        let keys = format!("{SERVER}\nserial: false");
        assert_eq!(access(&keys, "press: Enter"), Access::Shared);
        assert_eq!(
            access(&format!("{keys}\nmodes: [native, off]"), "press: Enter"),
            Access::Exclusive
        );
    }

    #[test]
    fn readers_share_a_turn_and_a_writer_waits_for_them() {
        let (turns, run) = (
            Turns::default(),
            planned_run(&format!("{SERVER}\nsteps: [open: /]")),
        );
        let ask = |access| turns.wait(&run.scenario.sites, access).now_or_never();
        let readers = [ask(Access::Shared), ask(Access::Shared)];
        assert!(readers.iter().all(Option::is_some) && ask(Access::Exclusive).is_none());
        drop(readers);
        assert!(ask(Access::Exclusive).is_some());
    }
}
