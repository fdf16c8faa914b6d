//! `explore`: calls a page's tools with input of its own making, and finds those that do not work.
//!
//! Every try is a drafted scenario that runs in a fresh context. `discovery` finds out how each
//! tool can be made to succeed, `probes` then varies those calls, and `confirm` cuts each finding
//! down to the shortest scenario that still shows it. For `init`, `demonstration` chooses the calls that a gate keeps.

mod confirm;
mod demonstration;
mod discovery;
mod explorer;
mod inputs;
mod invention;
mod merit;
mod moves;
mod navigation;
mod options;
mod overlap;
mod pool;
mod probes;
mod recipe;
mod survey;

pub use self::{
    demonstration::Demonstration,
    explorer::Expedition,
    moves::{Input, Move, sequence},
    options::ExploreOptions,
    survey::Explored,
};
