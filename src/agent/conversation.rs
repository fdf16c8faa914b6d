//! Asks for a model's next turn, and tells its answer from a provider's failure.

use std::time::Duration;

use tokio::time::{Instant, timeout};
use tracing::debug;

use super::{
    chat_completions::ChatCompletions,
    wire::{ModelCall, ModelReply, ProviderError},
};
use crate::{
    agent::wire::Ending,
    model::{Failure, FailureKind, Fallible, Tool, text},
};

const ANSWER_PATIENCE: Duration = Duration::from_secs(180);
const MAX_TRIES: u32 = 4;
/// Limits by the minute lift well within this. A longer pause is for a day's quota, which no job can wait for.
const LONGEST_PAUSE: Duration = Duration::from_secs(15 * 60);
/// How Groq, Ollama and llama.cpp say that the model's own call was malformed.
const BAD_CALL_SIGNS: [&str; 5] = [
    "tool_use_failed",
    "failed to call a function",
    "error parsing tool call",
    "failed to parse tool call",
    "failed to parse input",
];
const SCHEMA_SIGNS: [&str; 4] = [
    "schema",
    "function.parameters",
    "function_declarations",
    "function.name",
];

/// What the model did with one turn.
pub enum Turn {
    Calls(Vec<ModelCall>),
    Answer(String),
    /// It sent something that could not be read as a call.
    Garbled(String),
}

/// One request of a person, from the prompt to the model's answer.
pub struct Conversation<'a> {
    model: &'a str,
    wire: ChatCompletions<'a>,
    /// `None` while the server has reported no usage.
    pub tokens: Option<u64>,
}

impl<'a> Conversation<'a> {
    pub fn new(model: &'a str, wire: ChatCompletions<'a>) -> Self {
        Self {
            model,
            wire,
            tokens: None,
        }
    }

    pub async fn next_turn(&mut self, tools: &[Tool]) -> Fallible<Turn> {
        let reply = with_retries(self.model, async || self.wire.send(tools).await).await;
        if let Some(used) = reply.as_ref().ok().and_then(|reply| reply.tokens) {
            *self.tokens.get_or_insert(0) += used;
        }
        let turn = turn_of(reply)?;
        if let Turn::Garbled(_) = turn {
            self.wire.add_user_message(
                "Your last call could not be read. \
                 Its arguments must be one JSON object that fits the tool's schema.",
            );
        }
        Ok(turn)
    }

    pub fn reply(&mut self, call: &ModelCall, content: String) {
        self.wire.add_tool_result(call, content);
    }
}

fn turn_of(reply: Result<ModelReply, ProviderError>) -> Fallible<Turn> {
    let reply = match reply {
        Ok(reply) => reply,
        Err(error) if is_bad_call(&error) => return Ok(Turn::Garbled(shown(&error))),
        Err(error) => return Err(failure_of(&error)),
    };
    match reply.ending {
        Ending::CutOff(reason) => Err(no_answer(&format!(
            "its reply was cut off or filtered ({reason})"
        ))),
        Ending::MalformedCall => Ok(Turn::Garbled("MALFORMED_FUNCTION_CALL".into())),
        Ending::Complete if reply.calls.is_empty() => Ok(Turn::Answer(reply.text)),
        Ending::Complete => Ok(Turn::Calls(reply.calls)),
    }
}

async fn with_retries(
    model: &str,
    mut send: impl AsyncFnMut() -> Result<ModelReply, ProviderError>,
) -> Result<ModelReply, ProviderError> {
    let mut tries = 1;
    loop {
        debug!("waiting for the model {model}");
        let silent = || {
            ProviderError::without_status(format!(
                "`{model}` did not answer within {}s",
                ANSWER_PATIENCE.as_secs()
            ))
        };
        let error = match timeout(ANSWER_PATIENCE, send())
            .await
            .unwrap_or_else(|_| Err(silent()))
        {
            Err(error) if tries < MAX_TRIES && may_pass(&error) => error,
            ended => return ended,
        };
        let pause = error
            .retry_after
            .unwrap_or(Duration::from_secs(1 << (tries - 1)));
        if pause > LONGEST_PAUSE {
            let message = format!(
                "{}; it asks for a pause of {}s",
                error.message,
                pause.as_secs()
            );
            return Err(ProviderError { message, ..error });
        }
        // A provider that is busy sends no event when it is free again, so this waits for the time that it named.
        tokio::time::sleep_until(Instant::now() + pause).await;
        tries += 1;
    }
}

/// Whether the same request may succeed a little later.
fn may_pass(error: &ProviderError) -> bool {
    let is_busy = matches!(error.status, Some(408 | 429 | 500..));
    (is_busy || error.is_closed_connection) && !is_bad_call(error)
}

fn has_sign(error: &ProviderError, signs: &[&str]) -> bool {
    signs
        .iter()
        .any(|sign| error.message.to_lowercase().contains(sign))
}

