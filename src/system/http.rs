//! The HTTP client for requests that the harness sends itself.

use url::Url;

use crate::model::{Failure, Fallible, is_loopback};

/// It follows no redirect by itself, so that a caller's headers never reach another site.
pub fn http_client(url: &Url) -> Fallible<reqwest::Client> {
    #[cfg(target_os = "linux")]
    #[allow(
        deprecated,
        reason = "ring has no post-quantum key exchange, but it builds in a fraction of the time"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    if is_loopback(url) {
        // A dev server's own certificate is the browser's to judge. This also spares reading the
        // machine's roots.
        builder = builder.no_proxy().danger_accept_invalid_certs(true);
    }
    builder.build().map_err(|error| {
        Failure::environment(format!(
            "cannot make an HTTP client: {}",
            root_cause(&error)
        ))
    })
}

/// The innermost cause is the one that says what went wrong, such as "Connection refused".
pub fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
