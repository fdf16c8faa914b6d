//! Through the real Playwright MCP.

use crate::{lessons::steady, support::*};

pub const CURRENT: &str = "@playwright/mcp";

pub fn via(package: &str, flags: &str) -> String {
    let script = in_repository(&format!("node_modules/{package}/cli.js"));
    format!(
        "--via playwright-mcp --bridge-command \"node '{}' {flags}\"",
        script.display()
    )
}

#[test]
fn the_lessons_show_what_the_bridge_really_lists() {
    let project = Project::new();
    // The default command is npx, which takes an installed copy of the right version.
    project
        .link("node_modules", in_repository("node_modules"))
        .write("package.json", repository_file("package.json"));
    let lesson = |words: &str| {
        steady(
            &project
                .run(&format!("{words} --via playwright-mcp --timeout 60s"))
                .exits(0)
                .stdout,
        )
    };
    assert_holds(
        &lesson("consumir nativo"),
        &[
            "→ tools/list: 25 ferramentas do navegador + 2 da página",
            "webmcp_agendar_revisao readOnlyHint=false destructiveHint=true · \"[UNTRUSTED",
            "Called WebMCP tool",
            "horários: 09:30, 11:30, 15:30, 16:30",
        ],
    );
    assert_holds(
        &lesson("consumir sem"),
        &[
            "25 ferramentas do navegador + 0 da página",
            "na árvore: sim",
            "horários: 09:30",
        ],
    );
    assert_holds(
        &lesson("origens"),
        &[
            "4. Playwright MCP 0.0.86 (agente de automação, todos os frames) · vê: webmcp_consultar_vitrine, webmcp_widget_exposto, webmcp_widget_privado",
        ],
    );
    assert_eq!(project.files(""), ["package.json"]);
}

#[test]
fn two_versions_pass_the_lesson_and_the_pizza_and_catch_a_lie() {
    let project = Project::kit();
    let pizza = |package: &str, timeout: &str| {
        project.run(&format!(
            "run scenarios/pizza.yaml --path tool --timeout {timeout} {}",
            via(package, "")
        ))
    };
    project
        .run(&format!(
            "consumir nativo --timeout 60s {}",
            via("playwright-mcp-83", "")
        ))
        .exits(0)
        .says(&["+ 2 da página", "horários: 09:30"]);
    pizza(CURRENT, "60s")
        .exits(0)
        .says(&["Playwright MCP 0.0.86"]);
    pizza("playwright-mcp-83", "60s")
        .exits(0)
        .says(&["Playwright MCP 0.0.83"]);
    project.edit(
        "site/pizza.html",
        "style.display = mostrar ? 'block' : 'none';",
        "",
    );
    pizza(CURRENT, "10s")
        .exits(1)
        .says(&["scenarios/pizza.yaml:15", "actual:   \"none\""]);
}

#[test]
fn a_result_that_looks_like_the_bridge_s_own_heading_arrives_whole() {
    let project = Project::new();
    project.page("index", r"tool('t', () => 'before\n### Result\nafter')");
    let report = project.report(
        &format!("call site t --timeout 60s {}", via(CURRENT, "")),
        0,
    );
    assert_eq!(report["result"], "before\n### Result\nafter");
}

#[test]
fn a_bridge_that_does_not_fit_the_browser_is_explained() {
    let project = Project::new();
    for command in ["consumir nativo", "doctor"] {
        project
            .run(&format!(
                "{command} --timeout 60s {}",
                via("playwright-mcp-82", "")
            ))
            .exits(3)
            .says(&["do not fit", "JSON text", "0.0.86 or later"]);
    }
}

#[test]
fn no_webmcp_gives_no_page_tools() {
    let project = Project::new();
    project.page("index", "tool('t', input => input)");
    let list = |flags: &str| {
        project.report(
            &format!("tools site --timeout 60s {}", via(CURRENT, flags)),
            0,
        )["tools"]
            .take()
    };
    assert_eq!(each(&list(""), "name"), ["t"]);
    assert_eq!(list("--no-webmcp"), json!([]));
    let call = project.run(&format!(
        "call site t '{{\"a\": 1}}' --timeout 60s {}",
        via(CURRENT, "")
    ));
    assert_eq!(call.exits(0).json(), json!({"a": 1}));
}

