//! The keys of a scenario or config file. Doc comments here are what editors show.

use std::{borrow::Cow, collections::BTreeMap, rc::Rc};

use indexmap::IndexMap;
use schemars::{JsonSchema, generate::SchemaSettings};
use serde::Deserialize;
use serde_json::{Value, json};

use super::entry::Entries;
use crate::{
    model::{Fallible, Mode, result_view, text},
    syntax::{
        Data, Expected, Flag, List, Located, ShortOr, Source, Template, Templated, mappings,
        parse_yaml,
    },
};

/// Where a project keeps the schemas that its editors read.
pub const CONFIG_SCHEMA: &str = ".webmcp-kit/config.schema.json";
pub const SCENARIO_SCHEMA: &str = ".webmcp-kit/scenario.schema.json";

pub type Vars = IndexMap<String, Data>;

/// A scenario or the config, as it was written.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    /// What reports call the scenario.
    pub name: Option<Located<Template>>,
    /// Short for `sites: { main: … }`.
    pub site: Option<Located<ShortOr<Site, Template>>>,
    /// Named origins, each on its own port.
    pub sites: BTreeMap<String, Located<ShortOr<Site, Template>>>,
    /// `native` (the default), `off` or `visitor`.
    #[schemars(with = "List<String>")]
    pub modes: Option<Located<List<Mode>>>,
    /// Whether to compare the transcript with a snapshot. Default `true`.
    pub snapshot: Option<Flag>,
    /// `behaviour` also records what each call and action did. Default `false`.
    pub effects: Option<EffectsMode>,
    /// With `effects` or `alike`: values that the site makes up, as paths into results or patterns.
    pub made_up: Option<Located<List<Template>>>,
    /// The tool that the scenario stands for. `init --explore --only TOOL` writes these files again.
    pub covers: Option<String>,
    /// By tool, inputs that work. `explore` and `init` try them first, and vary them.
    #[schemars(with = "IndexMap<String, List<Vars>>")]
    pub examples: Option<Located<IndexMap<String, List<Data>>>>,
    /// In the config: by name, what makes a kind of user.
    pub personas: IndexMap<String, Located<Option<PersonaSpec>>>,
    /// The persona that the runs sign in as, or a list for one run each.
    #[serde(rename = "as")]
    pub as_persona: Option<Located<List<String>>>,
    /// Leaves out the effects whose line holds one of these texts.
    pub ignore_effects: Option<Located<List<Template>>>,
    /// How long each step may take. Default `10s`.
    pub timeout: Option<Located<Template>>,
    /// Default `en-US`.
    pub locale: Option<Located<Template>>,
    /// Default `UTC`.
    pub timezone: Option<Located<Template>>,
    /// A time at which the page's clock stands still, or `{ start: TIME }` for one that runs.
    pub clock: Option<Located<ShortOr<RunningClock, Template>>>,
    /// Makes `Math.random` and `crypto.randomUUID` repeat.
    pub seed: Option<u32>,
    /// Default `1280x720`.
    pub viewport: Option<Located<ShortOr<Viewport, Template>>>,
    /// What to hide in transcripts: patterns, and paths into results.
    pub redact: Option<Located<List<ShortOr<Redact, String>>>>,
    /// Canned answers for requests.
    pub stubs: Option<Located<List<StubSpec>>>,
    /// If set, no WebSocket and no request but GET and HEAD leaves loopback, except to these
    /// hosts.
    pub allow_hosts: Option<Located<List<String>>>,
    /// Cookies that the browser has before the first step.
    pub cookies: Option<Located<List<CookieSpec>>>,
    /// A storage state file saved by Playwright.
    pub storage_state: Option<Located<Template>>,
    /// Headers for every request to the scenario's own sites.
    pub request_headers: Option<Located<BTreeMap<String, Template>>>,
    /// Basic authentication for the scenario's own sites: `{ username, password }`, or
    /// `USER:PASSWORD`.
    pub credentials: Option<Located<ShortOr<Credentials, Template>>>,
    /// Permissions that the person has granted, such as `notifications`.
    pub permissions: Option<Located<List<String>>>,
    /// Where the browser says that it is.
    pub geolocation: Option<Located<Position>>,
    /// Values for `{{vars.NAME}}`.
    #[schemars(with = "Vars")]
    pub vars: Option<Located<Data>>,
    /// Rows of `vars`. Each makes runs of its own.
    #[schemars(with = "Vec<Vars>")]
    pub each: Option<Located<Vec<Located<Data>>>>,
    /// No other run on the same site overlaps this one.
    pub serial: Option<Flag>,
    /// Steps that come before `setup`. A scenario's own follow the config's. Implies `serial`.
    pub before_each: Option<Entries>,
    /// Steps that run first and stay out of the snapshot. A scenario's own replace the config's.
    pub setup: Option<Entries>,
    /// Uncaught page errors that do not fail the run: text that they contain, or matchers.
    pub ignore_errors: Option<Located<List<Data>>>,
    /// Sets a rule to `off`, `warning` or `error`.
    pub rules: BTreeMap<String, Located<List<ShortOr<RuleForTools, String>>>>,
    /// Stops the page from installing a WebMCP polyfill.
    pub block_polyfill: Option<Flag>,
    /// What a run does, beginning with `open`.
    pub steps: Option<Entries>,
}

