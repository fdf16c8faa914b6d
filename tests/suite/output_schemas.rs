//! `outputSchema` as a part of a tool's contract.

use crate::support::*;

const BOTH: &str = "tool('count', undefined, { outputSchema: { type: 'object', properties: { jars: { type: 'integer' }, shelf: { type: 'string' } } } })";

#[test]
fn an_output_schema_is_listed_held_and_compared() {
    let project = Project::with("tool('count')", &["tools"]);
    project.run("run --update").exits(0);
    project
        .page("index", BOTH)
        .write("old/index.html", page(BOTH));
    // This is also how a snapshot of an earlier release looks, which held no output schema.
    project
        .run("run")
        .exits(0)
        .says(&["`count` has an `outputSchema` that its snapshot does not hold"]);
    project.run("run --update").exits(0).says(&["wrote"]);
    project
        .run("tools site")
        .exits(0)
        .says(&["output: {\"type\":\"object\""]);

    project.edit("site/index.html", ", shelf: { type: 'string' }", "");
    project
        .run("run")
        .exits(1)
        .says(&["output field `shelf` removed"]);
    project
        .run("diff old site --wait 0s")
        .exits(1)
        .says(&["output field `shelf` removed"]);
    project
        .run("diff site old --wait 0s")
        .exits(0)
        .says(&["output field `shelf` added"]);
}

#[test]
fn the_rules_on_schemas_judge_an_output_schema() {
    let project = Project::new();
    project.page(
        "index",
        "tool('a', undefined, { outputSchema: { type: 'count' } });
         tool('b', undefined, { outputSchema: { type: 'array', items: { minimum: 5, maximum: 1 } } });
         tool('c', undefined, { outputSchema: { type: 'string' } })",
    );
    let findings = &project.report("check site", 1)["findings"];
    assert_eq!(
        each(findings, "rule"),
        ["schema-invalid", "schema-contradicts"]
    );
    assert!(
        each(findings, "message")
            .iter()
            .all(|message| message.contains("`outputSchema`"))
    );
}
