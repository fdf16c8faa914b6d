//! What the name of a tool or a field, or the wording of an answer, suggests.

use super::words::{
    Words, {self},
};
use crate::model::{CallRecord, FieldHint, Tool};

const JOBS: Words = Words(
    "job task started starting queued pending running processing scheduled background accepted iniciado gestartet",
);

impl Tool {
    /// Whether its name promises that it only looks something up.
    pub fn is_named_as_reader(&self) -> bool {
        words::READING.begin(&self.name) && !Words("and or").occur_in(&self.name)
    }

    /// Whether it is marked or named as read-only. This is a guess, good for choosing calls. Only
    /// `is_read_only` lets a tool be called without consent.
    pub fn seems_read_only(&self) -> bool {
        self.is_read_only() || self.is_named_as_reader()
    }
}

impl CallRecord {
    /// Whether its answer says that work goes on after it.
    pub fn names_a_job(&self) -> bool {
        JOBS.occur_in(&self.message())
    }
}

impl FieldHint {
    pub fn is_named(&self, parameter: &str) -> bool {
        self.names
            .iter()
            .any(|name| words::split(name) == words::split(parameter))
    }
}
