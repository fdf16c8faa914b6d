//! Writes an answer as `effects: behaviour` did before format 2, so that it can be compared with a stored one.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::LazyLock,
};

use indexmap::IndexSet;
use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::old_changes::value_changes;
use crate::{
    heuristics::row_name,
    model::{fields_in, items_of, result_view, text},
    trace::flat_json,
};

const WIDTH: usize = 110;
const LONGEST_LINE: usize = 400;
/// Of a longer answer, the rest was held by a checksum.
const LISTED_LINES: usize = 25;

pub struct OldLayout {
    /// The symbol that the stored snapshot has for the values of each key, such as `<id 1>` for `id`.
    symbols: HashMap<String, String>,
    /// The values that have had a numbered symbol.
    numbered: IndexSet<String>,
    /// The stored lines so far. A value that they show had no symbol, as when a step had typed it.
    pub stored_lines: String,
    /// A row was shown whole only once.
    shown_rows: HashSet<String>,
}

impl OldLayout {
    pub fn new(stored: &str) -> Self {
        static FIELD: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#""([^"]+)": "(<(?:id|time|made up)(?: \d+)?>)""#).unwrap()
        });
        let symbols = FIELD
            .captures_iter(stored)
            .map(|found| (found[1].into(), found[2].into()))
            .collect();
        Self {
            symbols,
            numbered: IndexSet::new(),
            stored_lines: String::new(),
            shown_rows: HashSet::new(),
        }
    }

    /// The widths of lines and the checksums were those of the symbols, and not of the values.
    pub fn with_symbols(&mut self, value: &Value) -> Value {
        match value {
            Value::Array(items) => items.iter().map(|item| self.with_symbols(item)).collect(),
            Value::Object(fields) => fields
                .iter()
                .map(|(key, field)| {
                    (
                        key,
                        self.symbol(key, field)
                            .unwrap_or_else(|| self.with_symbols(field)),
                    )
                })
                .collect(),
            _ => value.clone(),
        }
    }

    fn symbol(&mut self, key: &str, value: &Value) -> Option<Value> {
        let stored = self.symbols.get(key)?;
        let is_shown = [',', '}'].iter().any(|end| {
            self.stored_lines
                .contains(&format!("{}: {value}{end}", text::quoted(key)))
        });
        if is_shown || !(value.is_string() || value.is_number()) {
            return None;
        }
        Some(
            match stored.split_once(' ').filter(|(kind, _)| *kind != "<made") {
                Some((kind, _)) => format!(
                    "{kind} {}>",
                    self.numbered
                        .insert_full(result_view::as_text(value).into())
                        .0
                        + 1
                )
                .into(),
                None => stored.as_str().into(),
            },
        )
    }

    /// With `earlier`, the answer is told by its changes.
    pub fn lines(&mut self, answer: &Value, earlier: Option<&Value>) -> Vec<String> {
        let mut lines = Vec::new();
        match (
            answer,
            earlier.map(|earlier| value_changes("", earlier, answer)),
        ) {
            (_, Some(changes)) => {
                lines.push(
                    if changes.is_empty() {
                        "result: as before"
                    } else {
                        "result: as before, but"
                    }
                    .into(),
                );
                lines.extend(changes.iter().map(|change| format!("  {change}")));
            }
            (Value::String(prose), _) if prose.contains('\n') => {
                lines.push("result:".into());
                lines.extend(prose.split('\n').map(|line| format!("  | {line}")));
            }
            _ => self.write(&mut lines, "", "result: ", answer),
        }
        cut_short(lines)
    }

    fn write(&mut self, lines: &mut Vec<String>, margin: &str, lead: &str, value: &Value) {
        let (flat, is_item) = (flat_json(value), lead == "- ");
        if let Some(name) = row_name(value)
            && is_item
            && flat.len() > 50
            && !self.shown_rows.insert(flat.clone())
        {
            return lines.push(format!("{margin}{lead}{}, as above", text::quoted(name)));
        }
        let is_rows = |value: &Value| items_of(value).iter().any(Value::is_object);
        let holds_rows = fields_in(value).iter().any(|(_, field)| is_rows(field));
        let inner = format!("{margin}  ");
        match value {
            Value::Array(items) if is_rows(value) => {
                lines.push(format!("{margin}{lead}"));
                items
                    .iter()
                    .for_each(|item| self.write(lines, &inner, "- ", item));
            }
            Value::Object(fields) if holds_rows || (!is_item && flat.len() > 2 * WIDTH) => {
                lines.push(format!("{margin}{lead}"));
                let (long, short): (BTreeMap<_, _>, BTreeMap<_, _>) = fields
                    .iter()
                    .partition(|(_, field)| flat_json(field).len() > WIDTH / 2 || is_rows(field));
                lines.extend(
                    (!short.is_empty()).then(|| format!("{inner}{}", flat_json(&json!(short)))),
                );
                long.iter().for_each(|(key, field)| {
                    self.write(lines, &inner, &format!("{}: ", text::quoted(key)), field)
                });
            }
            _ => lines.push(format!("{margin}{lead}{flat}")),
        }
    }
}

fn cut_short(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > LISTED_LINES + 1 {
        let rest = lines.split_off(LISTED_LINES);
        lines.push(format!(
            "result: and {}, checksum {}",
            text::count(rest.len(), "more line"),
            checksum(&rest.join("\n"))
        ));
    }
    for line in lines.iter_mut().filter(|line| line.len() > LONGEST_LINE) {
        let end = line.floor_char_boundary(LONGEST_LINE / 2);
        *line = format!(
            "{}… (the rest has the checksum {})",
            &line[..line[..end].find('<').unwrap_or(end)],
            checksum(line)
        );
    }
    lines
}

/// Its symbols were numbered anew, from 1.
fn checksum(lines: &str) -> String {
    static NUMBERED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"<(id|time) \d+>").unwrap());
    let mut seen: HashMap<String, IndexSet<String>> = HashMap::new();
    let renumber = |found: &Captures| {
        format!(
            "<{} {}>",
            &found[1],
            seen.entry(found[1].into())
                .or_default()
                .insert_full(found[0].into())
                .0
                + 1
        )
    };
    text::checksum(&NUMBERED.replace_all(lines, renumber))[..8].into()
}

/// What a result holds, without its envelope.
pub fn old_payload(result: &Value) -> Value {
    let Some(texts) = result_view::content_texts(result) else {
        return result.clone();
    };
    let mut parts: Vec<Value> = texts
        .iter()
        .map(|text| result_view::as_structure(text).unwrap_or((*text).into()))
        .collect();
    parts.extend(
        items_of(&result["content"])
            .iter()
            .filter(|part| part.get("text").is_none())
            .cloned(),
    );
    for (key, value) in result
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, _)| !["content", "isError"].contains(&key.as_str()))
    {
        let part = if key == "structuredContent" {
            value.clone()
        } else {
            json!({key: value})
        };
        if !parts.contains(&part) {
            parts.push(part);
        }
    }
    if parts.len() == 1 {
        parts.remove(0)
    } else {
        parts.into()
    }
}
