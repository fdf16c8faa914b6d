//! What a command works with. It outlives the command, so an interrupted one still ends in order.

use std::{
    cell::{Cell, RefCell},
    fs,
    io::Write,
    path::Path,
    rc::Rc,
};

use super::{
    arguments::{Format, Options},
    terminal::Terminal,
};
use crate::{
    browser::{self, LaunchOptions, Reach},
    model::*,
    report::{self, Lines},
    run::{Harness, Judging, run_all},
    scenario::{PlannedRun, Project},
    system::{cannot_write, write_atomically},
};

pub struct Session {
    pub options: Options,
    pub report: RefCell<Report>,
    pub terminal: Terminal,
    /// Whether the findings and the tally are printed at the end.
    pub summarises: Cell<bool>,
    /// The command printed a file of its own, so no report follows it.
    printed_file: Cell<bool>,
    harness: RefCell<Option<Rc<Harness>>>,
}

impl Session {
    pub fn new(command: &str, options: Options) -> Self {
        Self {
            terminal: Terminal::new(options.format == Format::Json),
            options,
            report: RefCell::new(Report::new(command)),
            summarises: Cell::new(false),
            printed_file: Cell::new(false),
            harness: RefCell::default(),
        }
    }

    pub fn project(&self) -> Fallible<Project> {
        let mut project = Project::discover()?;
        project.timeout = self.options.timeout;
        Ok(project)
    }

    pub fn launch_options(&self, reach: Reach) -> Fallible<LaunchOptions> {
        let Options { browser, browser_arg, headed, no_sandbox, .. } = &self.options;
        Ok(LaunchOptions {
            executable: browser::find(browser.as_deref())?,
            headed: *headed,
            no_sandbox: *no_sandbox,
            extra: browser_arg.clone(),
            reach,
        })
    }

    /// Keeps the running browsers, unless these sites need other hosts.
    pub async fn harness<'a>(&self, sites: impl IntoIterator<Item = &'a SiteSource>) -> Fallible<Rc<Harness>> {
        let reach = Reach::new(self.options.offline, sites);
        if let Some(harness) = self.harness.borrow().clone().filter(|harness| harness.launch.reach.covers(&reach)) {
            return Ok(harness);
        }
        self.stop_harness().await;
        let bridge = self.options.is_bridged().then(|| self.options.bridge()).transpose()?;
        let harness = Rc::new(Harness::new(self.launch_options(reach)?, bridge));
        self.harness.replace(Some(harness.clone()));
        Ok(harness)
    }

    pub fn refuse_bridge(&self) -> Fallible {
        let command = &self.report.borrow().command;
        match self.options.is_bridged() {
            true => Err(Failure::input(format!("`{command}` needs the built-in driver"))
                .with_help("leave out --via playwright-mcp")),
            false => Ok(()),
        }
    }

    pub fn judging(&self) -> Judging {
        Judging {
            screenshots: self.options.html.is_some()
                || self.options.json.is_some()
                || self.options.format == Format::Json,
            ..Judging::default()
        }
    }

    pub async fn carry_out(&self, runs: &[PlannedRun], judging: &Judging) -> Fallible {
        let harness = self.harness(runs.iter().flat_map(|run| run.scenario.sites.values())).await?;
        run_all(&harness, runs, judging, self.options.jobs(), &self.report, &self.terminal).await;
        self.take_stock();
        Ok(())
    }

    /// Spends idle time on the slow part of these runs: their fresh contexts.
    pub async fn prepare(&self, runs: &[PlannedRun]) {
        let harness = self.harness.borrow().clone();
        if let Some(harness) = harness {
            harness.prepare(&runs[..runs.len().min(self.options.jobs())]).await;
        }
    }

    pub fn answer(&self, key: &str, value: impl serde::Serialize) {
        self.report.borrow_mut().answer.insert(key.into(), serde_json::json!(value));
    }

    pub fn print_file(&self, content: &[u8]) -> Fallible {
        self.printed_file.set(true);
        match std::io::stdout().write_all(content) {
            Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
                Err(cannot_write(Path::new("the output"), &error))
            }
            _ => Ok(()),
        }
    }

    fn take_stock(&self) {
        self.terminal.clear_progress();
        let mut report = self.report.borrow_mut();
        if let Some(harness) = &*self.harness.borrow() {
            (report.browser, report.bridge) = harness.versions();
        }
        report.conclude();
    }

    /// It is kept until it has stopped, since a signal may come meanwhile.
    async fn stop_harness(&self) {
        let harness = self.harness.borrow().clone();
        if let Some(harness) = harness {
            harness.stop().await;
        }
        self.harness.take();
    }

    /// Stops everything, publishes the report, and gives the exit code.
    pub async fn close(&self, result: Fallible, signalled: Option<u8>) -> u8 {
        self.report.borrow_mut().error = result.err();
        self.take_stock();
        self.stop_harness().await;
        if let Some(code) = signalled {
            let mut report = self.report.borrow_mut();
            report.exit_code = code;
            report.notes.push("stopped by a signal; what had not ended is missing or skipped".into());
        }
        self.publish()
    }

    pub fn publish(&self) -> u8 {
        let mut report = self.report.borrow_mut();
        let mut errors: Vec<Failure> = report.error.iter().cloned().collect();
        for failure in self.write_files(&report) {
            report.error.get_or_insert(failure.clone());
            errors.push(failure);
        }
        report.conclude();
        if self.summarises.get() && (report.error.is_none() || !report.runs.is_empty()) {
            self.terminal.print(|lines| {
                lines.remarks(&report);
                lines.summary(&report);
            });
        }
        let printed = match self.options.format {
            _ if self.printed_file.get() => Ok(()),
            Format::Json => self.print_file(report::pretty_json(&*report).as_bytes()),
            Format::Github => self.print_file(report::github::annotations(&report).as_bytes()),
            Format::Human => Ok(()),
        };
        self.printed_file.set(false);
        let mut lines = Lines::default();
        errors.iter().chain(printed.as_ref().err()).for_each(|error| lines.failure(0, error));
        lines.write_to(std::io::stderr());
        report.exit_code.max(printed.map_or(exit::COULD_NOT_RUN, |()| exit::HELD))
    }

    /// One file that cannot be written does not cost the others.
    fn write_files(&self, report: &Report) -> Vec<Failure> {
        let Options { json, junit, html, sarif, format, .. } = &self.options;
        type Render = fn(&Report) -> String;
        let renderers: [(_, Render); 4] = [
            (json, report::pretty_json),
            (junit, report::junit::render),
            (html, report::html::render),
            (sarif, report::sarif::render),
        ];
        let files = renderers
            .into_iter()
            .filter_map(|(path, render)| Some(write_atomically(path.as_ref()?, render(report).as_bytes())));
        let summary = std::env::var_os("GITHUB_STEP_SUMMARY")
            .filter(|path| *format == Format::Github && !path.is_empty())
            .map(|path| {
                let file = fs::File::options().create(true).append(true).open(&path);
                file.and_then(|mut file| file.write_all(report::github::summary(report).as_bytes()))
                    .map_err(|error| cannot_write(path.as_ref(), &error))
            });
        files.chain(summary).filter_map(Result::err).collect()
    }
}
