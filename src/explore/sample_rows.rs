//! Fills an app that starts empty, by repeating a tool that creates.
//!
//! With one row, "this one" cannot be told from "the first" or from "all". Three rows have a middle.

use std::rc::Rc;

use serde_json::Value;

use super::{
    discovered_tool::input_of,
    discovery::Discovery,
    script::ScriptAction,
    state::{BaseCall, ReachedBy, State},
    trial::{Trial, TrialResult, reader_answers},
};
use crate::{
    heuristics::{CallOutcome, words},
    inputs::distinct,
    model::{Delta, FactKind, Fallible, fields_in, items_of, result_view},
};

/// The fewest rows that have a middle one.
const ROWS: usize = 3;
/// Enough to fill three lists. Every later trial repeats these calls, so more would slow them all.
const MAX_SETUP_CALLS: usize = 9;

/// A list in a reading tool's answer that a call has made longer.
#[derive(Debug, PartialEq)]
struct Growth {
    rows: usize,
    /// It belongs to one thing among others, as a ticket's comments do.
    is_nested: bool,
}

impl Discovery<'_> {
    /// If the tool creates rows and the site has too few, adds a state in which it has been called three times.
    pub async fn add_sample_rows(
        &mut self,
        discovered: usize,
        base_call: &BaseCall,
        trial: &Trial,
        result: &TrialResult,
    ) -> Fallible {
        let action = trial
            .actions
            .iter()
            .rposition(|action| action.tool_call() == Some(&base_call.call))
            .unwrap_or_default();
        let growth = reader_answers(trial, result, action)
            .into_iter()
            .find_map(|answers| {
                growth(
                    &result_view::main_view(answers.before?),
                    &result_view::main_view(answers.after),
                )
            });
        let adds_to_page = base_call.record.effects.changes.iter().any(|change| {
            matches!(&change.delta, Delta::SectionAdded(..))
                || matches!(&change.delta, Delta::Added(fact) if fact.kind != FactKind::Notice)
        });
        let creates = self.discovered_tools[discovered].creates();
        let list_is_short = match &growth {
            Some(growth) => growth.rows < ROWS,
            // With no reading tool that shows the list, the page is the only sign that a row was made.
            None => {
                creates
                    && adds_to_page
                    && base_call.changed_readers == 0
                    && !words::UNDOING.occur_in(&base_call.call.tool.name)
            }
        };
        let was_first_row = creates
            && base_call.record.result().is_some()
            && readers_were_nearly_empty(trial, result, action);
        let own = &self.states[base_call.state];
        let last_filled = self.states.iter().rfind(|state| {
            state.reached_by == ReachedBy::WithSampleRows && Rc::ptr_eq(&state.page, &own.page)
        });
        let base = match last_filled {
            Some(filled) if own.reached_by != ReachedBy::AfterCall => filled.clone(),
            _ => own.clone(),
        };
        let is_nested = growth.is_some_and(|growth| growth.is_nested);
        // A list inside one row, such as a ticket's comments, is filled only if some tool needs an id from it.
        let is_needed = (list_is_short || was_first_row) && (!is_nested || self.wants_id(&base));
        let has_room = base.setup.len() + ROWS <= MAX_SETUP_CALLS + 1;
        let rows_add_up = base_call.is_repeatable() || base_call.record.persisted_a_change();
        if !(is_needed && has_room && rows_add_up) {
            return Ok(());
        }
        let actions = self.sample_row_actions(base_call, &base);
        if let Some(result) = self
            .explorer
            .try_one(&Trial::of(&base_call.call.tool, actions.clone()))
            .await?
            .filter(TrialResult::has_passed)
        {
            let reached_by = if is_nested {
                ReachedBy::AfterCall
            } else {
                ReachedBy::WithSampleRows
            };
            self.add_state(State {
                reached_by,
                ..base.after(&actions, &result)
            });
            if !is_nested {
                self.move_readers_to_sample_rows(&actions, &result);
            }
        }
        Ok(())
    }

    /// Whether a tool of this page still waits for an id.
    fn wants_id(&self, state: &State) -> bool {
        self.discovered_tools.iter().any(|discovered| {
            discovered.base_call.is_none()
                && state.offers(&discovered.tool)
                && self
                    .explorer
                    .input_maker(&discovered.tool, &state.known)
                    .lacks_known_value()
        })
    }

    fn sample_row_actions(&self, base_call: &BaseCall, base: &State) -> Vec<ScriptAction> {
        let maker = self.explorer.input_maker(&base_call.call.tool, &base.known);
        let examples = self
            .explorer
            .options
            .examples
            .get(&base_call.call.tool.name)
            .into_iter()
            .flatten()
            .map(input_of);
        let given = |name: &str| base_call.call.input.values.get(name).is_some();
        let others = (1..2 * ROWS)
            .map(|round| maker.full_input(round).keeping(given))
            .filter(|input| maker.fits(input));
        let inputs = distinct(
            [base_call.call.input.clone()]
                .into_iter()
                .chain(examples)
                .chain(others),
        );
        let mut actions = base.setup.clone();
        for input in inputs.into_iter().cycle().take(ROWS) {
            actions.push(ScriptAction::attempt(&base_call.call.with_input(input)));
            if !base_call.is_repeatable() {
                actions.push(ScriptAction::visit(&base.page));
            }
        }
        actions.extend(
            self.readers_in(base, 2 * ROWS)
                .iter()
                .map(ScriptAction::attempt),
        );
        actions
    }

    /// Moves the base calls of the reading tools to the new state, since an empty list would prove little about them.
    fn move_readers_to_sample_rows(&mut self, actions: &[ScriptAction], result: &TrialResult) {
        let (state, group) = (
            self.states.len() - 1,
            self.states[self.states.len() - 1].page.group,
        );
        for (position, action) in actions.iter().enumerate() {
            let Some((call, record)) =
                action
                    .tool_call()
                    .zip(result.record(position))
                    .filter(|(_, record)| {
                        record.was_a_read() && record.outcome() == CallOutcome::Worked
                    })
            else {
                continue;
            };
            for discovered in self
                .discovered_tools
                .iter_mut()
                .filter(|discovered| discovered.group == group)
            {
                if let Some(base_call) = discovered.base_call.as_mut().filter(|base_call| {
                    base_call.call == *call && base_call.record.result() != record.result()
                }) {
                    (base_call.state, base_call.record, discovered.is_done) =
                        (state, record.clone(), true);
                }
            }
        }
    }
}

