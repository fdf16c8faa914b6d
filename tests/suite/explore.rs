//! `explore`.

use crate::{support::*, verdicts::fault_page};

/// Each page, the rule that it must trip, and words of the finding.
const FAULTS: [(&str, &str, &str); 13] = [
    ("abort-ignored", "ignores-cancel", "print_labels"),
    ("argument-ignored", "argument-ignored", "seems to ignore"),
    ("concurrent-lost-update", "lost-update", "add_crop"),
    ("csp-blocks-tools?connect", "call-failed", "connect-src"),
    ("needs-user-gesture", "needs-gesture", "enlarge_map"),
    ("private-data-after-sign-out", "secret-in-result", ""),
    ("read-only-empties-page", "read-only-writes", ""),
    ("result-before-commit", "answers-early", ""),
    ("result-not-serialisable", "result-not-json", ""),
    ("tool-opens-dialog", "opens-dialog", ""),
    ("tool-skips-screen-guard", "skips-screen-limit", ""),
    ("tools-lost-after-back", "tools-lost", "count_spades"),
    ("untrusted-hint-missing", "untrusted-content", ""),
];

/// Faults that show only with values from the site's own data or code.
const FAULTS_OF_DATA: [(&str, &str, &str); 11] = [
    ("registration-churn", "registration-churn", "mist_seedlings"),
    ("fails-after-acting", "fails-after-acting", "enter_crate"),
    ("batch-half-applied", "fails-after-acting", "no-such-thing"),
    ("optional-argument-ignored", "argument-ignored", "season"),
    ("negative-quantity", "accepts-nonsense", "-2"),
    ("unknown-id-accepted", "accepts-nonsense", "list_loans"),
    ("opens-missing-page", "opens-missing-page", "hours"),
    (
        "id-refused-by-sibling",
        "id-not-accepted",
        "add_to_wishlist",
    ),
    ("error-text-as-success", "error-as-success", "Error:"),
    ("stale-read", "stale-read", "list_beds"),
    ("hidden-branch-crash", "call-failed", "BYBARROW"),
];

/// Faults that show only when one call is held against another.
const FAULTS_OF_PAIRS: [(&str, &str, &str); 5] = [
    (
        "cache-key-collides",
        "order-dependent-read",
        "/glaze-mixing",
    ),
    ("default-not-applied", "default-not-applied", "compare"),
    ("deleted-id-reused", "id-reused", "until it was removed"),
    (
        "search-index-stale-after-edit",
        "stale-read",
        "search_entries",
    ),
    ("refused-but-changed", "fails-after-acting", "list_bookings"),
];

fn target(page: &str) -> String {
    let (name, query) = page.split_at(page.find('?').unwrap_or(page.len()));
    format!("'site/{name}.html{query}'")
}

fn with_fault_pages() -> Project {
    let project = Project::new();
    project.link("site", in_repository("tests/faults"));
    project
}

fn assert_found_and_shown_by_its_scenario(faults: &[(&str, &str, &str)]) {
    for (page, rule, words) in faults {
        let project = with_fault_pages();
        let report = project
            .run(&format!(
                "explore {} --consent --save found --format json --timeout 6s",
                target(page)
            ))
            .json();
        let found: Vec<&Value> = items(&report["findings"])
            .iter()
            .filter(|finding| finding["rule"] == *rule)
            .collect();
        assert_eq!(
            found.len(),
            if *rule == "result-not-json" { 2 } else { 1 },
            "{page}: {}",
            report["findings"]
        );
        assert_holds(&flattened(found[0]), &[words, "steps:"]);
        let saved = project.report("run found --timeout 4s", 1);
        assert!(
            !each(&saved["runs"], "status").contains(&"passed"),
            "{page}"
        );
        if fault_page(page.split('?').next().unwrap()).contains("fixed") {
            let twin = project.report(
                &format!(
                    "explore {} --consent --timeout 30s",
                    target(&format!("{page}?fixed"))
                ),
                0,
            );
            assert_eq!(twin["findings"], json!([]), "{page}");
        }
    }
}

#[test]
fn faults_of_single_calls_are_found() {
    assert_found_and_shown_by_its_scenario(&FAULTS[3..10]);
}

#[test]
fn faults_of_sequences_are_found() {
    assert_found_and_shown_by_its_scenario(&[&FAULTS[..3], &FAULTS[10..]].concat());
}

