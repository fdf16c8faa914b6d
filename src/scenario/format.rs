//! The keys of a scenario or config file. Doc comments here are what editors show.

use std::collections::BTreeMap;

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    step::{BARE_STEPS, Step, mappings},
    syntax::{Flag, Given, List, Located, Matcher, Scalar, ShortOr},
};
use crate::model::Mode;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    #[schemars(with = "Scalar")]
    pub name: Option<Located<String>>,
    /// Short for `sites: { main: … }`.
    pub site: Option<Located<ShortOr<Site>>>,
    /// Named origins, each on its own port.
    pub sites: BTreeMap<String, Located<ShortOr<Site>>>,
    /// `nativo` (the default), `sem` or `visitante`.
    #[schemars(with = "List<String>")]
    pub modes: Option<Located<List<Mode>>>,
    /// Whether to compare the transcript with a snapshot. Default `true`.
    pub snapshot: Option<Flag>,
    /// How long each step may take. Default `10s`.
    #[schemars(with = "Scalar")]
    pub timeout: Option<Located<String>>,
    /// Default `en-US`.
    pub locale: Option<Located<String>>,
    /// Default `UTC`.
    pub timezone: Option<Located<String>>,
    /// A time at which the page's clock stands still, or `{ start: TIME }` for one that runs.
    pub clock: Option<Located<ShortOr<RunningClock>>>,
    /// Default `1280x720`.
    pub viewport: Option<Located<ShortOr<Viewport>>>,
    /// What to hide in transcripts: patterns, and paths into results.
    pub redact: Option<Located<List<ShortOr<Redact>>>>,
    /// Canned answers for requests.
    pub stubs: Option<Located<List<StubSpec>>>,
    pub cookies: Option<Located<List<CookieSpec>>>,
    /// A storage state file saved by Playwright.
    pub storage_state: Option<Located<String>>,
    /// Steps that run first and stay out of the snapshot.
    pub setup: Option<Vec<Located<Step>>>,
    /// Uncaught page errors that do not fail the run: text that they contain, or matchers.
    pub ignore_errors: Option<Located<List<Matcher>>>,
    /// Sets a rule to `off`, `warning` or `error`.
    pub rules: BTreeMap<String, Located<List<ShortOr<RuleForTools>>>>,
    /// Stops the page from installing a WebMCP polyfill.
    pub block_polyfill: Option<Flag>,
    pub steps: Option<Located<Vec<Located<Step>>>>,
}

mappings! {
    pub struct Site {
        /// A folder to serve.
        pub dir: Option<String>,
        /// Serves `index.html` for routes that are not files.
        pub spa: Option<Flag>,
        #[schemars(with = "BTreeMap<String, Scalar>")]
        pub headers: BTreeMap<String, String>,
        /// `localhost` makes it cross-site from the default, `127.0.0.1`.
        pub host: Option<String>,
        /// Starts a dev server.
        pub command: Option<String>,
        /// Where it answers. With port 0, a free port is chosen and passed as `PORT`.
        pub url: Option<String>,
    }

    pub struct RunningClock {
        pub start: String,
    }

    pub struct Viewport {
        pub width: u32,
        pub height: u32,
    }

    pub struct Redact {
        /// A regular expression.
        pub pattern: Option<String>,
        /// A path into results, such as `order.id` or `items[*].id`.
        pub path: Option<String>,
        /// What to show instead. Default `[redacted]`.
        pub with: Option<String>,
    }

    pub struct StubSpec {
        pub url: Given<Matcher>,
        pub method: Option<String>,
        pub status: Option<u16>,
        #[schemars(with = "BTreeMap<String, Scalar>")]
        pub headers: BTreeMap<String, String>,
        /// Text, or a value to send as JSON.
        pub body: Option<Value>,
        /// Fails the request, as a dead network would.
        pub abort: Option<Flag>,
    }

    pub struct CookieSpec {
        pub name: String,
        #[schemars(with = "Scalar")]
        pub value: String,
        /// The site that it belongs to. Default `main`.
        pub site: Option<String>,
        pub domain: Option<String>,
        pub path: Option<String>,
        #[serde(alias = "httpOnly")]
        pub http_only: Option<Flag>,
        pub secure: Option<Flag>,
        /// `Strict`, `Lax` or `None`.
        #[serde(alias = "sameSite")]
        pub same_site: Option<String>,
    }

    pub struct RuleForTools {
        pub level: String,
        pub tools: Given<List<String>>,
    }
}

/// The JSON Schema of scenarios, or of the config.
pub fn schema(for_config: bool) -> Value {
    let mut schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<File>().to_value();
    drop_defaults(&mut schema);
    if let Some(steps) = schema["definitions"]["Step"]["oneOf"].as_array_mut() {
        steps.push(json!({"enum": BARE_STEPS}));
    }
    schema["title"] = if for_config { "webmcp-kit config" } else { "webmcp-kit scenario" }.into();
    match schema["properties"].as_object_mut() {
        Some(keys) if for_config => keys.retain(|key, _| key != "name" && key != "steps"),
        _ => schema["required"] = json!(["steps"]),
    }
    schema
}

/// The derived defaults are all empty, and editors would offer them as values.
fn drop_defaults(schema: &mut Value) {
    match schema {
        Value::Object(keywords) => {
            keywords.shift_remove("default");
            keywords.values_mut().for_each(drop_defaults);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_defaults),
        _ => {}
    }
}