#[test]
fn the_list_follows_navigation_and_the_selected_tab() {
    let project = Project::new();
    project.page("second", "tool('second')");
    let first = r#"<a href="/second.html" target="_blank">More</a><script>tool('first', () => (setTimeout(() => location.assign('/second.html')), 'leaving'))</script>"#;
    let [sees_first, sees_second] = [
        "tools: { exactly: [first] }",
        "tools: { exactly: [second] }",
    ];
    project.judge(
        &format!("--jobs 2 {}", via(CURRENT, "")),
        &[
            case(
                "navigation",
                first,
                &[
                    sees_first,
                    "call: { tool: first }",
                    sees_second,
                    "back",
                    sees_first,
                ],
            ),
            case(
                "tabs",
                first,
                &[
                    "click: { role: link }",
                    "tab: 1",
                    sees_second,
                    "tab: 0",
                    sees_first,
                ],
            ),
        ],
    );
}

pub fn via_devtools() -> String {
    let script = in_repository(
        "node_modules/chrome-devtools-mcp/out/Default/gen/src/bin/chrome-devtools-mcp.js",
    );
    format!(
        "--via chrome-devtools-mcp --bridge-command \"node '{}'\"",
        script.display()
    )
}

const KEYS: &str = "each: [{ n: 2 }]
before_each: [{ http: /keys.html }]
request_headers: { x-preview: open }
credentials: { username: user, password: word }
permissions: [geolocation]
geolocation: { latitude: 38.7, longitude: -9.1 }
seed: 1
effects: behaviour";

/// What the manual's table says is the same through every bridge.
fn shared_cases(project: &Project) -> Vec<Case> {
    let asks = "<button onclick=\"textContent = confirm('Sure?')\">Ask</button>";
    let mut cases = crate::flows::screen_cases(project);
    cases.extend([
        case(
            "pending",
            "tool('t')",
            &["call: { tool: t, wait: false }", "await: { result: done }"],
        ),
        case(
            "stubs",
            "tool('t', async () => (await fetch('/api')).json())",
            &["call: { tool: t, result: { n: 1 } }"],
        )
        .with("stubs: { url: /api, body: { n: 1 } }"),
        case(
            "dialog",
            asks,
            &[
                "dialog: accept",
                "click: { role: button }",
                "expect: { role: button, text: 'true' }",
            ],
        ),
        case(
            "text",
            "tool('t', () => '3 coins')",
            &[
                "call: { tool: t, result: 3 coins }",
                "eval: { js: \"'3 coins'\", result: 3 coins }",
            ],
        ),
        case("rules", "tool('t', () => {})", &["call: { tool: t }"])
            .with("rules: { result-empty: error }")
            .fails("rule", "result-empty"),
        case("throws", "missing()", &[]).fails("page-error", "missing is not defined"),
        case(
            "keys",
            "tool('t', ({ n }) => new Promise(resolve => navigator.geolocation.getCurrentPosition(({ coords }) => resolve([n, coords.latitude]))))",
            &[
                "call: { tool: t, args: { n: '{{vars.n}}' }, result: [2, 38.7] }",
                "expect: { request: { url: /keys.html, count: 1 } }",
            ],
        )
        .with(KEYS),
        case(
            "consent",
            "tool('t', undefined, { annotations: { consequentialHint: true } })",
            &["call: { tool: t }"],
        )
        .fails("refused", "consent"),
    ]);
    cases
}

const THROWS: &str = "tool('t', () => { throw Error('Sold out') })";
const CANCELS: [&str; 2] = ["call: { tool: t, wait: false }", "cancel"];

