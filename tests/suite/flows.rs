//! The locators, actions and keys that real flows need. Each has a case that passes and one that must fail.

use crate::support::*;

const LIST: &str = r#"<ul><li>Kale <button onclick="said.value = 'kale'">Add</button><li>Leek <button onclick="said.value = 'leek'">Add</button></ul>
<button data-testid="all" onclick="said.value = 'all'">Add all</button><input placeholder="Search seeds"><output id="said"></output>"#;

const WIDGETS: &str = r#"<output id="said"></output><b onmouseenter="said.value = 'hovered'">Help</b>
<input type="range" aria-label="Volume" oninput="said.value = value"><div contenteditable role="textbox" aria-label="Note">old</div>
<input type="file" aria-label="Photo" onchange="files[0].text().then(text => said.value = text)">
<p draggable="true">Card</p><p ondragover="event.preventDefault()" ondrop="said.value = 'dropped'">Done</p>
<footer style="margin-top: 3000px">End</footer>
<script>new IntersectionObserver(([seen]) => seen.isIntersecting && (said.value = 'scrolled')).observe(document.querySelector('footer'))</script>"#;

fn said(text: &str) -> String {
    format!("expect: {{ role: status, text: '{text}' }}")
}

/// These also run through the bridges.
pub fn screen_cases(project: &Project) -> Vec<Case> {
    project.write("scenarios/photo.txt", "a photo").page(
        "popup",
        "<button onclick=\"opener.said.value = 'paid'; window.close()\">Pay</button>",
    );
    let opener = r#"<output id="said"></output><button onclick="window.open('/popup.html')">Checkout</button>"#;
    let locating = [
        "click: { role: button, name: Add, within: { role: listitem, has_text: Leek } }",
        &said("leek"),
        "click: { role: button, name: Add, exact: true, nth: 0 }",
        &said("kale"),
        "click: { test_id: all }",
        &said("all"),
        "fill: { placeholder: Search, value: pea }",
        "expect: { placeholder: Search seeds, value: pea }",
        "expect: { by_text: Add all }",
    ];
    let acting = [
        "hover: { by_text: Help }",
        &said("hovered"),
        "fill: { label: Volume, value: 70 }",
        &said("70"),
        "fill: { label: Note, value: new }",
        "expect: { label: Note, text: new }",
        "upload: { label: Photo, files: photo.txt }",
        &said("a photo"),
        "drag: { by_text: Card, to: { by_text: Done } }",
        &said("dropped"),
        "scroll: { by_text: End }",
        &said("scrolled"),
    ];
    vec![
        case("locating", LIST, &locating),
        case("acting", WIDGETS, &acting),
        case(
            "paying",
            opener,
            &[
                "click: { role: button }",
                "tab: 1",
                "click: { role: button, name: Pay }",
                "tab: 0",
                &said("paid"),
            ],
        ),
    ]
}

#[test]
fn things_are_found_and_handled_as_a_person_would() {
    let project = Project::new();
    let mut cases = screen_cases(&project);
    let missing = |name, step: &str, words| case(name, LIST, &[step]).fails("mismatch", words);
    cases.extend([
        missing("ambiguous", "click: { role: button, name: Add }", "within"),
        missing(
            "within",
            "expect: { role: button, name: Add all, within: { role: list } }",
            "Add all",
        ),
        missing(
            "has-text",
            "expect: { role: listitem, has_text: Pea }",
            "Pea",
        ),
        missing("nth", "expect: { role: listitem, nth: 2 }", "listitem"),
        missing(
            "exact",
            "expect: { role: button, name: all, exact: true }",
            "all",
        ),
        missing("by-text", "hover: { by_text: Pea }", "Pea"),
        missing("placeholder", "scroll: { placeholder: Pea }", "Pea"),
        missing(
            "test-id",
            "drag: { test_id: all, to: { test_id: al } }",
            "al",
        ),
        missing(
            "upload",
            "upload: { label: Photo, files: photo.txt }",
            "Photo",
        ),
        case(
            "closed",
            "<button onclick=\"window.open('/popup.html')\">Go</button>",
            &["click: { role: button }", "expect: { by_text: Pay }"],
        )
        .fails("mismatch", "popup.html"),
    ]);
    project.judge("", &cases);
}

#[test]
fn headers_and_credentials_go_to_the_scenarios_own_sites_only() {
    let other = Backend::serving("");
    let own = Backend::serving(&format!(
        "fetch('{}/other', {{ mode: 'no-cors' }})",
        other.url
    ));
    let keys = format!(
        "site: {}\nsnapshot: false\nrequest_headers: {{ x-preview: open }}\ncredentials: {{ username: user, password: word }}",
        own.url
    );
    Project::new()
        .scenario(
            "test",
            &keys,
            "/",
            &["expect: { request: { url: '*/other' } }"],
        )
        .run("run")
        .exits(0);
    assert_holds(
        &own.awaits("GET / ").to_lowercase(),
        &["x-preview: open", "authorization: basic"],
    );
    assert_lacks(
        &other.awaits("/other").to_lowercase(),
        &["x-preview", "authorization"],
    );
}

