//! The step `http`: a request from the harness itself, with the run's cookies.

use std::collections::BTreeMap;

use async_trait::async_trait;
use reqwest::{Method, header};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tracing::debug;
use url::Url;

use super::{
    context::Context,
    kind::{Probe, Purpose, StepKind},
    save::Save,
    scope::Scope,
};
use crate::{
    driver::Wait,
    matcher::Matcher,
    model::{
        Failure, FailureKind, Fallible, NameValue, StepOutput, parse_foreign, result_view, text,
    },
    syntax::{Data, Expected, ShortOr, Template, mappings},
    system::{http_client, root_cause},
};

const MOST_REDIRECTS: usize = 10;

/// Sends a request to reset, seed or check the backend. A URL alone is a GET.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Http(ShortOr<HttpFields, Template>);

mappings! {
    pub struct HttpFields {
        /// `GET` by default, or `POST` if there is a body.
        pub method: String,
        /// A path on the main site, or a URL.
        pub url: Template,
        pub headers: BTreeMap<String, Template>,
        /// Text, or a value to send as JSON.
        pub body: Data,
        /// The status to expect. Without it, 400 and above fail.
        pub status: Expected,
        /// Judges the answer's JSON, or else its text.
        pub result: Expected,
        /// Keeps the answer for `{{saved.NAME}}`.
        pub save: Save,
    }
}

impl Http {
    fn fields(&self) -> HttpFields {
        match &self.0 {
            ShortOr::Short(url) => HttpFields {
                url: Some(url.clone()),
                ..HttpFields::default()
            },
            ShortOr::Full(fields) => fields.clone(),
        }
    }
}

impl HttpFields {
    fn method(&self) -> Fallible<Method> {
        let written =
            self.method
                .as_deref()
                .unwrap_or(if self.body.is_some() { "POST" } else { "GET" });
        written
            .to_uppercase()
            .parse()
            .map_err(|_| Failure::input(format!("`{written}` is not an HTTP method")))
    }

    /// Only a check that reads can be repeated.
    fn is_check(&self) -> bool {
        self.method().is_ok_and(|method| method == Method::GET)
            && (self.result.is_some() || self.status.is_some())
    }

    /// Follows redirects itself, so that each hop gets its own cookies, and headers never reach
    /// another site.
    async fn send(
        &self,
        context: &Context,
        wanted_status: Option<&Matcher>,
    ) -> Fallible<(u16, Value)> {
        let variables = context.variables();
        let first = context.url_for(
            variables
                .optional_text(&self.url)?
                .unwrap_or_default()
                .trim(),
        )?;
        let (mut url, mut method) = (first.clone(), self.method()?);
        let mut body = self
            .body
            .as_ref()
            .map(|body| variables.json(body))
            .transpose()?;
        for _ in 0..MOST_REDIRECTS {
            let mut headers: Vec<NameValue> =
                context.settings.network.headers_for(url.as_str()).to_vec();
            // A redirect to another origin must not get the step's own headers.
            if url.origin() == first.origin() {
                for (name, value) in self.headers.iter().flatten() {
                    headers.retain(|other| !other.name.eq_ignore_ascii_case(name));
                    headers.push(NameValue {
                        name: name.clone(),
                        value: variables.text(value)?,
                    });
                }
            }
            let response = exchange(context, method.clone(), &url, headers, body.as_ref()).await?;
            let status = response.status().as_u16();
            let location = response
                .headers()
                .get(header::LOCATION)
                .and_then(|location| url.join(location.to_str().ok()?).ok());
            let is_wanted =
                wanted_status.is_some_and(|wanted| wanted.matches_number(status.into()));
            match location {
                Some(next) if response.status().is_redirection() && !is_wanted => url = next,
                _ => {
                    let text = response
                        .text()
                        .await
                        .map_err(|error| unreachable(&url, &error))?;
                    return Ok((status, parse_foreign(&text).unwrap_or(text.into())));
                }
            }
            if status < 307 {
                (method, body) = (Method::GET, None);
            }
        }
        Err(Failure::new(
            FailureKind::Unruly,
            format!("{first} redirects without end"),
        ))
    }

