//! Why a command got no reply, and whose fault that is.

use crate::model::{Failure, FailureKind};

/// The words with which the browser refuses a command whose document, element or tool has just
/// gone.
const SIGNS_OF_GONE: [&str; 12] = [
    "cannot find context",
    "cannot find default execution context",
    "context was destroyed",
    "navigated or closed",
    "not attached to an active page",
    "promise was collected",
    "could not find",
    "not found",
    "no frame",
    "no node",
    "no target",
    "does not belong to",
];

/// Why a command of the protocol got no reply that could be used.
#[derive(Debug, Clone)]
pub enum Error {
    /// The browser is gone.
    Closed,
    Crashed,
    /// The session's frame or worker is gone.
    Detached,
    Refused(String),
    Unreadable(String),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Closed => Self::browser_died(),
            Error::Crashed => Self::new(FailureKind::Crashed, "the page crashed").with_help(
                "a tool that returns a Symbol or nests about 300 deep does this, as does running \
                 out of memory",
            ),
            Error::Detached => Self::new(FailureKind::FrameGone, "the frame is gone"),
            Error::Refused(reason)
                if SIGNS_OF_GONE
                    .iter()
                    .any(|sign| reason.to_lowercase().contains(sign)) =>
            {
                Self::new(
                    FailureKind::FrameGone,
                    format!("the page changed meanwhile: {reason}"),
                )
            }
            Error::Refused(reason) => Self::environment(format!(
                "the browser refused a command of the harness: {reason}"
            ))
            .with_help(
                "this is no fault of the site; `webmcp-kit doctor` tries the browser, and -vv \
                 shows the command",
            ),
            Error::Unreadable(reason) => Self::new(FailureKind::OverLimit, reason).with_help(
                "make the result or message smaller: no agent could read one of that size either",
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_is_the_machines_fault_unless_the_page_moved_on() {
        let exit_code = |reason: &str| {
            Failure::from(Error::Refused(reason.into()))
                .kind
                .exit_code()
        };
        assert_eq!(exit_code("'WebMCP.invokeTool' wasn't found"), 3);
        assert_eq!(exit_code("Invalid parameters"), 3);
        assert_eq!(exit_code("Cannot find context with specified id"), 1);
    }
}
