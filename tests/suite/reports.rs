//! Reports, and hostile text in each of them.

use std::sync::LazyLock;

use crate::support::*;

const HOSTILE: &str = "<img src=x onerror=\"document.title='run'\">]]>\u{1b}[31m\u{7}\n::error::forged\r\n```\n# [a](b) ##[error]x";

/// What one failed run on a hostile page writes, by name.
static OUTPUTS: LazyLock<Value> = LazyLock::new(|| {
    let script = format!(
        "const text = {}; console.log(text); document.body.append(text); tool('a b' + text).catch(() => {{}});
         tool('t', () => {{ throw new Error(text); }}, {{ description: text }})",
        json!(HOSTILE)
    );
    let project = Project::with(&script, &["tools", "call: { tool: t }"])
        .env("GITHUB_STEP_SUMMARY", "summary");
    let github = project
        .run("run --format github --json json --junit junit --html html --sarif sarif")
        .exits(1)
        .output();
    let terminal = ["merge json", "check site", "tools site", "call site t"]
        .map(|command| project.run(command).output());
    let mut outputs = json!({"github": github, "terminal": terminal});
    for file in ["json", "junit", "html", "sarif", "summary"] {
        outputs[file] = project.read(file).into();
    }
    outputs
});

fn output(name: &str) -> &'static str {
    OUTPUTS[name].as_str().unwrap()
}

#[track_caller]
fn assert_inert(text: &str) {
    assert_holds(text, &["::error::forged"]);
    assert_lacks(text, &["\u{1b}", "\u{7}", "\r", "##[error]"]);
    assert!(
        !text
            .lines()
            .any(|line| line.trim_start().starts_with("::error::")),
        "{text}"
    );
}

#[test]
fn hostile_text_stays_text_in_a_terminal() {
    items(&OUTPUTS["terminal"])
        .iter()
        .for_each(|text| assert_inert(text.as_str().unwrap()));
}

#[test]
fn hostile_text_stays_text_in_json() {
    assert_inert(output("json"));
    let report: Value = serde_json::from_str(output("json")).unwrap();
    assert_eq!(report["runs"][0]["tools"][0]["description"], HOSTILE);
}

#[test]
fn hostile_text_stays_text_in_junit() {
    let xml = roxmltree::Document::parse(output("junit")).unwrap();
    let failure = xml
        .descendants()
        .find(|node| node.has_tag_name("failure"))
        .unwrap();
    assert_inert(failure.text().unwrap());
    assert_holds(
        failure.text().unwrap(),
        &["<img src=x", "]]>", "scenarios/test.yaml:4"],
    );
    assert_eq!(xml.root_element().attribute("failures"), Some("1"));
}

#[test]
fn hostile_text_stays_text_in_sarif() {
    assert_inert(output("sarif"));
    let sarif: Value = serde_json::from_str(output("sarif")).unwrap();
    let result = items(&sarif["runs"][0]["results"])
        .iter()
        .find(|result| result["ruleId"] == "registration-rejected")
        .unwrap();
    assert_holds(result["message"]["text"].as_str().unwrap(), &[r"\[a\](b)"]);
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "site/index.html"}, "region": {"startLine": 2}})
    );
}

#[test]
fn hostile_text_stays_text_on_github() {
    assert_inert(output("github"));
    assert_holds(
        output("github"),
        &[
            "\n::error file=scenarios/test.yaml,line=4,title=",
            "\n::warning file=site/index.html,line=2,",
        ],
    );
    assert_inert(output("summary"));
    assert!(
        output("summary")
            .lines()
            .all(|line| line.is_empty() || line.starts_with("##") || line.starts_with("    "))
    );
}

#[test]
fn hostile_text_stays_text_in_the_html_report_which_needs_no_other_file() {
    judge(&[case(
        "report",
        output("html"),
        &[
            "expect: { css: .message, text: { $contains: '<img src=x' } }",
            "eval: { js: '[...document.images].map(image => image.naturalWidth)', result: [1280] }",
            "expect: { role: table, name: Who sees what }",
            "expect: { css: pre, text: { $contains: 'log: <img' } }",
            "expect: { request: { method: GET, count: 1 } }",
        ],
    )]);
}

