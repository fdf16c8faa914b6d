//! A machine that lacks a browser, kills things, or will not be written to.

use crate::{sites::with_dev_server, support::*};

fn real_browser() -> String {
    Project::new().report("doctor", 0)["executable"]
        .as_str()
        .unwrap()
        .into()
}

/// Three runs, of which the second hangs in a call once it has told `backend`.
fn with_a_hanging_run(project: &Project) -> Backend {
    let backend = Backend::serving("tool('t', () => { fetch('/called'); return never(); })");
    for (name, url) in [("a", "/"), ("b", &backend.url), ("c", "/")] {
        project.scenario(
            name,
            "snapshot: false\ntimeout: 5m",
            url,
            &["call: { tool: t }"],
        );
    }
    backend
}

#[test]
fn no_browser_or_one_without_webmcp_exits_3() {
    let project = Project::with("tool('t')", &[]);
    project
        .run("run --browser /no/chromium")
        .exits(3)
        .says(&["--browser names /no/chromium", "apt-get install chromium"]);
    let bare = "env -u WEBMCP_KIT_BROWSER -u CHROME -u PLAYWRIGHT_BROWSERS_PATH -u PUPPETEER_CACHE_DIR HOME=\"$PWD\" PATH=/nowhere";
    project
        .shell(&format!("{bare} CHROME=/no/chrome \"$KIT\" doctor"))
        .exits(3)
        .says(&["CHROME names /no/chrome"]);
    project
        .shell(&format!("{bare} \"$KIT\" origens"))
        .exits(3)
        .says(&["no Chromium or Chrome was found", "install"]);
    project.script(
        ".cache/ms-playwright/chromium-1200/chrome-linux/chrome",
        "echo cannot load libnss >&2",
    );
    project
        .shell(&format!("{bare} \"$KIT\" origens"))
        .exits(3)
        .says(&["chromium-1200", "did not start", "cannot load libnss"]);
    project.script(
        "old",
        &format!("exec '{}' \"$@\" --enable-features=", real_browser()),
    );
    project
        .run("run --browser ./old")
        .exits(3)
        .says(&["this browser has no WebMCP", "Chromium 150 or later"]);
    project.script(
        "forced",
        &format!(
            "exec '{}' \"$@\" --disable-features= --enable-features=WebMCP",
            real_browser()
        ),
    );
    project
        .run("consumir sem --browser ./forced")
        .exits(3)
        .says(&["still on in mode `sem`"]);
}

#[test]
fn a_killed_browser_is_reported_and_restarted_and_no_call_is_replayed() {
    let project = Project::new();
    let backend = with_a_hanging_run(project.page("index", "tool('t')"));
    let running = project.start("run --jobs 1 --format json");
    backend.awaits("/called");
    project.kill_browsers();
    let report = running.end().exits(3).json();
    assert_eq!(
        each(&report["runs"], "status"),
        ["passed", "failed", "passed"]
    );
    assert_eq!(report["runs"][1]["failure"]["kind"], "browser-lost");
    assert_lacks(&backend.heard().concat(), &["GET /called"]);
}

#[test]
fn a_signal_writes_the_partial_reports_and_stops_everything() {
    for (signal, exit_code) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let project = Project::new();
        with_dev_server(&project);
        let backend = with_a_hanging_run(&project);
        let running = project.start("run --jobs 1 --format json --junit r.xml --html r.html");
        backend.awaits("/called");
        let report = running.stop(signal).exits(exit_code).json();
        assert_eq!(
            each(&report["runs"], "status"),
            ["passed", "skipped", "skipped"]
        );
        assert_holds(&project.read("r.xml"), &["tests=\"3\""]);
        assert_holds(&project.read("r.html"), &["1 passed, 2 skipped"]);
    }
}

#[test]
fn a_signal_while_the_browser_starts_leaves_nothing() {
    let project = Project::with("tool('t')", &[]);
    // Like Chromium, it makes a temporary file, and has a helper in a session of its own that
    // outlives it a little.
    let helper =
        r#"touch started; cat; seq 200 | xargs -I{} mkdir -p "$BREAKPAD_DUMP_LOCATION/{}""#;
    project.script(
        "starting",
        &format!("mktemp; tail -f /dev/null | setsid sh -c '{helper}'"),
    );
    let running = project.start("run --browser ./starting");
    assert!(eventually(|| project.path("started").exists()));
    running.stop(Signal::TERM).exits(143);
    assert!(project.processes().is_empty(), "{:?}", project.processes());
    assert!(
        project.temporary_files().is_empty(),
        "{:?}",
        project.temporary_files()
    );
}

