//! An item in a list of steps: a step, or one of the two things that arrange steps.

use std::{borrow::Cow, fmt};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{
    Deserialize, Deserializer,
    de::{
        MapAccess, SeqAccess, Visitor, value, {self},
    },
};
use serde_json::json;

use crate::{
    model::{PathKind, text},
    steps::{Step, StepKey},
    syntax::{Flag, List, Located, ShortOr, Template, mappings},
};

pub type Entries = Vec<Located<Entry>>;

/// One item of a list of steps: a step, a `paths` block or an include.
#[derive(Debug, Clone)]
pub enum Entry {
    Step(Step),
    Paths(Paths),
    /// The path of another file, whose steps stand here.
    Include(String),
}

mappings! {
    /// One goal, reached by tool, by screen and by a model.
    pub struct Paths {
        #[serde(skip_serializing)]
        pub tool: Entries,
        #[serde(skip_serializing)]
        pub screen: Entries,
        /// A request in plain words, for a model to meet with the page's tools.
        pub agent: ShortOr<AgentGoal, Template>,
        /// The paths must leave the page in the same state.
        pub alike: Flag,
    }

    pub struct AgentGoal {
        pub prompt: Template,
        /// The consequential tools that the model may call, and the forms that the person submits.
        pub consent: List<String>,
        /// Tools whose call fails the run.
        pub never: List<String>,
    }
}

impl Paths {
    pub fn has(&self, path: PathKind) -> bool {
        match path {
            PathKind::Tool => self.tool.is_some(),
            PathKind::Screen => self.screen.is_some(),
            PathKind::Agent => self.agent.is_some(),
        }
    }

    pub fn goal(&self) -> Option<AgentGoal> {
        Some(match self.agent.clone()? {
            ShortOr::Short(prompt) => AgentGoal {
                prompt: Some(prompt),
                ..AgentGoal::default()
            },
            ShortOr::Full(goal) => goal,
        })
    }
}

impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(OneEntry)
    }
}

struct OneEntry;

impl<'de> Visitor<'de> for OneEntry {
    type Value = Entry;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a step, such as `open: /`")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<Entry, E> {
        match Step::bare(key) {
            Some(step) => Ok(Entry::Step(step)),
            None if Step::KEYS.contains(&key) || ["paths", "include"].contains(&key) => {
                Err(E::custom(format!("`{key}` needs a colon and its fields")))
            }
            None => Err(E::custom(text::unknown(
                "step",
                key,
                Step::KEYS.iter().copied(),
            ))),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Entry, A::Error> {
        let key: String = map
            .next_key()?
            .ok_or_else(|| de::Error::custom("this step is empty"))?;
        let entry = match key.as_str() {
            "paths" => Entry::Paths(map.next_value()?),
            "include" => Entry::Include(map.next_value()?),
            _ => Entry::Step(map.next_value_seed(StepKey(&key))?),
        };
        match map.next_key::<String>()? {
            Some(extra) => Err(de::Error::custom(format!(
                "`{extra}` stands beside `{key}`; indent it under `{key}`, or begin a new step \
                 with `- `"
            ))),
            None => Ok(entry),
        }
    }
}

impl JsonSchema for Entry {
    fn schema_name() -> Cow<'static, str> {
        "Entry".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let one_key = |key: &str, value: Schema| json!({"type": "object", "properties": {key: value}, "required": [key], "additionalProperties": false});
        let bare: Vec<&&str> = Step::KEYS
            .iter()
            .filter(|key| Step::bare(key).is_some())
            .collect();
        let include = json_schema!({"type": "string", "description": "Another file's steps: a bare list, or its `steps` key."});
        json_schema!({"anyOf": [generator.subschema_for::<Step>(), one_key("paths", generator.subschema_for::<Paths>()), one_key("include", include), {"enum": bare}]})
    }
}

/// A file that is included: a bare list of steps, or a mapping of which only `steps` is read.
pub struct IncludedSteps(pub Entries);

impl<'de> Deserialize<'de> for IncludedSteps {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct ListOrFile;
        impl<'de> Visitor<'de> for ListOrFile {
            type Value = Entries;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("a list of steps, or a mapping with `steps`")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Entries, A::Error> {
                Entries::deserialize(value::SeqAccessDeserializer::new(items))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Entries, A::Error> {
                #[derive(Deserialize)]
                struct WithSteps {
                    steps: Entries,
                }
                WithSteps::deserialize(value::MapAccessDeserializer::new(map))
                    .map(|file| file.steps)
            }
        }
        deserializer.deserialize_any(ListOrFile).map(Self)
    }
}
