//! Files that users stored with a release must keep working. See
//! `tests/released/README.md`.

use crate::{bridge::via, support::*};

const THIRD_SERVER: &str = "server.cjs";
const THIRD_SNAPSHOT: &str = "snapshots/by-hand-behaviour@nativo.as-keeper.snap";

fn stored_project() -> Project {
    let project = Project::new()
        .env("STORE_KEY", "made-up-key-4711")
        .env("STORE_SIZE", "XL")
        .env("CI", "true");
    project.copy("tests/released/project");
    project
}

fn stored_json(name: &str) -> Value {
    serde_json::from_str(&repository_file(&format!("tests/released/{name}.json"))).unwrap()
}

/// Until then `run` names the command. A second `upgrade` finds nothing to do.
fn upgrade(project: &Project) {
    assert_holds(&project.run("run").exits(2).stderr, &["webmcp-kit upgrade"]);
    project.run("upgrade").exits(0);
    assert_eq!(project.report("upgrade", 0)["rewritten"], json!([]));
}

/// The paths of the fields in a report, such as `runs.steps.summary`.
fn fields(value: &Value, path: &str, found: &mut std::collections::BTreeSet<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| fields(item, path, found)),
        Value::Object(members) => {
            for (key, member) in members {
                found.insert(format!("{path}.{key}"));
                fields(member, &format!("{path}.{key}"), found);
            }
        }
        _ => {}
    }
}

#[test]
fn stored_scenarios_match_their_snapshots_and_reports_keep_their_fields() {
    let project = stored_project();
    upgrade(&project);
    let report = project.report("run", 0);
    let states: Vec<_> = items(&report["runs"])
        .iter()
        .filter_map(|run| run["snapshot"]["state"].as_str())
        .collect();
    assert_eq!(states, ["matches"; 12]);
    assert_eq!(report["orphans"], json!([]));
    assert_keeps_fields(
        &json!([stored_json("shard-1"), stored_json("shard-2")]),
        &report,
    );
}

#[test]
fn the_second_release_s_effects_gate_and_recording_match() {
    let project = Project::new().env("CI", "true");
    upgrade(project.copy("tests/released/second-project"));
    let report = project.report("run", 0);
    let states: Vec<_> = items(&report["runs"])
        .iter()
        .map(|run| &run["snapshot"]["state"])
        .collect();
    assert_eq!(states, ["matches"; 13]);
    assert_keeps_fields(&stored_json("second-report"), &report);
    project
        .copy("tests/released")
        .run("merge second-report.json")
        .exits(0);
}

#[test]
fn the_third_release_s_personas_gate_and_effects_match() {
    let project = Project::new()
        .env("CI", "true")
        .env("LIBRARY_PASSWORD", "made-up-4711");
    upgrade(project.copy("tests/released/third-project"));
    let report = project.report("run", 0);
    assert_eq!(each(&report["runs"], "status"), ["passed"; 13]);
    assert_keeps_fields(&stored_json("third-report"), &report);
    project
        .copy("tests/released")
        .run("merge third-report.json")
        .exits(0);
}

#[test]
fn upgrade_never_records_over_an_answer_that_has_changed() {
    let project = Project::new()
        .env("CI", "true")
        .env("LIBRARY_PASSWORD", "made-up-4711");
    project.copy("tests/released/third-project");
    let server = project.read(THIRD_SERVER);
    project.write(THIRD_SERVER, server.replace("Hoe", "Fork"));
    let stored = project.read(THIRD_SNAPSHOT);
    assert_holds(
        &project.run("upgrade").exits(1).stdout,
        &["was left as it is", "Fork"],
    );
    assert_eq!(project.read(THIRD_SNAPSHOT), stored);

    project.write(THIRD_SERVER, &server);
    project.run("upgrade").exits(0);
    assert_holds(&project.read(THIRD_SNAPSHOT), &["format: 2"]);
}

#[track_caller]
fn assert_keeps_fields(stored: &Value, report: &Value) {
    let (mut released, mut current) = Default::default();
    fields(stored, "", &mut released);
    fields(report, "", &mut current);
    let lost: Vec<_> = released
        .difference(&current)
        .filter(|field| !field.starts_with(".shard."))
        .collect();
    assert!(lost.is_empty(), "{lost:?}");
}

#[test]
fn stored_bridge_snapshots_match() {
    // A tree is the bridge's own, and later versions leave the text of a closed <details> out of it.
    const RECORDED_WITH: &str = "playwright-mcp-83";
    let project = stored_project();
    project
        .run(&format!("upgrade bridged {}", via(RECORDED_WITH, "")))
        .exits(0);
    let report = project.report(&format!("run bridged {}", via(RECORDED_WITH, "")), 0);
    let states: Vec<_> = items(&report["runs"])
        .iter()
        .map(|run| &run["snapshot"]["state"])
        .collect();
    assert_eq!(states, ["matches"; 2]);
}

#[test]
fn stored_shards_merge() {
    let project = Project::new();
    project.copy("tests/released");
    let report = project.report(
        "merge shard-1.json shard-2.json --html all.html --junit all.xml",
        0,
    );
    assert_eq!(each(&report["runs"], "status"), ["passed"; 13]);
    assert_holds(&project.read("all.html"), &["Every way to call a tool"]);
}

#[test]
fn commands_flags_and_rule_ids_are_still_there() {
    assert_offers(&stored_json("interface"));
    assert_offers(&stored_json("second-interface"));
    assert_offers(&stored_json("third-interface"));
}

fn assert_offers(interface: &Value) {
    let project = Project::new();
    for (command, flags) in interface["commands"].as_object().unwrap() {
        let help = project.run(&format!("{command} --help")).exits(0).stdout;
        let words: Vec<&str> = help.split([' ', '\n', '.']).collect();
        for flag in items(flags) {
            assert!(
                words.contains(&flag.as_str().unwrap()),
                "{command} has lost {flag}"
            );
        }
    }
    project
        .page("index", "tool('t')")
        .run("check site --sarif rules.sarif")
        .exits(0);
    let sarif: Value = serde_json::from_str(&project.read("rules.sarif")).unwrap();
    let known = each(&sarif["runs"][0]["tool"]["driver"]["rules"], "id");
    for rule in items(&interface["rules"]) {
        assert!(
            known.contains(&rule.as_str().unwrap()),
            "the rule {rule} is gone"
        );
    }
}
