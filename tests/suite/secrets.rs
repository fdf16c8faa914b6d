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

#[test]
fn what_signs_a_request_in_is_masked_and_a_cached_id_is_held() {
    let project = Project::new();
    project
        .write("webmcp-kit.yaml", "site: site\nas: user\npersonas: { user: { setup: [open: /login.html] } }")
        .page("login", "localStorage.auth = 'Bearer stored-0123456789abcdef'; localStorage.order = 'a81c7f3e-order-0001-b2'")
        .page("index", "localStorage.u = 'fresh-0123456789abcdef'; document.cookie = 'c=s%3Acookie-0123456789abcdef.c2ln';
            tool('t', async () => { await fetch('/?access_token=query-0123456789abcdef', { headers: { authorization: `Token ${localStorage.u}` } });
              return [localStorage.auth, localStorage.u, decodeURIComponent(document.cookie).split(/[:.]/)[1], 'query-0123456789abcdef', localStorage.order] })")
        .scenario("test", "", "/", &["call: { tool: t }"]);
    let output = project
        .run("run --update --json report.json --timeout 30s")
        .exits(0)
        .output();
    let snapshot = project.read("snapshots/test@nativo.as-user.snap");
    assert_holds(&snapshot, &["Bearer [session]", "a81c7f3e-order-0001-b2"]);
    assert_lacks(
        &(snapshot + &output + &project.read("report.json")),
        &["0123456789abcdef"],
    );
}

#[test]
fn a_token_in_the_address_that_init_gets_becomes_a_variable() {
    let token = "k7Qx92mZpL04vTn8Rw3yBd61";
    let front = page("tool('t')");
    let site = Backend::new(move |path, stream| {
        respond(
            stream,
            if path.contains(token) {
                "200 OK"
            } else {
                "403 Forbidden"
            },
            &front,
        )
    });
    let project = Project::new();
    let output = project
        .run(&format!(
            "init '{}/?token={token}' --explore --timeout 30s",
            site.url
        ))
        .exits(0)
        .says(&["SITE_TOKEN"])
        .output();
    let files: String = project
        .files("")
        .iter()
        .map(|file| project.read(file))
        .collect();
    assert_lacks(&(output + &files), &[token]);
    project
        .env("SITE_TOKEN", token)
        .run("run --timeout 30s")
        .exits(0);
}
