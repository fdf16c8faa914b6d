//! The steps of a scenario. Each step's fields, validation, summary and execution stand together,
//! and `registry` lists them all.

mod actions;
mod answers;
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
mod pending_calls;
mod registry;
mod request_check;
mod save;
mod scope;
mod submit;

pub use self::{
    actions::Click,
    answers::AwaitFields,
    calls::Call,
    context::{Context, Settings},
    frames::{frame_at, one_frame},
    journal::Journal,
    kind::Purpose,
    listings::Tools,
    navigation::Open,
    pending_calls::{Await, fail_on_abandoned_calls},
    registry::{Step, StepKey},
    save::Save,
    scope::Scope,
};
