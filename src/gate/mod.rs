//! Writes the gate of `init --explore`: scenarios that go red on a bug, and stay green on a harmless edit.
//!
//! `selection` picks, of all the calls that `explore` made, one for each distinct behaviour.
//! `tool_scenario` puts those in order with the calls that prepare and the tools that read, and
//! `kept_effects` says which of the page's changes depend on the call. `page_scenarios` holds the
//! contracts and the page without the API. `rehearsal` then runs each scenario until two runs agree,
//! while `unsteady` hides what differed. The last run makes the snapshot.
//!
//! No scenario is written that checks nothing, whose tool never succeeded, or that records a call in
//! which a rule found an error.

mod kept_effects;
mod page_scenarios;
mod planning;
mod rehearsal;
mod scenario;
mod selection;
mod tool_scenario;
mod unsteady;

pub use self::{
    planning::{not_verified, plan_gate},
    rehearsal::{Rehearsed, rehearse},
    scenario::GateScenario,
};
