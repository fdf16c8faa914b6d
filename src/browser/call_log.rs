//! Pairs the browser's answers with the calls that the harness is waiting for.

use std::collections::HashMap;

use serde_json::Value;

use crate::{
    cdp::events::{ToolInvoked, ToolResponded},
    model::{CallEnd, parse_foreign},
};

pub struct BegunCall {
    pub frame: String,
    pub tab: String,
    pub document: Option<usize>,
}

pub struct Response {
    pub end: CallEnd,
    /// How many documents there were when it came.
    pub documents: usize,
}

/// Pairs the calls that were begun with the answers that the browser sends.
#[derive(Default)]
pub struct CallLog {
    pub begun: HashMap<String, BegunCall>,
    /// A response can come before the reply that gives its id, so all are kept while a call is
    /// open.
    pub responses: HashMap<String, Response>,
    pub open: usize,
    /// Those that began since the harness last made a call.
    pub invocations: Vec<ToolInvoked>,
    pub polyfilled_calls: usize,
}

impl CallLog {
    pub fn invoked(&mut self, invocation: ToolInvoked) {
        if self.open > 0 {
            self.invocations.push(invocation);
        }
    }

    pub fn responded(&mut self, response: ToolResponded, documents: usize) {
        let end = match response.status.as_str() {
            "Completed" => CallEnd::Returned(reparsed(response.output)),
            "Canceled" => CallEnd::Canceled,
            _ => CallEnd::Threw(
                response
                    .exception
                    .map_or(response.error_text, |exception| exception.text()),
            ),
        };
        self.end(response.invocation_id, end, documents);
    }

    /// A tool that navigates and returns is answered twice. The first answer is its own.
    pub fn end(&mut self, id: String, end: CallEnd, documents: usize) {
        if self.open > 0 {
            self.responses
                .entry(id)
                .or_insert(Response { end, documents });
        }
    }
}

/// The browser fails to parse a result whose JSON is all Latin-1 and not ASCII, and passes on its
/// text.
pub fn reparsed(output: Value) -> Value {
    let is_affected =
        |text: &&str| !text.is_ascii() && text.chars().all(|letter| letter <= '\u{FF}');
    output
        .as_str()
        .filter(is_affected)
        .and_then(|json| parse_foreign(json).ok())
        .unwrap_or(output)
}
