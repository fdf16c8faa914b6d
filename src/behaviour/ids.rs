//! Gives each id that a site makes up a symbol, `<id N>`, which stays the same all through a run.
//!
//! A counter's number means nothing by itself: ticket 6 is not comment 6, and neither is page 6. So a
//! number is an id only under a key that says so, or in text after a mark such as `#`.

use std::{
    collections::{HashMap, HashSet},
    sync::LazyLock,
};

use regex::{Captures, Regex};
use serde_json::{Map, Value};

use super::rows::{id_key, is_id_key, name_keys};
use crate::model::{CallRecord, ResultPath, fields_in, result_view, text, web_url, words};

static UUID: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b").unwrap());
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[0-9A-Za-z]+(?:[_-][0-9A-Za-z]+)*").unwrap());

/// Whether it looks drawn by chance: a UUID, or a long run in which letters and digits alternate.
pub fn looks_random(text: &str) -> bool {
    let turns = text
        .as_bytes()
        .windows(2)
        .filter(|pair| {
            pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
                || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
        })
        .count();
    UUID.is_match(text)
        || (text.len() >= 12
            && turns >= 4
            && turns * 5 >= text.len()
            && text.contains(|letter: char| letter.is_ascii_digit())
            && !text.contains(' '))
}

/// Replaces each word of `text` for which `replace` gives another. It also gets the text before it.
pub fn replace_tokens(text: &str, mut replace: impl FnMut(&str, &str) -> Option<String>) -> String {
    TOKEN
        .replace_all(text, |found: &Captures| {
            replace(&found[0], &text[..found.get_match().start()])
                .unwrap_or_else(|| found[0].into())
        })
        .into()
}

pub fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether a number that follows `before` is marked as an id: by `#`, by the word, or by its place in a path.
pub fn marks_id(before: &str) -> bool {
    static MARK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?i:#|[a-z}]/|\bid\b[ :="]*|_id=|\b(?:no\.|nº|number) ?)$|[a-z]Id=$"#)
            .unwrap()
    });
    MARK.is_match(&before[before.floor_char_boundary(before.len().saturating_sub(12))..])
}

/// What the scenario's `made_up` names.
#[derive(Debug, Clone)]
pub enum MadeUp {
    Path(ResultPath),
    /// Its first group is the value, if it has one.
    Pattern(Regex),
}

struct Id {
    value: String,
    /// The list, key or tool that it came from. Text gives none.
    kind: String,
    /// It belongs to a part of another thing, as a ticket's comment does.
    is_nested: bool,
    /// The texts of its row, by which another result's row is known to be the same.
    texts: Vec<String>,
}

/// Where in a value an object stands.
#[derive(Clone, Copy)]
struct Surroundings<'a> {
    kind: &'a str,
    is_nested: bool,
}

/// The ids of one run.
#[derive(Default)]
pub struct Ids {
    known: Vec<Id>,
    /// The positions in `known` of each value, oldest first.
    positions: HashMap<String, Vec<usize>>,
    made_up: Vec<MadeUp>,
    /// Ids that the scenario itself spells out.
    written: HashSet<String>,
    /// The words after which a number is an id, such as `ticket`.
    nouns: HashSet<String>,
    /// The arguments of the call under way, and whether it may make new things.
    arguments: Vec<String>,
    acts: bool,
}

impl Ids {
    pub fn new(made_up: Vec<MadeUp>) -> Self {
        Self {
            made_up,
            ..Self::default()
        }
    }

    /// `written` is the step as the scenario has it.
    pub fn begin_call(&mut self, call: &CallRecord, written: &str) {
        self.acts = !call.is_of_reader();
        self.arguments = result_view::leaves(&call.args)
            .iter()
            .map(|(_, value)| result_view::as_text(value).into())
            .collect();
        self.nouns.extend(
            words::stems(&call.tool.name)
                .into_iter()
                .skip(1)
                .filter(|word| word.len() > 3 && word != "page"),
        );
        let is_written = |(key, value): &(&str, &Value)| {
            is_id_key(key) && written.contains(&format!("{}:{value}", text::quoted(key)))
        };
        self.written.extend(
            fields_in(&call.args)
                .into_iter()
                .filter(is_written)
                .map(|(_, value)| result_view::as_text(value).into()),
        );
    }

