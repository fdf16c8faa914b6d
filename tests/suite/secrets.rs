//! Secrets that come from elsewhere than a step, or show elsewhere than in a result.

use crate::support::*;

const KEY: &str = "marmot-pin-4821";

#[test]
fn a_dev_servers_output_is_masked() {
    let project = Project::new().env("KEY", KEY);
    let keys = "site: { command: 'echo \"the key is $KEY\"; exit 1', url: 'http://127.0.0.1:0' }";
    project
        .scenario(
            "test",
            keys,
            "/",
            &["fill: { css: input, value: '{{env.KEY}}' }"],
        )
        .run("run")
        .exits(3)
        .says(&["the key is {{env.KEY}}"])
        .never_says(&[KEY]);
}

#[test]
fn a_password_in_a_url_is_masked() {
    let backend = Backend::serving("tool('t', () => location.href)");
    let url = backend.url.replace("//", &format!("//preview:{KEY}@"));
    let project = Project::with("", &["call: { tool: t, result: other }"]);
    for command in [format!("run --url {url}"), format!("check {url}")] {
        let ended = project.run(&format!("{command} --json report.json -v"));
        assert_lacks(&(ended.output() + &project.read("report.json")), &[KEY]);
        assert_holds(
            &backend.awaits("GET / ").to_lowercase(),
            &["authorization: basic"],
        );
    }
}

#[test]
fn a_token_from_a_state_file_is_masked() {
    let project = Project::new();
    let cookie = json!({"name": "session", "value": "cookie-0123456789abcdef", "domain": "127.0.0.1", "path": "/"});
    let stored = json!({"name": "auth", "value": r#"{"token":"stored-0123456789abcdef"}"#});
    let state = json!({"cookies": [cookie], "origins": [{"origin": "http://localhost:5173", "localStorage": [stored]}]});
    project
        .write("state.json", state.to_string())
        .page("index", "")
        .scenario(
            "test",
            "storage_state: ../state.json",
            "/",
            &["eval: '[document.cookie, localStorage.auth]'"],
        )
        .run("run --update")
        .exits(0);
    let snapshot = project.read("snapshots/test@nativo.snap");
    assert_holds(&snapshot, &["{{cookie.session}}", "{{storage.auth}}"]);
    assert_lacks(&snapshot, &["0123456789"]);
}

#[test]
fn no_screenshot_shows_a_secret_in_a_frame_or_behind_a_modal() {
    let project = Project::new().env("KEY", KEY);
    let failing = |name, content: &str, steps: &[&str]| {
        let steps = [steps, &["eval: missing()"]].concat();
        case(name, content, &steps).fails("page-error", "missing")
    };
    let fill = "fill: { css: input, value: '{{env.KEY}}' }";
    let report = project.page("child", "<input>").judge(
        "",
        &[
            failing(
                "frame",
                "embed(elsewhere + '/child.html')",
                &["fill: { frame: { url: /child.html }, css: input, value: '{{env.KEY}}' }"],
            ),
            failing(
                "modal",
                "<input><dialog>Wait</dialog>",
                &[fill, "eval: document.querySelector('dialog').showModal()"],
            ),
            failing("password", "<input type=password>", &[fill]),
        ],
    );
    for (name, has_screenshot) in [("frame", false), ("modal", false), ("password", true)] {
        let run = runs_of(&report, name)[0];
        assert_eq!(
            run["evidence"]["screenshot"].is_string(),
            has_screenshot,
            "{name}"
        );
    }
}
