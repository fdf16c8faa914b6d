//! The providers that have a protocol of their own, through the genai library.

use async_trait::async_trait;
use genai::{
    Client, ServiceTarget,
    chat::{self, ChatMessage, ChatRequest, StopReason},
    webc,
};
use serde_json::{Value, json};

use super::wire::{ModelCall, ModelReply, ProviderError, Wire, schema_for_provider};
use crate::{model::Tool, system::root_cause};

/// One conversation through the library.
pub struct Library<'a> {
    client: &'a Client,
    target: &'a ServiceTarget,
    messages: Vec<ChatMessage>,
}

impl<'a> Library<'a> {
    pub fn new(client: &'a Client, target: &'a ServiceTarget, instructions: &str) -> Self {
        Self {
            client,
            target,
            messages: vec![ChatMessage::system(instructions)],
        }
    }
}

#[async_trait(?Send)]
impl Wire for Library<'_> {
    fn add_user_message(&mut self, text: &str) {
        self.messages.push(ChatMessage::user(text));
    }

    fn add_tool_result(&mut self, call: &ModelCall, text: String) {
        let asked = chat::ToolCall {
            call_id: call.id.clone(),
            fn_name: call.name.clone(),
            fn_arguments: Value::Null,
            thought_signatures: None,
        };
        self.messages
            .push(chat::ToolResponse::from_tool_call(&asked, text).into());
    }

    async fn send(&mut self, tools: &[Tool]) -> Result<ModelReply, ProviderError> {
        let mut request = ChatRequest::new(self.messages.clone());
        if !tools.is_empty() {
            request = request.with_tools(tools.iter().map(|tool| {
                chat::Tool::new(tool.agent.name.as_str())
                    .with_description(&tool.agent.description)
                    .with_schema(schema_for_provider(tool))
            }));
        }
        let response = self
            .client
            .exec_chat(self.target.clone(), request, None)
            .await
            .map_err(explain)?;
        let call = |call: &chat::ToolCall| ModelCall {
            id: call.call_id.clone(),
            name: call.fn_name.clone(),
            arguments: Some(if call.fn_arguments.is_null() || call.fn_arguments == "" {
                json!({})
            } else {
                call.fn_arguments.clone()
            }),
        };
        let reply = ModelReply {
            calls: response.tool_calls().into_iter().map(call).collect(),
            text: response.first_text().unwrap_or_default().into(),
            stopped_early: match &response.stop_reason {
                Some(StopReason::MaxTokens(reason) | StopReason::ContentFilter(reason)) => {
                    Some(reason.clone())
                }
                _ => None,
            },
            tokens: response
                .usage
                .total_tokens
                .and_then(|used| used.try_into().ok()),
        };
        self.messages
            .extend(response.into_assistant_message_for_tool_use());
        Ok(reply)
    }
}

fn explain(error: genai::Error) -> ProviderError {
    match error {
        genai::Error::WebModelCall {
            webc_error:
                webc::Error::ResponseFailedStatus {
                    status,
                    body,
                    headers,
                },
            ..
        } => ProviderError::of_answer(status.as_u16(), &headers, &body),
        genai::Error::WebModelCall {
            webc_error: webc::Error::Reqwest(error),
            ..
        } => ProviderError::without_status(root_cause(&error)),
        other => ProviderError::without_status(other.to_string()),
    }
}
