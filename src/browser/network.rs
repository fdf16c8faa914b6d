//! Follows a page's requests: each is recorded once, whichever frame, tab or worker sends it.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    time::Duration,
};

use tokio::time::Instant;

use crate::{
    cdp::events::{RequestEvent, RequestSent, ResponseReceived, header},
    driver::{Wait, WriteGuard},
    model::Request,
};

/// A request that nobody is known to wait for is taken for a long poll after this long.
pub const BRIEF_WAIT: Duration = Duration::from_secs(2);
/// A page that polls makes any number of requests, and its last ones hold its data.
const MAX_READ_RESPONSES: usize = 10;
/// These have no end that matters to the page.
const ENDLESS_KINDS: [&str; 4] = ["EventSource", "Media", "Ping", "Prefetch"];

/// What the network told of a document before it was shown.
#[derive(Default)]
pub struct DocumentResponse {
    pub status: Option<u16>,
    pub tokens: Vec<String>,
    pub redirects: Vec<(String, u16)>,
}

/// Who began a request, which decides how long it is waited for.
#[derive(Clone, Copy, PartialEq)]
pub enum Initiator {
    PageLoad,
    Action,
    /// A loop or a long timer.
    Background,
}

struct InFlight {
    frame: String,
    url: String,
    since: Instant,
    /// The least patient kind of wait that lasts until this request ends.
    awaited_by: Option<Wait>,
    /// Its position among the recorded requests, until its twin has been seen.
    unpaired: Option<usize>,
    from_service_worker: bool,
}

/// What interception learnt of a request. That can come before or after the request is announced.
#[derive(Default)]
pub struct Intercepted {
    pub body: Option<String>,
    pub stubbed: bool,
    pub blocked: bool,
}

/// The requests that are under way, by which settling knows what to wait for.
#[derive(Default)]
pub struct Network {
    /// By request id, which a document shares with its loader.
    pub documents: HashMap<String, DocumentResponse>,
    /// Answers everything with an empty page, while storage is being filled.
    pub blank: bool,
    pub guard: Option<WriteGuard>,
    /// The position of each id among the recorded requests.
    positions: HashMap<String, usize>,
    in_flight: HashMap<String, InFlight>,
    early: HashMap<String, Intercepted>,
    /// Addresses whose requests outlasted a step. A long poll asks for the same one again.
    long_polls: HashSet<String>,
}

fn without_query(url: &str) -> &str {
    url.split('?').next().unwrap_or(url)
}

impl Network {
    /// Each request that is still waited for, with the moment at which that ends.
    pub fn awaited(&self, wait: Wait, limit: Instant) -> impl Iterator<Item = (Instant, String)> {
        self.in_flight.values().map(move |request| {
            let is_needed = request.awaited_by.is_some_and(|least| wait >= least);
            (
                if is_needed {
                    limit + BRIEF_WAIT
                } else {
                    request.since + BRIEF_WAIT
                },
                format!("the request for {}", request.url),
            )
        })
    }

    /// The ids of the last requests that fetched data, oldest first.
    pub fn latest_data_requests(&self, requests: &[Request]) -> Vec<String> {
        let has_data = |request: &Request| {
            request.is_for_data() && !request.acts() && request.status == Some(200)
        };
        let by_position: BTreeMap<usize, &String> = self
            .positions
            .iter()
            .map(|(id, position)| (*position, id))
            .collect();
        let fetched = by_position
            .into_iter()
            .filter(|(position, _)| has_data(&requests[*position]));
        let mut ids: Vec<String> = fetched
            .rev()
            .take(MAX_READ_RESPONSES)
            .map(|(_, id)| id.clone())
            .collect();
        ids.reverse();
        ids
    }

    pub fn abandon(&mut self) {
        self.long_polls.extend(
            self.in_flight
                .drain()
                .map(|(_, request)| without_query(&request.url).to_owned()),
        );
    }

    /// A document's requests end with it, and no event says so.
    pub fn forget_frame(&mut self, frame: &str, new_loader: Option<&str>) {
        self.in_flight
            .retain(|id, request| request.frame != frame || Some(id.as_str()) == new_loader);
    }

    pub fn intercepted(&mut self, requests: &mut [Request], id: String, learnt: Intercepted) {
        match self.positions.get(&id) {
            Some(position) => apply(learnt, &mut requests[*position]),
            None => drop(self.early.insert(id, learnt)),
        }
    }

