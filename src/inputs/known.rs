//! The values that the site itself has shown. Invented ids only ever reach a tool's error path.

use crate::heuristics::{is_id_key, looks_random, words};
use std::{collections::HashSet, rc::Rc};

use serde_json::{Value, json};

use super::{
    input::{Input, Lookup, ToolCall},
    result_values::{ResultValue, values_in},
};
use crate::{
    model::{CallRecord, FieldHint, PageHints, Tool, result_view, strings_in, text},
    secrets::{Secret, is_too_common},
};

const LONGEST_VALUE: usize = 200;

/// One value, with what tells which parameter it could be for.
#[derive(Clone)]
pub struct Known {
    /// The words of the key, field or attribute that held it.
    pub key: Vec<String>,
    /// The words of the keys above it, and of the tool that gave it.
    context: Vec<String>,
    /// The tool that gave it. A value from the page has none.
    pub source: Option<Rc<Tool>>,
    /// Values that belong together share it.
    pub row: Option<String>,
    pub value: Input,
}

impl Known {
    pub fn is_id(&self) -> bool {
        self.key
            .last()
            .is_some_and(|word| words::IDS.contains(word))
    }
}

/// What is known in one state of a page, the latest first.
#[derive(Clone, Default)]
pub struct KnownValues {
    values: Vec<Known>,
    /// Short texts from the page, which have no name.
    pub phrases: Vec<String>,
    pub fields: Vec<FieldHint>,
}

/// What a parameter's name and description say about the value that it wants.
pub struct Wanted<'a> {
    pub tool: &'a Tool,
    pub name: &'a str,
    pub description: &'a str,
}

impl Wanted<'_> {
    pub fn is_id(&self) -> bool {
        let lead: Vec<&str> = self.description.split_whitespace().take(5).collect();
        words::IDS.end(self.name) || words::Words("id ids identifier").occur_in(&lead.join(" "))
    }

    /// Whether only the site can have given such a value.
    pub fn needs_known(&self) -> bool {
        self.is_id() || words::Words("token cursor nonce handle").end(self.name)
    }

    /// Zero if the value has nothing to do with the parameter.
    fn likeness(&self, known: &Known) -> usize {
        let (name, hints) = (
            words::stems(self.name),
            words::stems(&format!("{} {}", self.tool.name, self.description)),
        );
        let shared = |left: &[String], right: &[String]| {
            left.iter()
                .filter(|word| {
                    word.len() > 2 && !words::READING.contains(word) && right.contains(word)
                })
                .count()
        };
        let is_named_source = known
            .source
            .as_ref()
            .is_some_and(|source| self.description.contains(&source.name));
        let is_handle = known
            .key
            .last()
            .is_some_and(|word| words::HANDLES.contains(word));
        let is_list_of_it = known
            .key
            .last()
            .is_some_and(|word| words::NAMES.contains(word))
            && shared(&name, &known.context) > 0;
        let kinship = if self.is_id() {
            6 * usize::from(known.is_id())
                + 2 * usize::from(known.key == name)
                + usize::from(is_handle)
        } else {
            4 * usize::from(known.key.last() == name.last())
                + 2 * shared(&name, &known.key)
                + 3 * usize::from(is_list_of_it)
                + usize::from(is_named_source && (known.is_id() || is_handle))
        };
        if kinship == 0 {
            return 0;
        }
        kinship
            + 3 * usize::from(is_named_source)
            + 3 * shared(&name, &known.context).min(1)
            + shared(&hints, &known.context).min(2)
            + 2 * usize::from(known.source.is_some())
    }
}

impl KnownValues {
    pub fn learn_from_page(&mut self, hints: &PageHints, secrets: &[Secret]) {
        let fields = hints.fields.iter().flat_map(|field| {
            field
                .values
                .iter()
                .map(|value| (field.names.join(" "), value))
        });
        let data = hints.data.iter().map(|(name, value)| (name.clone(), value));
        let known = |(name, value): (String, &String)| Known {
            key: words::stems(&name),
            context: words::stems(&name),
            source: None,
            row: None,
            value: Input::literal(value.clone()),
        };
        // A page's own random ids cannot be found again.
        self.learn(
            fields
                .chain(data)
                .filter(|(_, value)| !looks_random(value))
                .map(known),
            secrets,
        );
        self.phrases.splice(
            ..0,
            hints
                .words
                .iter()
                .filter(|phrase| is_usable(&json!(phrase), secrets))
                .cloned(),
        );
        self.fields.splice(..0, hints.fields.iter().cloned());
    }

