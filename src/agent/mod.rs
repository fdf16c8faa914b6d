//! Talks to a model, for the `agent` path.
//!
//! `model` finds the provider and its key. `chat_completions` speaks OpenAI's chat protocol to it, and
//! `conversation` asks again where that may help.
//!
//! What the model chose to do, such as to decline or to say nothing, goes to the scenario's checks. A reply
//! that is an error, or that the provider cut off, is never taken for the model's choice.

mod chat_completions;
mod conversation;

mod model;
mod providers;
mod wire;

pub use self::{conversation::Turn, model::Model};
