//! The fields of the events that the harness follows.

use std::collections::HashMap;

use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::shapes::shapes;

shapes! {
    RemoteObject { r#type: String, value: Value, description: Option<String>, object_id: Option<String> }
    ExceptionDetails {
        exception_id: u64, text: String, url: Option<String>, line_number: usize, column_number: usize, exception: Option<RemoteObject>,
        execution_context_id: i64, stack_trace: StackTrace
    }
    StackTrace { call_frames: Vec<CallFrame> }
    CallFrame { url: String, line_number: usize, column_number: usize }
    ExceptionThrown { exception_details: ExceptionDetails }
    ExceptionRevoked { exception_id: u64 }
    ConsoleCalled { r#type: String, args: Vec<RemoteObject> }
    BindingCalled { payload: String, execution_context_id: i64 }
    ContextDestroyed { execution_context_id: i64 }
    ContextCreated { context: ContextInfo }
    ContextInfo { id: i64, origin: String, aux_data: ContextOwner }
    ContextOwner { is_default: bool, frame_id: String }

    FrameNavigated { frame: FrameInfo, r#type: String }
    FileChooser { backend_node_id: i64 }
    FrameInfo { id: String, parent_id: Option<String>, loader_id: String, url: String, url_fragment: String, unreachable_url: Option<String> }
    FrameEvent {
        frame_id: String, parent_frame_id: Option<String>, reason: String, url: String, disposition: String, navigation_type: String
    }
    DialogOpening { r#type: String, message: String, default_prompt: String }
    Download { suggested_filename: String }

    Attached { session_id: String, target_info: TargetInfo }
    TargetInfo { target_id: String, r#type: String, parent_frame_id: Option<String>, browser_context_id: String }

    RequestSent {
        request_id: String, frame_id: String, r#type: String, request: RequestInfo, redirect_response: Option<ResponseInfo>
    }
    SentHeaders { headers: HashMap<String, String> }
    RequestPaused { request_id: String, network_id: String, request: RequestInfo }
    RequestInfo { url: String, method: String, post_data_entries: Vec<BodyPart>, headers: HashMap<String, String> }
    BodyPart { bytes: String }
    ResponseReceived { request_id: String, r#type: String, response: ResponseInfo }
    ResponseInfo { status: u16, headers: HashMap<String, String> }
    RequestEvent { request_id: String, url: String, error_text: Option<String>, blocked_reason: Option<String> }

    ToolsChanged { tools: Vec<ToolInfo> }
    ToolInfo {
        name: String, description: String, input_schema: Option<Value>, annotations: Annotations, frame_id: String,
        backend_node_id: Option<i64>, tool_id: Option<Value>, output_schema: Option<Value>
    }
    Annotations { read_only: bool, consequential: bool, untrusted_content: bool, autosubmit: bool, debugging: bool }
    ToolInvoked { invocation_id: String, frame_id: String, tool_name: String, tool_id: Option<Value> }
    IssueAdded { issue: Issue }
    Issue { details: HashMap<String, Value> }
    ToolResponded { invocation_id: String, status: String, output: Value, error_text: String, exception: Option<RemoteObject> }
}

/// A script that the debugger has seen.
#[derive(Debug, Clone, Default, serde::Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ScriptParsed {
    pub script_id: String,
    pub url: String,
    pub hash: String,
    pub start_line: usize,
    #[serde(rename = "sourceMapURL")]
    pub source_map_url: String,
}

impl RemoteObject {
    /// The value in words, without the stack that an error's description carries.
    pub fn text(&self) -> String {
        match (&self.description, &self.value) {
            (Some(description), _) => description
                .split("\n    at ")
                .next()
                .unwrap_or_default()
                .into(),
            (None, Value::String(text)) => text.clone(),
            (None, Value::Null) if self.r#type == "undefined" => "undefined".into(),
            (None, value) => value.to_string(),
        }
    }
}

impl RequestInfo {
    pub fn body(&self) -> Option<String> {
        use base64::Engine;
        let parts = self
            .post_data_entries
            .iter()
            .filter_map(|part| BASE64_STANDARD.decode(&part.bytes).ok());
        let bytes: Vec<u8> = parts.flatten().collect();
        (!bytes.is_empty()).then(|| String::from_utf8_lossy(&bytes).into())
    }
}

impl ExceptionDetails {
    pub fn message(&self) -> String {
        self.exception
            .as_ref()
            .map_or_else(|| self.text.clone(), RemoteObject::text)
    }
}

/// Header names come in whatever case the server or the page used.
pub fn header<'a>(headers: &'a HashMap<String, String>, name: &str) -> Option<&'a str> {
    headers
        .iter()
        .find(|(key, _)| key.eq_ignore_ascii_case(name))
        .map(|(_, value)| value.as_str())
}
