//! What a command works with. It outlives the command, so an interrupted one still ends in order.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    rc::Rc,
};

use heck::ToShoutySnakeCase;
use serde_json::{Value, json};

use super::{
    log::Log,
    options::{Format, Options},
    report_files::append_github_summary,
    terminal::Terminal,
};
use crate::{
    browser::{
        HostPolicy, LaunchOptions, {self},
    },
    consent::Consent,
    model::{Event, EventSink, Failure, Fallible, Report, exit, text, web_url},
    report,
    run::{Collector, Harness, RunOptions, RunResult, run_all},
    scenario::{PlannedRun, Project, Scenario, Target},
    secrets::{Masked, Secret, SecretStore, tokens_in_address},
    system::{Jobs, print},
};

/// The options, the report and the browsers of one command. Every event is masked as it arrives.
pub struct Session {
    pub secrets: SecretStore,
    pub options: Options,
    pub terminal: Terminal,
    pub consent: Consent,
    /// The variables that stand for the tokens in the target's address.
    address_tokens: RefCell<BTreeMap<String, String>>,
    log: Log,
    /// Whether the findings and the tally are printed at the end.
    pub summarises: Cell<bool>,
    command: String,
    collector: RefCell<Collector>,
    /// The command printed a file of its own, so no report follows it.
    printed_file: Cell<bool>,
    harness: RefCell<Option<Rc<Harness>>>,
}

impl EventSink for Session {
    fn emit(&self, event: Event) {
        let event = self.secrets.mask(event);
        self.terminal.show(&event);
        self.collector.borrow_mut().apply(event.into_inner());
    }
}

impl Session {
    pub fn new(command: &str, options: Options, consent: Consent) -> Self {
        let secrets = SecretStore::default();
        Self {
            consent: Consent {
                personas: options.personas.clone(),
                ..consent
            },
            address_tokens: RefCell::default(),
            terminal: Terminal::new(
                options.format == Format::Json,
                options.verbose == 0,
                secrets.clone(),
            ),
            log: Log::start(options.verbose, secrets.clone()),
            secrets,
            options,
            summarises: Cell::new(false),
            command: command.into(),
            collector: RefCell::new(Collector::new(command)),
            printed_file: Cell::new(false),
            harness: RefCell::default(),
        }
    }

    /// The report as it stands. It is masked again, since a later run may have found more secrets.
    pub fn report(&self) -> Masked<Report> {
        if let Some(harness) = &*self.harness.borrow() {
            self.tell_of_browsers(harness);
        }
        self.secrets.mask(self.collector.borrow().report())
    }

    fn tell_of_browsers(&self, harness: &Harness) {
        self.emit(harness.versions());
        harness
            .fallback
            .notes()
            .into_iter()
            .for_each(|note| self.note(note));
    }

    /// Ends every run with `FailureKind::Stopped`. `code` is the signal's exit code.
    pub fn interrupt(&self, code: u8) {
        self.emit(Event::Signalled(code));
        self.harness
            .borrow()
            .iter()
            .for_each(|harness| harness.interrupt());
    }

    pub fn begin_new_report(&self) {
        self.collector.replace(Collector::new(&self.command));
    }

    pub fn project(&self) -> Fallible<Project> {
        let mut project = Project::discover()?;
        project.timeout = self.options.timeout;
        project.consent = self.consent.clone();
        project.env = self.address_tokens.borrow().clone();
        project.personas().validate()?;
        Ok(project)
    }

