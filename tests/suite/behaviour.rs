//! `effects: behaviour` and `alike` notice what a call did, and nothing else.

use crate::support::*;

const STUB: &str = "stubs: [{ url: /api/*, method: POST, body: {} }]";
const PAY: &str = "await fetch('/api/pay', { method: 'POST', body: 'total=10' })";
const TABLE: &str =
    "<table><tr><td><th>Mon<th>Tue<tr><th>Kale<td>Due<td>Due<tr><th>Leek<td>Due<td>Due</table>";
const ORDER: &str = "JSON.stringify({ note: 'By the gate. '.repeat(40), total: broken ? 99 : 10 })";

/// Each page, and what its tool does. `broken` is false when the snapshot is made.
fn bugs() -> Vec<(&'static str, String, String)> {
    let large = "<i>.</i>".repeat(4100) + "<p>0</p>";
    [
        ("large-page", &*large, "$('p').textContent = broken ? 99 : 10"),
        ("long-body", "", &format!("await fetch('/api/pay', {{ method: 'POST', body: {ORDER} }})")),
        ("long-value", "", &format!("localStorage.order = {ORDER}")),
        ("sent-twice", "", &format!("{PAY}; if (broken) {PAY}")),
        ("fixed-id", "<p role=status></p>", "$('p').textContent = `Order #${broken ? 5001 : 12} placed`"),
("beside-noise", "<p></p>", "$('p').textContent = `${crypto.randomUUID()}: ${broken ? 99 : 10} left`"),
("tracked", "", "if (!broken) await fetch('/api/track', { method: 'POST' })"),
("other-row", TABLE, "$('table').rows[1 + broken].cells[1].textContent = 'Paid'"),
        ("other-cell", TABLE, "$('table').rows[1].cells[1 + broken].textContent = 'Paid'"),
        ("other-column", "<section aria-label=Open><ul></ul></section><section aria-label=Done><ul></ul></section>", "document.querySelectorAll('ul')[+broken].innerHTML = '<li>Sow kale'"),
        ("link", "<p></p>", "$('p').innerHTML = `<a href=/bills/${broken ? undefined : 7}>Bill</a>`"),
        ("variable", "<style>p { width: var(--done, 0%); height: 9px; background: green }</style><p></p>", "$('p').style.setProperty('--done', broken ? '8%' : '80%')"),
        ("drawing", "<svg><polyline points='0,0 9,9' stroke=red /></svg>", "$('polyline').setAttribute('points', broken ? '0,80 50,0' : '0,0 50,80')"),
        ("generated", "<style>p::after { content: attr(data-count) }</style><p>Basket </p>", "$('p').dataset.count = broken ? 99 : 1"),
    ]
    .map(|(name, content, code)| (name, content.into(), code.into()))
    .into()
}

fn harmless_edits() -> Vec<(&'static str, String, String)> {
    [
        ("wrapper", "<ul><li>Pea</ul>", "$('ul').insertAdjacentHTML('beforeend', broken ? '<li class=new><div><b>Kale</b></div>' : '<li>Kale')"),
        ("random", "<p role=status></p>", "$('p').textContent = `Order #${crypto.getRandomValues(new Uint32Array(1))} placed`"),
("label", "<p>2 this week</p>", "$('p').textContent = broken ? '3 notes for this week' : '3 this week'"),
("storage", "", "localStorage.order = 7; if (broken) sessionStorage.seen = 1"),
("analytics", "", &format!("{PAY}; if (broken) await fetch('/api/e', {{ method: 'POST', body: 'used' }})")),
                ("announcer", "<p role=alert style='position: absolute; width: 1px; height: 1px; overflow: hidden; clip: rect(0 0 0 0)'></p>", "if (broken) $('p').textContent = 'Beds'"),
        ("beacon", "", &format!("{PAY}; if (broken) navigator.sendBeacon('/api/hit')")),
        ("poll", "<script>setInterval(() => fetch('/poll.html'), 300)</script>", "await new Promise(done => setTimeout(done, broken ? 700 : 0))"),
    ]
    .map(|(name, content, code)| (name, content.into(), code.into()))
    .into()
}

