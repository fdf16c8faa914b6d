//! A bad page fails its own run, in time and by name, and the others finish.

use crate::support::*;

const CALL: &str = "call: { tool: t }";

#[test]
fn calls_that_never_end_have_named_outcomes() {
    let project = Project::new();
    project.page(
        "detaches",
        "tool('t', () => { parent.postMessage('remove me', '*'); return never(); })",
    );
    project.page(
        "leaves",
        "tool('t', () => { location.assign(elsewhere + '/healthy.html'); return never(); })",
    );
    project.page(
        "moves",
        "tool('t', () => { location.assign('/healthy.html'); return never(); })",
    );
    let host = |url: &str| format!("const frame = embed({url}); onmessage = () => frame.remove()");
    let report = project.judge(
        "",
        &[
            case("never", "tool('t', never)", &[CALL]).fails("timed-out", "no answer within"),
            case("busy", "tool('t', () => { for (;;); })", &[CALL])
                .fails("timed-out", "`t` timed out"),
            case("symbol", "tool('t', () => Symbol())", &[CALL])
                .fails("crashed", "the page crashed"),
            case(
                "too-deep",
                "tool('t', () => Array(300).fill().reduce(inner => [inner], 1))",
                &[CALL],
            )
            .fails("crashed", "crashed"),
            case("detached", &host("'/detaches.html'"), &[CALL])
                .fails("frame-gone", "before it answered"),
            case(
                "detached-cross-site",
                &host("elsewhere + '/detaches.html'"),
                &[CALL],
            )
            .fails("frame-gone", "frame"),
            case("frame-left", &host("'/leaves.html'"), &[CALL])
                .fails("call-failed", "cross-origin navigation"),
            case(
                "frame-moved",
                &host("'/moves.html'"),
                &["call: { tool: t, result: [] }"],
            ),
            case(
                "healthy",
                "tool('fine')",
                &["call: { tool: fine, result: done }"],
            ),
        ],
    );
    assert_eq!(report["exit_code"], 1);
    assert_eq!(rules_on(&report, "frame-moved"), ["result-lost"]);
}

#[test]
fn a_silent_frame_is_not_a_frame_without_tools() {
    let project = Project::with(
        "embed(elsewhere + '/spins.html')",
        &["tools: { exactly: [] }"],
    );
    project.page("spins", "onload = () => setTimeout(() => { for (;;); })");
    project
        .run(&format!("run {SHORTLY}"))
        .exits(1)
        .says(&["/spins.html did not answer"]);
    project
        .run(&format!("check site {SHORTLY}"))
        .exits(1)
        .says(&["did not answer"])
        .never_says(&["no-tools"]);
}

#[test]
fn endless_pages_are_stopped() {
    let backend = Backend::new(|path, stream| match path {
        "/loop" => respond(stream, "302 Found\r\nlocation: /loop", ""),
        _ => hang(stream),
    });
    judge(&[
        case("reloads", "location.reload()", &[]).fails("unruly", "keeps navigating"),
        case("alerts", "for (;;) alert('again')", &[]).fails("unruly", "keeps opening dialogs"),
        case("spins", "for (;;);", &[]).fails("timed-out", "did not finish loading"),
        case("redirects", "", &[&format!("open: {}/loop", backend.url)])
            .fails("unruly", "loop of redirects"),
        case(
            "stalls",
            &format!("<script src='{}/stuck.js'></script>", backend.url),
            &[],
        )
        .fails("timed-out", "/stuck.js"),
        case(
            "long-poll",
            &format!(
                "fetch('{}/poll'); setInterval(() => {{}}, 20); tool('t')",
                backend.url
            ),
            &[CALL],
        ),
    ]);
}

#[test]
fn popups_downloads_and_floods_do_no_harm() {
    let project = Project::new();
    project.page("nags", "alert('from the popup')");
    let download =
        r#"<a download="seeds.txt" href="data:text/plain,kale">Get</a><script>tool('t')</script>"#;
    let flood = "tool('t', () => { for (let i = 0; i < 20000; i++) console.log('line', i); throw 'the end'; })";
    let report = project.judge(
        "",
        &[
            case(
                "popup",
                r#"<button onclick="window.open('/nags.html')">Open</button><script>tool('t')</script>"#,
                &["click: { role: button }", CALL],
            )
            .shows("popup: "),
            case("download", download, &["click: { role: link }", CALL]),
            // It fails so that its console is kept, and by a kind that gets the long timeout.
            case("flood", flood, &[CALL]).fails("call-failed", "the end"),
            case(
                "leaving",
                "onbeforeunload = event => event.preventDefault()",
                &["press: a", "open: /download.html", CALL],
            ),
        ],
    );
    assert!(items(&runs_of(&report, "flood")[0]["evidence"]["console"]).len() <= 100);
    assert!(!project.files("").iter().any(|file| file.contains("seeds")));
}

#[test]
fn a_hung_page_fails_within_its_timeout_and_two_seconds() {
    for hangs in ["never", "() => { for (;;); }"] {
        let backend = Backend::serving(&format!(
            "tool('t', () => {{ navigator.sendBeacon('/called'); return ({hangs})(); }})"
        ));
        let project = Project::new();
        project.scenario("test", &format!("site: {}", backend.url), "/", &[CALL]);
        let mut running = project.start(&format!("run --html report.html {SHORTLY}"));
        backend.awaits("/called");
        let called = std::time::Instant::now();
        running.until("FAIL");
        assert!(
            called.elapsed().as_secs_f64() < SHORT_TIMEOUT + 2.0,
            "{:?}",
            called.elapsed()
        );
        running.end().exits(1).says(&["`t` timed out"]);
    }
}
