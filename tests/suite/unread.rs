//! What was not looked at is no pass.

use crate::support::*;

#[test]
fn check_reads_every_page_of_a_folder_and_waits_for_a_late_fault() {
    Project::new()
        .page("index", "tool('list')")
        .page(
            "cart",
            "tool('pay'); setTimeout(() => tool('pay').catch(() => {}), 1500)",
        )
        .run("check site --timeout 30s")
        .exits(1)
        .says(&["registration-rejected", "cart.html"]);
}

#[test]
fn diff_sees_other_pages_and_late_tools() {
    let project = Project::new();
    let late = "setTimeout(() => tool('pay'), 1500)";
    for (folder, cart) in [("prompt", "tool('pay')"), ("late", late), ("gone", "")] {
        project
            .write(&format!("{folder}/index.html"), page("tool('list')"))
            .write(
                &format!("{folder}/cart.html"),
                page(&format!("tool('count'); {cart}")),
            );
    }
    project.run("diff prompt late --timeout 30s").exits(0);
    project
        .run("diff late gone --timeout 30s")
        .exits(1)
        .says(&["tool removed: pay"]);
}

#[test]
fn a_linked_page_whose_server_fails_is_no_dead_link() {
    let front = page("<a href=/cart>Cart</a><button>Go</button><script>tool('list')</script>");
    let site = Backend::new(move |path, stream| {
        respond(
            stream,
            if path == "/cart" {
                "503 Down"
            } else {
                "200 OK"
            },
            &front,
        )
    });
    let project = Project::new();
    project
        .run(&format!("check {} --crawl", site.url))
        .exits(1)
        .says(&["/cart answered HTTP 503"]);
    project
        .page("index", "tool('list')")
        .run(&format!("diff {} site --wait 0s", site.url))
        .exits(3)
        .says(&["could not be read"]);
}

#[test]
fn init_writes_what_it_has_and_fails_if_that_is_nothing() {
    let project = Project::new();
    project.page("index", "tool('a', () => 1)");
    project
        .run("init site --explore --max-calls 0 --timeout 30s")
        .exits(1)
        .says(&["no tool was verified"])
        .never_says(&["commit these files"]);
    project
        .run("init --explore --max-calls 1 --timeout 30s")
        .exits(0)
        .says(&["a-answers.yaml", "1 verified"]);
}

#[test]
fn mutate_fails_when_it_has_no_mutant() {
    Project::with("tool('t')", &["tools: { include: [t] }"])
        .edit("scenarios/test.yaml", "site:", "snapshot: false\nsite:")
        .run("mutate")
        .exits(1)
        .says(&["no scenario calls a tool"]);
}

#[test]
fn the_headless_shell_gives_the_verdict_of_a_full_browser() {
    let loses_its_tool = "<a href=item.html>Item</a><h1>List</h1><script>const gone = new AbortController();
        tool('t', undefined, {}, { signal: gone.signal }); addEventListener('pagehide', () => gone.abort())</script>";
    let copies = "<button onclick='navigator.clipboard.writeText(1).then(() => textContent = `Copied`)'>Copy</button>";
    Project::new()
        .page("item", "<button onclick=history.back()>Back</button>")
        .judge(
            "",
            &[
                case(
                    "back",
                    loses_its_tool,
                    &[
                        "click: { role: link }",
                        "click: { role: button }",
                        "expect: { role: heading }",
                        "call: { tool: t }",
                    ],
                )
                .fails("mismatch", "unknown tool"),
                case(
                    "notifications",
                    "",
                    &["eval: { js: Notification.permission, result: default }"],
                ),
                case(
                    "clipboard",
                    copies,
                    &[
                        "click: { role: button }",
                        "expect: { role: button, name: Copied }",
                    ],
                ),
            ],
        );
}

#[test]
fn text_that_yaml_would_read_otherwise_is_refused() {
    let phone = "tool('t', undefined, { inputSchema: { type: 'object', properties: { phone: { type: 'string' } } } })";
    Project::with(
        phone,
        &["call: { tool: t, args: { phone: +5511999990000 } }"],
    )
    .run("run")
    .exits(2)
    .says(&["scenarios/test.yaml:3", "\"+5511999990000\""]);
    let project = Project::with(
        "<p>Order #99 failed",
        &["expect:\n      css: p\n      text:\n        $contains: Order #12 placed"],
    );
    project
        .run("run")
        .exits(2)
        .says(&["scenarios/test.yaml:6", "\"Order #12 placed\""]);
    project
        .edit("scenarios/test.yaml", "#12", "# 12")
        .run("run --update")
        .exits(0);
}

#[test]
fn a_finding_that_does_not_show_again_hides_no_later_one() {
    // The first call fails by chance. Later ones fail only for the last size.
    let calls = std::sync::atomic::AtomicUsize::new(0);
    let front = page("tool('stock', async ({ size }) => (await (await fetch('/luck')).text()) === '0' || size === 'l' ? { success: false, error: 'Out of order' } : { left: size },
        { inputSchema: { type: 'object', required: ['size'], properties: { size: { enum: ['s', 'm', 'l'], description: 'A size.' } } } })");
    let site = Backend::new(move |path, stream| match path {
        "/luck" => respond(
            stream,
            "200 OK",
            &calls
                .fetch_add(1, std::sync::atomic::Ordering::SeqCst)
                .to_string(),
        ),
        _ => respond(stream, "200 OK", &front),
    });
    let report = Project::new()
        .run(&format!("explore {} --format json --timeout 30s", site.url))
        .json();
    let finding = items(&report["findings"])
        .iter()
        .find(|finding| finding["rule"] == "error-as-success");
    assert_holds(
        &flattened(finding.unwrap_or_else(|| panic!("{report}"))),
        &["size: \"l\""],
    );
}
