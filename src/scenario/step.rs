//! The steps of a scenario. Doc comments here are what editors show.

use std::{collections::BTreeMap, fmt};

use schemars::JsonSchema;
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, MapAccess, Visitor},
};
use serde_json::Value;

use super::syntax::{Flag, Given, List, Located, Matcher, Scalar, ShortOr, flag};
use crate::model::text;

/// Declares mappings whose keys are all optional, and in which an unknown key is an error.
macro_rules! mappings {
    ($(pub struct $name:ident { $($fields:tt)* })*) => {$(
        #[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name { $($fields)* }
    )*};
}
pub(super) use mappings;

/// Declares mappings that hold a locator. `#[serde(flatten)]` would lose line numbers and unknown keys.
macro_rules! with_locator {
    ($(pub struct $name:ident { $($fields:tt)* })*) => {$(
        mappings! { pub struct $name {
            /// An ARIA role, such as `button`.
            pub role: Option<String>,
            /// The accessible name, in any letter case.
            #[schemars(with = "Scalar")]
            pub name: Option<String>,
            /// A field's label.
            pub label: Option<String>,
            /// A CSS selector. It also looks inside open shadow roots.
            pub css: Option<String>,
            pub frame: Option<FrameChoice>,
            $($fields)*
        } }

        impl $name {
            pub fn locator(&self) -> Locator<'_> {
                let Self { role, name, label, css, frame, .. } = self;
                Locator { role: role.as_deref(), name: name.as_deref(), label: label.as_deref(), css: css.as_deref(), frame: frame.as_ref() }
            }
        }
    )*};
}

/// A site's name, or `{ url: MATCHER }`.
pub type FrameChoice = ShortOr<FrameByUrl>;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FrameByUrl {
    pub url: Matcher,
}

#[derive(Clone, Copy)]
pub struct Locator<'a> {
    pub role: Option<&'a str>,
    pub name: Option<&'a str>,
    pub label: Option<&'a str>,
    pub css: Option<&'a str>,
    pub frame: Option<&'a FrameChoice>,
}

impl Locator<'_> {
    /// How many ways of finding an element it gives; one is right.
    pub fn ways(&self) -> usize {
        [self.role.or(self.name), self.label, self.css].iter().flatten().count()
    }
}

impl fmt::Display for Locator<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.css, self.label, self.name) {
            (Some(css), ..) => write!(out, "css {}", text::quoted(css)),
            (_, Some(label), _) => write!(out, "label {}", text::quoted(label)),
            (.., Some(name)) => write!(out, "{} {}", self.role.unwrap_or("element"), text::quoted(name)),
            _ => out.write_str(self.role.unwrap_or_default()),
        }
    }
}

mappings! {
    pub struct Open {
        pub url: String,
        /// The HTTP status to expect. Without it, 400 and above fail.
        pub status: Option<u16>,
    }

    pub struct Tools {
        pub exactly: Given<List<String>>,
        pub include: Given<List<String>>,
        pub exclude: Given<List<String>>,
        pub frame: Option<FrameChoice>,
    }

    pub struct GetTools {
        pub frame: Option<FrameChoice>,
        /// Origins or site names.
        pub from_origins: Given<List<String>>,
        pub exactly: Given<List<String>>,
        pub include: Given<List<String>>,
        pub exclude: Given<List<String>>,
    }

    pub struct Call {
        pub tool: String,
        pub args: Option<Value>,
        pub frame: Option<FrameChoice>,
        pub result: Given<Matcher>,
        /// Text that the error contains, a matcher, or `true` for any error.
        pub error: Given<Matcher>,
        /// Keeps the result for `{{saved.NAME}}`.
        pub save: Option<String>,
        /// Allows calling a tool marked `consequentialHint`.
        pub consent: Option<Flag>,
        /// `false` sends arguments that the tool's schema forbids.
        pub validate: Option<Flag>,
        /// `false` goes on while the call is pending; `await` or `cancel` ends it.
        pub wait: Option<Flag>,
    }

    pub struct Await {
        /// Which pending call; the oldest by default.
        pub tool: Option<String>,
        pub result: Given<Matcher>,
        pub error: Given<Matcher>,
        pub save: Option<String>,
    }

    pub struct Cancel {
        pub tool: Option<String>,
    }

    pub struct Registrations {
        pub frame: Option<FrameChoice>,
        /// How many calls of `registerTool` succeeded.
        pub count: Given<Matcher>,
        /// A rejection, such as `NotAllowedError`.
        pub error: Given<Matcher>,
    }

    pub struct ExpectedRequest {
        pub url: Given<Matcher>,
        pub method: Option<String>,
        pub body: Given<Matcher>,
        pub status: Given<Matcher>,
        /// At least one by default; 0 proves that none was sent.
        pub count: Given<Matcher>,
    }

    pub struct Eval {
        /// Stands for the script in transcripts.
        pub name: Option<String>,
        /// An expression, or a function that receives `args`.
        pub js: String,
        pub args: Option<Value>,
        pub frame: Option<FrameChoice>,
        pub result: Given<Matcher>,
        pub save: Option<String>,
    }

    pub struct Tree {
        pub frame: Option<FrameChoice>,
    }

    pub struct Dialog {
        pub accept: Option<Flag>,
        /// What to type into a prompt.
        #[schemars(with = "Scalar")]
        pub text: Option<String>,
        pub message: Given<Matcher>,
    }

    pub struct Nothing {}
}

