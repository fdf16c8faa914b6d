//! Lays out a step of `effects: behaviour` so that a reviewer can read it: a row on a line, and a
//! checksum in place of whatever is too long.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};

use crate::{
    behaviour::{RecordedStep, flat_json, renumber_symbols, row_name},
    model::{fields_in, items_of, text},
};

const WIDTH: usize = 110;
const LONGEST_LINE: usize = 400;
/// A longer answer, or list of changes, is listed up to here.
const LISTED_LINES: usize = 25;

/// Remembers the rows that the transcript has shown, so that it shows each of them whole only once.
#[derive(Default)]
pub struct BehaviourLines {
    shown_rows: HashSet<String>,
}

impl BehaviourLines {
    pub fn answer(&mut self, step: &RecordedStep) -> Vec<String> {
        let mut lines = Vec::new();
        match (&step.result, &step.answer_changes) {
            (Some(Value::String(prose)), _) if prose.contains('\n') => {
                lines.push("result:".into());
                lines.extend(prose.split('\n').map(|line| format!("  | {line}")));
            }
            (Some(result), _) => self.write(&mut lines, "", "result: ", result),
            (_, Some(changes)) if changes.is_empty() => lines.push("result: as before".into()),
            (_, Some(changes)) => {
                lines.push("result: as before, but".into());
                lines.extend(changes.iter().map(|change| format!("  {change}")));
            }
            _ => {}
        }
        abridged(lines, "result:")
    }

    fn write(&mut self, lines: &mut Vec<String>, margin: &str, lead: &str, value: &Value) {
        let (flat, is_item) = (flat_json(value), lead == "- ");
        let name = row_name(value).filter(|_| is_item && flat.len() > 50);
        if let Some(name) = name.filter(|_| !self.shown_rows.insert(flat.clone())) {
            return lines.push(format!("{margin}{lead}{}, as above", text::quoted(name)));
        }
        let holds_rows = fields_in(value)
            .iter()
            .any(|(_, field)| items_of(field).iter().any(Value::is_object));
        let inner = format!("{margin}  ");
        match value {
            Value::Array(items) if items.iter().any(Value::is_object) => {
                lines.push(format!("{margin}{lead}"));
                items
                    .iter()
                    .for_each(|item| self.write(lines, &inner, "- ", item));
            }
            Value::Object(fields) if holds_rows || (!is_item && flat.len() > 2 * WIDTH) => {
                lines.push(format!("{margin}{lead}"));
                let (long, short): (BTreeMap<_, _>, BTreeMap<_, _>) =
                    fields.clone().into_iter().partition(|(_, field)| {
                        flat_json(field).len() > WIDTH / 2
                            || items_of(field).iter().any(Value::is_object)
                    });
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

pub fn effect_lines(step: &RecordedStep) -> Vec<String> {
    let kind = |line: &str| line.split(' ').next().unwrap_or_default().to_owned();
    let groups = step.effects.chunk_by(|line, next| kind(line) == kind(next));
    groups
        .flat_map(|lines| abridged(lines.to_vec(), &kind(&lines[0])))
        .collect()
}

/// Whatever is left out is held by a checksum, so that a change in it still shows.
fn abridged(mut lines: Vec<String>, lead: &str) -> Vec<String> {
    let checksum = |text: &str| text::checksum(&renumber_symbols(text))[..8].to_owned();
    if lines.len() > LISTED_LINES + 1 {
        let rest = lines.split_off(LISTED_LINES);
        lines.push(format!(
            "{lead} and {}, checksum {}",
            text::count(rest.len(), "more line"),
            checksum(&rest.join("\n"))
        ));
    }
    for line in lines.iter_mut().filter(|line| line.len() > LONGEST_LINE) {
        let mut end = line.floor_char_boundary(LONGEST_LINE / 2);
        // The cut must not depend on how many digits a symbol has.
        end = line[..end].find('<').unwrap_or(end);
        *line = format!(
            "{}… (the rest has the checksum {})",
            &line[..end],
            checksum(line)
        );
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(layout: &mut BehaviourLines, result: Value) -> Vec<String> {
        layout.answer(&RecordedStep {
            result: Some(result),
            ..RecordedStep::default()
        })
    }

    #[test]
    fn a_row_takes_one_line_and_is_shown_whole_once() {
        let (mut layout, page) = (
            BehaviourLines::default(),
            json!({"total": 1, "rows": [{"title": "Kale", "note": "Sow it thinly, in March or April"}]}),
        );
        assert_eq!(
            answer(&mut layout, page.clone())[1..],
            [
                r#"  {"total": 1}"#,
                r#"  "rows": "#,
                r#"    - {"note": "Sow it thinly, in March or April", "title": "Kale"}"#
            ]
        );
        assert_eq!(answer(&mut layout, page)[3], r#"    - "Kale", as above"#);
    }

    #[test]
    fn a_change_at_the_end_of_a_long_value_or_list_still_shows() {
        let long_text = |last: u8| json!(format!("{}{last}", "x".repeat(5000)));
        let long_list = |last: u8| {
            json!(Vec::from_iter(
                (0..99).chain([last]).map(|number| json!({"n": number}))
            ))
        };
        for value in [long_text, long_list] {
            let [one, two] = [1, 2].map(|last| answer(&mut BehaviourLines::default(), value(last)));
            assert!(one != two && one.concat().len() < 600, "{one:?}");
        }
    }
}