fn is_bad_call(error: &ProviderError) -> bool {
    has_sign(error, &BAD_CALL_SIGNS)
}

/// A long message keeps its end too, since the cause often comes last.
fn shown(error: &ProviderError) -> String {
    let message = text::collapse_whitespace(&error.message);
    if message.len() <= 1200 {
        return message;
    }
    format!(
        "{} … {}",
        &message[..message.floor_char_boundary(600)],
        &message[message.ceil_char_boundary(message.len() - 600)..]
    )
}

/// It ends this run, and leaves the others to go on.
fn no_answer(cause: &str) -> Failure {
    Failure::new(
        FailureKind::Unreachable,
        format!("the model's provider gave no answer: {cause}"),
    )
    .with_help("check --model, --model-url, the key and its rate limit")
}

fn failure_of(error: &ProviderError) -> Failure {
    let mut failure = no_answer(&shown(error));
    match error.status {
        // A provider that refuses the site's own schema has found a fault of the site.
        Some(400 | 422) if has_sign(error, &SCHEMA_SIGNS) => {
            failure = Failure::new(
                FailureKind::Agent,
                format!(
                    "the model's provider refused the site's tools: {}",
                    shown(error)
                ),
            )
            .with_help("`webmcp-kit check` names such schemas under `provider-schema`");
        }
        // Every other run would fail on the same key or name.
        Some(401 | 403 | 404) => failure.kind = FailureKind::Environment,
        _ => {}
    }
    failure
}

#[cfg(test)]
mod tests {

    use serde_json::{Value, json};

    use super::*;
    use crate::agent::wire::Ending;

    fn http(status: u16, body: Value) -> Result<ModelReply, ProviderError> {
        let headers = [("retry-after".parse().unwrap(), "7".parse().unwrap())]
            .into_iter()
            .collect();
        Err(ProviderError::of_answer(
            status,
            &headers,
            &body.to_string(),
        ))
    }

    fn says(text: &str, stopped_early: Option<&str>) -> Result<ModelReply, ProviderError> {
        Ok(ModelReply {
            text: text.into(),
            ending: stopped_early.map_or(Ending::Complete, |reason| Ending::CutOff(reason.into())),
            ..ModelReply::default()
        })
    }

    /// The script's outcomes come from the last to the first.
    async fn turn(mut script: Vec<Result<ModelReply, ProviderError>>) -> Fallible<Turn> {
        turn_of(with_retries("m", async || script.pop().unwrap()).await)
    }

    #[tokio::test(start_paused = true)]
    async fn a_busy_provider_is_asked_again_when_it_said() {
        let began = Instant::now();
        assert!(matches!(
            turn(vec![
                says("Done.", None),
                http(503, json!({})),
                http(429, json!({}))
            ])
            .await,
            Ok(Turn::Answer(_))
        ));
        assert_eq!(began.elapsed().as_secs(), 14);
    }

    #[tokio::test(start_paused = true)]
    async fn what_is_no_answer_ends_only_its_own_run() {
        let busy = (0..MAX_TRIES).map(|_| http(429, json!({}))).collect();
        for script in [
            vec![says("I will", Some("length"))],
            vec![http(200, json!({"error": {"message": "Overloaded"}}))],
            busy,
        ] {
            assert_eq!(
                turn(script).await.err().map(|failure| failure.kind),
                Some(FailureKind::Unreachable)
            );
        }
    }

    #[tokio::test]
    async fn a_bad_call_that_comes_back_as_an_error_is_the_model_s() {
        let groq = http(
            400,
            json!({"error": {"message": "parameters for tool a did not match schema", "code": "tool_use_failed"}}),
        );
        for error in [
            groq,
            http(500, json!({"error": "error parsing tool call: raw='{'"})),
        ] {
            assert!(matches!(turn(vec![error]).await, Ok(Turn::Garbled(_))));
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_pause_in_the_error_s_details_is_waited_out() {
        let body =
            json!([{"error": {"message": "Quota", "details": [{}, {"retryDelay": "90.5s"}]}}]);
        let busy = ProviderError::of_answer(429, &Default::default(), &body.to_string());
        let began = Instant::now();
        assert!(matches!(
            turn(vec![says("", None), Err(busy)]).await,
            Ok(Turn::Answer(_))
        ));
        assert_eq!(began.elapsed().as_secs(), 90);
    }

    #[tokio::test]
    async fn a_gateway_s_error_has_the_provider_s_own_cause() {
        let body = json!({"error": {"message": "Provider returned error", "metadata": {"raw": "Invalid schema for function"}}});
        let failure = turn(vec![http(400, body)]).await.err().unwrap();
        assert_eq!(failure.kind, FailureKind::Agent);
        assert!(failure.message.ends_with("Invalid schema for function"));
    }

    #[test]
    fn a_long_error_keeps_its_cause() {
        assert!(
            shown(&ProviderError::without_status(
                "x".repeat(5000) + " the cause"
            ))
            .ends_with("the cause")
        );
    }
}
