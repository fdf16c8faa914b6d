//! Talks to a model, for the `agent` path.
//!
//! `model` finds the provider and its key. A server that speaks OpenAI's chat protocol is addressed by
//! `chat_completions`, which hands a model's own turns back unchanged, and any other through the genai
//! library. `conversation` retries what may pass, and judges each reply in one way for both.
//!
//! A reply that is an error, empty, cut off or filtered is never taken for the model's answer, and a
//! model's name is sent as it was typed or refused.

mod chat_completions;
mod conversation;

mod model;
mod wire;

pub use self::{conversation::Turn, model::Model};
