//! Rules find the kind of fault, not one page. `docs.rs` runs the manual's example of each.

use crate::support::*;

/// Each page must raise exactly these rules.
#[track_caller]
fn check(project: &Project, flags: &str, pages: &[(&str, &str, &[&str])]) -> Value {
    for (name, content, _) in pages {
        project.page(name, content);
    }
    let report = project
        .run(&format!(
            "check site --crawl --timeout 30s --format json {flags}"
        ))
        .json();
    let wrong = pages
        .iter()
        .filter(|(name, _, rules)| rules_on(&report, name) != *rules);
    let complaints: Vec<String> = wrong
        .map(|(name, ..)| format!("{name}: {}", json!(findings_on(&report, name))))
        .collect();
    assert!(complaints.is_empty(), "\n{}", complaints.join("\n"));
    assert!(
        !each(&report["runs"], "status").contains(&"failed"),
        "{}",
        report["runs"]
    );
    report
}

#[test]
fn faults_are_found_in_child_frames_and_bundles() {
    let project = Project::new();
    project.write("site/assets/app.js", "/* bundle */\n(()=>{const e=\"model\"+\"Context\",n=window.navigator[e];n&&n.registerTool({name:\"a\",description:\"Bundled.\",execute(){}})})();");
    project.page(".well-known/rejects", "tool('a b')?.catch(() => {})");
    project.page(".well-known/throws", "document.modelContext.getTools()");
    project.page(
        ".well-known/form",
        r#"<form toolname="undescribed"></form>"#,
    );
    project.page(".well-known/widget", "tool('widget')?.catch(() => {})");
    project.page(
        ".well-known/exposed",
        "tool('widget', undefined, {}, { exposedTo: [location.origin.replace('localhost', '127.0.0.1')] })",
    );
    project.page(
        ".well-known/relay",
        "embed(location.origin.replace('localhost', '127.0.0.1') + '/.well-known/widget.html')",
    );
    project.page(
        ".well-known/plain",
        "if (document.modelContext) console.log('ready')",
    );
    let framing = |name: &str, more: &str| {
        format!("tool('top'); embed(elsewhere + '/.well-known/{name}.html'{more})")
    };
    let report = check(
        &project,
        "",
        &[
            (
                "bundle",
                r#"<script type="module" src="/assets/app.js"></script><script>tool('current')</script>"#,
                &["removed-api"],
            ),
            (
                "rejects",
                &framing("rejects", ""),
                &["registration-rejected"],
            ),
            (
                "touched",
                "tool('top'); embed('/.well-known/form.html').contentWindow.mark = 1",
                &["form-not-registered"],
            ),
            ("throws", &framing("throws", ""), &["fallback-throws"]),
            ("foreign", &framing("widget", ""), &["third-party-tool"]),
            ("exposed", &framing("exposed", ""), &[]),
            (
                "second-hop",
                &framing("relay", ", {}"),
                &["blocked-by-policy"],
            ),
            ("toolless-frame", &framing("plain", ", {}"), &[]),
            (
                "twins",
                "tool('widget'); embed('/.well-known/widget.html')",
                &["name-collision"],
            ),
            (
                "shadow-form",
                r#"<div><template shadowrootmode="open"><form toolname="a"></form></template></div>"#,
                &["form-not-registered"],
            ),
        ],
    );
    assert_eq!(
        findings_on(&report, "bundle")[0]["source"],
        "assets/app.js:2"
    );
    assert_holds(
        findings_on(&report, "rejects")[0]["frame"]
            .as_str()
            .unwrap(),
        &["/rejects.html"],
    );
}

