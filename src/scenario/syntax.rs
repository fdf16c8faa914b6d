//! Small types that accept what people really write, and still fail with a line number.

use std::{borrow::Cow, fmt, marker::PhantomData};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, IntoDeserializer, MapAccess, SeqAccess, Visitor, value},
};
use serde_json::{Value, json};

/// Gives a wrapper type the schema of what it accepts.
macro_rules! inline_schema {
    ($name:ident $(<$item:ident>)?, |$generator:pat_param| $schema:expr) => {
        impl$(<$item: JsonSchema>)? JsonSchema for $name$(<$item>)? {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn inline_schema() -> bool {
                true
            }

            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                $schema
            }
        }
    };
}

/// Unlike `Option`, a key with an empty value counts as given, so a check is never dropped in silence.
#[derive(Debug, Clone, Serialize)]
pub struct Given<T>(pub Option<T>);

impl<T> Default for Given<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Given<T> {
    pub fn get(&self) -> Option<&T> {
        self.0.as_ref()
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Given<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::deserialize(deserializer).map(|value| Self(Some(value)))
    }
}

inline_schema!(Given<T>, |generator| generator.subschema_for::<T>());

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(from = "Value")]
pub struct Matcher(Value);

impl From<Value> for Matcher {
    fn from(value: Value) -> Self {
        Self(if value.is_null() { json!({"$eq": null}) } else { value })
    }
}

impl std::ops::Deref for Matcher {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

inline_schema!(Matcher, |_| json_schema!({}));

/// A boolean that may also be spelt `on`, `off`, `yes` or `no`.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub struct Flag(pub bool);

impl TryFrom<Value> for Flag {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match crate::model::result_view::as_text(&value).to_lowercase().as_str() {
            "true" | "yes" | "on" => Ok(Self(true)),
            "false" | "no" | "off" => Ok(Self(false)),
            _ => Err(format!("expected true or false, found {value}")),
        }
    }
}

inline_schema!(Flag, |_| json_schema!({"enum": [true, false, "on", "off", "yes", "no"]}));

pub fn flag(given: Option<Flag>, default: bool) -> bool {
    given.map_or(default, |Flag(value)| value)
}

/// One word or line, or the full form.
#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
pub enum ShortOr<T> {
    Short(String),
    Full(T),
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for ShortOr<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for Either<T> {
            type Value = ShortOr<T>;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("text or a mapping")
            }

            fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
                Ok(ShortOr::Short(text.into()))
            }

            fn visit_bool<E>(self, flag: bool) -> Result<Self::Value, E> {
                Ok(ShortOr::Short(flag.to_string()))
            }

            fn visit_u64<E>(self, number: u64) -> Result<Self::Value, E> {
                Ok(ShortOr::Short(number.to_string()))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
                T::deserialize(value::MapAccessDeserializer::new(map)).map(ShortOr::Full)
            }
        }
        deserializer.deserialize_any(Either(PhantomData))
    }
}

inline_schema!(
    ShortOr<T>,
    |generator| json_schema!({"anyOf": [{"type": ["string", "boolean", "integer"]}, generator.subschema_for::<T>()]})
);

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

            fn visit_unit<E>(self) -> Result<Vec<T>, E> {
                Ok(Vec::new())
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Vec<T>, E> {
                Ok(vec![T::deserialize(text.into_deserializer())?])
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Vec<T>, A::Error> {
                Ok(vec![T::deserialize(value::MapAccessDeserializer::new(map))?])
            }

            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Vec<T>, A::Error> {
                Vec::deserialize(value::SeqAccessDeserializer::new(items))
            }
        }
        deserializer.deserialize_any(OneOrMany(PhantomData)).map(Self)
    }
}

inline_schema!(List<T>, |generator| {
    let item = generator.subschema_for::<T>();
    json_schema!({"anyOf": [{"type": "array", "items": item}, item]})
});

/// A value with the line that it starts on.
#[derive(Debug, Clone)]
pub struct Located<T> {
    pub value: T,
    pub line: usize,
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Located<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let spanned = serde_saphyr::Spanned::deserialize(deserializer)?;
        Ok(Self { value: spanned.value, line: usize::try_from(spanned.referenced.line()).unwrap_or_default() })
    }
}

inline_schema!(Located<T>, |generator| generator.subschema_for::<T>());

/// Text that may be written without quotes even when it looks like a number.
pub struct Scalar;

inline_schema!(Scalar, |_| json_schema!({"type": ["string", "number", "boolean"]}));
