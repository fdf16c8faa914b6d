//! What a provider gives back.

use std::time::Duration;

use serde_json::{Value, json};

use crate::model::{Tool, items_of, result_view::as_text};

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
    pub ending: Ending,
    pub tokens: Option<u64>,
}

/// Why a reply ended.
#[derive(Default)]
pub enum Ending {
    #[default]
    Complete,
    /// The model wrote a call that the provider could not read.
    MalformedCall,
    /// The provider stopped the model, and this is its word for why.
    CutOff(String),
}

/// Why there is no reply.
pub struct ProviderError {
    /// `None` if no answer came, or one that could not be read.
    pub status: Option<u16>,
    pub is_closed_connection: bool,
    pub retry_after: Option<Duration>,
    pub message: String,
}

impl ProviderError {
    pub fn without_status(message: String) -> Self {
        Self {
            status: None,
            is_closed_connection: false,
            retry_after: None,
            message,
        }
    }

    /// The message is the provider's own, without the JSON around it, since that may be long.
    pub fn of_answer(status: u16, headers: &reqwest::header::HeaderMap, body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let places = ["/error", "/0/error", "/choices/0/error"];
        let error = places
            .into_iter()
            .find_map(|place| json.pointer(place))
            .unwrap_or(&Value::Null);
        // OpenRouter's own message says only that a provider failed. That provider's is in `metadata.raw`.
        let raw = &error["metadata"]["raw"];
        let mut parts: Vec<String> = [&error["message"], &error["code"], error]
            .into_iter()
            .filter_map(|part| part.as_str().map(String::from))
            .collect();
        if !raw.is_null() {
            parts.push(as_text(raw).into());
        }
        Self {
            status: Some(status),
            is_closed_connection: false,
            retry_after: pause_in_headers(headers).or_else(|| pause_in_details(error)),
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

/// `Retry-After` holds seconds or a date.
fn pause_in_headers(headers: &reqwest::header::HeaderMap) -> Option<Duration> {
    let written = headers.get("retry-after")?.to_str().ok()?.trim();
    if let Ok(seconds) = written.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let date = jiff::fmt::rfc2822::parse(written).ok()?.timestamp();
    Some(
        date.duration_since(jiff::Timestamp::now())
            .try_into()
            .unwrap_or_default(),
    )
}

/// Gemini writes `"retryDelay": "37.5s"` among an error's details.
fn pause_in_details(error: &Value) -> Option<Duration> {
    let written = items_of(&error["details"])
        .iter()
        .find_map(|detail| detail["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(written.strip_suffix('s')?.parse().ok()?).ok()
}

/// Providers refuse a tool with no schema.
pub fn schema_for_provider(tool: &Tool) -> Value {
    tool.input_schema
        .clone()
        .unwrap_or(json!({"type": "object", "properties": {}}))
}
