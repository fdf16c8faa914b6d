//! The standard streams. Nothing else writes to them.

use std::{
    io::{
        Write, {self},
    },
    path::Path,
};

use super::files::cannot_write;
use crate::{model::Fallible, secrets::Masked};

/// A reader that has gone, as `head` does, is no reason to stop a run.
pub fn print(text: &Masked<String>) -> Fallible {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(cannot_write(Path::new("the output"), &error))
        }
        _ => Ok(()),
    }
}

/// There is nowhere to report that stderr cannot be written.
pub fn print_error(text: &Masked<String>) {
    let _ = io::stderr().write_all(text.as_bytes());
}