#[test]
fn a_page_gets_permissions_a_place_and_repeatable_chance() {
    let locate = "tool('t', () => new Promise((resolve, reject) => navigator.geolocation.getCurrentPosition(({ coords }) => resolve(coords.latitude), () => reject(Error('denied')), { timeout: 2000 })))";
    let draws = [
        "open: /placed.html",
        "eval: '[Math.random(), crypto.randomUUID()]'",
    ];
    let report = judge(&[
        case("placed", locate, &["call: { tool: t, result: 38.7 }"])
            .with("permissions: [geolocation]\ngeolocation: { latitude: 38.7, longitude: -9.1 }"),
        case("denied", locate, &["call: { tool: t }"])
            .with("permissions: [notifications]")
            .fails("call-failed", "denied"),
        case("seeded", "", &draws).with("seed: 4"),
        case("same", "", &draws).with("seed: 4"),
        case("other", "", &draws).with("seed: 5"),
    ]);
    let drawn = |name| &runs_of(&report, name)[0]["steps"][2]["result"];
    assert_eq!(drawn("seeded"), drawn("same"));
    assert_ne!(drawn("seeded"), drawn("other"));
}

#[test]
fn a_scenario_owns_the_state_of_its_backend() {
    let backend = Backend::new(|path, stream| {
        respond(
            stream,
            if path == "/missing" {
                "404 Not Found"
            } else {
                "200 OK"
            },
            r#"{"rows": 2}"#,
        )
    });
    let project = Project::new();
    let config = format!(
        "site: {}\nbefore_each: [{{ http: {{ method: POST, url: /reset }} }}]\nsetup: [{{ open: /login }}]",
        backend.url
    );
    project.write("webmcp-kit.yaml", config).judge(
        "",
        &[
            case(
                "stored",
                "",
                &[
                    "http: { url: '/rows?run={{run.id}}', result: { rows: 2 } }",
                    "http: { url: /missing, status: 404 }",
                ],
            ),
            case("wrong", "", &["http: { url: /rows, result: { rows: 3 } }"])
                .with("setup: []")
                .fails("mismatch", "replaces the config's"),
        ],
    );
    let firsts: Vec<String> = backend
        .heard()
        .iter()
        .filter_map(|head| Some(head.split(' ').nth(1)?.into()))
        .filter(|path: &String| path == "/reset" || path.ends_with(".html"))
        .collect();
    assert_eq!(
        firsts,
        ["/reset", "/stored.html", "/reset", "/wrong.html"],
        "the runs must not overlap"
    );
}

#[test]
fn a_thing_is_written_once() {
    let project = Project::new();
    project.page("index", LIST).write(
        "steps/count.yaml",
        "- expect: { role: listitem, has_text: '{{vars.seed}}', count: '{{vars.rows}}' }\n",
    );
    project.scenario(
        "test",
        "vars: { rows: 1 }\neach: [{ seed: Kale }, { seed: Pea, rows: 0 }]",
        "/",
        &["include: ../steps/count.yaml"],
    );
    project.run("run --update").exits(0);
    assert_eq!(
        project.files("snapshots"),
        ["test@nativo.row-1.snap", "test@nativo.row-2.snap"]
    );
    project
        .edit("scenarios/test.yaml", "rows: 0", "rows: 2")
        .run(&format!("run --row 2 {SHORTLY}"))
        .exits(1)
        .says(&["steps/count.yaml:1", "--row 2"]);
    project
        .write("steps/count.yaml", "- press: Tab\n- include: count.yaml\n")
        .run("run")
        .exits(2)
        .says(&["steps/count.yaml:2"]);
}

#[test]
fn paths_that_must_be_alike_show_their_difference() {
    let project = Project::new();
    let paths = "paths: { alike: true, tool: [{ call: { tool: t } }], screen: [{ click: { test_id: all } }] }";
    project.scenario("test", "snapshot: false", "/", &[paths]);
    let setting =
        |text: &str| format!("{LIST}<script>tool('t', () => said.value = '{text}', acts)</script>");
    project.page("index", &setting("all")).run("run").exits(0);
    project
        .page("index", &setting("none"))
        .run("run --html report.html")
        .exits(1)
        .says(&["none", "all"]);
}

#[test]
fn a_form_that_comes_back_with_errors_is_no_success() {
    let form = r#"<form toolname="join" tooldescription="Joins the club." toolautosubmit action="/again.html"><input name="email" toolparamdescription="The address."><button>Join</button></form>"#;
    let project = Project::new();
    project.page(
        "again",
        &form
            .replace(
                "<button>",
                "<p role=alert>That address is taken</p><button>",
            )
            .replace("<input", "<input aria-invalid=true"),
    );
    let report = project.judge(
        "",
        &[case(
            "join",
            form,
            &["call: { tool: join, args: { email: a } }"],
        )],
    );
    assert_holds(
        &flattened(&report["findings"]),
        &["error-as-success", "That address is taken"],
    );
}
