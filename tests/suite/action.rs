//! The step of the GitHub action that calls the binary.

use crate::support::*;

#[test]
fn the_action_keeps_arguments_as_text_and_passes_the_exit_code_on() {
    let action: Value = serde_saphyr::from_str(&repository_file("action.yml")).unwrap();
    let step = items(&action["runs"]["steps"])
        .iter()
        .find(|step| step["env"]["ARGS"].is_string())
        .unwrap();
    let project = Project::new();
    project
        .write("step.sh", step["run"].as_str().unwrap())
        .link("runner/webmcp-kit/bin/webmcp-kit", BINARY);
    project.page("index", "tool('t')");
    project.scenario(
        "a $(touch ran)",
        "snapshot: false",
        "/",
        &["call: { tool: t, result: other }"],
    );
    let mut bash = project.command("bash");
    bash.args(["-eo", "pipefail", "step.sh"])
        .env("RUNNER_TEMP", project.path("runner"));
    bash.env(
        "ARGS",
        "run --offline --timeout 30s\n'scenarios/a $(touch ran).yaml'",
    );
    Running::start(&mut bash)
        .end()
        .exits(1)
        .says(&["::error file=scenarios/a $(touch ran).yaml,line=3"]);
    assert!(!project.path("ran").exists());
    assert_eq!(
        project.files("runner/webmcp-kit-report"),
        ["report.html", "report.json"]
    );

    bash.env(
        "ARGS",
        "run --offline --shard 2/2 --json shard-2.json --format=human",
    );
    Running::start(&mut bash).end().exits(0);
    assert_holds(&project.read("shard-2.json"), &["shard"]);
}

#[test]
fn the_action_downloads_the_playwright_that_the_tests_use() {
    let package: Value = serde_json::from_str(&repository_file("package.json")).unwrap();
    let version = package["devDependencies"]["@playwright/test"]
        .as_str()
        .unwrap();
    assert_holds(
        &repository_file("action.yml"),
        &[&format!("playwright@{version} install")],
    );
}
