//! The keys beside `steps`: login, repeatability, network, polyfills.

use crate::support::*;

const SECRET: &str = "p@ss wörd/\"1&2";

#[test]
fn the_page_gets_the_locale_clock_and_viewport_that_are_set() {
    let facts = "eval: { js: '[navigator.language, Intl.DateTimeFormat().resolvedOptions().timeZone, innerWidth, innerHeight]', result: ";
    judge(&[
        case(
            "defaults",
            "",
            &[&format!("{facts}[en-US, UTC, 1280, 720] }}")],
        ),
        case(
            "set",
            "",
            &[
                &format!("{facts}[pt-BR, America/Sao_Paulo, 390, 844] }}"),
                "eval: { js: (1.5).toLocaleString(), result: '1,5' }",
            ],
        )
        .with("locale: pt-BR\ntimezone: America/Sao_Paulo\nviewport: 390x844"),
        case(
            "frozen",
            "",
            &["eval: { js: new Date().toISOString(), result: '2020-01-02T00:00:00.000Z' }"],
        )
        .with("clock: 2020-01-02"),
        case(
            "running",
            "",
            &["eval: { js: Date.now(), result: { $gt: 1577923200000, $lt: 1577924200000 } }"],
        )
        .with("clock: { start: 2020-01-02T00:00:00Z }"),
    ]);
}

#[test]
fn a_login_comes_from_cookies_a_state_file_or_setup_steps() {
    let project = Project::new();
    let cookie = json!({"name": "session", "value": "from-file", "domain": "localhost", "path": "/", "expires": -1, "httpOnly": false, "secure": false, "sameSite": "Lax"});
    let origin = json!({"origin": "http://localhost:5173", "localStorage": [{"name": "member", "value": "yes"}]});
    project.write(
        "state.json",
        json!({"cookies": [cookie], "origins": [origin]}).to_string(),
    );
    let sees = |wanted: &str| {
        format!(
            "eval: {{ js: '[document.cookie, localStorage.member ?? null]', result: {wanted} }}"
        )
    };
    project.judge(
        "",
        &[
            case("cookies", "", &[&sees("[a=1, null]")])
                .with("cookies: [{ name: a, value: 1 }, { name: b, value: 2, http_only: true }]"),
            case(
                "state",
                "",
                &[
                    &sees("[session=from-file, 'yes']"),
                    "eval: localStorage.clear()",
                    "reload",
                    &sees("[session=from-file, null]"),
                ],
            )
            .with("storage_state: ../state.json"),
            case("setup", "", &[&sees("['', 'yes']")])
                .with("setup: [open: /setup.html, eval: localStorage.member = 'yes']"),
        ],
    );
}

#[test]
fn a_secret_is_masked_in_every_output_and_encoding() {
    let leaks = "<p id=out></p><script>tool('t', ({ key }) => {
        console.log(out.textContent = key);
        history.pushState(null, '', '?' + new URLSearchParams({ key }));
        return { key, inUrl: encodeURIComponent(key), inJson: JSON.stringify({ key }) };
    })</script>";
    let call = "call: { tool: t, args: { key: '{{env.KEY}}' } }";
    let project = Project::with(leaks, &[call, "tree"])
        .env("KEY", SECRET)
        .env("GITHUB_STEP_SUMMARY", "summary.md");
    project.scenario(
        "fails",
        "",
        "/",
        &[
            call,
            "call: { tool: t, args: { key: '{{env.KEY}}' }, result: other }",
        ],
    );
    let ended =
        project.run("run --update --format github --json r.json --junit r.xml --html r.html --sarif r.sarif").exits(1);
    let files = [
        "snapshots/test@nativo.snap",
        "r.json",
        "r.xml",
        "r.html",
        "summary.md",
    ]
    .map(|file| project.read(file));
    for text in files.iter().chain([&ended.output()]) {
        assert_holds(text, &["{{env.KEY}}"]);
        assert_lacks(
            text,
            &["p@ss", "p%40ss", "wörd", "w%C3%B6rd", "data:image/png"],
        );
    }
}

