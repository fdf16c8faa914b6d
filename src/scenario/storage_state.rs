//! Reads a storage state file that Playwright saved, and refuses one that would sign nobody in.

use std::{path::Path, sync::LazyLock};

use jiff::Timestamp;
use regex::Regex;
use serde_json::{Value, json};

use crate::{
    model::{Failure, Fallible, FileLine, NameValue, OriginStorage, StorageState},
    secrets::{from_base64, is_credential_name, is_csrf_token, tokens_in_storage},
    syntax::Source,
};

/// `now` is the time against which the expiry of a stored token is judged.
pub fn read_storage_state(path: &Path, now: Timestamp) -> Fallible<StorageState> {
    let source = Source::read(path)?;
    let login_help = "save it again while signed in, or log in with `setup` steps instead";
    let mut state = parse_storage_state(&source)?;
    let unsupported = |what: &str| {
        Failure::input(format!(
            "{} holds {what}, which is unsupported",
            source.name
        ))
        .with_help("log in with `setup` steps instead")
    };
    for origin in &mut state.origins {
        if let Some(saved) = origin.others.remove("indexedDB") {
            let databases = super::indexed_db::read_databases(&saved)
                .map_err(|what| unsupported(&format!("in IndexedDB {what}")))?;
            origin.session_and_databases = json!({"sessionStorage": [], "databases": databases});
        }
    }
    let mut others = state
        .origins
        .iter()
        .flat_map(|origin| &origin.others)
        .chain(&state.others);
    if let Some((key, _)) = others.find(|(_, value)| **value != json!([]) && !value.is_null()) {
        return Err(unsupported(&format!("`{key}`")));
    }
    if let Some((what, time)) = expired_login(&state, now) {
        let message = format!(
            "the login in {} has ended: {what} expired at {}",
            source.name,
            time.strftime("%Y-%m-%d %H:%M UTC")
        );
        return Err(Failure::input(message).with_help(format!(
            "{login_help}; if that value is not the login, delete it from the file"
        )));
    }
    if state.cookies.is_empty() && state.origins.iter().all(|origin| origin.items().is_empty()) {
        return Err(Failure::input(format!(
            "{} is empty: it has no cookie and no stored value, so it signs nobody in",
            source.name
        ))
        .with_help(login_help));
    }
    Ok(state)
}

/// A failure shows neither the line nor the value, since either could hold a secret.
fn parse_storage_state(source: &Source) -> Fallible<StorageState> {
    static VALUE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(invalid \w+: [a-z ]+?) ["`].*["`],| at line.*"#).unwrap());
    let refuse = |field: String, error: &serde_json::Error| {
        let cause = VALUE.replace_all(&error.to_string(), "$1").into_owned();
        Failure::input(format!(
            "this is not a storage state in JSON: {field}{cause}"
        ))
        .at(FileLine {
            file: source.name.clone(),
            line: error.line().max(1),
            excerpt: String::new(),
        })
    };
    serde_json::from_str::<serde::de::IgnoredAny>(&source.text)
        .map_err(|error| refuse(String::new(), &error))?;
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&source.text))
        .map_err(|error| refuse(format!("in `{}`, ", error.path()), error.inner()))
}

/// What has expired and when, unless a value that is named as a credential is still good. Saved files
/// often have short-lived cookies beside the login, and an access token beside its refresh token.
fn expired_login(state: &StorageState, now: Timestamp) -> Option<(String, Timestamp)> {
    let mut expired = None;
    for cookie in &state.cookies {
        let end = cookie
            .expires
            .filter(|seconds| *seconds > 0.0)
            .and_then(|seconds| Timestamp::from_second(seconds as i64).ok());
        let is_login = is_credential_name(&cookie.name) && !is_csrf_token(&cookie.name);
        // The browser drops a cookie by the real clock, whatever the page's says.
        match end.filter(|end| *end < Timestamp::now()) {
            Some(end) if is_login || expired.is_none() => {
                expired = Some((format!("the cookie `{}`", cookie.name), end))
            }
            None if is_login => return None,
            _ => {}
        }
    }
    for NameValue { name, value } in state.origins.iter().flat_map(OriginStorage::items) {
        let tokens = tokens_in_storage(&name, &value, &[]);
        let is_whole = |token: &&String| {
            !tokens
                .iter()
                .any(|other| other != *token && other.contains(*token))
        };
        for token in tokens.iter().filter(is_whole) {
            expired = Some((
                format!("the token in `{name}`"),
                expiry_of(token).filter(|end| *end < now)?,
            ));
        }
    }
    expired
}

/// The `exp` claim of a JSON Web Token.
fn expiry_of(token: &str) -> Option<Timestamp> {
    let claims: Value = serde_json::from_str(&from_base64(token.split('.').nth(1)?)?).ok()?;
    Timestamp::from_second(claims["exp"].as_i64()?).ok()
}

#[cfg(test)]
mod tests {
    use base64::prelude::*;

    use super::*;

    fn expired(cookies: &[(&str, i64)], stored: Value) -> Option<String> {
        let cookies: Value = cookies.iter().map(|(name, expires)| json!({"name": name, "value": "x", "domain": "a.test", "path": "/", "expires": expires})).collect();
        let origin = json!({"origin": "https://a.test", "localStorage": [{"name": "auth", "value": stored.to_string()}]});
        let state =
            serde_json::from_value(json!({"cookies": cookies, "origins": [origin]})).unwrap();
        expired_login(&state, Timestamp::now()).map(|(what, _)| what)
    }

    #[test]
    fn a_login_has_ended_when_no_credential_is_left() {
        let past = 1_700_000_000;
        let claims = BASE64_URL_SAFE_NO_PAD.encode(json!({"exp": past}).to_string());
        let jwt = format!("eyJhbGciOiJIUzI1NiJ9.{claims}.c2lnbmVk");
        assert_eq!(
            expired(
                &[("_gat", past), ("sid", past), ("csrf_token", -1)],
                json!({})
            )
            .unwrap(),
            "the cookie `sid`"
        );
        assert_eq!(
            expired(&[], json!({"access_token": jwt})).unwrap(),
            "the token in `auth`"
        );
        assert_eq!(expired(&[("_gat", past), ("sid", -1)], json!({})), None);
        assert_eq!(
            expired(
                &[],
                json!({"access_token": jwt, "refresh_token": "made-up-refresh-0001"})
            ),
            None
        );
    }
}