#[test]
fn each_kind_of_a_fault_is_found_and_its_near_miss_is_not() {
    let schema = |json: &str| format!("tool('a', undefined, {{ inputSchema: {json} }})");
    let acting =
        |name: &str| format!("<button>Go</button><script>tool('{name}', undefined, acts)</script>");
    let form = |attributes: &str, field: &str| {
        format!(
            r#"<button>Go</button><form toolname="a" tooldescription="Sends it." {attributes}><label>Code {field}</label></form>"#
        )
    };
    check(
        &Project::new(),
        "",
        &[
            (
                "unregister",
                "tool('a'); document.modelContext?.unregisterTool('a')",
                &["removed-api"],
            ),
            (
                "guarded-unregister",
                "tool('a'); document.modelContext?.unregisterTool?.('b')",
                &[],
            ),
            (
                "old-name-first",
                "(navigator.modelContext ?? document.modelContext)?.registerTool({ name: 'a', description: 'Works.', annotations: { readOnlyHint: true }, execute() {} })",
                &[],
            ),
            (
                "both-apis",
                "tool('a'); navigator.modelContext?.registerTool({ name: 'a' })",
                &[],
            ),
            (
                "star",
                "tool('a', undefined, {}, { exposedTo: ['*'] })?.catch(() => {})",
                &["registration-rejected"],
            ),
            (
                "no-execute",
                "tool('a', null)?.catch(() => {})",
                &["registration-rejected"],
            ),
            (
                "abort-reason",
                "const life = new AbortController(); tool('a', undefined, {}, { signal: life.signal }); life.abort('unmounted'); tool('a')",
                &[],
            ),
            ("banana", &schema("{ type: 'banana' }"), &["schema-invalid"]),
            (
                "not-object",
                &schema("{ type: 'string' }"),
                &["schema-invalid"],
            ),
            (
                "required",
                &schema("{ type: 'object', properties: {}, required: ['día'] }"),
                &["schema-invalid"],
            ),
            (
                "lookahead",
                &schema(
                    "{ type: 'object', properties: { a: { description: 'A.', pattern: '^(?!x)[^]$' } } }",
                ),
                &[],
            ),
            (
                "draft-7",
                &schema("{ $schema: 'http://json-schema.org/draft-07/schema#', type: 'object' }"),
                &[],
            ),
            ("always-throws", "tool('a'); missing()", &["load-error"]),
            (
                "undescribed",
                &schema("{ type: 'object', properties: { a: { type: 'string' } } }"),
                &["description"],
            ),
            (
                "alike",
                "tool('a'); tool('b', undefined, { description: 'Does the work of a' })",
                &["description"],
            ),
            (
                "long",
                "tool('a', undefined, { description: 'Long. '.repeat(171) })",
                &["length-budget"],
            ),
            (
                "hidden-letter",
                r"tool('a', undefined, { description: 'Counts.\u200b' })",
                &["injection-text"],
            ),
            ("reads", &acting("getStock"), &["annotations"]),
            ("pays", &acting("pay_invoice"), &["annotations"]),
            ("payload", &acting("payload_send"), &[]),
            (
                "hidden-form",
                &form("hidden", r#"<input name="c">"#),
                &["form-field"],
            ),
            (
                "card",
                &form(
                    "toolautosubmit",
                    r#"<input name="c" autocomplete="cc-number">"#,
                ),
                &["autosubmit-sensitive"],
            ),
        ],
    );
}

#[test]
fn a_tool_is_late_if_the_page_waited_and_not_if_the_machine_was_slow() {
    let slow = "onload = () => setTimeout(() => { for (const end = Date.now() + 1500; Date.now() < end;); tool('t'); })";
    let waits = "onload = () => setTimeout(tool, 2000, 't')";
    check(
        &Project::new(),
        "--wait 30s",
        &[
            ("slow", slow, &[]),
            ("waits", waits, &["late-registration"]),
        ],
    );
}

#[test]
fn a_page_on_the_published_polyfill_is_healthy() {
    let project = Project::new();
    project.write(
        "site/polyfill.js",
        repository_file("node_modules/@mcp-b/webmcp-polyfill/dist/index.iife.js"),
    );
    check(
        &project,
        "--call-read-only",
        &[(
            "polyfilled",
            r#"<script src="/polyfill.js"></script><script>tool('t')</script>"#,
            &[],
        )],
    );
}

#[test]
fn an_insecure_page_is_blocked_and_an_echo_is_not_reported() {
    let project = Project::new();
    project.write("webmcp-kit.yaml", "site: { dir: site, host: shop.test }");
    let report = check(
        &project,
        "",
        &[("insecure", "tool('t')", &["blocked-by-policy"])],
    );
    assert_holds(&flattened(&report["findings"]), &["not a secure context"]);
}
