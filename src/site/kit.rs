//! The kit, its scenarios and its snapshots, as embedded in the binary.

use std::{
    fs,
    path::{Path, PathBuf},
};

use include_dir::{Dir, DirEntry, include_dir};

use crate::{
    model::{Failure, Fallible, Folder, MAIN_SITE, SiteSource, SiteSources},
    secrets::Scrubber,
    system::{Scratch, display_path, has_extension, write_new},
};

static PAGES: Dir = include_dir!("$CARGO_MANIFEST_DIR/kit");
static SCENARIOS: Dir = include_dir!("$CARGO_MANIFEST_DIR/scenarios");
static SNAPSHOTS: Dir = include_dir!("$CARGO_MANIFEST_DIR/snapshots");

const SITE_FOLDERS: [(&str, &str); 2] = [(MAIN_SITE, "site"), ("widget", "site-widget")];

fn files_in(dir: &'static Dir) -> Vec<&'static include_dir::File<'static>> {
    let of_entry = |entry: &'static DirEntry| match entry {
        DirEntry::Dir(inner) => files_in(inner),
        DirEntry::File(file) => vec![file],
    };
    dir.entries()
        .iter()
        .flat_map(of_entry)
        .filter(|file| !has_extension(file.path(), &["new"]))
        .collect()
}

/// One folder holds it all, so the scenarios' paths lose their `kit/`.
fn files() -> Vec<(PathBuf, String)> {
    let parts = [
        ("", &PAGES),
        ("scenarios", &SCENARIOS),
        ("snapshots", &SNAPSHOTS),
    ];
    let files = parts
        .into_iter()
        .flat_map(|(folder, dir)| files_in(dir).into_iter().map(move |file| (folder, file)));
    files
        .map(|(folder, file)| {
            (
                Path::new(folder).join(file.path()),
                String::from_utf8_lossy(file.contents()).replace("../kit/", "../"),
            )
        })
        .collect()
}

/// Writes nothing if a file there has other content. Returns how many files the kit has.
pub fn write(folder: &Path) -> Fallible<usize> {
    let files: Vec<(PathBuf, String)> = files()
        .into_iter()
        .map(|(path, content)| (folder.join(path), content))
        .collect();
    if let Some((changed, _)) = files
        .iter()
        .find(|(path, content)| fs::read(path).is_ok_and(|found| found != content.as_bytes()))
    {
        return Err(Failure::input(format!(
            "{} exists and differs from the kit's",
            display_path(changed)
        ))
        .with_help("name an empty folder; nothing was written"));
    }
    for (path, content) in &files {
        write_new(path, &Scrubber::default().mask(content.clone()))?;
    }
    Ok(files.len())
}

pub fn unpack() -> Fallible<Scratch> {
    let scratch = Scratch::new()?;
    write(scratch.path())?;
    Ok(scratch)
}

/// The sites of the kit in `folder`.
pub fn sites(folder: &Path) -> Fallible<SiteSources> {
    let site = |(name, inner): (&str, &str)| match folder.join(inner).canonicalize() {
        Ok(dir) => Ok((name.to_owned(), SiteSource::Folder(Folder::new(dir)))),
        Err(_) => Err(Failure::input(format!(
            "{} is not a kit: it has no {inner}/",
            folder.display()
        ))
        .with_help("`webmcp-kit kit DIR` writes one")),
    };
    SITE_FOLDERS.into_iter().map(site).collect()
}
