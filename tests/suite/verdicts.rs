//! Scenarios that an author would write, and on which a verdict is easily wrong.

use crate::support::*;

const PAY: &str = "click: { role: button, name: Pay }";
const NOT_REFUSED: &str = "expect: { role: alert, text: { $not: { $contains: refused } } }";
const API_STUB: &str = "stubs: [{ url: /api/*, body: {} }]";

fn answering(value: &str) -> String {
    format!(
        "const wrap = text => ({{ content: [{{ type: 'text', text }}] }}); tool('t', () => ({value}))"
    )
}

fn matching(name: &'static str, value: &str, matcher: &str) -> Case {
    case(
        name,
        &answering(value),
        &[&format!("call: {{ tool: t, result: {matcher} }}")],
    )
}

/// A page whose button runs `code`, which can use `pause` and `say`.
fn paying(code: &str) -> String {
    format!(
        "<input><p role=alert></p><button>Pay</button><script>
        const pause = time => new Promise(resolve => setTimeout(resolve, time)), say = text => document.querySelector('p').textContent = text;
        document.querySelector('button').onclick = async () => {{ {code} }}</script>"
    )
}

pub fn fault_page(name: &str) -> String {
    repository_file(&format!("tests/faults/{name}.html"))
}

#[test]
fn an_operator_judges_one_view_of_a_result() {
    let saved = [
        "call: { tool: t, save: old }",
        r#"expect: { css: p, text: { $gt: "{{saved.old.stock}}" } }"#,
    ];
    judge(&[
        matching("empty-list", "wrap('[]')", "{ $length: { $gte: 1 } }")
            .fails("mismatch", "another result"),
        matching("full-list", "wrap('[9]')", "{ $length: 1 }"),
        matching("digits", "wrap('[120, 3]')", "{ $contains: 12 }")
            .fails("mismatch", "another result"),
        matching("envelope", "wrap('Bad Gateway')", "{ $type: object }")
            .fails("mismatch", "another result"),
        matching(
            "not",
            "{ problem: 'Card refused' }",
            "{ $not: { $contains: refused } }",
        )
        .fails("mismatch", "another result"),
        matching("keys", "{ refused: 0 }", "{ $not: { $contains: refused } }"),
        case(
            "price",
            "<p>€ 4.29</p>",
            &["expect: { css: p, text: { $contains: 4.20 } }"],
        )
        .fails("mismatch", "4.20"),
        case(
            "saved",
            "<p>8</p><script>tool('t', () => ({ stock: 6 }))</script>",
            &saved,
        ),
        case(
            "own-error",
            "tool('t', undefined, { inputSchema: { type: 'object', required: ['id'] } })",
            &["call: { tool: t, error: true }"],
        )
        .fails("refused", "the tool's own error"),
    ]);
}

