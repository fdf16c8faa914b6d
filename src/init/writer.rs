//! Explores a site, and stores the scenarios that its gate lacks.

use std::{collections::HashSet, path::Path, rc::Rc};

use futures_util::StreamExt;

use super::{
    new_files::{NewFiles, is_unedited},
    planning::{not_verified, plan_gate},
    scenario::GateScenario,
    trial_runs::{StableScenario, stabilise},
};
use crate::{
    check::{CheckOptions, tool_names},
    explore::{
        ExploreOptions, Explorer, Focus, PersonaView, examples_entry, explore_as_each, role_table,
        try_roles,
    },
    init::scenario::REFUSES,
    model::{Event, EventSink, Failure, FailureKind, Fallible, Tool, ToolCoverage, text},
    run::{Harness, RunOptions, conclude, learn_noise, owned_snapshots},
    scenario::{PlannedRun, Scenario, number_clashes},
    snapshot::Policy,
    system::display_path,
};

/// What `init` has found out before it explores.
pub struct GateWriter<'a> {
    pub events: &'a dyn EventSink,
    pub options: &'a ExploreOptions,
    pub crawl: &'a CheckOptions,
    /// The tools whose scenarios are to be written again. With none, those that have no scenario get one.
    pub only: &'a [String],
    /// The `site:` line that each scenario needs, where the config names another site.
    pub site_line: Option<&'a str>,
}

/// What a scenario of the gate stands for. The gate has a place for one of each, whatever its file is called.
#[derive(PartialEq)]
enum Purpose {
    Tool(String),
    /// Whether a persona may call a tool.
    Right {
        tool: String,
        persona: Option<String>,
    },
    Page,
}

impl Purpose {
    fn of_stored(scenario: &Scenario) -> Self {
        let is_right = ["-may-call-", "-may-not-call-"]
            .iter()
            .any(|part| scenario.file.contains(part));
        match scenario.covers.clone() {
            Some(tool) if is_right => Self::Right {
                tool,
                persona: scenario.persona_name(),
            },
            Some(tool) => Self::Tool(tool),
            None => Self::Page,
        }
    }

    fn of_planned(scenario: &GateScenario, views: &[PersonaView]) -> Self {
        let persona = views[scenario.persona].explorer.persona().map(String::from);
        match scenario.tool.as_ref().map(|tool| tool.name.clone()) {
            Some(tool) if scenario.is_about_role => Self::Right { tool, persona },
            Some(tool) => Self::Tool(tool),
            None => Self::Page,
        }
    }
}