/// What a snapshot records of each action's effects.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub enum EffectsMode {
    #[default]
    Off,

    Behaviour,
}

impl TryFrom<Value> for EffectsMode {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let word = result_view::as_text(&value).to_lowercase();
        match word.parse() {
            Ok(Flag(true)) => Err("`effects: true` is now `effects: behaviour`; \
                 `webmcp-kit upgrade` rewrites it, and records the snapshot again"
                .into()),
            Ok(Flag(false)) => Ok(Self::Off),
            Err(_) if ["behaviour", "behavior"].contains(&word.as_str()) => Ok(Self::Behaviour),
            Err(_) => Err(text::unknown(
                "value of `effects`",
                &word,
                ["behaviour", "false"],
            )),
        }
    }
}

impl JsonSchema for EffectsMode {
    fn schema_name() -> Cow<'static, str> {
        "Effects".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"enum": ["behaviour", "behavior", false, "off", "no"]})
    }
}

/// A file with the text that it was read from.
pub struct Parsed {
    pub source: Rc<Source>,
    pub file: File,
}

impl Parsed {
    pub fn new(source: Source) -> Fallible<Self> {
        Ok(Self {
            file: parse_yaml(&source)?,
            source: Rc::new(source),
        })
    }
}

mappings! {
    pub struct Site {
        /// A folder to serve.
        pub dir: Template,
        /// Serves `index.html` for routes that are not files.
        pub spa: Flag,
        pub headers: BTreeMap<String, Template>,
        /// `localhost` makes it cross-site from the default, `127.0.0.1`.
        pub host: String,
        /// Starts a dev server.
        pub command: Template,
        /// Where it answers. With port 0, a free port is chosen and passed as `PORT`.
                pub url: Template,
/// Starts the command once for each run that is under way, so that none waits for another. It needs port 0.
pub per_worker: Flag,
    }

    pub struct RunningClock {
        pub start: Template,
    }

    pub struct Viewport {
        pub width: Templated<u32>,
        pub height: Templated<u32>,
    }

    pub struct Redact {
        /// A regular expression.
        pub pattern: String,
        /// A path into results, such as `order.id`, `$.items[*].id` or `$..id`.
        pub path: String,
        /// What to show instead. Default `[redacted]`.
        pub with: String,
    }

    pub struct StubSpec {
        pub url: Expected,
        pub method: Template,
        pub status: Templated<u16>,
        pub headers: BTreeMap<String, Template>,
        /// Text, or a value to send as JSON.
        pub body: Data,
        /// Fails the request, as a dead network would.
        pub abort: Flag,
    }

    pub struct CookieSpec {
        pub name: Template,
        pub value: Template,
        /// The site that it belongs to. Default `main`.
        pub site: String,
        pub domain: Template,
        pub path: Template,
        #[serde(alias = "httpOnly")]
        pub http_only: Flag,
        pub secure: Flag,
        /// `Strict`, `Lax` or `None`.
        #[serde(alias = "sameSite")]
        pub same_site: String,
    }

    pub struct Credentials {

        pub username: Template,
        pub password: Template,
    }

    pub struct Position {
        pub latitude: Templated<f64>,
        pub longitude: Templated<f64>,
        /// In metres. Default 10.
        pub accuracy: Templated<f64>,
    }

    pub struct RuleForTools {
        pub level: String,
        pub tools: List<String>,
    }
}

/// The keys that only a scenario may have.
pub const SCENARIO_KEYS: [&str; 4] = ["name", "each", "steps", "covers"];

/// The JSON Schema of scenarios, or of the config.
pub fn file_schema(kind: FileKind) -> Value {
    let for_config = kind == FileKind::Config;
    let mut schema = SchemaSettings::draft07()
        .into_generator()
        .into_root_schema_for::<File>()
        .to_value();
    drop_defaults(&mut schema);
    schema["title"] = if for_config {
        "webmcp-kit config"
    } else {
        "webmcp-kit scenario"
    }
    .into();
    match schema["properties"].as_object_mut() {
        Some(keys) if for_config => keys.retain(|key, _| !SCENARIO_KEYS.contains(&key.as_str())),
        _ => schema["required"] = json!(["steps"]),
    }
    schema
}

/// The derived defaults are all empty, and editors would offer them as values.
fn drop_defaults(schema: &mut Value) {
    match schema {
        Value::Object(keywords) => {
            keywords.shift_remove("default");
            keywords.shift_remove("writeOnly");
            keywords.values_mut().for_each(drop_defaults);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_defaults),
        _ => {}
    }
}

/// What makes a kind of user. With no key, it is a visitor who has not signed in.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PersonaSpec {
    /// Steps that sign in. They run once for each command, and every run gets the cookies and storage that they leave.
    pub setup: Option<Entries>,
    pub cookies: Option<Located<List<CookieSpec>>>,
    /// A storage state file saved by Playwright.
    pub storage_state: Option<Located<Template>>,
}

/// The two kinds of YAML file. They share most of their keys.
#[derive(Clone, Copy, PartialEq)]
pub enum FileKind {
    Scenario,
    Config,
}
