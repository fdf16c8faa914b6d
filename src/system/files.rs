//! Reads folders, and writes files whole or not at all.

use std::{
    fs,
    io::{
        Write, {self},
    },
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

use super::platform;
use crate::{
    model::{Failure, Fallible, FileLine},
    secrets::Masked,
};

/// Replaces `path` whole or not at all.
pub fn write_atomically(path: &Path, content: &Masked<String>) -> Fallible {
    let content = content.as_bytes();
    let write = || -> io::Result<()> {
        // A rename would replace `/dev/stdout` or a link, where the user meant to write through it.
        let path = match fs::metadata(path) {
            Ok(existing) if !existing.is_file() => return fs::write(path, content),
            Ok(_) => path.canonicalize()?,
            Err(_) => path.into(),
        };
        let draft = draft_for(&path, content)?;
        draft.as_file().sync_data()?;
        draft.persist(&path)?;
        Ok(())
    };
    write().map_err(|error| cannot_write(path, &error))
}

/// Writes a file only if there is none, and says whether it did.
pub fn write_new(path: &Path, content: &Masked<String>) -> Fallible<bool> {
    let write = || -> io::Result<()> {
        Ok(draft_for(path, content.as_bytes())?
            .persist_noclobber(path)
            .map(drop)?)
    };
    match write() {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists && path.exists() => Ok(false),
        result => result
            .map(|()| true)
            .map_err(|error| cannot_write(path, &error)),
    }
}

fn draft_for(path: &Path, content: &[u8]) -> io::Result<NamedTempFile> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().unwrap_or(&path);
    fs::create_dir_all(folder)?;
    let mut builder = tempfile::Builder::new();
    platform::set_mode(&mut builder, 0o666);
    let mut draft = builder.tempfile_in(folder)?;
    draft.as_file_mut().write_all(content)?;
    Ok(draft)
}

pub fn cannot_write(path: &Path, error: &io::Error) -> Failure {
    Failure::environment(format!("cannot write {}: {error}", display_path(path))).with_help(
        "check the folder's permissions and free space; an older file there is untouched",
    )
}

pub fn cannot_read(path: &Path, error: impl std::fmt::Display) -> Failure {
    Failure::input(format!("cannot read {}: {error}", display_path(path)))
}

/// The path as the user would type it: relative to the working folder when it lies inside.
pub fn display_path(path: &Path) -> String {
    let inside = std::env::current_dir()
        .ok()
        .and_then(|here| path.strip_prefix(here).ok());
    match inside {
        Some(rest) if rest.as_os_str().is_empty() => ".".into(),
        _ => inside.unwrap_or(path).display().to_string(),
    }
}

/// `root` and what is below it, in order, less what is hidden and `node_modules`.
pub fn entries_below(
    root: &Path,
) -> impl Iterator<Item = Result<walkdir::DirEntry, walkdir::Error>> {
    let is_skipped = |name: &str| name.starts_with('.') || name == "node_modules";
    let entries = walkdir::WalkDir::new(root)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter();
    let is_kept = move |depth: usize, path: &Path| {
        depth == 0 || !is_skipped(&path.file_name().unwrap_or_default().to_string_lossy())
    };
    // An editor's lock file is a hidden link to nowhere, which fails before the filter can see it.
    entries
        .filter_entry(move |entry| is_kept(entry.depth(), entry.path()))
        .filter(move |entry| {
            entry
                .as_ref()
                .err()
                .and_then(|error| Some((error.depth(), error.path()?)))
                .is_none_or(|(depth, path)| is_kept(depth, path))
        })
}

pub fn files_below(root: &Path, wanted: impl Fn(&Path) -> bool) -> Fallible<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in entries_below(root) {
        let entry = entry.map_err(|error| cannot_read(root, error))?;
        if entry.file_type().is_file() && wanted(entry.path()) {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| {
        extensions
            .iter()
            .any(|wanted| found.eq_ignore_ascii_case(wanted))
    })
}

/// The text of the file at `path`, or a failure that names its first line that is not UTF-8.
pub fn utf8_text(path: &Path, bytes: Vec<u8>) -> Fallible<String> {
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let place = FileLine {
            file: display_path(path),
            line: valid.split(|byte| *byte == b'\n').count(),
            excerpt: String::new(),
        };
        Failure::input("this file is not UTF-8")
            .with_help("save it as UTF-8")
            .at(place)
    })
}
