//! Tries drafted scenarios on one page, and keeps what they showed.

use std::{
    cell::{Cell, RefCell},
    collections::HashSet,
};

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::{
    invention::Inventor,
    moves::{Move, sequence},
    options::ExploreOptions,
};
use crate::{
    model::{Event, EventSink, Fallible, Finding, Tool, ToolCoverage, text},
    run::{Harness, RunOptions, RunResult, execute},
    scenario::{Draft, Project, path_on_site},
    secrets::Scrubber,
};

/// What is shared by all the pages of one command.
pub struct Expedition<'a> {
    pub harness: &'a Harness,
    /// Its main site is the target.
    pub project: &'a Project,
    pub options: &'a ExploreOptions,
    pub events: &'a dyn EventSink,
    /// The `site:` line of a finding's scenario, unless the config has it.
    pub site_line: Option<String>,
    /// The tools that have been made to succeed on earlier pages.
    pub explored: RefCell<Vec<Tool>>,
    calls: Cell<usize>,
    /// How many tries have ended, and how many have begun.
    progress: Cell<(usize, usize)>,
}

impl<'a> Expedition<'a> {
    pub fn new(
        harness: &'a Harness,
        project: &'a Project,
        options: &'a ExploreOptions,
        events: &'a dyn EventSink,
        site_line: Option<String>,
    ) -> Self {
        Self {
            harness,
            project,
            options,
            events,
            site_line,
            explored: RefCell::default(),
            calls: Cell::default(),
            progress: Cell::default(),
        }
    }

    pub fn has_explored(&self, tool: &Tool) -> bool {
        let is_same = |known: &Tool| known.name == tool.name && known.contract() == tool.contract();
        self.explored.borrow().iter().any(is_same)
    }
}

/// A scenario to try, in parts that can be left out one by one.
#[derive(Clone, Default)]
pub struct Trial {
    pub lead: Vec<Move>,
    pub groups: Vec<Vec<Value>>,
    /// Each group begins on a newly opened page.
    pub reopens: bool,
}

impl Trial {
    pub fn of_steps(lead: &[Move], steps: Vec<Value>) -> Self {
        Self {
            lead: lead.to_vec(),
            groups: vec![steps],
            reopens: false,
        }
    }

    pub fn of_attempts(lead: &[Move], moves: &[Move], reopens: bool) -> Self {
        Self {
            lead: lead.to_vec(),
            groups: moves.iter().map(Move::attempt).collect(),
            reopens,
        }
    }
}

/// A finding that one try has shown, and that has yet to be confirmed.
pub struct Suspicion {
    pub finding: Finding,
    pub trial: Trial,
}

pub struct Explorer<'a> {
    pub expedition: &'a Expedition<'a>,
    pub url: String,
    /// The start of every scenario on this page: its settings, and the steps that open it.
    pub opening: Draft,
    pub inventor: Inventor,
    /// The rule and the tool of each finding that needs no further try.
    pub known: RefCell<HashSet<(String, Option<String>)>>,
    pub suspicions: RefCell<Vec<Suspicion>>,
    pub coverage: RefCell<Vec<ToolCoverage>>,
}

impl Explorer<'_> {
    pub fn page(&self) -> String {
        path_on_site(&self.url)
    }

    pub fn draft(&self, trial: &Trial) -> Draft {
        let (mut draft, page) = (self.opening.clone(), self.page());
        draft.steps.extend(sequence(
            &trial.lead,
            &trial.groups,
            trial.reopens.then_some(&page),
        ));
        draft
    }

    /// Runs a trial and draws no conclusion.
    pub async fn run(&self, trial: &Trial) -> Fallible<RunResult> {
        let Expedition {
            harness,
            project,
            progress,
            events,
            ..
        } = self.expedition;
        let advance = |ended: usize, planned: usize| {
            progress.update(|(done, total)| (done + ended, total + planned));
            events.emit(Event::Progress {
                done: progress.get().0,
                total: progress.get().1,
            });
        };
        advance(0, 1);
        let run = self.draft(trial).to_run(project)?;
        let options = RunOptions {
            explores: true,
            keeps_calls: true,
            ..RunOptions::default()
        };
        let result = execute(harness, &run, &options).await;
        advance(1, 0);
        result
    }

    /// As `run`, unless the trial would go beyond `--max-calls`.
    pub async fn run_within_budget(&self, trial: &Trial) -> Fallible<Option<RunResult>> {
        if !self.afford(trial) {
            return Ok(None);
        }
        self.run(trial).await.map(Some)
    }

    /// Runs trials side by side, and notes what they show. One that would go beyond `--max-calls`
    /// gives `None`.
    pub async fn try_all(&self, trials: &[Trial]) -> Fallible<Vec<Option<RunResult>>> {
        // The budget is spent before any trial runs, so that their speed has no say in which are
        // made.
        let affordable: Vec<Option<&Trial>> = trials
            .iter()
            .map(|trial| self.afford(trial).then_some(trial))
            .collect();
        let run = async |trial: Option<&Trial>| match trial {
            Some(trial) => self.run(trial).await.map(Some),
            None => Ok(None),
        };
        let results: Vec<_> = stream::iter(affordable)
            .map(run)
            .buffered(self.expedition.options.jobs)
            .collect()
            .await;
        let results: Vec<Option<RunResult>> = results.into_iter().collect::<Fallible<_>>()?;
        for (trial, result) in trials.iter().zip(&results) {
            result.iter().for_each(|result| self.note(trial, result));
        }
        Ok(results)
    }

    fn afford(&self, trial: &Trial) -> bool {
        let Expedition {
            calls,
            options,
            events,
            ..
        } = self.expedition;
        let total = calls.get()
            + self
                .draft(trial)
                .steps
                .iter()
                .filter(|step| step.get("call").is_some())
                .count();
        if total > options.max_calls {
            events.emit(Event::Note(format!(
                "some tries were left out, to stay within {} (--max-calls)",
                text::count(options.max_calls, "call")
            )));
            return false;
        }
        calls.set(total);
        true
    }

    fn note(&self, trial: &Trial, result: &RunResult) {
        self.coverage.borrow_mut().extend(result.coverage.clone());
        for finding in result
            .findings
            .iter()
            .filter(|finding| finding.tool.is_some())
        {
            if self
                .known
                .borrow_mut()
                .insert((finding.rule.clone(), finding.tool.clone()))
            {
                self.suspicions.borrow_mut().push(Suspicion {
                    finding: finding.clone(),
                    trial: trial.clone(),
                });
            }
        }
    }

    /// Tells of a finding, with a scenario that fails until the page is fixed.
    pub fn report(&self, finding: Finding, trial: &Trial, run: &RunResult) -> Finding {
        let mut draft = self.draft(trial).named(
            &finding.rule,
            format!("{}: {}", finding.rule, finding.message),
        );
        draft.set("snapshot", json!(false), "The rule is the check.");
        draft.set(
            "rules",
            json!({&finding.rule: "error"}),
            "This makes the finding fail the run.",
        );
        let scenario = Scrubber::of_secrets(&run.secrets)
            .mask(draft.text(self.expedition.site_line.as_deref()))
            .into_inner();
        Finding {
            scenario: Some(scenario),
            ..finding
        }
    }
}
