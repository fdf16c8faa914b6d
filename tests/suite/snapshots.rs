//! Snapshots: comparing, proposing, accepting.

use crate::support::*;

const SNAPSHOT: &str = "snapshots/test@nativo.snap";

#[test]
fn a_missing_or_different_snapshot_fails_until_it_is_accepted() {
    let project = Project::with("tool('t', () => 'one')", &["call: { tool: t }"])
        .env("INSTA_FORCE_PASS", "1");
    project
        .shell("CI=true \"$KIT\" run --offline")
        .exits(1)
        .says(&["is missing", "run --update"]);
    assert_eq!(project.files("snapshots"), [""; 0]);
    project.run("run").exits(1).says(&["webmcp-kit accept"]);
    assert_eq!(project.files("snapshots"), ["test@nativo.snap.new"]);
    project
        .run("accept")
        .exits(0)
        .says(&["1 snapshot accepted"]);
    let transcript = "mode: nativo\ntools: native\n\nopen /\n  navigated: {{sites.main}}/ (200)\n  tools added: t\n\ncall t\n  result: \"one\"\n";
    assert_eq!(
        project.read(SNAPSHOT),
        format!("---\nsource: scenarios/test.yaml\n---\n{transcript}")
    );
    project.run("run").exits(0);
    project
        .edit("site/index.html", "'one'", "'two'")
        .run("run")
        .exits(1)
        .says(&["-  result: \"one\"", "+  result: \"two\""]);
    project
        .edit("site/index.html", "'two'", "'one'")
        .run("run")
        .exits(0);
    assert_eq!(project.files("snapshots"), ["test@nativo.snap"]);
}

#[test]
fn update_leaves_the_snapshot_of_a_failed_run_alone() {
    let project = Project::with(
        "tool('t', () => 'one')",
        &["call: { tool: t, result: one }"],
    );
    project.run("run --update").exits(0);
    let before = project.read(SNAPSHOT);
    project
        .edit("site/index.html", "'one'", "'two'")
        .run("run --update")
        .exits(1)
        .says(&["two"]);
    assert_eq!(project.read(SNAPSHOT), before);
}

#[test]
fn a_diff_first_says_what_changed_for_agents() {
    let tools = "tool('gone'); tool('t', undefined, { inputSchema: { type: 'object', properties: { day: {} }, required: [] } })";
    let project = Project::with(tools, &["tools"]);
    project.run("run --update").exits(0);
    project.edit("site/index.html", "tool('gone');", "").edit(
        "site/index.html",
        "required: [] }",
        "required: ['day'] }, ...acts",
    );
    let output = project.run("run").exits(1).stdout;
    let (words, _) = output.split_once("@@").unwrap();
    assert_holds(
        words,
        &[
            "tool removed: gone",
            "t: parameter `day` is now required",
            "t: hint dropped: readOnlyHint",
        ],
    );
}

#[test]
fn redaction_makes_a_changing_result_repeatable() {
    let changing = "tool('t', () => ({ content: [{ type: 'text', text: JSON.stringify({ items: [{ id: Math.random() }], at: 'ref ' + performance.now() }) }] }))";
    let project = Project::with(changing, &["call: { tool: t }"]);
    project.run("run --update").exits(0);
    project.run("run").exits(1);
    project.scenario(
        "test",
        "redact: [{ path: '$.items[*].id' }, 'ref [0-9.]+']",
        "/",
        &["call: { tool: t }"],
    );
    project.run("run --update").exits(0);
    project.run("run").exits(0);
}

#[test]
fn a_snapshot_that_no_scenario_owns_is_reported() {
    let project = Project::with("tool('t')", &[]);
    project
        .scenario("other", "", "/", &[])
        .run("run --update")
        .exits(0);
    project
        .run("run scenarios/test.yaml")
        .exits(0)
        .never_says(&["no scenario owns"]);
    std::fs::remove_file(project.path("scenarios/other.yaml")).unwrap();
    project
        .run("run")
        .exits(0)
        .says(&["no scenario owns snapshots/other@nativo.snap"]);
}

#[test]
fn runs_can_be_selected_and_selecting_none_is_an_error() {
    let project = Project::with("missing()", &[]);
    project.scenario("z", "modes: [nativo, sem]\nname: Last one", "/", &[]);
    assert_eq!(
        each(
            &project.report("run --filter 'last ONE' --mode off", 1)["runs"],
            "mode"
        ),
        ["sem"]
    );
    assert_eq!(
        each(
            &project.report("run --fail-fast --jobs 1", 1)["runs"],
            "status"
        ),
        ["failed", "skipped", "skipped"]
    );
    project
        .run("run --filter nothing")
        .exits(2)
        .says(&["no scenario was selected"]);
    Project::new()
        .run("run")
        .exits(2)
        .says(&["webmcp-kit init"]);
}
