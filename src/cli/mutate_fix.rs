//! `mutate --fix`: adds a survivor's check to its scenario, and keeps it only if it then catches the mutant.

use std::{
    cell::RefCell,
    fs,
    path::{Path, PathBuf},
};

use super::{selection::Selection, session::Session};
use crate::{
    model::{Event, EventSink, Failure, Fallible, Mutant, MutantStatus, SiteSource, Suggestion},
    mutate::{Baseline, MutantTester, Mutation, with_check},
    run::{Harness, RunOptions, execute, owned_snapshots},
    scenario::PlannedRun,
    snapshot::Policy,
    system::cannot_read,
};

/// Passes events on, but for the survivors, which are told once they have been worked on.
pub struct HeldSurvivors<'a> {
    others: &'a dyn EventSink,
    pub survivors: RefCell<Vec<Mutant>>,
}

impl<'a> HeldSurvivors<'a> {
    pub fn new(others: &'a dyn EventSink) -> Self {
        Self {
            others,
            survivors: RefCell::default(),
        }
    }
}

impl EventSink for HeldSurvivors<'_> {
    fn emit(&self, event: Event) {
        match event {
            Event::Mutant(mutant) if mutant.status == MutantStatus::Survived => {
                self.survivors.borrow_mut().push(mutant)
            }
            other => self.others.emit(other),
        }
    }
}

/// Files as they were before a change. They are put back unless the change is kept, also after a signal.
struct Backup(Vec<(PathBuf, Option<Vec<u8>>)>);

impl Drop for Backup {
    fn drop(&mut self) {
        for (path, content) in &self.0 {
            let _ = content
                .as_ref()
                .map_or_else(|| fs::remove_file(path), |content| fs::write(path, content));
        }
    }
}

/// Works on one survivor at a time, since each check moves the lines of the next.
pub struct Fixer<'a> {
    pub session: &'a Session,
    pub harness: &'a Harness,
    pub selection: &'a Selection,
    pub options: &'a RunOptions,
}

impl Fixer<'_> {
    pub async fn fix(&self, mutant: &mut Mutant) -> Fallible {
        let Some(file) = mutant
            .suggestion
            .as_ref()
            .map(|suggestion| suggestion.file.clone())
        else {
            return Ok(());
        };
        let path = PathBuf::from(&file);
        // A check that was added for another mutant may catch this one too.
        let Some(now) = self.retry(&path, mutant, Policy::Compare).await? else {
            return Ok(());
        };
        let Some(Suggestion {
            check: Some(check),
            line,
            ..
        }) = now.suggestion.clone()
        else {
            *mutant = now;
            return Ok(());
        };
        let snapshots = owned_snapshots(&self.runs(&path)?);
        let mut backup = Backup(
            snapshots
                .into_iter()
                .chain([path.clone()])
                .map(|path| (path.clone(), fs::read(path).ok()))
                .collect(),
        );
        let text = fs::read_to_string(&path).map_err(|error| cannot_read(&path, error))?;
        if let Some(edited) = with_check(&text, line, &self.session.secrets.mask(check.clone())) {
            // The rest of the file is the user's own, and must not be changed by masking.
            fs::write(&path, edited).map_err(|error| {
                Failure::environment(format!("{file} could not be written: {error}"))
            })?;
            if let Some(caught) = self
                .retry(&path, mutant, Policy::Update)
                .await?
                .filter(|after| after.status == MutantStatus::Caught)
            {
                backup.0.clear();
                *mutant = caught;
                self.session.note(format!("added to {file}: {check}"));
                return Ok(());
            }
        }
        self.session.note(format!(
            "{file} was left as it is: with `{check}` it did not both pass and catch this mutant: \
             {}",
            mutant.description
        ));
        Ok(())
    }

    fn runs(&self, path: &Path) -> Fallible<Vec<PlannedRun>> {
        let mut project = self.session.project()?;
        project.main_site = self.selection.url.clone().map(SiteSource::Url);
        Ok(project
            .load(&[path.to_owned()])?
            .iter()
            .flat_map(PlannedRun::all_of)
            .collect())
    }

    /// `None` if the scenario, as it is now, does not load or does not pass with nothing broken.
    async fn retry(
        &self,
        path: &Path,
        mutant: &Mutant,
        policy: Policy,
    ) -> Fallible<Option<Mutant>> {
        let Ok(runs) = self.runs(path) else {
            return Ok(None);
        };
        let mut results = Vec::new();
        for run in &runs {
            results.push(
                execute(
                    self.harness,
                    run,
                    &RunOptions {
                        snapshots: Some(policy),
                        ..self.options.clone()
                    },
                )
                .await?,
            );
        }
        if results
            .iter()
            .any(|result| result.outcome.failure.is_some())
        {
            return Ok(None);
        }
        let baselines = runs
            .iter()
            .zip(&results)
            .map(|(run, result)| Baseline::new(run, result))
            .collect();
        let mutation = Mutation {
            tool: mutant.tool.clone(),
            kind: mutant.kind,
            parameter: mutant.parameter.clone(),
        };
        MutantTester {
            harness: self.harness,
            baselines,
            options: self.options,
        }
        .try_one(&mutation)
        .await
    }
}
