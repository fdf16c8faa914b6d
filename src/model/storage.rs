//! Cookies and local storage, in the layout of Playwright's storage state file.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::json::items_of;

/// What a context holds before its first step, from a file or from a sign-in.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StorageState {
    pub cookies: Vec<Cookie>,
    pub origins: Vec<OriginStorage>,
    /// Whatever else the file holds. None of it can be loaded.
    #[serde(flatten)]
    pub others: BTreeMap<String, Value>,
}

/// A cookie in the form that both Playwright's files and the protocol use.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cookie {
    pub name: String,
    pub value: String,
    pub domain: String,
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires: Option<f64>,
    #[serde(default)]
    pub http_only: bool,
    #[serde(default)]
    pub secure: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub same_site: Option<String>,
    /// The top-level site that a partitioned cookie belongs to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partition_key: Option<Value>,
    #[serde(default, rename = "_crHasCrossSiteAncestor", skip_serializing)]
    pub has_cross_site_ancestor: Option<bool>,
}

/// What one origin has stored, apart from its cookies.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OriginStorage {
    pub origin: String,
    #[serde(default)]
    pub local_storage: Vec<NameValue>,
    /// The session storage and the databases, in the form that `session.js` gives them.
    #[serde(skip)]
    pub session_and_databases: Value,
    /// Whatever else was saved for the origin, such as its private file system. None of it can be loaded.
    #[serde(flatten)]
    pub others: BTreeMap<String, Value>,
}

/// A header, a cookie or an item of storage.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NameValue {
    pub name: String,
    pub value: String,
}

impl OriginStorage {
    /// Every value in its local storage, its session storage and its databases.
    pub fn items(&self) -> Vec<NameValue> {
        let in_session =
            serde_json::from_value(self.session_and_databases["sessionStorage"].clone())
                .unwrap_or_default();
        let stores = items_of(&self.session_and_databases["databases"])
            .iter()
            .flat_map(|database| items_of(&database["stores"]));
        let records = stores
            .flat_map(|store| serde_json::from_value::<Vec<NameValue>>(store["records"].clone()));
        [self.local_storage.clone(), in_session]
            .into_iter()
            .chain(records)
            .flatten()
            .collect()
    }
}
