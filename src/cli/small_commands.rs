//! The commands that need no browser.

use std::path::Path;

use clap::CommandFactory;
use serde_json::json;

use super::{arguments::Cli, session::Session};
use crate::{
    model::{Fallible, MAIN_SITE, REPORT_FORMAT, text::count},
    scenario::{FileKind, Target, file_schema},
    site::{Sites, kit},
    snapshot,
    system::display_path,
};

pub fn accept(session: &Session) -> Fallible {
    let accepted: Vec<String> = snapshot::accept(&session.project()?.snapshots())?
        .iter()
        .map(|path| display_path(path))
        .collect();
    session.terminal.print(|lines| {
        accepted
            .iter()
            .for_each(|file| lines.line(0, format!("accepted {file}")));
        lines.line(0, format!("{} accepted", count(accepted.len(), "snapshot")));
    });
    session.answer("accepted", accepted);
    Ok(())
}

pub fn kit(session: &Session, folder: &Path) -> Fallible {
    let files = kit::write(folder)?;
    session.terminal.print(|lines| {
        lines.line(
            0,
            format!("wrote {} to {}", count(files, "file"), folder.display()),
        );
        lines.line(
            0,
            "edit a page, then use `webmcp-kit consumir nativo --kit DIR`, or `webmcp-kit run` \
             inside the folder",
        );
    });
    Ok(())
}

/// Ends only with a signal.
pub async fn serve(session: &Session, target: Option<String>) -> Fallible {
    let unpacked = kit::unpack()?;
    let (sources, pages) = match target {
        Some(written) => {
            let project = session.project()?;
            let target = project.target(Some(&written))?;
            match kit::sites(written.as_ref()) {
                Ok(sites) => (sites, Vec::new()),
                Err(_) => (
                    project.scenario_for(&target)?.sites,
                    Vec::from_iter((!target.whole_folder).then_some(target.page)),
                ),
            }
        }
        None => (
            kit::sites(unpacked.path())?,
            Target::parse(&unpacked.path().join("site").to_string_lossy())?.html_pages()?,
        ),
    };
    let sites = Sites::default();
    let urls = sites.urls(&sources).await?;
    session.terminal.print(|lines| {
        urls.iter()
            .for_each(|(name, url)| lines.line(0, format!("{name}: {url}")));
        pages
            .iter()
            .filter_map(|page| urls[MAIN_SITE].join(page).ok())
            .for_each(|url| lines.line(2, url));
        lines.line(0, "serving; Ctrl-C ends");
    });
    if session.terminal.is_silent() {
        session.print_json(json!({"format": REPORT_FORMAT, "sites": urls}))?;
    }
    std::future::pending().await
}

pub fn schema(session: &Session, kind: FileKind) -> Fallible {
    session.print_json(file_schema(kind))
}

pub fn completions(session: &Session, shell: clap_complete::Shell) -> Fallible {
    let mut script = Vec::new();
    clap_complete::generate(
        shell,
        &mut Cli::command(),
        env!("CARGO_PKG_NAME"),
        &mut script,
    );
    session.print_file(
        &session
            .secrets
            .mask(String::from_utf8_lossy(&script).into()),
    )
}
