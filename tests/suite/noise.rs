//! A snapshot hides what two runs showed to vary, and a second run is made only where it is safe.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::*;

const SNAPSHOT: &str = "snapshots/test@nativo.snap";

fn with_effects(project: &Project, keys: &str) {
    project.scenario(
        "test",
        &format!("effects: behaviour\n{keys}"),
        "/",
        &["call: { tool: t }"],
    );
}

#[test]
fn a_placeholder_is_narrow_and_one_typed_by_hand_outlives_an_update() {
    let project = Project::new();
    project.page(
        "index",
        "tool('t', () => ({ id: crypto.randomUUID(), sku: 'SKU-1041', shelf: 'A4', left: 417 }))",
    );
    with_effects(&project, "");
    project.run("run --update").exits(0);
    assert_holds(
        &project.read(SNAPSHOT),
        &[r#"{"id": "<word>", "left": 417, "shelf": "A4", "sku": "SKU-1041"}"#],
    );

    project
        .edit(SNAPSHOT, "A4", "<word>")
        .edit("site/index.html", "417", "471");
    project
        .run("run")
        .exits(1)
        .says(&["`t`: `left` is 471, and was 417"]);
    project.run("run --update").exits(0);
    project
        .edit("site/index.html", "A4", "B9")
        .run("run")
        .exits(0);
    project
        .edit("site/index.html", "1041", "2077")
        .run("run")
        .exits(1)
        .says(&["2077"]);
}

#[test]
fn a_run_that_acted_on_a_server_is_not_made_twice_without_a_reset() {
    let orders = AtomicUsize::new(100);
    let server = Backend::new(move |path, stream| {
        let body = match path {
            "/order" => format!(r#"{{"order": {}}}"#, orders.fetch_add(1, Ordering::SeqCst)),
            _ => page(
                "tool('t', async () => (await fetch('/order', { method: 'POST' })).json(), acts)",
            ),
        };
        respond(stream, "200 OK", &body);
    });
    let project = Project::new();
    let scenario = |keys: &str| {
        let text = format!(
            "site: {}\neffects: behaviour\n{keys}\nsteps: [open: /, call: {{ tool: t }}]",
            server.url
        );
        project.write("scenarios/test.yaml", text)
    };
    scenario("").run("run --update").exits(0);
    project
        .run("run")
        .exits(1)
        .says(&["`order` is 101, and was 100", r#"made_up: ["$.order"]"#]);

    scenario("before_each: [http: /reset]")
        .run("run --update")
        .exits(0);
    assert_holds(&project.read(SNAPSHOT), &[r#"{"order": "<number>"}"#]);
    project.run("run").exits(0);
}

#[test]
fn a_date_may_follow_the_clock_until_it_has_been_seen_to_stay() {
    let day = |days: i64| {
        (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24 * days))
            .strftime("%Y-%m-%d")
            .to_string()
    };
    let project = Project::new();
    let answering = |days: i64| {
        project.page(
            "index",
            &format!("tool('t', () => ({{ due: '{}' }}))", day(days)),
        )
    };
    with_effects(&project, "");
    project.write(".webmcp-kit/.gitignore", "*\n");
    answering(-33).run("run --update").exits(0);
    // As if it had been recorded 40 days ago, a week before the date.
    project.edit(
        SNAPSHOT,
        &format!("time: {}", day(0)),
        &format!("time: {}", day(-40)),
    );

    answering(7).run("run").exits(0);
    answering(8)
        .run("run")
        .exits(1)
        .says(&["the transcript differs"]);
    answering(-33).run("run").exits(0);
    answering(7)
        .run("run")
        .exits(1)
        .says(&["`due`", "run --update"]);
}

#[test]
fn a_stored_timestamp_may_move_to_another_key_only_if_the_page_never_reads_it() {
    let project = Project::new();
    project.page(
        "index",
        "localStorage.getItem('dismissed');
        tool('t', () => {
          sessionStorage.setItem('lastActive', Date.now());
          localStorage.setItem('dismissed', Date.now());
          sessionStorage.savedAt = Date.now();
          return 'Done.';
        }, acts)",
    );
    with_effects(&project, "");
    project.run("run --update").exits(0);
    project
        .edit("site/index.html", "lastActive", "seenAt")
        .run("run")
        .exits(0);
    project
        .edit("site/index.html", "savedAt", "savdAt")
        .run("run")
        .exits(1)
        .says(&[r#"sessionStorage "savdAt""#]);
    project.edit("site/index.html", "savdAt", "savedAt");
    project
        .edit(
            "site/index.html",
            "setItem('dismissed'",
            "setItem('dismised'",
        )
        .run("run")
        .exits(1)
        .says(&[r#"localStorage "dismised""#]);
}

#[test]
fn a_path_of_redact_reaches_json_that_follows_prose() {
    let project = Project::new();
    project.page(
        "index",
        r#"tool('t', () => ({ content: [{ type: 'text', text: 'Created {"id":"abc-123","left":4}' }] }))"#,
    );
    with_effects(&project, "redact: [$.id]");
    project.run("run --update").exits(0);
    assert_holds(&project.read(SNAPSHOT), &[r#""left": 4"#]);
    assert_lacks(&project.read(SNAPSHOT), &["abc-123"]);
}

#[test]
fn a_grid_with_one_card_left_is_no_card_like_the_grid_beside_it() {
    let project = Project::new();
    project.page(
        "index",
        r#"<main><div class="grid"><div class="hero"><h2>Fjord House</h2><p>Our best</p><p>With a jetty</p></div></div>
        <div class="grid" id="grid"></div></main><script>
        const card = name => `<div class="card"><h3>${name}</h3><p>Sleeps four</p></div>`;
        const draw = names => (grid.innerHTML = names.map(card).join(''));
        draw(['Birch Lodge', 'Pine Hut', 'Moor Barn']);
        tool('t', () => (draw(['Pine Hut']), { left: ['Pine Hut'] }), acts);
        </script>"#,
    );
    with_effects(&project, "");
    project.run("run --update").exits(0);
    project
        .edit("site/index.html", r#""grid" id"#, r#""cards" id"#)
        .run("run")
        .exits(0);
    project
        .edit(
            "site/index.html",
            "draw(['Pine Hut'])",
            "draw(['Moor Barn'])",
        )
        .run("run")
        .exits(1)
        .says(&["Pine Hut"]);
}
