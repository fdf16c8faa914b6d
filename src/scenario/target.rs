//! What a command line names as the thing to look at.

use std::path::Path;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::{
    model::{Fallible, Folder, SiteSource, is_loopback, web_url},
    system::{cannot_read, files_below, has_extension},
};

/// A URL, a folder or an HTML file, as named on the command line.
#[derive(Debug, Clone)]
pub struct Target {
    pub written: String,
    pub site: SiteSource,
    /// What to `open`.
    pub page: String,
    pub whole_folder: bool,
}

impl Target {
    pub fn parse(written: &str) -> Fallible<Self> {
        let target = |site, page, whole_folder| {
            Ok(Self {
                written: written.into(),
                site,
                page,
                whole_folder,
            })
        };
        let local_url = || {
            web_url(&format!("http://{written}"))
                .filter(is_loopback)
                .filter(|url| url.port().is_some())
        };
        if let Some(url) = web_url(written).or_else(local_url) {
            let origin = url.join("/").unwrap_or(url.clone());
            return target(SiteSource::Url(origin), url.into(), false);
        }
        let (file, query) = match written.find(['?', '#']) {
            Some(at) if !Path::new(written).exists() => written.split_at(at),
            _ => (written, ""),
        };
        let path = Path::new(file).canonicalize().map_err(|error| {
            cannot_read(Path::new(file), error).with_help(
                "name a folder, an HTML file, or a URL that begins with http:// or https://",
            )
        })?;
        match (path.parent(), path.file_name()) {
            (Some(folder), Some(name)) if !path.is_dir() => target(
                SiteSource::Folder(Folder::new(folder.into())),
                Self::page_path(Path::new(name)) + query,
                false,
            ),
            _ => target(
                SiteSource::Folder(Folder::new(path)),
                format!("/{query}"),
                true,
            ),
        }
    }

    /// The URL path of a file inside a served folder.
    pub fn page_path(file: &Path) -> String {
        const RESERVED: &AsciiSet = &CONTROLS
            .add(b'?')
            .add(b'#')
            .add(b'%')
            .add(b'{')
            .add(b'\\')
            .add(b' ');
        format!(
            "/{}",
            utf8_percent_encode(&file.to_string_lossy(), RESERVED)
        )
    }

    /// The pages of a folder, the front page first.
    pub fn html_pages(&self) -> Fallible<Vec<String>> {
        let SiteSource::Folder(Folder { dir, .. }) = &self.site else {
            return Ok(Vec::new());
        };
        let files = files_below(dir, |path| has_extension(path, &["html", "htm"]))?;
        let paths = files
            .iter()
            .filter_map(|file| file.strip_prefix(dir).ok())
            .map(Self::page_path);
        let mut pages: Vec<String> = paths
            .map(|path| {
                path.strip_suffix("/index.html")
                    .map_or(path.clone(), |folder| format!("{folder}/"))
            })
            .collect();
        pages.sort_by_key(|page| page.matches('/').count() + usize::from(page != "/"));
        Ok(pages)
    }
}

/// What a scenario would `open` to reach this address on its own site.
pub fn path_on_site(url: &str) -> String {
    web_url(url).map_or("/".into(), |url| url[url::Position::BeforePath..].into())
}
