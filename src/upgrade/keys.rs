//! Rewrites the keys of a config or a scenario, line by line, so that its comments stay.

use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
};

use indexmap::IndexSet;
use regex::Regex;
use serde_json::Value;

use super::paths::{stored_answers, with_json_paths};
use crate::{
    init::{is_unedited, renew_checksum},
    model::Fallible,
    secrets::Scrubber,
    syntax::Source,
    system::{display_path, files_below, has_extension, write_atomically},
};

/// The comments that `init` put above the keys that it derived.
const DERIVED: [&str; 3] = [
    "# These differ from run to run.",
    "# These change from run to run.",
    "# The page does this by itself.",
];
const ABOVE_KEEP_EFFECTS: &str = "# Of new content, the snapshot keeps";

/// Returns the files that it has changed. `named` are further scenario files or folders.
pub fn upgrade_files(
    config: Option<&Path>,
    root: &Path,
    named: &[PathBuf],
) -> Fallible<Vec<String>> {
    let mut files: IndexSet<PathBuf> = config.map(Path::to_owned).into_iter().collect();
    for given in named
        .iter()
        .chain([&root.join("scenarios")])
        .filter(|path| path.exists())
    {
        files.extend(files_below(given, |path| {
            has_extension(path, &["yaml", "yml"])
        })?);
    }
    let answers = stored_answers(&root.join("snapshots"))?;
    let mut config_has_effects = false;
    let mut changed = Vec::new();
    for path in files {
        let source = Source::read(&path)?;
        let has_effects = effects_setting(&source.text).unwrap_or(config_has_effects);
        config_has_effects |= has_effects && Some(&*path) == config;
        let text = rewrite(&source.text, has_effects, &answers);
        if text != source.text {
            let text = if is_unedited(&path) {
                renew_checksum(&text)
            } else {
                text
            };
            write_atomically(&path, &Scrubber::default().mask(text))?;
            changed.push(display_path(&path));
        }
    }
    Ok(changed)
}

fn effects_setting(text: &str) -> Option<bool> {
    static EFFECTS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?im)^["']?effects["']?:\s*["']?(\w+)"#).unwrap());
    EFFECTS
        .captures(text)
        .map(|found| !["false", "off", "no"].contains(&found[1].to_lowercase().as_str()))
}

/// A top-level key with its value, or a line between keys.
fn blocks(text: &str) -> Vec<String> {
    let mut blocks: Vec<String> = Vec::new();
    for line in text.split_inclusive('\n') {
        match blocks.last_mut() {
            Some(block)
                if line.starts_with([' ', '\t', '-', ']', '}']) && !block.starts_with('#') =>
            {
                *block += line
            }
            _ => blocks.push(line.into()),
        }
    }
    blocks
}

/// A mask that `init` derived stays in a scenario with no effects, since its snapshot has no placeholders.
fn rewrite(text: &str, has_effects: bool, answers: &[Value]) -> String {
    static EFFECTS_ON: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?i)^(["']?effects["']?:\s*)["']?(?:true|yes|on)\b["']?"#).unwrap()
    });
    static USER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s)(\bcredentials["']?:\s*\{?\s*(?:["']?password["']?:[^\n,]*(?:\}\}")?[,\s]*)?["']?)user(["']?:)"#).unwrap()
    });
    let mut kept: Vec<String> = Vec::new();
    for block in blocks(text) {
        let key = block
            .split(':')
            .next()
            .unwrap_or_default()
            .trim_matches(['"', '\'']);
        let is_derived = has_effects
            && kept
                .last()
                .is_some_and(|above| DERIVED.contains(&above.trim_end()));
        match key {
            "keep_effects" => _ = kept.pop_if(|above| above.starts_with(ABOVE_KEEP_EFFECTS)),
            "redact" | "made_up" | "ignore_effects" if is_derived => _ = kept.pop(),
            "redact" => kept.push(with_json_paths(&block, answers)),
            "effects" => kept.push(EFFECTS_ON.replace(&block, "${1}behaviour").into()),
            _ => kept.push(USER.replace_all(&block, "${1}username$2").into()),
        }
    }
    kept.concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_change_and_comments_stay() {
        let old = "# Mine\r\neffects: true # all\r\nkeep_effects:\r\n  - Lent\r\n# These differ from run to run.\r\nmade_up: [$.code]\r\n\
credentials: { user: me, password: x }\r\nignore_effects: [own]\r\nsteps:\r\n  - call: { args: { user: me } }\r\n";
        let new = "# Mine\r\neffects: behaviour # all\r\ncredentials: { username: me, password: x }\r\nignore_effects: [own]\r\nsteps:\r\n  - call: { args: { user: me } }\r\n";
        assert_eq!(rewrite(old, true, &[]), new);
        assert_eq!(rewrite(new, true, &[]), new);
    }

    #[test]
    fn a_snapshot_with_no_effects_keeps_its_masks() {
        let plain = "# These change from run to run.\nredact: [$.id]\n";
        assert_eq!(rewrite(plain, false, &[]), plain);
    }
}
