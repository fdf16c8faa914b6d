//! The settings of a run's browser context. Some hold templates that can be filled in only once the
//! sites are up.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;
use url::Url;

use super::format::{CookieSpec, StubSpec};
use crate::{
    driver::{Geolocation, NetworkRules, ObserverOptions, Profile, Stub, StubResponse},
    model::{
        Cookie, Failure, Fallible, MAIN_SITE, NameValue, OriginStorage, StorageState, is_loopback,
        web_url,
    },
    secrets::{Secret, tokens_in_cookie, tokens_in_storage},
    syntax::{Template, Variables, flag},
};

/// The settings of a run's context, with their templates not yet filled in.
#[derive(Debug, Clone, Default)]
pub struct Environment {
    pub locale: String,
    pub timezone: String,
    pub viewport: (u32, u32),
    pub observer: ObserverOptions,
    pub stubs: Vec<StubSpec>,
    pub cookies: Vec<CookieSpec>,
    pub storage: StorageState,
    pub headers: BTreeMap<String, Template>,
    /// As `USER:PASSWORD`.
    pub login: Option<String>,
    pub permissions: Vec<String>,
    pub geolocation: Option<Geolocation>,
    pub allowed_hosts: Option<Vec<String>>,
    pub keeps_popups: bool,
    pub intercepts: bool,
    /// An earlier try on the headless shell went back in the history.
    pub wants_full_browser: bool,
}

impl Environment {
    pub fn profile(&self, variables: &Variables) -> Fallible<Profile> {
        let mut storage = self.storage.clone();
        adopt_local_state(&mut storage, variables)?;
        for cookie in &self.cookies {
            storage.cookies.push(cookie_from(cookie, variables)?);
        }
        let mut headers = fill_headers(&self.headers, variables)?;
        let in_url = variables.sites.get(MAIN_SITE).and_then(|url| {
            Some(format!(
                "{}:{}",
                url.username(),
                Secret::password_of(url)?.value
            ))
        });
        if let Some(login) = self.login.as_ref().or(in_url.as_ref()) {
            headers.push(NameValue {
                name: "authorization".into(),
                value: format!("Basic {}", BASE64_STANDARD.encode(login)),
            });
        }
        let network = NetworkRules {
            stubs: self
                .stubs
                .iter()
                .map(|stub| stub_from(stub, variables))
                .collect::<Fallible<_>>()?,
            headers,
            sites: variables.sites.values().cloned().collect(),
            allowed_hosts: self.allowed_hosts.clone(),
            intercepts: self.intercepts,
        };
        Ok(Profile {
            locale: self.locale.clone(),
            timezone: self.timezone.clone(),
            viewport: self.viewport,
            storage,
            network,
            permissions: self.permissions.clone(),
            geolocation: self.geolocation,
            keeps_popups: self.keeps_popups,
            observer: self.observer.clone(),
        })
    }

    /// The passwords and tokens that it gives the browser. `sent` are those that requests have carried.
    pub fn secrets(&self, variables: &Variables, sent: &[String]) -> Vec<Secret> {
        let mut secrets = secrets_of_state(&self.storage, sent);
        let password = self
            .login
            .as_ref()
            .and_then(|login| login.split_once(':'))
            .map(|(_, password)| password);
        secrets.extend(
            password
                .filter(|password| !variables.env.values().any(|value| value == password))
                .map(|password| Secret::new(password, "[password]")),
        );
        secrets
    }
}

/// The credentials among a context's cookies and stored values, each labelled with its place.
pub fn secrets_of_state(state: &StorageState, sent: &[String]) -> Vec<Secret> {
    let mut secrets = Vec::new();
    let mut add = |tokens: Vec<String>, place: String| {
        secrets.extend(
            tokens
                .iter()
                .map(|token| Secret::new(token, format!("{{{{{place}}}}}"))),
        );
    };
    for Cookie {
        name,
        value,
        http_only,
        ..
    } in &state.cookies
    {
        add(
            tokens_in_cookie(name, value, *http_only),
            format!("cookie.{name}"),
        );
    }
    for NameValue { name, value } in state.origins.iter().flat_map(OriginStorage::items) {
        add(
            tokens_in_storage(&name, &value, sent),
            format!("storage.{name}"),
        );
    }
    secrets
}

