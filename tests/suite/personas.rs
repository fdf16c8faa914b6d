//! Personas: one sign-in for each, and the table of roles in the gate.

use crate::support::*;

/// It logs each sign-in, and `END_AFTER` makes a session end after so many pages.
const SERVER: &str = r#"
const { appendFileSync, readFileSync } = require('fs'), sessions = new Map();
require('http').createServer((request, reply) => {
  const url = new URL(request.url, 'http://site'), session = sessions.get(/sid=([\w-]+)/.exec(request.headers.cookie ?? '')?.[1]);
  const send = (body, status = 200, headers = {}) => reply.writeHead(status, { 'content-type': 'text/html', ...headers }).end(body);
  if (url.pathname === '/login' && url.searchParams.get('password') === 'plum-tree-4821') {
    const id = 'session-' + require('crypto').randomUUID();
    sessions.set(id, { user: url.searchParams.get('user'), pages: 0 });
    appendFileSync('sign-ins', url.searchParams.get('user') + '\n');
    return send('', 302, { location: '/', 'set-cookie': `sid=${id}` });
  }
  if (url.pathname === '/login') return send('<form><label>User <input name=user></label><label>Password <input name=password type=password></label><button>Sign in</button></form>');
  if (!session || (url.pathname === '/' && ++session.pages > process.env.END_AFTER)) return send('', 302, { location: '/login' });
  if (url.pathname === '/drain') return send('', session.user === 'admin' ? 200 : 403);
  send(readFileSync('site/index.html', 'utf8').replace('USER', session.user));
}).listen(process.env.PORT, '127.0.0.1');
"#;

const POND: &str = "<p role=status></p><button>Drain</button><script>const user = 'USER';
    tool('who', () => ({ user }));
    tool('drain', async () => { if (!(await fetch('/drain', { method: 'POST' })).ok) throw Error('Only an admin may.'); return document.querySelector('p').textContent = 'Drained'; }, acts);
    if (user === 'admin') tool('fill', () => document.querySelector('p').textContent = 'Full', acts);</script>";

const SITE: &str = "site: { command: node server.js, url: 'http://127.0.0.1:0' }\ntimeout: 30s\n";

fn pond(password: &str) -> Project {
    let persona = |name| {
        format!(
            "  {name}: {{ setup: [open: /login, fill: {{ label: User, value: {name} }}, fill: {{ label: Password, value: '{{{{env.PASSWORD}}}}' }}, click: {{ role: button }}] }}\n"
        )
    };
    let project = Project::new().env("PASSWORD", password);
    project
        .write("server.js", SERVER)
        .page("index", POND)
        .write(
            "webmcp-kit.yaml",
            format!("{SITE}personas:\n{}{}", persona("admin"), persona("viewer")),
        );
    project
}

fn asking_who(project: &Project, personas: &str) {
    for name in ["a", "b", "c"] {
        project.write(&format!("scenarios/{name}.yaml"), format!("as: {personas}\nserial: true\nsteps: [open: /, call: {{ tool: who }}, eval: document.cookie]"));
    }
}

