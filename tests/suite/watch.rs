//! `run --watch`.

use crate::support::*;

#[test]
fn a_change_reruns_what_it_affects_in_the_same_browser() {
    let project = Project::new();
    project
        .write("webmcp-kit.yaml", "site: site\nsnapshot: false")
        .write("site/a.js", "tool('t', () => 'one')");
    project.page("a", "<script src='/a.js'></script>").scenario(
        "a",
        "",
        "/a.html",
        &["call: { tool: t, result: one }"],
    );
    project
        .page("b", "tool('t')")
        .scenario("b", "", "/b.html", &[]);
    let browsers = || -> Vec<u32> {
        let processes = project.processes().into_iter();
        processes
            .filter(|process| process.command.contains("--type=zygote"))
            .map(|process| process.id)
            .collect()
    };
    // Saved as editors do, so that no half-written file is ever seen.
    let save = |file: &str, old: &str, new: &str| {
        project.write(".draft", project.read(file).replace(old, new));
        std::fs::rename(project.path(".draft"), project.path(file)).unwrap();
    };
    let mut watching = project.start("run --watch");
    assert_holds(&watching.until("watching"), &["2 passed"]);
    let first = browsers();

    save("site/a.js", "one", "two");
    assert_holds(
        &watching.until("watching"),
        &[
            "changed: site/a.js",
            "FAIL scenarios/a.yaml",
            "1 run: 1 failed",
        ],
    );
    save("scenarios/a.yaml", "call", "cal");
    watching.until("watching");
    save(
        "scenarios/a.yaml",
        "cal: { tool: t, result: one",
        "call: { tool: t, result: two",
    );
    assert_holds(
        &watching.until("watching"),
        &["PASS scenarios/a.yaml", "1 run: 1 passed"],
    );
    save("webmcp-kit.yaml", "false", "off");
    assert_holds(&watching.until("watching"), &["2 passed"]);
    assert!(browsers().contains(&first[0]));
    watching
        .stop(Signal::INT)
        .exits(130)
        .says(&["did you mean `call`"]);
}

#[test]
fn a_page_that_was_opened_ahead_is_fresh_and_has_the_new_settings() {
    let visit = "eval: { js: '[localStorage.n = Number(localStorage.n ?? 0) + 1, navigator.language]', result: [1, en-US] }";
    let project = Project::new();
    project.page("index", "tool('t')").scenario(
        "test",
        "snapshot: false\nlocale: en-US",
        "/",
        &[visit],
    );
    let mut watching = project.start("run --watch");
    assert_holds(&watching.until("watching"), &["1 passed"]);
    for locale in ["en-US", "en-US", "pt-BR"] {
        project.write(
            ".draft",
            project.read("scenarios/test.yaml").replace("en-US", locale),
        );
        std::fs::rename(project.path(".draft"), project.path("scenarios/test.yaml")).unwrap();
        assert_holds(&watching.until("watching"), &["1 passed"]);
    }
    watching.stop(Signal::INT).exits(130);
}

#[test]
fn a_page_is_closed_before_the_next_run_starts_and_while_waiting() {
    let (closes, closed) = std::sync::mpsc::channel();
    let (last_close, last_closed) = std::sync::mpsc::channel();
    let closed = std::sync::Mutex::new(closed);
    let backend = Backend::new(move |path, stream| match path {
        "/held-by-a" | "/held-by-b" => {
            std::io::Write::write_all(
                stream,
                b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n",
            )
            .unwrap();
            hang(stream);
            if path.ends_with('a') {
                &closes
            } else {
                &last_close
            }
            .send(())
            .unwrap();
        }
        "/a" | "/b" => {
            if path == "/b" {
                closed.lock().unwrap().recv_timeout(PATIENCE).unwrap();
            }
            respond(
                stream,
                "200 OK",
                &page(
                    "tool('t'); const held = new EventSource('/held-by-' + location.pathname[1])",
                ),
            );
        }
        _ => respond(stream, "404 Not Found", ""),
    });
    let project = Project::new();
    project.write(
        "webmcp-kit.yaml",
        format!("site: {}\nsnapshot: false", backend.url),
    );
    for name in ["a", "b"] {
        project.scenario(
            name,
            "",
            &format!("/{name}"),
            &["eval: { js: held.readyState, result: 1 }"],
        );
    }
    let mut watching = project.start("run --watch --jobs 1");
    for is_rerun in [false, true] {
        if is_rerun {
            project.write(".draft", project.read("webmcp-kit.yaml"));
            std::fs::rename(project.path(".draft"), project.path("webmcp-kit.yaml")).unwrap();
        }
        assert_holds(&watching.until("watching"), &["2 passed"]);
        last_closed.recv_timeout(PATIENCE).unwrap();
    }
    watching.stop(Signal::INT).exits(130);
}

#[test]
fn it_recovers_from_a_dev_server_that_did_not_start() {
    let project = Project::new();
    project.write("server.js", "process.exit(1)").write(
        "webmcp-kit.yaml",
        "site: { command: node server.js, url: 'http://127.0.0.1:0' }",
    );
    let mut watching = project
        .scenario("test", "snapshot: false", "/", &[])
        .start("run --watch");
    assert_holds(&watching.until("watching"), &["FAIL"]);
    project.write(
        "server.js",
        "require('http').createServer((_, reply) => reply.end('<p>Up')).listen(process.env.PORT)",
    );
    watching.until("PASS");
    watching.stop(Signal::TERM).exits(143);
}
