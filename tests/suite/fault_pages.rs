//! Faults that site authors run into, each with the right answer.

use crate::support::*;

fn fault(name: &str) -> String {
    repository_file(&format!("tests/faults/{name}.html"))
}

fn errors(findings: &[&Value]) -> Vec<String> {
    findings
        .iter()
        .filter(|finding| finding["severity"] == "error")
        .map(|finding| finding["rule"].as_str().unwrap().into())
        .collect()
}

#[test]
fn check_names_each_fault_and_no_other_error() {
    let answers: [(&str, &str, &[&str], &[&str]); 14] = [
        ("control-healthy", "", &[], &[]),
        ("abort-rejection-on-remount", "", &[], &[]),
        (
            "legacy-navigator-entry-point",
            "removed-api",
            &["removed-api"],
            &["navigator.modelContext", "html:5"],
        ),
        (
            "removed-provide-context",
            "removed-api",
            &["removed-api"],
            &["provideContext"],
        ),
        (
            "duplicate-name-double-mount",
            "registration-rejected",
            &["registration-rejected"],
            &["count_seeds", "html:6"],
        ),
        (
            "iframe-without-allow-tools",
            "blocked-by-policy",
            &["blocked-by-policy"],
            &["allow=\"tools\""],
        ),
        (
            "polyfill-shadows-native",
            "polyfill-shadows-native",
            &["polyfill-shadows-native"],
            &["count_seeds"],
        ),
        (
            "no-feature-detection",
            "fallback-throws",
            &["fallback-throws"],
            &["registerTool", "html:5"],
        ),
        (
            "form-silently-not-registered",
            "form-not-registered",
            &["form-not-registered"; 4],
            &["no_description", "has a space"],
        ),
        (
            "form-schema-surprises",
            "form-field",
            &[],
            &["is unnamed", "`trap`"],
        ),
        (
            "origin-trial-token-expired",
            "origin-trial",
            &["origin-trial"],
            &["2023-11-14"],
        ),
        (
            "annotations-silently-dropped",
            "ignored-key",
            &[],
            &["destructiveHint", "consequentialHint"],
        ),
        ("late-registration", "late-registration", &[], &[]),
        (
            "window-toolactivated-listener",
            "dead-listener",
            &[],
            &["toolactivated"],
        ),
    ];
    let project = Project::new();
    for (name, ..) in answers {
        project.page(name, &fault(name));
    }
    let report = project.report("check site --crawl --timeout 30s", 1);
    for (name, rule, expected_errors, words) in answers {
        let findings = findings_on(&report, name);
        assert_eq!(errors(&findings), expected_errors, "{name}");
        let of_rule: Vec<_> = findings
            .iter()
            .filter(|finding| finding["rule"] == rule)
            .collect();
        assert_eq!(of_rule.is_empty(), rule.is_empty(), "{name}");
        assert_holds(&flattened(&json!(of_rule)), words);
    }
    project
        .run("check site/control-healthy.html --deny-warnings")
        .exits(0)
        .says(&["0 errors, 0 warnings"]);
    project
        .run("check site/iframe-without-allow-tools.html?fixed")
        .exits(0)
        .says(&["  quote_postage"]);
    project
        .run("check site/late-registration.html")
        .exits(0)
        .says(&["late-registration"])
        .never_says(&["no-tools"]);
}

#[test]
fn check_names_the_header_that_blocks_tools() {
    for (name, header, value) in [
        (
            "permissions-policy-header",
            "Permissions-Policy",
            "tools=()",
        ),
        ("origin-agent-cluster-off", "Origin-Agent-Cluster", "?0"),
    ] {
        let project = Project::new();
        project.page("index", &fault(name));
        project.run("check site").exits(0);
        project.write(
            "webmcp-kit.yaml",
            format!("site: {{ dir: site, headers: {{ {header}: '{value}' }} }}"),
        );
        // Chromium 158 lets such a page register its tools, and then there is nothing to find.
        if header == "Origin-Agent-Cluster"
            && !items(&project.run("check site --format json").json()["runs"][0]["tools"])
                .is_empty()
        {
            project.run("check site").exits(0);
            continue;
        }
        let report = project.report("check site", 1);
        assert_eq!(each(&report["findings"], "rule"), ["blocked-by-policy"]);
        assert_holds(&flattened(&report["findings"][0]["message"]), &[header]);
    }
}