#[test]
fn hostile_text_stays_text_in_snapshots_and_in_what_init_writes() {
    let text = json!(format!("{HOSTILE}\n---\n<<<<<<< {{{{env.HOME}}}}"));
    let project = Project::new();
    project.page("$(a) 'b'", &format!("tool('t', () => {text}, {{ description: {text}, inputSchema: {{ type: 'object', required: ['a'], properties: {{ a: {{ const: {text} }} }} }} }})"));
    project.run("init site").exits(0);
    project.run("run").exits(0);
    let snapshot = project.read("snapshots/a-b-tools@nativo.snap");
    assert_holds(&snapshot, &["::error::forged"]);
    assert_lacks(&snapshot, &["\u{1b}", "\n::error", "\n<<<"]);
}

#[test]
fn the_rerun_command_works_as_printed() {
    let project = Project::new();
    project
        .page("index", "missing()")
        .scenario("it's $(one)", "modes: [nativo, sem]", "/", &[]);
    let rerun = project.report("run", 1)["runs"][1]["rerun"]
        .as_str()
        .unwrap()
        .replacen("webmcp-kit", "\"$KIT\"", 1);
    project
        .shell(&rerun)
        .exits(1)
        .says(&["FAIL scenarios/it's $(one).yaml (sem)", "1 run: 1 failed"]);
}

#[test]
fn colour_and_progress_are_for_terminals_only() {
    let project = Project::with("tool('t')", &[]);
    project.scenario("other", "", "/", &[]);
    let plain = project.run("run --update").exits(0).never_says(&["\u{1b}"]);
    assert!(
        plain.stdout.find("other.yaml") < plain.stdout.find("test.yaml") && plain.stderr.is_empty()
    );
    let on_terminal = |variables: &str| {
        project.shell(&format!(
            "TERM=xterm {variables} script -qec 'stty cols 80 rows 24; \"$KIT\" run --offline' /dev/null"
        ))
    };
    on_terminal("").exits(0).says(&["32mPASS", "1 of 2 runs"]);
    on_terminal("NO_COLOR=1").exits(0).never_says(&["32m"]);
    project
        .run("run --color always")
        .exits(0)
        .says(&["32mPASS"]);
}

#[test]
fn shards_split_the_runs_and_merge_joins_them() {
    let project = Project::with("tool('t')", &[]);
    project.write(
        "webmcp-kit.yaml",
        "site: site\nsnapshot: false\nmodes: [nativo, sem]",
    );
    project
        .scenario("test", "", "/", &[])
        .scenario("wrong", "modes: sem", "/missing", &[]);
    project
        .run("run --shard 1/2 --json 1.json")
        .exits(1)
        .says(&["2 runs"]);
    project
        .run("run --shard 2/2 --json 2.json")
        .exits(0)
        .says(&["1 run:"]);
    let titles = |report: Value| {
        items(&report["runs"])
            .iter()
            .map(|run| json!([run["scenario"], run["mode"], run["status"]]))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        titles(project.report("merge 2.json 1.json --junit all.xml", 1)),
        titles(project.report("run", 1))
    );
    assert_holds(&project.read("all.xml"), &["tests=\"3\""]);
    project
        .run("merge 2.json")
        .exits(2)
        .says(&["shard 1/2 is missing"]);
    project
        .run("merge all.xml")
        .exits(2)
        .says(&["all.xml:1", "not a webmcp-kit report"]);
    project
        .run("run --shard 3/2")
        .exits(2)
        .says(&["3/2", "--shard"]);
}

#[test]
fn the_html_report_opens_with_the_cause_and_marks_the_step_that_differs() {
    let project = Project::with(
        "tool('same'); tool('count', () => ({ left: 417 }), { description: 'TODO' })",
        &["call: { tool: same }", "call: { tool: count }"],
    );
    project.run("run --update").exits(0);
    project
        .edit("site/index.html", "417", "471")
        .run("run --html r.html")
        .exits(1)
        .says(&["is 471, and was 417"]);
    judge(&[case(
        "report",
        &project.read("r.html"),
        &[
            "expect: { css: 'main > :nth-child(2) .message code', nth: 0, text: count }",
            "expect: { css: '.cause pre', text: { $contains: '471' } }",
            "expect: { css: '.steps .failed', text: { $contains: 'call count' } }",
            "eval: { js: \"document.querySelector('.folded').open\", result: false }",
        ],
    )]);
    let html = project.read("r.html");
    let accept = html
        .split("Accept the change</dt><dd class=\"command\">webmcp-kit")
        .nth(1)
        .unwrap()
        .split('<')
        .next()
        .unwrap();
    project
        .shell(&format!("\"$KIT\"{}", accept.replace("&#x2f;", "/")))
        .exits(0);
    project.run("run").exits(0);
}
