//! The consent that a command line gives, and what follows from it.

use crate::model::{
    CallRecord, Failure, Fallible, MAIN_SITE, Request, SiteSource, SiteSources, Tool,
    is_allowed_host, is_on_site,
};

/// What the user has allowed. The default is the least: read-only tools, and nothing for other sites.
#[derive(Debug, Clone, Default)]
pub struct Consent {
    pub calls: Calls,
    /// `--skip`
    pub skipped_tools: Vec<String>,
    /// `--allow-host`
    pub hosts: Vec<String>,
    /// `--as`
    pub personas: Vec<String>,
    /// `--consent`, which also lets `before_each` reset a site that is not the config's.
    pub may_act: bool,
    /// `run --url` and `mutate --url` put their address in the place of the config's site.
    pub replaces_site: bool,
}

/// Who chooses the calls of a command.
#[derive(Debug, Clone, Default)]
pub enum Calls {
    /// The command makes them up. With `may_act`, these consequential tools may be among them.
    MadeUp { consequential: Vec<String> },
    /// The command only looks, so it may call nothing but read-only tools.
    #[default]
    ReadOnly,
    /// The user wrote each one, in a scenario or on the command line.
    AsWritten,
}

/// The parts of the config that a site may be sent.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Grants {
    pub before_each: bool,
    /// `setup`, `request_headers`, `credentials`, `cookies` and `storage_state`.
    pub credentials: bool,
    pub personas: bool,
}

impl Grants {
    pub const ALL: Self = Self {
        before_each: true,
        credentials: true,
        personas: true,
    };
}

impl Consent {
    /// For a command that takes the steps of the user's own scenarios.
    pub fn for_scenarios() -> Self {
        Self {
            calls: Calls::AsWritten,
            replaces_site: true,
            ..Self::default()
        }
    }

    /// Why this tool must not be called, if it must not. Hints can differ by persona and by page, so
    /// `tool` must be the one that the page offers at the moment of the call.
    pub fn objection_to(&self, tool: &Tool) -> Option<&'static str> {
        if self.skipped_tools.contains(&tool.name) {
            return Some("named by --skip");
        }
        match &self.calls {
            Calls::AsWritten => None,
            _ if tool.debugging => Some("marked `debugging`, and so not meant for agents"),
            _ if tool.is_read_only() => None,
            Calls::MadeUp { consequential } if self.may_act => (tool.annotations.consequential
                && !consequential.contains(&tool.name))
            .then_some("consequential; name each with --allow-tool to call it"),
            _ => Some("not marked read-only; add --consent to call such tools"),
        }
    }

    /// What `site` gets of a config that was written for `own_sites` and has these `allow_hosts`.
    pub fn grants(
        &self,
        site: &SiteSource,
        own_sites: &SiteSources,
        allowed_hosts: &[String],
    ) -> Grants {
        let SiteSource::Url(url) = site else {
            return Grants::ALL;
        };
        let is_site = |own: &SiteSource| match own {
            SiteSource::Url(own) | SiteSource::Command { url: own, .. } => {
                is_on_site(url.as_str(), own)
            }
            SiteSource::Folder(_) => false,
        };
        if self.replaces_site || own_sites.get(MAIN_SITE).is_some_and(is_site) {
            return Grants::ALL;
        }
        let is_allowed = self
            .hosts
            .iter()
            .chain(allowed_hosts)
            .any(|host| url.host_str() == Some(host));
        Grants {
            before_each: self.may_act,
            credentials: is_allowed || own_sites.values().any(is_site),
            personas: !self.personas.is_empty(),
        }
    }

    /// Tools that act may be pointed only at loopback, and at a host that the user has named.
    pub fn require_allowed(&self, site: &SiteSource) -> Fallible {
        let (SiteSource::Url(url) | SiteSource::Command { url, .. }) = site else {
            return Ok(());
        };
        if !self.may_act || is_allowed_host(url, &self.hosts) {
            return Ok(());
        }
        let host = url.host_str().unwrap_or_default();
        Err(Failure::input(format!(
            "--consent would let tools act on {host}, which is not loopback"
        ))
        .with_help(format!(
            "add `--allow-host {host}` if it is a site for testing"
        )))
    }
}

/// Whether a run may have changed something on a server, so that making it again could do that twice.
/// Any request but a read counts, and so does a read that a tool which is not read-only got through.
pub fn has_acted(requests: &[Request], calls: &[CallRecord]) -> bool {
    let has_left = |request: &&Request| !request.stubbed && !request.blocked;
    let writes = |request: &Request| {
        !request.has_safe_method() && !request.background && request.kind != "Ping"
    };
    let is_heard = |request: &Request| request.kind == "WebSocket" || request.status != Some(401);
    let has_socket = requests
        .iter()
        .filter(has_left)
        .any(|request| request.kind == "WebSocket");
    let may_have_acted = |call: &CallRecord| {
        !call.tool.is_read_only()
            && (has_socket || call.effects.requests.iter().filter(has_left).any(is_heard))
    };
    requests.iter().filter(has_left).any(writes) || calls.iter().any(may_have_acted)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(address: &str) -> SiteSource {
        SiteSource::Url(address.parse().unwrap())
    }

    fn grants(consent: Consent, target: &str) -> [bool; 3] {
        let own = SiteSources::from([("main".into(), url("http://127.0.0.1:3000"))]);
        let grants = consent.grants(&url(target), &own, &["preview.test".into()]);
        [grants.before_each, grants.credentials, grants.personas]
    }

    #[test]
    fn another_site_gets_only_what_was_asked_for() {
        let (live, none) = ("https://live.test", Consent::default);
        assert_eq!(grants(none(), "http://localhost:3000/cart"), [true; 3]);
        assert_eq!(grants(none(), "http://127.0.0.1:4000"), [false; 3]);
        assert_eq!(grants(none(), live), [false; 3]);
        assert_eq!(grants(none(), "https://preview.test"), [false, true, false]);
        assert_eq!(
            grants(
                Consent {
                    hosts: vec!["live.test".into()],
                    ..none()
                },
                live
            ),
            [false, true, false]
        );
        assert_eq!(
            grants(
                Consent {
                    personas: vec!["admin".into()],
                    ..none()
                },
                live
            ),
            [false, false, true]
        );
        assert_eq!(
            grants(
                Consent {
                    may_act: true,
                    ..none()
                },
                live
            ),
            [true, false, false]
        );
        assert_eq!(grants(Consent::for_scenarios(), live), [true; 3]);
    }
}
