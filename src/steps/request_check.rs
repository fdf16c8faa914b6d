//! What `expect` asks of the requests that the page has sent.

use serde_json::{Value, json};

use super::{context::Context, scope::Scope};
use crate::{
    matcher::Matcher,
    model::{Failure, Fallible, Request},
    syntax::{Data, Expected, ShortOr, Template, Variables, mappings},
};

const LISTED_REQUESTS: usize = 10;

mappings! {
    pub struct RequestFields {
        pub url: Expected,
        pub method: Template,
        pub body: Expected,
        pub status: Expected,
        /// At least one by default; 0 proves that none was sent.
        pub count: Expected,
    }
}

impl RequestFields {
    pub fn validate(&self, scope: &mut Scope) -> Fallible {
        scope.checks_bodies |= self.body.is_some();
        scope.require(
            self.url.is_some() || self.method.is_some(),
            "needs the request's `url` or `method`",
        )?;
        scope.check_matchers([&self.url, &self.body, &self.status, &self.count])
    }
}

/// A check on requests, with its templates filled in.
pub struct RequestCheck {
    url: Option<Matcher>,
    method: Option<String>,
    body: Option<Matcher>,
    status: Option<Matcher>,
    count: Option<Matcher>,
}

impl RequestCheck {
    pub fn new(
        written: &ShortOr<RequestFields, Template>,
        variables: &Variables,
    ) -> Fallible<Self> {
        let fields = match written {
            ShortOr::Short(url) => &RequestFields {
                url: Expected::new(Data::Text(url.clone())).ok(),
                ..RequestFields::default()
            },
            ShortOr::Full(fields) => fields,
        };
        Ok(Self {
            url: variables.matcher(&fields.url)?,
            method: variables.optional_text(&fields.method)?,
            body: variables.matcher(&fields.body)?,
            status: variables.matcher(&fields.status)?,
            count: variables.matcher(&fields.count)?,
        })
    }

    /// A request that is there can be seen at once. A count needs a page whose work is over.
    pub async fn wait(&self, context: &Context) -> Fallible {
        let look = async || self.look(context);
        if self.count.is_some() {
            context.retry_when_quiet(look).await
        } else {
            context.retry(look).await
        }
    }

    fn fits(&self, request: &Request) -> bool {
        self.url
            .as_ref()
            .is_none_or(|url| url.matches_url(&request.url))
            && self
                .method
                .as_ref()
                .is_none_or(|method| method.eq_ignore_ascii_case(&request.method))
            && self.status.as_ref().is_none_or(|wanted| {
                request
                    .status
                    .map_or(wanted.matches(&Value::Null), |status| {
                        wanted.matches_number(status.into())
                    })
            })
            && self
                .body
                .as_ref()
                .is_none_or(|body| body_matches(body, request))
    }

    pub fn look(&self, context: &Context) -> Fallible {
        let observation = context.page.observation();
        let requests = &observation.requests[context.journal.borrow().first_request..];
        // Only an answer proves that the backend was reached; a mere attempt disproves that it was
        // left alone.
        let sent = requests.iter().filter(|request| self.fits(request)).count();
        let answered = requests
            .iter()
            .filter(|request| request.status.is_some() && self.fits(request))
            .count();
        let is_right = |found: usize| {
            self.count
                .as_ref()
                .map_or(found > 0, |count| count.matches_number(found))
        };
        if is_right(sent) && is_right(answered) {
            return Ok(());
        }
        let mut shown: Vec<&Request> = requests.iter().rev().collect();
        shown.sort_by_cached_key(|request| (!self.fits(request), request.method == "GET"));
        let details = shown.into_iter().take(LISTED_REQUESTS).map(|request| {
            format!(
                "sent {request} {}",
                request.steady_body().unwrap_or_default()
            )
        });
        let message = if sent == 0 {
            "no such request was sent"
        } else {
            "another number of such requests was sent and answered"
        };
        Err(Failure::mismatch(message)
            .comparing(self.to_json(), format!("{sent} sent, {answered} answered"))
            .with_details(details))
    }

    fn to_json(&self) -> Value {
        let json = |matcher: &Option<Matcher>| matcher.as_ref().map(Matcher::to_json);
        let count = json(&self.count).unwrap_or(json!({"$gte": 1}));
        let fields = [
            ("url", json(&self.url)),
            ("method", self.method.clone().map(Value::from)),
            ("body", json(&self.body)),
            ("status", json(&self.status)),
            ("count", Some(count)),
        ];
        fields
            .into_iter()
            .filter_map(|(key, value)| Some((key, value?)))
            .collect()
    }
}

/// A body is read as text, as JSON, or as a form.
fn body_matches(wanted: &Matcher, request: &Request) -> bool {
    match (wanted, request.form_fields()) {
        (Matcher::Fields(wanted), Some(form)) => wanted.iter().all(|(name, matcher)| {
            let mut values = form.iter().filter(|(key, _)| key == name).peekable();
            if values.peek().is_none() {
                matcher.is_negative() && matcher.accepts_missing()
            } else {
                values.any(|(_, value)| matcher.matches_text(value))
            }
        }),
        _ => wanted.matches(&request.body.clone().unwrap_or_default().into()),
    }
}