pub fn fill_headers(
    headers: &BTreeMap<String, Template>,
    variables: &Variables,
) -> Fallible<Vec<NameValue>> {
    let fill = |(name, template): (&String, &Template)| {
        let value = variables.text(template)?.trim().to_owned();
        if axum::http::HeaderName::try_from(name).is_err()
            || axum::http::HeaderValue::try_from(&value).is_err()
        {
            return Err(Failure::input(format!(
                "`{name}: {}` is not a valid HTTP header",
                template.written()
            )));
        }
        Ok(NameValue {
            name: name.clone(),
            value,
        })
    };
    headers.iter().map(fill).collect()
}

/// State saved from a local server is meant for the main site, whose port changes with each run.
fn adopt_local_state(storage: &mut StorageState, variables: &Variables) -> Fallible {
    let sites = &variables.sites;
    let is_stray = |url: &str, same: fn(&Url, &Url) -> bool| {
        web_url(url)
            .is_some_and(|url| is_loopback(&url) && !sites.values().any(|site| same(site, &url)))
    };
    let Some(main) = sites.get(MAIN_SITE).filter(|main| is_loopback(main)) else {
        return Ok(());
    };
    let host = main.host_str().unwrap_or_default();
    for stored in &mut storage.origins {
        stored.origin = variables.text(&Template::parse(&stored.origin))?;
        if is_stray(&stored.origin, |site, url| site.origin() == url.origin()) {
            stored.origin = main.origin().ascii_serialization();
        }
    }
    for cookie in &mut storage.cookies {
        if is_stray(&format!("http://{}", cookie.domain), |site, url| {
            site.host() == url.host()
        }) {
            cookie.domain = host.into();
        }
        if let Some(Value::String(top)) = cookie.partition_key.as_mut().filter(|top| {
            top.as_str()
                .is_some_and(|top| is_stray(top, |site, url| site.host() == url.host()))
        }) {
            *top = format!("{}://{host}", main.scheme());
        }
    }
    Ok(())
}

fn cookie_from(spec: &CookieSpec, variables: &Variables) -> Fallible<Cookie> {
    let site = variables
        .sites
        .get(spec.site.as_deref().unwrap_or(MAIN_SITE));
    Ok(Cookie {
        name: variables.optional_text(&spec.name)?.unwrap_or_default(),
        value: variables.optional_text(&spec.value)?.unwrap_or_default(),
        domain: variables
            .optional_text(&spec.domain)?
            .unwrap_or_else(|| site.and_then(Url::host_str).unwrap_or_default().into()),
        path: variables.optional_text(&spec.path)?.unwrap_or("/".into()),
        expires: None,
        http_only: flag(spec.http_only, false),
        secure: flag(
            spec.secure,
            site.is_some_and(|site| site.scheme() == "https"),
        ),
        same_site: spec.same_site.clone(),
        partition_key: None,
        has_cross_site_ancestor: None,
    })
}

pub fn stub_from(spec: &StubSpec, variables: &Variables) -> Fallible<Stub> {
    let url = variables
        .matcher(&spec.url)?
        .ok_or_else(|| Failure::input("a stub needs `url`"))?;
    let status = variables.setting(&spec.status)?.unwrap_or(200);
    if !(200..600).contains(&status) {
        return Err(Failure::input("a stub's `status` is from 200 to 599"));
    }
    let (body, kind) = match spec
        .body
        .as_ref()
        .map(|body| variables.json(body))
        .transpose()?
    {
        None | Some(Value::Null) => (String::new(), "text/plain"),
        Some(Value::String(text)) if text.trim_start().starts_with('<') => {
            (text, "text/html; charset=utf-8")
        }
        Some(Value::String(text)) => (text, "text/plain; charset=utf-8"),
        Some(json) => (json.to_string(), "application/json"),
    };
    let mut headers = fill_headers(&spec.headers.clone().unwrap_or_default(), variables)?;
    if !headers
        .iter()
        .any(|header| header.name.eq_ignore_ascii_case("content-type"))
    {
        headers.push(NameValue {
            name: "content-type".into(),
            value: kind.into(),
        });
    }
    let response = (!flag(spec.abort, false)).then_some(StubResponse {
        status,
        headers,
        body,
    });
    Ok(Stub {
        url,
        method: variables.optional_text(&spec.method)?,
        response,
    })
}