    fn add(&mut self, id: Id) -> usize {
        self.positions
            .entry(id.value.clone())
            .or_default()
            .push(self.known.len());
        self.known.push(id);
        self.known.len() - 1
    }

    fn find(&self, value: &str, fits: impl Fn(&Id) -> bool) -> Option<usize> {
        self.positions
            .get(value)?
            .iter()
            .copied()
            .rfind(|position| !is_number(value) || fits(&self.known[*position]))
    }

    /// For an id that text gave, and that no row has shown yet.
    fn find_or_add(&mut self, value: &str) -> usize {
        let known = self.find(value, |id| !id.is_nested);
        known.unwrap_or_else(|| {
            self.add(Id {
                value: value.into(),
                kind: String::new(),
                is_nested: false,
                texts: Vec::new(),
            })
        })
    }

    /// Takes the marked numbers and the codes in an acting call's answer or notice for new ids.
    pub fn learn_from_text(&mut self, text: &str) {
        replace_tokens(text, |token, before| {
            let is_id = if is_number(token) {
                self.follows_mark(before)
            } else {
                looks_random(token)
            };
            if is_id
                && self.acts
                && !self
                    .arguments
                    .iter()
                    .any(|argument| argument.contains(token))
            {
                self.find_or_add(token);
            }
            None
        });
    }

    /// Takes the numbers and codes among the parts of a path for ids.
    pub fn learn_from_address(&mut self, address: &str, with_numbers: bool) {
        let url = web_url(address);
        for part in url
            .iter()
            .flat_map(|url| url.path().split('/'))
            .filter(|part| looks_random(part) || (with_numbers && is_number(part)))
        {
            self.find_or_add(part);
        }
    }

    fn follows_mark(&self, before: &str) -> bool {
        let word = before
            .strip_suffix(' ')
            .and_then(|before| before.rsplit(|letter: char| !letter.is_alphabetic()).next());
        marks_id(before) || word.is_some_and(|word| self.nouns.contains(&word.to_lowercase()))
    }

    /// `is_id` says that the text stands where an id is expected, such as in a column "ID".
    pub fn replace_in_text(&mut self, text: &str, is_id: bool) -> String {
        let mut text = text.to_owned();
        for entry in self.made_up.clone() {
            if let MadeUp::Pattern(pattern) = entry {
                text = pattern
                    .replace_all(&text, |found: &Captures| {
                        let (whole, value) =
                            (found.get_match(), found.get(1).unwrap_or(found.get_match()));
                        format!(
                            "{}{}{}",
                            &text[whole.start()..value.start()],
                            symbol(self.find_or_add(value.as_str())),
                            &text[value.end()..whole.end()]
                        )
                    })
                    .into();
            }
        }
        let text = UUID.replace_all(&text, |found: &Captures| {
            if self.written.contains(&found[0]) {
                found[0].into()
            } else {
                symbol(self.find_or_add(&found[0]))
            }
        });
        replace_tokens(&text, |token, before| {
            let is_argument = self.arguments.iter().any(|argument| argument == token);
            let may_be_id = !is_number(token)
                || ((is_id || self.follows_mark(before)) && !before.ends_with("<id "));
            self.find(token, |id| !id.is_nested || is_argument)
                .filter(|_| may_be_id && !self.written.contains(token))
                .map(symbol)
        })
    }

