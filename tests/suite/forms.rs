//! Declarative forms.

use std::io::Write;

use crate::support::*;

const CALL: &str = "call: { tool: t, args: { plant: leek } }";
const FIELDS: &str = r#"<label>Plant <input name="plant" maxlength="2"></label><label>Packets <input name="packets" type="number" max="9"></label><button>Go</button>"#;

fn form(attributes: &str) -> String {
    format!(r#"<form toolname="t" tooldescription="Reserves seeds." {attributes}>{FIELDS}</form>"#)
}

#[test]
fn every_way_that_a_form_ends_has_a_name() {
    let backend = Backend::new(|path, stream| match &path[..4] {
        "/500" => respond(stream, "500 Oops", "Broken"),
        "/204" => respond(stream, "204 No Content", ""),
        _ => respond(
            stream,
            "200 OK",
            &page(r#"<script type="application/ld+json">{"@type": "Order", "number": 7}</script>"#),
        ),
    });
    let project = Project::new();
    project.page(
        "done",
        r#"<script type="application/ld+json">{"@type": "Order", "number": 7}</script>"#,
    );
    let echo = r#"onsubmit="event.preventDefault(); event.respondWith(Promise.resolve(Object.fromEntries(new FormData(this))))""#;
    let (waits, submits) = (form(echo), form(&format!("toolautosubmit {echo}")));
    let posts = |action: &str| form(&format!("toolautosubmit action=\"{action}\""));
    let begin =
        |plant: &str| format!("call: {{ tool: t, args: {{ plant: {plant} }}, wait: false }}");
    let report = project.judge(
        "",
        &[
            case("pending", &waits, &[CALL]).fails("awaiting-person", "wait: false"),
            case(
                "orphaned",
                &waits,
                &[&begin("a"), &begin("b"), "click: { role: button }", "await"],
            )
            .fails("awaiting-person", "a second call"),
            case(
                "navigates",
                &posts("/done.html"),
                &["call: { tool: t, result: { number: 7 } }"],
            ),
            case("broken", &posts("/500"), &["call: { tool: t, result: [] }"])
                .with("stubs: { url: /500, status: 500, body: Broken }")
                .shows("(500)"),
            case(
                "no-content",
                &posts(&format!("{}/204", backend.url)),
                &[CALL],
            )
            .fails("timed-out", "HTTP 204"),
            case(
                "other-tab",
                &form(r#"toolautosubmit target="_blank" action="/done.html""#),
                &[CALL],
            )
            .fails("timed-out", "another tab"),
            case(
                "carries-over",
                &submits,
                &[
                    CALL,
                    "call: { tool: t, args: { packets: 2 }, result: { plant: leek } }",
                ],
            ),
            case(
                "validated",
                &submits,
                &["call: { tool: t, args: { packets: 10 }, validate: false }"],
            )
            .fails("call-failed", "packets"),
        ],
    );
    assert_eq!(rules_on(&report, "broken"), ["error-as-success"]);
    assert_eq!(rules_on(&report, "navigates"), [] as [&str; 0]);
}

#[test]
fn derived_schemas_and_drawn_names_are_taken_as_they_are() {
    let derived = r#"<form toolname="t" tooldescription="Books a time."><label>Time <input name="at" type="time"></label>
        <label>Size <select name="size"><option>S</option></select></label><button>Go</button></form>"#;
    let drawn = "<style>button { text-transform: uppercase } button::after { content: ' now' }</style><button>Buy</button>";
    let report = judge(&[
        case(
            "derived",
            derived,
            &[
                "call: { tool: t, args: { at: '09:30', size: S }, wait: false }",
                "expect: { label: Time, value: '09:30' }",
            ],
        ),
        case(
            "stale-enum",
            derived,
            &[
                "eval: document.forms[0].size.add(new Option('M')) ?? 1",
                "call: { tool: t, args: { size: L } }",
            ],
        )
        .fails("refused", "do not fit its schema"),
        case(
            "drawn",
            drawn,
            &["tree", "click: { role: button, name: Buy }"],
        )
        .shows("BUY NOW"),
    ]);
    assert_eq!(rules_on(&report, "derived"), [] as [&str; 0]);
}

#[test]
fn a_form_that_arrives_in_chunks_is_one_whole_tool() {
    let (parsed, first_half_parsed) = std::sync::mpsc::channel();
    let first_half_parsed = std::sync::Mutex::new(first_half_parsed);
    let backend = Backend::new(move |path, stream| {
        if path == "/parsed" {
            parsed.send(()).unwrap();
            return respond(stream, "200 OK", "");
        }
        let start = page(
            r#"<form toolname="t" tooldescription="Reserves seeds."><script>setTimeout(fetch, 50, '/parsed')</script>"#,
        );
        write!(
            stream,
            "HTTP/1.1 200 OK\r\ncontent-type: text/html\r\n\r\n{start}"
        )
        .unwrap();
        first_half_parsed
            .lock()
            .unwrap()
            .recv_timeout(PATIENCE)
            .unwrap();
        write!(stream, "{FIELDS}</form>").unwrap();
    });
    let report = Project::new().report(&format!("tools {}", backend.url), 0);
    assert_eq!(each(&report["tools"], "name"), ["t"]);
    assert_eq!(
        report["tools"][0]["inputSchema"]["properties"]["packets"]["maximum"],
        9
    );
}
