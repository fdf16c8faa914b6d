//! `--verbose`: a log on stderr, with secrets masked and a page's text made inert.
//!
//! A protocol message can show a token before anything has shown it to be one. So with `-vv` the
//! lines are held until the runs have ended, and are masked with all that is known by then.

use std::{
    io::{
        Write, {self},
    },
    sync::{Arc, Mutex},
};

use indexmap::IndexSet;
use serde_json::Value;
use tracing::Level;
use tracing_subscriber::{
    filter::Targets, fmt::time::uptime, layer::SubscriberExt, util::SubscriberInitExt,
};

use crate::{
    model::{fields_in, parse_foreign},
    report::Lines,
    secrets::{
        Secret, SecretStore, credentials_in, tokens_in_address, tokens_in_cookie, tokens_in_header,
    },
    system::print_error,
};

/// The writer behind `tracing`. Clones share their lines.
#[derive(Clone)]
pub struct Log {
    secrets: SecretStore,
    /// Also has what only the protocol shows, such as session cookies. Reports must not depend on `-v`,
    /// so these stay out of the command's own store.
    log_secrets: SecretStore,
    buffers_lines: bool,
    unwritten: Arc<Mutex<Vec<String>>>,
}

impl Log {
    /// Once logs steps and waits. Twice adds the protocol's messages.
    pub fn start(verbosity: u8, secrets: SecretStore) -> Self {
        let log = Self {
            secrets,
            log_secrets: SecretStore::default(),
            buffers_lines: verbosity > 1,
            unwritten: Arc::default(),
        };
        if verbosity > 0 {
            let level = if log.buffers_lines {
                Level::TRACE
            } else {
                Level::DEBUG
            };
            let writer = log.clone();
            let lines = tracing_subscriber::fmt::layer()
                .with_timer(uptime())
                .with_target(false)
                .with_level(false)
                .with_writer(move || writer.clone());
            tracing_subscriber::registry()
                .with(lines)
                .with(Targets::new().with_target(env!("CARGO_CRATE_NAME"), level))
                .init();
        }
        log
    }

    pub fn write_held_lines(&self) {
        let held = std::mem::take(&mut *self.unwritten.lock().expect("logging does not panic"));
        self.log_secrets.add(self.secrets.all());
        self.log_secrets
            .add(held.iter().flat_map(|line| secrets_in_log_line(line)));
        for line in held {
            print_error(&self.log_secrets.mask(line).render(|line| {
                let mut lines = Lines::plain();
                lines.line(0, line);
                lines.into_text()
            }));
        }
    }
}

/// `tracing` writes each event whole, in one call.
impl Write for Log {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let line = String::from_utf8_lossy(event).trim().to_owned();
        self.unwritten
            .lock()
            .expect("logging does not panic")
            .push(line);
        if !self.buffers_lines {
            self.write_held_lines();
        }
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The credentials in a line, and in the JSON that it ends with.
fn secrets_in_log_line(line: &str) -> Vec<Secret> {
    let message = line
        .find('{')
        .and_then(|start| parse_foreign::<Value>(&line[start..]).ok());
    let message = message.unwrap_or_else(|| line.into());
    let mut tokens: IndexSet<String> = credentials_in(&message)
        .into_iter()
        .map(|(_, token)| token)
        .collect();
    for (key, field) in fields_in(&message) {
        if let Some(text) = field.as_str() {
            tokens.extend(tokens_in_header(key, text));
            tokens.extend(tokens_in_address(text).into_iter().map(|(_, token)| token));
        } else if ["cookie", "cookies"].contains(&key) {
            for cookie in field
                .as_array()
                .map_or(std::slice::from_ref(field), Vec::as_slice)
            {
                let [name, value] =
                    ["name", "value"].map(|key| cookie[key].as_str().unwrap_or_default());
                tokens.extend(tokens_in_cookie(name, value, cookie["httpOnly"] == true));
            }
        }
    }
    tokens
        .iter()
        .map(|token| Secret::new(token, "[secret]"))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOKEN: &str = "k7Qx92mZpL04vTn8Rw3yBd61";

    fn found(json: &str) -> Vec<String> {
        let line = format!("0.1s ← Network.event {}", json.replace("TOKEN", TOKEN));
        secrets_in_log_line(&line)
            .into_iter()
            .map(|secret| secret.value)
            .collect()
    }

    #[test]
    fn a_token_in_a_result_is_found() {
        assert_eq!(found(r#"{"output": {"access_token": "TOKEN"}}"#), [TOKEN]);
    }

    #[test]
    fn cookies_and_logins_are_found_in_headers_and_in_lists() {
        for json in [
            r#"{"headers": {"Set-Cookie": "sid=TOKEN; Path=/a-path-that-is-long"}}"#,
            r#"{"headers": {"cookie": "theme=dark; sid=TOKEN"}}"#,
            r#"{"headers": {"Authorization": "Bearer TOKEN"}}"#,
            r#"{"cookies": [{"name": "sid", "value": "TOKEN", "domain": "localhost"}]}"#,
        ] {
            assert_eq!(found(json), [TOKEN], "{json}");
        }
    }
}