#[test]
fn a_check_that_could_never_fail_is_refused_with_its_line() {
    let both = "paths: { tool: [{ call: { tool: t } }], screen: [{ press: Tab }] }";
    let cases: [(&str, &[&str], &[&str]); 8] = [
        (
            "",
            &["expect: { role: staus, visible: false }"],
            &["test.yaml:3", "status"],
        ),
        ("", &["expect: { css: input, checked: }"], &["test.yaml:3"]),
        (
            "",
            &[r#"expect: { css: p, text: { $contains: "{{env.BLANK}}" } }"#],
            &["test.yaml:3", "BLANK"],
        ),
        (
            r#"ignore_errors: [""]"#,
            &[],
            &["test.yaml:4", "ignore_errors"],
        ),
        ("storage_state: ../empty.json", &[], &["empty.json"]),
        (
            "",
            &[both, "paths: { screen: [{ press: Tab }] }"],
            &["test.yaml:4", "paths"],
        ),
        (
            "",
            &["click:\u{a0}{ css: a }"],
            &["test.yaml:3", "no-break space"],
        ),
        ("```", &[], &["test.yaml:4", "Markdown"]),
    ];
    let project = Project::new().env("BLANK", "");
    project.page("index", "").write("empty.json", "{}");
    for (keys, steps, words) in cases {
        project
            .scenario("test", keys, "/", steps)
            .run("run")
            .exits(2)
            .says(words);
    }
}

#[test]
fn a_check_that_proves_nothing_gets_a_warning() {
    let paths = format!("paths: {{ tool: [{{ call: {{ tool: t }} }}], screen: [{{ {PAY} }}] }}");
    let paid = "expect: { role: alert, text: Paid }";
    let report = judge(&[
        case(
            "unnamed",
            "<p role=alert>Refused</p>",
            &["expect: { role: alert, name: Refused, visible: false }"],
        ),
        case(
            "held",
            "<p role=alert>Paid</p><button>Pay</button><script>tool('t')</script>",
            &[&paths, paid],
        ),
        case(
            "undone",
            &paying("say('Paid'); await pause(900); await pause(900); say('Refused')"),
            &[PAY, paid],
        ),
        case(
            "toast",
            &paying(
                "say('Paid'); await pause(900); await pause(900); document.querySelector('p').remove()",
            ),
            &[PAY, "expect: { role: alert, text: Paid, count: 1 }"],
        ),
        case(
            "pinned",
            "<p role=alert></p><script>onscroll = () => {}; setInterval(() => scrollTo(0, 0), 50)</script>",
            &[NOT_REFUSED],
        ),
    ]);
    for (name, is_weak) in [
        ("unnamed", true),
        ("held", true),
        ("undone", true),
        ("toast", false),
        ("pinned", false),
    ] {
        assert_eq!(
            rules_on(&report, name).contains(&"weak-check"),
            is_weak,
            "{name}"
        );
    }
}

#[test]
fn rows_are_named_by_their_content_and_a_collapsed_panel_is_hidden() {
    let table = "<table><tr><th>Seed<th>Stock<tr><td>Red kale<td>4</table>";
    let panel = "<section style='height: 0; overflow: hidden'><p>Thanks</p></section>";
    judge(&[
        case("row", table, &["expect: { role: row, name: Red kale }"]),
        case(
            "row-gone",
            table,
            &["expect: { role: row, name: Red kale, count: 0 }"],
        )
        .fails("mismatch", "Red kale"),
        case(
            "hidden",
            panel,
            &["expect: { css: section, visible: false }"],
        ),
        case("shown", panel, &["expect: { css: section, visible: true }"])
            .fails("mismatch", "visible"),
    ]);
}

#[test]
fn absence_is_judged_when_the_work_of_the_action_is_over() {
    let backend = Backend::new(|_, stream| {
        // This stands for a server that is slow.
        std::thread::park_timeout(std::time::Duration::from_millis(2300));
        respond(stream, "200 OK", "");
    });
    let after = |name, work: &str| {
        case(
            name,
            &paying(&format!("await ({work}); say('Card refused')")),
            &[PAY, NOT_REFUSED],
        )
        .fails("mismatch", "Card refused")
    };
    let worker = "new Promise(resolve => new Worker(URL.createObjectURL(new Blob(['setTimeout(postMessage, 250, 0)']))).onmessage = resolve)";
    let scroll = "new Promise(resolve => { addEventListener('scrollend', resolve); document.body.style.height = '4000px'; scrollTo({ top: 1400, behavior: 'smooth' }) })";
    let shares_pause = paying("await pause(250); say('Card refused')")
        + "<script>pause(250).then(() => pause(250)).then(() => pause(250))</script>";
    judge(&[
        case(
            "empty",
            &paying("await pause(250); say('Card refused')"),
            &[PAY, r#"expect: { role: alert, text: "" }"#],
        )
        .fails("mismatch", "Card refused"),
        after(
            "animation",
            "document.body.animate({ opacity: [0.5, 1] }, 250).finished",
        ),
        after("worker", worker),
        after("scroll", scroll),
        after("task", "scheduler.postTask(() => {}, { delay: 250 })"),
        after(
            "cache",
            "caches.open('a').then(cache => cache.put('/a', new Response('a')))",
        ),
        case("shared", &shares_pause, &[PAY, NOT_REFUSED]).fails("mismatch", "Card refused"),
    ]);
    Project::new().judge(
        "--timeout 8s",
        &[after("backend", &format!("fetch('{}')", backend.url))],
    );
}

#[test]
fn every_request_is_seen_once_with_its_body() {
    let sending = |name, code: &str, count: usize| {
        let page = paying(&format!(
            "const form = new FormData(), json = '{{\"sum\":\"12\"}}'; form.append('sum', 12); {code}"
        ));
        let check = format!(
            r#"expect: {{ request: {{ url: /api/pay, body: {{ sum: "12" }}, count: {count} }} }}"#
        );
        case(name, &page, &[PAY, &check]).with(API_STUB)
    };
    let form = "fetch('/api/pay', { method: 'POST', body: form })";
    let blob = "fetch('/api/pay', { method: 'POST', body: new Blob([json]) })";
    let cloned = "fetch(new Request('/api/pay', { method: 'POST', body: json }).clone())";
    let controlled = "navigator.serviceWorker.register('/service.js'); tool('t', () => fetch('/service.js?data').then(reply => reply.status))";
    let is_controlled = "eval: { js: navigator.serviceWorker.controller !== null, result: true }";
    let project = Project::new();
    project.write("site/shared.js", "onconnect = ({ ports }) => fetch('/api/pay', { method: 'POST' }).then(() => ports[0].postMessage(0))");
    project.write("site/service.js", "onactivate = event => event.waitUntil(clients.claim()); onfetch = event => event.respondWith(fetch(event.request))");
    project.judge("", &[
        sending("form", form, 1),
        sending("blob", blob, 1),
        sending("cloned", cloned, 1),
        sending("beacon", "navigator.sendBeacon('/api/pay', json)", 1),
        sending("no-form", form, 0).fails("mismatch", "/api/pay"),
        sending("no-blob", blob, 0).fails("mismatch", "/api/pay"),
        sending("no-cloned", cloned, 0).fails("mismatch", "/api/pay"),
        case("shared", "tool('t', () => new Promise(resolve => new SharedWorker('/shared.js').port.onmessage = () => resolve('sent')))", &["call: { tool: t }", "expect: { request: { method: POST, count: 0 } }"]).with(API_STUB).fails("mismatch", "/api/pay"),
        case("service", controlled, &[is_controlled, "call: { tool: t }", "expect: { request: { url: /service.js?data, count: 1 } }"]),
        case("throws", "new Worker(URL.createObjectURL(new Blob(['missing()'])))", &["eval: new Promise(resolve => setTimeout(resolve, 500))"]).fails("page-error", "missing is not defined"),
    ]);
}

#[test]
fn a_path_never_passes_in_silence_on_what_another_left_on_the_server() {
    let server = "const ready = Date.now() + Number(process.env.COMPILES ?? 0); let state = 'Open';
        require('http').createServer((request, reply) => {
            if (request.method === 'POST') state = 'Paid';
            reply.writeHead(Date.now() < ready ? 503 : 200, { 'content-type': 'text/html' });
            reply.end(request.url === '/state' ? state : require('fs').readFileSync(__dirname + '/site/index.html'));
        }).listen(process.env.PORT, '127.0.0.1')";
    let shop = |button: &str, execute: &str| {
        let script = "const show = async () => say(await (await fetch('/state')).text()), pay = () => fetch('/state', { method: 'POST' }).then(show); show();";
        format!(
            "{}<script>{script} tool('t', async () => ({execute}, 'done'), acts)</script>",
            paying(button)
        )
    };
    let paths = format!("paths: {{ tool: [{{ call: {{ tool: t }} }}], screen: [{{ {PAY} }}] }}");
    let project = Project::new().env("COMPILES", "1500");
    let keys = "snapshot: false\nsite: { command: node ../server.js, url: 'http://127.0.0.1:0' }";
    project.write("server.js", server).scenario(
        "test",
        keys,
        "/",
        &[&paths, "expect: { role: alert, text: Paid }"],
    );
    let report = project
        .page("index", &shop("pay()", "0"))
        .report(&format!("run {SHORTLY}"), 1);
    assert_eq!(each(&report["runs"], "status"), ["failed", "passed"]);
    project
        .page("index", &shop("", "await pay()"))
        .run("run")
        .exits(0)
        .says(&["warning[weak-check]", "server"]);
}

#[test]
fn the_browser_behaves_as_for_a_real_agent() {
    let sow =
        |crop: &str| format!("call: {{ tool: add_crop, args: {{ crop: {crop} }}, wait: false }}");
    judge(&[
        case(
            "overlap",
            &fault_page("concurrent-lost-update"),
            &[
                &sow("pea"),
                &sow("bean"),
                "await",
                "await",
                "expect: { role: status, text: 'pea, bean' }",
            ],
        )
        .fails("mismatch", "bean"),
        case(
            "restored",
            &fault_page("tools-lost-after-back"),
            &[
                "click: { role: link }",
                "back",
                "call: { tool: count_spades }",
            ],
        )
        .fails("mismatch", "count_spades"),
        case(
            "gesture",
            &fault_page("needs-user-gesture"),
            &[
                "click: { name: Accept cookies, role: button }",
                "call: { tool: enlarge_map }",
                "expect: { role: status, text: large }",
            ],
        )
        .fails("mismatch", "large"),
    ]);
    let steps = [
        "call: { tool: print_labels, wait: false }",
        "expect: { role: status, text: 1 printed }",
        "cancel",
        "expect: { role: status, text: { $not: 6 printed } }",
    ];
    Project::new().judge(
        "--timeout 8s",
        &[case("cancel", &fault_page("abort-ignored"), &steps).fails("mismatch", "6 printed")],
    );
}

#[test]
fn the_snapshot_of_a_healthy_page_does_not_depend_on_a_race() {
    let project = Project::new();
    project
        .copy("tests/steady")
        .run("run --update --timeout 30s")
        .exits(0);
    for _ in 0..3 {
        project.run("run --timeout 30s").exits(0);
    }
}

#[test]
fn redaction_hides_what_it_names_and_no_more() {
    let project = Project::new();
    let orders = |first: &str| {
        answering(&format!(
            "{{ {first}, 'N-2': {{ sum: 2, line: {{ id: Math.random() }} }} }}"
        ))
    };
    project.scenario(
        "test",
        r"redact: ['N-\d', '$..id']",
        "/",
        &["call: { tool: t }"],
    );
    project
        .page("index", &orders("'N-1': { sum: 1, id: 5 }"))
        .run("run --update")
        .exits(0);
    project
        .page("index", &orders("'N-7': { sum: 1, id: 6 }"))
        .run("run")
        .exits(0);
    project
        .page("index", &orders("'N-7': { sum: 9, id: 6 }"))
        .run("run")
        .exits(1)
        .says(&["the transcript differs"]);
    project
        .page("index", &orders("'N-7': { sum: 1, id: null }"))
        .run("run")
        .exits(1)
        .says(&["null"]);
}

#[test]
fn a_secret_stays_masked_in_every_disguise() {
    let project = Project::new().env("KEY", "w9.Marmot+Pin$7&z");
    let disguises = "<input><p>x</p><script>tool('t', () => { const key = document.querySelector('input').value;
        return [key.replace('&', '&amp;'), key.toUpperCase(), btoa(key)]; })</script>";
    project.page("index", disguises);
    project.scenario(
        "shown",
        "",
        "/",
        &[
            r#"fill: { css: input, value: "{{env.KEY}}" }"#,
            "call: { tool: t }",
        ],
    );
    project.scenario(
        "pattern",
        "",
        "/",
        &[r#"expect: { css: p, text: { $pattern: "^{{env.KEY}}$" } }"#],
    );
    let output = project
        .run(&format!("run --update --json all.json -vv {SHORTLY}"))
        .exits(1)
        .says(&["waiting"])
        .output();
    let everything =
        output + &project.read("all.json") + &project.read("snapshots/shown@nativo.snap");
    assert_lacks(&everything, &["Marmot", "MARMOT", "dzkuTWFybW90"]);
}
