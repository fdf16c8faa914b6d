//! `init`.

use crate::support::*;

const SHOP: &str = "<button>Buy</button><script>
const size = { type: 'string', enum: ['small', 'large'], description: 'A size.' };
tool('stock', input => ({ ...input, id: Math.random(), code: crypto.randomUUID().slice(0, 8) }), { inputSchema: { type: 'object', properties: { size, note: { description: 'A note.' } }, required: ['size'] } });
tool('..', () => 'dots');
tool('order', () => { throw new Error('must not be called'); }, { annotations: { consequentialHint: true } });
</script>";

#[test]
fn from_an_empty_folder_to_a_gate_that_names_a_change() {
    let project = Project::new();
    project.write("dist/index.html", page(SHOP));
    project
        .run("init ./dist")
        .exits(0)
        .says(&["wrote webmcp-kit.yaml"])
        .never_says(&["must not be called"]);
    assert_eq!(
        project.files("scenarios"),
        [
            "answers.yaml",
            "index-tools.yaml",
            "index-without-api.yaml",
            "stock-answers.yaml"
        ]
    );
    assert_holds(
        &project.read("scenarios/index-tools.yaml"),
        &[
            "$schema=../.webmcp-kit/scenario.schema.json",
            "#   - paths:",
            "consent: true",
        ],
    );
    assert_holds(
        &project.read("snapshots/stock-answers@nativo.snap"),
        &[r#""id": "<number>""#, r#""size": "small""#],
    );
    assert_lacks(
        &project.read("scenarios/stock-answers.yaml"),
        &["redact", "made_up", "ignore_effects"],
    );
    assert_eq!(project.read(".webmcp-kit/.gitignore"), "*\n");
    for (schema, file) in [
        ("config", "webmcp-kit.yaml"),
        ("scenario", "scenarios/stock-answers.yaml"),
    ] {
        let schema =
            serde_json::from_str(&project.read(&format!(".webmcp-kit/{schema}.schema.json")))
                .unwrap();
        jsonschema::validate(
            &schema,
            &serde_saphyr::from_str(&project.read(file)).unwrap(),
        )
        .unwrap();
    }
    project
        .shell("CI=true \"$KIT\" run --offline")
        .exits(0)
        .says(&["4 passed"]);
    project.edit(
        "dist/index.html",
        "required: ['size']",
        "required: ['size', 'note']",
    );
    project
        .run("run")
        .exits(1)
        .says(&["stock: parameter `note` is now required"]);
}

#[test]
fn init_overwrites_nothing_and_writes_nothing_for_a_site_without_tools() {
    let project = Project::new();
    project.page(
        "index",
        "navigator.modelContext?.registerTool({ name: 't' })",
    );
    project
        .run("init site")
        .exits(1)
        .says(&["removed-api", "nothing was written"]);
    assert_eq!(project.files(""), ["site/index.html"]);
    project
        .page("index", "tool('t')")
        .write("webmcp-kit.yaml", "# mine\n")
        .scenario("index-tools", "site: ../site", "/", &[]);
    let mine = project.read("scenarios/index-tools.yaml");
    project
        .run("init site")
        .exits(0)
        .says(&["kept  scenarios/index-tools.yaml"]);
    assert_eq!(
        (
            project.read("webmcp-kit.yaml"),
            project.read("scenarios/index-tools.yaml")
        ),
        ("# mine\n".into(), mine)
    );
}

#[test]
fn evals_are_converted_and_their_results_enforced() {
    let project = Project::new();
    project.page("index", SHOP);
    let stock = |size: Value, result: &str| json!({"functionName": "stock", "arguments": {"size": size}, "result": {"size": result}});
    let optional = json!({"functionName": "missing", "optional": true});
    project.write("evals.json", json!([
        {"name": "Both sizes", "messages": [], "expectedCall": [{"ordered": [stock("small".into(), "small"), {"unordered": [stock("large".into(), "large"), optional]}]}]},
        {"name": "../Wrong", "expectedCall": [stock("small".into(), "large")]},
        {"name": "Any size", "expectedCall": [stock(json!({"$type": "string"}), "small")]},
    ]).to_string());
    project
        .run("init site --from-evals evals.json")
        .exits(0)
        .says(&["\"Any size\" needs work by hand: choose the argument `size`"]);
    assert_eq!(
        project.files("scenarios"),
        [
            "eval-any-size.yaml.todo",
            "eval-both-sizes.yaml",
            "eval-wrong.yaml"
        ]
    );
    assert_holds(
        &project.read("snapshots/eval-both-sizes@nativo.snap"),
        &[r#""id": "<number>""#, r#""code": "<"#],
    );
    let report = project.report("run", 1);
    assert_eq!(each(&report["runs"], "status"), ["passed", "failed"]);
    assert_eq!(
        each(&report["runs"][0]["steps"], "step"),
        ["open", "call", "call"]
    );
    project
        .write("evals.json", "[\n{\"expectedCall\": 3}]")
        .run("init --from-evals evals.json")
        .exits(2)
        .says(&["evals.json:2"]);
}

#[test]
fn help_has_examples_and_shells_get_completions() {
    let project = Project::new();
    project
        .run("run --help")
        .exits(0)
        .says(&["Examples:", "--shard"]);
    project
        .run("completions bash")
        .exits(0)
        .says(&["--call-read-only"]);
    project
        .run("run --no-such-flag")
        .exits(2)
        .says(&["unexpected argument '--no-such-flag'"]);
}

#[test]
fn an_eval_of_a_form_that_waits_for_a_person_gets_the_click_and_a_snapshot() {
    let project = Project::new();
    let form = r#"<form toolname="join" tooldescription="Joins the club." onsubmit="event.preventDefault(); event.respondWith(Promise.resolve('Joined'))">
        <input name="email" toolparamdescription="The address."><button>Join</button></form>"#;
    let call = json!({"functionName": "join", "arguments": {"email": "test@example.com"}});
    project
        .page("index", form)
        .write(
            "evals.json",
            json!([{"name": "Join", "expectedCall": [call]}]).to_string(),
        )
        .run("init site --from-evals evals.json")
        .exits(0);
    assert_holds(
        &project.read("snapshots/eval-join@nativo.snap"),
        &["submit", "Joined"],
    );
    project.run("run").exits(0);
}
