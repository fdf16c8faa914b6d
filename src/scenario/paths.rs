//! Lays a scenario's entries out as one flat list of steps for each path, with its includes in
//! their places.

use std::{
    path::{Path, PathBuf},
    rc::Rc,
};

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::{
    entry::{Entries, Entry, IncludedSteps, Paths},
    plan::{PlannedStep, Task},
};
use crate::{
    model::{Failure, Fallible, FileLine, PathKind},
    steps::{Scope, Step},
    syntax::{Located, Source, flag, parse_yaml},
    system::{cannot_read, display_path},
};

const PATHS: [PathKind; 3] = [PathKind::Tool, PathKind::Screen, PathKind::Agent];
/// Includes that include each other twice over could otherwise multiply without bound.
const MAX_STEPS: usize = 200_000;

/// One list of entries, and where it was written.
#[derive(Clone, Copy)]
pub struct Section<'a> {
    pub source: &'a Source,
    pub entries: &'a [Located<Entry>],
    pub setup: bool,
    /// The persona's session is put in place before it.
    pub follows_sign_in: bool,
}

/// Lays entries out as steps, and checks each against those before it.
pub struct Planner {
    pub scope: Scope,
    /// Each included file, read once.
    pub included: IndexMap<PathBuf, Rc<(Source, Entries)>>,
    /// The files whose steps are being laid out, outermost first.
    including: Vec<PathBuf>,
    /// The branches that the first `paths` block has, and its place.
    branches: Option<(Vec<PathKind>, FileLine)>,
    steps: Vec<PlannedStep>,
    /// A `paths` block has `alike`.
    pub compares_paths: bool,
}

impl Planner {
    pub fn new(scope: Scope) -> Self {
        Self {
            scope,
            included: IndexMap::new(),
            including: Vec::new(),
            branches: None,
            steps: Vec::new(),
            compares_paths: false,
        }
    }

    pub fn plan(
        &mut self,
        sections: &[Section],
    ) -> Fallible<Vec<(Option<PathKind>, Vec<PlannedStep>)>> {
        // Which paths there are is known only once a first layout has met a `paths` block.
        let (first, steps) = (None, self.lay_out(sections, None)?);
        let Some((branches, _)) = self.branches.clone() else {
            return Ok(vec![(first, steps)]);
        };
        branches
            .into_iter()
            .map(|path| Ok((Some(path), self.lay_out(sections, Some(path))?)))
            .collect()
    }

    /// Without a path, it stops at the first `paths` block.
    fn lay_out(
        &mut self,
        sections: &[Section],
        path: Option<PathKind>,
    ) -> Fallible<Vec<PlannedStep>> {
        (
            self.scope.saved,
            self.scope.pending_calls,
            self.scope.has_page,
        ) = (Vec::new(), Vec::new(), false);
        for section in sections {
            if section.follows_sign_in {
                self.push(
                    Task::SignIn,
                    Section {
                        setup: true,
                        ..*section
                    },
                    &section.source.place(1),
                );
            }
            self.including = vec![section.source.path.clone()];
            self.add_section(*section, path)?;
        }
        Ok(std::mem::take(&mut self.steps))
    }

    fn add_section(&mut self, section: Section, path: Option<PathKind>) -> Fallible {
        for Located { value: entry, line } in section.entries {
            if path.is_none() && self.branches.is_some() {
                break;
            }
            let place = section.source.place(*line);
            let added = match entry {
                Entry::Step(step) => self.add_step(step, section, &place),
                Entry::Paths(paths) => self.add_paths(paths, section, &place, path),
                Entry::Include(file) => self.add_included(file, section, path),
            };
            added.map_err(|failure| failure.at(place))?;
        }
        Ok(())
    }

    fn push(&mut self, task: Task, section: Section, place: &FileLine) {
        self.steps.push(PlannedStep {
            task,
            place: Some(place.clone()),
            folder: section.source.folder().into(),
            setup: section.setup,
            guard: None,
        });
    }

