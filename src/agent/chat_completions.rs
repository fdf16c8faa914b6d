//! OpenAI's chat protocol, which most providers and local servers speak.

use serde_json::{Value, json};
use url::Url;

use super::wire::{ModelCall, ModelReply, ProviderError, schema_for_provider};
use crate::{
    agent::wire::Ending,
    model::{Tool, items_of},
    system::root_cause,
};

/// The parts of a model's turn that a provider wants back. Gemini keeps a thought's signature in
/// `extra_content`, and some providers require their own `reasoning_content`, which others refuse.
const RETURNED_KEYS: [&str; 6] = [
    "role",
    "content",
    "tool_calls",
    "extra_content",
    "reasoning_content",
    "reasoning_details",
];

/// A server, and how to address it.
pub struct ChatServer {
    pub client: reqwest::Client,
    pub url: Url,
    pub key: String,
    pub model: String,
}

/// The address of the endpoint under a base, whose query stays at the end.
pub fn completions_url(base: &Url) -> Url {
    let mut url = base.clone();
    url.set_path(&format!(
        "{}/chat/completions",
        base.path()
            .trim_end_matches('/')
            .trim_end_matches("/chat/completions")
    ));
    url
}

/// One conversation with such a server.
pub struct ChatCompletions<'a> {
    server: &'a ChatServer,
    messages: Vec<Value>,
}

impl<'a> ChatCompletions<'a> {
    pub fn new(server: &'a ChatServer, instructions: &str) -> Self {
        Self {
            server,
            messages: vec![json!({"role": "system", "content": instructions})],
        }
    }

    async fn post(&self, tools: &[Tool]) -> Result<Value, ProviderError> {
        let ChatServer {
            client,
            url,
            key,
            model,
        } = self.server;
        let mut body = json!({"model": model, "messages": self.messages});
        if !tools.is_empty() {
            let function = |tool: &Tool| {
                json!({"type": "function", "function": {
                    "name": tool.agent.name,
                    "description": tool.agent.description,
                    "parameters": schema_for_provider(tool),
                }})
            };
            body["tools"] = tools.iter().map(function).collect();
        }
        let lost = |error: reqwest::Error| ProviderError {
            // A server that took the request and then hung up may answer the next one. One that cannot be reached will not.
            is_closed_connection: !error.is_connect(),
            ..ProviderError::without_status(root_cause(&error))
        };
        let answer = client
            .post(url.clone())
            .bearer_auth(key)
            .header("content-type", "application/json")
            .body(body.to_string())
            .send()
            .await
            .map_err(lost)?;
        let (status, headers) = (answer.status().as_u16(), answer.headers().clone());
        let text = answer.text().await.map_err(lost)?;
        let json: Value = serde_json::from_str(&text).unwrap_or_default();
        // Some gateways send an error with status 200.
        let choice = &json["choices"][0];
        let is_reply = status < 300
            && json["error"].is_null()
            && choice["error"].is_null()
            && (choice["message"].is_object() || choice["finish_reason"].is_string());
        if is_reply {
            Ok(json)
        } else {
            Err(ProviderError::of_answer(status, &headers, &text))
        }
    }

    pub fn add_user_message(&mut self, text: &str) {
        self.messages.push(json!({"role": "user", "content": text}));
    }

    pub fn add_tool_result(&mut self, call: &ModelCall, text: String) {
        self.messages
            .push(json!({"role": "tool", "tool_call_id": call.id, "content": text}));
    }

    /// A reply with calls becomes part of the conversation.
    pub async fn send(&mut self, tools: &[Tool]) -> Result<ModelReply, ProviderError> {
        let answer = self.post(tools).await?;
        let (choice, message) = (&answer["choices"][0], &answer["choices"][0]["message"]);
        let calls: Vec<ModelCall> = items_of(&message["tool_calls"])
            .iter()
            .enumerate()
            .map(|(position, call)| {
                read_call(call, format!("call_{}_{position}", self.messages.len()))
            })
            .collect();
        if !calls.is_empty() {
            self.messages.push(turn_to_return(message, &calls));
        }
        Ok(ModelReply {
            calls,
            text: text_of(message),
            ending: ending_of(choice),
            tokens: answer["usage"]["total_tokens"].as_u64(),
        })
    }
}