    /// For a command that writes scenarios, which must open the target as this command does.
    ///
    /// A token in the address becomes a variable, so that no file holds it. A site that may not get all of
    /// the config is refused, since `run` would send it all.
    pub fn project_to_write_for(&self, target: &Target) -> Fallible<Project> {
        let address =
            web_url(&target.page).map_or(format!("http://site{}", target.page), String::from);
        for (parameter, token) in tokens_in_address(&address) {
            let variable = format!("SITE_{}", parameter.to_shouty_snake_case());
            self.secrets.add([Secret::of_variable(&variable, &token)]);
            self.note(format!(
                "the `{parameter}` of the address was left out of the files; \
                 set the variable {variable} to it before `webmcp-kit run`"
            ));
            self.address_tokens.borrow_mut().insert(variable, token);
        }
        let project = self.project()?;
        let withheld = project.scenario_for(target)?.withheld;
        if withheld.is_empty() {
            return Ok(project);
        }
        Err(Failure::input(format!(
            "{} is not the config's site, and scenarios for it would send it the config's {}",
            target.written,
            text::list(withheld.iter().map(ToString::to_string))
        ))
        .with_help("make it the config's `site`, add these flags, or work in another folder"))
    }

    /// The target's scenario for each persona that may sign in there.
    pub fn scenarios_for(&self, project: &Project, target: &Target) -> Fallible<Vec<Scenario>> {
        let scenarios = project.scenarios_for(target)?;
        self.tell_what_is_withheld(&scenarios[0]);
        Ok(scenarios)
    }

    /// It is told at once, since it may be why the site then does not open.
    pub fn tell_what_is_withheld(&self, scenario: &Scenario) {
        if scenario.withheld.is_empty() {
            return;
        }
        let keys = text::list(scenario.withheld.iter().map(ToString::to_string));
        let note = format!(
            "{} is not the config's site, so it does not get the config's {keys}",
            scenario.file
        );
        if self.terminal.is_silent() {
            self.note(note);
        } else {
            self.terminal
                .print_error(|lines| lines.line(0, format!("note: {note}")));
        }
    }

    pub fn launch_options(&self, hosts: HostPolicy) -> Fallible<LaunchOptions> {
        let Options {
            browser,
            browser_arg,
            headed,
            no_sandbox,
            ..
        } = &self.options;
        Ok(LaunchOptions {
            executables: browser::find(browser.as_deref())?,
            headed: *headed,
            no_sandbox: *no_sandbox,
            extra: browser_arg.clone(),
            hosts,
        })
    }

    /// Keeps the running browsers, unless these scenarios need other hosts.
    pub async fn harness(&self, scenarios: &[&Scenario]) -> Fallible<Rc<Harness>> {
        self.secrets
            .add(scenarios.iter().flat_map(|scenario| scenario.secrets()));
        let hosts = HostPolicy::new(
            self.options.offline,
            scenarios
                .iter()
                .flat_map(|scenario| scenario.sites.values()),
        );
        let running = self.harness.borrow().clone();
        if let Some(harness) = running.filter(|harness| harness.launch.hosts.covers(&hosts)) {
            // A dev server that failed to start gets another try, since its files may have been
            // fixed.
            harness.sites.forget_failures().await;
            harness.scripts.forget();
            return Ok(harness);
        }
        self.stop_harness().await;
        let bridge = self
            .options
            .bridge_kind()
            .map(|kind| self.options.bridge(kind))
            .transpose()?;
        let harness = Rc::new(Harness::new(
            self.launch_options(hosts)?,
            bridge,
            self.secrets.clone(),
            self.consent.clone(),
            Jobs {
                limit: self.options.jobs(),
                waiting: self.options.jobs.is_none().then(Default::default),
            },
        ));
        self.harness.replace(Some(harness.clone()));
        Ok(harness)
    }

    pub async fn harness_for(&self, runs: &[PlannedRun]) -> Fallible<Rc<Harness>> {
        self.harness(&runs.iter().map(|run| &*run.scenario).collect::<Vec<_>>())
            .await
    }

    pub fn refuse_bridge(&self) -> Fallible {
        match self.options.bridge_kind() {
            Some(kind) => Err(Failure::input(format!(
                "`{}` needs the built-in driver",
                self.command
            ))
            .with_help(format!("leave out --via {}", kind.id()))),
            None => Ok(()),
        }
    }

