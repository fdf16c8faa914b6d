//! `run --watch`.

use crate::support::*;

#[test]
fn a_change_reruns_what_it_affects_in_the_same_browser() {
    let project = Project::new();
    project.write("webmcp-kit.yaml", "site: site\nsnapshot: false").write("site/a.js", "tool('t', () => 'one')");
    project.page("a", "<script src='/a.js'></script>").scenario(
        "a",
        "",
        "/a.html",
        &["call: { tool: t, result: one }"],
    );
    project.page("b", "tool('t')").scenario("b", "", "/b.html", &[]);
    let browsers = || -> Vec<u32> {
        let processes = project.processes().into_iter();
        processes.filter(|process| process.command.contains("--type=zygote")).map(|process| process.id).collect()
    };
    // Saved as editors do, so that no half-written file is ever seen.
    let save = |file: &str, old: &str, new: &str| {
        project.write(".draft", project.read(file).replace(old, new));
        std::fs::rename(project.path(".draft"), project.path(file)).unwrap();
    };
    let mut watching = project.start("run --watch");
    assert_holds(&watching.until("watching"), &["2 passed"]);
    let first = browsers();

    save("site/a.js", "one", "two");
    assert_holds(&watching.until("watching"), &["changed: site/a.js", "FAIL scenarios/a.yaml", "1 run: 1 failed"]);
    save("scenarios/a.yaml", "call", "cal");
    watching.until("watching");
    save("scenarios/a.yaml", "cal: { tool: t, result: one", "call: { tool: t, result: two");
    assert_holds(&watching.until("watching"), &["PASS scenarios/a.yaml", "1 run: 1 passed"]);
    save("webmcp-kit.yaml", "false", "off");
    assert_holds(&watching.until("watching"), &["2 passed"]);
    assert!(browsers().contains(&first[0]));
    watching.stop(Signal::INT).exits(130).says(&["did you mean `call`"]);
}

#[test]
fn a_page_that_was_opened_ahead_is_fresh_and_has_the_new_settings() {
    let visit =
        "eval: { js: '[localStorage.n = Number(localStorage.n ?? 0) + 1, navigator.language]', result: [1, en-US] }";
    let project = Project::new();
    project.page("index", "tool('t')").scenario("test", "snapshot: false\nlocale: en-US", "/", &[visit]);
    let mut watching = project.start("run --watch");
    assert_holds(&watching.until("watching"), &["1 passed"]);
    for locale in ["en-US", "en-US", "pt-BR"] {
        project.write(".draft", project.read("scenarios/test.yaml").replace("en-US", locale));
        std::fs::rename(project.path(".draft"), project.path("scenarios/test.yaml")).unwrap();
        assert_holds(&watching.until("watching"), &["1 passed"]);
    }
    watching.stop(Signal::INT).exits(130);
}
