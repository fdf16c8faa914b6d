//! Snapshot files, in insta's format.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use super::{
    changes,
    headline::{Headline, headline},
    tolerance::Tolerance,
    transcript::Transcript,
};
use crate::{
    model::{Failure, Fallible, Place, SnapshotOutcome, SnapshotState, text},
    secrets::Masked,
    system::{
        Scratch, cannot_read, cannot_write, display_path, files_below, has_extension, utf8_text,
        write_atomically,
    },
};

/// What a run may write when its snapshot is missing or differs.
#[derive(Clone, Copy, PartialEq)]
pub enum Policy {
    /// Touches no file, for a run whose result is not the last word.
    Peek,
    /// Writes nothing, and removes a `.snap.new` that is out of date.
    Compare,
    /// Leaves a `.snap.new` beside a snapshot that differs.
    Propose,
    /// Writes only a snapshot that is missing.
    Create,
    Update,
}

/// The file that holds a run's expected transcript. It need not exist yet.
pub struct Snapshot {
    pub path: PathBuf,
}

impl Snapshot {
    fn proposal(&self) -> PathBuf {
        self.path.with_added_extension("new")
    }

    /// The stored transcript, or `None` if there is no file.
    pub fn read(&self) -> Fallible<Option<String>> {
        let bytes = match fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            bytes => bytes.map_err(|error| cannot_read(&self.path, error))?,
        };
        let content = utf8_text(&self.path, bytes)?;
        let refuse = |message: &str, index: usize| {
            let excerpt = text::shorten(content.lines().nth(index).unwrap_or_default(), 200);
            Failure::input(message)
                .at(Place {
                    file: display_path(&self.path),
                    line: index + 1,
                    excerpt,
                })
                .with_help(
                    "restore it from version control, or write it anew with `webmcp-kit run \
                     --update`",
                )
        };
        if let Some(marker) = content.lines().position(|line| {
            ["<<<<<<<", "=======", ">>>>>>>"]
                .iter()
                .any(|mark| line.starts_with(mark))
        }) {
            return Err(refuse("this snapshot has a merge conflict", marker));
        }
        let tidied = tidy(&content);
        if !tidied.starts_with("---\n") || !tidied.contains("\n---\n") {
            return Err(refuse(
                "this is not a snapshot: it must begin with a header between two `---` lines",
                0,
            ));
        }
        // insta reads only from a path, and takes a byte order mark for an older format.
        let copy = if content.starts_with("---") {
            None
        } else {
            Some(Scratch::new()?)
        };
        let path = copy.as_ref().map_or(self.path.clone(), |scratch| {
            scratch.path().join("copy.snap")
        });
        if copy.is_some() {
            fs::write(&path, &tidied).map_err(|error| cannot_write(&path, &error))?;
        }
        let parsed = insta::Snapshot::from_file(&path)
            .map_err(|error| refuse(&format!("this snapshot's header is broken: {error}"), 1))?;
        Ok(Some(tidy(
            &parsed
                .as_text()
                .map(ToString::to_string)
                .unwrap_or_default(),
        )))
    }

    pub fn check(
        &self,
        transcript: &Masked<Transcript>,
        tolerance: &Tolerance,
        policy: Policy,
    ) -> Fallible<SnapshotOutcome> {
        let stored = match self.read() {
            Err(_) if policy == Policy::Update => None,
            stored => stored?,
        };
        let (old, new) = (
            stored.as_deref().unwrap_or_default(),
            tidy(&transcript.text()),
        );
        let state = match (&stored, policy) {
            _ if old == new || tolerance.accepts(old, &new) => SnapshotState::Matches,
            (_, Policy::Update) | (None, Policy::Create) => SnapshotState::Written,
            (None, _) => SnapshotState::Missing,
            (Some(_), _) => SnapshotState::Differs,
        };
        let file = transcript.render(Transcript::file);
        match (state, policy) {
            (SnapshotState::Written, _) => {
                write_atomically(&self.path, &file).map(|()| self.withdraw(policy))?
            }
            (SnapshotState::Matches, _) => self.withdraw(policy),
            (_, Policy::Propose) => write_atomically(&self.proposal(), &file)?,
            _ if fs::read_to_string(self.proposal()).is_ok_and(|proposed| proposed == *file) => {}
            _ => self.withdraw(policy),
        }
        let (changes, diff) = match state {
            SnapshotState::Matches => Default::default(),
            SnapshotState::Written => (changes::for_agents(old, &new), Vec::new()),
            _ => (changes::for_agents(old, &new), diff(old, &new)),
        };
        Ok(SnapshotOutcome {
            file: display_path(&self.path),
            state,
            changes,
            diff,
        })
    }

    /// How a transcript first differs from the stored one.
    pub fn headline(
        &self,
        transcript: &Transcript,
        covers: Option<&str>,
    ) -> Fallible<Option<Headline>> {
        Ok(self
            .read()?
            .and_then(|stored| headline(&stored, &tidy(&transcript.text()), covers)))
    }

    /// Removes a `.snap.new` that a later run has overtaken, so that `accept` cannot take it.
    pub fn withdraw(&self, policy: Policy) {
        if policy != Policy::Peek {
            let _ = fs::remove_file(self.proposal());
        }
    }
}

