//! Hides secrets, and values that change from run to run.
//!
//! Runs and commands work on values as the page gave them, and add each secret that they meet to the
//! command's `SecretStore`. Masking happens on the way out, on values and before any text is cut or
//! quoted. The functions that print or write a file take only `Masked` text, which only a
//! `Scrubber` can make, so output that skips masking does not compile.

mod credentials;
mod masks;
mod redact;
mod reports;
mod scrub;
mod store;

pub use self::{
    credentials::{SHORTEST_TOKEN, Secret, credentials_in, credentials_in_headers},
    masks::{Masks, is_too_common},
    redact::Redaction,
    scrub::{Masked, Scrub, Scrubber},
    store::SecretStore,
};
