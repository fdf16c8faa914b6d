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
}

impl CallRecord {
    /// Whether its tool is marked or named as one that only looks something up.
    pub fn is_of_reader(&self) -> bool {
        self.tool.only_reads() || self.tool.is_named_as_reader()
    }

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
