//! `diff`.

use crate::support::*;

#[test]
fn what_would_break_an_agent_exits_1_and_the_rest_is_listed() {
    let project = Project::new();
    let tools = |sizes: &str, more: &str| {
        page(&format!(
            "<script>tool('sow', () => fetch('/called'), {{ inputSchema: {{ type: 'object', properties: {{ size: {{ enum: {sizes} }} }} }} }}); {more}</script>"
        ))
    };
    project
        .write("old/index.html", tools("['s', 'm']", "tool('weed_bed')"))
        .write(
            "wider/index.html",
            tools("['s', 'm', 'l']", "tool('weed_bed'); tool('reap')"),
        );
    project.write("narrower/index.html", tools("['s']", "tool('weed_beds')"));
    project
        .run("check old --json old.json --timeout 30s")
        .exits(0);
    project
        .run("diff old.json wider --timeout 30s")
        .exits(0)
        .says(&["`size` accepts more", "tool added: reap"]);
    let report = project.report("diff old narrower --sarif diff.sarif --timeout 30s", 1);
    assert_eq!(
        each(&report["changes"], "kind"),
        ["enum-value-removed", "tool-renamed"]
    );
    assert_holds(
        &project.read("diff.sarif"),
        &["no longer accepts m", "renamed to weed_beds"],
    );
    project
        .write("other.json", "{}")
        .run("diff other.json old")
        .exits(2)
        .says(&["other.json:1"]);
}
