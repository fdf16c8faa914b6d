//! Turns a site as it was written into where it comes from.

use std::path::Path;

use super::{environment::fill_headers, format::Site};
use crate::{
    model::{Failure, Fallible, Folder, SiteSource, web_url},
    syntax::{ShortOr, Template, Variables, flag},
    system::platform,
};

pub fn site_source(
    site: &ShortOr<Site, Template>,
    base: &Path,
    variables: &Variables,
) -> Fallible<SiteSource> {
    let url = |written: &Template| {
        let url = web_url(variables.text(written)?.trim());
        url.ok_or_else(|| {
            Failure::input(format!(
                "`{}` is not a URL that begins with http:// or https://",
                written.written()
            ))
        })
    };
    let site = match site {
        ShortOr::Short(written) if variables.text(written)?.contains("://") => {
            return url(written).map(SiteSource::Url);
        }
        ShortOr::Short(dir) => &Site {
            dir: Some(dir.clone()),
            ..Site::default()
        },
        ShortOr::Full(site) => site,
    };
    let serves = site.spa.is_some() || site.host.is_some() || site.headers.is_some();
    if flag(site.per_worker, false)
        && (site.command.is_none()
            || site
                .url
                .as_ref()
                .map(url)
                .transpose()?
                .and_then(|url| url.port())
                != Some(0))
    {
        return Err(Failure::input(
            "`per_worker` needs `command`, and a `url` with port 0",
        ));
    }
    match (&site.dir, &site.command, &site.url) {
        (Some(dir), None, None) => {
            served_folder(site, dir, base, variables).map(SiteSource::Folder)
        }
        (None, Some(command), Some(address)) if !serves => Ok(SiteSource::Command {
            command: shell_line(command, variables)?,
            url: url(address)?,
            folder: base.into(),
            copy: flag(site.per_worker, false).then_some(0),
        }),
        (None, None, Some(address)) if !serves => url(address).map(SiteSource::Url),
        _ => Err(Failure::input(
            "a site is a folder, a URL, `{ dir, spa, headers, host }` or `{ command, url }`",
        )),
    }
}

fn served_folder(
    site: &Site,
    dir: &Template,
    base: &Path,
    variables: &Variables,
) -> Fallible<Folder> {
    let Some(path) = base
        .join(variables.text(dir)?.trim())
        .canonicalize()
        .ok()
        .filter(|path| path.is_dir())
    else {
        return Err(
            Failure::input(format!("the site `{}` is not a folder", dir.written())).with_help(
                "a path is relative to the file that holds it, \
             and a URL begins with http:// or https://; \
             build the site first if it needs that",
            ),
        );
    };
    let mut folder = Folder {
        spa: flag(site.spa, false),
        ..Folder::new(path)
    };
    if let Some(host) = &site.host {
        let parsed = url::Host::parse(host)
            .ok()
            .filter(|parsed| matches!(parsed, url::Host::Domain(_)) || host == "127.0.0.1");
        folder.host = parsed
            .ok_or_else(|| {
                Failure::input(format!("`{host}` is not a host name, such as localhost"))
            })?
            .to_string();
    }
    let headers = fill_headers(&site.headers.clone().unwrap_or_default(), variables)?;
    folder.headers = headers
        .into_iter()
        .map(|header| (header.name, header.value))
        .collect();
    Ok(folder)
}

/// The shell reads each environment variable itself, and any other value is quoted, so that none
/// can become part of the command.
fn shell_line(command: &Template, variables: &Variables) -> Fallible<String> {
    command.fill(|reference| match reference.namespace.as_str() {
        "env" => Ok(platform::shell_variable(&reference.path)),
        _ => shlex::try_quote(&variables.value_of(reference)?.to_text())
            .map(String::from)
            .map_err(|error| Failure::input(error.to_string())),
    })
}