    fn add_step(&mut self, step: &Step, section: Section, place: &FileLine) -> Fallible {
        if self.steps.len() >= MAX_STEPS {
            return Err(Failure::input(format!(
                "with its includes, this scenario has over {MAX_STEPS} steps, which is the limit"
            )));
        }
        (self.scope.key, self.scope.folder) = (step.key(), section.source.folder().into());
        let mut fields = step.fields();
        // A script is never expanded, and its own step says so.
        if matches!(step, Step::Eval(_)) {
            fields
                .as_object_mut()
                .map(|fields| fields.shift_remove("js"));
            fields = if fields.is_string() {
                Value::Null
            } else {
                fields
            };
        }
        self.scope
            .check_templates(&fields, section.source, place.line)?;
        step.kind().validate(&mut self.scope)?;
        self.push(Task::Step(step.clone()), section, place);
        Ok(())
    }

    fn add_paths(
        &mut self,
        paths: &Paths,
        section: Section,
        place: &FileLine,
        path: Option<PathKind>,
    ) -> Fallible {
        self.require_same_branches(paths, place)?;
        let Some(path) = path else { return Ok(()) };
        let alike = flag(paths.alike, false);
        self.compares_paths |= alike;
        self.push(Task::BeginPaths { alike }, section, place);
        match (path, paths.goal()) {
            (PathKind::Agent, Some(goal)) => {
                self.scope.key = "agent";
                self.scope.require_page()?;
                self.scope.require(
                    goal.prompt
                        .as_ref()
                        .is_some_and(|prompt| !prompt.written().trim().is_empty()),
                    "needs a `prompt`",
                )?;
                self.scope
                    .check_templates(&json!(goal), section.source, place.line)?;
                self.push(
                    Task::Agent(goal),
                    section,
                    &section.source.find(place.line, "agent"),
                );
            }
            (PathKind::Tool, _) => self.add_section(
                Section {
                    entries: paths.tool.as_deref().unwrap_or_default(),
                    ..section
                },
                Some(path),
            )?,
            _ => self.add_section(
                Section {
                    entries: paths.screen.as_deref().unwrap_or_default(),
                    ..section
                },
                Some(path),
            )?,
        }
        self.push(Task::EndPaths { alike }, section, place);
        Ok(())
    }

    /// A block that lacked a branch would drop that path's run, and with it every check of the
    /// other blocks.
    fn require_same_branches(&mut self, paths: &Paths, place: &FileLine) -> Fallible {
        let branches: Vec<PathKind> = PATHS.into_iter().filter(|path| paths.has(*path)).collect();
        if branches.len() < if flag(paths.alike, false) { 2 } else { 1 } {
            return Err(Failure::input(
                "`paths` needs `tool`, `screen` or `agent`, and two of them with `alike`",
            ));
        }
        let (first, first_place) = self
            .branches
            .get_or_insert((branches.clone(), place.clone()));
        match PATHS
            .into_iter()
            .find(|path| first.contains(path) != branches.contains(path))
        {
            Some(path) => Err(Failure::input(format!(
                "only one of this `paths` and the one at {}:{} has `{path}`, so the run by {path} \
                 would be dropped",
                first_place.file, first_place.line
            ))
            .with_help(
                "give every `paths` block the same branches; one with nothing to do is `[]`",
            )),
            None => Ok(()),
        }
    }

    fn add_included(
        &mut self,
        written: &str,
        section: Section,
        path: Option<PathKind>,
    ) -> Fallible {
        let file = section.source.folder().join(written);
        let file = file.canonicalize().map_err(|error| {
            cannot_read(Path::new(written), error)
                .with_help("a path is relative to the file that holds it")
        })?;
        if self.including.contains(&file) {
            let chain: Vec<String> = self
                .including
                .iter()
                .chain([&file])
                .map(|file| display_path(file))
                .collect();
            return Err(Failure::input(format!(
                "this include makes a loop: {}",
                chain.join(" → ")
            )));
        }
        if !self.included.contains_key(&file) {
            let source = Source::read(&file)?;
            let IncludedSteps(entries) = parse_yaml(&source)?;
            self.included
                .insert(file.clone(), Rc::new((source, entries)));
        }
        let included = self.included[&file].clone();
        self.including.push(file);
        self.add_section(
            Section {
                source: &included.0,
                entries: &included.1,
                ..section
            },
            path,
        )?;
        self.including.pop();
        Ok(())
    }
}
