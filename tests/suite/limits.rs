//! Past a limit, a quick refusal within little memory. Below it, ordinary work.

use crate::support::*;

/// Caps the harness alone: the browser's wrapper lifts the cap again.
fn capped(project: &Project, megabytes: usize, flags: &str) -> Ended {
    let browser = project.report("doctor", 0)["executable"]
        .as_str()
        .unwrap()
        .to_owned();
    project.script(
        "browser",
        &format!("ulimit -S -d unlimited; exec '{browser}' \"$@\""),
    );
    project.shell(&format!(
        "ulimit -S -d {}; exec \"$KIT\" run --offline --browser ./browser --timeout 120s {flags}",
        megabytes * 1024
    ))
}

#[test]
fn oversized_scenarios_are_refused() {
    let project = Project::with("", &[]);
    let laughs: String = (1..30)
        .map(|level| format!("l{level}: &l{level} [*l{0}, *l{0}, *l{0}], ", level - 1))
        .collect();
    for (step, words) in [
        (
            format!("eval: '{}'", "1".repeat(3 << 20)),
            "over the limit of 2 MiB",
        ),
        (
            format!("call: {{ tool: t, args: {{ l0: &l0 ha, {laughs} }} }}"),
            "over a limit",
        ),
        (
            format!(
                "call: {{ tool: t, args: {{ a: {}{} }} }}",
                "[".repeat(100),
                "]".repeat(100)
            ),
            "nest at most 64 deep",
        ),
        (
            format!(
                "call: {{ tool: t, args: {{ a: {} }} }}",
                "[".repeat(500_000)
            ),
            "test.yaml:3",
        ),
    ] {
        project.scenario("test", "", "/", &[&step]);
        project
            .shell("ulimit -d 100000; ulimit -t 20; exec \"$KIT\" run --offline")
            .exits(2)
            .says(&["test.yaml", words]);
    }
}

#[test]
fn oversized_results_and_tool_lists_fail_their_own_run() {
    let project = Project::with("tool('t', () => 'x'.repeat(40e6))", &["call: { tool: t }"]);
    project
        .page("many", "for (let n = 0; n <= 10000; n++) tool('t' + n)")
        .scenario("many", "", "/many.html", &["tools"]);
    project
        .page("fine", "tool('t')")
        .scenario("z", "", "/fine.html", &["call: { tool: t }"]);
    capped(&project, 250, "--update --jobs 1").exits(1).says(&[
        "the limit is 32 MiB",
        "more than 10000 tools",
        "1 passed, 2 failed",
    ]);
}

#[test]
fn a_thousand_tools_and_a_twenty_megabyte_result_are_ordinary() {
    let page = "for (let n = 0; n < 1000; n++) tool('t' + n, () => 'x'.repeat(20e6))";
    let project = Project::with(
        page,
        &[
            "tools",
            "call: { tool: t999, result: { $length: 20000000 } }",
        ],
    );
    capped(&project, 250, "--update").exits(0);
    let snapshot = project.read("snapshots/test@nativo.snap");
    assert_eq!(snapshot.matches("\n  tool t").count(), 1000);
    assert_holds(&snapshot, &["result: 20000002 bytes, checksum"]);
}

#[test]
fn forty_thousand_steps_are_read_in_linear_time() {
    let mut steps = vec!["expect: { css: p, text: a }"; 40_000];
    steps.push("expect: { role: staus }");
    Project::with("", &steps)
        .shell("ulimit -t 20; exec \"$KIT\" run --offline")
        .exits(2)
        .says(&["test.yaml:40003", "status"]);
}
