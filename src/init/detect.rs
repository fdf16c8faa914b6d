//! Recognises the kind of project in a folder, for `init` with no target.

use std::path::Path;

use serde_json::Value;

use crate::{
    model::{Failure, Fallible, Folder, SiteSource, web_url},
    syntax::{Source, parse_yaml},
};

/// Where static pages are kept, in the order in which they are looked for.
const STATIC_FOLDERS: [&str; 7] = ["dist", "build", "out", "_site", "public", "site", "."];

/// Each framework's package, its name, and the usual port of its dev server.
const FRAMEWORKS: [(&str, &str, u16); 2] = [("next", "Next.js", 3000), ("vite", "Vite", 5173)];

/// The project's site, and a sentence that says what was chosen.
pub fn detect_site(root: &Path) -> Fallible<(SiteSource, String)> {
    let manifest = root.join("package.json");
    let package: Value = if manifest.is_file() {
        parse_yaml(&Source::read(&manifest)?)?
    } else {
        Value::Null
    };
    let uses = |name: &str| {
        ["dependencies", "devDependencies"]
            .iter()
            .any(|list| package[list].get(name).is_some())
    };
    if let Some((name, title, usual_port)) = FRAMEWORKS.into_iter().find(|(name, ..)| uses(name)) {
        let script = package["scripts"]["dev"].as_str();
        let command = script.map_or(format!("npx {name} dev"), |_| "npm run dev".into());
        let port = script.and_then(port_in).unwrap_or(usual_port);
        let url = web_url(&format!("http://localhost:{port}")).expect("this is a URL");
        let choice = format!("this is a {title} project, so the site is `{command}` at {url}");
        return Ok((
            SiteSource::Command {
                copy: None,
                command,
                url,
                folder: root.into(),
            },
            choice,
        ));
    }
    let folder = STATIC_FOLDERS
        .into_iter()
        .find(|folder| root.join(folder).join("index.html").is_file());
    let folder = folder.ok_or_else(|| {
        Failure::input("no Vite, Next.js or static site was found here")
            .with_help("name a URL, a folder or an HTML file, or set `site` in the config")
    })?;
    let site = SiteSource::Folder(Folder::new(root.join(folder).components().collect()));
    Ok((
        site,
        format!("this is a static site, so the folder `{folder}` is served"),
    ))
}

fn port_in(script: &str) -> Option<u16> {
    script
        .split([' ', '='])
        .skip_while(|word| !["--port", "-p"].contains(word))
        .nth(1)?
        .parse()
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choice(file: &str, content: &str) -> String {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join(file);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        detect_site(root.path())
            .map_or_else(|failure| failure.message.clone(), |(_, choice)| choice)
    }

    #[test]
    fn each_kind_of_project_is_recognised() {
        let vite = r#"{"scripts": {"dev": "vite --port=4000"}, "devDependencies": {"vite": "7"}}"#;
        insta::assert_snapshot!(choice("package.json", vite), @"this is a Vite project, so the site is `npm run dev` at http://localhost:4000/");
        insta::assert_snapshot!(choice("package.json", r#"{"dependencies": {"next": "16"}}"#), @"this is a Next.js project, so the site is `npx next dev` at http://localhost:3000/");
        insta::assert_snapshot!(choice("public/index.html", ""), @"this is a static site, so the folder `public` is served");
        insta::assert_snapshot!(choice("notes.txt", ""), @"no Vite, Next.js or static site was found here");
    }
}
