//! The files that `init` writes.

mod draft;
mod evals;
mod pages;
mod steady;

use std::path::Path;

pub use draft::{Draft, number_clashes};
pub use evals::{from_evals, read_evals};
pub use pages::{Page, from_pages};
pub use steady::steadied;

use crate::{
    model::{
        SiteSource,
        text::{one_line, quoted},
    },
    scenario::Target,
};

pub const CONFIG_SCHEMA: &str = ".webmcp-kit/config.schema.json";
pub const SCENARIO_SCHEMA: &str = ".webmcp-kit/scenario.schema.json";

/// The `site:` line of a file in the folder `from`.
pub fn site_line(target: &Target, from: &Path) -> String {
    let site = match &target.site {
        SiteSource::Folder(folder) => {
            let shared =
                from.components().zip(folder.dir.components()).take_while(|(left, right)| left == right).count();
            let up = from.components().skip(shared).map(|_| std::path::Component::ParentDir);
            let relative: std::path::PathBuf = up.chain(folder.dir.components().skip(shared)).collect();
            if relative.as_os_str().is_empty() { ".".into() } else { relative.display().to_string() }
        }
        SiteSource::Url(url) | SiteSource::Command { url, .. } => url.to_string(),
    };
    one_line(&format!("site: {}", quoted(&site)))
}

pub fn config(site_line: Option<String>, now: jiff::Timestamp) -> String {
    let site = site_line.unwrap_or("# site: dist".into());
    let start = now.strftime("%Y-%m-%dT%H:%M:%SZ");
    format!(
        "# yaml-language-server: $schema={CONFIG_SCHEMA}
# Defaults for every scenario.
{site}
# A single-page app:  site: {{ dir: dist, spa: true }}
# A dev server:       site: {{ command: npm run dev, url: \"http://localhost:5173\" }}

# Pages always believe that it is this day, so snapshots do not age.
clock: {{ start: \"{start}\" }}
"
    )
}