/// OpenAI puts the words with which a model declines in `refusal`, and leaves `content` empty.
fn text_of(message: &Value) -> String {
    let parts = items_of(&message["content"])
        .iter()
        .flat_map(|part| [&part["text"], &part["refusal"]]);
    [&message["content"], &message["refusal"]]
        .into_iter()
        .chain(parts)
        .filter_map(Value::as_str)
        .collect()
}

/// A gateway may give a reason of its own, and the provider's in `native_finish_reason`.
fn ending_of(choice: &Value) -> Ending {
    let [reason, native] = ["finish_reason", "native_finish_reason"]
        .map(|key| choice[key].as_str().unwrap_or_default());
    if [reason, native]
        .iter()
        .any(|given| given.to_uppercase().contains("MALFORMED_FUNCTION_CALL"))
    {
        Ending::MalformedCall
    } else if ["length", "content_filter", "error"].contains(&reason) {
        Ending::CutOff(reason.into())
    } else {
        Ending::Complete
    }
}

/// For a tool with no parameters, providers send `""`, `null` or nothing.
fn read_call(call: &Value, spare_id: String) -> ModelCall {
    let arguments = match &call["function"]["arguments"] {
        Value::String(text) if !text.trim().is_empty() => serde_json::from_str(text).ok(),
        Value::Object(fields) => Some(fields.clone().into()),
        _ => Some(Value::Null),
    };
    ModelCall {
        id: call["id"]
            .as_str()
            .filter(|id| !id.is_empty())
            .map_or(spare_id, String::from),
        name: call["function"]["name"].as_str().unwrap_or_default().into(),
        arguments: arguments.map(|arguments: Value| {
            if arguments.is_null() {
                json!({})
            } else {
                arguments
            }
        }),
    }
}

/// A provider would refuse its own turn if the arguments in it were no JSON.
fn turn_to_return(message: &Value, calls: &[ModelCall]) -> Value {
    let mut turn: Value = RETURNED_KEYS
        .into_iter()
        .filter_map(|key| {
            Some((
                key,
                message
                    .get(key)
                    .filter(|value| !value.is_null() || key == "content")?
                    .clone(),
            ))
        })
        .collect();
    turn["role"] = "assistant".into();
    for (position, call) in calls.iter().enumerate() {
        turn["tool_calls"][position]["id"] = call.id.as_str().into();
        turn["tool_calls"][position]["function"]["arguments"] = call
            .arguments
            .clone()
            .unwrap_or(json!({}))
            .to_string()
            .into();
    }
    turn
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_stays_at_the_end_of_the_address() {
        let base = Url::parse("https://azure.example/deployments/a?api-version=1").unwrap();
        assert_eq!(
            completions_url(&base).as_str(),
            "https://azure.example/deployments/a/chat/completions?api-version=1"
        );
    }

    #[test]
    fn absent_arguments_are_empty_and_broken_ones_are_not() {
        let read = |arguments: Value| {
            read_call(
                &json!({"function": {"name": "a", "arguments": arguments}}),
                String::new(),
            )
            .arguments
        };
        assert_eq!(
            [json!(""), json!(null), json!("null"), json!("{\"a\":")].map(read),
            [Some(json!({})), Some(json!({})), Some(json!({})), None]
        );
    }

    #[test]
    fn a_turn_goes_back_with_its_signature_and_without_its_reasoning() {
        let call = json!({"id": "c", "function": {"name": "a", "arguments": ""}, "extra_content": {"google": {"thought_signature": "s"}}});
        let turn = turn_to_return(
            &json!({"reasoning": "Hm.", "tool_calls": [call]}),
            &[read_call(&call, String::new())],
        );
        assert_eq!(
            turn["tool_calls"][0]["extra_content"],
            call["extra_content"]
        );
        assert!(!turn.to_string().contains("Hm."));
    }
}
