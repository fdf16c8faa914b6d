//! The gate that `init --explore` writes.

use crate::{explore::NOTES, support::*};

#[test]
fn the_written_gate_is_steady_and_catches_a_tool_that_only_claims() {
    let project = Project::new();
    project
        .page("index", NOTES)
        .run("init site --explore --consent --timeout 30s")
        .exits(0)
        .never_says(&["no snapshot"]);
    assert_holds(
        &project.read("scenarios/remove_note-acts-refuses.yaml"),
        &[
            "add_note",
            "{{saved.call_the_supplier_id}}",
            "behaviour",
            "allow_hosts",
        ],
    );
    project.run("run --timeout 30s").exits(0);
    project
        .edit("site/index.html", "note.'); draw();", "note.');")
        .run("run --timeout 30s")
        .exits(1)
        .says(&["`remove_note` no longer removes", "Call the supplier"]);
}

#[test]
fn a_secret_that_a_tool_gives_away_reaches_no_file() {
    let project = Project::new();
    project.page("index", "tool('account', () => ({ name: 'Test', password: 'plum-tree-4821', token: 'eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiI3In0.c2lnbmVkLWZvci10ZXN0cw' }))");
    let output = project
        .run("init site --explore --json report.json")
        .exits(0)
        .says(&["secret-in-result"])
        .output();
    let files: String = project
        .files("")
        .iter()
        .filter(|file| !file.starts_with("site/"))
        .map(|file| project.read(file))
        .collect();
    assert_lacks(&(output + &files), &["plum-tree", "eyJzdWIi"]);
}

const TRAY: &str = r#"<style>button { transition: 0.2s } button:hover { background: red }</style><p id="width">1</p><div id="tray"></div>
<form toolname="order" tooldescription="Orders a tray."><select name="soil" toolparamdescription="The soil."><option>loam<option>peat</select><button>Order</button></form>
<dialog></dialog><script>
const number = { type: 'integer', description: 'A number.' }, takes = properties => ({ ...acts, inputSchema: { type: 'object', properties } });
const dialog = document.querySelector('dialog');
tool('sow', ({ depth = 1 }) => (tray.insertAdjacentHTML('beforeend', `<div style="top: ${depth}px"><b>seed</b></div>`), 'Sown.'), takes({ depth: number }));
tool('resize', ({ cells, plants }) => (width.textContent = cells ?? plants * 2, 'Resized.'), takes({ cells: number, plants: number }));
tool('clear', () => (tray.replaceChildren(), localStorage.cleared = 'yes', 'Cleared.'), acts);
tool('label', () => (document.body.insertAdjacentHTML('beforeend', '<i>label</i>'.repeat(30) + '<i>last</i>'), 'Labelled.'), acts);
document.forms[0].onsubmit = event => {
  event.preventDefault();
  dialog.textContent = event.target.soil.value;
  dialog.showModal();
  event.respondWith(Promise.resolve('Ordered.'));
};
</script>"#;

#[test]
fn each_call_is_made_where_a_bug_in_it_would_show() {
    let project = Project::new();
    project
        .page("index", TRAY)
        .run("init site --explore --consent --timeout 30s")
        .exits(0)
        .never_says(&["no snapshot", ".todo"]);
    project.run("run --timeout 30s").exits(0);
    for (tool, healthy, broken) in [
        ("sow", "${depth}px", "1px"),
        ("resize", "plants * 2", "1"),
        ("clear", "tray.replaceChildren(), ", ""),
        ("label", "<i>last</i>", "<i>lost</i>"),
        ("order", "event.target.soil.value", "'loam'"),
    ] {
        project
            .page("index", &TRAY.replace(healthy, broken))
            .run(&format!("run --filter {tool}- --timeout 30s"))
            .exits(1)
            .says(&["the transcript differs"]);
    }
}

#[test]
fn a_tool_that_never_succeeds_is_held_to_its_refusals_until_the_config_has_an_example() {
    let (project, server) = (
        Project::new(),
        Backend::new(|request, stream| {
            respond(
                stream,
                "200 OK",
                &if request == "/" {
                    page(
                        "<button>Go</button><script>tool('hours', () => ({ opens: 9 })); tool('redeem', async ({ code }) => { const off = await (await fetch(`/v?${code}`)).text(); if (!off) throw Error('No such voucher.'); return { off }; }, { inputSchema: { type: 'object', required: ['code'], properties: { code: { type: 'string', description: 'A voucher.' } } } })</script>",
                    )
                } else {
                    "10".repeat(request.contains("SPRING-10").into())
                },
            )
        }),
    );
    let config = format!("site: {}\ntimeout: 30s\n", server.url);
    project
        .write("webmcp-kit.yaml", &config)
        .run("init --explore")
        .exits(0)
        .says(&[
            "`redeem` never succeeded, so its scenario holds only refusals",
            "redeem-refuses.yaml",
            "examples: { redeem: [{ code:",
            "2 of 2 tools called, 1 verified, 1 partly verified (redeem)",
        ]);
    project
        .run("run --min-verified 100")
        .exits(1)
        .says(&["50% of the tools were verified", "redeem"]);
    let before = project.files("scenarios");
    project
        .write(
            "webmcp-kit.yaml",
            config + "examples: { redeem: [{ code: SPRING-10 }] }",
        )
        .run("init --explore --only redeem")
        .exits(0);
    assert_eq!(project.files("scenarios").len(), before.len());
    assert_holds(
        &project.read("scenarios/redeem-answers-refuses.yaml"),
        &["SPRING-10"],
    );
    project.run("run --min-verified 100").exits(0);
}