#[test]
fn a_signal_while_the_browser_is_being_stopped_leaves_nothing() {
    let project = Project::with("tool('t')", &[]);
    // It hangs up, and so is killed. Its helper outlives it a little, and signals the harness
    // halfway.
    let writes = r#"seq 100 | xargs -I{} mkdir -p "$BREAKPAD_DUMP_LOCATION/{}""#;
    let hang_up = "3<&- 4>&-";
    let helper = format!("exec {hang_up}; cat; {writes}; kill $0; {writes}");
    project.script(
        "failing",
        &format!(
            "tail -f /dev/null {hang_up} | setsid sh -c '{helper}' $PPID & exec {hang_up}; wait"
        ),
    );
    project.run("run --browser ./failing").exits(143);
    assert!(project.processes().is_empty(), "{:?}", project.processes());
    assert!(
        project.temporary_files().is_empty(),
        "{:?}",
        project.temporary_files()
    );
}

#[test]
fn the_socket_is_removed_when_the_temporary_folder_has_a_long_path() {
    let project = Project::with("tool('t')", &[]);
    let padding = "x".repeat(
        50_usize
            .saturating_sub(project.temporary.path().as_os_str().len())
            .max(1),
    );
    let long = project.temporary.path().join(&padding);
    std::fs::create_dir(&long).unwrap();
    project
        .shell(&format!(
            "TMPDIR=$TMPDIR/{padding} \"$KIT\" run --offline --update"
        ))
        .exits(0);
    let left: Vec<_> = std::fs::read_dir(&long)
        .unwrap()
        .flatten()
        .filter(|entry| entry.path().is_dir())
        .collect();
    assert!(left.is_empty(), "{left:?}");
    std::fs::remove_dir_all(long).unwrap();
}

#[test]
fn after_sigkill_nothing_survives_and_the_next_run_sweeps_only_the_stale_profile() {
    let project = Project::new();
    with_dev_server(&project);
    let backend = with_a_hanging_run(&project);
    let killed = project.start("run --jobs 1");
    backend.awaits("/called");
    killed.stop(Signal::KILL).exits(-9);
    assert!(
        eventually(|| project.processes().is_empty()),
        "{:?}",
        project.processes()
    );
    let stale = project.temporary_files();
    assert!(!stale.is_empty());

    let bystander = project.temporary.path().join("webmcp-kit-notes");
    std::fs::create_dir(&bystander).unwrap();
    let living = project.start("run --jobs 1");
    backend.awaits("/called");
    let in_use: Vec<_> = project
        .temporary_files()
        .into_iter()
        .filter(|path| !stale.contains(path))
        .collect();
    project.run("run scenarios/a.yaml").exits(0);
    assert!(stale.iter().all(|path| !path.exists()), "{stale:?}");
    assert!(in_use.iter().all(|path| path.exists()));
    living.stop(Signal::TERM).exits(143);
    std::fs::remove_dir(bystander).unwrap();
}

#[test]
fn two_runs_at_once_do_not_disturb_each_other() {
    let project = Project::with("tool('t')", &["tools"]);
    let both = [(); 2].map(|()| project.start("run --update --junit r.xml --timeout 30s"));
    for running in both {
        running.end().exits(0);
    }
    project.run("run").exits(0);
    assert_eq!(project.files("snapshots"), ["test@nativo.snap"]);
}

#[test]
fn a_write_that_fails_is_a_clear_error_and_leaves_the_old_file_whole() {
    let project = Project::with("tool('t', () => 'short')", &["call: { tool: t }"]);
    project.run("run --update --html r.html").exits(0);
    let read_both = || {
        [
            project.read("snapshots/test@nativo.snap"),
            project.read("r.html"),
        ]
    };
    let before = read_both();
    project.edit("site/index.html", "'short'", "'long '.repeat(2000)");
    // A limit on file size fails a write halfway, as a full disk does.
    project.script(
        "browser",
        &format!("ulimit -S -f unlimited; exec '{}' \"$@\"", real_browser()),
    );
    let full = project
        .shell("trap '' XFSZ; ulimit -S -f 4; exec \"$KIT\" run --offline --update --html r.html --browser ./browser");
    full.exits(3).says(&[
        "cannot write snapshots/test@nativo.snap",
        "cannot write r.html",
        "free space",
    ]);
    assert_eq!(read_both(), before);
    assert_eq!(project.files("snapshots"), ["test@nativo.snap"]);

    // Root writes anywhere, unless it gives that power up.
    let as_anyone = if rustix::process::geteuid().is_root() {
        "setpriv --bounding-set=-dac_override"
    } else {
        ""
    };
    let read_only = project.shell(&format!(
        "chmod a-w snapshots; {as_anyone} \"$KIT\" run --offline --update; code=$?; chmod u+w snapshots; exit $code"
    ));
    read_only.exits(3).says(&[
        "cannot write snapshots/test@nativo.snap",
        "Permission denied",
    ]);
    assert_eq!(read_both(), before);
}