impl GateWriter<'_> {
    /// Stored scenarios are never run here. They hold the consent of whoever wrote them, which this command may lack.
    pub async fn write(
        &self,
        views: &mut [PersonaView<'_>],
        stored: &[Rc<Scenario>],
        files: &mut NewFiles<'_>,
    ) -> Fallible {
        let finished = finished_tools(views, stored);
        let is_wanted = |tool: &Tool| {
            if self.only.is_empty() {
                !finished.contains(&tool.name)
            } else {
                self.only.contains(&tool.name)
            }
        };
        explore_as_each(
            views,
            &Focus {
                is_wanted: &is_wanted,
                is_excluded: &|url| self.crawl.excludes(url),
            },
        )
        .await?;
        self.require_only_known(views)?;
        let role_trials = try_roles(views).await?;
        self.events
            .emit(Event::Roles(role_table(views, &role_trials)));

        let mut scenarios = plan_gate(views, &role_trials, self.only).await?;
        number_clashes(scenarios.iter_mut().map(|scenario| &mut scenario.header));
        let mut outdated = self.replaceable(stored);
        let mut has_verified = false;
        if self.only.is_empty() {
            let taken: Vec<Purpose> = stored
                .iter()
                .map(|scenario| Purpose::of_stored(scenario))
                .collect();
            has_verified = stored.iter().any(|scenario| has_successful_call(scenario));
            scenarios.retain(|scenario| match Purpose::of_planned(scenario, views) {
                Purpose::Page => files
                    .file_named_like(&scenario.header)
                    .inspect(|file| files.tell_of_kept(file))
                    .is_none(),
                purpose => !taken.contains(&purpose),
            });
        }

        let harness = views[0].explorer.harness;
        let mut stabilising = harness
            .jobs
            .in_order(scenarios.iter().map(async |scenario| {
                (
                    scenario,
                    stabilise(&views[scenario.persona].explorer, scenario.clone()).await,
                )
            }))
            .enumerate();
        let mut recorded = Vec::new();
        let report_progress = |done| {
            self.events.emit(Event::progress(
                "recording",
                done,
                scenarios.len(),
                "scenario",
            ))
        };
        report_progress(0);
        while let Some((position, (scenario, stable))) = stabilising.next().await {
            report_progress(position + 1);
            let purpose = Purpose::of_planned(scenario, views);
            match (stable?, &scenario.tool) {
                (Ok(stable), _) => {
                    // The old files go only now that there is something to take their place.
                    outdated
                        .extract_if(.., |old| Purpose::of_stored(old) == purpose)
                        .try_for_each(remove_scenario)?;
                    has_verified |=
                        matches!(purpose, Purpose::Tool(_)) && !scenario.has_only_refusals;
                    let explorer = &views[scenario.persona].explorer;
                    if self.store(explorer, scenario, &stable, files)?
                        && stable
                            .result
                            .trace
                            .as_ref()
                            .is_some_and(|trace| trace.has_effects)
                    {
                        recorded.push((stable.draft.to_run(explorer.project)?, stable));
                    }
                }
                (Err(reason), Some(tool)) if !scenario.is_about_role => {
                    files.note(not_verified(tool, &reason))
                }
                (Err(reason), _) => files.note(format!(
                    "{} was not written: {reason}",
                    scenario.header.file()
                )),
            }
        }
        self.run_once_more(harness, recorded).await;
        let mut tools = views
            .iter()
            .flat_map(|view| &view.visited)
            .flat_map(|page| &page.outcome.tools);
        if has_verified
            || self.options.stops_at_first_success
            || !tools
                .any(|tool| is_wanted(tool) && self.options.consent.objection_to(tool).is_none())
        {
            return Ok(());
        }
        let message = "no tool was verified, so these scenarios would not notice one that breaks";
        Err(Failure::new(FailureKind::Coverage, message).with_help(
            "the notes say why; raise --max-calls or --max-time if a limit was reached, \
             and run `init` again",
        ))
    }

    /// Two runs can agree by chance, or because one server process answered both.
    async fn run_once_more(
        &self,
        harness: &Harness,
        mut recorded: Vec<(PlannedRun, StableScenario)>,
    ) {
        if !recorded.is_empty() {
            harness.restart_servers().await;
        }
        let widen = async |(run, stable): (PlannedRun, StableScenario)| {
            let StableScenario {
                mut result,
                options,
                ..
            } = stable;
            let options = RunOptions {
                snapshots: Some(Policy::Update),
                ..options
            };
            let failure = if learn_noise(harness, &run, &options, &mut result).await {
                conclude(result, harness, &run, &options)
                    .outcome
                    .failure
                    .map(|failure| failure.message.clone())
            } else {
                Some(
                    "a last run did not go as the others, so `webmcp-kit run` may fail on it"
                        .into(),
                )
            };
            failure
                .into_iter()
                .for_each(|failure| self.note(format!("{}: {failure}", run.scenario.file)));
        };
        // No long one should be left to run alone at the end.
        recorded.sort_by_cached_key(|(run, _)| std::cmp::Reverse(run.steps().len()));
        let total = recorded.len();
        let mut reruns = harness.jobs.as_they_end(recorded.into_iter().map(widen));
        for done in 0..total {
            self.events.emit(Event::progress(
                "running once more",
                done,
                total,
                "scenario",
            ));
            reruns.next().await;
        }
    }

    fn note(&self, note: String) {
        self.events.emit(Event::Note(note));
    }

    /// The scenarios of the tools under `--only` that may go. The others hold somebody's work.
    fn replaceable<'s>(&self, stored: &'s [Rc<Scenario>]) -> Vec<&'s Rc<Scenario>> {
        let named = stored.iter().filter(|scenario| {
            scenario
                .covers
                .as_ref()
                .is_some_and(|tool| self.only.contains(tool))
        });
        let (unedited, edited): (Vec<_>, Vec<_>) =
            named.partition(|scenario| is_unedited(&scenario.inputs[0]));
        edited
            .iter()
            .for_each(|scenario| self.tell_of_edited(&scenario.inputs[0]));
        unedited
    }

    fn tell_of_edited(&self, file: &Path) {
        self.note(format!(
            "{} was kept, since it was written or edited by hand; \
             to replace it, delete it and run this command again",
            display_path(file)
        ));
    }

    fn require_only_known(&self, views: &[PersonaView]) -> Fallible {
        let known: Vec<&str> = views
            .iter()
            .flat_map(|view| {
                view.exploration
                    .seen
                    .iter()
                    .map(String::as_str)
                    .chain(tool_names(&view.visited))
            })
            .collect();
        match self
            .only
            .iter()
            .find(|name| !known.contains(&name.as_str()))
        {
            Some(name) => Err(Failure::input(format!(
                "--only: {}",
                text::unknown("tool", name, known)
            ))),
            None => Ok(()),
        }
    }

    /// The snapshot comes first, so that a signal leaves no scenario without one. Returns whether that was written.
    fn store(
        &self,
        explorer: &Explorer,
        scenario: &GateScenario,
        StableScenario { draft, result, .. }: &StableScenario,
        files: &mut NewFiles,
    ) -> Fallible<bool> {
        let run = draft.to_run(explorer.project)?;
        let conclude_with = |policy| {
            let options = RunOptions {
                snapshots: Some(policy),
                ..RunOptions::default()
            };
            conclude(result.clone(), explorer.harness, &run, &options)
        };
        let mut policy = Policy::Update;
        if let Some(existing) = files.file_named_like(draft) {
            if scenario.tool_names.is_empty() || !is_unedited(&existing) {
                self.tell_of_edited(&existing);
                return Ok(false);
            }
            // A page's list of tools is renewed, but a change to another tool is for `run` to show.
            let changes = conclude_with(Policy::Peek)
                .outcome
                .snapshot
                .map(|snapshot| snapshot.changes);
            if !changes
                .iter()
                .flatten()
                .all(|change| self.is_about_named_tool(change))
            {
                policy = Policy::Peek;
            }
            remove_file(&existing)?;
        }
        let result = conclude_with(policy);
        files.write_draft(draft, self.site_line)?;
        if policy == Policy::Peek {
            self.note(format!(
                "the snapshot of {} was kept, since other tools have changed too; \
                 `webmcp-kit run` shows how",
                draft.file()
            ));
            return Ok(false);
        }
        if let Some(tool) = &scenario.tool
            && !scenario.is_about_role
            && !scenario.has_only_refusals
        {
            self.tell_of_unproven(tool, &result.coverage);
        }
        let has_snapshot = result.outcome.snapshot.is_some();
        self.events.emit(Event::RunAdded(Box::new(result.outcome)));
        self.events.emit(Event::Covered(result.coverage));
        Ok(has_snapshot)
    }

    fn tell_of_unproven(&self, tool: &Tool, coverage: &[ToolCoverage]) {
        let entry = coverage
            .iter()
            .find(|entry| entry.tool == tool.name && entry.is_partly_verified());
        let Some(entry) = entry else { return };
        if self.options.stops_at_first_success {
            return;
        }
        let unproven = &entry.unproven_parameters;
        self.note(format!(
            "`{}` is partly verified: no call showed a difference for {}; \
             put values that make one in the config, and run `init --explore --only {0}`: {}",
            tool.name,
            text::list(unproven.iter().map(|name| format!("`{name}`"))),
            examples_entry(tool, |name| unproven.contains(name))
        ));
    }

    fn is_about_named_tool(&self, change: &str) -> bool {
        change
            .split(": ")
            .take(2)
            .any(|part| self.only.iter().any(|tool| tool == part))
    }
}

