//! A page's requests: what is in flight, what was sent, and stubs.

use std::collections::{HashMap, HashSet};

use base64::{Engine, prelude::BASE64_STANDARD};
use indexmap::IndexMap;
use serde_json::json;
use tokio::time::Instant;

use super::state::PageState;
use crate::{
    cdp::{Session, commands, events::*, parse},
    model::{Failure, FailureKind, NameValue, Request, Stub, StubResponse, matcher},
};

const MAX_REQUESTS: usize = 100_000;

#[derive(Default)]
pub struct DocumentResponse {
    pub status: Option<u16>,
    pub tokens: Vec<String>,
    pub redirects: Vec<(String, u16)>,
}

struct InFlight {
    frame: String,
    since: Instant,
}

#[derive(Default)]
pub struct Network {
    /// By request id, which a document shares with its loader.
    pub documents: HashMap<String, DocumentResponse>,
    /// Answers everything with an empty page, while storage is being filled.
    pub blank: bool,
    sent: IndexMap<String, Request>,
    in_flight: HashMap<String, InFlight>,
    stubbed: HashSet<String>,
}

impl Network {
    pub fn requests(&self) -> Vec<Request> {
        self.sent
            .iter()
            .map(|(id, request)| Request { stubbed: self.stubbed.contains(id), ..request.clone() })
            .collect()
    }

    pub fn newest_in_flight(&self) -> Option<Instant> {
        self.in_flight.values().map(|request| request.since).max()
    }

    /// A document's requests end with it, and no event says so.
    pub fn forget_frame(&mut self, frame: &str, new_loader: Option<&str>) {
        self.in_flight.retain(|id, request| request.frame != frame || Some(id.as_str()) == new_loader);
    }

    pub fn intercept(&mut self, session: &Session, stubs: &[Stub], paused: RequestPaused) {
        let RequestPaused { request_id, network_id, request } = paused;
        let preflight_for = header(&request.headers, "access-control-request-method");
        let method = preflight_for.unwrap_or(&request.method);
        let stub = stubs.iter().find(|stub| {
            matcher::matches_url(&stub.url, &request.url)
                && stub.method.as_ref().is_none_or(|wanted| wanted.eq_ignore_ascii_case(method))
        });
        if stub.is_none() && !self.blank {
            return session.post(commands::ContinueRequest { request_id });
        }
        self.stubbed.insert(network_id);
        let html = NameValue { name: "content-type".into(), value: "text/html".into() };
        let empty = StubResponse { status: 200, headers: vec![html], body: String::new() };
        let response = if self.blank || preflight_for.is_some() {
            Some(&empty)
        } else {
            stub.and_then(|stub| stub.response.as_ref())
        };
        let Some(response) = response else {
            return session.post(commands::FailRequest { request_id, error_reason: "Failed" });
        };
        // A stub stands in for a backend that lets the page in.
        let cross_origin = [
            ("access-control-allow-origin", header(&request.headers, "origin")),
            ("access-control-allow-credentials", Some("true")),
            ("access-control-allow-methods", preflight_for),
            ("access-control-allow-headers", header(&request.headers, "access-control-request-headers")),
        ];
        let mut headers = response.headers.clone();
        for (name, value) in cross_origin {
            if let Some(value) = value.filter(|_| !headers.iter().any(|given| given.name.eq_ignore_ascii_case(name))) {
                headers.push(NameValue { name: name.into(), value: value.into() });
            }
        }
        session.post(commands::FulfillRequest {
            request_id,
            response_code: response.status.into(),
            response_headers: json!(headers),
            body: BASE64_STANDARD.encode(&response.body),
        });
    }
}

impl PageState {
    pub fn network_event(&mut self, event: &str, params: &str) -> serde_json::Result<()> {
        match event {
            "requestWillBeSent" => self.request_sent(parse(params)?),
            "responseReceived" => {
                let ResponseReceived { request_id, r#type, response } = parse(params)?;
                if let Some(request) = self.network.sent.get_mut(&request_id) {
                    request.status = Some(response.status);
                }
                if r#type == "Document" {
                    let tokens =
                        header(&response.headers, "origin-trial").into_iter().flat_map(|list| list.split([',', '\n']));
                    let document = self.network.documents.entry(request_id).or_default();
                    document.status = Some(response.status);
                    document.tokens = tokens.map(|token| token.trim().trim_matches(['"', '\'']).into()).collect();
                }
            }
            "loadingFinished" | "loadingFailed" => {
                self.network.in_flight.remove(&parse::<RequestEvent>(params)?.request_id);
            }
            "webSocketCreated" => {
                let RequestEvent { request_id, url } = parse(params)?;
                self.network.sent.insert(
                    request_id,
                    Request { method: "GET".into(), url, body: None, status: None, stubbed: false },
                );
            }
            _ => {}
        }
        Ok(())
    }

    fn request_sent(&mut self, sent: RequestSent) {
        let RequestSent { request_id, frame_id, r#type, request, redirect_response } = sent;
        let is_browsers_own = r#type == "Preflight" || (r#type == "Other" && request.url.ends_with("/favicon.ico"));
        if is_browsers_own || !request.url.starts_with("http") {
            return;
        }
        let network = &mut self.network;
        if network.sent.len() >= MAX_REQUESTS {
            let message = format!("the page sent more than {MAX_REQUESTS} requests, which is the limit");
            return self.fail(Failure::new(FailureKind::OverLimit, message));
        }
        // A redirect reuses the id, so the hop before it moves to an id of its own.
        if let Some(redirect) = redirect_response
            && let Some(hop) = network.sent.shift_remove(&request_id)
        {
            if r#type == "Document" {
                network
                    .documents
                    .entry(request_id.clone())
                    .or_default()
                    .redirects
                    .push((hop.url.clone(), redirect.status));
            }
            network.sent.insert(
                format!("{request_id}/{}", network.sent.len()),
                Request { status: Some(redirect.status), ..hop },
            );
        }
        // Streams and beacons have no end that matters to the page.
        if !["EventSource", "Media", "Ping", "Prefetch"].contains(&r#type.as_str()) {
            network.in_flight.insert(request_id.clone(), InFlight { frame: frame_id, since: Instant::now() });
            self.activity += 1;
        }
        let RequestInfo { url, method, post_data, .. } = request;
        if !["GET", "HEAD", "OPTIONS"].contains(&method.as_str()) {
            self.calls.note_write(format!("sent {method} {url}"));
        }
        network.sent.insert(request_id, Request { method, url, body: post_data, status: None, stubbed: false });
    }
}
