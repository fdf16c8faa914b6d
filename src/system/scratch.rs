//! Temporary folders that are removed even if their run is killed.

use std::{
    fs::{
        File, {self},
    },
    io,
    path::{Path, PathBuf},
};

use super::platform;
use crate::model::{Failure, Fallible};

const PREFIX: &str = "webmcp-kit-";
const LOCK: &str = "webmcp-kit.lock";
/// Chromium refuses to start if the path of its socket, which it puts in TMPDIR, is over 107 bytes.
const LONGEST_TMPDIR: usize = 60;

/// A temporary folder, locked for as long as its owner lives, so a later run can tell it is stale.
pub struct Scratch {
    path: PathBuf,
    _lock: File,
}

impl Scratch {
    pub fn new() -> Fallible<Self> {
        let create = || -> io::Result<Self> {
            let mut builder = tempfile::Builder::new();
            platform::set_mode(&mut builder, 0o700);
            let folder = builder.prefix(PREFIX).tempdir()?;
            // Locked before it has its name, or a sweep could take it in between.
            let lock = tempfile::NamedTempFile::new_in(&folder)?;
            lock.as_file().lock()?;
            let lock = lock.persist(folder.path().join(LOCK))?;
            Ok(Self {
                path: folder.keep().canonicalize()?,
                _lock: lock,
            })
        };
        create().map_err(|error| {
            Failure::environment(format!("cannot create a temporary folder: {error}"))
                .with_help("point TMPDIR at a writable folder with free space")
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Has a browser keep its crash reports and temporary files here, since it is killed before it
    /// can tidy up.
    pub fn browser_environment(&self) -> [(&str, PathBuf); 2] {
        let candidates = [self.path.clone(), std::env::temp_dir()];
        let short_enough = candidates
            .into_iter()
            .find(|folder| folder.as_os_str().len() <= LONGEST_TMPDIR);
        [
            ("TMPDIR", short_enough.unwrap_or("/tmp".into())),
            ("BREAKPAD_DUMP_LOCATION", self.path.clone()),
        ]
    }

    /// Removes the folders of runs that were killed.
    pub fn sweep() {
        for entry in fs::read_dir(std::env::temp_dir())
            .into_iter()
            .flatten()
            .flatten()
        {
            let is_ours = entry.file_name().to_string_lossy().starts_with(PREFIX)
                && entry
                    .metadata()
                    .is_ok_and(|found| found.is_dir() && platform::is_ours(&found));
            if is_ours
                && File::open(entry.path().join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok())
            {
                remove(&entry.path());
            }
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        remove(&self.path);
    }
}

fn remove(folder: &Path) {
    // Where the path is too long for TMPDIR, Chromium's socket is in a second folder, which the
    // profile links to.
    if let Some(sockets) = fs::read_link(folder.join("SingletonSocket"))
        .ok()
        .as_deref()
        .and_then(Path::parent)
    {
        for name in ["SingletonSocket", "SingletonCookie"] {
            let _ = fs::remove_file(sockets.join(name));
        }
        let _ = fs::remove_dir(sockets);
    }
    let _ = fs::remove_dir_all(folder);
}