    pub fn learn_from_call(&mut self, call: &ToolCall, record: &CallRecord, secrets: &[Secret]) {
        let (source, acts) = (Rc::new(call.clone()), !record.only_read());
        let row_of = |row: &str| format!("{} {} {row}", call.tool.name, call.input.values);
        let known = |key: &str, parents: &str, row: &str, value: Input| Known {
            key: words::stems(key),
            context: words::stems(&format!("{} {parents}", call.tool.name)),
            source: Some(call.tool.clone()),
            row: Some(row_of(row)),
            value,
        };
        let given = call
            .tool
            .parameters()
            .filter(|_| acts)
            .filter_map(|(name, _)| Some(known(name, "", "", call.input.part(name)?)));
        self.learn(given, secrets);
        let found = record.result().map(values_in).unwrap_or_default();
        self.learn(
            found.iter().map(|found| {
                known(
                    &found.key,
                    &found.parents,
                    &found.row,
                    value_of(found, &source, acts),
                )
            }),
            secrets,
        );
    }

    /// Forgets what would have to be looked up with a reading tool that is gone, or whose answer may be out of date.
    pub fn forget_lookups(&mut self, is_stale: impl Fn(&Tool) -> bool) {
        self.values.retain(|known| {
            known.value.lookups.is_empty() || !known.source.as_deref().is_some_and(&is_stale)
        });
    }

    fn learn(&mut self, values: impl Iterator<Item = Known>, secrets: &[Secret]) {
        // What is looked up never reaches a file, so it may be a secret.
        self.values.splice(
            ..0,
            values.filter(|known| {
                !known.value.lookups.is_empty() || is_usable(&known.value.values, secrets)
            }),
        );
    }

    /// The values that tools have given, and not the page.
    pub fn told(&self) -> impl Iterator<Item = &Known> {
        self.values.iter().filter(|known| known.source.is_some())
    }

    /// The values that could be meant, the likeliest first.
    pub fn like(&self, wanted: &Wanted) -> Vec<&Known> {
        let mut alike: Vec<(usize, &Known)> = self
            .values
            .iter()
            .map(|known| (wanted.likeness(known), known))
            .filter(|(likeness, _)| *likeness > 0)
            .collect();
        alike.sort_by_key(|(likeness, _)| std::cmp::Reverse(*likeness));
        let mut seen = HashSet::new();
        alike
            .into_iter()
            .map(|(_, known)| known)
            .filter(|known| {
                seen.insert((
                    &known.value.values,
                    known.row.as_ref().filter(|_| !wanted.is_id()),
                ))
            })
            .collect()
    }

    /// What people call the site's things.
    pub fn names(&self) -> impl Iterator<Item = &Known> {
        self.values.iter().filter(|known| {
            known.source.is_some()
                && known.value.values.is_string()
                && known
                    .key
                    .last()
                    .is_none_or(|word| words::NAMES.contains(word))
        })
    }

    /// Texts that stand in a row, for a parameter that nothing is named like.
    pub fn texts(&self) -> impl Iterator<Item = &Known> {
        self.names().take(2).chain(
            self.values
                .iter()
                .filter(|known| known.source.is_some() && known.value.values.is_string())
                .take(3),
        )
    }
}

/// An id or a token comes with its lookup. Any other value is written out.
fn value_of(found: &ResultValue, source: &Rc<ToolCall>, acts: bool) -> Input {
    let text = result_view::as_text(&found.value);
    let is_handle = words::HANDLES.end(&found.key);
    if found.finder.is_null()
        || !(is_id_key(&found.key)
            || is_handle
            || looks_random(&text)
            || (acts && found.key == "number"))
    {
        return Input::literal(found.value.clone());
    }
    let given = strings_in(&source.input.values)
        .into_iter()
        .find(|text| acts && text.starts_with(char::is_alphabetic) && !looks_random(text))
        .map(String::from);
    let label = found
        .row_name
        .clone()
        .or(given)
        .unwrap_or_else(|| found.parents.trim_end_matches(&found.key).into());
    let position: String = found
        .finder
        .as_str()
        .filter(|_| found.row_name.is_none())
        .unwrap_or_default()
        .matches(|letter: char| letter.is_ascii_digit())
        .collect();
    let parts = text::slug(&label)
        .split('-')
        .filter(|part| !label.is_empty() && part.is_ascii())
        .take(4)
        .map(String::from)
        .chain(words::split(&found.key))
        .chain([position])
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>();
    let name = Some(parts.join("_"))
        .filter(|name| name.is_ascii() && name.starts_with(char::is_alphabetic))
        .unwrap_or_else(|| format!("id_{}", &text::checksum(&found.finder.to_string())[..4]));
    let is_single_use = acts && words::Words("token nonce key").end(&found.key);
    Input::looked_up(
        found.value.clone(),
        Lookup {
            name,
            source: source.clone(),
            finder: found.finder.clone(),
            is_single_use,
        },
    )
}

/// What goes into a call also goes into a scenario file, where no secret may stand.
fn is_usable(value: &Value, secrets: &[Secret]) -> bool {
    let text = result_view::as_text(value);
    !text.is_empty()
        && text.len() <= LONGEST_VALUE
        && !secrets
            .iter()
            .any(|secret| !is_too_common(secret) && text.contains(&secret.value))
}
