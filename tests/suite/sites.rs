//! Folders, URLs and dev servers.

use crate::support::*;

/// A dev server that serves one page with a tool, and leaves a grandchild running.
pub fn with_dev_server(project: &Project) {
    let server = format!(
        "require('http').createServer((request, response) => {{
            if (request.url === '/die') {{ console.error('out of seeds'); process.exit(7); }}
            response.setHeader('content-type', 'text/html');
            response.end({});
        }}).listen(process.env.PORT, '127.0.0.1')",
        json!(page("tool('t')"))
    );
    project.write("server.js", server);
    project.write(
        "webmcp-kit.yaml",
        "site: { command: 'tail -f /dev/null & node server.js', url: 'http://127.0.0.1:0' }\nsnapshot: false",
    );
}

#[test]
fn a_folder_can_be_a_single_page_app_with_its_own_host() {
    let project = Project::new();
    project.page("index", "tool('t')");
    project.judge(
        "",
        &[
            case("spa", "", &["open: /cart/7", "call: { tool: t }"])
                .with("site: { dir: ../site, spa: true }"),
            case("no-spa", "", &["open: /cart/7"]).fails("http-error", "spa: true"),
            case("expected", "", &["open: { url: /cart/7, status: 404 }"]),
            case(
                "host",
                "",
                &["eval: { js: location.hostname, result: localhost }"],
            )
            .with("site: { dir: ../site, host: localhost }"),
        ],
    );
}

#[test]
fn a_dev_server_is_started_and_its_whole_group_is_stopped() {
    let project = Project::new();
    with_dev_server(&project);
    project
        .scenario("test", "", "/", &["call: { tool: t }"])
        .run("run")
        .exits(0);
    assert!(
        !project
            .processes()
            .iter()
            .any(|process| process.command.contains("tail"))
    );
    project
        .scenario("test", "", "/die", &[])
        .run("run")
        .exits(3)
        .says(&["out of seeds", "exit status: 7"]);
    project
        .write("server.js", "throw new Error('bad config')")
        .run("run")
        .exits(3)
        .says(&["the dev server", "bad config"]);
}

#[test]
fn a_port_that_is_taken_is_not_mistaken_for_the_dev_server() {
    let stale = Backend::serving("tool('t')");
    let project = Project::new();
    project.scenario(
        "test",
        &format!("site: {{ command: 'true', url: '{}' }}", stale.url),
        "/",
        &[],
    );
    project
        .run("run")
        .exits(3)
        .says(&["something already answers"]);
}

#[test]
fn url_points_the_main_site_at_a_preview_with_the_same_snapshots() {
    let project = Project::with("tool('t')", &["tools"]);
    project.run("run --update").exits(0);
    project
        .run(&format!("run --url {}", Backend::serving("tool('t')").url))
        .exits(0);
    project
        .run(&format!("run --url {}", Backend::serving("tool('u')").url))
        .exits(1)
        .says(&["tool removed: t"]);
}

#[test]
fn a_certificate_error_stays_an_error() {
    let project = Project::new();
    project
        .shell("openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem")
        .exits(0);
    project.write("server.js", "const read = require('fs').readFileSync;
        require('https').createServer({ key: read('key.pem'), cert: read('cert.pem') }, (_, response) => response.end('hi')).listen(process.env.PORT, '127.0.0.1')");
    project.write(
        "webmcp-kit.yaml",
        "site: { command: node server.js, url: 'https://127.0.0.1:0' }",
    );
    project
        .scenario("test", "", "/", &[])
        .run("run")
        .exits(3)
        .says(&["ERR_CERT"]);
}
