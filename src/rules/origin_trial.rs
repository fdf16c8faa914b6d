//! Whether real visitors would get the API. The flag that enables it hides every fault here.

use indexmap::IndexSet;
use jiff::Timestamp;

use super::{
    deployment::Deployment,
    rule::{Check, Rule},
    token::Token,
};
use crate::model::{
    Document, Finding, MetaToken, Observation, Severity, is_loopback, text, web_url,
};

const RENEWAL_SECONDS: i64 = 30 * 24 * 3600;
const HELP: &str = "register the production origin for the WebMCP origin trial, and serve its \
                    token in an `Origin-Trial` header or a <meta> in the <head>";

fn date(seconds: i64) -> String {
    Timestamp::from_second(seconds).map_or(seconds.to_string(), |time| {
        time.strftime("%Y-%m-%d").to_string()
    })
}

/// Tokens that scripts from elsewhere add for their own trials are not the site's.
fn tokens(document: &Document) -> Vec<Result<Token, String>> {
    let in_headers = document.header_tokens.iter().map(|text| (text, None));
    let in_tags = document
        .survey
        .iter()
        .flat_map(|survey| &survey.meta_tokens)
        .map(|tag| (&tag.content, Some(tag)));
    let judge = |(text, tag): (&String, Option<&MetaToken>)| match Token::decode(text) {
        Err(cause) => Some(Err(format!("a token is malformed: {cause}"))),
        Ok(token) if token.is_third_party && token.feature != "WebMCP" => None,
        Ok(token) => Some(misplacement(&token, tag).map_or(Ok(token), |cause| Err(cause.into()))),
    };
    in_headers.chain(in_tags).filter_map(judge).collect()
}

/// Why the browser ignores a token that reads well.
fn misplacement(token: &Token, tag: Option<&MetaToken>) -> Option<&'static str> {
    let author = tag.and_then(|tag| web_url(tag.added_by.as_ref()?));
    match tag {
        Some(tag) if !tag.in_head => {
            Some("a token's <meta> is outside the <head>, where the browser ignores it")
        }
        Some(tag) if tag.after_use => {
            Some("a token's <meta> comes after the script that registers tools")
        }
        _ if token.is_third_party && !author.is_some_and(|author| token.covers(&author)) => Some(
            "a token is a third-party one, which counts only when a script from its own origin \
             adds it",
        ),
        _ => None,
    }
}

pub static ORIGIN_TRIAL: Rule = Rule {
    id: "origin-trial",
    level: Severity::Error,
    summary: "No origin trial token is usable",
    help: "serve a current WebMCP token for the production origin, in a header or early in the \
           head",
    checks: &[Check::Document(|view| {
        Vec::from_iter(check(view.document, view.deployment))
    })],
};

fn check(document: &Document, deployment: &Deployment) -> Option<Finding> {
    let tokens = tokens(document);
    if !document.frame.top && !document.had_tools() {
        return None;
    }
    let is_sites_own = document.frame.origin == document.page.origin;
    let origin = match &deployment.production_origin {
        Some(production) if is_sites_own => Some(production.clone()),
        _ => web_url(&document.frame.url).filter(|url| !is_loopback(url)),
    };
    let warn = |message: String| Some(ORIGIN_TRIAL.finding_with(document, message, HELP).warning());
    if tokens.is_empty() {
        if origin.is_none() || !document.had_tools() {
            return None;
        }
        return warn("the page has no origin trial token, so visitors get no WebMCP".into());
    }
    let now = deployment.now.as_second();
    let verdicts = tokens.iter().map(|token| match (token, &origin) {
        (Err(cause), _) => Err(cause.clone()),
        (Ok(token), _) if token.feature != "WebMCP" => {
            Err(format!("a token is for the feature `{}`", token.feature))
        }
        (Ok(token), _) if token.expiry <= now => {
            Err(format!("a token expired on {}", date(token.expiry)))
        }
        (Ok(token), Some(origin)) if !token.is_third_party && !token.covers(origin) => {
            Err(format!(
                "a token is for {}, not {}",
                token.origin,
                origin.origin().ascii_serialization()
            ))
        }
        (Ok(token), _) => Ok(token.expiry),
    });
    let statuses = &document.token_statuses;
    match verdicts.clone().flatten().max() {
        None => {
            let faults = Vec::from_iter(
                verdicts
                    .filter_map(Result::err)
                    .collect::<IndexSet<String>>(),
            );
            Some(ORIGIN_TRIAL.finding_with(
                document,
                format!("no origin trial token is usable: {}", faults.join("; ")),
                HELP,
            ))
        }
        Some(expiry) if expiry - now <= RENEWAL_SECONDS => warn(format!(
            "the origin trial token expires on {}",
            date(expiry)
        )),
        Some(_)
            if !statuses.is_empty()
                && statuses.iter().all(|status| status == "InvalidSignature") =>
        {
            warn("the browser cannot verify the origin trial token's signature".into())
        }
        Some(_) => None,
    }
}

/// A page whose tokens read well, and whose visitors still get none of its tools.
pub fn visitors(native: &Observation, visitor: &Observation) -> Option<Finding> {
    let has_tools =
        |observation: &Observation| observation.documents.iter().any(Document::had_tools);
    let top = visitor
        .top()
        .filter(|top| has_tools(native) && !has_tools(visitor) && !tokens(top).is_empty())?;
    let message = format!(
        "visitors get no tools; the browser's verdict on the token: {}",
        text::list(&top.token_statuses)
    );
    Some(ORIGIN_TRIAL.finding_with(top, message, HELP))
}
