//! Files as people type and save them.

use crate::support::*;

fn as_windows_saves_it(text: &str) -> String {
    format!("\u{FEFF}{}\r\n\r\n", text.replace('\n', "  \r\n"))
}

#[test]
fn untidy_files_mean_what_clean_ones_do() {
    let project = Project::new();
    project.page(
        "página um",
        "tool('t', input => input, { inputSchema: { type: 'object', additionalProperties: { type: 'string' } } })",
    );
    let call = "call: { tool: t, args: { at: 09:30, day: 2026-11-03, light: off, code: 007 }, result: { at: '09:30', light: 'off' } }";
    let yaml = format!(
        "modes: [Nativo]\nsnapshot: yes\n\nsteps:\n\n  - open: página um.html\n  - {call}\n"
    );
    project.write(
        "webmcp-kit.yml",
        as_windows_saves_it("site: site\nrules:\n  description: off\n"),
    );
    project
        .write("scenarios/clean.yaml", &yaml)
        .write("scenarios/horário livre.yml", as_windows_saves_it(&yaml));
    project.write(
        "scenarios/sem.JSON",
        as_windows_saves_it(
            "{\n\t\"modes\": \"off\",\n\t\"steps\": [{\"open\": \"/página um.html\"}]\n}",
        ),
    );
    project.run("run --update").exits(0).says(&["3 passed"]);
    let body = |file: &str| {
        project
            .read(file)
            .split_once("\n---\n")
            .unwrap()
            .1
            .to_owned()
    };
    assert_eq!(
        body("snapshots/horário livre@nativo.snap"),
        body("snapshots/clean@nativo.snap")
    );
    for file in project
        .files("snapshots")
        .iter()
        .map(|name| format!("snapshots/{name}"))
    {
        project.write(&file, as_windows_saves_it(&project.read(&file)));
    }
    project
        .run("run")
        .exits(0)
        .says(&["3 passed"])
        .never_says(&["no scenario owns"]);
}

#[test]
fn a_mistake_gets_its_line_its_cause_and_a_suggestion_before_any_browser_starts() {
    let project = Project::with("", &[]);
    for (last_lines, words) in [
        ("\t- tools", &["tab", "indent with spaces"][..]),
        ("site: ../site", &["duplicate", "keep one"]),
        ("mdoes: [sem]", &["did you mean `modes`"]),
        ("modes: [natvo]", &["did you mean `nativo`"]),
        ("  - clik: { css: a }", &["did you mean `click`"]),
        (
            "  - call: { tool: t, reslt: 1 }",
            &["did you mean `result`"],
        ),
        (
            "  - fill: { css: a, value: {{env.HOME}} }",
            &["unquoted", "in quotes"],
        ),
        ("  - open: {{sites.main}}/a", &["unquoted", "in quotes"]),
        (
            "  - call: { tool: t, args: { a: {{env.HOME}} } }",
            &["unquoted", "in quotes"],
        ),
        (
            "  - open: '{{env.NOT_SET_ANYWHERE}}'",
            &["NOT_SET_ANYWHERE is not set", "export"],
        ),
        ("  - open: '{{saved.order}}'", &["save: NAME"]),
        (
            "  - call: { tool: t, result: { $contians: a } }",
            &["did you mean `$contains`"],
        ),
        (
            "  - expect: { css: a, text: { $pattern: '(' } }",
            &["not a valid pattern"],
        ),
        (
            "  - click: { role: button, css: a }",
            &["needs one locator"],
        ),
        (
            "  - eval: \"'{{env.HOME}}'\"",
            &["pass the value in `args`"],
        ),
        ("  - await", &["wait: false"]),
        ("timeout: soon", &["such as 500ms"]),
        ("rules: { no-tool: off }", &["did you mean `no-tools`"]),
        ("<<<<<<< HEAD\n=======\n>>>>>>> other", &["merge conflict"]),
    ] {
        project.write(
            "scenarios/wrong.yaml",
            format!("site: ../site\nsteps:\n  - open: /\n{last_lines}\n"),
        );
        project
            .run("run --browser /no/such/browser")
            .exits(2)
            .says(&["scenarios/wrong.yaml:4"])
            .says(words);
    }
    project
        .write("scenarios/wrong.yaml", b"site: ../site\nname: caf\xE9\n")
        .run("run")
        .exits(2)
        .says(&["wrong.yaml:2", "UTF-8"]);
    assert_eq!(project.report("run", 2)["error"]["line"], 2);
}

#[test]
fn a_broken_snapshot_is_refused_and_kept() {
    let project = Project::with("", &[]);
    let conflicted =
        "---\nsource: scenarios/test.yaml\n---\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n";
    project.write("snapshots/test@nativo.snap", conflicted);
    project.run("run").exits(2).says(&[
        "snapshots/test@nativo.snap:4",
        "merge conflict",
        "--update",
    ]);
    assert_eq!(project.read("snapshots/test@nativo.snap"), conflicted);
    project
        .write("snapshots/test@nativo.snap", "mode: nativo\n")
        .run("run")
        .exits(2)
        .says(&["not a snapshot"]);
    project.run("run --update").exits(0);
}

#[test]
fn two_scenarios_cannot_share_a_snapshot() {
    let project = Project::with("", &[]);
    project.write("scenarios/test.yml", project.read("scenarios/test.yaml"));
    project
        .run("run")
        .exits(2)
        .says(&["scenarios/test.yaml and scenarios/test.yml map to the same snapshot"]);
}
