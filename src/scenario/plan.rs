//! Scenarios with their defaults applied, and the runs that they make.

use std::{fmt, path::PathBuf, rc::Rc, time::Duration};

use jiff::Timestamp;
use url::Url;

use super::{entry::AgentGoal, environment::Environment, format::EffectsMode};
use crate::{
    driver::WriteGuard,
    inputs::SampleValues,
    matcher::Matcher,
    model::{
        BridgeKind, FileLine, Mode, PageError, PathKind, RuleSetting, RunOutcome, SiteSource,
        SiteSources,
    },
    secrets::{Redaction, Secret},
    steps::{Open, Purpose, Step},
    syntax::Variables,
    trace::MadeUp,
};

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// One step opens a page, one leaves it, and one comes back.
const STEPS_TO_GO_BACK: usize = 3;

/// What a run does at one point of its plan.
#[derive(Debug, Clone)]
pub enum Task {
    Step(Step),
    Agent(AgentGoal),
    /// Gives the page the persona's session, after signing in if that has not been done.
    SignIn,
    /// A `paths` block begins. Neither this nor its end shows as a step.
    BeginPaths {
        alike: bool,
    },
    EndPaths {
        alike: bool,
    },
}

/// A task, and where it was written.
#[derive(Debug, Clone)]
pub struct PlannedStep {
    pub task: Task,
    /// Steps that a command makes up have no place.
    pub place: Option<FileLine>,
    /// The folder of the file that holds it.
    pub folder: PathBuf,
    /// It comes from `before_each` or `setup`.
    pub setup: bool,
    /// A command sets this on the steps that it makes up.
    pub guard: Option<WriteGuard>,
}

impl PlannedStep {
    pub fn new(step: impl Into<Step>) -> Self {
        Self {
            task: Task::Step(step.into()),
            place: None,
            folder: PathBuf::new(),
            setup: false,
            guard: None,
        }
    }

    pub fn open(url: &str) -> Self {
        Self::new(Open::new(url))
    }

    /// Whether it could change the page or the server.
    pub fn may_act(&self) -> bool {
        match &self.task {
            Task::Step(step) => step.kind().purpose() == Purpose::Acts,
            Task::Agent(_) => true,
            Task::SignIn | Task::BeginPaths { .. } | Task::EndPaths { .. } => false,
        }
    }

    pub fn step(&self) -> Option<&Step> {
        if let Task::Step(step) = &self.task {
            Some(step)
        } else {
            None
        }
    }
}

/// A scenario file, or one row of its `each`.
#[derive(Debug, Clone)]
pub struct Scenario {
    /// The file, as the user would type it.
    pub file: String,
    pub name: Option<String>,
    /// Counted from 1.
    pub row: Option<usize>,
    pub persona: Option<Persona>,
    pub sites: SiteSources,
    pub modes: Vec<Mode>,
    /// The steps of each path, the set-up first. Without `paths` there is one entry.
    pub paths: Vec<(Option<PathKind>, Vec<PlannedStep>)>,
    pub snapshot: Option<SnapshotName>,
    pub timeout: Duration,
    /// `None` leaves it to the steps whether other runs may overlap this one.
    pub serial: Option<bool>,
    /// It has `before_each` steps, which are taken to reset the server.
    pub resets: bool,
    pub effects: EffectsMode,
    pub made_up: Vec<MadeUp>,
    pub covers: Option<String>,
    pub ignore_effects: Vec<String>,
    pub redactions: Vec<Redaction>,
    pub ignore_errors: Vec<Matcher>,
    pub rules: Vec<RuleSetting>,
    /// Its `env` and `vars`. The rest is known only when a run starts.
    pub variables: Variables,
    pub environment: Environment,
    /// Its `setup` takes the place of one in the config.
    pub replaces_setup: bool,
    /// The keys of the config that its site does not get.
    pub withheld: Vec<Withheld>,
    /// Its own file, and the others that it was made from.
    pub inputs: Vec<PathBuf>,
}

/// A key of the config that is not sent to a site, since the config was written for another.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Withheld(pub &'static str);

impl fmt::Display for Withheld {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let flag = match self.0 {
            "before_each" => "--consent",
            "personas" => "--as NAME",
            _ => "--allow-host HOST",
        };
        write!(out, "`{}` (needs {flag})", self.0)
    }
}

/// A kind of user.
#[derive(Debug, Clone)]
pub struct Persona {
    pub name: String,
    /// The steps that sign in. One that has only cookies or a storage state has none.
    pub sign_in: Vec<PlannedStep>,
    /// The scenario names it, so its snapshots do too.
    pub is_named: bool,
}

/// Where a scenario's snapshots are kept.
#[derive(Debug, Clone)]
pub struct SnapshotName {
    /// The snapshot's path, up to the `@`.
    pub stem: PathBuf,
    /// The scenario's path from the project's root.
    pub source: String,
    pub root: PathBuf,
}

impl Scenario {
    /// The steps of `before_each` and `setup`.
    pub fn setup(&self) -> Vec<PlannedStep> {
        self.paths
            .iter()
            .take(1)
            .flat_map(|(_, steps)| steps)
            .filter(|step| step.setup)
            .cloned()
            .collect()
    }

    /// Its set-up, followed by `steps`.
    pub fn with_steps(&self, steps: impl IntoIterator<Item = PlannedStep>) -> Self {
        Self {
            paths: vec![(None, self.setup().into_iter().chain(steps).collect())],
            ..self.clone()
        }
    }

    /// For a scenario whose real path means nothing to the user.
    pub fn rename(&mut self, file: String) {
        for place in self
            .paths
            .iter_mut()
            .flat_map(|(_, steps)| steps)
            .filter_map(|step| step.place.as_mut())
        {
            place.file.clone_from(&file);
        }
        self.file = file;
    }

