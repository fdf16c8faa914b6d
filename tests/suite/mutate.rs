//! `mutate`, and coverage.

use crate::support::*;

const LAMP: &str = "<p role=status>off</p><script>
    const shade = { type: 'object', properties: { shade: { enum: ['warm', 'cold'] }, level: { type: 'number', description: 'How bright.' } } };
    tool('switch_on', ({ shade = 'plain' }) => (document.querySelector('p').textContent = shade, 'done'), { ...acts, inputSchema: shade });
    tool('read', () => document.querySelector('p').textContent)</script>";
const SWITCH: &str = "call: { tool: switch_on, args: { shade: warm }, result: done }";

fn verdicts(report: &Value) -> Vec<String> {
    items(&report["mutants"])
        .iter()
        .map(|mutant| format!("{} {}", mutant["kind"], mutant["status"]).replace('"', ""))
        .collect()
}

#[test]
fn a_scenario_that_trusts_the_answer_leaves_a_survivor_and_the_suggested_check_kills_it() {
    let project = Project::new();
    project
        .page("index", LAMP)
        .scenario("lamp", "snapshot: false", "/", &[SWITCH]);
    let report = project.report(
        "mutate --html report.html --junit report.xml --sarif report.sarif",
        1,
    );
    assert_eq!(
        verdicts(&report),
        [
            "no-effect survived",
            "wrong-result caught",
            "dropped-argument survived"
        ]
    );
    let suggestion = &report["mutants"][0]["suggestion"];
    assert_eq!(
        suggestion["message"],
        "after `switch_on`, expect the status to read `warm`"
    );
    for file in ["report.html", "report.xml", "report.sarif"] {
        assert_holds(&project.read(file), &["expect the status to read"]);
    }
    let check = suggestion["check"]
        .as_str()
        .unwrap()
        .trim_start_matches("- ");
    project
        .scenario("lamp", "snapshot: false", "/", &[SWITCH, check])
        .run("mutate --timeout 5m")
        .exits(0)
        .says(&["3 caught"]);
    assert!(!project.path("snapshots").exists());
}

#[test]
fn nothing_counts_as_caught_while_a_scenario_fails_unbroken() {
    let project = Project::with(LAMP, &[SWITCH]);
    assert_eq!(project.report("mutate", 1)["mutants"], json!([]));
    assert!(!project.path("snapshots").exists());
}

#[test]
fn shards_add_up_and_coverage_can_gate() {
    let project = Project::new();
    project
        .page("index", LAMP)
        .scenario("a", "effects: behaviour", "/", &[SWITCH])
        .scenario("b", "", "/", &["call: { tool: read }"]);
    project
        .run("run --update --shard 1/2 --json 1.json --min-coverage 100")
        .exits(0);
    project
        .run("run --update --shard 2/2 --json 2.json")
        .exits(0);
    let merged = project.report("merge 1.json 2.json", 0);
    assert_eq!(
        (
            &merged["coverage"][1]["unused_values"],
            &merged["coverage"][1]["unused_parameters"]
        ),
        (&json!(["shade=cold"]), &json!(["level"]))
    );
    project
        .run("run --filter a.yaml --min-coverage 60")
        .exits(1)
        .says(&["1 of 2 tools called", "never called: read"]);
    project
        .run("run --filter a.yaml --shard 2/2 --json 2.json")
        .exits(0);
    project
        .run("merge 1.json 2.json")
        .exits(2)
        .says(&["different plans"]);
    for shard in [1, 2] {
        project
            .run(&format!("mutate --shard {shard}/2 --json {shard}.json"))
            .exits(0);
    }
    project
        .run("merge 1.json 2.json")
        .exits(0)
        .says(&["2 runs", "4 mutants: 4 caught"]);
}

#[test]
fn the_kit_has_no_survivor_and_no_weak_check() {
    Project::kit()
        .run("mutate --mode native --timeout 30s")
        .exits(0)
        .says(&["0 survived"])
        .never_says(&["weak-check"]);
}

#[test]
fn a_mutant_that_only_makes_the_page_slower_is_not_caught() {
    let page = "<p role=status>off</p><script>
        const show = text => document.querySelector('p').textContent = text;
        const inputSchema = { type: 'object', properties: { hurry: { type: 'boolean' } } };
        tool('switch_on', ({ hurry }) => (setTimeout(show, hurry ? 0 : 450, 'on'), hurry ? 'at once' : 'soon'), { ...acts, inputSchema })</script>";
    let project = Project::new();
    project.page("index", page).scenario(
        "lamp",
        "snapshot: false",
        "/",
        &[
            "call: { tool: switch_on, args: { hurry: true } }",
            "expect: { role: status, text: 'on' }",
        ],
    );
    assert_eq!(
        verdicts(&project.report("mutate", 1)),
        [
            "no-effect caught",
            "wrong-result survived",
            "dropped-argument survived"
        ]
    );
}

#[test]
fn fix_adds_the_check_that_catches_a_survivor_and_keeps_comments() {
    let project = Project::with(
        "<p role=status>off</p><script>tool('t', () => document.querySelector('p').textContent = 'on', acts)</script>",
        &["call: { tool: t } # the lamp"],
    );
    project.run("run --update --timeout 30s").exits(0);
    project
        .run("mutate --fix --timeout 30s")
        .exits(0)
        .says(&["added to"]);
    assert_holds(
        &project.read(&format!("scenarios/{}", project.files("scenarios")[0])),
        &["# the lamp", "expect:"],
    );
    project.run("mutate --timeout 30s").exits(0);
}

#[test]
fn only_a_check_on_the_broken_call_is_a_catch() {
    let (front, sign_ups) = (
        page(
            "<script>tool('t', async () => { if (!(await fetch('/users', { method: 'POST' })).ok) throw Error('Taken'); return 'Welcome' }, acts)</script>",
        ),
        std::sync::atomic::AtomicUsize::new(0),
    );
    let server = Backend::new(move |request, stream| {
        let is_taken =
            request == "/users" && sign_ups.fetch_add(1, std::sync::atomic::Ordering::SeqCst) > 0;
        respond(
            stream,
            if is_taken { "409 Conflict" } else { "200 OK" },
            &front,
        );
    });
    let project = Project::new();
    project.page("notes", "<p></p><script>tool('note', ({ text }) => ({ added: document.querySelector('p').textContent = text }), acts)</script>");
    project.page("lamp", "<button onclick=light()>Go</button><p>off</p><script>const light = () => document.querySelector('p').textContent = 'on'; tool('lamp', light, acts)</script>");
    project.write(
        "scenarios/a.yaml",
        format!(
            "site: {}\nsnapshot: false\nsteps: [open: /, call: {{ tool: t }}]",
            server.url
        ),
    );
    project.scenario(
        "b",
        "snapshot: false",
        "/notes.html",
        &["call: { tool: note, args: { text: '{{run.id}}' }, result: { added: '{{run.id}}' } }"],
    );
    project.scenario("c", "snapshot: false", "/lamp.html", &["paths: { alike: true, tool: [call: { tool: lamp }], screen: [click: { role: button }] }"]);
    let report = project.report("mutate --timeout 30s", 1);
    let status = |tool: &str, kind: &str| {
        items(&report["mutants"])
            .iter()
            .find(|mutant| mutant["tool"] == tool && mutant["kind"] == kind)
            .unwrap()["status"]
            .clone()
    };
    assert_eq!(status("t", "wrong-result"), "inconclusive");
    assert_ne!(status("note", "no-effect"), "caught");
    assert_eq!(status("lamp", "no-effect"), "caught");
}
