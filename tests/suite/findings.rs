//! Where a finding points, and that each cause is told once.

use crate::support::*;

const LIBRARY: &str = "const offer = tool => document.modelContext?.registerTool(tool).catch(() => {}), later = tool => setTimeout(() => offer(tool));";
const OWN: [&str; 2] = [
    "offer({ name: 'mix_jars', description: 'TODO', execute() {} });",
    "later({ name: 'weigh_jars', description: 'Weighs.', inputSchema: { type: 'banana' }, execute() {} });",
];

/// A bundle of one line, with a library and two of the author's calls of it. They stand on lines 3 and 7 of the source.
fn bundled(source_path: &str, comment: &str) -> Project {
    let source = format!("// Tools\n\n{}\n\n\n\n{}\n", OWN[0], OWN[1]);
    let mut map = sourcemap::SourceMapBuilder::new(None);
    let library = "../../node_modules/offers/index.js";
    map.add(0, 0, 0, 0, Some(library), None, false);
    let own = map.add(
        0,
        LIBRARY.len() as u32,
        2,
        0,
        Some(source_path),
        None,
        false,
    );
    map.add(
        0,
        (LIBRARY.len() + OWN[0].len()) as u32,
        6,
        0,
        Some(source_path),
        None,
        false,
    );
    map.set_source_contents(own.src_id, Some(&source));
    let mut json = Vec::new();
    map.into_sourcemap().to_writer(&mut json).unwrap();
    let project = Project::new();
    project
        .write("src/tools.js", &source)
        .write("dist/index.html", "<!doctype html><title>Jars</title><button>Count</button><script src=assets/app.js></script>")
        .write("dist/assets/app.js", format!("{LIBRARY}{}{}{comment}", OWN.concat(), " ".repeat(400)))
        .write("dist/assets/app.js.map", json);
    project
}

fn places(report: &Value) -> Vec<String> {
    let place = |finding: &Value| {
        format!(
            "{} {} {}:{}",
            finding["rule"], finding["source"], finding["file"], finding["line"]
        )
        .replace('"', "")
    };
    items(&report["findings"]).iter().map(place).collect()
}

const PLACES: [&str; 2] = [
    "schema-invalid src/tools.js:7 src/tools.js:7",
    "description src/tools.js:3 src/tools.js:3",
];

#[test]
fn a_finding_points_at_the_author_s_call_of_a_library_in_every_format() {
    let project = bundled("../../src/tools.js", "\n//# sourceMappingURL=app.js.map");
    project
        .run("check dist --format github --json r.json --sarif r.sarif")
        .exits(1)
        .says(&["--> src/tools.js:3", "::error file=src/tools.js,line=7,"]);
    assert_eq!(
        places(&serde_json::from_str(&project.read("r.json")).unwrap()),
        PLACES
    );
    let sarif: Value = serde_json::from_str(&project.read("r.sarif")).unwrap();
    assert_eq!(
        sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "src/tools.js"}, "region": {"startLine": 7}})
    );
}

#[test]
fn a_map_with_no_comment_and_a_bundler_s_own_paths_is_followed_to_a_file_with_the_same_text() {
    let project = bundled("webpack://jars/./src/tools.js", "");
    assert_eq!(places(&project.report("check dist", 1)), PLACES);
    project.write("src/tools.js", "// Another project's file");
    assert_eq!(
        places(&project.report("check dist", 1))[0],
        "schema-invalid src/tools.js:7 null:7"
    );
}

#[test]
fn a_helper_and_a_form_point_at_the_tool_s_own_line() {
    let project = Project::new();
    project.page("index", "<script>tool('a');\ntool('b', undefined, { description: 'TODO' })</script>\n<form toolname=send tooldescription=Sends.><input name=to><button>Go</button></form>");
    project.run("check site").exits(0).says(&[
        "--> index.html:7,",
        "--> site/index.html:8, <form toolname=\"send\">",
    ]);
}