#[test]
fn playwright_mcp_differs_as_the_manual_says() {
    let project = Project::new();
    let mut cases = shared_cases(&project);
    cases.extend([
        case("message", THROWS, &["call: { tool: t, error: Sold out }"])
            .fails("mismatch", "Playwright MCP"),
        case("cancel", "tool('t', never)", &CANCELS).fails("unsupported", "`cancel`"),
    ]);
    project.judge(
        &format!("--jobs 2 --timeout 30s {}", via(CURRENT, "")),
        &cases,
    );
}

#[test]
fn chrome_devtools_mcp_differs_as_the_manual_says() {
    let project = Project::new();
    let mut cases = shared_cases(&project);
    cases.extend([
        case("message", THROWS, &["call: { tool: t, error: Sold out }"]),
        case("cancel", "tool('t', never)", &CANCELS),
    ]);
    project.judge(
        &format!("--jobs 2 --timeout 30s {}", via_devtools()),
        &cases,
    );
    project
        .page("child", "tool('t')")
        .page("index", "tool('t'); embed('/child.html')");
    assert_eq!(
        each(
            &project.report(&format!("tools site --timeout 30s {}", via_devtools()), 0)["tools"],
            "name"
        ),
        ["t"]
    );
    project
        .run(&format!("doctor --timeout 30s {}", via_devtools()))
        .exits(0)
        .says(&["chrome-devtools-mcp 1.13.0"]);
}

#[test]
fn both_bridges_hide_a_polyfill_and_only_chrome_devtools_mcp_a_cross_site_frame() {
    let project = Project::kit();
    let polyfill = "<script>
        const tools = [{ name: 'shim', description: 'Stands in.', inputSchema: { type: 'object' }, window }];
        document.modelContext ??= Object.assign(new EventTarget(), { registerTool() {}, executeTool() {}, getTools: async () => tools });
        </script>";
    project.write("shimmed/index.html", polyfill).scenario(
        "shimmed",
        "site: ../shimmed\nmodes: [off]\nsnapshot: false",
        "/",
        &["tools: { exactly: [shim] }"],
    );
    let run = |bridge: &str| {
        project.run(&format!(
            "run scenarios/shimmed.yaml scenarios/frames/outro-site.yaml --update --timeout 15s {bridge}"
        ))
    };
    run(&via(CURRENT, ""))
        .exits(1)
        .says(&["does not see the tools of a polyfill", "3 passed, 1 failed"]);
    run(&via_devtools()).exits(1).says(&[
        "does not reach the tools of a cross-site frame",
        "does not see the tools of a polyfill",
    ]);
}

#[test]
fn a_real_app_passes_through_both_bridges() {
    let project = crate::example_app::issue_desk();
    for bridge in [via(CURRENT, ""), via_devtools()] {
        project
            .run(&format!("run --update --path tool --timeout 60s {bridge}"))
            .exits(0)
            .says(&["3 passed"]);
    }
}

