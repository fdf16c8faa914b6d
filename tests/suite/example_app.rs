//! The React and Vite app in `examples/`.

use crate::support::*;

fn seed_shop() -> Project {
    let project = Project::new().env("SHOP_PASSWORD", "open-sesame");
    let app = in_repository("examples/seed-shop");
    project
        .shell(&format!(
            "tar -C '{}' --exclude=node_modules --exclude=dist -c . | tar -x",
            app.display()
        ))
        .exits(0);
    // Vite keeps its cache in node_modules, so each copy has a folder of its own.
    for package in std::fs::read_dir(app.join("node_modules"))
        .expect("`make test` installs it")
        .flatten()
    {
        let name = package.file_name().into_string().unwrap();
        if !name.starts_with(".vite") {
            project.link(&format!("node_modules/{name}"), package.path());
        }
    }
    project
}

fn skip_the_backend(project: &Project) {
    project.edit(
        "src/Shop.jsx",
        "execute: add",
        "execute: order => (setNotice('Added 2 of leek.'), { basket: { [order.seed]: 2 } })",
    );
}

fn assert_only_the_tool_path_fails(project: &Project) {
    let report = project.report("run scenarios/basket.yaml --mode nativo --timeout 15s", 1);
    assert_eq!(each(&report["runs"], "status"), ["failed", "passed"]);
    assert_eq!(
        report["runs"][0]["failure"]["message"],
        "no such request was sent"
    );
}

#[test]
fn it_is_gated_through_its_dev_server() {
    let project = seed_shop();
    project
        .run("run scenarios/basket.yaml")
        .exits(0)
        .says(&["3 passed"])
        .never_says(&["open-sesame", "findings"]);
    skip_the_backend(&project);
    assert_only_the_tool_path_fails(&project);
}

#[test]
fn it_is_gated_from_its_build_and_check_finds_nothing() {
    let project = seed_shop();
    project
        .edit("webmcp-kit.yaml", "npm run dev", "npm run preview")
        .shell("npm run build")
        .exits(0);
    project.run("run").exits(0).says(&["4 passed"]);
    project
        .run("check dist --deny-warnings")
        .exits(0)
        .says(&["  add_to_basket\n"]);
    skip_the_backend(&project);
    project.shell("npm run build").exits(0);
    assert_only_the_tool_path_fails(&project);
}

pub fn issue_desk() -> Project {
    let project = Project::new().env("DESK_PASSWORD", "open-sesame");
    project.copy("examples/issue-desk").link(
        "node_modules",
        in_repository("examples/issue-desk/node_modules"),
    );
    project
}

#[test]
fn the_issue_desk_is_gated_down_to_its_database() {
    let project = issue_desk();
    project
        .run("run --timeout 30s")
        .exits(0)
        .says(&["9 passed"])
        .never_says(&["open-sesame", "findings"]);
    project
        .run("mutate --path tool --timeout 30s")
        .exits(0)
        .says(&["0 survived"]);
    project.edit("store.mjs", "SET state = 'Closed'", "SET state = state");
    project
        .run(&format!(
            "run scenarios/close.yaml --path tool --row 1 {SHORTLY}"
        ))
        .exits(1)
        .says(&["Closed"]);
}
