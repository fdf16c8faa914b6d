//! Runs that share a server's state must not overlap.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::*;

const BEGIN: &str = "http: { url: /mark/begin }";
const END: &str = "http: { url: /mark/end }";

#[track_caller]
fn assert_took_turns(backend: &Backend, runs: usize) {
    let heads = backend.heard();
    let marks: Vec<&str> = heads
        .iter()
        .filter_map(|head| head.split(' ').nth(1)?.strip_prefix("/mark/"))
        .collect();
    assert_eq!(marks, ["begin", "end"].repeat(runs));
}

#[test]
fn serial_scenarios_on_one_site_take_turns() {
    let backend = Backend::serving("<h1>Desk</h1>");
    let keys = format!("site: {}\nserial: true\nsnapshot: false", backend.url);
    let project = Project::new();
    for name in ["a", "b", "c"] {
        project.scenario(name, &keys, "/", &[BEGIN, "open: /again", END]);
    }
    project.run("run --jobs 3").exits(0);
    assert_took_turns(&backend, 3);
}

#[test]
fn scenarios_that_wait_for_each_other_fail_once_they_are_serial() {
    for (serial, exit_code) in [("serial: false", 0), ("serial: true\ntimeout: 3s", 1)] {
        let arrived = AtomicUsize::new(0);
        let room = page(
            "<p role=status></p><script>
            setInterval(async () => document.querySelector('p').textContent = await (await fetch('/count')).text(), 50)</script>",
        );
        let backend = Backend::new(move |path, stream| {
            arrived.fetch_add(usize::from(path == "/room"), Ordering::SeqCst);
            let count = arrived.load(Ordering::SeqCst).to_string();
            respond(
                stream,
                "200 OK",
                if path == "/room" { &room } else { &count },
            );
        });
        let keys = format!("site: {}\nsnapshot: false\n{serial}", backend.url);
        let project = Project::new();
        for name in ["a", "b"] {
            project.scenario(
                name,
                &keys,
                "/room",
                &["expect: { role: status, text: '2' }"],
            );
        }
        project.run("run --jobs 2").exits(exit_code);
    }
}

#[test]
fn the_mutants_of_one_scenario_take_turns_on_a_server() {
    let backend = Backend::serving(
        "<p>off</p><script>
        tool('switch_on', () => (document.querySelector('p').textContent = 'on', 'done'), acts)</script>",
    );
    let keys = format!("site: {}\nsnapshot: false", backend.url);
    let project = Project::new();
    project.scenario(
        "lamp",
        &keys,
        "/",
        &[BEGIN, "call: { tool: switch_on }", END],
    );
    project
        .run("mutate --jobs 3")
        .exits(1)
        .says(&["2 survived"]);
    assert_took_turns(&backend, 4);
}
