//! Finds what signs a request in: in cookies, headers, addresses and a page's storage.
//!
//! Whatever is found here is hidden in snapshots, where a wrong value would then pass. So a value
//! counts only if it travels as a credential or is named as one, and never for its looks alone: an
//! order's id looks like a token too.

use base64::{Engine, prelude::*};
use serde_json::Value;
use url::Url;

use super::credentials::{SHORTEST_TOKEN, Secret, credentials_in};
use crate::{
    heuristics::{words, words::Words},
    model::{fields_in, result_view, strings_in},
};

/// A shorter value under a credential's name is a flag or a placeholder, such as `none`.
const SHORTEST_NAMED_TOKEN: usize = 8;

const CREDENTIALS: Words = Words(
    "token jwt auth authorization bearer session sessionid sessid phpsessid jsessionid sid secret password passwd apikey credential credentials signature sig bypass",
);
/// A token with one of these words in its name is a position in a list.
const POSITIONS: Words = Words("page next prev previous cursor continuation sync");

/// Whether a cookie, a header, a parameter or a stored value is named as a credential.
pub fn is_credential_name(name: &str) -> bool {
    let words = words::split(name);
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    match words[..] {
        [
            ..,
            "api" | "access" | "secret" | "private" | "auth" | "session",
            "key",
        ]
        | [.., "session", "id"] => true,
        [.., before, "token"] => !POSITIONS.contains(before),
        [.., last] => CREDENTIALS.contains(last),
        [] => false,
    }
}

/// Whether a field is a form's guard against forged requests. It belongs to the session, and says nothing
/// about what the request does.
pub fn is_csrf_token(name: &str) -> bool {
    let name = name.to_lowercase();
    let marks = [
        "csrf",
        "xsrf",
        "authenticity_token",
        "requestverificationtoken",
        "_wpnonce",
        "__viewstate",
    ];
    name == "_token" || marks.iter().any(|mark| name.contains(mark))
}

/// A cookie's value, unless it is a preference such as a language or a time zone.
pub fn tokens_in_cookie(name: &str, value: &str, is_http_only: bool) -> Vec<String> {
    let is_named =
        (is_http_only || is_credential_name(name)) && value.len() >= SHORTEST_NAMED_TOKEN;
    if is_named || is_opaque(value) {
        with_inner_tokens(value)
    } else {
        Vec::new()
    }
}

pub fn tokens_in_header(name: &str, value: &str) -> Vec<String> {
    let of_cookie = |cookie: Result<cookie::Cookie, _>| match cookie {
        Ok(cookie) => tokens_in_cookie(
            cookie.name(),
            cookie.value(),
            cookie.http_only() == Some(true),
        ),
        Err(_) => Vec::new(),
    };
    match name.to_lowercase().as_str() {
        "cookie" => cookie::Cookie::split_parse(value)
            .flat_map(of_cookie)
            .collect(),
        "set-cookie" => value
            .lines()
            .map(cookie::Cookie::parse)
            .flat_map(of_cookie)
            .collect(),
        _ => named_token(name, value)
            .map(with_inner_tokens)
            .unwrap_or_default(),
    }
}

/// The name and the value of each token in an address's query or fragment.
pub fn tokens_in_address(address: &str) -> Vec<(String, String)> {
    let Ok(url) = Url::parse(address) else {
        return Vec::new();
    };
    let in_fragment = url
        .fragment()
        .and_then(|fragment| fragment.rsplit('?').next());
    let parameters = url
        .query()
        .into_iter()
        .chain(in_fragment)
        .flat_map(|part| part.split('&'));
    parameters
        .filter_map(|parameter| parameter.split_once('='))
        .filter(|(name, value)| {
            named_token(name, value).is_some() || (*name == "key" && is_random(value))
        })
        .map(|(name, value)| (name.into(), value.into()))
        .collect()
}

impl Secret {
    /// The password and the tokens in an address.
    pub fn all_in(url: &Url) -> Vec<Self> {
        let tokens = tokens_in_address(url.as_str())
            .into_iter()
            .map(|(_, token)| Self::new(&token, "[secret]"));
        Self::password_of(url).into_iter().chain(tokens).collect()
    }
}

/// The credentials in one stored value. `sent` are those that the page's requests carried.
pub fn tokens_in_storage(key: &str, value: &str, sent: &[String]) -> Vec<String> {
    let data = serde_json::from_str(value).unwrap_or(Value::from(value));
    let fields = fields_in(&data).into_iter().chain([(key, &data)]);
    let named = fields.filter_map(|(name, field)| named_token(name, field.as_str()?));
    let texts = strings_in(&data);
    let bearers = texts
        .iter()
        .filter_map(|text| named_token("bearer", text.strip_prefix("Bearer ")?));
    let sent_in_requests = texts.iter().copied().filter(|text| {
        text.len() >= SHORTEST_TOKEN && sent.iter().any(|token| token.contains(text))
    });
    let mut tokens: Vec<String> = named
        .chain(bearers)
        .chain(sent_in_requests)
        .flat_map(with_inner_tokens)
        .collect();
    tokens.extend(credentials_in(&data).into_iter().map(|(_, token)| token));
    // Some libraries store JSON inside JSON.
    for nested in texts
        .into_iter()
        .filter(|text| result_view::as_structure(text).is_some())
    {
        tokens.extend(tokens_in_storage("", nested, sent));
    }
    tokens
}

