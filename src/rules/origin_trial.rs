//! Whether real visitors would get the API. The flag that enables it hides every fault here.

use jiff::Timestamp;
use url::Url;

use super::{finding, token::Token};
use crate::model::{Document, Finding, Observation, is_loopback, text, web_url};

const RENEWAL_SECONDS: i64 = 30 * 24 * 3600;
const HELP: &str = "register the production origin for the WebMCP origin trial, and serve its token in an `Origin-Trial` header or a <meta> in the <head>";

pub struct Deployment {
    pub production_origin: Option<Url>,
    pub now: Timestamp,
}

impl Deployment {
    /// Whether `page` is what visitors load, and not a local copy or a preview.
    pub fn serves_visitors(&self, page: &str) -> bool {
        web_url(page).is_some_and(|page| {
            self.production_origin.as_ref().map_or(!is_loopback(&page), |origin| origin.origin() == page.origin())
        })
    }
}

fn date(seconds: i64) -> String {
    Timestamp::from_second(seconds).map_or(seconds.to_string(), |time| time.strftime("%Y-%m-%d").to_string())
}

/// Tokens that scripts from elsewhere add for their own trials are not the site's.
fn tokens(document: &Document) -> Vec<Result<Token, &'static str>> {
    let written = document.header_tokens.iter().chain(document.survey.iter().flat_map(|survey| &survey.meta_tokens));
    let decoded = written.map(|text| Token::decode(text));
    decoded
        .filter(|token| !token.as_ref().is_ok_and(|token| token.is_third_party && token.feature != "WebMCP"))
        .collect()
}

pub fn check(document: &Document, deployment: &Deployment) -> Option<Finding> {
    let tokens = tokens(document);
    if !document.frame.top && !document.had_tools() {
        return None;
    }
    let is_sites_own = document.frame.origin == document.page.origin;
    let production = deployment.production_origin.clone().filter(|_| is_sites_own);
    let origin = production.or_else(|| web_url(&document.frame.url).filter(|url| !is_loopback(url)));
    let warn = |message: String| Some(finding("origin-trial", document, message, HELP).warning());
    if tokens.is_empty() {
        let is_needed = origin.is_some() && document.had_tools();
        return warn("the page has no origin trial token, so visitors get no WebMCP".into()).filter(|_| is_needed);
    }
    let now = deployment.now.as_second();
    let verdicts = tokens.iter().map(|token| match (token, &origin) {
        (Err(cause), _) => Err(format!("a token is malformed: {cause}")),
        (Ok(token), _) if token.feature != "WebMCP" => Err(format!("a token is for the feature `{}`", token.feature)),
        (Ok(token), _) if token.expiry <= now => Err(format!("a token expired on {}", date(token.expiry))),
        (Ok(token), Some(origin)) if !token.is_third_party && !token.covers(origin) => {
            Err(format!("a token is for {}, not {}", token.origin, origin.origin().ascii_serialization()))
        }
        (Ok(token), _) => Ok(token.expiry),
    });
    let statuses = &document.token_statuses;
    match verdicts.clone().flatten().max() {
        None => {
            let faults: Vec<String> = verdicts.filter_map(Result::err).collect();
            Some(finding(
                "origin-trial",
                document,
                format!("no origin trial token is usable: {}", faults.join("; ")),
                HELP,
            ))
        }
        Some(expiry) if expiry - now <= RENEWAL_SECONDS => {
            warn(format!("the origin trial token expires on {}", date(expiry)))
        }
        Some(_) if !statuses.is_empty() && statuses.iter().all(|status| status == "InvalidSignature") => {
            warn("the browser cannot verify the origin trial token's signature".into())
        }
        Some(_) => None,
    }
}

/// A page whose tokens read well, and whose visitors still get none of its tools.
pub fn visitors(native: &Observation, visitor: &Observation) -> Option<Finding> {
    let has_tools = |observation: &Observation| observation.documents.iter().any(Document::had_tools);
    let top = visitor.top().filter(|top| has_tools(native) && !has_tools(visitor) && !tokens(top).is_empty())?;
    let message =
        format!("visitors get no tools; the browser's verdict on the token: {}", text::list(&top.token_statuses));
    Some(finding("origin-trial", top, message, HELP))
}