    /// Replaces the ids under keys. `kind` names the thing that the value as a whole stands for.
    pub fn replace_in_value(&mut self, value: &mut Value, kind: &str) {
        let pointers: Vec<String> = self
            .made_up
            .iter()
            .flat_map(|entry| match entry {
                MadeUp::Path(path) => path.pointers(value),
                MadeUp::Pattern(_) => Vec::new(),
            })
            .collect();
        self.walk(
            value,
            Surroundings {
                kind,
                is_nested: false,
            },
        );
        for pointer in pointers {
            if let Some(found) = value
                .pointer_mut(&pointer)
                .filter(|found| !found.is_null() && !is_symbol(found))
            {
                // Two counters could meet, so such a number has no identity beyond its step.
                *found = if found.is_string() {
                    symbol(self.find_or_add(&result_view::as_text(found)))
                } else {
                    "<made up>".into()
                }
                .into();
            }
        }
    }

    fn walk(&mut self, value: &mut Value, around: Surroundings) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.walk(item, around)),
            Value::Object(fields) => {
                let own = id_key(fields).cloned();
                if let Some((key, position)) = own
                    .as_ref()
                    .and_then(|key| Some((key, self.own_id(fields, key, around)?)))
                {
                    fields[key] = symbol(position).into();
                }
                let is_thing = own.as_ref().is_some_and(|key| words::split(key).len() == 1);
                for (key, field) in fields.iter_mut() {
                    if is_id_key(key) {
                        self.replace_references(field);
                    }
                    self.walk(
                        field,
                        Surroundings {
                            kind: key,
                            is_nested: around.is_nested || is_thing,
                        },
                    );
                }
            }
            _ => {}
        }
    }

    /// An id that is all there is to tell a row by keeps its value, and so does one made of the arguments.
    fn own_id(
        &mut self,
        fields: &Map<String, Value>,
        key: &str,
        Surroundings { kind, is_nested }: Surroundings,
    ) -> Option<usize> {
        let value = result_view::as_text(&fields[key]).into_owned();
        let texts: Vec<String> = name_keys(fields)
            .into_iter()
            .filter_map(|key| fields[key].as_str().map(String::from))
            .collect();
        let is_argument = self.arguments.contains(&value);
        let is_same = |id: &Id| {
            id.kind == kind
                || (!is_nested && is_argument)
                || (!is_nested
                    && !id.is_nested
                    && (id.texts.is_empty()
                        || texts.is_empty()
                        || id.texts.iter().any(|text| texts.contains(text))))
        };
        if self.written.contains(&value) || is_symbol(&fields[key]) {
            return None;
        }
        if let Some(position) = self.find(&value, is_same) {
            self.known[position].texts.extend(texts);
            return Some(position);
        }
        let has_digit = value.contains(|letter: char| letter.is_ascii_digit());
        let is_new_code =
            self.acts && value.contains(char::is_uppercase) && !value.contains(' ') && !is_argument;
        let is_made_up = looks_random(&value)
            || is_new_code
            || (has_digit && (!texts.is_empty() || (self.acts && !is_argument)));
        is_made_up.then(|| {
            self.add(Id {
                value,
                kind: kind.into(),
                is_nested,
                texts,
            })
        })
    }

    fn replace_references(&mut self, value: &mut Value) {
        match value {
            Value::Array(items) => items
                .iter_mut()
                .for_each(|item| self.replace_references(item)),
            Value::Number(_) | Value::String(_) => {
                let text = result_view::as_text(value).into_owned();
                let is_argument = self.arguments.contains(&text);
                let known = self
                    .find(&text, |id| !id.is_nested || is_argument)
                    .or_else(|| looks_random(&text).then(|| self.find_or_add(&text)));
                if let Some(position) = known.filter(|_| !self.written.contains(&text)) {
                    *value = symbol(position).into();
                }
            }
            _ => {}
        }
    }
}

fn symbol(position: usize) -> String {
    format!("<id {position}>")
}

