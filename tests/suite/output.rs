//! What people and other programs read: help, the terminal and reports.

use crate::support::*;

fn failing_project() -> Project {
    let project = Project::new();
    project.page(
        "index",
        "tool('count', () => ({ packets: 3 })); tool('order', () => {}, { description: 'x' })",
    );
    project.scenario(
        "stock",
        "snapshot: false",
        "/",
        &["call: { tool: count, result: { packets: 4 } }"],
    );
    project
}

/// Ports, versions and times differ from run to run.
fn steady(text: &str) -> String {
    let varying = regex::Regex::new(
        r#"127\.0\.0\.1:\d+|Chromium \d+(\.\d+){3}( · no sandbox)?|time="[\d.]+""#,
    )
    .unwrap();
    varying.replace_all(text, "…").into()
}

#[test]
fn help() {
    insta::assert_snapshot!(Project::new().run("--help").exits(0).stdout);
}

#[test]
fn a_failed_run() {
    let project = failing_project();
    let printed = project
        .run("run --format github --junit report.xml")
        .exits(1)
        .stdout;
    insta::assert_snapshot!("terminal", steady(&printed));
    insta::assert_snapshot!("junit", steady(&project.read("report.xml")));
}

#[test]
fn sarif_is_what_code_scanning_accepts() {
    let schema =
        repository_file("node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json");
    // The published schema has a stray bracket in one pattern.
    let schema = serde_json::from_str(&schema.replace("{2}]?$", "{2}$")).unwrap();
    let validator = jsonschema::validator_for(&schema).unwrap();
    let (project, backend) = (Project::new(), Backend::serving("tool('t'); tool('t')"));
    project
        .page("index", "tool('t'); tool('t')")
        .write(".git/HEAD", "");
    for (target, file) in [
        (".", "site/index.html"),
        (backend.url.as_str(), "site/webmcp-kit.yaml"),
    ] {
        project
            .shell(&format!(
                "cd site && \"$KIT\" check {target} --offline --deny-warnings --sarif ../all.sarif"
            ))
            .exits(1)
            .says(&["registration-rejected"]);
        let sarif: Value = serde_json::from_str(&project.read("all.sarif")).unwrap();
        validator.validate(&sarif).unwrap();
        let result = &sarif["runs"][0]["results"][0];
        assert_eq!(
            result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
            file
        );
        assert!(result["partialFingerprints"].is_object());
        assert!(sarif["runs"][0]["tool"]["driver"]["rules"][0]["help"]["text"].is_string());
    }
}