#[test]
fn the_built_in_agent_view_equals_the_real_bridges() {
    let project = Project::new();
    project.page("child", "tool('same'); tool('child_only', undefined, acts)");
    project.page("index", r#"<form toolname="a_form" tooldescription="A form."></form><script>
        tool('same'); tool('a.b'); tool('a_b'); tool('Zed'); tool('x'.repeat(70) + 1); tool('x'.repeat(70) + 2); tool('plain', undefined, acts);
        tool('grave', undefined, { annotations: { consequentialHint: true } });
        tool('both', undefined, { annotations: { consequentialHint: true, readOnlyHint: true, untrustedContentHint: true } });
        embed(elsewhere + '/child.html');
    </script>"#);
    let view = |flags: &str| -> Vec<Value> {
        let report = project.report(&format!("tools site --timeout 60s {flags}"), 0);
        let of_tool = |tool: &Value| {
            let (agent, text) = (
                &tool["agent"],
                tool["agent"]["description"].as_str().unwrap(),
            );
            let markers = [
                "[UNTRUSTED",
                "[CONSEQUENTIAL",
                "[READ-ONLY]",
                "/child.html",
                tool["description"].as_str().unwrap(),
            ];
            json!([
                agent["name"],
                agent["readOnlyHint"],
                agent["destructiveHint"],
                markers.map(|marker| text.contains(marker))
            ])
        };
        items(&report["tools"]).iter().map(of_tool).collect()
    };
    let built_in = view("");
    assert_eq!(built_in.len(), 12);
    assert_eq!(built_in, view(&via(CURRENT, "")));
}

#[test]
fn no_node_or_a_bridge_that_dies_exits_3_with_its_stderr() {
    let project = Project::new();
    project.script("browser", "exit 1");
    project
        .shell("PATH=/nowhere \"$KIT\" origens --browser ./browser --via playwright-mcp")
        .exits(3)
        .says(&["npx", "Node.js"]);
    project
        .run(&format!("origens {}", via("not-installed", "")))
        .exits(3)
        .says(&["Cannot find module"]);
    project
        .run(&format!("origens {}", via(CURRENT, "--caps")))
        .exits(3)
        .says(&["--caps"]);
}

#[test]
fn nothing_of_the_bridge_outlives_a_signal() {
    let backend = Backend::serving("tool('t', () => { fetch('/called'); return never(); })");
    let project = Project::new();
    for (signal, exit_code) in [(Signal::KILL, -9), (Signal::INT, 130)] {
        let running = project.start(&format!(
            "call {} t --timeout 5m {}",
            backend.url,
            via(CURRENT, "")
        ));
        backend.awaits("/called");
        running.stop(signal).exits(exit_code);
        assert!(
            eventually(|| project.processes().is_empty()),
            "{:?}",
            project.processes()
        );
    }
}

#[test]
fn the_printed_mcp_config_works_in_another_client() {
    let project = Project::new();
    let files =
        project.report(&format!("doctor --mcp-config {}", via(CURRENT, "")), 0)["files"].take();
    for file in items(&files) {
        std::fs::write(file["path"].as_str().unwrap(), file["content"].to_string()).unwrap();
    }
    let backend = Backend::serving("tool('t')");
    project.write("client.js", r#"
        const { command, args } = require('./.mcp.json').mcpServers.playwright;
        const server = require('child_process').spawn(command, args, { cwd: '/', stdio: ['pipe', 'pipe', 'inherit'] });
        const requests = [
            ['initialize', { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'test', version: '1' } }],
            ['tools/call', { name: 'browser_navigate', arguments: { url: process.argv[2] } }],
            ['tools/call', { name: 'webmcp_t', arguments: {} }],
            ['tools/call', { name: 'browser_close', arguments: {} }],
        ];
        const next = ([method, params] = requests.shift() ?? []) =>
            method ? server.stdin.write(JSON.stringify({ jsonrpc: '2.0', id: method, method, params }) + '\n') : server.stdin.end();
        require('readline').createInterface(server.stdout).on('line', line => JSON.parse(line).id && (console.log(line), next()));
        next();
    "#);
    project
        .shell(&format!("TMPDIR=$PWD node client.js {}", backend.url))
        .exits(0)
        .says(&["Called WebMCP tool", "done"]);
    let _ = std::fs::remove_dir_all(files[1]["content"]["outputDir"].as_str().unwrap());
}

#[test]
fn a_killed_browser_is_reported_though_the_bridge_starts_another() {
    let backend = Backend::serving("tool('t', () => { fetch('/waiting'); return never(); })");
    let polls = "eval: { js: \"(fetch('/waiting'), location.protocol)\", result: 'about:' }";
    for step in ["call: { tool: t, error: true }", polls] {
        let project = Project::new();
        project.page("index", "").scenario(
            "test",
            "snapshot: false\ntimeout: 60s",
            &backend.url,
            &[step],
        );
        let running = project.start(&format!("run --format json {}", via(CURRENT, "")));
        backend.awaits("/waiting");
        project.kill_browsers();
        assert_eq!(
            running.end().exits(3).json()["runs"][0]["failure"]["kind"],
            "browser-lost"
        );
    }
}