#[test]
fn requests_can_be_stubbed_and_proved() {
    let backend = Backend::new(|_, stream| respond(stream, "200 OK", "real"));
    let orders = "tool('t', () => fetch('/api/order', { method: 'POST', body: '{\"seed\":\"kale\"}' }).then(reply => reply.json()))";
    let stub = "stubs: [{ url: /api/*, method: POST, status: 201, body: { id: 7 } }]";
    let sent = |fields: &str| format!("expect: {{ request: {{ url: /api/order, {fields} }} }}");
    let call = "call: { tool: t }";
    let fetches =
        |url: &str| format!("tool('t', () => fetch('{url}').then(reply => reply.text()))");
    let report = judge(&[
        case(
            "stubbed",
            orders,
            &[
                "call: { tool: t, result: { id: 7 } }",
                &sent("method: post, status: 201, body: { seed: kale }, count: 1"),
            ],
        )
        .with(stub),
        case("other-body", orders, &[call, &sent("body: { seed: leek }")])
            .with(stub)
            .fails("mismatch", "\"seed\":\"kale\""),
        case("skipped", "tool('t')", &[call, &sent("method: POST")])
            .fails("mismatch", "no such request was sent"),
        case("forbidden", orders, &[call, &sent("count: 0")])
            .with(stub)
            .fails("mismatch", "1 sent"),
        case(
            "aborted",
            orders,
            &["call: { tool: t, error: Failed to fetch }"],
        )
        .with("stubs: { url: /api/order, abort: true }"),
        case(
            "loopback",
            &fetches(&backend.url),
            &["call: { tool: t, result: real }"],
        ),
        case(
            "remote-stub",
            &fetches("https://api.shop.invalid/stock"),
            &["call: { tool: t, result: canned }"],
        )
        .with("stubs: { url: 'https://api.shop.invalid/*', body: canned }"),
        case(
            "offline",
            &fetches("https://tracker.invalid/pixel"),
            &["call: { tool: t, error: Failed to fetch }"],
        ),
    ]);
    assert_eq!(
        runs_of(&report, "offline")[0]["blocked"],
        json!(["https://tracker.invalid"])
    );
    assert_eq!(runs_of(&report, "remote-stub")[0]["blocked"], json!([]));
}

#[test]
fn an_uncaught_error_fails_the_run_unless_it_is_excused() {
    let remounts = "const life = new AbortController(); tool('t', undefined, {}, { signal: life.signal }); life.abort(); tool('t')";
    judge(&[
        case("throws", "missing()", &[]).fails("page-error", "missing is not defined"),
        case(
            "rejects-later",
            "tool('t', () => (setTimeout(() => Promise.reject(new Error('late')), 200), 'ok'))",
            &["call: { tool: t }"],
        )
        .fails("page-error", "late"),
        case("ignored", "missing()", &[]).with("ignore_errors: [is not defined]"),
        case("other-ignored", "missing()", &[])
            .with("ignore_errors: [ResizeObserver]")
            .fails("page-error", "missing"),
        case("own-abort", remounts, &["call: { tool: t }"]),
        case(
            "other-abort",
            "tool('t'); fetch('/', { signal: AbortSignal.abort() })",
            &[],
        )
        .fails("page-error", "AbortError"),
    ]);
}