fn is_symbol(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.starts_with("<id "))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::call;

    fn after_call(tool: &str) -> Ids {
        let mut ids = Ids::default();
        ids.begin_call(&call(tool, json!({}), json!(null)), "");
        ids
    }

    fn replaced(ids: &mut Ids, mut value: Value) -> Value {
        ids.replace_in_value(&mut value, "tool");
        value
    }

    #[test]
    fn a_row_has_one_symbol_in_results_and_in_text() {
        let mut ids = after_call("list_tickets");
        assert_eq!(
            replaced(&mut ids, json!({"rows": [{"id": 6, "title": "Jam"}]}))["rows"][0]["id"],
            "<id 0>"
        );
        assert_eq!(
            replaced(&mut ids, json!({"id": 6, "title": "Jam"}))["id"],
            "<id 0>"
        );
        assert_eq!(
            ids.replace_in_text("#6, ticket 6 at /tickets/6/, 6 left", false),
            "#<id 0>, ticket <id 0> at /tickets/<id 0>/, 6 left"
        );
    }

    #[test]
    fn a_comment_is_not_the_ticket_that_has_its_number() {
        let ticket = |comment: u8| {
            replaced(
                &mut after_call("get_ticket"),
                json!({"id": 6, "title": "Jam", "comments": [{"id": comment, "text": "Hi"}]}),
            )
        };
        assert_eq!(ticket(6), ticket(7));
    }

    #[test]
    fn a_counter_that_starts_elsewhere_changes_nothing() {
        let created = |id: u32| {
            let mut ids = after_call("create_ticket");
            ids.learn_from_text(&format!("Ticket #{id} created."));
            (
                ids.replace_in_text(&format!("#{id}"), false),
                replaced(&mut ids, json!({"rows": [{"id": id, "title": "Jam"}]})),
            )
        };
        assert_eq!(created(1), created(5001));
        assert_eq!(created(1).1["rows"][0]["id"], "<id 0>");
    }

    #[test]
    fn an_id_that_alone_tells_a_row_and_a_slug_keep_their_values() {
        for kept in [
            json!({"ids": [3, 5]}),
            json!([{"id": 3}]),
            json!({"id": "curly-kale", "name": "Curly kale"}),
        ] {
            assert_eq!(replaced(&mut after_call("list_rows"), kept.clone()), kept);
        }
    }

    #[test]
    fn an_id_that_the_scenario_spells_out_keeps_its_value() {
        let mut ids = Ids::default();
        ids.begin_call(
            &call("get_row", json!({"id": 6}), json!(null)),
            r#"get_row {"id":6}"#,
        );
        assert_eq!(
            replaced(&mut ids, json!({"id": 6, "title": "Jam"}))["id"],
            6
        );
    }

    #[test]
    fn a_new_code_is_made_up_whether_or_not_it_has_a_digit() {
        for code in ["BK-AB12CD", "BK-ABXYCD"] {
            assert_eq!(
                replaced(&mut after_call("book"), json!({"confirmationId": code})),
                json!({"confirmationId": "<id 0>"})
            );
        }
    }

    #[test]
    fn made_up_names_what_no_rule_knows() {
        let mut ids = Ids::new(vec![
            MadeUp::Path(ResultPath::parse("$.ref").unwrap()),
            MadeUp::Pattern(Regex::new(r"code (\w+)").unwrap()),
        ]);
        assert_eq!(
            replaced(&mut ids, json!({"ref": "xkcd"})),
            json!({"ref": "<id 0>"})
        );
        assert_eq!(
            ids.replace_in_text("xkcd has code abc", false),
            "<id 0> has code <id 1>"
        );
    }

    #[test]
    fn words_do_not_look_random() {
        assert!(looks_random("k7Qx92mZpL04vTn8") && looks_random("9f86d081884c7d65"));
        assert!(
            !looks_random("internationalization")
                && !looks_random("spring-sale-2030")
                && !looks_random("getUserAccountName")
        );
    }
}