#[test]
fn faults_between_two_calls_are_found() {
    assert_found_and_shown_by_its_scenario(&FAULTS_OF_PAIRS);
}

#[test]
fn healthy_pages_get_no_finding() {
    let project = Project::new();
    for name in [
        "control-healthy",
        "healthy-docs-reader",
        "healthy-landing-links",
        "healthy-search-by-post",
        "healthy-search-that-writes",
    ] {
        project.write(&format!("site/{name}.html"), fault_page(name));
    }
    project.write(
        "webmcp-kit.yaml",
        "site: site\nstubs: [{ url: /api/*, method: POST, body: { hits: [] } }]",
    );
    for command in ["check site --call-read-only", "explore site --consent"] {
        let report = project.report(&format!("{command} --timeout 30s"), 0);
        assert_eq!(
            (items(&report["runs"]).len(), &report["findings"]),
            (5, &json!([])),
            "{command}"
        );
    }
}

#[test]
fn check_names_what_stops_a_page_and_what_is_wrong_with_a_schema() {
    let project = with_fault_pages();
    let check = |page: &str, code, words: &[&str]| {
        drop(
            project
                .run(&format!("check {} --wait 0s", target(page)))
                .exits(code)
                .says(words),
        )
    };
    check("crash-on-load", 0, &["[load-error]", "berths.json"]);
    check(
        "csp-blocks-tools",
        1,
        &["error[load-error]", "Content Security Policy"],
    );
    check(
        "schema-contradicts-itself",
        0,
        &["[schema-contradicts]", "deck", "gate"],
    );
    let report = project.report(&format!("check {}", target("schema-providers-reject")), 0);
    assert_eq!(
        each(&report["findings"], "rule")
            .iter()
            .filter(|rule| **rule == "provider-schema")
            .count(),
        2
    );
    project
        .write(
            "script/index.html",
            page("<button>Go</button><script src=tools.js></script>"),
        )
        .write(
            "script/tools.js",
            "tool('a');\nmissing();\ndocument.modelContext?.registerTool({ name: 'b' });",
        )
        .run("check script")
        .exits(1)
        .says(&["error[load-error]", "tools.js:2"]);
    project.write("app/index.html", fault_page("spa-route-rejected"));
    project.run("check app --crawl").exits(0).says(&["--spa"]);
    project
        .run("check app --crawl --spa")
        .exits(1)
        .says(&["registration-rejected", "/berths"]);
    project
        .run("check app --crawl --spa --exclude /berths")
        .exits(0);
}

pub const NOTES: &str = r#"<ul></ul><p id="clock"></p><button>Add</button><script>
const text = { type: 'string', description: 'A text.' }, notes = new Map(), list = document.querySelector('ul');
const takes = (properties, annotations = {}) => ({ annotations, inputSchema: { type: 'object', properties, required: Object.keys(properties) } });
const draw = () => list.replaceChildren(...[...notes.values()].map(textContent => Object.assign(document.createElement('li'), { textContent })));
setInterval(() => clock.textContent = Date.now(), 500);
tool('remove_note', ({ id }) => { if (!notes.delete(id)) throw Error('No such note.'); draw(); return 'Removed.'; }, takes({ id: text }));
tool('add_note', ({ title }) => { const id = crypto.randomUUID(); notes.set(id, title); draw(); return { id }; }, takes({ title: text }));
tool('list_notes', () => ({ notes: [...notes.values()], at: new Date().toISOString() }));
tool('publish', () => fetch('https://api.example/notes', { method: 'POST' }).then(() => 'Published.'), acts);
tool('wipe', () => (notes.clear(), draw(), 'Wiped.'), { annotations: { consequentialHint: true } });
</script>"#;

