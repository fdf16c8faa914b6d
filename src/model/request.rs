//! A request that a page sent, and how its body reads.

use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::result_view;

/// One request, and how it ended.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    pub method: String,
    pub url: String,
    /// Reports leave it out, since it may hold what a person typed.
    #[serde(skip)]
    pub body: Option<String>,
    pub status: Option<u16>,
    /// The browser's reason, such as `net::ERR_CONNECTION_REFUSED`.
    pub failure: Option<String>,
    /// The browser's type of resource, such as `Fetch` or `Script`.
    pub kind: String,
    pub stubbed: bool,
    /// The harness kept it from a host that the user has not allowed.
    pub blocked: bool,
    /// A loop or a long timer sent it, as a poll does.
    #[serde(skip)]
    pub background: bool,
}

impl Request {
    /// Whether it carries data for a script, and not a page, a picture or a style.
    pub fn is_for_data(&self) -> bool {
        ["Fetch", "XHR"].contains(&self.kind.as_str())
    }

    /// Whether HTTP defines its method as one that changes nothing.
    pub fn has_safe_method(&self) -> bool {
        ["GET", "HEAD", "OPTIONS"].contains(&self.method.as_str())
    }

    /// Whether the page sent it with `sendBeacon` or as a link's `ping`, and so never reads the answer.
    pub fn is_beacon(&self) -> bool {
        self.kind == "Ping"
    }

    /// Whether it asks a server to change something. Polls, beacons and GraphQL queries do not.
    pub fn acts(&self) -> bool {
        let body = self.body.as_deref().and_then(result_view::as_structure);
        let is_query = body.is_some_and(|body| {
            body["query"].as_str().is_some_and(|query| {
                query.trim_start().starts_with("query") || query.trim_start().starts_with('{')
            })
        });
        !(self.has_safe_method() || self.background || self.is_beacon() || is_query)
    }

    /// The body as a value, whether it was sent as JSON, as a form or as text.
    pub fn body_value(&self) -> Option<Value> {
        let body = self.body.as_deref().filter(|body| !body.is_empty())?;
        let is_form =
            body.starts_with("--") || (body.contains('=') && !body.contains(char::is_whitespace));
        let fields = match self.form_fields() {
            Some(fields) if is_form => fields,
            _ => return Some(result_view::as_structure(body).unwrap_or_else(|| body.into())),
        };
        let mut values: IndexMap<String, Vec<String>> = IndexMap::new();
        fields
            .into_iter()
            .for_each(|(name, value)| values.entry(name).or_default().push(value));
        Some(
            values
                .into_iter()
                .map(|(name, mut all)| {
                    (
                        name,
                        if all.len() == 1 {
                            Value::from(all.remove(0))
                        } else {
                            all.into()
                        },
                    )
                })
                .collect(),
        )
    }

    /// A request that the page itself gave up on has not failed.
    pub fn has_failed(&self) -> bool {
        match self.status {
            Some(status) => status >= 400,
            None => self
                .failure
                .as_ref()
                .is_some_and(|cause| !cause.contains("ERR_ABORTED")),
        }
    }

    /// The fields of a body that is a form, whether URL-encoded or multipart. A file stands as its
    /// name.
    pub fn form_fields(&self) -> Option<Vec<(String, String)>> {
        let body = self.body.as_deref().unwrap_or_default();
        if body.trim_start().starts_with(['{', '[']) {
            return None;
        }
        match body.split_once("\r\n") {
            Some((boundary, _)) if body.starts_with("--") => {
                Some(body.split(boundary).filter_map(multipart_field).collect())
            }
            _ => Some(
                url::form_urlencoded::parse(body.as_bytes())
                    .into_owned()
                    .collect(),
            ),
        }
    }

    /// The body as text that is the same from run to run, which a multipart boundary is not.
    pub fn steady_body(&self) -> Option<String> {
        let body = self.body.as_ref().filter(|body| !body.is_empty())?;
        let fields = match self.form_fields() {
            Some(fields) if body.starts_with("--") => fields,
            _ => return Some(body.clone()),
        };
        Some(
            url::form_urlencoded::Serializer::new(String::new())
                .extend_pairs(fields)
                .finish(),
        )
    }
}

fn multipart_field(part: &str) -> Option<(String, String)> {
    let (head, content) = part.split_once("\r\n\r\n")?;
    let parameter = |opening: &str| Some(head.split_once(opening)?.1.split_once('"')?.0);
    let value = parameter("; filename=\"").or(content.strip_suffix("\r\n"))?;
    Some((parameter("; name=\"")?.into(), value.into()))
}

impl fmt::Display for Request {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {} ", self.method, self.url)?;
        match (self.status, &self.failure) {
            _ if self.blocked => out.write_str("(blocked)"),
            (Some(status), _) => write!(out, "({status})"),
            (None, Some(cause)) => write!(out, "({cause})"),
            (None, None) => out.write_str("(no answer)"),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn post(path: &str, body: &str) -> Request {
        Request {
            method: "POST".into(),
            url: format!("http://localhost{path}"),
            body: Some(body.into()),
            ..Request::default()
        }
    }

    #[test]
    fn a_write_acts_and_a_poll_a_beacon_or_a_query_does_not() {
        assert!(
            post("/api/pay", "").acts()
                && post("/graphql", r#"{"query": "mutation { pay }"}"#).acts()
        );
        assert!(
            !post("/graphql", r#"{"query": "query { cart }"}"#).acts()
                && post("/api/parcels/7/track", "").acts()
        );
        assert!(
            !Request {
                background: true,
                ..post("/api/news", "")
            }
            .acts()
        );
    }

    #[test]
    fn a_body_reads_the_same_in_every_encoding() {
        let multipart =
            "--b\r\nContent-Disposition: form-data; name=\"note\"\r\n\r\na b\r\n--b--\r\n";
        for body in ["note=a+b", r#"{"note": "a b"}"#, multipart] {
            assert_eq!(
                post("/", body).body_value(),
                Some(json!({"note": "a b"})),
                "{body}"
            );
        }
    }

    #[test]
    fn a_repeated_field_and_plain_text_lose_nothing() {
        assert_eq!(
            post("/", "a=1&a=2").body_value(),
            Some(json!({"a": ["1", "2"]}))
        );
        assert_eq!(post("/", "a = b").body_value(), Some(json!("a = b")));
    }
}
