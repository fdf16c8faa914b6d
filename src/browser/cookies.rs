//! Shares the context's cookies with requests that the harness sends itself.

use async_trait::async_trait;
use jiff::Timestamp;

use super::page::Page;
use crate::{
    cdp::commands,
    driver::CookieJar,
    model::{Fallible, NameValue},
};

#[async_trait(?Send)]
impl CookieJar for Page {
    async fn cookies_for(&self, url: &str) -> Fallible<Vec<NameValue>> {
        let reply = self
            .guarded(self.session()?.send(commands::GetCookies {
                urls: vec![url.into()],
            }))
            .await?;
        Ok(reply
            .cookies
            .into_iter()
            .map(|cookie| NameValue {
                name: cookie.name,
                value: cookie.value,
            })
            .collect())
    }

    async fn store_cookie(&self, url: &str, header: &str) -> Fallible {
        let Ok(cookie) = cookie::Cookie::parse(header) else {
            return Ok(());
        };
        let by_age = cookie
            .max_age()
            .map(|age| Timestamp::now().as_second() + age.whole_seconds());
        let expires = by_age.or(cookie.expires_datetime().map(|time| time.unix_timestamp()));
        let stored = self.session()?.send(commands::SetCookie {
            url: url.into(),
            name: cookie.name().into(),
            value: cookie.value().into(),
            domain: cookie.domain().map(String::from),
            path: cookie.path().map(String::from),
            secure: cookie.secure().unwrap_or(false),
            http_only: cookie.http_only().unwrap_or(false),
            same_site: cookie.same_site().map(|policy| policy.to_string()),
            // The protocol takes 0 for "no expiry".
            expires: expires.map(|seconds| seconds.max(1) as f64),
        });
        // A browser drops a cookie that it does not like, and so does this.
        let _ = stored.await;
        Ok(())
    }
}
