//! What the injected observer says of a document each time that it settles.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::tool::Tool;

/// A document's state when it last settled.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Survey {
    pub native: bool,
    pub secure: bool,
    /// The page put an object of its own at `modelContext`.
    pub replaced: bool,
    pub origin_keyed: bool,
    /// Why the browser's `getTools()` rejected.
    pub refusal: Option<String>,
    /// What the browser's `getTools()` lists here.
    pub listed: Vec<Listed>,
    /// Tools that only the page's own object lists.
    pub polyfilled: Vec<Tool>,
    pub forms: Vec<Form>,
    pub meta_tokens: Vec<MetaToken>,
    /// The document's own tools in full. They are sent only after the page was restored from the
    /// back/forward cache.
    pub restored_tools: Option<Vec<Tool>>,
    /// What has changed in storage since the last survey.
    pub storage_changes: Vec<StorageChange>,
    /// What it waited for. After any wait, the page may have begun something else.
    pub waited_for: Vec<String>,
    /// In how many milliseconds the next timer fires that is too long for settling to wait for.
    pub long_timer_in: Option<f64>,
}

/// A `<meta http-equiv="origin-trial">`.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MetaToken {
    pub content: String,
    pub in_head: bool,
    /// The origin of the external script that added it, if one did.
    pub added_by: Option<String>,
    /// A script had looked for the API before the token was there.
    pub after_use: bool,
}

/// One place in a page's storage whose value is not what it was.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StorageChange {
    /// Such as `localStorage "cart"` or `IndexedDB`.
    pub place: String,
    /// The new value, where the page can tell it.
    pub value: Option<String>,
    /// All the places that the page had asked for by then.
    #[serde(default, skip_serializing, rename = "read")]
    pub places_read: Vec<String>,
}

/// A tool as the page's own `getTools()` gives it.
#[derive(Debug, Clone, Deserialize)]
pub struct Listed {
    pub name: String,
    pub origin: String,
    pub own: bool,
    /// As JSON text, only where the protocol cannot be trusted with it.
    pub schema: Option<String>,
}

/// A form with a tool attribute, whether or not the browser made a tool of it.
#[derive(Debug, Clone, Deserialize)]
pub struct Form {
    pub position: usize,
    pub name: Option<String>,
    pub description: Option<String>,
    pub autosubmit: bool,
    pub hidden: bool,
    pub fields: Vec<Field>,
}

/// A control of such a form, with what an agent would be told about it.
#[derive(Debug, Clone, Deserialize)]
pub struct Field {
    pub name: String,
    pub label: String,
    pub kind: String,
    pub autocomplete: String,
    pub described: bool,
    pub hidden: bool,
}

/// What a page shows that helps to choose a tool's input.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct PageHints {
    pub fields: Vec<FieldHint>,
    pub links: Vec<Link>,
    /// Its `data-*` attributes, each as its name and its value.
    pub data: Vec<(String, String)>,
    pub cells: Vec<Cell>,
    /// The JSON that its scripts have fetched.
    #[serde(skip)]
    pub fetched: Vec<Value>,
    pub controls: Vec<Control>,
}

/// A text or a `data-*` attribute in one of a page's rows, such as a card or a row of a table.
#[derive(Debug, Clone, Deserialize)]
pub struct Cell {
    /// A number for each row around it, outermost first.
    pub rows: Vec<usize>,
    /// The heading of its column, or the name of its attribute. It may be empty.
    pub name: String,
    pub text: String,
}

/// A field that a person can see, in a form that is a tool.
#[derive(Debug, Clone, Deserialize)]
pub struct Control {
    /// Its `name` attribute.
    pub field: String,
    /// The form's tool.
    pub form: String,
}

/// The values and limits of a field on the page, which suggest a tool's input.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FieldHint {
    /// Its `name`, its id and its label.
    pub names: Vec<String>,
    pub values: Vec<String>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub max_length: Option<usize>,
}

/// A link that opens a page.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Link {
    /// A person can see it, and it opens in the same tab.
    pub clickable: bool,
    /// It has a method or asks for confirmation, as links that act do in Rails, Turbo and htmx.
    #[serde(default, rename = "isMarkedAsAction")]
    pub is_marked_as_action: bool,
    pub url: String,
    pub name: String,
}
