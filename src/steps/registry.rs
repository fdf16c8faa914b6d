//! The list of steps. A new step needs one line here.

use schemars::JsonSchema;
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{
        DeserializeSeed, {self},
    },
};
use serde_json::{Value, json};

use super::{
    actions, calls, dialog, eval, expect, http, kind::StepKind, listings, navigation,
    pending_calls, submit,
};
use crate::{model::text, syntax::Variables};

macro_rules! steps {
    ($($key:literal => $module:ident::$kind:ident,)*) => {
        #[derive(Debug, Clone, Serialize, JsonSchema)]
        pub enum Step {
            $(#[serde(rename = $key)] $kind(Box<$module::$kind>),)*
        }

        $(impl From<$module::$kind> for Step {
            fn from(step: $module::$kind) -> Self {
                Self::$kind(Box::new(step))
            }
        })*

        impl Step {
            pub const KEYS: &[&str] = &[$($key),*];

            pub fn key(&self) -> &'static str {
                match self { $(Self::$kind(_) => $key,)* }
            }

            pub fn kind(&self) -> &dyn StepKind {
                match self { $(Self::$kind(step) => &**step,)* }
            }
        }

        impl<'de> DeserializeSeed<'de> for StepKey<'_> {
            type Value = Step;

            fn deserialize<D: Deserializer<'de>>(self, fields: D) -> Result<Step, D::Error> {
                match self.0 {
                    $($key => Deserialize::deserialize(fields).map(Step::$kind),)*
                    key => Err(de::Error::custom(text::unknown("step", key, Step::KEYS.iter().copied().chain(["paths", "include"])))),
                }
            }
        }
    };
}

steps! {
    "open" => navigation::Open,
    "back" => navigation::Back,
    "reload" => navigation::Reload,
    "tab" => navigation::SelectTab,
    "tools" => listings::Tools,
    "get_tools" => listings::GetTools,
    "registration" => listings::Registrations,
    "tree" => listings::Tree,
    "call" => calls::Call,
    "await" => pending_calls::Await,
    "cancel" => pending_calls::Cancel,
    "submit" => submit::Submit,
    "click" => actions::Click,
    "hover" => actions::Hover,
    "fill" => actions::Fill,
    "select" => actions::Select,
    "check" => actions::Check,
    "press" => actions::Press,
    "scroll" => actions::Scroll,
    "upload" => actions::Upload,
    "drag" => actions::Drag,
    "expect" => expect::Expect,
    "eval" => eval::Eval,
    "dialog" => dialog::Dialog,
    "http" => http::Http,
}

/// Reads the fields of the step that has this key.
pub struct StepKey<'a>(pub &'a str);

impl Step {
    /// The step that a word alone stands for, if it needs no fields.
    pub fn bare(key: &str) -> Option<Self> {
        StepKey(key).deserialize(Value::Null).ok()
    }

    /// The fields that were given, as they were written.
    pub fn fields(&self) -> Value {
        json!(self)[self.key()].take()
    }

    /// Whether it holds the page or the server to something.
    pub fn is_check(&self) -> bool {
        let expects = |key: &&str| self.fields().get(key).is_some();
        match self {
            Self::Expect(_) => true,
            Self::Call(_) | Self::Await(_) | Self::Open(_) => false,
            _ => ["result", "status", "exactly", "include", "exclude"]
                .iter()
                .any(expects),
        }
    }

    /// Its line in a transcript, after its key.
    pub fn summary(&self, variables: &Variables) -> String {
        let mut fields = self.fields();
        variables.show_vars(&mut fields);
        self.kind().summary(&fields)
    }
}