#[test]
fn each_cause_is_told_once_and_only_where_something_is_lost() {
    let project = Project::new();
    project.page(
        "index",
        "<button>Add</button><script>
         const taking = name => ({ inputSchema: { type: 'object', properties: { [name]: { type: 'string' } } } });
         tool('find', undefined, taking('query')); tool('show', undefined, taking('id')); tool('plain');
         tool('add_note', undefined, { title: 'Add', annotations: { title: 'Add', destructiveHint: false } });
         tool('remove_draft', undefined, { annotations: { destructiveHint: true, consequentialHint: true } });
         for (const name of ['delete_note', 'delete_all']) tool(name, undefined, { annotations: { destructiveHint: true } });
         </script>",
    );
    assert_eq!(
        each(&project.report("check site", 0)["findings"], "message"),
        [
            "the browser drops `annotations.destructiveHint` of `delete_all`; the same holds for `delete_note`",
            "the parameter `query` of `find` has no description; the same holds for `id` of `show`",
        ]
    );
    project
        .scenario("test", "snapshot: false", "/", &[])
        .run("run")
        .exits(0)
        .says(&["loading the pages gave 2 warnings"])
        .never_says(&["warning["]);
}

#[test]
fn run_still_tells_the_fault_of_loading_that_explains_a_failure() {
    let project = Project::with(
        "tool('a b').catch(() => {})",
        &["registration: { count: 0 }"],
    );
    project
        .run("run --update")
        .exits(0)
        .says(&["warning[registration-rejected]"]);
}

#[test]
fn check_lists_tools_as_the_page_gave_them_and_notes_what_an_agent_cannot_see() {
    let project = Project::new();
    project.page("index", "<form toolname=send tooldescription=Sends.><button>Go</button></form><script>tool('find')</script>");
    project
        .run("check site --deny-warnings")
        .exits(0)
        .says(&[
            "  find · readOnlyHint\n    Does the work of find.\n",
            "note: ChatGPT's Site Tools is reported not to see `send`",
        ])
        .never_says(&["webmcp_", "UNTRUSTED", "destructiveHint", "see `find`"]);
}

#[test]
fn a_promise_of_tools_is_waited_for_up_to_the_timeout() {
    let promising = |promise: &str| {
        format!(
            "if (document.modelContext) {{ ModelContext.prototype.waitForToolsUntil ??= () => {{}}; document.modelContext.waitForToolsUntil({promise}); }}"
        )
    };
    let project = Project::new();
    project.page(
        "index",
        &promising("new Promise(done => setTimeout(done, 2500)).then(() => tool('late'))"),
    );
    project
        .run("check site --wait 0s --timeout 30s --deny-warnings")
        .exits(0)
        .says(&["  late"]);
    project
        .scenario(
            "test",
            "snapshot: false\nrules: { no-tools: error }",
            "/",
            &[],
        )
        .run("run --timeout 30s")
        .exits(0);
    project.page("index", &promising("never()"));
    project
        .run(&format!("check site --wait 0s {SHORTLY}"))
        .exits(1)
        .says(&["error[no-tools]", "waitForToolsUntil()"]);
}

#[test]
fn junit_names_have_no_port() {
    let project = Project::new();
    project
        .page("index", "tool('t'); tool('t')")
        .run("check site --junit r.xml")
        .exits(1)
        .says(&["registration-rejected"]);
    let xml = project.read("r.xml");
    let xml = roxmltree::Document::parse(&xml).unwrap();
    let cases = xml
        .descendants()
        .filter(|node| node.has_tag_name("testcase"));
    let names: Vec<_> = cases
        .map(|case| {
            format!(
                "{} {}",
                case.attribute("classname").unwrap(),
                case.attribute("name").unwrap()
            )
        })
        .collect();
    assert!(
        names[0].starts_with("findings registration-rejected: "),
        "{names:?}"
    );
    assert_eq!(names[1..], ["/ / (nativo)"]);
}
