//! The command `check`.

use crate::support::*;

#[test]
fn the_kit_has_no_error_but_the_deliberate_one() {
    let project = Project::kit();
    project.write(
        "webmcp-kit.yaml",
        "sites: { main: site, widget: site-widget }",
    );
    project
        .run("check site --crawl --call-read-only")
        .exits(0)
        .says(&["widget_exposto · readOnlyHint · in the frame", "0 errors"]);
    project
        .run("check site/vitrine.html?allow=0")
        .exits(1)
        .says(&["error[blocked-by-policy]", "fix: add allow=\"tools\""]);
}

#[test]
fn observing_changes_nothing_that_a_page_can_detect() {
    let probe = r#"<pre id="out"></pre><script type="module">
        const context = document.modelContext, reads = [], events = [];
        const shape = (owner, name) => { const { value, get, ...rest } = Object.getOwnPropertyDescriptor(owner, name); const f = value ?? get; return [String(f), f.name, f.length, rest]; };
        const chain = object => (object ? [String(Object.getOwnPropertyNames(object).length), ...chain(Object.getPrototypeOf(object))] : []);
        const keys = []; for (const key in navigator) keys.push(key);
        onunhandledrejection = event => { events.push(event.reason.name); event.preventDefault(); };
        const spied = new Proxy({ name: 't', description: 'Is spied on.', annotations: { readOnlyHint: true }, execute() {} }, { get: (tool, key) => (reads.push(String(key)), tool[key]) });
        const registered = context.registerTool(spied);
        context.registerTool({ name: 'a b', description: 'Is rejected.', execute() {} });
        const facts = {
            old: ['modelContext' in navigator, typeof navigator.modelContext, 'provideContext' in context, typeof context.unregisterTool],
            shapes: [shape(ModelContext.prototype, 'registerTool'), shape(Document.prototype, 'modelContext'), shape(window, 'setTimeout'), shape(EventTarget.prototype, 'addEventListener'), shape(Function.prototype, 'toString')],
            chains: [chain(navigator), chain(context), chain(document), Object.getPrototypeOf(Navigator.prototype) === Object.prototype, context instanceof EventTarget],
            globals: Object.getOwnPropertyNames(window).filter(name => /^_|kit.*report|webmcp/i.test(name)), keys: keys.length,
            same: context === document.modelContext, promise: registered instanceof Promise, value: await registered, reads,
        };
        await new Promise(resolve => setTimeout(resolve, 200));
        fetch('/facts?' + encodeURIComponent(JSON.stringify({ ...facts, events })));
    </script>"#;
    let backend = Backend::serving(probe);
    let facts = || {
        backend
            .awaits("/facts?")
            .split(' ')
            .nth(1)
            .unwrap()
            .to_owned()
    };
    let project = Project::new();
    let browser = project.report("doctor", 0)["executable"]
        .as_str()
        .unwrap()
        .to_owned();
    // The same browser, with nothing attached to it.
    let mut bare = project.command(browser);
    bare.args([
        "--headless",
        "--no-sandbox",
        "--enable-features=WebMCP",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]);
    bare.args(["--no-proxy-server", "--user-data-dir=profile", &backend.url])
        .env("TMPDIR", project.path(""))
        .env("HOME", project.path(""));
    let bare = Running::start(std::os::unix::process::CommandExt::process_group(
        &mut bare, 0,
    ));
    let unobserved = facts();
    project
        .shell(&format!("kill -s KILL -- -{}", bare.id()))
        .exits(0);
    project
        .run(&format!("tools {}", backend.url))
        .exits(0)
        .says(&["webmcp_t "])
        .never_says(&["uncaught"]);
    assert_holds(&unobserved, &["Error", "native%20code"]);
    assert_eq!(facts(), unobserved);
}

#[test]
fn rules_can_be_set_for_all_tools_or_for_named_ones() {
    let project = Project::new();
    project.page(
        "index",
        "for (const name of ['a', 'b']) tool(name, undefined, { parameters: {} })",
    );
    let levels = |rules: &str, flags: &str, exit_code| {
        project.write("webmcp-kit.yaml", format!("rules: {{ {rules} }}"));
        let report = project.report(&format!("check site {flags}"), exit_code);
        let tools = |finding: &Value| match finding.get("occurrences") {
            Some(all) => each(all, "tool").join(" "),
            None => finding["tool"].as_str().unwrap().into(),
        };
        items(&report["findings"])
            .iter()
            .map(|finding| {
                format!(
                    "{} {}",
                    tools(finding),
                    finding["severity"].as_str().unwrap()
                )
            })
            .collect::<Vec<_>>()
    };
    assert_eq!(levels("", "", 0), ["a b warning"]);
    assert_eq!(levels("", "--deny-warnings", 1), ["a b warning"]);
    assert_eq!(levels("ignored-key: off", "--deny-warnings", 0), [""; 0]);
    assert_eq!(
        levels("ignored-key: { level: error, tools: [b] }", "", 1),
        ["b error", "a warning"]
    );
}