#[test]
fn scenarios_catch_what_only_a_call_shows() {
    let on = |name, page: &str, steps: &[&str]| case(name, &fault(page), steps);
    let reserve = "call: { tool: reserve_seed, args: { plant: kale } }";
    let report = judge(&[
        on(
            "thrown",
            "thrown-error-message-lost",
            &["call: { tool: find_seed }"],
        )
        .fails("call-failed", "No such plant. Try kale or leek."),
        on(
            "thrown-expected",
            "thrown-error-message-lost",
            &["call: { tool: find_seed, error: No such plant }"],
        ),
        on(
            "wrapper",
            "wrapper-drops-execute-options",
            &["call: { tool: count_seeds }"],
        )
        .fails("call-failed", "TypeError"),
        on(
            "interaction",
            "removed-request-user-interaction",
            &["call: { tool: empty_basket }"],
        )
        .fails("call-failed", "TypeError"),
        on(
            "basket",
            "failure-reported-as-success",
            &["call: { tool: save_basket }"],
        )
        .fails("call-failed", "store offline"),
        on(
            "list",
            "failure-reported-as-success",
            &["call: { tool: save_list }"],
        ),
        on(
            "refused",
            "schema-not-enforced",
            &["call: { tool: add_packets, args: { count: '2' } }"],
        )
        .fails("refused", "integer"),
        on(
            "forced",
            "schema-not-enforced",
            &[
                "call: { tool: add_packets, args: { count: '2' }, validate: false, result: { basket: '12' } }",
            ],
        ),
        on(
            "lost",
            "result-lost-on-navigation",
            &["call: { tool: open_basket }", "tools: { exactly: [] }"],
        ),
        on(
            "stale",
            "stale-tool-after-route-change",
            &["click: { role: button }", "tools: { exclude: [my_plot] }"],
        )
        .fails("mismatch", "my_plot"),
        on("waits", "form-waits-for-human-submit", &[reserve])
            .fails("awaiting-person", "`wait: false`, `click`"),
        on(
            "scripted",
            "form-waits-for-human-submit",
            &[
                "call: { tool: reserve_seed, args: { plant: kale }, wait: false }",
                "click: { role: button }",
                "await: { result: { reserved: kale } }",
            ],
        ),
        on("prevented", "form-prevent-default-no-response", &[reserve])
            .fails("call-failed", "respondWith"),
    ]);
    for (name, rule) in [
        ("interaction", "removed-api"),
        ("list", "result-empty"),
        ("lost", "result-lost"),
    ] {
        assert!(
            rules_on(&report, name).contains(&rule),
            "{name} lacks {rule}"
        );
    }
    assert!(!rules_on(&report, "wrapper").contains(&"removed-api"));
}

#[test]
fn a_form_that_breaks_for_people_fails_by_screen_with_the_api_on_only() {
    let project = Project::new();
    project.page("index", &fault("form-respond-with-breaks-humans")).scenario(
        "test",
        "modes: [nativo, sem]\nsnapshot: false",
        "/",
        &[
            "paths: { tool: [call: { tool: reserve_seed, args: { plant: leek } }], screen: [click: { role: button }] }",
            "expect: { css: '#out', text: reserved leek }",
        ],
    );
    let report = project.report(&format!("run {SHORTLY}"), 1);
    assert_eq!(
        each(&report["runs"], "status"),
        ["passed", "failed", "passed"]
    );
    assert_eq!(
        (&report["runs"][1]["mode"], &report["runs"][1]["path"]),
        (&json!("nativo"), &json!("screen"))
    );
}
