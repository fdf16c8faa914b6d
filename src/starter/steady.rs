//! Makes drafts repeatable, by trying each until two runs give the same transcript.

use std::{collections::BTreeSet, rc::Rc};

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::changing::{self, Replacement};
use crate::{
    matcher::Matcher,
    model::{Event, EventSink, Fallible, Node, RunOutcome, result_view, text},
    run::{Harness, RunOptions, RunResult, execute},
    scenario::{Draft, Project},
};

/// So often is a draft changed and tried again, before it goes without a snapshot.
const MAX_REPAIRS: usize = 3;

/// Tries the starter scenarios of plain `init`, and those converted from evals.
pub struct Rehearsal<'a> {
    pub harness: &'a Harness,
    pub project: &'a Project,
    /// What the site throws as it loads with the API on. An error that comes only otherwise is for
    /// the gate to show.
    pub load_errors: BTreeSet<String>,
}

impl Rehearsal<'_> {
    pub async fn steady_all(
        &self,
        drafts: Vec<Draft>,
        jobs: usize,
        events: &dyn EventSink,
    ) -> Fallible<Vec<Draft>> {
        let total = drafts.len();
        let mut steadied = Vec::new();
        let mut results = stream::iter(drafts)
            .map(|draft| self.steady(draft))
            .buffered(jobs);
        while let Some(draft) = results.next().await {
            steadied.push(draft?);
            events.emit(Event::Progress {
                done: steadied.len(),
                total,
            });
        }
        Ok(steadied)
    }

    async fn run(&self, draft: &Draft) -> Fallible<RunResult> {
        let mut run = draft.to_run(self.project)?;
        Rc::make_mut(&mut run.scenario).ignore_errors.extend(
            self.load_errors
                .iter()
                .map(|error| Matcher::literal(&json!(error))),
        );
        execute(
            self.harness,
            &run,
            &RunOptions {
                keeps_calls: true,
                ..RunOptions::default()
            },
        )
        .await
    }

    async fn steady(&self, mut draft: Draft) -> Fallible<Draft> {
        if draft.unfinished {
            return Ok(draft);
        }
        for _ in 0..=MAX_REPAIRS {
            let (first, second) = (self.run(&draft).await?, self.run(&draft).await?);
            if let Some(failure) = first
                .outcome
                .failure
                .as_ref()
                .or(second.outcome.failure.as_ref())
            {
                draft.failure = Some(failure.message.clone());
                return Ok(draft);
            }
            self.ignore_load_errors(&mut draft, &first.outcome);
            let shown = shown_by_page(&first);
            let is_steady = first.transcript.as_ref().map(|it| it.text())
                == second.transcript.as_ref().map(|it| it.text());
            let has_hidden = hide_patterns(&mut draft, &changing::fleeting(&shown))
                || (!is_steady && hide_patterns(&mut draft, &changing::made_up(&shown)));
            if is_steady {
                return Ok(draft);
            }
            if !has_hidden && !hide_differences(&mut draft, &first.outcome, &second.outcome) {
                break;
            }
        }
        draft.notes.push(
            "it has no snapshot, since two runs differed; `redact` what changes, and remove \
             `snapshot: false`"
                .into(),
        );
        draft.set(
            "snapshot",
            json!(false),
            "Two runs differed. Hide what changes with `redact`, and remove this key.",
        );
        Ok(draft)
    }

    fn ignore_load_errors(&self, draft: &mut Draft, run: &RunOutcome) {
        let errors: BTreeSet<&String> = run
            .page_errors
            .iter()
            .filter(|error| self.load_errors.contains(*error))
            .collect();
        let note = format!(
            "it ignores what the page already throws: {}",
            text::list(&errors)
        );
        if !errors.is_empty() && !draft.notes.contains(&note) {
            draft.notes.push(note);
            draft.add_to(
                "ignore_errors",
                errors.iter().map(|error| json!(error)),
                "The page threw this as it loaded. Fix it, and remove this key.",
            );
        }
    }
}

/// The results, trees and effects of a run, as opposed to its own steps. They include the effects that a
/// transcript only sums up.
fn shown_by_page(run: &RunResult) -> String {
    let steps = run.outcome.steps.iter().filter(|step| !step.setup);
    let lines = steps.flat_map(|step| {
        let result = step.output.result.iter().map(Value::to_string);
        let tree = step.output.tree.iter().flatten().map(Node::line);
        result.chain(tree).chain(step.effects.iter().cloned())
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// Returns whether that hid anything new.
fn hide_patterns(draft: &mut Draft, replacements: &[Replacement]) -> bool {
    let found = replacements
        .iter()
        .map(|Replacement { pattern, with }| json!({"pattern": pattern, "with": with}));
    let before = draft.settings.clone();
    draft.add_to("redact", found, "These change from run to run.");
    draft
        .settings
        .iter()
        .any(|setting| !before.contains(setting))
}

/// Returns whether there was anything that a key can hide.
fn hide_differences(draft: &mut Draft, first: &RunOutcome, second: &RunOutcome) -> bool {
    let (mut paths, mut subjects) = (BTreeSet::new(), BTreeSet::new());
    for (before, after) in first
        .steps
        .iter()
        .zip(&second.steps)
        .filter(|(step, _)| !step.setup)
    {
        if let Some((before, after)) = before
            .output
            .result
            .as_ref()
            .zip(after.output.result.as_ref())
        {
            differences(
                &result_view::main_view(before),
                &result_view::main_view(after),
                "$".into(),
                &mut paths,
            );
        }
        for line in before
            .effects
            .iter()
            .filter(|line| !after.effects.contains(line))
        {
            subjects.extend(
                line.split(['"', '=', '?', '{'])
                    .next()
                    .filter(|subject| subject.len() < line.len())
                    .map(String::from),
            );
        }
    }
    if paths.contains("$") {
        return false;
    }
    let is_any = !paths.is_empty() || !subjects.is_empty();
    draft.add_to(
        "redact",
        paths.into_iter().map(Value::from),
        "These change from run to run.",
    );
    draft.add_to(
        "ignore_effects",
        subjects.into_iter().map(Value::from),
        "These change from run to run.",
    );
    is_any
}

fn differences(before: &Value, after: &Value, path: String, found: &mut BTreeSet<String>) {
    match (before, after) {
        _ if before == after => {}
        (Value::Object(before), Value::Object(after))
            if before.keys().eq(after.keys())
                && before.keys().all(|key| !key.contains(['.', '[', ']'])) =>
        {
            before.iter().for_each(|(key, field)| {
                differences(field, &after[key], format!("{path}.{key}"), found)
            });
        }
        (Value::Array(before), Value::Array(after)) if before.len() == after.len() => {
            before
                .iter()
                .zip(after)
                .for_each(|(before, after)| differences(before, after, format!("{path}.*"), found));
        }
        _ => drop(found.insert(path)),
    }
}
