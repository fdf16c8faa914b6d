//! No command loses, or writes over, what a person wrote.

use crate::support::*;

#[test]
fn only_replaces_what_init_wrote_and_nobody_edited() {
    let project = Project::new();
    project
        .page("index", "tool('a', () => 1); tool('b', () => 1); // more")
        .run("init site --explore --timeout 30s")
        .exits(0);
    project
        .scenario(
            "mine",
            "covers: a\nsnapshot: false",
            "/",
            &["call: { tool: a }"],
        )
        .edit("scenarios/b-answers.yaml", "steps:", "# Keep this.\nsteps:")
        .write(
            "scenarios/a-answers.yaml",
            project
                .read("scenarios/a-answers.yaml")
                .replace('\n', "\r\n"),
        )
        .edit("site/index.html", "() => 1)", "() => 2)")
        .edit("site/index.html", "// more", "tool('c')");
    let kept = || ["mine", "b-answers"].map(|name| project.read(&format!("scenarios/{name}.yaml")));
    let before = kept();
    project
        .run("init --explore --only a --only b --only c --timeout 30s")
        .exits(0)
        .says(&[
            "scenarios/mine.yaml was kept",
            "scenarios/b-answers.yaml was kept",
        ]);
    assert_eq!(kept(), before);
    project.run("run --min-verified 100 --timeout 30s").exits(0);

    project
        .edit("site/index.html", "tool('c')", "tool('d')")
        .run("init --explore --only d --timeout 30s")
        .exits(0);
    project
        .run("run --filter index-tools --timeout 30s")
        .exits(1)
        .says(&["tool removed: c"]);
}

#[test]
fn a_second_init_adds_the_rights_and_leaves_yml_files_alone() {
    let project = Project::new();
    let persona = |name| format!("{name}: {{ cookies: [{{ name: role, value: {name} }}] }}");
    project
        .page("index", "<p>Open</p><script>tool('close', () => { if (!document.cookie.includes('admin')) throw Error('No.'); return document.querySelector('p').textContent = 'Closed' }, acts)</script>")
        .write("webmcp-kit.yaml", format!("site: site\npersonas: {{ {}, {} }}", persona("admin"), persona("viewer")))
        .write("scenarios/closing.yml", "covers: close\nas: admin\nsnapshot: false\nsteps: [open: /, call: { tool: close }]")
        .write("scenarios/admin-index-tools.yml", "as: admin\nsnapshot: false\nsteps: [open: /]")
        .run("init --explore --consent --timeout 30s")
        .exits(0);
    assert_eq!(
        project.files("scenarios"),
        [
            "admin-index-tools.yml",
            "closing.yml",
            "index-without-api.yaml",
            "viewer-index-tools.yaml",
            "viewer-may-not-call-close.yaml"
        ]
    );
    project.run("run --timeout 30s").exits(0);
}

#[test]
fn accept_takes_no_proposal_that_a_later_run_has_overtaken() {
    let project = Project::with("tool('t', () => 'one')", &["call: { tool: t }"]);
    project.run("run --update").exits(0);
    project
        .edit("site/index.html", "'one'", "'two'")
        .run("run")
        .exits(1)
        .says(&["two"]);
    project
        .edit("site/index.html", "'two'", "'one'")
        .shell("CI=true \"$KIT\" run --offline")
        .exits(0);
    project
        .run("accept")
        .exits(0)
        .says(&["0 snapshots accepted"]);
}

#[test]
fn update_writes_no_snapshot_of_paths_that_are_not_alike() {
    let project = Project::with(
        "<button onclick='said.textContent = 1'>Go</button><p id=said></p><script>tool('t', () => said.textContent = 2, acts)</script>",
        &["paths: { alike: true, tool: [call: { tool: t }], screen: [click: { role: button }] }"],
    );
    project
        .run("run --update --timeout 30s")
        .exits(1)
        .says(&["no snapshot was written"]);
    assert_eq!(project.files("snapshots"), [""; 0]);
}
