//! `init --explore`, which writes a gate.

use std::rc::Rc;

use futures_util::{StreamExt, stream};

use super::{new_files::NewFiles, session::Session};
use crate::{
    check::{CheckOptions, tool_names},
    explore::{Explorer, Focus, PersonaView, explore_as_each, role_table, try_roles},
    gate::{Rehearsed, not_verified, plan_gate, rehearse},
    model::{Event, EventSink, Failure, Fallible, Tool, text},
    run::{RunOptions, RunResult, conclude, owned_snapshots},
    scenario::{PlannedRun, Project, Scenario, number_clashes},
    snapshot::Policy,
    system::display_path,
};

/// What `init` has found out before it explores.
pub struct GateWriter<'a> {
    pub session: &'a Session,

    pub crawl: &'a CheckOptions,
    /// The tools whose scenarios are to be written again. With none, those that have no scenario get one.
    pub only: &'a [String],
    /// The `site:` line that each scenario needs, where the config names another site.
    pub site_line: Option<&'a str>,
}

impl GateWriter<'_> {
    pub async fn write(&self, views: &mut [PersonaView<'_>], files: &mut NewFiles<'_>) -> Fallible {
        let stored = stored_scenarios(&self.session.project()?)?;
        let mut results = Vec::new();
        let written = self
            .write_missing(views, &stored, files, &mut results)
            .await;
        self.session.terminal.finish();
        self.session.summarises.set(true);
        // A second `init` finishes what a stopped one began, and tells of the whole gate.
        let kept: Vec<PlannedRun> = stored
            .iter()
            .filter(|_| self.only.is_empty() && written.is_ok())
            .flat_map(PlannedRun::all_of)
            .collect();
        if !kept.is_empty() {
            self.session
                .gate(
                    &kept,
                    &RunOptions {
                        snapshots: Some(Policy::Create),
                        ..self.session.run_options()
                    },
                )
                .await?;
        }
        for result in results {
            self.session.emit(Event::RunAdded(Box::new(result.outcome)));
            self.session.emit(Event::Covered(result.coverage));
        }
        written
    }

    async fn write_missing(
        &self,
        views: &mut [PersonaView<'_>],
        stored: &[Rc<Scenario>],
        files: &mut NewFiles<'_>,
        results: &mut Vec<RunResult>,
    ) -> Fallible {
        let is_covered = |tool: &Tool| {
            stored
                .iter()
                .any(|scenario| scenario.covers.as_ref() == Some(&tool.name))
        };
        let is_wanted = |tool: &Tool| {
            if self.only.is_empty() {
                !is_covered(tool)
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
        self.session
            .emit(Event::Roles(role_table(views, &role_trials)));
        let mut scenarios = plan_gate(views, &role_trials, self.only.is_empty()).await?;
        number_clashes(scenarios.iter_mut().map(|scenario| &mut scenario.header));
        scenarios.retain(|scenario| {
            !self.only.is_empty() || !files.root.join(scenario.header.file()).exists()
        });
        let mut outdated: Vec<&Rc<Scenario>> = stored
            .iter()
            .filter(|scenario| {
                scenario
                    .covers
                    .as_ref()
                    .is_some_and(|tool| self.only.contains(tool))
            })
            .collect();
        let mut rehearsals = stream::iter(&scenarios)
            .map(async |scenario| {
                (
                    scenario,
                    rehearse(&views[scenario.persona].explorer, scenario.clone()).await,
                )
            })
            .buffered(self.session.options.jobs());
        while let Some((scenario, rehearsed)) = rehearsals.next().await {
            match (rehearsed?, &scenario.tool) {
                (Ok(rehearsed), tool) => {
                    // The old files go only now that there is something to take their place.
                    outdated
                        .extract_if(.., |old| {
                            old.covers.as_ref() == tool.as_ref().map(|tool| &tool.name)
                        })
                        .try_for_each(remove_scenario)?;
                    results.extend(self.store(
                        &views[scenario.persona].explorer,
                        rehearsed,
                        files,
                    )?);
                }
                (Err(reason), Some(tool)) if !scenario.is_about_role => {
                    self.session.note(not_verified(tool, &reason))
                }
                (Err(reason), _) => self.session.note(format!(
                    "{} was not written: {reason}",
                    scenario.header.file()
                )),
            }
        }
        Ok(())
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

    /// The snapshot comes first, so that a signal leaves no scenario without one.
    fn store(
        &self,
        explorer: &Explorer,
        Rehearsed { draft, result }: Rehearsed,
        files: &mut NewFiles,
    ) -> Fallible<Option<RunResult>> {
        if files.root.join(draft.file()).exists() {
            return files.write_draft(&draft, self.site_line).map(|_| None);
        }
        let options = RunOptions {
            snapshots: Some(Policy::Update),
            ..RunOptions::default()
        };
        let result = conclude(
            result,
            explorer.harness,
            &draft.to_run(explorer.project)?,
            &options,
        );
        files.write_draft(&draft, self.site_line)?;
        Ok(Some(result))
    }
}

fn stored_scenarios(project: &Project) -> Fallible<Vec<Rc<Scenario>>> {
    let has_scenario = walkdir::WalkDir::new(project.root.join("scenarios"))
        .into_iter()
        .flatten()
        .any(|entry| {
            entry
                .path()
                .extension()
                .is_some_and(|extension| extension == "yaml")
        });
    if has_scenario {
        project.load(&[])
    } else {
        Ok(Vec::new())
    }
}

fn remove_scenario(scenario: &Rc<Scenario>) -> Fallible {
    let snapshots = owned_snapshots(&PlannedRun::all_of(scenario))
        .into_iter()
        .flat_map(|path| [path.with_added_extension("new"), path]);
    for path in snapshots
        .chain(scenario.inputs.first().cloned())
        .filter(|path| path.exists())
    {
        std::fs::remove_file(&path).map_err(|error| {
            Failure::environment(format!(
                "{} could not be removed: {error}",
                display_path(&path)
            ))
        })?;
    }
    Ok(())
}
