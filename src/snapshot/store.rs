//! Snapshot files, in insta's format.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use super::changes;
use crate::{
    model::{Failure, Fallible, FileLine, SnapshotOutcome, SnapshotState, text},
    secrets::{Masked, Scrubber},
    syntax::Source,
    system::{
        Scratch, cannot_read, cannot_write, display_path, files_below, has_extension, utf8_text,
        write_atomically,
    },
    trace,
    trace::{Difference, Trace, as_stored, carry, compare, is_format_2, learn},
};

const RESTORE_HELP: &str =
    "restore it from version control, or write it anew with `webmcp-kit run --update`";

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

/// What came of holding a run to its snapshot.
pub struct Checked {
    pub outcome: SnapshotOutcome,
    pub differences: Vec<Difference>,
}

impl Snapshot {
    fn proposal(&self) -> PathBuf {
        self.path.with_added_extension("new")
    }

    /// The stored trace, or `None` if there is no file.
    pub fn read(&self) -> Fallible<Option<Trace>> {
        let unreadable = |line: &str| match Source::read(&self.path) {
            Ok(source) => Failure::input("this line of the snapshot cannot be read")
                .at(source.find(1, line))
                .with_help(RESTORE_HELP),
            Err(failure) => failure,
        };
        self.text()?
            .map(|text| trace::read(&text).map_err(unreadable))
            .transpose()
    }

    /// Refuses a snapshot that cannot be read, or that has effects as an earlier release wrote them.
    pub fn require_readable(&self, has_effects: bool) -> Fallible {
        if has_effects && self.text()?.is_some_and(|text| !is_format_2(&text)) {
            let message = format!(
                "{} is not in format 2, which a scenario with `effects` needs",
                display_path(&self.path)
            );
            return Err(Failure::input(message).with_help(
                "run `webmcp-kit upgrade`, \
                 which records it again if its answers are still the same",
            ));
        }
        self.read().map(drop)
    }

    /// The text under the header.
    pub fn text(&self) -> Fallible<Option<String>> {
        let bytes = match fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            bytes => bytes.map_err(|error| cannot_read(&self.path, error))?,
        };
        let content = utf8_text(&self.path, bytes)?;
        let refuse = |message: &str, index: usize| {
            let excerpt = text::shorten(content.lines().nth(index).unwrap_or_default(), 200);
            Failure::input(message)
                .at(FileLine {
                    file: display_path(&self.path),
                    line: index + 1,
                    excerpt,
                })
                .with_help(RESTORE_HELP)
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

    /// `source` is the scenario's path. `reruns` are further runs of the same steps, which show what is noise.
    pub fn check(
        &self,
        source: &str,
        run: &Masked<Trace>,
        reruns: &[Masked<Trace>],
        policy: Policy,
    ) -> Fallible<Checked> {
        let stored = match self.read() {
            Err(_) if policy == Policy::Update => None,
            stored => stored?,
        };
        let differences = stored
            .as_ref()
            .map(|stored| compare(stored, run))
            .unwrap_or_default();
        let is_current = stored.as_ref().is_some_and(|stored| {
            let fits = if policy == Policy::Update {
                let fits_reruns = || reruns.iter().all(|again| compare(stored, again).is_empty());
                differences.is_empty() && fits_reruns()
            } else {
                differences.iter().all(|difference| difference.is_harmless)
            };
            fits && stored.has_effects == run.has_effects
        });
        let state = match (&stored, policy) {
            _ if is_current => SnapshotState::Matches,
            (_, Policy::Update) | (None, Policy::Create) => SnapshotState::Written,
            (None, _) => SnapshotState::Missing,
            (Some(_), _) => SnapshotState::Differs,
        };
        let mut outcome = SnapshotOutcome {
            file: display_path(&self.path),
            state,
            changes: Vec::new(),
            diff: Vec::new(),
        };
        if is_current {
            self.withdraw(policy);
            return Ok(Checked {
                outcome,
                differences,
            });
        }

        let stored = stored.unwrap_or_default();
        let expected = reruns.iter().fold(carry(&stored, run), |expected, again| {
            learn(&expected, again)
        });
        self.store(&file_text(source, &expected), state, policy)?;
        outcome.changes = changes::for_agents(&stored, run);
        if state != SnapshotState::Written {
            outcome.diff = diff(&stored, run);
        }
        Ok(Checked {
            outcome,
            differences,
        })
    }

    fn store(&self, file: &Masked<String>, state: SnapshotState, policy: Policy) -> Fallible {
        match (state, policy) {
            (SnapshotState::Written, _) => write_atomically(&self.path, file)?,
            (_, Policy::Propose) => return write_atomically(&self.proposal(), file),
            _ if fs::read_to_string(self.proposal()).is_ok_and(|proposed| proposed == **file) => {
                return Ok(());
            }
            _ => {}
        }
        self.withdraw(policy);
        Ok(())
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

/// The whole file, with insta's header. Every trace that comes here has been masked.
fn file_text(source: &str, expected: &Trace) -> Masked<String> {
    let is_plain = |letter: char| letter.is_alphanumeric() || "/._-".contains(letter);
    let source = if source.chars().all(is_plain) {
        source.into()
    } else {
        text::quoted(source)
    };
    Scrubber::default().mask(format!(
        "---\nsource: {source}\n---\n{}",
        trace::write(expected)
    ))
}

fn diff(stored: &Trace, run: &Trace) -> Vec<String> {
    let old = if stored.header.is_empty() {
        String::new()
    } else {
        tidy(&trace::write(stored))
    };
    let new = tidy(&trace::write(&as_stored(stored, run)));
    let diff = similar::TextDiff::configure()
        .timeout(Duration::from_secs(1))
        .diff_lines(&old, &new);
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