#[test]
fn polyfilled_tools_are_named_as_such_and_never_count_as_native() {
    let project = Project::new();
    project.write(
        "site/polyfill.js",
        repository_file("node_modules/@mcp-b/webmcp-polyfill/dist/index.iife.js"),
    );
    let published =
        r#"<script src="/polyfill.js"></script><script>tool('t', input => input)</script>"#;
    let call = "call: { tool: t, args: { a: 1 }, result: { a: 1 } }";
    let report = project.judge(
        "",
        &[
            case("on", published, &[call]),
            case("off", published, &[call]).with("modes: sem"),
            case("blocked", published, &["tools: { exactly: [] }"])
                .with("modes: sem\nblock_polyfill: true"),
            case(
                "shadowed",
                &repository_file("tests/faults/polyfill-shadows-native.html"),
                &["tools: { include: [count_seeds] }"],
            )
            .fails("mismatch", "never count in `nativo`"),
        ],
    );
    assert_eq!(
        each(&report["runs"], "api"),
        ["absent", "polyfilled", "native", "polyfilled"]
    );
}

#[test]
fn a_state_file_keeps_a_cookies_partition_and_is_read_as_json() {
    let project = Project::new();
    let cookie = |name: &str, top: &str| json!({"name": name, "value": "1", "domain": "localhost", "path": "/", "secure": true, "sameSite": "None", "partitionKey": top, "_crHasCrossSiteAncestor": false});
    let cookies = [
        cookie("own", "http://localhost"),
        cookie("other", "https://other.example"),
    ];
    // JSON spells this letter as two escapes, which YAML refuses.
    let stored = r#"[{"origin": "http://localhost:5173", "localStorage": [{"name": "mood", "value": "\ud83d\ude00"}]}]"#;
    let keys = "site: { dir: ../site, host: localhost }\nstorage_state: ../state.json";
    project
        .write(
            "state.json",
            format!(r#"{{"cookies": {}, "origins": {stored}}}"#, json!(cookies)),
        )
        .judge(
            "",
            &[case(
                "state",
                "",
                &["eval: { js: '[document.cookie, localStorage.mood]', result: [own=1, 😀] }"],
            )
            .with(keys)],
        );
    for (state, words) in [
        ("{\ncookies: []\n}", "state.json:2"),
        (
            r#"{"origins": [{"origin": "http://localhost", "indexedDB": [{}]}]}"#,
            "a database with no `name`",
        ),
    ] {
        project
            .write("state.json", state)
            .run("run")
            .exits(2)
            .says(&[words]);
    }
}

#[test]
fn a_login_that_playwright_saved_in_indexed_db_is_loaded() {
    let script = "const result = request => new Promise(done => (request.onsuccess = () => done(request.result)));
        const users = async mode => { const opening = indexedDB.open('auth'); opening.onupgradeneeded = () => opening.result.createObjectStore('users', { keyPath: 'id' });
          return (await result(opening)).transaction('users', mode).objectStore('users'); };
        const signIn = async () => result((await users('readwrite')).put({ id: 1, name: 'Ada', token: 'tok-3f9a1c77e2b04d58', since: new Date(5), roles: new Set(['admin']), key: new Uint8Array([7]), photo: undefined }));
        tool('who', async () => { const user = await result((await users()).get(1)); return [user.name, user.since.getTime(), [...user.roles], user.key[0], user.token]; })";
    let backend = Backend::serving(script);
    let project = Project::new();
    let browser = project.report("doctor", 0)["executable"].clone();
    let save = format!(
        "const browser = await require({}).chromium.launch({{ executablePath: {browser} }}), page = await browser.newPage();
         await page.goto('{}'); await page.evaluate('signIn()');
         await page.context().storageState({{ path: 'state.json', indexedDB: true }}); await browser.close();",
        json!(in_repository("node_modules/@playwright/test")),
        backend.url
    );
    project
        .write("save.cjs", format!("(async () => {{ {save} }})()"))
        .shell("node save.cjs")
        .exits(0);
    project.page("index", script).scenario(
        "test",
        "storage_state: ../state.json",
        "/",
        &["call: { tool: who }"],
    );
    project.run("run --update").exits(0);
    let snapshot = project
        .read("snapshots/test@nativo.snap")
        .replace([' ', '\n'], "");
    assert_holds(&snapshot, &[r#"["Ada",5,["admin"],7,"#]);
    assert_lacks(&snapshot, &["tok-3f9a"]);
}