with_locator! {
    pub struct Act {
        /// The text to fill, the option to select, the key to press, or `false` to uncheck.
        #[schemars(with = "Scalar")]
        pub value: Option<String>,
    }

    pub struct Expect {
        pub text: Given<Matcher>,
        pub value: Given<Matcher>,
        pub visible: Option<Flag>,
        pub enabled: Option<Flag>,
        pub checked: Option<Flag>,
        pub count: Given<Matcher>,
        pub attribute: Option<BTreeMap<String, Matcher>>,
        pub style: Option<BTreeMap<String, Matcher>>,
        pub url: Given<Matcher>,
        pub request: Option<ShortOr<ExpectedRequest>>,
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Paths {
    pub tool: Option<Vec<Located<Step>>>,
    pub screen: Option<Vec<Located<Step>>>,
}

macro_rules! steps {
    ($($(#[$attribute:meta])* $key:literal $variant:ident($fields:ty),)*) => {
        #[derive(Debug, Clone, Serialize, JsonSchema)]
        pub enum Step {
            $($(#[$attribute])* #[serde(rename = $key)] $variant($fields),)*
        }

        impl Step {
            pub const KEYS: &[&str] = &[$($key),*];

            pub fn key(&self) -> &'static str {
                match self { $(Self::$variant(_) => $key,)* }
            }

            fn read<'de, A: MapAccess<'de>>(key: &str, map: &mut A) -> Result<Self, A::Error> {
                match key {
                    $($key => map.next_value().map(Self::$variant),)*
                    _ => Err(de::Error::custom(text::unknown("step", key, Self::KEYS.iter().copied()))),
                }
            }
        }
    };
}

steps! {
    /// Opens a path on the main site, or a URL.
    "open" Open(ShortOr<Open>),
    /// Checks the tools that an agent sees, and records their contracts.
    "tools" Tools(Option<Tools>),
    /// Calls a tool, once.
    "call" Call(Call),
    /// Finishes a call begun with `wait: false`.
    "await" Await(Option<Await>),
    /// Cancels a call begun with `wait: false`.
    "cancel" Cancel(Option<Cancel>),
    /// Checks what a document's own `getTools()` lists.
    "get_tools" GetTools(Option<GetTools>),
    /// Checks how a document's calls of `registerTool` ended.
    "registration" Registration(Option<Registrations>),
    "click" Click(Act),
    "fill" Fill(Act),
    "select" Select(Act),
    "check" Check(Act),
    /// Presses a key, on an element or wherever the focus is.
    "press" Press(ShortOr<Act>),
    /// Checks an element, the URL or a request, until it holds or time runs out.
    "expect" Expect(Box<Expect>),
    /// Runs JavaScript in the page.
    "eval" Eval(ShortOr<Eval>),
    /// Records the accessibility tree.
    "tree" Tree(Option<ShortOr<Tree>>),
    /// Answers the next dialog: `accept`, `dismiss`, or the full form.
    "dialog" Dialog(ShortOr<Dialog>),
    "back" Back(Option<ShortOr<Nothing>>),
    "reload" Reload(Option<ShortOr<Nothing>>),
    /// Selects a tab by its position, from 0. Only through a bridge.
    "tab" Tab(usize),
    /// One goal, reached by tool and by screen.
    #[serde(skip_serializing)]
    "paths" Paths(Paths),
}

/// The steps that need no fields.
pub const BARE_STEPS: [&str; 8] = ["tools", "await", "cancel", "get_tools", "registration", "tree", "back", "reload"];

impl<'de> Deserialize<'de> for Step {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct OneStep;
        impl<'de> Visitor<'de> for OneStep {
            type Value = Step;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("a step, such as `open: /`")
            }

            fn visit_str<E: de::Error>(self, key: &str) -> Result<Step, E> {
                if Step::KEYS.contains(&key) && !BARE_STEPS.contains(&key) {
                    return Err(E::custom(format!("`{key}` needs a colon and its fields")));
                }
                serde_json::from_value(serde_json::json!({key: null})).map_err(E::custom)
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Step, A::Error> {
                let key: String = map.next_key()?.ok_or_else(|| de::Error::custom("this step is empty"))?;
                let step = Step::read(&key, &mut map)?;
                match map.next_key::<String>()? {
                    Some(extra) => Err(de::Error::custom(format!(
                        "`{extra}` stands beside `{key}`; indent it under `{key}`, or begin a new step with `- `"
                    ))),
                    None => Ok(step),
                }
            }
        }
        deserializer.deserialize_any(OneStep)
    }
}

impl Step {
    /// The fields that were given.
    pub fn fields(&self) -> Value {
        let mut fields = serde_json::to_value(self).map(|mut step| step[self.key()].take()).unwrap_or_default();
        drop_unset(&mut fields);
        if let Some(request) = fields.get_mut("request") {
            drop_unset(request);
        }
        fields
    }

    /// The step in one line, without the expectations that the transcript's facts make plain.
    pub fn summary(&self) -> String {
        let fields = self.fields();
        let Some(fields) = fields.as_object() else {
            let short = fields.as_str().filter(|_| !BARE_STEPS.contains(&self.key())).map(text::collapse_whitespace);
            return short.or(fields.as_u64().map(|index| index.to_string())).unwrap_or_default();
        };
        let is_named = matches!(self, Self::Eval(_)) && fields.contains_key("name");
        let implied = ["result", "error", "exactly", "include", "save", if is_named { "js" } else { "" }];
        let shown = fields.iter().filter(|(key, _)| !implied.contains(&key.as_str()));
        let words = shown.map(|(key, value)| match (key.as_str(), value.as_str()) {
            ("tool" | "role", Some(word)) => word.to_owned(),
            ("js", Some(script)) => text::collapse_whitespace(script),
            ("name" | "args", _) => value.to_string(),
            _ => format!("{key}={value}"),
        });
        words.collect::<Vec<_>>().join(" ")
    }
}

pub(super) fn drop_unset(fields: &mut Value) {
    if let Some(fields) = fields.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
}

impl Call {
    pub fn new(tool: &str, args: Value, consent: bool, validate: bool) -> Self {
        Self {
            tool: tool.into(),
            args: Some(args),
            consent: Some(Flag(consent)),
            validate: Some(Flag(validate)),
            ..Self::default()
        }
    }

    pub fn consents(&self) -> bool {
        flag(self.consent, false)
    }

    pub fn validates(&self) -> bool {
        flag(self.validate, true)
    }

    pub fn waits(&self) -> bool {
        flag(self.wait, true)
    }
}

impl Act {
    pub fn checks(&self) -> Result<bool, String> {
        self.value.clone().map_or(Ok(true), |value| Flag::try_from(Value::from(value)).map(|Flag(checked)| checked))
    }
}

impl ShortOr<Dialog> {
    pub fn answer(&self) -> Result<crate::model::DialogAnswer, String> {
        let dialog = match self {
            Self::Short(word) if ["accept", "true"].contains(&word.to_lowercase().as_str()) => &Dialog::default(),
            Self::Short(word) if ["dismiss", "false"].contains(&word.to_lowercase().as_str()) => {
                return Ok(Default::default());
            }
            Self::Short(word) => return Err(text::unknown("answer", word, ["accept", "dismiss"])),
            Self::Full(dialog) => dialog,
        };
        let message = dialog.message.get().map(|matcher| Value::clone(matcher));
        Ok(crate::model::DialogAnswer { accept: flag(dialog.accept, true), text: dialog.text.clone(), message })
    }
}
