//! Serves one folder on its own loopback port.

use std::{
    collections::BTreeMap,
    net::Ipv4Addr,
    path::{Component, Path, PathBuf},
    sync::Arc,
};

use axum::{
    Json, Router,
    extract::{Request, State},
    http::{HeaderMap, HeaderName, HeaderValue, StatusCode, Uri, header},
    response::{IntoResponse, Response},
    serve::ListenerExt,
};
use percent_encoding::percent_decode_str;
use tokio::{net::TcpListener, task::JoinHandle};
use tower_http::services::ServeDir;
use url::Url;

use crate::model::{Failure, Fallible, Folder, SiteUrls, site_root};

/// Tells a page where the other sites are, since their ports change with each run.
const SITES_PATH: &str = "/__webmcp-kit/sites.json";

/// A folder that is being served on loopback.
pub struct Server(JoinHandle<()>);

impl Drop for Server {
    fn drop(&mut self) {
        self.0.abort();
    }
}

struct Served {
    folder: Folder,
    headers: HeaderMap,
    sites: BTreeMap<String, String>,
}

pub async fn bind(folder: &Folder) -> Fallible<(TcpListener, Url)> {
    let refused = |error: &dyn std::fmt::Display| {
        Failure::environment(format!("cannot listen on a loopback port: {error}"))
    };
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
        .await
        .map_err(|error| refused(&error))?;
    let port = listener
        .local_addr()
        .map_err(|error| refused(&error))?
        .port();
    Ok((
        listener,
        Url::parse(&format!("http://{}:{port}/", folder.host)).map_err(|error| refused(&error))?,
    ))
}

impl Server {
    pub fn start(listener: TcpListener, folder: &Folder, urls: &SiteUrls) -> Self {
        let sites: BTreeMap<String, String> = urls
            .iter()
            .map(|(name, url)| (name.clone(), site_root(url)))
            .collect();
        let headers = folder.headers.iter().filter_map(|(name, value)| {
            let value = sites.iter().fold(value.clone(), |value, (site, url)| {
                value.replace(&format!("{{{{sites.{site}}}}}"), url)
            });
            Some((
                HeaderName::try_from(name).ok()?,
                HeaderValue::try_from(value).ok()?,
            ))
        });
        let served = Served {
            folder: folder.clone(),
            headers: headers.collect(),
            sites,
        };
        let app = Router::new().fallback(answer).with_state(Arc::new(served));
        // Headers and body are two writes, and the second would wait 40 ms for an acknowledgement.
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        Self(tokio::spawn(async move {
            drop(axum::serve(listener, app).await)
        }))
    }
}

async fn answer(State(served): State<Arc<Served>>, mut request: Request) -> Response {
    let headers = request.headers();
    let text_of = |name| {
        headers
            .get(name)
            .and_then(|value: &HeaderValue| value.to_str().ok())
            .unwrap_or_default()
    };
    let host = text_of(header::HOST)
        .split(':')
        .next()
        .unwrap_or_default()
        .to_lowercase();
    if !["127.0.0.1", "localhost", &served.folder.host].contains(&host.as_str()) {
        return (
            StatusCode::FORBIDDEN,
            "This server answers only to its own host name.\n",
        )
            .into_response();
    }
    if request.uri().path() == SITES_PATH {
        return Json(&served.sites).into_response();
    }
    let wants_page = text_of(header::ACCEPT).contains("text/html");
    let not_found = || (StatusCode::NOT_FOUND, "Not found.\n").into_response();
    let mut response = match served.route(request.uri(), wants_page) {
        Some(uri) => {
            *request.uri_mut() = uri;
            ServeDir::new(&served.folder.dir)
                .try_call(request)
                .await
                .map_or_else(|_| not_found(), IntoResponse::into_response)
        }
        None => not_found(),
    };
    // A file that changes twice in a second keeps its date, so a cached copy could be stale.
    response.headers_mut().remove(header::LAST_MODIFIED);
    response.headers_mut().extend(served.headers.clone());
    response
}

impl Served {
    /// What to serve for `uri`, if anything may be.
    fn route(&self, uri: &Uri, wants_page: bool) -> Option<Uri> {
        let decoded = percent_decode_str(uri.path()).decode_utf8().ok()?;
        let relative = Path::new(decoded.trim_start_matches('/'));
        if !is_public(relative) || uri.path().starts_with("//") {
            return None;
        }
        let path = self.folder.dir.join(relative);
        let page = PathBuf::from(format!("{}.html", path.display()));
        if self.contains(&if path.is_dir() {
            path.join("index.html")
        } else {
            path.clone()
        }) {
            Some(uri.clone())
        } else if self.contains(&page) {
            format!("{}.html", uri.path()).parse().ok()
        } else {
            let is_route = !path.is_file() && (wants_page || relative.extension().is_none());
            (self.folder.spa && is_route && self.contains(&self.folder.dir.join("index.html")))
                .then(|| Uri::from_static("/index.html"))
        }
    }

    /// Whether `file` is, once links are followed, a public file inside the folder.
    fn contains(&self, file: &Path) -> bool {
        file.canonicalize().is_ok_and(|real| {
            real.is_file() && real.strip_prefix(&self.folder.dir).is_ok_and(is_public)
        })
    }
}

/// No `..`, and no hidden file or folder, such as `.git` or `.env`.
fn is_public(relative: &Path) -> bool {
    relative.components().all(|part| match part {
        Component::Normal(name) => {
            name == ".well-known" || !name.as_encoded_bytes().starts_with(b".")
        }
        _ => false,
    })
}
