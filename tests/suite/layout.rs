//! The rules on which source may use which.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

use crate::support::*;

/// A folder may use only those before it.
const ORDER: &[&str] = &[
    "model",
    "heuristics",
    "matcher",
    "secrets",
    "consent",
    "trace",
    "contracts",
    "system",
    "cdp",
    "driver",
    "injected",
    "browser",
    "bridge",
    "syntax",
    "inputs",
    "rules",
    "steps",
    "scenario",
    "site",
    "snapshot",
    "agent",
    "run",
    "check",
    "explore",
    "mutate",
    "init",
    "upgrade",
    "report",
    "cli",
    "testing",
];

/// Each Rust file in a folder of `src`: its folder, its name, and its code without the tests.
fn sources() -> Vec<(String, String, String)> {
    let files = walkdir::WalkDir::new(in_repository("src"))
        .min_depth(2)
        .into_iter()
        .flatten()
        .map(walkdir::DirEntry::into_path);
    let describe = |path: std::path::PathBuf| {
        let name = |path: &std::path::Path| path.file_stem().unwrap().to_str().unwrap().to_owned();
        let code = std::fs::read_to_string(&path)
            .unwrap()
            .split("#[cfg(test)]\nmod tests")
            .next()
            .unwrap()
            .to_owned();
        (name(path.parent().unwrap()), name(&path), code)
    };
    files
        .filter(|path| path.extension().is_some_and(|extension| extension == "rs"))
        .map(describe)
        .filter(|(_, name, _)| !name.ends_with("_tests"))
        .collect()
}

/// Every word of the paths that begin with `start::`.
fn words_after(start: &str, code: &str) -> BTreeSet<String> {
    let (paths, word) = (
        Regex::new(&format!(r"use {start}::[^;]+|\b{start}::\w+")).unwrap(),
        Regex::new(r"\w+").unwrap(),
    );
    paths
        .find_iter(code)
        .flat_map(|path| word.find_iter(path.as_str()))
        .map(|word| word.as_str().into())
        .collect()
}

#[test]
fn a_folder_uses_only_the_folders_below_it() {
    let folder_path = Regex::new(r"crate::(\w+)::|(?m)^    (\w+)(?:::|,$)").unwrap();
    let imports = Regex::new(r"use crate::[^;]+|crate::\w+::").unwrap();
    for (folder, file, code) in sources() {
        let rank = ORDER
            .iter()
            .position(|known| *known == folder)
            .expect("each folder has its place in ORDER");
        for import in imports.find_iter(&code) {
            for used in folder_path
                .captures_iter(import.as_str())
                .filter_map(|found| found.get(1).or(found.get(2)))
            {
                assert!(
                    !ORDER[rank + 1..].contains(&used.as_str()),
                    "{folder}/{file} uses {}",
                    used.as_str()
                );
            }
        }
        assert!(
            code.starts_with("//!"),
            "{folder}/{file} must open with its job"
        );
        assert!(
            folder == "system"
                || !["os::unix", "rustix", "signal::unix"]
                    .iter()
                    .any(|call| code.contains(call)),
            "{folder}/{file} calls Unix"
        );
        assert!(
            file == "output"
                || !["io::stdout()", "io::stderr()", "println!", "print!"]
                    .iter()
                    .any(|call| code.contains(call)),
            "{folder}/{file} prints text that is not masked"
        );
    }
}

#[test]
fn no_files_of_a_folder_import_each_other_in_a_circle() {
    let sources = sources();
    let mut uses = BTreeMap::new();
    for (folder, file, code) in sources.iter().filter(|(_, file, _)| file != "mod") {
        let words = words_after("super", code);
        let defines = |code: &str| {
            words.iter().any(|word| {
                ["struct", "enum", "trait", "type"].iter().any(|kind| {
                    [' ', '<']
                        .iter()
                        .any(|end| code.contains(&format!("pub {kind} {word}{end}")))
                })
            })
        };
        let is_used = |(other_folder, other, code): &&(String, String, String)| {
            other_folder == folder && other != file && (words.contains(other) || defines(code))
        };
        uses.insert(
            (folder, file),
            sources
                .iter()
                .filter(is_used)
                .map(|(folder, file, _)| (folder, file))
                .collect::<Vec<_>>(),
        );
    }
    while let Some(leaf) = uses
        .iter()
        .find(|(_, used)| used.iter().all(|file| !uses.contains_key(file)))
        .map(|(file, _)| *file)
    {
        uses.remove(&leaf);
    }
    assert!(uses.is_empty(), "a circle is among: {uses:?}");
}
