//! Values that the site itself has shown. Invented ids only ever reach a tool's error path.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{
    merit::only_read,
    moves::{Input, Move},
};
use crate::{
    model::{CallRecord, FieldHint, PageHints, result_view, words},
    scenario::holds_template,
    secrets::{Secret, is_too_common},
};

const LONGEST_VALUE: usize = 80;

#[derive(Clone)]
struct Known {
    /// The words of the key, field or attribute that held it.
    words: Vec<String>,
    value: Input,
}

#[derive(Clone, Default)]
pub struct Pool {
    known: Vec<Known>,
    /// Short texts from the page, which have no name.
    phrases: Vec<String>,
    pub fields: Vec<FieldHint>,
    pub submitters: HashMap<String, String>,
}

impl Pool {
    /// Later values come first, since they are the nearest to the call that needs them.
    pub fn learn_from_page(&mut self, hints: &PageHints, secrets: &[Secret]) {
        let fields = hints.fields.iter().flat_map(|field| {
            field
                .values
                .iter()
                .map(|value| (field.names.join(" "), value))
        });
        let data = hints.data.iter().map(|(name, value)| (name.clone(), value));
        self.learn(
            fields
                .chain(data)
                .map(|(name, value)| (name, Input::literal(json!(value)))),
            secrets,
        );
        let phrases = hints
            .words
            .iter()
            .filter(|phrase| is_usable(&json!(phrase), secrets));
        self.phrases.splice(..0, phrases.cloned());
        self.fields.splice(..0, hints.fields.iter().cloned());
    }

    /// A tool that acts may make a new id each time, so its values are referred to and not copied.
    pub fn learn_from_call(&mut self, call: &Move, record: &CallRecord, secrets: &[Secret]) {
        let named = |path: &str| format!("{} {path}", call.tool.name);
        let given = result_view::leaves(&record.args)
            .into_iter()
            .map(|(path, value)| (named(&path), Input::literal(value)));
        self.learn(given.filter(|_| !only_read(record)), secrets);
        let Some(result) = record.result() else {
            return;
        };
        let found = result_view::leaves(result)
            .into_iter()
            .map(|(path, values)| {
                let written = if only_read(record) {
                    values.clone()
                } else {
                    json!(format!("{{{{saved.{}.{path}}}}}", call.saved_as()))
                };
                (named(&path), Input { values, written })
            });
        self.learn(found, secrets);
        if let Some(text) = result_view::main_view(result).as_str() {
            let tokens =
                text.split(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter));
            let ids = tokens
                .filter(|token| token.contains(|letter: char| letter.is_ascii_digit()))
                .take(5);
            self.learn(
                ids.map(|id| (named("id"), Input::literal(json!(id)))),
                secrets,
            );
        }
    }

    fn learn(&mut self, values: impl Iterator<Item = (String, Input)>, secrets: &[Secret]) {
        let usable = values.filter(|(_, value)| is_usable(&value.values, secrets));
        self.known.splice(
            ..0,
            usable.map(|(name, value)| Known {
                words: singular_words(&name),
                value,
            }),
        );
    }

    /// The values whose name is like the parameter's, the most alike first.
    pub fn named_like(&self, tool: &str, parameter: &str) -> Vec<Input> {
        let (wanted, context) = (singular_words(parameter), singular_words(tool));
        let likeness = |known: &Known| {
            let shared = |words: &[String]| {
                words
                    .iter()
                    .filter(|word| known.words.contains(word))
                    .count()
            };
            let ends_alike = known.words.last() == wanted.last();
            (shared(&wanted) > 0)
                .then(|| 4 * usize::from(ends_alike) + 2 * shared(&wanted) + shared(&context))
        };
        let mut alike: Vec<(usize, &Known)> = self
            .known
            .iter()
            .filter_map(|known| Some((likeness(known)?, known)))
            .collect();
        alike.sort_by_key(|(likeness, _)| std::cmp::Reverse(*likeness));
        alike
            .into_iter()
            .map(|(_, known)| known.value.clone())
            .collect()
    }

    /// Ids, names and the page's phrases, for a parameter that nothing is named like.
    pub fn others(&self) -> Vec<Input> {
        let ending_in = |endings: &'static [&str]| {
            let fits = move |known: &&Known| {
                known
                    .words
                    .last()
                    .is_some_and(|word| endings.contains(&word.as_str()))
            };
            self.known
                .iter()
                .filter(fits)
                .map(|known| known.value.clone())
                .take(2)
        };
        let phrases = self
            .phrases
            .iter()
            .take(6)
            .map(|phrase| Input::literal(json!(phrase)));
        ending_in(&["name", "title", "label", "text"])
            .chain(ending_in(&["id", "sku", "slug", "code", "key"]))
            .chain(phrases)
            .collect()
    }
}

fn singular_words(name: &str) -> Vec<String> {
    let words = words::split(name)
        .into_iter()
        .filter(|word| word.parse::<usize>().is_err());
    words
        .map(|word| {
            word.strip_suffix('s')
                .filter(|stem| stem.len() > 1)
                .map_or(word.clone(), String::from)
        })
        .collect()
}

/// What goes into a call also goes into a scenario file, where no secret and no template may stand.
fn is_usable(value: &Value, secrets: &[Secret]) -> bool {
    let text = result_view::as_text(value);
    !text.is_empty()
        && text.len() <= LONGEST_VALUE
        && !holds_template(value)
        && !secrets
            .iter()
            .any(|secret| !is_too_common(secret) && text.contains(&secret.value))
}