#[test]
fn a_snapshot_fails_on_each_bug_and_on_no_harmless_edit() {
    let (project, all) = (Project::new(), [bugs(), harmless_edits()].concat());
    let write_pages = |broken: bool| {
        for (name, content, code) in &all {
            project.page(name, &format!("{content}<script>const broken = {broken}, $ = css => document.querySelector(css); tool('t', async () => {{ {code}; return 'done' }}, acts)</script>"));
            project.scenario(
                name,
                &format!("effects: behaviour\n{STUB}"),
                &format!("/{name}.html"),
                &["call: { tool: t }"],
            );
        }
    };
    write_pages(false);
    project.run("run --update --timeout 30s").exits(0);
    write_pages(true);
    let report = project.report("run --timeout 30s", 1);
    let is_red = |name: &&str| runs_of(&report, name)[0]["failure"]["kind"] == "snapshot";
    let red: Vec<&str> = all.iter().map(|(name, ..)| *name).filter(is_red).collect();
    assert_eq!(red, Vec::from_iter(bugs().iter().map(|(name, ..)| *name)));
    assert_holds(
        &flattened(&runs_of(&report, "other-row")[0]["failure"]),
        &["`t` no longer shows \"Paid\" in \"Kale\""],
    );
}

#[test]
fn paths_are_alike_only_if_they_did_the_same() {
    let project = Project::new();
    let token = "await fetch('/api/pay', { method: 'POST', body: `total=10&csrf_token=${crypto.randomUUID()}` })";
    let cases = [
        ("no-request", PAY, "", false),
        (
            "other-address",
            "history.pushState(null, '', '/orders/7')",
            "history.pushState(null, '', '/orders/undefined')",
            false,
        ),
        (
            "other-value",
            "note.value = 'Sow'",
            "note.value = 'undefined'",
            false,
        ),
        (
            "token-and-read",
            token,
            &format!("await fetch('/no-request.html'); {token}"),
            true,
        ),
    ];
    for (name, by_screen, by_tool, _) in cases {
        project.page(name, &format!("<label>Note <input id=note></label><button id=go>Go</button><p role=status id=said></p><script>const saved = () => said.textContent = 'Saved'; go.onclick = async () => {{ {by_screen}; saved() }}; tool('t', async () => {{ {by_tool}; return saved() }}, acts)</script>"));
        project.scenario(name, &format!("snapshot: false\n{STUB}"), &format!("/{name}.html"), &["paths: { alike: true, tool: [call: { tool: t }], screen: [click: { role: button }] }"]);
    }
    let report = project.report("run --timeout 30s", 1);
    for (name, .., are_alike) in cases {
        assert_eq!(
            runs_of(&report, name)
                .iter()
                .any(|run| run["failure"]["kind"] == "paths-differ"),
            !are_alike,
            "{name}"
        );
    }
}

#[test]
fn steps_do_what_a_person_can_and_no_more() {
    let combobox = "<div id=size role=combobox aria-label=Size aria-controls=sizes tabindex=0 onclick='sizes.hidden = false'>Small</div>
        <ul role=listbox id=sizes hidden onclick='size.textContent = event.target.textContent; hidden = true'><li role=option>Small<li role=option>Large</ul>";
    let slotted = "<div><template shadowrootmode=open><section aria-label=Basket><slot></slot></section></template><button onclick='textContent = `Paid`'>Pay</button></div>";
    let far = "<p draggable=true>Spade</p><div style='height: 3000px'></div><p ondragover='event.preventDefault()' ondrop='textContent = `Packed`'>Crate</p>";
    judge(&[
        case(
            "combobox",
            combobox,
            &[
                "select: { role: combobox, name: Size, value: Large }",
                "expect: { role: combobox, text: Large }",
            ],
        ),
        case(
            "slotted",
            slotted,
            &[
                "click: { role: button, within: { role: region, name: Basket } }",
                "expect: { role: button, name: Paid }",
            ],
        ),
        case(
            "far",
            far,
            &[
                "drag: { by_text: Spade, to: { by_text: Crate } }",
                "expect: { by_text: Packed }",
            ],
        ),
        case(
            "closed",
            "<dialog><label>Photo <input type=file></label></dialog>",
            &["upload: { label: Photo, files: [../site/closed.html] }"],
        )
        .fails("mismatch", ""),
    ]);
}
