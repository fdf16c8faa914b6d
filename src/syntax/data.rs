//! A value of any shape, as it was written: its texts are templates, and its numbers keep their
//! spelling.

use std::fmt;

use indexmap::IndexMap;
use schemars::json_schema;
use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{MapAccess, SeqAccess, Visitor},
};
use serde_json::Value;
use serde_saphyr::Spanned;

use super::{
    forms::inline_schema,
    template::{Reference, Template},
};
use crate::secrets::{Scrub, Scrubber};

/// A JSON value whose texts are templates.
#[derive(Debug, Clone, PartialEq)]
pub enum Data {
    /// Nothing was written after a key, which YAML reads as null.
    Blank,
    /// Null, a boolean or a number. `text` is its spelling, such as `10.50`.
    Scalar {
        value: Value,
        text: String,
    },
    Text(Template),
    List(Vec<Data>),
    Map(IndexMap<String, Data>),
}

impl Data {
    /// For a value from a page or a command line, which holds no templates.
    pub fn literal(value: &Value) -> Self {
        match value {
            Value::String(text) => Self::Text(Template::literal(text)),
            Value::Array(items) => Self::List(items.iter().map(Self::literal).collect()),
            Value::Object(fields) => Self::Map(
                fields
                    .iter()
                    .map(|(key, field)| (key.clone(), Self::literal(field)))
                    .collect(),
            ),
            _ => Self::Scalar {
                value: value.clone(),
                text: value.to_string(),
            },
        }
    }

    /// For a value from elsewhere, in which a text is a template only if all its references are
    /// allowed.
    pub fn with_templates(value: &Value, is_allowed: &dyn Fn(&Reference) -> bool) -> Self {
        match value {
            Value::String(text) if Template::parse(text).references().all(is_allowed) => {
                Self::Text(Template::parse(text))
            }
            Value::Array(items) => Self::List(
                items
                    .iter()
                    .map(|item| Self::with_templates(item, is_allowed))
                    .collect(),
            ),
            Value::Object(fields) => Self::Map(
                fields
                    .iter()
                    .map(|(key, field)| (key.clone(), Self::with_templates(field, is_allowed)))
                    .collect(),
            ),
            _ => Self::literal(value),
        }
    }

    /// Its templates stay as they were written.
    pub fn to_json(&self) -> Value {
        match self {
            Self::Blank => Value::Null,
            Self::Scalar { value, .. } => value.clone(),
            Self::Text(template) => template.written().into(),
            Self::List(items) => items.iter().map(Self::to_json).collect(),
            Self::Map(fields) => fields
                .iter()
                .map(|(key, field)| (key.clone(), field.to_json()))
                .collect(),
        }
    }

    /// How it reads inside a longer text.
    pub fn to_text(&self) -> String {
        match self {
            Self::Scalar { text, .. } => text.clone(),
            Self::Text(template) => template.written().into(),
            _ => self.to_json().to_string(),
        }
    }

    /// The keys, at any depth, that were written with no value.
    pub fn blank_keys(&self) -> Vec<&str> {
        match self {
            Self::List(items) => items.iter().flat_map(Self::blank_keys).collect(),
            Self::Map(fields) => fields
                .iter()
                .flat_map(|(key, field)| {
                    if *field == Self::Blank {
                        vec![key.as_str()]
                    } else {
                        field.blank_keys()
                    }
                })
                .collect(),
            _ => Vec::new(),
        }
    }

    /// Sets a field, if it is a mapping.
    pub fn set(&mut self, key: &str, value: Self) {
        if let Self::Map(fields) = self {
            fields.insert(key.into(), value);
        }
    }

    pub fn child(&self, key: &str) -> Option<&Self> {
        match self {
            Self::Map(fields) => fields.get(key),
            Self::List(items) => items.get(key.parse::<usize>().ok()?),
            _ => None,
        }
    }

    /// The parser drops the zeros at the end of `10.50`, and the plus of `+55`. The length of the
    /// number's place in the file brings them back.
    pub(super) fn respelt(spanned: Spanned<Self>) -> Self {
        let Self::Scalar { value, text } = &spanned.value else {
            return spanned.value;
        };
        let length = usize::try_from(spanned.defined.span().len()).unwrap_or_default();
        if value.is_null() && length == 0 {
            return Self::Blank;
        }
        if value.is_u64() && length == text.len() + 1 {
            return Self::Scalar {
                value: value.clone(),
                text: format!("+{text}"),
            };
        }
        if !value.is_f64() || length <= text.len() || text.contains('e') {
            return spanned.value;
        }
        Self::Scalar {
            value: value.clone(),
            text: format!("{text:0<length$}"),
        }
    }
}

impl<'de> Deserialize<'de> for Data {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyData)
    }
}

struct AnyData;

impl<'de> Visitor<'de> for AnyData {
    type Value = Data;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Data, E> {
        Ok(Data::literal(&Value::Null))
    }

    fn visit_none<E>(self) -> Result<Data, E> {
        Ok(Data::literal(&Value::Null))
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Data, E> {
        Ok(Data::literal(&flag.into()))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Data, E> {
        Ok(Data::literal(&number.into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Data, E> {
        Ok(Data::literal(&number.into()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Data, E> {
        Ok(Data::literal(&number.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Data, E> {
        Ok(Data::Text(Template::parse(text)))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Data, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = sequence.next_element()? {
            items.push(Data::respelt(item));
        }
        Ok(Data::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Data, A::Error> {
        let mut fields = IndexMap::new();
        while let Some((key, field)) = map.next_entry()? {
            fields.insert(key, Data::respelt(field));
        }
        Ok(Data::Map(fields))
    }
}

impl Serialize for Data {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Text(template) => template.serialize(serializer),
            Self::List(items) => items.serialize(serializer),
            Self::Map(fields) => fields.serialize(serializer),
            _ => self.to_json().serialize(serializer),
        }
    }
}

inline_schema!(Data, |_| json_schema!({}));

/// A secret from the environment gives way to its reference, which is then the only one that is new.
impl Scrub for Data {
    fn scrub(&mut self, scrubber: &Scrubber) {
        match self {
            Self::Text(template) => *template = Template::parse(&scrubber.mask(template.source())),
            Self::List(items) => items.iter_mut().for_each(|item| item.scrub(scrubber)),
            Self::Map(fields) => fields.values_mut().for_each(|field| field.scrub(scrubber)),
            Self::Blank | Self::Scalar { .. } => {}
        }
    }
}