    /// Says whether it is work that could lead to more.
    pub fn sent(
        &mut self,
        requests: &mut Vec<Request>,
        sent: RequestSent,
        initiator: Initiator,
        from_service_worker: bool,
    ) -> bool {
        let RequestSent {
            request_id: id,
            frame_id: frame,
            r#type: kind,
            request,
            redirect_response,
        } = sent;
        if kind == "Preflight"
            || (kind == "Other" && request.url.ends_with("/favicon.ico"))
            || request.url.starts_with("data:")
        {
            return false;
        }
        if let Some((redirect, position)) = redirect_response.zip(self.positions.get(&id)) {
            let hop = &mut requests[*position];
            hop.status = Some(redirect.status);
            if kind == "Document" {
                self.documents
                    .entry(id.clone())
                    .or_default()
                    .redirects
                    .push((hop.url.clone(), redirect.status));
            }
        }
        let record = Request {
            body: request.body(),
            method: request.method,
            url: request.url,
            kind,
            background: initiator == Initiator::Background,
            ..Request::default()
        };
        let is_awaited = !ENDLESS_KINDS.contains(&record.kind.as_str())
            && initiator != Initiator::Background
            && !self.long_polls.contains(without_query(&record.url));
        let mut flight = InFlight {
            frame,
            url: record.url.clone(),
            since: Instant::now(),
            awaited_by: awaited_by(&record, &id, initiator),
            unpaired: None,
            from_service_worker,
        };
        if record.url.starts_with("http") {
            let twin = self.take_twin(requests, &record, from_service_worker);
            let position = twin.unwrap_or(requests.len());
            if twin.is_none() {
                flight.unpaired = Some(position);
                requests.push(record);
            }
            self.positions.insert(id.clone(), position);
            apply(
                self.early.remove(&id).unwrap_or_default(),
                &mut requests[position],
            );
        }
        if is_awaited {
            self.in_flight.insert(id, flight);
        }
        is_awaited
    }

    /// A service worker that passes a page's request on sends it again. The two are one request.
    fn take_twin(
        &mut self,
        requests: &[Request],
        request: &Request,
        from_service_worker: bool,
    ) -> Option<usize> {
        let mut others = self.in_flight.values_mut().filter(|other| {
            other.from_service_worker != from_service_worker && other.url == request.url
        });
        others.find_map(|other| {
            other
                .unpaired
                .take_if(|position| requests[*position].method == request.method)
        })
    }

    pub fn answered(&mut self, requests: &mut [Request], received: ResponseReceived) {
        let ResponseReceived {
            request_id,
            r#type,
            response,
        } = received;
        if let Some(position) = self.positions.get(&request_id) {
            requests[*position].status = Some(response.status);
        }
        // Its body may be a stream that never ends. What the page reads of it is waited for in the
        // page.
        if let Some(request) = self.in_flight.get_mut(&request_id) {
            request.awaited_by = match request.awaited_by {
                Some(Wait::ForAction) => Some(Wait::Thorough),
                _ => None,
            };
        }
        if r#type == "Document" {
            let tokens = header(&response.headers, "origin-trial")
                .into_iter()
                .flat_map(|list| list.split([',', '\n']));
            let document = self.documents.entry(request_id).or_default();
            document.status = Some(response.status);
            document.tokens = tokens
                .map(|token| token.trim().trim_matches(['"', '\'']).into())
                .collect();
        }
    }

    pub fn ended(&mut self, requests: &mut [Request], ended: RequestEvent) {
        self.in_flight.remove(&ended.request_id);
        if let Some(position) = self.positions.get(&ended.request_id) {
            requests[*position].failure = ended
                .blocked_reason
                .filter(|reason| reason == "csp")
                .or(ended.error_text);
        }
    }

    pub fn socket_opened(&mut self, requests: &mut Vec<Request>, opened: RequestEvent) {
        self.positions.insert(opened.request_id, requests.len());
        requests.push(socket(opened.url));
    }
}

pub fn socket(url: String) -> Request {
    Request {
        method: "GET".into(),
        url,
        kind: "WebSocket".into(),
        ..Request::default()
    }
}

fn awaited_by(request: &Request, id: &str, initiator: Initiator) -> Option<Wait> {
    // A worker's script has a loader's kind of id, and the browser may never say that it has
    // loaded.
    let is_script = request.kind == "Script" && id.contains('.');
    match initiator {
        Initiator::Action if request.is_for_data() || is_script || request.kind == "Document" => {
            Some(Wait::ForAction)
        }
        Initiator::PageLoad if request.is_for_data() => Some(Wait::Thorough),
        _ => None,
    }
}

fn apply(learnt: Intercepted, request: &mut Request) {
    request.body = learnt.body.or(request.body.take());
    request.stubbed |= learnt.stubbed;
    request.blocked |= learnt.blocked;
}
