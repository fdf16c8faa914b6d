//! Hides secrets, and values that change from run to run.
//!
//! Runs and commands work on values as the page gave them, and add each secret that they meet to the
//! command's `SecretStore`. Masking happens on the way out, on values and before any text is cut or
//! quoted. The functions that print or write a file take only `Masked` text, which only a
//! `Scrubber` can make, so output that skips masking does not compile.

mod credentials;
mod escapes;
mod masks;
mod redact;
mod report_fields;
mod scrub;
mod sessions;
mod store;

pub use self::{
    credentials::{SHORTEST_TOKEN, Secret, credentials_in},
    masks::{Masks, is_too_common},
    redact::{Redaction, redact_result},
    scrub::{Masked, Scrub, Scrubber},
    sessions::{
        from_base64, is_credential_name, is_csrf_token, tokens_in_address, tokens_in_cookie,
        tokens_in_header, tokens_in_storage,
    },
    store::SecretStore,
};
