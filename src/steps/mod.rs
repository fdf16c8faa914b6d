//! The steps of a scenario. Each step's fields, validation, summary and execution stand together,
//! and `registry` lists them all.

mod actions;
mod calls;
mod context;
mod dialog;
mod element_check;
mod eval;
mod expect;
mod frames;
mod http;
mod journal;
mod kind;
mod listings;
mod locator;
mod navigation;
mod registry;
mod request_check;
mod scope;

pub use registry::Step;

pub use self::{
    actions::Click,
    calls::{Await, AwaitFields, Call, fail_on_abandoned_calls},
    context::{Context, Settings},
    frames::{frame_at, one_frame},
    journal::Journal,
    kind::Purpose,
    listings::Tools,
    navigation::Open,
    registry::StepKey,
    scope::Scope,
};
