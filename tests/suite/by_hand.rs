//! `tools` and `call`.

use crate::support::*;

#[test]
fn tools_lists_and_call_prints_only_the_result() {
    let project = Project::kit();
    let report = project.report("tools site/agendar.html", 0);
    assert_eq!(
        each(&report["tools"], "name"),
        ["agendar_revisao", "consultar_horarios"]
    );
    assert_eq!(
        report["tools"][1]["inputSchema"]["properties"]["servico"]["enum"][0],
        "Revisão geral"
    );
    assert_eq!(
        project.report("tools site/agendar.html --mode sem", 0)["tools"],
        json!([])
    );
    let call = r#"call site/agendar.html consultar_horarios '{"servico": "Troca de pneu", "data": "2026-11-03"}'"#;
    assert_eq!(project.run(call).exits(0).json()["horarios"][0], "09:30");
    assert_eq!(project.report(call, 0)["result"]["horarios"][3], "16:30");
}

#[test]
fn call_keeps_the_consent_and_schema_rules() {
    let project = Project::new();
    project.page("index", "tool('pay', () => 'paid', { annotations: { consequentialHint: true }, inputSchema: { type: 'object', maxProperties: 0 } })");
    project.run("call site pay").exits(1).says(&["--consent"]);
    project
        .run("call site pay '{\"a\": 1}' --consent")
        .exits(1)
        .says(&["--no-validate"]);
    project
        .run("call site pay '{\"a\": 1}' --consent --no-validate")
        .exits(0)
        .says(&["\"paid\""]);
    project
        .run("call site pay '{a: 1}'")
        .exits(2)
        .says(&["not a JSON object"]);
}
