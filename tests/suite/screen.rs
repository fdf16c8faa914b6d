//! The steps that act and look as a person would.

use crate::support::*;

const OUT: &str = r#"<p id="out" role="status">idle</p>"#;
const CLICK: &str = "click: { role: button, name: save }";
const SAVED: &str = "expect: { role: status, text: saved }";

fn button(attributes: &str, rest: &str) -> String {
    format!(
        r#"{OUT}<button id="b" {attributes} onclick="out.textContent = event.isTrusted ? 'saved' : 'faked'">Save</button>{rest}"#
    )
}

#[test]
fn a_click_is_real_and_waits_until_a_person_could_make_it() {
    let cover = r#"<div id="veil" style="position: fixed; inset: 0"></div>"#;
    let later = |change: &str| format!("<script>setTimeout(() => {change}, 1300)</script>");
    judge(&[
        case("real", &button("", ""), &[CLICK, SAVED]).with("modes: [nativo, sem]"),
        case(
            "below",
            &button(r#"style="margin-top: 300vh""#, ""),
            &[CLICK, SAVED],
        ),
        case(
            "enabled-later",
            &button("disabled", &later("b.disabled = false")),
            &[CLICK, SAVED],
        ),
        case(
            "uncovered-later",
            &button("", &format!("{cover}{}", later("veil.remove()"))),
            &[CLICK, SAVED],
        ),
        case(
            "exact-wins",
            &button("", "<button>Save all</button>"),
            &[CLICK, SAVED],
        ),
        case(
            "accents",
            "<button>Hor\u{E1}rios</button>",
            &["click: { role: button, name: Hora\u{301}rios }"],
        ),
        case("disabled", &button("disabled", ""), &[CLICK]).fails("mismatch", "is disabled"),
        case("covered", &button("", cover), &[CLICK])
            .fails("mismatch", "covered by <div id=\"veil\">"),
        case("hidden", &button("hidden", ""), &["click: { css: button }"])
            .fails("mismatch", "is not visible"),
        case("twice", &button("", "<button>Save</button>"), &[CLICK])
            .fails("mismatch", "matches 2 elements"),
        case("near", "<button>Safe</button>", &[CLICK])
            .fails("mismatch", "near matches: button \"Safe\""),
    ]);
}

#[test]
fn fields_take_real_input_in_frames_and_shadow_roots() {
    let fields = r#"<form onsubmit="event.preventDefault(); out.textContent = [...new FormData(this).values()].join()">
        <label>Name <input name="n" value="old"></label><label>Size <select name="s"><option value="s">Small<option value="l">Large</select></label>
        <label><input type="checkbox" name="g"> Gift</label><label><input type="checkbox" name="w" checked> Wrap</label><button>Go</button></form>"#;
    let fields = format!("{OUT}{fields}");
    let steps = |frame: &str| {
        [
            format!("fill: {{ label: Name, value: Zoë {frame} }}"),
            format!("select: {{ label: Size, value: Large {frame} }}"),
            format!("check: {{ label: Gift {frame} }}"),
            format!("check: {{ label: Wrap, value: false {frame} }}"),
            format!("press: {{ label: Name, value: Enter {frame} }}"),
            format!("expect: {{ css: '#out', text: 'Zoë,l,on' {frame} }}"),
        ]
    };
    let (on_top, in_frame) = (steps(""), steps(", frame: { url: /top.html }"));
    let shadow = format!(
        r#"<div><template shadowrootmode="open">{}</template></div>"#,
        fields.replace("out.", "this.previousSibling.")
    );
    judge(&[
        case("top", &fields, &on_top.each_ref().map(String::as_str)),
        case("shadow", &shadow, &on_top.each_ref().map(String::as_str)),
        case(
            "same-origin",
            "embed('/top.html')",
            &in_frame.each_ref().map(String::as_str),
        ),
        case(
            "cross-site",
            "embed(elsewhere + '/top.html')",
            &in_frame.each_ref().map(String::as_str),
        ),
        case(
            "no-option",
            &fields,
            &["select: { label: Size, value: Huge }"],
        )
        .fails("mismatch", "only \"Small\", \"Large\""),
        case(
            "stuck",
            r#"<input type="checkbox" onclick="return false">"#,
            &["check: { role: checkbox }"],
        )
        .fails("mismatch", "did not change"),
        case(
            "read-only",
            "<input readonly>",
            &["fill: { role: textbox, value: a }"],
        )
        .fails("mismatch", "is read-only"),
    ]);
}

#[test]
fn each_expectation_holds_and_fails() {
    let shop = r#"<ul><li>kale<li>leek</ul><input id="q" value="3" data-unit="kg" style="color: red"><p id="secret" hidden>gone</p>"#;
    let wrong = |name, step, words| case(name, shop, &[step]).fails("mismatch", words);
    judge(&[
        case(
            "right",
            shop,
            &[
                "expect: { role: listitem, count: 2 }",
                "expect: { role: list, text: { $pattern: '^kale leek$' } }",
                "expect: { css: '#q', value: 3, attribute: { data-unit: kg }, style: { color: 'rgb(255, 0, 0)' }, visible: true }",
                "expect: { css: '#secret', visible: false }",
                "expect: { url: /right.html }",
                "eval: { js: '(a, b) => a + b', args: [1, 2], result: 3 }",
            ],
        ),
        wrong(
            "count",
            "expect: { role: listitem, count: 3 }",
            "another number",
        ),
        wrong("text", "expect: { role: list, text: kale }", "kale leek"),
        wrong(
            "hidden-text",
            "expect: { css: '#secret', text: gone }",
            "is hidden",
        ),
        wrong("value", "expect: { css: '#q', value: 4 }", "the value"),
        wrong(
            "attribute",
            "expect: { css: '#q', attribute: { data-unit: lb } }",
            "data-unit",
        ),
        wrong(
            "visible",
            "expect: { css: '#q', visible: false }",
            "`visible`",
        ),
        wrong("url", "expect: { url: /other.html }", "another URL"),
        wrong(
            "frame",
            "expect: { frame: { url: /other.html }, css: p }",
            "no frame matches",
        ),
        wrong(
            "eval",
            "eval: { js: q.value, result: '4' }",
            "another result",
        ),
        case("eval-throws", shop, &["eval: missing()"])
            .fails("page-error", "missing is not defined"),
        case(
            "comes-late",
            "setTimeout(() => document.body.append(document.createElement('hr')), 300)",
            &["expect: { css: hr, count: 0 }"],
        )
        .fails("mismatch", "another number"),
    ]);
}
