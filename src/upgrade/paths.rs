//! Turns the `redact` paths of earlier releases into JSONPath.
//!
//! They needed no `$`, and looked into lists by themselves. The stored answers show where those lists are.

use std::{path::Path, sync::LazyLock};

use regex::{Captures, Regex};
use serde_json::Value;

use crate::{
    heuristics::is_number,
    model::{Fallible, ResultPath, path_step, text},
    snapshot::Snapshot,
    syntax::{Source, parse_yaml},
    system::{files_below, has_extension},
    trace::{EntryKind, Payload},
};

/// Every answer that the project's snapshots hold whole.
pub fn stored_answers(folder: &Path) -> Fallible<Vec<Value>> {
    let files = if folder.is_dir() {
        files_below(folder, |path| has_extension(path, &["snap"]))?
    } else {
        Vec::new()
    };
    let traces = files
        .into_iter()
        .filter_map(|path| Snapshot { path }.read().ok()?);
    let entries = traces
        .flat_map(|trace| trace.steps)
        .flat_map(|step| step.entries);
    Ok(entries
        .filter(|entry| entry.kind == EntryKind::Answer)
        .map(|entry| Payload::of(&entry.value).data)
        .collect())
}

/// `block` is the key `redact` with its value.
pub fn with_json_paths(block: &str, answers: &[Value]) -> String {
    let parsed: Value = parse_yaml(&Source::new(Path::new("redact"), block)).unwrap_or_default();
    let entries = parsed["redact"]
        .as_array()
        .cloned()
        .unwrap_or(vec![parsed["redact"].clone()]);
    let paths = entries.iter().filter_map(|entry| {
        entry["path"]
            .as_str()
            .or(entry.as_str().filter(|short| short.starts_with('$')))
    });
    paths.fold(block.into(), |block: String, old| {
        let Some(new) = json_path(old, answers).filter(|new| new != old) else {
            return block;
        };
        let written = format!(
            r#"(path["']?:\s*|[\[,:-]\s*){}(\s*(?:[,}}\]#]|$))"#,
            format_args!(r#"(?:"{0}"|'{0}'|{0})"#, regex::escape(old))
        );
        let written = Regex::new(&format!("(?m){written}")).expect("the path is escaped");
        written
            .replace(&block, |found: &Captures| {
                format!("{}{}{}", &found[1], text::quoted(&new), &found[2])
            })
            .into()
    })
}

/// `None` if it needs no change, or was no plain path.
fn json_path(written: &str, answers: &[Value]) -> Option<String> {
    static STEP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^(\.\.|\.)?(?:\[(\d+|\*)\]|\['([^']+)'\]|\["([^"]+)"\]|([^.\[\]]+))"#)
            .unwrap()
    });
    let (mut rest, mut path) = (written.trim().trim_start_matches('$'), String::from("$"));
    let mut has_gained_list = false;
    while !rest.is_empty() {
        let found = STEP.captures(rest)?;
        let key = found.iter().skip(2).flatten().next()?.as_str();
        let step = if key == "*" || is_number(key) {
            format!("[{key}]")
        } else {
            path_step(key)
        };
        let descent = format!("..{}", step.trim_start_matches('.'));
        let finds = |more: &str| {
            ResultPath::parse(&format!("{path}{more}")).is_ok_and(|path| {
                answers
                    .iter()
                    .any(|answer| !path.pointers(answer).is_empty())
            })
        };
        let in_list = format!("[*]{step}");
        let is_in_list = step.starts_with(['.', '\'']) && finds("[0]") && finds(&in_list);
        has_gained_list |= is_in_list;
        path += match (
            found.get(1).is_some_and(|dots| dots.len() == 2),
            is_in_list,
            finds(&step),
        ) {
            (true, ..) | (_, true, true) => &descent,
            (_, true, false) => &in_list,
            _ => &step,
        };
        rest = &rest[found.get_match().end()..];
    }
    (has_gained_list || ResultPath::parse(written).is_err()).then_some(path)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_path_gains_its_root_and_the_lists_that_it_looked_into() {
        let answers = [json!({"items": [{"at": 1}], "since": 2})];
        let old = "redact: [$.id, $.items.at, { path: since, with: since }, { path: \"rows.0\" }, 'a-\\d'] # mine\n";
        let new = "redact: [$.id, \"$.items[*].at\", { path: \"$.since\", with: since }, { path: \"$.rows[0]\" }, 'a-\\d'] # mine\n";
        assert_eq!(with_json_paths(old, &answers), new);
        assert_eq!(with_json_paths(new, &answers), new);
    }
}
