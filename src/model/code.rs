//! The code that a call ran, as the browser's profiler tells it.

use std::{ops::Range, sync::Arc};

use serde_json::Value;

/// One script of a page. Offsets into it count UTF-16 units, as the browser's do.
#[derive(Debug, Default)]
pub struct ScriptSource {
    pub url: String,
    /// A checksum of its text, which is the same in every run.
    pub hash: String,
    pub units: Vec<u16>,
    /// The line of its document on which an inline script begins, counted from 0.
    pub start_line: usize,
    pub source_map_url: String,
}

impl ScriptSource {
    pub fn text(&self, range: Range<usize>) -> String {
        let end = range.end.min(self.units.len());
        String::from_utf16_lossy(&self.units[range.start.min(end)..end])
    }

    /// The line and the column within the script, both counted from 0.
    pub fn position(&self, offset: usize) -> (usize, usize) {
        let lines =
            self.units[..offset.min(self.units.len())].split(|unit| *unit == u16::from(b'\n'));
        lines
            .enumerate()
            .last()
            .map_or((0, 0), |(line, units)| (line, units.len()))
    }
}

/// A function that ran, with the blocks in it that ran more or less often than it did.
#[derive(Debug, Clone)]
pub struct FunctionRun {
    pub script: Arc<ScriptSource>,
    /// The first is the whole function, and outer ones come before inner ones.
    pub blocks: Vec<(Range<usize>, u64)>,
}

impl FunctionRun {
    pub fn range(&self) -> Range<usize> {
        self.blocks[0].0.clone()
    }

    pub fn reached(&self, offset: usize) -> bool {
        self.blocks
            .iter()
            .rfind(|(range, _)| range.contains(&offset))
            .is_some_and(|(_, count)| *count > 0)
    }
}

/// What is known about the code behind one call.
#[derive(Debug, Clone, Default)]
pub struct CodeTrace {
    pub functions: Vec<FunctionRun>,
    /// The keys and values of the tables and constants that the handler names.
    pub constants: Vec<Value>,
}
