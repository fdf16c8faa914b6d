//! A browser that dies, or a signal, in the middle of a long command.

use crate::support::*;

/// Its tool answers `answers` times, and then hangs.
fn hanging_after(answers: usize) -> Backend {
    let (front, calls) = (
        page(
            "<button>Go</button><script>tool('count', async () => ({ status: (await fetch('/count')).status }))</script>",
        ),
        std::sync::atomic::AtomicUsize::new(0),
    );
    Backend::new(move |request, stream| {
        if request == "/count" && calls.fetch_add(1, std::sync::atomic::Ordering::SeqCst) == answers
        {
            return hang(stream);
        }
        respond(stream, "200 OK", &front);
    })
}

fn awaits_calls(site: &Backend, count: usize) {
    (0..count).for_each(|_| _ = site.awaits("GET /count"));
}

#[test]
fn a_browser_that_dies_is_exit_3_in_every_command() {
    for (command, answers) in [("explore", 0), ("check --call-read-only", 0), ("mutate", 1)] {
        let (site, project) = (hanging_after(answers), Project::new());
        project
            .write("webmcp-kit.yaml", format!("site: {}", site.url))
            .write(
                "scenarios/a.yaml",
                "snapshot: false\nsteps: [open: /, call: { tool: count }]",
            );
        let running = project.start(&format!("{command} --timeout 60s"));
        awaits_calls(&site, answers + 1);
        project.kill_browsers();
        running.end().exits(3).says(&["the browser died"]);
    }
}

#[test]
fn a_second_init_finishes_what_a_signal_stopped() {
    let (site, project) = (hanging_after(1), Project::new());
    let command = format!("init {} --explore --timeout 60s", site.url);
    let running = project.start(&command);
    awaits_calls(&site, 2);
    running.stop(Signal::TERM).exits(143);
    project.run(&command).exits(0).says(&["1 verified"]);
    project.run("run --min-verified 100 --timeout 30s").exits(0);
}
