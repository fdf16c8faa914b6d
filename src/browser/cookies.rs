//! A context's cookies and storage: for the harness's own requests, and for a persona's session.

use async_trait::async_trait;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::page::Page;
use crate::{
    cdp::{
        Session, commands, {self},
    },
    driver::CookieJar,
    injected,
    model::{Cookie, Failure, Fallible, NameValue, OriginStorage, StorageState, items_of},
};

#[async_trait(?Send)]
impl CookieJar for Page {
    async fn save_session(&self) -> Fallible<StorageState> {
        let all = self.browser.send(commands::GetAllCookies {
            browser_context_id: self.context_id.clone(),
        });
        let cookies = self
            .guarded(all)
            .await?
            .cookies
            .into_iter()
            .filter_map(|cookie| serde_json::from_value(cookie).ok());
        // The protocol gives a cookie that ends with the browser the date -1.
        let cookies = cookies
            .map(|cookie: Cookie| Cookie {
                expires: cookie.expires.filter(|date| *date > 0.0),
                ..cookie
            })
            .collect();
        let top = self.state().top().to_owned();
        let mut origins = Vec::new();
        if self
            .state()
            .observation
            .top()
            .is_some_and(|document| document.frame.url.starts_with("http"))
        {
            let read = self
                .run_in_page_world(&top, injected::session_call("readSession"), &Value::Null)
                .await?;
            let mut saved = read.map_err(|error| {
                Failure::mismatch(format!("the page's storage could not be read: {error}"))
            })?;
            let more = saved["more"].take();
            let has_data = [
                &saved["localStorage"],
                &more["sessionStorage"],
                &more["databases"],
            ]
            .into_iter()
            .any(|items| !items_of(items).is_empty());
            if has_data && let Ok(stored) = serde_json::from_value(saved) {
                origins.push(OriginStorage {
                    session_and_databases: more,
                    ..stored
                });
            }
        }
        Ok(StorageState {
            cookies,
            origins,
            ..StorageState::default()
        })
    }

    async fn load_session(&self, session: &StorageState) -> Fallible {
        set_cookies(&self.browser, &self.context_id, &session.cookies).await?;
        if session.origins.is_empty() {
            Ok(())
        } else {
            self.fill_storage(&session.origins).await
        }
    }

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

pub async fn set_cookies(browser: &Session, context_id: &str, cookies: &[Cookie]) -> Fallible {
    for cookie in cookies {
        let mut fields = json!(cookie);
        // Playwright saves the key as the site alone.
        if let Some(Value::String(site)) = &cookie.partition_key {
            fields["partitionKey"] = json!({"topLevelSite": site, "hasCrossSiteAncestor": cookie.has_cross_site_ancestor.unwrap_or(true)});
        }
        let stored = browser.send(commands::SetCookies {
            cookies: json!([fields]),
            browser_context_id: context_id.into(),
        });
        stored.await.map_err(|error| match error {
            cdp::Error::Refused(reason) => Failure::input(format!(
                "the browser refused a cookie, `{}`: {reason}",
                cookie.name
            ))
            .with_help(
                "check `cookies` and `storage_state`: a value cannot hold `;` or a line break, \
                 and a partitioned cookie must be secure",
            ),
            other => other.into(),
        })?;
    }
    Ok(())
}
