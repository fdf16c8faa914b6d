//! `explore`: calls a page's tools with input of its own making, and finds those that do not work.
//!
//! Every try is a drafted scenario that runs in a fresh context. `discovery` finds out how each
//! tool can be made to succeed, `probes` then varies those calls, and `confirm` cuts each finding
//! down to the shortest scenario that still shows it.

mod confirm;
mod discovery;
mod explorer;
mod inputs;
mod invention;
mod moves;
mod navigation;
mod options;
mod overlap;
mod pool;
mod probes;
mod survey;

pub use self::{
    explorer::Expedition,
    moves::{Input, Move, Recipe, sequence},
    options::ExploreOptions,
    survey::Explored,
};