/// The token in a value whose name says that it is one, without a scheme such as `Bearer`.
fn named_token<'a>(name: &str, value: &'a str) -> Option<&'a str> {
    let token = match value.split_once(' ') {
        Some((_scheme, token)) if is_opaque(token) => token,
        _ => value,
    };
    let is_token = token.len() >= SHORTEST_NAMED_TOKEN
        && !token.contains([' ', '{', '['])
        && (token.len() >= SHORTEST_TOKEN || !token.chars().all(char::is_alphabetic));
    (is_token && is_credential_name(name)).then_some(token)
}

/// Long and unbroken, and no path such as `America/Sao_Paulo`.
fn is_opaque(text: &str) -> bool {
    let is_path = text.contains(['/', '%'])
        && !text
            .replace("%2F", "")
            .contains(|letter: char| letter.is_ascii_digit());
    text.len() >= SHORTEST_TOKEN && !text.contains(' ') && !text.contains("%20") && !is_path
}

/// Digits and letters of both cases, which ids and words seldom mix.
fn is_random(text: &str) -> bool {
    let kinds = [
        char::is_ascii_digit,
        char::is_ascii_lowercase,
        char::is_ascii_uppercase,
    ];
    is_opaque(text)
        && kinds
            .iter()
            .all(|is_kind| text.chars().any(|letter| is_kind(&letter)))
}

/// A token, and those that a page gets by decoding it or by cutting off its signature.
fn with_inner_tokens(token: &str) -> Vec<String> {
    let decoded = percent_encoding::percent_decode_str(token).decode_utf8_lossy();
    let mut tokens = vec![token.to_owned()];
    if result_view::as_structure(&decoded).is_some() {
        tokens.extend(tokens_in_storage("", &decoded, &[]));
        return tokens;
    }
    for part in decoded
        .split(['.', ':', '|'])
        .filter(|part| is_opaque(part))
    {
        tokens.push(part.into());
        if let Some(text) = from_base64(part.trim_start_matches("base64-")) {
            match result_view::as_structure(&text) {
                Some(_) => tokens.extend(tokens_in_storage("", &text, &[])),
                // Basic authentication is a name, a colon and the password.
                None => tokens.extend(
                    text.rsplit(':')
                        .next()
                        .filter(|last| last.len() >= SHORTEST_NAMED_TOKEN)
                        .map(String::from),
                ),
            }
        }
    }
    tokens
}

/// Either alphabet, with or without padding.
pub fn from_base64(encoded: &str) -> Option<String> {
    let url_safe = encoded
        .trim_end_matches('=')
        .replace('+', "-")
        .replace('/', "_");
    String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(url_safe).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const TOKEN: &str = "k7Qx92mZpL04vTn8Rw3yBd61";

    fn has_token(found: Vec<String>) -> bool {
        found.iter().any(|token| token == TOKEN)
    }

    #[test]
    fn a_token_is_found_in_each_header_that_signs_in() {
        let basic = BASE64_STANDARD.encode(format!("ada:{TOKEN}"));
        let packed = BASE64_URL_SAFE_NO_PAD.encode(json!({"access_token": TOKEN}).to_string());
        for (name, value) in [
            ("Authorization", format!("Bearer {TOKEN}")),
            ("authorization", format!("Basic {basic}")),
            ("X-Api-Key", TOKEN.into()),
            ("Cookie", format!("theme=dark; u=s%3A{TOKEN}.c2lnbmF0dXJl")),
            ("Set-Cookie", format!("a=1\nsb=base64-{packed}; Path=/")),
        ] {
            assert!(has_token(tokens_in_header(name, &value)), "{name}: {value}");
        }
        assert_eq!(
            tokens_in_header(
                "Cookie",
                "zone=America/Sao_Paulo; q=red%20wool%20socks%2042"
            ),
            [""; 0]
        );
        assert_eq!(tokens_in_header("X-Request-Id", TOKEN), [""; 0]);
    }

    #[test]
    fn an_address_has_tokens_and_also_ids_and_positions() {
        let address = format!(
            "https://a.test/?order={TOKEN}&page_token={TOKEN}&token=ETH&access_token=1{TOKEN}#/in?jwt=2{TOKEN}"
        );
        let names: Vec<String> = tokens_in_address(&address)
            .into_iter()
            .map(|(name, _)| name)
            .collect();
        assert_eq!(names, ["access_token", "jwt"]);
    }

    #[test]
    fn a_stored_value_is_secret_by_its_name_or_because_it_was_sent() {
        let nested = json!({"root": json!({"sid": TOKEN}).to_string()}).to_string();
        assert!(has_token(tokens_in_storage(
            "auth",
            &format!("Bearer {TOKEN}"),
            &[]
        )));
        assert!(has_token(tokens_in_storage("persist", &nested, &[])));
        assert!(has_token(tokens_in_storage(
            "u",
            TOKEN,
            &[format!("7:{TOKEN}")]
        )));
        let rows = json!({"user": {"id": TOKEN}, "rows": [{"sku": TOKEN}]}).to_string();
        assert_eq!(tokens_in_storage("auth", &rows, &[]), [""; 0]);
    }
}