#[test]
fn each_persona_signs_in_once_and_its_session_reaches_no_file() {
    let project = pond("plum-tree-4821");
    asking_who(&project, "[admin, viewer]");
    let output = project
        .run("run --update -vv --json report.json")
        .exits(0)
        .says(&["6 passed"])
        .output();
    assert_eq!(project.read("sign-ins"), "admin\nviewer\n");
    let snapshot = project.read("snapshots/c@nativo.as-viewer.snap");
    assert_holds(&snapshot, &[r#""viewer""#, "sid=[session]"]);
    assert_lacks(
        &(output + &project.read("report.json")),
        &["=session-", "plum-tree"],
    );
    project.run("run --as viewer").exits(0).says(&["3 passed"]);
}

#[test]
fn a_session_that_ends_midway_is_renewed() {
    let project = pond("plum-tree-4821").env("END_AFTER", "3");
    asking_who(&project, "admin");
    project
        .run("run --update")
        .exits(0)
        .says(&["3 passed", "signed in again"]);
    assert_eq!(project.read("sign-ins"), "admin\nadmin\n");
}

#[test]
fn a_wrong_password_is_told_once_and_a_wrong_name_is_refused() {
    let project = pond("a-wrong-password");
    asking_who(&project, "admin");
    assert_eq!(
        project
            .run("run")
            .exits(1)
            .output()
            .matches("`admin` could not sign in")
            .count(),
        1
    );
    asking_who(&project, "admn");
    project
        .run("run")
        .exits(2)
        .says(&["scenarios/a.yaml:1", "did you mean `admin`"]);
    project
        .write("webmcp-kit.yaml", SITE)
        .run("run")
        .exits(2)
        .says(&["has no `personas`"]);
    project
        .run("check --wait 0s")
        .exits(1)
        .says(&["login-required", "personas:"])
        .never_says(&["no-tools"]);
}

#[test]
fn a_sign_in_that_only_the_page_stores_is_carried_over() {
    let project = Project::new();
    project.page("index", "const result = request => new Promise(done => request.onsuccess = () => done(request.result));
        const store = async mode => { const opening = indexedDB.open('auth'); opening.onupgradeneeded = () => opening.result.createObjectStore('users'); return (await result(opening)).transaction('users', mode).objectStore('users'); };
        tool('sign_in', async () => (sessionStorage.tab = 'first', await result((await store('readwrite')).put({ name: 'admin', since: new Date(0) }, 'current'))), acts);
        tool('who', async () => { const { name, since } = await result((await store()).get('current')); return [name, since.getTime(), sessionStorage.tab]; })");
    project.write(
        "webmcp-kit.yaml",
        "site: site\npersonas: { admin: { setup: [open: /, call: { tool: sign_in }] } }",
    );
    project
        .scenario(
            "who",
            "as: admin\nsnapshot: false",
            "/",
            &["call: { tool: who, result: [admin, 0, first] }"],
        )
        .run("run --timeout 30s")
        .exits(0);
}

#[test]
fn a_right_that_is_gained_fails_the_gate_in_one_sentence() {
    let project = pond("plum-tree-4821");
    let roles = project.report("init --explore --consent", 0)["roles"].clone();
    assert_eq!(
        Vec::from_iter(items(&roles).iter().map(|role| &role["personas"]["viewer"])),
        ["refused", "absent", "allowed"]
    );
    project
        .edit("server.js", "session.user === 'admin' ? 200 : 403", "200")
        .edit("site/index.html", "if (user === 'admin') ", "");
    project.run("run --as viewer").exits(1).says(&[
        "`viewer` can now call `drain`",
        "`viewer` can now call `fill`",
    ]);
}

#[test]
fn with_per_worker_runs_that_act_get_servers_of_their_own() {
    // Each run waits for the other's server, so two that took turns would never end.
    let server = "const fs = require('fs'); fs.appendFileSync('ports', 'x'); require('http').createServer((request, reply) => reply.setHeader('content-type', 'text/html').end(`<p>${fs.readFileSync('ports')}</p><script>document.querySelector('p').textContent === 'xx' || setTimeout(() => location.reload(), 500)</script>`)).listen(process.env.PORT, '127.0.0.1')";
    let (project, steps) = (
        Project::new(),
        "snapshot: false\nsteps: [open: /, expect: { by_text: xx }, click: { css: p }]",
    );
    project.write("server.js", server).write(
        "webmcp-kit.yaml",
        SITE.replace(":0'", ":0', per_worker: true"),
    );
    project
        .write("scenarios/a.yaml", steps)
        .write("scenarios/b.yaml", steps)
        .run("run --jobs 2")
        .exits(0);
    assert_eq!(project.read("ports"), "xx");
}

#[test]
fn a_saved_login_that_has_ended_runs_nothing_as_a_guest() {
    let project = pond("unused");
    let save = |expires: i64| {
        let cookie = json!({"name": "sid", "value": "session-that-is-gone", "domain": "127.0.0.1", "path": "/", "expires": expires});
        project.write("viewer.json", json!({"cookies": [cookie]}).to_string())
    };
    project
        .write(
            "webmcp-kit.yaml",
            format!("{SITE}personas: {{ viewer: {{ storage_state: viewer.json }} }}"),
        )
        .scenario(
            "rights",
            "as: viewer\nsnapshot: false",
            "/",
            &["tools: { exclude: [fill] }"],
        );
    save(1_700_000_000)
        .run("run")
        .exits(2)
        .says(&["viewer.json", "the cookie `sid` expired at 2023-11-14"]);
    save(-1)
        .run("run")
        .exits(2)
        .says(&["the login in `storage_state` has ended"]);
}

#[test]
fn a_session_that_cannot_be_copied_is_made_in_each_run() {
    let project = Project::new();
    project.page("index", "const result = request => new Promise(done => request.onsuccess = () => done(request.result));
        const store = async mode => { const opening = indexedDB.open('auth'); opening.onupgradeneeded = () => opening.result.createObjectStore('keys'); return (await result(opening)).transaction('keys', mode).objectStore('keys'); };
        tool('sign_in', async () => { const key = await crypto.subtle.generateKey({ name: 'HMAC', hash: 'SHA-256' }, false, ['sign']); return result((await store('readwrite')).put(key, 'own')) }, acts);
        tool('who', async () => (await result((await store()).get('own'))).type ?? 'guest')");
    project
        .write(
            "webmcp-kit.yaml",
            "site: site\npersonas: { admin: { setup: [open: /, call: { tool: sign_in }] } }",
        )
        .scenario(
            "who",
            "as: admin\nsnapshot: false",
            "/",
            &["call: { tool: who, result: secret }"],
        )
        .run("run --timeout 30s")
        .exits(0);
}
