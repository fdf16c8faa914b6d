//! `--verbose`: a log on stderr, with secrets masked and a page's text made inert.

use std::{
    io::{self, Write},
    sync::{Arc, Mutex},
};

use serde_json::json;
use tracing::Level;
use tracing_subscriber::{
    filter::Targets, fmt::time::uptime, layer::SubscriberExt, util::SubscriberInitExt,
};

use crate::{
    report::Lines,
    secrets::{Scrubber, Secret, credentials_in},
};

#[derive(Clone, Default)]
pub struct Log {
    secrets: Arc<Mutex<Vec<Secret>>>,
}

impl Log {
    /// Once logs steps and waits. Twice adds the protocol's messages.
    pub fn start(verbosity: u8) -> Self {
        let log = Self::default();
        if verbosity > 0 {
            let (level, writer) = (
                if verbosity == 1 {
                    Level::DEBUG
                } else {
                    Level::TRACE
                },
                log.clone(),
            );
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

    pub fn hide(&self, secrets: Vec<Secret>) {
        let mut known = self.secrets.lock().expect("logging does not panic");
        for secret in secrets {
            if known.iter().all(|other| other.value != secret.value) {
                known.push(secret);
            }
        }
    }
}

/// `tracing` writes each event whole, in one call.
impl Write for Log {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let mut line = String::from_utf8_lossy(event).trim().to_owned();
        let mut secrets = self.secrets.lock().expect("logging does not panic").clone();
        secrets.extend(
            credentials_in(&json!(line))
                .iter()
                .map(|(_, value)| Secret::new(value, "[secret]")),
        );
        Scrubber::of_secrets(&secrets).text(&mut line);
        let mut lines = Lines::plain();
        lines.line(0, line);
        lines.write_to(io::stderr());
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