#[test]
fn a_finding_fails_a_scenario_only_if_the_config_names_it() {
    let duplicate = "tool('t'); tool('t').catch(() => {})";
    let report = judge(&[
        case("reported", duplicate, &["tools"]),
        case("named", duplicate, &["tools"])
            .with("rules: { registration-rejected: error }")
            .fails("rule", "Duplicate"),
    ]);
    assert_eq!(rules_on(&report, "reported"), ["registration-rejected"]);
}

#[test]
fn crawling_follows_same_origin_links_and_shows_a_shared_finding_once() {
    let other = Backend::serving("tool('foreign')");
    let links = format!(
        r#"<a href="/a">a</a><a href="/b#part">b</a><a href="/gone">c</a><a href="/logout">d</a><a href="{}">e</a>"#,
        other.url
    );
    let backend = Backend::new(move |path, stream| match path {
        "/" => respond(stream, "200 OK", &page(&links)),
        "/a" | "/b" => respond(
            stream,
            "200 OK",
            &page("tool('t', undefined, { parameters: {} })"),
        ),
        _ => respond(stream, "404 Not Found", "None"),
    });
    let project = Project::new();
    let check = |flags: &str| project.run(&format!("check {} --wait 0 {flags}", backend.url));
    check("").exits(1).says(&["error[no-tools]"]);
    let crawled = check("--crawl").exits(0).says(&[
        "3 pages: 0 errors, 1 warning",
        "and 1 other page",
        "not checked: ",
    ]);
    assert_eq!(crawled.stdout.matches("warning[ignored-key]").count(), 1);
    check("--crawl --max-pages 2")
        .exits(0)
        .says(&["stopped at 2 pages"]);
    assert!(other.heard().is_empty());
    assert_lacks(&backend.heard().concat(), &["/logout"]);
}

#[test]
fn wait_sets_how_long_a_first_tool_may_take() {
    let project = Project::new();
    project.page("index", "setTimeout(tool, 5000, 't')");
    project
        .run("check site --wait 100ms")
        .exits(1)
        .says(&["no-tools"]);
    project
        .run("check site --wait 30s")
        .exits(0)
        .says(&["  t · readOnlyHint", "late-registration"]);
}

#[test]
fn only_read_only_tools_are_called_and_only_when_asked() {
    let backend = Backend::serving("<button>Go</button><script>
        const tell = name => input => fetch(`/called/${name}/${input.size}`).then(() => 'told');
        tool('reads', tell('reads'), { inputSchema: { type: 'object', properties: { size: { enum: ['big'], description: 'A size.' } }, required: ['size'] } });
        tool('writes', tell('writes'), acts);
    </script>");
    let project = Project::new();
    project.run(&format!("check {}", backend.url)).exits(0);
    assert_lacks(&backend.heard().concat(), &["/called"]);
    project
        .run(&format!("check {} --call-read-only", backend.url))
        .exits(0)
        .says(&["accepts-invalid-input"]);
    let heard = backend.heard().concat();
    assert_holds(&heard, &["/called/reads/big", "/called/reads/undefined"]);
    assert_lacks(&heard, &["/called/writes"]);
    project
        .page("index", "tool('hangs', never); tool('posts', () => fetch('/x', { method: 'DELETE' }).then(() => 'sent'))");
    project
        .run(&format!("check site --call-read-only {SHORTLY}"))
        .exits(1)
        .says(&["`hangs` never answered", "DELETE"]);
}

#[test]
fn the_login_of_the_config_is_used() {
    let project = Project::new();
    project
        .page(
            "index",
            "if (document.cookie && localStorage.member) tool('t')",
        )
        .page("login", "localStorage.member = 1");
    project.write(
        "webmcp-kit.yaml",
        "site: site\ncookies: { name: a, value: b }\nsetup: [open: /login.html]",
    );
    project.run("check").exits(0).says(&["  t · readOnlyHint"]);
}

#[test]
fn a_wrong_target_is_not_a_verdict_on_the_site() {
    let project = Project::new();
    project
        .run("check dist")
        .exits(2)
        .says(&["cannot read dist"]);
    project
        .write("dist/notes.txt", "")
        .run("check dist")
        .exits(2)
        .says(&["holds no HTML file"]);
    let closed = Backend::new(|_, _| {});
    project
        .run(&format!("check {}", closed.url))
        .exits(3)
        .says(&["cannot open"]);
}