    /// Whether it uses what the headless shell lacks: the back/forward cache, or permissions.
    ///
    /// A page may also go back by itself. Its run is then made again on a full browser, and that is not
    /// safe on a server that nothing resets. So there, steps that could go back get one from the start.
    pub fn needs_full_browser(&self) -> bool {
        let could_go_back = |steps: &[PlannedStep]| {
            steps
                .iter()
                .filter(|step| !step.setup && step.may_act())
                .count()
                >= STEPS_TO_GO_BACK
        };
        let goes_back = |step: &PlannedStep| step.step().is_some_and(|step| step.key() == "back");
        self.environment.wants_full_browser
            || !self.environment.permissions.is_empty()
            || self.paths.iter().any(|(_, steps)| {
                steps.iter().any(goes_back) || (self.keeps_state() && could_go_back(steps))
            })
    }

    /// Whether each run starts from what the last one left on a server.
    pub fn keeps_state(&self) -> bool {
        self.uses_server() && !self.resets
    }

    /// It makes up dates around the day that the page believes it is.
    pub fn sample_values(&self, seed: u32) -> SampleValues {
        SampleValues {
            seed,
            now: self.clock_start().unwrap_or_else(Timestamp::now),
        }
    }

    /// What the page's clock reads as a run begins, unless it is the real one.
    pub fn clock_start(&self) -> Option<Timestamp> {
        Timestamp::from_millisecond(self.environment.observer.clock?.milliseconds).ok()
    }

    pub fn records_effects(&self) -> bool {
        self.effects == EffectsMode::Behaviour
    }

    pub fn persona_name(&self) -> Option<String> {
        self.persona.as_ref().map(|persona| persona.name.clone())
    }

    pub fn makes_several_runs(&self) -> bool {
        self.row.is_some() || self.modes.len() > 1 || self.paths.len() > 1
    }

    pub fn uses_server(&self) -> bool {
        self.shared_servers().next().is_some()
    }

    /// The sites whose state outlives a run: dev servers and deployments.
    pub fn shared_servers(&self) -> impl Iterator<Item = &SiteSource> {
        self.sites
            .values()
            .filter(|site| !matches!(site, SiteSource::Folder(_)))
    }

    pub fn ignores(&self, PageError { message, stack, .. }: &PageError) -> bool {
        let names_script = |ignored: &str| {
            stack
                .first()
                .is_some_and(|source| source.url.contains(ignored))
        };
        self.ignore_errors.iter().any(|ignored| {
            ignored.matches_error(message) || ignored.as_text().is_some_and(names_script)
        })
    }

    /// What must never be shown, each with the words that stand for it.
    pub fn secrets(&self) -> Vec<Secret> {
        let mut secrets = Vec::new();
        for (name, value) in &self.variables.env {
            secrets.push(Secret::of_variable(name, value));
            secrets.extend(
                Url::parse(value)
                    .ok()
                    .and_then(|url| Secret::password_of(&url)),
            );
        }
        for site in self.shared_servers() {
            if let SiteSource::Url(url) | SiteSource::Command { url, .. } = site {
                secrets.extend(Secret::all_in(url));
            }
        }
        secrets.extend(self.environment.secrets(&self.variables, &[]));
        secrets
    }
}

/// One scenario in one mode and by one path, which gets a browser context of its own.
#[derive(Clone)]
pub struct PlannedRun {
    pub scenario: Rc<Scenario>,
    pub mode: Mode,
    pub path: Option<PathKind>,
}

impl PlannedRun {
    /// With the API off, only the screen is left.
    pub fn all_of(scenario: &Rc<Scenario>) -> Vec<Self> {
        let mut runs = Vec::new();
        for mode in scenario.modes.iter().copied() {
            for (path, _) in &scenario.paths {
                if mode != Mode::Off || path.is_none_or(|path| path == PathKind::Screen) {
                    runs.push(Self {
                        scenario: scenario.clone(),
                        mode,
                        path: *path,
                    });
                }
            }
        }
        runs
    }

    pub fn steps(&self) -> &[PlannedStep] {
        self.scenario
            .paths
            .iter()
            .find(|(path, _)| *path == self.path)
            .map_or(&[], |(_, steps)| steps)
    }

    pub fn compares_paths(&self) -> bool {
        self.steps()
            .iter()
            .any(|step| matches!(step.task, Task::EndPaths { alike: true }))
    }

    pub fn snapshot_path(&self, bridge: Option<BridgeKind>) -> Option<PathBuf> {
        let mut file = self
            .scenario
            .snapshot
            .as_ref()?
            .stem
            .clone()
            .into_os_string();
        let path = self.path.map(|path| format!("-{path}")).unwrap_or_default();
        let row = self
            .scenario
            .row
            .map(|row| format!(".row-{row}"))
            .unwrap_or_default();
        let bridge = bridge
            .map(|bridge| format!(".{}", bridge.id()))
            .unwrap_or_default();
        let persona = self
            .scenario
            .persona
            .as_ref()
            .filter(|persona| persona.is_named)
            .map(|persona| format!(".as-{}", persona.name))
            .unwrap_or_default();
        file.push(format!("@{}{path}{row}{persona}{bridge}.snap", self.mode));
        Some(file.into())
    }

    /// Its outcome before it has run.
    pub fn outcome(&self) -> RunOutcome {
        let scenario = &self.scenario;
        RunOutcome {
            name: scenario.name.clone(),
            row: scenario.row,
            persona: scenario.persona_name(),
            ..RunOutcome::skipped(scenario.file.clone(), self.mode, self.path)
        }
    }
}
