//! The npm packages, installed in an empty folder.

use std::time::{Duration, Instant};

use crate::{docs::blocks, support::*};

#[test]
fn the_tarballs_install_with_no_rust_and_the_launcher_passes_everything_on() {
    let project = Project::new().env("npm_config_update_notifier", "false");
    let pack = in_repository("npm/pack.mjs");
    project
        .write("package.json", "{}")
        .shell(&format!(
            "mkdir bin && strip -o bin/webmcp-kit \"$KIT\" && node '{}' bin/webmcp-kit packed",
            pack.display()
        ))
        .exits(0);
    let path = std::env::var("PATH").unwrap();
    let without_rust: Vec<&str> = path
        .split(':')
        .filter(|folder| !std::path::Path::new(folder).join("cargo").exists())
        .collect();
    let project = project.env("PATH", &without_rust.join(":"));

    let start = Instant::now();
    let project = project
        .env("PACKAGES", "./packed")
        .env("npm_config_audit", "false");
    let tutorial = blocks("docs/guide.md");
    project
        .shell(&format!("set -e\n{}npm ci", tutorial[0].2))
        .exits(0);
    assert_holds(&project.read("node_modules/webmcp-kit/SKILL.md"), &["init"]);
    project
        .shell("npx webmcp-kit consumir nativo --offline --timeout 60s")
        .exits(0)
        .says(&["horários"]);
    // Other tests keep the machine busy, so this is far above the time that a user waits.
    assert!(start.elapsed() < Duration::from_secs(120));
    follow_tutorial(&project, &tutorial[1..]);
    project
        .shell("npx webmcp-kit check 'no such folder'")
        .exits(2)
        .says(&["no such folder"]);

    let mut serving = Running::start(
        project
            .command(project.path("node_modules/.bin/webmcp-kit"))
            .arg("serve"),
    );
    serving.until("serving");
    serving.stop(Signal::TERM).exits(143);
    project
        .shell("rm -r node_modules/*-linux-* && npx webmcp-kit doctor")
        .exits(3)
        .says(&["--omit=optional"]);
}

/// Writes the tutorial's page, and runs each of its commands. One that is to fail says so in a comment.
fn follow_tutorial(project: &Project, blocks: &[(String, String, String)]) {
    for (_, label, text) in blocks {
        match label.as_str() {
            "html" => _ = project.write("site/index.html", text),
            "sh" => text
                .lines()
                .for_each(|line| _ = project.shell(line).exits(line.contains("# exits 1").into())),
            _ => {}
        }
    }
    assert!(
        project
            .files("scenarios")
            .iter()
            .any(|file| file.starts_with("clear_seeds"))
    );
}