    pub fn run_options(&self) -> RunOptions {
        let files = &self.options.report_files;
        RunOptions {
            screenshots: files.includes("html")
                || files.includes("json")
                || self.options.format == Format::Json,
            ..RunOptions::default()
        }
    }

    pub async fn execute(
        &self,
        runs: &[PlannedRun],
        options: &RunOptions,
    ) -> Fallible<Vec<(usize, RunResult)>> {
        let harness = self.harness_for(runs).await?;
        let results = run_all(&harness, runs, options, self).await;
        self.terminal.finish();
        Ok(results)
    }

    /// Carries out runs as the gate does: each gets its line, and the report gets their coverage.
    pub async fn gate(&self, runs: &[PlannedRun], options: &RunOptions) -> Fallible {
        self.summarises.set(true);
        self.terminal.lists_runs.set(true);
        let results = self.execute(runs, options).await?;
        self.emit(Event::Covered(
            results
                .into_iter()
                .flat_map(|(_, result)| result.coverage)
                .collect(),
        ));
        Ok(())
    }

    /// Spends idle time on the slow part of these runs: their fresh contexts.
    pub async fn prepare(&self, runs: &[PlannedRun]) {
        let harness = self.harness.borrow().clone();
        if let Some(harness) = harness {
            harness
                .prepare(&runs[..runs.len().min(self.options.jobs())])
                .await;
        }
    }

    pub fn answer(&self, key: &'static str, value: impl serde::Serialize) {
        self.emit(Event::Answer(key, json!(value)));
    }

    pub fn note(&self, note: impl Into<String>) {
        self.emit(Event::Note(note.into()));
    }

    /// Prints a document that takes the place of the report.
    pub fn print_file(&self, content: &Masked<String>) -> Fallible {
        self.printed_file.set(true);
        print(content)
    }

    pub fn print_json(&self, value: Value) -> Fallible {
        self.print_file(&self.secrets.mask(value).render(report::pretty_json))
    }

    /// It is kept until it has stopped, since a signal may come meanwhile.
    async fn stop_harness(&self) {
        let harness = self.harness.borrow().clone();
        if let Some(harness) = harness {
            self.tell_of_browsers(&harness);
            harness.stop().await;
        }
        self.harness.take();
    }

    /// Stops everything, publishes the report, and gives the exit code.
    pub async fn close(&self) -> u8 {
        self.terminal.finish();
        self.stop_harness().await;
        self.publish()
    }

    pub fn publish(&self) -> u8 {
        self.log.write_held_lines();
        let report = self.report();
        let mut errors: Vec<Failure> = report.error.iter().cloned().collect();
        for failure in self.write_files(&report) {
            self.emit(Event::Failed(failure.clone()));
            errors.push(failure);
        }
        let report = self.report();
        if self.summarises.get() && (report.error.is_none() || !report.runs.is_empty()) {
            self.terminal.print(|lines| {
                lines.remarks(&report);
                lines.summary(&report);
            });
        }
        let printed = match self.options.format {
            _ if self.printed_file.get() => Ok(()),
            Format::Json => self.print_file(&report.render(report::pretty_json)),
            Format::Github => self.print_file(&report.render(report::github::annotations)),
            Format::Human => Ok(()),
        };
        self.printed_file.set(false);
        errors.extend(printed.clone().err());
        self.terminal
            .print_error(|lines| errors.iter().for_each(|error| lines.failure(0, error)));
        report
            .exit_code
            .max(printed.map_or(exit::COULD_NOT_RUN, |()| exit::PASSED))
    }

    fn write_files(&self, report: &Masked<Report>) -> Vec<Failure> {
        let mut failures = self.options.report_files.write(report);
        if self.options.format == Format::Github {
            failures.extend(append_github_summary(report).err());
        }
        failures
    }
}