/// The scenario of a tool that never succeeded is named for its refusals alone.
fn has_successful_call(scenario: &Scenario) -> bool {
    let Purpose::Tool(tool) = Purpose::of_stored(scenario) else {
        return false;
    };
    let name = scenario.name.as_deref().unwrap_or_default();
    !name.ends_with(&format!("{tool} {REFUSES}"))
}

/// The tools that have their own scenario, and one as each persona that is offered them.
fn finished_tools(views: &[PersonaView], stored: &[Rc<Scenario>]) -> HashSet<String> {
    let is_covered_as = |tool: &String, view: &PersonaView| {
        !tool_names(&view.visited).contains(&tool.as_str())
            || stored.iter().any(|scenario| {
                scenario.covers.as_ref() == Some(tool)
                    && scenario.persona_name().as_deref() == view.explorer.persona()
            })
    };
    let with_own_scenario =
        stored
            .iter()
            .filter_map(|scenario| match Purpose::of_stored(scenario) {
                Purpose::Tool(tool) => Some(tool),
                _ => None,
            });
    with_own_scenario
        .filter(|tool| views.len() == 1 || views.iter().all(|view| is_covered_as(tool, view)))
        .collect()
}

fn remove_scenario(scenario: &Rc<Scenario>) -> Fallible {
    let snapshots = owned_snapshots(&PlannedRun::all_of(scenario))
        .into_iter()
        .flat_map(|path| [path.with_added_extension("new"), path]);
    snapshots
        .chain(scenario.inputs.first().cloned())
        .filter(|path| path.exists())
        .try_for_each(|path| remove_file(&path))
}

fn remove_file(path: &Path) -> Fallible {
    std::fs::remove_file(path).map_err(|error| {
        Failure::environment(format!(
            "{} could not be removed: {error}",
            display_path(path)
        ))
    })
}
