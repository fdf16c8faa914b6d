//! Hides secrets, and values that change from run to run.

mod credentials;
mod masks;
mod redact;
mod scrub;

pub use self::{
    credentials::{Secret, credentials_in},
    masks::{Masks, is_too_common},
    redact::{Redaction, parse_result_path},
    scrub::Scrubber,
};
