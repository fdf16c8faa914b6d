//! Real Chromium, driven over its pipe. No protocol JSON leaves this module.

mod accessibility;
mod arguments;
mod calls;
mod driver;
mod find;
mod input;
mod listener;
mod network;
mod page;
mod process;
mod settle;
mod state;

pub use arguments::{LaunchOptions, Reach};
pub use find::{find, version_of};
pub use page::Page;
pub use process::{Browser, START_PATIENCE};

use crate::{
    cdp,
    model::{Failure, FailureKind},
};

impl From<cdp::Error> for Failure {
    fn from(error: cdp::Error) -> Self {
        match error {
            cdp::Error::Closed => Self::browser_died(),
            cdp::Error::Crashed => Self::new(FailureKind::Crashed, "the page crashed").with_help(
                "a tool that returns a Symbol or nests about 300 deep does this, as does running out of memory",
            ),
            cdp::Error::Detached => Self::new(FailureKind::FrameGone, "the frame is gone"),
            // Commands are well formed, so a refusal means that their document or element went away.
            cdp::Error::Refused(reason) => {
                Self::new(FailureKind::FrameGone, format!("the page changed meanwhile: {reason}"))
            }
            cdp::Error::Unreadable(reason) => Self::new(FailureKind::OverLimit, reason)
                .with_help("make the result or message smaller: no agent could read one of that size either"),
        }
    }
}
