//! A request that a page sent, and how its body reads.

use std::fmt;

use serde::{Deserialize, Serialize};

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
}

impl Request {
    /// Whether it carries data for a script, and not a page, a picture or a style.
    pub fn is_for_data(&self) -> bool {
        ["Fetch", "XHR"].contains(&self.kind.as_str())
    }

    pub fn only_reads(&self) -> bool {
        ["GET", "HEAD", "OPTIONS"].contains(&self.method.as_str())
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
        match body.split_once("\r\n").filter(|_| body.starts_with("--")) {
            Some((boundary, _)) => Some(body.split(boundary).filter_map(multipart_field).collect()),
            None => Some(
                url::form_urlencoded::parse(body.as_bytes())
                    .into_owned()
                    .collect(),
            ),
        }
    }

    /// The body as text that is the same from run to run, which a multipart boundary is not.
    pub fn steady_body(&self) -> Option<String> {
        let body = self.body.as_ref().filter(|body| !body.is_empty())?;
        let Some(fields) = self.form_fields().filter(|_| body.starts_with("--")) else {
            return Some(body.clone());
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
