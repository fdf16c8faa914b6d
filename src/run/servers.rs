//! Tells a server that has died from a site that is broken.

use tokio::net::TcpStream;
use url::Url;

use crate::model::{
    Failure, FailureKind, Fallible, Request, SiteUrls, is_loopback, is_on_site, site_root,
};

/// How the browser says that the other end went away.
const BROKEN_CONNECTIONS: [&str; 3] = [
    "ERR_CONNECTION_",
    "ERR_EMPTY_RESPONSE",
    "ERR_SOCKET_NOT_CONNECTED",
];

/// Fails if a site that has answered in this run no longer takes connections. A server that only
/// drops one request is alive, and the site is to blame for that.
pub async fn require_live_servers(sites: &SiteUrls, requests: &[Request]) -> Fallible {
    for site in sites.values() {
        let Some(cause) = broken_connection(site, requests) else {
            continue;
        };
        if cause.contains("REFUSED") || refuses_connections(site).await {
            let message = format!("the server at {} died during this run", site_root(site));
            return Err(Failure::new(FailureKind::Unreachable, message)
                .with_details([cause.into()])
                .with_help("look at the server's own log, and start it again"));
        }
    }
    Ok(())
}

/// The failure of the site's last request, if the site had answered before it.
fn broken_connection<'a>(site: &Url, requests: &'a [Request]) -> Option<&'a str> {
    let own = || {
        requests
            .iter()
            .filter(|request| !request.stubbed && is_on_site(&request.url, site))
    };
    own().find(|request| request.status.is_some())?;
    let last = own().rfind(|request| request.status.is_some() || request.has_failed())?;
    if lost_its_connection(last) {
        last.failure.as_deref()
    } else {
        None
    }
}

pub fn lost_its_connection(request: &Request) -> bool {
    let is_broken = |cause: &String| BROKEN_CONNECTIONS.iter().any(|known| cause.contains(known));
    request.failure.as_ref().is_some_and(is_broken)
}

/// Beyond loopback the browser may take another route, such as a proxy, so only it can tell.
async fn refuses_connections(site: &Url) -> bool {
    let addresses = is_loopback(site).then(|| site.socket_addrs(|| None));
    match addresses {
        Some(Ok(addresses)) => TcpStream::connect(&*addresses).await.is_err(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_broken(outcomes: &[Result<u16, &str>]) -> bool {
        let request = |outcome: &Result<u16, &str>| Request {
            url: "http://127.0.0.1:81/a".into(),
            status: outcome.ok(),
            failure: outcome.err().map(String::from),
            ..Request::default()
        };
        broken_connection(
            &"http://127.0.0.1:81".parse().unwrap(),
            &Vec::from_iter(outcomes.iter().map(request)),
        )
        .is_some()
    }

    #[test]
    fn a_server_that_answered_and_then_went_away_is_suspected() {
        assert!(is_broken(&[Ok(200), Err("net::ERR_CONNECTION_RESET")]));
    }

    #[test]
    fn a_server_that_came_back_or_was_never_up_is_not() {
        assert!(!is_broken(&[
            Ok(200),
            Err("net::ERR_CONNECTION_RESET"),
            Ok(500)
        ]));
        assert!(!is_broken(&[Err("net::ERR_CONNECTION_REFUSED")]));
        assert!(!is_broken(&[Ok(200), Err("net::ERR_ABORTED")]));
    }
}
