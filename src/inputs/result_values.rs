//! Lists the values in a result, each with its row and with a way to find it again.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value, json};

use crate::{
    heuristics::{is_number, looks_random, marks_id, name_keys, replace_tokens, words},
    model::{escape_for_path, is_a_time, path_step, result_view},
};

/// The rows of a list that are looked at. They are spread over all of it, so a long list costs no more than a short
/// one.
pub const MAX_ROWS: usize = 20;
/// An answer in prose that is shorter than this is a status message, so its words are not worth searching for.
const SHORTEST_ARTICLE: usize = 120;
/// Values that lie deeper in a result are details, which tools seldom take as input.
const MAX_DEPTH: usize = 5;

/// One text or number of a result.
pub struct ResultValue {
    /// The key that holds it, or that holds its list.
    pub key: String,
    /// The keys above it.
    pub parents: String,
    pub value: Value,
    /// What `save` takes to find it.
    pub finder: Value,
    /// The path of each row around it, outermost first.
    pub rows: Vec<String>,
    pub row_name: Option<String>,
    /// The keys beside it that are true, such as `inStock`.
    pub flags: Vec<String>,
}

#[derive(Clone, Default)]
struct Position {
    flags: Vec<String>,
    keys: Vec<String>,
    path: String,
    rows: Vec<String>,
    row_name: Option<String>,
}

/// Rows in the middle of a list come first, since a wrong index is likeliest to be right at its ends.
pub fn values_in(result: &Value) -> Vec<ResultValue> {
    let (view, mut found) = (result_view::main_view(result), Vec::new());
    match view.as_str() {
        Some(prose) => found = values_in_prose(prose),
        None => walk(
            &view,
            &Position {
                path: "$".into(),
                ..Position::default()
            },
            &mut found,
        ),
    }
    found
}

/// The positions of a list, from the middle outwards.
pub fn middle_first(length: usize) -> impl Iterator<Item = usize> {
    let taken = length.min(MAX_ROWS);
    let mut order: Vec<usize> = (0..taken).map(|turn| turn * length / taken).collect();
    order.sort_by_key(|position| {
        (
            *position == 0 || position + 1 == length,
            position.abs_diff(length / 2),
        )
    });
    order.into_iter()
}

fn walk(value: &Value, at: &Position, found: &mut Vec<ResultValue>) {
    match value {
        _ if at.keys.len() > MAX_DEPTH => {}
        Value::Array(items) => middle_first(items.len())
            .for_each(|index| walk(&items[index], &at.item(items, index), found)),
        Value::Object(fields) if is_table(fields) => {
            for (key, field) in
                middle_first(fields.len()).filter_map(|index| fields.iter().nth(index))
            {
                let path = at.path.clone() + &path_step(key);
                let entry = Position {
                    rows: [&at.rows[..], std::slice::from_ref(&path)].concat(),
                    path,
                    row_name: Some(key.clone()),
                    ..at.clone()
                };
                let kind = if is_a_time(key) || key.parse::<jiff::civil::Date>().is_ok() {
                    "date"
                } else {
                    "name"
                };
                found.push(ResultValue {
                    key: kind.into(),
                    finder: Value::Null,
                    ..entry.holding(json!(key))
                });
                walk(field, &entry, found);
            }
        }
        Value::Object(fields) => {
            let flags: Vec<String> = fields
                .keys()
                .filter(|key| fields[*key] == true)
                .cloned()
                .collect();
            for (key, field) in fields {
                walk(
                    field,
                    &Position {
                        flags: flags.clone(),
                        keys: [&at.keys[..], std::slice::from_ref(key)].concat(),
                        path: at.path.clone() + &path_step(key),
                        ..at.clone()
                    },
                    found,
                );
            }
        }
        Value::String(_) | Value::Number(_) => found.push(at.holding(value.clone())),
        _ => {}
    }
}

/// Whether an object's keys are data, such as dates or names, and not the names of fields.
fn is_table(fields: &Map<String, Value>) -> bool {
    fields.keys().any(|key| {
        key.contains(' ') || key.ends_with(|last: char| last.is_ascii_digit()) && key.contains('-')
    })
}

impl Position {
    fn item(&self, items: &[Value], index: usize) -> Self {
        let name = unique_name(items, index);
        let step = match &name {
            Some((key, name)) => format!("[?@{key} == '{}']", escape_for_path(name)),
            None => format!("[{index}]"),
        };
        let path = self.path.clone() + &step;
        let mut rows = self.rows.clone();
        // The plain items of a list inside a row, such as its tags, all belong to that row.
        if items[index].is_object() || rows.is_empty() {
            rows.push(path.clone());
        }
        Self {
            flags: Vec::new(),
            keys: self.keys.clone(),
            path,
            rows,
            row_name: name.map(|(_, name)| name),
        }
    }

    fn holding(&self, value: Value) -> ResultValue {
        ResultValue {
            key: self.keys.last().cloned().unwrap_or_default(),
            parents: self.keys.join(" "),
            value,
            finder: self.path.clone().into(),
            rows: self.rows.clone(),
            row_name: self.row_name.clone(),
            flags: self.flags.clone(),
        }
    }
}