/// Whether a reading tool that answers in prose or with counts found next to nothing before the call.
fn readers_were_nearly_empty(trial: &Trial, result: &TrialResult, action: usize) -> bool {
    let was_bare = |before: &Value| {
        let view = result_view::main_view(before);
        view.as_str().map_or_else(
            || {
                fields_in(&view)
                    .iter()
                    .all(|(_, field)| items_of(field).len() < ROWS - 1)
                    && items_of(&view).len() < ROWS - 1
            },
            |prose| prose.lines().count() < ROWS,
        )
    };
    let changed: Vec<&Value> = reader_answers(trial, result, action)
        .into_iter()
        .filter_map(|answers| answers.before.filter(|before| *before != answers.after))
        .collect();
    !changed.is_empty() && changed.into_iter().all(was_bare)
}

/// The first list that is longer in `after` than in `before`.
fn growth(before: &Value, after: &Value) -> Option<Growth> {
    match (before, after) {
        (Value::Array(before), Value::Array(after)) if after.len() > before.len() => Some(Growth {
            rows: after.len(),
            is_nested: false,
        }),
        (Value::Object(_), Value::Object(fields)) => fields.iter().find_map(|(key, field)| {
            let mut found = growth(&before[key], field)?;
            found.is_nested |= fields.contains_key("id");
            Some(found)
        }),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_list_that_belongs_to_one_thing_is_told_from_the_site_s_own() {
        assert_eq!(
            growth(&json!({"nodes": []}), &json!({"nodes": [1]})),
            Some(Growth {
                rows: 1,
                is_nested: false
            })
        );
        assert_eq!(
            growth(
                &json!({"id": 4, "comments": []}),
                &json!({"id": 4, "comments": [1]}),
            ),
            Some(Growth {
                rows: 1,
                is_nested: true
            })
        );
        assert_eq!(growth(&json!([1, 2]), &json!([3, 1])), None);
    }
}
