//! The words that a search is tried with.

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::{
    input::Input, intent::Intent, known::KnownValue, maker::InputMaker, samples::has_fixed_form,
};
use crate::{heuristics::words, model::enum_values};

/// The site's fields that each get a search of their own. Each becomes a step of the gate, which has to stay readable.
const MAX_SEARCHED_FIELDS: usize = 10;
/// A shorter word is a part of too many others to tell one row from the rest.
const SHORTEST_WORD: usize = 3;

/// The texts that one field has in the rows of one source, in lower case.
struct Field<'a> {
    source: &'a str,
    name: String,
    texts: Vec<String>,
}

impl InputMaker<'_> {
    pub fn is_search(&self, name: &str, schema: &Value) -> bool {
        let has_query = self
            .tool
            .parameters()
            .any(|(name, _)| words::SEARCHING.occur_in(name));
        let is_search_tool = words::SEARCHING.occur_in(&self.tool.name) && !has_query;
        let is_named_so = words::SEARCHING.occur_in(name)
            || (self.reads() && (is_search_tool || words::NAMES.end(name)));
        is_named_so
            && schema["type"] == "string"
            && enum_values(schema).is_empty()
            && !has_fixed_form(name, schema)
            && !self.wanted(name, schema).needs_known()
    }

    /// For each field a word that only this field has, so that a search which no longer reads the field finds nothing.
    pub fn searches(&self, name: &str, schema: &Value) -> Vec<(Intent, Input)> {
        if !self.is_search(name, schema) {
            return Vec::new();
        }
        let fields = self.searchable_fields(name, schema);
        let mut by_word: IndexMap<&str, &Field> = IndexMap::new();
        for field in &fields {
            if let Some(word) = own_word(field, &fields) {
                by_word.entry(word).or_insert(field);
            }
        }
        let search = |(word, field): (&str, &Field)| {
            let intent = Intent::SearchedField(name.into(), field.name.clone());
            (intent, Input::literal(word))
        };
        by_word
            .into_iter()
            .take(MAX_SEARCHED_FIELDS)
            .map(search)
            .collect()
    }

    /// A word in capitals, and two words that are apart in their text. Both only test a search if they come from a field
    /// that it reads, so they are made from `found_words`, the words that have found something.
    pub fn searches_like(
        &self,
        name: &str,
        schema: &Value,
        found_words: &[&str],
    ) -> Vec<(Intent, Input)> {
        let in_capitals = found_words
            .first()
            .map(|word| (Intent::SearchInCapitals(name.into()), word.to_uppercase()));
        let fields = self.searchable_fields(name, schema);
        let is_searched = |field: &&Field| {
            own_word(field, &fields).is_some_and(|word| found_words.contains(&word))
        };
        let mut texts = fields
            .iter()
            .filter(is_searched)
            .flat_map(|field| &field.texts);
        let apart = texts.find_map(|text| match words_of(text)[..] {
            [first, _, .., last] => {
                Some((Intent::TwoWords(name.into()), format!("{first} {last}")))
            }
            _ => None,
        });
        in_capitals
            .into_iter()
            .chain(apart)
            .map(|(intent, text)| (intent, Input::literal(text)))
            .collect()
    }

    /// The fields of the site's data, with those first that are named like the parameter.
    fn searchable_fields(&self, name: &str, schema: &Value) -> Vec<Field<'_>> {
        // A parameter named `title` is about one field. One named `query` is about none in particular.
        let alike = if words::SEARCHING.end(name) {
            Vec::new()
        } else {
            self.known.like(&self.wanted(name, schema))
        };
        // What the tool itself was given, or said beside its rows, is none of the site's data.
        let is_own = |known: &KnownValue| {
            !known.is_in_a_row()
                && known
                    .source
                    .as_ref()
                    .is_some_and(|source| source.name == self.tool.name)
        };
        fields_of(
            alike
                .into_iter()
                .chain(self.known.names())
                .chain(self.known.all())
                .filter(|known| !is_own(known)),
        )
    }
}

/// The words of a text that are long enough to search for.
pub fn words_of(text: &str) -> Vec<&str> {
    text.split(|letter: char| !letter.is_alphabetic())
        .filter(|word| word.chars().count() >= SHORTEST_WORD)
        .collect()
}

/// In the order in which the values first name them. A tool's own message belongs to none.
fn fields_of<'a>(values: impl Iterator<Item = &'a KnownValue>) -> Vec<Field<'a>> {
    let mut texts: IndexMap<(&str, &[String]), IndexSet<String>> = IndexMap::new();
    let is_data = |known: &&KnownValue| {
        let is_message = !known.is_in_a_row()
            && known
                .key
                .last()
                .is_none_or(|word| words::MESSAGES.contains(word));
        known.value.values.is_string()
            && !known.row_path.is_empty()
            && !known.is_id()
            && !is_message
    };
    for known in values.filter(is_data) {
        texts
            .entry((&known.row_path[0], &known.key))
            .or_default()
            .insert(known.text().to_lowercase());
    }
    let field = |((source, key), texts): ((&'a str, &[String]), IndexSet<String>)| Field {
        source,
        name: key.join(" "),
        texts: texts.into_iter().collect(),
    };
    texts.into_iter().map(field).collect()
}

/// A word that no other field of the same source has, and as few rows as can be. It is not the first of its text if there
/// is a choice, since a search that looks only at beginnings would find that too.
fn own_word<'a>(field: &'a Field, all: &[Field]) -> Option<&'a str> {
    let others = all
        .iter()
        .filter(|other| other.source == field.source && other.name != field.name);
    let elsewhere: Vec<&String> = others.flat_map(|other| &other.texts).collect();
    let candidates = field
        .texts
        .iter()
        .take(5)
        .flat_map(|text| words_of(text).into_iter().rev().take(12));
    let own = candidates.filter(|word| elsewhere.iter().all(|text| !text.contains(word)));
    own.min_by_key(|word| {
        (
            word.len() < 4,
            field
                .texts
                .iter()
                .filter(|text| text.contains(word))
                .count(),
        )
    })
}
