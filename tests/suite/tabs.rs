//! Tabs that a page opens, which only the bridge can select.

use crate::{
    bridge::{CURRENT, via},
    support::*,
};

const CLICK: &str = "click: { role: link }";

fn link_to(page: &str) -> String {
    format!(
        r#"<a href="/{page}.html" target="_blank" rel="opener">More</a><script>tool('first')</script>"#
    )
}

#[test]
fn a_tab_is_awaited_until_it_has_opened_and_loaded() {
    let backend = Backend::new(|path, stream| {
        if path == "/never.js" {
            return hang(stream);
        }
        // Slower than the settling rule waits for a request.
        std::thread::sleep(std::time::Duration::from_secs(4));
        respond(stream, "200 OK", "tool('from_a_slow_script')");
    });
    let project = Project::new();
    project.page("second", "tool('second')");
    for script in ["slow", "never"] {
        project.page(
            script,
            &format!(r#"<script src="{}/{script}.js"></script>"#, backend.url),
        );
    }
    let opens_late = "tool('t', () => void setTimeout(open, 3000, '/second.html'))";
    project.judge(
        &format!("--jobs 2 {}", via(CURRENT, "")),
        &[
            case(
                "late",
                opens_late,
                &[
                    "call: { tool: t }",
                    "tab: 1",
                    "tools: { exactly: [second] }",
                ],
            ),
            case("loading", &link_to("slow"), &[CLICK, "tab: 1", "tools"])
                .shows("from_a_slow_script"),
            case("absent", "", &["tab: 1"]).fails("mismatch", "tab 1 did not open"),
            case("unloaded", "open('/never.html')", &["tab: 1"]).fails("timed-out", "/never.js"),
        ],
    );
}

#[test]
fn a_tab_is_followed_from_its_first_script_until_it_closes() {
    let project = Project::new();
    project.page("broken", "missing()");
    project.page("asking", "fetch('/second.html')");
    project.page("redirecting", "location.replace('/second.html')");
    project.page("second", "tool('second')");
    project.page(
        "closing",
        r#"<button onclick="window.close()">Done</button>"#,
    );
    project.page("vanishing", "tool('t', () => (close(), never()))");
    let sent = "expect: { request: { url: /second.html, count: 1 } }";
    let report = project.judge(
        &format!("--jobs 2 {}", via(CURRENT, "")),
        &[
            case("throws", &link_to("broken"), &[CLICK, "tab: 1"])
                .fails("page-error", "missing is not defined"),
            case("asks", &link_to("asking"), &[CLICK, "tab: 1", sent]),
            case(
                "redirects",
                &link_to("redirecting"),
                &[CLICK, "tab: 1", "tools: { exactly: [second] }"],
            ),
            case(
                "closes",
                &link_to("closing"),
                &[
                    CLICK,
                    "tab: 1",
                    "click: { role: button }",
                    "tab: 0",
                    "tools: { exactly: [first] }",
                ],
            ),
            case(
                "unanswered",
                &link_to("vanishing"),
                &[CLICK, "tab: 1", "call: { tool: t, error: true }"],
            )
            .fails("frame-gone", "a tab closed"),
        ],
    );
    // However early the tab navigates, the click's part of the transcript is the same.
    let events = items(&runs_of(&report, "redirects")[0]["steps"][1]["events"]).to_vec();
    assert!(
        matches!(&events[..], [Value::String(event)] if event.starts_with("popup: ")),
        "{events:?}"
    );
}
