//! What a provider gives back.

use std::time::Duration;

use serde_json::{Value, json};

use crate::model::Tool;

/// A call that the model asks for.
pub struct ModelCall {
    pub id: String,
    pub name: String,
    /// `None` if they are no JSON.
    pub arguments: Option<Value>,
}

/// One reply of the model.
#[derive(Default)]
pub struct ModelReply {
    pub calls: Vec<ModelCall>,
    pub text: String,
    /// The provider's word for why it stopped, if that was before the end.
    pub stopped_early: Option<String>,
    pub tokens: Option<u64>,
}

/// Why there is no reply.
pub struct ProviderError {
    /// `None` if no answer came, or one that could not be read.
    pub status: Option<u16>,
    pub retry_after: Option<Duration>,
    pub message: String,
}

impl ProviderError {
    pub fn without_status(message: String) -> Self {
        Self {
            status: None,
            retry_after: None,
            message,
        }
    }

    /// The message is the provider's own, without the JSON around it, since that may be long.
    pub fn of_answer(status: u16, headers: &reqwest::header::HeaderMap, body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let error = json
            .get("error")
            .or(json.pointer("/0/error"))
            .unwrap_or(&Value::Null);
        let parts = [&error["message"], &error["code"], error]
            .into_iter()
            .filter_map(Value::as_str)
            .collect::<Vec<_>>();
        let written = headers
            .get("retry-after")
            .and_then(|value| value.to_str().ok())
            .unwrap_or_default();
        let until = |date: jiff::Timestamp| {
            date.duration_since(jiff::Timestamp::now())
                .try_into()
                .unwrap_or_default()
        };
        let retry_after = written
            .trim()
            .parse()
            .ok()
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
            .or_else(|| {
                jiff::fmt::rfc2822::parse(written)
                    .ok()
                    .map(|date| date.timestamp())
                    .map(until)
            });
        Self {
            status: Some(status),
            retry_after,
            message: format!(
                "HTTP {status}: {}",
                if parts.is_empty() {
                    body.into()
                } else {
                    parts.join(", ")
                }
            ),
        }
    }
}

/// Providers refuse a tool with no schema.
pub fn schema_for_provider(tool: &Tool) -> Value {
    tool.input_schema
        .clone()
        .unwrap_or(json!({"type": "object", "properties": {}}))
}