    async fn look(&self, context: &Context, output: &mut StepOutput) -> Fallible {
        let variables = context.variables();
        let (wanted_status, wanted) = (
            variables.matcher(&self.status)?,
            variables.matcher(&self.result)?,
        );
        let (status, result) = self.send(context, wanted_status.as_ref()).await?;
        output.http_status = Some(status);
        let request = format!(
            "{} {}",
            self.method()?,
            self.url.as_ref().map_or("", Template::written)
        );
        let body = [text::shorten_at_word(&result_view::as_text(&result), 500)];
        match wanted_status {
            Some(wanted) if !wanted.matches_number(status.into()) => {
                return Err(
                    Failure::mismatch(format!("{request} answered with another status"))
                        .comparing(wanted, status)
                        .with_details(body),
                );
            }
            None if status >= 400 => {
                return Err(Failure::new(
                    FailureKind::HttpError,
                    format!("{request} answered HTTP {status}"),
                )
                .with_details(body)
                .with_help("check the request; to expect this, add `status`"));
            }
            _ => {}
        }
        Save::keep(&self.save, context, &request, &result)?;
        match wanted.filter(|wanted| !wanted.matches(&result)) {
            Some(wanted) => Err(Failure::mismatch(format!("{request} answered otherwise"))
                .comparing(wanted, result)),
            None => Ok(()),
        }
    }
}

async fn exchange(
    context: &Context,
    method: Method,
    url: &Url,
    headers: Vec<NameValue>,
    body: Option<&Value>,
) -> Fallible<reqwest::Response> {
    if (context.settings.is_blocked)(url) {
        return Err(
            Failure::new(FailureKind::Unreachable, format!("--offline blocks {url}"))
                .with_help("name its host under `sites`"),
        );
    }
    let mut request = http_client(url)?.request(method, url.clone());
    let cookies: Vec<String> = context
        .page
        .cookies_for(url.as_str())
        .await?
        .iter()
        .map(|cookie| format!("{}={}", cookie.name, cookie.value))
        .collect();
    if !cookies.is_empty() {
        request = request.header(header::COOKIE, cookies.join("; "));
    }
    if let Some(body) = body {
        let has_type = headers
            .iter()
            .any(|given| given.name.eq_ignore_ascii_case("content-type"));
        if !has_type && !body.is_string() {
            request = request.header(header::CONTENT_TYPE, "application/json");
        }
        request = request.body(result_view::as_text(body).into_owned());
    }
    for NameValue { name, value } in headers {
        request = request.header(name, value);
    }
    debug!("waiting for the answer from {url}");
    let response = request
        .send()
        .await
        .map_err(|error| unreachable(url, &error))?;
    for cookie in response
        .headers()
        .get_all(header::SET_COOKIE)
        .iter()
        .filter_map(|cookie| cookie.to_str().ok())
    {
        context.page.store_cookie(url.as_str(), cookie).await?;
    }
    Ok(response)
}

fn unreachable(url: &Url, error: &reqwest::Error) -> Failure {
    let kind = if error.is_builder() {
        FailureKind::Input
    } else {
        FailureKind::Unreachable
    };
    Failure::new(
        kind,
        format!("cannot send a request to {url}: {}", root_cause(error)),
    )
    .with_help("check the step's `url` and `headers`, and that the server is up")
}

#[async_trait(?Send)]
impl StepKind for Http {
    fn purpose(&self) -> Purpose {
        if self.fields().is_check() {
            Purpose::Looks
        } else {
            Purpose::Acts
        }
    }

    fn validate(&self, scope: &mut Scope) -> Fallible {
        let fields = self.fields();
        fields.method()?;
        scope.require(fields.url.is_some(), "needs `url`")?;
        scope.require_address(fields.url.as_ref().map_or("", Template::written))?;
        Save::validate(&fields.save, scope)?;
        scope.check_matchers([&fields.status, &fields.result])
    }

    /// The answer is not recorded, since servers put ids and times in it. So the check is part of
    /// the line.
    fn summary(&self, fields: &Value) -> String {
        let method = self.fields().method().unwrap_or_default();
        let url = fields
            .as_str()
            .or(fields["url"].as_str())
            .unwrap_or_default();
        let rest = ["body", "status", "result"]
            .into_iter()
            .filter_map(|key| Some(format!(" {key}={}", fields.get(key)?)));
        format!("{method} {url}{}", rest.collect::<String>())
    }

    async fn run(&self, context: &Context, output: &mut StepOutput) -> Fallible {
        let fields = self.fields();
        let verdict = if fields.is_check() {
            // The server can only be judged once what the page was sending has arrived.
            context.settle_fully(Wait::ForAction).await?;
            context
                .retry(async || fields.look(context, output).await)
                .await
        } else {
            context.once(fields.look(context, output)).await
        };
        verdict.map_err(|failure| match failure.kind {
            FailureKind::TimedOut => Failure::new(
                FailureKind::TimedOut,
                format!("the server did not answer within {}", context.allowance()),
            ),
            _ => failure,
        })
    }

    async fn probe(&self, context: &Context) -> Option<Probe> {
        let fields = Some(HttpFields {
            save: None,
            ..self.fields()
        })
        .filter(HttpFields::is_check)?;
        Some(Probe {
            holds: fields
                .look(context, &mut StepOutput::default())
                .await
                .is_ok(),
            ..Probe::default()
        })
    }
}
