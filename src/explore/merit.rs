//! How much a call proves about its tool.

use crate::{
    model::{CallRecord, Signal},
    rules::{failure_sign, is_empty_answer, reads_as_refusal},
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Merit {
    Refused,
    /// It succeeded, but found nothing or changed nothing.
    Idle,
    Worked,
}

pub fn merit(call: &CallRecord) -> Merit {
    let signals = &call.effects.activity.signals;
    let has_form_errors = signals
        .iter()
        .any(|signal| matches!(signal, Signal::FormErrors { .. }));
    let accepted = call.result().filter(|result| {
        failure_sign(result).is_none()
            && !has_form_errors
            && call.replaced_by().is_none_or(|status| status < 400)
    });
    match accepted {
        None => Merit::Refused,
        Some(result) if only_read(call) && is_empty_answer(result) => Merit::Idle,
        Some(_) if only_read(call) => Merit::Worked,
        Some(result) if reads_as_refusal(result) => Merit::Refused,
        Some(_) if call.effects.changed_something() => Merit::Worked,
        Some(_) => Merit::Idle,
    }
}

/// Many sites give no hints, so a `get_cart` that changed nothing counts too.
pub fn only_read(call: &CallRecord) -> bool {
    call.tool.only_reads() || (call.tool.is_named_as_reader() && !call.effects.changed_something())
}
