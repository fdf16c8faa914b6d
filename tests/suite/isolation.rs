//! Nothing that one run leaves can reach the next.

use crate::support::*;

/// Reports what it finds, then leaves its mark in every place, on its own origin and in a
/// cross-site frame.
const MARKS: &str = r#"
const places = {
    cookie: [() => document.cookie, () => (document.cookie = 'a=1; max-age=999')],
    local: [() => localStorage.a, () => (localStorage.a = 1)],
    session: [() => sessionStorage.a, () => (sessionStorage.a = 1)],
    name: [() => window.name, () => (window.name = 'a')],
    indexed: [async () => (await indexedDB.databases()).length, () => new Promise(done => (indexedDB.open('a').onsuccess = done))],
    cache: [() => caches.has('a'), () => caches.open('a')],
    files: [async () => !(await (await navigator.storage.getDirectory()).keys().next()).done, async () => (await navigator.storage.getDirectory()).getFileHandle('a', { create: true })],
    worker: [() => navigator.serviceWorker.getRegistration(), () => navigator.serviceWorker.register('/worker.js')],
    history: [() => window === top && navigation.entries().length > 1, () => window === top && history.pushState(null, '')],
};
const survey = async () => (await Promise.all(Object.entries(places).map(async ([name, [read]]) => (await read() ? [name] : [])))).flat();
tool(window === top ? 'mark' : 'mark_frame', async () => {
    const before = await survey();
    for (const [, write] of Object.values(places)) await write();
    return { before, after: (await survey()).length };
});
if (window === top) embed(elsewhere + location.pathname);
"#;

#[test]
fn each_run_begins_with_nothing() {
    let project = Project::new();
    project.write("site/worker.js", "");
    let marks = [
        "call: { tool: mark_frame, result: { before: [], after: { $gte: 7 } } }",
        "call: { tool: mark, result: { before: [], after: 9 } }",
    ];
    let defaults = "eval: { js: '[navigator.language, new Date(0).getHours(), innerWidth]', result: [en-US, 0, 1280] }";
    project.judge(
        "--jobs 1",
        &[
            case("a", MARKS, &marks).with("locale: de-DE\ntimezone: Asia/Tokyo\nviewport: 400x400"),
            case("b", MARKS, &[marks[0], marks[1], defaults]),
            case("c", MARKS, &marks),
        ],
    );
}

#[test]
fn the_http_cache_is_not_shared() {
    let backend = Backend::new(|_, stream| {
        respond(stream, "200 OK\r\ncache-control: max-age=9999", "cached")
    });
    let fetches = format!(
        "tool('t', () => fetch('{}/once').then(reply => reply.text()))",
        backend.url
    );
    let twice = ["call: { tool: t }"; 2];
    Project::new().judge(
        "--jobs 1",
        &[case("a", &fetches, &twice), case("b", &fetches, &twice)],
    );
    assert_eq!(backend.heard().len(), 2);
}
