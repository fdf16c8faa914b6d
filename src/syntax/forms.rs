//! Small types that accept what people really write, and still fail with a line number.

use std::{borrow::Cow, fmt, marker::PhantomData, str::FromStr};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{
        IntoDeserializer, MapAccess, SeqAccess, Visitor, value, {self},
    },
};
use serde_json::Value;
use serde_saphyr::Spanned;

use crate::model::{result_view, text};

/// Declares mappings whose keys are all optional. An unknown key is an error.
macro_rules! mappings {
    ($($(#[$outer:meta])* pub struct $name:ident { $($(#[$inner:meta])* pub $field:ident: $kind:ty,)* })*) => {$(
        $(#[$outer])*
        #[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {$(
            $(#[$inner])*
            #[serde(deserialize_with = "crate::syntax::given", skip_serializing_if = "Option::is_none")]
            pub $field: Option<$kind>,
        )*}
    )*};
}
pub(crate) use mappings;

/// Gives a wrapper type the schema of what it accepts.
macro_rules! inline_schema {
    ($name:ident $(<$item:ident>)?, |$generator:pat_param| $schema:expr) => {
        impl$(<$item: schemars::JsonSchema>)? schemars::JsonSchema for $name$(<$item>)? {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn inline_schema() -> bool {
                true
            }

            fn json_schema($generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
                $schema
            }
        }
    };
}
pub(super) use inline_schema;

/// An error that blames a line. `Source` reads the number back.
pub fn error_at<E: de::Error>(problem: impl fmt::Display, line: u64) -> E {
    E::custom(format!("{problem} at line {line}"))
}

/// Reads a key's value. Unlike with a plain `Option`, null is a value too, so a check is never
/// dropped without a word.
pub fn given<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// A boolean that may also be spelt `on`, `off`, `yes` or `no`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub struct Flag(pub bool);

impl FromStr for Flag {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        match word.to_lowercase().as_str() {
            "true" | "yes" | "on" => Ok(Self(true)),
            "false" | "no" | "off" => Ok(Self(false)),
            _ => Err(format!(
                "expected true or false, found {}",
                text::quoted(word)
            )),
        }
    }
}

impl TryFrom<Value> for Flag {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        result_view::as_text(&value).parse()
    }
}

inline_schema!(
    Flag,
    |_| json_schema!({"enum": [true, false, "on", "off", "yes", "no"]})
);

pub fn flag(given: Option<Flag>, default: bool) -> bool {
    given.map_or(default, |Flag(value)| value)
}

/// One word or line, or the full form.
#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
pub enum ShortOr<T, S> {
    Short(S),
    Full(T),
}

impl<'de, T: Deserialize<'de>, S: Deserialize<'de>> Deserialize<'de> for ShortOr<T, S> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either<T, S>(PhantomData<(T, S)>);
        impl<'de, T: Deserialize<'de>, S: Deserialize<'de>> Visitor<'de> for Either<T, S> {
            type Value = ShortOr<T, S>;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("text or a mapping")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
                S::deserialize(text.into_deserializer()).map(ShortOr::Short)
            }

            fn visit_bool<E: de::Error>(self, flag: bool) -> Result<Self::Value, E> {
                self.visit_str(&flag.to_string())
            }

            fn visit_u64<E: de::Error>(self, number: u64) -> Result<Self::Value, E> {
                self.visit_str(&number.to_string())
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
                T::deserialize(value::MapAccessDeserializer::new(map)).map(ShortOr::Full)
            }
        }
        deserializer.deserialize_any(Either(PhantomData))
    }
}

impl<T: JsonSchema, S> JsonSchema for ShortOr<T, S> {
    fn schema_name() -> Cow<'static, str> {
        "ShortOr".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [{"type": ["string", "boolean", "integer"]}, generator.subschema_for::<T>()]})
    }
}

/// A list, whose brackets may be left out around one item.
#[derive(Debug, Clone, Serialize)]
pub struct List<T>(pub Vec<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct OneOrMany<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for OneOrMany<T> {
            type Value = Vec<T>;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("a list")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Vec<T>, E> {
                Ok(vec![T::deserialize(text.into_deserializer())?])
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Vec<T>, A::Error> {
                Ok(vec![T::deserialize(value::MapAccessDeserializer::new(
                    map,
                ))?])
            }

            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Vec<T>, A::Error> {
                Vec::deserialize(value::SeqAccessDeserializer::new(items))
            }
        }
        deserializer
            .deserialize_any(OneOrMany(PhantomData))
            .map(Self)
    }
}

inline_schema!(List<T>, |generator| {
    let item = generator.subschema_for::<T>();
    json_schema!({"anyOf": [{"type": "array", "items": item}, item]})
});

/// The items of a list that may have been left out.
pub fn listed<T>(list: &Option<List<T>>) -> &[T] {
    list.as_ref().map_or(&[], |list| &list.0)
}

/// A value with the line that it starts on.
#[derive(Debug, Clone)]
pub struct Located<T> {
    pub value: T,
    pub line: usize,
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Located<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let spanned = Spanned::deserialize(deserializer)?;
        Ok(Self {
            value: spanned.value,
            line: usize::try_from(spanned.referenced.line()).unwrap_or_default(),
        })
    }
}

inline_schema!(Located<T>, |generator| generator.subschema_for::<T>());

/// The schema of text that may be written without quotes even when it looks like a number.
pub struct Scalar;

inline_schema!(
    Scalar,
    |_| json_schema!({"type": ["string", "number", "boolean"]})
);