#[test]
fn it_calls_only_what_it_may_and_says_what_it_left() {
    let project = Project::new();
    project.page("index", NOTES);
    let called = |flags: &str, notes: &[&str]| -> Vec<String> {
        let report = project.report(&format!("explore site --timeout 30s {flags}"), 0);
        assert_holds(&flattened(&report["notes"]), notes);
        assert_eq!(report["findings"], json!([]));
        items(&report["coverage"])
            .iter()
            .filter(|tool| tool["calls"] != 0)
            .map(|tool| tool["tool"].as_str().unwrap().into())
            .collect()
    };
    assert_eq!(called("", &["--consent"]), ["list_notes"]);
    assert_eq!(
        called(
            "--consent --skip add_note --skip remove_note",
            &["--allow-tool", "blocked POST https://api.example/notes"]
        ),
        ["list_notes", "publish"]
    );
    assert_eq!(
        called(
            "--consent --allow-tool wipe --skip add_note --skip publish",
            &["`remove_note` never succeeded", "No such note"]
        ),
        ["list_notes", "remove_note", "wipe"]
    );
    assert_eq!(
        called("--consent --max-calls 1", &["--max-calls"]),
        ["list_notes"]
    );
    project
        .run("explore https://shop.example --consent")
        .exits(2)
        .says(&["--allow-host shop.example"]);
}

#[test]
fn a_long_job_is_no_hang_and_a_refused_clipboard_is_no_crash() {
    let tools = "<p id=done></p><button>Go</button><script>
        tool('render', async () => { for (let frame = 0; ; frame++) done.textContent = await new Promise(resolve => setTimeout(resolve, 50, frame)); }, acts);
        tool('hang', () => (done.textContent = 'Working', never()), acts);
        tool('copy', () => (navigator.clipboard.writeText('a'), 'Copied'), acts);
    </script>";
    let project = Project::new();
    let report = project
        .page("index", tools)
        .report(&format!("explore site --consent {SHORTLY}"), 1);
    let findings = &report["findings"];
    assert_eq!(each(findings, "rule"), ["call-failed", "needs-gesture"]);
    assert_eq!(each(findings, "tool"), ["hang", "copy"]);
}

#[test]
fn faults_behind_the_site_s_own_values_are_found() {
    assert_found_and_shown_by_its_scenario(&FAULTS_OF_DATA[..6]);
}

#[test]
fn faults_between_tools_are_found() {
    assert_found_and_shown_by_its_scenario(&FAULTS_OF_DATA[6..]);
}

#[test]
fn faults_of_a_contract_are_found_on_load() {
    for (page, rule) in [
        ("hint-given-as-text", "hint-not-boolean"),
        ("schema-without-type", "provider-schema"),
        ("pattern-refuses-own-values", "schema-refuses-own-value"),
    ] {
        let rules = |page: &str| {
            each(
                &with_fault_pages()
                    .run(&format!(
                        "check {} --format json --timeout 30s",
                        target(page)
                    ))
                    .json()["findings"],
                "rule",
            )
            .join(" ")
        };
        assert_eq!([rules(page), rules(&format!("{page}?fixed"))], [rule, ""]);
    }
}

#[test]
fn jobs_tokens_and_cursors_are_followed_into_a_steady_gate() {
    let project = Project::new();
    for name in [
        "healthy-job-with-status",
        "healthy-one-use-keys",
        "healthy-paged-catalogue",
    ] {
        project.write(&format!("site/{name}.html"), fault_page(name));
    }
    let report = project.report("init site --explore --consent --timeout 30s", 0);
    assert_eq!(report["findings"], json!([]));
    assert_holds(
        &project.read("scenarios/list_herbs-answers-refuses.yaml"),
        &["$.next_cursor"],
    );
    project.run("run --min-verified 100 --timeout 30s").exits(0);
}

#[test]
fn the_lines_that_no_call_reached_are_named_through_a_source_map() {
    let project = Project::new();
    let code = "tool('price',({n})=>n>=500?'Bulk':window.vip?\n'Free':'Plain',{inputSchema:{type:'object',required:['n'],properties:{n:{type:'integer',description:'How many.'}}}})\n//# sourceMappingURL=app.map";
    project
        .page("index", "<button>Go</button><script src=app.js></script>")
        .write("site/app.js", code);
    project.write(
        "site/app.map",
        json!({"version": 3, "sources": ["../src/price.ts"], "names": [], "mappings": "AASA;AACA"})
            .to_string(),
    );
    let report = project.report("explore site --timeout 30s", 0);
    let code = &report["coverage"][0]["code"];
    assert_eq!(
        code["missed"],
        json!([{"file": "src/price.ts", "line": 10}])
    );
    assert_eq!(code["reached"].as_u64().unwrap() + 1, code["blocks"]);
}
