//! The examples in the manual are run.

use std::collections::BTreeSet;

use crate::{
    origin_trial::{token_for, trusting},
    support::*,
};

/// Each fenced block, as the last heading, the words after the fence, and its text.
pub fn blocks(file: &str) -> Vec<(String, String, String)> {
    let text = repository_file(file);
    let (mut heading, mut blocks, mut lines) = ("", Vec::new(), text.lines());
    while let Some(line) = lines.next() {
        if line.starts_with('#') {
            heading = line.trim_matches(['#', ' ', '`']);
        } else if let Some(label) = line.strip_prefix("```") {
            let body = lines
                .by_ref()
                .take_while(|line| *line != "```")
                .map(|line| format!("{line}\n"))
                .collect();
            blocks.push((heading.into(), label.into(), body));
        }
    }
    blocks
}

#[test]
fn the_scenarios_in_the_manual_pass_and_fit_the_schema() {
    let project = Project::kit().env("SESSION", "a-secret-session");
    let schema = jsonschema::validator_for(&project.run("schema").exits(0).json()).unwrap();
    project.write("site/shed.html", &blocks("docs/steps.md")[0].2);
    let examples = ["README.md", "docs/steps.md", "docs/scenarios.md"]
        .into_iter()
        .flat_map(blocks);
    let mut count = 0;
    for (_, _, yaml) in examples.filter(|(_, label, _)| label == "yaml") {
        count += 1;
        let options = serde_saphyr::options! { strict_booleans: true };
        schema
            .validate(&serde_saphyr::from_str_with_options(&yaml, options).unwrap())
            .unwrap();
        project.write(&format!("examples/{count}.yaml"), yaml);
    }
    assert!(count >= 6);
    assert!(!schema.is_valid(&json!({"steps": [{"clik": {}}]})));
    project.run("run examples --update --timeout 30s").exits(0);
    assert_holds(
        &project.read(&format!("snapshots/examples/{count}@nativo.snap")),
        &[r#"{"code": "[code]", "id": "[redacted]"}"#],
    );
}

#[test]
fn each_rule_trips_on_its_wrong_example_and_spares_the_right_one() {
    let mut examples = blocks("docs/rules.md");
    let tool = examples.remove(0).2;
    let register = "document.modelContext?.registerTool(tool);";
    let script = Backend::new(move |_, stream| respond(stream, "200 OK", register));
    let shared = Project::new();
    shared.write("site/tools.js", register);
    let mut verdicts = Vec::new();
    for (rule, label, text) in &examples {
        let (language, verdict) = label.split_once(' ').unwrap();
        let body = match language {
            "js" => format!("<script>{text}</script>"),
            "html" if text.contains("<script") => {
                text.replace("https://widgets.example", &script.url)
            }
            "html" => format!("{text}<script>{register}</script>"),
            _ => format!("<script>{register}</script>"),
        };
        let body = body.replace(
            "{a current WebMCP token for the production origin}",
            &token_for("https://shop.example:443", "WebMCP", 90),
        );
        let (name, html) = (
            format!("{rule}-{verdict}"),
            format!("<!doctype html><script>{tool}</script>{body}"),
        );
        // These concern a whole site or need a config, so each needs one of its own.
        let report = (language == "http" || rule == "no-tools" || rule == "agent-support").then(|| {
            let project = Project::new();
            let headers = if language == "http" { text } else { "" };
            project.page(&name, &html).write(
                "webmcp-kit.yaml",
                format!("site:\n  dir: site\n  headers: {{ {} }}\nrules: {{ agent-support: warning }}", headers.trim()),
            );
            project.run("check site --format json").json()
        });
        if report.is_none() {
            shared.page(&name, &html);
        }
        verdicts.push((name, rule, verdict, report));
    }
    let whole = shared.report(
        &format!(
            "check site --crawl --call-read-only --timeout 30s --sarif all.sarif {}",
            trusting()
        ),
        1,
    );
    let mut complaints = Vec::new();
    for (name, rule, verdict, own) in &verdicts {
        let raised = rules_on(own.as_ref().unwrap_or(&whole), name);
        if !(if *verdict == "wrong" {
            raised.contains(&rule.as_str())
        } else {
            raised.is_empty()
        }) {
            complaints.push(format!("{name}: {raised:?}"));
        }
    }
    assert!(complaints.is_empty(), "{complaints:#?}");
    assert!(!each(&whole["runs"], "status").contains(&"failed"));
    let sarif: Value = serde_json::from_str(&shared.read("all.sarif")).unwrap();
    let catalogue = each(&sarif["runs"][0]["tool"]["driver"]["rules"], "id");
    // These need several calls or a scenario, so other tests prove them.
    let in_words = [
        "tools-lost",
        "lost-update",
        "ignores-cancel",
        "argument-ignored",
        "skips-screen-limit",
        "weak-check",
        "login-required",
        "registration-churn",
        "opens-missing-page",
        "accepts-nonsense",
        "id-not-accepted",
        "fails-after-acting",
        "stale-read",
        "order-dependent-read",
        "default-not-applied",
        "id-reused",
        "breaking-change",
    ];
    let manual = repository_file("docs/rules.md");
    assert!(
        in_words
            .iter()
            .all(|rule| manual.contains(&format!("### `{rule}`")))
    );
    let expected: BTreeSet<String> = catalogue
        .iter()
        .filter(|rule| !in_words.contains(rule))
        .flat_map(|rule| [format!("{rule}-wrong"), format!("{rule}-right")])
        .collect();
    assert_eq!(
        verdicts
            .into_iter()
            .map(|(name, ..)| name)
            .collect::<BTreeSet<_>>(),
        expected
    );
}