/// The path to the text by which a person would call a row, and that text, if no other row has it.
fn unique_name(items: &[Value], index: usize) -> Option<(String, String)> {
    let row = items[index].as_object()?;
    let own = name_keys(row).into_iter().map(|key| vec![key]);
    let nested = row
        .iter()
        .filter_map(|(outer, field)| {
            Some(
                name_keys(field.as_object()?)
                    .into_iter()
                    .map(move |key| vec![outer, key]),
            )
        })
        .flatten();
    let mut paths: Vec<Vec<&String>> = own.chain(nested).collect();
    paths.sort_by_key(|keys| !keys.last().is_some_and(|key| words::NAMES.end(key)));
    paths.into_iter().find_map(|keys| {
        let name_of = |item: &Value| {
            keys.iter()
                .fold(item, |value, key| &value[key])
                .as_str()
                .map(String::from)
        };
        let name = name_of(&items[index]).filter(|name| {
            name.len() <= 80
                && !looks_random(name)
                && !words::Words("status state stage").end(keys[keys.len() - 1])
        })?;
        let is_unique = items
            .iter()
            .filter(|item| name_of(item).as_ref() == Some(&name))
            .count()
            == 1;
        is_unique.then(|| (keys.iter().map(|key| path_step(key)).collect(), name))
    })
}

/// The ids in a text, each found again by the words around it, and the names that it quotes or lists.
fn values_in_prose(prose: &str) -> Vec<ResultValue> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r#"["“]([^"”\n]{2,60})["”]|^\s*(?:[-*•]|\d+[.)])\s+\**(\p{L}[\p{L} ']{1,40}\p{L})"#,
        )
        .unwrap()
    });
    let (lines, mut found): (Vec<&str>, _) = (
        prose
            .lines()
            .filter(|line| !line.trim().is_empty())
            .collect(),
        Vec::new(),
    );
    for index in middle_first(lines.len()) {
        let line = lines[index];
        let name = NAME
            .captures(line)
            .and_then(|found| Some(found.get(1).or(found.get(2))?.as_str().to_owned()));
        let value = |key: &str, text: &str, finder: Value| ResultValue {
            key: key.into(),
            parents: String::new(),
            value: text.into(),
            finder,
            rows: vec![index.to_string()],
            row_name: name.clone(),
            flags: Vec::new(),
        };
        replace_tokens(line, |token, before| {
            let is_code = !is_number(token)
                && token.len() > 1
                && token.contains(|letter: char| letter.is_ascii_digit())
                && token.contains(char::is_alphabetic);
            if is_code
                || (marks_id(before) && !before.ends_with('/'))
                || (is_number(token) && before.trim_start_matches(['[', '-', ' ']).is_empty())
            {
                found.push(value(
                    "id",
                    token,
                    pattern_for(prose, before, token, &line[before.len() + token.len()..]),
                ));
            }
            None
        });
        found.extend(name.iter().map(|name| value("name", name, Value::Null)));
        if prose.len() >= SHORTEST_ARTICLE {
            found.push(value("content", line, Value::Null));
        }
    }
    found
}

/// Null if the words around the token do not tell it from the others.
fn pattern_for(prose: &str, before: &str, token: &str, after: &str) -> Value {
    let is_digit = |letter: char| letter.is_ascii_digit();
    let before = before.rsplit(is_digit).next().unwrap_or_default();
    let after = after.split(is_digit).next().unwrap_or_default();
    let (before, after) = (
        &before[before.ceil_char_boundary(before.len().saturating_sub(40))..],
        &after[..after.floor_char_boundary(40)],
    );
    let pattern = format!(r"{}([\w-]+){}", regex::escape(before), regex::escape(after));
    let finds_it_alone = Regex::new(&pattern)
        .is_ok_and(|regex| regex.captures_iter(prose).all(|found| found[1] == *token));
    if finds_it_alone {
        json!({"pattern": pattern})
    } else {
        Value::Null
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_finder(result: &Value) -> Value {
        values_in(result)
            .into_iter()
            .find(|found| found.key == "id")
            .unwrap()
            .finder
    }

    #[test]
    fn an_id_is_found_by_the_name_of_a_row_in_the_middle() {
        let rows = json!({"beds": [{"id": 1, "crop": "Kale"}, {"id": 2, "crop": "Leek"}, {"id": 3, "crop": "Pea"}]});
        assert_eq!(first_finder(&rows), "$.beds[?@.crop == 'Leek'].id");
    }

    #[test]
    fn a_name_may_be_nested_and_must_be_unique() {
        let node =
            |label: &str| json!({"id": label.len(), "type": "box", "data": {"label": label}});
        assert_eq!(
            first_finder(&json!([node("A"), node("Bb"), node("Ccc")])),
            "$[?@.data.label == 'Bb'].id"
        );
        assert_eq!(
            first_finder(&json!([node("A"), node("A"), node("A")])),
            "$[1].id"
        );
    }

    #[test]
    fn an_id_in_prose_is_found_by_the_words_around_it() {
        assert_eq!(
            first_finder(&json!("#4 Kale\n#7 Leek\n#9 Pea")),
            json!({"pattern": r"\#([\w-]+) Leek"})
        );
    }

    #[test]
    fn the_keys_of_a_table_are_values_and_share_a_row_with_what_they_hold() {
        let found = values_in(&json!({"slots": {"2030-01-02": ["10:00"]}}));
        assert_eq!(
            (&*found[0].key, &found[0].value, &found[0].rows),
            ("date", &json!("2030-01-02"), &found[1].rows)
        );
    }
}
