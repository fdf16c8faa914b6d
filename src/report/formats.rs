//! The list of report files. A new one needs one line here, which also gives it its flag.

use super::{html, junit, sarif, wording};
use crate::model::Report;

/// A kind of report file, with its flag and its renderer.
pub struct FileFormat {
    /// Without its dashes.
    pub flag: &'static str,
    /// What the file is, as the help text puts it after "Also write".
    pub what: &'static str,
    pub render: fn(&Report) -> String,
}

const fn format(
    flag: &'static str,
    what: &'static str,
    render: fn(&Report) -> String,
) -> FileFormat {
    FileFormat { flag, what, render }
}

pub static FILE_FORMATS: &[FileFormat] = &[
    format("json", "a JSON report", wording::pretty_json),
    format("junit", "a JUnit report", junit::render),
    format("html", "a self-contained HTML report", html::render),
    format("sarif", "the findings as SARIF", sarif::render),
];