#[test]
fn a_long_temporary_folder_works() {
    let project = Project::new();
    project.page("index", "tool('t')");
    let folder = "a".repeat(100);
    project
        .shell(&format!(
            "mkdir {folder} && TMPDIR=$PWD/{folder} \"$KIT\" tools site --offline"
        ))
        .exits(0)
        .says(&["webmcp_t"]);
}

#[test]
fn a_browser_is_found_through_the_variables_that_runners_set() {
    let project = Project::new();
    project.script("runner/chrome", "exit 1").script(
        "cache/ms-playwright/chromium-1/chrome-linux64/chrome",
        "exit 1",
    );
    doctor(&project, "CHROME_BIN=$PWD/runner/chrome", "")
        .exits(3)
        .says(&["runner/chrome did not start"]);
    doctor(&project, "PATH=/nowhere XDG_CACHE_HOME=$PWD/cache", "")
        .exits(3)
        .says(&["cache/ms-playwright"]);
}

/// Sees only the browsers that `variables` lead to, and those on `PATH`.
fn doctor(project: &Project, variables: &str, flags: &str) -> Ended {
    let others = "CHROME CHROME_BIN WEBMCP_KIT_BROWSER PLAYWRIGHT_BROWSERS_PATH PUPPETEER_CACHE_DIR XDG_CACHE_HOME";
    project.shell(&format!(
        "unset {others}; HOME=$PWD {variables} \"$KIT\" doctor --offline {flags}"
    ))
}

/// A script that starts the real browser, wherever `PATH` leads.
fn stand_in() -> String {
    format!(
        "PATH='{}' exec '{}' \"$@\"",
        std::env::var("PATH").unwrap(),
        real_browser()
    )
}

#[test]
fn a_browser_whose_sandbox_fails_is_passed_over_and_the_sandbox_stays_on() {
    let project = Project::new();
    let denied = "echo \"$@\" >> starts; echo 'FATAL: No usable sandbox! AppArmor restricts user namespaces' >&2; exit 1";
    project
        .script("download/chrome-headless-shell", denied)
        .script("image/chrome", &stand_in());
    let shell = "PATH=/nowhere WEBMCP_KIT_BROWSER=$PWD/download/chrome-headless-shell";
    let both = format!("{shell} CHROME_BIN=$PWD/image/chrome");
    doctor(&project, &both, "").exits(0).says(&[
        "image/chrome\n",
        "chrome-headless-shell was passed over, since its sandbox cannot start",
    ]);
    doctor(&project, shell, "")
        .exits(3)
        .says(&["No usable sandbox", "--no-sandbox"]);
    doctor(&project, &both, "--browser download/chrome-headless-shell")
        .exits(3)
        .says(&["No usable sandbox"]);
    assert_eq!(
        project.read("starts").contains("--no-sandbox"),
        rustix::process::geteuid().is_root()
    );
    project
        .page("index", "tool('t')")
        .run("check site --no-sandbox")
        .exits(0)
        .says(&["no sandbox"]);
}

#[test]
fn an_old_browser_in_one_cache_does_not_hide_a_good_one_in_another() {
    let project = Project::new();
    // It answers the first command, which asks for its version.
    let old = r#"printf '{"id":1,"result":{"protocolVersion":"1.3","product":"Chrome/140.0.1.2","revision":"","userAgent":"","jsVersion":""}}\0' >&4; exec /bin/cat <&3 >/dev/null"#;
    project.script(
        ".cache/ms-playwright/chromium-1187/chrome-linux/chrome",
        &format!("/usr/bin/head -c 1 <&3 >/dev/null; {old}"),
    );
    project.script(
        ".cache/puppeteer/chrome/linux-156.0.1.2/chrome-linux64/chrome",
        &stand_in(),
    );
    doctor(&project, "PATH=/nowhere", "")
        .exits(0)
        .says(&["chrome-linux64/chrome\n", "it is older than Chromium 150"]);
}