/// Without what editors and checkouts add: a byte order mark, CR, trailing spaces, blank lines.
fn tidy(text: &str) -> String {
    let lines = text
        .trim_start_matches('\u{FEFF}')
        .lines()
        .map(str::trim_end)
        .filter(|line| !line.is_empty());
    lines.flat_map(|line| [line, "\n"]).collect()
}

fn diff(old: &str, new: &str) -> Vec<String> {
    let diff = similar::TextDiff::configure()
        .timeout(Duration::from_secs(1))
        .diff_lines(old, new);
    diff.unified_diff()
        .context_radius(3)
        .to_string()
        .lines()
        .map(String::from)
        .collect()
}

fn files_with(folder: &Path, extension: &str) -> Fallible<Vec<PathBuf>> {
    if folder.is_dir() {
        files_below(folder, |path| has_extension(path, &[extension]))
    } else {
        Ok(Vec::new())
    }
}

/// Turns every `.snap.new` into its snapshot, and returns those.
pub fn accept(folder: &Path) -> Fallible<Vec<PathBuf>> {
    let pairs = files_with(folder, "new")?
        .into_iter()
        .map(|proposal| (proposal.with_extension(""), proposal));
    let pairs: Vec<_> = pairs
        .filter(|(snapshot, _)| has_extension(snapshot, &["snap"]))
        .collect();
    for (_, proposal) in &pairs {
        Snapshot {
            path: proposal.clone(),
        }
        .read()?;
    }
    let rename = |(snapshot, proposal): (PathBuf, PathBuf)| match fs::rename(proposal, &snapshot) {
        Ok(()) => Ok(snapshot),
        Err(error) => Err(cannot_write(&snapshot, &error)),
    };
    pairs.into_iter().map(rename).collect()
}

/// Snapshots that are not `owned`, and whose scenario is either gone or among the `loaded` ones.
pub fn orphans(
    root: &Path,
    folder: &Path,
    owned: &HashSet<PathBuf>,
    loaded: &HashSet<&PathBuf>,
) -> Fallible<Vec<String>> {
    let is_orphan = |path: &PathBuf| {
        let content = fs::read_to_string(path).unwrap_or_default();
        let written = content
            .lines()
            .find_map(|line| line.trim_end().strip_prefix("source: "))
            .unwrap_or_default();
        let source = root.join(serde_json::from_str(written).unwrap_or(written.to_owned()));
        !source.is_file() || loaded.contains(&source)
    };
    let unowned = files_with(folder, "snap")?
        .into_iter()
        .filter(|path| !owned.contains(path));
    Ok(unowned
        .filter(is_orphan)
        .map(|path| display_path(&path))
        .collect())
}
