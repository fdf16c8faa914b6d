//! The kit: the lesson commands, its scenarios, and what happens when it is broken.

use crate::support::*;

const SLOTS: &str = "horários: 09:30, 11:30, 15:30, 16:30";

/// Ports and the browser's version change from machine to machine.
pub fn steady(output: &str) -> String {
    let output = regex::Regex::new(r"127\.0\.0\.1:\d+")
        .unwrap()
        .replace_all(output, "127.0.0.1:PORTA");
    regex::Regex::new(r"Chromium \d+(\.\d+){3}")
        .unwrap()
        .replace_all(&output, "Chromium <version>")
        .into()
}

#[test]
fn the_binary_alone_in_an_empty_folder_teaches_the_three_lessons() {
    let project = Project::new();
    project.shell("cp \"$KIT\" webmcp-kit").exits(0);
    let lesson = |words: &str| {
        steady(
            &project
                .shell(&format!("./webmcp-kit --offline {words}"))
                .exits(0)
                .stdout,
        )
    };
    let navigate = r#"→ browser_navigate {"url":"http://127.0.0.1:PORTA/agendar.html"}"#;
    let nativo = lesson("consumir nativo");
    assert_holds(
        &nativo,
        &[
            &format!("Chromium <version> · modo: nativo\n{navigate}\n→ tools/list: 2 da página\n"),
            "webmcp_agendar_revisao readOnlyHint=false destructiveHint=true · \"[UNTRUSTED: ",
            "] [CONSEQUENTIAL: ",
            "webmcp_consultar_horarios readOnlyHint=true destructiveHint=false · \"[UNTRUSTED: ",
            "] [READ-ONLY] Lista os horários",
            &format!(
                "→ webmcp_consultar_horarios {{\"servico\":\"Troca de pneu\",\"data\":\"2026-11-03\"}}\n{SLOTS}\n"
            ),
            "agendar_revisao tem consequência (destructiveHint=true): ",
        ],
    );
    assert_lacks(
        &nativo,
        &["ferramentas do navegador", "→ webmcp_agendar_revisao"],
    );
    assert_holds(
        &lesson("consumir sem"),
        &[
            &format!("Chromium <version> · modo: sem\n{navigate}\n→ tools/list: 0 da página\n"),
            "formulário na árvore: sim (textbox \"Seu nome\", button \"Ver horários\")",
            SLOTS,
        ],
    );
    assert_holds(
        &lesson("origens"),
        &[
            "Chromium <version> · modo: nativo\n1. vitrine (origem A) · getTools(): consultar_vitrine\n",
            "2. widget (origem B, allow=\"tools\") · registro: registrou 2 · getTools(): widget_exposto, widget_privado\n",
            "3. widget sem allow=\"tools\" · registro: ",
            "disallowed by permissions policy",
            "4. agente de automação (todos os frames) · vê: webmcp_consultar_vitrine, webmcp_widget_exposto, webmcp_widget_privado\n",
            "5. vitrine · getTools({fromOrigins: [B]}): consultar_vitrine, widget_exposto\n",
        ],
    );
    assert_eq!(project.files(""), ["webmcp-kit"]);
}

#[test]
fn every_scenario_of_the_kit_matches_its_snapshot() {
    let report = Project::kit().report("run --timeout 30s", 0);
    assert!(
        items(&report["runs"])
            .iter()
            .all(|run| run["snapshot"]["state"] == "matches")
    );
    let paths: Vec<_> = runs_of(&report, "consumir")
        .iter()
        .map(|run| json!([run["mode"], run["path"]]))
        .collect();
    assert_eq!(
        json!(paths),
        json!([["nativo", "tool"], ["nativo", "screen"], ["sem", "screen"]])
    );
    assert_eq!(
        (&report["format"], &report["findings"], &report["orphans"]),
        (&json!(1), &json!([]), &json!([]))
    );
}

#[test]
fn the_platform_s_snapshots_outlive_new_names_for_errors() {
    let project = Project::kit();
    project.edit(
        "platform/index.html",
        "return error.name;",
        "return 'OperationError';",
    );
    project
        .run("run scenarios/platform --timeout 30s")
        .exits(0)
        .says(&["4 passed"]);
}

#[test]
fn removing_exposed_to_changes_line_five_only() {
    let project = Project::kit();
    project.edit(
        "site-widget/index.html",
        ", { exposedTo: [origemDaVitrine] }",
        "",
    );
    project.run("origens --kit .").exits(0).says(&[
        "vê: webmcp_consultar_vitrine, webmcp_widget_exposto, webmcp_widget_privado\n",
        "5. vitrine · getTools({fromOrigins: [B]}): consultar_vitrine\n",
    ]);
}

#[test]
fn wrong_slots_fail_the_lesson() {
    let project = Project::kit();
    project.edit("site/agendar.html", "'11:30'", "'11:45'");
    project.run("consumir nativo --kit .").exits(1).says(&[
        "horários: 09:30, 11:45",
        "scenarios/consumir.yaml:9",
        "step:     call consultar_horarios",
        r#"expected: {"horarios":["09:30","11:30""#,
        r#""horarios":["09:30","11:45""#,
    ]);
}

#[test]
fn a_missing_label_fails_the_fallback() {
    let project = Project::kit();
    project.edit(
        "site/agendar.html",
        "<label>Seu nome <input",
        "<label><input",
    );
    project
        .run(&format!("consumir sem --kit . {SHORTLY}"))
        .exits(1)
        .says(&[
            "formulário na árvore: não",
            "scenarios/consumir.yaml:20",
            "expected: textbox \"Seu nome\"",
            "actual:   no match",
            "no accessible name",
        ]);
}

#[test]
fn a_tool_that_answers_and_changes_nothing_fails_by_tool_only() {
    let project = Project::kit();
    let lie = "execute: ({ layer, action }) => `Performed ${action} on layer: ${layer}`";
    project.edit("site/pizza.html", "execute: mudarCamada", lie);
    project
        .run(&format!("run scenarios/pizza.yaml {SHORTLY}"))
        .exits(1)
        .says(&[
            "FAIL scenarios/pizza.yaml (nativo, by tool)",
            "scenarios/pizza.yaml:15",
            "expected: \"block\"",
            "actual:   \"none\"",
            "scenarios/pizza.yaml --mode nativo --path tool",
            "2 passed, 1 failed",
        ]);
}

#[test]
fn kit_overwrites_nothing() {
    let project = Project::kit();
    project.write("site/pizza.html", "mine");
    project
        .run("kit .")
        .exits(2)
        .says(&["site/pizza.html exists"]);
    assert_eq!(project.read("site/pizza.html"), "mine");
}

#[test]
fn doctor_tries_the_browser_and_measures_the_platform() {
    let project = Project::new();
    project.run("doctor").exits(0).says(&[
        "browser: /",
        "version: Chromium ",
        "ok   WebMCP can be forced off",
    ]);
    let report = project.report("doctor --platform", 0);
    assert_holds(
        &flattened(&report["platform"]),
        &[
            "A name that is taken",
            "Error\n",
            "exposedTo",
            "fromOrigins",
            "consequentialHint",
        ],
    );
    assert!(report["date"].as_str().unwrap().starts_with("20"));
}
